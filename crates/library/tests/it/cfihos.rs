use std::fs;
use std::path::Path;

use regather_library::{Library, Notation, Unit};
use regather_record::Category::{Doc, Phy, Tag};
use regather_record::Place;

use crate::attribute_ids;

const TABLES: [(&str, &str); 8] = [
    (
        "tag class",
        "parent tag class name,CFIHOS unique code,tag class name,abstract class indicator,tag class synonym
,C-1,machine,yes,
machine,C-2,mangle,no,wringer; press
,,,,",
    ),
    (
        "equipment class",
        "parent equipment class name,equipment class CFIHOS unique code,equipment class name,abstract class indicator,equipment class synonym name
,C-3,asset,yes,
asset,C-2,mangle,no,wringer",
    ),
    ("document type", "CFIHOS unique code,document type name,document type synonym name\nD-1,news release,press"),
    ("tag class property", "tag class CFIHOS unique code,property CFIHOS unique code\nC-1,P-1\nC-2,P-2"),
    ("equipment class property", "equipment class CFIHOS unique code,property CFIHOS unique code\nC-2,P-2"),
    (
        "property",
        "CFIHOS unique code,property name,property data type,unit of measure dimension code,property picklist name CFIHOS unique code,property synonym name
P-1,roller heat,Number,TEMP,,
P-2,drive,Text,,L-1,",
    ),
    ("property picklist values", "property picklist CFIHOS unique code,property picklist name,property picklist value code\nL-1,drives,Hand\nL-1,Drives,Steam"),
    (
        "unit of measure",
        "CFIHOS unique code,unit of measure name,unit of measure symbol,unit of measure dimension code,unit of measure synonym name
U-1,centigrade,degC,TEMP,°C;degree
U-2,fahrenheit,degF,TEMP,degree
U-3,kelvin,K,TEMPDF;TEMP,",
    ),
];

fn write_files(folder: &Path) {
    for (name, text) in TABLES {
        let windows_1252: Vec<u8> = text.chars().map(|it| u8::try_from(it).unwrap()).collect();
        fs::write(folder.join(format!("CFIHOS CORE {name} v2.0.csv")), windows_1252).unwrap();
    }
}

#[test]
fn classes_go_by_category_and_names_and_synonyms_match() {
    let folder = tempfile::tempdir().unwrap();
    write_files(folder.path());
    let library = Library::cfihos(folder.path()).unwrap();
    let find = |text, category| library.find_class(text, None, category).unwrap();
    assert_eq!(
        [&find("Press", Tag).id, &find("Press", Doc).id, &find("c-2", Phy).id],
        ["C-2", "D-1", "C-2"]
    );

    let mangle = find("wringer", Tag);
    assert_eq!(
        [Tag, Phy].map(|it| &library.parent(mangle, it).unwrap().name),
        ["machine", "asset"]
    );
    assert_eq!(attribute_ids(&library, library.optional(mangle, Tag)), ["P-1", "P-2"]);
    assert_eq!(attribute_ids(&library, library.optional(mangle, Phy)), ["P-2"]);
    assert_eq!(library.find_attribute("Drive", None).unwrap().listed("STEAM"), Some("Steam"));

    let heat = library.find_attribute("Roller heat", None).unwrap();
    let unit =
        |unit| heat.settle("80", unit, &Notation::new(2027), &mut String::new()).unwrap().unit;
    assert_eq!(
        ["°c", "U-1", "degree"].map(unit),
        [Unit::Known("degC"), Unit::Known("degC"), Unit::Unknown]
    );
}

#[test]
fn unit_with_several_dimensions_is_in_each_measure() {
    let directory = tempfile::tempdir().unwrap();
    write_files(directory.path());
    let library = Library::cfihos(directory.path()).unwrap();
    for dimension in ["TEMP", "TEMPDF"] {
        assert!(library.find_measure(dimension).unwrap().has_unit("kelvin"), "{dimension}");
    }
}

#[test]
fn the_workbook_gives_the_same_library() {
    let (files, book) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    write_files(files.path());
    let mut workbook = rust_xlsxwriter::Workbook::new();
    workbook.add_worksheet().write(0, 0, "Cover").unwrap();
    for (name, text) in TABLES {
        let sheet =
            workbook.add_worksheet().set_name(name.replace("picklist", "pick list")).unwrap();
        for (row, line) in (0..).zip(text.lines()) {
            sheet.write_row(row, 0, line.split(',')).unwrap();
        }
    }
    let path = book.path().join("reference.xlsx");
    workbook.save(&path).unwrap();
    let expected = Library::cfihos(files.path()).unwrap();
    assert_eq!(Library::cfihos(path).unwrap(), expected);
    assert_eq!(Library::cfihos(book.path()).unwrap(), expected);
}

#[test]
fn a_project_adds_to_it_and_hears_what_is_missing() {
    let folder = tempfile::tempdir().unwrap();
    let setting = toml::toml! { cfihos = "." class.C-2.required = "drive" }.into();
    let read = || Library::read(&setting, &Place::new(["library"]), folder.path());
    assert!(read().unwrap_err().to_string().contains("holds no CFIHOS table"));

    write_files(folder.path());
    let library = read().unwrap();
    assert_eq!(attribute_ids(&library, library.required(&library.classes()[1], Tag)), ["P-2"]);

    fs::remove_file(folder.path().join("CFIHOS CORE unit of measure v2.0.csv")).unwrap();
    assert_eq!(
        read().unwrap_err().to_string(),
        "library.cfihos: in the CFIHOS data, at attribute.P-1.measure: the library has no measure `TEMP`"
    );
}
