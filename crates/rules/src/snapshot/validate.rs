//! What is wrong with the objects as they stand.

use hashbrown::HashSet;
use regather_record::{BoxError, Category, Code, Finding, Severity, SlotKind, text};
use twox_hash::XxHash3_64;

use super::scan::{Position, categories};
use super::{Inspection, Snapshot, inspection};
use crate::Error;
use crate::consolidate::Assembler;
use crate::interpret::Plan;
use crate::journal::{Journal, Topic};
use crate::key::split_target;

const ABSTRACT: Topic<'_> =
    Topic::warning(Code::AbstractClass, "the class `{0}` is abstract; use one that extends it");
const BAD_NAME: Topic<'_> =
    Topic::warning(Code::BadName, "`{0}` fits no naming template of the class `{1}`");
const MISSING: Topic<'_> = Topic::warning(Code::MissingAttribute, "the class `{0}` requires `{1}`");
const NOT_IN_LIST: Topic<'_> =
    Topic::warning(Code::NotInList, "`{0}` is not among the values of `{1}`");
const BAD_PATTERN: Topic<'_> =
    Topic::warning(Code::BadPattern, "`{0}` does not match the pattern of `{1}`");
const DANGLING: Topic<'_> =
    Topic::warning(Code::DanglingReference, "`{0}` points to `{1}`, and there is no such {2}");
const CONFLICT: Topic<'_> = Topic {
    severity: Severity::Info,
    code: Code::Conflict,
    wording: "`{0}` is `{1}` here, but `{2}` from `{3}` wins",
};

/// Stands for an object, so that millions fit in memory. Two are alike about once in 10^19.
fn fingerprint(category: Category, key: &[u8]) -> u64 {
    XxHash3_64::oneshot_with_seed(category as u64, key)
}

impl Snapshot {
    /// Hands `each` the findings about the objects as they stand, in object order.
    pub fn validate(
        &self,
        mut each: impl FnMut(Finding) -> Result<(), BoxError> + Send,
    ) -> Result<(), Error> {
        let validator = self.validator()?;
        self.walk(
            categories(None),
            <(Journal, Vec<u8>, Vec<Finding>)>::default,
            |(journal, key, findings), Position { keys, assembler, .. }| {
                assembler.assemble(keys, |_| false);
                validator.validate(assembler, key, journal);
                findings.extend(journal.findings());
                Ok(())
            },
            |(.., findings)| Ok(findings.drain(..).try_for_each(&mut each)?),
        )
    }

    /// Streams every object and orphan with its offers and findings. Each worker has a state from
    /// `start` and `visit`s a stretch with it; `flush` is called for one stretch at a time, in order.
    pub fn inspect<S>(
        &self,
        start: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, &Inspection<'_>) -> Result<(), BoxError> + Sync,
        mut flush: impl FnMut(&mut S) -> Result<(), BoxError> + Send,
    ) -> Result<(), Error> {
        let validator = self.validator()?;
        self.walk(
            categories(None),
            || (start(), Journal::default(), Vec::new()),
            |(state, journal, buffer), Position { keys, assembler, .. }| {
                assembler.interpreter.workspace.journal.clear();
                assembler.assemble(keys, |_| true);
                assembler.note_ties();
                validator.validate(assembler, buffer, journal);
                if assembler.records().is_empty() {
                    return Ok(());
                }
                let interpreted = assembler.interpreter.workspace.journal.findings();
                let findings: Vec<_> = interpreted.chain(journal.findings()).collect();
                let offers = inspection::offers(assembler);
                Ok(visit(
                    state,
                    &Inspection {
                        object: assembler.object(),
                        class: assembler.class(),
                        offers: &offers,
                        findings: &findings,
                    },
                )?)
            },
            |(state, ..)| Ok(flush(state)?),
        )
    }

