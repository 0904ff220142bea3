//! A model of a file system that knows what has been synced: each file's bytes, and apart from
//! them each folder's names.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fastrand::Rng;

/// Files by their path within the project.
pub(super) type Files = BTreeMap<PathBuf, Vec<u8>>;

/// Which of the changes that were not synced outlast a power cut.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Survivors {
    None,
    /// The names and none of the bytes, as when only folders are journalled.
    Names,
    /// The latest change of a name and nothing else.
    LastName,
    /// Any, chosen by this seed. A write may be torn.
    Any(u64),
}

#[derive(Clone, Copy, Debug)]
enum Node {
    Folder,
    File(usize),
}

type Names = BTreeMap<PathBuf, Node>;

/// Names in one folder that are given or removed in one step.
#[derive(Clone, Debug)]
struct Naming(Vec<(PathBuf, Option<Node>)>);

impl Naming {
    fn apply(&self, names: &mut Names) {
        for (path, node) in &self.0 {
            match node {
                Some(node) => names.insert(path.clone(), *node),
                None => names.remove(path),
            };
        }
    }
}

#[derive(Clone, Debug, Default)]
struct Contents {
    current: Arc<Vec<u8>>,
    durable: Arc<Vec<u8>>,
    unsynced: Vec<(usize, Vec<u8>)>,
}

fn overwrite(file: &mut Arc<Vec<u8>>, offset: usize, bytes: &[u8]) {
    let file = Arc::make_mut(file);
    if file.len() < offset {
        file.resize(offset, 0);
    }
    let (over, beyond) = bytes.split_at(bytes.len().min(file.len() - offset));
    file[offset..][..over.len()].copy_from_slice(over);
    file.extend_from_slice(beyond);
}

/// What is below a root folder, which itself is always there.
#[derive(Clone, Debug, Default)]
pub(super) struct Drive {
    root: PathBuf,
    current: Names,
    durable: Names,
    unsynced: Vec<Naming>,
    files: Vec<Contents>,
}

impl Drive {
    pub(super) fn new(root: &Path) -> Drive {
        Drive { root: root.to_owned(), ..Drive::default() }
    }

    /// A drive on which `files` are durable.
    pub(super) fn with_files(root: &Path, files: &Files) -> Drive {
        let mut drive = Drive::new(root);
        for (name, bytes) in files {
            let path = root.join(name);
            let bytes = Arc::new(bytes.clone());
            drive.durable.insert(path.parent().unwrap().to_owned(), Node::Folder);
            drive.durable.insert(path, Node::File(drive.files.len()));
            drive.files.push(Contents {
                current: bytes.clone(),
                durable: bytes,
                unsynced: Vec::new(),
            });
        }
        drive.current = drive.durable.clone();
        drive
    }

    /// A copy below another root.
    pub(super) fn mounted_at(&self, root: &Path) -> Drive {
        let moved = |path: &PathBuf| root.join(path.strip_prefix(&self.root).unwrap());
        let names = |names: &Names| names.iter().map(|(path, node)| (moved(path), *node)).collect();
        let naming =
            |it: &Naming| Naming(it.0.iter().map(|(path, node)| (moved(path), *node)).collect());
        Drive {
            root: root.to_owned(),
            current: names(&self.current),
            durable: names(&self.durable),
            unsynced: self.unsynced.iter().map(naming).collect(),
            files: self.files.clone(),
        }
    }

    fn change(&mut self, naming: Naming) {
        naming.apply(&mut self.current);
        self.unsynced.push(naming);
    }

    pub(super) fn has_folder(&self, folder: &Path) -> bool {
        self.root.starts_with(folder) || matches!(self.current.get(folder), Some(Node::Folder))
    }

    fn require_folder(&self, folder: &Path) -> io::Result<()> {
        self.has_folder(folder).then_some(()).ok_or(ErrorKind::NotFound.into())
    }

    pub(super) fn make_folder(&mut self, folder: &Path) {
        self.change(Naming(vec![(folder.to_owned(), Some(Node::Folder))]));
    }

    pub(super) fn make_nameless(&mut self) -> usize {
        self.files.push(Contents::default());
        self.files.len() - 1
    }

