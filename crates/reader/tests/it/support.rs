//! Reads a file in several ways that must agree, and gives the result in a form easy to compare.

use std::ops::ControlFlow;

use regather_reader::{
    Batch, Code, Finding, ReadError, ReadSettings, Reader, ReaderBuilder, Workers,
};

/// Everything that reading a file gave.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Outcome {
    /// Each row as `name=value|name=value`, without its absent cells.
    pub(crate) rows: Vec<String>,
    /// Each row's line and ordinal.
    pub(crate) places: Vec<(u64, u64)>,
    pub(crate) findings: Vec<Finding>,
    pub(crate) rejected: u64,
    pub(crate) error: Option<ReadError>,
}

impl Outcome {
    /// Reads with `process`, on this many threads.
    pub(crate) fn of(builder: ReaderBuilder, file: &[u8], threads: usize) -> Outcome {
        let mut all = Outcome::default();
        let finished = builder.open(file).and_then(|reader| {
            let work = |(): &mut (), batch: &mut Batch, _: regather_record::Ticket| batch.clone();
            reader.process(
                &Workers::new(threads),
                || (),
                work,
                |(), batch| {
                    all.add(batch);
                    Ok(ControlFlow::Continue(()))
                },
            )
        });
        Outcome { error: finished.err(), ..all }
    }

    fn add(&mut self, batch: Batch) {
        for row in batch.iter() {
            let cells = row.named().map(|(name, cell)| format!("{name}={}", cell.joined()));
            self.rows.push(cells.collect::<Vec<_>>().join("|"));
            self.places.push((row.line, row.record));
        }
        self.rejected += batch.rejected;
        self.findings.extend(batch.findings);
    }

    /// The code and line of each finding.
    pub(crate) fn noticed(&self) -> Vec<(Code, u64)> {
        self.findings.iter().map(|finding| (finding.code, finding.line.unwrap_or(0))).collect()
    }

    /// Asserts that the file was read to its end with these rows and findings.
    #[track_caller]
    pub(crate) fn is(&self, rows: &[&str], noticed: &[(Code, u64)]) {
        assert_eq!(self.error, None);
        assert_eq!(self.rows, rows);
        assert_eq!(self.noticed(), noticed);
    }

    /// Asserts that the file was rejected, with a message that holds `words`.
    #[track_caller]
    pub(crate) fn is_rejected(&self, code: Code, line: impl Into<Option<u64>>, words: &str) {
        let Some(error) = &self.error else { panic!("the file was read: {self:?}") };
        assert_eq!((error.code(), error.line()), (code, line.into()), "{error}");
        assert!(error.to_string().contains(words), "{error}");
    }
}

pub(crate) fn settings() -> ReadSettings {
    ReadSettings::default()
}

#[track_caller]
pub(crate) fn read(file: impl AsRef<[u8]>) -> Outcome {
    read_with(settings(), file)
}

#[track_caller]
pub(crate) fn read_with(settings: ReadSettings, file: impl AsRef<[u8]>) -> Outcome {
    read_by(Reader::builder().settings(settings), file)
}

/// Reads in one batch, and checks that small batches on several threads give the same.
#[track_caller]
pub(crate) fn read_by(builder: ReaderBuilder, file: impl AsRef<[u8]>) -> Outcome {
    let file = file.as_ref();
    let whole = Outcome::of(builder.clone(), file, 1);
    for (bytes, threads) in [(1 + file.len() / 200, 1), (7 + file.len() / 20, 3)] {
        let pieces = Outcome::of(builder.clone().batch_bytes(bytes), file, threads);
        assert_eq!(pieces, whole, "in batches of {bytes} bytes");
    }
    whole
}

/// Enough plain rows of two fields to take a file past the search for its header.
pub(crate) fn filler() -> String {
    (1..=60).map(|number| format!("X-{number},x\n")).collect()
}
