//! Five kinds of expression in Regather, Rhai, CEL and Zen, on rows with few and with many
//! distinct values. Every engine's results are checked against Regather's before it is timed.
//!
//!     cargo bench --manifest-path benches/rivals/Cargo.toml

mod cases;
mod engines;

use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput};

const ROWS: u64 = 2000;

/// Floats and decimals differ in their last digits and trailing zeros.
fn agree(ours: &str, theirs: &str) -> bool {
    match (ours.parse::<f64>(), theirs.parse::<f64>()) {
        (Ok(ours), Ok(theirs)) => (ours - theirs).abs() <= ours.abs() * 1e-12,
        _ => ours == theirs,
    }
}

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(20)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    for case in &cases::CASES {
        for (variety, distinct) in [("few", 12), ("many", u64::MAX)] {
            let rows = cases::rows(case, ROWS, distinct);
            let mut group = criterion.benchmark_group(format!("{}-{variety}", case.name));
            group.throughput(Throughput::Elements(ROWS)).sampling_mode(SamplingMode::Flat);
            let mut expected = None;
            for (name, engine) in engines::ENGINES {
                engine(case, &rows, &mut |run| {
                    let mut results = Vec::new();
                    run(Some(&mut results));
                    for (ours, theirs) in
                        expected.get_or_insert(results.clone()).iter().zip(&results)
                    {
                        assert!(agree(ours, theirs), "{name} gives {theirs} for {ours}");
                    }
                    group.bench_function(name, |bencher| bencher.iter(|| run(None)));
                });
            }
        }
    }
    criterion.final_summary();
}
