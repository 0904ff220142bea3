//! One input: a file in a folder or a store, an upload, a stream, or rows made elsewhere.

use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use regather_reader::ReadingFacts;
use regather_record::Batch;

use crate::content::Content;
use crate::files::folder::{resolve, unless_gone};
use crate::fingerprint::Stamp;
use crate::{Fingerprint, SharedStore, SourceError, StoredFile};

/// Rows that were made elsewhere, in order. Their record ordinals must rise.
pub type Batches = Box<dyn BatchSource>;

/// A supplier of [`Batches`]. Any iterator over batches is one.
pub trait BatchSource: Send {
    /// The next batch, or `None` at the end.
    fn next_batch(&mut self) -> Option<Result<Batch, SourceError>>;

    /// After the last batch, the facts about the file that the rows were made of.
    fn get_facts(&self) -> ReadingFacts {
        ReadingFacts::default()
    }
}

impl<I: Iterator<Item = Result<Batch, SourceError>> + Send> BatchSource for I {
    fn next_batch(&mut self) -> Option<Result<Batch, SourceError>> {
        self.next()
    }
}

type Producer = dyn Fn() -> Result<Batches, SourceError> + Send + Sync;

/// Something that a [`Feed`](crate::Feed) can open. Clones are cheap.
#[derive(Clone)]
pub struct InputFile {
    name: String,
    size: u64,
    pub(crate) origin: Origin,
    derivation: Option<Arc<Derivation>>,
}

/// The input that produced rows are derived from.
struct Derivation {
    input_digest: String,
    modified: Option<SystemTime>,
}

#[derive(Clone)]
pub(crate) enum Origin {
    Local(PathBuf),
    Stored(SharedStore, StoredFile),
    Bytes(SharedBytes),
    Stream(Arc<Mutex<Option<Box<dyn Read + Send>>>>),
    Produced(Fingerprint, Arc<Producer>),
}

#[derive(Clone)]
pub(crate) struct SharedBytes(Arc<Vec<u8>>);

impl AsRef<[u8]> for SharedBytes {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl InputFile {
    /// The file at `path`, whatever its name.
    pub fn from_path(path: impl AsRef<Path>) -> InputFile {
        let path = path.as_ref();
        let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned();
        InputFile::local(name, path.to_owned(), path.metadata().map_or(0, |found| found.len()))
    }

    /// A file that is in memory, such as an upload.
    pub fn from_bytes(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> InputFile {
        let bytes = bytes.into();
        let size = bytes.len() as u64;
        InputFile::new(name.into(), size, Origin::Bytes(SharedBytes(Arc::new(bytes))))
    }

    /// A stream, such as standard input. It can be opened once.
    pub fn from_reader(name: impl Into<String>, stream: impl Read + Send + 'static) -> InputFile {
        let origin = Origin::Stream(Arc::new(Mutex::new(Some(Box::new(stream)))));
        InputFile::new(name.into(), 0, origin)
    }

    /// Rows that `produce` makes afresh each time that they are opened. The fingerprint must
    /// change whenever they do. The first batch, which may be empty, gives the columns.
    pub fn from_batches(
        name: impl Into<String>,
        fingerprint: Fingerprint,
        produce: impl Fn() -> Result<Batches, SourceError> + Send + Sync + 'static,
    ) -> InputFile {
        let size = fingerprint.size;
        InputFile::new(name.into(), size, Origin::Produced(fingerprint, Arc::new(produce)))
    }

    /// Declares that the rows are derived from `input`, whose content has the digest
    /// `input_digest`. They then have its modification time, and keep their position among a job's
    /// files when only the rules of the derivation change.
    #[must_use]
    pub fn derived_from(self, input: &InputFile, input_digest: String) -> InputFile {
        let derivation = Derivation { input_digest, modified: input.get_modified_time() };
        InputFile { derivation: Some(Arc::new(derivation)), ..self }
    }

    fn new(name: String, size: u64, origin: Origin) -> InputFile {
        InputFile { name, size, origin, derivation: None }
    }

    pub(crate) fn input_digest(&self) -> Option<&str> {
        self.derivation.as_ref().map(|derivation| derivation.input_digest.as_str())
    }

    /// When it was last modified, if that is known.
    pub(crate) fn get_modified_time(&self) -> Option<SystemTime> {
        match &self.origin {
            Origin::Local(path) => path.metadata().ok()?.modified().ok(),
            Origin::Stored(_, file) => file.modified,
            _ => self.derivation.as_ref()?.modified,
        }
    }

    /// When a local file was created, if its file system records that.
    pub fn get_creation_time(&self) -> Option<SystemTime> {
        let Origin::Local(path) = &self.origin else { return None };
        path.metadata().ok()?.created().ok()
    }

    pub(crate) fn local(name: String, path: PathBuf, size: u64) -> InputFile {
        InputFile::new(name, size, Origin::Local(path))
    }

    pub(crate) fn stored(store: SharedStore, file: StoredFile) -> InputFile {
        InputFile::new(file.name.clone(), file.size, Origin::Stored(store, file))
    }

    /// Its name within its folder.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its size in bytes when it was found; 0 for a stream.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Its full path or URL, which is the same through whichever feed it was found.
    pub fn location(&self) -> String {
        match &self.origin {
            Origin::Local(path) => resolve(path).display().to_string(),
            Origin::Stored(store, _) => store.locate(&self.name),
            _ => self.name.clone(),
        }
    }

    /// If the content is still what `known` describes, gives the fingerprint to keep from now on.
    /// The file is read only when neither its size nor its times or version settle the question.
    pub fn compare(&self, known: &Fingerprint) -> Result<Option<Fingerprint>, SourceError> {
        let (size, stamp) = match &self.origin {
            Origin::Local(path) => match unless_gone(path.metadata())? {
                Some(metadata) if metadata.is_file() => (metadata.len(), Stamp::of_file(&metadata)),
                _ => return Ok(None),
            },
            Origin::Stored(_, file) => (file.size, file.version.as_deref().map(Stamp::of_version)),
            Origin::Bytes(_) => (self.size, None),
            Origin::Stream(_) => return Ok(None),
            Origin::Produced(own, _) => return Ok(own.same_content(known).then(|| own.clone())),
        };
        if size != known.size {
            return Ok(None);
        }
        if known.stamp.as_ref().zip(stamp).is_some_and(|(known, now)| known.vouches_for(&now)) {
            return Ok(Some(known.clone()));
        }
        Ok(Some(self.fingerprint()?).filter(|current| current.same_content(known)))
    }

    /// Reads the whole file for its fingerprint.
    pub fn fingerprint(&self) -> Result<Fingerprint, SourceError> {
        match &self.origin {
            Origin::Produced(fingerprint, _) => Ok(fingerprint.clone()),
            _ => Content::open(self)?.finish(),
        }
    }

    /// The file as it is at this moment, whatever the listing said, if its content is unchanged.
    pub(crate) fn find_unchanged(
        &self,
        known: &Fingerprint,
    ) -> Result<Option<InputFile>, SourceError> {
        let current = match &self.origin {
            Origin::Stored(store, _) => {
                store.0.find(&self.name)?.map(|file| InputFile::stored(store.clone(), file))
            }
            _ => Some(self.clone()),
        };
        match current.as_ref().map_or(Ok(None), |file| file.compare(known)) {
            Err(error) if error == SourceError::changed() => Ok(None),
            outcome => Ok(outcome?.and(current)),
        }
    }
}

impl fmt::Debug for InputFile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut file = formatter.debug_struct("InputFile");
        file.field("name", &self.name).field("size", &self.size).finish_non_exhaustive()
    }
}
