//! The first pass again, over stored records in place of a file: each is given its key under
//! other rules and sorted into a provisional run.

use bumpalo::Bump;
use regather_record::{Code, Workers, text};
use regather_store::{Table, TableId, Transaction, Unsorted, Version};

use super::format_1_records::Format1Records;
use super::identity::{BoundIdentity, Identified, Identity};
use super::offered::{Action, Offered};
use crate::catalogue::Delivery;
use crate::census::Layouts;
use crate::consolidate::{Buffers, Keys, Sweep};
use crate::interpret::{Interpreter, Opened, Plan, Resolver, Workspace};
use crate::journal::{Log, Topic};
use crate::record::{Body, Extras, LayoutId, Record, is_decodable, records};
use crate::scope::{Facts, Scope};
use crate::{Error, Resolve};

const UNRESOLVED: Topic<'_> = Topic::warning(
    Code::UnresolvedId,
    "`{0}` fits no naming template, so the record was left out; `resolve_id = \"try\"` would keep it",
);

#[derive(Clone, Copy)]
pub(super) enum Purpose<'r> {
    /// The records are to be stored under their new keys.
    Replace,
    /// The records are from format 1. They keep their stored IDs, cleaned of lookalike characters.
    Migrate(&'r Format1Records),
    /// The records are for a view, and this plan of their one register says which of them count.
    View(&'r Plan),
}

pub(super) struct Rekey<'r> {
    register: &'r str,
    identifier: Option<&'r str>,
    deliveries: &'r [Delivery],
    /// By layout.
    identities: Vec<(LayoutId, &'r regather_record::Columns, BoundIdentity<'r>)>,
    purpose: Purpose<'r>,
}

#[derive(Default)]
struct Worker {
    buffers: Buffers,
    arena: Bump,
    workspace: Workspace,
    out: Output,
}

#[derive(Default)]
struct Output {
    identified: Identified,
    resolved: String,
    unsorted: Unsorted,
}

