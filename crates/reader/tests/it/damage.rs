//! Damaged files give rows or an error, the same however they are cut, and never a panic.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

use crate::books::{Xlsx, ods, row, spreadsheetml, xls, xlsb};
use crate::support::{read, read_with, settings};

const SHEET: &str = r#"<row r="1"><c r="A1" s="1"><v>44197.5</v></c><c t="s"><v>0</v></c></row>"#;
const TABLE: &str = r#"<table name="é"><table-row number-rows-repeated="2">
    <table-cell time-value="PT1H" number-columns-spanned="2"/><table-cell><p>a<s c="2"/></p></table-cell>
    </table-row></table>"#;
const DOCUMENTS: [&str; 5] = [
    r#"{"m": {"n": 1}, "rows": [{"a": "é\n", "b": [1, {"c": null}]}, {"a": -1.5e3}, {"a": "x"}, {}]}"#,
    "{\"a\": \"1\"}\n{\"a\": \"2\"}\n{\"a\": \"é\"}\n{\"a\": \"4\"}\n{\"a\": \"5\"}\n{\"a\": [6]}\n",
    "<!DOCTYPE r [<!ENTITY e 'é'>]><r k='v'><t a='&e;'><b>1</b></t><t><![CDATA[x]]><!-- é --></t><?p?><t/></r>",
    "<VNETList><Object><ID>1</ID><Property><Name>é</Name></Property><Association type='t'><Object/></Association></Object></VNETList>",
    "<table><tr><th colspan=2>é<th>B<tr><td rowspan=2>1<td>&amp;<table><td>x</table><tr><td>3</table>",
];

type Damage = Vec<(Index, u8)>;

fn damaged(file: impl Into<Vec<u8>>, damage: &Damage) -> Vec<u8> {
    let mut file = file.into();
    for (place, byte) in damage {
        *place.get_mut(&mut file) = *byte;
    }
    file
}

fn damage() -> impl Strategy<Value = Damage> {
    let marks = prop::sample::select(b"<>/&;!?[]{}\"'\\:,= \n\r09-".as_slice());
    prop::collection::vec((any::<Index>(), prop_oneof![4 => marks, 1 => any::<u8>()]), 1..4)
}

proptest! {
    #![proptest_config(Config { cases: 100, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() })]

    #[test]
    fn documents(damage in damage()) {
        for document in DOCUMENTS {
            read(damaged(document, &damage));
        }
        let cells = r#"<Worksheet><Table><Row ss:Index="2"><Cell ss:MergeDown="1"><Data ss:Type="Number">1</Data></Cell></Row></Table></Worksheet>"#;
        read_with(settings().fill_merged(true), damaged(spreadsheetml(cells), &damage));
    }

    #[test]
    fn workbooks(damage in damage()) {
        let inside = |xml: &str| String::from_utf8_lossy(&damaged(xml, &damage)).into_owned();
        let book = |rows: &str| Xlsx { strings: &["<t>a</t>"], formats: &["yy"], ..Xlsx::of(rows) }.bytes();
        read(book(&inside(SHEET)));
        read_with(settings().fill_merged(true), ods("", &inside(TABLE)));
        for file in [book(&row(&["a"])), xlsb(&[1.0]), xls(&[(0, 0, 1.0)])] {
            read(damaged(file, &damage));
        }
        #[cfg(feature = "parquet")]
        read(damaged(crate::parquet::sample(), &damage));
    }
}
