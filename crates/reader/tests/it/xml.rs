//! XML and EIWM.

use regather_reader::{Code, ContentType};

use crate::support::{Outcome, read, read_with, settings};

#[track_caller]
fn select(selector: &str, file: &str) -> Outcome {
    read_with(settings().record_selector(selector), file)
}

#[test]
fn entities_and_cdata_are_text() {
    let file = "<r><t><a> P&amp;ID &lt; 20&#176;&#x43; <![CDATA[<5 &amp;]]> </a><b><![CDATA[]]></b>\
        <c/><d>1<!-- no -->2\r\n3</d><e x='a\n&quot;b'/><é>ü</é></t></r>";
    read(file).is(&["a=P&ID < 20°C <5 &amp;|b=|c=|d=12\n3|e=|e.x=a \"b|é=ü"], &[]);
}

#[test]
fn nested_and_repeated_elements_flatten() {
    let file = r#"<p:plant xmlns:p="urn:p" site="S"><p:area code="A1">
        <p:tag p:kind="pump" xmlns="urn:q">own <design> <p unit="bar">5</p> </design>
          <doc>D-1</doc><no>P-1</no><doc>D-2</doc></p:tag></p:area>
        <area code="A2"><tag>V-1</tag></area></p:plant>"#;
    let outcome = select("//tag", file);
    let first = "plant.site=S|area.code=A1|kind=pump|design.p=5|design.p.unit=bar|doc=D-1;D-2|no=P-1|tag=own";
    outcome.is(&[first, "plant.site=S|area.code=A2|tag=V-1"], &[]);
    assert_eq!(outcome.places, [(2, 1), (4, 2)]);
}

#[test]
fn an_attribute_gives_way_to_a_child_of_its_name() {
    let file = "<r><t id='1'><id>2</id><p u='3'><u>4</u></p></t><t id='5'/></r>";
    read(file).is(&["id=2|p.u=4|@id=1|p.@u=3", "id=5"], &[]);
}

#[test]
fn selectors_take_paths_and_attribute_conditions() {
    let file = r#"<a><b><i k="x/y" n="1"/><i k="z" n="2"/></b><i n="3"/></a>"#;
    select("/a/b/i", file).is(&["k=x/y|n=1", "k=z|n=2"], &[]);
    select("//i[@k='x/y']", file).is(&["k=x/y|n=1"], &[]);
    select(r#"/x:a/*/i[@k][ @n = "2" ]"#, file).is(&["k=z|n=2"], &[]);
    select("i", file).is(&["k=x/y|n=1", "k=z|n=2", "n=3"], &[]);
    let outcome = select("/b", file);
    outcome.is(&[], &[(Code::NoRecords, 0)]);
    assert!(outcome.findings[0].message.ends_with("/a, /a/b, /a/b/i, /a/i"));
}

#[test]
fn rows_do_not_depend_on_where_chunks_are_cut() {
    // Comments, CDATA and nested records all look like places to cut.
    let record = |n| format!("<t><n>{n}</n><t><![CDATA[</t><t>]]></t><t/></t><!-- </t><t> -->\n");
    let area = |a| format!("<g c='{a}'>{}</g>", (0..40).map(record).collect::<String>());
    let outcome = select("/r/g/t", &format!("<r>{}</r>", (0..9).map(area).collect::<String>()));
    assert_eq!((outcome.rows.len(), &outcome.error), (360, &None));
    assert_eq!(
        (outcome.rows[359].as_str(), outcome.places[359]),
        ("g.c=8|n=39|t=</t><t>;", (360, 360))
    );
}

#[test]
fn declared_entities_expand_but_external_ones_do_not() {
    let file = r#"<!DOCTYPE r [<!ENTITY co "&name; &amp; Sons"><!ENTITY name 'Okabe'>
        <!ENTITY far SYSTEM "other.xml">]><r><t by="&co;"><a>&co;</a><b>&far;</b></t></r>"#;
    read(file).is(&["by=Okabe & Sons|a=Okabe & Sons|b=&far;"], &[]);
}

