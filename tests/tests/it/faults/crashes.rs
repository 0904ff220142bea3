//! A fault at each step of a job. Afterwards the state is the old or the new, outputs are whole, no
//! input has gone early, and the same job done again ends as if nothing had happened.

use std::io::ErrorKind;
use std::path::Path;

use fastrand::Rng;
use regather::{Cancel, Error};

use super::disk::{Computer, Fate, Operation};
use super::drive::Survivors;
use super::story::{BULK_STORY, Chapter, Folder, MIGRATION_STORY, PLANT_STORY};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Error,
    /// The operation is done, and reports an error.
    LateError,
    /// From here on nothing can be made or written.
    FullDisk,
    Death,
    Cancellation,
    /// No fault of the job's, but one that the checks must notice.
    Ignored(Operation),
}

const FAULTS: [Fault; 5] =
    [Fault::Error, Fault::LateError, Fault::FullDisk, Fault::Death, Fault::Cancellation];

/// A fault at one step, and perhaps a power cut once the job has ended or died.
#[derive(Clone, Copy, Debug)]
struct Blow {
    step: usize,
    fault: Fault,
    power_cut: Option<Survivors>,
}

impl Blow {
    fn fate(self, step: usize, operation: Operation, cancel: &Cancel) -> Fate {
        use Operation::{Create, Sync, Write};
        match self.fault {
            _ if step < self.step => Fate::Succeeds,
            Fault::Error if step == self.step => Fate::Fails(ErrorKind::Other),
            Fault::LateError if step == self.step => Fate::SeemsToFail,
            Fault::FullDisk if matches!(operation, Create | Write | Sync) => {
                Fate::Fails(ErrorKind::StorageFull)
            }
            Fault::Death => Fate::IsNeverReached,
            Fault::Ignored(ignored) if ignored == operation => Fate::SeemsToSucceed,
            Fault::Cancellation => {
                cancel.cancel();
                Fate::Succeeds
            }
            _ => Fate::Succeeds,
        }
    }

    fn random(chapter: &Chapter, luck: &mut Rng) -> Blow {
        let cuts = power_cuts(luck);
        Blow {
            step: luck.choice(changing_steps(chapter)).unwrap(),
            fault: luck.choice(FAULTS).unwrap(),
            power_cut: luck.choice(cuts).unwrap(),
        }
    }
}

fn power_cuts(luck: &mut Rng) -> [Option<Survivors>; 5] {
    use Survivors::{Any, LastName, Names};
    [None, Some(Survivors::None), Some(Names), Some(LastName), Some(Any(luck.u64(..)))]
}

/// The steps that are not reads, and the end of the job.
fn changing_steps(chapter: &Chapter) -> Vec<usize> {
    let steps = 0..=chapter.steps.len();
    steps.filter(|step| chapter.steps.get(*step) != Some(&Operation::Read)).collect()
}

/// The broken promise, if any.
type Verdict = Result<(), String>;

fn require(holds: bool, otherwise: &str) -> Verdict {
    holds.then_some(()).ok_or_else(|| otherwise.to_owned())
}

fn is_draft(name: &Path) -> bool {
    name.extension().is_some_and(|extension| extension == "tmp")
}

struct Trial<'a> {
    chapter: &'a Chapter,
    folder: Folder,
    computer: Computer,
    threads: usize,
    /// How many of the latest runs are read at the end.
    depth: usize,
    /// A job has said that it committed.
    is_promised: bool,
}

