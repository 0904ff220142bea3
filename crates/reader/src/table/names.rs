//! Distinct names for columns.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use regather_record::{Code, Columns, Finding, text};

/// Columns that grow, in which no two names differ only in case.
#[derive(Clone, Debug, Default)]
pub(crate) struct ColumnNames {
    columns: Arc<Columns>,
    /// The keys of real names that no invented name may take.
    reserved: HashSet<String>,
    /// The last number given to a repeat, so that many repeats stay linear.
    repeats: HashMap<String, usize>,
}

impl ColumnNames {
    /// Names columns from their headers, where an empty one stands for none.
    pub(super) fn from_headers(headers: &[String], findings: &mut Vec<Finding>) -> ColumnNames {
        let reserved = headers.iter().map(|header| text::name_key(header)).collect();
        let mut names = ColumnNames { reserved, ..ColumnNames::default() };
        for header in headers {
            if header.is_empty() {
                names.add_unnamed();
            } else {
                findings.extend(names.add(header));
            }
        }
        names
    }

    pub(crate) fn columns(&self) -> &Arc<Columns> {
        &self.columns
    }

    /// Adds a column at the end. If its name is taken it becomes `Name (2)`, with a warning.
    pub(crate) fn add(&mut self, name: &str) -> Option<Finding> {
        if self.columns.position(name).is_none() {
            Arc::make_mut(&mut self.columns).push(name);
            return None;
        }
        let renamed = self.numbered(name);
        let message = format!(
            "more than one column is named `{}`, so this one is read as `{}`",
            text::excerpt(name),
            text::excerpt(&renamed)
        );
        Arc::make_mut(&mut self.columns).push(&renamed);
        Some(Finding::warning(Code::DuplicateHeader, message).in_column(renamed))
    }

    /// Adds columns named `F<n>` until there are `width`.
    pub(super) fn widen(&mut self, width: usize) {
        while self.columns.len() < width {
            self.add_unnamed();
        }
    }

    fn add_unnamed(&mut self) {
        let name = format!("F{}", self.columns.len() + 1);
        let name = if self.is_free(&name) { name } else { self.numbered(&name) };
        Arc::make_mut(&mut self.columns).push(name);
    }

    fn numbered(&mut self, name: &str) -> String {
        let key = text::name_key(name);
        let mut number = self.repeats.get(&key).copied().unwrap_or(1);
        loop {
            number += 1;
            let candidate = format!("{name} ({number})");
            if self.is_free(&candidate) {
                self.repeats.insert(key, number);
                return candidate;
            }
        }
    }

    fn is_free(&self, name: &str) -> bool {
        self.columns.position(name).is_none() && !self.reserved.contains(&text::name_key(name))
    }
}
