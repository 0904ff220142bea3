//! What is remembered of a file, to tell whether it has changed.

use std::fs::Metadata;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_128;

/// File systems keep time in ticks of up to two seconds, and a second write within the tick of the
/// first leaves no trace in the file's times.
const LONGEST_TICK: Duration = Duration::from_secs(2);

/// A file's size and a 128-bit hash of its bytes, with what lets a later run skip it unread.
/// The default stands for content that is unknown, and matches nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub(crate) size: u64,
    digest: String,
    pub(crate) stamp: Option<Stamp>,
}

impl Fingerprint {
    /// The fingerprint of these bytes.
    ///
    /// ```
    /// use regather_source::Fingerprint;
    ///
    /// assert!(Fingerprint::of("Tag\nP-1\n").same_content(&Fingerprint::of(b"Tag\nP-1\n")));
    /// ```
    pub fn of(bytes: impl AsRef<[u8]>) -> Fingerprint {
        let bytes = bytes.as_ref();
        Fingerprint::new(bytes.len() as u64, XxHash3_128::oneshot(bytes), None)
    }

    pub(crate) fn new(size: u64, hash: u128, stamp: Option<Stamp>) -> Fingerprint {
        Fingerprint { size, digest: format!("{hash:032x}"), stamp }
    }

    /// Whether both files had the same bytes.
    pub fn same_content(&self, other: &Fingerprint) -> bool {
        !self.digest.is_empty() && self.digest == other.digest && self.size == other.size
    }

    /// Whether both are the very same file, and not a copy that was written since.
    pub fn same_file(&self, other: &Fingerprint) -> bool {
        let stamps = self.stamp.as_ref().zip(other.stamp.as_ref());
        self.same_content(other) && stamps.is_some_and(|(one, two)| one.version == two.version)
    }

    /// Whether this file, whose creation time is `created`, is the one that `earlier` was taken
    /// from, whatever its name and content are now.
    pub fn is_version_of(&self, earlier: &Fingerprint, created: SystemTime) -> bool {
        let inodes = self.parse_inode().zip(earlier.parse_inode());
        // A file that reuses the number of a deleted inode was created after its last change.
        inodes.is_some_and(|(own, earlier)| {
            own.number == earlier.number && created <= earlier.changed
        })
    }

    /// The part of the stamp that `identity` wrote, on Unix.
    fn parse_inode(&self) -> Option<Inode> {
        let mut parts = self.stamp.as_ref()?.version.split(' ').skip(1);
        let (seconds, nanoseconds) = parts.next()?.split_once('.')?;
        let age = Duration::from_secs(seconds.parse().ok()?)
            .checked_add(Duration::from_nanos(nanoseconds.parse().ok()?))?;
        let changed = SystemTime::UNIX_EPOCH.checked_add(age)?;
        Some(Inode { number: parts.next()?.parse().ok()?, changed })
    }

    /// The hash, as 32 hexadecimal digits.
    pub fn digest(&self) -> String {
        self.digest.clone()
    }

    /// The size and the hash alone.
    pub(crate) fn without_stamp(self) -> Fingerprint {
        Fingerprint { stamp: None, ..self }
    }

    /// The modification time of a local file when it was hashed, in nanoseconds since 1970.
    pub(crate) fn get_modified_time(&self) -> Option<i64> {
        self.stamp.as_ref()?.version.split_once(' ')?.0.parse().ok()
    }
}

struct Inode {
    number: u64,
    changed: SystemTime,
}

/// What a file's folder or store says of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    version: String,
    /// Whether any later write is sure to change the version.
    settled: bool,
}

impl Stamp {
    pub(crate) fn of_version(version: &str) -> Stamp {
        Stamp { version: version.to_owned(), settled: true }
    }

    /// The stamp of a file that is about to be read.
    pub(crate) fn of_file(metadata: &Metadata) -> Option<Stamp> {
        let modified = metadata.modified().ok()?;
        let nanoseconds = modified.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_nanos();
        Some(Stamp {
            version: format!("{nanoseconds} {}", identity(metadata)),
            settled: modified.elapsed().is_ok_and(|age| age >= LONGEST_TICK),
        })
    }

    /// Whether a file that now has the stamp `current` must still hold the same bytes.
    pub(crate) fn vouches_for(&self, current: &Stamp) -> bool {
        self.settled && self.version == current.version
    }
}

/// The change time gives away a write whose modification time was put back.
#[cfg(unix)]
fn identity(metadata: &Metadata) -> String {
    use std::os::unix::fs::MetadataExt;
    format!("{}.{} {}", metadata.ctime(), metadata.ctime_nsec(), metadata.ino())
}

#[cfg(not(unix))]
fn identity(metadata: &Metadata) -> String {
    format!("{:?}", metadata.created().ok())
}
