//! Fixed-width text.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use regather_record::{Batch, Code, Span};
use wide::u8x16;

use crate::decoder::{Context, Progress};
use crate::input::Text;
use crate::limits::Limits;
use crate::lines::{self, LineEnd, Split, Tally};
use crate::table::{Grid, Layout, Table};
use crate::{ReadError, WidthUnit};

pub(crate) fn open<'a>(text: Text<'a>, context: &Context) -> Result<Table<'a>, ReadError> {
    let settings = &context.settings;
    let widths = settings.field_widths.clone().unwrap_or_default();
    let layout = Layout::Fixed(widths.len());
    let in_bytes = settings.width_unit == Some(WidthUnit::Bytes) && !text.encoding.is_single_byte();
    let format = Fixed {
        widths,
        bytes_of: in_bytes.then_some(text.encoding),
        line_end: LineEnd::new(settings),
        limits: context.limits,
    };
    let decoder = lines::decoder(text, format, 0, context);
    Table::from_grid(Grid { decoder, layout, merges: Vec::new() }, context)
}

struct Fixed {
    widths: Vec<usize>,
    /// The encoding whose bytes the widths count, or `None` if they count characters.
    bytes_of: Option<&'static Encoding>,
    line_end: LineEnd,
    limits: Limits,
}

impl Split for Fixed {
    type Scratch = ();

    fn line_end(&self) -> &LineEnd {
        &self.line_end
    }

    fn split(
        &self,
        batch: &mut Batch,
        (): &mut (),
        progress: Progress,
        tally: &mut Tally,
    ) -> Result<(), ReadError> {
        let Batch { text, spans, rows, .. } = batch;
        while tally.bytes < text.len() {
            let (start, first) = (tally.bytes, spans.len());
            let (end, next) = match self.line_end.find(&text.as_bytes()[start..]) {
                Some((end, next)) => (start + end, start + next),
                None if progress == Progress::More => break,
                None => (text.len(), text.len()),
            };
            self.limits.check_record(next - start)?;
            if start < end {
                self.split_line(&text[..end], start, spans)?;
            }
            tally.is_unterminated = end == next;
            rows.push(tally.row(first, spans.len(), 1, next));
        }
        Ok(())
    }
}

impl Fixed {
    /// Adds the spans of the line that runs from `at` to the end of `text`.
    #[inline]
    fn split_line(
        &self,
        text: &str,
        mut at: usize,
        spans: &mut Vec<Span>,
    ) -> Result<(), ReadError> {
        let is_narrow = !self.bytes_of.is_some_and(is_utf16);
        let is_plain = is_narrow && text.as_bytes()[at..].is_ascii();
        let mut is_short = false;
        for &width in &self.widths {
            let field = text.as_bytes().get(at..at + width);
            let end = if field.is_some_and(|field| is_plain || (is_narrow && field.is_ascii())) {
                at + width
            } else {
                let length = self.measure(&text[at..], width)?;
                is_short |= length.is_none();
                length.map_or(text.len(), |length| at + length)
            };
            spans.push(trimmed(text, at, end));
            at = end;
        }
        if is_short {
            spans.push(Span::ABSENT);
        } else if at < text.len() {
            spans.push(trimmed(text, at, text.len()));
        }
        Ok(())
    }

    /// How many bytes of `text` a field of this width takes, or `None` if the text is shorter.
    fn measure(&self, text: &str, width: usize) -> Result<Option<usize>, ReadError> {
        let mut taken = 0;
        for (at, character) in text.char_indices() {
            taken += self.width_of(character);
            if taken == width {
                return Ok(Some(at + character.len_utf8()));
            } else if taken > width {
                let message = format!(
                    "a field ends in the middle of `{character}`; \
                     check `field_widths`, and whether `width_unit` should be chars"
                );
                return Err(ReadError::new(Code::BadEncoding, message));
            }
        }
        Ok(None)
    }

    #[inline]
    fn width_of(&self, character: char) -> usize {
        match self.bytes_of {
            None => 1,
            Some(encoding) if is_utf16(encoding) => 2 * character.len_utf16(),
            Some(encoding) if encoding == UTF_8 || character.is_ascii() => character.len_utf8(),
            Some(encoding) => {
                let (mut utf8, mut encoded) = ([0; 4], [0; 16]);
                let character = character.encode_utf8(&mut utf8);
                encoding.new_encoder().encode_from_utf8(character, &mut encoded, true).2
            }
        }
    }
}

fn is_utf16(encoding: &'static Encoding) -> bool {
    encoding == UTF_16LE || encoding == UTF_16BE
}

/// The span of `start..end` without its padding, which is mostly spaces on the right.
#[inline(always)]
fn trimmed(text: &str, start: usize, mut end: usize) -> Span {
    let bytes = text.as_bytes();
    while let Some(window) = bytes[..end].last_chunk::<16>() {
        let spaces = u8x16::from_array(*window).simd_eq(u8x16::splat(b' ')).to_bitmask() as u16;
        end -= spaces.leading_ones() as usize;
        if spaces != u16::MAX || end <= start {
            break;
        }
    }
    let end = end.max(start);
    if start == end || (bytes[start].is_ascii_graphic() && bytes[end - 1].is_ascii_graphic()) {
        return Span::text(start, end);
    }
    let value = text[start..end].trim_start();
    let start = end - value.len();
    Span::text(start, start + value.trim_end().len())
}
