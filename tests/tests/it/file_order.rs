//! The order of a register's files: series, conflicts, copies and `file_order`.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use regather::source::FileOrder;
use regather::{Category, Id, Pipeline, Register, RunOptions, Source};

use crate::support::Project;

pub(crate) const INBOX: &str = r#"
    [register.a]
    category = "Tag"
    register_type = "Primary"
    file_path = "in"
    file_name = "**/*.csv"
    id_column = "Tag"
"#;
pub(crate) const FULL: &str = "capture_method = 'Full'";
const PARTIAL: &str = "capture_method = 'Partial'";
const BY_NAME: &str = "file_order = 'name'";
const DELETE_FILES: &str = "delete_when_done = true";
pub(crate) const COMBINE: &str = "combine_files = true";
const DELETE_ROWS: &str = r#"delete_where = "<< @X = 'drop' >>""#;
const EDIT: &str = "duplicate_record = 'First'";

fn set_modified_day(project: &Project, name: &str, day: u64) {
    let file = File::options().write(true).open(project.path(name)).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(day * 86_400)).unwrap();
}

#[test]
fn later_arrival_wins_between_unrelated_names() {
    let project = Project::new(&[INBOX]);
    project.csv("in/south.csv", "Tag,X / P-1,monday").run();
    project.csv("in/north.csv", "Tag,X / P-1,tuesday").run();
    assert_eq!(project.objects(), ["P-1 X=tuesday"]);
}

#[test]
fn overwritten_file_is_a_new_arrival() {
    for method in ["", PARTIAL, FULL] {
        let project = Project::new(&[INBOX, method]);
        project.csv("in/north.csv", "Tag,X / P-1,monday").run();
        project.csv("in/south.csv", "Tag,X / P-1,tuesday").run();
        project.csv("in/north.csv", "Tag,X / P-1,wednesday").run();
        assert_eq!(project.objects(), ["P-1 X=wednesday"], "{method}");
    }
}

#[test]
fn files_of_one_run_apply_in_series_order() {
    for (earlier, later) in [("r9", "r10"), ("revZ", "revAA"), ("2025-12-31", "2026-01-01")] {
        let project = Project::new(&[INBOX, FULL]);
        project.csv(&format!("in/{later}.csv"), "Tag,X / P-1,new");
        project.csv(&format!("in/{earlier}.csv"), "Tag,X / P-1,old").run();
        assert_eq!(project.objects(), ["P-1 X=new"]);
        assert!(project.noted().is_empty());
    }
}

#[test]
fn rejects_new_file_that_is_earlier_in_its_series_until_file_order_is_set() {
    for settings in ["", PARTIAL, FULL, DELETE_FILES] {
        let project = Project::new(&[INBOX, settings]);
        project.csv("in/rev10.csv", "Tag,X / P-1,10").run();
        project.csv("in/rev9.csv", "Tag,X / P-1,9");
        for _ in 0..2 {
            assert_eq!(project.run().files.rejected, 1, "{settings}");
            let message = &project.findings()[0].message;
            assert!(
                ["rev9.csv", "rev10.csv", "file_order"].iter().all(|word| message.contains(word))
            );
            assert_eq!(project.objects(), ["P-1 X=10"]);
        }
        project.edit(&[INBOX, settings, "file_order = 'arrival'"]).run();
        assert_eq!(project.objects(), ["P-1 X=9"]);
    }
}

#[test]
fn accepts_files_in_an_ambiguous_order_that_do_not_conflict() {
    let project = Project::new(&[INBOX]);
    project.csv("in/rev10.csv", "Tag,X / P-1,1").csv("in/other.csv", "X,Tag / 1,P-1 / 2,P-2").run();
    assert!(!project.csv("in/rev9.csv", "Tag,X / P-1,1 / P-3,3").run().has_errors());
    assert_eq!(project.objects(), ["P-1 X=1", "P-2 X=2", "P-3 X=3"]);
}

#[test]
fn conflict_includes_rows_that_the_later_file_repeated_or_deleted() {
    for later_rows in ["Tag,X / P-1,1 / P-2,2", "Tag,X / P-1,drop"] {
        let project = Project::new(&[INBOX, DELETE_FILES, DELETE_ROWS]);
        project.csv("in/rev8.csv", "Tag,X / P-1,1").run();
        project.csv("in/rev10.csv", later_rows).run();
        project.csv("in/rev9.csv", "Tag,X / P-1,9").run();
        assert_eq!(project.noted(), ["out-of-order rev9.csv:2"]);
        assert!(project.changes().iter().all(|change| change != "changed P-1"));
    }
}

