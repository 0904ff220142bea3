//! Random late, copied, overwritten, corrected and removed files, against an oracle that applies
//! every accepted version of every file again, in order.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use fastrand::Rng;
use regather::disk::MemoryDisk;
use regather::{CaptureMethod, Code, Pipeline, Severity};

use crate::support::Project;

const SERIES_NAMES: [&str; 5] = ["rev8.csv", "rev9.csv", "rev10.csv", "rev11.csv", "rev12.csv"];
const UNRELATED_NAMES: [&str; 5] = ["east.csv", "north.csv", "south.csv", "up.csv", "west.csv"];
const TAGS: [&str; 3] = ["P-1", "P-2", "P-3"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Order {
    /// `file_order` is unset, and the names are one series.
    UnsetSeries,
    /// `file_order` is unset, and the names are no series.
    UnsetUnrelated,
    Arrival,
    Name,
    Modified,
    /// A template that reverses the series.
    Reversed,
}

#[derive(Clone, Copy, Debug)]
struct Scenario {
    method: CaptureMethod,
    order: Order,
    deletes_files: bool,
    /// The register has a record for each attribute of a tag.
    has_parts: bool,
    seed: u64,
}

/// A tag, and an attribute name if the register has parts.
type RecordKey = (&'static str, &'static str);
type Cells = BTreeMap<&'static str, u8>;
type Records = BTreeMap<RecordKey, Cells>;

/// One content of one file.
#[derive(Clone, Debug)]
struct FileVersion {
    name: &'static str,
    text: String,
    /// `None` deletes the record.
    rows: BTreeMap<RecordKey, Option<Cells>>,
    sort_key: usize,
    /// The run that found it, and its index in that run's listing.
    arrival: (usize, usize),
}

fn apply_versions<'v>(
    versions: impl IntoIterator<Item = &'v FileVersion>,
    method: CaptureMethod,
) -> Records {
    let mut records = Records::new();
    for version in versions {
        if method == CaptureMethod::Full {
            records.clear();
        }
        for (key, cells) in &version.rows {
            match cells {
                None => drop(records.remove(key)),
                Some(cells) if method == CaptureMethod::Partial => {
                    records.entry(*key).or_default().extend(cells);
                }
                Some(cells) => drop(records.insert(*key, cells.clone())),
            }
        }
    }
    records
}

fn sort_versions<'v>(versions: impl IntoIterator<Item = &'v FileVersion>) -> Vec<&'v FileVersion> {
    let mut sorted: Vec<_> = versions.into_iter().collect();
    sorted.sort_by_key(|version| (version.sort_key, version.arrival));
    sorted
}

fn are_conflicting(left: &FileVersion, right: &FileVersion, method: CaptureMethod) -> bool {
    let differ = |key: &RecordKey| match (&left.rows[key], right.rows.get(key)) {
        (Some(cells), Some(Some(other))) if method == CaptureMethod::Partial => cells
            .iter()
            .any(|(column, value)| other.get(column).is_some_and(|other| other != value)),
        (cells, other) => other.is_some_and(|other| other != cells),
    };
    method == CaptureMethod::Full || left.rows.keys().any(differ)
}

struct Simulation {
    scenario: Scenario,
    rng: Rng,
    project: Project,
    pipeline: Pipeline,
    accepted: Vec<FileVersion>,
    /// The files in the directory that have not been accepted.
    pending: BTreeMap<&'static str, FileVersion>,
    written_names: BTreeSet<&'static str>,
    run_index: usize,
    file_count: usize,
    log: Vec<String>,
}

