//! Reading the layers of a library from files, inline tables and reference data.

use std::path::{Path, PathBuf};

use regather_record::settings::{Named, Setting, Settings, expect, same_name};
use regather_record::text::compare_folded;
use regather_record::{Mistake, Mistakes, Place};

use crate::cfihos;
use crate::definition::{Definition, entries};

/// One part of a library, and where it was written.
#[derive(Debug)]
pub(crate) struct Layer {
    pub(crate) definition: Definition,
    origin: Origin,
}

#[derive(Clone, Debug)]
enum Origin {
    /// A table at this place in the caller's own settings.
    Inline(Place),
    File(PathBuf),
    /// Reference data, named by the `cfihos` setting of a table from there.
    Cfihos(Box<Origin>),
}

impl Layer {
    pub(crate) fn in_code(definition: Definition) -> Layer {
        Layer { definition, origin: Origin::Inline(Place::default()) }
    }

    /// Reads the layers that a `library` setting names. Those with faulty settings are kept, so
    /// that their other mistakes are found too; one that cannot be read at all gives `None`.
    pub(crate) fn read(
        value: &toml::Value,
        place: &Place,
        base: &Path,
        mistakes: &mut Mistakes,
    ) -> Option<Vec<Layer>> {
        match value {
            toml::Value::String(path) => Layer::load(&base.join(path), place, mistakes),
            toml::Value::Array(values) => {
                let layers = values.iter().enumerate();
                let layers: Vec<_> = layers
                    .map(|(at, value)| Layer::read(value, &place.join(at), base, mistakes))
                    .collect();
                let layers: Vec<_> = layers.into_iter().collect::<Option<_>>()?;
                Some(layers.into_iter().flatten().collect())
            }
            toml::Value::Table(table) => {
                Layer::from_table(table.clone(), Origin::Inline(place.clone()), base, mistakes)
            }
            _ => {
                let wanted = "a path, a table, `{ cfihos = \"folder\" }` or a list of those";
                expect(None, wanted, value, place, mistakes)
            }
        }
    }

    /// Reads a library file, which the setting at `place` names.
    pub(crate) fn load(path: &Path, place: &Place, mistakes: &mut Mistakes) -> Option<Vec<Layer>> {
        let text = std::fs::read_to_string(path).map_err(|error| {
            mistakes.add(place.clone(), format!("cannot read `{}`: {error}", path.display()));
        });
        Layer::parse(&text.ok()?, Some(path), mistakes)
    }

    pub(crate) fn parse(
        text: &str,
        file: Option<&Path>,
        mistakes: &mut Mistakes,
    ) -> Option<Vec<Layer>> {
        let origin =
            file.map_or(Origin::Inline(Place::default()), |file| Origin::File(file.into()));
        let table = text.parse().map_err(|error: toml::de::Error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            let message = format!("line {}: {}", before.split('\n').count(), error.message());
            mistakes.push(origin.locate(Mistake::new(Place::default(), message)));
        });
        let base = file.and_then(Path::parent).unwrap_or(Path::new(""));
        Layer::from_table(table.ok()?, origin, base, mistakes)
    }

    /// A table's `cfihos` is a layer below the rest of it.
    fn from_table(
        mut table: toml::Table,
        origin: Origin,
        base: &Path,
        mistakes: &mut Mistakes,
    ) -> Option<Vec<Layer>> {
        let mut found = Mistakes::default();
        let key = table.keys().find(|key| same_name(key, "cfihos")).cloned();
        let reference = key.and_then(|key| table.remove(&key)).map(|value| {
            let place = Place::new(["cfihos"]);
            let path = base.join(PathBuf::read(&value, &place, &mut found)?);
            let loaded = cfihos::load(&path).map_err(|error| found.add(place, error.to_string()));
            Some(Layer {
                definition: loaded.ok()?,
                origin: Origin::Cfihos(Box::new(origin.clone())),
            })
        });
        let definition = Definition::read(&table.into(), &Place::default(), &mut found);
        found.0.into_iter().for_each(|mistake| mistakes.push(origin.locate(mistake)));
        let own = definition.map(|definition| Layer { definition, origin });
        reference.into_iter().chain([own]).collect()
    }

    /// Moves a mistake from its place in the definition to where the user wrote it.
    pub(crate) fn locate(&self, mistake: Mistake) -> Mistake {
        self.origin.locate(mistake)
    }

    /// Whether this layer gives the setting at a place in the whole definition.
    pub(crate) fn gives(&self, place: &Place) -> bool {
        fn find<'a, T>(table: &'a Option<Named<T>>, id: &str) -> Option<&'a T> {
            let found = entries(table).iter().find(|(known, _)| compare_folded(known, id).is_eq());
            found.map(|(_, entry)| entry)
        }
        let [table, id, setting, ..] = place.keys() else { return false };
        let Definition { class, attribute, measure, naming, .. } = &self.definition;
        let given = match table.as_str() {
            "class" => find(class, id).map(Settings::given),
            "attribute" => find(attribute, id).map(Settings::given),
            "measure" => find(measure, id).map(|units| units.iter().map(|(id, _)| id).collect()),
            _ => return find(naming, id).is_some(),
        };
        given.is_some_and(|given: Vec<&str>| given.contains(&setting.as_str()))
    }
}

impl Origin {
    fn locate(&self, mut mistake: Mistake) -> Mistake {
        match self {
            Origin::Inline(table) => {
                mistake.place = Place::new(table.keys().iter().chain(mistake.place.keys()));
            }
            Origin::File(path) => mistake.file = Some(path.clone()),
            Origin::Cfihos(table) => {
                let message =
                    format!("in the CFIHOS data, at {}: {}", mistake.place, mistake.message);
                return table.locate(Mistake::new(Place::new(["cfihos"]), message));
            }
        }
        mistake
    }
}
