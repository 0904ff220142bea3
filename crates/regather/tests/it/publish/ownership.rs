//! Files and feeds that another state wrote.

use regather::source::InputFile;

use super::*;

fn assert_rejected(project: &Project) {
    for _ in 0..2 {
        let error = project.pipeline().unwrap().run().unwrap_err();
        assert!(error.is_mistake() && error.to_string().contains("--overwrite"), "{error}");
    }
}

fn remove_state(project: &Project) {
    fs::remove_dir_all(project.path(".regather")).unwrap();
}

fn remove_notes(project: &Project) {
    for entry in fs::read_dir(project.path(".regather")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "note") {
            fs::remove_file(path).unwrap();
        }
    }
}

/// Gives a file new times, as copying the project does.
fn replace_file(project: &Project, name: &str, content: &str) {
    project.write("replacement", content);
    fs::rename(project.path("replacement"), project.path(name)).unwrap();
}

#[test]
fn a_new_state_that_captures_no_row_keeps_the_file() {
    let project = Project::new(TABLE);
    project.run();
    let published = project.read("out/all.csv");
    remove_state(&project);
    project.write("tags.csv", "Tag,Class,Area\n");
    assert_rejected(&project);
    fs::remove_file(project.path("tags.csv")).unwrap();
    assert_rejected(&project);
    assert_eq!(project.read("out/all.csv"), published);
    assert_eq!(project.deliver(SECOND).run, 1);
}

#[test]
fn a_new_state_that_deletes_or_moves_its_inputs_keeps_the_file() {
    for disposal in ["delete_when_done = true", "move_when_done = 'done'"] {
        let project = Project::new(&format!("{disposal}\n{TABLE}"));
        project.run();
        remove_state(&project);
        project.write("tags.csv", SECOND);
        assert_rejected(&project);
        assert!(project.path("tags.csv").exists() && project.read("out/all.csv").contains("V-1"));
        project.run_with_overwrite();
        assert!(!project.read("out/all.csv").contains("V-1"));
    }
}

#[test]
fn a_feed_of_another_state_is_rejected_until_an_upload_overwrites_it() {
    let project = Project::new(&format!("{TABLE}{FEED}"));
    project.run();
    project.deliver(SECOND);
    remove_state(&project);
    fs::remove_file(project.path("out/all.csv")).unwrap();
    assert_rejected(&project);
    fs::remove_file(project.path("feed/1.jsonl")).unwrap();
    assert_rejected(&project);
    assert!(!project.path("out/all.csv").exists());

    let pipeline = project.pipeline().unwrap();
    assert!(pipeline.deliver("tags", "upload.csv", "Tag\nX-1\n").unwrap_err().is_mistake());
    let upload = InputFile::from_bytes("upload.csv", "Tag\nX-1\n");
    pipeline.run_with(RunOptions::default().delivering("tags", upload).overwrite(true)).unwrap();
    assert_eq!(project.feed(1), ["added X-1"]);
    assert!(!project.path("feed/2.jsonl").exists());
}

#[test]
fn a_feed_that_another_state_took_over_is_rejected() {
    let north = Project::new(FEED);
    north.run();
    let south = Project::new(&FEED.replace("feed/", &format!("{}/", north.path("feed").display())));
    south.write("tags.csv", &FIRST.replace("P-", "S-"));
    assert_rejected(&south);
    south.run_with_overwrite();
    assert_rejected(&north);
    assert!(north.pipeline().unwrap().compact(1).is_err());
    assert_eq!(north.feed(1)[0], "added S-1");
}

#[test]
fn a_feed_is_recognised_without_its_note() {
    let project = Project::new(FEED);
    project.run();
    remove_notes(&project);
    assert_eq!(project.deliver(SECOND).run, 2);
}

#[test]
fn a_copied_feed_is_recognised_under_new_settings() {
    let project = Project::new(FEED);
    project.run();
    replace_file(&project, "feed/1.jsonl", &project.read("feed/1.jsonl"));
    project.configure(&format!("{FEED}filter = '<< @Area > 1 / 0 >>'"));
    std::assert_matches!(project.pipeline().unwrap().run(), Err(Error::Publish { .. }));
    project.configure(&format!("{FEED}filter = \"<< @Area = 'B' >>\""));
    project.run();
    assert_eq!(project.feed(1), ["added P-2"]);
}

#[test]
fn an_edited_or_corrupt_feed_file_is_written_again() {
    let project = Project::new(FEED);
    project.run();
    let published = project.read("feed/1.jsonl");
    replace_file(&project, "feed/1.jsonl", "corrupt");
    project.run();
    assert_eq!(project.read("feed/1.jsonl"), published);

    project.deliver(SECOND);
    replace_file(&project, "feed/1.jsonl", &published.replace("P-1", "X-1"));
    project.run();
    assert_eq!(project.read("feed/1.jsonl"), published);
}

#[test]
fn a_file_that_only_resembles_a_later_run_is_kept() {
    let project = Project::new(FEED);
    project.run();
    project.write("feed/20270108.jsonl", &project.read("feed/1.jsonl"));
    project.deliver(SECOND);
    assert!(project.path("feed/20270108.jsonl").exists());
}
