//! The store, held to a plain map of versions.

#![allow(clippy::unwrap_used, reason = "a test stops at its first surprise")]

mod packing;

use std::collections::BTreeMap;
use std::sync::Arc;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use regather_record::Workers;
use regather_store::{
    Blocks, Loaded, LocalDisk, Store, StoreError, Table, TableId, Transaction, Unsorted, Version,
    cut,
};

const TABLE: TableId = TableId(1);

type Rows = BTreeMap<Vec<u8>, Vec<u8>>;

fn add(transaction: &mut Transaction, rows: &Rows) -> Version {
    let (mut segment, mut blocks) = (transaction.new_segment(), Blocks::default());
    let version = segment.version();
    rows.iter().for_each(|(key, value)| blocks.push(key, version, value));
    segment.append(&mut blocks).unwrap();
    transaction.add(TABLE, segment).unwrap();
    version
}

fn scan(table: &Table, version: Version) -> Rows {
    let (table, mut rows, mut loaded) =
        (table.readable_from(version), Rows::new(), Loaded::default());
    for range in cut([&table], 1).unwrap() {
        table.load_range(&range, &mut loaded).unwrap();
        let mut cursor = loaded.cursor();
        while let Some(key) = cursor.peek() {
            if let Some(value) = cursor.seek(key).at(version) {
                assert_eq!(
                    rows.insert(key.to_vec(), value.to_vec()),
                    None,
                    "a key lies in one range"
                );
            }
        }
    }
    rows
}

/// Keys that share long prefixes and end in bytes that padding could be mistaken for.
fn key() -> impl Strategy<Value = Vec<u8>> {
    (select(&[0, 13, 26, 253][..]), vec(0..3_u8, 0..5))
        .prop_map(|(length, tail)| [vec![7; length], tail].concat())
}

fn value() -> impl Strategy<Value = Vec<u8>> {
    (any::<u8>(), prop_oneof![Just(0), 1..3000_usize]).prop_map(|(byte, length)| vec![byte; length])
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_kept_version_reads_back(commits in vec((btree_map(key(), value(), 0..60), 0..8_u8), 1..25)) {
        let (store, mut history, mut rows) = (Store::in_memory(), Vec::new(), Rows::new());
        for (changes, roll) in &commits {
            let mut transaction = store.begin(&Workers::new(2)).unwrap();
            rows.extend(changes.clone());
            rows.retain(|_, value| !value.is_empty());
            history.push((add(&mut transaction, changes), rows.clone()));
            if *roll == 0 {
                history.drain(..history.len() / 2);
                transaction.compact(TABLE, history[0].0).unwrap();
            }
            transaction.commit(&()).unwrap();
        }
        let table = store.read().unwrap().table(TABLE);
        for (version, rows) in &history {
            prop_assert!(scan(&table, *version) == *rows);
            for key in commits[0].0.keys() {
                prop_assert!(table.get(key, *version).unwrap().as_ref() == rows.get(key));
            }
        }
    }

    #[test]
    fn a_sorter_keeps_equal_keys_in_order(runs in vec(vec(key(), 0..400), 0..6)) {
        let mut sorter = Store::in_memory().begin(&Workers::new(1)).unwrap().new_sorter();
        let (mut expected, mut unsorted) = (Vec::new(), Unsorted::default());
        for run in runs {
            for key in run {
                let value = expected.len().to_le_bytes().repeat(20);
                unsorted.push(&key, |out| out.extend(&value));
                expected.push((key, value));
            }
            unsorted.sort();
            sorter.add(&mut unsorted).unwrap();
        }
        let (table, mut found, mut loaded) = (sorter.finish(), Vec::new(), Loaded::default());
        for range in cut([&table], 1).unwrap() {
            table.load_range(&range, &mut loaded).unwrap();
            found.extend(loaded.sorted().map(|entry| (entry.key.to_vec(), entry.value.to_vec())));
        }
        expected.sort_by(|left, right| left.0.cmp(&right.0));
        prop_assert!(found == expected);
    }
}

#[test]
fn a_value_of_any_size_reads_back() {
    let mut transaction = Store::in_memory().begin(&Workers::new(1)).unwrap();
    let rows = Rows::from(
        [(1 << 24) - 1, 1 << 24, 1].map(|size: usize| (size.to_be_bytes().to_vec(), vec![9; size])),
    );
    let version = add(&mut transaction, &rows);
    assert!(scan(&transaction.state().table(TABLE), version) == rows);
}

#[test]
fn small_writes_leave_a_large_merge_to_a_large_one() {
    let store = Store::in_memory();
    let size_after = |key: u8, size: usize| {
        let mut transaction = store.begin(&Workers::new(1)).unwrap();
        add(&mut transaction, &Rows::from([(vec![key], vec![1; size])]));
        transaction.commit(&()).unwrap();
        // A merge shows as the first write joining a later one's segment.
        store.read().unwrap().table(TABLE).written_after(Version(1)).size() >> 20
    };
    assert_eq!([size_after(0, 3 << 20), size_after(1, 3 << 20), size_after(2, 10)], [0, 3, 3]);
    assert!((3..9).all(|key| size_after(key, 10) == 3));
    assert_eq!(size_after(9, 1 << 20), 7);
}

#[test]
fn there_is_one_writer_and_its_uncommitted_work_leaves_nothing() {
    let (folder, workers) = (tempfile::tempdir().unwrap(), Workers::new(1));
    let store = Store::new(Arc::new(LocalDisk), folder.path());
    let mut transaction = store.begin(&workers).unwrap();
    add(&mut transaction, &Rows::from([(vec![1], vec![1; 2 << 20])]));
    assert!(matches!(store.begin(&workers), Err(StoreError::Locked(_))));
    assert_eq!(store.read().unwrap().size(), 0);
    drop(transaction);
    assert!(store.begin(&workers).is_ok());
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 2, "the lock and the manifest");
}
