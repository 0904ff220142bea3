//! One field of a connector.

use regather_record::Place;
use regather_record::settings::toml::Value;

use crate::{Rule, TextList};

regather_record::settings! {
    /// A value of each row: where it is read, its rules, and where it is written.
    pub struct Field {
        /// The column that is read. It is left out for a generated value.
        source: String,
        /// The column that is written. The default is `source`.
        destination: String,
        /// With `false`, rules can use the field but it is not written.
        transfer: bool,
        /// The code of a rule, such as `LOOKUP VALUE`.
        rule: String,
        /// The parameter of `rule`.
        parameter: Value,
        /// Several rules, each a table of `rule` and `parameter`.
        rules: Vec<Rule>,
        /// The table that rules look in: by default, the one that the column's foreign key refers
        /// to. Without a database it is a file, whose first column is the key.
        validating_table: String,
        /// Stored values and their labels in turn: `"0;No;1;Yes"`, or `[0, "No", 1, "Yes"]`.
        enum_list: TextList,
        /// Lets a null leave the stored value alone.
        ignore_nulls: bool,
    }
}

impl Field {
    /// A field that is read from this column.
    pub fn column(source: impl Into<String>) -> Field {
        Field::default().source(source)
    }

    /// A field that rules fill, and that is written to this column.
    pub fn generated(destination: impl Into<String>) -> Field {
        Field::default().destination(destination)
    }

    /// Adds a rule after those that it has.
    #[must_use]
    pub fn with(mut self, rule: Rule) -> Field {
        self.rules.get_or_insert_default().push(rule);
        self
    }

    /// The column that is written.
    pub fn name(&self) -> &str {
        self.destination.as_deref().or(self.source.as_deref()).unwrap_or_default()
    }

    /// What a finding calls it: the column as the input names it, if it is read.
    pub fn label(&self) -> &str {
        self.source.as_deref().unwrap_or(self.name())
    }

    /// Its rules in order, each with the place of its settings, given the field's own `place`.
    pub(crate) fn placed_rules(&self, place: &Place) -> Vec<(Rule, Place)> {
        let own = Rule { rule: self.rule.clone(), parameter: self.parameter.clone() };
        let own = (own != Rule::default()).then(|| (own, place.clone()));
        let listed = self.rules.iter().flatten().enumerate();
        let listed = listed.map(|(at, rule)| (rule.clone(), place.join("rules").join(at)));
        own.into_iter().chain(listed).collect()
    }
}
