//! The number formats of OpenDocument cell styles. Only those that pad with zeros matter, as a
//! cell states itself whether it is a date or a percentage.

use hashbrown::HashMap;

use crate::ReadError;
use crate::book::format::Format;
use crate::book::markup::Markup;
use crate::decoder::Context;

/// More zeros than this in one number style are ignored.
const MAX_DIGITS: usize = 64;

/// A number format code has at most three sections for numbers, and the last has no condition.
const MAX_CONDITIONS: usize = 2;

#[derive(Default)]
struct NumberStyle {
    /// The equivalent section of an xlsx format code.
    code: String,
    /// Each condition, such as `>=0`, with the name of the number style that it selects.
    conditions: Vec<(String, String)>,
}

/// Collects style elements, which may refer to later ones.
#[derive(Default)]
pub(super) struct StylesBuilder {
    number_styles: HashMap<String, NumberStyle>,
    /// The name of each cell style's number style.
    cell_styles: HashMap<String, String>,
}

impl StylesBuilder {
    /// Reads the element that was opened last, if it is a number style or a cell style.
    pub(super) fn visit(
        &mut self,
        markup: &mut Markup,
        context: &Context,
    ) -> Result<(), ReadError> {
        match markup.name() {
            "number-style" => {
                let name = markup.attribute("name")?.unwrap_or_default();
                markup.charge()?;
                self.number_styles.insert(name, read_number_style(markup, context)?);
            }
            "style" => {
                let parent = markup.attribute("parent-style-name")?;
                let inherited = parent.and_then(|parent| self.cell_styles.get(&parent).cloned());
                if let Some(number_style) = markup.attribute("data-style-name")?.or(inherited) {
                    markup.charge()?;
                    context.allowance.take(number_style.len() as u64)?;
                    let name = markup.attribute("name")?.unwrap_or_default();
                    self.cell_styles.insert(name, number_style);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Returns the formats other than `Format::Number`, by the name of their cell style.
    pub(super) fn build(self) -> HashMap<String, Format> {
        let formats: HashMap<&String, Format> =
            self.number_styles.iter().map(|(name, style)| (name, self.to_format(style))).collect();
        let resolve = |(name, number_style): (&String, &String)| {
            let format = formats.get(number_style).filter(|format| **format != Format::Number)?;
            Some((name.clone(), format.clone()))
        };
        self.cell_styles.iter().filter_map(resolve).collect()
    }

    fn to_format(&self, style: &NumberStyle) -> Format {
        let mut code = String::new();
        for (condition, name) in &style.conditions {
            if let Some(section) = self.number_styles.get(name) {
                code += &format!("[{condition}]{};", section.code);
            }
        }
        Format::parse(&(code + &style.code))
    }
}

fn read_number_style(markup: &mut Markup, context: &Context) -> Result<NumberStyle, ReadError> {
    let mut style = NumberStyle::default();
    let depth = markup.depth();
    while markup.next_within(depth)? {
        markup.charge()?;
        let code = match markup.name() {
            "text" => read_literal(markup)?,
            "number" => read_digits(markup)?,
            "scientific-number" | "fraction" => "General".to_owned(),
            "map" if style.conditions.len() < MAX_CONDITIONS => {
                let condition = markup.attribute("condition")?.unwrap_or_default();
                let condition = condition.trim_start_matches("value()").replace("!=", "<>");
                let name = markup.attribute("apply-style-name")?.unwrap_or_default();
                style.conditions.push((condition, name));
                continue;
            }
            _ => {
                markup.skip()?;
                continue;
            }
        };
        // Parsing holds a symbol of four bytes for each character, and a style may be used twice.
        context.allowance.take(16 * code.len() as u64)?;
        style.code += &code;
    }
    // No valid format code is this long, and each style that selects this one would copy it.
    if style.code.len() > 1 << 10 {
        style.code = "General".to_owned();
    }
    Ok(style)
}

/// Reads the text of the element that was opened last, as escaped characters of a format code.
fn read_literal(markup: &mut Markup) -> Result<String, ReadError> {
    let mut text = String::new();
    markup.all_text(&mut text)?;
    Ok(text.chars().flat_map(|character| ['\\', character]).collect())
}

/// Reads a `number` element as the placeholders of a format code, with its embedded text.
fn read_digits(markup: &mut Markup) -> Result<String, ReadError> {
    let get_count = |markup: &Markup, name| -> Result<usize, ReadError> {
        Ok(markup.count_attribute(name)?.unwrap_or(0).min(MAX_DIGITS))
    };
    let zero_count = get_count(markup, "min-integer-digits")?;
    let is_quantity = get_count(markup, "decimal-places")? > 0
        || markup.attribute("grouping")?.as_deref() == Some("true")
        || markup.attribute("display-factor")?.is_some();
    // The text that has this many digits to its right.
    let mut embedded = vec![String::new(); zero_count + 1];
    let depth = markup.depth();
    while markup.find_within(depth, "embedded-text")? {
        let position = get_count(markup, "position")?;
        embedded.resize(embedded.len().max(position + 1), String::new());
        embedded[position] = read_literal(markup)?;
    }
    if is_quantity {
        return Ok("General".to_owned());
    }
    let mut code = String::new();
    for (position, text) in embedded.iter().enumerate().rev() {
        code.push(if position < zero_count { '0' } else { '#' });
        code += text;
    }
    Ok(code)
}