#[test]
fn entities_cannot_balloon() {
    let laughs = |first: &str| {
        let level = |n: u32| format!("<!ENTITY e{n} '{}'>", format!("&e{};", n - 1).repeat(10));
        let levels: String = (1..=12).map(level).collect();
        read(format!("<!DOCTYPE r [<!ENTITY e0 '{first}'>{levels}]><r><t>&e12;</t></r>"))
    };
    laughs("laughter").is_rejected(Code::LimitExceeded, 1, "max_record_bytes");
    laughs("").is(&["t="], &[]);
    read("<!DOCTYPE r [<!ENTITY a '&a;'>]><r/>").is_rejected(Code::BadSyntax, 1, "circle");
    let many = format!(
        "<!DOCTYPE r [<!ENTITY a '{}'>]><r>{}</r>",
        "x".repeat(999),
        "<t>&a;</t>".repeat(99)
    );
    let tight = settings().unpack_free_bytes(1000_u64).max_unpack_ratio(10_u64);
    let unselected = many.replace("<t>&a;</t>", "<x a='&a;'/>");
    read_with(tight.clone().record_selector("t"), unselected).is_rejected(
        Code::LimitExceeded,
        1,
        "max_unpack_ratio",
    );
    read_with(tight, many).is_rejected(Code::LimitExceeded, 1, "max_unpack_ratio");
}

#[test]
fn malformed_input_is_rejected_with_its_line() {
    for file in [
        "<r>\n<t><a>1</b></t></r>",
        "<r><t>\n<a>R & D</a></t></r>",
        "<r><t>\n<a>&nbsp;</a></t></r>",
        "<r><t>\n<a>1 < 2</a></t></r>",
        "<r>\n<t a=1/></r>",
        "<r>\n<t a='1' a='2'/></r>",
        "<r><t/>\n<t><a>cut",
        "<r><t/>\n<t/>",
        "<r><t/></r>\n<r/>",
        "<r><t/></r>\nmore",
        "<r><t/>\n</x>",
    ] {
        read(file).is_rejected(Code::BadSyntax, 2, "");
    }
}

#[test]
fn the_declared_encoding_is_used() {
    let file = b"<?xml version='1.0' encoding='windows-1252'?><r><t a='\xb0'>\xb0C</t></r>";
    read(file).is(&["a=°|t=°C"], &[]);
    read(b"<r>\n<t>\xb0C</t></r>").is_rejected(Code::BadEncoding, 2, "`encoding`");
}

#[test]
fn limits_hold_inside_and_around_records() {
    let nested = |depth| "<a>".repeat(depth) + &"</a>".repeat(depth);
    assert_eq!(read(nested(256)).rows.len(), 1);
    read(nested(257)).is_rejected(Code::LimitExceeded, 1, "max_depth");
    select("//x", &nested(257)).is_rejected(Code::LimitExceeded, 1, "max_depth");
    let long = format!("<r>\n<t>{}</t></r>", "<a/>".repeat(50));
    let short = settings().max_record_bytes(100_usize);
    read_with(short, long).is_rejected(Code::LimitExceeded, 2, "max_record_bytes");
}

#[test]
fn eiwm_gives_a_row_an_object() {
    let file = r#"<vl:VNETList xmlns:vl="http://www.aveva.com/VNET/List"><Template><ID>t</ID><Object>
        <Property><Units>kg</Units><Name>Weight</Name><Value>40</Value></Property>
        <Association type="refers to"><Object><ID>D-1</ID></Object></Association>
        <Association type="refers to"><Object><Context><ID>DOCS</ID></Context><ID>D-2</ID></Object></Association>
        <Characteristic><Name>Name</Name><Value>other</Value></Characteristic>
        <ClassID>PUMP</ClassID><Name>Feed</Name><Revision>B</Revision><ID>007</ID>
        <Context><ID>A1</ID><Context><ID>SITE</ID></Context></Context></Object></Template>
        <Template><Object><ID>P-2</ID></Object></Template></vl:VNETList>"#;
    let first = "ID=007|Context=SITE|A1|Revision=B|Name=Feed|ClassID=PUMP|Weight=40|Weight.uom=kg\
        |refers to=D-1;DOCS|D-2|@Name=other";
    read(file).is(&[first, "ID=P-2"], &[]);
    let as_xml = read_with(settings().content_type(ContentType::Xml), file);
    assert_eq!(as_xml.rows[1], "Object.ID=P-2");
}
