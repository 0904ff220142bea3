//! What happens to stored rows when their register is edited, renamed or removed. None is ever
//! dropped without `--forget`.

use hashbrown::{HashMap, HashSet};
use regather_record::{Mistake, Mistakes, Place};
use regather_source::order::FileRecord;

use super::apply::{Application, Applied, DeliveryContext, Effect};
use super::register::{Outcome, Recapture};
use super::rekey::{Purpose, Rekey};
use super::{Capture, Duplicates};
use crate::catalogue::Captured;
use crate::engine::Capturer;
use crate::{CaptureMethod, Error};

impl Capture<'_> {
    /// Follows renames and `--forget`, and stops if a stored register has left the project.
    pub(crate) fn account_for_stored(&mut self, capturers: &[Capturer]) -> Result<(), Error> {
        let (registers, mut mistakes) = (&mut self.catalogue.registers, Mistakes::default());
        for Capturer { path, renamed_from, .. } in capturers {
            let Some(former) = renamed_from.as_ref().filter(|it| registers.contains_key(*it))
            else {
                continue;
            };
            if registers.get(path).is_some_and(|own| own.census.records() > 0) {
                let message = format!(
                    "`{path}` has stored rows of its own, so it cannot take over those of `{former}`"
                );
                let clash = Mistake::new(Place::new(["register", path, "renamed_from"]), message);
                if ![path, former].iter().any(|name| self.options.forget.contains(name)) {
                    mistakes.push(
                        clash.with_help("run once with `--forget` and the name of the one to drop"),
                    );
                }
            } else if let Some(rows) = registers.remove(former) {
                registers.insert(path.clone(), rows);
            }
        }
        for name in self.options.keep.iter().chain(&self.options.forget) {
            if !registers.contains_key(name) {
                let unknown =
                    Mistake::new(Place::default(), format!("the state has no register `{name}`"));
                mistakes.push(unknown.suggest(name, registers.keys().map(String::as_str)));
            } else if self.options.keep.contains(name) && self.options.forget.contains(name) {
                mistakes
                    .add(Place::default(), format!("`{name}` cannot be both kept and forgotten"));
            }
        }
        registers.retain(|path, register| {
            let has_left = capturers.iter().all(|capturer| capturer.path != *path);
            let records = register.census.records();
            if has_left && (self.options.forget.contains(path) || records == 0) {
                return false;
            }
            let is_inherited = capturers.iter().any(|it| it.renamed_from.as_ref() == Some(path));
            register.is_dormant |= has_left && (is_inherited || self.options.keep.contains(path));
            if has_left && !register.is_dormant {
                let message = format!("the state holds {records} records of the register `{path}`, which no longer captures rows in this project");
                mistakes.push(Mistake::new(Place::default(), message).with_help(format!(
                    "run once with `--forget {path}` to drop them or `--keep {path}` to set them aside, \
                     or give their new register `renamed_from = \"{path}\"`"
                )));
            }
            true
        });
        Ok(mistakes.or_ok(())?)
    }

    /// Drops the stored rows of a register that stays in the project, and captures its files again.
    pub(super) fn restart(
        &mut self,
        capturer: &Capturer,
        old: Captured,
    ) -> Result<(Captured, Outcome), Error> {
        let listing =
            if self.options.delivery.is_none() { Some(self.list(capturer)?) } else { None };
        let listed_names: HashSet<_> =
            listing.iter().flatten().map(|file| file.name().to_owned()).collect();
        let is_listed = |file: &FileRecord| !file.is_upload() && listed_names.contains(file.name());
        let mut captured = old.files.records().iter().filter(|file| file.captured().is_some());
        let has_no_inputs = !captured.any(is_listed);

        let mut new = Captured {
            files: old.files.clone().without_captures(),
            ..self.empty_register(capturer)
        };
        let outcome = self.take_files(capturer, &mut new, listing, Recapture::Nothing)?;
        let old_count = old.census.records();
        if old_count == 0 || self.options.allow_deletes {
            return Ok((new, outcome));
        }
        let Some((name, cause)) = find_lost_input(capturer, &old, &new, &outcome, is_listed) else {
            return Ok((new, outcome));
        };
        let new_count = new.census.records();
        let lost_count = old_count
            .saturating_sub(new_count)
            .max(self.count_missing_records(capturer, &old, &new)?.unwrap_or(0));
        if has_no_inputs
            || lost_count >= old_count
            || capturer.rules.delete_limit.is_exceeded(lost_count, old_count)
        {
            let path = &capturer.path;
            let message = format!(
                "`--forget {path}` would replace its {old_count} stored records by {new_count} and lose {lost_count}, as its input `{name}` {cause}"
            );
            let help = "if that is right, add `--allow-deletes`";
            return Err(Mistake::new(Place::new(["register", path]), message)
                .with_help(help)
                .into());
        }
        Ok((new, outcome))
    }

    /// How many records of `old` are not in `new`; `None` if they cannot be keyed anew.
    fn count_missing_records(
        &mut self,
        capturer: &Capturer,
        old: &Captured,
        new: &Captured,
    ) -> Result<Option<u64>, Error> {
        let bookmark = self.log.bookmark();
        let applied =
            self.replay(capturer, old, new, Purpose::Replace, &capturer.rules.duplicates)?;
        self.log.retract(bookmark);
        Ok(applied.ok().map(|applied| applied.counts.new))
    }

    /// Builds a register anew after a change to the settings that shape its rows.
    pub(super) fn rebuild(
        &mut self,
        capturer: &Capturer,
        old: Captured,
    ) -> Result<(Captured, Outcome), Error> {
        let listing = Some(self.list(capturer)?);
        let mut new = Captured { files: old.files.clone(), ..self.empty_register(capturer) };
        if self.options.keep.contains(&capturer.path) {
            self.keep_rows(capturer, &old, &mut new, Purpose::Replace, &capturer.rules.duplicates)?;
            let outcome = self.take_files(capturer, &mut new, listing, Recapture::Nothing)?;
            return Ok((new, outcome));
        }
        let rules = &capturer.rules;
        let recapture =
            if old.was_full() && rules.method == CaptureMethod::Full && !rules.combines_files {
                Recapture::LastDelivery
            } else {
                Recapture::AllFiles
            };
        new.last_delivery = old.last_delivery.clone().map(|last| last.without_columns());
        let outcome = self.take_files(capturer, &mut new, listing, recapture)?;
        if old.census.records() == 0 {
            return Ok((new, outcome));
        }
        if let Some(file) = self.find_missing_file(capturer, &old, &new, &outcome) {
            let own = outcome.rejections.iter().find(|it| it.file.as_deref() == Some(file.name()));
            let cause = match (own, outcome.rejections.first()) {
                (Some(own), _) => format!("it would now be rejected ({own})"),
                (None, Some(other)) if old.was_full() => format!(
                    "its delivery, or the one that replaces it, would now be rejected ({other})"
                ),
                _ => "it is gone".into(),
            };
            return Err(refusal(capturer, file.name(), &cause));
        }
        self.check_nothing_is_lost(capturer, &old, &new)?;
        Ok((new, outcome))
    }

    /// A file that the rows of `old` came from, and that was not captured into `new`.
    fn find_missing_file<'o>(
        &self,
        capturer: &Capturer,
        old: &'o Captured,
        new: &Captured,
        outcome: &Outcome,
    ) -> Option<&'o FileRecord> {
        let deliveries = self.catalogue.deliveries_of(new.table);
        let mut needed = get_needed_files(old, capturer);
        if old.was_full() {
            let file = needed.last()?;
            let captured_ids: HashSet<_> =
                deliveries.iter().filter_map(|delivery| delivery.file_id).collect();
            // Any part of a combined delivery will do, as the guards have checked it.
            let mut replacements = new.files.records().iter().skip_while(|other| {
                !capturer.rules.combines_files
                    && (other.name(), other.is_upload()) != (file.name(), file.is_upload())
            });
            return (!replacements.any(|other| captured_ids.contains(&other.id()))).then_some(file);
        }
        let superseded =
            new.files.records().iter().filter(|file| outcome.superseded.contains(&file.id()));
        let captured_names = deliveries.iter().map(|delivery| delivery.file.as_str());
        let names: HashSet<_> = captured_names.chain(superseded.map(FileRecord::name)).collect();
        needed.find(|file| file.is_upload() || !names.contains(file.name()))
    }

    /// Even with every file at hand, the stored rows may hold what no file does any more.
    fn check_nothing_is_lost(
        &mut self,
        capturer: &Capturer,
        old: &Captured,
        new: &Captured,
    ) -> Result<(), Error> {
        let captured = || new.files.records().iter().filter(|file| file.captured().is_some());
        let rules = &capturer.rules;
        let (doubtful, cause) = if old.was_full() {
            let known_contents = old.files.records().iter().filter_map(FileRecord::captured);
            let known_digests: HashSet<_> =
                known_contents.map(|content| content.digest()).collect();
            let has_new_content = |file: &&FileRecord| {
                file.captured().is_some_and(|content| !known_digests.contains(&content.digest()))
            };
            let (had, has) = (old.census.records(), new.census.records());
            let last_deliveries = new.last_delivery.as_ref().zip(old.last_delivery.as_ref());
            let is_truncated = has < had
                && last_deliveries
                    .and_then(|(new, old)| new.line_ends.zip(old.line_ends))
                    .is_some_and(|(new, old)| new.is_truncated_since(old));
            if let Some(file) = captured().find(has_new_content)
                && rules.method == CaptureMethod::Full
                && (is_truncated || rules.delete_limit.is_exceeded(had.saturating_sub(has), had))
                && !self.options.allow_deletes
            {
                let cause = format!(
                    "it has changed and leaves {has} of {had} records, which needs `--allow-deletes`"
                );
                return Err(refusal(capturer, file.name(), &cause));
            }
            let last = old.files.find_last_captured().map(|index| &old.files.records()[index]);
            let last = last.filter(|file| !file.is_complete());
            (last, "some stored records stand in for rows of it that were rejected")
        } else {
            let (overwritten, cause) = (
                captured().find(|file| file.was_overwritten()),
                "it has been overwritten, and what it held before may still count",
            );
            // Only whole records of a single file are sure to be no newer than that file.
            if let Some(file) = overwritten.filter(|file| {
                rules.method == CaptureMethod::Partial
                    || captured().any(|other| other.name() != file.name())
            }) {
                return Err(refusal(capturer, file.name(), cause));
            }
            (overwritten, cause)
        };
        let Some(file) = doubtful else { return Ok(()) };
        let is_covered = self.count_missing_records(capturer, old, new)? == Some(0);
        if is_covered { Ok(()) } else { Err(refusal(capturer, file.name(), cause)) }
    }

    pub(super) fn keep_rows(
        &mut self,
        capturer: &Capturer,
        old: &Captured,
        new: &mut Captured,
        purpose: Purpose<'_>,
        duplicates: &Duplicates,
    ) -> Result<(), Error> {
        let applied = self.replay(capturer, old, new, purpose, duplicates)?.map_err(|column| {
            let message = format!(
                "the stored rows of `{}` cannot be keyed anew, as some have no column `{column}`",
                capturer.path
            );
            Mistake::new(Place::new(["register", &capturer.path]), message)
        })?;
        self.transaction.add(new.table, applied.segment)?;
        self.catalogue
            .deliveries
            .insert(new.table, self.catalogue.deliveries_of(old.table).to_vec());
        (new.census, new.last_delivery, new.mark) =
            (applied.census, old.last_delivery.clone(), old.mark.clone());
        // The entries are right for the keys that have not changed, and missing for the others.
        new.last_writes = old.last_writes;
        new.files.invalidate_index();
        Ok(())
    }

    /// Applies the records of `old` to `new` under the present settings, or gives a column that
    /// those need and the records lack.
    fn replay(
        &mut self,
        capturer: &Capturer,
        old: &Captured,
        new: &Captured,
        purpose: Purpose<'_>,
        duplicates: &Duplicates,
    ) -> Result<Result<Applied, String>, Error> {
        let (rules, layouts) = (&capturer.rules, old.census.columns());
        if let Some((column, _)) =
            layouts.values().find_map(|columns| rules.identity.missing_column(columns))
        {
            return Ok(Err(column.to_owned()));
        }
        let (register, identifier) = (capturer.path.as_str(), capturer.feed.identifier());
        let deliveries = self.catalogue.deliveries_of(old.table);
        let rekey =
            Rekey::new(register, identifier, deliveries, &rules.identity, &layouts, purpose);
        let incoming =
            rekey.sort(old.table, None, &self.transaction, self.workers, &mut self.log)?;
        let mut census = new.census.clone();
        let layouts = old
            .census
            .layouts
            .iter()
            .map(|(id, layout)| (*id, census.layout_of(&layout.columns, layout.delivery)));
        let application = Application {
            register,
            identifier,
            deliveries,
            identity: &rules.identity,
            duplicates,
            delete_where: None,
            context: DeliveryContext::for_stored_records(&capturer.feed, old, deliveries),
            effect: Effect::Rekey,
            incoming,
            layouts: layouts.collect(),
            decimal_commas: Vec::new(),
        };
        application
            .apply(new.table, census, &mut self.transaction, self.workers, &mut self.log)
            .map(Ok)
    }
}

