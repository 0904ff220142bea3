//! Classes, and what they inherit.

use std::sync::OnceLock;

use hashbrown::HashSet;
use regather_record::{Category, Mistakes, Place};

use crate::definition::{ClassInCategory, ClassSettings, entries, items};
use crate::references::References;

/// A class of a [`Library`](crate::Library).
#[derive(Debug)]
pub struct ClassDef {
    /// Its position in [`Library::classes`](crate::Library::classes).
    pub index: usize,
    /// Its ID, which objects are published with.
    pub id: String,
    /// The name that people know it by.
    pub name: String,
    /// Whether it is only meant to be extended.
    pub is_abstract: bool,
    /// Where a use that gives no category finds its parents.
    pub(crate) home: Category,
    by_category: [Lineage; Category::ALL.len()],
}

#[derive(Debug)]
struct Lineage {
    parent: Option<usize>,
    own: Traits,
    /// Worked out when first wanted, as a plant uses few of a standard's classes.
    inherited: OnceLock<Traits>,
}

/// The positions of a class's attributes and naming templates.
#[derive(Debug, Default)]
pub(crate) struct Traits {
    pub(crate) required: Vec<usize>,
    pub(crate) optional: Vec<usize>,
    pub(crate) templates: Vec<usize>,
}

impl ClassDef {
    pub(crate) fn new(index: usize, id: &str, class: &ClassSettings, names: &References) -> Self {
        let variants = entries(&class.category).iter();
        let variants: Vec<(Category, _)> =
            variants.filter_map(|(name, there)| Some((name.parse().ok()?, there))).collect();
        let nothing = ClassInCategory::default();
        let lineage = |position: usize| {
            let category = Category::ALL[position];
            let there = variants.iter().find(|(of, _)| *of == category);
            Lineage::new(class, there.map_or(&nothing, |(_, there)| there), category, names)
        };
        ClassDef {
            index,
            id: id.to_owned(),
            name: class.name.as_deref().unwrap_or(id).to_owned(),
            is_abstract: class.r#abstract.unwrap_or_default(),
            home: variants.first().map_or(Category::Gen, |(category, _)| *category),
            by_category: std::array::from_fn(lineage),
        }
    }

    pub(crate) fn parent(&self, category: Category) -> Option<usize> {
        self.by_category[category as usize].parent
    }

    /// Its own traits after those of its ancestors, each once.
    #[inline]
    pub(crate) fn traits(&self, category: Category, classes: &[ClassDef]) -> &Traits {
        self.by_category[category as usize]
            .inherited
            .get_or_init(|| self.inherit(category, classes))
    }

    fn inherit(&self, category: Category, classes: &[ClassDef]) -> Traits {
        let line = std::iter::successors(Some(self), |class| classes.get(class.parent(category)?));
        let line: Vec<_> = line.map(|class| &class.by_category[category as usize].own).collect();
        let gather = |seen: &mut HashSet<usize>, list: fn(&Traits) -> &Vec<usize>| {
            let all = line.iter().rev().flat_map(|traits| list(traits)).copied();
            all.filter(|&position| seen.insert(position)).collect()
        };
        let mut attributes = HashSet::new();
        Traits {
            required: gather(&mut attributes, |traits| &traits.required),
            optional: gather(&mut attributes, |traits| &traits.optional),
            templates: gather(&mut HashSet::new(), |traits| &traits.templates),
        }
    }
}

impl Lineage {
    fn new(
        class: &ClassSettings,
        there: &ClassInCategory,
        category: Category,
        names: &References,
    ) -> Lineage {
        let attributes = |everywhere, here| {
            let all = items::<String>(everywhere).iter().chain(items(here));
            all.filter_map(|name| names.attributes.get(name)).collect()
        };
        let parent = there.extends.as_ref().or(class.extends.as_ref());
        let templates = items(&class.naming).iter().filter_map(|name| names.templates.get(name));
        Lineage {
            parent: parent.and_then(|name| names.classes.find(name, None, category)),
            own: Traits {
                required: attributes(&class.required, &there.required),
                optional: attributes(&class.optional, &there.optional),
                templates: templates.copied().collect(),
            },
            inherited: OnceLock::new(),
        }
    }
}

/// Reports each cycle of classes that extend each other.
pub(crate) fn check_cycles(classes: &[ClassDef], mistakes: &mut Mistakes) {
    for &category in Category::ALL {
        let mut reached_from = vec![None; classes.len()];
        for start in 0..classes.len() {
            let mut path = Vec::new();
            let mut next = Some(start);
            while let Some(at) = next.filter(|&at| reached_from[at].is_none()) {
                reached_from[at] = Some(start);
                path.push(at);
                next = classes[at].parent(category);
            }
            if let Some(again) =
                next.filter(|&at| reached_from[at] == Some(start) && !path.is_empty())
            {
                let cycle = path.iter().skip_while(|&&at| at != again).chain([&again]);
                let cycle: Vec<_> = cycle.map(|&at| format!("`{}`", classes[at].id)).collect();
                mistakes.add(
                    Place::new(["class", &classes[again].id, "extends"]),
                    format!("the classes form a cycle: {}", cycle.join(" extends ")),
                );
            }
        }
    }
}
