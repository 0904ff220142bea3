use std::fs;

use regather_library::Library;
use regather_record::{Category, Mistakes, Place};

use crate::{attribute_ids, library};

fn read(setting: &str, files: &[(&str, &str)]) -> Result<Library, Mistakes> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let project: toml::Table = setting.parse().unwrap();
    Library::read(&project["library"], &Place::new(["library"]), folder.path())
}

#[test]
fn later_layers_add_to_lists_and_replace_values() {
    let base = "\u{feff}class.pump = { name = 'Old', required = 'a', nomenclature.epc = 'P' }\r\nattribute.a = {}\r\n";
    let layered = read(
        "library = ['base.toml', { class.Pump = { name = 'New', required = 'b', nomenclature.epc = 'PU' }, attribute.b = {} }]",
        &[("base.toml", base)],
    )
    .unwrap();
    let pump = layered.find_class("p", Some("epc"), Category::Tag).unwrap();
    assert_eq!((pump.id.as_str(), pump.name.as_str()), ("pump", "New"));
    assert_eq!(attribute_ids(&layered, layered.required(pump, Category::Tag)), ["a", "b"]);

    let whole = "attribute = { a = {}, b = {} }\n[class.pump]\nrequired = ['a', 'b']\nname = 'New'\nnomenclature.epc = ['P', 'PU']";
    assert_eq!(layered.digest(), library(whole).digest());
    assert_ne!(layered.digest(), library(base).digest());
}

#[test]
fn a_mistake_is_placed_in_the_layer_that_holds_it() {
    let found = read(
        "library = ['a.toml', { class.pump.required = 'y', attribute.b.name = 'B' }]",
        &[("a.toml", "class.pump.required = 'x'\nattribute.b.pattern = '('")],
    );
    let places =
        found.unwrap_err().0.into_iter().map(|it| (it.place.to_string(), it.file.is_some()));
    let expected = [
        ("class.pump.required.0", true),
        ("library.1.class.pump.required.0", false),
        ("attribute.b.pattern", true),
    ];
    assert_eq!(
        places.collect::<Vec<_>>(),
        expected.map(|(place, in_file)| (place.to_owned(), in_file))
    );
}

#[test]
fn an_unreadable_layer_is_the_only_mistake_about_names() {
    let found = read(
        "library = ['gone.toml', 'bad.toml', { class.a.extends = 'b' }]",
        &[("bad.toml", "\n[class")],
    );
    let [gone, bad] = &found.unwrap_err().0[..] else { panic!("expected two mistakes") };
    assert_eq!(gone.place.to_string(), "library.0");
    assert!(
        bad.message.starts_with("line 2: ") && bad.file.as_ref().unwrap().ends_with("bad.toml")
    );
}

#[test]
fn the_serialized_form_is_the_definition() {
    let original =
        library("class.a.abstract = true\nattribute.b.type = 'date'\nmeasure.m.kg.factor = 0.5");
    let stored = r#"{"class":[["a",{"abstract":true}]],"attribute":[["b",{"type":"date"}]],"measure":[["m",[["kg",{"factor":"0.5"}]]]]}"#;
    assert_eq!(serde_json::to_string(&original).unwrap(), stored);
    assert_eq!(serde_json::from_str::<Library>(stored).unwrap().digest(), original.digest());
}