impl Trial<'_> {
    fn new(chapter: &Chapter, threads: usize, depth: usize) -> Trial<'_> {
        let (folder, computer) = chapter.stage();
        Trial { chapter, folder, computer, threads, depth, is_promised: false }
    }

    fn strike(&mut self, blow: Blow) -> Verdict {
        let (cancel, Chapter { job, after, .. }) = (Cancel::default(), self.chapter);
        let builder = self.folder.builder().threads(self.threads).cancelled_by(cancel.clone());
        let disk = self.computer.disk_with(move |step, it| blow.fate(step, it, &cancel));
        let outcome = job.on(&builder.disk(disk).build().unwrap());
        match &outcome {
            Ok(()) | Err(Error::Publish { .. }) => self.is_promised = true,
            Err(Error::Cancelled) if blow.fault == Fault::Cancellation => {}
            Err(error) => {
                require(error.to_string().contains("simulated fault"), &error.to_string())?
            }
        }
        if outcome.is_ok() {
            let mut outputs = self.computer.drive().files_in("out");
            outputs.retain(|name, _| !is_draft(name));
            require(outputs == after.outputs, "it succeeded with an output out of date")?;
        }
        if let Some(survivors) = blow.power_cut {
            self.computer.drive().cut_power(survivors);
        }
        self.inspect()
    }

    fn inspect(&self) -> Verdict {
        let Chapter { before, after, inputs_before, .. } = self.chapter;
        let survey = self.folder.survey(&self.computer, 1).map_err(|it| it.to_string())?;
        let is_new = survey.agrees_with(&after.survey);
        require(is_new || survey.agrees_with(&before.survey), "the state is neither old nor new")?;
        require(is_new || !self.is_promised, "a commit was lost")?;
        require(is_new || self.folder.files() == *inputs_before, "an input went early")?;
        let outputs = self.computer.drive().files_in("out");
        require(before.outputs.keys().all(|it| outputs.contains_key(it)), "an output has gone")?;
        outputs.iter().filter(|(name, _)| !is_draft(name)).try_for_each(|(name, bytes)| {
            let is_right = before.outputs.get(name) == Some(bytes)
                || (is_new && after.outputs.get(name) == Some(bytes));
            require(is_right, "an output is torn, or ahead of the state")
        })
    }

    fn recover(&self, is_tidy: bool) -> Verdict {
        let Chapter { job, after, inputs_after, .. } = self.chapter;
        job.on(&self.folder.pipeline(self.computer.disk())).map_err(|it| format!("next: {it}"))?;
        let mut outputs = self.computer.drive().files_in("out");
        outputs.retain(|name, _| is_tidy || !is_draft(name));
        require(outputs == after.outputs, "the next job left other outputs")?;
        require(self.folder.files() == *inputs_after, "the next job left other inputs")?;
        self.computer.drive().cut_power(Survivors::None);
        let survey = self.folder.survey(&self.computer, self.depth).map_err(|it| it.to_string())?;
        require(survey.agrees_with(&after.survey), "the next job left another state")
    }

    fn judge(mut self, blows: &[Blow]) -> Verdict {
        blows.iter().try_for_each(|blow| self.strike(*blow))?;
        // A draft outlives the next job only if a second fault kept it from being removed.
        self.recover(blows.len() == 1)
    }

    fn pass(self, blows: &[Blow]) {
        let name = self.chapter.name;
        self.judge(blows).unwrap_or_else(|broken| panic!("{name}: {broken}, after {blows:?}"));
    }
}

/// Gives the number of trials.
fn strike_at_random(story: &[Chapter], blows: usize, each: usize, threads: usize) -> usize {
    let mut luck = Rng::with_seed(blows as u64);
    for chapter in story.iter().flat_map(|chapter| std::iter::repeat_n(chapter, each)) {
        let blows: Vec<_> = (0..blows).map(|_| Blow::random(chapter, &mut luck)).collect();
        Trial::new(chapter, threads, 1).pass(&blows);
    }
    story.len() * each
}

/// An error at every read, and at every other step `each` of nine blows: a death with each kind of
/// power cut, and each other fault.
fn strike_everywhere(story: &[Chapter], each: usize) -> usize {
    let (mut luck, mut count) = (Rng::with_seed(1), 0);
    for chapter in story {
        let mut blows = Vec::new();
        for step in 0..=chapter.steps.len() {
            if chapter.steps.get(step) == Some(&Operation::Read) {
                blows.push(Blow { step, fault: Fault::Error, power_cut: None });
                continue;
            }
            let cuts = power_cuts(&mut luck);
            let mut nine =
                cuts.map(|power_cut| Blow { step, fault: Fault::Death, power_cut }).to_vec();
            for fault in FAULTS.into_iter().filter(|fault| *fault != Fault::Death) {
                nine.push(Blow { step, fault, power_cut: luck.choice(cuts).unwrap() });
            }
            blows.extend(luck.choose_multiple(nine, each));
        }
        blows.iter().for_each(|blow| Trial::new(chapter, 1, usize::MAX).pass(&[*blow]));
        count += blows.len();
    }
    count
}

