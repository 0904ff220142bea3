//! Writing a timestamp as its SQLite column already does. SQLite sorts timestamps as text, so
//! `2024-03-01T09:00` would come after `2024-03-01 10:00`.

const DATE_LENGTH: usize = "2024-03-01".len();

/// A time of day with the most digits that a column may have.
pub(crate) const MIDNIGHT: &str = "00:00:00.000000000";

/// What the stored timestamps of a column have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct DateStyle {
    /// Between the date and the time.
    pub(crate) separator: char,
    /// The length of the shortest time of day, without its offset.
    pub(crate) clock_length: usize,
}

impl DateStyle {
    /// Applies the style to the ISO date or timestamp at `out[start..]`. It only adds zeros.
    pub(super) fn apply(self, out: &mut String, start: usize) {
        let separator_offset = start + DATE_LENGTH;
        // A Unix time stays a number.
        if out.as_bytes().get(start + 4) != Some(&b'-') || !out.is_char_boundary(separator_offset) {
            return;
        }
        if out.len() > separator_offset {
            out.remove(separator_offset);
        }
        out.insert(separator_offset, self.separator);
        let time = &out[separator_offset + 1..];
        let clock_length = time.find(['Z', '+', '-']).unwrap_or(time.len());
        if let Some(zeros) = MIDNIGHT.get(clock_length..self.clock_length) {
            out.insert_str(separator_offset + 1 + clock_length, zeros);
        }
    }
}
