//! Registers inherit from their groups and from the defaults; the nearest setting wins.

use regather_record::settings::Settings;
use regather_record::{Mistake, Mistakes, Place};
use regather_rules::{RegisterSettings, RegisterSpec, RegisterType};

use super::ProjectSettings;
use crate::Group;
use crate::register::ancestors;

impl ProjectSettings {
    /// The registers, each with all that it inherits.
    pub(crate) fn registers(&self, mistakes: &mut Mistakes) -> Vec<RegisterSpec> {
        let groups = || self.group.iter().flatten();
        if let Some(defaults) = &self.defaults {
            refuse_uninherited(defaults, &Place::new(["defaults"]), mistakes);
        }
        for (path, group) in groups() {
            refuse_uninherited(group, &Place::new(["group", path]), mistakes);
            self.refuse_empty_group(path, mistakes);
        }
        let group = |path: &str| groups().find(|(it, _)| *it == path).map(|(_, group)| group);
        let inherit = |(path, own): (&str, &Group)| {
            let mut register = own.clone();
            for parent in ancestors(path).filter_map(group).chain(&self.defaults) {
                register.inherit(&on_offer(parent, &register));
            }
            // One setting says how this party writes dates, for both reading and interpreting.
            let select = &mut register.source.select;
            select.date_format =
                register.settings.date_format.clone().or(select.date_format.take());
            RegisterSpec {
                path: path.to_owned(),
                settings: register.settings,
                source: register.source,
            }
        };
        self.register.iter().flatten().map(inherit).collect()
    }

    /// A group without registers is most likely misspelt, and its settings would be lost unseen.
    fn refuse_empty_group(&self, group: &str, mistakes: &mut Mistakes) {
        let registers = self.register.iter().flatten();
        let in_use = registers.flat_map(|(path, _)| ancestors(path));
        if in_use.clone().all(|path| path != group) {
            let message = format!("no register is in the group `{group}`");
            let help = format!("its registers have paths such as [register.\"{group}/NAME\"]");
            let empty = Mistake::new(Place::new(["group", group]), message).with_help(help);
            mistakes.push(empty.suggest(group, in_use));
        }
    }
}

fn refuse_uninherited(group: &Group, place: &Place, mistakes: &mut Mistakes) {
    for name in group.given().into_iter().filter(|it| RegisterSettings::NOT_INHERITED.contains(it))
    {
        let mistake = Mistake::new(place.join(name), format!("`{name}` is not inherited"));
        mistakes.push(mistake.with_help("set it on each register"));
    }
}

/// A parent's settings without those that do not apply to the heir, and those for which the heir
/// has a nearer alternative.
fn on_offer(parent: &Group, heir: &Group) -> Group {
    let (mut offer, own) = (parent.clone(), &heir.settings);
    let settings = &mut offer.settings;
    let primary = own.register_type == Some(RegisterType::Primary);
    if !primary || own.name_column.is_some() || own.name_expression.is_some() {
        (settings.name_column, settings.name_expression) = (None, None);
    }
    if !primary || own.class_column.is_some() || own.class_expression.is_some() {
        (settings.class_column, settings.class_expression) = (None, None);
    }
    if !primary {
        settings.class_default = None;
    }
    if own.linked_to.is_some() {
        settings.delete_where = None;
        (settings.capture_reject_file_rule, settings.capture_reject_record_rule) = (None, None);
    }
    if own.linked_to.is_some() || own.connector.is_some() {
        offer.source = Default::default();
    }
    offer
}
