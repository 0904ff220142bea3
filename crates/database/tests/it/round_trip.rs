//! Random values in every column type: each reads back equal, or is reported.
//!
//! A generator picks a value first and then a spelling of it, so the expected text never comes
//! from the converter.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use regather_database::{Action, Assignment, ConversionOptions, Converted, Load, Step};
use regather_record::{Batch, Cell, CellKind};

use crate::sandbox::Sandbox;

in_both!(value_reads_back_equal_or_is_reported_on_every_path);

#[derive(Clone, Debug)]
struct Sample {
    text: String,
    /// What the column's `read_sql` must return. `None` for text that is no value of the type.
    expected: Option<String>,
}

type Samples = BoxedStrategy<Sample>;

fn create_sample(text: impl Into<String>, expected: impl Into<String>) -> Sample {
    Sample { text: text.into(), expected: Some(expected.into()) }
}

/// Mixes `invalid` texts into `valid` samples.
fn mix(
    valid: impl Strategy<Value = Sample> + 'static,
    invalid: &'static [&'static str],
) -> Samples {
    let invalid = select(invalid).prop_map(|text| Sample { text: text.into(), expected: None });
    prop_oneof![6 => valid, 1 => invalid].boxed()
}

fn generate_numbers() -> Samples {
    let limits = &[
        "0",
        "32767",
        "32768",
        "2147483647",
        "2147483648",
        "16777217",
        "9007199254740993",
        "9223372036854775807",
        "9223372036854775808",
        "999",
        "1200",
    ][..];
    let integers = prop_oneof![
        4 => "[1-9][0-9]{0,3}",
        1 => "[1-9][0-9]{4,44}",
        2 => select(limits).prop_map(String::from),
    ];
    let fractions = prop_oneof![4 => "", 3 => "[0-9]{0,2}[1-9]", 1 => "[0-9]{10,35}[1-9]"];
    let valid = (any::<bool>(), integers, fractions, 0..5).prop_map(
        |(is_negative, integer, fraction, spelling)| {
            let sign =
                if is_negative && (integer != "0" || !fraction.is_empty()) { "-" } else { "" };
            let magnitude = format!("{integer}.{fraction}").trim_suffix('.').to_owned();
            let text = match spelling {
                0 => format!("{sign}00{integer}.{fraction}00"),
                1 => format!("{sign}{integer}{fraction}e-{}", fraction.len()),
                _ => format!("{sign}{magnitude}"),
            };
            create_sample(text, format!("{sign}{magnitude}"))
        },
    );
    mix(valid, &["n/a", "2,4", "1,250", "0x1F", "1_000", "1e", "--1", "1.2.3", "85%", "true"])
}

fn generate_booleans() -> Samples {
    let pairs = &[("true", "1"), ("No", "0"), ("Y", "1"), ("f", "0"), ("ON", "1"), ("0", "0")][..];
    let valid = select(pairs).prop_map(|(text, expected)| create_sample(text, expected));
    mix(valid, &["2", "tr", "-1", "maybe"])
}

/// A time of day: a spelling, and `HH:MM:SS.fffffffff`.
fn generate_clocks() -> impl Strategy<Value = (String, String)> {
    let fractions = prop_oneof![3 => "", 2 => "[0-9]{1,3}", 1 => "[0-9]{4,9}", 1 => "9{7}"];
    let clock = (0..24, 0..60, 0..60, fractions, any::<bool>());
    let clock = clock.prop_map(|(hour, minute, second, fraction, is_twelve_hour)| {
        let rest = format!("{minute:02}:{second:02}.{fraction}").trim_suffix('.').to_owned();
        let text = if is_twelve_hour {
            format!("{}:{rest} {}", (hour + 11) % 12 + 1, if hour < 12 { "AM" } else { "PM" })
        } else {
            format!("{hour:02}:{rest}")
        };
        (text, format!("{hour:02}:{minute:02}:{second:02}.{fraction:0<9}"))
    });
    prop_oneof![3 => clock, 1 => Just(("00:00".into(), "00:00:00.000000000".into()))]
}

const INVALID_TEMPORALS: &[&str] =
    &["now", "today", "epoch", "tomorrow", "allballs", "03/04/21", "2021-02-30", "25:00", "45385"];

