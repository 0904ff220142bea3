//! Finds a source's files, and clears them away when they are done.

pub(crate) mod folder;
pub(crate) mod pattern;
mod store;

use std::io;
use std::path::{Path, PathBuf};

use pattern::{Pattern, split_folders};
use regather_record::{Mistake, Mistakes, Place};
pub use store::{FileStore, SharedStore, StoredFile};

use crate::input::Origin;
use crate::order::sort_by_name;
use crate::{FileSettings, Fingerprint, InputFile, Source, SourceError, Surroundings};

const S3_SCHEME: &str = "s3://";

/// A place, a pattern, and what becomes of the files.
#[derive(Debug)]
pub(crate) struct Files {
    home: Home,
    pattern: Pattern,
    /// The place and the pattern, as the user wrote them.
    pub(crate) shown: String,
    pub(crate) disposal: Option<Disposal>,
}

#[derive(Debug)]
enum Home {
    Folder(PathBuf),
    Store(SharedStore),
}

#[derive(Debug)]
pub(crate) enum Disposal {
    Delete,
    Move(PathBuf),
}

impl Files {
    /// `None` if the source names no files.
    pub(crate) fn new(
        source: &Source,
        place: &Place,
        around: &Surroundings,
    ) -> Result<Option<Files>, Mistakes> {
        let FileSettings { file_path, file_name, .. } = &source.files;
        if file_path.is_none() && file_name.is_none() && source.store.is_none() {
            return Ok(None);
        }
        let name = file_name.as_deref().unwrap_or("*");
        check_unsigned(&file_path.as_deref().unwrap_or(Path::new("")).join(name), place)?;
        let (folders, name) = if source.store.is_some() { ("", name) } else { split_folders(name) };
        let folder = file_path.clone().unwrap_or_default().join(folders);
        let pattern =
            Pattern::new(if name.is_empty() { "*" } else { name }).map_err(|problem| {
                Mistake::new(place.join("file_name"), format!("this is not a glob: {problem}"))
            })?;
        let mut shown = folder.join(pattern.as_str()).display().to_string();
        let mut disposal = Disposal::new(&source.files, place)?;
        let target = match &mut disposal {
            Some(Disposal::Move(target)) => Some(target),
            _ => None,
        };
        let home = if let Some(store) = &source.store {
            shown = store.locate(pattern.as_str());
            Home::Store(store.clone())
        } else if let Some(address) = s3_address(&folder) {
            let target = target.map(|target| &**target);
            Home::Store(open_bucket(address, target, &pattern, place, around)?)
        } else {
            Home::Folder(local_folder(&folder, target, place, &around.base)?)
        };
        Ok(Some(Files { home, pattern, shown, disposal }))
    }

    pub(crate) fn list(&self) -> Result<Vec<InputFile>, SourceError> {
        let listed = match &self.home {
            Home::Folder(folder) => folder::list(folder, &self.pattern, self.target()),
            Home::Store(store) => store.0.list().map(|files| {
                let matching = files.into_iter().filter(|file| self.pattern.matches(&file.name));
                matching.map(|file| InputFile::stored(store.clone(), file)).collect()
            }),
        };
        let files = listed.map_err(|error| SourceError::Listing {
            pattern: self.shown.clone(),
            reason: match error.kind() {
                io::ErrorKind::NotADirectory => {
                    "`file_path` is not a folder; a file's name goes in `file_name`".to_owned()
                }
                _ => error.to_string(),
            },
        })?;
        Ok(sort_by_name(files, InputFile::name))
    }

    pub(crate) fn get_directory(&self) -> String {
        match &self.home {
            Home::Folder(directory) => folder::resolve(directory).display().to_string(),
            Home::Store(store) => store.locate(""),
        }
    }

    fn target(&self) -> Option<&Path> {
        match &self.disposal {
            Some(Disposal::Move(target)) => Some(target),
            _ => None,
        }
    }

