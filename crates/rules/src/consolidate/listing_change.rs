//! Whether the IDs that Primary registers list have changed in a way that affects ID resolution.

use regather_library::Library;
use regather_store::{State, StoreError, TableId, Version};

use super::{Buffers, Sweep};
use crate::edition::Edition;
use crate::interpret::Resolver;
use crate::record::records;
use crate::{RegisterType, Resolve};

/// Two runs, between which to look for such a change.
#[derive(Clone, Copy)]
pub(crate) struct ListingChange<'a> {
    pub(crate) before: &'a Edition,
    pub(crate) after: &'a Edition,
    pub(crate) since: Version,
    pub(crate) until: Version,
    pub(crate) state: &'a State,
    pub(crate) library: Option<&'a Library>,
}

impl ListingChange<'_> {
    /// Whether an ID that `resolver` would rewrite or drop has been listed or unlisted. Well-formed
    /// IDs come and go without effect, so the usual delivery costs only its changed keys.
    pub(crate) fn affects(&self, resolver: Resolver, mode: Resolve) -> Result<bool, StoreError> {
        if mode == Resolve::No {
            return Ok(false);
        }
        let find_tables = |edition: &Edition| -> Vec<TableId> {
            let primaries =
                edition.config.registers.iter().filter(|primary| resolver.defers_to(primary));
            primaries
                .filter_map(|primary| Some(edition.contents.get(&primary.path)?.rows))
                .collect()
        };
        let table_ids = find_tables(self.after);
        if find_tables(self.before) != table_ids {
            return Ok(true);
        }
        for table_id in table_ids {
            if self.has_changed_id(table_id, |id| self.is_altered(id, resolver, mode))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether resolution would give `id` another key, or drop it.
    fn is_altered(&self, id: &str, resolver: Resolver, mode: Resolve) -> bool {
        let Some(library) = self.library else { return false };
        // A Primary register resolves by the templates of each record's class.
        if matches!(resolver, Resolver::Ids(_, RegisterType::Primary))
            && library.has_class_templates()
        {
            return true;
        }
        let mut resolved = String::new();
        if library.resolve_id(id, None, &mut resolved) {
            self.after.config.id_matching.compare(id, &resolved).is_ne()
        } else {
            mode == Resolve::Yes
        }
    }

    /// Whether a table has gained or lost a record whose ID `is_relevant`.
    fn has_changed_id(
        &self,
        table_id: TableId,
        is_relevant: impl Fn(&str) -> bool,
    ) -> Result<bool, StoreError> {
        let table = self.state.table(table_id).readable_from(self.since);
        let sweep = Sweep::changed(vec![table], &[], self.since, self.until);
        let mut buffers = Buffers::default();
        let mut is_found = false;
        for range in sweep.ranges()? {
            sweep.visit(&range, &mut buffers, |mut keys| {
                while !is_found && keys.advance().is_some() {
                    let get_record = |version| records(keys.versions(0).at(version)?).next();
                    let added_or_removed = get_record(self.since).xor(get_record(self.until));
                    is_found = added_or_removed.is_some_and(|record| is_relevant(record.id()));
                }
                Ok::<(), StoreError>(())
            })?;
            if is_found {
                break;
            }
        }
        Ok(is_found)
    }
}
