//! Random deliveries of typed cells in three formats, against a plain model of their values.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use regather::{CaptureMethod, Snapshot};

use crate::support::{Project, briefs};
use crate::workbook::format_workbook;

const TAGS: [&str; 3] = ["A", "B", "C"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum ModelCell {
    Blank,
    Error,
    /// The number 1.125.
    Number,
    /// The number 0.5, displayed as 50%.
    Percentage,
    /// The text `1.125`.
    PointText,
    /// The text `2,5`.
    CommaText,
    /// The text `1.125` in a file that also has `2,5`. It is stored, never generated.
    AmbiguousText,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum FileFormat {
    Csv,
    Json,
    Workbook,
}

#[derive(Clone, Debug)]
enum Step {
    Deliver(FileFormat, Vec<(&'static str, ModelCell)>),
    SetDecimalComma(bool),
}

fn generate_delivery(format: FileFormat) -> impl Strategy<Value = Step> {
    use ModelCell::{Blank, CommaText, Error, Number, Percentage, PointText};
    let cells: &[ModelCell] = match format {
        FileFormat::Csv => &[Blank, PointText, CommaText],
        FileFormat::Json => &[Blank, PointText, CommaText, Number],
        FileFormat::Workbook => &[Blank, PointText, CommaText, Number, Percentage, Error],
    };
    vec((select(&TAGS), select(cells)), 1..5).prop_map(move |rows| Step::Deliver(format, rows))
}

fn generate_step() -> impl Strategy<Value = Step> {
    let formats = select(&[FileFormat::Csv, FileFormat::Json, FileFormat::Workbook]);
    prop_oneof![4 => formats.prop_flat_map(generate_delivery), 1 => any::<bool>().prop_map(Step::SetDecimalComma)]
}

fn format_file(format: FileFormat, rows: &[(&str, ModelCell)]) -> String {
    let format_row = |(tag, cell): &(&str, ModelCell)| {
        let text = match cell {
            ModelCell::Blank => "",
            ModelCell::Error => "#N/A",
            ModelCell::Number => "=1.125",
            ModelCell::Percentage => "%0.5",
            ModelCell::PointText | ModelCell::AmbiguousText => "1.125",
            ModelCell::CommaText => "2,5",
        };
        match (format, text.strip_prefix('=')) {
            (FileFormat::Json, Some(number)) => format!(r#"{{"Tag": "{tag}", "v": {number}}}"#),
            (FileFormat::Json, None) => format!(r#"{{"Tag": "{tag}", "v": "{text}"}}"#),
            _ => format!("{tag};{text}"),
        }
    };
    let rows: Vec<_> = rows.iter().map(format_row).collect();
    match format {
        FileFormat::Csv => format!("Tag;v\n{}\n", rows.join("\n")),
        FileFormat::Json => format!("[{}]", rows.join(",")),
        FileFormat::Workbook => format_workbook(&format!("Tag;v / {}", rows.join(" / "))),
    }
}

fn format_project(method: CaptureMethod, has_decimal_comma: bool) -> String {
    let separator = if has_decimal_comma { "decimal_separator = ','" } else { "" };
    format!(
        "library.attribute.v.type = 'number'
         [defaults]
         category = 'Tag'
         [register.base]
         register_type = 'Primary'
         file_name = 'base.csv'
         id_column = 'Tag'
         [register.typed]
         register_type = 'Secondary'
         id_column = 'Tag'
         priority = 1
         capture_method = '{method}'
         max_delete_percent = 100
         column.v.uom = '%'
         {separator}"
    )
}

fn apply_delivery(
    stored: &mut BTreeMap<&'static str, ModelCell>,
    method: CaptureMethod,
    rows: &[(&'static str, ModelCell)],
) {
    let has_commas = rows.iter().any(|(_, cell)| *cell == ModelCell::CommaText);
    if method == CaptureMethod::Full {
        stored.clear();
    }
    for (tag, cell) in BTreeMap::from_iter(rows.iter().copied()) {
        let cell = if cell == ModelCell::PointText && has_commas {
            ModelCell::AmbiguousText
        } else {
            cell
        };
        let keeps_old = method == CaptureMethod::Partial
            && cell == ModelCell::Error
            && stored.contains_key(tag);
        if !keeps_old {
            stored.insert(tag, cell);
        }
    }
}

/// The register `base` offers 9, which wins unless `typed` has a value.
fn compute_objects(stored: &BTreeMap<&str, ModelCell>, has_decimal_comma: bool) -> Vec<String> {
    let compute_value = |tag| match (stored.get(tag), has_decimal_comma) {
        (Some(ModelCell::Number), _) | (Some(ModelCell::PointText), false) => "1.125[%]",
        (Some(ModelCell::Percentage), _) => "50[%]",
        (Some(ModelCell::PointText | ModelCell::AmbiguousText), true) => "1125[%]",
        (Some(ModelCell::CommaText), true) => "2.5[%]",
        _ => "9",
    };
    TAGS.iter().map(|tag| format!("{tag} v={}", compute_value(tag))).collect()
}

fn read_run(snapshot: &Snapshot, run: u64) -> Vec<String> {
    briefs(&snapshot.at(run).unwrap())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 16,
        rng_seed: RngSeed::Fixed(11),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_run_agrees_with_the_model_of_cell_kinds(method in select(CaptureMethod::ALL), steps in vec(generate_step(), 1..12)) {
        let project = Project::new(&[&format_project(method, false)]);
        project.csv("base.csv", "Tag,v / A,9 / B,9 / C,9").run();
        let mut stored = BTreeMap::new();
        let mut has_decimal_comma = false;
        let mut history = BTreeMap::new();
        for step in steps {
            let summary = match step {
                Step::Deliver(format, rows) => {
                    apply_delivery(&mut stored, method, &rows);
                    project.pipeline().deliver("typed", "upload", format_file(format, &rows)).unwrap()
                }
                Step::SetDecimalComma(is_set) => {
                    has_decimal_comma = is_set;
                    project.edit(&[&format_project(method, is_set)]).run()
                }
            };
            history.insert(summary.run, compute_objects(&stored, has_decimal_comma));
        }
        let snapshot = project.snapshot();
        for (run, expected) in history {
            prop_assert_eq!(read_run(&snapshot, run), expected, "run {}", run);
        }
    }
}
