//! JSON and JSON Lines: the way from the top of a document to its records.

mod cut;
mod record;
mod tokens;

use std::borrow::Cow;
use std::sync::Arc;

use regather_record::{Batch, Code};

use self::tokens::{Container, Tokens};
use super::rows::{Rows, Scratch};
use super::search::end_of_space;
use super::selector::{Progress, Selector};
use super::{Fault, Grammar, Step};
use crate::ReadError;
use crate::limits::Limits;

/// How many arrays are remembered as places where the records might be.
const MOST_ARRAYS: usize = 32;

/// A top-level array that runs past this size is a list of records, not the first of many lines.
const LONGEST_ARRAY_LINE: usize = 64 << 10;

/// The keys that lead to an array.
type Path = Vec<String>;

/// An array that lies in no other.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Array {
    path: Path,
    /// Whether an object or array has been passed in it, which might have been a record.
    has_containers: bool,
    /// Likewise for a plain value.
    has_scalars: bool,
}

/// Which values are the records.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Layout {
    /// Every top-level value.
    Lines,
    /// Those that are selected or, where that is an array, its elements.
    Selected(Selector),
    /// The elements of the only array.
    OnlyArray(Path),
    /// There is no telling, so the file is rejected once its arrays are known.
    Unknown,
}

impl Layout {
    /// Works the layout out from the start of a document. `None` asks for more of it.
    pub(super) fn of(head: &str, is_all: bool, limits: Limits) -> Option<Layout> {
        let (mut fields, mut scratch, mut batch) =
            (Arc::default(), Scratch::default(), Batch::default());
        let mut rows = Rows::new(limits, &mut fields, &mut scratch, &mut batch);
        let mut survey = Json::new(Layout::Unknown);
        let mut at = end_of_space(head.as_bytes(), 0);
        let is_array = head[at..].starts_with('[');
        let reach = if is_array { LONGEST_ARRAY_LINE } else { limits.record_bytes };
        loop {
            match survey.step(head, at, &mut rows) {
                Ok(step) if step.end > reach => break,
                Ok(step) => at = end_of_space(head.as_bytes(), step.end),
                Err(Fault::Incomplete) if !is_all && head.len() <= reach => return None,
                Err(_) => break,
            }
            if survey.open.is_empty() && at < head.len() {
                return Some(Layout::Lines);
            }
        }
        Some(match only_array(&survey.arrays) {
            Some(path) => Layout::OnlyArray(path.clone()),
            None if survey.arrays.is_empty() => Layout::Lines,
            None => Layout::Unknown,
        })
    }
}

/// The array that must hold the records. Beside one that is a member of the top object, lists of
/// plain values deeper down are only details, unless it is such a list too.
fn only_array(arrays: &[Array]) -> Option<&Path> {
    let is_member = |array: &Array| array.path.len() <= 1;
    let is_plain = |array: &Array| array.has_scalars && !array.has_containers;
    let has_member = arrays.iter().any(|array| is_member(array) && !is_plain(array));
    let mut candidates =
        arrays.iter().filter(|array| !has_member || is_member(array) || array.has_containers);
    let first = candidates.next().map(|array| &array.path);
    first.filter(|_| candidates.next().is_none() && arrays.len() < MOST_ARRAYS)
}

#[derive(Debug, PartialEq, Eq)]
struct Plan {
    layout: Layout,
    selector: Selector,
    /// Whether a selected array is one record, not a list of them.
    keeps_arrays_whole: bool,
    /// Positions that differ only in a count must be equal unless the selector tells them apart.
    counts_elements: bool,
}

/// An object or array that is open around the records.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Frame {
    container: Container,
    key: String,
    progress: Progress,
    holds_records: bool,
    elements: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Next {
    MemberOrEnd,
    Member,
    CommaOrEnd,
}

/// A position in a JSON document, outside any record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Json {
    plan: Arc<Plan>,
    open: Vec<Frame>,
    next: Next,
    arrays: Vec<Array>,
}

impl Json {
    pub(super) fn new(layout: Layout) -> Json {
        let selector = match &layout {
            Layout::Selected(selector) => selector.clone(),
            Layout::OnlyArray(path) => Selector::through(path.iter().map(|key| Some(key.as_str()))),
            Layout::Lines | Layout::Unknown => Selector::default(),
        };
        let keeps_arrays_whole = layout == Layout::Lines || selector.ends_with_any();
        let counts_elements = selector.has_index();
        let plan = Arc::new(Plan { layout, selector, keeps_arrays_whole, counts_elements });
        Json { plan, open: Vec::new(), next: Next::Member, arrays: Vec::new() }
    }