fn generate_times() -> Samples {
    mix(generate_clocks().prop_map(|(text, clock)| create_sample(text, clock)), INVALID_TEMPORALS)
}

fn generate_timestamps() -> Samples {
    const MONTHS: [&str; 12] =
        ["Jan", "FEB", "mar", "Apr", "May", "June", "Jul", "Aug", "Sept", "Oct", "Nov", "Dec"];
    let parts = (1950..2045, 1..=12_usize, 1..=28, 0..4, proptest::option::of(generate_clocks()));
    let valid = parts.prop_map(|(year, month, day, spelling, clock)| {
        let iso = format!("{year}-{month:02}-{day:02}");
        let date = match spelling {
            0 => format!("{day:02}-{}-{:02}", MONTHS[month - 1], year % 100),
            1 => format!("{day}.{month}.{year}"),
            _ => iso.clone(),
        };
        match clock {
            Some((text, clock)) => {
                create_sample(format!("{date} {text}"), format!("{iso} {clock}"))
            }
            None => create_sample(date, format!("{iso} 00:00:00.000000000")),
        }
    });
    mix(valid, INVALID_TEMPORALS)
}

fn generate_instants() -> Samples {
    let valid = (0..24, -12..=12, 0..60).prop_map(|(hour, offset, minute): (i32, i32, i32)| {
        let utc_hours = 15 * 24 + hour - offset;
        create_sample(
            format!("2024-03-15T{hour:02}:{minute:02}:00{offset:+03}:00"),
            format!("2024-03-{} {:02}:{minute:02}:00.000000000", utc_hours / 24, utc_hours % 24),
        )
    });
    prop_oneof![valid, generate_timestamps()].boxed()
}

/// Expects the months, days and milliseconds.
fn generate_intervals() -> Samples {
    let parts = (0..30, -40..40, 0..100, 0..60, select(&[0, 0, 250][..]), any::<bool>());
    let valid = parts.prop_map(|(months, days, hours, seconds, milliseconds, is_iso)| {
        let text = if is_iso {
            format!("P{months}M{days}DT{hours}H{seconds}.{milliseconds:03}S")
        } else {
            format!("{months} months {days} days {hours}:00:{seconds:02}.{milliseconds:03}")
        };
        let time: i32 = (hours * 3600 + seconds) * 1000 + milliseconds;
        create_sample(text, format!("{months} {days} {time}"))
    });
    mix(valid, &["10", "soon", "1:75"])
}

fn generate_texts() -> Samples {
    let texts = prop_oneof![
        "[a-zß😀'\"\\\\\t,{}]{1,6} {0,2}",
        "'?[-+]?[0-9]{1,4}(\\.[0-9]{0,2})?(E[0-9])?",
        "[0-9]{18,22}",
        "é{30,34}",
        "a\0b",
    ];
    texts.prop_map(|text| create_sample(&text, &text)).boxed()
}

/// Expects hexadecimal digits.
fn generate_bytes() -> Samples {
    let valid = "([0-9a-fA-F]{2}){0,12}"
        .prop_map(|digits| create_sample(format!("\\x{digits}"), digits.to_lowercase()));
    mix(prop_oneof![4 => valid, 1 => Just(create_sample("\\101", "5c313031"))], &["\\x1", "\\xzz"])
}

fn generate_uuids() -> Samples {
    let pattern = "[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}";
    let valid = (pattern, 0..3).prop_map(|(uuid, spelling)| match spelling {
        0 => create_sample(uuid.to_uppercase(), uuid),
        1 => create_sample(format!("{{{}}}", uuid.replace('-', "")), uuid),
        _ => create_sample(&uuid, &uuid),
    });
    mix(valid, &["a0eebc99", "g0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"])
}

/// Arrays of `elements`, which are expected joined by `|`.
fn generate_arrays(elements: Samples) -> Samples {
    let to_array = |elements: Vec<Sample>| {
        let quote = |element: &Sample| {
            format!("\"{}\"", element.text.replace('\\', "\\\\").replace('"', "\\\""))
        };
        let expected: Option<Vec<_>> =
            elements.iter().map(|element| element.expected.clone()).collect();
        Sample {
            text: format!("{{{}}}", Vec::from_iter(elements.iter().map(quote)).join(", ")),
            expected: expected.map(|expected| expected.join("|")),
        }
    };
    mix(proptest::collection::vec(elements, 1..3).prop_map(to_array), &["a;b", "[1]"])
}

