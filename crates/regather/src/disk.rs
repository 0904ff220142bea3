//! The file system that holds the state and the published files, which a host can replace.
//!
//! ```
//! use std::sync::Arc;
//!
//! use regather::disk::MemoryDisk;
//!
//! let pipeline = regather::Pipeline::builder().disk(Arc::new(MemoryDisk::default())).build()?;
//! # Ok::<(), regather::Error>(())
//! ```

pub use regather_store::{Disk, DiskFile, LocalDisk, Lock, MemoryDisk};
