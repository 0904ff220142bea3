//! The kind of a cell: how its source typed it.

/// How the source typed a cell. A cell always has text; its kind says how to parse that text.
///
/// Settings that describe how people write values, such as `decimal_separator`, `date_format` and
/// the patterns of connector rules, apply to [`CellKind::Text`] only.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(u8)]
#[non_exhaustive]
pub enum CellKind {
    /// Text as a person or program wrote it. Every cell of a text format has this kind.
    #[default]
    Text = 0,
    /// A number with `.` as its decimal separator and no thousands separator: `1.125`, `-2e-7`.
    Number = 1,
    /// A number that is displayed as a percentage. Its text is the fraction: `0.85` for 85%.
    Percentage = 2,
    /// `true` or `false`.
    Boolean = 3,
    /// A date, a time or both, as ISO 8601 text.
    Temporal = 4,
    /// A spreadsheet error such as `#N/A`, or a formula without a cached result. It has no value.
    Error = 5,
    /// Stored text that starts with a number such as `1.250`, in a column whose other cells have
    /// decimal commas. No reader returns this kind.
    AmbiguousNumber = 6,
}

impl CellKind {
    /// The byte that follows an item's length in a packed list, by kind. These are in stored state.
    const LIST_TAGS: [u8; 7] = *b":#%?@!~";

    /// The number under which the kind is stored.
    #[inline]
    pub fn code(self) -> u8 {
        self as u8
    }

    /// The kind that is stored as `code`.
    #[inline]
    pub fn from_code(code: u8) -> Option<CellKind> {
        // A `match` compiles to a comparison, where a table would cost a load for each cell.
        match code {
            0 => Some(CellKind::Text),
            1 => Some(CellKind::Number),
            2 => Some(CellKind::Percentage),
            3 => Some(CellKind::Boolean),
            4 => Some(CellKind::Temporal),
            5 => Some(CellKind::Error),
            6 => Some(CellKind::AmbiguousNumber),
            _ => None,
        }
    }

    /// Whether the text is a number in the form of [`CellKind::Number`].
    #[inline]
    pub fn is_numeric(self) -> bool {
        matches!(self, CellKind::Number | CellKind::Percentage)
    }

    #[inline]
    pub(crate) fn list_tag(self) -> char {
        char::from(CellKind::LIST_TAGS[usize::from(self.code())])
    }

    pub(crate) fn from_list_tag(tag: u8) -> Option<CellKind> {
        let index = CellKind::LIST_TAGS.iter().position(|known| *known == tag)?;
        CellKind::from_code(index as u8)
    }
}
