//! Everything that a reader can ask of a state, with the answers.

use std::collections::BTreeMap;

use regather::{Category, Error, Result, Snapshot};
use serde::Serialize;

/// The tags that are looked up and explained.
const TAGS: [&str; 3] = ["P-001", "P-002", "V-003"];

/// The answers by question, as JSON Lines.
#[derive(Debug, Default)]
pub(super) struct Survey {
    /// Each as far as it came before any error.
    pub(super) answers: BTreeMap<String, String>,
    pub(super) errors: Vec<(String, Error)>,
}

struct Answer(String);

impl Answer {
    fn add(&mut self, item: impl Serialize) {
        self.0 += &(serde_json::to_string(&item).unwrap() + "\n");
    }
}

impl Survey {
    /// Asks about the latest `depth` runs.
    pub(super) fn of(snapshot: &Snapshot, depth: usize) -> Survey {
        let (mut survey, mut runs) = (Survey::default(), Vec::new());
        survey.ask("history".into(), |answer| {
            runs = snapshot.history()?;
            runs.iter().for_each(|run| answer.add(run));
            Ok(())
        });
        for run in runs.iter().rev().take(depth).map(|run| run.run) {
            match snapshot.at(run) {
                Ok(then) => survey.ask_about(&then, run == 1 || run > runs[0].run),
                Err(error) => survey.errors.push((format!("run {run}"), error)),
            }
        }
        survey
    }

    fn ask_about(&mut self, snapshot: &Snapshot, has_changes: bool) {
        let run = snapshot.run();
        self.ask(format!("run {run}: objects"), |answer| {
            snapshot.objects(None).try_for_each(|object| object.map(|it| answer.add(it)))
        });
        if has_changes {
            self.ask(format!("run {run}: changes"), |answer| {
                snapshot.each_change(run - 1, |change| {
                    answer.add(change);
                    Ok(())
                })
            });
        }
        self.ask(format!("run {run}: findings"), |answer| {
            snapshot.findings(Some(run))?.try_for_each(|finding| finding.map(|it| answer.add(it)))
        });
        for tag in TAGS {
            self.ask(format!("run {run}: explain {tag}"), |answer| {
                snapshot
                    .explain(Category::Tag, tag)?
                    .iter()
                    .flatten()
                    .for_each(|it| answer.add(it));
                Ok(())
            });
        }
    }

    fn ask(&mut self, question: String, find_out: impl FnOnce(&mut Answer) -> Result<()>) {
        let mut answer = Answer(String::new());
        if let Err(error) = find_out(&mut answer) {
            self.errors.push((question.clone(), error));
        }
        self.answers.insert(question, answer.0);
    }

    /// Whether every question was answered, and as in `right`, which may go deeper.
    pub(super) fn agrees_with(&self, right: &Survey) -> bool {
        self.errors.is_empty()
            && self.answers.iter().all(|(question, it)| right.answers.get(question) == Some(it))
    }
}
