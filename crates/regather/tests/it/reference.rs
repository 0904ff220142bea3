//! Keeps the reference pages complete. `UPDATE_DOCS=1` writes docs/settings.md anew.

use std::fmt::Write;
use std::fs;

use regather::source::{FileSettings, ReadSettings, SelectSettings};
use regather::{Code, ColumnSettings, RegisterSettings, WriteSettings};
use regather_record::settings::Settings;
use serde_json::Value;

const DOCS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs");

const OPENING: &str = "\
# Settings

Every setting of `regather.toml`. [The command line](cli.md#the-project-file) describes the file as a whole, and
[Class library](class-library.md) the tables of a library.

<!-- Generated from the declarations: UPDATE_DOCS=1 cargo test -p regather --test it reference -->
";

type Entries = Vec<(String, String, Value)>;

fn declared<S: Settings>() -> Entries {
    S::describe().into_iter().map(|it| (it.name.into(), it.meaning.into(), it.schema)).collect()
}

/// The settings of a table in the schema, but for those that another section has.
fn in_schema(pointer: &str, elsewhere: &Entries) -> Entries {
    let schema = regather::project_schema();
    let settings = schema.pointer(pointer).unwrap_or_else(|| panic!("no {pointer}"))["properties"]
        .as_object()
        .unwrap();
    let own =
        settings.iter().filter(|(name, _)| elsewhere.iter().all(|(other, ..)| other != *name));
    own.map(|(name, it)| (name.clone(), it["description"].as_str().unwrap().into(), it.clone()))
        .collect()
}

fn kind(schema: &Value) -> String {
    if let Some(words) = schema["examples"].as_array() {
        return words
            .iter()
            .map(|word| format!("`{}`", word.as_str().unwrap()))
            .collect::<Vec<_>>()
            .join(", ");
    }
    match schema["type"].as_str().or(schema["type"][0].as_str()) {
        Some("string") => "text",
        Some("boolean") => "flag",
        Some("integer" | "number") => "number",
        Some("object") => "table",
        _ if schema["anyOf"][1]["type"] == "array" => "one or a list",
        _ if schema["$ref"].is_string() => "table",
        _ => "varies",
    }
    .to_owned()
}

fn settings_page() -> String {
    let (source, write, none) =
        (declared::<regather::Source>(), declared::<WriteSettings>(), Entries::new());
    let named = |table: &str| format!("/properties/{table}/additionalProperties");
    let of_connector = |list: &str| format!("{}/properties/{list}/anyOf/0", named("connector"));
    let of_inputs = "In a register, a group, the defaults, a connector's `from` and `read --set`.";
    let sections = [
        ("Top level", "Before the first table.", in_schema("", &none)),
        (
            "Registers",
            "In `[register.PATH]` and, unless marked *, in `[group.PATH]` and `[defaults]`.",
            declared::<RegisterSettings>(),
        ),
        ("Columns", "In `[register.PATH.column.\"Header\"]`.", declared::<ColumnSettings>()),
        ("Files", of_inputs, declared::<FileSettings>()),
        ("Reading", of_inputs, declared::<ReadSettings>()),
        ("Choosing rows", of_inputs, declared::<SelectSettings>()),
        (
            "Publishing",
            "In `[publish.NAME]`, with the settings of [writing](#writing).",
            in_schema(&named("publish"), &write),
        ),
        ("Writing", "In `[publish.NAME]` and a connector's `to`.", write.clone()),
        ("Connectors", "In `[connector.NAME]`.", in_schema(&named("connector"), &none)),
        (
            "Connector inputs",
            "In a connector's `from`, with the settings of files, reading and choosing rows.",
            in_schema(&of_connector("from"), &source),
        ),
        (
            "Connector outputs",
            "In a connector's `to`, with the settings of [writing](#writing).",
            in_schema(&of_connector("to"), &write),
        ),
        (
            "Missing rows",
            "In an output's `on_missing`.",
            in_schema(&format!("{}/properties/on_missing/anyOf/1", of_connector("to")), &none),
        ),
        (
            "Connector fields",
            "In `[[connector.NAME.field]]`.",
            in_schema(&of_connector("field"), &none),
        ),
        ("Databases", "In `[database.NAME]`.", in_schema(&named("database"), &none)),
        ("S3", "In `[s3]`.", in_schema("/properties/s3", &none)),
    ];
    let mut page = OPENING.to_owned();
    for (title, place, entries) in sections {
        write!(page, "\n## {title}\n\n{place}\n\n| Setting | Value | Meaning |\n|---|---|---|\n")
            .unwrap();
        for (name, meaning, schema) in entries {
            let own =
                title == "Registers" && RegisterSettings::NOT_INHERITED.contains(&name.as_str());
            let meaning =
                meaning.split_whitespace().collect::<Vec<_>>().join(" ").replace('|', "\\|");
            writeln!(
                page,
                "| `{name}`{} | {} | {meaning} |",
                if own { " *" } else { "" },
                kind(&schema)
            )
            .unwrap();
        }
    }
    page
}

fn assert_all_listed(schema: &Value, page: &str) {
    for name in schema["properties"].as_object().into_iter().flat_map(|settings| settings.keys()) {
        assert!(page.contains(&format!("| `{name}` ")), "no section has `{name}`");
    }
    let inner = schema.as_object().into_iter().flat_map(|it| it.values());
    inner.chain(schema.as_array().into_iter().flatten()).for_each(|it| assert_all_listed(it, page));
}

#[test]
fn the_settings_page_is_current() {
    let (path, page) = (format!("{DOCS}/settings.md"), settings_page());
    assert_all_listed(&regather::project_schema(), &page);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == page, "run this test with UPDATE_DOCS=1");
}

#[test]
fn the_findings_page_has_every_code() {
    let page = fs::read_to_string(format!("{DOCS}/findings.md")).unwrap();
    let missing: Vec<_> =
        Code::ALL.iter().filter(|code| !page.contains(&format!("\n| `{code}` |"))).collect();
    assert!(missing.is_empty(), "{missing:?}");
}
