//! Findings, stored compactly and worded when they are read.
//!
//! A worker notes findings in a [`Journal`], which becomes one self-contained page of the run's
//! [`Log`]. What many findings share (code, wording, register, file and column) stands once a page.

mod log;
mod page;

use hashbrown::HashMap;
use regather_record::{Cell, Code, Finding, List, Provenance, Severity, Value};
use regather_store::varint;

pub(crate) use log::{Log, LogRef};

use crate::record::Origin;

/// A kind of finding. `{0}` to `{9}` in its wording stand for the arguments of a note.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Topic<'a> {
    pub(crate) severity: Severity,
    pub(crate) code: Code,
    pub(crate) wording: &'a str,
}

impl<'a> Topic<'a> {
    pub(crate) const fn warning(code: Code, wording: &'a str) -> Topic<'a> {
        Topic { severity: Severity::Warning, code, wording }
    }

    pub(crate) const fn error(code: Code, wording: &'a str) -> Topic<'a> {
        Topic { severity: Severity::Error, code, wording }
    }
}

/// Where a finding is. Empty text and 0 stand for none.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Site<'a> {
    pub(crate) register: &'a str,
    pub(crate) connector: &'a str,
    pub(crate) file: &'a str,
    pub(crate) sheet: &'a str,
    pub(crate) column: &'a str,
    pub(crate) line: u64,
    pub(crate) record: u64,
    pub(crate) id: &'a str,
}

impl<'a> Site<'a> {
    pub(crate) fn of(source: &'a Provenance, origin: Origin) -> Site<'a> {
        Site {
            register: &source.register,
            file: &source.file,
            sheet: source.sheet.as_deref().unwrap_or_default(),
            line: origin.line,
            record: origin.ordinal,
            ..Site::default()
        }
    }

    pub(crate) fn about(self, id: &'a str) -> Site<'a> {
        Site { id, ..self }
    }

    pub(crate) fn in_column(self, column: &'a str) -> Site<'a> {
        Site { column, ..self }
    }
}

/// The findings of one stretch of work.
#[derive(Debug, Default)]
pub(crate) struct Journal {
    page: Vec<u8>,
    /// The number of each heading on the page, and its place in `counts`.
    headings: HashMap<Vec<u8>, (u64, usize)>,
    heading: Vec<u8>,
    counts: Vec<(Code, Severity, u64)>,
}

impl Journal {
    pub(crate) fn note(&mut self, topic: Topic<'_>, site: Site<'_>, arguments: &[&str]) {
        self.note_row(topic, site, arguments, std::iter::empty());
    }

    /// Notes a rejected row with its cells.
    pub(crate) fn note_row<'c>(
        &mut self,
        topic: Topic<'_>,
        site: Site<'_>,
        arguments: &[&str],
        cells: impl Iterator<Item = (&'c str, Cell<'c>)>,
    ) {
        self.heading.clear();
        page::write_heading(topic, &site, &mut self.heading);
        let count = match self.headings.get(&self.heading) {
            Some((number, count)) => {
                varint::put(&mut self.page, *number);
                *count
            }
            None => self.add_heading(topic),
        };
        self.counts[count].2 += 1;
        page::write_note(&site, arguments, cells, &mut self.page);
    }

    fn add_heading(&mut self, Topic { code, severity, .. }: Topic<'_>) -> usize {
        let number = self.headings.len() as u64;
        varint::put(&mut self.page, number);
        self.page.extend_from_slice(&self.heading);
        let known = self.counts.iter().position(|count| (count.0, count.1) == (code, severity));
        let count = known.unwrap_or_else(|| {
            self.counts.push((code, severity, 0));
            self.counts.len() - 1
        });
        self.headings.insert(self.heading.clone(), (number, count));
        count
    }

    /// Notes a finding that is already worded. `site` gives what it does not say of its place.
    pub(crate) fn add(&mut self, finding: &Finding, site: Site<'_>) {
        let site = Site {
            register: finding.register.as_deref().unwrap_or(site.register),
            connector: finding.connector.as_deref().unwrap_or(site.connector),
            file: finding.file.as_deref().unwrap_or(site.file),
            sheet: finding.sheet.as_deref().unwrap_or(site.sheet),
            column: finding.column.as_deref().unwrap_or(site.column),
            line: finding.line.unwrap_or(site.line),
            record: finding.record.unwrap_or(site.record),
            id: finding.id.as_deref().unwrap_or(site.id),
        };
        let packed: Vec<String> = finding.cells.iter().map(|(_, value)| pack(value)).collect();
        let cells = finding.cells.iter().zip(&packed).map(|((name, value), packed)| match value {
            Value::Text(text) => (name.as_str(), Cell::Text(text)),
            Value::List(_) => (name.as_str(), Cell::List(List::from_packed(packed))),
        });
        let topic = Topic { severity: finding.severity, code: finding.code, wording: "{0}" };
        self.note_row(topic, site, &[&finding.message], cells);
    }

    /// The findings so far, worded.
    pub(crate) fn findings(&self) -> impl Iterator<Item = Finding> {
        page::read(&mut &self.page[..], |_, _| true).collect::<Vec<_>>().into_iter()
    }

    /// The bytes that it holds.
    pub(crate) fn size(&self) -> usize {
        self.page.len()
    }

    pub(crate) fn clear(&mut self) {
        if !self.page.is_empty() {
            self.page.clear();
            self.headings.clear();
            self.counts.clear();
        }
    }
}

fn pack(value: &Value) -> String {
    let mut packed = String::new();
    if let Value::List(values) = value {
        values.iter().for_each(|value| List::pack(&mut packed, value));
    }
    packed
}
