//! The CFIHOS reference data as a library.

mod tables;

use std::path::Path;

use hashbrown::HashMap;
use regather_record::settings::Named;
use regather_record::{Category, ValueType};

use crate::definition::{
    AttributeSettings, ClassInCategory, ClassSettings, Definition, UnitSettings,
};
use tables::{CfihosError, Table, Tables};

const CODE: &str = "CFIHOS unique code";

const TAG_CLASSES: Table<5> = Table {
    name: "tag class",
    columns: [
        &[CODE, "tag class CFIHOS unique code"],
        &["tag class name"],
        &["parent tag class name"],
        &["abstract class indicator"],
        &["tag class synonym", "tag class synonym name"],
    ],
    needed: 3,
};

const EQUIPMENT_CLASSES: Table<5> = Table {
    name: "equipment class",
    columns: [
        &["equipment class CFIHOS unique code", CODE],
        &["equipment class name"],
        &["parent equipment class name"],
        &["abstract class indicator"],
        &["equipment class synonym name", "equipment class synonym"],
    ],
    needed: 3,
};

const DOCUMENT_TYPES: Table<5> = Table {
    name: "document type",
    columns: [&[CODE], &["document type name"], &[], &[], &["document type synonym name"]],
    needed: 2,
};

const TAG_PROPERTIES: Table<2> = Table {
    name: "tag class property",
    columns: [&["tag class CFIHOS unique code"], &["property CFIHOS unique code"]],
    needed: 2,
};

const EQUIPMENT_PROPERTIES: Table<2> = Table {
    name: "equipment class property",
    columns: [&["equipment class CFIHOS unique code"], &["property CFIHOS unique code"]],
    needed: 2,
};

const PROPERTIES: Table<6> = Table {
    name: "property",
    columns: [
        &[CODE],
        &["property name"],
        &["property data type"],
        &["unit of measure dimension code"],
        &["property picklist name CFIHOS unique code", "property picklist CFIHOS unique code"],
        &["property synonym name"],
    ],
    needed: 3,
};

const PICK_LISTS: Table<2> = Table {
    name: "property picklist values",
    columns: [&["property picklist value code"], &["property picklist CFIHOS unique code"]],
    needed: 2,
};

const UNITS: Table<5> = Table {
    name: "unit of measure",
    columns: [
        &[CODE],
        &["unit of measure symbol"],
        &["unit of measure dimension code"],
        &["unit of measure name"],
        &["unit of measure synonym name"],
    ],
    needed: 3,
};

/// Reads a folder of CSV files, or the workbook.
pub(crate) fn load(path: &Path) -> Result<Definition, CfihosError> {
    let tables = Tables::find(path)?;
    let classes = classes(&tables)?;
    if classes.0.is_empty() {
        return Err(CfihosError::NoClasses(path.into()));
    }
    let mut lists = Growing::<Vec<String>>::default();
    tables.read(&PICK_LISTS, |[value, list]| lists.entry(list).push(value.into()))?;
    Ok(Definition::default()
        .class(classes)
        .attribute(properties(&tables)?)
        .measure(measures(&tables)?)
        .list(lists.entries))
}

fn classes(tables: &Tables) -> Result<Named<ClassSettings>, CfihosError> {
    let mut classes = Growing::<ClassSettings>::default();
    let kinds = [
        (Category::Tag, TAG_CLASSES, Some(TAG_PROPERTIES)),
        (Category::Phy, EQUIPMENT_CLASSES, Some(EQUIPMENT_PROPERTIES)),
        (Category::Doc, DOCUMENT_TYPES, None),
    ];
    for (category, table, properties) in kinds {
        let mut properties_of = HashMap::<String, Vec<String>>::new();
        if let Some(table) = properties {
            tables.read(&table, |[class, property]| {
                properties_of.entry_ref(class).or_default().push(property.into());
            })?;
        }
        tables.read(&table, |[code, name, parent, is_abstract, synonyms]| {
            let class = classes.entry(code);
            let first_name = class.name.get_or_insert_with(|| name.into());
            let other_name = (first_name != name).then_some(name);
            for alias in other_name.into_iter().chain(split(synonyms)) {
                let aliases = class.aliases.get_or_insert_default();
                aliases.extend((!aliases.iter().any(|known| known == alias)).then(|| alias.into()));
            }
            class.r#abstract =
                class.r#abstract.or(is_abstract.eq_ignore_ascii_case("yes").then_some(true));
            let optional = properties_of.remove(code);
            let there = ClassInCategory { extends: filled(parent), optional, required: None };
            class.category.get_or_insert_default().0.push((category.to_string(), there));
        })?;
    }
    Ok(classes.entries)
}

fn properties(tables: &Tables) -> Result<Named<AttributeSettings>, CfihosError> {
    let mut properties = Named::default();
    tables.read(&PROPERTIES, |[code, name, data_type, dimension, list, synonyms]| {
        let property = AttributeSettings {
            name: filled(name),
            aliases: filled(synonyms).map(|synonyms| split(&synonyms).map(String::from).collect()),
            r#type: data_type.parse().ok().filter(|&known| known != ValueType::Text),
            measure: filled(dimension),
            list: filled(list),
            ..AttributeSettings::default()
        };
        properties.0.push((code.to_owned(), property));
    })?;
    Ok(properties)
}

/// A unit is published by its symbol, which is what people and their programs read.
fn measures(tables: &Tables) -> Result<Named<Named<UnitSettings>>, CfihosError> {
    let mut measures = Growing::<Named<UnitSettings>>::default();
    let mut bearers = HashMap::<(String, String), usize>::new();
    tables.read(&UNITS, |[code, symbol, dimensions, name, synonyms]| {
        let id = if symbol.is_empty() { code } else { symbol };
        let mut aliases: Vec<_> = [code, name].into_iter().chain(split(synonyms)).collect();
        aliases.retain(|alias| !alias.is_empty() && *alias != id);
        aliases.sort_unstable();
        aliases.dedup();
        for dimension in split(dimensions) {
            for spelling in aliases.iter().chain([&id]) {
                *bearers.entry((dimension.into(), (*spelling).into())).or_default() += 1;
            }
            let unit = UnitSettings::default().aliases(aliases.iter().copied());
            measures.entry(dimension).0.push((id.into(), unit));
        }
    })?;
    // A synonym that two units share means neither.
    for (dimension, units) in &mut measures.entries.0 {
        for aliases in units.0.iter_mut().filter_map(|(_, unit)| unit.aliases.as_mut()) {
            aliases.retain(|alias| bearers.get(&(dimension.clone(), alias.clone())) == Some(&1));
        }
    }
    Ok(measures.entries)
}

fn filled(cell: &str) -> Option<String> {
    (!cell.is_empty()).then(|| cell.to_owned())
}

fn split(synonyms: &str) -> impl Iterator<Item = &str> {
    synonyms.split(';').map(str::trim).filter(|synonym| !synonym.is_empty())
}

/// A table whose entries are made when they are first mentioned.
#[derive(Default)]
struct Growing<T> {
    entries: Named<T>,
    positions: HashMap<String, usize>,
}

impl<T: Default> Growing<T> {
    fn entry(&mut self, id: &str) -> &mut T {
        let entries = &mut self.entries.0;
        let position = *self.positions.entry_ref(id).or_insert_with(|| {
            entries.push((id.to_owned(), T::default()));
            entries.len() - 1
        });
        &mut entries[position].1
    }
}
