//! Reads a document in chunks, in parallel.
//!
//! Where a chunk starts in the document's structure is known only when all before it is read. But
//! chunks are cut where records seem to end, so it is nearly always where the last few started.
//! Each is read on that guess; the in-order stage keeps the result only if the guess was exactly
//! right, and otherwise reads the chunk itself. A guess therefore changes speed, never rows.

use std::mem::take;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use encoding_rs::Encoding;
use memchr::memchr_iter;
use regather_record::{Batch, Code, Finding};

use super::fields::Fields;
use super::rows::{Rows, Scratch};
use super::search::end_of_space;
use super::{Fault, Grammar};
use crate::ReadError;
use crate::decoder::{Context, Decoder, Progress};
use crate::input::{Text, bad_encoding, fill, into_string};
use crate::limits::Limits;
use crate::table::Table;

pub(super) fn open<'a, G: Grammar>(
    mut text: Text<'a>,
    grammar: G,
    context: &Context,
) -> Result<Table<'a>, ReadError> {
    let head = text.input.peek(64 << 10)?;
    let line_end = if head.contains(&b'\r') && !head.contains(&b'\n') { b'\r' } else { b'\n' };
    let rules = Rules { limits: context.limits, line_end };
    let position = Position { grammar, fields: Arc::default() };
    let news = News { position: position.clone(), is_steady: false, demand: Demand::Text };
    let news = Arc::new(Mutex::new(news));
    let mut joiner = Joiner {
        rules,
        position,
        news: news.clone(),
        unread: String::new(),
        worth_reading: 0,
        ending: None,
        totals: Totals::default(),
        encoding: text.encoding,
        selector: context.settings.record_selector.clone(),
    };
    let mut cutter = Cutter {
        text,
        size: context.batch_size.0.max(4),
        tail: Vec::new(),
        has_ended: false,
        news,
    };
    Ok(Table::from_records(Decoder::staged(
        move |chunk| cutter.cut(chunk),
        move |chunk: &mut Chunk<G>, batch| chunk.decode(rules, batch),
        move |chunk, batch, _| joiner.join(chunk, batch),
    )))
}

#[derive(Clone, Copy)]
struct Rules {
    limits: Limits,
    line_end: u8,
}

/// Everything before some place in a document that bears on how the rest reads.
#[derive(Clone)]
struct Position<G> {
    grammar: G,
    fields: Arc<Fields>,
}

impl<G: Grammar> Position<G> {
    fn is(&self, other: &Position<G>) -> bool {
        Arc::ptr_eq(&self.fields, &other.fields) && self.grammar == other.grammar
    }

    /// Reads as much of `text` as makes whole steps and fits a batch. Lines count from 0.
    /// What came `before` is unknown to a guess.
    fn read(
        mut self,
        text: &str,
        before: Option<&Totals>,
        rules: Rules,
        scratch: &mut Scratch,
        batch: &mut Batch,
    ) -> Reading<G> {
        let bytes = text.as_bytes();
        let mut rows = Rows::new(rules.limits, &mut self.fields, scratch, batch);
        let mut line_ends = memchr_iter(rules.line_end, bytes).peekable();
        let (mut at, mut lines) = (0, 0);
        let mut line_of = |at| {
            while line_ends.next_if(|&end| end < at).is_some() {
                lines += 1;
            }
            lines
        };
        let fault = loop {
            at = end_of_space(bytes, at);
            if at == bytes.len() || rows.is_full() {
                break None;
            }
            let step = self.grammar.step(text, at, &mut rows);
            let reach = match &step {
                Ok(step) => step.end,
                Err(Fault::Incomplete) => bytes.len(),
                Err(Fault::Rejected(offset, _)) => offset.unwrap_or(at),
            };
            let end = rules.limits.check_record(reach - at).map_err(Fault::from).and_then(|()| {
                if step?.is_record {
                    rows.end(line_of(at))?;
                }
                before
                    .map_or(Ok(()), |it| it.check_growth(reach, rows.produced(), rules.limits))?;
                Ok(reach)
            });
            match end {
                Ok(end) => at = end,
                Err(fault) => break Some(fault),
            }
        };
        if let Some(Fault::Rejected(Some(offset), _)) = fault {
            at = offset;
        }
        Reading { produced: rows.produced(), end: self, length: at, lines: line_of(at), fault }
    }
}

