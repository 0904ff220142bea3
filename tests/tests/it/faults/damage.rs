//! A damaged state file gives an error that names it, or the right answer; never a wrong one.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use fastrand::Rng;
use regather::{Error, StoreError};

use super::disk::{Fate, Operation};
use super::story::{BULK_STORY, Chapter, PLANT_STORY};
use super::survey::Survey;

#[derive(Clone, Copy, Debug)]
enum Damage {
    Flip { byte: usize, bit: u8 },
    CutAt(usize),
    Missing,
}

impl Damage {
    fn done_to(self, bytes: &[u8]) -> Option<Vec<u8>> {
        let mut bytes = bytes.to_vec();
        match self {
            Damage::Flip { byte, bit } => bytes[byte] ^= 1 << bit,
            Damage::CutAt(length) => bytes.truncate(length),
            Damage::Missing => return None,
        }
        Some(bytes)
    }
}

fn state_files(chapter: &Chapter) -> Vec<(PathBuf, Vec<u8>)> {
    ["state", "var"].into_iter().flat_map(|it| chapter.before.drive.files_in(it)).collect()
}

fn assert_names(error: &Error, file: &Path) {
    let (message, name) = (error.to_string(), file.file_name().unwrap().to_string_lossy());
    assert!(
        !error.is_mistake() && message.contains("the state is damaged") && message.contains(&*name),
        "{message}"
    );
}

/// Even what comes before an error must be right, as it may have been handed on.
fn assert_never_wrong(survey: &Survey, right: &Survey, file: &Path) {
    survey.errors.iter().for_each(|(_, error)| assert_names(error, file));
    for (question, answer) in &survey.answers {
        let has_failed = survey.errors.iter().any(|(failed, _)| failed == question);
        let right = &right.answers[question];
        assert!(if has_failed { right.starts_with(answer) } else { right == answer }, "{question}");
    }
}

/// Reads the damaged state, does the chapter's job on it, and reads again.
fn try_damage(chapter: &Chapter, file: &Path, bytes: Option<&[u8]>) {
    let (folder, computer) = chapter.stage();
    computer.drive().tamper(file, bytes);
    let read = |right: &Survey| match folder.survey(&computer, usize::MAX) {
        Ok(survey) => assert_never_wrong(&survey, right, file),
        Err(error) => assert_names(&error, file),
    };
    read(&chapter.before.survey);
    let damaged = computer.drive().files_in("");
    match chapter.job.on(&folder.pipeline(computer.disk())) {
        Ok(()) => {
            assert!(computer.drive().files_in("out") == chapter.after.outputs);
            read(&chapter.after.survey);
        }
        Err(error @ Error::Publish { .. }) => {
            assert_names(&error, file);
            read(&chapter.after.survey);
        }
        Err(error) => {
            assert_names(&error, file);
            assert!(folder.files() == chapter.inputs_before, "an input has gone");
            assert!(computer.drive().files_in("") == damaged, "a failed job has left its mark");
        }
    }
}

/// Flips a bit at `flips` places in each file, cuts it at a quarter as many, and removes it.
fn damage_each_file(chapter: &Chapter, flips: usize) -> usize {
    let (mut luck, mut count) = (Rng::with_seed(1), 0);
    for (file, bytes) in state_files(chapter) {
        let mut damages = vec![Damage::Missing];
        for (at, byte) in luck.choose_multiple(0..bytes.len(), flips).into_iter().enumerate() {
            damages.push(Damage::Flip { byte, bit: luck.u8(..8) });
            damages.extend((at % 4 == 0).then_some(Damage::CutAt(byte)));
        }
        for damage in damages {
            let attempt = || try_damage(chapter, &file, damage.done_to(&bytes).as_deref());
            let outcome = catch_unwind(AssertUnwindSafe(attempt));
            assert!(outcome.is_ok(), "{}: {damage:?} in {}", chapter.name, file.display());
            count += 1;
        }
    }
    count
}

#[test]
fn damage_never_gives_a_wrong_answer() {
    damage_each_file(&PLANT_STORY[2], 2);
}

#[test]
#[ignore = "long"]
fn damage_thoroughly() {
    let small: usize = PLANT_STORY[1..].iter().map(|it| damage_each_file(it, 20)).sum();
    let large: usize = BULK_STORY[1..].iter().map(|it| damage_each_file(it, 4)).sum();
    println!("damaged states: {}", small + large);
}

#[test]
fn every_bit_of_a_first_line_counts_and_no_cut_passes() {
    let (folder, computer) = PLANT_STORY[1].stage();
    let (pipeline, file) = (folder.pipeline(computer.disk()), Path::new("state/manifest"));
    let bytes = computer.drive().files_in("state").remove(file).unwrap();
    let line = bytes.iter().position(|byte| *byte == b'\n').unwrap();
    let flips = (0..=line).flat_map(|byte| (0..8).map(move |bit| Damage::Flip { byte, bit }));
    for damage in flips.chain((0..=line + 1).map(Damage::CutAt)) {
        computer.drive().tamper(file, damage.done_to(&bytes).as_deref());
        assert_names(&pipeline.snapshot().unwrap_err(), file);
    }
}

#[test]
fn a_newer_format_is_refused_by_name_and_left_alone() {
    let (folder, computer) = PLANT_STORY[1].stage();
    let manifest = b"regather-state 99 0123456789abcdef\nwhatever comes next";
    computer.drive().tamper(Path::new("state/manifest"), Some(manifest));
    let (pipeline, before) = (folder.pipeline(computer.disk()), computer.drive().files_in(""));
    let errors = [pipeline.snapshot().err(), pipeline.run().err(), pipeline.compact(1).err()];
    for error in errors.map(Option::unwrap) {
        assert!(matches!(error, Error::Store(StoreError::NewerFormat { found: 99, .. })));
        assert!(error.to_string().contains("has state format 99"), "{error}");
    }
    assert!(computer.drive().files_in("") == before);
}

#[test]
fn a_read_that_fails_once_never_gives_a_wrong_answer() {
    let chapter = &PLANT_STORY[1];
    let (folder, computer) = chapter.stage();
    for failing in 0.. {
        let disk = computer.disk_with(move |step, operation| match operation {
            Operation::Read if step == failing => Fate::Fails(std::io::ErrorKind::UnexpectedEof),
            _ => Fate::Succeeds,
        });
        let Ok(snapshot) = folder.builder().disk(disk).snapshot() else { continue };
        let survey = Survey::of(&snapshot, 1);
        assert_never_wrong(&survey, &chapter.before.survey, Path::new("segment"));
        if survey.errors.is_empty() {
            return assert!(failing > 20, "the failure of read {failing} went unnoticed");
        }
    }
}
