//! Runs the examples in the README and the manual, each page in a folder of its own.
//!
//! - A block opened by ` ```toml file=regather.toml ` is written to that file.
//! - A block opened by ` ```sql database=site.db ` is run on that SQLite database.
//! - In a ` ```console ` block, `sh` runs each line that starts with `$ ` on a terminal, and must
//!   show the lines that follow. There `...` stands for any lines and `[..]` for any text.
//!   A command must succeed unless it ends in a comment such as `# exits 1`. `cd` lasts.
//! - `PAGE=cli.md` runs one page, and `UPDATE_DOCS=1` rewrites output that differs.

use std::fs;
use std::path::{Path, PathBuf};

use regather_database::Database;

use crate::sandbox::Sandbox;

pub(crate) fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub(crate) fn updating() -> bool {
    std::env::var_os("UPDATE_DOCS").is_some()
}

#[test]
fn the_examples_in_the_docs_show_what_the_binary_does() {
    let manual = fs::read_dir(repository().join("docs")).into_iter().flatten();
    let pages = manual.map(|entry| entry.unwrap().path()).chain([repository().join("README.md")]);
    let only = std::env::var("PAGE").ok();
    let faults: Vec<String> = pages
        .filter(|page| page.is_file() && page.extension().is_some_and(|it| it == "md"))
        .filter(|page| only.as_ref().is_none_or(|only| page.ends_with(only)))
        .flat_map(|page| run_page(&page))
        .collect();
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

struct Reader {
    sandbox: Sandbox,
    folder: PathBuf,
    /// The page with the output that was really shown.
    rewritten: Vec<String>,
    faults: Vec<String>,
}

fn run_page(page: &Path) -> Vec<String> {
    let mut reader =
        Reader { sandbox: Sandbox::new(), folder: ".".into(), rewritten: vec![], faults: vec![] };
    let text = fs::read_to_string(page).unwrap();
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        reader.rewritten.push(line.to_owned());
        if let Some(info) = line.strip_prefix("```") {
            let block: Vec<&str> = lines.by_ref().take_while(|line| *line != "```").collect();
            reader.follow(info, &block);
            reader.rewritten.push("```".to_owned());
        }
    }
    let rewritten = reader.rewritten.join("\n") + "\n";
    if updating() && rewritten != text {
        fs::write(page, rewritten).unwrap();
    }
    let name = page.file_name().unwrap().display();
    reader.faults.iter().map(|fault| format!("{name}: {fault}")).collect()
}

impl Reader {
    fn follow(&mut self, info: &str, block: &[&str]) {
        if info == "console" {
            let steps = block.chunk_by(|_, next| !next.starts_with("$ "));
            return steps.for_each(|step| self.run(step[0], &step[1..]));
        }
        if let Some((_, name)) = info.split_once(" file=") {
            self.sandbox.write(self.folder.join(name).to_str().unwrap(), block.join("\n") + "\n");
        }
        if let Some(name) = info.strip_prefix("sql database=") {
            let directory = self.sandbox.path(self.folder.to_str().unwrap());
            let database = Database::new(&format!("sqlite:{name}"), &directory).unwrap();
            database.connect_or_create().unwrap().execute(&block.join("\n")).unwrap();
        }
        self.rewritten.extend(block.iter().map(|line| line.to_string()));
    }

    fn run(&mut self, prompt: &str, expected: &[&str]) {
        self.rewritten.push(prompt.to_owned());
        let command = prompt.strip_prefix("$ ").expect("a console block starts with a command");
        if let Some(folder) = command.strip_prefix("cd ") {
            return self.folder.push(folder);
        }
        let wanted = command.rsplit_once("# exits ").map_or(0, |(_, code)| code.parse().unwrap());
        let in_folder = format!("cd '{}' && {command}", self.folder.display());
        let (code, shown) = self.sandbox.on_terminal(&in_folder);
        let lines: Vec<&str> = shown.lines().map(str::trim_end).collect();
        let agrees = lines_agree(expected, &lines);
        if code != wanted || !(agrees || updating()) {
            self.faults.push(format!("`{command}` gave exit code {code} and showed:\n{shown}"));
        }
        self.rewritten
            .extend(if agrees { expected } else { &lines }.iter().map(|it| it.to_string()));
    }
}

fn lines_agree(expected: &[&str], shown: &[&str]) -> bool {
    match (expected, shown) {
        (["...", rest @ ..], _) => (0..=shown.len()).any(|at| lines_agree(rest, &shown[at..])),
        ([pattern, rest @ ..], [line, later @ ..]) => {
            fits(pattern, line) && lines_agree(rest, later)
        }
        _ => expected.is_empty() && shown.is_empty(),
    }
}

fn fits(pattern: &str, line: &str) -> bool {
    let Some((start, rest)) = pattern.split_once("[..]") else { return pattern == line };
    line.strip_prefix(start).is_some_and(|tail| {
        (0..=tail.len()).filter_map(|at| tail.get(at..)).any(|it| fits(rest, it))
    })
}
