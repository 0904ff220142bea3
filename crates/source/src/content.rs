//! An open file's bytes, hashed as they are read and watched for change.

use std::fs::{File, Metadata};
use std::io::{self, Cursor, Read, Seek};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use regather_reader::{Reader, ReaderBuilder};
use regather_record::{Code, Finding};
use twox_hash::XxHash3_128;

use crate::fingerprint::Stamp;
use crate::input::Origin;
use crate::{Fingerprint, InputFile, SharedStore, SourceError, StoredFile};

pub(crate) struct Content {
    tap: Tap,
    watch: Watch,
    stamp: Option<Stamp>,
    is_hashed: bool,
}

/// How the file was when it was opened.
enum Watch {
    /// A handle, which stays with the file even if its name is given to another.
    Local(File, Metadata),
    Stored(SharedStore, StoredFile),
    Nothing,
}

impl Content {
    pub(crate) fn open(input: &InputFile) -> Result<Content, SourceError> {
        let unreadable = |message: String| Finding::error(Code::UnreadableFile, message);
        let cannot_open = |error| unreadable(format!("cannot open {}: {error}", input.name()));
        let (stream, watch): (Box<dyn Read + Send>, _) = match &input.origin {
            Origin::Local(path) => {
                let file = File::open(path).map_err(cannot_open)?;
                let metadata = file.metadata()?;
                let handle = metadata.is_file().then(|| file.try_clone()).transpose()?;
                (Box::new(file), handle.map_or(Watch::Nothing, |file| Watch::Local(file, metadata)))
            }
            Origin::Stored(store, file) => {
                let stream = store.0.open(&file.name).map_err(cannot_open)?;
                (stream, Watch::Stored(store.clone(), file.clone()))
            }
            Origin::Bytes(bytes) => (Box::new(Cursor::new(bytes.clone())), Watch::Nothing),
            Origin::Stream(stream) => {
                let used = || unreadable("the stream has been read already".to_owned());
                (lock(stream).take().ok_or_else(used)?, Watch::Nothing)
            }
            Origin::Produced(..) => (Box::new(io::empty()), Watch::Nothing),
        };
        let stamp = match &watch {
            Watch::Local(_, metadata) => Stamp::of_file(metadata),
            Watch::Stored(_, file) => file.version.as_deref().map(Stamp::of_version),
            Watch::Nothing => None,
        };
        let stream = Mutex::new((stream, XxHash3_128::new()));
        let tap = Tap(Arc::new(Tally { stream, bytes: AtomicU64::new(0) }));
        Ok(Content { tap, watch, stamp, is_hashed: true })
    }

    /// Gives up the fingerprint, so that no more is read than the rows need.
    pub(crate) fn unhashed(self) -> Content {
        Content { is_hashed: false, ..self }
    }

    pub(crate) fn reader(&self, builder: ReaderBuilder) -> Result<Reader<'static>, SourceError> {
        let opened = match &self.watch {
            Watch::Local(file, _) if !self.is_hashed => builder.open_file(file.try_clone()?),
            _ => builder.open(self.tap.clone()),
        };
        opened.map_err(|error| self.explain(error.into()))
    }

    /// The bytes, without a check that the file stays unchanged.
    pub(crate) fn into_stream(self) -> impl Read + Send + 'static {
        self.tap
    }

    /// How many bytes have been read.
    pub(crate) fn position(&self) -> u64 {
        match &self.watch {
            Watch::Local(file, _) if !self.is_hashed => (&*file).stream_position().unwrap_or(0),
            _ => self.tap.0.bytes.load(Ordering::Relaxed),
        }
    }

    /// A file that is being written has all kinds of faults, and the writing is their cause.
    pub(crate) fn explain(&self, error: SourceError) -> SourceError {
        if self.has_changed().unwrap_or(false) { SourceError::changed() } else { error }
    }

    fn has_changed(&self) -> io::Result<bool> {
        Ok(match &self.watch {
            Watch::Local(file, before) => {
                let now = file.metadata()?;
                (now.len(), now.modified().ok()) != (before.len(), before.modified().ok())
            }
            Watch::Stored(store, before) => store.0.find(&before.name)?.as_ref() != Some(before),
            Watch::Nothing => false,
        })
    }

    /// Hashes whatever was left unread, and makes sure that the file stood still.
    pub(crate) fn finish(mut self) -> Result<Fingerprint, SourceError> {
        if !self.is_hashed {
            let is_steady = !self.has_changed()?;
            return is_steady.then(Fingerprint::default).ok_or_else(SourceError::changed);
        }
        let rest = &mut io::BufReader::with_capacity(128 << 10, &mut self.tap);
        io::copy(rest, &mut io::sink()).map_err(|error| self.explain(error.into()))?;
        let size = self.position();
        if self.has_changed()? {
            return Err(SourceError::changed());
        }
        if let Watch::Stored(_, StoredFile { size: listed, .. }) = self.watch
            && listed != size
        {
            let message = format!("the store gave {size} bytes of a file that has {listed}");
            return Err(Finding::error(Code::TruncatedFile, message).into());
        }
        Ok(Fingerprint::new(size, lock(&self.tap.0.stream).1.finish_128(), self.stamp))
    }
}

/// Shared with the reader, which may stop before the end.
#[derive(Clone)]
struct Tap(Arc<Tally>);

struct Tally {
    stream: Mutex<(Box<dyn Read + Send>, XxHash3_128)>,
    bytes: AtomicU64,
}

impl Read for Tap {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (stream, hasher) = &mut *lock(&self.0.stream);
        let count = stream.read(buffer)?;
        hasher.write(&buffer[..count]);
        self.0.bytes.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
