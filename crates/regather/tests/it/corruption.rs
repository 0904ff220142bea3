//! Stored data that matches its checksum and does not decode is an error, never a missing row.

use std::sync::Arc;

use regather::{Category, Id, Pipeline, Register};
use regather_record::Workers;
use regather_store::{Blocks, MemoryDisk, Store, TableId, Version};

const REGISTER_TABLE: TableId = TableId(16);
const KEY: &[u8] = b"\0p-1";

/// A pipeline whose state has one record, and a copy of it under `P-2` that `corrupt` has altered.
fn build_corrupt_pipeline(corrupt: impl Fn(&mut Vec<u8>)) -> Pipeline {
    let disk = Arc::new(MemoryDisk::default());
    let register = Register::primary("a", Category::Tag).id(Id::column("Tag"));
    let pipeline =
        Pipeline::builder().register(register).disk(disk.clone()).state("/state").build().unwrap();
    pipeline.deliver("a", "a.csv", "Tag,Make\nP-1,Halvern\n").unwrap();

    let mut transaction = Store::new(disk, "/state").begin(&Workers::new(1)).unwrap();
    let state = transaction.state().clone();
    let mut value = state.table(REGISTER_TABLE).get(KEY, state.version()).unwrap().unwrap();
    corrupt(&mut value);
    let mut segment = transaction.new_segment();
    let mut blocks = Blocks::default();
    blocks.push(b"\0p-2", Version(1), &value);
    segment.append(&mut blocks).unwrap();
    transaction.add(REGISTER_TABLE, segment).unwrap();
    transaction.commit(&state.catalogue::<serde_json::Value>().unwrap()).unwrap();
    pipeline
}

#[test]
fn intact_copy_of_record_is_read() {
    let snapshot = build_corrupt_pipeline(|_| {}).snapshot().unwrap();
    assert_eq!(snapshot.objects(None).map(Result::unwrap).count(), 2);
}

#[test]
fn undecodable_record_fails_reads_and_runs() {
    let corruptions: [fn(&mut Vec<u8>); 5] = [
        |value| value.truncate(value.len() - 1),
        |value| value.push(0),
        // The layout, the first cell's code, and the last byte of text.
        |value| value[2] = 9,
        |value| value[17] += 2,
        |value| *value.last_mut().unwrap() = 0xff,
    ];
    for (index, corrupt) in corruptions.into_iter().enumerate() {
        let pipeline = build_corrupt_pipeline(corrupt);
        let snapshot = pipeline.snapshot().unwrap();
        let errors = [
            snapshot.objects(None).find_map(Result::err),
            snapshot.get(Category::Tag, "P-2").err(),
            pipeline.deliver("a", "b.csv", "Tag,Make\nP-2,Norlund\n").err(),
        ];
        for error in errors {
            let message = error.map(|error| error.to_string()).unwrap_or_default();
            assert!(message.contains("cannot be decoded"), "corruption {index}: {message:?}");
        }
    }
}
