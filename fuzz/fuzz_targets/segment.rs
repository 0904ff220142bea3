//! A state whose segments are wrong under right checksums gives answers or errors. Each three bytes
//! of input overwrite one byte of the fixture's segments: two for the place, one for the value.
#![no_main]

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use regather::disk::{Disk, MemoryDisk};
use regather::{Category, Pipeline, Snapshot};
use serde_json::Value;
use twox_hash::XxHash3_64;

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/format-1/state");
/// A block's row in an index: its end, its checksum and the end of its first key.
const INDEX_ROW: usize = 24;

type Files = BTreeMap<String, Vec<u8>>;

static SOUND: LazyLock<Files> = LazyLock::new(|| {
    let entries = std::fs::read_dir(FIXTURE).unwrap().map(Result::unwrap);
    let files: Files = entries
        .map(|it| (it.file_name().into_string().unwrap(), std::fs::read(it.path()).unwrap()))
        .collect();
    let tag = open(files.clone()).unwrap().get(Category::Tag, "P-001").unwrap();
    assert!(tag.is_some(), "mending must leave a sound state readable");
    files
});

libfuzzer_sys::fuzz_target!(|patches: &[u8]| {
    let mut files = SOUND.clone();
    let segments = files.iter_mut().filter(|(name, _)| name.ends_with(".segment"));
    let mut bytes: Vec<&mut u8> = segments.flat_map(|(_, bytes)| bytes).collect();
    for &[low, high, value] in patches.as_chunks().0.iter().take(8) {
        let place = usize::from(u16::from_le_bytes([low, high])) % bytes.len();
        *bytes[place] = value;
    }
    if let Ok(latest) = open(files) {
        let _ = latest.history();
        let _ = latest.validate(|_| Ok(()));
        let earlier = latest.at(latest.run().saturating_sub(1));
        earlier.iter().chain([&latest]).for_each(ask_everything);
    }
});

fn ask_everything(snapshot: &Snapshot) {
    snapshot.objects(None).map_while(Result::ok).for_each(drop);
    let findings = snapshot.findings(Some(snapshot.run())).into_iter().flatten();
    findings.map_while(Result::ok).for_each(drop);
    let _ = snapshot.changes(snapshot.run().saturating_sub(1));
    let _ = snapshot.explain(Category::Tag, "P-001");
}

fn open(mut files: Files) -> regather::Result<Snapshot> {
    mend_checksums(&mut files);
    let disk = MemoryDisk::default();
    for (name, bytes) in files {
        disk.create(&Path::new("state").join(name)).unwrap().write_at(&bytes, 0).unwrap();
    }
    Pipeline::builder().disk(Arc::new(disk)).state("state").threads(1).snapshot()
}

fn mend_checksums(files: &mut Files) {
    let sealed = String::from_utf8(files["manifest"].clone()).unwrap();
    let mut body = sealed.split_once('\n').unwrap().1.to_owned();
    let manifest: Value = serde_json::from_str(&body).unwrap();
    let tables = manifest["tables"].as_object().unwrap().values();
    let lists = tables.flat_map(|table| [&table["current"], &table["past"]]);
    for listing in lists.flat_map(|list| list.as_array().unwrap()) {
        let (number, summary) = (|it: &Value| it.as_u64().unwrap() as usize, &listing["summary"]);
        let file = files.get_mut(&format!("{:08}.segment", number(&listing["file"]))).unwrap();
        let segment = &mut file[number(&listing["offset"])..];
        let (data, index) = segment.split_at_mut(number(&summary["data_length"]));
        let index = &mut index[..number(&summary["index_length"])];
        mend_index(data, index);
        body = body.replace(
            &summary["index_checksum"].to_string(),
            &XxHash3_64::oneshot(index).to_string(),
        );
    }
    let checksum = XxHash3_64::oneshot_with_seed(1, body.as_bytes());
    files.insert("manifest".into(), format!("regather-state 1 {checksum:016x}\n{body}").into());
}

fn mend_index(data: &[u8], index: &mut [u8]) {
    let number = |bytes: Option<&[u8; 8]>| u64::from_le_bytes(*bytes.unwrap()) as usize;
    let (blocks, mut start) = (number(index.last_chunk()), 0);
    for row in index.chunks_exact_mut(INDEX_ROW).take(blocks) {
        let end = number(row.first_chunk());
        let Some(block) = data.get(start..end) else { return };
        row[8..16].copy_from_slice(&XxHash3_64::oneshot(block).to_le_bytes());
        start = end;
    }
}
