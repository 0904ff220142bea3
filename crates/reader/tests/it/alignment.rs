//! The lists that repeated objects and elements give have one item for each of them.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use regather_reader::Code;

use crate::support::{read, read_with, settings};

#[test]
fn json_objects_without_a_leaf_give_empty_items() {
    let file = r#"[{"d": [{"no": 1}, {"no": 2, "rev": "B"}, {}, {"by": {"name": "x"}}]}, {"d": [{"no": 3}]}]"#;
    read(file).is(&["d.no=1;2;;|d.rev=;B;;|d.by.name=;;;x", "d.no=3"], &[]);
}

#[test]
fn nested_arrays_align_with_their_siblings() {
    let file =
        r#"[{"d": [{"no": 1, "r": [{"a": 1}, {"a": 2}]}, {"no": 2, "r": []}, {"r": [{"b": 3}]}]}]"#;
    read(file).is(&["d.no=1;2;|d.r=|d.r.a=1;2;;|d.r.b=;;;3"], &[]);
}

#[test]
fn repeated_xml_elements_without_a_leaf_give_empty_items() {
    read("<r><t><d><no>1</no></d><d><rev>B</rev></d></t></r>").is(&["d.no=1;|d.rev=;B"], &[]);
    read("<r><t><p>5</p><p unit='bar'>6</p><p/></t></r>").is(&["p=5;6;|p.unit=;bar;"], &[]);
    read("<r><t><d id='1'/><d><id>2</id></d></t></r>").is(&["d=;|d.id=;2|d.@id=1;"], &[]);
}

#[test]
fn xml_ancestor_is_no_item_of_a_child_with_its_name() {
    read("<data v='1'><t><data>x</data></t></data>").is(&["data=x|data.v=1"], &[]);
}

#[test]
fn rejects_padding_past_max_record_bytes() {
    let items: Vec<_> = (0..200).map(|index| format!(r#"{{"k{index}":0}}"#)).collect();
    let file = format!(r#"[{{"d": [{}]}}]"#, items.join(","));
    let outcome = read_with(settings().max_record_bytes(10_000_usize), file);
    outcome.is_rejected(Code::LimitExceeded, 1, "max_record_bytes");
}

proptest! {
    #![proptest_config(Config { cases: 40, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn each_leaf_has_the_index_of_its_item(
        items in prop::collection::vec(prop::collection::btree_map("[a-c]", 0..9_u8, 1..3), 2..6),
    ) {
        let format_element = |item: &std::collections::BTreeMap<String, u8>| {
            let leaves = item.iter().map(|(name, value)| format!("<{name}>{value}</{name}>"));
            format!("<d>{}</d>", leaves.collect::<String>())
        };
        let xml = format!("<r><t>{}</t></r>", items.iter().map(format_element).collect::<String>());
        for file in [xml, serde_json::json!([{"d": items}]).to_string()] {
            for cell in read(file).rows[0].split('|') {
                let name = &cell[2..3];
                let values = items.iter().map(|item| item.get(name).map_or(String::new(), u8::to_string));
                prop_assert_eq!(&cell[4..], values.collect::<Vec<_>>().join(";"));
            }
        }
    }
}
