//! Everything about an edition that can be worked out before the first record is read.

use regather_library::{AttributeDef, Library};
use regather_record::{Category, Mistakes, Provenance, Schema, Semantics, Slot};
use regather_store::TableId;

use super::planner::Planner;
use super::slots::Slots;
use super::{InterpretRules, LayoutPlan, Lookups};
use crate::catalogue::{Catalogue, Delivery};
use crate::edition::{Edition, RegisterConfig};
use crate::record::LayoutId;
use crate::{Host, IdMatching, RegisterType, Resolve};

#[derive(Debug, Default)]
pub(crate) struct Plan {
    pub(crate) schema: Schema,
    /// For each slot, its attribute's position in the library.
    definitions: Vec<Option<usize>>,
    /// Primary registers first, and then by path.
    pub(crate) registers: Vec<RegisterPlan>,
    pub(crate) library: Option<Library>,
    pub(crate) id_matching: IdMatching,
    semantics: Semantics,
}

#[derive(Debug)]
pub(crate) struct RegisterPlan {
    pub(crate) path: String,
    pub(crate) category: Category,
    pub(crate) kind: RegisterType,
    /// Its priority above its place in path order; lower wins.
    pub(crate) rank: u64,
    pub(crate) table: TableId,
    pub(crate) library: Option<Library>,
    pub(crate) lookups: Lookups,
    pub(super) semantics: Semantics,
    pub(crate) resolve_id: Resolve,
    pub(super) resolve_references: Resolve,
    pub(super) nomenclature: Option<String>,
    pub(super) class_default: Option<String>,
    pub(super) identifier: Option<String>,
    sources: Vec<(Provenance, Delivery)>,
    /// Stands in for a delivery that is not listed, until the corruption ends the scan.
    unknown_source: Provenance,
    pub(crate) layouts: Vec<LayoutPlan>,
}

impl Plan {
    /// An expression that does not compile is left out, and noted in `mistakes`.
    pub(crate) fn new(
        edition: &Edition,
        library: Option<&Library>,
        catalogue: &Catalogue,
        host: &Host,
        lookups: &Lookups,
        mistakes: &mut Mistakes,
    ) -> Plan {
        let config = &edition.config;
        let mut ordered: Vec<_> = config.registers.iter().enumerate().collect();
        ordered.sort_by_key(|(_, register)| {
            register.settings.register_type != Some(RegisterType::Primary)
        });
        let (mut slots, mut registers) = (Slots::default(), Vec::new());
        for (path_order, register) in ordered {
            let RegisterConfig { path, settings, identifier, .. } = register;
            let (Some(category), Some(kind), Some(contents)) =
                (settings.category, settings.register_type, edition.contents.get(path))
            else {
                continue;
            };
            let mut compiler =
                InterpretRules::compiler(config, register, library, host, lookups, mistakes);
            let rules = InterpretRules::compile(settings, library, &mut compiler);
            let mut planner = Planner {
                settings,
                category,
                kind,
                rules: &rules,
                library,
                semantics: config.semantics,
                path_order,
                slots: &mut slots,
            };
            // Slots are numbered as they are met, so the layouts' order must not show their history.
            let mut layouts: Vec<_> = contents.layouts.iter().collect();
            layouts.sort_by_key(|(_, columns)| (std::cmp::Reverse(columns.len()), columns.names()));
            let layouts = layouts
                .into_iter()
                .map(|(id, columns)| planner.plan(*id, columns, &contents.names))
                .collect();
            let source = |delivery: &Delivery| {
                let Delivery { file, sheet, run, .. } = delivery.clone();
                (Provenance { register: path.clone(), file, sheet, run }, delivery.clone())
            };
            registers.push(RegisterPlan {
                path: path.clone(),
                category,
                kind,
                rank: planner.rank(&rules.defaults),
                table: contents.rows,
                library: library.cloned(),
                lookups: lookups.clone(),
                semantics: config.semantics,
                resolve_id: settings.resolve_id.unwrap_or_default(),
                resolve_references: settings.resolve_references.unwrap_or_default(),
                nomenclature: settings.nomenclature.clone(),
                class_default: settings.class_default.clone(),
                identifier: identifier.clone(),
                sources: catalogue.deliveries_of(contents.captured).iter().map(source).collect(),
                unknown_source: Provenance { register: path.clone(), ..Provenance::default() },
                layouts,
            });
        }
        let (slots, definitions, renumbered) = slots.finish();
        let columns = registers
            .iter_mut()
            .flat_map(|register| &mut register.layouts)
            .flat_map(LayoutPlan::columns_mut);
        columns.for_each(|column| column.slot = renumbered[column.slot]);
        let schema = schema(slots, edition);
        Plan {
            schema,
            definitions,
            registers,
            library: library.cloned(),
            id_matching: config.id_matching,
            semantics: config.semantics,
        }
    }

    /// The key of an ID that a user typed.
    pub(crate) fn compute_key(&self, context: &str, id: &str) -> Vec<u8> {
        self.id_matching.key(context, id, self.semantics)
    }

    pub(crate) fn definition(&self, slot: &Slot) -> Option<&AttributeDef> {
        self.library.as_ref()?.attributes().get(self.definitions[slot.index]?)
    }
}

fn schema(slots: Vec<Slot>, edition: &Edition) -> Schema {
    let all = edition.config.registers.iter().map(|register| &register.settings);
    let primaries: Vec<_> =
        all.filter(|settings| settings.register_type == Some(RegisterType::Primary)).collect();
    let mut categories: Vec<_> =
        primaries.iter().filter_map(|settings| settings.category).collect();
    categories.sort();
    categories.dedup();
    let varies = |context: &String| context.contains("<<") || context.contains("{{");
    let several_contexts = primaries.iter().any(|settings| {
        settings.id_context.as_ref().is_some_and(varies)
            || settings.id_context != primaries[0].id_context
    });
    Schema { slots, categories, several_contexts }
}

impl RegisterPlan {
    /// Whether `include_records` or `exclude_records` may leave a record out.
    pub(crate) fn has_conditions(&self) -> bool {
        self.layouts.iter().any(|layout| !layout.conditions.is_empty())
    }

    #[inline]
    pub(crate) fn layout(&self, id: LayoutId) -> Option<&LayoutPlan> {
        self.layouts.iter().find(|layout| layout.id == id)
    }

    pub(crate) fn sources(&self) -> impl Iterator<Item = &Provenance> {
        self.sources.iter().map(|(source, _)| source)
    }

    #[inline]
    pub(crate) fn source(&self, delivery: u32) -> &Provenance {
        match self.sources.get(delivery as usize) {
            Some((source, _)) => source,
            None => {
                self.lookups.report_corrupt_record();
                &self.unknown_source
            }
        }
    }

    #[inline]
    pub(super) fn delivery(&self, delivery: u32) -> Option<&Delivery> {
        self.sources.get(delivery as usize).map(|(_, delivery)| delivery)
    }
}
