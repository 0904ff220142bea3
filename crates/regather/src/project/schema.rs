//! The JSON Schema of the project file.

use regather_record::settings::Setting;
use regather_rules::RegisterSettings;
use serde_json::{Value, json};

use super::ProjectSettings;

/// The JSON Schema of a project file, with which an editor completes and explains settings.
///
/// Names and keywords may be spelt in any case, so it lists them without refusing others.
///
/// ```
/// let schema = regather::project_schema();
/// assert!(schema["$defs"]["register"]["properties"]["id_column"]["description"].is_string());
/// ```
pub fn project_schema() -> Value {
    let mut schema = ProjectSettings::schema();
    let tables = &mut schema["properties"];
    let refer = |name: &str| json!({ "$ref": format!("#/$defs/{name}") });
    let register =
        std::mem::replace(&mut tables["register"]["additionalProperties"], refer("register"));
    let mut group = std::mem::replace(&mut tables["group"]["additionalProperties"], refer("group"));
    RegisterSettings::NOT_INHERITED
        .iter()
        .for_each(|name| group["properties"][name] = false.into());
    tables["defaults"] =
        json!({ "description": tables["defaults"]["description"], "$ref": "#/$defs/group" });
    schema["$defs"] = json!({ "register": register, "group": group });
    schema["$schema"] = "https://json-schema.org/draft/2020-12/schema".into();
    schema["title"] = "Regather project file".into();
    schema
}
