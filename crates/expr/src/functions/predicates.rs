//! Functions that ask what a value is.

use super::Body::Plain;
use crate::datum::Datum;

family! { "Tests":
    /// Whether the value is other than null, empty text or an empty list.
    isSet("value") => Plain(|_, arguments| Ok(Datum::Bool(!arguments[0].is_unset())));
    "@Tag.isSet" => "true";
    "''.isSet" => "false";

    /// Whether the value is null, empty text or an empty list.
    isUnset | isEmpty("value") => Plain(|_, arguments| Ok(Datum::Bool(arguments[0].is_unset())));
    "@Missing.isUnset" => "true";
    "0.isUnset" => "false";

    /// Whether the value is true or the text `true`.
    isTrue("value") => Plain(|_, arguments| Ok(Datum::Bool(flag(arguments[0]) == Some(true))));
    "'TRUE'.isTrue" => "true";
    "'yes'.isTrue" => "false";

    /// Whether the value is unset, false or the text `false`.
    isFalse("value") => Plain(|_, arguments| Ok(Datum::Bool(flag(arguments[0]) == Some(false))));
    "''.isFalse" => "true";
    "'no'.isFalse" => "false";
}

fn flag(datum: Datum<'_>) -> Option<bool> {
    match datum {
        Datum::Bool(flag) => Some(flag),
        Datum::Text(text) if text.eq_ignore_ascii_case("true") => Some(true),
        Datum::Text(text) if text.eq_ignore_ascii_case("false") => Some(false),
        other => other.is_unset().then_some(false),
    }
}
