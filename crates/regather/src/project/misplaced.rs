//! Settings that are spelt well, but stand in the wrong table.

use regather_record::Mistake;
use regather_record::settings::{Settings, same_name, unknown_setting};
use regather_rules::ColumnSettings;

use crate::Group;

/// TOML gives these to whichever table they follow.
const TOP_LEVEL: [&str; 4] = ["library", "state", "case_sensitive_ids", "legacy_plus"];

/// Says where an unknown setting belongs, if that is plain.
pub(super) fn point_home(mistake: &mut Mistake) {
    let [tables @ .., name] = mistake.place.keys() else { return };
    if mistake.message != unknown_setting(name) {
        return;
    }
    let is_about_registers = tables.first().is_none_or(|table| {
        ["register", "group", "defaults"].iter().any(|it| same_name(it, table))
    });
    let home = if TOP_LEVEL.iter().any(|it| same_name(it, name)) {
        "at the top of the file, before the first table"
    } else if is_about_registers && has::<Group>(name) {
        "in a `[register.PATH]`"
    } else if is_about_registers && has::<ColumnSettings>(name) {
        "in a `[register.PATH.column.\"Header\"]`"
    } else {
        return;
    };
    mistake.help = Some(format!("it belongs {home}"));
}

fn has<S: Settings>(name: &str) -> bool {
    S::describe().iter().any(|setting| same_name(setting.name, name))
}
