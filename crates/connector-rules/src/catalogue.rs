//! The rules that are known, each declared once.

use std::fmt;
use std::sync::Arc;

use regather_record::Mistakes;
use regather_record::settings::same_name;
use serde::Serialize;

use crate::{Setup, rules};

/// When a rule runs. An import takes the kinds in this order. An export takes only skip, record
/// and field, in that order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// It needs only its own field.
    Field,
    /// It uses other fields or a validating table.
    Record,
    /// It decides whether the row is left out.
    Skip,
    /// It changes a validating table.
    #[serde(rename = "side effect")]
    SideEffect,
    /// It changes how the field is written.
    Write,
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Kind::Field => "field",
            Kind::Record => "record",
            Kind::Skip => "skip",
            Kind::SideEffect => "side effect",
            Kind::Write => "write",
        })
    }
}

/// What the reference says of a rule.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Description {
    /// The code, such as `SET VALUE`.
    pub code: &'static str,
    /// When it runs.
    pub kind: Kind,
    /// What its parameter is. A rule for which this is empty takes none.
    pub parameter: &'static str,
    /// What it does.
    pub summary: &'static str,
    /// A use of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub example: Option<Example>,
}

/// Fields, and what they make of some rows on import. Rows are lines of comma-separated cells
/// under a header.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Example {
    /// The fields, as TOML inline tables.
    pub fields: &'static [&'static str],
    /// The rows that are read.
    pub input: &'static str,
    /// The rows that are written.
    pub output: &'static str,
}

/// A rule: its description, and how one use of it is made ready.
///
/// ```
/// use regather_connector_rules::{Catalogue, Definition, Description, Kind, Setup};
/// use regather_record::Mistakes;
///
/// struct Prefix;
///
/// impl Definition for Prefix {
///     fn describe(&self) -> Description {
///         let summary = "Puts the parameter before the value.";
///         Description { code: "PREFIX", kind: Kind::Field, parameter: "text", summary, example: None }
///     }
///
///     fn prepare(&self, setup: &mut Setup<'_>) -> Result<(), Mistakes> {
///         let prefix = setup.text()?;
///         setup.convert(move |value, out| Ok(out.extend([prefix.as_str(), value])));
///         Ok(())
///     }
/// }
///
/// let mut catalogue = Catalogue::default();
/// catalogue.add(Prefix);
/// ```
pub trait Definition: Send + Sync {
    /// Its code, its kind and its entry in the reference.
    fn describe(&self) -> Description;

    /// Checks the parameter, and tells `setup` what to do with each row.
    fn prepare(&self, setup: &mut Setup<'_>) -> Result<(), Mistakes>;
}

/// A built-in rule.
pub(crate) struct Declaration {
    pub(crate) code: &'static str,
    pub(crate) kind: Kind,
    pub(crate) parameter: &'static str,
    pub(crate) summary: &'static str,
    pub(crate) example: Example,
    pub(crate) prepare: fn(&mut Setup<'_>) -> Result<(), Mistakes>,
}

impl Definition for &Declaration {
    fn describe(&self) -> Description {
        let Declaration { code, kind, parameter, summary, example, .. } = **self;
        Description { code, kind, parameter, summary, example: Some(example) }
    }

    fn prepare(&self, setup: &mut Setup<'_>) -> Result<(), Mistakes> {
        (self.prepare)(setup)
    }
}

/// The rules that fields may name. By default these are the built-in ones.
#[derive(Clone)]
pub struct Catalogue(Vec<Arc<dyn Definition>>);

impl Default for Catalogue {
    fn default() -> Catalogue {
        let built_in = rules::ALL.iter().copied().flatten();
        Catalogue(built_in.map(|rule| Arc::new(rule) as Arc<dyn Definition>).collect())
    }
}

impl Catalogue {
    /// Adds a rule, in place of any with the same code.
    pub fn add(&mut self, rule: impl Definition + 'static) {
        self.0.retain(|known| !same_name(known.describe().code, rule.describe().code));
        self.0.push(Arc::new(rule));
    }

    /// Every rule's description.
    pub fn descriptions(&self) -> impl Iterator<Item = Description> {
        self.0.iter().map(|rule| rule.describe())
    }

    /// The rule with this code, ignoring case, spaces, hyphens and underscores.
    pub fn find(&self, code: &str) -> Option<&dyn Definition> {
        // Documents turn the hyphen of `VALIDATE - ADD` into a dash.
        let code = code.replace(['\u{2013}', '\u{2014}'], "-");
        self.0.iter().map(Arc::as_ref).find(|rule| same_name(rule.describe().code, &code))
    }
}

impl fmt::Debug for Catalogue {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.descriptions().map(|rule| rule.code)).finish()
    }
}
