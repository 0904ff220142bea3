//! State that an earlier release wrote, which every later one must open. A fixture is a project
//! folder with the answers that it must give, and never changes once its format is released.

use std::fs;
use std::path::{Path, PathBuf};

use regather::{Category, Code, Snapshot};

use super::story::{Folder, read_files};
use super::survey::Survey;
use crate::support::briefs;

const ANSWERS: &str = "answers.txt";

fn fixture() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/format-1")
}

fn answers(snapshot: &Snapshot) -> String {
    let Survey { answers, errors } = Survey::of(snapshot, usize::MAX);
    assert!(errors.is_empty(), "{errors:?}");
    answers.iter().map(|(question, answer)| format!("# {question}\n{answer}")).collect()
}

#[test]
fn format_1_gives_its_answers() {
    let folder = Folder::new(&read_files(&fixture()));
    let expected = fs::read_to_string(fixture().join(ANSWERS)).unwrap();
    let found = answers(&folder.builder().snapshot().unwrap());
    found.lines().zip(expected.lines()).for_each(|(found, expected)| assert_eq!(found, expected));
    assert_eq!(found.len(), expected.len());
}

#[test]
fn format_1_can_be_carried_on() {
    let folder = Folder::new(&read_files(&fixture()));
    let pipeline = folder.builder().build().unwrap();
    assert_eq!(pipeline.run().unwrap().files.captured, 0);
    let snapshot = pipeline.snapshot().unwrap();
    // The documents have a pressure without a unit, which format 1 published unconverted.
    let changes = snapshot.changes(snapshot.run() - 1).unwrap();
    assert_eq!(changes.len(), 4);
    for change in changes {
        assert_eq!(change.category, Category::Doc);
        assert!(change.before.unwrap().text("pressure").is_some());
        assert_eq!(change.after.unwrap().text("pressure"), None);
    }

    folder.write("inbox/site-5.csv", "Tag,Status\nV-003,Installed\n");
    pipeline.run().unwrap();
    pipeline.compact(1).unwrap();
    let offers = pipeline.snapshot().unwrap().explain(Category::Tag, "V-003").unwrap().unwrap();
    let from_site = offers.iter().filter(|offer| offer.register == "site");
    let cells: Vec<_> =
        from_site.map(|it| format!("{} {} {}", it.attribute, it.value, it.file)).collect();
    assert_eq!(cells, ["status Installed site-5.csv", "make Corve site-4.csv"]);
}

fn copy_typed_files_fixture() -> Folder {
    Folder::new(&read_files(&fixture().with_file_name("format-1-typed-files")))
}

#[test]
fn migration_captures_typed_files_again() {
    let directory = copy_typed_files_fixture();
    let pipeline = directory.builder().build().unwrap();
    assert_eq!(pipeline.run().unwrap().objects.changed, 1);
    let snapshot = pipeline.snapshot().unwrap();
    assert_eq!(briefs(&snapshot), ["L-1 length=1.125", "L-2 length=2.5"]);
    assert_eq!(briefs(&snapshot.at(1).unwrap()), ["L-1 length=1125", "L-2 length=2.5"]);
}

#[test]
fn migration_keeps_stored_rows_when_a_typed_file_is_gone() {
    let directory = copy_typed_files_fixture();
    fs::remove_file(directory.path().join("pipes-2.json")).unwrap();
    let pipeline = directory.builder().build().unwrap();
    let summary = pipeline.run().unwrap();
    assert_eq!((summary.files.captured, summary.files.unchanged, summary.rows.read), (0, 1, 0));
    assert!(summary.findings.iter().any(|tally| tally.code == Code::UntypedCells));
    assert_eq!(briefs(&pipeline.snapshot().unwrap()), ["L-1 length=1125", "L-2 length=2.5"]);

    directory.write("pipes-3.json", r#"[{"Tag": "L-1", "Length": 1.125}]"#);
    pipeline.run().unwrap();
    assert_eq!(briefs(&pipeline.snapshot().unwrap())[0], "L-1 length=1.125");
}

#[test]
fn migration_upgrades_formulas_and_ambiguous_numbers_without_inputs() {
    let directory = Folder::new(&read_files(&fixture().with_file_name("format-1-outdated-text")));
    let pipeline = directory.builder().build().unwrap();
    pipeline.run().unwrap();
    let snapshot = pipeline.snapshot().unwrap();
    assert_eq!(briefs(&snapshot), ["007", "L-2", "L-3 length=1.25"]);
    assert_eq!(
        briefs(&snapshot.at(1).unwrap()),
        ["=\"007\" length=1.25", "L-2", "L-3 length=1.25"]
    );
}
