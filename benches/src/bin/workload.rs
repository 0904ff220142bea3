//! Writes a made-up plant as a project.

use std::path::PathBuf;

use clap::{Parser, Subcommand};
use regather_benches::{Issue, Plant};

/// Writes a made-up plant as a Regather project
#[derive(Parser)]
struct Arguments {
    /// The project's folder
    folder: PathBuf,
    #[command(flatten)]
    plant: Plant,
    #[command(subcommand)]
    step: Step,
}

#[derive(Subcommand)]
enum Step {
    /// The project file, its library and the first issue of the lists
    First,
    /// The lists again, with one tag in a hundred changed
    Second,
    /// A small delta
    Delta {
        /// Each number amends other tags
        #[arg(long, default_value_t = 1)]
        number: u64,
        /// How many tags it amends
        #[arg(long, default_value_t = 1000)]
        rows: u64,
    },
}

fn main() -> std::io::Result<()> {
    let Arguments { folder, plant, step } = Arguments::parse();
    match step {
        Step::First => {
            plant.write_project(&folder).and_then(|()| plant.deliver(&folder, Issue::First))
        }
        Step::Second => plant.deliver(&folder, Issue::Second),
        Step::Delta { number, rows } => plant.amend(&folder, number, rows),
    }
}
