//! Which files are captured, and in what order.

use regather::RunOptions;

use crate::support::{A, B, Project};

#[test]
fn an_unchanged_or_removed_file_makes_no_run() {
    let project = Project::new(&[A]);
    project.csv("a.csv", "Tag,X / P-1,1").run();
    let again = project.csv("a.csv", "Tag,X / P-1,1").run();
    assert_eq!((again.run, again.files.unchanged, again.rows.read), (1, 1, 0));
    assert_eq!(project.remove("a.csv").run().run, 1);
    assert_eq!(
        (project.objects(), project.noted()),
        (vec!["P-1 X=1".to_owned()], vec!["no-files".to_owned()])
    );
}

#[test]
fn a_corrected_file_cannot_undo_later_ones_unnoticed() {
    let project = Project::new(&[A]);
    project.csv("a1.csv", "Tag,X / P-1,old").csv("a2.csv", "Tag,X / P-1,new").run();
    project.csv("a1.csv", "Tag,X / P-1,old / P-2,more").run();
    assert_eq!(project.changes(), ["added P-2"]);
    project.remove("a2.csv").csv("a1.csv", "Tag,X / P-1,old").run();
    assert_eq!(project.noted(), ["out-of-order a1.csv:2"]);
}

#[test]
fn a_rejected_file_is_tried_at_every_run_and_stops_no_other() {
    let project = Project::new(&[A]);
    project.csv("a1.csv", "Other,X / P-1,1").csv("a2.csv", "Tag,X / P-2,2");
    for run in [project.run(), project.run()] {
        assert_eq!((run.run, run.files.rejected, run.has_errors()), (1, 1, true));
    }
    assert!(!project.csv("a1.csv", "Tag,X / P-1,1 / P-2,1").run().has_errors());
    assert_eq!(project.objects(), ["P-1 X=1", "P-2 X=2"]);
}

#[test]
fn under_full_a_replaced_file_is_not_applied() {
    let project = Project::new(&[A, "capture_method = 'Full'"]);
    project
        .csv("a1.csv", "Tag,X / P-1,1")
        .csv("a2.csv", "Bad,X / P-1,2")
        .csv("a3.csv", "Tag,X / P-1,3")
        .run();
    let summary = project.csv("a1.csv", "Tag,X / P-1,11").run();
    assert_eq!((summary.run, summary.has_errors()), (1, false));
    assert_eq!(project.noted(), ["out-of-order a1.csv", "out-of-order a2.csv"]);
    assert_eq!(project.objects(), ["P-1 X=3"]);
}

#[test]
fn combined_files_are_one_delivery_and_none_may_go_missing() {
    let project = Project::new(&[
        A,
        "capture_method = 'Full'\ncombine_files = true\nduplicate_record = 'Merge'",
    ]);
    project.csv("a1.csv", "Tag,X / P-1,1 / P-2,1").csv("a2.csv", "Y,Tag / 2,P-1 / 2,P-3").run();
    assert_eq!(project.objects(), ["P-1 X=1 Y=2", "P-2 X=1", "P-3 Y=2"]);
    project.remove("a2.csv").csv("a1.csv", "Tag,X / P-1,1 / P-2,2").run();
    assert_eq!(project.noted(), ["missing-part a1.csv"]);
    project.run_with(RunOptions::default().allow_deletes(true));
    assert_eq!(project.objects(), ["P-1 X=1", "P-2 X=2"]);
}

#[test]
fn a_dry_run_reports_the_same_and_leaves_no_trace() {
    let project = Project::new(&[A, "delete_when_done = true"]);
    let dry =
        project.csv("a.csv", "Tag,X / P-1,1 / P-1,2").run_with(RunOptions::default().dry_run(true));
    assert!(project.path("a.csv").exists() && !project.path(".regather").exists());
    assert_eq!(dry, project.run());
}

