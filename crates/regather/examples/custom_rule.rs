//! A host's own connector rule and expression function, used by a connector that feeds a register.
//!
//!     cargo run -p regather --example custom_rule

#![allow(clippy::print_stdout, reason = "an example shows its result")]

use regather::connector::{Connector, Definition, Description, Field, Input, Kind, Rule, Setup};
use regather::{BoxError, Category, Finding, Id, Mistakes, Object, Pipeline, Register};

/// Rejects a row unless its value ends in the last digit of the sum of its other digits.
struct CheckDigit;

impl Definition for CheckDigit {
    fn describe(&self) -> Description {
        let summary = "Checks the last digit, and removes it.";
        Description {
            code: "CHECK DIGIT",
            kind: Kind::Field,
            parameter: "",
            summary,
            example: None,
        }
    }

    fn prepare(&self, setup: &mut Setup<'_>) -> Result<(), Mistakes> {
        setup.convert(|value, out| {
            let (body, check) = value.rsplit_once('/').ok_or("it has no check digit")?;
            let sum: u32 = body.chars().filter_map(|digit| digit.to_digit(10)).sum();
            if check.parse() != Ok(sum % 10) {
                return Err(format!("the check digit of `{body}` is {}", sum % 10).into());
            }
            out.push_str(body);
            Ok(())
        });
        Ok(())
    }
}

const SCANS: &str = "\
Barcode,Tag
4471/6,NORTH-P-101
4472/6,NORTH-P-102
9001/0,SOUTH-P-101
";

fn load() -> Result<(Vec<Object>, Vec<Finding>), BoxError> {
    let folder = tempfile::tempdir()?;
    let scans = folder.path().join("scans.csv");
    std::fs::write(&scans, SCANS)?;

    let checked = Connector::reading(Input::files(scans.to_string_lossy()))
        .with(Field::column("Barcode").destination("Asset").with(Rule::by_code("CHECK DIGIT")))
        .with(Field::column("Tag"));
    let assets = Register::primary("assets", Category::Phy)
        .connector("checked")
        .id(Id::column("Asset"))
        .id_context("<< site(@Tag) >>");
    let pipeline = Pipeline::builder()
        .connector_rule(CheckDigit)
        .function("site", |tag: &str| tag.split('-').next().map(str::to_owned))
        .connector("checked", checked)
        .register(assets)
        .in_memory()
        .build()?;

    pipeline.run()?;
    let snapshot = pipeline.snapshot()?;
    let objects = snapshot.objects(None).collect::<Result<_, _>>()?;
    Ok((objects, snapshot.findings(None)?.collect::<Result<_, _>>()?))
}

fn main() -> Result<(), BoxError> {
    let (assets, findings) = load()?;
    for asset in assets {
        println!("{}", serde_json::to_string(&asset)?);
    }
    findings.iter().for_each(|finding| println!("{finding}"));
    Ok(())
}

#[test]
fn a_wrong_check_digit_rejects_its_row() {
    let (assets, findings) = load().unwrap();
    let keys: Vec<_> = assets.iter().map(|it| (it.context.as_deref(), it.id.as_str())).collect();
    assert_eq!(keys, [(Some("NORTH"), "4471"), (Some("SOUTH"), "9001")]);
    assert_eq!((findings.len(), findings[0].line), (1, Some(3)));
    assert!(findings[0].message.contains("the check digit of `4472` is 7"));
}
