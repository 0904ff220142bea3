//! The memory that an evaluation works in, and its limits.

use std::borrow::Cow;

use bumpalo::Bump;
use regather_record::Cell;
use regather_record::pattern::Moment;

use crate::Value;
use crate::datum::{self, Datum};
use crate::error::{EvalError, Evaluated};
use crate::regex::{RegexDialect, RegexMemory};

/// The most that one text or list may take.
const RESULT_LIMIT: usize = 16 << 20;

/// The most that all the intermediate results on one row may take together.
const WORKING_LIMIT: usize = 128 << 20;

/// Working memory, kept so that evaluation need not allocate. Make one a thread; it serves any
/// number of templates.
#[derive(Debug, Default)]
pub struct Scratch {
    arena: Bump,
    buffer: String,
    regexes: RegexMemory,
    /// The bytes put in the arena since it was last emptied.
    used: usize,
}

impl Scratch {
    /// Forgets the last evaluation's results and begins another.
    #[inline]
    pub(crate) fn begin(&mut self, regex_dialect: RegexDialect) -> Context<'_> {
        self.regexes.set_dialect(regex_dialect);
        if self.used != 0 {
            self.arena.reset();
            self.used = 0;
        }
        let Scratch { arena, buffer, regexes, used } = self;
        Context { arena, buffer, regexes, used }
    }
}

/// One evaluation's hold on a [`Scratch`]. Everything that grows is made here, within the limits.
pub(crate) struct Context<'s> {
    arena: &'s Bump,
    buffer: &'s mut String,
    pub regexes: &'s mut RegexMemory,
    used: &'s mut usize,
}

/// Refuses a result of this many bytes if it is too large.
#[inline]
pub(crate) fn check_size(bytes: usize) -> Evaluated<()> {
    if bytes > RESULT_LIMIT {
        Err(EvalError::new("the result is larger than 16 MiB"))
    } else {
        Ok(())
    }
}

/// Appends to a text that is being built, unless that would make it too large.
#[inline(always)]
pub(crate) fn append(out: &mut String, text: &str) -> Evaluated<()> {
    check_size(out.len() + text.len()).map(|()| push_text(out, text))
}

/// Separators and the pieces around a match are mostly too short to be worth a call to copy them.
#[inline(always)]
pub(crate) fn push_text(out: &mut String, text: &str) {
    match text.as_bytes() {
        [] => {}
        [byte @ 0..0x80] => out.push(char::from(*byte)),
        _ => out.push_str(text),
    }
}

/// Adds to a list that is being built, unless that would make it too long.
#[inline]
pub(crate) fn push<'s>(items: &mut Items<'s>, item: Datum<'s>) -> Evaluated<()> {
    check_size(size_of_val(items.as_slice())).map(|()| items.push(item))
}

/// A list that is being built.
pub(crate) type Items<'s> = smallvec::SmallVec<Datum<'s>, 8>;

/// Adds each datum, or its items if it is a list, to any depth.
pub(crate) fn flatten_into<'s>(items: &mut Items<'s>, data: &[Datum<'s>]) -> Evaluated<()> {
    data.iter().try_for_each(|datum| match datum {
        Datum::List(inner) => flatten_into(items, inner),
        single => push(items, *single),
    })
}

impl<'s> Context<'s> {
    #[inline]
    fn spend(&mut self, bytes: usize) -> Evaluated<()> {
        *self.used += bytes;
        if *self.used > WORKING_LIMIT {
            return Err(EvalError::new("the steps of the expression take more than 128 MiB"));
        }
        Ok(())
    }

