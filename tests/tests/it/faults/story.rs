//! A project's life as a series of jobs, with what each of them does when nothing goes wrong.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};

use regather::disk::Disk;
use regather::{Pipeline, PipelineBuilder, Result};
use tempfile::TempDir;

use super::disk::{Computer, Fate, Operation};
use super::drive::{Drive, Files};
use super::survey::Survey;

const PLANT: &str = r#"state = "state"

[library]
class.pump = { required = ["pressure"] }
class.vessel = {}
attribute.pressure = { type = "number", measure = "pressure", unit = "bar" }
attribute.status = { values = ["Design", "Installed"] }
attribute.make = {}
attribute.owner = {}
attribute.shown-on = { association = "Doc" }
measure.pressure = { bar = { factor = 100 }, kPa = { factor = 1 } }
naming.tag.elements = [{ pattern = '[A-Z]' }, { prefix = "-", pattern = '\d{1,3}', pad = 3 }]

[defaults]
category = "Tag"
file_path = "inbox"

[register.areas]
register_type = "Tracker"
file_name = "areas.csv"
id_column = "Area"

[register.design]
register_type = "Primary"
file_name = "design-*.csv"
id_column = "Tag"
class_column = "Class"
capture_method = "Full"
association_delimiter = ";"
priority = 2
column.Pressure.uom = "kPa"
column.Drawing.attribute = "shown-on"
column.Owner.value_expression = "<< lookup('areas', @Area, 'Owner') >>"

[register.site]
register_type = "Secondary"
file_name = "site-*.csv"
id_column = "Tag"
capture_method = "Partial"
delete_when_done = true
priority = 1

[register.vendor]
register_type = "Secondary"
file_name = "vendor.csv"
id_column = "Item"
duplicate_record = "Merge"
duplicate_attribute = "Append"
resolve_id = "try"

[register.drawings]
register_type = "Primary"
category = "Doc"
linked_to = "design"
id_column = "Sheet"

[publish.tags]
path = "out/tags.csv"

[publish.feed]
path = "out/changes-{run}.jsonl"
changes = true
"#;

const BULK: &str = r#"state = "var/state"

[register.bulk]
category = "Tag"
register_type = "Primary"
file_path = "inbox"
id_column = "Tag"
delete_when_done = true

[publish.all]
path = "out/all.jsonl"
"#;

#[derive(Clone, Copy, Debug)]
pub(super) enum Job {
    Run,
    Compact { keep: u64 },
}

impl Job {
    pub(super) fn on(self, pipeline: &Pipeline) -> Result<()> {
        match self {
            Job::Run => pipeline.run().map(drop),
            Job::Compact { keep } => pipeline.compact(keep).map(drop),
        }
    }
}

/// What happens to a project, and the job that follows.
pub(super) struct Episode {
    pub(super) name: &'static str,
    pub(super) job: Job,
    files: Vec<(String, String)>,
}

fn episode(name: &'static str, job: Job, files: &[(&str, &str)]) -> Episode {
    let files = files.iter().map(|(name, text)| match *name {
        "regather.toml" => (name.to_string(), text.to_string()),
        _ => (format!("inbox/{name}"), text.replace(" / ", "\n") + "\n"),
    });
    Episode { name, job, files: files.collect() }
}

