//! Associations, followed backwards.

use regather_record::{Category, List, SlotKind};
use serde::Serialize;
use twox_hash::XxHash3_128;

use super::Snapshot;
use super::scan::{Position, categories};
use crate::Error;
use crate::key::split_target;

/// An object that has an association with another as its target.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Referrer {
    /// Its category.
    pub category: Category,
    /// Its context.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<String>,
    /// Its ID.
    pub id: String,
    /// The association type.
    pub association: String,
}

/// Every link, by the hash of its target's key.
#[derive(Debug, Default)]
pub(super) struct Index {
    links: Vec<Link>,
    /// Each referrer's context and ID, as a packed list.
    names: String,
}

#[derive(Clone, Copy, Debug)]
struct Link {
    target: u128,
    names: usize,
    slot: u32,
    category: Category,
}

impl Snapshot {
    /// The objects that point to this one, in object order. A type that the library does not know
    /// may point to any category. The first call reads every object, and later ones are look-ups.
    pub fn referrers(
        &self,
        category: Category,
        context: Option<&str>,
        id: &str,
    ) -> Result<Vec<Referrer>, Error> {
        let index = match self.referrers.get() {
            Some(index) => index,
            None => self.index_links().map(|index| self.referrers.get_or_init(|| index))?,
        };
        let target =
            XxHash3_128::oneshot(&self.moment.plan.compute_key(context.unwrap_or_default(), id));
        let links = &index.links[index.links.partition_point(|link| link.target < target)..];
        let referrer = |link: &Link| {
            let slot = &self.schema().slots[link.slot as usize];
            let mut names = List::from_packed(&index.names[link.names..]).map(str::to_owned);
            let (context, id) = (names.next()?, names.next()?);
            let context = (!context.is_empty()).then_some(context);
            let may_point_here = matches!(slot.kind, SlotKind::Association { target } if target.is_none_or(|it| it == category));
            may_point_here.then(|| Referrer {
                category: link.category,
                context,
                id,
                association: slot.name.clone(),
            })
        };
        Ok(links.iter().take_while(|link| link.target == target).filter_map(referrer).collect())
    }

    fn index_links(&self) -> Result<Index, Error> {
        let mut all = Index::default();
        self.walk(
            categories(None),
            <(Index, Vec<u8>)>::default,
            |(stretch, key), Position { keys, assembler, .. }| {
                assembler.assemble(keys, |_| false);
                let Some(object) = assembler.object().filter(|_| assembler.links().len() > 0)
                else {
                    return Ok(());
                };
                let (names, category) = (stretch.names.len(), object.category);
                for name in [object.context.unwrap_or_default(), object.id] {
                    List::pack(&mut stretch.names, name);
                }
                for field in object.associations() {
                    for (context, id) in field.value.values().map(split_target) {
                        self.moment.plan.id_matching.write_key(context, id, key);
                        stretch.links.push(Link {
                            target: XxHash3_128::oneshot(key),
                            names,
                            slot: field.slot.index as u32,
                            category,
                        });
                    }
                }
                Ok(())
            },
            |(stretch, _)| {
                all.links.extend(
                    stretch
                        .links
                        .drain(..)
                        .map(|link| Link { names: link.names + all.names.len(), ..link }),
                );
                all.names.push_str(&stretch.names);
                stretch.names.clear();
                Ok(())
            },
        )?;
        all.links.sort_by_key(|link| link.target);
        Ok(all)
    }
}