    /// A copy of `text` to change in place.
    #[inline(always)]
    pub(crate) fn keep(&mut self, text: &str) -> Evaluated<&'s mut str> {
        check_size(text.len())?;
        self.spend(text.len())?;
        Ok(self.arena.alloc_str(text))
    }

    #[inline]
    pub(crate) fn keep_cow(&mut self, text: Cow<'s, str>) -> Evaluated<Datum<'s>> {
        match text {
            Cow::Borrowed(text) => Ok(Datum::Text(text)),
            Cow::Owned(text) => Ok(Datum::Text(self.keep(&text)?)),
        }
    }

    /// The text that `write` writes.
    #[inline(always)]
    pub(crate) fn build(
        &mut self,
        write: impl FnOnce(&mut String) -> Evaluated<()>,
    ) -> Evaluated<Datum<'s>> {
        self.build_with_regexes(|out, _| write(out))
    }

    #[inline(always)]
    pub(crate) fn build_with_regexes(
        &mut self,
        write: impl FnOnce(&mut String, &mut RegexMemory) -> Evaluated<()>,
    ) -> Evaluated<Datum<'s>> {
        self.buffer.clear();
        write(self.buffer, self.regexes)?;
        check_size(self.buffer.len())?;
        self.spend(self.buffer.len())?;
        Ok(Datum::Text(self.arena.alloc_str(self.buffer)))
    }

    /// The text of any datum.
    #[inline(always)]
    pub(crate) fn text(&mut self, datum: &Datum<'s>) -> Evaluated<&'s str> {
        match datum {
            Datum::Text(text) => Ok(text),
            other => self.written(other),
        }
    }

    fn written(&mut self, datum: &Datum<'s>) -> Evaluated<&'s str> {
        let text = self.join(&[*datum])?;
        self.text(&text)
    }

    /// The texts of the parts, end to end.
    #[inline(always)]
    pub(crate) fn join(&mut self, parts: &[Datum<'s>]) -> Evaluated<Datum<'s>> {
        self.build(|out| write_all(parts, out))
    }

    pub(crate) fn list(&mut self, items: &[Datum<'s>]) -> Evaluated<Datum<'s>> {
        check_size(datum::weight(items))?;
        self.spend(size_of_val(items))?;
        Ok(Datum::List(self.arena.alloc_slice_copy(items)))
    }

    /// The list of what `make` gives for each source.
    pub(crate) fn collect<T>(
        &mut self,
        sources: impl IntoIterator<Item = T>,
        mut make: impl FnMut(&mut Self, T) -> Evaluated<Datum<'s>>,
    ) -> Evaluated<Datum<'s>> {
        let mut items = Items::new();
        for source in sources {
            push(&mut items, make(self, source)?)?;
        }
        self.list(&items)
    }

    pub(crate) fn texts(
        &mut self,
        texts: impl IntoIterator<Item = &'s str>,
    ) -> Evaluated<Datum<'s>> {
        self.collect(texts, |_, text| Ok(Datum::Text(text)))
    }

    pub(crate) fn date(&mut self, moment: Moment) -> Evaluated<Datum<'s>> {
        self.spend(size_of::<Moment>())?;
        Ok(Datum::Date(self.arena.alloc(moment)))
    }

    /// Room for a stack too deep for the machine's own.
    pub(crate) fn stack(&mut self, depth: usize) -> Evaluated<&'s mut [Datum<'s>]> {
        self.spend(depth * size_of::<Datum>())?;
        Ok(self.arena.alloc_slice_fill_copy(depth, Datum::Null))
    }

    #[inline(always)]
    pub(crate) fn cell(&mut self, cell: Cell<'s>) -> Evaluated<Datum<'s>> {
        match cell {
            Cell::Absent => Ok(Datum::Null),
            Cell::Text(text) => Ok(Datum::Text(text)),
            Cell::List(list) => self.texts(list),
        }
    }

    /// Takes in a value from the host.
    pub(crate) fn value(&mut self, value: Value<'s>) -> Evaluated<Datum<'s>> {
        match value {
            Value::Null => Ok(Datum::Null),
            Value::Bool(flag) => Ok(Datum::Bool(flag)),
            Value::Number(number) => Ok(Datum::Number(number)),
            Value::Text(text) => self.keep_cow(text),
            Value::Date(moment) => self.date(moment),
            Value::List(values) => self.values(values),
        }
    }

    fn values(&mut self, values: Vec<Value<'s>>) -> Evaluated<Datum<'s>> {
        self.collect(values, Self::value)
    }
}

/// Appends the texts of the parts, unless together they are too large.
#[inline]
pub(crate) fn write_all(parts: &[Datum<'_>], out: &mut String) -> Evaluated<()> {
    let start = out.len();
    parts.iter().try_for_each(|part| {
        part.write(out);
        check_size(out.len() - start)
    })
}
