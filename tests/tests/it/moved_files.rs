//! The position of a file that is moved, renamed or copied after it was captured.

use std::fs;

use regather::RunOptions;

use crate::file_order::{COMBINE, FULL, INBOX};
use crate::support::Project;

fn archive_file(project: &Project, name: &str) {
    fs::create_dir_all(project.path("in/old")).unwrap();
    let destination = project.path(&format!("in/old/{name}"));
    fs::rename(project.path(&format!("in/{name}")), destination).unwrap();
}

#[test]
fn moved_file_takes_the_position_of_its_original_under_forget() {
    for (settings, expected) in [
        ("", &["P-1 X=2", "P-2 X=1"][..]),
        (COMBINE, &["P-1 X=2", "P-2 X=1"]),
        (FULL, &["P-1 X=2"]),
    ] {
        for (moved_names, runs_after_move) in
            [(&["a1.csv"][..], true), (&["a1.csv"], false), (&["a1.csv", "a2.csv"], false)]
        {
            let project = Project::new(&[INBOX, settings]);
            project.csv("in/a1.csv", "Tag,X / P-1,1 / P-2,1");
            project.csv("in/a2.csv", "Tag,X / P-1,2").run();
            moved_names.iter().for_each(|name| archive_file(&project, name));
            if runs_after_move {
                project.run();
            }
            for _ in 0..2 {
                assert!(!project.run_with(RunOptions::default().forget("a")).has_errors());
                assert_eq!(project.objects(), expected, "{settings} {moved_names:?}");
            }
        }
    }
}

#[test]
fn moved_file_does_not_win_when_an_edit_captures_again() {
    for settings in ["", FULL, COMBINE] {
        let project = Project::new(&[INBOX, settings]);
        project.csv("in/a1.csv", "Tag,X / P-1,1").run();
        project.csv("in/a2.csv", "Tag,X / P-1,2").run();
        archive_file(&project, "a1.csv");
        project.run();
        if project.edit(&[INBOX, settings, "column.X.required = true"]).pipeline().run().is_err() {
            project.run_with(RunOptions::default().forget("a"));
        }
        assert_eq!(project.objects(), ["P-1 X=2"], "{settings}");
    }
}

#[test]
fn copy_of_overwritten_content_is_skipped_under_forget() {
    for settings in ["", FULL, COMBINE] {
        let project = Project::new(&[INBOX, settings]);
        project.csv("in/list.csv", "Tag,X / P-1,old").run();
        project.csv("in/list.csv", "Tag,X / P-1,new").run();
        project.csv("in/saved.csv", "Tag,X / P-1,old").run();
        project.run_with(RunOptions::default().forget("a"));
        assert_eq!(project.noted(), ["duplicate-file saved.csv"], "{settings}");
        assert_eq!(project.objects(), ["P-1 X=new"], "{settings}");
    }
}

#[test]
fn renamed_part_of_a_combined_delivery_keeps_its_position() {
    for method in ["", FULL] {
        let project = Project::new(&[INBOX, COMBINE, method]);
        project.csv("in/Jan.csv", "Tag,X / P-1,1 / P-2,1").run();
        project.csv("in/Feb.csv", "Tag,X / P-1,2").run();
        archive_file(&project, "Jan.csv");
        for options in [RunOptions::default(), RunOptions::default().forget("a")] {
            assert!(!project.run_with(options).has_errors());
            assert_eq!(project.objects(), ["P-1 X=2", "P-2 X=1"], "{method}");
        }
    }
}
