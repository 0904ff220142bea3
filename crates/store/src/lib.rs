//! Versioned tables of sorted rows, kept in immutable checksummed segments under a manifest that
//! is replaced atomically. The store knows keys and values, and nothing of what they mean.
//!
//! ```
//! use regather_record::Workers;
//! use regather_store::{Blocks, Store, TableId};
//!
//! let store = Store::in_memory();
//! let mut transaction = store.begin(&Workers::new(1))?;
//! let mut segment = transaction.new_segment();
//! let mut blocks = Blocks::default();
//! blocks.push(b"p-101", segment.version(), b"feed pump");
//! segment.append(&mut blocks)?;
//! transaction.add(TableId(1), segment)?;
//! transaction.commit(&"anything that serde can write")?;
//!
//! let state = store.read()?;
//! assert_eq!(state.table(TableId(1)).get(b"p-101", state.version())?, Some(b"feed pump".to_vec()));
//! # Ok::<(), regather_store::StoreError>(())
//! ```

mod block;
mod disk;
mod entry;
mod error;
mod index;
pub mod key;
mod loaded;
mod manifest;
mod merge;
mod open_files;
mod pack;
mod sealed;
mod segment;
mod segment_writer;
mod sort;
mod sorter;
mod store;
mod table;
mod transaction;
pub mod varint;

pub use block::Blocks;
pub use disk::{AtomicFile, Disk, DiskFile, LocalDisk, Lock, MemoryDisk};
pub use entry::{Entry, Version};
pub use error::StoreError;
pub use loaded::{Cursor, Loaded, Sorted, Versions};
pub use manifest::FORMAT_VERSION;
#[doc(hidden)]
pub use sealed::random as generate_identity;
pub use segment_writer::SegmentWriter;
pub use sorter::{Sorter, Unsorted};
pub use store::{State, Store};
pub use table::{KeyRange, Table, TableId, cut};
pub use transaction::Transaction;
