//! How the objects differ between two runs, found by making only those that could differ.

use hashbrown::{HashMap, HashSet};
use regather_record::{Category, ChangeView, Field, ObjectView, Workers, text};
use regather_store::{State, Version};

use super::contest::is_same_value;
use super::{Assembler, Desk, Keys, ListingChange, Moment, Reading, Sweep, open_tables};
use crate::Error;
use crate::edition::Edition;
use crate::interpret::{RegisterPlan, Resolver, Workspace};
use crate::journal::Journal;

/// What a comparison is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Coverage {
    /// The objects that differ.
    Changes,
    /// Also those of which only the provenance differs.
    ChangesOfOrigin,
    /// The objects that differ, and the faults of the records that have changed.
    Findings,
    /// Those, and every object besides.
    FindingsAndObjects,
}

/// What was found at one key.
pub(crate) struct Outcome<'o> {
    pub(crate) object: Option<ObjectView<'o>>,
    pub(crate) change: Option<ChangeView<'o>>,
}

pub(crate) struct Comparison<'m> {
    pub(crate) before: &'m Moment,
    pub(crate) after: &'m Moment,
    pub(crate) state: &'m State,
    pub(crate) coverage: Coverage,
    /// The earlier objects cannot be made exactly, so all that might differ count as changed.
    pub(crate) is_blind: bool,
}

/// One category, on both sides.
struct Sides<'m> {
    before: Reading<'m>,
    after: Reading<'m>,
    tables: usize,
    /// The tables of which every key counts as changed.
    upset_tables: Vec<usize>,
    /// For each later register, whether it is interpreted anew.
    upset_registers: Vec<bool>,
    sweep: Sweep,
}

impl<'m> Comparison<'m> {
    /// Hands `visit` each outcome on some worker, and calls `flush` for each stretch in object
    /// order, with its findings and the share of the work that is done.
    pub(crate) fn run<S>(
        &self,
        workers: &Workers,
        start: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, Outcome<'_>) -> Result<(), Error> + Sync,
        mut flush: impl FnMut(&mut S, &mut Journal, (u64, u64)) -> Result<(), Error> + Send,
    ) -> Result<(), Error> {
        let steady_paths = self.find_steady_registers()?;
        let all_sides: Vec<_> = Category::ALL
            .iter()
            .filter_map(|category| self.sides(*category, &steady_paths))
            .collect();
        let mut jobs = Vec::new();
        for sides in &all_sides {
            jobs.extend(sides.sweep.ranges()?.into_iter().map(|range| (sides, range)));
        }
        let (total, mut done, mut jobs) = (jobs.len(), 0, jobs.into_iter());
        workers.at_most(total).ordered(
            || (start(), Desk::default(), Workspace::default()),
            |_| jobs.next(),
            |(state, Desk { buffers, arena, workspace }, quiet), (sides, range), _| {
                sides.sweep.visit(&range, buffers, |keys| {
                    arena.reset();
                    let before = Assembler::new(&sides.before, arena, quiet);
                    let after = Assembler::new(&sides.after, arena, workspace);
                    self.compare_keys(sides, keys, before, after, |outcome| visit(state, outcome))
                })
            },
            |(state, desk, _), visited: Result<(), Error>| {
                visited?;
                self.before.lookups.check().and(self.after.lookups.check())?;
                done += 1;
                flush(state, &mut desk.workspace.journal, (done, total as u64))
            },
        )
    }

