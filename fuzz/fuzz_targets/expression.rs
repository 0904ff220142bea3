//! A template compiles or is refused with a message, and every way to evaluate it agrees.
#![no_main]

use std::sync::{Arc, LazyLock};

use regather::expr::{Environment, Inputs, Scratch};
use regather::jiff::ZonedDateTime;
use regather::reader::Cell;

const ROW: [(&str, &str); 6] = [
    ("A", " P-101 é "),
    ("B", "-12.50"),
    ("D", "2024-02-29T23:59:59"),
    ("E", ""),
    ("L", "b;a;ß;10"),
    ("M", "79228162514264337593543950335"),
];

static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(Environment::default);
static NOW: LazyLock<ZonedDateTime> = LazyLock::new(regather_fuzz::clock);

struct Sample;

impl<'a> Inputs<'a> for Sample {
    fn field(&self, position: usize) -> Cell<'a> {
        Cell::Text(ROW[position].1)
    }

    fn now(&self) -> Option<&ZonedDateTime> {
        Some(&NOW)
    }
}

libfuzzer_sys::fuzz_target!(|source: &str| {
    let template = match ENVIRONMENT.compile(source) {
        Ok(template) => template,
        Err(error) => return assert!(!error.render().is_empty()),
    };
    let bound = template.bind(&Arc::new(ROW.iter().map(|(name, _)| *name).collect()));
    let (mut scratch, mut written) = (Scratch::default(), String::new());
    let value = bound.eval(&Sample, &mut scratch).ok();
    let wrote = bound.write(&Sample, &mut scratch, &mut written).ok();
    assert_eq!(value.map(|value| value.to_string()), wrote.map(|_| written));
});