    pub(super) fn create(&mut self, path: &Path) -> io::Result<usize> {
        self.require_folder(path.parent().unwrap())?;
        let file = self.make_nameless();
        self.change(Naming(vec![(path.to_owned(), Some(Node::File(file)))]));
        Ok(file)
    }

    pub(super) fn find(&self, path: &Path) -> io::Result<usize> {
        match self.current.get(path) {
            Some(Node::File(file)) => Ok(*file),
            _ => Err(ErrorKind::NotFound.into()),
        }
    }

    pub(super) fn rename(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        assert_eq!(from.parent(), to.parent(), "a move between folders is not modelled");
        let file = Node::File(self.find(from)?);
        self.change(Naming(vec![(from.to_owned(), None), (to.to_owned(), Some(file))]));
        Ok(())
    }

    pub(super) fn remove(&mut self, path: &Path) -> io::Result<()> {
        self.find(path)?;
        self.change(Naming(vec![(path.to_owned(), None)]));
        Ok(())
    }

    pub(super) fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        self.require_folder(folder)?;
        let inside = self.current.keys().filter(|path| path.parent() == Some(folder));
        Ok(inside.map(|path| path.file_name().unwrap().to_string_lossy().into_owned()).collect())
    }

    pub(super) fn sync_folder(&mut self, folder: &Path) -> io::Result<()> {
        self.require_folder(folder)?;
        let inside = |naming: &mut Naming| naming.0[0].0.parent() == Some(folder);
        self.unsynced.extract_if(.., inside).for_each(|naming| naming.apply(&mut self.durable));
        Ok(())
    }

    pub(super) fn bytes(&self, file: usize) -> &[u8] {
        &self.files[file].current
    }

    pub(super) fn write(&mut self, file: usize, offset: usize, bytes: &[u8]) {
        overwrite(&mut self.files[file].current, offset, bytes);
        self.files[file].unsynced.push((offset, bytes.to_vec()));
    }

    pub(super) fn sync(&mut self, file: usize) {
        let Contents { durable, unsynced, .. } = &mut self.files[file];
        unsynced.drain(..).for_each(|(offset, bytes)| overwrite(durable, offset, &bytes));
    }

    /// After a failed sync the bytes can still be read, but no later sync will write them.
    pub(super) fn fail_sync(&mut self, file: usize) {
        self.files[file].unsynced.clear();
    }

    pub(super) fn cut_power(&mut self, survivors: Survivors) {
        let mut luck =
            if let Survivors::Any(seed) = survivors { Some(Rng::with_seed(seed)) } else { None };
        let count = self.unsynced.len();
        for (at, naming) in self.unsynced.drain(..).enumerate() {
            let survives = match survivors {
                Survivors::Names => true,
                Survivors::LastName => at + 1 == count,
                _ => luck.as_mut().is_some_and(Rng::bool),
            };
            if survives {
                naming.apply(&mut self.durable);
            }
        }
        let (root, named) = (&self.root, self.durable.clone());
        self.durable.retain(|path, _| {
            path.ancestors().all(|above| root.starts_with(above) || named.contains_key(above))
        });
        self.current = self.durable.clone();
        for Contents { current, durable, unsynced } in &mut self.files {
            for (offset, bytes) in unsynced.drain(..) {
                let Some(luck) = &mut luck else { continue };
                let (tear, length) = (luck.usize(..=bytes.len()), bytes.len());
                let kept = luck.choice([0..0, 0..tear, tear..length, 0..length]).unwrap();
                overwrite(durable, offset + kept.start, &bytes[kept]);
            }
            *current = durable.clone();
        }
    }

    /// The files in one of the root's folders.
    pub(super) fn files_in(&self, folder: &str) -> Files {
        let inside = self.current.keys().filter_map(|path| {
            let name = path.strip_prefix(&self.root).ok().filter(|it| it.starts_with(folder))?;
            Some((name.to_owned(), self.bytes(self.find(path).ok()?).to_vec()))
        });
        inside.collect()
    }

    /// Gives a file other bytes, or removes it, behind the back of any program.
    pub(super) fn tamper(&mut self, name: &Path, bytes: Option<&[u8]>) {
        let path = self.root.join(name);
        self.remove(&path).unwrap();
        if let Some(bytes) = bytes {
            let file = self.create(&path).unwrap();
            self.write(file, 0, bytes);
        }
    }
}
