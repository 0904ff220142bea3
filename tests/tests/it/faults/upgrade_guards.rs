//! The guards against deleting records and files, on text files that state format 1 captured.

use std::fs;
use std::path::Path;

use regather::{Category, Summary};

use super::story::{Folder, read_files};
use crate::support::briefs;

fn copy_fixture() -> Folder {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/format-1-text-files");
    Folder::new(&read_files(&fixture))
}

fn run_project(directory: &Folder) -> Summary {
    directory.builder().build().unwrap().run().unwrap()
}

fn list_objects(directory: &Folder) -> Vec<String> {
    briefs(&directory.builder().snapshot().unwrap())
}

#[test]
fn rejects_truncated_full_file_after_the_upgrade() {
    for is_last_file_gone in [false, true] {
        let directory = copy_fixture();
        if is_last_file_gone {
            fs::remove_file(directory.path().join("terminated-2.csv")).unwrap();
        }
        let expected = list_objects(&directory);
        directory.write("terminated-3.csv", "Tag,X\nT-1,100\nT-2,100\nT-3,1");
        let files = run_project(&directory).files;
        assert_eq!((files.captured, files.rejected), (0, 1));
        assert_eq!(list_objects(&directory), expected);
    }
}

#[test]
fn upgrade_records_that_the_last_full_file_had_no_final_line_end() {
    let directory = copy_fixture();
    assert_eq!(run_project(&directory).files.captured, 0);
    fs::remove_file(directory.path().join("unterminated-1.csv")).unwrap();
    directory.write("unterminated-2.csv", "Tag,X\nU-1,100\nU-2,100\nU-3,100");
    assert!(!run_project(&directory).has_errors());
    assert!(!list_objects(&directory).contains(&"U-4 X=100".to_owned()));
}

#[test]
fn deletes_format_1_file_only_if_reading_it_again_finds_every_row_stored() {
    let directory = copy_fixture();
    run_project(&directory);
    let expected = list_objects(&directory);
    let settings = fs::read_to_string(directory.path().join("regather.toml")).unwrap();
    let settings = settings.replace("[defaults]", "[defaults]\ndelete_when_done = true");
    directory.write("regather.toml", &settings);

    let summary = run_project(&directory);
    assert_eq!((summary.files.captured, summary.rows.read), (0, 0));
    let names = fs::read_dir(directory.path()).unwrap();
    let mut names: Vec<_> = names.map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    // `delta-3.csv` has a row without an ID. Format 1 took the last row of `delta-4.csv` for totals.
    assert_eq!(names, ["delta-3.csv", "delta-4.csv", "regather.toml", "state"]);
    assert_eq!(list_objects(&directory), expected);
    let snapshot = directory.builder().snapshot().unwrap();
    let offers = snapshot.explain(Category::Tag, "D-1").unwrap().unwrap();
    assert_eq!((offers[0].file.as_str(), offers[0].run), ("delta-2.csv", 1));
}
