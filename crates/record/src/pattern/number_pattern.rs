//! Java `DecimalFormat` patterns: their syntax, and reading by them.

use rust_decimal::Decimal;

use super::number_writing::{self, Layout};
use super::numbers::{Fault, assemble, explain};
use super::{PatternError, ValueError, unquote};

/// A Java `DecimalFormat` pattern, with the symbols of the US locale. Halves round to even.
///
/// ```
/// use regather_record::pattern::NumberPattern;
///
/// let money = NumberPattern::new("$#,##0.00;($#,##0.00)")?;
/// let number = money.parse("($1,234.5)")?;
/// assert_eq!(number.to_string(), "-1234.5");
/// assert_eq!(money.format(number), "($1,234.50)");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NumberPattern {
    source: String,
    positive: Affixes,
    negative: Affixes,
    layout: Layout,
    /// The power of ten that a number is multiplied by: 2 for per cent, 3 for per mille.
    shift: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Affixes {
    prefix: String,
    suffix: String,
}

const DIGIT_SIGNS: [char; 4] = ['#', '0', ',', '.'];

impl NumberPattern {
    /// Compiles a pattern.
    pub fn new(pattern: &str) -> Result<NumberPattern, PatternError> {
        let mut reader = PatternReader { pattern, at: 0, shift: 0 };
        let (positive, layout) = reader.subpattern()?;
        let layout = layout.ok_or_else(|| {
            PatternError::new("a number pattern needs a `0` or a `#`", 0..pattern.len())
        })?;
        let shift = std::mem::take(&mut reader.shift);
        let negative = match reader.rest() {
            "" | ";" => None,
            _ => {
                reader.at += 1;
                Some(reader.subpattern()?.0)
            }
        };
        if reader.rest().len() > 1 {
            let message = "a number pattern has two parts at most: positive and negative";
            return Err(PatternError::new(message, reader.at..pattern.len()));
        }
        let negative = negative.filter(|negative| *negative != positive).unwrap_or_else(|| {
            Affixes { prefix: format!("-{}", positive.prefix), suffix: positive.suffix.clone() }
        });
        Ok(NumberPattern { source: pattern.to_owned(), positive, negative, layout, shift })
    }

    /// The pattern as it was written.
    pub fn as_str(&self) -> &str {
        &self.source
    }

    /// Writes a number.
    pub fn format(&self, number: Decimal) -> String {
        let mut text = String::new();
        self.write(number, &mut text);
        text
    }

    /// Appends what [`NumberPattern::format`] gives.
    pub fn write(&self, number: Decimal, out: &mut String) {
        let affixes = if number < Decimal::ZERO { &self.negative } else { &self.positive };
        out.push_str(&affixes.prefix);
        number_writing::write(&self.layout, number, self.shift, out);
        out.push_str(&affixes.suffix);
    }

    /// Reads the whole text. Commas must stand where the pattern would put them, so that `12,5`
    /// is refused and not read as 125.
    pub fn parse(&self, text: &str) -> Result<Decimal, ValueError> {
        let between = |affixes: &Affixes| {
            let digits = text.trim().strip_prefix(affixes.prefix.trim_start())?;
            self.read_digits(digits.strip_suffix(affixes.suffix.trim_end())?)
        };
        let negated = |number: Decimal| if number.is_zero() { number } else { -number };
        match between(&self.positive).or_else(|| Some(between(&self.negative)?.map(negated))) {
            Some(number) => number.map_err(|fault| explain(text, fault, None)),
            None => {
                let pattern = crate::text::excerpt(&self.source);
                Err(ValueError::new(text, format!("does not fit the number pattern `{pattern}`")))
            }
        }
    }

