//! A checked and indexed library.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use regather_record::hash::to_canonical_json;
use regather_record::{Category, Mistake, Mistakes, Place, Semantics};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::attribute::{AttributeDef, ValueList};
use crate::cfihos;
use crate::class::{ClassDef, check_cycles};
use crate::definition::{Definition, Layered, entries};
use crate::layers::Layer;
use crate::measure::Measure;
use crate::naming::{self, Template, Templates};
use crate::references::References;

/// A class library, checked and indexed. Cloning one is cheap.
///
/// It serializes as its [`Definition`], with all its layers merged.
#[derive(Clone, Debug)]
pub struct Library(Arc<Contents>);

#[derive(Debug)]
struct Contents {
    definition: Definition,
    digest: OnceLock<u128>,
    names: References,
    classes: Vec<ClassDef>,
    attributes: Vec<AttributeDef>,
    measures: Vec<Arc<Measure>>,
    templates: Vec<Template>,
}

/// Making a library. Each way reports every mistake, with its place and its file.
impl Library {
    /// Checks a definition that was built in code.
    pub fn new(definition: Definition) -> Result<Library, Mistakes> {
        Library::build(|_| Some(vec![Layer::in_code(definition)]))
    }

    /// The library of a past run, under the rules that the run had.
    ///
    /// # Errors
    /// If `definition` is not valid under those rules.
    #[doc(hidden)]
    pub fn from_stored(definition: Definition, semantics: Semantics) -> Result<Library, Mistakes> {
        let mut mistakes = Mistakes::default();
        let contents = Contents::new(definition, semantics, &mut mistakes);
        mistakes.or_ok(Library(Arc::new(contents)))
    }

    /// Reads a TOML file.
    pub fn load(path: impl AsRef<Path>) -> Result<Library, Mistakes> {
        Library::build(|mistakes| Layer::load(path.as_ref(), &Place::default(), mistakes))
    }

    /// Reads TOML text.
    pub fn from_toml(text: &str) -> Result<Library, Mistakes> {
        Library::build(|mistakes| Layer::parse(text, None, mistakes))
    }

    /// Reads the CFIHOS reference data from a folder of its CSV files, or from its workbook.
    pub fn cfihos(path: impl AsRef<Path>) -> Result<Library, Mistakes> {
        let definition = cfihos::load(path.as_ref());
        Library::new(definition.map_err(|error| Mistake::new(Place::default(), error.to_string()))?)
    }

    /// Reads the `library` setting at `place`: a path, an inline table, `{ cfihos = "folder" }`,
    /// or a list of those whose later entries add to the earlier. Paths are relative to `base`.
    #[doc(hidden)]
    pub fn read(value: &toml::Value, place: &Place, base: &Path) -> Result<Library, Mistakes> {
        Library::build(|mistakes| Layer::read(value, place, base, mistakes))
    }

    /// This library with another layer on top.
    pub fn extended(&self, layer: Definition) -> Result<Library, Mistakes> {
        Library::build(|_| Some([self.definition().clone(), layer].map(Layer::in_code).into()))
    }

    fn build(read: impl FnOnce(&mut Mistakes) -> Option<Vec<Layer>>) -> Result<Library, Mistakes> {
        let mut mistakes = Mistakes::default();
        let Some(layers) = read(&mut mistakes) else { return Err(mistakes) };
        let mut whole = Definition::default();
        for layer in &layers {
            whole.add(layer.definition.clone());
        }
        let mut in_whole = Mistakes::default();
        let contents = Contents::new(whole, Semantics::Current, &mut in_whole);
        for layer in &layers {
            let in_layer = contents.names.check(&layer.definition, &contents.definition);
            mistakes.0.extend(in_layer.0.into_iter().map(|mistake| layer.locate(mistake)));
        }
        for mistake in in_whole.0 {
            match layers.iter().rfind(|layer| layer.gives(&mistake.place)).or(layers.first()) {
                Some(layer) => mistakes.push(layer.locate(mistake)),
                None => mistakes.push(mistake),
            }
        }
        mistakes.or_ok(Library(Arc::new(contents)))
    }
}

impl Contents {
    fn new(definition: Definition, semantics: Semantics, mistakes: &mut Mistakes) -> Contents {
        let names = References::new(&definition, mistakes);
        let measures: Vec<_> = entries(&definition.measure)
            .iter()
            .map(|(id, units)| Arc::new(Measure::new(id, units, semantics, mistakes)))
            .collect();
        let lists: Vec<_> = entries(&definition.list)
            .iter()
            .map(|(_, values)| Arc::new(ValueList::new(values.iter().cloned())))
            .collect();
        let attributes = entries(&definition.attribute).iter().enumerate();
        let attributes = attributes
            .map(|(index, (id, settings))| {
                let measure = settings.measure.as_ref().and_then(|name| names.measures.get(name));
                let list = settings.list.as_ref().and_then(|name| names.lists.get(name));
                let measure = measure.map(|&at| Arc::clone(&measures[at]));
                let list = list.map(|&at| Arc::clone(&lists[at]));
                AttributeDef::new((index, id), settings, measure, list, semantics, mistakes)
            })
            .collect();
        let classes = entries(&definition.class).iter().enumerate();
        let classes: Vec<_> =
            classes.map(|(index, (id, class))| ClassDef::new(index, id, class, &names)).collect();
        check_cycles(&classes, mistakes);
        let templates = entries(&definition.naming)
            .iter()
            .filter_map(|(id, settings)| mistakes.absorb(Template::new(id, settings, semantics)))
            .collect();
        let digest = OnceLock::new();
        Contents { definition, digest, names, classes, attributes, measures, templates }
    }
}

