use std::collections::BTreeMap;
use std::io::{self, Cursor, Read};
use std::sync::{Arc, Mutex, MutexGuard};

use regather_record::{Batch, Cell, Code, Place};
use regather_source::{Feed, FileStore, Fingerprint, InputFile, Source, StoredFile, Surroundings};

use crate::support::{feed, names, read_file, try_read};

#[derive(Default)]
struct Shelf {
    files: BTreeMap<&'static str, (&'static str, u32)>,
    openings: usize,
}

#[derive(Clone, Default)]
struct Shared(Arc<Mutex<Shelf>>);

impl Shared {
    fn shelf(&self) -> MutexGuard<'_, Shelf> {
        self.0.lock().unwrap()
    }

    fn put(&self, name: &'static str, text: &'static str, version: u32) {
        self.shelf().files.insert(name, (text, version));
    }

    fn feed(&self) -> Feed {
        let source = Source::stored(self.clone(), "*.csv").delete_when_done();
        Feed::new(&source, &Place::default(), &Surroundings::default()).unwrap()
    }
}

impl FileStore for Shared {
    fn location(&self) -> String {
        "shelf://one".to_owned()
    }

    fn list(&self) -> io::Result<Vec<StoredFile>> {
        let files = self.shelf().files.clone().into_iter();
        let describe = |(name, (text, version)): (_, (&str, u32))| {
            StoredFile::new(name, text.len() as u64).version(version.to_string())
        };
        Ok(files.map(describe).collect())
    }

    fn open(&self, name: &str) -> io::Result<Box<dyn Read + Send>> {
        self.shelf().openings += 1;
        Ok(Box::new(Cursor::new(self.shelf().files[name].0)))
    }

    fn delete(&self, name: &str) -> io::Result<()> {
        self.shelf().files.remove(name);
        Ok(())
    }
}

#[test]
fn a_hosts_store_is_listed_read_skipped_and_cleared() {
    let store = Shared::default();
    for name in ["10.csv", "9.csv", "9.txt"] {
        store.put(name, "Tag\nP-1\n", 1);
    }
    let feed = store.feed();
    assert_eq!(names(&feed), ["9.csv", "10.csv"]);
    let file = &feed.list().unwrap()[0];
    assert_eq!(file.location(), "shelf://one/9.csv");
    let outcome = read_file(&feed, file);
    assert_eq!(outcome.rows, ["Tag=P-1"]);
    assert!(file.compare(&outcome.finished.fingerprint).unwrap().is_some());
    assert_eq!(feed.dispose(file, &outcome.finished.fingerprint), Ok(true));
    assert_eq!((names(&feed).len(), store.shelf().openings), (1, 1));
}

#[test]
fn a_stored_file_that_changed_since_the_listing_is_neither_taken_nor_deleted() {
    let store = Shared::default();
    store.put("a.csv", "Tag\nP-1\n", 1);
    let feed = store.feed();
    let file = &feed.list().unwrap()[0];
    let known = file.fingerprint().unwrap();
    store.put("a.csv", "Tag\nP-2\n", 2);
    assert_eq!(try_read(&feed, file, None).unwrap_err().to_finding().code, Code::TruncatedFile);
    assert_eq!(feed.dispose(file, &known), Ok(false));
}

#[test]
fn a_stream_is_read_once() {
    let file = InputFile::from_reader("-", Cursor::new("Tag\nP-1\n"));
    assert_eq!(read_file(&feed(""), &file).rows, ["Tag=P-1"]);
    assert!(try_read(&feed(""), &file, None).is_err());
}

#[test]
fn produced_batches_are_chosen_from_like_a_files() {
    let batch = |n: u64| {
        let mut batch = Batch::new(["N", "Other"].into_iter().collect());
        batch.push_row(n, n, [Cell::Text(&n.to_string()), Cell::Text("x")]);
        Ok(batch)
    };
    let file = InputFile::from_batches("step", Fingerprint::of("1"), move || {
        Ok(Box::new((1..).map(batch)))
    });
    let outcome =
        read_file(&feed("maximum_records = 5\nsample_every = 2\ncolumn_filter = 'n'"), &file);
    assert_eq!(outcome.rows, ["N=1", "N=3", "N=5"]);
    assert!(file.compare(&outcome.finished.fingerprint).unwrap().is_some());
    assert_eq!(file.compare(&Fingerprint::of("2")), Ok(None));
}
