//! Which row is the header.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use regather_reader::{Code, Reader, ReaderBuilder, Severity};

use crate::support::{Outcome, read_with, settings};

#[track_caller]
fn assert_header_row(builder: ReaderBuilder, file: &str, expected: u64) {
    let reader = builder.open(file.as_bytes()).expect("a readable file");
    assert_eq!(reader.found().header_row, Some(expected.into()), "{file}");
}

/// Asserts the header both with and without the job's column `Tag`.
#[track_caller]
fn assert_tag_header_row(file: &str, expected: u64) {
    assert_header_row(Reader::builder(), file, expected);
    assert_header_row(Reader::builder().wanted_columns(["Tag"]), file, expected);
}

#[test]
fn finds_header_with_empty_corner() {
    assert_header_row(Reader::builder(), ",Flow\nP-1,5\nP-2,7\n", 1);
    assert_header_row(Reader::builder(), ",Flow\nPump,5\nFan,7\n", 1);
    assert_header_row(Reader::builder(), "Flows\n,Medium\nPump,Water\nFan,Air\n", 2);
}

#[test]
fn finds_sparse_header() {
    assert_tag_header_row("Tag,,,,Note\nP-1,a,b,c,d\nP-2,a,b,c,d\n", 1);
    assert_tag_header_row("Tag,,,\nP-1,,,\nP-2,a,b,c\nP-3,a,b,c\n", 1);
    assert_tag_header_row("Tag,Text,,,\nPump,a,1,2,3\nFan,b,4,5,6\n", 1);
}

#[test]
fn skips_title_that_has_a_column_name() {
    assert_tag_header_row("Tag,P-100 series\nTag,Text,Flow\nP-1,Pump,5\nP-2,Fan,7\n", 2);
    assert_tag_header_row("Tag,P-100 series\nTag,Flow\nP-1,5\nP-2,7\n", 2);
    assert_tag_header_row("Tag,P-100 series,\nRev,3,\n,,\nText,Tag,Flow\nPump,P-1,5\n", 4);
}

#[test]
fn keeps_header_that_a_later_one_extends() {
    let file = "Tag,Flow\nFan,1\n\nTag,Flow,Head\nP-2,1,2\n";
    assert_header_row(Reader::builder().wanted_columns(["Tag"]), file, 1);
}

#[test]
fn skips_line_of_notes() {
    for note in [
        "Note: flows in m3/h, pressures in bar, see sheet 2",
        "Notes,see sheet 2,draft",
        "Issued for review, not for construction",
        "# exported by A, B, C, D, E, F, G, H",
    ] {
        assert_tag_header_row(&format!("{note}\nTag,Text,Flow\nP-1,Pump,5\nP-2,Fan,7\n"), 2);
    }
}

#[test]
fn skips_block_of_keys_and_values() {
    assert_tag_header_row("Project,North\nRev,3\nSheet,1\n\nTag,Text,kW,Area\nP-1,Pump,5,A\n", 5);
    assert_tag_header_row("Project,North\nRev,3\n\nTag,Text,kW\nP-1,Pump,5\n", 4);
}

#[test]
fn keeps_header_above_row_of_words() {
    assert_tag_header_row("Tag,Flow,Pressure\n-,m3/h,bar\nP-1,5,6\nP-2,7,8\n", 1);
    assert_tag_header_row("Tag,Flow\nSpare,none\nP-1,5\nP-2,7\n", 1);
    assert_tag_header_row("Tag, Flow\nP-1, 5\nTag, Rate\nP-2, 7\n", 1);
}

#[test]
fn finds_header_of_years_below_title() {
    assert_header_row(Reader::builder(), "Report,,\nRegion,2023,2024\nNorth,5,6\nSouth,7,8\n", 2);
    assert_header_row(Reader::builder(), ",Report,,Rev 3\nName,City,Land,Owner\na,b,c,d\n", 2);
}

#[test]
fn prefers_first_table_to_wider_second() {
    for first in ["Tag,Text\n1001,Pump", "Tag,Land\nNorlund,NO\nAcme,SE", "Tag\n5\n6"] {
        assert_tag_header_row(&format!("{first}\n\nRev,Date,By,Checked\nA,2024-01-01,a,b\n"), 1);
    }
    assert_tag_header_row("Tag,Text\nP-1,Pump\n\nTag,Date,By,Checked,Note\nP-1,2024,a,b,c\n", 1);
}

#[test]
fn keeps_first_row_that_is_as_full_as_the_data() {
    for file in [
        "Name,Country of origin of the goods\nHalvern,Germany\nNorlund,Norway\n3M,USA\n",
        "Tag:,Make:\nSpare,Halvern\nP-1,A\n",
        "Name,Country\n\nHalvern,Germany\n3M,USA\n",
        "Name, country of origin\nHalvern,Germany\n3M,USA\n",
        "# Tag,Flow\nSpare,None\nP-1,5\n",
        "Name,2024-01-01\nHalvern,Open\n3M,Closed\n",
        "Name,Country,Notes on the state of the goods\nHalvern,Germany,\n3M,USA,\n",
    ] {
        assert_header_row(Reader::builder(), file, 1);
    }
}

#[test]
fn warns_if_field_names_replace_a_first_row_of_values() {
    let outcome = read_with(settings().field_names(["Make", "Tag"]), "A,P-1\nB,P-2\n");
    outcome.is(&["Make=B|Tag=P-2"], &[(Code::SkippedPreamble, 1)]);
    assert_eq!(outcome.findings[0].severity, Severity::Warning);
    assert!(outcome.findings[0].message.contains("`header_row = 0`"));
}

const NAMES: &[&str] = &[
    "Tag",
    "Name",
    "Make:",
    "Ref: internal",
    "Country of origin of the goods",
    "Is it in use.",
    "# of units",
    "*Required",
    "unit price",
    "Flow m3/h",
    "Line 2",
    "2024",
];
const WORDS: &[&str] = &["Halvern", "Germany", "Spare", "Feed pump", "none", "not yet in use"];
const VALUES: &[&str] = &["P-1", "3M", "5", "7.5", "2023", "2024-01-31", "DN 50", "Open", ""];

/// A header of 1 to 6 columns, then rows of words, then rows that may have values too.
fn generate_table() -> impl Strategy<Value = Vec<Vec<&'static str>>> {
    (1..=6_usize).prop_flat_map(|width| {
        let header =
            Just(NAMES.to_vec()).prop_shuffle().prop_map(move |names| names[..width].to_vec());
        let mixed_row = vec(select([WORDS, VALUES].concat()), width)
            .prop_filter("a filled cell", |row| row.iter().any(|cell| !cell.is_empty()));
        (header, vec(vec(select(WORDS), width), 0..4), vec(mixed_row, 0..5)).prop_map(
            |(header, word_rows, mixed_rows)| [vec![header], word_rows, mixed_rows].concat(),
        )
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(11),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn plain_table_has_header_in_row_1_and_loses_no_row(
        table in generate_table(),
        has_blank_row in any::<bool>(),
    ) {
        let mut lines: Vec<_> = table.iter().map(|row| row.join(",") + "\n").collect();
        if has_blank_row {
            lines.insert(1, "\n".to_owned());
        }
        let file = lines.concat();
        assert_header_row(Reader::builder(), &file, 1);
        let outcome = Outcome::of(Reader::builder(), file.as_bytes(), 1);
        prop_assert_eq!(outcome.rows.len(), table.len() - 1, "{}", file);
    }
}
