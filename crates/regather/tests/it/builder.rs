//! The builder, and what a host can supply.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use regather::disk::MemoryDisk;
use regather::sink::{ObjectPart, ObjectSink, ObjectView};
use regather::source::{FileStore, StoredFile};
use regather::{
    BoxError, Cancel, Category, Code, Error, Group, Id, LinkType, Pipeline, PipelineBuilder,
    Register, RunOptions, Snapshot, Source, Stage, Value,
};
use serde::Deserialize;

fn tags() -> Register {
    Register::primary("tags", Category::Tag).id(Id::column("Tag"))
}

fn with(register: Register) -> PipelineBuilder {
    Pipeline::builder().register(register).in_memory()
}

fn ids(snapshot: &Snapshot) -> Vec<String> {
    snapshot.objects(None).map(|object| object.unwrap().id).collect()
}

#[test]
fn every_mistake_comes_at_once_with_its_place() {
    let builder = with(tags().delete_where("<< @A.trimm >>"))
        .register(Register::secondary("site", Category::Tag).name_column("Title"))
        .register(tags());
    let Err(Error::Settings(mistakes)) = builder.build() else { panic!("it was built") };
    let places: Vec<_> = mistakes.iter().map(|it| it.mistake().place.to_string()).collect();
    let expected = [
        "register.tags",
        "register.site",
        "register.site.name_column",
        "register.tags.delete_where",
    ];
    assert_eq!(places, expected);
}

#[test]
fn deliveries_from_several_threads_queue() {
    let pipeline = with(tags()).build().unwrap();
    let deliver =
        |at| pipeline.deliver("tags", "upload.csv", format!("Tag,N\nP-{at},1\n")).unwrap().run;
    let mut runs: Vec<u64> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..6).map(|at| scope.spawn(move || deliver(at))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    runs.sort_unstable();
    assert_eq!(runs, [1, 2, 3, 4, 5, 6]);
    assert_eq!(ids(&pipeline.snapshot().unwrap()).len(), 6);
}

#[test]
fn a_snapshot_outlives_later_runs_and_compaction() {
    let pipeline = with(tags()).build().unwrap();
    pipeline.deliver("tags", "a.csv", "Tag,N\nP-1,old\n").unwrap();
    let first = pipeline.snapshot().unwrap();
    pipeline.deliver("tags", "b.csv", "Tag,N\nP-1,new\nP-2,new\n").unwrap();
    assert_eq!(pipeline.compact(1).unwrap().dropped, 1);
    let read = std::thread::spawn(move || first.get(Category::Tag, "P-1").unwrap().unwrap());
    assert_eq!(read.join().unwrap().text("N"), Some("old"));
    assert!(pipeline.snapshot().unwrap().at(1).unwrap_err().is_mistake());
}

#[test]
fn a_dry_run_shows_what_it_would_leave() {
    let pipeline = with(tags()).build().unwrap();
    let file = regather::source::InputFile::from_bytes("a.csv", "Tag,N\nP-1,1\n,2\n");
    let options = RunOptions::default().dry_run(true).delivering("tags", file);
    let (summary, snapshot) = pipeline.run_and_snapshot(options).unwrap();
    assert_eq!((summary.objects.added, ids(&snapshot)), (1, vec!["P-1".to_owned()]));
    assert_eq!(snapshot.findings(None).unwrap().next().unwrap().unwrap().code, Code::MissingId);
    assert_eq!(pipeline.snapshot().unwrap().run(), 0);
}

#[test]
fn objects_deserialize_and_know_their_referrers() {
    #[derive(Debug, PartialEq, Deserialize)]
    enum Status {
        OnHold,
    }
    #[derive(Debug, PartialEq, Deserialize)]
    struct Pump {
        context: String,
        status: Status,
        spare: bool,
        stages: Option<u8>,
        design_pressure: f64,
        design_pressure_uom: String,
        part_of: Vec<String>,
    }
    let bar = regather::ColumnSettings::default().uom("bar");
    let links = Register::associations("links", Category::Tag, LinkType::fixed("part-of"), "To");
    let pipeline = with(tags().column("Design Pressure", bar))
        .register(links.id(Id::column("Tag")))
        .defaults(Group::new().id_context("<< $site >>"))
        .variable("site", "North")
        .build()
        .unwrap();
    pipeline
        .deliver(
            "tags",
            "a.csv",
            "Tag,Status,Spare,Stages,Design Pressure\nP-1,on hold,Yes,,12.5\n",
        )
        .unwrap();
    pipeline.deliver("links", "b.csv", "Tag,To\nP-1,North|K-1\n").unwrap();
    let snapshot = pipeline.snapshot().unwrap();
    let object = snapshot.get(Category::Tag, ("north", "p-1")).unwrap().unwrap();

    let expected = Pump {
        context: "North".into(),
        status: Status::OnHold,
        spare: true,
        stages: None,
        design_pressure: 12.5,
        design_pressure_uom: "bar".into(),
        part_of: vec!["North|K-1".into()],
    };
    assert_eq!(object.deserialize::<Pump>().unwrap(), expected);
    assert_eq!(object.deserialize::<BTreeMap<String, Value>>().unwrap()["Spare"], "Yes".into());
    assert_eq!(
        object.deserialize::<BTreeMap<String, u8>>().unwrap_err().to_string(),
        "id: `P-1` is not a number of type u8"
    );
    assert_eq!(snapshot.referrers(Category::Tag, ("North", "K-1")).unwrap()[0].id, "P-1");
}

