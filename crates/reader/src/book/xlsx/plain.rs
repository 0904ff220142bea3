//! Cells and strings as Excel and most libraries spell them: no prefixes, entities, formulas or
//! runs. Each function reads a whole element from the start of `ahead` and gives its length, or
//! gives `None` and leaves the element to the XML parser.

use super::cell::{Kind, Stored};
use super::strings::unescape;
use crate::tree::end_of_plain_text;

/// `<c r="B2" s="1" t="s"><v>7</v></c>`
#[inline]
pub(super) fn cell(ahead: &[u8], cell: &mut Stored) -> Option<usize> {
    let mut rest = ahead.strip_prefix(b"<c")?;
    cell.clear();
    while let [b' ', name @ (b'r' | b's' | b't'), b'=', b'"', after @ ..] = rest {
        let length = after.iter().position(|byte| !byte.is_ascii_alphanumeric())?;
        cell.set(*name, &after[..length])?;
        rest = after[length..].strip_prefix(b"\"")?;
    }
    let rest = if let Some(rest) = rest.strip_prefix(b"><v>") {
        let (value, rest) = text_before(rest, b"</v></c>")?;
        cell.value.push_str(value);
        rest
    } else if let Some(rest) = rest.strip_prefix(b"><is>") {
        cell.kind = Kind::Inline;
        run_before(rest, b"</t></is></c>", &mut cell.value)?
    } else {
        rest.strip_prefix(b"/>").or_else(|| rest.strip_prefix(b"></c>"))?
    };
    Some(ahead.len() - rest.len())
}

/// `<si><t>P-101</t></si>`
#[inline]
pub(super) fn shared_string(ahead: &[u8], out: &mut String) -> Option<usize> {
    let rest = run_before(ahead.strip_prefix(b"<si>")?, b"</t></si>", out)?;
    Some(ahead.len() - rest.len())
}

#[inline]
fn run_before<'a, const N: usize>(
    bytes: &'a [u8],
    end: &[u8; N],
    out: &mut String,
) -> Option<&'a [u8]> {
    let bytes = bytes
        .strip_prefix(b"<t>")
        .or_else(|| bytes.strip_prefix(br#"<t xml:space="preserve">"#))?;
    let (run, rest) = text_before(bytes, end)?;
    unescape(run, out);
    Some(rest)
}

#[inline]
fn text_before<'a, const N: usize>(bytes: &'a [u8], end: &[u8; N]) -> Option<(&'a str, &'a [u8])> {
    let (text, rest) = bytes.split_at(end_of_plain_text(bytes, 0, *b"<&")?);
    Some((str::from_utf8(text).ok()?, rest.strip_prefix(end)?))
}