    /// Reads a member's name, and says how far the selector has come with it.
    #[inline]
    fn enter<'a>(&self, tokens: &mut Tokens<'a>) -> Result<(Cow<'a, str>, Progress), Fault> {
        let Some(frame) = self.open.last() else {
            let is_lost = self.plan.layout == Layout::Unknown;
            return Ok((Cow::Borrowed(""), if is_lost { Progress::NONE } else { Progress::START }));
        };
        let key = match frame.container {
            Container::Object => tokens.key()?,
            Container::Array if self.plan.counts_elements => frame.elements.to_string().into(),
            Container::Array => Cow::Borrowed(""),
        };
        let progress = self.plan.selector.enter(frame.progress, &key, |_, _| false);
        Ok((key, progress))
    }

    /// Reads a record or a scalar, or opens the object or array that is the next member.
    #[inline]
    fn member(&mut self, tokens: &mut Tokens, rows: &mut Rows) -> Result<bool, Fault> {
        let (key, progress) = self.enter(tokens)?;
        let selected = self.plan.selector.selects(progress);
        let is_record = self.open.last().is_some_and(|frame| frame.holds_records)
            || selected && (self.plan.keeps_arrays_whole || tokens.peek()? != b'[');
        let mut opened = None;
        if is_record {
            rows.begin();
            record::flatten(tokens, rows, self.open.len())?;
        } else {
            opened = tokens.open()?;
            if opened.is_none() {
                tokens.scalar()?;
                let is_element =
                    self.open.last().is_some_and(|it| it.container == Container::Array);
                if let Some(around) = self.arrays.last_mut().filter(|_| is_element) {
                    around.has_scalars = true;
                }
            }
        }
        if let Some(frame) = self.open.last_mut() {
            frame.elements += u64::from(self.plan.counts_elements);
        }
        self.next = Next::CommaOrEnd;
        if let Some(container) = opened {
            let key = key.into_owned();
            let frame = Frame { container, key, progress, holds_records: selected, elements: 0 };
            self.push(frame, rows.limits)?;
        }
        Ok(is_record)
    }

    fn push(&mut self, frame: Frame, limits: Limits) -> Result<(), Fault> {
        let is_array = |frame: &Frame| frame.container == Container::Array;
        let is_in_array = self.open.iter().any(is_array);
        let is_outermost_array = is_array(&frame) && !is_in_array;
        if is_in_array && let Some(around) = self.arrays.last_mut() {
            around.has_containers = true;
        }
        self.open.push(frame);
        self.next = Next::MemberOrEnd;
        limits.check_depth(self.open.len())?;
        limits.check_record(self.open.iter().map(|frame| frame.key.len()).sum())?;
        if is_outermost_array && self.arrays.len() < MOST_ARRAYS {
            let path: Path = self.open.iter().skip(1).map(|frame| frame.key.clone()).collect();
            if self.arrays.iter().all(|seen| seen.path != path) {
                self.arrays.push(Array { path, has_containers: false, has_scalars: false });
            }
        }
        Ok(())
    }

    fn close(&mut self) {
        self.open.pop();
        self.next = Next::CommaOrEnd;
    }
}

/// When the next line's object comes as a surprise, it is the line before that lacks its end.
fn blame_line(fault: Fault, text: &str) -> Fault {
    match fault {
        Fault::Rejected(Some(at), _)
            if text[..at].ends_with('\n') && text[at..].starts_with('{') =>
        {
            ReadError::new(Code::BadSyntax, "the JSON value on this line is not closed").into()
        }
        other => other,
    }
}

impl Grammar for Json {
    const NAME: &str = "JSON";

    #[inline]
    fn step(&mut self, text: &str, start: usize, rows: &mut Rows) -> Result<Step, Fault> {
        let mut tokens = Tokens::new(text, start);
        let mut is_record = false;
        match (self.open.last().map(|frame| frame.container), self.next) {
            (Some(container), Next::CommaOrEnd) => match tokens.continues(container)? {
                true => self.next = Next::Member,
                false => self.close(),
            },
            (Some(container), Next::MemberOrEnd) if tokens.take(container.closer())? => {
                self.close();
            }
            (Some(_), _) => is_record = self.member(&mut tokens, rows)?,
            (None, _) => {
                is_record =
                    self.member(&mut tokens, rows).map_err(|fault| blame_line(fault, text))?;
            }
        }
        Ok(Step { end: tokens.at, is_record })
    }

    fn cut(&self, text: &[u8]) -> Option<usize> {
        cut::between_records(text)
    }

    fn check_end(&self) -> Result<(), Fault> {
        let is_settled = match &self.plan.layout {
            _ if !self.open.is_empty() => return Err(Fault::Incomplete),
            Layout::Lines | Layout::Selected(_) => true,
            // A rival may come too late to be seen before the rows are given out.
            Layout::OnlyArray(path) => only_array(&self.arrays) == Some(path),
            Layout::Unknown => false,
        };
        if is_settled {
            return Ok(());
        }
        let paths = self.paths().join(", ");
        let message = format!("there are several arrays; set `record_selector` to one of: {paths}");
        Err(ReadError::new(Code::NoRecords, message).into())
    }

    fn paths(&self) -> Vec<String> {
        let step = |key: &String| {
            let is_plain = key.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
            if is_plain && !key.is_empty() { format!(".{key}") } else { format!("['{key}']") }
        };
        let path =
            |array: &Array| format!("${}[*]", array.path.iter().map(step).collect::<String>());
        if self.arrays.is_empty() {
            vec!["$".into()]
        } else {
            self.arrays.iter().map(path).collect()
        }
    }
}