impl<'r> Rekey<'r> {
    pub(super) fn new(
        register: &'r str,
        identifier: Option<&'r str>,
        deliveries: &'r [Delivery],
        identity: &'r Identity,
        layouts: &'r Layouts,
        purpose: Purpose<'r>,
    ) -> Rekey<'r> {
        let identities =
            layouts.iter().map(|(id, columns)| (*id, &**columns, identity.bind(columns))).collect();
        Rekey { register, identifier, deliveries, identities, purpose }
    }

    /// Sorts a table's records by their new keys. With `since`, only the records of the keys that
    /// have changed, each after a request to remove what it was before.
    pub(super) fn sort(
        &self,
        table: TableId,
        since: Option<Version>,
        transaction: &Transaction,
        workers: &Workers,
        log: &mut Log,
    ) -> Result<Table, Error> {
        let (state, mut sorter) = (transaction.state(), transaction.new_sorter());
        let (now, tables) = (
            state.version(),
            vec![state.table(table).readable_from(since.unwrap_or(state.version()))],
        );
        let sweep = match since {
            Some(since) => Sweep::changed(tables, &[], since, now),
            None => Sweep::all(tables),
        };
        let mut ranges = sweep.ranges()?.into_iter();
        workers.at_most(ranges.len()).ordered(
            Worker::default,
            |_| ranges.next(),
            |Worker { buffers, arena, workspace, out }, range, _| {
                sweep.visit(&range, buffers, |keys| {
                    arena.reset();
                    let mut interpreter = Interpreter::new(arena, workspace);
                    let queued = self.queue_keys(keys, since, now, &mut interpreter, out);
                    queued.ok_or_else(|| state.corrupt_record())
                })?;
                out.unsorted.sort();
                Ok(())
            },
            |worker, sorted: Result<(), Error>| -> Result<(), Error> {
                sorted?;
                sorter.add(&mut worker.out.unsorted)?;
                Ok(log.append(&mut worker.workspace.journal)?)
            },
        )?;
        Ok(sorter.finish())
    }

    /// Returns `None` if a stored record does not decode.
    fn queue_keys<'a>(
        &'a self,
        mut keys: Keys<'a>,
        since: Option<Version>,
        now: Version,
        interpreter: &mut Interpreter<'a, '_>,
        out: &mut Output,
    ) -> Option<()> {
        let mut admitted = Vec::new();
        interpreter.knows_objects = false;
        while let Some(key) = keys.advance() {
            let versions = keys.versions(0);
            if since.is_some_and(|since| !versions.written_between(since, now)) {
                continue;
            }
            for (action, version) in [(Action::Delete, since), (Action::Put, Some(now))] {
                let value = version.and_then(|version| versions.at(version)).unwrap_or_default();
                // The layout of a record that has been replaced may be gone.
                let is_known_layout = |layout| {
                    action == Action::Delete || self.identities.iter().any(|(id, ..)| *id == layout)
                };
                if !is_decodable(value, is_known_layout) {
                    return None;
                }
                for record in records(value) {
                    self.queue(key, record, action, interpreter, &mut admitted, out);
                }
            }
        }
        Some(())
    }

    fn queue<'a>(
        &'a self,
        source_key: &[u8],
        record: Record<'a>,
        action: Action,
        interpreter: &mut Interpreter<'a, '_>,
        admitted: &mut Vec<Opened<'a>>,
        out: &mut Output,
    ) -> Option<()> {
        let record = match self.purpose {
            Purpose::Migrate(format_1) => format_1.upgrade(record, interpreter.arena),
            _ => record,
        };
        // An old record of a layout that the view lacks never got into it.
        let (_, columns, identity) =
            self.identities.iter().find(|(id, ..)| *id == record.layout)?;
        let delivery = self.deliveries.get(record.origin().delivery as usize)?;
        let (site, reports) =
            (delivery.site(self.register, record.origin()), action == Action::Put);
        let facts = Facts {
            delivery: Some(delivery),
            identifier: self.identifier,
            ordinal: record.origin().ordinal,
            ..Facts::default()
        };
        let scope = Scope { cells: record.body(), facts };
        let Output { identified, resolved, unsorted } = out;
        let outcome = match self.purpose {
            Purpose::Migrate(_) => {
                identity.identify_stored(&record, identified);
                Ok(())
            }
            _ => identity.identify(&scope, &mut interpreter.workspace.scratch, identified),
        };

        let mut opened = None;
        if let Purpose::View(plan) = self.purpose {
            interpreter.start_object();
            let id = interpreter.arena.alloc_str(&identified.id);
            admitted.clear();
            interpreter
                .admit(plan.registers.first()?, record, Some(id), reports, admitted)
                .then_some(())?;
            opened = admitted.last();
        }
        if let Err(why) = outcome {
            let cells = columns.names().iter().map(String::as_str).zip(record.body().cells());
            return reports
                .then(|| identity.report(&why, site, cells, &mut interpreter.workspace.journal));
        }
        if let Some(opened) = opened.filter(|opened| opened.register.resolve_id != Resolve::No) {
            let class = interpreter.own_class(opened).and_then(|class| class.definition);
            resolved.clear();
            let register = opened.register;
            let library = register.library.as_ref();
            let is_resolved =
                library.is_some_and(|library| library.resolve_id(&identified.id, class, resolved));
            let result = is_resolved.then_some(resolved.as_str());
            let is_unchanged =
                result.map_or(register.resolve_id == Resolve::Try, |id| id == identified.id);
            let resolver = Resolver::Ids(register.category, register.kind);
            if is_unchanged
                || register.lookups.keeps_id(resolver, &identified.context, &identified.id, result)
            {
                // The ID stays as it was captured.
            } else if is_resolved {
                std::mem::swap(resolved, &mut identified.id);
                identified.id_cell = None;
                identity.rewrite_key(identified);
            } else {
                let id = &identified.id;
                return reports.then(|| {
                    interpreter.workspace.journal.note(
                        UNRESOLVED,
                        site.about(id),
                        &[&text::excerpt(id)],
                    )
                });
            }
        }
        let source_key = if opened.is_some() { source_key } else { &[] };
        let head = identified.head(
            record.layout,
            record.origin(),
            Extras { source_key, ..record.extras() },
        );
        let body = if action == Action::Put { record.body() } else { Body::default() };
        Offered::queue(unsorted, &identified.key, action, &identified.part, |out| {
            head.write(out, |out| out.extend_from_slice(body.0))
        });
        Some(())
    }
}
