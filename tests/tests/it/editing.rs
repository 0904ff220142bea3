//! Stored rows survive edits to the project file, or the run stops.

use regather::RunOptions;

use crate::support::{A, B, Project, briefs};

fn keyed_by(column: &str) -> String {
    A.replace("id_column = \"Tag\"", &format!("id_column = \"{column}\""))
}

#[test]
fn an_interpret_setting_applies_without_the_files() {
    let project = Project::new(&[A]);
    project.csv("a.csv", "Tag,X / P-1,a / P-2,B").run();
    let summary =
        project.remove("a.csv").edit(&[A, "column.X.value_expression = '<< @X.upper >>'"]).run();
    assert_eq!((summary.run, project.changes()), (2, vec!["changed P-1".to_owned()]));
}

#[test]
fn limits_patterns_and_spelt_out_defaults_capture_nothing_again() {
    let project = Project::new(&[A]);
    project.csv("a.csv", "Tag,X / P-1,1").run();
    let limited =
        project.remove("a.csv").edit(&[&A.replace("a*", "z*"), "max_delete_percent = 5"]).run();
    assert_eq!(limited.run, 1);
    project.edit(&[A, "capture_method = 'Delta'"]).run();
    assert_eq!(project.objects(), ["P-1 X=1"]);
}

#[test]
fn a_shaping_setting_builds_the_register_again_and_history_keeps_the_old() {
    let project = Project::new(&[&keyed_by("Area")]);
    project.csv("a.csv", "Tag,Area / P-1,A / P-2,A").run();
    project.edit(&[A]).run();
    assert_eq!(project.changes(), ["deleted A", "added P-1", "added P-2"]);
    assert_eq!(briefs(&project.snapshot().at(1).unwrap()), ["A Tag=P-2"]);
}

#[test]
fn a_rebuild_that_needs_a_gone_file_waits_for_keep_or_forget() {
    for (options, expected) in [
        (RunOptions::default().keep("a"), vec!["1 Tag=P-1", "2 Tag=P-2"]),
        (RunOptions::default().forget("a"), vec!["2 Tag=P-2"]),
    ] {
        let project = Project::new(&[A]);
        project.csv("a1.csv", "Tag,No / P-1,1").csv("a2.csv", "Tag,No / P-2,2").run();
        let refusal = project.remove("a1.csv").edit(&[&keyed_by("No")]).refusal();
        assert!(
            ["a1.csv", "--keep a", "--forget a"].iter().all(|it| refusal.contains(it)),
            "{refusal}"
        );
        assert_eq!(project.objects(), ["P-1 No=1", "P-2 No=2"]);
        project.run_with(options);
        assert_eq!(project.objects(), expected);
        assert_eq!(project.run().run, 2);
    }
}

#[test]
fn a_gone_file_is_not_blamed_for_the_rejection_of_another() {
    let project = Project::new(&[&keyed_by("Tag")]);
    project.csv("a1.csv", "Tag,No / P-1,1").run();
    project.remove("a1.csv").csv("a2.csv", "Tag / P-2");
    let refusal = project.edit(&[&keyed_by("No")]).refusal();
    assert!(refusal.contains("a1.csv`, but it is gone"), "{refusal}");
}

#[test]
fn a_rebuild_stops_if_an_overwritten_file_left_rows_behind() {
    for (second, is_enough) in [("Tag,No / P-1,1 / P-2,2", true), ("Tag,No / P-2,2", false)] {
        let project = Project::new(&[A]);
        project.csv("a.csv", "Tag,No / P-1,1").run();
        project.csv("a.csv", second).run();
        assert_eq!(project.edit(&[&keyed_by("No")]).pipeline().run().is_ok(), is_enough);
        assert_eq!(project.objects().len(), 2);
    }
}

#[test]
fn under_full_only_the_last_delivery_is_needed() {
    let project = Project::new(&[A, "capture_method = 'Full'"]);
    project
        .csv("a1.csv", "Tag,No / P-1,1")
        .csv("a2.csv", "Tag,No / P-1,2")
        .csv("a3.csv", "Tag,No / P-1,3")
        .run();
    project.remove("a1.csv").edit(&[&keyed_by("No"), "capture_method = 'Full'"]).run();
    assert_eq!(project.objects(), ["3 Tag=P-1"]);
    assert!(
        project.remove("a3.csv").edit(&[A, "capture_method = 'Full'"]).refusal().contains("a3.csv")
    );
}

#[test]
fn a_misspelt_id_column_loses_no_rows() {
    let project = Project::new(&[A]);
    project.csv("a.csv", "Tag,X / P-1,1").run();
    assert!(project.edit(&[&keyed_by("Tga")]).refusal().contains("did you mean `Tag`"));
    assert!(project.pipeline().run_with(RunOptions::default().keep("a")).is_err());
    assert_eq!(project.edit(&[A]).run().run, 1);
}

