//! Going through all the objects of a snapshot.

use regather_record::{Category, Object, ObjectSink};
use regather_store::KeyRange;

use super::Snapshot;
use crate::Error;
use crate::consolidate::{Assembler, Desk, Keys, Reading, Sweep};

/// The current key of a scan, from which its object can be made.
pub(super) struct Position<'p, 'a, 'w> {
    pub(super) key: &'a [u8],
    pub(super) keys: &'p Keys<'a>,
    pub(super) assembler: &'p mut Assembler<'a, 'w>,
}

pub(super) fn categories(only: Option<Category>) -> impl Iterator<Item = Category> {
    Category::ALL.iter().copied().filter(move |category| only.is_none_or(|only| only == *category))
}

impl Snapshot {
    fn visit_range(
        &self,
        (reading, sweep): &(Reading<'_>, Sweep),
        range: &KeyRange,
        Desk { buffers, arena, workspace }: &mut Desk,
        mut visit: impl FnMut(Position<'_, '_, '_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        sweep.visit(range, buffers, |mut keys| {
            arena.reset();
            let mut assembler = Assembler::new(reading, arena, workspace);
            while let Some(key) = keys.advance() {
                visit(Position { key, keys: &keys, assembler: &mut assembler })?;
            }
            Ok::<(), Error>(())
        })?;
        Ok(self.moment.lookups.check()?)
    }

    /// Visits every key of some categories in parallel, and flushes each stretch in object order.
    pub(super) fn walk<S>(
        &self,
        categories: impl Iterator<Item = Category>,
        start: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, Position<'_, '_, '_>) -> Result<(), Error> + Sync,
        mut flush: impl FnMut(&mut S) -> Result<(), Error> + Send,
    ) -> Result<(), Error> {
        let readings: Vec<_> = categories.map(|category| self.reading(category)).collect();
        let mut jobs = Vec::new();
        for reading in readings.iter().filter(|(reading, _)| !reading.registers.is_empty()) {
            jobs.extend(reading.1.ranges()?.into_iter().map(|range| (reading, range)));
        }
        let mut jobs = jobs.into_iter();
        self.workers().at_most(jobs.len()).ordered(
            || (start(), Desk::default()),
            |_| jobs.next(),
            |(state, desk), (reading, range), _| {
                self.visit_range(reading, &range, desk, |position| visit(state, position))
            },
            |(state, _), visited| visited.and_then(|()| flush(state)),
        )
    }

    /// Hands every object, or those of one category, to a sink. An error from it ends the scan.
    pub fn scan(&self, category: Option<Category>, sink: &dyn ObjectSink) -> Result<(), Error> {
        self.walk(
            categories(category),
            || sink.part(),
            |part, Position { keys, assembler, .. }| {
                assembler.assemble(keys, |_| false);
                Ok(assembler.object().iter().try_for_each(|object| part.push(object))?)
            },
            |part| Ok(part.flush()?),
        )
    }

    /// The objects, or those of one category, in order. They are made a stretch at a time on the
    /// calling thread; [`Snapshot::scan`] is quicker.
    pub fn objects(
        &self,
        category: Option<Category>,
    ) -> impl Iterator<Item = Result<Object, Error>> + Send + use<> {
        let (planner, snapshot, mut desk) = (self.clone(), self.clone(), Desk::default());
        let stretches = categories(category).flat_map(move |category| {
            match planner.reading(category).1.ranges() {
                Ok(ranges) => ranges.into_iter().map(|range| Ok((category, range))).collect(),
                Err(error) => vec![Err(Error::from(error))],
            }
        });
        stretches.flat_map(move |stretch| {
            let mut objects = Vec::new();
            let visited = stretch.and_then(|(category, range)| {
                snapshot.visit_range(
                    &snapshot.reading(category),
                    &range,
                    &mut desk,
                    |Position { keys, assembler, .. }| {
                        assembler.assemble(keys, |_| false);
                        objects.extend(assembler.object().map(|object| Ok(object.to_object())));
                        Ok(())
                    },
                )
            });
            visited.map_or_else(|error| vec![Err(error)], |()| objects)
        })
    }

    /// The category and context of each object with this ID. Where objects have contexts, this
    /// reads all the keys.
    pub fn locate(&self, id: &str) -> Result<Vec<(Category, Option<String>)>, Error> {
        let mut found = Vec::new();
        if self.registers().all(|(_, settings)| settings.id_context.is_none()) {
            for category in categories(None) {
                found.extend(
                    self.with_object(category, None, id, |it| {
                        it.object().map(|_| (category, None))
                    })?,
                );
            }
            return Ok(found);
        }
        let ending = self.moment.plan.compute_key("", id);
        self.walk(
            categories(None),
            Vec::new,
            |stretch, Position { key, keys, assembler }| {
                if key.ends_with(&ending) && assembler.open(keys, |_| false) {
                    stretch.extend(
                        assembler.object().map(|it| (it.category, it.context.map(str::to_owned))),
                    );
                }
                Ok(())
            },
            |stretch| {
                found.append(stretch);
                Ok(())
            },
        )?;
        Ok(found)
    }
}
