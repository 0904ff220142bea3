//! Two parties' lists become one set of objects, without touching the disk.
//!
//!     cargo run -p regather --example in_memory

#![allow(clippy::print_stdout, reason = "an example shows its result")]

use regather::{CaptureMethod, Category, Group, Id, Library, Pipeline, Register, Result};
use serde::Deserialize;

const LIBRARY: &str = r#"
[attribute.manufacturer]
nomenclature = { epc = "Make", site = "maker" }

[attribute.power]
type = "number"
nomenclature.epc = "Motor kW"
"#;

const ENGINEERING: &str = "\
Tag Number,Make,Motor kW
P-101,Halvern,37.0
P-102,Halvern,
";

const WALKDOWN: &str = r#"[{"tag": "p-102", "maker": "Norlund"}]"#;

#[derive(Debug, PartialEq, Deserialize)]
struct Pump {
    id: String,
    manufacturer: String,
    power: Option<f64>,
}

fn pumps() -> Result<Vec<Pump>> {
    let engineering = Register::primary("engineering", Category::Tag)
        .id(Id::column("Tag Number"))
        .capture(CaptureMethod::Full)
        .nomenclature("epc")
        .priority(2);
    let site = Register::secondary("site", Category::Tag)
        .id(Id::column("tag"))
        .nomenclature("site")
        .priority(1);
    let pipeline = Pipeline::builder()
        .library(Library::from_toml(LIBRARY)?)
        .defaults(Group::new().ignore_empty(true))
        .register(engineering)
        .register(site)
        .in_memory()
        .build()?;

    pipeline.deliver("engineering", "rev-a.csv", ENGINEERING)?;
    pipeline.deliver("site", "walkdown.json", WALKDOWN)?;
    pipeline.snapshot()?.objects(Some(Category::Tag)).map(|tag| Ok(tag?.deserialize()?)).collect()
}

fn main() -> Result<()> {
    for Pump { id, manufacturer, power } in pumps()? {
        println!("{id} is made by {manufacturer}, and its power in kW is {power:?}");
    }
    Ok(())
}

#[test]
fn the_site_corrects_the_manufacturer() {
    let pump =
        |id: &str, maker: &str, power| Pump { id: id.into(), manufacturer: maker.into(), power };
    assert_eq!(
        pumps().unwrap(),
        [pump("P-101", "Halvern", Some(37.0)), pump("P-102", "Norlund", None)]
    );
}
