//! Turning a survey into HTML of bounded size.

use minijinja::value::{Serde, Value};
use minijinja::{Environment, UndefinedBehavior, context, syntax::SyntaxConfig};

use super::groups::MOST_KEPT;
use super::survey::Survey;
use crate::{Error, Result};

/// What mail systems carry without complaint.
const MOST_BYTES: usize = 5_000_000;

/// What a browser lays out and searches without a pause.
const MOST_LINES: usize = 6000;

/// The most rows of a chart or plain list.
const MOST_ROWS: usize = 400;

/// Names that end in `.html` have their values escaped.
const TEMPLATES: [(&str, &str); 6] = [
    ("page.html", include_str!("page.html")),
    ("parts.html", include_str!("parts.html")),
    ("charts.html", include_str!("charts.html")),
    ("lists.html", include_str!("lists.html")),
    ("style.css", include_str!("style.css")),
    ("script.js", include_str!("script.js")),
];

pub(super) fn render(survey: &Survey, title: Option<&str>) -> Result<String> {
    render_within_bounds(survey, title).map_err(|error| Error::Sink(error.into()))
}

fn render_within_bounds(survey: &Survey, title: Option<&str>) -> Result<String, minijinja::Error> {
    let environment = environment()?;
    let (template, data) = (environment.get_template("page.html")?, Value::from(Serde(survey)));
    let mut most_lines =
        (1..=MOST_KEPT).rfind(|&most| survey.lines(most) <= MOST_LINES).unwrap_or(1);
    let mut most_rows = MOST_ROWS;
    loop {
        let version = env!("CARGO_PKG_VERSION");
        let page =
            template.render(context! { title, version, most_lines, most_rows, ..data.clone() })?;
        if page.len() < MOST_BYTES || most_lines + most_rows == 0 {
            return Ok(page);
        }
        (most_lines, most_rows) = (most_lines / 2, most_rows / 2);
    }
}

fn environment() -> Result<Environment<'static>, minijinja::Error> {
    let mut environment = Environment::new();
    environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    environment.add_filter("number", number);
    environment.add_filter("clip", clip);
    environment.add_function("percent", percent);
    environment.add_function("length", length);
    for (name, source) in TEMPLATES {
        environment.add_template(name, source)?;
    }
    Ok(environment)
}

/// A whole number with its thousands marked.
fn number(count: u64) -> String {
    match count {
        0..1000 => count.to_string(),
        _ => format!("{},{:03}", number(count / 1000), count % 1000),
    }
}

/// A share that is rounded down, so that only all is 100, and only none is 0.
fn percent(part: u64, whole: u64) -> String {
    match (u128::from(part) * 100).checked_div(whole.into()).unwrap_or_default() {
        0 if part > 0 => "<1".to_owned(),
        percent => percent.to_string(),
    }
}

/// The length of a bar, in hundredths of the longest.
fn length(part: u64, whole: u64) -> String {
    format!("{:.2}%", 100.0 * part as f64 / whole.max(1) as f64)
}

/// Users' text, cut to length, with each character that could hide or reorder others made visible.
fn clip(text: &str, most: Option<usize>) -> String {
    let visible = |character: char| match character {
        '\t' | '\n' | '\r' => ' ',
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
        _ if character.is_control() => char::REPLACEMENT_CHARACTER,
        _ => character,
    };
    let mut characters = text.chars().map(visible);
    let mut clipped: String = characters.by_ref().take(most.unwrap_or(80)).collect();
    clipped.extend(characters.next().map(|_| '…'));
    clipped
}
