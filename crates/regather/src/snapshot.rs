//! The objects as of one run.

use std::io::Write;

use regather_library::Library;
use regather_record::{
    BoxError, Category, Change, ChangeView, Finding, Object, ObjectSink, Schema,
};
use regather_rules::{Differences, Offer, PastRun, Referrer};
use regather_writer::JsonLines;

use crate::Result;

/// What names an object within its category: `"P-101"`, or `("SITE1", "P-101")` in a context.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key<'a> {
    /// The context in which the ID is unique.
    pub context: Option<&'a str>,
    /// The ID, which is matched as the registers' IDs are.
    pub id: &'a str,
}

impl<'a> From<&'a str> for Key<'a> {
    fn from(id: &'a str) -> Key<'a> {
        Key { context: None, id }
    }
}

impl<'a> From<&'a String> for Key<'a> {
    fn from(id: &'a String) -> Key<'a> {
        Key { context: None, id }
    }
}

impl<'a> From<(&'a str, &'a str)> for Key<'a> {
    fn from((context, id): (&'a str, &'a str)) -> Key<'a> {
        Key { context: Some(context), id }
    }
}

impl<'a> From<&'a Object> for Key<'a> {
    fn from(object: &'a Object) -> Key<'a> {
        Key { context: object.context.as_deref(), id: &object.id }
    }
}

/// The objects as of one run. Later runs do not affect it, and it is cheap to clone and to share
/// among threads.
///
/// ```
/// use regather::{Category, Id, Pipeline, Register};
///
/// #[derive(serde::Deserialize)]
/// struct Pump {
///     id: String,
///     design_pressure: Option<f64>,
/// }
///
/// let tags = Register::primary("tags", Category::Tag).id(Id::column("Tag"));
/// let pipeline = Pipeline::builder().register(tags).in_memory().build()?;
/// pipeline.deliver("tags", "rev-a.csv", "Tag,Design Pressure\nP-1,12.5\n")?;
/// let snapshot = pipeline.snapshot()?;
/// pipeline.deliver("tags", "rev-b.csv", "Tag,Design Pressure\nP-1,16\n")?;
///
/// let pump: Pump = snapshot.get(Category::Tag, "p-1")?.unwrap().deserialize()?;
/// assert_eq!((pump.id.as_str(), pump.design_pressure), ("P-1", Some(12.5)));
/// assert_eq!(snapshot.explain(Category::Tag, "P-1")?.unwrap()[0].file, "rev-a.csv");
/// # Ok::<(), regather::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Snapshot(regather_rules::Snapshot);

impl Snapshot {
    pub(crate) fn new(inner: regather_rules::Snapshot) -> Snapshot {
        Snapshot(inner)
    }

    pub(crate) fn inner(&self) -> &regather_rules::Snapshot {
        &self.0
    }

    /// The number of its run; 0 if there has been none.
    pub fn run(&self) -> u64 {
        self.0.run()
    }

    /// The objects as of another run that has not been dropped.
    pub fn at(&self, run: u64) -> Result<Snapshot> {
        Ok(Snapshot(self.0.at(run)?))
    }

    /// The runs up to its own that have not been dropped, oldest first.
    pub fn history(&self) -> Result<Vec<PastRun>> {
        Ok(self.0.history()?)
    }

    /// The attributes and association types that its objects may have.
    pub fn schema(&self) -> &Schema {
        self.0.schema()
    }

    /// The class library of its run.
    pub fn library(&self) -> Option<&Library> {
        self.0.library()
    }

    /// One object.
    pub fn get<'k>(&self, category: Category, key: impl Into<Key<'k>>) -> Result<Option<Object>> {
        let Key { context, id } = key.into();
        Ok(self.0.get(category, context, id)?)
    }

    /// Every value that was offered for an object, attribute by attribute with the winner first.
    pub fn explain<'k>(
        &self,
        category: Category,
        key: impl Into<Key<'k>>,
    ) -> Result<Option<Vec<Offer>>> {
        let Key { context, id } = key.into();
        Ok(self.0.explain(category, context, id)?)
    }

    /// The objects that have an association with this one as its target. The first call reads
    /// every object, and later ones are look-ups.
    pub fn referrers<'k>(
        &self,
        category: Category,
        key: impl Into<Key<'k>>,
    ) -> Result<Vec<Referrer>> {
        let Key { context, id } = key.into();
        Ok(self.0.referrers(category, context, id)?)
    }

    /// The category and context of each object with this ID.
    pub fn locate(&self, id: &str) -> Result<Vec<(Category, Option<String>)>> {
        Ok(self.0.locate(id)?)
    }

    /// The objects of a category, or of all for `None`, by category, context and ID. They are made
    /// a stretch at a time on the calling thread.
    pub fn objects(
        &self,
        category: Option<Category>,
    ) -> impl Iterator<Item = Result<Object>> + Send + use<> {
        self.0.objects(category).map(|object| Ok(object?))
    }

    /// Hands the objects to a host's own writer, on all threads and without copying them.
    pub fn scan(&self, category: Option<Category>, sink: &dyn ObjectSink) -> Result<()> {
        Ok(self.inner().scan(category, sink)?)
    }

    /// The objects that differ between an earlier run and this one.
    pub fn changes(&self, since: u64) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        self.each_change(since, |change| {
            changes.push(change);
            Ok(())
        })?;
        Ok(changes)
    }

    /// Hands on the same changes one at a time, in memory that does not grow with their number.
    pub fn each_change(
        &self,
        since: u64,
        mut each: impl FnMut(Change) -> Result<(), BoxError> + Send,
    ) -> Result<()> {
        let keep = |stretch: &mut Vec<Change>, change: &ChangeView<'_>| {
            stretch.push(change.to_change());
            Ok(())
        };
        let flush = |stretch: &mut Vec<Change>| stretch.drain(..).try_for_each(&mut each);
        Ok(self.0.scan_changes(since, Differences::Values, Vec::new, keep, flush)?)
    }

    /// Writes the same changes as JSON Lines.
    pub fn write_changes(&self, since: u64, mut out: impl Write + Send) -> Result<()> {
        let encode = |lines: &mut JsonLines, change: &ChangeView<'_>| {
            lines.push_change(change);
            Ok(())
        };
        let flush = |lines: &mut JsonLines| {
            out.write_all(lines.as_bytes())?;
            lines.clear();
            Ok(())
        };
        Ok(self.0.scan_changes(since, Differences::Values, JsonLines::default, encode, flush)?)
    }

    /// The findings of a run or, for `None`, of the latest run or transfer.
    pub fn findings(
        &self,
        run: Option<u64>,
    ) -> Result<impl Iterator<Item = Result<Finding>> + use<>> {
        Ok(self.0.findings(run)?.map(|finding| Ok(finding?)))
    }

    /// Hands on the findings about the objects as they stand, in object order.
    pub fn validate(&self, each: impl FnMut(Finding) -> Result<(), BoxError> + Send) -> Result<()> {
        Ok(self.0.validate(each)?)
    }
}
