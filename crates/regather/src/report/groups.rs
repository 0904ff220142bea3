//! Counting things by kind and place, and keeping the first few of each, in bounded memory.

use std::hash::{BuildHasher, Hash};

use hashbrown::{DefaultHashBuilder, HashTable};
use serde::Serialize;

/// The most things that one group keeps.
pub(super) const MOST_KEPT: usize = 1000;

/// Past this many groups, the things of each kind in new places are counted together, and none is kept.
const MOST_GROUPS: usize = 200;

/// The groups that a kind may have however late it comes up.
const LEAST_OF_A_KIND: usize = 5;

/// A register, and a column or attribute; either may be empty. `None` stands for all other places.
type Place<T> = Option<[T; 2]>;

#[derive(Debug, Serialize)]
pub(super) struct Group<K, T> {
    #[serde(skip)]
    pub(super) kind: K,
    pub(super) place: Place<String>,
    pub(super) count: u64,
    pub(super) kept: Vec<T>,
    /// It is not restored when `kept` is handed on, as whatever comes later cannot be among the first.
    #[serde(skip)]
    room: usize,
}

/// The groups, in the order in which they came up.
#[derive(Debug)]
pub(super) struct Groups<K, T> {
    groups: Vec<Group<K, T>>,
    positions: HashTable<(u64, usize)>,
    hasher: DefaultHashBuilder,
}

impl<K, T> Default for Groups<K, T> {
    fn default() -> Self {
        Groups {
            groups: Vec::new(),
            positions: HashTable::new(),
            hasher: DefaultHashBuilder::default(),
        }
    }
}

impl<K, T> Group<K, T> {
    fn place(&self) -> Place<&str> {
        self.place.as_ref().map(|place| place.each_ref().map(String::as_str))
    }
}

impl<K: Copy + Eq + Hash, T> Groups<K, T> {
    /// Counts a thing, which is only made if it will be kept.
    pub(super) fn add(&mut self, kind: K, place: [&str; 2], make: impl FnOnce() -> T) {
        let group = self.group(kind, Some(place), usize::MAX);
        group.count += 1;
        if group.room > 0 {
            group.room -= 1;
            group.kept.push(make());
        }
    }

    /// Takes over what has been added to `later` since it was last absorbed.
    pub(super) fn absorb(&mut self, later: &mut Self) {
        for more in later.groups.iter_mut().filter(|more| more.count > 0) {
            let group = self.group(more.kind, more.place(), MOST_GROUPS);
            let taken = more.kept.len().min(group.room);
            group.count += std::mem::take(&mut more.count);
            group.kept.extend(more.kept.drain(..).take(taken));
            group.room -= taken;
        }
        if later.groups.len() > MOST_GROUPS {
            *later = Groups::default();
        }
    }

    fn group(&mut self, kind: K, place: Place<&str>, most: usize) -> &mut Group<K, T> {
        let (hash, groups) = (self.hasher.hash_one((kind, place)), &mut self.groups);
        let is_it =
            |&(_, at): &(u64, usize)| groups[at].kind == kind && groups[at].place() == place;
        let of_kind = || groups.iter().filter(|group| group.kind == kind).count();
        let is_full = || groups.len() >= most && of_kind() >= LEAST_OF_A_KIND;
        let at = match self.positions.find(hash, is_it) {
            Some(&(_, at)) => at,
            None if place.is_some() && is_full() => return self.group(kind, None, most),
            None => {
                self.positions.insert_unique(hash, (hash, groups.len()), |&(hash, _)| hash);
                let room = if place.is_some() { MOST_KEPT } else { 0 };
                let place = place.map(|place| place.map(str::to_owned));
                groups.push(Group { kind, place, count: 0, kept: Vec::new(), room });
                groups.len() - 1
            }
        };
        &mut self.groups[at]
    }

    /// The groups, the largest first, and that of all other places last.
    pub(super) fn into_sorted(mut self) -> Vec<Group<K, T>> {
        self.groups.sort_by_key(|group| (group.place.is_none(), std::cmp::Reverse(group.count)));
        self.groups
    }
}