/// How far [`Position::read`] came, and what stopped it.
struct Reading<G> {
    end: Position<G>,
    length: usize,
    lines: u64,
    produced: u64,
    fault: Option<Fault>,
}

/// What the in-order stage last told the first.
struct News<G> {
    position: Position<G>,
    /// Whether the last chunk ended as it began, so that a guess is worth the work.
    is_steady: bool,
    demand: Demand,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Demand {
    Text,
    /// Empty chunks, whose batches take the rows of text that is waiting.
    Batches,
    Nothing,
}

fn lock<G>(news: &Mutex<News<G>>) -> MutexGuard<'_, News<G>> {
    news.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Clone, Copy)]
enum Ending {
    Clean,
    BadBytes,
}

struct Chunk<G> {
    bytes: Vec<u8>,
    text: String,
    ending: Option<Ending>,
    guess: Option<Position<G>>,
    reading: Option<Reading<G>>,
    scratch: Scratch,
}

impl<G> Default for Chunk<G> {
    fn default() -> Chunk<G> {
        let (bytes, text, scratch) = Default::default();
        Chunk { bytes, text, ending: None, guess: None, reading: None, scratch }
    }
}

impl<G: Grammar> Chunk<G> {
    fn decode(&mut self, rules: Rules, batch: &mut Batch) {
        self.text = into_string(take(&mut self.bytes)).unwrap_or_else(|good| {
            self.ending = Some(Ending::BadBytes);
            good
        });
        let read =
            |guess: Position<G>| guess.read(&self.text, None, rules, &mut self.scratch, batch);
        self.reading = self.guess.clone().map(read);
    }
}

struct Cutter<'a, G> {
    text: Text<'a>,
    size: usize,
    /// What followed the last cut.
    tail: Vec<u8>,
    has_ended: bool,
    news: Arc<Mutex<News<G>>>,
}

impl<G: Grammar> Cutter<'_, G> {
    fn cut(&mut self, chunk: &mut Chunk<G>) -> Result<Progress, ReadError> {
        let news = lock(&self.news);
        let (position, is_steady, demand) = (news.position.clone(), news.is_steady, news.demand);
        drop(news);
        (chunk.bytes, chunk.ending, chunk.guess) = (take(&mut chunk.text).into_bytes(), None, None);
        let bytes = &mut chunk.bytes;
        if self.has_ended || demand != Demand::Text {
            bytes.clear();
            return Ok(if demand == Demand::Nothing { Progress::Last } else { Progress::More });
        }
        let (held, wanted) = (self.tail.len(), self.tail.len() + self.size);
        bytes.resize(bytes.len().max(held), 0);
        bytes[..held].copy_from_slice(&self.tail);
        fill(&mut self.text, bytes, held, wanted)?;
        self.has_ended = bytes.len() < wanted;
        if self.has_ended {
            // It shows that a last number is whole.
            bytes.push(b' ');
            chunk.ending = Some(Ending::Clean);
        } else {
            let cut = position.grammar.cut(bytes).filter(|&cut| cut > held);
            let cut = cut.unwrap_or_else(|| start_of_last_character(bytes));
            self.tail.clear();
            self.tail.extend(bytes.drain(cut..));
        }
        chunk.guess = is_steady.then_some(position);
        Ok(Progress::More)
    }
}

fn start_of_last_character(bytes: &[u8]) -> usize {
    let continuations = bytes.iter().rev().take(4).position(|byte| byte & 0xc0 != 0x80);
    continuations.map_or(bytes.len(), |count| bytes.len() - count - 1)
}

#[derive(Default)]
struct Totals {
    lines: u64,
    bytes: u64,
    produced: u64,
    records: usize,
}

impl Totals {
    /// Entities and ancestors' attributes are repeated in the rows, which is a kind of unpacking.
    #[inline]
    fn check_growth(&self, bytes: usize, produced: u64, limits: Limits) -> Result<(), ReadError> {
        limits.check_unpacked(self.bytes + bytes as u64, self.produced + produced)
    }
}

struct Joiner<G> {
    rules: Rules,
    position: Position<G>,
    news: Arc<Mutex<News<G>>>,
    /// The text from `position` on that earlier chunks left.
    unread: String,
    /// A long record is tried again only when its text has doubled, which keeps the work linear.
    worth_reading: usize,
    ending: Option<Ending>,
    totals: Totals,
    encoding: &'static Encoding,
    selector: Option<String>,
}