/// The files that a register's stored rows came from. A Full delivery has made all files before it
/// needless.
fn get_needed_files<'r>(
    register: &'r Captured,
    capturer: &Capturer,
) -> impl Iterator<Item = &'r FileRecord> + use<'r> {
    let records = register.files.records();
    let needed = match register.files.find_last_captured() {
        Some(last) if register.was_full() && !capturer.rules.combines_files => {
            &records[last..=last]
        }
        _ => records,
    };
    needed.iter().filter(|file| file.captured().is_some())
}

/// The name of an input of `old` whose content was not captured into `new`, and the cause.
fn find_lost_input<'o>(
    capturer: &Capturer,
    old: &'o Captured,
    new: &Captured,
    outcome: &Outcome,
    is_listed: impl Fn(&FileRecord) -> bool,
) -> Option<(&'o str, &'static str)> {
    let records = new.files.records().iter();
    let recaptured: HashMap<_, _> =
        records.filter_map(|file| Some((file.captured()?.digest(), file))).collect();
    get_needed_files(old, capturer).find_map(|file| {
        let is_rejected = || {
            outcome.rejections.iter().any(|finding| finding.file.as_deref() == Some(file.name()))
        };
        let cause = match recaptured.get(&file.captured()?.digest()) {
            Some(again) if file.is_complete() && !again.is_complete() => {
                "has rows that are now rejected"
            }
            Some(_) if old.was_full() || !file.was_overwritten() => return None,
            None if !is_listed(file) => "is gone",
            None if is_rejected() => "is now rejected",
            _ => "has been overwritten",
        };
        Some((file.name(), cause))
    })
}

fn refusal(Capturer { path, .. }: &Capturer, file: &str, cause: &str) -> Error {
    let message = format!(
        "a setting that shapes the rows of `{path}` has changed, so they must be captured again from `{file}`, but {cause}"
    );
    let help = format!(
        "run once with `--keep {path}` to keep the stored rows, keyed anew, or with `--forget {path}` to start from the files that are there"
    );
    Mistake::new(Place::new(["register", path]), message).with_help(help).into()
}
