use std::fs;
use std::ops::ControlFlow;
use std::path::Path;

use jiff::ZonedDateTime;
use regather_record::settings::{Setting, toml};
use regather_record::{Code, Finding, Mistakes, Place, RowCounts, Workers};
use regather_source::{
    Feed, Finished, InputFile, Mark, Opening, Source, SourceError, Surroundings,
};
use tempfile::TempDir;

pub(crate) fn source(settings: &str) -> Source {
    let (table, mut mistakes) =
        (toml::Value::Table(settings.parse().unwrap()), Mistakes::default());
    let source = Source::read(&table, &Place::default(), &mut mistakes);
    mistakes.or_ok(source).unwrap().unwrap()
}

pub(crate) fn feed_in(base: &Path, settings: &str) -> Feed {
    let around = Surroundings { base: base.to_owned(), ..Surroundings::default() };
    Feed::new(&source(settings), &Place::default(), &around).unwrap()
}

pub(crate) fn feed(settings: &str) -> Feed {
    feed_in(Path::new(""), settings)
}

pub(crate) fn mistakes(settings: &str) -> String {
    Feed::new(&source(settings), &Place::default(), &Surroundings::default())
        .unwrap_err()
        .to_string()
}

/// A folder with these files, each holding its own name under a header.
pub(crate) fn folder(names: &[&str]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for name in names {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("Name\n{name}\n")).unwrap();
    }
    folder
}

pub(crate) fn names(feed: &Feed) -> Vec<String> {
    feed.list().unwrap().iter().map(|file| file.name().to_owned()).collect()
}

/// Noon on 1 June 2024, two hours east of UTC.
pub(crate) fn clock() -> ZonedDateTime {
    "2024-06-01T12:00:00+02:00[+02:00]".parse().unwrap()
}

#[derive(Debug)]
pub(crate) struct Outcome {
    /// Each row as `name=value` pairs.
    pub(crate) rows: Vec<String>,
    pub(crate) findings: Vec<Finding>,
    pub(crate) counts: RowCounts,
    pub(crate) finished: Finished,
}

impl Outcome {
    pub(crate) fn codes(&self) -> Vec<Code> {
        self.findings.iter().map(|finding| finding.code).collect()
    }

    /// The first value of each row.
    pub(crate) fn firsts(&self) -> String {
        let firsts = self.rows.iter().map(|row| row.split(['=', ' ']).nth(1).unwrap());
        firsts.collect::<Vec<_>>().join(" ")
    }
}

pub(crate) fn try_read(
    feed: &Feed,
    file: &InputFile,
    mark: Option<&Mark>,
) -> Result<Outcome, SourceError> {
    let (mut rows, mut findings, mut counts) = (Vec::new(), Vec::new(), RowCounts::default());
    let finished = feed.open(file, Opening { mark, ..Opening::at(&clock()) })?.process(
        &Workers::new(3),
        || (),
        |(), batch, _| batch.clone(),
        |(), batch| {
            rows.extend(batch.iter().map(|row| {
                let cells = row.named().map(|(name, cell)| format!("{name}={}", cell.joined()));
                cells.collect::<Vec<_>>().join(" ")
            }));
            counts += batch.counts();
            findings.extend(batch.findings);
            Ok::<_, SourceError>(ControlFlow::Continue(()))
        },
    )?;
    findings.extend(finished.findings.iter().cloned());
    Ok(Outcome { rows, findings, counts, finished })
}

pub(crate) fn read_file(feed: &Feed, file: &InputFile) -> Outcome {
    try_read(feed, file, None).unwrap()
}

pub(crate) fn read(settings: &str, text: &str) -> Outcome {
    read_file(&feed(settings), &InputFile::from_bytes("input", text))
}

pub(crate) fn rejection(settings: &str, text: &str) -> Finding {
    try_read(&feed(settings), &InputFile::from_bytes("input", text), None).unwrap_err().to_finding()
}

/// A table of several batches, whose columns are `N`, from 1, and `Kind`, which is `N` modulo 3.
pub(crate) fn long_table(rows: u64) -> String {
    let padding = "x".repeat(1000);
    let rows = (1..=rows).map(|n| format!("{n},{},{padding}\n", n % 3));
    std::iter::once("N,Kind,Padding\n".to_owned()).chain(rows).collect()
}
