//! Publishing: files, feeds and reporting tables, and how each catches up.

mod ownership;
#[cfg(feature = "sqlite")]
mod tables;

use std::fs;
use std::path::PathBuf;

use regather::{Error, Pipeline, RunOptions, Summary};
use serde_json::Value;

const TAGS: &str = r#"
[register.tags]
category = "Tag"
register_type = "Primary"
file_name = "tags.csv"
id_column = "Tag"
class_column = "Class"
capture_method = "Full"
max_delete_percent = 100
"#;

const FIRST: &str = "Tag,Class,Area\nP-1,pump,A\nP-2,pump,B\nV-1,valve,A\n";
const SECOND: &str = "Tag,Class,Area\nP-1,pump,A\nP-2,pump,A\nP-3,pump,B\n";

/// A project folder with one register.
struct Project(tempfile::TempDir);

impl Project {
    fn new(targets: &str) -> Project {
        let project = Project(tempfile::tempdir().unwrap());
        project.configure(targets);
        project.write("tags.csv", FIRST);
        project
    }

    fn configure(&self, targets: &str) {
        self.write("regather.toml", &format!("{TAGS}{targets}"));
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn pipeline(&self) -> regather::Result<Pipeline> {
        Pipeline::builder().project(self.0.path()).build()
    }

    fn run(&self) -> Summary {
        self.pipeline().unwrap().run().unwrap()
    }

    fn run_with_overwrite(&self) -> Summary {
        self.pipeline().unwrap().run_with(RunOptions::default().overwrite(true)).unwrap()
    }

    fn deliver(&self, rows: &str) -> Summary {
        self.write("tags.csv", rows);
        self.run()
    }

    /// Each change of a feed's file, as `added P-1`.
    fn feed(&self, run: u64) -> Vec<String> {
        let brief = |line| {
            let change: Value = serde_json::from_str(line).unwrap();
            format!("{} {}", change["change"], change["id"]).replace('"', "")
        };
        self.read(&format!("feed/{run}.jsonl")).lines().map(brief).collect()
    }
}

const TABLE: &str = "[publish.table]\npath = 'out/all.csv'\n";
const FEED: &str = "[publish.feed]\npath = 'feed/{run}.jsonl'\nchanges = true\n";

#[test]
fn a_file_follows_the_objects_and_its_settings() {
    let project = Project::new(TABLE);
    project.run();
    assert_eq!(
        project.read("out/all.csv"),
        "id,class,name,Area\nP-1,pump,,A\nP-2,pump,,B\nV-1,valve,,A\n"
    );
    project.deliver(SECOND);
    assert_eq!(
        project.read("out/all.csv"),
        "id,class,name,Area\nP-1,pump,,A\nP-2,pump,,A\nP-3,pump,,B\n"
    );
    for (area, expected) in [("B", "P-3;pump;;B\n"), ("C", "")] {
        let filter = "filter = \"<< @area = $[area] and @category = 'Tag' >>\"";
        project.configure(&format!(
            "{TABLE}{filter}\ntext_delimiter = ';'\nheader_row = 0\n[variables]\narea = '{area}'"
        ));
        project.run();
        assert_eq!(project.read("out/all.csv"), expected);
    }
}

#[test]
fn a_file_is_written_again_only_if_it_was_edited_or_deleted() {
    let project = Project::new(TABLE);
    project.run();
    let modified = || fs::metadata(project.path("out/all.csv")).unwrap().modified().unwrap();
    let (published, time) = (project.read("out/all.csv"), modified());
    project.run();
    assert_eq!(modified(), time);

    project.write("out/all.csv", &published.replace("P-1", "X-1"));
    project.run();
    assert_eq!(project.read("out/all.csv"), published);
    fs::remove_dir_all(project.path("out")).unwrap();
    project.run();
    assert_eq!(project.read("out/all.csv"), published);
}

#[test]
fn a_new_state_with_the_same_run_number_is_published() {
    let project = Project::new(&format!("{TABLE}{FEED}"));
    project.run();
    fs::remove_dir_all(project.path(".regather")).unwrap();
    project.write("tags.csv", "Tag,Class\nX-1,pump\n");
    assert_eq!(project.run_with_overwrite().run, 1);
    assert_eq!(project.read("out/all.csv"), "id,class,name\nX-1,pump,\n");
    assert_eq!(project.feed(1), ["added X-1"]);
}

#[test]
fn a_dry_run_publishes_nothing() {
    let project = Project::new(&format!("{TABLE}{FEED}"));
    project.pipeline().unwrap().run_with(RunOptions::default().dry_run(true)).unwrap();
    assert_eq!(fs::read_dir(project.path("")).unwrap().count(), 2);
}

#[test]
fn a_target_that_fails_stops_neither_the_run_nor_the_others() {
    let project =
        Project::new(&format!("[publish.latin]\npath = 'out/l.csv'\nencoding = 'latin1'\n{TABLE}"));
    project.run();
    let whole = project.read("out/l.csv");
    project.write("tags.csv", "Tag,Class,Area\nP-1,pump,Ω\n");
    let Err(Error::Publish { summary, failures }) = project.pipeline().unwrap().run() else {
        panic!("the encoding lacks a character");
    };
    assert_eq!((summary.run, failures.len()), (2, 1));
    assert!(failures[0].to_string().contains("of `P-1` holds 'Ω'"), "{}", failures[0]);
    assert_eq!(project.read("out/l.csv"), whole);
    assert_eq!(project.read("out/all.csv"), "id,class,name,Area\nP-1,pump,,Ω\n");
    assert_eq!(fs::read_dir(project.path("out")).unwrap().count(), 2);
}

#[test]
fn a_misspelt_field_of_a_filter_is_reported() {
    let summary = Project::new(&format!("{TABLE}filter = \"<< @Aera = 'A' >>\"")).run();
    let message = &summary.findings[0].first[0].message;
    assert!(
        message.contains("uses `Aera`, which no object has; did you mean `Area`?"),
        "{message}"
    );
}

#[test]
fn a_feed_has_a_file_for_each_run_and_catches_up() {
    let project = Project::new("");
    project.run();
    project.deliver(SECOND);
    project.configure(FEED);
    project.deliver(&format!("{SECOND}\n"));
    assert_eq!(project.feed(1), ["added P-1", "added P-2", "added V-1"]);
    assert_eq!(project.feed(2), ["changed P-2", "added P-3", "deleted V-1"]);
    assert!(project.feed(3).is_empty());

    project.pipeline().unwrap().compact(2).unwrap();
    fs::remove_dir_all(project.path("feed")).unwrap();
    project.run();
    let names: Vec<_> =
        fs::read_dir(project.path("feed")).unwrap().map(|it| it.unwrap().file_name()).collect();
    assert_eq!(names, ["3.jsonl"]);
}

#[test]
fn objects_enter_and_leave_a_filtered_feed() {
    let project = Project::new(&format!("{FEED}filter = \"<< @Area = 'B' >>\""));
    project.run();
    project.deliver(SECOND);
    project.deliver("Tag,Class\nP-3,pump\n");
    assert_eq!(project.feed(1), ["added P-2"]);
    assert_eq!(project.feed(2), ["deleted P-2", "added P-3"]);
    assert_eq!(project.feed(3), ["deleted P-3"]);
}

#[test]
fn a_filter_that_fails_on_an_object_leaves_the_file_as_it_was() {
    let project = Project::new(&format!("{TABLE}filter = '<< @kW > 5 >>'"));
    project.deliver("Tag,Class,kW\nP-1,pump,11\n");
    project.write("tags.csv", "Tag,Class,kW\nP-1,pump,tbd\n");
    let failure = project.pipeline().unwrap().run().unwrap_err().to_string();
    assert!(failure.contains("`filter` fails on `P-1`"), "{failure}");
    assert_eq!(project.read("out/all.csv"), "id,class,name,kW\nP-1,pump,,11\n");
}

#[test]
fn a_feed_shares_its_folder_with_files_that_are_no_run() {
    let project = Project::new(&format!("{FEED}[publish.all]\npath = 'feed/1-all.jsonl'"));
    project.run();
    assert_eq!((project.feed(1).len(), project.read("feed/1-all.jsonl").lines().count()), (3, 3));
}

#[test]
fn the_reserved_columns_fill_their_eiwm_elements_whether_or_not_they_are_mapped() {
    let attributes = "[library.attribute]\nObjectID = {}\nObjectName = {}\nRevision = {}\n";
    for library in ["", "[library.attribute.Area]\n", attributes] {
        let project = Project::new(&format!("{library}[publish.net]\npath = 'out/all.eiwm'"));
        project.deliver("Tag,Class,ObjectID,objectname,Revision\nP-1,,N-77,Feed pump,B\n");
        let object = "<Object><ID>N-77</ID><Revision>B</Revision><Name>Feed pump</Name></Object>";
        let written = project.read("out/all.eiwm");
        assert!(written.contains(object), "{library}{written}");
    }
}

#[test]
fn mistakes_name_their_setting() {
    for (settings, expected) in [
        ("path = 'TAGS.csv'", "the register `tags` would read"),
        ("path = 'out/../tags.csv'", "the register `tags` would read"),
        ("path = 'a.csv'\n[publish.b]\npath = './a.csv'", "`publish.a` already writes to"),
        ("path = 'o/a.csv'\n[publish.b]\npath = 'o/../o/a.csv'", "`publish.a` already writes to"),
        (
            "path = 'r12/x.jsonl'\n[publish.b]\npath = 'r{run}/x.jsonl'\nchanges = true",
            "`publish.a` already writes to",
        ),
        ("path = '.regather/manifest'\nformat = 'csv'", "among the files of the state"),
        ("path = 'a.xml'", "names no format"),
        ("path = 's3://bucket/a.csv'", "not a URL"),
        ("category = 'Tag'", "needs `path` or `database`"),
        ("path = 'a.jsonl'\nchanges = true", "needs `{run}`"),
        ("path = '{run}.csv'", "only for a feed"),
        ("path = '{run}.csv'\nchanges = true", "is JSON Lines"),
        (
            "path = '{run}.jsonl'\nchanges = true\nfilter = '<< @due < now >>'",
            "cannot use the clock",
        ),
        ("path = 'a.jsonl'\nencoding = 'latin1'", "no meaning in the format jsonl"),
        ("path = 'a.csv'\nfilter = '<< @a.trimm >>'", "did you mean `trim`?"),
        ("database = 'site'", "there is no `[database.site]`"),
        ("database = 'site'\npath = 'a.csv'", "`path` does not go with `database`"),
    ] {
        let mistakes =
            Project::new(&format!("[publish.a]\n{settings}")).pipeline().unwrap_err().to_string();
        assert!(mistakes.contains(expected), "{settings}\n{mistakes}");
    }
}

#[cfg(any(feature = "parquet", feature = "arrow"))]
fn typed_project(targets: &str) -> Project {
    let library =
        "[library.class.pump]\n[library.attribute]\nmass.type = 'number'\nserial.type = 'number'\n";
    let project = Project::new(&format!("{library}{targets}"));
    project.deliver("Tag,Class,mass,serial\nP-1,pump,4.5,9007199254740993\nP-2,pump,,1\n");
    project
}

#[cfg(feature = "parquet")]
#[test]
fn a_number_that_parquet_would_round_makes_its_column_text() {
    let project = typed_project("[publish.p]\npath = 'p.parquet'");
    let mut reader =
        regather::reader::Reader::builder().open_path(project.path("p.parquet")).unwrap();
    assert_eq!(reader.next_row().unwrap().unwrap().get("serial").joined(), "9007199254740993");
    let snapshot = project.pipeline().unwrap().snapshot().unwrap();
    let exported = snapshot.export(regather::Format::Parquet, Vec::new()).unwrap();
    assert!(exported == fs::read(project.path("p.parquet")).unwrap());
}

#[cfg(feature = "arrow")]
#[test]
fn arrow_batches_have_the_types_that_fit() {
    use arrow_array::cast::AsArray;
    use arrow_array::types::Float64Type;

    let (project, mut batches) = (typed_project(""), Vec::new());
    let keep = |batch| {
        batches.push(batch);
        Ok(())
    };
    let schema = project.pipeline().unwrap().snapshot().unwrap().arrow_batches(None, keep).unwrap();
    let [batch] = &batches[..] else { panic!("two objects make one batch") };
    assert_eq!(batch.schema(), schema);
    assert!(batch["mass"].as_primitive::<Float64Type>().iter().eq([Some(4.5), None]));
    assert!(batch["serial"].as_string::<i32>().iter().eq([Some("9007199254740993"), Some("1")]));
    assert!(batch["name"].as_string::<i32>().iter().eq([None, None]));
}
