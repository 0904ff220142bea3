//! The hash of the settings that decide which rows a register stores. When it changes, the
//! register's files must be captured again.

use std::collections::BTreeMap;

use regather_record::hash::{compute_digest, compute_text_digest};
use regather_record::pattern::DateFormat;
use regather_record::text;
use serde_json::{Value, json};

use crate::edition::Config;
use crate::{IdMatching, RegisterSettings};

/// A hash that state format 1 stored has no prefix.
const PREFIX: &str = "2:";

/// The capture settings in the order in which format 1 serialized them.
const FORMAT_1_SETTINGS: [&str; 18] = [
    "id_column",
    "id_expression",
    "id_context",
    "capture_method",
    "combine_files",
    "delete_where",
    "capture_reject_file_rule",
    "capture_reject_record_rule",
    "duplicate_record",
    "duplicate_order",
    "duplicate_attribute",
    "attribute_name_column",
    "attribute_value_column",
    "attribute_units_column",
    "association_target_column",
    "association_type_column",
    "connector",
    "column",
];

/// Everything that decides which rows a register stores.
pub(crate) struct CaptureInputs<'a> {
    pub(crate) config: &'a Config,
    /// The register's capture settings, with their defaults filled in.
    pub(crate) settings: &'a RegisterSettings,
    /// The JSON of the settings for reading and choosing rows.
    pub(crate) source: String,
    pub(crate) input_identifier: Option<&'a str>,
    /// Whether an expression uses `input_identifier`.
    pub(crate) uses_identifier: bool,
    /// The variables that the expressions use.
    pub(crate) variables: BTreeMap<String, String>,
    /// The host's functions that they call, with their versions.
    pub(crate) functions: BTreeMap<String, String>,
    pub(crate) has_expressions: bool,
    /// The formats by which `duplicate_order` parses dates.
    pub(crate) date_formats: &'a [DateFormat],
    /// The fields that `row_filter` and `duplicate_order` read with a decimal comma.
    pub(crate) decimal_comma_fields: [&'a [String]; 2],
}

/// The hash of a register's present settings, in each state format.
#[derive(Debug)]
pub(crate) struct CaptureHash {
    pub(crate) current: String,
    pub(crate) format_1: String,
}

impl CaptureInputs<'_> {
    pub(crate) fn compute_hash(&self) -> CaptureHash {
        let digest = compute_digest(&json!({
            "settings": self.settings,
            "source": self.source,
            "input_identifier": self.input_identifier.filter(|_| self.uses_identifier),
            "variables": self.variables,
            "functions": self.functions,
            "case_sensitive_ids": self.config.id_matching == IdMatching::Exact,
            "legacy_plus": self.config.legacy_plus && self.has_expressions,
            "date_formats": self.date_formats,
            "decimal_comma_fields": self.decimal_comma_fields,
        }));
        CaptureHash { current: format!("{PREFIX}{digest}"), format_1: self.compute_format_1_hash() }
    }

    /// Format 1 hashed JSON in field order, and found the variables by searching that JSON.
    fn compute_format_1_hash(&self) -> String {
        let settings = json!(self.settings);
        let entries: Vec<_> = FORMAT_1_SETTINGS
            .iter()
            .filter_map(|name| Some(format!("\"{name}\":{}", settings.get(name)?)))
            .collect();
        let settings = format!("{{{}}}", entries.join(","));
        let identifier =
            self.input_identifier.filter(|_| text::fold(&settings).contains("source.id"));
        let head = format!("[{settings},{},{}]", json!(self.source), json!(identifier));
        let folded_head = text::fold(&head);
        let mut variables = self.config.variables.clone();
        variables.retain(|name, _| {
            let name = text::fold(name);
            folded_head.contains(&format!("${name}")) || folded_head.contains(&format!("{name}]"))
        });
        let id_matching = match self.config.id_matching {
            IdMatching::IgnoreCase => "IgnoreCase",
            IdMatching::Exact => "Exact",
        };
        let legacy_plus = self.config.legacy_plus && self.has_expressions;
        let tail: [Value; 4] =
            [json!(variables), json!(self.functions), json!(id_matching), json!(legacy_plus)];
        compute_text_digest(&format!("[{head},{}]", tail.map(|value| value.to_string()).join(",")))
    }
}
