//! What each register gives to the objects, and where registers disagree.

use regather_record::{Code, Provenance};
use regather_rules::{Inspection, OfferView, Snapshot};
use serde::Serialize;

use super::groups::{Group, Groups};

/// What became of one register's filled values.
#[derive(Clone, Copy, Debug, Default, Serialize)]
struct Counts {
    objects: u64,
    used: u64,
    /// Values that lost to an equal one.
    agreeing: u64,
    overruled: u64,
    orphans: u64,
    /// The number of the last object that was counted.
    #[serde(skip)]
    last_object: u64,
}

#[derive(Debug, Serialize)]
pub(super) struct Contribution {
    register: String,
    role: String,
    /// The latest delivery's file, and its run.
    file: Option<String>,
    run: Option<u64>,
    values: u64,
    #[serde(flatten)]
    counts: Counts,
}

/// A value that lost to a different one.
#[derive(Debug, Serialize)]
pub(super) struct Conflict {
    id: String,
    winner: Side,
    loser: Side,
    is_tie: bool,
}

#[derive(Debug, Serialize)]
struct Side {
    value: String,
    unit: String,
    register: String,
    file: String,
    sheet: Option<String>,
    line: u64,
}

impl Side {
    fn of(offer: &OfferView<'_>) -> Side {
        let Provenance { register, file, sheet, .. } = offer.source.clone();
        let (value, unit) = (offer.value.joined().into_owned(), offer.unit.to_owned());
        Side { value, unit, register, file, sheet, line: offer.line }
    }
}

#[derive(Debug)]
pub(super) struct Contributions<'s> {
    /// The registers' paths, sorted, and the counts of each.
    paths: Vec<&'s str>,
    counts: Vec<Counts>,
    conflicts: Groups<(), Conflict>,
    objects: u64,
    /// For the class, the name and each slot, the position of the current object's winning offer.
    winners: Vec<usize>,
}

impl<'s> Contributions<'s> {
    pub(super) fn new(snapshot: &'s Snapshot) -> Contributions<'s> {
        let mut paths: Vec<_> = snapshot.registers().map(|(path, _)| path).collect();
        paths.sort_unstable();
        Contributions {
            counts: vec![Counts::default(); paths.len()],
            paths,
            conflicts: Groups::default(),
            objects: 0,
            winners: vec![0; snapshot.schema().slots.len() + 2],
        }
    }

    pub(super) fn add(&mut self, Inspection { object, offers, findings, .. }: &Inspection<'_>) {
        let Some(object) = object else {
            let orphans = findings.iter().filter(|finding| finding.code == Code::OrphanRecord);
            for register in orphans.filter_map(|finding| finding.register.as_deref()) {
                self.paths
                    .binary_search(&register)
                    .iter()
                    .for_each(|&at| self.counts[at].orphans += 1);
            }
            return;
        };
        self.objects += 1;
        let contest = |offer: &OfferView<'_>| {
            offer.slot.map_or(usize::from(offer.attribute == "name"), |slot| slot.index + 2)
        };
        for (at, offer) in offers.iter().enumerate().filter(|(_, offer)| offer.wins) {
            self.winners[contest(offer)] = at;
        }
        for delivered in offers.chunk_by(|one, next| std::ptr::eq(one.source, next.source)) {
            let register = delivered[0].source.register.as_str();
            let Ok(at) = self.paths.binary_search(&register) else { continue };
            let counts = &mut self.counts[at];
            counts.objects += u64::from(counts.last_object != self.objects);
            counts.last_object = self.objects;
            for offer in delivered.iter().filter(|offer| !offer.value.is_unset()) {
                match offers.get(self.winners[contest(offer)]).filter(|_| !offer.wins) {
                    None => counts.used += 1,
                    Some(it) if (it.value, it.unit) == (offer.value, offer.unit) => {
                        counts.agreeing += 1
                    }
                    Some(winner) => {
                        counts.overruled += 1;
                        self.conflicts.add((), [register, offer.attribute], || Conflict {
                            id: object
                                .context
                                .map_or(object.id.into(), |it| format!("{it}|{}", object.id)),
                            winner: Side::of(winner),
                            loser: Side::of(offer),
                            is_tie: winner.priority == offer.priority,
                        });
                    }
                }
            }
        }
    }

    pub(super) fn absorb(&mut self, later: &mut Contributions<'_>) {
        for (counts, more) in self.counts.iter_mut().zip(&mut later.counts) {
            let more = std::mem::take(more);
            counts.objects += more.objects;
            counts.used += more.used;
            counts.agreeing += more.agreeing;
            counts.overruled += more.overruled;
            counts.orphans += more.orphans;
        }
        self.conflicts.absorb(&mut later.conflicts);
    }

    /// The registers, the largest first, and the conflicts by losing register and attribute.
    pub(super) fn finish(
        self,
        snapshot: &Snapshot,
    ) -> (Vec<Contribution>, Vec<Group<(), Conflict>>) {
        let latest: hashbrown::HashMap<_, _> =
            snapshot.deliveries().map(|delivery| (delivery.register.as_str(), delivery)).collect();
        let registers = snapshot.registers().filter_map(|(path, settings)| {
            let (counts, delivery) =
                (self.counts[self.paths.binary_search(&path).ok()?], latest.get(path));
            Some(Contribution {
                register: path.to_owned(),
                role: format!("{} · {}", settings.category?, settings.register_type?),
                file: delivery.map(|delivery| delivery.file.clone()),
                run: delivery.map(|delivery| delivery.run),
                values: counts.used + counts.agreeing + counts.overruled,
                counts,
            })
        });
        let mut registers: Vec<_> = registers.collect();
        registers.sort_by_key(|register| std::cmp::Reverse(register.values));
        (registers, self.conflicts.into_sorted())
    }
}
