//! The names by which the parts of a library refer to each other, and the check that none dangles.

use regather_record::settings::Named;
use regather_record::{Category, Mistake, Mistakes, Place};

use crate::definition::{Definition, entries, items};
use crate::names::{NameIndex, Naming};
use crate::spellings::FoldedMap;

/// The positions of everything that a definition can refer to.
#[derive(Debug)]
pub(crate) struct References {
    pub(crate) classes: NameIndex,
    pub(crate) attributes: NameIndex,
    pub(crate) measures: FoldedMap<usize>,
    pub(crate) lists: FoldedMap<usize>,
    pub(crate) templates: FoldedMap<usize>,
}

impl References {
    pub(crate) fn new(whole: &Definition, mistakes: &mut Mistakes) -> References {
        let classes = entries(&whole.class).iter().map(|(id, class)| Naming {
            id,
            name: &class.name,
            aliases: &class.aliases,
            nomenclature: &class.nomenclature,
            categories: ids(&class.category).filter_map(|name| name.parse().ok()).collect(),
        });
        let attributes = entries(&whole.attribute).iter().map(|(id, attribute)| Naming {
            id,
            name: &attribute.name,
            aliases: &attribute.aliases,
            nomenclature: &attribute.nomenclature,
            categories: Vec::new(),
        });
        References {
            classes: NameIndex::new(&classes.collect::<Vec<_>>(), "class", mistakes),
            attributes: NameIndex::new(&attributes.collect::<Vec<_>>(), "attribute", mistakes),
            measures: positions(&whole.measure),
            lists: positions(&whole.list),
            templates: positions(&whole.naming),
        }
    }

    /// Reports each name in one layer that the whole library lacks, and each ID that it repeats.
    pub(crate) fn check(&self, layer: &Definition, whole: &Definition) -> Mistakes {
        let mut check = Check { references: self, whole, mistakes: Mistakes::default() };
        check.distinct("class", &layer.class);
        check.distinct("attribute", &layer.attribute);
        check.distinct("measure", &layer.measure);
        check.distinct("list", &layer.list);
        check.distinct("naming", &layer.naming);
        for (id, class) in entries(&layer.class) {
            let place = Place::new(["class", id]);
            check.parent(&place, &class.extends, Category::Gen);
            check.attributes(&place, [&class.required, &class.optional]);
            for (at, name) in items(&class.naming).iter().enumerate() {
                if self.templates.get(name).is_none() {
                    let place = place.join("naming").join(at);
                    check.dangling(place, "naming template", name, &whole.naming);
                }
            }
            for (category, there) in entries(&class.category) {
                let place = place.join("category").join(category);
                match category.parse() {
                    Ok(category) => check.parent(&place, &there.extends, category),
                    Err::<_, Mistake>(unknown) => {
                        check.mistakes.add(place.clone(), unknown.message);
                    }
                }
                check.attributes(&place, [&there.required, &there.optional]);
            }
        }
        for (id, attribute) in entries(&layer.attribute) {
            let place = |setting| Place::new(["attribute", id, setting]);
            if let Some(name) = &attribute.measure
                && self.measures.get(name).is_none()
            {
                check.dangling(place("measure"), "measure", name, &whole.measure);
            }
            if let Some(name) = &attribute.list
                && self.lists.get(name).is_none()
            {
                check.dangling(place("list"), "list", name, &whole.list);
            }
        }
        check.mistakes
    }
}

struct Check<'a> {
    references: &'a References,
    whole: &'a Definition,
    mistakes: Mistakes,
}

impl Check<'_> {
    fn distinct<T>(&mut self, kind: &str, table: &Option<Named<T>>) {
        let mut seen = FoldedMap::default();
        for (position, id) in ids(table).enumerate() {
            let (first, spelling) = *seen.entry(id, || (position, id));
            if id.trim().is_empty() {
                self.mistakes.add(Place::new([kind, id]), "an ID cannot be blank");
            } else if first != position {
                let message = format!("`{id}` is already defined, as `{spelling}`");
                self.mistakes.add(Place::new([kind, id]), message);
            }
        }
    }

    fn parent(&mut self, class: &Place, parent: &Option<String>, category: Category) {
        if let Some(name) = parent
            && self.references.classes.find(name, None, category).is_none()
        {
            self.dangling(class.join("extends"), "class", name, &self.whole.class);
        }
    }

    fn attributes(&mut self, class: &Place, lists: [&Option<Vec<String>>; 2]) {
        for (setting, names) in ["required", "optional"].into_iter().zip(lists) {
            for (at, name) in items(names).iter().enumerate() {
                if self.references.attributes.get(name).is_none() {
                    let place = class.join(setting).join(at);
                    self.dangling(place, "attribute", name, &self.whole.attribute);
                }
            }
        }
    }

    fn dangling<T>(&mut self, place: Place, kind: &str, name: &str, known: &Option<Named<T>>) {
        let mistake = Mistake::new(place, format!("the library has no {kind} `{name}`"));
        self.mistakes.push(mistake.suggest(name, ids(known)));
    }
}

fn ids<T>(table: &Option<Named<T>>) -> impl Iterator<Item = &str> {
    entries(table).iter().map(|(id, _)| id.as_str())
}

fn positions<T>(table: &Option<Named<T>>) -> FoldedMap<usize> {
    let mut positions = FoldedMap::default();
    for (position, id) in ids(table).enumerate() {
        positions.entry(id, || position);
    }
    positions
}
