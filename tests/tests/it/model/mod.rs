//! Random deliveries, deletions, edits and compactions, played against a plain model.

mod deliveries;
mod kinds;
mod oracle;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use oracle::{Oracle, Party, Row, Settings, Thing, Things};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use regather::disk::MemoryDisk;
use regather::{
    CaptureMethod, Category, DuplicateRecord, Id, LinkType, Pipeline, Register, Snapshot,
};

const PARTIES: [Party; 5] =
    [Party::Attributes, Party::Links, Party::Main, Party::Site, Party::Tracker];

#[derive(Clone, Debug)]
enum Step {
    Deliver(Party, Vec<&'static str>, Vec<Row>),
    /// Takes over the settings that leave captured rows alone.
    Edit(Party, Settings),
    Compact(u64),
}

fn settings() -> impl Strategy<Value = Settings> {
    (
        select(CaptureMethod::ALL),
        select(DuplicateRecord::ALL),
        0..3_u32,
        any::<Option<bool>>(),
        any::<bool>(),
    )
        .prop_map(|(method, duplicates, priority, ignore_empty, excludes)| Settings {
            method,
            duplicates,
            priority,
            ignore_empty,
            excludes,
        })
}

fn values_of(column: &str) -> &'static [&'static str] {
    match column {
        "Tag" => &["P-1", "p-1", "P-2", "P-3", "P-4", "P-5"],
        "Key" => &["1", "2", "3", "4"],
        "Name" => &["X", "Y", "W"],
        "To" => &["D-1", "D-2", "D-3"],
        "Do" => &["", "", "", "keep", "drop"],
        _ => &["", "1", "2", "3"],
    }
}

fn delivery(party: Party) -> impl Strategy<Value = Step> {
    let needed: &[&str] = match party {
        Party::Attributes => &["Tag", "Do", "Name", "Value"],
        Party::Links => &["Tag", "Do", "To"],
        Party::Main | Party::Site => &["Tag", "Do"],
        Party::Tracker => &["Tag", "Do", "Key"],
    };
    // `exclude_records` uses `X`, so a file may not lose it.
    let columns = subsequence(vec!["Y", "Z"], 0..=2)
        .prop_map(move |optional| [needed, &["X"], &optional].concat())
        .prop_shuffle();
    columns.prop_flat_map(move |columns| {
        let row: Vec<_> = columns
            .iter()
            .map(|&column| {
                select(values_of(column)).prop_map(move |value| (column, value.to_owned()))
            })
            .collect();
        vec(row.prop_map(Row::from_iter), 0..7)
            .prop_map(move |rows| Step::Deliver(party, columns.clone(), rows))
    })
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        10 => select(&PARTIES).prop_flat_map(delivery),
        2 => (select(&PARTIES), settings()).prop_map(|(party, settings)| Step::Edit(party, settings)),
        1 => (1..5_u64).prop_map(Step::Compact),
    ]
}

fn pipeline(oracle: &Oracle, disk: &Arc<MemoryDisk>) -> Pipeline {
    let mut builder = Pipeline::builder().disk(disk.clone()).state("state").threads(1);
    for (party, settings) in &oracle.settings {
        let (name, category) = (format!("{party:?}"), Category::Tag);
        let capturing = |register: Register, id| {
            let register = register
                .id(Id::column(id))
                .capture(settings.method)
                .duplicate_record(settings.duplicates);
            register.max_delete_percent(100.0).delete_where("<< @Do = 'drop' >>")
        };
        let register = match party {
            Party::Attributes => {
                capturing(Register::attributes(name, category, "Name", "Value"), "Tag")
            }
            Party::Links => capturing(
                Register::associations(name, category, LinkType::fixed("to"), "To"),
                "Tag",
            ),
            Party::Main => capturing(Register::primary(name, category), "Tag"),
            Party::Site => capturing(Register::secondary(name, category), "Tag"),
            Party::Tracker => {
                builder = builder.register(capturing(Register::tracker(&name, category), "Key"));
                Register::primary("Tracker/tags", category)
                    .linked_to(name)
                    .id(Id::column("Tag"))
                    .duplicate_record(settings.duplicates)
            }
        };
        let mut register = register.priority(settings.priority);
        if let Some(ignore_empty) = settings.ignore_empty {
            register = register.ignore_empty(ignore_empty);
        }
        builder = builder.register(if settings.excludes {
            register.exclude_records("<< @X = 2 >>")
        } else {
            register
        });
    }
    builder.build().unwrap()
}

