use regather_library::{Notation, Unit};
use regather_record::pattern::DecimalSeparator;

use crate::library;

const LIBRARY: &str = r#"
[attribute]
pressure = { measure = "pressure", unit = "bar" }
temperature = { measure = "temperature", unit = "degC" }
power.measure = "power"
watts = { measure = "power", type = "integer", unit = "W" }
count = { type = "integer", values = ["01", 2.0] }
spare.type = "boolean"
day.type = "date"
stamp.type = "datetime"
status = { list = "statuses", values = "Lost" }
code.pattern = '[A-Z]\d|x'
[list]
statuses = ["Design", "Installed"]
[measure]
pressure = { bar.factor = 1e5, kPa = { factor = 1000, aliases = "kilopascal" }, psi.factor = 6894.757293168, barg = {} }
power = { W.factor = 1, mW.factor = 0.001, MW.factor = 1e6, kW.factor = 1000 }
[measure.temperature]
K.factor = 1
degC.offset = 273.15
degF = { factor = "5/9", offset = 255.3722222222222 }
"#;

fn settle_under(notation: Notation<'_>, attribute: &str, value: &str, unit: &str) -> String {
    let (library, mut out) = (library(LIBRARY), String::new());
    let attribute = library.find_attribute(attribute, None).unwrap();
    match attribute.settle(value, unit, &notation, &mut out) {
        Err(invalid) => format!("{out}{invalid}"),
        Ok(settled) => {
            let value = if settled.rewritten { &out } else { value };
            match settled.unit {
                Unit::None => value.to_owned(),
                Unit::Known(known) => format!("{value} {known}"),
                Unit::Unknown => format!("{value} {unit}?"),
                Unit::Unchecked => format!("{value} ({unit})"),
            }
        }
    }
}

fn check(cases: &[[&str; 4]]) {
    for [attribute, value, unit, expected] in cases {
        assert_eq!(settle_under(Notation::new(2027), attribute, value, unit), *expected);
    }
}

#[test]
fn units_match_exactly_and_then_ignoring_case_if_only_one_fits() {
    check(&[
        ["power", "5", "mW", "5 mW"],
        ["power", "5", "MW", "5 MW"],
        ["power", "5", "mw", "5 mw?"],
        ["power", "about 5", "KW", "about 5 kW"],
        ["power", "", "kW", ""],
        ["code", "5", "kg", "5 (kg)"],
    ]);
}

#[test]
fn case_is_ignored_unless_it_tells_milli_from_mega() {
    let has_unit = |listed: &str, written: &str| {
        let library = library(&format!("measure.quantity.'{listed}' = {{}}"));
        library.find_measure("quantity").unwrap().has_unit(written)
    };
    for (first, second) in [
        ("MW", "mW"),
        ("MW", "mw"),
        ("MPa", "mPa"),
        ("mPa", "MPA"),
        ("mA", "MA"),
        ("mm", "Mm"),
        ("MWh/a", "mwh/a"),
        ("J/MΩ", "J/mΩ"),
    ] {
        assert!(!has_unit(first, second) && !has_unit(second, first), "{first} and {second}");
    }
    for (first, second) in [
        ("mm", "MM"),
        ("kPa", "KPA"),
        ("mbar", "MBAR"),
        ("MPa", "MPA"),
        ("m3/h", "M3/H"),
        ("min", "Min"),
        ("megawatt", "Megawatt"),
        ("mmHg", "MMHG"),
    ] {
        assert!(has_unit(first, second) && has_unit(second, first), "{first} and {second}");
    }
}

#[test]
fn patterns_have_their_dotnet_meaning() {
    let library = library(
        "attribute.code.pattern = '[A-Z-[IO]]'
         naming.tag.elements = [{ pattern = '[A-Z-[IO]]' }]",
    );
    let attribute = &library.attributes()[0];
    assert!(attribute.fits_pattern("A") && !attribute.fits_pattern("I"));
    let is_resolved = |id| library.resolve_id(id, None, &mut String::new());
    assert!(is_resolved("a") && !is_resolved("o"));
}

#[test]
fn conversions_round_to_twelve_digits() {
    check(&[
        ["pressure", "1,250.5", "Kilopascal", "12.505 bar"],
        ["pressure", "100", "psi", "6.89475729317 bar"],
        ["pressure", "123456789012500000", "kPa", "1234567890130000 bar"],
        ["pressure", "1.23456789012345", "bar", "1.23456789012345 bar"],
        ["pressure", "-0", "kPa", "0 bar"],
        ["temperature", "300", "K", "26.85 degC"],
        ["temperature", "32", "degF", "0 degC"],
        ["temperature", "-40", "degF", "-40 degC"],
        ["temperature", "100", "degF", "37.7777777778 degC"],
        ["watts", "1.5", "kW", "1500 W"],
    ]);
}

#[test]
fn what_cannot_be_converted_is_invalid() {
    check(&[
        ["watts", "1", "mW", "`1` mW is not a whole number of W"],
        [
            "watts",
            "1e27",
            "MW",
            "`1e27` cannot be converted from MW to W: the result is too large or too small",
        ],
        [
            "pressure",
            "1",
            "barg",
            "`1` cannot be converted from barg to bar: both units need a `factor` in the library",
        ],
    ]);
}

#[test]
fn typed_values_are_published_in_one_form() {
    check(&[
        ["count", "+0008.0", "", "8"],
        ["count", "8.5", "", "`8.5` is not a whole number"],
        ["count", " ", "", ""],
        ["spare", "Y", "", "true"],
        ["day", "31 Jan 2024", "", "2024-01-31"],
        ["day", "2024-01-31T10:30:00", "", "2024-01-31"],
        ["stamp", "31.01.2024", "", "2024-01-31T00:00:00"],
        ["status", "INSTALLED", "", "Installed"],
        ["status", "lost", "", "Lost"],
        ["status", "scrapped", "", "scrapped"],
    ]);
}

#[test]
fn an_ambiguous_value_needs_the_partys_notation() {
    let plain = Notation::new(2027);
    assert!(settle_under(plain, "pressure", "12,5", "kPa").contains("decimal_separator"));
    assert!(settle_under(plain, "day", "03/04/2024", "").contains("date_format"));
    let comma = Notation { decimal_separator: Some(DecimalSeparator::Comma), ..plain };
    assert_eq!(settle_under(comma, "pressure", "12,5", "kPa"), "0.125 bar");
}

#[test]
fn lists_hold_published_values_and_patterns_match_whole_ones() {
    let library = library(LIBRARY);
    let attribute = |id| library.find_attribute(id, None).unwrap();
    assert_eq!(attribute("count").values(), ["1", "2"]);
    assert_eq!(
        ["A1", "x", "A12", "xx"].map(|it| attribute("code").fits_pattern(it)),
        [true, true, false, false]
    );
    assert!(attribute("code").is_plain() && !attribute("status").is_plain());
}
