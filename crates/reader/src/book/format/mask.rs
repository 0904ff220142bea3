//! Displays an integer in a format that pads with zeros, such as `"P-"0000` or `000\-000`.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Symbol {
    Literal(char),
    /// `0`: a digit, or a zero if the number has none left.
    RequiredDigit,
    /// `#` or `?`: a digit, if the number has one left.
    OptionalDigit,
}

#[derive(Debug, PartialEq, Eq)]
pub(in crate::book) struct Mask {
    pub(super) symbols: Vec<Symbol>,
    /// Whether its literals mark a number as negative, as in the second section of `000;(000)`.
    pub(super) includes_sign: bool,
}

impl Mask {
    /// Replaces the decimal integer in `text` by its displayed form.
    pub(super) fn apply(&self, text: &mut String) {
        let length = text.len();
        let mut next_digit = usize::from(text.starts_with('-'));
        if next_digit > 0 && !self.includes_sign {
            text.push('-');
        }
        let is_placeholder = |symbol: &&Symbol| !matches!(symbol, Symbol::Literal(_));
        let mut remaining_placeholders = self.symbols.iter().filter(is_placeholder).count();
        for symbol in &self.symbols {
            if let Symbol::Literal(character) = symbol {
                text.push(*character);
                continue;
            }
            // Digits fill the placeholders from the right, and the first takes any surplus.
            remaining_placeholders -= 1;
            let end = length.saturating_sub(remaining_placeholders);
            if end > next_digit {
                text.extend_from_within(next_digit..end);
                next_digit = end;
            } else if *symbol == Symbol::RequiredDigit {
                text.push('0');
            }
        }
        text.drain(..length);
    }
}
