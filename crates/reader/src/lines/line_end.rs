//! What ends a line.

use memchr::memmem;

use crate::ReadSettings;
use crate::settings::unspell;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum LineEnd {
    /// CRLF, LF or CR.
    Any,
    Mark(String),
}

impl LineEnd {
    pub(crate) fn new(settings: &ReadSettings) -> LineEnd {
        let mark = settings.text_end_of_line.as_deref();
        mark.map_or(LineEnd::Any, |mark| LineEnd::Mark(unspell(mark).to_owned()))
    }

    /// The bytes with which a line end can start.
    pub(crate) fn first_bytes(&self) -> &[u8] {
        match self {
            LineEnd::Any => b"\r\n",
            LineEnd::Mark(mark) => &mark.as_bytes()[..1],
        }
    }

    /// The length of the line end with which `bytes` starts.
    #[inline]
    pub(crate) fn length_at(&self, bytes: &[u8]) -> Option<usize> {
        match (self, bytes) {
            (LineEnd::Any, [b'\r', b'\n', ..]) => Some(2),
            (LineEnd::Any, [b'\r' | b'\n', ..]) => Some(1),
            (LineEnd::Any, _) => None,
            (LineEnd::Mark(mark), _) => bytes.starts_with(mark.as_bytes()).then_some(mark.len()),
        }
    }

    /// Where the first line's text ends, and where the next line starts.
    #[inline]
    pub(crate) fn find(&self, bytes: &[u8]) -> Option<(usize, usize)> {
        let end = match self {
            LineEnd::Any => memchr::memchr2(b'\r', b'\n', bytes)?,
            LineEnd::Mark(mark) => memmem::find(bytes, mark.as_bytes())?,
        };
        Some((end, end + self.length_at(&bytes[end..])?))
    }

    /// Where the line after the last line end starts.
    pub(crate) fn after_last(&self, bytes: &[u8]) -> Option<usize> {
        match self {
            LineEnd::Any => memchr::memrchr2(b'\r', b'\n', bytes).map(|at| at + 1),
            LineEnd::Mark(mark) => {
                let last = memmem::rfind(bytes, mark.as_bytes())?;
                // Where marks overlap, as `~~` does in `~~~`, only a search from the start tells.
                let near = last.saturating_sub(mark.len() - 1);
                let overlaps = (near..last).any(|at| bytes[at..].starts_with(mark.as_bytes()));
                let from = if overlaps { 0 } else { last };
                let found = memmem::find_iter(&bytes[from..], mark.as_bytes()).last()?;
                Some(from + found + mark.len())
            }
        }
    }

    /// The lines that have an end, without it.
    pub(crate) fn lines<'b>(&self, mut bytes: &'b [u8]) -> impl Iterator<Item = &'b [u8]> {
        std::iter::from_fn(move || {
            let (end, next) = self.find(bytes)?;
            let line = &bytes[..end];
            bytes = &bytes[next..];
            Some(line)
        })
    }

    pub(crate) fn count(&self, bytes: &[u8]) -> u64 {
        self.lines(bytes).count() as u64
    }
}
