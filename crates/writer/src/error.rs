//! Why writing fails.

use std::io;

use regather_record::{BoxError, Cancelled, Mistakes, ValueType};

/// Why a file could not be written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum WriteError {
    /// The output refused the bytes.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The settings are wrong, or do not suit the table.
    #[error(transparent)]
    Settings(#[from] Mistakes),
    /// The format cannot hold a value as it is. Its row was left out, and the part is still good.
    #[error("`{value}` in {}{} {problem}", the_column(column), the_object(object))]
    Value {
        /// Its column, if that is known.
        column: Option<String>,
        /// The ID of its object, if the row is one.
        object: Option<String>,
        /// The start of the value.
        value: String,
        /// What is wrong with it.
        problem: Problem,
    },
    /// The table is larger than a worksheet.
    #[error("Excel holds at most {limit} {what} in a sheet; write csv or parquet, or filter")]
    PastExcelLimit {
        /// `rows` or `columns`.
        what: &'static str,
        /// The most that there may be.
        limit: usize,
    },
    /// The library behind a format failed.
    #[error(transparent)]
    Encoder(BoxError),
    /// The work was cancelled.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

fn the_column(column: &Option<String>) -> String {
    column.as_ref().map_or_else(|| "a row".to_owned(), |column| format!("column `{column}`"))
}

fn the_object(object: &Option<String>) -> String {
    object.as_ref().map(|id| format!(" of `{id}`")).unwrap_or_default()
}

/// Why a format cannot hold a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// It is wider than its fixed-width field.
    #[error("needs a width of {needed}, but `field_widths` gives {width}")]
    TooWide {
        /// Its width.
        needed: usize,
        /// The field's.
        width: usize,
    },
    /// It would break a fixed-width line.
    #[error("holds a line end, which fixed-width text cannot")]
    LineEnd,
    /// It needs quotes, and there are none.
    #[error("holds the delimiter or a line end, so it needs a `text_quote`")]
    NeedsQuote,
    /// The encoding lacks one of its characters.
    #[error("holds {character:?}, which {encoding} lacks; choose another `encoding`")]
    Unencodable {
        /// The character.
        character: char,
        /// The encoding's name.
        encoding: &'static str,
    },
    /// Its typed column cannot hold it exactly.
    #[error("cannot be stored exactly as the column's type, {0}")]
    TypeMismatch(ValueType),
    /// It is longer than a workbook's cell.
    #[error("is longer than the 32,767 characters that Excel holds in a cell")]
    TooLongForExcel,
    /// XML has no way to write one of its characters.
    #[error("holds {0:?}, which XML does not allow")]
    NotXml(char),
    /// It is an ID with a character that EIWM reserves.
    #[error("holds {0:?}, which an ID in EIWM cannot")]
    ReservedInId(char),
    /// The row has more cells than the table has columns.
    #[error("lies past the last column")]
    Surplus,
}

/// A value that an encoder refused. It is boxed, so that a result fits a register.
#[derive(Debug)]
pub(crate) struct Refusal {
    column: Option<usize>,
    value: String,
    problem: Problem,
}

pub(crate) type Encoded<T = ()> = Result<T, Box<Refusal>>;

impl Refusal {
    #[cold]
    pub(crate) fn new(column: Option<usize>, value: &str, problem: Problem) -> Box<Refusal> {
        let value = regather_record::text::excerpt(value).into_owned();
        Box::new(Refusal { column, value, problem })
    }

    pub(crate) fn among(self, columns: &[crate::Column]) -> WriteError {
        let column = self.column.and_then(|at| columns.get(at)).map(|it| it.name.clone());
        WriteError::Value { column, object: None, value: self.value, problem: self.problem }
    }
}

impl WriteError {
    /// Whether a typed column could not hold a value.
    pub fn is_type_mismatch(&self) -> bool {
        matches!(self, WriteError::Value { problem: Problem::TypeMismatch(_), .. })
    }

    pub(crate) fn of_object(mut self, id: &str) -> WriteError {
        if let WriteError::Value { object, .. } = &mut self {
            *object = Some(id.to_owned());
        }
        self
    }
}
