//! The white space rule, made cheap for the great majority of values that it does not change.

use std::borrow::Cow;

use bumpalo::Bump;
use bytemuck::pod_read_unaligned;
use regather_record::{Cell, List, text};
use wide::u8x16;

use crate::WhiteSpace;

const LANES: usize = 16;

/// Whether the only white space in `text` is single plain spaces. It may say no when it is so.
#[inline(always)]
pub(crate) fn is_calm(text: &str) -> bool {
    let bytes = text.as_bytes();
    match Survey::of(bytes) {
        Some(survey) => survey.is_calm(bytes),
        None => is_short_and_calm(bytes),
    }
}

/// Stored bytes as text, and whether that [is calm](is_calm). One pass serves for both. Returns
/// `None` if they are not UTF-8.
#[inline(always)]
pub(super) fn examine(bytes: &[u8]) -> Option<(&str, bool)> {
    let decode = || simdutf8::basic::from_utf8(bytes).ok();
    let Some(survey) = Survey::of(bytes) else {
        return Some((decode()?, is_short_and_calm(bytes)));
    };
    if !survey.is_ascii {
        return Some((decode()?, survey.is_calm(bytes)));
    }
    #[allow(unsafe_code, reason = "checking each record again took 2% of a first load")]
    // SAFETY: the survey saw every byte, and ASCII is valid UTF-8.
    Some((unsafe { str::from_utf8_unchecked(bytes) }, survey.is_ascii_calm))
}

#[derive(Clone, Copy)]
struct Survey {
    is_ascii: bool,
    /// It has no control character and no two spaces together.
    is_ascii_calm: bool,
}

impl Survey {
    /// `None` for too few bytes.
    #[inline(always)]
    fn of(bytes: &[u8]) -> Option<Survey> {
        let (mut all, mut least, mut least_pair) = (u8x16::ZERO, u8x16::MAX, u8x16::MAX);
        each_pair(bytes, |this, next| {
            all |= this;
            (least, least_pair) = (least.min(this), least_pair.min(this.max(next)));
        })?;
        let last = *bytes.last()?;
        let is_below = |bytes: u8x16, limit: u8| bytes.min(u8x16::splat(limit - 1)).simd_eq(bytes);
        Some(Survey {
            is_ascii: (all.to_bitmask() == 0) & last.is_ascii(),
            is_ascii_calm: !(is_below(least, b' ') | is_below(least_pair, b'!')).any()
                & (last >= b' '),
        })
    }

    #[inline]
    fn is_calm(self, bytes: &[u8]) -> bool {
        self.is_ascii_calm && (self.is_ascii || !may_have_wide_space(bytes))
    }
}

/// U+0085 and U+00A0 start with C2, and all wider spaces with E1, E2 or E3.
#[inline(never)]
fn may_have_wide_space(bytes: &[u8]) -> bool {
    let is = |bytes: u8x16, byte: u8| bytes.simd_eq(u8x16::splat(byte));
    let mut found = u8x16::ZERO;
    each_pair(bytes, |this, next| {
        found |= is(this & u8x16::splat(0xfc), 0xe0)
            | (is(this, 0xc2) & (is(next, 0x85) | is(next, 0xa0)));
    });
    found.any()
}

/// Shows `visit` every byte but the last, beside the one that follows it. `None` for too few bytes.
#[inline(always)]
fn each_pair(mut bytes: &[u8], mut visit: impl FnMut(u8x16, u8x16)) -> Option<()> {
    let mut show = |window: &[u8; LANES + 1]| {
        visit(pod_read_unaligned(&window[..LANES]), pod_read_unaligned(&window[1..]));
    };
    show(bytes.last_chunk()?);
    while let Some(window) = bytes.first_chunk() {
        show(window);
        bytes = &bytes[LANES..];
    }
    Some(())
}

#[inline(always)]
fn is_short_and_calm(bytes: &[u8]) -> bool {
    const EACH: u64 = u64::MAX / 0xff;
    let is_calm = |word: &[u8; 8]| {
        let word = u64::from_le_bytes(*word);
        // Once all bytes are ASCII, adding to each carries into no other.
        let reaching = |least: u64| word.wrapping_add(EACH * (0x80 - least)) & (EACH * 0x80);
        let spaces = !reaching(0x21) & (EACH * 0x80);
        word & (EACH * 0x80) == 0 && reaching(0x20) == EACH * 0x80 && spaces & (spaces >> 8) == 0
    };
    match (bytes.first_chunk(), bytes.last_chunk()) {
        (Some(first), Some(last)) => {
            is_calm(first) && is_calm(last) && bytes.get(7..9) != Some(b"  ")
        }
        _ => is_calm(
            &bytes
                .iter()
                .fold(EACH * u64::from(b'x'), |word, byte| word << 8 | u64::from(*byte))
                .to_le_bytes(),
        ),
    }
}

/// Applies a rule. `is_calm` is what [`is_calm`] said of a text that holds this one.
#[inline(always)]
pub(super) fn tidy<'a>(text: &'a str, rule: WhiteSpace, is_calm: bool, arena: &'a Bump) -> &'a str {
    match (text.as_bytes(), rule) {
        ([], _) | (_, WhiteSpace::Keep) => text,
        ([b' ', ..] | [.., b' '], _) => tidy_with_care(text, rule, arena),
        _ if is_calm => text,
        _ => tidy_with_care(text, rule, arena),
    }
}

fn tidy_with_care<'a>(text: &'a str, rule: WhiteSpace, arena: &'a Bump) -> &'a str {
    if is_calm(text) {
        return text.trim_ascii();
    }
    keep(
        if rule == WhiteSpace::Normalise { text::normalise(text) } else { text::trim(text) },
        arena,
    )
}

#[inline]
pub(super) fn tidy_cell<'a>(
    cell: Cell<'a>,
    rule: WhiteSpace,
    is_calm: bool,
    arena: &'a Bump,
) -> Cell<'a> {
    match cell {
        Cell::Absent => cell,
        Cell::Text(text) => Cell::Text(tidy(text, rule, is_calm, arena)),
        Cell::List(list) => {
            let mut packed = String::new();
            list.for_each(|value| List::pack(&mut packed, tidy(value, rule, is_calm, arena)));
            Cell::List(List::from_packed(arena.alloc_str(&packed)))
        }
    }
}

/// Makes a text last as long as the arena.
#[inline(always)]
pub(super) fn keep<'a>(text: Cow<'a, str>, arena: &'a Bump) -> &'a str {
    match text {
        Cow::Borrowed(text) => text,
        Cow::Owned(text) => arena.alloc_str(&text),
    }
}