impl<G: Grammar> Joiner<G> {
    fn join(&mut self, chunk: &mut Chunk<G>, batch: &mut Batch) -> Result<(), ReadError> {
        batch.columns = self.position.fields.columns().clone();
        if lock(&self.news).demand == Demand::Nothing {
            return Ok(());
        }
        let Some(reading) = self.settle(chunk, batch) else { return Ok(()) };
        self.place(&reading, batch);
        let is_steady = self.unread.is_empty() && self.position.is(&reading.end);
        self.position = reading.end;
        let is_waiting = matches!(reading.fault, Some(Fault::Incomplete));
        let doubled = (2 * self.unread.len()).min(self.rules.limits.record_bytes);
        self.worth_reading = if is_waiting { doubled } else { 0 };
        let line = self.totals.lines + 1;
        let demand = match (reading.fault, self.ending) {
            (Some(Fault::Rejected(_, error)), _) => return Err(error.at_line(line)),
            (None, _) if !self.unread.is_empty() => Demand::Batches,
            (_, None) => Demand::Text,
            (_, Some(Ending::BadBytes)) => {
                let more = memchr_iter(self.rules.line_end, self.unread.as_bytes()).count();
                return Err(bad_encoding(self.encoding).at_line(line + more as u64));
            }
            (_, Some(Ending::Clean)) => {
                self.finish(batch).map_err(|error| error.at_line(line))?;
                Demand::Nothing
            }
        };
        *lock(&self.news) = News { position: self.position.clone(), is_steady, demand };
        Ok(())
    }

    /// Gives the true reading of what is unread and the chunk, and keeps what that leaves.
    fn settle(&mut self, chunk: &mut Chunk<G>, batch: &mut Batch) -> Option<Reading<G>> {
        if self.ending.is_some() {
            // Only what follows bad bytes gets here.
            chunk.text.clear();
            chunk.reading = None;
        }
        self.ending = self.ending.or(chunk.ending);
        if let (Some(guess), Some(reading)) = (chunk.guess.take(), chunk.reading.take())
            && self.unread.is_empty()
            && guess.is(&self.position)
            && self.totals.check_growth(0, reading.produced, self.rules.limits).is_ok()
        {
            self.unread.push_str(&chunk.text[reading.length..]);
            return Some(reading);
        }
        batch.clear();
        self.unread.push_str(&chunk.text);
        if self.unread.len() < self.worth_reading && self.ending.is_none() {
            return None;
        }
        let reading = self.position.clone().read(
            &self.unread,
            Some(&self.totals),
            self.rules,
            &mut chunk.scratch,
            batch,
        );
        self.unread.drain(..reading.length);
        Some(reading)
    }

    fn place(&mut self, reading: &Reading<G>, batch: &mut Batch) {
        let first_line = self.totals.lines + 1;
        let findings = batch.findings.iter_mut().filter_map(|finding| finding.line.as_mut());
        for line in batch.rows.iter_mut().map(|row| &mut row.line).chain(findings) {
            *line += first_line;
        }
        batch.columns = reading.end.fields.columns().clone();
        self.totals.lines += reading.lines;
        self.totals.bytes += reading.length as u64;
        self.totals.produced += reading.produced;
        self.totals.records += batch.len();
    }

    fn finish(&self, batch: &mut Batch) -> Result<(), ReadError> {
        let grammar = &self.position.grammar;
        match if self.unread.is_empty() { grammar.check_end() } else { Err(Fault::Incomplete) } {
            Ok(()) => {}
            Err(Fault::Rejected(_, error)) => return Err(error),
            Err(Fault::Incomplete) => {
                let message = format!("the file ends before its {} is complete", G::NAME);
                return Err(ReadError::new(Code::BadSyntax, message));
            }
        }
        if self.totals.records == 0 {
            let cause = match &self.selector {
                Some(selector) => format!("`{selector}` selects nothing"),
                None => "no list of records was found".to_owned(),
            };
            let paths = grammar.paths().join(", ");
            let message = format!("{cause}; `record_selector` could be one of: {paths}");
            batch.findings.push(Finding::warning(Code::NoRecords, message));
        }
        Ok(())
    }
}
