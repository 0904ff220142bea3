//! Which names a `file_name` picks, and their order.

use std::cmp::Ordering;

use globset::GlobBuilder;
use regather_record::text;
use regex::bytes::Regex;

/// The endings of files that are still being written.
const UNFINISHED: [&str; 3] = [".part", ".tmp", ".crdownload"];
/// Files that Windows hides by an attribute, which a share or a copy does not keep.
const HIDDEN_ON_WINDOWS: [&str; 2] = ["thumbs.db", "desktop.ini"];

/// A glob over names in which `/` separates folders.
#[derive(Clone, Debug)]
pub(crate) struct Pattern {
    written: String,
    folded: String,
    /// Unless it is a plain name.
    glob: Option<Regex>,
}

impl Pattern {
    pub(crate) fn new(written: &str) -> Result<Pattern, String> {
        // A hidden file never matches, so `.dat` can only be meant as an extension.
        let is_extension = written.starts_with('.') && !written.contains('/');
        let folded = fold(&if is_extension { format!("*{written}*") } else { written.to_owned() });
        let glob = folded.contains(WILDCARDS).then(|| compile(&folded)).transpose()?;
        Ok(Pattern { written: written.to_owned(), folded, glob })
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.written
    }

    /// How many folders down a match can lie.
    pub(crate) fn depth(&self) -> usize {
        if self.folded.contains("**") { usize::MAX } else { self.folded.matches('/').count() }
    }

    /// A name such as `Tags [rev 2].csv` also matches itself, though it reads as a glob.
    pub(crate) fn matches(&self, name: &str) -> bool {
        let name = fold(name);
        let fits = |glob: &Regex| glob.is_match(name.as_bytes());
        (name == self.folded || self.glob.as_ref().is_some_and(fits))
            && !name.split('/').any(is_hidden)
            && !UNFINISHED.iter().any(|ending| name.ends_with(ending))
    }
}

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

fn compile(glob: &str) -> Result<Regex, String> {
    let mut builder = GlobBuilder::new(glob);
    let glob = builder.literal_separator(true).allow_unclosed_class(true).build();
    let glob = glob.map_err(|error| error.kind().to_string())?;
    // The library's `?` stands for one byte, which `ü` is not.
    Regex::new(&glob.regex().replace("[^/]", "(?u:[^/])")).map_err(|error| error.to_string())
}

fn fold(name: &str) -> String {
    let mut folded = String::with_capacity(name.len());
    text::identity_into(name, &mut folded);
    folded
}

pub(crate) fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || name.starts_with("~$") || HIDDEN_ON_WINDOWS.contains(&name)
}

/// Splits a pattern into its leading plain folders, with their last separator, and the rest.
pub(crate) fn split_folders(pattern: &str) -> (&str, &str) {
    let plain = &pattern[..pattern.find(WILDCARDS).unwrap_or(pattern.len())];
    pattern.split_at(plain.rfind(std::path::is_separator).map_or(0, |slash| slash + 1))
}

/// Orders names as people count, ignoring case: `2` comes before `10`, and so does `02`.
pub(crate) fn natural_order(left: &str, right: &str) -> Ordering {
    parts(left).cmp(parts(right)).then_with(|| left.cmp(right))
}

/// A name's characters, with each run of digits as one part that sorts by its value.
fn parts(name: &str) -> impl Iterator<Item = (char, usize, &str)> {
    let mut rest = name;
    std::iter::from_fn(move || {
        let first = rest.chars().next()?;
        if !first.is_ascii_digit() {
            rest = &rest[first.len_utf8()..];
            return Some((first.to_lowercase().next()?, 0, ""));
        }
        let digits;
        (digits, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        let value = digits.trim_start_matches('0');
        Some(('0', value.len(), value))
    })
}

/// The name itself, then `name (2).csv`, `name (3).csv` and so on.
pub(crate) fn alternatives(name: &str) -> impl Iterator<Item = String> {
    let is_packed =
        |ending: &str| name.to_ascii_lowercase().ends_with(ending).then_some(ending.len());
    let unpacked =
        &name[..name.len() - [".gz", ".zst"].into_iter().find_map(is_packed).unwrap_or(0)];
    let dot = unpacked.rfind('.').filter(|dot| !unpacked[*dot..].contains('/'));
    let (stem, extension) = name.split_at(dot.unwrap_or(unpacked.len()));
    let numbered = (2u64..).map(move |number| format!("{stem} ({number}){extension}"));
    std::iter::once(name.to_owned()).chain(numbered)
}