#[test]
fn a_fault_loses_nothing() {
    strike_at_random(&PLANT_STORY, 1, 3, 1);
}

#[test]
fn a_fault_during_recovery_loses_nothing() {
    strike_at_random(&PLANT_STORY, 2, 1, 2);
}

#[test]
fn a_fault_among_large_segments_loses_nothing() {
    let large =
        BULK_STORY[1].after.drive.files_in("var").into_values().filter(|it| it.len() > 1 << 20);
    assert!(large.count() >= 2);
    strike_at_random(&BULK_STORY[1..2], 1, 1, 2);
}

#[test]
fn a_fault_during_migration_loses_nothing() {
    strike_at_random(&MIGRATION_STORY, 1, 6, 1);
}

#[test]
#[ignore = "long"]
fn faults_during_migration_thoroughly() {
    println!("single faults during migration: {}", strike_everywhere(&MIGRATION_STORY, 9));
}

#[test]
#[ignore = "long"]
fn faults_thoroughly() {
    println!("single faults: {}", strike_everywhere(&PLANT_STORY, 9));
}

#[test]
#[ignore = "long"]
fn faults_among_large_segments_thoroughly() {
    println!("single faults among large segments: {}", strike_everywhere(&BULK_STORY, 2));
}

#[test]
#[ignore = "long"]
fn repeated_faults_thoroughly() {
    let count = strike_at_random(&PLANT_STORY, 2, 60, 1)
        + strike_at_random(&PLANT_STORY, 3, 20, 3)
        + strike_at_random(&BULK_STORY, 2, 5, 3);
    println!("series of two or three faults: {count}");
}

fn death_after(chapter: &Chapter, operation: Operation) -> Blow {
    let step = chapter.steps.iter().position(|it| *it == operation).unwrap() + 1;
    Blow { step, fault: Fault::Death, power_cut: None }
}

#[test]
fn a_state_folder_that_a_dead_run_made_outlasts_a_power_cut() {
    Trial::new(&PLANT_STORY[0], 1, 1).pass(&[death_after(&PLANT_STORY[0], Operation::Create)]);
}

#[test]
fn a_commit_that_a_dead_run_did_not_sync_is_synced_before_an_input_goes() {
    let chapter = &PLANT_STORY[1];
    let cut = Blow { step: usize::MAX, fault: Fault::Death, power_cut: Some(Survivors::None) };
    Trial::new(chapter, 1, 1).pass(&[death_after(chapter, Operation::Rename), cut]);
}

#[test]
fn a_crash_between_writing_an_output_and_its_note_causes_no_ownership_error() {
    let chapter = &PLANT_STORY[0];
    for (step, operation) in chapter.steps.iter().enumerate() {
        if *operation == Operation::Rename {
            let blow = Blow { step: step + 1, fault: Fault::Death, power_cut: None };
            Trial::new(chapter, 1, 1).pass(&[blow]);
        }
    }
}

#[test]
fn compaction_first_writes_the_changes_that_a_dead_run_did_not() {
    let chapter = &PLANT_STORY[1];
    let mut trial = Trial::new(chapter, 1, 1);
    trial.strike(death_after(chapter, Operation::Rename)).unwrap();
    let Trial { folder, computer, .. } = trial;

    let full = computer.disk_with(|_, operation| match operation {
        Operation::Write => Fate::Fails(ErrorKind::StorageFull),
        _ => Fate::Succeeds,
    });
    let refusal = folder.pipeline(full).compact(1).unwrap_err().to_string();
    assert!(refusal.starts_with("cannot publish `feed`"), "{refusal}");

    assert_eq!(folder.pipeline(computer.disk()).compact(1).unwrap().dropped, 1);
    let feed = Path::new("out/changes-2.jsonl");
    assert_eq!(computer.drive().files_in("out")[feed], chapter.after.outputs[feed]);
}

#[test]
fn the_checks_notice_a_missing_sync() {
    for sync in [Operation::Sync, Operation::SyncFolder] {
        let blow = Blow { step: 0, fault: Fault::Ignored(sync), power_cut: Some(Survivors::None) };
        assert!(Trial::new(&PLANT_STORY[1], 1, 1).judge(&[blow]).is_err(), "{sync:?}");
    }
}
