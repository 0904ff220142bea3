//! A host's own writer of objects, and the borrowed objects that it is handed.
//!
//! Each thread fills a part with a stretch of objects, and the parts are flushed in object order.
//!
//! ```
//! use std::sync::Mutex;
//!
//! use regather::sink::{ObjectPart, ObjectSink, ObjectView};
//! use regather::{BoxError, Category, Id, Pipeline, Register};
//!
//! #[derive(Default)]
//! struct Ids(Mutex<Vec<String>>);
//! struct Stretch<'a>(&'a Ids, Vec<String>);
//!
//! impl ObjectSink for Ids {
//!     fn part(&self) -> Box<dyn ObjectPart + '_> {
//!         Box::new(Stretch(self, Vec::new()))
//!     }
//! }
//!
//! impl ObjectPart for Stretch<'_> {
//!     fn push(&mut self, object: &ObjectView<'_>) -> Result<(), BoxError> {
//!         self.1.push(object.id.to_owned());
//!         Ok(())
//!     }
//!
//!     fn flush(&mut self) -> Result<(), BoxError> {
//!         self.0.0.lock().unwrap().append(&mut self.1);
//!         Ok(())
//!     }
//! }
//!
//! let tags = Register::primary("tags", Category::Tag).id(Id::column("Tag"));
//! let pipeline = Pipeline::builder().register(tags).in_memory().build()?;
//! pipeline.deliver("tags", "tags.csv", "Tag,Area\nP-2,A1\nP-1,A1\n")?;
//!
//! let ids = Ids::default();
//! pipeline.snapshot()?.scan(None, &ids)?;
//! assert_eq!(*ids.0.lock().unwrap(), ["P-1", "P-2"]);
//! # Ok::<(), regather::Error>(())
//! ```

pub use regather_record::{
    Cell, ChangeView, Field, List, ObjectPart, ObjectSink, ObjectView, Provenance, Schema, Slot,
    SlotKind, ValueType,
};