fn csv(columns: &[&str], rows: &[Row]) -> String {
    let lines = rows
        .iter()
        .map(|row| columns.iter().map(|column| row[column].as_str()).collect::<Vec<_>>().join(","));
    std::iter::once(columns.join(",")).chain(lines).map(|line| line + "\n").collect()
}

fn things(snapshot: &Snapshot) -> Things {
    snapshot
        .objects(None)
        .map(Result::unwrap)
        .map(|object| (object.id.to_lowercase(), object.into()))
        .collect()
}

type Difference = (Option<Thing>, Option<Thing>);

fn differences(before: &Things, after: &Things) -> Vec<Difference> {
    let keys: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    let pairs = keys.into_iter().map(|key| (before.get(key).cloned(), after.get(key).cloned()));
    pairs.filter(|(before, after)| before != after).collect()
}

fn changes(snapshot: &Snapshot, since: u64) -> Vec<Difference> {
    let changes = snapshot.changes(since).unwrap().into_iter();
    changes.map(|change| (change.before.map(Thing::from), change.after.map(Thing::from))).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: std::env::var("PROPTEST_CASES").ok().and_then(|cases| cases.parse().ok()).unwrap_or(24),
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn objects_changes_and_every_past_run_agree_with_the_model(first in vec(settings(), 5), steps in vec(step(), 1..40)) {
        let mut oracle = Oracle { settings: PARTIES.into_iter().zip(first).collect(), records: BTreeMap::new(), delivery_count: 0 };
        let disk = Arc::new(MemoryDisk::default());
        let (mut history, mut current) = (BTreeMap::from([(0, Things::new())]), pipeline(&oracle, &disk));
        for step in steps {
            let summary = match step {
                Step::Deliver(party, columns, rows) => {
                    oracle.deliver(party, &rows);
                    let summary = current.deliver(&format!("{party:?}"), "rows.csv", csv(&columns, &rows)).unwrap();
                    prop_assert_eq!((summary.files.captured, summary.rows.read), (1, rows.len() as u64));
                    summary
                }
                Step::Edit(party, new) => {
                    let Settings { method, duplicates, .. } = oracle.settings[&party];
                    oracle.settings.insert(party, Settings { method, duplicates, ..new });
                    current = pipeline(&oracle, &disk);
                    current.run().unwrap()
                }
                Step::Compact(keep) => {
                    let oldest = current.compact(keep).unwrap().oldest_run;
                    history.retain(|run, _| *run == 0 || *run >= oldest);
                    continue;
                }
            };
            let now = oracle.things();
            let expected = differences(history.values().next_back().unwrap(), &now);
            let count = |kind: (bool, bool)| expected.iter().filter(|it| (it.0.is_some(), it.1.is_some()) == kind).count() as u64;
            let counts = summary.objects;
            prop_assert_eq!([counts.added, counts.changed, counts.deleted], [(false, true), (true, true), (true, false)].map(count));
            history.insert(summary.run, now);
        }
        let (latest, now) = (current.snapshot().unwrap(), oracle.things());
        for (run, then) in &history {
            prop_assert_eq!(&things(&latest.at(*run).unwrap()), then, "run {}", run);
            prop_assert_eq!(changes(&latest, *run), differences(then, &now), "since run {}", run);
        }
    }
}
