//! The rules that tie a register's settings to each other and to the other registers.

use regather_record::settings::Settings;
use regather_record::{Mistake, Mistakes, Place, text};
use regather_source::delete_guards::DeleteLimit;

use crate::{CaptureMethod, RegisterSettings, RegisterSpec, RegisterType};

const PRIMARY_ONLY: &[&str] =
    &["name_column", "name_expression", "class_column", "class_expression", "class_default"];
const ATTRIBUTES_ONLY: &[&str] =
    &["attribute_name_column", "attribute_value_column", "attribute_units_column"];
const ASSOCIATIONS_ONLY: &[&str] =
    &["association_target_column", "association_type", "association_type_column"];

const CAPTURE_ONLY: &[&str] =
    &["delete_where", "capture_reject_file_rule", "capture_reject_record_rule"];

/// Pairs of settings of which a register may have only one.
const RIVALS: &[[&str; 2]] = &[
    ["id_column", "id_expression"],
    ["name_column", "name_expression"],
    ["class_column", "class_expression"],
    ["association_type", "association_type_column"],
    ["linked_to", "connector"],
];

pub(crate) fn check(register: &RegisterSpec, all: &[RegisterSpec], mistakes: &mut Mistakes) {
    let (settings, place) = (&register.settings, Place::new(["register", &register.path]));
    let given = settings.given();
    let mut require = |names: &[&str]| {
        if !names.iter().any(|name| given.contains(name)) {
            let message =
                format!("the register `{}` needs `{}`", register.path, names.join("` or `"));
            mistakes.add(place.clone(), message);
        }
    };
    require(&["category"]);
    require(&["register_type"]);
    require(&["id_column", "id_expression"]);
    match settings.register_type {
        Some(RegisterType::Attributes) => {
            ATTRIBUTES_ONLY[..2].iter().for_each(|name| require(&[name]))
        }
        Some(RegisterType::Associations) => {
            [&ASSOCIATIONS_ONLY[..1], &ASSOCIATIONS_ONLY[1..]].into_iter().for_each(require)
        }
        _ => {}
    }
    for [first, second] in RIVALS.iter().filter(|pair| pair.iter().all(|name| given.contains(name)))
    {
        mistakes.add(place.join(second), format!("give `{first}` or `{second}`, not both"));
    }
    for (kind, names) in [
        (RegisterType::Primary, PRIMARY_ONLY),
        (RegisterType::Attributes, ATTRIBUTES_ONLY),
        (RegisterType::Associations, ASSOCIATIONS_ONLY),
    ] {
        if settings.register_type.is_some_and(|its| its != kind) {
            for name in names.iter().filter(|name| given.contains(name)) {
                mistakes.add(place.join(name), format!("`{name}` is only for {kind} registers"));
            }
        }
    }
    DeleteLimit { max_delete_percent: settings.max_delete_percent }.validate(&place, mistakes);
    check_columns(settings, &place, mistakes);
    check_source(register, &place, mistakes);
    check_names(register, all, &place, mistakes);
}

fn check_columns(settings: &RegisterSettings, place: &Place, mistakes: &mut Mistakes) {
    let mut seen = hashbrown::HashMap::new();
    for (name, _) in settings.column.iter().flat_map(|columns| columns.iter()) {
        if let Some(first) = seen.insert(text::name_key(name), name) {
            let message = format!("`{name}` and `{first}` are the same column, as case is ignored");
            mistakes.add(place.join("column").join(name), message);
        }
    }
}

fn check_source(register: &RegisterSpec, place: &Place, mistakes: &mut Mistakes) {
    let RegisterSpec { settings, source, .. } = register;
    if settings.linked_to.is_some() || settings.connector.is_some() {
        for name in
            source.given().into_iter().filter(|name| ["file_name", "file_path"].contains(name))
        {
            mistakes.add(
                place.join(name),
                "this register takes its rows from elsewhere, not from files",
            );
        }
    }
    if settings.linked_to.is_some() {
        let unusable = settings.given().into_iter().filter(|name| CAPTURE_ONLY.contains(name));
        let columns = settings.column.iter().flat_map(|columns| columns.iter());
        let required = columns
            .filter(|(_, it)| it.required == Some(true))
            .map(|(name, _)| place.join("column").join(name).join("required"));
        for place in unusable.map(|name| place.join(name)).chain(required) {
            let mistake = Mistake::new(
                place,
                "a linked register captures nothing, so this would have no effect",
            );
            mistakes.push(mistake.with_help(
                "set it on the register that captures the rows, or use `exclude_records`",
            ));
        }
    }
    if settings.capture_method == Some(CaptureMethod::Full) && settings.linked_to.is_none() {
        for name in source.select.omitting() {
            let message = format!("a Full capture would delete the rows that `{name}` leaves out");
            mistakes.push(
                Mistake::new(place.join(name), message)
                    .with_help("use `capture_method = \"Delta\"`"),
            );
        }
    }
}

fn check_names(
    register: &RegisterSpec,
    all: &[RegisterSpec],
    place: &Place,
    mistakes: &mut Mistakes,
) {
    let RegisterSpec { path, settings, .. } = register;
    if path.trim().is_empty() {
        mistakes.add(place.clone(), "a register needs a name");
    }
    if all.iter().filter(|other| other.path == *path).count() > 1 {
        mistakes.add(place.clone(), format!("there are two registers named `{path}`"));
    }
    if let Some(linked) = &settings.linked_to {
        if find(linked, all).is_none() {
            let unknown =
                Mistake::new(place.join("linked_to"), format!("there is no register `{linked}`"));
            mistakes.push(unknown.suggest(linked, all.iter().map(|other| other.path.as_str())));
        } else if chain(register, all).skip(1).any(|linked| linked.path == *path) {
            mistakes.add(place.join("linked_to"), "these registers are linked in a cycle");
        }
    }
    if let Some(former) = &settings.renamed_from {
        let heirs = all.iter().filter(|other| other.settings.renamed_from.as_ref() == Some(former));
        if find(former, all).is_some() {
            mistakes.add(
                place.join("renamed_from"),
                format!("the register `{former}` is still in the project"),
            );
        } else if heirs.count() > 1 {
            mistakes.add(
                place.join("renamed_from"),
                format!("only one register can take over `{former}`"),
            );
        } else if settings.linked_to.is_some() {
            mistakes.add(
                place.join("renamed_from"),
                "a linked register has no rows of its own to take over",
            );
        }
    }
}

fn find<'a>(path: &str, all: &'a [RegisterSpec]) -> Option<&'a RegisterSpec> {
    all.iter().find(|register| register.path == path)
}

/// A register, the one that it is linked to, and so on.
pub(crate) fn chain<'a>(
    register: &'a RegisterSpec,
    all: &'a [RegisterSpec],
) -> impl Iterator<Item = &'a RegisterSpec> {
    let linked = |register: &&RegisterSpec| find(register.settings.linked_to.as_ref()?, all);
    std::iter::successors(Some(register), linked).take(all.len() + 1)
}
