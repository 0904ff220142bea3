//! Inputs large enough for several chunks and ranges.

use std::fmt::Write;

use crate::support::{A, B, Project, briefs};

/// Rows in a scattered order, with repeats, long quoted cells and rows without an ID.
fn rows(count: u64, salt: u64) -> String {
    let mut text = String::from("Tag,Note,Value\n");
    for row in 0..count {
        let tag = if row % 997 == 0 {
            String::new()
        } else {
            format!("PLANT-NORTH-{}", row * 7919 % (count - 50))
        };
        writeln!(text, "{tag},\"{}\n{row}\",{}", "é, ".repeat(60), (row + salt) / 400).unwrap();
    }
    text
}

#[test]
fn results_depend_on_neither_threads_nor_history() {
    let settings = [A, "capture_method = 'Full'", B, "priority = 1\ncapture_method = 'Full'"];
    let outcomes = [(1, false), (3, false), (3, true)].map(|(threads, has_history)| {
        let project = Project::new(&settings);
        let run = || project.builder().threads(threads).build().unwrap().run().unwrap();
        if has_history {
            project.write("a.csv", &rows(9_000, 3)).write("b.csv", &rows(2_000, 9));
            run();
        }
        project.write("a.csv", &rows(9_000, 0)).write("b.csv", &rows(3_000, 1));
        (run(), briefs(&project.snapshot()), project.findings())
    });
    let [alone, parallel, incremental] = &outcomes;
    assert!(alone == parallel && alone.1 == incremental.1);
    assert!(alone.1.len() > 8_900 && alone.2.len() > 100);
}