impl Simulation {
    fn new(scenario: Scenario) -> Simulation {
        let Scenario { method, order, deletes_files, has_parts, seed } = scenario;
        let file_order = match order {
            Order::UnsetSeries | Order::UnsetUnrelated => "",
            Order::Arrival => "file_order = 'arrival'",
            Order::Name => "file_order = 'name'",
            Order::Modified => "file_order = 'modified'",
            Order::Reversed => {
                r#"file_order = "<< 100 - $[source.file].replace('rev', '').replace('.csv', '') >>""#
            }
        };
        let register_type = if has_parts {
            "register_type = 'Attributes'\nattribute_name_column = 'Name'\nattribute_value_column = 'X'"
        } else {
            "register_type = 'Secondary'"
        };
        let project = Project::new(&[
            "defaults = { category = 'Tag' }",
            "register.tags = { register_type = 'Primary', file_name = 'tags.csv', id_column = 'Tag' }",
            "[register.a]\nfile_path = 'in'\nid_column = 'Tag'\nmax_delete_percent = 100",
            r#"row_filter = "<< @Do != 'note' >>""#,
            r#"delete_where = "<< @Do = 'drop' >>""#,
            &format!("capture_method = '{method}'\ndelete_when_done = {deletes_files}"),
            register_type,
            file_order,
        ]);
        project.csv("tags.csv", &format!("Tag / {}", TAGS.join(" / ")));
        let builder = project.builder().disk(Arc::new(MemoryDisk::default())).threads(1);
        let pipeline = builder.build().unwrap();
        pipeline.run().unwrap();
        Simulation {
            scenario,
            rng: Rng::with_seed(seed),
            project,
            pipeline,
            accepted: Vec::new(),
            pending: BTreeMap::new(),
            written_names: BTreeSet::new(),
            run_index: 0,
            file_count: 0,
            log: Vec::new(),
        }
    }

    fn get_names(&self) -> [&'static str; 5] {
        if self.scenario.order == Order::UnsetUnrelated { UNRELATED_NAMES } else { SERIES_NAMES }
    }

    fn generate_version(
        &mut self,
        name: &'static str,
        sort_key: usize,
        index: usize,
    ) -> FileVersion {
        let has_parts = self.scenario.has_parts;
        let column_sets: [&[&str]; 4] = [&["X"], &["Y"], &["X", "Y"], &["Y", "X"]];
        let columns = column_sets[if has_parts { 0 } else { self.rng.usize(..4) }];
        let mut rows = BTreeMap::new();
        for _ in 0..self.rng.usize(1..4) {
            let part = if has_parts { ["m", "n"][self.rng.usize(..2)] } else { "" };
            let cells: Cells = columns.iter().map(|column| (*column, self.rng.u8(..2))).collect();
            rows.insert((TAGS[self.rng.usize(..3)], part), (self.rng.u8(..5) > 0).then_some(cells));
        }
        // The filtered row makes each file's content unique.
        self.file_count += 1;
        let name_column = if has_parts { ",Name" } else { "" };
        let mut text = format!("Tag,Do{name_column},{}\n", columns.join(","));
        let note = (("note", "note"), self.file_count.to_string(), "note", None);
        let data = rows.iter().map(|(key, cells): (&RecordKey, &Option<Cells>)| {
            (*key, key.0.to_owned(), if cells.is_some() { "keep" } else { "drop" }, cells.as_ref())
        });
        for ((_, part), tag, action, cells) in data.chain([note]) {
            let mut fields = vec![tag, action.to_owned()];
            if has_parts {
                fields.push(part.to_owned());
            }
            fields.extend(
                columns.iter().map(|column| cells.map_or(0, |cells| cells[column]).to_string()),
            );
            text += &(fields.join(",") + "\n");
        }
        self.log.push(format!("write {name} with sort key {sort_key}: {text:?}"));
        FileVersion { name, text, rows, sort_key, arrival: (self.run_index, index) }
    }

    fn write_file(&mut self) {
        let index = self.rng.usize(..5);
        let name = self.get_names()[index];
        let modified_seconds = self.rng.usize(1..20);
        let sort_key = match self.scenario.order {
            Order::UnsetUnrelated | Order::Arrival => 0,
            Order::UnsetSeries | Order::Name => index,
            Order::Modified => modified_seconds,
            Order::Reversed => 5 - index,
        };
        let version = self.generate_version(name, sort_key, index);
        let path = format!("in/{name}");
        self.project.write(&path, &version.text);
        let modified = SystemTime::UNIX_EPOCH + Duration::from_secs(modified_seconds as u64);
        File::options()
            .write(true)
            .open(self.project.path(&path))
            .unwrap()
            .set_modified(modified)
            .unwrap();
        self.pending.insert(name, version);
    }

