//! Reading the objects of a run.

mod inspection;
mod offer;
mod referrers;
mod scan;
mod validate;

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use regather_library::Library;
use regather_record::{
    BoxError, Category, ChangeView, Finding, Mistakes, Object, Provenance, Schema, Workers,
};
use regather_store::{State, Store};

pub use inspection::{Inspection, OfferView};
pub use offer::Offer;
pub use referrers::Referrer;

use crate::catalogue::{Catalogue, RunRecord};
use crate::consolidate::{
    Assembler, Comparison, Coverage, Desk, Moment, Reading, Sweep, open_tables,
};
use crate::edition::Edition;
use crate::{Error, Host, PastRun, RegisterSettings};

/// The objects as of one run. Later runs do not affect it, and it is cheap to clone and to share
/// among threads.
#[derive(Clone, Debug)]
pub struct Snapshot {
    stored: Arc<Stored>,
    run: Option<RunRecord>,
    moment: Arc<Moment>,
    referrers: Arc<OnceLock<referrers::Index>>,
}

#[derive(Debug)]
struct Stored {
    state: State,
    catalogue: Catalogue,
    host: Host,
}

/// What makes an object count as changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Differences {
    /// Anything that it shows.
    Values,
    /// Also the register, file or line that a value came from.
    ValuesAndOrigins,
}

impl Snapshot {
    pub(crate) fn of(state: State, catalogue: Catalogue, moment: Moment, host: &Host) -> Snapshot {
        let run = catalogue.latest.clone();
        let stored = Arc::new(Stored { state, catalogue, host: host.clone() });
        Snapshot { stored, run, moment: Arc::new(moment), referrers: Arc::default() }
    }

    /// The latest run of a store. It needs no settings but the host's functions.
    pub fn open(store: &Store, host: &Host) -> Result<Snapshot, Error> {
        Snapshot::latest(store.read()?, host, None)
    }

    pub(crate) fn latest(
        state: State,
        host: &Host,
        library: Option<&Library>,
    ) -> Result<Snapshot, Error> {
        let catalogue = Catalogue::of(&state)?;
        let stored = Arc::new(Stored { state, catalogue, host: host.clone() });
        Snapshot::of_run(stored.catalogue.latest_run(), stored, library)
    }

    fn of_run(
        number: u64,
        stored: Arc<Stored>,
        library: Option<&Library>,
    ) -> Result<Snapshot, Error> {
        let Stored { state, catalogue, host } = &*stored;
        let (run, mut moment, mut mistakes) =
            (catalogue.run(number, state)?, Moment::default(), Mistakes::default());
        if let Some(run) = &run {
            let edition = Edition::load(state, &run.edition)?;
            edition.config.require_functions(&host.functions, number)?;
            moment = Moment::new(
                edition,
                run.version,
                (state, catalogue),
                host,
                library,
                &mut mistakes,
            )?;
        }
        Ok(mistakes.or_ok(Snapshot {
            stored,
            run,
            moment: Arc::new(moment),
            referrers: Arc::default(),
        })?)
    }

    /// The objects as of another run. Run 0 is the time before the first, which has none.
    pub fn at(&self, run: u64) -> Result<Snapshot, Error> {
        if run == self.run() {
            Ok(self.clone())
        } else {
            Snapshot::of_run(run, self.stored.clone(), self.library())
        }
    }

    /// The number of its run; 0 if there has been none.
    pub fn run(&self) -> u64 {
        self.run.as_ref().map_or(0, |record| record.run.run)
    }

    /// What its run did, if there has been one.
    pub fn record(&self) -> Option<&PastRun> {
        self.run.as_ref().map(|record| &record.run)
    }

    /// Whether no later run had been made when it was taken.
    pub fn is_latest(&self) -> bool {
        self.run() == self.stored.catalogue.latest_run()
    }

    /// The oldest run that has not been dropped. Every run from there to the latest can be read.
    pub fn oldest_run(&self) -> u64 {
        self.stored.catalogue.oldest_run.max(1).min(self.run())
    }

    /// Distinguishes the state's run of this number from any other of that number, such as one
    /// that was discarded by restoring a backup. It is `None` if the history has no such run.
    ///
    /// # Errors
    ///
    /// Fails if the run's record cannot be read.
    pub fn get_run_identity(&self, run: u64) -> Result<Option<String>, Error> {
        let Stored { state, catalogue, .. } = &*self.stored;
        if !(catalogue.oldest_run..=catalogue.latest_run()).contains(&run) {
            return Ok(None);
        }
        Ok(catalogue.run(run, state)?.map(|record| record.get_identity()))
    }

    /// Tells its state from any other that is made in the same place.
    pub fn state_identity(&self) -> u64 {
        self.stored.state.identity()
    }

    /// The shape of its objects.
    pub fn schema(&self) -> &Schema {
        &self.moment.plan.schema
    }

    /// The class library of its run.
    pub fn library(&self) -> Option<&Library> {
        self.moment.plan.library.as_ref()
    }

