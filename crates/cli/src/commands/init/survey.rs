//! A look at one file: how it must be read, and what its columns seem to be.

use std::collections::HashSet;
use std::ops::ControlFlow;

use regather::conversion::ReadSummary;
use regather::source::{ContentType, InputFile, SheetSelection};

use super::guess::{Guess, Sample};
use super::sheets::choose_sheets;
use crate::context::{Assignment, Context};
use crate::outcome::Failure;

/// How many sheets of a workbook are tried for a better one than its first.
const SHEETS: usize = 20;

pub(super) struct Survey {
    /// The settings under which it was read.
    pub(super) settings: Vec<Assignment>,
    pub(super) summary: ReadSummary,
    pub(super) sample: Sample,
    /// None if it was rejected or has no columns.
    pub(super) guess: Option<Guess>,
}

impl Survey {
    /// `known_ids` are those of the files before this one.
    pub(super) fn of(
        file: &InputFile,
        given: &[Assignment],
        known_ids: &HashSet<&str>,
        context: &Context,
    ) -> Result<Survey, Failure> {
        let read = |settings| Survey::under(settings, file, known_ids, context);
        let other_than = |names: &[&str]| -> Vec<Assignment> {
            let is_named =
                |name: &str| names.iter().any(|it| it.eq_ignore_ascii_case(&name.replace('_', "")));
            given.iter().filter(|(name, _)| !is_named(name)).cloned().collect()
        };
        // An encoding meant for one file would garble another that is sound without it.
        let mut best = read(other_than(&["filename", "filepath", "encoding"]))?;
        if best.summary.rejected && best.settings.len() < given.len() {
            best = read(other_than(&["filename", "filepath"]))?;
        }
        let layout = &best.summary.layout;
        let has_sheets = layout.sheet.is_some() || layout.content_type == Some(ContentType::Html);
        if !has_sheets || other_than(&["sheet"]).len() < given.len() {
            return Ok(best);
        }
        // A workbook often opens with a cover sheet.
        let on_sheet = |settings: &[Assignment], sheet: String| {
            [settings, &[("sheet".to_owned(), sheet)]].concat()
        };
        let common = best.settings.clone();
        let mut main_sheet = best.get_sheet().unwrap_or("1").to_owned();
        for number in 2..=SHEETS {
            if best.guess.as_ref().is_some_and(Guess::is_sure) {
                break;
            }
            let other = read(on_sheet(&common, number.to_string()))?;
            if other.summary.rejected {
                break;
            }
            let name = other.get_sheet().map_or_else(|| number.to_string(), str::to_owned);
            if other.guess.as_ref().is_some_and(Guess::is_sure) {
                best = Survey {
                    settings: on_sheet(&common, toml::Value::from(&*name).to_string()),
                    ..other
                };
                main_sheet = name;
            }
        }
        if let Some(guess) = &best.guess
            && let Some(sheets) = choose_sheets(file, &common, &main_sheet, &guess.id, context)?
        {
            best.settings = on_sheet(&common, sheets.to_string());
        }
        Ok(best)
    }

    /// The name of the sheet that was read, if there was one.
    pub(super) fn get_sheet(&self) -> Option<&str> {
        match &self.summary.layout.sheet {
            Some(SheetSelection::One(name)) => Some(name),
            _ => None,
        }
    }

    /// The whole file is read, so that a fault late in it shows now and not at the first run.
    fn under(
        settings: Vec<Assignment>,
        file: &InputFile,
        known_ids: &HashSet<&str>,
        context: &Context,
    ) -> Result<Survey, Failure> {
        let mut sample = Sample::default();
        let summary = context.conversion(&settings)?.read(file).batches(|batch| {
            sample.take(batch);
            Ok(ControlFlow::Continue(()))
        })?;
        let guess = sample.guess(known_ids).filter(|_| !summary.rejected);
        Ok(Survey { settings, summary, sample, guess })
    }
}
