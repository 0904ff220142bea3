//! Input in any encoding, as UTF-8.

use std::io::{self, Read};

use encoding_rs::{DecoderResult, Encoding, UTF_8};
use regather_record::Code;

use super::{Input, fill};
use crate::ReadError;

/// Text as UTF-8 that is still to be checked, so that checking can be done in parallel and by
/// whoever knows the line. Where bytes are bad in another encoding the stream has a byte that is
/// bad in UTF-8, and ends.
pub(crate) struct Text<'a> {
    /// The UTF-8, without a byte-order mark.
    pub(crate) input: Input<'a>,
    /// What the file itself is in.
    pub(crate) encoding: &'static Encoding,
}

impl<'a> Text<'a> {
    /// Decodes by the byte-order mark, else as `assumed`.
    pub(crate) fn new(mut input: Input<'a>, assumed: &'static Encoding) -> io::Result<Text<'a>> {
        let (encoding, mark) = Encoding::for_bom(input.peek(3)?).unwrap_or((assumed, 0));
        input.skip(mark);
        if encoding != UTF_8 {
            let decoder = Some(encoding.new_decoder_without_bom_handling());
            let (raw, decoded) = (Vec::new(), io::Cursor::default());
            input = Input::stream(Transcoder { input, decoder, raw, decoded });
        }
        Ok(Text { input, encoding })
    }
}

impl Read for Text<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.input.read(buffer)
    }
}

/// The error for bytes of a [`Text`] that are not UTF-8. The caller adds the line.
pub(crate) fn bad_encoding(encoding: &'static Encoding) -> ReadError {
    let message = format!(
        "the bytes here are not {} text; set `encoding` to the file's own, such as windows-1252",
        encoding.name()
    );
    ReadError::new(Code::BadEncoding, message)
}

/// Turns bytes into a string without copying them. `Err` holds the text before a bad byte.
#[expect(unsafe_code, reason = "the standard check is several times slower on non-ASCII text")]
pub(crate) fn into_string(mut bytes: Vec<u8>) -> Result<String, String> {
    let good = simdutf8::compat::from_utf8(&bytes).err().map(|error| error.valid_up_to());
    bytes.truncate(good.unwrap_or(bytes.len()));
    // SAFETY: the bytes that are left were found to be UTF-8 just above.
    let text = unsafe { String::from_utf8_unchecked(bytes) };
    if good.is_none() { Ok(text) } else { Err(text) }
}

struct Transcoder<'a> {
    input: Input<'a>,
    /// `None` once the text has ended.
    decoder: Option<encoding_rs::Decoder>,
    raw: Vec<u8>,
    decoded: io::Cursor<Vec<u8>>,
}

impl Read for Transcoder<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        const BLOCK: usize = 32 << 10;
        loop {
            let count = self.decoded.read(buffer)?;
            let Some(decoder) = self.decoder.as_mut().filter(|_| count == 0 && !buffer.is_empty())
            else {
                return Ok(count);
            };
            fill(&mut self.input, &mut self.raw, 0, BLOCK)?;
            let last = self.raw.len() < BLOCK;
            self.decoded.set_position(0);
            let out = self.decoded.get_mut();
            let room = decoder.max_utf8_buffer_length_without_replacement(self.raw.len());
            out.resize(room.ok_or(io::ErrorKind::OutOfMemory)?, 0);
            let (result, _, written) =
                decoder.decode_to_utf8_without_replacement(&self.raw, out, last);
            out.truncate(written);
            if result != DecoderResult::InputEmpty {
                out.push(0xff);
            }
            if last || result != DecoderResult::InputEmpty {
                self.decoder = None;
            }
        }
    }
}
