//! The inputs of a connector. Whatever they are, each is opened as a file of rows.

mod chain;
mod decimal_commas;
mod pull;
mod survey;

use std::collections::HashMap;
use std::sync::Arc;

use regather_database::{Connection, ConversionOptions, Relation};
use regather_record::{Batch, Category, Finding, Mistake, Mistakes};
use regather_source::{Feed, Fingerprint, InputFile, ReadingFacts, SourceError};

pub use chain::Delivery;
pub(crate) use decimal_commas::find_decimal_comma_columns;
pub(crate) use survey::Survey;

use crate::error::{Result, in_database, unavailable};
use crate::plan::{Plan, Supplier, TableName};
use crate::{Connectors, Job};

/// One file, table or category of an input.
#[derive(Clone, Debug)]
pub(crate) struct Item {
    /// The input's position in `from`.
    pub(crate) inlet: usize,
    pub(crate) file: InputFile,
    /// What `$[source.id]` is for its rows.
    pub(crate) identifier: Option<String>,
    /// The real file that its rows come from, if there is one.
    pub(crate) original: Option<InputFile>,
    /// Whether its column names come from a row that no setting says is a header.
    pub(crate) assumes_header: bool,
    /// How its text is parsed for typed columns.
    pub(crate) options: ConversionOptions,
    /// Its name, made unique within its input.
    pub(crate) key: String,
    /// How `original` is read.
    pub(crate) reader: Arc<FileReader>,
    /// A digest of the fields of each connector that its rows pass through first.
    pub(crate) feeder_digests: Vec<String>,
}

/// The input that lists and reads some files, which may be that of a feeding connector.
#[derive(Debug)]
pub(crate) struct FileReader {
    pub(crate) feed: Feed,
    /// The columns that its connector's fields read.
    pub(crate) columns: Vec<String>,
}

/// A file all of whose rows are safely committed.
#[derive(Clone, Debug)]
pub struct Consumed {
    /// The file.
    pub file: InputFile,
    /// What it held when it was read.
    pub fingerprint: Fingerprint,
}

impl Item {
    /// `occurrence` counts the earlier items of the input that have this `name`.
    pub(crate) fn create_key(name: &str, occurrence: u32) -> String {
        if occurrence == 0 { name.to_owned() } else { format!("{name}//{occurrence}") }
    }

    /// The real file that its rows come from, or else the rows themselves.
    pub(crate) fn get_original(&self) -> &InputFile {
        self.original.as_ref().unwrap_or(&self.file)
    }

    pub(crate) fn consumed(&self, fingerprint: Fingerprint) -> Option<Consumed> {
        self.original.clone().map(|file| Consumed { file, fingerprint })
    }
}

/// The items of a connector, in order.
#[derive(Debug, Default)]
pub(crate) struct Listing {
    pub(crate) items: Vec<Item>,
    /// Reports each pattern that matches nothing.
    pub(crate) findings: Vec<Finding>,
}

impl Connectors {
    /// With `detached`, a table that is read lets its database be written meanwhile.
    pub(crate) fn list(&self, plan: &Plan, job: &Job, detached: bool) -> Result<Listing> {
        let mut listing = Listing::default();
        for (at, inlet) in plan.inlets.iter().enumerate() {
            let identifier = inlet.feed.identifier().map(str::to_owned);
            let options = ConversionOptions {
                decimal_separator: inlet.decimal_separator,
                date_format: inlet.date_format.clone(),
                time_zone: plan.time_zone.clone(),
                current_year: job.now.year(),
            };
            let reader = Arc::new(FileReader { feed: inlet.feed.clone(), columns: plan.sources() });
            let item = |file: InputFile, original| Item {
                key: file.name().to_owned(),
                reader: Arc::clone(&reader),
                feeder_digests: Vec::new(),
                inlet: at,
                file,
                identifier: identifier.clone(),
                original,
                assumes_header: inlet.assumes_header,
                options: options.clone(),
            };
            match &inlet.supplier {
                Supplier::Files => {
                    let files = inlet.feed.list()?;
                    listing.findings.extend(files.is_empty().then(|| inlet.feed.no_files()));
                    let found = |file: InputFile| item(file.clone(), Some(file));
                    listing.items.extend(files.into_iter().map(found));
                }
                Supplier::Table(name) => {
                    listing.items.push(item(table_rows(name, detached)?, None))
                }
                Supplier::Objects(category) => {
                    listing.items.push(item(object_rows(*category, job), None))
                }
                Supplier::Connector(name, place) => {
                    let feeder = self.plan(name, place).map_err(Mistakes::from)?;
                    let fed = self.chain(feeder, job, detached)?;
                    listing.findings.extend(fed.findings);
                    let mut name_counts: HashMap<String, u32> = HashMap::new();
                    for mut fed in fed.items {
                        if fed.original.is_some() {
                            let name_count =
                                name_counts.entry(fed.file.name().to_owned()).or_default();
                            fed.key = Item::create_key(fed.file.name(), *name_count);
                            *name_count += 1;
                        }
                        let identifier = identifier.clone().or(fed.identifier);
                        let options = options.clone().inherit(fed.options);
                        listing.items.push(Item { inlet: at, identifier, options, ..fed });
                    }
                }
            }
        }
        Ok(listing)
    }
}

impl TableName {
    pub(crate) fn connect(&self) -> Result<Connection> {
        self.database.connect().map_err(in_database(&self.within))
    }

    /// Reads the table from the catalogue.
    pub(crate) fn relation(&self, connection: &mut Connection) -> Result<Relation> {
        let TableName { within, table, place, .. } = self;
        if let Some(relation) = connection.relation(table).map_err(in_database(within))? {
            return Ok(relation);
        }
        let names = connection.table_names().map_err(in_database(within))?;
        let missing =
            Mistake::new(place.join("table"), format!("`{within}` has no table `{table}`"));
        Err(Mistakes::from(missing.suggest(table, names.iter().map(String::as_str))).into())
    }
}

fn table_rows(name: &TableName, detached: bool) -> Result<InputFile> {
    let relation = Arc::new(name.relation(&mut name.connect()?)?);
    let (database, shown) = (name.database.clone(), format!("table `{}`", name.table));
    Ok(InputFile::from_batches(&name.table, Fingerprint::default(), move || {
        let (database, relation, shown) = (database.clone(), relation.clone(), shown.clone());
        pull::batches(move |give| {
            let columns = Vec::from_iter(0..relation.table().columns.len());
            if give(Batch::new(relation.table().names().collect())).is_break() {
                return Ok(ReadingFacts::default());
            }
            let each = |batch: &mut Batch| give(batch.clone());
            let read = database.connect().and_then(|mut connection| match detached {
                true => connection.scan_detached(&relation, &columns, each),
                false => connection.scan(&relation, &columns, each),
            });
            read.map(|()| ReadingFacts::default()).map_err(|error| unavailable(&shown, error))
        })
    }))
}

fn object_rows(category: Category, job: &Job) -> InputFile {
    let (objects, workers) = (job.objects.clone(), pull::own_threads(&job.workers));
    InputFile::from_batches(category.to_string(), Fingerprint::default(), move || {
        let (objects, workers) = (objects.clone(), workers.clone());
        pull::batches(move |give| {
            let fault = |reason: String| -> SourceError {
                unavailable(&format!("category {category}"), reason)
            };
            let objects = objects.ok_or_else(|| fault("this job has no objects".into()))?;
            let scanned = objects.scan(category, &workers, give);
            workers.cancel().check()?;
            scanned.map(|()| ReadingFacts::default()).map_err(|error| fault(error.to_string()))
        })
    })
}