#[test]
fn rejects_later_name_of_conflicting_files_of_one_run_until_file_order_is_set() {
    let project = Project::new(&[INBOX, DELETE_FILES]);
    project.csv("in/Jan.csv", "Tag,X / P-1,jan / P-2,jan").csv("in/Feb.csv", "Tag,X / P-1,feb");
    set_modified_day(&project, "in/Jan.csv", 31);
    set_modified_day(&project, "in/Feb.csv", 59);
    for _ in 0..2 {
        assert!(project.run().has_errors());
        assert_eq!(project.noted(), ["out-of-order Jan.csv:2"]);
    }
    assert!(!project.edit(&[INBOX, DELETE_FILES, "file_order = 'modified'"]).run().has_errors());
    assert_eq!(project.objects(), ["P-1 X=feb", "P-2 X=jan"]);
}

#[test]
fn corrected_file_keeps_its_position_and_reports_each_overruled_row() {
    let project = Project::new(&[INBOX]);
    project.csv("in/a1.csv", "Tag,X / P-1,1 / P-2,1 / P-3,1").run();
    project.csv("in/a2.csv", "Tag,X / P-1,2 / P-2,1").run();
    project.remove("in/a2.csv").csv("in/a1.csv", "Tag,X / P-1,5 / P-2,5 / P-3,5").run();
    assert_eq!(project.objects(), ["P-1 X=2", "P-2 X=1", "P-3 X=5"]);
    assert_eq!(project.noted(), ["out-of-order a1.csv:2", "out-of-order a1.csv:3"]);
}

#[test]
fn previously_rejected_file_keeps_its_position_and_stays_if_overruled() {
    let project = Project::new(&[INBOX, DELETE_FILES]);
    project.csv("in/a1.csv", "Item,X / P-1,1").run();
    project.csv("in/a2.csv", "Tag,X / P-1,2").run();
    assert!(!project.csv("in/a1.csv", "Tag,X / P-1,1 / P-2,1").run().has_errors());
    assert_eq!(project.objects(), ["P-1 X=2", "P-2 X=1"]);
    assert!(project.path("in/a1.csv").exists());
}

#[test]
fn late_patch_changes_only_cells_that_no_later_file_has_set() {
    let project = Project::new(&[INBOX, PARTIAL, BY_NAME, DELETE_FILES, DELETE_ROWS]);
    project.csv("in/1.csv", "Tag,X,Y,Z / P-1,1,1,1 / P-2,1,1,1 / P-3,1,1,1").run();
    project.csv("in/3.csv", "Tag,X,Y / P-1,3,1 / P-2,drop,3 / P-3,3,1").run();
    project.csv("in/2.csv", "Tag,X,Y,Z / P-1,2,2,2 / P-2,2,2,2 / P-3,drop,2,2").run();
    assert_eq!(project.objects(), ["P-1 X=3 Y=1 Z=2", "P-3 X=3 Y=1"]);
    assert_eq!(project.origin("P-1", "Z"), "2.csv:2@3");
}

#[test]
fn late_full_file_changes_nothing_and_stays() {
    let project = Project::new(&[INBOX, FULL, BY_NAME, DELETE_FILES]);
    project.csv("in/2.csv", "Tag,X / P-1,2").run();
    assert!(!project.csv("in/1.csv", "Tag,X / P-1,1 / P-2,1").run().has_errors());
    assert_eq!(project.objects(), ["P-1 X=2"]);
    assert_eq!(project.noted(), ["out-of-order 1.csv"]);
    assert!(project.path("in/1.csv").exists());
}

#[test]
fn compaction_keeps_what_protects_against_late_files() {
    let project = Project::new(&[INBOX, BY_NAME, DELETE_FILES, DELETE_ROWS]);
    project.csv("in/1.csv", "Tag,X / P-1,1").run();
    project.csv("in/3.csv", "Tag,X / P-1,drop").run();
    project.pipeline().compact(1).unwrap();
    project.csv("in/2.csv", "Tag,X / P-1,2").run();
    assert!(project.objects().is_empty());
}

#[test]
fn setting_file_order_applies_present_files_in_the_new_order() {
    for method in ["", PARTIAL, FULL] {
        let project = Project::new(&[INBOX, method]);
        project.csv("in/south.csv", "Tag,X / P-1,south").run();
        project.csv("in/north.csv", "Tag,X / P-1,north").run();
        project.remove("in/north.csv").edit(&[INBOX, method, BY_NAME]).run();
        assert_eq!(project.objects(), ["P-1 X=south"], "{method}");
        assert_eq!(project.run().files.captured, 0);
    }
}

