//! How many of the values that objects should have are filled, by class and by attribute.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::AddAssign;

use hashbrown::HashMap;
use regather_library::Library;
use regather_record::{Category, ObjectView, Schema};
use serde::Serialize;

/// Without a library any text is a class. Past this many in a category, the rest count as one.
const MOST_CLASSES: usize = 2000;

/// The most rows and columns of the grid.
const GRID_SIDE: usize = 30;

/// The objects of one class.
#[derive(Debug, Default)]
struct Members {
    objects: u64,
    /// By slot, how many fill it; none if none has even a blank.
    filled: Vec<Option<u64>>,
}

/// The members of each class, by category. Objects without a class are under empty text.
#[derive(Debug, Default)]
pub(super) struct Census {
    classes: [HashMap<String, Members>; Category::ALL.len()],
    others: [Members; Category::ALL.len()],
    /// The classes in the order in which they came up.
    order: Vec<(Category, String)>,
}

impl Members {
    #[inline]
    fn fill(&mut self, slot: usize, count: u64) {
        if self.filled.len() <= slot {
            self.filled.resize(slot + 1, None);
        }
        *self.filled[slot].get_or_insert(0) += count;
    }
}

impl Census {
    fn members(&mut self, category: Category, class: &str, most: usize) -> &mut Members {
        let classes = &mut self.classes[category as usize];
        if classes.len() >= most && !classes.contains_key(class) {
            return &mut self.others[category as usize];
        }
        classes.entry_ref(class).or_insert_with(|| {
            self.order.push((category, class.to_owned()));
            Members::default()
        })
    }

    pub(super) fn add(&mut self, object: &ObjectView<'_>) {
        let members = self.members(object.category, object.class.unwrap_or_default(), usize::MAX);
        members.objects += 1;
        for field in object.fields {
            members.fill(field.slot.index, u64::from(!field.value.is_unset()));
        }
    }

    pub(super) fn absorb(&mut self, later: &mut Census) {
        for (category, class) in later.order.drain(..) {
            let more = later.classes[category as usize].remove(&class).unwrap_or_default();
            let members = self.members(category, &class, MOST_CLASSES);
            members.objects += more.objects;
            for (slot, count) in more.filled.into_iter().enumerate() {
                count.into_iter().for_each(|count| members.fill(slot, count));
            }
        }
    }
}

/// How many of some values are filled.
#[derive(Clone, Copy, Debug, Default, Serialize)]
struct Share {
    filled: u64,
    of: u64,
}

impl AddAssign for Share {
    fn add_assign(&mut self, other: Share) {
        self.filled += other.filled;
        self.of += other.of;
    }
}

/// The values that are required, and all that apply: those that a class lists or any member has.
#[derive(Clone, Copy, Debug, Default, Serialize)]
struct Shares {
    required: Share,
    all: Share,
}

impl AddAssign for Shares {
    fn add_assign(&mut self, other: Shares) {
        self.required += other.required;
        self.all += other.all;
    }
}

#[derive(Debug, Serialize)]
struct ClassRow {
    category: Category,
    name: String,
    objects: u64,
    #[serde(flatten)]
    shares: Shares,
    /// Its row of the grid, if it has one.
    cells: Vec<Shares>,
    #[serde(skip)]
    by_attribute: BTreeMap<usize, Shares>,
}

#[derive(Debug, Serialize)]
struct AttributeRow {
    name: String,
    #[serde(flatten)]
    shares: Shares,
}

#[derive(Debug, Serialize)]
pub(super) struct Completeness {
    /// The objects of each category that has any.
    categories: Vec<(Category, u64)>,
    #[serde(flatten)]
    shares: Shares,
    /// The largest first.
    classes: Vec<ClassRow>,
    /// Those with the most gaps first, and required ones before all others.
    attributes: Vec<AttributeRow>,
}

/// Numbers the attributes: the library's, which no register need fill, and then the other slots.
struct Attributes<'a> {
    names: Vec<&'a str>,
    of_slot: Vec<usize>,
}

