//! The guards against deleting records or input files by mistake.

use std::ops::Range;

use regather::RunOptions;

use crate::support::{A, Project};

const FULL: &str = "capture_method = 'Full'";
const COMBINE: &str = "combine_files = true";
const DELETE_FILES: &str = "delete_when_done = true";

fn format_rows(numbers: Range<u32>) -> String {
    numbers.fold("Tag,X".to_owned(), |text, number| format!("{text} / P-{number},1"))
}

fn allow_deletes() -> RunOptions<'static> {
    RunOptions::default().allow_deletes(true)
}

#[test]
fn rejects_full_file_that_omits_records_and_lost_its_final_line_end() {
    let project = Project::new(&[A, FULL]);
    project.csv("a.csv", &format_rows(1..5)).run();
    project.write("a.csv", "Tag,X\nP-1,1\nP-2,1\nP-3,2").run();
    assert_eq!(project.noted(), ["truncated-file a.csv"]);
    assert_eq!(project.objects().len(), 4);
    project.run_with(allow_deletes());
    assert_eq!(project.objects().len(), 3);
}

#[test]
fn accepts_omissions_from_a_sender_who_never_writes_a_final_line_end() {
    let project = Project::new(&[A, FULL]);
    project.write("a.csv", "Tag,X\nP-1,1\nP-2,1\nP-3,1").run();
    assert!(!project.write("a.csv", "Tag,X\nP-1,1\nP-2,1").run().has_errors());
}

#[test]
fn rejects_full_file_whose_quote_swallows_rows() {
    let project = Project::new(&[A, FULL]);
    let get_rows = |open: &str, close: &str| {
        format!("Tag,X,Y / P-1,1,1 / P-2,1,1 / P-3,1,{open}1 / P-4,1,1 / P-5,1,1{close} / P-6,1,1")
    };
    project.csv("a.csv", &get_rows("", "")).run();
    project.csv("a.csv", &get_rows("\"", "\"")).run();
    assert_eq!(project.noted(), ["bad-quote a.csv"]);
    assert_eq!(project.objects().len(), 6);
}

#[test]
fn delete_limit_counts_from_the_start_of_the_run() {
    let project = Project::new(&[A, FULL]);
    project.csv("a1.csv", &format_rows(0..10)).run();
    project.csv("a2.csv", &format_rows(4..14)).csv("a3.csv", &format_rows(8..18)).run();
    assert_eq!(project.noted(), ["mass-delete a3.csv"]);
    assert_eq!(project.objects().len(), 10);
}

#[test]
fn delete_limit_does_not_count_records_that_the_run_restored() {
    let project = Project::new(&[A, FULL]);
    project.csv("a1.csv", &format_rows(0..10)).run();
    project.csv("a2.csv", &format_rows(4..10)).csv("a3.csv", &format_rows(0..11));
    assert!(!project.csv("a4.csv", &format_rows(0..7)).run().has_errors());
}

#[test]
fn default_delete_limit_is_ten_percent_for_more_than_a_hundred_records() {
    for (setting, omitted_count, is_rejected) in
        [("", 100, false), ("", 101, true), ("max_delete_percent = 50", 101, false)]
    {
        let project = Project::new(&[A, FULL, setting]);
        project.csv("a.csv", &format_rows(0..500)).run();
        let summary = project.csv("a.csv", &format_rows(omitted_count..500)).run();
        assert_eq!(summary.has_errors(), is_rejected, "{omitted_count}");
    }
}

#[test]
fn rejects_combined_delivery_with_an_empty_part() {
    let project = Project::new(&[A, FULL, COMBINE, DELETE_FILES]);
    for week in 1..=2 {
        project.csv(&format!("a-north-{week}.csv"), &format_rows(0..7 + week));
        project.csv(&format!("a-south-{week}.csv"), &format_rows(20..23)).run();
    }
    project.csv("a-north-3.csv", &format_rows(0..9)).csv("a-south-3.csv", "Tag,X").run();
    assert_eq!(project.noted(), ["missing-part a-south-3.csv"]);
    assert!(project.findings()[0].message.contains("a-south-2.csv"));
    project.run_with(allow_deletes());
    assert_eq!(project.objects().len(), 9);
}

#[test]
fn rejects_combined_delivery_with_a_second_copy_of_one_part() {
    let project = Project::new(&[A, FULL, COMBINE]);
    project.csv("a-north.csv", &format_rows(0..8)).csv("a-south.csv", &format_rows(20..23)).run();
    project.csv("a-south.csv", &format_rows(0..8)).run();
    assert_eq!(project.noted(), ["missing-part a-south.csv"]);
}

#[test]
fn accepts_records_that_move_between_parts() {
    let project = Project::new(&[A, FULL, COMBINE]);
    project.csv("a-north.csv", &format_rows(0..8)).csv("a-south.csv", &format_rows(8..10)).run();
    project.csv("a-north.csv", &format_rows(0..10)).csv("a-south.csv", &format_rows(10..12)).run();
    assert!(!project.csv("a-north.csv", &format_rows(0..8)).run().has_errors());
    assert_eq!(project.objects().len(), 10);
}

