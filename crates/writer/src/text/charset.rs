//! Text in encodings other than UTF-8.

use encoding_rs::Encoding;

use crate::buffer::Buffer;
use crate::error::{Encoded, Refusal};
use crate::{Problem, WriteSettings};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Charset {
    Utf8,
    /// encoding_rs reads UTF-16 but does not write it.
    Utf16 {
        big_endian: bool,
    },
    Legacy(&'static Encoding),
}

impl Charset {
    /// The encoding that the settings name, if there is one of that label.
    pub(crate) fn of(settings: &WriteSettings) -> Option<Charset> {
        let label = settings.encoding.as_deref().unwrap_or("utf-8");
        Some(match Encoding::for_label_no_replacement(label.as_bytes())? {
            it if it == encoding_rs::UTF_8 => Charset::Utf8,
            it if it == encoding_rs::UTF_16LE => Charset::Utf16 { big_endian: false },
            it if it == encoding_rs::UTF_16BE => Charset::Utf16 { big_endian: true },
            other => Charset::Legacy(other),
        })
    }

    pub(crate) fn byte_order_mark(self, settings: &WriteSettings) -> &'static [u8] {
        match (self, settings.byte_order_mark) {
            (Charset::Utf8, Some(true)) => b"\xEF\xBB\xBF",
            (Charset::Utf16 { big_endian: false }, None | Some(true)) => b"\xFF\xFE",
            (Charset::Utf16 { big_endian: true }, None | Some(true)) => b"\xFE\xFF",
            _ => b"",
        }
    }

    /// How many bytes `text` takes.
    pub(crate) fn size_of(self, text: &str) -> usize {
        match self {
            Charset::Utf8 => text.len(),
            Charset::Utf16 { .. } => 2 * text.encode_utf16().count(),
            Charset::Legacy(encoding) => encoding.encode(text).0.len(),
        }
    }

    /// Converts the UTF-8 from `start` on.
    #[inline]
    pub(crate) fn convert(self, out: &mut Buffer, start: usize) -> Encoded {
        match self {
            Charset::Utf8 => Ok(()),
            Charset::Legacy(encoding)
                if encoding.is_ascii_compatible() && out.as_bytes()[start..].is_ascii() =>
            {
                Ok(())
            }
            _ => {
                let line = String::from_utf8_lossy(&out.as_bytes()[start..]).into_owned();
                out.truncate(start);
                self.push(&line, out)
            }
        }
    }

    pub(crate) fn push(self, text: &str, out: &mut Buffer) -> Encoded {
        match self {
            Charset::Utf8 => out.push(text.as_bytes()),
            Charset::Utf16 { big_endian } => {
                let bytes = if big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
                text.encode_utf16().for_each(|unit| out.push(&bytes(unit)));
            }
            Charset::Legacy(encoding) => match encoding.encode(text) {
                (bytes, _, false) => out.push(&bytes),
                _ => return Err(unencodable(text, encoding)),
            },
        }
        Ok(())
    }
}

fn unencodable(text: &str, encoding: &'static Encoding) -> Box<Refusal> {
    let lacking = |character: &char| encoding.encode(character.encode_utf8(&mut [0; 4])).2;
    let character = text.chars().find(lacking).unwrap_or(char::REPLACEMENT_CHARACTER);
    let problem = Problem::Unencodable { character, encoding: encoding.name() };
    Refusal::new(None, text.trim_end(), problem)
}
