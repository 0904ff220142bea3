//! The `file_order` setting.

use regather_expr::{Environment, Template, Variable};
use regather_record::settings::{Setting, serde_json, toml};
use regather_record::{Mistake, Mistakes, Place};
use serde::{Deserialize, Serialize};

/// The order of a job's files. A file that arrives late takes its position in this order, and
/// changes only what no later file has set.
///
/// ```
/// use regather_source::{FileOrder, Source};
///
/// let source = Source::files("inbox/*.csv").file_order(FileOrder::Modified);
/// assert_eq!(source.files.file_order, Some("modified".into()));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
#[non_exhaustive]
pub enum FileOrder {
    /// The order in which runs find them, and by name within one run. An overwritten file is a new
    /// arrival.
    Arrival,
    /// By name, with numbers and revision letters in counting order.
    Name,
    /// By the modification time that a file had when its content arrived.
    Modified,
    /// By the value of a template over `$[source.file]`.
    Template(String),
}

impl From<&str> for FileOrder {
    fn from(text: &str) -> FileOrder {
        match text.trim().to_ascii_lowercase().as_str() {
            "arrival" => FileOrder::Arrival,
            "name" => FileOrder::Name,
            "modified" => FileOrder::Modified,
            _ => FileOrder::Template(text.to_owned()),
        }
    }
}

impl From<String> for FileOrder {
    fn from(text: String) -> FileOrder {
        FileOrder::from(text.as_str())
    }
}

impl From<FileOrder> for String {
    fn from(order: FileOrder) -> String {
        match order {
            FileOrder::Arrival => "arrival".to_owned(),
            FileOrder::Name => "name".to_owned(),
            FileOrder::Modified => "modified".to_owned(),
            FileOrder::Template(template) => template,
        }
    }
}

const KEYWORDS: [&str; 3] = ["arrival", "name", "modified"];

impl Setting for FileOrder {
    fn read(value: &toml::Value, path: &Place, errors: &mut Mistakes) -> Option<Self> {
        String::read(value, path, errors).map(FileOrder::from)
    }

    fn schema() -> serde_json::Value {
        serde_json::json!({ "type": "string" })
    }
}

/// A validated [`FileOrder`].
#[derive(Clone, Debug)]
pub(crate) enum CompiledOrder {
    /// `file_order` is unset: arrival and series decide, and an ambiguous order is an error.
    Inferred,
    Arrival,
    Name,
    Modified,
    Template(Template),
}

impl CompiledOrder {
    /// `table_path` is the path of the table that contains the setting.
    pub(crate) fn compile(
        order: Option<&FileOrder>,
        table_path: &Place,
        environment: &Environment,
    ) -> Result<CompiledOrder, Mistakes> {
        let source = match order {
            None => return Ok(CompiledOrder::Inferred),
            Some(FileOrder::Arrival) => return Ok(CompiledOrder::Arrival),
            Some(FileOrder::Name) => return Ok(CompiledOrder::Name),
            Some(FileOrder::Modified) => return Ok(CompiledOrder::Modified),
            Some(FileOrder::Template(source)) => source,
        };
        let path = table_path.join("file_order");
        let mut environment = environment.clone();
        environment.allow(Variable::SourceFile);
        let template = environment.compile(source).map_err(|error| error.into_mistakes(&path))?;
        if let Some(field) = template.fields().first() {
            let message =
                format!("`file_order` sorts files, so it cannot read the column `{field}`");
            return Err(Mistake::new(path, message).into());
        }
        if !template.uses(Variable::SourceFile) {
            let message =
                "expected `arrival`, `name`, `modified` or a template that uses `$[source.file]`";
            return Err(Mistake::new(path, message).suggest(source, KEYWORDS).into());
        }
        Ok(CompiledOrder::Template(template))
    }
}