#[test]
fn rejects_file_that_loses_a_column_of_a_filter_or_a_unit() {
    let linked = "[register.b]\nregister_type = 'Secondary'\nlinked_to = 'a'\nid_column = 'Tag'\n";
    for settings in [
        "row_filter = \"<< @Area = 'A1' >>\"",
        "row_filter = \"<< @Area = 'A1' >>\"\ncolumn_filter = ['Tag', 'X']",
        "include_records = \"<< @Area = 'A1' >>\"",
        "exclude_records = \"<< @Area != 'A1' >>\"",
        "row_filter = \"<< field('Area') = 'A1' >>\"",
        "row_filter = \"<< field('Area') = 'A1' >>\"\ncolumn_filter = ['Tag', 'X']",
        "include_records = \"<< field('Area') = 'A1' >>\"",
        "exclude_records = \"<< field('Area') != 'A1' >>\"",
        "delete_where = \"<< field('Area') != 'A1' >>\"",
        "column.X.uom_column = 'Area'",
        "column.X.uom_column = 'Area'\ncapture_method = 'Partial'",
        "column.X.uom_expression = '<< @Area >>'",
        &format!("{linked}include_records = \"<< @Area = 'A1' >>\""),
        &format!("{linked}column.X.uom_column = 'Area'"),
    ] {
        let project = Project::new(&[A, settings]);
        project.csv("a.csv", "Tag,Area,X / P-1,A1,1").run();
        let objects = project.objects();
        project.csv("a.csv", "Tag,Zone,X / P-1,A1,2").run();
        assert_eq!(project.noted(), ["missing-column a.csv"], "{settings}");
        assert_eq!(project.objects(), objects);
    }
}

#[test]
fn accepts_lost_column_that_changes_no_filter_or_unit() {
    for (settings, rows) in [
        ("include_records = \"<< (@Area ?? @Zone) = 'A1' >>\"", "Tag,Zone / P-1,A1"),
        ("include_records = \"<< @Area = 'A1' >>\"\ncapture_method = 'Partial'", "Tag,X / P-1,2"),
        ("column.X.uom_column = 'Area'", "Tag,Y / P-2,2"),
    ] {
        let project = Project::new(&[A, settings]);
        project.csv("a1.csv", "Tag,Area,X / P-1,A1,1").run();
        assert!(!project.csv("a2.csv", rows).run().has_errors(), "{settings}");
    }
}

#[test]
fn each_delta_file_warns_of_a_filled_column_that_it_drops() {
    let project = Project::new(&[A]);
    project.csv("a1.csv", "Tag,X,Y / P-1,1,1 / P-2,1,1 / P-3,1,").run();
    project
        .csv("a2.csv", "Tag,X / P-1,2")
        .csv("a3.csv", "Tag,X / P-2,2")
        .csv("a4.csv", "Tag,X / P-3,2");
    project.run();
    assert_eq!(project.noted(), ["dropped-column a2.csv", "dropped-column a3.csv"]);
}

#[test]
fn keeps_file_with_rows_without_an_id_until_a_setting_filters_them() {
    let project = Project::new(&[A, DELETE_FILES]);
    project.csv("a.csv", "Tag,X / P-1,1 / ,2").run();
    project.run();
    assert!(project.path("a.csv").exists());
    project.edit(&[A, DELETE_FILES, "suppress_id_warnings = true"]).run();
    assert!(!project.path("a.csv").exists());
}

#[test]
fn deletes_file_whose_rows_an_explicit_filter_left_out() {
    let project = Project::new(&[A, DELETE_FILES, "row_filter = '<< @X = 1 >>'"]);
    project.csv("a.csv", "Tag,X / P-1,1 / P-2,2").run();
    assert!(!project.path("a.csv").exists());
}

#[test]
fn keeps_file_with_unread_content() {
    let project = Project::new(&[A, DELETE_FILES]);
    project.csv("a.csv", "Tag,X / P-1,1 / P-2,2 / Total,3").run();
    assert!(project.path("a.csv").exists());
}

#[test]
fn keeps_file_with_unseen_rows_behind_the_watermark() {
    let project = Project::new(&[A, DELETE_FILES, "incremental_column = 'At'"]);
    project.csv("a1.csv", "Tag,At / P-1,2026-01-02").run();
    project.csv("a2.csv", "Tag,At / P-2,2026-01-01").run();
    assert!(project.path("a2.csv").exists());
}

#[test]
fn forget_needs_allow_deletes_when_the_inputs_are_gone() {
    let project = Project::new(&[A, DELETE_FILES]);
    project.csv("a.csv", "Tag,X / P-1,1").run();
    let error = project.pipeline().run_with(RunOptions::default().forget("a")).unwrap_err();
    assert!(error.to_string().contains("--allow-deletes"), "{error}");
    assert_eq!(project.objects(), ["P-1 X=1"]);
    project.run_with(allow_deletes().forget("a"));
    assert!(project.objects().is_empty());
}

