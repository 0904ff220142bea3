use std::fs::{self, File};
use std::io::Write;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use regather_record::{Code, Workers};
use regather_source::{Fingerprint, InputFile, Opening, Rows, SourceError};

use crate::support::{clock, feed, folder, long_table, read, read_file};

fn write_dated(path: &Path, text: &str, modified: SystemTime) {
    fs::write(path, text).unwrap();
    File::options().write(true).open(path).unwrap().set_modified(modified).unwrap();
}

fn drain(rows: Rows<'_>) -> Result<Fingerprint, SourceError> {
    let finish = |(): &mut (), ()| Ok::<_, SourceError>(ControlFlow::Continue(()));
    Ok(rows.process(&Workers::new(2), || (), |(), _, _| (), finish)?.fingerprint)
}

#[test]
fn the_fingerprint_covers_bytes_that_no_row_needed() {
    let text = long_table(4000);
    for settings in ["", "maximum_records = 1"] {
        assert_eq!(read(settings, &text).finished.fingerprint, Fingerprint::of(&text));
    }
}

#[test]
fn a_copy_has_the_same_content_but_is_another_file() {
    let folder = folder(&["a.csv"]);
    let file = InputFile::from_path(folder.path().join("a.csv"));
    let known = read_file(&feed(""), &file).finished.fingerprint;
    let stored: Fingerprint =
        serde_json::from_str(&serde_json::to_string(&known).unwrap()).unwrap();
    assert!(file.compare(&stored).unwrap().unwrap().same_file(&known));
    write_dated(&folder.path().join("a.csv"), "Name\na.csv\n", SystemTime::UNIX_EPOCH);
    let refreshed = file.compare(&known).unwrap().unwrap();
    assert!(refreshed.same_content(&known) && !refreshed.same_file(&known));
}

#[test]
fn a_change_that_keeps_the_size_and_the_time_is_seen() {
    let folder = folder(&[]);
    let (path, spare) = (folder.path().join("a.csv"), folder.path().join("b.csv"));
    let (file, now) = (InputFile::from_path(&path), SystemTime::now());
    write_dated(&path, "N\n1\n", now);
    let fresh = file.fingerprint().unwrap();
    write_dated(&path, "N\n2\n", now);
    assert_eq!(file.compare(&fresh), Ok(None));

    let long_ago = now - Duration::from_secs(60);
    write_dated(&path, "N\n3\n", long_ago);
    let settled = file.fingerprint().unwrap();
    write_dated(&spare, "N\n4\n", long_ago);
    fs::rename(&spare, &path).unwrap();
    assert_eq!(file.compare(&settled), Ok(None));
}

#[test]
fn a_file_that_grows_while_it_is_read_is_rejected() {
    let folder = folder(&[]);
    let (path, now, feed) = (folder.path().join("a.csv"), clock(), feed(""));
    for (more, is_preview) in [("9,9,9\n", false), ("9,\"9", false), ("9,9,9\n", true)] {
        fs::write(&path, long_table(2000)).unwrap();
        let (file, opening) = (InputFile::from_path(&path), Opening::at(&now));
        let rows =
            if is_preview { feed.preview(&file, opening) } else { feed.open(&file, opening) };
        File::options().append(true).open(&path).unwrap().write_all(more.as_bytes()).unwrap();
        let finding = drain(rows.unwrap()).unwrap_err().to_finding();
        assert_eq!(finding.code, Code::TruncatedFile);
        assert!(finding.message.contains("changed"));
    }
}

#[test]
fn progress_reaches_the_size_and_a_preview_matches_nothing() {
    let folder = folder(&[]);
    let path = folder.path().join("a.csv");
    fs::write(&path, long_table(3000)).unwrap();
    let (file, now, bytes) = (InputFile::from_path(&path), clock(), AtomicU64::new(0));
    let report = |read| bytes.store(read, Ordering::Relaxed);
    let opening = Opening { progress: Some(&report), ..Opening::at(&now) };
    drain(feed("").open(&file, opening).unwrap()).unwrap();
    assert_eq!(bytes.swap(0, Ordering::Relaxed), file.size());
    let unknown = drain(feed("").preview(&file, opening).unwrap()).unwrap();
    assert_eq!(bytes.into_inner(), file.size());
    assert!(!unknown.same_content(&unknown));
}
