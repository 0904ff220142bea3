//! The registers as they stood at one run.

use bumpalo::Bump;
use regather_library::Library;
use regather_record::{Category, Mistakes};
use regather_store::{State, Table, TableId, Version};

use super::Buffers;
use crate::catalogue::Catalogue;
use crate::edition::Edition;
use crate::interpret::{Lookups, Plan, RegisterPlan, Workspace};
use crate::{Error, Host, RegisterType};

/// An edition, made ready to interpret the rows of its version. The default has no objects.
#[derive(Debug, Default)]
pub(crate) struct Moment {
    pub(crate) edition: Edition,
    pub(crate) version: Version,
    pub(crate) plan: Plan,
    pub(crate) lookups: Lookups,
}

impl Moment {
    /// Expressions that no longer compile are left out, and noted in `mistakes`.
    pub(crate) fn new(
        edition: Edition,
        version: Version,
        (state, catalogue): (&State, &Catalogue),
        host: &Host,
        library_at_hand: Option<&Library>,
        mistakes: &mut Mistakes,
    ) -> Result<Moment, Error> {
        let library = edition.config.load_library(state, library_at_hand)?;
        let lookups = Lookups::new(&edition, state, version);
        let plan = Plan::new(&edition, library.as_ref(), catalogue, host, &lookups, mistakes);
        Ok(Moment { edition, version, plan, lookups })
    }

    /// How to read one category. Each table that it needs is found in `tables` or added to them.
    pub(crate) fn reading(&self, category: Category, tables: &mut Vec<TableId>) -> Reading<'_> {
        let offers = |register: &&RegisterPlan| {
            register.category == category && register.kind != RegisterType::Tracker
        };
        let registers = self.plan.registers.iter().filter(offers).map(|register| {
            let known = tables.iter().position(|table| *table == register.table);
            tables.extend(known.is_none().then_some(register.table));
            (register, known.unwrap_or(tables.len() - 1))
        });
        Reading { moment: self, category, registers: registers.collect() }
    }
}

/// One category of a [`Moment`].
#[derive(Debug)]
pub(crate) struct Reading<'m> {
    pub(crate) moment: &'m Moment,
    pub(crate) category: Category,
    /// Primary registers first, each with its table's position in the sweep.
    pub(crate) registers: Vec<(&'m RegisterPlan, usize)>,
}

/// The tables with these IDs, for readers at `oldest` or later.
pub(crate) fn open_tables(ids: &[TableId], state: &State, oldest: Version) -> Vec<Table> {
    ids.iter().map(|id| state.table(*id).readable_from(oldest)).collect()
}

/// All that one worker reuses from range to range.
#[derive(Debug, Default)]
pub(crate) struct Desk {
    pub(crate) buffers: Buffers,
    pub(crate) arena: Bump,
    pub(crate) workspace: Workspace,
}
