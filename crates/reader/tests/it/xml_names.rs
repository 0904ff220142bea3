//! XML namespaces, the DOCTYPE's declarations, and the details of EIWM targets.

use regather_reader::Code;

use crate::support::{read, read_with, settings};

#[test]
fn xsi_nil_gives_an_empty_cell_and_no_column() {
    let file = r#"<r xmlns:i="http://www.w3.org/2001/XMLSchema-instance">
        <t><a i:nil="true"/><b i:nil="false">1</b><c xsi:nil="1"></c><d nil="x"/></t></r>"#;
    read(file).is(&["a=|b=1|c=|d=|d.nil=x"], &[]);
}

#[test]
fn equal_local_names_in_two_namespaces_are_two_columns() {
    let file = r#"<r xmlns:a="urn:a" xmlns:b="urn:b">
        <t><a:name>1</a:name><b:name>2</b:name></t>
        <t><b:name>3</b:name></t>
        <t xmlns:c="urn:b"><c:name>4</c:name><name xmlns="urn:a">5</name></t>
        <t><a:name xmlns:a="urn:b">6</a:name><a:name>7</a:name></t></r>"#;
    let expected = ["name=1|b:name=2", "b:name=3", "name=5|b:name=4", "name=7|b:name=6"];
    read(file).is(&expected, &[]);
}

#[test]
fn name_without_prefix_keeps_the_local_name() {
    let file = r#"<r xmlns:x="urn:x"><t x:type="1" type="2"><x:no>3</x:no><no>4</no></t></r>"#;
    read(file).is(&["x:type=1|type=2|x:no=3|no=4"], &[]);
}

#[test]
fn records_of_different_namespaces_share_columns() {
    let file = r#"<r><pump xmlns="urn:p"><no>1</no></pump><v:valve xmlns:v="urn:v"><v:no>2</v:no></v:valve></r>"#;
    read(file).is(&["no=1", "no=2"], &[]);
}

#[test]
fn entity_declaration_in_comment_or_literal_is_ignored() {
    let doctype = r#"<!DOCTYPE r [<!-- it's <!ENTITY e "old"> <!ENTITY gone "x"> -->
        <?note <!ENTITY e "instruction"> ?><!ENTITY % p "<!ENTITY e 'unused'>"><!ENTITY e "new">]>"#;
    read(format!("{doctype}<r><t>&e;</t></r>")).is(&["t=new"], &[]);
    read(format!("{doctype}<r><t>&gone;</t></r>")).is_rejected(Code::BadSyntax, 2, "not defined");
}

#[test]
fn attribute_defaults_are_applied() {
    let file = r#"<!DOCTYPE r [<!ENTITY s "North"><!ATTLIST r site CDATA #FIXED "&s;">
        <!ATTLIST p id ID #IMPLIED unit (bar | psi) "bar"><!ATTLIST p unit CDATA "Pa" id CDATA "9">
        <!ATTLIST t kind CDATA 'pump'>]>
        <r><t><p>5</p></t><t><p unit="psi">6</p></t><t kind="fan"/></r>"#;
    let expected =
        ["r.site=North|kind=pump|p=5|p.unit=bar", "r.site=North|kind=pump|p=6|p.unit=psi"];
    read_with(settings().record_selector("t[@kind='pump']"), file).is(&expected, &[]);
}

#[test]
fn attribute_defaults_count_as_unpacking() {
    let doctype = format!("<!DOCTYPE r [<!ATTLIST x a CDATA '{}'>]>", "a".repeat(999));
    let limits = settings().unpack_free_bytes(1000_u64).max_unpack_ratio(10_u64);
    let outcome =
        read_with(limits.record_selector("t"), format!("{doctype}<r>{}</r>", "<x/>".repeat(99)));
    outcome.is_rejected(Code::LimitExceeded, 1, "max_unpack_ratio");
}

#[test]
fn eiwm_target_details_and_access_control_are_columns() {
    let file = r#"<VNETList><Template><Object><ID>P-1</ID><ACE>Finance</ACE><ACE>Plant</ACE>
        <Association type="refers to"><Object><ID>D-1</ID></Object></Association>
        <Association type="refers to"><Object><ID>D-2</ID><Revision>B</Revision></Object></Association>
        <Association type="has dataset"><Object><ID>S-1</ID><ClassID>SHEET</ClassID>
          <Property><Name>Flow</Name><Value>5</Value><Units>l/s</Units></Property>
          <Association type="is in"><Object><ID>F-1</ID></Object></Association>
        </Object></Association></Object></Template></VNETList>"#;
    let expected = "ID=P-1|ACE=Finance;Plant|refers to=D-1;D-2|refers to.Revision=;B|has dataset=S-1\
        |has dataset.ClassID=SHEET|has dataset.Flow=5|has dataset.Flow.uom=l/s|has dataset.is in=F-1";
    read(file).is(&[expected], &[]);
}