    fn validator(&self) -> Result<Validator<'_>, Error> {
        let schema = self.schema();
        let is_target = |category: &Category| {
            schema
                .slots
                .iter()
                .any(|slot| slot.kind == SlotKind::Association { target: Some(*category) })
        };
        let mut existing = HashSet::new();
        self.walk(
            schema.categories.iter().copied().filter(is_target),
            Vec::new,
            |stretch, Position { key, keys, assembler }| {
                stretch.extend(assembler.exists(keys).map(|category| fingerprint(category, key)));
                Ok(())
            },
            |stretch| {
                existing.extend(stretch.drain(..));
                Ok(())
            },
        )?;
        Ok(Validator { plan: &self.moment.plan, existing })
    }
}

struct Validator<'p> {
    plan: &'p Plan,
    /// The objects of the categories that associations point to.
    existing: HashSet<u64>,
}

impl Validator<'_> {
    /// Leaves just the findings about an assembled object in `journal`.
    fn validate(&self, assembler: &Assembler<'_, '_>, key: &mut Vec<u8>, journal: &mut Journal) {
        journal.clear();
        assembler.note_orphans_in(journal);
        self.check_class(assembler, journal);
        self.check_values(assembler, journal);
        let mut last = None;
        for link in assembler.links() {
            let place =
                (link.column.slot, link.value, std::ptr::from_ref(assembler.record_of(&link)));
            if last.replace(place) == Some(place) {
                continue;
            }
            let Some(slot) = assembler.slot(&link) else { continue };
            let SlotKind::Association { target: Some(category) } = slot.kind else { continue };
            if self.plan.schema.categories.contains(&category) {
                let target = link.value.joined();
                let (context, id) = split_target(&target);
                self.plan.id_matching.write_key(context, id, key);
                if !self.existing.contains(&fingerprint(category, key)) {
                    journal.note(
                        DANGLING,
                        assembler.site_of(&link),
                        &[&slot.name, &text::excerpt(&target), category.name()],
                    );
                }
            }
        }
    }

    fn check_class(&self, assembler: &Assembler<'_, '_>, journal: &mut Journal) -> Option<()> {
        let (library, class, object) =
            (self.plan.library.as_ref()?, assembler.class()?, assembler.object()?);
        let site = assembler.best_primary()?.site(None);
        if class.is_abstract {
            journal.note(ABSTRACT, site, &[&class.id]);
        }
        if !library.fits_name(class, object.id) {
            journal.note(BAD_NAME, site, &[&text::excerpt(object.id), &class.id]);
        }
        for required in library
            .required(class, object.category)
            .iter()
            .filter_map(|at| library.attributes().get(*at))
        {
            if !object
                .fields
                .iter()
                .any(|field| field.slot.name == required.id && !field.value.is_unset())
            {
                journal.note(MISSING, site.in_column(&required.id), &[&class.id, &required.id]);
            }
        }
        Some(())
    }

    fn check_values(&self, assembler: &Assembler<'_, '_>, journal: &mut Journal) {
        for (bid, beaten_by) in assembler.contests().filter(|(bid, _)| !bid.value.is_unset()) {
            if let Some(winner) = beaten_by {
                if bid.differs_from(winner) {
                    let arguments = [
                        assembler.slot_name(bid),
                        &bid.shown(),
                        &winner.shown(),
                        &assembler.record_of(winner).register.path,
                    ];
                    journal.note(CONFLICT, assembler.site_of(bid), &arguments);
                }
            } else if let Some(attribute) =
                assembler.slot(bid).and_then(|slot| self.plan.definition(slot))
            {
                for value in bid.value.values() {
                    let faults = [
                        (attribute.has_list() && attribute.listed(value).is_none(), NOT_IN_LIST),
                        (!attribute.fits_pattern(value), BAD_PATTERN),
                    ];
                    for (_, topic) in faults.into_iter().filter(|(is_at_fault, _)| *is_at_fault) {
                        journal.note(
                            topic,
                            assembler.site_of(bid),
                            &[&text::excerpt(value), &attribute.id],
                        );
                    }
                }
            }
        }
    }
}
