//! Why a file was rejected.

use std::io;

use regather_record::{Cancelled, Code, Finding, Mistakes};

/// A fault that rejects the whole file. Faults that cost only a row are findings in its batch.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ReadError(Box<Finding>);

impl ReadError {
    pub(crate) fn new(code: Code, message: impl Into<String>) -> ReadError {
        Finding::error(code, message).into()
    }

    /// Places it on a line, unless it has one.
    pub(crate) fn at_line(mut self, line: u64) -> ReadError {
        self.0.line.get_or_insert(line);
        self
    }

    pub(crate) fn in_sheet(mut self, sheet: Option<&str>) -> ReadError {
        self.0.sheet = self.0.sheet.or(sheet.map(str::to_owned));
        self
    }

    /// What kind of fault it is.
    pub fn code(&self) -> Code {
        self.0.code
    }

    /// The line where it lies, from 1.
    pub fn line(&self) -> Option<u64> {
        self.0.line
    }

    /// The fault as a finding of severity `error`.
    pub fn to_finding(&self) -> Finding {
        Finding::clone(&self.0)
    }
}

impl From<Finding> for ReadError {
    fn from(finding: Finding) -> ReadError {
        ReadError(Box::new(finding))
    }
}

impl From<io::Error> for ReadError {
    /// A `ReadError` that travelled inside an I/O error comes out as it went in.
    fn from(error: io::Error) -> ReadError {
        error.downcast().unwrap_or_else(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => {
                ReadError::new(Code::TruncatedFile, format!("the file ends too soon: {error}"))
            }
            _ => ReadError::new(Code::UnreadableFile, format!("cannot read the file: {error}")),
        })
    }
}

impl From<ReadError> for io::Error {
    fn from(error: ReadError) -> io::Error {
        io::Error::new(io::ErrorKind::InvalidData, error)
    }
}

impl From<Mistakes> for ReadError {
    fn from(mistakes: Mistakes) -> ReadError {
        ReadError::new(Code::UnreadableFile, mistakes.to_string())
    }
}

impl From<Cancelled> for ReadError {
    fn from(_: Cancelled) -> ReadError {
        ReadError::new(Code::UnreadableFile, "reading was cancelled")
    }
}
