//! The findings of a transfer, which wait in the state folder until they have been reported.
//!
//! A file that a database has committed is not read again, so its findings are sealed before that
//! commit. A transfer that does not finish leaves them to the next.

mod page;
mod spool;

use std::collections::HashSet;
use std::path::PathBuf;

use regather_record::Finding;
use regather_source::Fingerprint;
use regather_store::{Store, StoreError};

use self::spool::{Offset, Seal, Spool, at};

type Result<T> = std::result::Result<T, StoreError>;

const PAGE_BYTES: usize = 256 << 10;
const EXTENSION: &str = ".findings";

/// All that a transfer noticed, after all that unfinished transfers by its connector left.
#[derive(Debug)]
pub struct Findings {
    store: Store,
    /// Starts the names of the connector's files. A dry run has none.
    prefix: Option<String>,
    /// The files of unfinished transfers, each with the inputs that are still to be reported.
    left: Vec<(Spool, Vec<Seal>)>,
    /// The number in the name of this transfer's file, which is made when it is first needed.
    number: u64,
    own: Option<Spool>,
    pages: Vec<Offset>,
    /// How many of those come before the current input.
    input_start: usize,
    unwritten: Vec<u8>,
}

impl Findings {
    pub(crate) fn new(store: &Store, connector: &str, dry_run: bool) -> Findings {
        Findings {
            store: store.clone(),
            prefix: (!dry_run).then(|| Fingerprint::of(connector).digest() + "-"),
            left: Vec::new(),
            number: 0,
            own: None,
            pages: Vec::new(),
            input_start: 0,
            unwritten: Vec::new(),
        }
    }

    /// Takes over what unfinished transfers left.
    pub(crate) fn recover(&mut self) -> Result<()> {
        let Some(prefix) = &self.prefix else { return Ok(()) };
        let (disk, folder) = (self.store.disk(), self.store.folder());
        disk.create_folder(folder).map_err(at(folder))?;
        let numbered = |name: String| {
            let number = name.strip_circumfix(prefix, EXTENSION)?.parse::<u64>().ok()?;
            Some((number, folder.join(name)))
        };
        let names = disk.list(folder).map_err(at(folder))?;
        let mut files: Vec<_> = names.into_iter().filter_map(numbered).collect();
        files.sort();
        let note = self.store.note(&note_name(prefix))?;
        let first_owed = note.and_then(|it| it.try_into().ok()).map_or(0, u64::from_le_bytes);
        self.number = files.last().map_or(0, |(last, _)| last.saturating_add(1)).max(first_owed);
        let mut inputs = HashSet::new();
        for (number, path) in files.into_iter().rev() {
            let file = disk.open(&path).map_err(at(&path))?;
            let (spool, mut seals) = Spool::reopen(path, file)?;
            seals.retain(|seal| number >= first_owed && inputs.insert(seal.input.clone()));
            seals.reverse();
            if seals.is_empty() {
                disk.remove(&spool.path).map_err(at(&spool.path))?;
            } else {
                self.left.insert(0, (spool, seals));
            }
        }
        Ok(())
    }

    /// Whether some are those of unfinished transfers.
    pub(crate) fn has_recovered(&self) -> bool {
        self.left.iter().any(|(_, seals)| !seals.is_empty())
    }

    pub(crate) fn push(&mut self, finding: &Finding) -> Result<()> {
        page::write(finding, &mut self.unwritten)
            .map_err(|error| at(self.store.folder())(error.into()))?;
        if self.unwritten.len() < PAGE_BYTES { Ok(()) } else { self.write_page() }
    }

    pub(crate) fn begin_input(&mut self) -> Result<()> {
        self.write_page()?;
        self.input_start = self.pages.len();
        Ok(())
    }

    /// Withdraws those of the current input.
    pub(crate) fn retract_input(&mut self) {
        self.pages.truncate(self.input_start);
        self.unwritten.clear();
    }

    /// Makes those of the current input durable, in place of any that were left under its key.
    pub(crate) fn seal_input(&mut self, key: &str) -> Result<()> {
        self.left.iter_mut().for_each(|(_, seals)| seals.retain(|seal| seal.input != key));
        self.write_page()?;
        let pages = &self.pages[self.input_start..];
        match &mut self.own {
            Some(own) if self.prefix.is_some() && !pages.is_empty() => own.seal(key, pages),
            _ => Ok(()),
        }
    }

    fn write_page(&mut self) -> Result<()> {
        if self.unwritten.is_empty() {
            return Ok(());
        }
        let own = match self.own.take() {
            Some(own) => own,
            None => self.create()?,
        };
        self.pages.push(self.own.insert(own).append(&self.unwritten)?);
        self.unwritten.clear();
        Ok(())
    }

    fn create(&self) -> Result<Spool> {
        let (disk, folder) = (self.store.disk(), self.store.folder());
        let Some(prefix) = &self.prefix else {
            let path = PathBuf::from("a temporary file");
            let file = disk.temporary(None).map_err(at(&path))?;
            return Ok(Spool::new(path, file));
        };
        let path = folder.join(format!("{prefix}{}{EXTENSION}", self.number));
        let file = disk.create(&path).map_err(at(&path))?;
        disk.sync_folder(folder).map_err(at(folder))?;
        Ok(Spool::new(path, file))
    }

    /// Gives each finding to `take`, in input order, and holds only a page of them in memory.
    pub fn try_for_each<E: From<StoreError>>(
        &self,
        mut take: impl FnMut(Finding) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let left = self
            .left
            .iter()
            .flat_map(|(spool, seals)| seals.iter().map(move |seal| (spool, &seal.pages)));
        for (spool, pages) in left.chain(self.own.iter().map(|own| (own, &self.pages))) {
            for &offset in pages {
                let findings = page::read(&spool.read(offset)?).map_err(|_| spool.damaged())?;
                findings.into_iter().try_for_each(&mut take)?;
            }
        }
        let last = page::read(&self.unwritten);
        last.map_err(|error| at(self.store.folder())(error.into()))?.into_iter().try_for_each(take)
    }

    /// Lets go of them once they have been reported. Until then the next transfer has them too.
    pub fn forget(self) -> Result<()> {
        let Some(prefix) = &self.prefix else { return Ok(()) };
        // Several files cannot be removed in one step, and a part of them would pass for all.
        if !self.left.is_empty() {
            let first_owed = self.number.saturating_add(1);
            self.store.put_note(&note_name(prefix), &first_owed.to_le_bytes())?;
        }
        let mut spools = self.left.into_iter().map(|(spool, _)| spool).chain(self.own);
        spools.try_for_each(|spool| self.store.disk().remove(&spool.path).map_err(at(&spool.path)))
    }
}

/// The note that has the number of the connector's first file that may not have been reported.
fn note_name(prefix: &str) -> String {
    format!("{prefix}findings")
}
