//! The rows of each party's list.

use std::io;
use std::path::Path;

use fastrand::Rng;

use crate::sheet::{Row, Sheet};
use crate::tag::Tag;
use crate::{Issue, Plant, Shape};

pub(crate) const SPARSE_COLUMNS: usize = 300;
/// With the other four, these make 50 registers.
pub(crate) const PACKAGES: usize = 46;

const FLUIDS: &[&str] = &[
    "Cooling water",
    "Lube oil",
    "Fuel gas",
    "Condensate",
    "Instrument air",
    "Lean amine",
    "Steam",
];
const DUTIES: &[&str] = &[
    "supply header",
    "return line",
    "drain, low point",
    "to flare",
    "bypass 6\" line",
    "inlet",
    "outlet",
];
const STAGES: &[&str] = &["Planned", "Ordered", "Delivered", "In service", "Out of service"];
const MATERIALS: &[&str] =
    &["Carbon steel", "Stainless 316L", "Duplex 2205", "Bronze", "Alloy 625"];
const MAKERS: &[&str] =
    &["Alder Flow", "Birchwerk GmbH", "Cedar & Sons", "Érable SA", "Fir Controls", "Hazel, Inc."];

fn pick(chance: &mut Rng, choices: &[&'static str]) -> &'static str {
    choices[chance.usize(..choices.len())]
}

/// Adds an untidy cell that holds one of the choices.
fn choose(row: &mut Row, chance: &mut Rng, choices: &[&'static str]) {
    let choice = pick(chance, choices);
    row.untidy(chance, choice);
}

fn tenths(chance: &mut Rng, below: u32) -> impl std::fmt::Display + use<> {
    let tenths = chance.u32(10..below * 10);
    std::fmt::from_fn(move |formatter| write!(formatter, "{}.{}", tenths / 10, tenths % 10))
}

pub(crate) fn design(plant: &Plant, project: &Path, issue: Issue) -> io::Result<()> {
    let header = "Tag No,Service,Equipment Type,Plant Area,System,Lifecycle,Design Press,Design Temp,\
                  Material,P&ID,Row Status";
    let mut header: Vec<String> = header.split(',').map(str::to_owned).collect();
    match plant.shape {
        Shape::Sparse => header.extend((0..SPARSE_COLUMNS).map(|number| format!("extra-{number}"))),
        Shape::Tracker => header.push("Object Key".to_owned()),
        _ => {}
    }
    let name = if plant.shape == Shape::Xlsx { "design.xlsx" } else { "design.csv" };
    let (mut sheet, mut row) = (Sheet::create(project, name, plant.shape, header)?, Row::default());
    for (tag, mut chance) in plant.listed("design", issue) {
        for _ in 0..if chance.u32(..500) == 0 { 2 } else { 1 } {
            design_row(&mut row, tag, &mut chance);
            extra_cells(&mut row, tag, plant.shape, &mut chance.clone());
            sheet.write(&mut row)?;
        }
    }
    sheet.finish()
}

fn design_row(row: &mut Row, tag: Tag, chance: &mut Rng) {
    row.cell(tag);
    let (fluid, duty, train) = (pick(chance, FLUIDS), pick(chance, DUTIES), chance.u32(1..400));
    row.untidy(chance, format_args!("{fluid} {duty} {train}"));
    row.cell(if chance.u32(..200) == 0 { "MISC" } else { tag.class() });
    row.untidy(chance, format_args!("Area {}", tag.system() / 10));
    row.cell(tag.system());
    choose(row, chance, STAGES);
    let (pressure, unit) = (tenths(chance, 250), pick(chance, &[" bar", "bar", " BAR", " kPa"]));
    row.untidy(chance, format_args!("{pressure}{unit}"));
    let (temperature, unit) = (chance.i32(-50..400), pick(chance, &[" degC", "°C"]));
    row.untidy(chance, format_args!("{temperature}{unit}"));
    choose(row, chance, MATERIALS);
    let (system, sheet) = (tag.system(), tag.sequence() / 4);
    if chance.u32(..5) == 0 {
        row.untidy(chance, format_args!("PID-{system}-{:04}| PID-{system}-{sheet:04}", sheet + 1));
    } else {
        row.untidy(chance, format_args!("PID-{system}-{sheet:04}"));
    }
    row.cell(if chance.u32(..100) == 0 { pick(chance, &["Void", "WITHDRAWN"]) } else { "Current" });
}

fn extra_cells(row: &mut Row, tag: Tag, shape: Shape, chance: &mut Rng) {
    if shape == Shape::Tracker {
        row.cell(format_args!("K{:08X}", (tag.number as u32).reverse_bits()));
    }
    for _ in 0..if shape == Shape::Sparse { SPARSE_COLUMNS } else { 0 } {
        if chance.u32(..100) < 3 {
            row.cell(tenths(chance, 1000));
        } else {
            row.cell("");
        }
    }
}

pub(crate) fn supplier(plant: &Plant, project: &Path, issue: Issue) -> io::Result<()> {
    let header =
        ["Item", "Maker", "Model", "Serial", "Mass", "Mass Unit", "Order", "Position", "Body"];
    let lists = if plant.shape == Shape::ManyRegisters { PACKAGES } else { 1 };
    let create =
        |list| Sheet::create(project, &format!("supplier-{list}.txt"), plant.shape, header);
    let mut sheets = (0..lists).map(create).collect::<io::Result<Vec<_>>>()?;
    let mut row = Row::default();
    for (tag, mut chance) in plant.listed("supplier", issue) {
        if chance.u32(..10) >= 7 {
            continue;
        }
        // A few items are spare parts, which the design office does not know.
        let spare = if chance.u32(..500) == 0 { "S" } else { "" };
        let id = row.cell(format_args!("{}{spare} ", tag.informal()));
        *id = id.to_lowercase();
        choose(&mut row, &mut chance, MAKERS);
        let (series, size) = (chance.uppercase(), chance.u32(10..900));
        row.untidy(&mut chance, format_args!("{series}X {size}"));
        let (serial, mass) = (chance.u32(..100_000_000), tenths(&mut chance, 5000));
        row.untidy(&mut chance, format_args!("{serial:09}"));
        row.untidy(&mut chance, mass);
        row.cell(pick(&mut chance, &["kg", "kg", "KG", "lb"]));
        row.cell(chance.u32(700_000..720_000));
        row.cell(chance.u32(1..300));
        choose(&mut row, &mut chance, MATERIALS);
        sheets[tag.number as usize % lists].write(&mut row)?;
    }
    sheets.into_iter().try_for_each(Sheet::finish)
}

pub(crate) fn survey(plant: &Plant, project: &Path, issue: Issue) -> io::Result<()> {
    let header = ["Tag", "Property", "Reading", "Unit"];
    let (mut sheet, mut row) =
        (Sheet::create(project, "survey.tsv", plant.shape, header)?, Row::default());
    for (tag, mut chance) in plant.listed("survey", issue) {
        for property in ["State", "Inspected", "Wall", "Remark"] {
            if chance.bool() {
                continue;
            }
            row.cell(tag.informal());
            row.cell(property);
            match property {
                "State" => choose(&mut row, &mut chance, STAGES),
                "Inspected" => {
                    let (day, month, year) =
                        (chance.u8(1..29), chance.u8(1..13), chance.u8(10..26));
                    row.untidy(&mut chance, format_args!("{day:02}/{month:02}/20{year}"));
                }
                "Wall" => {
                    let thickness = tenths(&mut chance, 40);
                    row.untidy(&mut chance, thickness);
                }
                _ => {
                    choose(&mut row, &mut chance, &["Paint flaking", "Label missing", "No access"])
                }
            }
            row.cell(if property == "Wall" { pick(&mut chance, &["mm", "mm", "in"]) } else { "" });
            sheet.write(&mut row)?;
        }
    }
    sheet.finish()
}

pub(crate) fn manuals(plant: &Plant, project: &Path, issue: Issue) -> io::Result<()> {
    let header = ["Manual", "Tag"];
    let (mut sheet, mut row) =
        (Sheet::create(project, "manuals.csv", plant.shape, header)?, Row::default());
    for (tag, mut chance) in plant.listed("manuals", issue) {
        for _ in 0..chance.u8(..4) {
            let kind = pick(&mut chance, &["OM", "DS", "GA"]);
            row.cell(format_args!("{kind}-{}-{:05}", tag.system(), chance.u32(..2000)));
            row.cell(tag);
            sheet.write(&mut row)?;
        }
    }
    sheet.finish()
}

pub(crate) fn amendments(plant: &Plant, project: &Path, number: u64, rows: u64) -> io::Result<()> {
    let header = ["Tag No", "Lifecycle", "Material"];
    let mut sheet = Sheet::create(project, "amendments.csv", plant.shape, header)?;
    let (mut row, list) = (Row::default(), format!("amendments {number}"));
    for (tag, mut chance) in plant.listed(&list, Issue::First).take(rows as usize) {
        row.cell(tag);
        choose(&mut row, &mut chance, STAGES);
        choose(&mut row, &mut chance, MATERIALS);
        sheet.write(&mut row)?;
    }
    sheet.finish()
}
