//! Finding a class or an attribute by any of its names.

use std::cmp::Ordering;

use regather_record::settings::Named;
use regather_record::text::compare_folded;
use regather_record::{Category, Mistakes, Place};

use crate::definition::{entries, items};
use crate::spellings::FoldedMap;

/// All the names of one class or attribute.
pub(crate) struct Naming<'a> {
    pub(crate) id: &'a str,
    pub(crate) name: &'a Option<String>,
    pub(crate) aliases: &'a Option<Vec<String>>,
    pub(crate) nomenclature: &'a Option<Named<Vec<String>>>,
    /// The categories that it is meant for; empty for all.
    pub(crate) categories: Vec<Category>,
}

/// The kinds of name. An earlier one beats a later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Id,
    Name,
    Alias,
}

/// The best claim on a name. Equal claims leave it to no one.
#[derive(Clone, Copy, Debug)]
struct Claim {
    /// Whether the claimant is meant for another category, and then how it bears the name.
    rank: (bool, Kind),
    position: Option<usize>,
}

#[derive(Debug, Default)]
struct Claims {
    by_nomenclature: Vec<(String, usize)>,
    by_category: [Option<Claim>; Category::ALL.len()],
}

/// The positions of classes, or of attributes, by their names.
#[derive(Debug, Default)]
pub(crate) struct NameIndex(FoldedMap<Claims>);

impl NameIndex {
    /// Indexes the entries of the table at `table`, reporting a party's name that is used twice.
    pub(crate) fn new(all: &[Naming<'_>], table: &str, mistakes: &mut Mistakes) -> NameIndex {
        let mut index = NameIndex::default();
        for (position, naming) in all.iter().enumerate() {
            index.claim(naming.id, Kind::Id, position, &naming.categories);
            if let Some(name) = naming.name {
                index.claim(name, Kind::Name, position, &naming.categories);
            }
            for alias in items(naming.aliases) {
                index.claim(alias, Kind::Alias, position, &naming.categories);
            }
            for (party, names) in entries(naming.nomenclature) {
                for name in names {
                    let claims = index.0.entry(name, Claims::default);
                    match claims.of_party(party) {
                        None => claims.by_nomenclature.push((party.clone(), position)),
                        Some(holder) if holder == position => {}
                        Some(holder) => mistakes.add(
                            Place::new([table, naming.id, "nomenclature", party]),
                            format!("`{party}` already uses `{name}` for `{}`", all[holder].id),
                        ),
                    }
                }
            }
        }
        index
    }

    fn claim(&mut self, name: &str, kind: Kind, position: usize, categories: &[Category]) {
        let claims = &mut self.0.entry(name, Claims::default).by_category;
        for (best, category) in claims.iter_mut().zip(Category::ALL) {
            let is_foreign = !categories.is_empty() && !categories.contains(category);
            let claim = Claim { rank: (is_foreign, kind), position: Some(position) };
            let best = best.get_or_insert(claim);
            match claim.rank.cmp(&best.rank) {
                Ordering::Less => *best = claim,
                Ordering::Equal if best.position != claim.position => best.position = None,
                _ => {}
            }
        }
    }

    /// What a party means by a name, in a register of this category.
    #[inline]
    pub(crate) fn find(
        &self,
        name: &str,
        party: Option<&str>,
        category: Category,
    ) -> Option<usize> {
        let claims = self.0.get(name)?;
        party
            .and_then(|party| claims.of_party(party))
            .or_else(|| claims.by_category[category as usize]?.position)
    }

    /// What a name means to anyone, where categories play no part.
    pub(crate) fn get(&self, name: &str) -> Option<usize> {
        self.find(name, None, Category::Gen)
    }
}

impl Claims {
    #[inline]
    fn of_party(&self, party: &str) -> Option<usize> {
        let is_party = |known: &str| known == party || compare_folded(known, party).is_eq();
        self.by_nomenclature.iter().find(|(known, _)| is_party(known)).map(|(_, holder)| *holder)
    }
}