    fn remove_file(&mut self) {
        let name = self.get_names()[self.rng.usize(..5)];
        if std::fs::remove_file(self.project.path(&format!("in/{name}"))).is_ok() {
            self.log.push(format!("remove {name}"));
            self.pending.remove(name);
        }
    }

    /// A copy changes nothing, whether it is skipped or harmless, so the oracle ignores it.
    fn copy_file(&mut self) {
        let is_unset = matches!(self.scenario.order, Order::UnsetSeries | Order::UnsetUnrelated);
        let is_captured =
            |version: &&FileVersion| version.name != "upload" && !version.text.is_empty();
        let captured: Vec<_> = self.accepted.iter().filter(is_captured).collect();
        if let Some(original) = self.rng.choice(captured).filter(|_| is_unset) {
            self.file_count += 1;
            let name = format!("in/copy {0} of {0}.csv", self.file_count);
            self.log.push(format!("write {name}: {:?}", original.text));
            self.project.write(&name, &original.text);
        }
    }

    fn upload_file(&mut self) {
        // A series and an upload between its members have no one order.
        if self.scenario.order == Order::UnsetSeries {
            return;
        }
        self.run_index += 1;
        let sort_key = self.accepted.iter().map(|version| version.sort_key).max().unwrap_or(0);
        let version = self.generate_version("upload", sort_key, 0);
        assert!(
            !self.pipeline.deliver("a", "upload.csv", version.text.clone()).unwrap().has_errors()
        );
        self.accepted.push(version);
        self.run_index += 1;
        self.assert_objects();
    }

    fn run_pipeline(&mut self) {
        self.log.push("run".to_owned());
        let rows = self.pipeline.run().unwrap().rows;
        assert_eq!(rows.read, rows.accepted + rows.filtered + rows.rejected);
        let snapshot = self.pipeline.snapshot().unwrap();
        let mut rejected_names = BTreeSet::new();
        let mut unapplied_names = BTreeSet::new();
        for finding in snapshot.findings(None).unwrap().map(Result::unwrap) {
            if finding.severity == Severity::Error {
                assert_eq!(finding.code, Code::OutOfOrder, "{finding}");
                rejected_names.extend(finding.file);
            } else if finding.code == Code::OutOfOrder {
                unapplied_names.extend(finding.file);
            }
        }
        let earlier_count = self.accepted.len();
        let (rejected, accepted): (BTreeMap<_, _>, BTreeMap<_, _>) =
            std::mem::take(&mut self.pending)
                .into_iter()
                .partition(|(name, _)| rejected_names.contains(*name));
        for mut version in accepted.into_values() {
            let is_present = self.project.path(&format!("in/{}", version.name)).exists();
            let is_stored = !unapplied_names.contains(version.name);
            self.check(is_present != (self.scenario.deletes_files && is_stored), "wrong disposal");
            if !is_stored && self.scenario.method == CaptureMethod::Full {
                version.text.clear();
            }
            self.accepted.push(version);
        }
        self.check(rejected.len() == rejected_names.len(), "an accepted file was rejected");
        for version in rejected.values() {
            self.assert_rejection_is_justified(version);
        }
        self.assert_no_order_was_guessed(earlier_count);
        self.written_names
            .extend(self.accepted[earlier_count..].iter().map(|version| version.name));
        self.written_names.extend(rejected.keys());
        self.pending = rejected;
        self.run_index += 1;
        self.assert_objects();
    }

