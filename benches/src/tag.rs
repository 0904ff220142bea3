//! The plant's tags: their IDs, their order in each list, and the chance behind their values.

use std::fmt;

use fastrand::Rng;
use twox_hash::XxHash3_64;

use crate::{Issue, Plant, Shape};

/// Each kind of equipment: its letters in an ID, and the design office's name for it.
const KINDS: [(&str, &str); 10] = [
    ("P", "PUMP, CENTRIFUGAL"),
    ("HV", "MANUAL VALVE"),
    ("CV", "CONTROL VALVE"),
    ("PSV", "RELIEF VALVE"),
    ("PT", "PRESSURE TX"),
    ("TT", "TEMPERATURE TX"),
    ("FT", "FLOW TX"),
    ("E", "EXCHANGER"),
    ("V", "VESSEL"),
    ("M", "MOTOR"),
];
const SYSTEMS: u64 = 90;
const LONG_PREFIX: &str = "NORTHERN-TERMINAL/PHASE-2/TRAIN-A/PROCESS-PLANT/";

#[derive(Clone, Copy)]
pub(crate) struct Tag {
    pub(crate) number: u64,
    shape: Shape,
}

impl Tag {
    pub(crate) fn system(self) -> u64 {
        10 + self.number % SYSTEMS
    }

    fn kind(self) -> (&'static str, &'static str) {
        KINDS[(self.number / SYSTEMS) as usize % KINDS.len()]
    }

    pub(crate) fn class(self) -> &'static str {
        self.kind().1
    }

    pub(crate) fn sequence(self) -> u64 {
        1 + self.number / SYSTEMS / KINDS.len() as u64
    }

    /// The ID as the parties other than the design office write it.
    pub(crate) fn informal(self) -> impl fmt::Display {
        fmt::from_fn(move |formatter| match self.shape {
            Shape::Resolved => {
                write!(formatter, "{} {} {}", self.system(), self.kind().0, self.sequence())
            }
            _ => write!(formatter, "{self}"),
        })
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (prefix, suffix) = match self.shape {
            Shape::LongPrefix => (LONG_PREFIX, ""),
            Shape::NonAscii => ("ЦЕХ", "Ø"),
            _ => ("", ""),
        };
        write!(
            formatter,
            "{prefix}{}-{}-{:05}{suffix}",
            self.system(),
            self.kind().0,
            self.sequence()
        )
    }
}

impl Plant {
    /// The tags of one list, in an order of its own, each with the chance that fills its rows.
    pub(crate) fn listed(&self, list: &str, issue: Issue) -> impl Iterator<Item = (Tag, Rng)> {
        let count = self.tags + self.tags / 1000;
        let list_seed = XxHash3_64::oneshot_with_seed(self.seed, list.as_bytes());
        shuffled(count, list_seed).filter_map(move |number| {
            let fate = mix(self.seed, number) % 1000;
            let (is_there, is_revised) = match issue {
                Issue::First => (number < self.tags, false),
                Issue::Second => (fate != 0, fate <= 8),
            };
            let chance = Rng::with_seed(mix(list_seed ^ u64::from(is_revised), number));
            is_there.then_some((Tag { number, shape: self.shape }, chance))
        })
    }
}

fn mix(seed: u64, number: u64) -> u64 {
    XxHash3_64::oneshot_with_seed(seed, &number.to_le_bytes())
}

/// The numbers below `count`, shuffled. Each step is one-to-one on numbers of so many bits.
fn shuffled(count: u64, seed: u64) -> impl Iterator<Item = u64> {
    let bits = count.next_power_of_two().trailing_zeros();
    let mask = (1 << bits) - 1;
    let keys = [0, 1, 2].map(|round| mix(seed, round));
    let stir = move |number: u64, key: u64| {
        let number = number.wrapping_add(key >> 32).wrapping_mul(key | 1) & mask;
        number ^ (number >> (bits / 2 + 1))
    };
    (0..=mask)
        .map(move |index| keys.into_iter().fold(index, stir))
        .filter(move |number| *number < count)
}
