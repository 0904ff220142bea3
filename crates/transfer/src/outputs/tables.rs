//! The databases that a connector writes.

use std::sync::Arc;

use regather_database::{Connection, DatabaseError, Relation};
use regather_record::Place;

use super::Ledger;
use crate::error::{Result, in_database};
use crate::plan::Plan;
use crate::{Job, Mode};

/// A table that is an output.
pub(crate) struct Written {
    /// Its position among the outputs.
    pub(crate) outlet: usize,
    pub(crate) relation: Arc<Relation>,
    pub(crate) mode: Mode,
    pub(crate) place: Place,
}

/// One database. All its outputs share a connection, and so a transaction.
pub(crate) struct Destination {
    pub(crate) name: String,
    pub(crate) connection: Connection,
    pub(crate) tables: Vec<Written>,
    /// Its validating tables that have side effects.
    pub(crate) populated: Vec<Arc<Relation>>,
    /// The name under which `regather_loads` records the connector.
    pub(crate) connector: String,
    address: String,
}

impl Destination {
    /// Connects to each database of the outputs. The first one holds the validating tables.
    pub(crate) fn open_all(plan: &Plan) -> Result<Vec<Destination>> {
        let mut all: Vec<Destination> = Vec::new();
        for (outlet, name, mode) in plan.tables() {
            // Two connections to one SQLite file would wait for each other.
            let address =
                name.database.path().map_or(name.within.clone(), |_| name.database.to_string());
            let at = all.iter().position(|known| known.address == address).unwrap_or(all.len());
            if at == all.len() {
                let (mut connection, name) = (name.connect()?, name.within.clone());
                if let Some(time_zone) = &plan.time_zone {
                    connection.set_time_zone(time_zone).map_err(in_database(&name))?;
                }
                all.push(Destination {
                    name,
                    connection,
                    tables: Vec::new(),
                    populated: Vec::new(),
                    connector: plan.name.clone(),
                    address,
                });
            }
            let relation = Arc::new(name.relation(&mut all[at].connection)?);
            all[at].tables.push(Written { outlet, relation, mode, place: name.place.clone() });
        }
        Ok(all)
    }

    pub(crate) fn get_ledger(&self, input: usize, job: &Job) -> Ledger {
        Ledger::new(&self.connector, input, &job.now)
    }

    pub(crate) fn table_names(&self) -> Vec<String> {
        self.tables.iter().map(|written| written.relation.table().name.clone()).collect()
    }

    /// Its outputs, as bits, but for those that write one of these tables.
    pub(crate) fn outlets_without(&self, tables: &[String]) -> u64 {
        let others = self.tables.iter().filter(|it| !tables.contains(&it.relation.table().name));
        others.map(|written| 1 << written.outlet).sum()
    }

    /// Uses the connection, and names the database in any error.
    pub(crate) fn with<T>(
        &mut self,
        work: impl FnOnce(&mut Connection) -> Result<T, DatabaseError>,
    ) -> Result<T> {
        work(&mut self.connection).map_err(in_database(&self.name))
    }
}
