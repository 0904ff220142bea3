//! The relationships between the parts of an xlsx or xlsb.

use hashbrown::HashMap;

use super::markup::Markup;
use super::package::Package;
use crate::ReadError;
use crate::decoder::Context;

/// The parts that a part refers to.
pub(super) struct Links<'a> {
    folder: &'a str,
    /// The last word of each one's type, and its name.
    all: Vec<(String, String)>,
    by_id: HashMap<String, usize>,
}

impl<'a> Links<'a> {
    /// The package itself is the part with no name.
    pub(super) fn of(
        package: &Package,
        part: &'a str,
        context: &Context,
    ) -> Result<Links<'a>, ReadError> {
        let (folder, file) = part.rsplit_once('/').unwrap_or(("", part));
        let mut links = Links { folder, all: Vec::new(), by_id: HashMap::new() };
        let name = links.resolve(&format!("_rels/{file}.rels"));
        let Some(mut markup) = Markup::of_part(package, &name, context)? else { return Ok(links) };
        while markup.find_within(0, "Relationship")? {
            markup.charge()?;
            let given = |name| markup.attribute(name).map(Option::unwrap_or_default);
            let kind = given("Type")?.rsplit('/').take(1).collect();
            links.by_id.insert(given("Id")?, links.all.len());
            links.all.push((kind, links.find_target(package, &given("Target")?)));
        }
        Ok(links)
    }

    /// Returns the type and the part name of the relationship with this ID.
    pub(super) fn get_by_id(&self, id: &str) -> Option<&(String, String)> {
        self.by_id.get(id).map(|&index| &self.all[index])
    }

    /// The first part of this kind, or else where such a part usually is.
    pub(super) fn first(&self, kind: &str, usual: &str) -> String {
        let link = self.all.iter().find(|link| link.0 == kind);
        link.map_or_else(|| self.resolve(usual), |link| link.1.clone())
    }

    /// Some writers omit the `/` before a path from the root, or add one before a relative path.
    fn find_target(&self, package: &Package, target: &str) -> String {
        let standard = self.resolve(target);
        if package.contains(&standard) {
            return standard;
        }
        let alternatives = ["", self.folder].map(|base| join_path(base, target));
        alternatives.into_iter().find(|name| package.contains(name)).unwrap_or(standard)
    }

    fn resolve(&self, target: &str) -> String {
        join_path(if target.starts_with(['/', '\\']) { "" } else { self.folder }, target)
    }
}

fn join_path(base: &str, target: &str) -> String {
    let mut segments = Vec::new();
    for segment in base.split('/').chain(target.split(['/', '\\'])) {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    segments.join("/")
}