    /// The paths of the registers whose unchanged records mean the same on both sides.
    fn find_steady_registers(&self) -> Result<HashSet<&'m str>, Error> {
        let listing_change = ListingChange {
            before: &self.before.edition,
            after: &self.after.edition,
            since: self.before.version,
            until: self.after.version,
            state: self.state,
            library: self.after.plan.library.as_ref(),
        };
        let mut paths = HashSet::new();
        for register in &self.after.edition.config.registers {
            let mode = register.settings.resolve_references.unwrap_or_default();
            if self.is_steady(&register.path)
                && !listing_change.affects(Resolver::Targets(None), mode)?
            {
                paths.insert(register.path.as_str());
            }
        }
        Ok(paths)
    }

    fn sides(&self, category: Category, steady_paths: &HashSet<&str>) -> Option<Sides<'m>> {
        let mut ids = Vec::new();
        let (after, before) =
            (self.after.reading(category, &mut ids), self.before.reading(category, &mut ids));
        let is_respelt = self.is_respelt();
        let is_upset =
            |register: &RegisterPlan| is_respelt || !steady_paths.contains(register.path.as_str());
        let both = after.registers.iter().chain(&before.registers);
        let upset_tables: Vec<_> =
            both.filter(|(register, _)| is_upset(register)).map(|(_, table)| *table).collect();
        let (since, until) = (self.before.version, self.after.version);
        let oldest = if before.registers.is_empty() { until } else { since };
        let tables = open_tables(&ids, self.state, oldest);
        let sweep = match self.coverage {
            Coverage::FindingsAndObjects => Sweep::all(tables),
            _ => Sweep::changed(tables, &upset_tables, since, until),
        };
        let upset_registers = after
            .registers
            .iter()
            .map(|(register, _)| !steady_paths.contains(register.path.as_str()))
            .collect();
        (!ids.is_empty()).then_some(Sides {
            before,
            after,
            tables: ids.len(),
            upset_tables,
            upset_registers,
            sweep,
        })
    }

    /// Whether a register's settings, table and look-ups are the same on both sides.
    fn is_steady(&self, path: &str) -> bool {
        let (before, after) = (&self.before.edition, &self.after.edition);
        let (Some(then), Some(now)) = (before.config.register(path), after.config.register(path))
        else {
            return false;
        };
        let table = |edition: &Edition| edition.contents.get(path).map(|contents| contents.rows);
        let is_moved =
            |other: &String| has_changed(other, before, after, self.before.version, self.state);
        then.stamp == now.stamp
            && table(before) == table(after)
            && !now.consults.iter().any(is_moved)
    }

    /// Without a library a slot is spelt as some header is, so one delivery can rename it everywhere.
    fn is_respelt(&self) -> bool {
        let spellings = |moment: &'m Moment| {
            moment
                .plan
                .schema
                .slots
                .iter()
                .map(|slot| ((slot.is_association(), text::name_key(&slot.name)), &slot.name))
        };
        let before: HashMap<_, _> = spellings(self.before).collect();
        spellings(self.after)
            .any(|(key, name)| before.get(&key).is_some_and(|earlier| *earlier != name))
    }

    #[inline]
    fn compare_keys<'a>(
        &self,
        sides: &Sides<'_>,
        mut keys: Keys<'a>,
        mut before: Assembler<'a, '_>,
        mut after: Assembler<'a, '_>,
        mut visit: impl FnMut(Outcome<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (since, until) = (self.before.version, self.after.version);
        let notes = matches!(self.coverage, Coverage::Findings | Coverage::FindingsAndObjects);
        while keys.advance().is_some() {
            let is_written = |table| keys.versions(table).written_between(since, until);
            let is_there = |table: &usize| {
                [since, until].into_iter().any(|at| keys.versions(*table).at(at).is_some())
            };
            let is_upset = sides.upset_tables.iter().any(is_there);
            let may_differ = is_upset || (0..sides.tables).any(is_written);
            if !may_differ && self.coverage != Coverage::FindingsAndObjects {
                continue;
            }
            after.assemble(&keys, |at| {
                notes && (sides.upset_registers[at] || is_written(sides.after.registers[at].1))
            });
            if !may_differ {
                visit(Outcome { object: after.object(), change: None })?;
                continue;
            }
            if !sides.before.registers.is_empty() {
                before.assemble(&keys, |_| false);
            }
            if notes {
                after.note_ties();
                after.note_orphans(before.best_primary().is_some());
            }
            let object = after.object();
            let change = match (before.object(), object) {
                (None, None) => None,
                (None, Some(after)) => Some(ChangeView::Added(after)),
                (Some(before), None) => Some(ChangeView::Deleted(before)),
                (Some(before), Some(after)) => {
                    let differs = (self.is_blind && is_upset) || !self.are_alike(&before, &after);
                    differs.then_some(ChangeView::Changed(before, after))
                }
            };
            visit(Outcome { object, change })?;
        }
        Ok(())
    }

    fn are_alike(&self, before: &ObjectView<'_>, after: &ObjectView<'_>) -> bool {
        let is_alike = |(left, right): (&Field<'_>, &Field<'_>)| {
            let is_from_same_place = || {
                (&left.source.register, &left.source.file, left.line)
                    == (&right.source.register, &right.source.file, right.line)
            };
            is_same_value((left.value, left.unit), (right.value, right.unit))
                && identity(left) == identity(right)
                && (self.coverage != Coverage::ChangesOfOrigin || is_from_same_place())
        };
        if before.fields.len() != after.fields.len()
            || (before.context, before.id, before.class, before.name)
                != (after.context, after.id, after.class, after.name)
        {
            return false;
        }
        let pairs = || before.fields.iter().zip(after.fields);
        if pairs().all(is_alike) {
            return true;
        }
        // The same fields may only have changed places.
        !pairs().all(|(left, right)| identity(left) == identity(right))
            && sorted(before).into_iter().zip(sorted(after)).all(is_alike)
    }
}

fn identity<'a>(field: &Field<'a>) -> (bool, &'a str) {
    (field.slot.is_association(), &field.slot.name)
}

fn sorted<'a>(object: &ObjectView<'a>) -> Vec<&'a Field<'a>> {
    let mut fields: Vec<_> = object.fields.iter().collect();
    fields.sort_by_key(|field| identity(field));
    fields
}

/// Whether `lookup` may find something else in a register than it did at `since`.
pub(crate) fn has_changed(
    path: &str,
    before: &Edition,
    after: &Edition,
    since: Version,
    state: &State,
) -> bool {
    let table = |edition: &Edition| Some(edition.looked_up(edition.config.register(path)?)?.0);
    table(before) != table(after)
        || table(after).is_some_and(|table| state.table(table).written_after(since).size() > 0)
}
