//! The binary is killed, interrupted, locked out and given damaged state.

use std::fs::{self, File};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::sandbox::Sandbox;

const PROJECT: &str = r#"
    [defaults]
    category = "Tag"
    file_path = "inbox"
    [register.design]
    register_type = "Primary"
    id_column = "Tag"
    file_name = "design-*.csv"
    move_when_done = "archive"
    [register.site]
    register_type = "Secondary"
    id_column = "Tag"
    file_name = "site-*.csv"
    capture_method = "Partial"
    delete_when_done = true
    [publish.tags]
    path = "out/tags.csv"
    [publish.feed]
    path = "out/changes-{run}.jsonl"
    changes = true
"#;

struct Project(Sandbox);

impl Project {
    fn new() -> Project {
        let sandbox = Sandbox::new();
        sandbox.write("regather.toml", PROJECT);
        Project(sandbox)
    }

    /// Three files, of which the second overrules the first.
    fn deliver(&self, issue: usize, rows: usize) {
        for (name, column) in [("design-a", "Area"), ("design-b", "Area"), ("site-a", "Make")] {
            let rows: String =
                (issue..issue + rows).map(|tag| format!("P-{tag},{name}{issue}\n")).collect();
            self.0.write(&format!("inbox/{name}{issue}.csv"), format!("Tag,{column}\n{rows}"));
        }
    }

    fn start(&self, line: &str) -> Child {
        let mut command = Command::new(env!("CARGO_BIN_EXE_regather"));
        command.args(line.split(' ')).current_dir(self.0.path("")).env_clear();
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    /// What a command that must succeed prints.
    fn ask(&self, line: &str) -> Vec<u8> {
        let output = self.start(line).wait_with_output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }

    fn names_in(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.0.path(folder)).into_iter().flatten();
        let mut names: Vec<_> =
            entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn outputs(&self) -> Vec<(String, Vec<u8>)> {
        let names = self.names_in("out").into_iter().filter(|name| !name.starts_with('.'));
        names.map(|name| (name.clone(), fs::read(self.0.path("out").join(name)).unwrap())).collect()
    }
}

fn assert_cannot_finish(child: Child, cause: &str) {
    let output = child.wait_with_output().unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(3), "{message}");
    assert!(message.contains(cause), "{message}");
}

/// Gives how many kills came before the commit, after it, and after the process had ended.
fn kill_at_random(seed: u64, rounds: usize, rows: usize) -> [usize; 3] {
    let (calm, troubled) = (Project::new(), Project::new());
    let (mut luck, mut counts) = (fastrand::Rng::with_seed(seed), [0; 3]);
    let (mut old, mut old_outputs) = (Vec::new(), Vec::new());
    let mut kill = |line: &str| {
        let started = Instant::now();
        calm.ask(line);
        let (mut child, pause) = (troubled.start(line), started.elapsed().mul_f64(luck.f64()));
        sleep(pause);
        child.kill().unwrap();
        child.wait().unwrap().code().inspect(|code| assert_eq!(*code, 0)).is_none()
    };
    for issue in 1..=rounds {
        [&calm, &troubled].iter().for_each(|project| project.deliver(issue, rows));
        let was_killed = kill("run");
        let (new, new_outputs, found) =
            (calm.ask("export"), calm.outputs(), troubled.ask("export"));
        let is_new = found == new;
        assert!(is_new || (found == old && troubled.names_in("inbox").len() == 3), "run {issue}");
        for output in troubled.outputs() {
            assert!(old_outputs.contains(&output) || (is_new && new_outputs.contains(&output)));
        }
        counts[if was_killed { usize::from(is_new) } else { 2 }] += 1;

        if issue % 4 == 0 {
            troubled.ask("run");
            kill("compact --keep 1");
        }
        troubled.ask("run");
        assert!(troubled.ask("export") == new && troubled.outputs() == new_outputs, "run {issue}");
        for folder in ["inbox", "archive", "out"] {
            assert_eq!(troubled.names_in(folder), calm.names_in(folder));
        }
        (old, old_outputs) = (new, new_outputs);
    }
    counts
}

#[test]
fn a_killed_run_loses_nothing() {
    kill_at_random(0, 4, 20);
}

#[test]
#[ignore = "long"]
fn killed_runs_thoroughly() {
    let series =
        (1..=10).map(|seed| kill_at_random(seed, 20, if seed % 5 == 0 { 500 } else { 20 }));
    let [early, late, missed] = series.fold([0; 3], |sum, it| [0, 1, 2].map(|at| sum[at] + it[at]));
    println!("runs killed before the commit: {early}, after it: {late}, too late: {missed}");
}

#[test]
fn ctrl_c_stops_a_run_and_keeps_its_inputs() {
    let project = Project::new();
    project.deliver(1, 100_000);
    let mut child = project.start("run");
    while !project.0.path(".regather/manifest").exists() {
        assert_eq!(child.try_wait().unwrap(), None);
        sleep(Duration::from_millis(1));
    }
    let interrupt = format!("kill -INT {}", child.id());
    assert!(Command::new("sh").args(["-c", &interrupt]).status().unwrap().success());
    assert_cannot_finish(child, "cancelled");
    assert_eq!((project.ask("export").len(), project.names_in("inbox").len()), (0, 3));
}

#[test]
fn a_second_writer_is_told_at_once_and_a_reader_is_not() {
    let project = Project::new();
    project.deliver(1, 2);
    project.ask("run");
    let lock = File::open(project.0.path(".regather/lock")).unwrap();
    lock.lock().unwrap();
    for line in ["run", "compact"] {
        assert_cannot_finish(project.start(line), "another run is writing");
    }
    assert!(!project.ask("export").is_empty());
    project.ask("run --dry-run");
}

#[test]
fn damaged_or_newer_state_gives_exit_code_3() {
    let project = Project::new();
    project.deliver(1, 2);
    project.ask("run");
    project.deliver(2, 2);
    for name in ["manifest", "00000000.segment"] {
        let path = project.0.path(".regather").join(name);
        let sound = fs::read(&path).unwrap();
        let flipped: Vec<_> = sound.iter().map(|byte| byte ^ 1).collect();
        for damaged in [Some(&flipped[..]), Some(&sound[..sound.len() - 1]), None] {
            damaged.map_or_else(|| fs::remove_file(&path), |it| fs::write(&path, it)).unwrap();
            for line in ["run", "export", "compact"] {
                assert_cannot_finish(project.start(line), name);
            }
        }
        fs::write(&path, sound).unwrap();
    }
    project.0.write(".regather/manifest", "regather-state 99\n");
    assert_cannot_finish(project.start("export"), "state format 99");
    assert_eq!(project.names_in("inbox").len(), 3);
}
