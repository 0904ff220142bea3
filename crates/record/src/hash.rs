//! Digests of settings that stay the same from one release to the next.

use serde::Serialize;
use serde_json::Value;
use twox_hash::XxHash3_128;

/// The JSON of `value` with the keys of every object sorted, so that it does not depend on the
/// order of a struct's fields or on serde_json's `preserve_order` feature.
///
/// A table of [settings](crate::settings!) is serialized under its documented names and omits what
/// is unset, so adding a setting changes no existing result.
pub fn to_canonical_json(value: &impl Serialize) -> String {
    // Serialization fails only for a map whose keys are not text or numbers; settings have none.
    let mut json = serde_json::to_value(value).unwrap_or(Value::Null);
    json.sort_all_objects();
    json.to_string()
}

/// The XXH3-128 of [`to_canonical_json`], as 32 hexadecimal digits.
///
/// ```
/// use regather_record::hash::compute_digest;
/// use serde_json::json;
///
/// assert_eq!(compute_digest(&json!({"a": 1, "b": 2})), compute_digest(&json!({"b": 2, "a": 1})));
/// assert_ne!(compute_digest(&json!({"a": 1})), compute_digest(&json!({"a": 2})));
/// ```
pub fn compute_digest(value: &impl Serialize) -> String {
    compute_text_digest(&to_canonical_json(value))
}

/// The XXH3-128 of `text`, as 32 hexadecimal digits.
pub fn compute_text_digest(text: &str) -> String {
    format!("{:032x}", XxHash3_128::oneshot(text.as_bytes()))
}