fn assert_forget_is_rejected(project: &Project, cause: &str) {
    let expected = project.objects();
    let error = project.pipeline().run_with(RunOptions::default().forget("a")).unwrap_err();
    assert!(error.to_string().contains(cause), "{error}");
    assert_eq!(project.objects(), expected);
}

#[test]
fn forget_needs_allow_deletes_when_an_input_was_overwritten() {
    let project = Project::new(&[A]);
    project.csv("a.csv", &format_rows(0..6)).run();
    project.csv("a.csv", &format_rows(6..7)).run();
    assert_forget_is_rejected(&project, "`a.csv` has been overwritten");
    project.run_with(allow_deletes().forget("a"));
    assert_eq!(project.objects(), ["P-6 X=1"]);
}

#[test]
fn forget_needs_allow_deletes_when_a_new_file_has_the_name_of_a_deleted_one() {
    for numbers in [0..0, 10..16] {
        let project = Project::new(&[A, DELETE_FILES]);
        project.csv("a.csv", &format_rows(0..6)).run();
        assert_forget_is_rejected(project.csv("a.csv", &format_rows(numbers)), "and lose 6");
    }
}

#[test]
fn forget_needs_allow_deletes_when_an_input_is_now_rejected() {
    let project = Project::new(&[A]);
    project.csv("a.csv", &format_rows(0..6)).run();
    assert_forget_is_rejected(project.edit(&[A, "header_row = 2"]), "`a.csv` is now rejected");
}

#[test]
fn forget_accepts_an_overwritten_input_that_loses_few_records() {
    let project = Project::new(&[A]);
    project.csv("a.csv", &format_rows(0..6)).run();
    project.csv("a.csv", &format_rows(1..6)).run();
    project.run_with(RunOptions::default().forget("a"));
    assert_eq!(project.objects().len(), 5);
}

/// A project with 6 records, whose `a3.csv` leaves 3 of the 10 from before its run.
fn create_project_with_mass_delete() -> Project {
    let project = Project::new(&[A, FULL]);
    project.csv("a1.csv", &format_rows(0..10)).run();
    project.csv("a2.csv", &format_rows(0..6)).csv("a3.csv", &format_rows(0..3)).run();
    project
}

#[test]
fn mass_delete_from_the_start_of_a_run_stays_rejected() {
    let project = create_project_with_mass_delete();
    for options in [RunOptions::default(), RunOptions::default().forget("a"), RunOptions::default()]
    {
        project.run_with(options);
        assert_eq!(project.noted(), ["mass-delete a3.csv"]);
        assert_eq!(project.objects().len(), 6);
    }
    project.run_with(allow_deletes());
    assert_eq!(project.objects().len(), 3);
}

#[test]
fn mass_delete_is_accepted_with_other_content_or_a_higher_limit() {
    let project = create_project_with_mass_delete();
    assert!(!project.csv("a3.csv", &format_rows(0..4)).run().has_errors());
    assert_eq!(project.objects().len(), 4);

    let project = create_project_with_mass_delete();
    assert!(!project.edit(&[A, FULL, "max_delete_percent = 70"]).run().has_errors());
    assert_eq!(project.objects().len(), 3);
}

#[test]
fn later_full_file_replaces_a_rejected_mass_delete() {
    let project = create_project_with_mass_delete();
    project.csv("a4.csv", &format_rows(0..7)).run();
    assert!(!project.run().has_errors());
    assert_eq!(project.objects().len(), 7);
}

#[test]
fn keeps_file_whose_rows_were_dropped_for_a_missing_column() {
    for (setting, is_kept) in [
        ("row_filter = \"<< @Status = 'Live' >>\"", true),
        ("delete_where = \"<< @Status != 'Live' >>\"", true),
        ("duplicate_order = '<< @Status >>'", true),
        ("row_filter = \"<< @Status != 'Void' >>\"", false),
        ("delete_where = \"<< @Status = 'Void' >>\"", false),
        ("row_filter = \"<< field('Status') = 'Live' >>\"", false),
    ] {
        let project = Project::new(&[A, DELETE_FILES, setting]);
        for name in ["a1.csv", "a2.csv"] {
            project.csv(name, &format!("Tag,State / {name},Live / {name},Void")).run();
            assert_eq!(project.path(name).exists(), is_kept, "{setting}");
        }
    }
}

#[test]
fn row_filter_with_alternatives_accepts_a_renamed_column() {
    for filter in ["@Area ?? @Zone", "field('Area') ?? field('Zone')"] {
        let project = Project::new(&[A, &format!("row_filter = \"<< ({filter}) = 'A1' >>\"")]);
        project.csv("a1.csv", "Tag,Area / P-1,A1").run();
        project.csv("a2.csv", "Tag,Zone / P-2,A1").run();
        assert_eq!(project.objects(), ["P-1 Area=A1", "P-2 Zone=A1"], "{filter}");
    }
}
