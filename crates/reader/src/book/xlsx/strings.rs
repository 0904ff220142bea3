//! The text in an xlsx, and the table of it that its cells share.

use super::plain;
use crate::ReadError;
use crate::book::markup::Markup;
use crate::book::package::Package;
use crate::decoder::Context;

/// The shared strings, end to end.
#[derive(Default)]
pub(super) struct Strings {
    text: String,
    ends: Vec<usize>,
}

impl Strings {
    pub(super) fn read(
        package: &Package,
        part: &str,
        context: &Context,
    ) -> Result<Strings, ReadError> {
        let mut strings = Strings::default();
        // A table that is far too large is refused unread.
        context.allowance.check(package.part(part)?.map_or(0, |part| part.size()))?;
        let Some(mut markup) = Markup::of_part(package, part, context)? else { return Ok(strings) };
        let mut text = String::new();
        loop {
            text.clear();
            if !markup.take(|ahead| plain::shared_string(ahead, &mut text))? {
                if !markup.find_within(0, "si")? {
                    return Ok(strings);
                }
                read_runs(&mut markup, &mut text)?;
            }
            context.limits.check_record(text.len())?;
            context.allowance.take((text.len() + size_of::<usize>()) as u64)?;
            strings.push(&text);
        }
    }

    /// Grows by an eighth, since doubling could ask for twice the limit.
    fn push(&mut self, text: &str) {
        if self.text.capacity() - self.text.len() < text.len() {
            self.text.reserve_exact(text.len() + self.text.len() / 8 + 1024);
        }
        if self.ends.capacity() == self.ends.len() {
            self.ends.reserve_exact(self.ends.len() / 8 + 128);
        }
        self.text.push_str(text);
        self.ends.push(self.text.len());
    }

    #[inline]
    pub(super) fn get(&self, index: usize) -> Option<&str> {
        let end = *self.ends.get(index)?;
        self.text.get(index.checked_sub(1).map_or(0, |before| self.ends[before])..end)
    }
}

/// Appends the runs of text in the element that was opened last, but for phonetic guides. Their
/// spaces are kept whatever `xml:space` says, as some writers leave it out.
pub(super) fn read_runs(markup: &mut Markup, out: &mut String) -> Result<(), ReadError> {
    let (depth, mut run) = (markup.depth(), String::new());
    while markup.next_within(depth)? {
        match markup.name() {
            "t" => {
                run.clear();
                markup.all_text(&mut run)?;
                unescape(&run, out);
                markup.limits.check_record(out.len())?;
            }
            "rPh" => markup.skip()?,
            _ => {}
        }
    }
    Ok(())
}

/// Appends text in which `_x000D_` stands for a UTF-16 unit that XML could not hold.
#[inline]
pub(super) fn unescape(mut text: &str, out: &mut String) {
    while let Some(at) = text.find('_') {
        out.push_str(&text[..at]);
        text = &text[at..];
        let before = text.len();
        let units = std::iter::from_fn(|| {
            let (digits, rest) = text.strip_prefix("_x")?.split_at_checked(4)?;
            let unit = u16::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))?;
            text = rest.strip_prefix('_')?;
            Some(unit)
        });
        out.extend(char::decode_utf16(units).map(|it| it.unwrap_or(char::REPLACEMENT_CHARACTER)));
        if text.len() == before {
            out.push('_');
            text = &text[1..];
        }
    }
    out.push_str(text);
}
