//! Objects as tables, JSON and EIWM.

use proptest::prelude::*;
use regather_record::{Category, ChangeView, ValueType};
use regather_writer::{Format, JsonLines, ObjectTable};

use crate::support::*;

#[test]
fn a_table_shows_category_and_context_only_when_they_vary() {
    with_plant("=1", |schema, objects| {
        assert_eq!(
            utf8(write_objects(Format::Csv, schema, None, objects)),
            "category,context,id,class,name,weight,weight.uom,note,colour,Revision,shown-on\n\
             Doc,,D-1,,,,,,,,\n\
             Tag,S1|A1,007,pump,Feed,40.5,kg,'=1,red;blue,B,D-1;S2|D-2\n"
        );
        let mut schema = schema.clone();
        schema.several_contexts = false;
        let documents = write_objects(Format::Csv, &schema, Some(Category::Doc), objects);
        assert_eq!(utf8(documents), "id,class,name\nD-1,,\n");
    });
}

#[test]
fn the_cells_of_a_table_are_those_of_its_file() {
    with_plant("x", |schema, objects| {
        let table = ObjectTable::new(schema, None);
        let line =
            |object| table.cells(object).map(|cell| cell.joined()).collect::<Vec<_>>().join(",");
        let file = utf8(write_objects(Format::Csv, schema, None, objects));
        assert!(file.lines().skip(1).eq(objects.iter().map(line)));
        let one_by_one = (0..table.columns().len()).map(|column| table.cell(&objects[1], column));
        assert!(table.cells(&objects[1]).eq(one_by_one));
    });
}

#[test]
fn a_taken_name_gets_a_prefix_and_takes_no_other() {
    let (plain, measured) = (attribute(ValueType::Text, false), attribute(ValueType::Text, true));
    let schema = schema(&[
        ("ID", measured),
        ("w.uom", plain),
        ("w", measured),
        ("Name", plain),
        ("attribute.name", plain),
        ("feeds", plain),
        ("feeds", LINK),
        ("class", LINK),
    ]);
    assert_eq!(
        ObjectTable::new(&schema, None).names().collect::<Vec<_>>().join(" "),
        "id class name attribute.ID attribute.ID.uom attribute.w.uom w w.uom \
         attribute.attribute.Name attribute.name attribute.feeds feeds association.class"
    );
}

#[test]
fn eiwm_nests_contexts_and_fills_reserved_elements() {
    let written = with_plant("<a> & \"b\"\r", |schema, objects| {
        write_objects(Format::Eiwm, schema, Some(Category::Tag), objects)
    });
    let pump = "<Object><ID>007</ID><Context><ID>A1</ID><Context><ID>S1</ID></Context></Context>\
        <Revision>B</Revision><Name>Feed</Name><ClassID>pump</ClassID>\
        <Association type=\"shown-on\"><Object><ID>D-1</ID></Object></Association>\
        <Association type=\"shown-on\"><Object><ID>D-2</ID><Context><ID>S2</ID></Context></Object></Association>\
        <Property><Name>weight</Name><Value>40.5</Value><Units>kg</Units></Property>\
        <Characteristic><Name>note</Name><Value>&lt;a&gt; &amp; &quot;b&quot;&#13;</Value></Characteristic>\
        <Characteristic><Name>colour</Name><Value>red</Value></Characteristic>\
        <Characteristic><Name>colour</Name><Value>blue</Value></Characteristic></Object>";
    let written = utf8(written);
    let body: Vec<_> = written.lines().skip(2).collect();
    assert_eq!(body, ["<Template>", "<ID>regather</ID>", pump, "</Template>", "</vl:VNETList>"]);
}

#[test]
fn eiwm_refuses_what_it_cannot_hold() {
    with_plant("a\u{B}", |schema, objects| {
        assert_eq!(
            write_objects(Format::Eiwm, schema, None, objects).unwrap_err(),
            "`a\u{B}` in column `note` of `007` holds '\\u{b}', which XML does not allow"
        );
        let braced = regather_record::ObjectView { id: "D{1}", ..objects[0] };
        let refused = write_objects(Format::Eiwm, schema, None, &[braced]).unwrap_err();
        assert!(refused.ends_with("holds '{', which an ID in EIWM cannot"), "{refused}");
    });
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn json_is_that_of_serde(note in "[a-z]{0,20}(?s:.){0,3}[a-z]{0,20}") {
        with_plant(&note, |schema, objects| {
            let lines = objects.iter().map(|it| serde_json::to_string(it).unwrap() + "\n");
            let written = utf8(write_objects(Format::Jsonl, schema, None, objects));
            assert_eq!(written, lines.collect::<String>());

            let (sheet, pump) = (objects[0], objects[1]);
            for change in [ChangeView::Added(pump), ChangeView::Changed(pump, sheet), ChangeView::Deleted(sheet)] {
                let mut lines = JsonLines::default();
                lines.push_change(&change);
                assert_eq!(lines.as_bytes(), (serde_json::to_string(&change).unwrap() + "\n").as_bytes());
            }
        });
    }
}