fn generate_literals(valid: &'static [&'static str], invalid: &'static [&'static str]) -> Samples {
    mix(select(valid).prop_map(|text| create_sample(text, text)), invalid)
}

/// Declared types, SQL that reads the column `v` in the expected form, and the values to load.
type ColumnCase = (&'static [&'static str], String, Samples);

fn get_postgres_cases() -> Vec<ColumnCase> {
    const NUMBER: &str = "trim_scale(v::text::numeric)::text";
    const TIMESTAMP: &str = "to_char(v, 'YYYY-MM-DD HH24:MI:SS.US000')";
    const INTERVAL: &str = "concat_ws(' ', extract(year FROM v) * 12 + extract(month FROM v), \
        extract(day FROM v), round(extract(epoch FROM v - date_trunc('day', v)) * 1000))";
    let each =
        |read_sql: &str| format!("(SELECT string_agg({read_sql}, '|') FROM unnest(v) AS e (v))");
    let numbers = &[
        "smallint",
        "integer",
        "bigint",
        "numeric",
        "numeric(4,1)",
        "numeric(30,20)",
        "numeric(3,-2)",
        "real",
        "double precision",
        "price",
    ];
    let json = generate_literals(&["{\"a\": [1, \"é\"]}", "null", "1.50"], &["{a}", "yes", "[1"]);
    vec![
        (numbers, NUMBER.into(), generate_numbers()),
        (&["money"], "trim_scale(v::numeric)::text".into(), generate_numbers()),
        (&["boolean"], "v::int".into(), generate_booleans()),
        (&["date", "timestamp", "timestamp(0)"], TIMESTAMP.into(), generate_timestamps()),
        (&["timestamptz", "timestamptz(2)"], TIMESTAMP.into(), generate_instants()),
        (
            &["time", "time(1)", "timetz"],
            "to_char(v::time, 'HH24:MI:SS.US000')".into(),
            generate_times(),
        ),
        (&["interval", "interval(0)"], INTERVAL.into(), generate_intervals()),
        (&["text", "varchar(4)", "name"], "v::text".into(), generate_texts()),
        (&["char(4)"], "v::text".into(), generate_literals(&["a", "éééé"], &["abcde"])),
        (&["bytea"], "encode(v, 'hex')".into(), generate_bytes()),
        (&["uuid"], "v::text".into(), generate_uuids()),
        (&["json", "jsonb"], "v::text".into(), json),
        (&["mood"], "v::text".into(), generate_literals(&["good", "bad"], &["GOOD", "1"])),
        (&["integer[]", "price[]"], each(NUMBER), generate_arrays(generate_numbers())),
        (&["timestamp[]"], each(TIMESTAMP), generate_arrays(generate_timestamps())),
        (&["varchar(6)[]"], each("v"), generate_arrays(generate_texts())),
    ]
}

fn get_sqlite_cases() -> Vec<ColumnCase> {
    // Pads an ISO time, which starts after `start` characters, to nine digits of a second.
    let pad = |start: usize| {
        let template = format!("'{} 00:00:00.000000000'", "-".repeat(10));
        let skipped = 11 - start;
        format!("replace(v, 'T', ' ') || substr({template}, length(v) + {skipped} + 1)")
    };
    let numbers =
        &["INTEGER", "NUMERIC", "DECIMAL(8,2)", "REAL", "INT) STRICT --", "REAL) STRICT --"];
    let texts = &["TEXT", "VARCHAR(4)", "STRING", "", "BLOB", "ANY", "ANY) STRICT --", "POINT"];
    vec![
        (numbers, "v".into(), generate_numbers()),
        (&["BOOLEAN"], "v + 0".into(), generate_booleans()),
        (&["DATE", "DATETIME"], pad(11), generate_timestamps()),
        (&["TIME"], pad(0), generate_times()),
        (texts, "v".into(), generate_texts()),
        (&["BLOB) STRICT --"], "lower(hex(v))".into(), generate_bytes()),
    ]
}