#[test]
fn rows_that_a_host_delivered_are_never_rebuilt_away() {
    let project = Project::new(&[A]);
    project.pipeline().deliver("a", "a.csv", "Tag,No\nP-1,1\n").unwrap();
    project.csv("a.csv", "Tag,No / P-2,2").run();
    assert!(project.edit(&[&keyed_by("No")]).refusal().contains("--keep"));
}

#[test]
fn a_register_that_leaves_is_forgotten_set_aside_or_taken_over() {
    let start = || {
        let project = Project::new(&[A, B]);
        project.csv("a.csv", "Tag,X / P-1,1").csv("b.csv", "Tag,Y / P-1,2").run();
        assert!(project.remove("b.csv").edit(&[A]).refusal().contains("--forget b"));
        project
    };
    for (options, on_return) in [
        (RunOptions::default().forget("b"), "P-1 X=1"),
        (RunOptions::default().keep("b"), "P-1 X=1 Y=2"),
    ] {
        let project = start();
        project.run_with(options);
        assert_eq!((project.run().run, project.objects()), (2, vec!["P-1 X=1".to_owned()]));
        project.edit(&[A, B]).run();
        assert_eq!(project.objects(), [on_return]);
    }
    let project = start();
    project.edit(&[A, &B.replace("register.b", "register.c"), "renamed_from = 'b'"]).run();
    assert_eq!((project.objects(), project.changes()), (vec!["P-1 X=1 Y=2".to_owned()], vec![]));
}

#[test]
fn a_variable_is_part_of_the_settings_that_use_it() {
    let with =
        |used: &str, unused: &str| format!("[variables]\nused = '{used}'\nunused = '{unused}'");
    let project = Project::new(&[&with("1", "x"), A, "column.V.value_expression = '<< $used >>'"]);
    project.csv("a.csv", "Tag / P-1").run();
    assert_eq!(
        project.edit(&[&with("1", "y"), A, "column.V.value_expression = '<< $used >>'"]).run().run,
        1
    );
    project.edit(&[&with("2", "y"), A, "column.V.value_expression = '<< $used >>'"]).run();
    assert_eq!(
        [project.objects(), briefs(&project.snapshot().at(1).unwrap())],
        [["P-1 V=2"], ["P-1 V=1"]]
    );
}

const RESHAPED: &str = "duplicate_record = 'First'";

#[test]
fn a_rebuild_stops_rather_than_lose_what_only_the_state_holds() {
    let required = "capture_method = 'Full'\ncolumn.X.required = true";
    for (settings, deliveries) in [
        (
            "capture_method = 'Partial'",
            [
                ("a1.csv", "Tag,X,Y / P-1,1,1"),
                ("a1.csv", "Tag,X / P-1,2"),
                ("a1.csv", "Tag,X / P-1,3"),
            ],
        ),
        (
            "",
            [("a1.csv", "Tag,X / P-1,1"), ("a2.csv", "Tag,X / P-1,2"), ("a2.csv", "Tag,X / P-2,2")],
        ),
        (
            required,
            [
                ("a1.csv", "Tag,X / P-1,1"),
                ("a2.csv", "Tag,X / P-1,1 / P-2,2"),
                ("a3.csv", "Tag,X / P-1,1 / P-2,"),
            ],
        ),
        (
            required,
            [
                ("a1.csv", "Tag,X / P-1,1"),
                ("a1.csv", "Tag,X / P-1,1 / P-2,2 / P-3,3"),
                ("a1.csv", "Tag,X / P-1,1"),
            ],
        ),
    ] {
        let project = Project::new(&[A, settings]);
        for (file, rows) in deliveries {
            project.csv(file, rows).run();
        }
        let before = project.objects();
        assert!(
            project.edit(&[A, settings, RESHAPED]).refusal().contains("--keep a"),
            "{settings}"
        );
        project.run_with(RunOptions::default().keep("a"));
        assert_eq!(project.objects(), before);
    }
}

#[test]
fn delta_can_become_full() {
    let project = Project::new(&[A]);
    project.csv("a1.csv", "Tag,X / P-1,1 / P-2,1").csv("a2.csv", "Tag,X / P-1,2").run();
    project.edit(&[A, "capture_method = 'Full'"]).run();
    assert_eq!(project.objects(), ["P-1 X=2"]);
}

#[test]
fn a_register_with_rows_of_its_own_takes_over_no_others() {
    let project = Project::new(&[A, B]);
    project.csv("a.csv", "Tag,X / P-1,1").csv("b.csv", "Tag,Y / P-1,2").run();
    assert!(project.edit(&[A, "renamed_from = 'b'"]).refusal().contains("rows of its own"));
}
