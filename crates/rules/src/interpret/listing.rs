//! The IDs that Primary registers list. `resolve_id` and `resolve_references` leave these alone,
//! since correcting one would move its rows or links onto another object.

use regather_record::{Category, Semantics};
use regather_store::{State, StoreError, Version};

use super::lookup::CachedTable;
use crate::edition::{Edition, RegisterConfig};
use crate::record::records;
use crate::{RegisterType, Resolve};

/// Whose IDs are being resolved.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Resolver {
    /// A register's own IDs.
    Ids(Category, RegisterType),
    /// Targets in a category, or in any if the library gives none.
    Targets(Option<Category>),
}

impl Resolver {
    /// The resolver of a register's own IDs, if it has `resolve_id`.
    pub(crate) fn for_ids(register: &RegisterConfig) -> Option<Resolver> {
        let settings = &register.settings;
        (settings.resolve_id.unwrap_or_default() != Resolve::No)
            .then_some(Resolver::Ids(settings.category?, settings.register_type?))
    }

    /// Whether it leaves alone the IDs that `register` lists. Primary registers that resolve their
    /// IDs do not defer to each other, which would be circular.
    pub(crate) fn defers_to(self, register: &RegisterConfig) -> bool {
        let settings = &register.settings;
        settings.register_type == Some(RegisterType::Primary)
            && match self {
                Resolver::Targets(category) => category.is_none() || category == settings.category,
                Resolver::Ids(category, kind) => {
                    settings.category == Some(category)
                        && (kind != RegisterType::Primary || Resolver::for_ids(register).is_none())
                }
            }
    }
}

/// The Primary registers of a run, if any register resolves IDs.
#[derive(Debug, Default)]
pub(super) struct Listing(Vec<(RegisterConfig, CachedTable)>);

impl Listing {
    pub(super) fn new(edition: &Edition, state: &State, version: Version) -> Listing {
        let registers = &edition.config.registers;
        let resolves = |register: &RegisterConfig| {
            let settings = &register.settings;
            [settings.resolve_id, settings.resolve_references]
                .iter()
                .any(|resolve| resolve.unwrap_or_default() != Resolve::No)
        };
        if edition.config.semantics == Semantics::Format1 || !registers.iter().any(resolves) {
            return Listing::default();
        }
        let primaries =
            registers.iter().filter(|register| Resolver::Targets(None).defers_to(register));
        let tables = primaries.filter_map(|register| {
            let table = state.table(edition.contents.get(&register.path)?.rows);
            Some((register.clone(), CachedTable::new(&table, version)))
        });
        Listing(tables.collect())
    }

    /// Whether `key` is listed. A register that resolves its own IDs holds them to the naming
    /// templates too, so it vouches for one only against a rewrite, not against being dropped.
    pub(super) fn contains(
        &self,
        resolver: Resolver,
        key: &[u8],
        is_rewritten: bool,
    ) -> Result<bool, StoreError> {
        let vouches = |register: &RegisterConfig| {
            resolver.defers_to(register) && (is_rewritten || Resolver::for_ids(register).is_none())
        };
        for (_, table) in self.0.iter().filter(|(register, _)| vouches(register)) {
            if table.get(key)?.is_some_and(|value| records(&value).next().is_some()) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
