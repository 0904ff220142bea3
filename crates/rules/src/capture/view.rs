//! Views: the records of linked registers, and of those that resolve their IDs, kept under their
//! objects' keys. A view follows its source row by row, and is built anew when its settings change.

use std::collections::BTreeMap;

use regather_record::{Code, Finding, Mistakes};
use regather_store::Version;

use super::apply::{Application, DeliveryContext, Effect};
use super::rekey::{Purpose, Rekey};
use super::{Capture, Duplicates, Identity, hint};
use crate::catalogue::View;
use crate::census::Census;
use crate::consolidate::{ListingChange, has_changed};
use crate::edition::{Edition, RegisterConfig};
use crate::interpret::{InterpretRules, Lookups, Plan, Resolver};
use crate::{Engine, Error};

impl Capture<'_> {
    /// Brings every view up to date with the rows captured since the run of `before`.
    pub(crate) fn refresh_views(
        &mut self,
        engine: &Engine,
        before: &Edition,
        since: Version,
    ) -> Result<(), Error> {
        let mut pending: Vec<_> =
            engine.config.registers.iter().filter(|register| register.needs_view()).collect();
        let mut stale = std::mem::take(&mut self.catalogue.views);
        while !pending.is_empty() {
            // A view waits for those in which it looks things up, unless they wait for it.
            let waits_for = |register: &RegisterConfig, other: &RegisterConfig| {
                let is_looked_up = other.is_linked() && register.consults.contains(&other.path);
                let lists_ids =
                    Resolver::for_ids(register).is_some_and(|resolver| resolver.defers_to(other));
                other.path != register.path && (is_looked_up || lists_ids)
            };
            let ready = pending
                .iter()
                .position(|register| !pending.iter().any(|other| waits_for(register, other)));
            let register = pending.remove(ready.unwrap_or(0));
            let edition = Edition::new(&engine.config, &self.catalogue);
            let state = self.transaction.state();
            let is_upset = register
                .consults
                .iter()
                .any(|path| has_changed(path, before, &edition, since, state));
            let mut view = stale
                .remove(&register.path)
                .filter(|view| view.stamp == register.stamp && !is_upset);
            if let Some(resolver) = Resolver::for_ids(register).filter(|_| view.is_some()) {
                let library = engine.library.as_ref();
                let until = state.version();
                let change =
                    ListingChange { before, after: &edition, since, until, state, library };
                if change.affects(resolver, register.settings.resolve_id.unwrap_or_default())? {
                    view = None;
                }
            }
            if let Some(view) = self.refresh_view(engine, register, edition, view, since)? {
                self.catalogue.views.insert(register.path.clone(), view);
            }
        }
        Ok(())
    }

    fn refresh_view(
        &mut self,
        engine: &Engine,
        register: &RegisterConfig,
        mut edition: Edition,
        view: Option<View>,
        since: Version,
    ) -> Result<Option<View>, Error> {
        let Some(source) = self.catalogue.registers.get(&register.root).cloned() else {
            return Ok(None);
        };
        let (mut view, since) = match view.filter(|view| view.source == source.table) {
            Some(view)
                if self.transaction.state().table(source.table).written_after(since).size()
                    == 0 =>
            {
                return Ok(Some(view));
            }
            Some(view) => (view, Some(since)),
            None => {
                let (table, stamp) = (self.catalogue.new_table(), register.stamp.clone());
                (View { table, source: source.table, stamp, census: Census::of_view() }, None)
            }
        };
        let _span = tracing::info_span!("view", register = register.path).entered();
        view.census.adopt(&source.census);
        let layouts = view.census.columns();

        let (state, library) = (self.transaction.state(), engine.library.as_ref());
        let lookups = Lookups::new(&edition, state, state.version());
        let mut mistakes = Mistakes::default();
        let mut compiler = InterpretRules::compiler(
            &engine.config,
            register,
            library,
            &engine.host,
            &lookups,
            &mut mistakes,
        );
        let identity =
            Identity::compile(&register.settings, engine.config.id_matching, &mut compiler);
        let duplicates = Duplicates::compile_for_view(&register.settings, &mut compiler);
        edition.config.registers.retain(|other| other.path == register.path);
        edition
            .contents
            .entry(register.path.clone())
            .and_modify(|contents| contents.layouts = layouts.clone());
        let plan =
            Plan::new(&edition, library, &self.catalogue, &engine.host, &lookups, &mut mistakes);
        mistakes.or_ok(())?;

        for layout in source.census.layouts.values() {
            if let Some((name, setting)) = identity.missing_column(&layout.columns) {
                let message = format!(
                    "the linked rows have no column `{name}`, which `{setting}` needs{}",
                    hint(name, &layout.columns)
                );
                self.note(
                    &register.path,
                    &Finding::warning(Code::MissingColumn, message).in_column(name),
                )?;
            }
        }
        let (path, identifier) = (register.path.as_str(), register.identifier.as_deref());
        let deliveries = self.catalogue.deliveries_of(source.table);
        let rekey =
            Rekey::new(path, identifier, deliveries, &identity, &layouts, Purpose::View(&plan));
        let root = engine.capturers.iter().find(|capturer| capturer.path == register.root);
        let application = Application {
            register: path,
            identifier,
            deliveries,
            identity: &identity,
            duplicates: &duplicates,
            delete_where: None,
            context: root.map_or_default(|root| {
                DeliveryContext::for_stored_records(&root.feed, &source, deliveries)
            }),
            effect: Effect::View,
            incoming: rekey.sort(
                source.table,
                since,
                &self.transaction,
                self.workers,
                &mut self.log,
            )?,
            layouts: BTreeMap::new(),
            decimal_commas: Vec::new(),
        };
        let applied = application.apply(
            view.table,
            view.census,
            &mut self.transaction,
            self.workers,
            &mut self.log,
        )?;
        self.transaction.add(view.table, applied.segment)?;
        lookups.check()?;
        Ok(Some(View { census: applied.census, ..view }))
    }
}
