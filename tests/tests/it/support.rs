//! A project in a folder of its own.

use std::fs;
use std::path::PathBuf;

use regather::{
    Category, Finding, Object, Pipeline, PipelineBuilder, RunOptions, Snapshot, Summary,
};
use tempfile::TempDir;

/// The start of a Primary register `a` that reads `a*.csv`.
pub(crate) const A: &str = r#"
    [defaults]
    category = "Tag"
    [register.a]
    register_type = "Primary"
    file_name = "a*.csv"
    id_column = "Tag"
"#;

/// The start of a Secondary register `b` that reads `b*.csv`.
pub(crate) const B: &str = r#"
    [register.b]
    register_type = "Secondary"
    file_name = "b*.csv"
    id_column = "Tag"
"#;

pub(crate) struct Project(TempDir);

impl Project {
    /// A project whose file is these parts, a line apart.
    pub(crate) fn new(parts: &[&str]) -> Project {
        let project = Project(tempfile::tempdir().unwrap());
        project.edit(parts);
        project
    }

    pub(crate) fn edit(&self, parts: &[&str]) -> &Project {
        self.write("regather.toml", &parts.join("\n"))
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, text: &str) -> &Project {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
        self
    }

    /// Writes a file whose lines are separated by ` / `.
    pub(crate) fn csv(&self, name: &str, lines: &str) -> &Project {
        self.write(name, &(lines.replace(" / ", "\n") + "\n"))
    }

    pub(crate) fn remove(&self, name: &str) -> &Project {
        fs::remove_file(self.path(name)).unwrap();
        self
    }

    pub(crate) fn builder(&self) -> PipelineBuilder {
        Pipeline::builder().project(self.path("regather.toml"))
    }

    pub(crate) fn pipeline(&self) -> Pipeline {
        self.builder().build().unwrap_or_else(|error| panic!("{error}"))
    }

    /// What is wrong with the project file.
    pub(crate) fn mistakes(&self) -> String {
        self.builder().build().unwrap_err().to_string()
    }

    pub(crate) fn run(&self) -> Summary {
        self.run_with(RunOptions::default())
    }

    pub(crate) fn run_with(&self, options: RunOptions<'_>) -> Summary {
        let summary = self.pipeline().run_with(options).unwrap_or_else(|error| panic!("{error}"));
        let rows = summary.rows;
        assert_eq!(rows.read, rows.accepted + rows.filtered + rows.rejected);
        summary
    }

    /// Why a run refuses to go on.
    pub(crate) fn refusal(&self) -> String {
        self.pipeline().run().unwrap_err().to_string()
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        self.pipeline().snapshot().unwrap()
    }

    /// The objects, each as [`brief`] shows it.
    pub(crate) fn objects(&self) -> Vec<String> {
        briefs(&self.snapshot())
    }

    pub(crate) fn findings(&self) -> Vec<Finding> {
        self.snapshot().findings(None).unwrap().map(Result::unwrap).collect()
    }

    /// The latest findings, each as `code file:line`.
    pub(crate) fn noted(&self) -> Vec<String> {
        let place = |it: &Finding| {
            [it.file.clone(), it.line.map(|line| line.to_string())]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(":")
        };
        self.findings()
            .iter()
            .map(|it| format!("{} {}", it.code, place(it)).trim().to_owned())
            .collect()
    }

    /// The latest run's changes, each as `kind id`.
    pub(crate) fn changes(&self) -> Vec<String> {
        let snapshot = self.snapshot();
        let changes = snapshot.changes(snapshot.run() - 1).unwrap();
        changes.iter().map(|change| format!("{} {}", change.kind, change.id)).collect()
    }

    /// Where the winning value of a tag's attribute came from, as `file:line@run`.
    pub(crate) fn origin(&self, id: &str, attribute: &str) -> String {
        let offers = self.snapshot().explain(Category::Tag, id).unwrap().unwrap();
        let winner = offers.iter().find(|offer| offer.attribute == attribute).unwrap();
        assert!(winner.wins);
        format!("{}:{}@{}", winner.file, winner.line, winner.run)
    }
}

pub(crate) fn briefs(snapshot: &Snapshot) -> Vec<String> {
    snapshot.objects(None).map(|object| brief(&object.unwrap())).collect()
}

/// `CONTEXT|ID (class) "name" attribute=value[unit] type>target;target`
pub(crate) fn brief(object: &Object) -> String {
    let mut words = vec![
        object.context.iter().map(|context| format!("{context}|")).collect::<String>() + &object.id,
    ];
    words.extend(object.class.iter().map(|class| format!("({class})")));
    words.extend(object.name.iter().map(|name| format!("{name:?}")));
    for attribute in &object.attributes {
        let unit: String = attribute.unit.iter().map(|unit| format!("[{unit}]")).collect();
        words.push(format!("{}={}{unit}", attribute.name, attribute.value));
    }
    words.extend(
        object.associations.iter().map(|it| format!("{}>{}", it.name, it.targets.join(";"))),
    );
    words.join(" ")
}
