//! A stable sort by key that compares integers rather than byte strings.
//!
//! Keys such as `A12-PT-0034` use few values at each position. So a window of each key is read as
//! a number whose digits have just those ranges, which usually fits a whole key's worth of order
//! into one word beside the item's position.

use std::array::from_fn;

use wide::{u8x16, u16x8};

use crate::key::compare;

const WINDOW: usize = 16;
/// Ties up to this many are settled by comparing their keys.
const FEW: usize = 24;
/// So are those that this many windows have not told apart.
const MOST_WINDOWS: u32 = 16;

/// The items that are to be sorted, known by their positions.
#[derive(Debug, Default)]
pub(crate) struct Ranking {
    ranks: Vec<u64>,
    windows: Vec<[u8; WINDOW]>,
}

impl Ranking {
    /// Adds the next item, while its key is at hand.
    #[inline(always)]
    pub(crate) fn push(&mut self, key: &[u8]) {
        self.windows.push(window(key, 0));
    }

    /// Takes the items, and gives their positions in key order, with equal keys in their own order.
    pub(crate) fn order<'k>(&mut self, key: impl Fn(usize) -> &'k [u8]) -> &[u64] {
        let Ranking { ranks, windows } = self;
        ranks.clear();
        ranks.extend(0..windows.len() as u64);
        let position_bits = ranks.len().next_power_of_two().ilog2();
        if ranks.len() > 1 {
            Sorting { key, position_bits, windows }.sort_windows(ranks, 0, MOST_WINDOWS);
        }
        windows.clear();
        ranks
    }
}

struct Sorting<'w, Key> {
    key: Key,
    position_bits: u32,
    windows: &'w mut Vec<[u8; WINDOW]>,
}

impl<'k, Key: Fn(usize) -> &'k [u8]> Sorting<'_, Key> {
    /// Sorts ascending positions whose keys agree in their first `depth` bytes, and whose next
    /// bytes are the windows.
    fn sort_windows(&mut self, positions: &mut [u64], depth: usize, windows_left: u32) {
        let bits = self.position_bits;
        let digits = Digits::of(self.windows, u64::MAX >> bits);
        for (position, window) in positions.iter_mut().zip(self.windows.iter()) {
            *position |= digits.number(window) << bits;
        }
        positions.sort_unstable();
        for ties in positions.chunk_by_mut(|left, right| left >> bits == right >> bits) {
            match ties {
                [only] => *only &= (1 << bits) - 1,
                _ => self.settle(ties, depth + digits.count, windows_left - 1),
            }
        }
    }

    /// Sorts ranks that are alike but for their positions, and leaves only those.
    fn settle(&mut self, ties: &mut [u64], depth: usize, windows_left: u32) {
        ties.iter_mut().for_each(|rank| *rank &= (1 << self.position_bits) - 1);
        let key = |position: &u64| (self.key)(*position as usize);
        let first = key(&ties[0]);
        if ties[1..].iter().all(|position| compare(key(position), first).is_eq()) {
            return;
        }
        if ties.len() <= FEW || windows_left == 0 {
            return ties.sort_by(|left, right| compare(key(left), key(right)));
        }
        self.windows.clear();
        self.windows.extend(ties.iter().map(|position| window(key(position), depth)));
        self.sort_windows(ties, depth, windows_left);
    }
}

/// The bytes of a key from `depth`, padded with zeros.
#[inline(always)]
fn window(key: &[u8], depth: usize) -> [u8; WINDOW] {
    let rest = key.get(depth..).unwrap_or_default();
    let number = match (rest.first_chunk(), rest.first_chunk(), rest.last_chunk()) {
        (Some(whole), ..) => return *whole,
        (_, Some(first), Some(last)) => {
            u128::from(u64::from_le_bytes(*first))
                | u128::from(u64::from_le_bytes(*last)) << (8 * (rest.len() - 8))
        }
        _ => rest.iter().rev().fold(0, |number, byte| number << 8 | u128::from(*byte)),
    };
    number.to_le_bytes()
}

/// How to read the first `count` bytes of some windows as numbers in the same order.
struct Digits {
    least: u8x16,
    /// All ones for each of those bytes.
    mask: u8x16,
    /// For each pair of bytes, the base of its second digit and the weight of the two.
    bases: u16x8,
    weights: [u64; WINDOW / 2],
    count: usize,
}

impl Digits {
    fn of(windows: &[[u8; WINDOW]], limit: u64) -> Digits {
        let (mut least, mut greatest) = (u8x16::splat(u8::MAX), u8x16::ZERO);
        for window in windows.iter().copied().map(u8x16::from_array) {
            (least, greatest) = (least.min(window), greatest.max(window));
        }
        let (mut bases, mut count, mut capacity) = ([1; WINDOW], 0, 1_u64);
        for base in (greatest - least).to_array().map(|spread| u16::from(spread) + 1) {
            let wider = capacity.checked_mul(base.into()).filter(|wider| *wider <= limit);
            let Some(wider) = wider else { break };
            bases[count] = base;
            (capacity, count) = (wider, count + 1);
        }
        let product = |bases: &[u16]| bases.iter().copied().map(u64::from).product();
        Digits {
            least,
            mask: u8x16::from_array(from_fn(|at| if at < count { u8::MAX } else { 0 })),
            bases: u16x8::from(from_fn(|pair| bases[2 * pair + 1])),
            weights: from_fn(|pair| product(&bases[2 * pair + 2..])),
            count,
        }
    }

    #[inline(always)]
    fn number(&self, window: &[u8; WINDOW]) -> u64 {
        let digits = ((u8x16::from_array(*window) - self.least) & self.mask).to_array();
        let pairs =
            u16x8::from(from_fn(|at| u16::from_le_bytes([digits[2 * at], digits[2 * at + 1]])));
        let pairs: u16x8 = (pairs & u16x8::splat(0xff)) * self.bases + (pairs >> 8);
        pairs
            .to_array()
            .iter()
            .zip(&self.weights)
            .map(|(pair, weight)| u64::from(*pair) * weight)
            .sum()
    }
}
