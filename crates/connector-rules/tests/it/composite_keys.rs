//! Look-ups on a composite key, parts of which other fields give.

use regather_connector_rules::{Field, Rule};
use regather_record::Code;
use regather_record::table::Table;

use crate::support::{Office, fields};

const FLOOR: &str = "{ source = 'fl', rule = 'LOOKUP VALUE', parameter = 'name' }";

/// Adds buildings and rooms to the floors, with a foreign key to each.
fn create_campus() -> Office {
    let mut office = Office::new();
    let building = Table::new("building", ["id", "name"]).with_key(["id"]);
    office.tables.add(building, [["HQ", "Head office"], ["LAB", "Laboratory"], ["NEW", "Annex"]]);
    let key = ["building", "level", "wing", "id"];
    let room = Table::new("room", ["building", "level", "wing", "id", "name"]).with_key(key);
    let rooms = [
        ["HQ", "01", "E", "1", "Store"],
        ["HQ", "02", "E", "2", "Store"],
        ["LAB", "01", "W", "3", "Store"],
    ];
    office.tables.add(room, rooms);
    let employee = Table::new("employee", ["bl", "fl", "wing", "rm"])
        .with_foreign_key(["bl"], "building", ["id"])
        .with_foreign_key(["bl", "fl"], "floor", ["building", "level"])
        .with_foreign_key(["bl", "fl", "wing", "rm"], "room", key);
    office.context.table = Some(employee);
    office
}

#[test]
fn given_part_narrows_the_search_and_is_kept() {
    let input = "bl,fl\nHQ,Open\nLAB,Open\nLAB,Lobby\n,Lobby\n,Open";
    let done = Office::new().run(&fields(&["{ source = 'bl' }", FLOOR]), input);
    assert_eq!(done.text, "bl,fl\nHQ,02\nLAB,01\nHQ,01");
    let messages = Vec::from_iter(done.findings.iter().map(|finding| finding.message.as_str()));
    let expected = [
        "LOOKUP VALUE: there is no row of `floor` with `name` = `Lobby` and `building` = `LAB`",
        "LOOKUP VALUE: there are 2 rows of `floor` with `name` = `Open`",
    ];
    assert_eq!(messages, expected);
    let reversed = Office::new().run(&fields(&[FLOOR, "{ source = 'bl' }"]), input);
    assert_eq!(reversed.text, "fl,bl\n02,HQ\n01,LAB\n01,HQ");
}

#[test]
fn part_from_any_rule_narrows_in_either_field_order() {
    let split = "{ source = 'tag', transfer = false, rule = 'SPLIT DELIMITED', \
                   parameter = { delimiter = '-', into = ['bl', 'tag'] } }, { destination = 'bl' }";
    for provider in [
        "{ destination = 'bl', rule = 'SET VALUE', parameter = 'LAB' }",
        "{ source = 'site', destination = 'bl', rule = 'LOOKUP VALUE', parameter = 'name' }",
        "{ destination = 'bl', rule = 'EXPRESSION', parameter = '<< @bl.upper >>' }",
        "{ destination = 'half', transfer = false, rule = 'CONCATENATE', parameter = 'L|A' },
         { destination = 'bl', rule = 'CONCATENATE', parameter = '?half?|B' }",
        split,
    ] {
        let input = "bl,site,tag,fl\nlab,Laboratory,LAB-7,Open\nlab,Laboratory,LAB-7,Lobby";
        assert_eq!(create_campus().run(&fields(&[provider, FLOOR]), input).text, "bl,fl\nLAB,01");
        assert_eq!(create_campus().run(&fields(&[FLOOR, provider]), input).text, "fl,bl\n01,LAB");
    }
}

#[test]
fn rules_that_use_a_deferred_look_up_stay_behind_it() {
    let list = fields(&[
        FLOOR,
        "{ destination = 'a', rule = 'CONCATENATE', parameter = '?0?|a' }",
        "{ destination = 'b', rule = 'EXPRESSION', parameter = '<< @a >>b' }",
        "{ source = 'bl', rule = 'LOOKUP VALUE', parameter = 'name' }",
    ]);
    let done = create_campus().run(&list, "bl,fl\nLaboratory,Open");
    assert_eq!(done.text, "fl,a,b,bl\n01,01a,01ab,LAB");
}

#[test]
fn nested_look_ups_give_the_same_key_in_every_field_order() {
    let names = ["bl", "fl", "rm"];
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let list = order.map(|index| Field::column(names[index]).with(Rule::lookup_value("name")));
        let done = create_campus().run(&list, "bl,fl,rm\nHead office,Open,Store");
        let expected = order.map(|index| ["HQ", "02", "2"][index]).join(",") + ",E";
        assert_eq!(done.text.lines().nth(1), Some(expected.as_str()), "{order:?}");
    }
}

#[test]
fn any_subset_of_parts_narrows_the_search() {
    let mut list = ["bl", "fl", "wing"].map(Field::column).to_vec();
    list.push(Field::column("rm").with(Rule::lookup_value("name")));
    let input = "bl,fl,wing,rm\nHQ,02,E,Store\n,01,E,Store\n,,W,Store\nHQ,,E,Store\nLAB,02,,Store";
    let done = create_campus().run(&list, input);
    assert_eq!(done.text, "bl,fl,wing,rm\nHQ,02,E,2\nHQ,01,E,1\nLAB,01,W,3");
    assert!(done.findings[0].message.contains("2 rows"), "{:?}", done.findings);
    assert!(done.findings[1].message.contains("no row"), "{:?}", done.findings);
}

#[test]
fn part_that_failed_validation_is_not_replaced() {
    let list = fields(&["{ source = 'bl', rule = 'VALIDATE - SKIP' }", FLOOR]);
    let done = create_campus().run(&list, "fl,bl\nLobby,XX\nLobby");
    assert_eq!(done.text, "bl,fl\nHQ,01");
    assert_eq!((done.findings[0].code, done.findings[0].line), (Code::RuleFailed, Some(2)));
}

#[test]
fn validation_waits_for_a_part_that_a_later_field_looks_up() {
    let list = [
        Field::column("fl").with(Rule::validate_skip()),
        Field::column("bl").with(Rule::lookup_value("name")),
    ];
    let done = create_campus().run(&list, "bl,fl\nHead office,02\nLaboratory,02");
    assert_eq!(done.text, "fl,bl\n02,HQ\n,LAB");
}

#[test]
fn look_ups_that_need_each_other_reject_the_row() {
    let building = "{ source = 'bl', rule = 'LOOKUP VALUE', parameter = 'name' }";
    let done = Office::new().run(&fields(&[building, FLOOR]), "bl,fl\nLobby,Open");
    assert_eq!((done.text.as_str(), done.findings[0].code), ("bl,fl", Code::RuleFailed));
}

#[test]
fn export_finds_each_label_by_the_stored_key() {
    let mut office = create_campus();
    office.context.direction = regather_connector_rules::Direction::Export;
    let list = ["bl", "fl"].map(|name| Field::column(name).with(Rule::lookup_value("name")));
    let done = office.run(&list, "bl,fl\nHQ,01\nLAB,01");
    assert_eq!(done.text, "bl,fl\nHead office,Lobby\nLaboratory,Open");
}
