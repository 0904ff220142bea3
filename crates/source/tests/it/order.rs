//! The order of files, as a job without registers sees it.

use std::io::{self, Read};
use std::time::{Duration, SystemTime};

use jiff::ZonedDateTime;
use regather_record::Place;
use regather_source::order::{CaptureResult, DeliveryQueue, FileHistory, FileStatus, Precedence};
use regather_source::{Feed, FileStore, InputFile, Source, StoredFile};
use serde_json::json;

fn build_feed(source: &Source) -> Feed {
    Feed::new(source, &Place::default(), &Default::default()).unwrap()
}

fn get_names(queue: &DeliveryQueue) -> Vec<&str> {
    queue.indexes().map(|index| queue.get_record(index).name()).collect()
}

/// Files that were captured in this order, with these modification times in seconds.
fn build_format_1_history(files: &[(&str, u64)]) -> FileHistory {
    let get_record = |(name, seconds): &(&str, u64)| {
        let stamp = json!({ "version": format!("{seconds}000000000 1.0 7"), "settled": true });
        json!({
            "name": name,
            "captured": { "size": 1, "digest": name, "stamp": stamp },
            "is_whole": true,
            "was_overwritten": false,
            "was_handed_in": false,
        })
    };
    serde_json::from_value(files.iter().map(get_record).collect()).unwrap()
}

#[test]
fn format_1_files_that_are_gone_sort_by_their_modification_times() {
    let history = build_format_1_history(&[("Feb.csv", 59), ("Jan.csv", 31)]);
    let feed = build_feed(&Source::default().file_order("modified"));
    let queue = feed.queue_files(history, &[], &ZonedDateTime::now());
    assert_eq!(get_names(&queue), ["Jan.csv", "Feb.csv"]);
}

#[test]
fn format_1_files_keep_their_stored_order_and_are_not_indexed() {
    let history = build_format_1_history(&[("south.csv", 1), ("north.csv", 1)]);
    let mut queue = build_feed(&Source::default()).queue_files(history, &[], &ZonedDateTime::now());
    queue.begin_recapture(false);
    assert_eq!(queue.get_precedence(1, 0), Precedence::Earlier);
    assert!(!queue.get_record(0).is_indexed());
}

#[test]
fn one_overwritten_file_and_consecutive_uploads_each_keep_one_record() {
    let feed = build_feed(&Source::default());
    let mut history = FileHistory::default();
    for content in ["1", "2", "3"] {
        let file = InputFile::from_bytes("list.csv", content);
        let result = CaptureResult::complete(file.fingerprint().unwrap());
        let mut queue = feed.queue_files(history, &[file], &ZonedDateTime::now());
        queue.mark_captured([(0, result)]);
        history = queue.into_history();
    }
    for name in ["first.csv", "second.csv"] {
        let file = InputFile::from_bytes(name, name);
        let mut queue = DeliveryQueue::without_listing(history);
        let index = queue.push_upload(&file);
        queue.mark_captured([(index, CaptureResult::complete(file.fingerprint().unwrap()))]);
        history = queue.into_history();
    }
    assert_eq!(history.records().len(), 2);
}

struct DatedStore;

impl FileStore for DatedStore {
    fn location(&self) -> String {
        "dated:".to_owned()
    }

    fn list(&self) -> io::Result<Vec<StoredFile>> {
        let get_time = |seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
        Ok(vec![
            StoredFile::new("Feb.csv", 1).modified(get_time(59)),
            StoredFile::new("Jan.csv", 1).modified(get_time(31)),
            StoredFile::new("undated.csv", 1),
        ])
    }

    fn open(&self, _name: &str) -> io::Result<Box<dyn Read + Send>> {
        Ok(Box::new(&b"x"[..]))
    }
}

#[test]
fn stored_file_needs_a_modification_time_to_be_sorted_by_it() {
    let feed = build_feed(&Source::stored(DatedStore, "*").file_order("modified"));
    let queue =
        feed.queue_files(FileHistory::default(), &feed.list().unwrap(), &ZonedDateTime::now());
    assert_eq!(get_names(&queue), ["undated.csv", "Jan.csv", "Feb.csv"]);
    assert!(matches!(queue.get_status(0), FileStatus::Unsortable(_)));
}
