//! Runs each rule's example, and keeps the reference page current.

use std::fmt::Write;

use regather_connector_rules::{Catalogue, Description};

use crate::support::{Office, fields};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/connector-rules.md");

const OPENING: &str = "\
# Connector rules

<!-- Generated. To renew: UPDATE_DOCS=1 cargo test -p regather-connector-rules reference -->

Each field of a [connector](connectors.md) may have rules. `regather rules` lists them too. A code
ignores case, spaces, hyphens and underscores. A parameter that is a table may also be written as
JSON text. A list is an array, or text with `|` between its items; only an item of an array can contain
`|`. Null passes through a conversion or a look-up untouched.

An import applies the kinds in the order field, record, skip, side effect, write. An export applies
skip, record, field, and no others. Within a kind, the field's position decides, except that LOOKUP VALUE
and VALIDATE - SKIP wait for the rules that produce the other parts of a composite key. A rule that fails
rejects its row (`rule-failed`), unless the row is skipped anyway.

The examples run at 14:30 on 7 June 2030, with the variable `site` set to `North`. They import into
a table whose column `hours` holds whole numbers, and whose column `dept` refers to this table:

```text
id,name
D1,Operations
D2,Design
```
";

/// Two texts side by side.
fn beside(left: &str, right: &str) -> String {
    let width = left.lines().map(str::len).max().unwrap().max(8) + 6;
    let (mut left, mut right) = (left.lines(), right.lines());
    let mut text = format!("{:width$}written\n", "read");
    while let (left @ Some(_), right) | (left, right @ Some(_)) = (left.next(), right.next()) {
        let line = format!("{:width$}{}", left.unwrap_or_default(), right.unwrap_or_default());
        writeln!(text, "{}", line.trim_end()).unwrap();
    }
    text
}

fn section(rule: &Description) -> String {
    let (example, mut office) = (rule.example.unwrap(), Office::new());
    let before = office.table("dept");
    let done = office.run(&fields(example.fields), example.input);
    assert_eq!(done.text, example.output, "{}", rule.code);

    let listed: String = example.fields.iter().map(|field| format!("  {field},\n")).collect();
    let mut text = format!("\n## {}\n\n{}\n\n", rule.code, rule.summary);
    writeln!(text, "```toml\nfield = [\n{listed}]\n```\n").unwrap();
    write!(text, "```text\n{}", beside(example.input, example.output)).unwrap();
    for finding in &done.findings {
        write!(text, "\n{} on {finding}\n", finding.severity).unwrap();
    }
    if office.table("dept") != before {
        write!(text, "\ndept afterwards\nid,name\n{}\n", office.table("dept")).unwrap();
    }
    text + "```\n"
}

#[test]
fn the_reference_shows_what_each_example_does() {
    let rules: Vec<_> = Catalogue::default().descriptions().collect();
    let mut page = format!("{OPENING}\n| Rule | Kind | Parameter |\n|---|---|---|\n");
    for Description { code, kind, parameter, .. } in &rules {
        let anchor = code.to_lowercase().replace(' ', "-");
        writeln!(page, "| [{code}](#{anchor}) | {kind} | {parameter} |").unwrap();
    }
    page.extend(rules.iter().map(section));
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PAGE, &page).unwrap();
    }
    assert!(std::fs::read_to_string(PAGE).unwrap() == page, "{PAGE} is stale; set UPDATE_DOCS=1");
}