#[test]
fn template_gives_the_sort_key_and_rejects_a_name_without_one() {
    let template = r#"file_order = "<< 100 - $[source.file].replace('.csv', '') >>""#;
    let project = Project::new(&[INBOX, template]);
    project.csv("in/9.csv", "Tag,X / P-1,9").csv("in/10.csv", "Tag,X / P-1,10");
    assert_eq!(project.csv("in/notes.csv", "Tag,X / P-1,notes").run().files.rejected, 1);
    assert_eq!(project.objects(), ["P-1 X=9"]);
}

#[test]
fn builder_sets_file_order() {
    let project = Project::new(&[]);
    let source = Source::files(project.path("in/*").to_str().unwrap()).file_order(FileOrder::Name);
    let register = Register::primary("a", Category::Tag).id(Id::column("Tag")).source(source);
    let pipeline =
        Pipeline::builder().state(project.path("state")).register(register).build().unwrap();
    project.csv("in/Jan.csv", "Tag,X / P-1,jan").csv("in/Feb.csv", "Tag,X / P-1,feb");
    assert!(!pipeline.run().unwrap().has_errors());
    assert_eq!(crate::support::briefs(&pipeline.snapshot().unwrap()), ["P-1 X=jan"]);
}

#[test]
fn rejects_invalid_file_order() {
    for (value, expected) in [("modifed", "modified"), ("<< @Rev >>", "column `Rev`")] {
        let errors = Project::new(&[INBOX, &format!("file_order = '{value}'")]).mistakes();
        assert!(errors.contains(expected), "{errors}");
    }
}

#[test]
fn skips_copy_of_a_superseded_file() {
    for settings in ["", PARTIAL, FULL, COMBINE] {
        for copy_name in ["a1 - Copy.csv", "old/a1.csv"] {
            let project = Project::new(&[INBOX, settings]);
            project.csv("in/a1.csv", "Tag,X / P-1,old").run();
            project.csv("in/a2.csv", "Tag,X / P-1,new").run();
            project.csv(&format!("in/{copy_name}"), "Tag,X / P-1,old");
            for _ in 0..2 {
                assert!(!project.run().has_errors());
                assert_eq!(project.noted(), [format!("duplicate-file {copy_name}")], "{settings}");
            }
            assert_eq!(project.objects(), ["P-1 X=new"]);
            project.csv("in/a3.csv", "Tag,X / P-1,old").run();
            assert_eq!(project.objects(), ["P-1 X=old"], "{settings}");
        }
    }
}

#[test]
fn skips_copy_that_arrives_with_its_original() {
    for settings in ["", FULL] {
        let project = Project::new(&[INBOX, settings, DELETE_FILES]);
        project.csv("in/a1.csv", "Tag,X / P-1,old").csv("in/a1 - Copy.csv", "Tag,X / P-1,old");
        project.csv("in/a2.csv", "Tag,X / P-1,new").run();
        assert_eq!(project.noted(), ["duplicate-file a1 - Copy.csv"]);
        assert_eq!(project.objects(), ["P-1 X=new"]);
        assert_eq!(fs::read_dir(project.path("in")).unwrap().count(), 1);
    }
}

#[test]
fn copy_of_a_rejected_late_file_is_not_applied() {
    for method in ["", FULL] {
        let project = Project::new(&[INBOX, method]);
        project.csv("in/rev10.csv", "Tag,X / P-1,10").run();
        project.csv("in/rev9.csv", "Tag,X / P-1,9").csv("in/rev9 - Copy.csv", "Tag,X / P-1,9");
        for _ in 0..2 {
            project.run();
            assert_eq!(project.objects(), ["P-1 X=10"], "{method}");
        }
    }
}