/// Looking things up.
impl Library {
    /// What was written, with all layers merged.
    pub fn definition(&self) -> &Definition {
        &self.0.definition
    }

    /// A stamp that changes with the content, and not with its layout or the files that hold it.
    pub fn digest(&self) -> u128 {
        *self
            .0
            .digest
            .get_or_init(|| twox_hash::XxHash3_128::oneshot(to_canonical_json(self).as_bytes()))
    }

    /// The classes, in the order written.
    #[inline]
    pub fn classes(&self) -> &[ClassDef] {
        &self.0.classes
    }

    /// The attributes and association types, in the order written.
    #[inline]
    pub fn attributes(&self) -> &[AttributeDef] {
        &self.0.attributes
    }

    /// The measures, in the order written.
    pub fn measures(&self) -> &[Arc<Measure>] {
        &self.0.measures
    }

    /// The names of the nomenclatures, sorted.
    pub fn nomenclatures(&self) -> Vec<&str> {
        let Definition { class, attribute, .. } = self.definition();
        let of_classes = entries(class).iter().map(|(_, it)| &it.nomenclature);
        let all = of_classes.chain(entries(attribute).iter().map(|(_, it)| &it.nomenclature));
        let mut names: Vec<_> = all.flat_map(entries).map(|(name, _)| name.as_str()).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// Finds a class by the nomenclature, else its ID, name or an alias, ignoring case. A class
    /// meant for this category comes first. A name that two classes share finds neither.
    #[inline]
    pub fn find_class(
        &self,
        text: &str,
        nomenclature: Option<&str>,
        category: Category,
    ) -> Option<&ClassDef> {
        self.classes().get(self.0.names.classes.find(text, nomenclature, category)?)
    }

    /// Finds an attribute by the nomenclature, else its ID, name or an alias, ignoring case.
    #[inline]
    pub fn find_attribute(
        &self,
        header: &str,
        nomenclature: Option<&str>,
    ) -> Option<&AttributeDef> {
        self.attributes().get(self.0.names.attributes.find(header, nomenclature, Category::Gen)?)
    }

    /// Finds a measure by its ID, ignoring case.
    pub fn find_measure(&self, id: &str) -> Option<&Arc<Measure>> {
        self.measures().get(*self.0.names.measures.get(id)?)
    }

    /// The class that this one extends.
    pub fn parent(&self, class: &ClassDef, category: Category) -> Option<&ClassDef> {
        self.classes().get(class.parent(category)?)
    }

    /// The positions of the attributes that a class requires, the inherited ones first.
    #[inline]
    pub fn required<'a>(&self, class: &'a ClassDef, category: Category) -> &'a [usize] {
        &class.traits(category, self.classes()).required
    }

    /// The positions of the other attributes of a class, the inherited ones first.
    #[inline]
    pub fn optional<'a>(&self, class: &'a ClassDef, category: Category) -> &'a [usize] {
        &class.traits(category, self.classes()).optional
    }
}

/// Naming templates. They match IDs of up to 127 bytes.
impl Library {
    /// Whether there is any naming template.
    pub fn has_templates(&self) -> bool {
        !self.0.templates.is_empty()
    }

    /// Whether any class has naming templates of its own.
    pub fn has_class_templates(&self) -> bool {
        self.classes().iter().any(|class| !self.own_templates(class).is_empty())
    }

    /// Whether an ID fits one of its class's templates as it stands, or the class has none.
    pub fn fits_name(&self, class: &ClassDef, id: &str) -> bool {
        self.own_templates(class).is_empty() || naming::fits(self.templates(Some(class)), id)
    }

    /// Appends the ID that `text` loosely stands for, by the templates of the class if it has
    /// any, else by all. With no result or two different ones it appends nothing and gives `false`.
    ///
    /// ```
    /// let library = regather_library::Library::from_toml(r#"
    ///     naming.tag.elements = [{ pattern = '[A-Z]+' }, { prefix = "-", pattern = '\d+', pad = 4 }]
    /// "#)?;
    /// let mut id = String::new();
    /// assert!(library.resolve_id("pt 23", None, &mut id));
    /// assert_eq!(id, "PT-0023");
    /// # Ok::<(), regather_record::Mistakes>(())
    /// ```
    pub fn resolve_id(&self, text: &str, class: Option<&ClassDef>, out: &mut String) -> bool {
        naming::resolve(self.templates(class), text, out)
    }

    /// The distinct IDs in free text that fit a template, corrected, in order. One with a space
    /// in it counts only if it fits exactly.
    pub fn discover_ids(&self, text: &str) -> Vec<String> {
        naming::discover(self.templates(None), text)
    }

    fn own_templates<'a>(&self, class: &'a ClassDef) -> &'a [usize] {
        &class.traits(class.home, self.classes()).templates
    }

    fn templates<'a>(&'a self, class: Option<&'a ClassDef>) -> impl Templates<'a> {
        let (all, own) = (&self.0.templates, class.map_or(&[][..], |it| self.own_templates(it)));
        let fallback = if own.is_empty() { &all[..] } else { &[] };
        own.iter().filter_map(|&at| all.get(at)).chain(fallback)
    }
}

impl PartialEq for Library {
    fn eq(&self, other: &Library) -> bool {
        self.definition() == other.definition()
    }
}

impl Serialize for Library {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.definition().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Library {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Library, D::Error> {
        Library::new(Definition::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