/// Small segments: every way to capture, a library, two views, a look-up and findings.
pub(super) fn plant() -> Vec<Episode> {
    let design = |rows| format!("Tag,Class,Area,Pressure,Status,Drawing,Sheet / {rows}");
    let first = design(
        "P-001,pump,A,1250,Design,D1;D2,D1 / P-002,pump,B,high,Design,D1,D2 / V-003,vessel,A,300,Design,,D3 / V-004,tank,B,,,,D4",
    );
    let second = design(
        "P-001,pump,A,1600,Design,D1,D1 / P-002,pump,B,900,Design,D1,D2 / V-003,vessel,A,300,Design,,D3 / P-005,pump,A,50,,,D5",
    );
    let vendor = "Item,Make,Status / p 1,Halvern, / p 1,Norlund,Installed / v_3,Ørsund,";
    let reprioritised = PLANT.replace("priority = 1", "priority = 3");
    let reshaped = reprioritised.replace("\"Append\"", "\"Ignore\"");
    vec![
        episode(
            "the first run",
            Job::Run,
            &[
                ("regather.toml", PLANT),
                ("areas.csv", "Area,Owner / A,North / B,South"),
                ("design-1.csv", &first),
                ("site-1.csv", "Tag,Status,Make / P-001,Installed,Acre / P-009,Installed,"),
                ("vendor.csv", vendor),
            ],
        ),
        episode(
            "new deliveries",
            Job::Run,
            &[("design-2.csv", &second), ("site-2.csv", "Tag,Make / P-001,Brill / P-002,Brill")],
        ),
        episode(
            "a merge",
            Job::Run,
            &[("site-3.csv", "Tag,Status / P-002,Installed"), ("areas.csv", "Area,Owner / A,East")],
        ),
        episode("new settings", Job::Run, &[("regather.toml", &reprioritised)]),
        episode("a rebuild", Job::Run, &[("regather.toml", &reshaped)]),
        episode("a compaction", Job::Compact { keep: 3 }, &[]),
        episode("a run after it", Job::Run, &[("site-4.csv", "Tag,Make / V-003,Corve")]),
        episode("a run with nothing new", Job::Run, &[]),
    ]
}

/// Segments over 1 MiB, each of which has a file of its own.
fn bulk() -> Vec<Episode> {
    let issue = |letter: &str| {
        let rows = (0..70).map(|row| format!(" / P-{row:03},{}", letter.repeat(16 << 10)));
        "Tag,Text".to_owned() + &rows.collect::<String>()
    };
    vec![
        episode("a large first run", Job::Run, &[("regather.toml", BULK), ("1.csv", &issue("a"))]),
        // The merge takes in a segment that this same run wrote.
        episode("a large merge", Job::Run, &[("2.csv", &issue("b")), ("3.csv", &issue("c"))]),
        episode("a large compaction", Job::Compact { keep: 1 }, &[]),
    ]
}

pub(super) static PLANT_STORY: LazyLock<Vec<Chapter>> = LazyLock::new(|| tell(plant()));
pub(super) static BULK_STORY: LazyLock<Vec<Chapter>> = LazyLock::new(|| tell(bulk()));
pub(super) static MIGRATION_STORY: LazyLock<Vec<Chapter>> = LazyLock::new(tell_migration);

/// How things stand between two jobs.
pub(super) struct Standing {
    pub(super) drive: Drive,
    pub(super) survey: Survey,
    pub(super) outputs: Files,
}

/// An episode, as it went without faults.
pub(super) struct Chapter {
    pub(super) name: &'static str,
    pub(super) job: Job,
    pub(super) steps: Vec<Operation>,
    pub(super) before: Arc<Standing>,
    pub(super) after: Arc<Standing>,
    pub(super) inputs_before: Files,
    pub(super) inputs_after: Files,
}

/// The first jobs on a state that release 0.1.0 wrote, in which some records need new keys.
fn tell_migration() -> Vec<Chapter> {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/format-1-all-settings");
    let mut files = read_files(&fixture);
    // The simulated drive holds no database, and these tests are built without S3.
    let project = String::from_utf8(files[Path::new("regather.toml")].clone()).unwrap();
    let sections = project.split("\n[").filter(|section| {
        let is_excluded = ["s3]", "database.", "publish.tables]", "connector."]
            .iter()
            .any(|name| section.starts_with(name));
        !is_excluded || section.starts_with("connector.clean]")
    });
    let project = sections.collect::<Vec<_>>().join("\n[");

    let inputs = files.extract_if(.., |name, _| name.starts_with("kept")).collect();
    let folder = Folder::new(&inputs);
    folder.write("regather.toml", &project);
    files.retain(|name, _| name.starts_with("state") || name.starts_with("out"));
    let computer = Computer::new(Drive::with_files(folder.path(), &files));
    let survey = folder.survey(&computer, usize::MAX).unwrap();
    let delivery = ("site-3.csv", "Tag Number,Checked,Status / P-002,3.5.2026 07:00,Installed");
    let episodes = vec![
        episode("the migration", Job::Run, &[delivery]),
        episode("a compaction of the format 1 runs", Job::Compact { keep: 1 }, &[]),
    ];
    tell_from(&folder, &computer, survey, episodes)
}