struct Shelf;
const SHELVED: &str = "Tag,N\nP-2,1\nP-1,1\n";

impl FileStore for Shelf {
    fn location(&self) -> String {
        "shelf:".to_owned()
    }

    fn list(&self) -> io::Result<Vec<StoredFile>> {
        Ok(vec![StoredFile::new("tags.csv", SHELVED.len() as u64)])
    }

    fn open(&self, _: &str) -> io::Result<Box<dyn Read + Send>> {
        Ok(Box::new(SHELVED.as_bytes()))
    }
}

fn shelved() -> PipelineBuilder {
    with(tags().source(Source::stored(Shelf, "*.csv")))
}

/// Counts objects, and fails at the third.
#[derive(Default)]
struct Counter(AtomicUsize);

impl ObjectSink for Counter {
    fn part(&self) -> Box<dyn ObjectPart + '_> {
        Box::new(self)
    }
}

impl ObjectPart for &Counter {
    fn push(&mut self, _: &ObjectView<'_>) -> Result<(), BoxError> {
        if self.0.fetch_add(1, Ordering::Relaxed) < 2 { Ok(()) } else { Err("it is full".into()) }
    }

    fn flush(&mut self) -> Result<(), BoxError> {
        Ok(())
    }
}

#[test]
fn a_host_supplies_its_source_writer_pool_and_clock() {
    let pool = Arc::new(regather::rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap());
    let clock = || "2031-05-06T07:08:09+02:00[+02:00]".parse().unwrap();
    let (pipeline, counter) =
        (shelved().thread_pool(pool).clock(clock).build().unwrap(), Counter::default());
    pipeline.run_with(RunOptions::default().writing_to(&counter)).unwrap();
    assert_eq!(counter.0.load(Ordering::Relaxed), 2);

    let snapshot = pipeline.snapshot().unwrap();
    assert_eq!(snapshot.history().unwrap()[0].time, "2031-05-06T07:08:09+02:00");
    assert_eq!(snapshot.scan(None, &counter).unwrap_err().to_string(), "it is full");
}

#[test]
fn a_run_cancelled_midway_leaves_no_trace() {
    let (cancel, stages) = (Cancel::default(), Arc::new(Mutex::new(Vec::new())));
    let (token, seen) = (cancel.clone(), stages.clone());
    let builder = shelved().cancelled_by(cancel.clone()).on_progress(move |progress| {
        let mut seen = seen.lock().unwrap();
        if seen.is_empty() {
            token.cancel();
        }
        seen.push(progress.stage == Stage::Consolidating);
    });
    let pipeline = builder.build().unwrap();
    std::assert_matches!(pipeline.run(), Err(Error::Cancelled));
    cancel.reset();
    assert_eq!(pipeline.snapshot().unwrap().run(), 0);
    assert_eq!(pipeline.run().unwrap().objects.added, 2);
    assert_eq!(stages.lock().unwrap().last(), Some(&true));
}

#[test]
fn the_state_can_live_on_a_hosts_disk() {
    let builder = shelved().state("kept/state").disk(Arc::new(MemoryDisk::default()));
    builder.clone().build().unwrap().run().unwrap();
    assert_eq!(ids(&builder.snapshot().unwrap()), ["P-1", "P-2"]);
    assert!(!std::path::Path::new("kept").exists());
}

#[test]
fn it_can_be_called_on_an_async_thread() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let summary = runtime.block_on(async { shelved().build()?.run() });
    assert_eq!(summary.unwrap().rows.accepted, 2);
}
