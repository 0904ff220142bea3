//! Mistakes in the settings, shown on the lines that hold them.

mod excerpt;
mod locate;
mod secrets;

use std::fmt;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use regather_record::settings::same_name;
use regather_record::{Mistake, Mistakes, Place};

use excerpt::Excerpt;

/// How the message about a `${NAME}` without a value ends.
pub(crate) const NO_VALUE: &str = "has no value";

/// The text of some settings, and the name that messages give it.
#[derive(Clone)]
pub(crate) struct Document {
    pub(crate) name: String,
    pub(crate) text: String,
}

impl Document {
    /// The settings as a table, or the faults in their TOML syntax.
    pub(crate) fn parse(&self) -> Result<toml::Table, Diagnostics> {
        self.text.parse().map_err(|first: toml::de::Error| {
            let (_, mut errors) = toml::de::DeTable::parse_recoverable(&self.text);
            errors.push(first);
            let mut shown: Vec<_> = errors.iter().map(|error| self.syntax_error(error)).collect();
            // What follows the first fault of a line is mostly its echo.
            shown.sort_by_key(Diagnostic::line);
            shown.dedup_by_key(|diagnostic| diagnostic.line());
            Diagnostics(shown)
        })
    }

    fn syntax_error(&self, error: &toml::de::Error) -> Diagnostic {
        let mut mistake = Mistake::new(Place::default(), error.message());
        if error.message().contains("escape") || error.message().contains("unicode") {
            mistake = mistake.with_help("in 'single quotes' a backslash is plain text");
        }
        let excerpt = Excerpt::of_settings(self, error.span().unwrap_or_default());
        Diagnostic { mistake, excerpt: Some(excerpt) }
    }

    fn excerpt(&self, mistake: &Mistake) -> Option<Excerpt> {
        Some(Excerpt::of_settings(self, locate::span(&self.text, mistake)?))
    }
}

/// One mistake, with the line that holds it if the settings were written as text.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    mistake: Mistake,
    excerpt: Option<Excerpt>,
}

impl Diagnostic {
    /// What is wrong, and with which setting.
    pub fn mistake(&self) -> &Mistake {
        &self.mistake
    }

    /// The file that holds the setting.
    pub fn file(&self) -> Option<&str> {
        self.excerpt.as_ref().map(|excerpt| excerpt.file.as_str())
    }

    /// The setting's line in that file, from 1.
    pub fn line(&self) -> Option<usize> {
        self.excerpt.as_ref().map(|excerpt| excerpt.line)
    }

    /// Whether it only follows from an earlier one.
    fn echoes(&self, earlier: &Diagnostic) -> bool {
        let (this, that) = (&self.mistake, &earlier.mistake);
        let Some(setting) = that.place.keys().last() else { return false };
        // Several registers may inherit one mistake.
        let repeats = self.excerpt.is_some()
            && self.excerpt == earlier.excerpt
            && this.message == that.message;
        // A setting that lacks a `${NAME}` cannot be judged.
        let is_moot = that.message.ends_with(NO_VALUE)
            && !this.message.ends_with(NO_VALUE)
            && (self.file(), self.line()) == (earlier.file(), earlier.line())
            && this.place.keys().last().is_some_and(|own| same_name(own, setting));
        // A setting whose value was refused is then missed too.
        let needed = this.message.split_once(" needs ").map_or_default(|(_, names)| names);
        let misses = that.place.keys().starts_with(this.place.keys())
            && needed.split('`').any(|name| same_name(name, setting));
        repeats || is_moot || misses
    }

    fn report(&self) -> Group<'_> {
        let Mistake { place, message, help, file, .. } = &self.mistake;
        let mut group = Group::with_title(Level::ERROR.primary_title(message));
        if let Some(Excerpt { file, line, text, span }) = &self.excerpt {
            let snippet = Snippet::source(text).path(file).line_start(*line);
            group = group.element(snippet.annotation(AnnotationKind::Primary.span(span.clone())));
        } else {
            let file = file.iter().map(|file| file.display().to_string());
            let place = (!place.keys().is_empty()).then(|| place.to_string());
            group = group.elements(
                file.chain(place)
                    .map(|place| Level::NOTE.message(format!("in {}", printable(&place)))),
            );
        }
        group.elements(help.iter().map(|help| Level::HELP.message(printable(help))))
    }
}

/// Every mistake in some settings. It displays them as a compiler would, and never quotes a
/// password or key.
///
/// ```text
/// error: unknown setting `priorty`
///  --> regather.toml:6:1
///   |
/// 6 | priorty = 1
///   | ^^^^^^^
///   |
///   = help: did you mean `priority`?
/// ```
#[derive(Clone, thiserror::Error)]
pub struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    /// Finds each mistake in `document`, or in the library file that it names.
    pub(crate) fn new(mistakes: Mistakes, document: Option<&Document>) -> Diagnostics {
        let mut shown: Vec<Diagnostic> = Vec::new();
        for mut mistake in mistakes.0 {
            mistake.message = secrets::hide_quoted(&mistake.message);
            let other = mistake.file.as_deref().map(other_file);
            if let Some(Err(bad_syntax)) = other.iter().flatten().next().map(Document::parse) {
                shown.extend(bad_syntax.0);
                continue;
            }
            let holder = other.as_ref().map_or(document, Option::as_ref);
            let excerpt = holder.and_then(|holder| holder.excerpt(&mistake));
            let diagnostic = Diagnostic { mistake, excerpt };
            if !shown.iter().any(|earlier| diagnostic.echoes(earlier)) {
                shown.push(diagnostic);
            }
        }
        shown.sort_by_cached_key(|diagnostic| {
            (diagnostic.file().map(str::to_owned), diagnostic.line())
        });
        Diagnostics(shown)
    }

    /// The mistakes, in the order of their lines.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Diagnostic> {
        self.0.iter()
    }

    /// The displayed text, coloured with ANSI escape codes.
    pub fn coloured(&self) -> String {
        self.render(&Renderer::styled())
    }

    fn render(&self, renderer: &Renderer) -> String {
        let reports = self.0.iter().map(|diagnostic| renderer.render(&[diagnostic.report()]));
        reports.collect::<Vec<_>>().join("\n\n")
    }
}

/// The renderer makes titles and quoted lines safe for a terminal, but passes notes through.
fn printable(note: &str) -> String {
    note.replace(|character: char| character.is_control() && character != '\n', "\u{fffd}")
}

fn other_file(path: &Path) -> Option<Document> {
    let is_toml = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"));
    let text = is_toml.then(|| std::fs::read_to_string(path))?.ok()?;
    Some(Document { name: path.display().to_string(), text })
}

impl From<Mistakes> for Diagnostics {
    fn from(mistakes: Mistakes) -> Diagnostics {
        Diagnostics::new(mistakes, None)
    }
}

impl From<Mistake> for Diagnostics {
    fn from(mistake: Mistake) -> Diagnostics {
        Mistakes::from(mistake).into()
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.render(&Renderer::plain()))
    }
}

/// `main` and `unwrap` show an error by `Debug`, and its reader wants the same lines.
impl fmt::Debug for Diagnostics {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "\n{self}\n")
    }
}
