//! The project file and the class library of each shape.

use std::path::Path;
use std::{fs, io};

use crate::Shape;
use crate::registers::{PACKAGES, SPARSE_COLUMNS};

const COMMON: &str = include_str!("common.toml");
const DESIGN: &str = include_str!("design.toml");
/// For whichever register reads the design list.
const DESIGN_CAPTURE: &str = r#"file_name = "design.*"
delete_where = "<< @[Row Status] in ['void', 'withdrawn'] >>"
"#;
const SUPPLIER: &str = include_str!("supplier.toml");
const LIBRARY: &str = include_str!("library.toml");

/// In the files above, these lines are switched on for [`Shape::Resolved`].
const IF_RESOLVED: &str = "#resolved ";

pub(crate) fn write(shape: Shape, folder: &Path) -> io::Result<()> {
    let lists = if shape == Shape::ManyRegisters { PACKAGES } else { 1 };
    let suppliers: String =
        (0..lists).map(|list| SUPPLIER.replace("NUMBER", &list.to_string())).collect();
    let project = tailor(&format!("{COMMON}{}{suppliers}", design(shape)), shape);
    fs::write(folder.join("regather.toml"), project)?;
    if shape == Shape::NoLibrary {
        return Ok(());
    }
    let extra = 0..if shape == Shape::Sparse { SPARSE_COLUMNS } else { 0 };
    let extra: String = extra.map(|number| format!("[attribute.extra-{number}]\n")).collect();
    fs::write(folder.join("library.toml"), tailor(LIBRARY, shape) + &extra)
}

fn design(shape: Shape) -> String {
    if shape != Shape::Tracker {
        return format!("{DESIGN}{DESIGN_CAPTURE}");
    }
    format!(
        "{DESIGN}linked_to = \"design-keys\"\n\n[register.design-keys]\n\
         register_type = \"Tracker\"\nid_column = \"Object Key\"\n{DESIGN_CAPTURE}"
    )
}

fn tailor(text: &str, shape: Shape) -> String {
    let needs_library = |line: &str| {
        ["library", "nomenclature", "property_"].iter().any(|key| line.starts_with(key))
    };
    let lines = text.lines().filter_map(|line| match line.strip_prefix(IF_RESOLVED) {
        Some(line) => (shape == Shape::Resolved).then_some(line),
        None => (shape != Shape::NoLibrary || !needs_library(line)).then_some(line),
    });
    lines.flat_map(|line| [line, "\n"]).collect()
}