impl<'a> Attributes<'a> {
    fn new(schema: &'a Schema, library: Option<&'a Library>) -> Attributes<'a> {
        let defined = library.map_or(&[][..], Library::attributes);
        let by_id: HashMap<_, _> = defined.iter().map(|it| (it.id.as_str(), it.index)).collect();
        let mut names: Vec<_> = defined.iter().map(|it| it.name.as_str()).collect();
        let of_slot = schema.slots.iter().map(|slot| {
            by_id.get(slot.name.as_str()).copied().unwrap_or_else(|| {
                names.push(&slot.name);
                names.len() - 1
            })
        });
        Attributes { of_slot: of_slot.collect(), names }
    }
}

impl ClassRow {
    fn new(
        (category, class): (Category, &str),
        members: &Members,
        attributes: &Attributes<'_>,
        library: Option<&Library>,
    ) -> ClassRow {
        let share = |filled| Share { filled, of: members.objects };
        let applying = |filled| Shares { all: share(filled), ..Shares::default() };
        let had = members.filled.iter().zip(&attributes.of_slot);
        let mut by_attribute: BTreeMap<_, _> = had
            .filter_map(|(filled, &attribute)| Some((attribute, applying((*filled)?))))
            .collect();
        let known = library.and_then(|it| Some((it, it.find_class(class, None, category)?)));
        if let Some((library, class)) = known {
            for &attribute in library.optional(class, category) {
                by_attribute.entry(attribute).or_insert(applying(0));
            }
            for &attribute in library.required(class, category) {
                let shares = by_attribute.entry(attribute).or_insert(applying(0));
                shares.required = shares.all;
            }
        }
        let mut shares = Shares::default();
        by_attribute.values().for_each(|&more| shares += more);
        let name = known.map_or(class, |(_, class)| &class.name).to_owned();
        ClassRow {
            category,
            name,
            objects: members.objects,
            shares,
            cells: Vec::new(),
            by_attribute,
        }
    }
}

impl Completeness {
    pub(super) fn new(census: &Census, schema: &Schema, library: Option<&Library>) -> Completeness {
        let attributes = Attributes::new(schema, library);
        let named = census.order.iter().filter_map(|(category, class)| {
            Some(((*category, class.as_str()), census.classes[*category as usize].get(class)?))
        });
        let others =
            Category::ALL.iter().map(|&it| ((it, "(other classes)"), &census.others[it as usize]));
        let classes = named.chain(others).filter(|(_, members)| members.objects > 0);
        let mut classes: Vec<_> = classes
            .map(|(class, members)| ClassRow::new(class, members, &attributes, library))
            .collect();
        classes.sort_by_key(|class| Reverse((class.category, class.objects)));

        let (mut shares, mut categories) = (Shares::default(), BTreeMap::new());
        let mut by_attribute = BTreeMap::<usize, Shares>::new();
        for class in &classes {
            shares += class.shares;
            *categories.entry(class.category).or_default() += class.objects;
            for (&attribute, &more) in &class.by_attribute {
                *by_attribute.entry(attribute).or_default() += more;
            }
        }
        let mut ranked: Vec<_> = by_attribute.into_iter().collect();
        ranked.sort_by_key(|(_, Shares { required, all })| {
            Reverse((required.of > 0, required.of - required.filled, all.of - all.filled))
        });
        for class in classes.iter_mut().take(GRID_SIDE) {
            let cell =
                |(attribute, _): &_| class.by_attribute.get(attribute).copied().unwrap_or_default();
            class.cells = ranked.iter().take(GRID_SIDE).map(cell).collect();
        }
        let row =
            |(at, shares): (usize, _)| AttributeRow { name: attributes.names[at].into(), shares };
        let attributes = ranked.into_iter().map(row).collect();
        Completeness {
            categories: categories.into_iter().rev().collect(),
            shares,
            classes,
            attributes,
        }
    }
}
