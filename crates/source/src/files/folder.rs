//! Files in a local folder.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use super::pattern::{Pattern, alternatives, is_hidden};
use crate::InputFile;

/// The files under `folder` that match, apart from those in the folder `skipped`.
pub(super) fn list(
    folder: &Path,
    pattern: &Pattern,
    skipped: Option<&Path>,
) -> io::Result<Vec<InputFile>> {
    let skipped = skipped.map(resolve);
    let mut files = Vec::new();
    let mut pending = vec![(resolve(folder), String::new(), pattern.depth())];
    while let Some((folder, prefix, depth)) = pending.pop() {
        for entry in unless_gone(fs::read_dir(&folder))?.into_iter().flatten() {
            let entry = entry?;
            let own_name = entry.file_name();
            let own_name = own_name.to_string_lossy();
            let (name, path) = (format!("{prefix}{own_name}"), entry.path());
            // A link to a folder is not followed, so the walk cannot go round in circles.
            if entry.file_type()?.is_dir() {
                if depth > 0 && !is_hidden(&own_name) && skipped.as_ref() != Some(&path) {
                    pending.push((path, name + "/", depth - 1));
                }
            } else if pattern.matches(&name) {
                // A file that cannot be looked at is listed, so that it is rejected by name.
                match unless_gone(fs::metadata(&path)) {
                    Ok(Some(found)) if found.is_file() => {
                        files.push(InputFile::local(name, path, found.len()));
                    }
                    Ok(_) => {}
                    Err(_) => files.push(InputFile::local(name, path, 0)),
                }
            }
        }
    }
    Ok(files)
}

pub(crate) fn unless_gone<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// The one spelling of a path: absolute, and without links as far as it exists.
pub fn resolve(path: &Path) -> PathBuf {
    let path = Path::new(".").join(path);
    let existing = path.ancestors().find_map(|ancestor| {
        Some((ancestor.canonicalize().ok()?, path.strip_prefix(ancestor).ok()?))
    });
    let Some((mut resolved, missing)) = existing else { return path };
    for component in missing.components() {
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
        }
    }
    resolved
}

/// Moves a file into `folder` under `name`, or under a numbered name if that is taken.
pub(super) fn move_file(path: &Path, folder: &Path, name: &str) -> io::Result<()> {
    let target = folder.join(name);
    let parent = target.parent().unwrap_or(folder);
    let made = parent.ancestors().take_while(|it| !it.is_dir()).count();
    fs::create_dir_all(parent)?;
    for target in alternatives(name).map(|name| folder.join(name)) {
        if target.symlink_metadata().is_ok() {
            continue;
        }
        // A relative symbolic link would point elsewhere from its new folder.
        if !path.is_symlink() && rename_without_replacing(path, &target).is_ok() {
            return Ok(());
        }
        match duplicate(path, &target, parent) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            outcome => {
                outcome?;
                break;
            }
        }
    }
    // The new name must outlast a power cut before the old one goes.
    if cfg!(unix) {
        for folder in resolve(parent).ancestors().take(made + 1) {
            File::open(folder)?.sync_all()?;
        }
    }
    fs::remove_file(path)
}

/// One step, where the system has it. A link followed by a removal alters the file's change time,
/// so after a crash between the two the file would pass for a new arrival and undo later ones.
fn rename_without_replacing(path: &Path, target: &Path) -> io::Result<()> {
    let mut movable = tempfile::TempPath::try_from_path(path)?;
    movable.disable_cleanup(true);
    movable.persist_noclobber(target).map_err(|failure| failure.error)
}

/// Makes a copy appear whole at `target`, unless something is there.
fn duplicate(path: &Path, target: &Path, parent: &Path) -> io::Result<()> {
    let (mut original, mut copy) = (File::open(path)?, tempfile::NamedTempFile::new_in(parent)?);
    io::copy(&mut original, copy.as_file_mut())?;
    let metadata = original.metadata()?;
    copy.as_file().set_modified(metadata.modified()?)?;
    copy.as_file().set_permissions(metadata.permissions())?;
    copy.as_file().sync_all()?;
    copy.persist_noclobber(target)?;
    Ok(())
}
