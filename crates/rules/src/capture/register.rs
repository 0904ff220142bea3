//! Brings one register up to date with its files.

use hashbrown::{HashMap, HashSet};
use regather_record::Finding;
use regather_source::order::{DeliveryQueue, FileId, FileStatus};
use regather_source::{Fingerprint, InputFile};

use super::Capture;
use super::delivery::Taking;
use super::guards::Baseline;
use crate::Error;
use crate::catalogue::{Captured, Delivery};
use crate::engine::Capturer;

/// A file that a register matched.
#[derive(Debug)]
pub(crate) struct Listed {
    pub(crate) file: InputFile,
    /// Its fingerprint, if the register holds all of it.
    pub(crate) whole: Option<Fingerprint>,
}

/// What came of taking a register's files.
#[derive(Debug, Default)]
pub(super) struct Outcome {
    pub(super) listed: Vec<Listed>,
    pub(super) rejections: Vec<Finding>,
    /// The files that were not applied because a later Full delivery has replaced them.
    pub(super) superseded: HashSet<FileId>,
}

/// Which files are read besides those that are new or have changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Recapture {
    Nothing,
    /// The last Full delivery, which has made all earlier ones needless.
    LastDelivery,
    AllFiles,
}

impl Capture<'_> {
    pub(crate) fn capture(&mut self, capturer: &Capturer) -> Result<Vec<Listed>, Error> {
        let _span = tracing::info_span!("capture", register = capturer.path).entered();
        let mut stored = self.catalogue.registers.remove(&capturer.path);
        if let Some(stored) = &mut stored {
            self.restore_line_ends(capturer, stored);
        }
        let (register, outcome) = match stored {
            None => {
                let register = self.empty_register(capturer);
                self.capture_new_files(capturer, register)?
            }
            Some(stored) if self.options.forget.contains(&capturer.path) => {
                self.restart(capturer, stored)?
            }
            Some(stored) if stored.shape == capturer.capture_hash.current => {
                self.capture_new_files(capturer, stored)?
            }
            Some(stored) if stored.shape == capturer.capture_hash.format_1 => {
                match self.recapture_typed_files(capturer, &stored)? {
                    Some(recaptured) => recaptured,
                    None => {
                        let migrated = self.migrate(capturer, stored)?;
                        self.capture_new_files(capturer, migrated)?
                    }
                }
            }
            Some(stored) => self.rebuild(capturer, stored)?,
        };
        self.catalogue
            .registers
            .insert(capturer.path.clone(), Captured { is_dormant: false, ..register });
        Ok(outcome.listed)
    }

    fn capture_new_files(
        &mut self,
        capturer: &Capturer,
        mut register: Captured,
    ) -> Result<(Captured, Outcome), Error> {
        let listing =
            if self.options.delivery.is_none() { Some(self.list(capturer)?) } else { None };
        let outcome = self.take_files(capturer, &mut register, listing, Recapture::Nothing)?;
        Ok((register, outcome))
    }

    pub(super) fn empty_register(&mut self, capturer: &Capturer) -> Captured {
        Captured::new(self.catalogue.new_table(), capturer.capture_hash.current.clone())
    }

    pub(super) fn list(
        &mut self,
        Capturer { path, feed, .. }: &Capturer,
    ) -> Result<Vec<InputFile>, Error> {
        if !feed.has_files() {
            return Ok(self.options.listings.remove(path).unwrap_or_default());
        }
        let listing = feed.list()?;
        if listing.is_empty() {
            self.note(path, &feed.no_files())?;
        }
        Ok(listing)
    }

    /// Captures what is due in `listing`, and last any file that the host has uploaded.
    pub(super) fn take_files(
        &mut self,
        capturer: &Capturer,
        register: &mut Captured,
        listing: Option<Vec<InputFile>>,
        recapture: Recapture,
    ) -> Result<Outcome, Error> {
        let upload = self.options.delivery.clone().filter(|(path, _)| *path == capturer.path);
        if listing.is_none() && upload.is_none() {
            return Ok(Outcome::default());
        }
        let (mark, table) = (register.mark.clone(), register.table);
        let mut history = std::mem::take(&mut register.files);
        if capturer.rules.permits_missing_ids {
            history.permit_unkeyed_rows();
        }
        let mut owes_rows = listing.is_none() && history.has_incomplete_file();
        let mut queue = match &listing {
            Some(listing) => capturer.feed.queue_files(history, listing, &self.now),
            None => DeliveryQueue::without_listing(history),
        };
        if recapture != Recapture::Nothing {
            queue.begin_recapture(recapture == Recapture::LastDelivery);
        }
        owes_rows |= queue.indexes().any(|index| {
            *queue.get_status(index) == FileStatus::Unchanged
                && !queue.get_record(index).is_complete()
        });
        let mut deliveries = self.catalogue.deliveries.remove(&table).unwrap_or_default();
        assign_file_ids(&mut deliveries, &queue);
        let mut taking = Taking {
            baseline: Baseline::new(register, self.transaction.state()),
            current_full_file: queue
                .get_last_captured()
                .filter(|_| recapture != Recapture::AllFiles),
            capture: self,
            capturer,
            register,
            queue,
            deliveries: &mut deliveries,
            mark: mark.as_ref(),
            next_mark: None,
            read_indexes: HashSet::new(),
            outcome: Outcome::default(),
        };
        if listing.is_some() {
            if capturer.rules.combines_files {
                taking.capture_combined()?;
            } else {
                taking.capture_separately(recapture != Recapture::Nothing)?;
            }
            // The connector that feeds a register may delete or move its own inputs.
            if taking.capture.disposes_files || !capturer.feed.has_files() {
                taking.verify_files()?;
            }
            taking.collect_listed_files();
        }
        if let Some((_, file)) = upload {
            taking.capture_upload(&file)?;
        }
        let Taking { queue, next_mark, outcome, .. } = taking;
        register.files = queue.into_history();
        // The rows of a rejected file may be of any age, and must still count when it is mended.
        let has_rejected = !outcome.rejections.is_empty();
        // An unchanged file is not read, but its rejected rows hold the mark all the same.
        register.mark = match next_mark {
            None => mark,
            Some(next) if has_rejected || owes_rows => Some(next.rewind_to(mark.as_ref())),
            Some(next) => Some(next.inherit_history(mark.as_ref())),
        };
        self.catalogue.deliveries.insert(table, deliveries);
        Ok(outcome)
    }
}

impl Taking<'_, '_> {
    fn collect_listed_files(&mut self) {
        for index in self.queue.indexes() {
            let Some(file) = self.queue.get_file(index) else { continue };
            self.capture.files.unchanged += u64::from(!self.read_indexes.contains(&index));
            let whole = match self.queue.get_status(index) {
                FileStatus::Unchanged => self.queue.get_record(index).get_stored_content().cloned(),
                _ => None,
            };
            self.outcome.listed.push(Listed { file: file.clone(), whole });
        }
    }
}

/// Links deliveries from state format 1 to their files by name. That format kept only the last
/// upload, so an earlier one gets an ID that no file has.
fn assign_file_ids(deliveries: &mut [Delivery], queue: &DeliveryQueue) {
    if deliveries.first().is_none_or(|delivery| delivery.file_id.is_some()) {
        return;
    }
    let records = queue.indexes().map(|index| queue.get_record(index));
    let captured = records.filter(|record| record.captured().is_some());
    let ids_by_name: HashMap<_, _> = captured.map(|record| (record.name(), record.id())).collect();
    for delivery in deliveries {
        delivery.file_id =
            Some(ids_by_name.get(delivery.file.as_str()).copied().unwrap_or_default());
    }
}
