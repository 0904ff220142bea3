//! Past runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use regather::Function;

use crate::support::{A, B, Project, briefs};

#[test]
fn every_run_can_be_read_until_compact_drops_it() {
    let project = Project::new(&[A]);
    for run in 1..=12 {
        project.csv("a.csv", &format!("Tag,X / P-1,0 / P-1,{run} / Q-{},1", run / 10)).run();
    }
    let before = project.snapshot();
    assert_eq!(
        before.history().unwrap().iter().map(|past| past.run).collect::<Vec<_>>(),
        Vec::from_iter(1..=12)
    );
    assert_eq!(before.changes(9).unwrap().len(), 2);

    let compacted = project.pipeline().compact(2).unwrap();
    assert!(
        (compacted.dropped, compacted.oldest_run) == (10, 11)
            && compacted.bytes_after < compacted.bytes_before
    );
    let after = project.snapshot();
    assert_eq!(briefs(&after.at(11).unwrap()), ["P-1 X=11", "Q-0 X=1", "Q-1 X=1"]);
    assert_eq!(after.findings(Some(11)).unwrap().count(), 1);
    assert!(after.at(10).unwrap_err().to_string().contains("compact") && after.at(13).is_err());
    assert_eq!(briefs(&before.at(3).unwrap()), ["P-1 X=3", "Q-0 X=1"]);
}

#[test]
fn a_run_that_needs_another_version_of_a_function_is_refused() {
    let project = Project::new(&[A, "column.Y.value_expression = '<< grade(@X) >>'"]);
    let graded = |version: &'static str| {
        let grade =
            Function::new("grade", move |text: &str| format!("{text}.{version}")).version(version);
        project.csv("a.csv", "Tag,X / P-1,1").builder().add_function(grade).build().unwrap()
    };
    graded("1").run().unwrap();
    assert_eq!(graded("2").run().unwrap().objects.changed, 1);
    let snapshot = graded("2").snapshot().unwrap();
    assert_eq!(briefs(&snapshot), ["P-1 X=1 Y=1.2"]);
    assert!(snapshot.at(1).unwrap_err().to_string().contains("`grade` in version `1`"));
}

#[test]
fn a_run_interprets_only_the_keys_that_a_delivery_or_an_edit_touches() {
    let counted = "column.Seen.value_expression = '<< seen($[this.id]) >>'";
    let project = Project::new(&[A, counted, B]);
    let calls = Arc::new(AtomicUsize::new(0));
    let cost_of_run = || {
        let counter = calls.clone();
        let seen =
            move |id: &str| format!("{id}{}", "".repeat(counter.fetch_add(1, Ordering::Relaxed)));
        project.builder().function("seen", seen).build().unwrap().run().unwrap();
        calls.swap(0, Ordering::Relaxed)
    };
    let tags = |last: u8| {
        (0..500)
            .map(|tag| format!("P-{tag},{}\n", if tag == 499 { last } else { 0 }))
            .collect::<String>()
    };
    project
        .write("a.csv", &format!("Tag,X\n{}", tags(0)))
        .csv("b.csv", "Tag,Y / P-1,1 / P-2,1 / P-3,1");
    assert_eq!(cost_of_run(), 500);
    // Each touched object is made twice: as it was, and as it is.
    project.write("a.csv", &format!("Tag,X\n{}", tags(1)));
    assert_eq!(cost_of_run(), 2);
    project.edit(&[A, counted, B, "priority = 1"]);
    assert_eq!(cost_of_run(), 6);
    assert_eq!(cost_of_run(), 0);
}

#[test]
fn a_publishing_setting_makes_no_run() {
    let project = Project::new(&[A]);
    project.csv("a.csv", "Tag,X / P-1,1").run();
    let summary = project.edit(&[A, "[publish.all]\npath = 'out/all.csv'"]).run();
    assert_eq!((summary.run, summary.objects), (1, Default::default()));
    assert!(project.path("out/all.csv").exists());
}
