//! Which columns of a file are likely to hold its IDs, names and classes.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

use regather::reader::{Batch, Columns};

const SAMPLE_ROWS: usize = 2000;

/// Words in a header that speak for an ID, each with its weight.
const ID_WORDS: [(&str, usize); 12] = [
    ("tag", 40),
    ("tagno", 40),
    ("tagnumber", 40),
    ("id", 30),
    ("equipment", 20),
    ("asset", 20),
    ("document", 20),
    ("key", 20),
    ("item", 10),
    ("code", 10),
    ("number", 10),
    ("no", 10),
];
const NAME_WORDS: [&str; 3] = ["description", "title", "name"];
const CLASS_WORDS: [&str; 2] = ["class", "type"];

pub(super) struct Guess {
    pub(super) id: String,
    pub(super) name: Option<String>,
    pub(super) class: Option<String>,
    score: usize,
}

impl Guess {
    /// Whether more speaks for the ID column than that its values differ.
    pub(super) fn is_sure(&self) -> bool {
        self.score >= 130
    }
}

/// The first rows of a file.
#[derive(Default)]
pub(super) struct Sample {
    columns: Arc<Columns>,
    /// By column, the filled values in lower case.
    values: Vec<Vec<String>>,
    rows: usize,
}

impl Sample {
    pub(super) fn take(&mut self, batch: &Batch) {
        if batch.columns.len() > self.columns.len() {
            self.columns = batch.columns.clone();
            self.values.resize_with(self.columns.len(), Vec::new);
        }
        for row in batch.iter().take(SAMPLE_ROWS - self.rows) {
            for (values, cell) in self.values.iter_mut().zip(row.cells()) {
                values
                    .extend(Some(cell.joined().trim().to_lowercase()).filter(|it| !it.is_empty()));
            }
            self.rows += 1;
        }
    }

    pub(super) fn values(&self, column: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.columns
            .position(column)
            .into_iter()
            .flat_map(|at| &self.values[at])
            .map(String::as_str)
    }

    pub(super) fn column_list(&self) -> String {
        const MOST: usize = 40;
        let names = self.columns.names();
        names[..names.len().min(MOST)].join(", ")
            + if names.len() > MOST { " and more" } else { "" }
    }

    /// `known_ids` are those of the files before this one.
    pub(super) fn guess(&self, known_ids: &HashSet<&str>) -> Option<Guess> {
        let names = self.columns.names();
        let id = names.iter().min_by_key(|name| Reverse(self.id_score(name, known_ids)))?;
        let about_object =
            |word: &str| ["tag", "equipment", "document", "item", "asset"].contains(&word);
        let named = |wanted: &[&str]| {
            let is = |name: &str, wanted: &str| {
                words(name).filter(|word| !about_object(word)).eq([wanted])
            };
            wanted
                .iter()
                .find_map(|wanted| names.iter().find(|name| *name != id && is(name, wanted)))
                .cloned()
        };
        Some(Guess {
            score: self.id_score(id, known_ids),
            id: id.clone(),
            name: named(&NAME_WORDS),
            class: named(&CLASS_WORDS),
        })
    }

    /// An ID is filled and distinct, has a fitting header, looks like a code rather than prose or
    /// a row number, and turns up in the other files.
    fn id_score(&self, column: &str, known_ids: &HashSet<&str>) -> usize {
        let distinct: HashSet<&str> = self.values(column).collect();
        let share = |weight: usize, test: &dyn Fn(&str) -> bool| {
            weight * distinct.iter().filter(|value| test(value)).count() / self.rows.max(1)
        };
        let is_code = |value: &str| {
            value.contains(char::is_numeric)
                && value.contains(char::is_alphabetic)
                && value.split(' ').count() <= 3
        };
        let weight =
            |word: String| ID_WORDS.iter().find(|(it, _)| *it == word).map(|(_, weight)| *weight);
        let counts_rows = self.rows > 0
            && self.values(column).zip(1..).all(|(value, at)| value.parse() == Ok(at));
        share(if counts_rows { 50 } else { 100 }, &|_| true)
            + share(25, &is_code)
            + share(80, &|value| known_ids.contains(value))
            + words(column).filter_map(weight).max().unwrap_or(0)
    }
}

fn words(header: &str) -> impl Iterator<Item = String> {
    header
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
}
