//! A library as it is written, and how one layer of it adds to another.

use hashbrown::HashMap;
use regather_record::settings::{Named, Settings};
use regather_record::text::name_key;
use regather_record::{Category, ValueType, settings};

type Names = Vec<String>;
type Units = Named<UnitSettings>;

settings! {
    /// A library as it is written. This is also the form in which a [`Library`](crate::Library)
    /// is serialized.
    ///
    /// ```
    /// use regather_library::{AttributeSettings, ClassSettings, Definition, Library, Named};
    ///
    /// let class = |id| (id, ClassSettings::default().required(["status"]));
    /// let library = Library::new(
    ///     Definition::default()
    ///         .class(["pump", "valve"].into_iter().map(class).collect::<Named<_>>())
    ///         .attribute([("status", AttributeSettings::default().values(["Design", "Installed"]))]),
    /// )?;
    /// assert_eq!(library.attributes()[0].listed("DESIGN"), Some("Design"));
    /// # Ok::<(), regather_record::Mistakes>(())
    /// ```
    pub struct Definition {
        /// The classes, by ID.
        class: Named<ClassSettings>,
        /// The attributes and association types, by ID, in output order.
        attribute: Named<AttributeSettings>,
        /// The measures by ID, each with its units by ID.
        measure: Named<Units>,
        /// Lists of values that several attributes share, by ID.
        list: Named<Names>,
        /// The naming templates, by ID.
        naming: Named<NamingSettings>,
    }
}

settings! {
    /// One class.
    pub struct ClassSettings {
        /// The name that people know it by. The default is its ID.
        name: String,
        /// Other names that any party may use for it.
        aliases: Vec<String>,
        /// What each party calls it, by the name of the party's nomenclature.
        nomenclature: Named<Names>,
        /// Whether it is only meant to be extended.
        r#abstract: bool,
        /// The class whose attributes and naming templates it inherits.
        extends: String,
        /// The attributes that its objects must have.
        required: Vec<String>,
        /// The attributes that its objects may have.
        optional: Vec<String>,
        /// The naming templates, one of which each ID must fit.
        naming: Vec<String>,
        /// What holds for it in one category only, by category.
        category: Named<ClassInCategory>,
    }
}

settings! {
    /// What holds for a class in one category only.
    pub struct ClassInCategory {
        /// Its parent there, in place of the class's own.
        extends: String,
        /// More attributes that its objects must have.
        required: Vec<String>,
        /// More attributes that its objects may have.
        optional: Vec<String>,
    }
}

settings! {
    /// One attribute or association type.
    pub struct AttributeSettings {
        /// The name that people know it by. The default is its ID.
        name: String,
        /// Other headers that any party may use for it.
        aliases: Vec<String>,
        /// The header that each party uses, by the name of the party's nomenclature.
        nomenclature: Named<Names>,
        /// The type of its values. The default is `text`, or `number` with a `unit`.
        r#type: ValueType,
        /// The measure that its units belong to.
        measure: String,
        /// The unit to which every value is converted.
        unit: String,
        /// The values that it may have.
        values: Vec<String>,
        /// A shared list of the values that it may have.
        list: String,
        /// A regex that each whole value must match.
        pattern: String,
        /// Makes it an association type, whose targets are in this category.
        association: Category,
    }
}

settings! {
    /// One unit of a measure.
    pub struct UnitSettings {
        /// A value times this, plus the offset, is in the base unit. It may be a fraction: `"5/9"`.
        factor: String,
        /// What is added after the factor. The default is 0.
        offset: String,
        /// Its other spellings.
        aliases: Vec<String>,
    }
}

settings! {
    /// One naming template.
    pub struct NamingSettings {
        /// The parts of an ID, in order.
        elements: Vec<ElementSettings>,
    }
}

settings! {
    /// One part of an ID.
    pub struct ElementSettings {
        /// The text that comes before it, such as a separator.
        prefix: String,
        /// A regex for the part itself.
        pattern: String,
        /// The width to which a number is padded with zeros.
        pad: usize,
        /// Whether it may be left out, with its prefix.
        optional: bool,
    }
}

/// The entries of a table that may have been left out.
pub(crate) fn entries<T>(table: &Option<Named<T>>) -> &[(String, T)] {
    table.as_ref().map_or(&[], |table| &table.0)
}

/// The items of a list that may have been left out.
pub(crate) fn items<T>(list: &Option<Vec<T>>) -> &[T] {
    list.as_deref().unwrap_or_default()
}

/// Something that a later layer can add to: lists grow, and single values are replaced.
pub(crate) trait Layered {
    fn add(&mut self, later: Self);
}

impl Layered for Names {
    fn add(&mut self, later: Self) {
        self.extend(later);
    }
}

impl<T: Layered> Layered for Option<T> {
    fn add(&mut self, later: Self) {
        match (self, later) {
            (Some(earlier), Some(later)) => earlier.add(later),
            (this @ None, later) => *this = later,
            (Some(_), None) => {}
        }
    }
}

/// An entry of a table, which a later layer finds by its ID.
trait Entry: Layered {
    fn key(id: &str) -> String {
        name_key(id)
    }
}

impl Entry for Names {}
impl Entry for ClassSettings {}
impl Entry for ClassInCategory {}
impl Entry for AttributeSettings {}
impl Entry for NamingSettings {}
impl Entry for Units {}

impl Entry for UnitSettings {
    /// Case tells `mW` from `MW`.
    fn key(id: &str) -> String {
        id.to_owned()
    }
}

impl<T: Entry> Layered for Named<T> {
    fn add(&mut self, later: Self) {
        let positions: HashMap<_, usize> =
            self.0.iter().map(|(id, _)| T::key(id)).zip(0..).collect();
        for (id, entry) in later.0 {
            match positions.get(&T::key(&id)) {
                Some(&position) => Layered::add(&mut self.0[position].1, entry),
                None => self.0.push((id, entry)),
            }
        }
    }
}

/// Implements [`Layered`] for a table of settings, given those of its settings that grow.
macro_rules! layered {
    ($($settings:ty: $($growing:ident),*;)*) => {$(
        impl Layered for $settings {
            fn add(&mut self, mut later: Self) {
                $(self.$growing.add(later.$growing.take());)*
                later.inherit(self);
                *self = later;
            }
        }
    )*};
}

layered! {
    Definition: class, attribute, measure, list, naming;
    ClassSettings: aliases, nomenclature, required, optional, naming, category;
    ClassInCategory: required, optional;
    AttributeSettings: aliases, nomenclature, values;
    UnitSettings: aliases;
    NamingSettings: ;
}
