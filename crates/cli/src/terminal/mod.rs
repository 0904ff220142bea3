//! What people see: messages, tables and progress bars.

mod digest;
mod harmless;
mod progress;
mod stdout;
mod table;
mod wording;

use std::fmt::Display;
use std::io::Write;

use anstyle::{AnsiColor, Style};
use regather::Severity;

pub(crate) use digest::{show_counts, show_findings, show_heading, show_rows};
pub(crate) use harmless::harmless;
pub(crate) use progress::Progress;
pub(crate) use stdout::{Stdout, pipe_closed};
pub(crate) use table::{Entry, Table};
pub(crate) use wording::{full_name, position, with_unit};

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const STRONG: Style = Style::new().bold();
pub(crate) const FAINT: Style = Style::new().dimmed();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
pub(crate) const DOUBTFUL: Style = AnsiColor::Yellow.on_default();
pub(crate) const BAD: Style = AnsiColor::Red.on_default();
pub(crate) const NOTABLE: Style = AnsiColor::Cyan.on_default();

pub(crate) fn severity_style(severity: Severity) -> Style {
    match severity {
        Severity::Info => NOTABLE,
        Severity::Warning => DOUBTFUL,
        Severity::Error => BAD,
    }
}

/// Text in a style, with its control characters made harmless.
pub(crate) fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", harmless(&text.to_string()))
}

/// Writes a line to standard error. Text from users' files must come through [`paint`].
pub(crate) fn say(message: impl Display) {
    let message = crate::secrets::hidden(message.to_string());
    // With standard error gone, there is nobody left to tell.
    let _ = writeln!(anstream::stderr(), "{message}");
}

/// Writes a message after a coloured label such as `error`.
pub(crate) fn say_labelled(style: Style, label: &str, message: impl Display) {
    // Before painting, which may change how a secret is spelt.
    let message = crate::secrets::hidden(message.to_string());
    let lines: Vec<_> = message.lines().map(|line| paint(PLAIN, line)).collect();
    say(format_args!("{}: {}", paint(style.bold(), label), lines.join("\n")));
}

/// A number with its thousands marked.
pub(crate) fn count(number: u64) -> impl Display {
    indicatif::HumanCount(number)
}

/// A number and its noun, such as `1 row` or `2,400 rows`.
pub(crate) fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}