    /// The path and settings of each register of its run, in path order.
    pub fn registers(&self) -> impl Iterator<Item = (&str, &RegisterSettings)> {
        self.moment
            .edition
            .config
            .registers
            .iter()
            .map(|register| (register.path.as_str(), &register.settings))
    }

    /// The deliveries that its registers have taken up to its run, each register's oldest first.
    pub fn deliveries(&self) -> impl Iterator<Item = &Provenance> {
        let all = self.moment.plan.registers.iter().flat_map(|register| register.sources());
        all.filter(|delivery| delivery.run <= self.run())
    }

    /// Each register's path with each of its columns that maps to no attribute.
    pub fn unmapped_columns(&self) -> BTreeSet<(&str, &str)> {
        let mut unmapped = BTreeSet::new();
        for register in &self.moment.plan.registers {
            let remarks = register.layouts.iter().flat_map(|layout| &layout.remarks);
            unmapped.extend(
                remarks.filter_map(|remark| Some((register.path.as_str(), remark.unmapped()?))),
            );
        }
        unmapped
    }

    /// The threads that its scans use.
    pub fn workers(&self) -> &Workers {
        &self.stored.host.workers
    }

    /// The runs up to its own that have not been dropped, oldest first.
    pub fn history(&self) -> Result<Vec<PastRun>, Error> {
        let runs = (self.oldest_run()..=self.run())
            .map(|run| self.stored.catalogue.run(run, &self.stored.state));
        runs.filter_map(|record| record.map(|record| Some(record?.run)).transpose()).collect()
    }

    /// The findings of a run or, for `None`, of the latest run or transfer, whether or not it
    /// made a new number.
    pub fn findings(
        &self,
        run: Option<u64>,
    ) -> Result<impl Iterator<Item = Result<Finding, Error>> + use<>, Error> {
        let Stored { state, catalogue, .. } = &*self.stored;
        let log = match run {
            None => catalogue.latest_findings.clone(),
            Some(run) => catalogue.run(run, state)?.and_then(|record| record.findings),
        };
        Ok(log.map(|log| log.read(state)).into_iter().flatten().map(|finding| Ok(finding?)))
    }

    /// One category, and a sweep of all its keys.
    fn reading(&self, category: Category) -> (Reading<'_>, Sweep) {
        let mut ids = Vec::new();
        let reading = self.moment.reading(category, &mut ids);
        (reading, Sweep::all(open_tables(&ids, &self.stored.state, self.moment.version)))
    }

    fn with_object<T>(
        &self,
        category: Category,
        context: Option<&str>,
        id: &str,
        read: impl FnOnce(&Assembler<'_, '_>) -> Option<T>,
    ) -> Result<Option<T>, Error> {
        let ((reading, sweep), mut desk) = (self.reading(category), Desk::default());
        let key = self.moment.plan.compute_key(context.unwrap_or_default(), id);
        let found = sweep.visit_key(&key, |mut keys| {
            let mut assembler = Assembler::new(&reading, &desk.arena, &mut desk.workspace);
            keys.advance();
            assembler.assemble(&keys, |_| false);
            read(&assembler)
        })?;
        self.moment.lookups.check()?;
        Ok(found)
    }

    /// The object with this ID in this context.
    pub fn get(
        &self,
        category: Category,
        context: Option<&str>,
        id: &str,
    ) -> Result<Option<Object>, Error> {
        self.with_object(category, context, id, |assembler| Some(assembler.object()?.to_object()))
    }

    /// Every value that was offered for an object, attribute by attribute with the winner first.
    pub fn explain(
        &self,
        category: Category,
        context: Option<&str>,
        id: &str,
    ) -> Result<Option<Vec<Offer>>, Error> {
        self.with_object(category, context, id, |assembler| {
            assembler.object().map(|_| inspection::explain(assembler))
        })
    }

    /// Streams the changes since an earlier run. Each worker has a state from `start` and `visit`s
    /// a stretch of changes with it; `flush` is called for one stretch at a time, in object order.
    pub fn scan_changes<S>(
        &self,
        since: u64,
        differences: Differences,
        start: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, &ChangeView<'_>) -> Result<(), BoxError> + Sync,
        mut flush: impl FnMut(&mut S) -> Result<(), BoxError> + Send,
    ) -> Result<(), Error> {
        let earlier = self.at(since)?;
        if since > self.run() {
            return Err(Error::refusal(format!("run {since} is later than run {}", self.run())));
        }
        let coverage = if differences == Differences::Values {
            Coverage::Changes
        } else {
            Coverage::ChangesOfOrigin
        };
        let comparison = Comparison {
            before: &earlier.moment,
            after: &self.moment,
            state: &self.stored.state,
            coverage,
            is_blind: false,
        };
        comparison.run(
            self.workers(),
            start,
            |state, outcome| {
                Ok(outcome.change.iter().try_for_each(|change| visit(state, change))?)
            },
            |state, _, _| Ok(flush(state)?),
        )
    }
}