    fn assert_rejection_is_justified(&self, version: &FileVersion) {
        let is_ambiguous = |other: &FileVersion| match self.scenario.order {
            Order::UnsetSeries => {
                other.sort_key > version.sort_key && other.arrival.0 < version.arrival.0
            }
            Order::UnsetUnrelated => other.arrival.0 == version.arrival.0,
            _ => false,
        };
        let is_cause =
            |other| is_ambiguous(other) && are_conflicting(version, other, self.scenario.method);
        self.check(self.accepted.iter().any(is_cause), "a file without a conflict was rejected");
    }

    /// The files that this run found and accepted give the same records in either plausible order.
    fn assert_no_order_was_guessed(&self, earlier_count: usize) {
        let method = self.scenario.method;
        let (earlier, new) = self.accepted.split_at(earlier_count);
        let new: Vec<_> =
            new.iter().filter(|version| version.arrival.0 == self.run_index).collect();
        if self.scenario.order == Order::UnsetUnrelated {
            let forward =
                apply_versions(sort_versions(earlier).into_iter().chain(new.clone()), method);
            let backward = apply_versions(
                sort_versions(earlier).into_iter().chain(new.into_iter().rev()),
                method,
            );
            self.check(forward == backward, "conflicting files of one run were accepted");
        } else if let (Order::UnsetSeries, [version]) =
            (self.scenario.order, &self.accepted[earlier_count..])
            && !self.written_names.contains(version.name)
        {
            let by_series = apply_versions(sort_versions(&self.accepted), method);
            let by_arrival =
                apply_versions(sort_versions(earlier).into_iter().chain([version]), method);
            self.check(by_series == by_arrival, "a conflicting late file was accepted");
        }
    }

    fn assert_objects(&self) {
        let mut expected = BTreeSet::new();
        for ((tag, part), cells) in
            apply_versions(sort_versions(&self.accepted), self.scenario.method)
        {
            for (column, value) in cells {
                expected.insert(format!(
                    "{tag} {}={value}",
                    if part.is_empty() { column } else { part }
                ));
            }
        }
        let mut actual = BTreeSet::new();
        for object in self.pipeline.snapshot().unwrap().objects(None).map(Result::unwrap) {
            for attribute in object.attributes.iter().filter(|attribute| attribute.name != "Do") {
                actual.insert(format!("{} {}={}", object.id, attribute.name, attribute.value));
            }
        }
        self.check(actual == expected, &format!("expected {expected:?}, found {actual:?}"));
    }

    fn check(&self, condition: bool, message: &str) {
        assert!(condition, "{message}\n{:?}\n{}", self.scenario, self.log.join("\n"));
    }
}

fn simulate_scenarios(method: CaptureMethod) {
    let seed_count = std::env::var("PROPTEST_CASES").map_or(4, |count| count.parse().unwrap());
    let orders = [
        Order::UnsetSeries,
        Order::UnsetUnrelated,
        Order::Arrival,
        Order::Name,
        Order::Modified,
        Order::Reversed,
    ];
    for (order_index, order) in (0..).zip(orders) {
        for seed in 0..seed_count {
            let mut simulation = Simulation::new(Scenario {
                method,
                order,
                deletes_files: seed % 2 == 1,
                has_parts: seed % 4 == 2,
                seed: seed * 8 + order_index,
            });
            for _ in 0..10 {
                if simulation.rng.u8(..8) == 0 {
                    simulation.upload_file();
                }
                for _ in 0..simulation.rng.usize(1..4) {
                    match simulation.rng.u8(..8) {
                        0 => simulation.remove_file(),
                        1 => simulation.copy_file(),
                        _ => simulation.write_file(),
                    }
                }
                simulation.run_pipeline();
            }
        }
    }
}

#[test]
fn delta_files_agree_with_the_oracle() {
    simulate_scenarios(CaptureMethod::Delta);
}

#[test]
fn partial_files_agree_with_the_oracle() {
    simulate_scenarios(CaptureMethod::Partial);
}

#[test]
fn full_files_agree_with_the_oracle() {
    simulate_scenarios(CaptureMethod::Full);
}
