//! The order of a job's files, and which of them must be read.
//!
//! A job stores a [`FileHistory`]. At each run it passes that and the current listing to
//! [`Feed::queue_files`](crate::Feed::queue_files), reads the pending entries of the
//! [`DeliveryQueue`] in order, records each result in the queue, and stores the new history.
//!
//! Only the job can tell whether two files give one record different values. Where they do, it asks
//! the queue for their [`Precedence`].
//!
//! ```
//! use regather_record::Place;
//! use regather_source::order::{Ambiguity, CaptureResult, FileHistory, Precedence};
//! use regather_source::{Feed, InputFile, Source};
//!
//! let feed = Feed::new(&Source::default(), &Place::default(), &Default::default())?;
//! let now = jiff::ZonedDateTime::now();
//! let rev10 = InputFile::from_bytes("rev10.csv", "Tag,kW\nP-1,11\n");
//! let mut queue = feed.queue_files(FileHistory::default(), &[rev10.clone()], &now);
//! queue.mark_captured([(0, CaptureResult::complete(rev10.fingerprint()?))]);
//!
//! let rev9 = InputFile::from_bytes("rev9.csv", "Tag,kW\nP-1,9\n");
//! let queue = feed.queue_files(queue.into_history(), &[rev9], &now);
//! assert_eq!(queue.get_precedence(1, 0), Precedence::Ambiguous(Ambiguity::LateInSeries));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod ambiguity;
mod contenders;
mod copies;
mod history;
mod moves;
mod precedence;
mod queue;
mod reconcile;
mod series;
mod setting;
mod sort;

pub use history::{CaptureResult, FileHistory, FileId, FileRecord, OmissionCounts};
pub use precedence::{Ambiguity, Obstacle, Precedence};
pub use queue::{DeliveryQueue, FileStatus};
pub(crate) use series::sort_by_name;
pub(crate) use setting::CompiledOrder;
pub use setting::FileOrder;
