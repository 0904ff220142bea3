//! Tests of the expression language through its public API.
#![allow(clippy::unwrap_used, reason = "the helpers of tests may fail loudly too")]

mod api;
mod cases;
mod limits;
mod oracle;
mod properties;
mod reference;
mod regex_dialects;

use std::sync::{Arc, LazyLock};

use jiff::ZonedDateTime;
use proptest::test_runner::{Config, RngSeed};
use regather_expr::{Environment, Inputs, Scratch, Value};
use regather_record::Cell;

static NOW: LazyLock<ZonedDateTime> =
    LazyLock::new(|| "2027-03-04T06:06:07+01:00[+01:00]".parse().unwrap());

/// Makes a property test try the same `case_count` inputs on every run.
fn build_seeded_config(case_count: u32) -> Config {
    Config {
        cases: case_count,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Cells, and a clock.
struct Sample<'a>(Vec<Cell<'a>>);

impl<'a> Inputs<'a> for Sample<'a> {
    fn field(&self, position: usize) -> Cell<'a> {
        self.0[position]
    }

    fn now(&self) -> Option<&ZonedDateTime> {
        Some(&NOW)
    }
}

/// A template's value on a row, or the message of its error.
fn eval_on(template: &str, row: &[(&str, Cell)]) -> Result<Value<'static>, String> {
    let columns = Arc::new(row.iter().map(|(name, _)| *name).collect());
    let inputs = Sample(row.iter().map(|(_, cell)| *cell).collect());
    let bound =
        Environment::default().compile(template).map_err(|error| error.to_string())?.bind(&columns);
    let value = bound.eval(&inputs, &mut Scratch::default());
    value.map(Value::into_owned).map_err(|error| error.to_string())
}