fn tell(episodes: Vec<Episode>) -> Vec<Chapter> {
    let folder = Folder::new(&Files::new());
    let computer = Computer::new(Drive::new(folder.path()));
    let mut survey = Survey::default();
    survey.answers.insert("history".into(), String::new());
    tell_from(&folder, &computer, survey, episodes)
}

/// Plays `episodes` on a project that now gives the answers of `survey`.
fn tell_from(
    folder: &Folder,
    computer: &Computer,
    survey: Survey,
    episodes: Vec<Episode>,
) -> Vec<Chapter> {
    let drive = computer.drive().clone();
    let mut standing = Arc::new(Standing { outputs: drive.files_in("out"), drive, survey });
    let chapters = episodes.into_iter().map(|episode| {
        folder.take_in(&episode);
        let (Episode { name, job, .. }, inputs_before) = (episode, folder.files());
        let steps = Arc::new(Mutex::new(Vec::new()));
        let noted = steps.clone();
        let disk = computer.disk_with(move |_, operation| {
            noted.lock().unwrap().push(operation);
            Fate::Succeeds
        });
        job.on(&folder.pipeline(disk)).unwrap_or_else(|error| panic!("{name}: {error}"));
        let survey = folder.survey(computer, usize::MAX).unwrap();
        assert!(survey.errors.is_empty(), "{name}: {:?}", survey.errors);
        let drive = computer.drive().clone();
        let after = Arc::new(Standing { outputs: drive.files_in("out"), drive, survey });
        let before = std::mem::replace(&mut standing, after.clone());
        let steps = steps.lock().unwrap().clone();
        Chapter { name, job, steps, before, after, inputs_before, inputs_after: folder.files() }
    });
    chapters.collect()
}

impl Chapter {
    /// The project and its drive, as they were before the job.
    pub(super) fn stage(&self) -> (Folder, Computer) {
        let folder = Folder::new(&self.inputs_before);
        let computer = Computer::new(self.before.drive.mounted_at(folder.path()));
        (folder, computer)
    }
}

/// A real folder, for the project file and the inputs.
pub(super) struct Folder(TempDir);

impl Folder {
    pub(super) fn new(files: &Files) -> Folder {
        let folder = Folder(TempDir::new().unwrap());
        write_files(folder.path(), files);
        folder
    }

    pub(super) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(super) fn write(&self, name: &str, text: &str) {
        write_files(self.path(), &Files::from([(name.into(), text.into())]));
    }

    pub(super) fn take_in(&self, episode: &Episode) {
        episode.files.iter().for_each(|(name, text)| self.write(name, text));
    }

    pub(super) fn files(&self) -> Files {
        read_files(self.path())
    }

    /// With one thread and a stopped clock, a job takes the same steps every time.
    pub(super) fn builder(&self) -> PipelineBuilder {
        let now = || "2026-05-04T03:02:01Z[UTC]".parse().unwrap();
        Pipeline::builder().project(self.path().join("regather.toml")).threads(1).clock(now)
    }

    pub(super) fn pipeline(&self, disk: Arc<dyn Disk>) -> Pipeline {
        self.builder().disk(disk).build().unwrap_or_else(|error| panic!("{error}"))
    }

    pub(super) fn survey(&self, computer: &Computer, depth: usize) -> Result<Survey> {
        Ok(Survey::of(&self.builder().disk(computer.disk()).snapshot()?, depth))
    }
}

pub(super) fn write_files(root: &Path, files: &Files) {
    for (name, bytes) in files {
        fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        fs::write(root.join(name), bytes).unwrap();
    }
}

pub(super) fn read_files(root: &Path) -> Files {
    let (mut files, mut pending) = (Files::new(), vec![PathBuf::new()]);
    while let Some(name) = pending.pop() {
        match fs::read_dir(root.join(&name)) {
            Ok(entries) => pending.extend(entries.map(|it| name.join(it.unwrap().file_name()))),
            Err(_) => drop(files.insert(name.clone(), fs::read(root.join(name)).unwrap())),
        }
    }
    files
}
