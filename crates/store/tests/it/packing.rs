//! A state of many tables lives in few files.

use std::path::Path;
use std::sync::Arc;

use regather_record::Workers;
use regather_store::{Blocks, MemoryDisk, State, Store, TableId, Transaction};

const TABLE_COUNT: u64 = 60;

/// Over 1 MiB, so that its segment gets a file of its own.
const LARGE: usize = 1100 << 10;

fn create_store() -> Store {
    Store::new(Arc::new(MemoryDisk::default()), "state")
}

fn add_value(transaction: &mut Transaction, table: u64, length: usize) {
    let mut segment = transaction.new_segment();
    let mut blocks = Blocks::default();
    blocks.push(b"key", segment.version(), &vec![table as u8; length]);
    segment.append(&mut blocks).unwrap();
    transaction.add(TableId(table), segment).unwrap();
}

fn assert_value(state: &State, table: u64, length: usize) {
    let value = state.table(TableId(table)).get(b"key", state.version()).unwrap();
    assert!(value == Some(vec![table as u8; length]), "table {table}");
}

fn list_file_sizes(store: &Store) -> Vec<u64> {
    let names = store.disk().list(store.folder()).unwrap();
    let segment_names = names.iter().filter(|name| name.ends_with(".segment"));
    let open = |name| store.disk().open(&Path::new("state").join(name)).unwrap();
    segment_names.map(|name| open(name).size().unwrap()).collect()
}

#[test]
fn many_commits_leave_few_files_and_an_earlier_reader_intact() {
    let store = create_store();
    let mut readers = Vec::new();
    for table in 0..TABLE_COUNT {
        let mut transaction = store.begin(&Workers::new(1)).unwrap();
        add_value(&mut transaction, table, 10);
        transaction.commit(&()).unwrap();
        drop(transaction);
        assert!(list_file_sizes(&store).len() <= 49);
        readers.push(store.read().unwrap());
    }
    for (latest_table, reader) in (0..).zip(&readers) {
        (0..=latest_table).for_each(|table| assert_value(reader, table, 10));
    }
}

#[test]
fn one_transaction_of_many_large_segments_keeps_few_files() {
    let store = create_store();
    let mut transaction = store.begin(&Workers::new(1)).unwrap();
    for table in 0..TABLE_COUNT {
        add_value(&mut transaction, table, LARGE);
        assert!(list_file_sizes(&store).len() <= 49);
    }
    transaction.commit(&()).unwrap();
    drop(transaction);
    let state = store.read().unwrap();
    (0..TABLE_COUNT).for_each(|table| assert_value(&state, table, LARGE));

    // One live segment does not keep the space of a whole packed file.
    let mut transaction = store.begin(&Workers::new(1)).unwrap();
    (1..TABLE_COUNT).for_each(|table| transaction.remove(TableId(table)));
    transaction.commit(&()).unwrap();
    drop(transaction);
    assert!(list_file_sizes(&store).iter().sum::<u64>() < 2 * LARGE as u64);
    assert_value(&store.read().unwrap(), 0, LARGE);
}
