//! What the library crates must leave to their host.

use std::fs;
use std::path::Path;

/// The lines of code under `folder` that hold any of `words`.
fn uses(folder: &Path, words: &[&str]) -> Vec<String> {
    let in_entry = |path: &Path| match path.extension() {
        None if path.is_dir() => uses(path, words),
        Some(extension) if extension == "rs" => {
            let is_use = |line: &&str| {
                !line.trim_start().starts_with("//") && words.iter().any(|word| line.contains(word))
            };
            let text = fs::read_to_string(path).unwrap();
            text.lines().filter(is_use).map(|line| format!("{}: {line}", path.display())).collect()
        }
        _ => Vec::new(),
    };
    fs::read_dir(folder).unwrap().flat_map(|entry| in_entry(&entry.unwrap().path())).collect()
}

#[test]
fn only_the_command_line_reads_the_environment_or_exits_and_expressions_do_no_io() {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates");
    for name in fs::read_dir(&crates).unwrap().map(|entry| entry.unwrap().file_name()) {
        let found =
            uses(&crates.join(&name).join("src"), &["env::var", "env::args", "process::exit"]);
        assert_eq!(found.is_empty(), name != "cli", "{found:#?}");
    }
    assert_eq!(uses(&crates.join("expr/src"), &["std::fs", "std::io", "std::net"]), [""; 0]);
}
