//! Connectors and reporting tables, through the binary. Each test with a database runs against both kinds.

#[macro_use]
#[path = "../../../../database/tests/it/sandbox.rs"]
mod database;

mod chains;
mod digests;
mod disposal;
mod embedding;
mod file_outputs;
mod files;
mod key_spellings;
mod kinds;
mod legacy_loads;
mod logs;
mod losses;
mod once;
mod order;
mod publishing;
mod rejected;
mod repeats;
mod self_references;
mod servers;
mod skipped_rows;
mod sync;
mod sync_schemas;
mod tables;
mod tls;
mod validating_tables;
mod values;

use std::process::{Command, Stdio};
use std::time::Duration;

use database::Sandbox;
use serde_json::Value;

impl Sandbox {
    /// Writes the project file, in which the database is `site`.
    fn project(&self, settings: &str) -> &Sandbox {
        self.file("regather.toml", &format!("{settings}\n[database.site]\nurl = '${{SITE}}'\n"))
    }

    fn file(&self, name: &str, text: &str) -> &Sandbox {
        let path = self.folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
        self
    }

    fn read(&self, name: &str) -> Option<String> {
        std::fs::read_to_string(self.folder.path().join(name)).ok()
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_regather"));
        command.args(line.split(' ')).current_dir(self.folder.path()).env("SITE", &self.url);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs a command that must end with this code. Gives its output, then its messages.
    #[track_caller]
    fn run(&self, line: &str, code: i32) -> (String, String) {
        let done = self.command(line).output().unwrap();
        let [out, messages] = [done.stdout, done.stderr].map(|it| String::from_utf8(it).unwrap());
        assert_eq!(done.status.code(), Some(code), "{line}: {messages}");
        (out, messages)
    }

    /// Kills a command at random moments, with a `check` after each, until it ends by itself.
    /// Gives its exit code.
    fn kill_until_it_ends(&self, line: &str, mut check: impl FnMut()) -> i32 {
        // The waits grow, so this ends on a machine of any speed.
        let (mut luck, mut longest) = (fastrand::Rng::with_seed(0), 4_000);
        loop {
            let mut child = self.command(line).spawn().unwrap();
            std::thread::sleep(Duration::from_micros(luck.u64(..longest)));
            child.kill().unwrap();
            let code = child.wait().unwrap().code();
            check();
            match code {
                Some(code) => return code,
                None => longest += longest / 8,
            }
        }
    }

    /// Runs a transfer. Gives the rows accepted, filtered and rejected, which must add up.
    #[track_caller]
    fn transfer(&self, arguments: &str, code: i32) -> [u64; 3] {
        let (out, _) = self.run(&format!("transfer {arguments} --json"), code);
        let rows = &serde_json::from_str::<Value>(&out).unwrap()["rows"];
        let counts = ["accepted", "filtered", "rejected"].map(|name| rows[name].as_u64().unwrap());
        assert_eq!(rows["read"], counts.iter().sum::<u64>());
        counts
    }

    /// The latest findings, each as its code, line and column.
    fn findings(&self) -> Vec<String> {
        let brief = |line| {
            let finding: Value = serde_json::from_str(line).unwrap();
            let parts =
                ["code", "line", "column"].map(|key| finding.get(key).map(Value::to_string));
            Vec::from_iter(parts.into_iter().flatten()).join(" ").replace('"', "")
        };
        self.run("findings", 0).0.lines().map(brief).collect()
    }
}
