//! Class libraries: classes, attributes, units and naming templates.
//!
//! A [`Definition`] is a library as it is written. A [`Library`] is one that has been checked and
//! indexed, ready to classify records, settle values and correct IDs.
//!
//! ```
//! use regather_library::{Library, Notation, Unit};
//! use regather_record::Category;
//!
//! let library = Library::from_toml(r#"
//!     class.pump.nomenclature.epc = "CENTRIF PUMP"
//!     attribute.pressure = { measure = "pressure", unit = "bar" }
//!     measure.pressure = { bar.factor = 100000, kPa.factor = 1000 }
//! "#)?;
//! let class = library.find_class("Centrif pump", Some("epc"), Category::Tag).unwrap();
//! assert_eq!(class.id, "pump");
//!
//! let pressure = library.find_attribute("Pressure", None).unwrap();
//! let mut value = String::new();
//! let settled = pressure.settle("1250", "KPA", &Notation::new(2027), &mut value)?;
//! assert_eq!((value.as_str(), settled.unit), ("12.5", Unit::Known("bar")));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod attribute;
mod cfihos;
mod class;
mod definition;
mod functions;
mod layers;
mod library;
mod measure;
mod names;
mod naming;
mod references;
mod settle;
mod spellings;
mod unit_prefix;

pub use attribute::AttributeDef;
pub use class::ClassDef;
pub use definition::{
    AttributeSettings, ClassInCategory, ClassSettings, Definition, ElementSettings, NamingSettings,
    UnitSettings,
};
pub use library::Library;
pub use measure::Measure;
pub use regather_record::pattern::Notation;
pub use regather_record::settings::Named;
pub use settle::{InvalidValue, Settled, Unit};
