//! Other writers, readers and senders, at work during a job.

use std::fs;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use regather::{Category, Code, Error, Id, Pipeline, Register, Stage, StoreError};

use super::disk::{Fate, Operation};
use super::drive::Files;
use super::story::{Folder, PLANT_STORY};
use super::survey::Survey;

/// A first run, a merge and a compaction: the jobs that make the folder or remove files from it.
const CHAPTERS: [usize; 3] = [0, 2, 5];

fn is_locked<T>(outcome: &regather::Result<T>) -> bool {
    matches!(outcome, Err(Error::Store(StoreError::Locked(_))))
}

#[test]
fn a_second_writer_is_refused_at_every_step_of_the_first() {
    for chapter in CHAPTERS.map(|at| &PLANT_STORY[at]) {
        let (folder, computer) = chapter.stage();
        let (rival, locked) = (folder.pipeline(computer.disk()), AtomicBool::new(false));
        let disk = computer.disk_with(move |step, operation| {
            if locked.fetch_or(operation == Operation::Lock, Ordering::Relaxed) {
                assert!(is_locked(&rival.run()), "at step {step}");
            }
            Fate::Succeeds
        });
        chapter.job.on(&folder.pipeline(disk)).unwrap();
        assert!(folder.survey(&computer, 1).unwrap().agrees_with(&chapter.after.survey));
    }
}

#[test]
fn a_snapshot_taken_at_any_step_of_a_job_stays_the_old_or_the_new() {
    for chapter in CHAPTERS.map(|at| &PLANT_STORY[at]) {
        let (folder, computer) = chapter.stage();
        let (reader, snapshots) =
            (folder.pipeline(computer.disk()), Arc::new(Mutex::new(Vec::new())));
        let taken = snapshots.clone();
        let disk = computer.disk_with(move |_, operation| {
            // These come between the steps that a reader could tell apart.
            if matches!(operation, Operation::SyncFolder | Operation::Rename | Operation::Remove) {
                taken.lock().unwrap().push(reader.snapshot().unwrap());
            }
            Fate::Succeeds
        });
        chapter.job.on(&folder.pipeline(disk)).unwrap();
        let mut are_new = Vec::new();
        for survey in snapshots.lock().unwrap().iter().map(|snapshot| Survey::of(snapshot, 1)) {
            are_new.push(survey.agrees_with(&chapter.after.survey));
            assert!(survey.agrees_with(&chapter.before.survey) != are_new[are_new.len() - 1]);
        }
        assert!(are_new.is_sorted() && are_new.contains(&false) && are_new.contains(&true));
    }
}

#[test]
fn a_whole_job_may_come_between_any_two_steps_of_opening_a_snapshot() {
    for chapter in CHAPTERS.map(|at| &PLANT_STORY[at]) {
        for moment in 0.. {
            let (folder, computer) = chapter.stage();
            let (writer, job) = (folder.pipeline(computer.disk()), chapter.job);
            let disk = computer.disk_with(move |step, _| {
                if step == moment {
                    job.on(&writer).unwrap();
                }
                Fate::Succeeds
            });
            let survey = Survey::of(&folder.builder().disk(disk).snapshot().unwrap(), 1);
            if survey.agrees_with(&chapter.before.survey) {
                break;
            }
            assert!(survey.agrees_with(&chapter.after.survey), "{}, step {moment}", chapter.name);
        }
    }
}

#[test]
fn writers_and_a_reader_share_a_real_folder() {
    const EACH: u64 = 6;
    let folder = Folder::new(&Files::new());
    let pipeline = || {
        let tags = Register::primary("tags", Category::Tag).id(Id::column("Tag"));
        Pipeline::builder().register(tags).state(folder.path().join("state")).build().unwrap()
    };
    let write = |writer: &str| {
        let pipeline = pipeline();
        for number in 0..EACH {
            let deliver =
                || pipeline.deliver("tags", "tags.csv", format!("Tag\n{writer}-{number}\n"));
            std::iter::repeat_with(deliver).find(|it| !is_locked(it)).unwrap().unwrap();
            std::iter::repeat_with(|| pipeline.compact(1))
                .find(|it| !is_locked(it))
                .unwrap()
                .unwrap();
        }
    };
    let read = || {
        let snapshot = pipeline().snapshot().unwrap();
        assert_eq!(snapshot.objects(None).map(Result::unwrap).count() as u64, snapshot.run());
        snapshot.run()
    };
    thread::scope(|scope| {
        let writers = [scope.spawn(|| write("A")), scope.spawn(|| write("B"))];
        while !writers.iter().all(|writer| writer.is_finished()) {
            read();
        }
    });
    assert_eq!(read(), 2 * EACH);
}

/// Does a run during which the sender adds a row, and then a quiet one. Gives the codes of the
/// first one's findings and the number of its objects.
fn add_a_row_when(is_time: fn(Stage<'_>) -> bool) -> (Vec<Code>, u64) {
    let folder = Folder::new(&Files::new());
    let settings =
        "category = 'Tag'\nregister_type = 'Primary'\nid_column = 'Tag'\nfile_path = 'inbox'";
    folder.write("regather.toml", &format!("[register.tags]\n{settings}\ndelete_when_done = true"));
    folder.write("inbox/tags.csv", "Tag,Area\nP-1,A\n");
    let (input, is_done) = (folder.path().join("inbox/tags.csv"), AtomicBool::new(false));
    let sent = input.clone();
    let disturbed = folder.builder().on_progress(move |progress| {
        if is_time(progress.stage) && !is_done.swap(true, Ordering::Relaxed) {
            fs::File::options().append(true).open(&sent).unwrap().write_all(b"P-2,B\n").unwrap();
        }
    });
    let first = disturbed.build().unwrap().run().unwrap();
    assert!(input.exists());

    let quiet = folder.builder().build().unwrap();
    assert!(!quiet.run().unwrap().has_errors() && !input.exists());
    assert_eq!(quiet.snapshot().unwrap().objects(None).count(), 2);
    (first.findings.iter().map(|tally| tally.code).collect(), first.objects.added)
}

#[test]
fn a_file_that_changes_while_it_is_read_is_rejected_and_kept() {
    let outcome = add_a_row_when(|stage| matches!(stage, Stage::Capturing { .. }));
    assert_eq!(outcome, (vec![Code::TruncatedFile], 0));
}

#[test]
fn a_file_that_changes_after_it_is_read_is_kept() {
    assert_eq!(add_a_row_when(|stage| stage == Stage::Consolidating), (vec![], 1));
}
