use std::fs;

use regather_record::settings::Settings;
use regather_source::{Source, SourceError};

use crate::support::{feed, feed_in, folder, mistakes, names, read_file, source};

#[test]
fn names_match_ignoring_case_and_sort_as_people_count() {
    let folder = folder(&["r10.csv", "R2.CSV", "r09.csv", "r1.csv", "r010b.csv", "other.csv"]);
    let listed = names(&feed_in(folder.path(), "file_name = 'r*.csv'"));
    assert_eq!(listed, ["r1.csv", "R2.CSV", "r09.csv", "r10.csv", "r010b.csv"]);
}

#[test]
fn hidden_locked_and_unfinished_files_never_match() {
    let unwanted = ["in/.a.csv", "in/~$a.xlsx", "in/a.PART", "in/a.tmp", "in/a.crdownload"];
    let folder = folder(&[&unwanted[..], &["in/Thumbs.db", "in/sub/a.csv", "in/a.csv"]].concat());
    assert_eq!(names(&feed_in(folder.path(), "file_path = 'in'")), ["a.csv"]);
}

#[test]
fn patterns_fit_names_as_people_write_them() {
    let folder = folder(&["Tags [rev 2].csv", "U\u{308}bersicht.csv", "a.dat.1", "in/x/b.csv"]);
    for (pattern, name) in [
        ("tags [REV 2].csv", "Tags [rev 2].csv"),
        ("über*", "U\u{308}bersicht.csv"),
        ("?bersicht.{csv,txt}", "U\u{308}bersicht.csv"),
        (".dat", "a.dat.1"),
        ("in/x/*.csv", "b.csv"),
        ("in/*/b.csv", "x/b.csv"),
        ("**/b.csv", "in/x/b.csv"),
    ] {
        let feed = feed_in(folder.path(), &format!("file_name = '{pattern}'"));
        assert_eq!(names(&feed), [name], "{pattern}");
    }
}

#[test]
fn a_missing_folder_has_no_files_and_a_file_is_no_folder() {
    let folder = folder(&["a.csv"]);
    let missing = feed_in(folder.path(), "file_path = 'in'");
    assert!(names(&missing).is_empty());
    assert_eq!(missing.no_files().message, "no file matches `in/*`");
    let error = feed_in(folder.path(), "file_path = 'a.csv'").list().unwrap_err();
    assert!(matches!(&error, SourceError::Listing { reason, .. } if reason.contains("file_name")));
    assert!(!feed("").has_files());
}

#[test]
fn an_output_is_recognised_however_its_path_is_spelt() {
    let folder = folder(&["in/a.csv"]);
    let feed = feed_in(folder.path(), "file_path = './in'\nfile_name = '*.csv'");
    assert!(feed.matches(&folder.path().join("out/../in/New.CSV")));
    assert!(!feed.matches(&folder.path().join("in/out/new.csv")));
    let other = feed_in(folder.path(), "file_name = 'in/../in/a.csv'");
    assert_eq!(feed.list().unwrap()[0].location(), other.list().unwrap()[0].location());
}

#[test]
fn a_file_is_deleted_only_while_it_is_what_was_read() {
    let folder = folder(&["a.csv", "b.csv"]);
    let feed = feed_in(folder.path(), "file_name = '*'\ndelete_when_done = true");
    let files = feed.list().unwrap();
    let read: Vec<_> =
        files.iter().map(|file| read_file(&feed, file).finished.fingerprint).collect();
    fs::write(folder.path().join("b.csv"), "Name\nB.csv\n").unwrap();
    assert_eq!(feed.dispose(&files[0], &read[0]), Ok(true));
    assert_eq!(feed.dispose(&files[0], &read[0]), Ok(false));
    assert_eq!(feed.dispose(&files[1], &read[1]), Ok(false));
    assert_eq!(names(&feed), ["b.csv"]);
}

#[test]
fn a_move_never_replaces_a_file() {
    let folder = folder(&["in/done/a.csv", "in/done/a (2).csv", "in/a.csv", "in/sub/b.csv"]);
    let feed = feed_in(folder.path(), "file_name = 'in/**'\nmove_when_done = 'in/done'");
    for file in feed.list().unwrap() {
        assert_eq!(feed.dispose(&file, &file.fingerprint().unwrap()), Ok(true));
    }
    assert!(names(&feed).is_empty());
    let moved = |name| fs::read_to_string(folder.path().join("in/done").join(name)).unwrap();
    assert_eq!(moved("a.csv"), "Name\nin/done/a.csv\n");
    assert_eq!(moved("a (3).csv"), "Name\nin/a.csv\n");
    assert_eq!(moved("sub/b.csv"), "Name\nin/sub/b.csv\n");
}

#[cfg(unix)]
#[test]
fn a_linked_file_is_moved_as_a_copy() {
    let folder = folder(&["in/.keep", "real.csv.gz", "old/done/a.csv.gz"]);
    std::os::unix::fs::symlink("../real.csv.gz", folder.path().join("in/a.csv.gz")).unwrap();
    let feed = feed_in(folder.path(), "file_path = 'in'\nmove_when_done = 'old/done'");
    let file = &feed.list().unwrap()[0];
    assert_eq!(feed.dispose(file, &file.fingerprint().unwrap()), Ok(true));
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    assert_eq!(read("old/done/a (2).csv.gz"), read("real.csv.gz"));
}

#[test]
fn impossible_settings_are_all_reported() {
    let found = mistakes("file_name = '{a'\nencoding = 'x'\nguess_rows = 0\nrow_filter = 'A1'");
    let places: Vec<_> = found.lines().map(|line| line.split(':').next().unwrap()).collect();
    assert_eq!(places, ["file_name", "encoding", "guess_rows", "row_filter"]);
    for (settings, cause) in [
        ("delete_when_done = true\nmove_when_done = 'x'", "cannot be combined"),
        ("move_when_done = 'in/../in'", "already in"),
        ("move_when_done = 's3://b/x'", "local"),
    ] {
        assert!(mistakes(&format!("file_path = 'in'\n{settings}")).contains(cause), "{settings}");
    }
}

#[test]
fn the_nearest_of_two_rival_settings_wins() {
    let mut own = source("move_when_done = 'done'\nquery = 'SELECT A'");
    own.inherit(&source("delete_when_done = true\nrow_filter = '<< @A >>'\nsheet = 'S'"));
    assert_eq!(own.given(), ["move_when_done", "sheet", "query"]);
    assert_eq!(Source::files("a/b*/c.csv"), source("file_path = 'a/'\nfile_name = 'b*/c.csv'"));
}

#[test]
fn only_settings_that_change_rows_change_the_shape() {
    let idle = "file_name = '*'\nmax_columns = 9\nsample_count = 5\ndelete_when_done = true";
    assert_eq!(feed(idle).shape(), feed("date_format = 'excel'").shape());
    assert_ne!(feed(idle).shape(), feed("sheet = 2").shape());
    let with_site = |site| {
        let mut around = regather_source::Surroundings::default();
        around.environment.constant("site", site);
        let source = source("row_filter = '<< @Site = $site >>'");
        regather_source::Feed::new(&source, &Default::default(), &around).unwrap().shape()
    };
    assert_ne!(with_site("north"), with_site("south"));
}