#[test]
fn a_file_goes_only_when_every_register_holds_all_of_it() {
    let project = Project::new(&[
        A,
        "delete_when_done = true",
        &B.replace("b*", "a*"),
        "column.X.required = true",
    ]);
    project.csv("a1.csv", "Tag,X / P-1,1").csv("a2.csv", "Tag,X / P-2,").run();
    assert_eq!([project.path("a1.csv").exists(), project.path("a2.csv").exists()], [false, true]);
}

#[test]
fn a_name_that_was_cleared_away_arrives_anew() {
    let settings = "capture_method = 'Full'\nmove_when_done = 'done'\nfile_order = 'arrival'";
    let project = Project::new(&[A, settings]);
    project.csv("a1.csv", "Tag,X / P-1,1").run();
    project.csv("a2.csv", "Tag,X / P-1,2").run();
    project.csv("a1.csv", "Tag,X / P-1,1").run();
    assert_eq!(project.objects(), ["P-1 X=1"]);
    assert_eq!(std::fs::read_dir(project.path("done")).unwrap().count(), 3);
}

#[test]
fn the_incremental_mark_waits_for_a_rejected_row() {
    let project = Project::new(&[A, "incremental_column = 'At'\ncolumn.X.required = true"]);
    project.csv("a.csv", "Tag,X,At / P-1,1,2024-01-01 / P-2,,2024-01-02 / P-3,1,2024-01-03").run();
    let summary = project
        .csv("a.csv", "Tag,X,At / P-1,9,2023-01-01 / P-2,1,2024-01-02 / P-3,1,2024-01-03")
        .run();
    assert_eq!((summary.rows.filtered, project.changes()), (1, vec!["added P-2".to_owned()]));
}

#[test]
fn an_unchanged_file_with_a_rejected_row_still_holds_the_mark() {
    let project = Project::new(&[A, "incremental_column = 'At'\ncolumn.X.required = true"]);
    project.csv("a1.csv", "Tag,X,At / P-1,,2024-01-01").run();
    project.csv("a2.csv", "Tag,X,At / P-2,1,2024-02-01").run();
    project.csv("a1.csv", "Tag,X,At / P-1,1,2024-01-01").run();
    project.csv("a3.csv", "Tag,X,At / P-3,1,2024-01-15").run();
    assert_eq!(project.objects(), ["P-1 X=1 At=2024-01-01", "P-2 X=1 At=2024-02-01"]);
}

#[test]
fn a_rejected_row_holds_the_mark_although_a_file_was_rejected_in_its_run() {
    let project = Project::new(&[A, "incremental_column = 'At'"]);
    project.csv("a1.csv", "Tag,At / P-1,oops").csv("a2.csv", "Tag,When / P-2,2024-01-05").run();
    project.csv("a2.csv", "Tag,At / P-2,2024-01-05").run();
    project.csv("a1.csv", "Tag,At / P-1,2024-01-02").run();
    assert_eq!(project.objects(), ["P-1 At=2024-01-02", "P-2 At=2024-01-05"]);
}

#[test]
fn an_early_file_leaves_alone_what_a_later_one_last_changed() {
    let project = Project::new(&[A]);
    project.csv("a1.csv", "Tag,X / P-1,1").csv("a2.csv", "Tag,X / P-1,2").run();
    project.csv("a2.csv", "Tag,X / P-2,2").run();
    project.csv("a1.csv", "Tag,X / P-1,1 / P-2,1 / P-3,1").run();
    assert_eq!(project.objects(), ["P-1 X=2", "P-2 X=2", "P-3 X=1"]);
    assert_eq!(
        [project.origin("P-1", "X"), project.origin("P-2", "X")],
        ["a2.csv:2@1", "a2.csv:2@2"]
    );
}

#[test]
fn a_file_whose_records_were_not_found_is_not_cleared_away() {
    let project = Project::new(&[
        &A.replace("a*.csv", "a.xml"),
        "delete_when_done = true\nrecord_selector = '//tga'",
    ]);
    project.write("a.xml", "<tags><tag><Tag>P-1</Tag></tag></tags>").run();
    assert!(project.noted()[0].starts_with("no-records") && project.path("a.xml").exists());
}