/// Converts `samples`, loads them on each path, and compares what is stored.
fn assert_round_trip(sandbox: &Sandbox, declared: &str, read_sql: &str, samples: &[Sample]) {
    let mut connection = sandbox.connect();
    connection.begin().unwrap();
    let ending = if declared.ends_with("--") { "" } else { ")" };
    connection
        .execute(&format!("CREATE TABLE t (id INTEGER PRIMARY KEY, v {declared}{ending}"))
        .unwrap();
    let relation = Arc::new(connection.relation("t").unwrap().unwrap());
    let converter = relation.get_converter(1);
    let options = ConversionOptions::new(2027);
    let mut rows = Batch::default();
    let mut outcomes = Vec::new();
    for (index, sample) in samples.iter().enumerate() {
        let mut out = String::new();
        let Ok(outcome) = converter.convert(&sample.text, CellKind::Text, &options, &mut out)
        else {
            continue;
        };
        assert!(sample.expected.is_some(), "{declared} accepts {sample:?}");
        let key_outcome = converter.clone().into_key().convert(
            &sample.text,
            CellKind::Text,
            &options,
            &mut String::new(),
        );
        assert_eq!(key_outcome.is_err(), outcome == Converted::Rounded, "{declared} {sample:?}");
        let value = if outcome == Converted::Unchanged { &sample.text } else { &out };
        rows.push_row(0, 0, [Cell::Text(&index.to_string()), Cell::Text(value)]);
        outcomes.push(outcome);
    }
    assert!(rows.len() >= samples.len() / 10, "{declared} accepts only {} values", rows.len());

    let assignments = |column| vec![Assignment::new(column, column)];
    let step = Step::new(relation, Action::Upsert, assignments(0), assignments(1));
    let mut results = Vec::new();
    // Rows are new in the first round and stored in the second, on each path.
    for (is_bulk, reset) in [true, false].into_iter().flat_map(|is_bulk| {
        ["DELETE FROM t", "UPDATE t SET v = NULL"].map(|reset| (is_bulk, reset))
    }) {
        connection.execute(reset).unwrap();
        let mut load = Load::new(vec![step.clone()]);
        let refused: Vec<usize> = if is_bulk {
            connection.load(&mut load, &rows).unwrap().iter().map(|refusal| refusal.row).collect()
        } else {
            let is_refused =
                |&row: &usize| connection.load_row(&load, &rows.row(row)).unwrap().is_err();
            (0..rows.len()).filter(is_refused).collect()
        };
        assert_eq!(refused, [0; 0], "{declared}: {:?}", rows.row(refused[0]).cell(1));
        results.push(
            connection.query(&format!("SELECT id, {read_sql} FROM t ORDER BY id"), &[]).unwrap(),
        );
    }
    assert!(results.iter().all(|result| *result == results[0]), "{declared}: {results:?}");
    assert_eq!(results[0].len(), outcomes.len());
    for (stored, outcome) in results[0].iter().zip(outcomes) {
        let sample = &samples[stored[0].as_ref().unwrap().parse::<usize>().unwrap()];
        let is_equal = stored[1] == sample.expected;
        assert_eq!(is_equal, outcome != Converted::Rounded, "{declared}: {sample:?} {stored:?}");
    }
}

fn value_reads_back_equal_or_is_reported_on_every_path(sandbox: &Sandbox) {
    let cases = if sandbox.is_postgres() {
        sandbox.execute(
            "CREATE DOMAIN price AS numeric(8,2); CREATE TYPE mood AS ENUM ('good', 'bad')",
        );
        get_postgres_cases()
    } else {
        get_sqlite_cases()
    };
    let config = Config { rng_seed: RngSeed::Fixed(11), ..Config::default() };
    let mut runner = TestRunner::new(config);
    let sample_count = if sandbox.is_postgres() { 80 } else { 400 };
    for (declarations, read_sql, strategy) in cases {
        for declared in declarations {
            let generate = |_| strategy.new_tree(&mut runner).unwrap().current();
            let samples = Vec::from_iter((0..sample_count).map(generate));
            assert_round_trip(sandbox, declared, &read_sql, &samples);
        }
    }
}
