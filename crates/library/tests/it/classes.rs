use regather_record::Category::{Phy, Tag};

use crate::{attribute_ids, library, mistakes};

#[test]
fn a_class_is_found_by_nomenclature_then_id_then_name_then_alias() {
    let library = library(
        r#"
        class.pump = { name = "Kreiselpumpe groß", aliases = ["valve", "Dosing unit"] }
        class.valve = { name = "pump", nomenclature.epc = ["V", "PUMP"] }
        class.gate = { name = "Gate" , aliases = "door" }
        class.hatch.aliases = "Door"
        "#,
    );
    let find = |text, party| library.find_class(text, party, Tag).map(|class| class.id.as_str());
    assert_eq!(find("Pump", Some("EPC")), Some("valve"));
    assert_eq!(find("Pump", Some("site")), Some("pump"));
    assert_eq!(find("VALVE", None), Some("valve"));
    assert_eq!(find("KREISELPUMPE GROSS", None), Some("pump"));
    assert_eq!(find(" dosing\u{a0} unit ", None), Some("pump"));
    assert_eq!(find("dosing  unit", None), Some("pump"));
    assert_eq!([find("v", None), find("door", None), find("", None)], [None; 3]);
    assert_eq!(library.nomenclatures(), ["epc"]);
}

#[test]
fn attributes_are_inherited_and_go_by_category() {
    let library = library(
        r#"
        attribute = { a = {}, b = {}, c = { name = "Sea" }, d = {} }
        class.thing = { abstract = true, required = "a", optional = ["b", "sea"] }
        class.asset.required = "d"
        class.pump = { extends = "Thing", required = ["b", "a"], category.Phy.extends = "asset" }
        "#,
    );
    let pump = library.find_class("pump", None, Tag).unwrap();
    assert_eq!(attribute_ids(&library, library.required(pump, Tag)), ["a", "b"]);
    assert_eq!(attribute_ids(&library, library.optional(pump, Tag)), ["c"]);
    assert_eq!(attribute_ids(&library, library.required(pump, Phy)), ["d", "b", "a"]);
    assert!(!pump.is_abstract && library.parent(pump, Tag).unwrap().is_abstract);
}

#[test]
fn every_mistake_is_reported_with_its_place() {
    let found = mistakes(
        r#"
        class.a = { extends = "b", abstrct = true, nomenclature.epc = "X" }
        class.b = { extends = "a", required = ["size", "sise"], nomenclature.epc = "x" }
        class.c = { extends = "none", naming = "tag" }
        class.C = {}
        attribute.size = { measure = "lenght", unit = "mm", pattern = 'a)(b' }
        attribute.depth = { measure = "length", unit = "mm" }
        attribute.count = { type = "integer", values = [1, "two"] }
        measure.length = { mm.aliases = "m", m.factor = 0 }
        naming.line.elements = [{ pad = 2 }]
        "#,
    );
    assert_eq!(
        found,
        [
            "class.a.abstrct: unknown setting `abstrct` (did you mean `abstract`?)",
            "class.C: `C` is already defined, as `c`",
            "class.b.required.1: the library has no attribute `sise` (did you mean `size`?)",
            "class.c.extends: the library has no class `none`",
            "class.c.naming.0: the library has no naming template `tag`",
            "attribute.size.measure: the library has no measure `lenght` (did you mean `length`?)",
            "class.b.nomenclature.epc: `epc` already uses `x` for `a`",
            "measure.length.m.factor: a factor cannot be 0",
            "measure.length.mm.aliases: `m` already means `m`",
            "attribute.size.pattern: this regex does not compile: unopened group",
            "attribute.depth.unit: nothing can be converted to `mm`, as it has no `factor` (a base unit has `factor = 1`)",
            "attribute.count.values: `two` is not a number",
            "class.a.extends: the classes form a cycle: `a` extends `b` extends `a`",
            "naming.line.elements.0: an element needs a `pattern`",
        ]
    );
}

#[test]
fn a_cycle_is_reported_once() {
    assert_eq!(
        mistakes("class = { c.extends = 'a', a.extends = 'b', b.extends = 'a' }"),
        ["class.a.extends: the classes form a cycle: `a` extends `b` extends `a`"]
    );
}

#[test]
fn a_long_line_of_classes_needs_no_deep_stack() {
    let line = (1..20_000).map(|at| format!("class.c{at}.extends = 'c{}'\n", at - 1));
    let library = library(&format!(
        "attribute.a = {{}}\nclass.c0.required = 'a'\n{}",
        line.collect::<String>()
    ));
    assert_eq!(library.required(library.classes().last().unwrap(), Tag), [0]);
}
