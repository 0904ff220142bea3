//! A rule and its parameter, by code or as a typed value.

use regather_record::settings::toml::{Table, Value};

regather_record::settings! {
    /// One use of a rule.
    ///
    /// ```
    /// use regather_connector_rules::Rule;
    ///
    /// assert_eq!(Rule::lookup_value("name"), Rule::by_code("LOOKUP VALUE").parameter("name"));
    /// ```
    pub struct Rule {
        /// The rule's code. Case, spaces, hyphens and underscores are ignored.
        rule: String,
        /// What the rule needs: text, an array or a table.
        parameter: Value,
    }
}

fn table<'a, V: Into<Value>>(entries: impl IntoIterator<Item = (&'a str, V)>) -> Value {
    let entries = entries.into_iter().map(|(name, value)| (name.to_owned(), value.into()));
    Value::Table(entries.collect::<Table>())
}

/// Separates the items of a list parameter that is written as text.
pub(crate) const LIST_SEPARATOR: char = '|';

/// Returns text if it would be split into the same `items`, and otherwise an array. Stored digests
/// of settings cover the text form, so an array would make every loaded file outdated.
fn encode_list<'a>(items: impl IntoIterator<Item = &'a str>) -> Value {
    let items = Vec::from_iter(items);
    if items.iter().any(|item| item.contains(LIST_SEPARATOR)) {
        items.into()
    } else {
        items.join(&LIST_SEPARATOR.to_string()).into()
    }
}

macro_rules! constructors {
    ($($(#[$doc:meta])+ $name:ident($($argument:ident: $type:ty),*) = $code:literal $(, $parameter:expr)?;)*) => {
        impl Rule {$(
            $(#[$doc])+
            #[allow(clippy::extra_unused_lifetimes, reason = "only the rules with lists use it")]
            pub fn $name<'a>($($argument: $type),*) -> Rule {
                Rule::by_code($code)$(.parameter($parameter))?
            }
        )*}
    };
}

impl Rule {
    /// The rule with this code, which may be a host's own.
    pub fn by_code(code: impl Into<String>) -> Rule {
        Rule::default().rule(code)
    }
}

constructors! {
    /// Does nothing.
    none() = "NONE";
    /// Sets the field.
    set_value(value: &str) = "SET VALUE", value;
    /// Sets the field if it is null.
    set_value_if_null(value: &str) = "SET VALUE IF NULL", value;
    /// Sets today's date: ISO, unless [`Rule::parameter`] gives a pattern.
    set_current_date() = "SET CURRENT DATE";
    /// Sets the time: ISO, unless [`Rule::parameter`] gives a pattern.
    set_current_time() = "SET CURRENT TIME";
    /// Sets the row's ordinal.
    set_record_number() = "SET RECORD NUMBER";
    /// Sets the value of a variable.
    set_config_value(variable: &str) = "SET CONFIG VALUE", variable;
    /// Reads a date by a Java pattern, or on export writes it.
    convert_to_date(pattern: &str) = "CONVERT TO DATE", pattern;
    /// Turns a label of the field's `enum_list` into its stored value, or on export the reverse.
    convert_enumeration_list_value() = "CONVERT ENUMERATION LIST VALUE";
    /// Replaces the first of a pair by the second. Other values stay only with `preserve_unmapped`.
    convert_enumerated_param_value(
        pairs: impl IntoIterator<Item = (&'a str, &'a str)>,
        preserve_unmapped: bool
    ) = "CONVERT ENUMERATED PARAM VALUE",
        table([("enumList", table(pairs)), ("preserveUnmapped", preserve_unmapped.into())]);
    /// Writes a number by a Java pattern.
    convert_number_to_text(pattern: &str) = "CONVERT NUMBER TO TEXT", pattern;
    /// Reads a number by a Java pattern.
    convert_text_to_number(pattern: &str) = "CONVERT TEXT TO NUMBER", pattern;
    /// Joins parts, of which `?name?` and `?position?` are fields.
    concatenate(parts: impl IntoIterator<Item = &'a str>) = "CONCATENATE", encode_list(parts);
    /// Sets the value of a template.
    expression(template: &str) = "EXPRESSION", template;
    /// Cuts the value, and gives the parts to other fields.
    split_delimited(delimiter: &str, into: impl IntoIterator<Item = &'a str>) = "SPLIT DELIMITED",
        table([("delimiter", Value::from(delimiter)), ("into", Vec::from_iter(into).into())]);
    /// Multiplies by the factor of the unit that another field holds.
    convert_units(unit_field: &str, factors: impl IntoIterator<Item = (&'a str, f64)>) =
        "CONVERT UNITS", table([("unit_field", unit_field.into()), ("factors", table(factors))]);
    /// Takes the key of the validating row whose `column` has the value, or on export the reverse.
    lookup_value(column: &str) = "LOOKUP VALUE", column;
    /// Finds a validating row and copies from it. Each pair is a column and a field.
    populate_transaction(
        matching: impl IntoIterator<Item = (&'a str, &'a str)>,
        copy: impl IntoIterator<Item = (&'a str, &'a str)>
    ) = "POPULATE TRANSACTION", table([("match", table(matching)), ("copy", table(copy))]);
    /// Marks the field for [`Rule::skip_if_not_unique`].
    identity() = "IDENTITY";
    /// Sets the value when every identity field equals that of the row before.
    skip_if_not_unique(value: &str) = "SKIP IF NOT UNIQUE", value;
    /// Leaves the field unwritten.
    skip_field() = "SKIP FIELD";
    /// Leaves the field unwritten when the validating table lacks its value.
    validate_skip() = "VALIDATE - SKIP";
    /// Skips the row when the validating table lacks the value.
    validate_skip_record() = "VALIDATE - SKIP", "SkipRecord";
    /// Drops the fields that break the table's types or lengths, and sets the reasons.
    asset_validation() = "ASSET VALIDATION";
    /// Skips the row when the field is null or one of these.
    skip_record_if_null_or_equals(values: impl IntoIterator<Item = &'a str>) =
        "SKIP RECORD IF NULL OR EQUALS", encode_list(values);
    /// Skips the row unless the field is one of these.
    skip_record_if_not_equals(values: impl IntoIterator<Item = &'a str>) =
        "SKIP RECORD IF NOT EQUALS", encode_list(values);
    /// Adds or updates the validating row. Each pair is another column and its field.
    populate_table(columns: impl IntoIterator<Item = (&'a str, &'a str)>) =
        "POPULATE TABLE", table(columns);
    /// Adds the validating row if it is missing. Each pair is another column and its field.
    validate_add(columns: impl IntoIterator<Item = (&'a str, &'a str)>) =
        "VALIDATE - ADD", table(columns);
    /// Adds the value to the stored one.
    add() = "ADD";
}
