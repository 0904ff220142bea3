//! Awkward but ordinary input costs time in proportion to its size.

use super::{Faults, PRIMARY, capped, numbered, project};
use crate::sandbox::Sandbox;

/// Four times the input may take this many times as long. Quadratic work would take sixteen.
const MOST_GROWTH: f64 = 8.0;
/// Shorter times are mostly noise.
const LEAST_SECONDS: f64 = 0.04;
const ROWS: usize = 400_000;

const ATTRIBUTES: &str =
    "register_type = 'Attributes'\nattribute_name_column = 'A'\nattribute_value_column = 'B'\n";
const ASSOCIATIONS: &str =
    "register_type = 'Associations'\nassociation_type = 'feeds'\nassociation_target_column = 'A'\n";
/// Makes the object that those two describe.
const OWNER: &str = "\n[register.owner]\ncategory = 'Tag'\nregister_type = 'Primary'\n\
    file_name = 'owner.csv'\nid_column = 'Tag'\n";

impl Faults {
    /// Runs and exports what `fill` writes for a quarter of `size`, and for all of it.
    fn compare(&mut self, case: &str, settings: &str, size: usize, fill: impl Fn(&Sandbox, usize)) {
        let commands = ["run", "export", "export --format csv"];
        let [small, large] = [size / 4, size].map(|size| {
            let sandbox = project(&format!("{settings}{OWNER}"));
            fill(sandbox.write("owner.csv", "Tag\nP\n"), size);
            commands.map(|command| capped(&sandbox, command))
        });
        for ((command, small), large) in commands.iter().zip(small).zip(large) {
            let case = format!("{case}: {command} (a quarter: {:.2} s)", small.cpu_seconds);
            let rejects = *command == "run" && settings.contains("Reject");
            self.expect(&case, &large, rejects.into(), "");
            if large.cpu_seconds > small.cpu_seconds.max(LEAST_SECONDS) * MOST_GROWTH {
                self.0.push(format!("{case} took {:.2} s", large.cpu_seconds));
            }
        }
    }
}

fn rows(row: impl Fn(usize) -> String) -> impl Fn(&Sandbox, usize) {
    move |sandbox, count| {
        sandbox.write("in/a.csv", format!("Tag,A,B\n{}", numbered(count, &row)));
    }
}

#[test]
#[ignore = "needs a release build"]
fn a_stray_quote_on_every_line() {
    let mut faults = Faults::default();
    for cell in ["6\"", "\"open", "\"A\" train", "\"a\"\"b"] {
        faults.compare(cell, PRIMARY, ROWS, rows(|n| format!("P-{n},{cell},x\n")));
    }
    faults.are_none();
}

#[test]
#[ignore = "needs a release build"]
fn one_id_on_every_row() {
    let mut faults = Faults::default();
    for policy in [
        "duplicate_record = 'Last'",
        "duplicate_record = 'First'",
        "duplicate_record = 'Reject'",
        "duplicate_order = '<< @B >>'",
        "duplicate_record = 'Merge'\nduplicate_attribute = 'Replace'",
        "duplicate_record = 'Merge'\nduplicate_attribute = 'Ignore'",
        "duplicate_record = 'Merge'\nduplicate_attribute = 'Append'",
    ] {
        let (case, settings) = (policy.replace('\n', ", "), format!("{PRIMARY}{policy}"));
        faults.compare(&case, &settings, ROWS, rows(|n| format!("P,a{n},{}\n", n * 7919 % 1000)));
    }
    faults.compare("one attribute", ATTRIBUTES, ROWS, rows(|n| format!("P,a,{n}\n")));
    faults.compare("many attributes", ATTRIBUTES, 16_000, rows(|n| format!("P,a{n},1\n")));
    faults.compare("one target", ASSOCIATIONS, ROWS, rows(|_| "P,Q,\n".into()));
    faults.compare("many targets", ASSOCIATIONS, ROWS, rows(|n| format!("P,Q-{n},\n")));
    faults.are_none();
}

#[test]
#[ignore = "needs a release build"]
fn many_columns() {
    let mut faults = Faults::default();
    faults.compare("5,000 columns", PRIMARY, 5_000, |sandbox, width| {
        let (header, cells) = (numbered(width, |n| format!(",c{n}")), ",1".repeat(width));
        let rows = numbered(1_000, |n| format!("P-{n}{cells}\n"));
        sandbox.write("in/a.csv", format!("Tag{header}\n{rows}"));
    });
    faults.are_none();
}

#[test]
#[ignore = "needs a release build"]
fn many_small_files() {
    let mut faults = Faults::default();
    for (case, settings, ids) in [
        ("5,000 files", "", usize::MAX),
        ("5,000 files on one ID", "", 1),
        ("5,000 files as one delivery", "combine_files = true", usize::MAX),
        ("5,000 Full deliveries", "capture_method = 'Full'", 1),
    ] {
        faults.compare(case, &format!("{PRIMARY}{settings}"), 5_000, |sandbox, count| {
            for n in 0..count {
                sandbox.write(&format!("in/{n}.csv"), format!("Tag,A\nP-{},{n}\n", n % ids));
            }
        });
    }
    faults.are_none();
}