    fn read_digits(&self, text: &str) -> Option<Result<Decimal, Fault>> {
        let (digits, exponent) = text.split_once('E').unwrap_or((text, "0"));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let size = self.layout.group;
        let is_well_grouped = whole.split_once(',').is_none_or(|(first, others)| {
            (1..=size).contains(&first.len()) && others.split(',').all(|group| group.len() == size)
        });
        let digits = whole.bytes().filter(|byte| *byte != b',').chain(fraction.bytes());
        let has_digits = digits.clone().next().is_some();
        if !is_well_grouped || !has_digits || !digits.clone().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let exponent = i64::from(exponent.parse::<i32>().ok()?) - fraction.len() as i64;
        Some(assemble(digits, exponent - self.shift).ok_or(Fault::TooManyDigits))
    }
}

struct PatternReader<'a> {
    pattern: &'a str,
    at: usize,
    shift: i64,
}

impl<'a> PatternReader<'a> {
    fn rest(&self) -> &'a str {
        &self.pattern[self.at..]
    }

    fn subpattern(&mut self) -> Result<(Affixes, Option<Layout>), PatternError> {
        let prefix = self.affix()?;
        let layout = self.layout()?;
        let suffix = self.affix()?;
        if self.rest().starts_with(DIGIT_SIGNS) {
            let message =
                "the digits of a number pattern stand together; put plain text in single quotes";
            return Err(PatternError::new(message, self.at..self.at + 1));
        }
        Ok((Affixes { prefix, suffix }, layout))
    }

    fn affix(&mut self) -> Result<String, PatternError> {
        let mut affix = String::new();
        while let Some(character) = self.rest().chars().next() {
            let start = self.at;
            if character == ';' || DIGIT_SIGNS.contains(&character) {
                break;
            }
            self.at += character.len_utf8();
            match character {
                '\'' => self.at = unquote(self.pattern, start, &mut affix)?,
                '¤' if self.rest().starts_with('¤') => {
                    self.at += character.len_utf8();
                    affix.push_str("USD");
                }
                '¤' => affix.push('$'),
                '%' | '‰' if self.shift != 0 => {
                    let message = "a number pattern has one `%` or `‰` at most";
                    return Err(PatternError::new(message, start..self.at));
                }
                '%' | '‰' => {
                    self.shift = if character == '%' { 2 } else { 3 };
                    affix.push(character);
                }
                _ => affix.push(character),
            }
        }
        Ok(affix)
    }

    /// Takes the run of these characters.
    fn run(&mut self, characters: &[char]) -> &'a str {
        let rest = self.rest();
        let run = &rest[..rest.len() - rest.trim_start_matches(characters).len()];
        self.at += run.len();
        run
    }

    fn layout(&mut self) -> Result<Option<Layout>, PatternError> {
        let start = self.at;
        let digits = self.run(&DIGIT_SIGNS);
        if !digits.contains(['#', '0']) {
            return Ok(None);
        }
        let mut exponent = None;
        if self.rest().starts_with('E') {
            self.at += 1;
            exponent = Some(self.run(&['0']).len());
        }
        let mistake = |message| Err(PatternError::new(message, start..self.at));
        let (grouped, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let whole = grouped.replace(',', "");
        if fraction.contains([',', '.']) || grouped.ends_with(',') {
            return mistake(
                "in a number pattern `.` is the one decimal point, and `,` groups the digits before it",
            );
        }
        if whole.contains("0#") || fraction.contains("#0") {
            return mistake("in a number pattern the `0`s stand nearer to the point than the `#`s");
        }
        if exponent == Some(0) {
            return mistake("an exponent needs a `0` after its `E`");
        }
        // A pattern with a point and no `0` still shows one digit.
        let implied = usize::from(digits.contains('.') && !digits.contains('0'));
        Ok(Some(Layout {
            least_whole: whole.matches('0').count().max(implied.min(whole.len())),
            most_whole: whole.len(),
            least_fraction: fraction.matches('0').count().max(implied.saturating_sub(whole.len())),
            most_fraction: fraction.len(),
            group: grouped.rsplit_once(',').map_or(0, |(_, last)| last.len()),
            always_point: digits.starts_with('.') || digits.ends_with('.'),
            exponent,
        }))
    }
}
