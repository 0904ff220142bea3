//! Parses the sections of a number format code, which `;` separates.

use std::sync::Arc;

use super::Format;
use super::mask::{Mask, Symbol};

/// The sections for positive numbers, negative numbers and zero. A fourth is for text.
const MAX_NUMERIC_SECTIONS: usize = 3;

/// Excel's limit on the length of a format code, which bounds the work for each cell.
const MAX_MASK_SYMBOLS: usize = 255;

#[derive(Debug, PartialEq)]
pub(in crate::book) struct Section {
    pub(super) condition: Condition,
    pub(super) format: Format,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Condition {
    Always,
    Equal(f64),
    NotEqual(f64),
    Less(f64),
    LessOrEqual(f64),
    Greater(f64),
    GreaterOrEqual(f64),
}

impl Condition {
    /// Parses the text between the brackets of `[>=100]`.
    fn parse(text: &str) -> Option<Condition> {
        let operand = text.trim_start_matches(['<', '>', '=']);
        let operator = text.strip_suffix(operand)?;
        let operand = operand.trim().parse().ok()?;
        Some(match operator {
            "=" => Condition::Equal(operand),
            "<>" => Condition::NotEqual(operand),
            "<" => Condition::Less(operand),
            "<=" => Condition::LessOrEqual(operand),
            ">" => Condition::Greater(operand),
            ">=" => Condition::GreaterOrEqual(operand),
            _ => return None,
        })
    }

