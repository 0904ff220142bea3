//! A made-up process plant of any size, as the untidy lists of the parties that describe it.
//!
//! | Register | Kind | Holds |
//! |---|---|---|
//! | design | Primary | every tag, some twice and some withdrawn |
//! | supplier | Secondary | seven tags in ten, under IDs in lower case |
//! | survey | Attributes | about two readings a tag |
//! | manuals | Associations | about one and a half documents a tag |
//! | amendments | Secondary | small deltas |
//!
//! Every row follows from the seed and its tag's number, so no size needs more memory.

mod project;
mod registers;
mod sheet;
mod tag;

use std::io;
use std::path::Path;

/// A plant, and the form in which its lists arrive.
///
/// ```
/// use regather_benches::{Issue, Plant};
///
/// let folder = tempfile::tempdir()?;
/// let plant = Plant::new(100);
/// plant.write_project(folder.path())?;
/// plant.deliver(folder.path(), Issue::First)?;
/// assert!(folder.path().join("inbox/design.csv").exists());
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Plant {
    /// How many tags it has
    #[arg(long, default_value_t = 100_000, value_parser = clap::value_parser!(u64).range(1..1 << 31))]
    pub tags: u64,
    /// The same seed gives the same bytes
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    /// How the job differs from the plain one
    #[arg(long, value_enum, default_value_t)]
    pub shape: Shape,
}

/// One way in which a job can differ from the plain one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Shape {
    /// The job that the peers do too
    #[default]
    Plain,
    /// The design list has 300 more columns, mostly empty
    Sparse,
    /// All IDs start with the same 48 characters
    LongPrefix,
    /// IDs are in Cyrillic and accented letters
    NonAscii,
    /// Every field is quoted
    Quoted,
    /// The supplier's list is split, which makes 50 registers
    ManyRegisters,
    /// There is no class library
    NoLibrary,
    /// The design list is a workbook
    Xlsx,
    /// IDs are loosely written and resolved, values are typed and units converted
    Resolved,
    /// The design list is captured by a Tracker, to which the Primary register is linked
    Tracker,
}

/// Which issue of the lists is delivered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Issue {
    /// The lists as first sent.
    First,
    /// All of them again, with one tag in a hundred changed, added or gone.
    Second,
}

impl Plant {
    /// The plain plant of this size.
    pub fn new(tags: u64) -> Plant {
        Plant { tags, seed: 1, shape: Shape::Plain }
    }

    /// Writes `regather.toml` and the class library. Nothing is published.
    pub fn write_project(&self, folder: &Path) -> io::Result<()> {
        std::fs::create_dir_all(folder)?;
        project::write(self.shape, folder)
    }

    /// Writes every list but the amendments into the project's `inbox`.
    pub fn deliver(&self, folder: &Path, issue: Issue) -> io::Result<()> {
        let lists = [registers::design, registers::supplier, registers::survey, registers::manuals];
        std::thread::scope(|scope| {
            let threads = lists.map(|write| scope.spawn(move || write(self, folder, issue)));
            let mut outcomes = threads.into_iter().map(|thread| thread.join());
            outcomes.try_for_each(|outcome| {
                outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        })
    }

    /// Writes a delta of this many rows over the last one. Each `number` amends other tags.
    pub fn amend(&self, folder: &Path, number: u64, rows: u64) -> io::Result<()> {
        registers::amendments(self, folder, number, rows)
    }
}
