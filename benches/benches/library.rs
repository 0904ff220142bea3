//! The library's main calls, on a plant of 100,000 tags, or of `REGATHER_BENCH_TAGS`.
#![allow(clippy::unwrap_used, reason = "a failure here is a failed benchmark")]
#![allow(missing_docs, reason = "criterion's macros declare public items")]

use std::hint::black_box;
use std::io;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use criterion::{BatchSize, Criterion, Throughput, criterion_group, criterion_main};
use regather::reader::Workers;
use regather::reader::{ReadError, Reader};
use regather::{Category, Format, Pipeline, Snapshot};
use regather_benches::{Issue, Plant};
use tempfile::TempDir;

const FORMATS: &[Format] = &[
    Format::Csv,
    Format::Tsv,
    Format::Json,
    Format::Jsonl,
    Format::Eiwm,
    #[cfg(feature = "all-formats")]
    Format::Parquet,
    #[cfg(feature = "all-formats")]
    Format::Xlsx,
];

/// A delivered plant in a folder of its own.
struct Site {
    plant: Plant,
    folder: TempDir,
}

impl Site {
    fn new() -> Site {
        let tags =
            std::env::var("REGATHER_BENCH_TAGS").map_or(100_000, |tags| tags.parse().unwrap());
        let (plant, folder) = (Plant::new(tags), TempDir::new().unwrap());
        plant.write_project(folder.path()).unwrap();
        plant.deliver(folder.path(), Issue::First).unwrap();
        Site { plant, folder }
    }

    /// A pipeline with an empty state, and the folder that holds the state.
    fn fresh(&self) -> (Pipeline, TempDir) {
        let state = TempDir::new().unwrap();
        (
            Pipeline::builder().project(self.folder.path()).state(state.path()).build().unwrap(),
            state,
        )
    }

    fn loaded(&self) -> (Snapshot, TempDir) {
        let (pipeline, state) = self.fresh();
        pipeline.run().unwrap();
        (pipeline.snapshot().unwrap(), state)
    }
}

fn exported(snapshot: &Snapshot, format: Format) -> Vec<u8> {
    snapshot.export(format, Vec::new()).unwrap()
}

/// Reads each format back from the plant's own objects.
fn reading(criterion: &mut Criterion) {
    let (snapshot, _state) = Site::new().loaded();
    let (mut group, workers) = (criterion.benchmark_group("read"), Workers::default());
    for &format in FORMATS {
        let bytes = exported(&snapshot, format);
        let count_rows = || {
            let mut rows = 0;
            let add = |(): &mut (), count| {
                rows += count;
                Ok::<_, ReadError>(ControlFlow::Continue(()))
            };
            let reader = Reader::open(&bytes[..]).unwrap();
            reader.process(&workers, || (), |(), batch, _| batch.len(), add).unwrap();
            rows
        };
        group.throughput(Throughput::Bytes(bytes.len() as u64));
        group.bench_function(format.name(), |bencher| bencher.iter(count_rows));
    }
}

fn running(criterion: &mut Criterion) {
    let (site, mut group) = (Site::new(), criterion.benchmark_group("run"));
    group.bench_function("first load", |bencher| {
        let load = |(pipeline, _): &mut (Pipeline, _)| pipeline.run().unwrap();
        bencher.iter_batched_ref(|| site.fresh(), load, BatchSize::PerIteration);
    });
    let ((pipeline, _state), mut deltas) = (site.fresh(), 0);
    pipeline.run().unwrap();
    group.bench_function("nothing new", |bencher| bencher.iter(|| pipeline.run().unwrap()));
    let mut amend = || {
        deltas += 1;
        site.plant.amend(site.folder.path(), deltas, 1000).unwrap();
        let start = Instant::now();
        pipeline.run().unwrap();
        start.elapsed()
    };
    group.bench_function("small delta", |bencher| {
        bencher.iter_custom(|count| (0..count).map(|_| amend()).sum());
    });
}

fn querying(criterion: &mut Criterion) {
    let (snapshot, _state) = Site::new().loaded();
    let table = String::from_utf8(exported(&snapshot, Format::Csv)).unwrap();
    let mut ids: Vec<_> = table.lines().skip(1).filter_map(|line| line.split(',').next()).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut ids);
    let mut next = ids.iter().copied().cycle();

    let mut group = criterion.benchmark_group("snapshot");
    group.bench_function("get", |bencher| {
        bencher.iter(|| snapshot.get(Category::Tag, next.next().unwrap()).unwrap().unwrap());
    });
    group.bench_function("explain", |bencher| {
        bencher.iter(|| snapshot.explain(Category::Tag, next.next().unwrap()).unwrap().unwrap());
    });
    group.throughput(Throughput::Elements(ids.len() as u64));
    group.bench_function("validate", |bencher| {
        let consume = |finding| {
            black_box(finding);
            Ok(())
        };
        bencher.iter(|| snapshot.validate(consume).unwrap());
    });
    for &format in FORMATS {
        group.bench_function(format!("export {format}"), |bencher| {
            bencher.iter(|| snapshot.export(format, io::sink()).unwrap());
        });
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_secs(1));
    targets = reading, running, querying
}
criterion_main!(benches);