    pub(super) fn matches(self, number: f64) -> bool {
        match self {
            Condition::Always => true,
            Condition::Equal(operand) => number == operand,
            Condition::NotEqual(operand) => number != operand,
            Condition::Less(operand) => number < operand,
            Condition::LessOrEqual(operand) => number <= operand,
            Condition::Greater(operand) => number > operand,
            Condition::GreaterOrEqual(operand) => number >= operand,
        }
    }
}

/// Returns the numeric sections of `code`, each with its explicit or implied condition.
pub(super) fn parse_sections(code: &str) -> Vec<Section> {
    let mut parsed = Vec::new();
    let mut rest = Some(code);
    while let Some(code) = rest
        && parsed.len() < MAX_NUMERIC_SECTIONS
    {
        let mut section = ParsedSection::default();
        rest = section.parse(code);
        parsed.push(section);
    }
    parsed.pop_if(|section| section.is_for_text);
    let Some(first) = parsed.first() else { return Vec::new() };

    // A section of literals alone, as in `[=0]"-";dd/mm/yyyy`, hides a value of the others' type.
    let candidates = if first.condition.is_some() { &parsed[..] } else { &parsed[..1] };
    let fallback = candidates.iter().find_map(|section| section.to_format(false));

    let mut sections: Vec<Section> = Vec::new();
    for (index, section) in parsed.iter().enumerate() {
        let condition = section.condition.unwrap_or(match (index, parsed.len()) {
            (0, 2) => Condition::GreaterOrEqual(0.0),
            (0, 3) => Condition::Greater(0.0),
            (1, 3) => Condition::Less(0.0),
            _ => Condition::Always,
        });
        let is_for_negatives = condition == Condition::Less(0.0)
            || sections.iter().any(|earlier| earlier.condition == Condition::GreaterOrEqual(0.0));
        // If only a colour marks negative numbers, the minus sign must stay.
        let includes_sign = is_for_negatives && section.adds_literal_to(first);
        let format = section.to_format(includes_sign).or_else(|| fallback.clone());
        sections.push(Section { condition, format: format.unwrap_or_default() });
    }
    sections
}

/// What one section contains.
#[derive(Default)]
struct ParsedSection {
    condition: Option<Condition>,
    /// Its digit placeholders and literals, without colours, locales, padding and filling.
    symbols: Vec<Symbol>,
    has_digits: bool,
    /// Whether it has a letter that is a date placeholder unless digit placeholders follow.
    has_date_letter: bool,
    has_percent_sign: bool,
    /// Whether it is `General`, or has decimals, thousands separators, an exponent or a fraction.
    is_quantity: bool,
    is_for_text: bool,
    /// `Date` or `Duration`, once a placeholder leaves no doubt.
    temporal_format: Option<Format>,
}

impl ParsedSection {
    /// Parses the section at the start of `code`, and returns the text after its `;`.
    fn parse<'a>(&mut self, mut code: &'a str) -> Option<&'a str> {
        loop {
            let mut characters = code.chars();
            let character = characters.next()?;
            let rest = characters.as_str();
            code = match character {
                ';' => return Some(rest),
                '"' => {
                    let (literal, rest) = rest.split_once('"').unwrap_or((rest, ""));
                    self.symbols.extend(literal.chars().map(Symbol::Literal));
                    rest
                }
                '[' => {
                    let (modifier, rest) = rest.split_once(']').unwrap_or_default();
                    self.parse_modifier(modifier);
                    rest
                }
                '\\' => {
                    self.symbols.extend(characters.next().map(Symbol::Literal));
                    characters.as_str()
                }
                // The next character only sets the width of padding, or fills the column.
                '_' | '*' => {
                    characters.next();
                    characters.as_str()
                }
                _ if character.is_ascii_alphabetic() => self.parse_letter(character, code),
                _ => {
                    self.parse_punctuation(character);
                    rest
                }
            };
        }
    }

    /// Parses the text between brackets: elapsed time, a currency, a condition or a colour.
    fn parse_modifier(&mut self, modifier: &str) {
        let is_elapsed_time = ["h", "hh", "m", "mm", "s", "ss"]
            .iter()
            .any(|unit| unit.eq_ignore_ascii_case(modifier));
        if is_elapsed_time {
            self.set_temporal_format(Format::Duration);
        } else if let Some(currency) = modifier.strip_prefix('$') {
            let symbol = currency.split_once('-').map_or(currency, |(symbol, _locale)| symbol);
            self.symbols.extend(symbol.chars().map(Symbol::Literal));
        } else if let Some(condition) = Condition::parse(modifier) {
            self.condition = Some(condition);
        }
    }

    /// Parses the ASCII `letter` at the start of `code`, and returns the rest.
    fn parse_letter<'a>(&mut self, letter: char, code: &'a str) -> &'a str {
        let starts_with = |prefix: &str| {
            code.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
        };
        self.symbols.push(Symbol::Literal(letter));
        match letter.to_ascii_lowercase() {
            'g' if starts_with("general") || starts_with("g/") => {
                self.has_digits = true;
                self.is_quantity = true;
            }
            'e' if self.has_digits && (starts_with("e+") || starts_with("e-")) => {
                self.is_quantity = true;
            }
            'y' if starts_with("yy") => self.set_temporal_format(Format::Date),
            // `aaa` is a weekday, and `b`, `e` and `g` are years and eras, in Asian calendars.
            'a' if starts_with("aaa") || starts_with("a/p") => {
                self.set_temporal_format(Format::Date);
            }
            'y' | 'm' | 'd' | 'h' | 'b' | 'e' | 'g' => self.has_date_letter = true,
            's' => {
                self.has_date_letter = true;
                return skip_second_fraction(&code[1..]);
            }
            _ => {}
        }
        &code[1..]
    }

    fn parse_punctuation(&mut self, character: char) {
        match character {
            '.' => self.is_quantity = true,
            ',' | '/' => self.is_quantity |= self.has_digits,
            ':' if self.has_date_letter => self.set_temporal_format(Format::Date),
            '%' => self.has_percent_sign = true,
            '@' => self.is_for_text = true,
            _ => {}
        }
        let symbol = match character {
            '0' => Symbol::RequiredDigit,
            '#' | '?' => Symbol::OptionalDigit,
            _ => return self.symbols.push(Symbol::Literal(character)),
        };
        self.has_digits = true;
        self.symbols.push(symbol);
    }

    /// After a digit placeholder, letters are unquoted literals, as in `0.00 kg`.
    fn set_temporal_format(&mut self, format: Format) {
        if !self.has_digits {
            self.temporal_format.get_or_insert(format);
        }
    }

    /// Whether it displays a literal that `other` does not, other than a space.
    fn adds_literal_to(&self, other: &ParsedSection) -> bool {
        let count_literals = |section: &ParsedSection| {
            let is_visible = |symbol: &&Symbol| matches!(symbol, Symbol::Literal(c) if *c != ' ');
            section.symbols.iter().filter(is_visible).count()
        };
        count_literals(self) > count_literals(other)
    }

    /// Returns `None` if the section has no placeholder.
    fn to_format(&self, includes_sign: bool) -> Option<Format> {
        if self.temporal_format.is_some() {
            return self.temporal_format.clone();
        }
        if !self.has_digits {
            return self.has_date_letter.then_some(Format::Date);
        }
        if self.has_percent_sign {
            return Some(Format::Percentage);
        }
        let zero_count =
            self.symbols.iter().filter(|symbol| **symbol == Symbol::RequiredDigit).count();
        if zero_count < 2 || self.is_quantity || self.symbols.len() > MAX_MASK_SYMBOLS {
            return Some(Format::Number);
        }
        let is_visible = |symbol: &Symbol| *symbol != Symbol::Literal(' ');
        let start = self.symbols.iter().position(is_visible)?;
        let end = self.symbols.iter().rposition(is_visible)?;
        let symbols = self.symbols[start..=end].to_vec();
        Some(Format::ZeroPadded(Arc::new(Mask { symbols, includes_sign })))
    }
}

/// Skips the fraction that seconds may have, as in `ss.000`.
fn skip_second_fraction(code: &str) -> &str {
    let separators = [".0", ",0", "\\.0", "\".\"0"];
    let zeros = separators.into_iter().find_map(|separator| code.strip_prefix(separator));
    zeros.map_or(code, |zeros| zeros.trim_start_matches('0'))
}