    pub(crate) fn matches(&self, path: &Path) -> bool {
        let Home::Folder(home) = &self.home else { return false };
        folder::resolve(path).strip_prefix(folder::resolve(home)).is_ok_and(|name| {
            let parts: Vec<_> = name.iter().map(|part| part.to_string_lossy()).collect();
            self.pattern.matches(&parts.join("/"))
        })
    }

    pub(crate) fn dispose(
        &self,
        file: &InputFile,
        read: &Fingerprint,
    ) -> Result<bool, SourceError> {
        let Some(disposal) = &self.disposal else { return Ok(false) };
        let failed =
            |reason: String| SourceError::Disposal { file: file.name().to_owned(), reason };
        let Some(file) = file.find_unchanged(read).map_err(|error| failed(error.to_string()))?
        else {
            return Ok(false);
        };
        let outcome = match (&file.origin, disposal) {
            (Origin::Local(path), Disposal::Delete) => std::fs::remove_file(path).map(|()| true),
            (Origin::Local(path), Disposal::Move(to)) => {
                folder::move_file(path, to, file.name()).map(|()| true)
            }
            (Origin::Stored(store, stored), Disposal::Delete) => {
                store.0.delete_if_unchanged(stored)
            }
            (Origin::Stored(store, stored), Disposal::Move(to)) => {
                store.0.move_if_unchanged(stored, &to.to_string_lossy())
            }
            _ => Ok(false),
        };
        outcome.map_err(|error| failed(error.to_string()))
    }
}

impl Disposal {
    fn new(settings: &FileSettings, place: &Place) -> Result<Option<Disposal>, Mistake> {
        match (settings.delete_when_done.unwrap_or(false), &settings.move_when_done) {
            (true, Some(_)) => Err(bad_target(place, "cannot be combined with `delete_when_done`")),
            (true, None) => Ok(Some(Disposal::Delete)),
            (false, target) => Ok(target.clone().map(Disposal::Move)),
        }
    }
}

pub(crate) fn bad_target(place: &Place, problem: &str) -> Mistake {
    Mistake::new(place.join("move_when_done"), format!("`move_when_done` {problem}"))
}

/// A signed link would be taken for a glob, and its key would reach messages and the state.
fn check_unsigned(path: &Path, place: &Place) -> Result<(), Mistake> {
    let path = path.to_string_lossy().to_ascii_lowercase();
    let query = path.split_once('?').map_or("", |(_, query)| query);
    if ["x-amz-", "signature=", "token="].iter().any(|name| query.contains(name)) {
        let message = "a signed link cannot be read; give `s3://bucket/key`, and the key in `[s3]`";
        return Err(Mistake::new(place.join("file_path"), message));
    }
    Ok(())
}

/// What follows `s3://`.
pub(crate) fn s3_address(path: &Path) -> Option<&str> {
    let (scheme, address) = path.to_str()?.split_at_checked(S3_SCHEME.len())?;
    scheme.eq_ignore_ascii_case(S3_SCHEME).then_some(address)
}

/// Anchors the folder, and the target that its files move to, at `base`.
fn local_folder(
    folder: &Path,
    target: Option<&mut PathBuf>,
    place: &Place,
    base: &Path,
) -> Result<PathBuf, Mistake> {
    if folder.to_string_lossy().contains("://") {
        let message = "`file_path` must be a folder or `s3://bucket/prefix`";
        return Err(Mistake::new(place.join("file_path"), message));
    }
    let folder = base.join(folder);
    if let Some(target) = target {
        if target.to_string_lossy().contains("://") {
            return Err(bad_target(place, "must be a local folder, as the files are local"));
        }
        *target = base.join(&*target);
        if folder::resolve(target) == folder::resolve(&folder) {
            return Err(bad_target(place, "names the folder that the files are already in"));
        }
    }
    Ok(folder)
}

#[cfg(feature = "s3")]
use crate::s3::open_bucket;

#[cfg(not(feature = "s3"))]
fn open_bucket(
    _: &str,
    _: Option<&Path>,
    _: &Pattern,
    place: &Place,
    _: &Surroundings,
) -> Result<SharedStore, Mistakes> {
    Err(Mistake::new(place.join("file_path"), "reading from S3 needs the `s3` feature").into())
}
