//! The workloads are what they claim to be, so that their timings compare like with like.
#![allow(clippy::unwrap_used, reason = "a failure here is a failed test")]

use regather::{Category, Format, Pipeline};
use regather_benches::{Issue, Plant, Shape};
use tempfile::TempDir;

const TAGS: u64 = 2000;

fn loaded(shape: Shape) -> (Plant, TempDir, Pipeline) {
    let (plant, folder) = (Plant { shape, ..Plant::new(TAGS) }, TempDir::new().unwrap());
    plant.write_project(folder.path()).unwrap();
    plant.deliver(folder.path(), Issue::First).unwrap();
    let pipeline = Pipeline::builder().project(folder.path()).in_memory().build().unwrap();
    let summary = pipeline.run().unwrap();
    assert_eq!((summary.files.rejected, summary.rows.rejected), (0, 0), "{shape:?}");
    (plant, folder, pipeline)
}

fn table(shape: Shape) -> String {
    let (_, _folder, pipeline) = loaded(shape);
    let snapshot = pipeline.snapshot().unwrap();
    String::from_utf8(snapshot.export(Format::Csv, Vec::new()).unwrap()).unwrap()
}

#[test]
fn shapes_that_only_change_the_form_give_the_plain_table() {
    let plain = table(Shape::Plain);
    assert!((1950..2000).contains(&plain.lines().count()));
    for shape in [Shape::Quoted, Shape::ManyRegisters, Shape::Xlsx, Shape::Tracker] {
        assert!(table(shape) == plain, "{shape:?}");
    }
}

#[test]
fn in_the_other_shapes_the_lists_still_meet() {
    let meetings = |shape| table(shape).matches("Alder Flow").count();
    let plain = meetings(Shape::Plain);
    assert!(plain > 100);
    for shape in
        [Shape::Sparse, Shape::LongPrefix, Shape::NonAscii, Shape::NoLibrary, Shape::Resolved]
    {
        assert_eq!(meetings(shape), plain, "{shape:?}");
    }
}

#[test]
fn later_deliveries_change_as_little_as_they_say() {
    let (plant, folder, pipeline) = loaded(Shape::Plain);
    plant.deliver(folder.path(), Issue::Second).unwrap();
    let objects = pipeline.run().unwrap().objects;
    assert!((10..40).contains(&(objects.added + objects.changed + objects.deleted)), "{objects:?}");
    plant.amend(folder.path(), 1, 50).unwrap();
    assert!((40..=50).contains(&pipeline.run().unwrap().objects.changed));
    assert!(pipeline.snapshot().unwrap().get(Category::Tag, "10-P-00001").unwrap().is_some());
}
