//! Input at and past the limits, and awkward input at two sizes, with little memory and time.
//!
//! `cargo test --release -p regather-cli --test it strain -- --ignored --nocapture`

#![allow(clippy::print_stdout, reason = "the times are worth seeing")]

mod growth;
mod limits;
mod packing;

use crate::sandbox::Sandbox;

const PRIMARY: &str = "register_type = 'Primary'\n";

/// What came of a command.
struct Spent {
    code: i32,
    messages: String,
    cpu_seconds: f64,
}

/// Runs `regather` with 1 GiB of memory and 10 s of CPU time. Its data goes to the file `.out`.
fn capped(sandbox: &Sandbox, arguments: &str) -> Spent {
    let line = format!(
        "ulimit -d 1048576; ulimit -t 10; regather --threads 2 {arguments} >.out; echo $?; times"
    );
    let streams = sandbox.exits(0, &line);
    let lines: Vec<_> = streams.data.lines().collect();
    let seconds = |time: &str| {
        let (minutes, seconds) = time.trim_end_matches('s').split_once('m').unwrap();
        minutes.parse::<f64>().unwrap() * 60.0 + seconds.parse::<f64>().unwrap()
    };
    Spent {
        code: lines[0].parse().unwrap(),
        messages: streams.messages,
        cpu_seconds: lines[2].split(' ').map(seconds).sum(),
    }
}

/// A project whose one register reads the files in `in`.
fn project(settings: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let register = "[register.r]\ncategory = 'Tag'\nfile_path = 'in'\nid_column = 'Tag'\n";
    sandbox.write("regather.toml", format!("{register}{settings}"));
    sandbox
}

/// Fails once every case has been tried, with all that went wrong.
#[derive(Default)]
struct Faults(Vec<String>);

impl Faults {
    fn expect(&mut self, case: &str, spent: &Spent, code: i32, words: &str) {
        let Spent { messages, cpu_seconds, .. } = spent;
        println!("{cpu_seconds:5.2} s  {case}");
        if spent.code != code || !messages.contains(words) {
            let messages = &messages[..messages.floor_char_boundary(400)];
            self.0.push(format!("{case}: exit code {}: {messages}", spent.code));
        }
    }

    #[track_caller]
    fn are_none(self) {
        assert!(self.0.is_empty(), "{}", self.0.join("\n"));
    }
}

fn numbered(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect()
}