#[test]
fn linked_register_prefers_the_later_file_to_a_late_or_corrected_one() {
    let tracker =
        INBOX.replace("Primary", "Tracker").replace(r#"id_column = "Tag""#, r#"id_column = "No""#);
    let linked = "[register.b]\ncategory = 'Tag'\nregister_type = 'Primary'\nlinked_to = 'a'\nid_column = 'Tag'";
    for order in ["", BY_NAME] {
        let project = Project::new(&[&tracker, order, linked]);
        project.csv("in/2.csv", "No,Tag,X / 2,P-1,new").run();
        for value in ["late", "corrected"] {
            project.csv("in/1.csv", &format!("No,Tag,X / 1,P-1,{value}")).run();
            assert_eq!(project.objects(), ["P-1 No=2 X=new"]);
        }
    }
}

#[test]
fn skips_copy_of_overwritten_content() {
    let project = Project::new(&[INBOX, FULL]);
    project.csv("in/list.csv", "Tag,X / P-1,old").run();
    project.csv("in/list.csv", "Tag,X / P-1,new").run();
    project.csv("in/backup.csv", "Tag,X / P-1,old").run();
    assert_eq!(project.objects(), ["P-1 X=new"]);
}

#[test]
fn keeps_skipped_copy_whose_content_was_not_stored() {
    let project = Project::new(&[INBOX, DELETE_FILES]);
    let rows = "Tag,X / P-1,old / ,lost";
    project.csv("in/a1.csv", rows).csv("in/a2.csv", "Tag,X / P-1,new").run();
    project.remove("in/a1.csv").csv("in/backup.csv", rows).run();
    assert_eq!(project.noted(), ["duplicate-file backup.csv"]);
    assert!(project.path("in/backup.csv").exists());
}

#[test]
fn upload_is_the_newest_whatever_its_name() {
    for settings in ["", FULL, BY_NAME] {
        let project = Project::new(&[INBOX, settings]);
        project.csv("in/rev9.csv", "Tag,X / P-1,9").csv("in/rev10.csv", "Tag,X / P-1,10").run();
        project.pipeline().deliver("a", "rev1.csv", "Tag,X\nP-1,9\n").unwrap();
        project.run();
        assert_eq!(project.objects(), ["P-1 X=9"]);
        project.csv("in/rev11.csv", "Tag,X / P-1,11").run();
        assert_eq!(project.objects(), ["P-1 X=11"]);
    }
}

#[test]
fn late_part_of_a_combined_delivery_takes_its_position_in_the_series() {
    let project = Project::new(&[INBOX, COMBINE]);
    project.csv("in/rev10.csv", "Tag,X / P-1,10").run();
    project.csv("in/rev9.csv", "Tag,X / P-1,9").run();
    assert_eq!(project.objects(), ["P-1 X=10"]);
}

#[test]
fn late_combined_delivery_does_not_replace_one_that_was_deleted_when_done() {
    for method in ["", FULL] {
        for (order, expected_errors) in [("", true), (BY_NAME, false)] {
            let project = Project::new(&[INBOX, COMBINE, DELETE_FILES, method, order]);
            project.csv("in/2-north.csv", "Tag,X / N,2").csv("in/2-south.csv", "Tag,X / S,2").run();
            project.csv("in/1-north.csv", "Tag,X / N,1").csv("in/1-south.csv", "Tag,X / S,1");
            assert_eq!(project.run().has_errors(), expected_errors);
            assert_eq!(project.objects(), ["N X=2", "S X=2"]);
        }
    }
}

#[test]
fn recapture_keeps_the_order_of_arrival_and_skips_copies() {
    for method in ["", FULL] {
        let project = Project::new(&[INBOX, method]);
        project.csv("in/south.csv", "Tag,X / P-1,monday").run();
        project.csv("in/north.csv", "Tag,X / P-1,tuesday").run();
        project.csv("in/backup.csv", "Tag,X / P-1,monday").run();
        assert!(!project.edit(&[INBOX, method, EDIT]).run().has_errors());
        assert_eq!(project.objects(), ["P-1 X=tuesday"]);
    }
}

#[test]
fn forget_keeps_the_order_of_arrival() {
    let project = Project::new(&[INBOX]);
    project.csv("in/south.csv", "Tag,X / P-1,monday").run();
    project.csv("in/north.csv", "Tag,X / P-1,tuesday").run();
    assert!(!project.run_with(RunOptions::default().forget("a")).has_errors());
    assert_eq!(project.objects(), ["P-1 X=tuesday"]);
}

#[test]
fn kept_rows_are_still_protected_from_late_files() {
    let project = Project::new(&[INBOX, BY_NAME, DELETE_FILES]);
    project.csv("in/1.csv", "Tag,X / P-1,1").csv("in/3.csv", "Tag,X / P-1,1 / P-2,3").run();
    project.edit(&[INBOX, BY_NAME, DELETE_FILES, EDIT]).run_with(RunOptions::default().keep("a"));
    project.csv("in/2.csv", "Tag,X / P-1,2 / P-2,2").run();
    assert_eq!(project.objects(), ["P-1 X=1", "P-2 X=3"]);
}

#[test]
fn later_files_are_read_again_for_a_late_one_after_rows_were_keyed_anew() {
    let project = Project::new(&[INBOX, BY_NAME]);
    project.csv("in/1.csv", "Tag,No,X / P-1,7,1").csv("in/3.csv", "Tag,No,X / P-1,7,1").run();
    let rekeyed = INBOX.replace(r#"id_column = "Tag""#, r#"id_column = "No""#);
    project.edit(&[&rekeyed, BY_NAME]).run_with(RunOptions::default().keep("a"));
    project.csv("in/2.csv", "Tag,No,X / P-1,7,2").run();
    assert_eq!(project.objects(), ["7 Tag=P-1 X=1"]);
}

fn format_fed_project(value: &str, register_settings: &str, input_settings: &str) -> String {
    format!(
        "[connector.c]
        from = {{ file_path = 'in' {input_settings} }}
        field = [{{ source = 'Tag', destination = 'Tag' }}, {{ source = '{value}', destination = 'X' }}]
        [register.a]
        category = 'Tag'
        register_type = 'Primary'
        connector = 'c'
        id_column = 'Tag'
        {register_settings}"
    )
}

#[test]
fn register_fed_by_a_connector_orders_by_the_inputs_modification_times() {
    let project = Project::new(&[&format_fed_project("X", "file_order = 'modified'", "")]);
    project.csv("in/Jan.csv", "Tag,X / P-1,jan").csv("in/Feb.csv", "Tag,X / P-1,feb");
    set_modified_day(&project, "in/Jan.csv", 31);
    set_modified_day(&project, "in/Feb.csv", 59);
    project.run();
    assert_eq!(project.objects(), ["P-1 X=feb"]);
}

#[test]
fn editing_a_connector_keeps_the_order_of_its_files() {
    let project = Project::new(&[&format_fed_project("X", "", "")]);
    project.csv("in/south.csv", "Tag,X,Y / P-1,1,monday").run();
    project.csv("in/north.csv", "Tag,X,Y / P-1,2,tuesday").run();
    assert!(!project.edit(&[&format_fed_project("Y", "", "")]).run().has_errors());
    assert_eq!(project.objects(), ["P-1 X=tuesday"]);
}

#[test]
fn rejects_file_order_on_a_connector_that_feeds_a_register() {
    let errors = Project::new(&[&format_fed_project("X", "", ", file_order = 'name'")]).mistakes();
    assert!(errors.contains("`file_order` belongs to the job"), "{errors}");
}

const AMBIGUOUS_COUNTERS: [(&str, &str); 4] =
    [("28012027", "04022027"), ("280127", "040227"), ("wk52", "wk01"), ("Rev_IX", "Rev_X")];

#[test]
fn later_arrival_wins_between_ambiguous_counters() {
    for (earlier, later) in AMBIGUOUS_COUNTERS {
        for settings in ["", FULL, COMBINE] {
            let project = Project::new(&[INBOX, settings]);
            project.csv(&format!("in/tags {earlier}.csv"), "Tag,X / P-1,old").run();
            project.csv(&format!("in/tags {later}.csv"), "Tag,X / P-1,new");
            assert!(!project.run().has_errors(), "{later} {settings}");
            assert_eq!(project.objects(), ["P-1 X=new"], "{later} {settings}");
        }
    }
}

#[test]
fn rejects_conflict_between_ambiguous_counters_of_one_run() {
    for (earlier, later) in AMBIGUOUS_COUNTERS {
        let project = Project::new(&[INBOX, FULL]);
        project.csv(&format!("in/tags {earlier}.csv"), "Tag,X / P-1,old");
        project.csv(&format!("in/tags {later}.csv"), "Tag,X / P-1,new").run();
        assert_eq!(project.noted(), [format!("out-of-order tags {earlier}.csv")]);
    }
}

#[test]
fn keeps_skipped_copy_so_that_it_can_be_renamed() {
    let project = Project::new(&[INBOX, FULL, DELETE_FILES]);
    project.csv("in/21-01-2027.csv", "Tag,X / P-1,open").run();
    project.csv("in/28-01-2027.csv", "Tag,X / P-1,closed").run();
    project.csv("in/04-02-2027.csv", "Tag,X / P-1,open").run();
    assert_eq!(project.noted(), ["duplicate-file 04-02-2027.csv"]);
    fs::rename(project.path("in/04-02-2027.csv"), project.path("in/29-01-2027.csv")).unwrap();
    project.run();
    assert_eq!(project.objects(), ["P-1 X=open"]);
}
