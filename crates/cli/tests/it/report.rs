//! The report, as text and in a browser.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const PROJECT: &str = r#"
[library]
class.pump.required = ["make", "size"]
class.valve = {}
attribute = { make = {}, size.type = "number" }

[defaults]
category = "Tag"

[register.design]
register_type = "Primary"
file_name = "design.csv"
id_column = "Tag"
class_column = "Class"
priority = 2
column.Class.required = true

[register.site]
register_type = "Secondary"
file_name = "site.csv"
id_column = "Tag"
priority = 1
"#;

const DESIGN: &str = "Tag,Class,Make,Size,Colour
P-1,pump,Halvern,4,red
P-2,pump,Halvern,big,red
V-1,valve,,2,red
X-1,,,,
";
const SITE: &str = "Tag,Make\nP-1,Norlund\nP-2,Halvern\nP-9,Norlund\n";
const MARKUP: &str = "</script><img src=x onerror=document.title='run'>&amp;'{{7*7}}";

fn project(design: &str, site: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("regather.toml", PROJECT).write("design.csv", design).write("site.csv", site);
    sandbox
}

fn report(sandbox: &Sandbox, options: &str) -> String {
    let (code, shown) =
        sandbox.on_terminal(&format!("regather run; regather report -o r.html {options}"));
    assert_eq!(code, 0, "{shown}");
    fs::read_to_string(sandbox.path("r.html")).unwrap()
}

/// The words of a page, without its tags.
fn words(page: &str) -> String {
    let body = &page[page.find("<body>").unwrap()..page.rfind("<script>").unwrap()];
    let pieces = body.split('<').map(|piece| piece.split_once('>').map_or("", |(_, text)| text));
    pieces.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_says(page: &str, phrases: &[&str]) {
    let words = words(page);
    for phrase in phrases {
        assert!(words.contains(phrase), "no `{phrase}` in: {words:.6000}");
    }
}

#[test]
fn it_counts_and_places_everything() {
    assert_says(
        &report(&project(DESIGN, SITE), ""),
        &[
            "Objects 3 3 Tag Complete 75% 1 required unfilled Errors 1",
            "Conflicts 1 values overruled Orphans 1",
            "pump 2 75% 1 valve 1 50% 1",
            "size 2 50% 1 make 2 100% 0",
            "design Tag · Primary design.csv run 1 3 5 1 1 0",
            "site Tag · Secondary site.csv run 1 2 2 0 0 1",
            "design › Size 1 P-2 design.csv, line 3 big is not a number",
            "design › Class 1 X-1 design.csv, line 5",
            "P-1 Halvern design: design.csv, line 2 Norlund site: site.csv, line 2",
            "site 1 P-9 site.csv, line 4",
            "design 1 Colour",
        ],
    );
}

#[test]
fn findings_stay_until_their_own_register_mends_them() {
    let sandbox = project(DESIGN, SITE);
    report(&sandbox, "");
    sandbox.write("site.csv", "Tag,Make\nP-1,Halvern\n");
    assert_says(
        &report(&sandbox, ""),
        &["As of run 2", "Errors 1", "big is not a number", "The registers agree."],
    );

    sandbox.write("design.csv", DESIGN.replace("big", "6").replace("X-1,,,,\n", ""));
    assert_says(&report(&sandbox, ""), &["As of run 3", "Complete 100%", "Nothing was found."]);
    assert_says(&report(&sandbox, "--at 1"), &["As of run 1", "Errors 1", "Conflicts 1"]);

    sandbox.write("site.csv", "Item,Make\nP-1,Halvern\n");
    assert_says(&report(&sandbox, ""), &["Errors 1", "missing-column 1 error"]);
}

#[test]
fn it_needs_a_run_but_no_objects() {
    let (code, shown) = project(DESIGN, SITE).on_terminal("regather report -o r.html");
    assert!(code == 2 && shown.contains("no run"), "{shown}");
    assert_says(
        &report(&project("Tag,Class\n", "Tag\n"), ""),
        &["Objects 0", "Every column is mapped."],
    );
}

#[test]
fn long_lists_are_cut_to_size_and_say_so() {
    let rows = |row: &dyn Fn(usize) -> String| (0..1200).map(row).collect::<String>();
    let long = "'".repeat(250);
    let design = rows(&|at| format!("P-{at}{long},pump,{long},{long}\n"));
    let site = rows(&|at| format!("P-{at}{long},x{long}\nQ-{at}{long},x\n"));
    let sandbox = project(&format!("Tag,Class,Make,Size\n{design}"), &format!("Tag,Make\n{site}"));
    let page = report(&sandbox, "--threads 1");
    assert!(page.len() < 5_000_000);
    assert_says(
        &page,
        &[
            "Conflicts 1,200",
            "design › make 1,200, of which the first 500 are listed and 700 left out",
        ],
    );
    assert!(page == report(&sandbox, "--threads 3"));
}

#[test]
fn a_very_wide_register_is_counted_in_full() {
    let table = |value: &str| {
        let header: String = (0..450).map(|at| format!(",c{at}")).collect();
        format!("Tag,Class{header}\nP-1,pump{}\n", format!(",{value}").repeat(450))
    };
    let sandbox = project(&table("a"), &table("b"));
    sandbox.write("regather.toml", &PROJECT[PROJECT.find("[defaults]").unwrap()..]);
    assert_says(
        &report(&sandbox, ""),
        &["Conflicts 450", "Elsewhere 250, all left out", "Not shown: 51 more attributes."],
    );
}

fn project_with_markup() -> Sandbox {
    let design = format!(
        "Tag,Class,Make,Size,{MARKUP}\n{MARKUP},{MARKUP},{MARKUP},{MARKUP},1\nP-1,pump,a,1,1\n"
    );
    let orphans: String = (0..30).map(|at| format!("Q-{at},a\n")).collect();
    project(&design, &format!("Tag,Make\n{MARKUP},b\n{orphans}"))
}

#[test]
fn markup_stays_text() {
    let page = report(&project_with_markup(), "--title '<img>'");
    assert!(!page.contains("<img") && page.matches("</script>").count() == 1);
    assert_says(&page, &["&lt;img src=x"]);
}

/// Opens the page in Chromium, runs the body of a function there, and gives what it returns.
fn in_browser(sandbox: &Sandbox, width: u32, function: &str) -> Value {
    let probe = format!(
        "<script>
        const shown = () => [...document.querySelectorAll('[data-list] [data-line]')]
            .filter((row) => row.offsetParent).map((row) => row.cells[0].textContent);
        const set = (name, value) => {{
            const field = document.querySelector(`[name=${{name}}]`);
            field.value = value;
            field.dispatchEvent(new Event('input', {{ bubbles: true }}));
        }};
        document.body.textContent = [...new TextEncoder().encode(JSON.stringify((() => {{ {function} }})()))];
        </script></body>"
    );
    sandbox.write("probed.html", report(sandbox, "").replace("</body>", &probe));
    let mut chromium = Command::new("chromium");
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--dump-dom",
    ]);
    chromium.args([
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]);
    chromium.arg(format!("--window-size={width},900"));
    chromium.arg(format!("--user-data-dir={}", sandbox.path("profile").display()));
    // Chromium's sandbox cannot start as root.
    chromium.args((sandbox.on_terminal("id -u").1.trim() == "0").then_some("--no-sandbox"));
    let dom = String::from_utf8(chromium.arg(sandbox.path("probed.html")).output().unwrap().stdout)
        .unwrap();
    let (bytes, _) = dom.split_once("<body>").unwrap().1.split_once('<').unwrap();
    let bytes: Vec<u8> = bytes.trim().split(',').map(|byte| byte.parse().unwrap()).collect();
    serde_json::from_slice(&bytes).unwrap()
}

#[test]
#[ignore = "needs Chromium; .ci/browser runs it"]
fn a_browser_folds_searches_and_filters() {
    let seen = in_browser(
        &project_with_markup(),
        1200,
        "const orphans = () => shown().filter((id) => id.startsWith('Q-')).length;
        const folded = orphans();
        document.querySelector('#orphans button').click();
        const unfolded = orphans();
        set('words', 'q-17 SITE.csv');
        const found = [shown(), document.querySelector('#status span').textContent];
        set('words', '');
        set('register', 'design');
        set('severity', 'info');
        const filtered = shown();
        document.querySelector('#status button').click();
        return { folded, unfolded, found, filtered, restored: orphans() };",
    );
    let found = json!([["Q-17"], "1 of the listed lines matches “q-17 SITE.csv”."]);
    let expected = json!({ "folded": 5, "unfolded": 30, "found": found, "filtered": [MARKUP, MARKUP], "restored": 30 });
    assert_eq!(seen, expected);
}

#[test]
#[ignore = "needs Chromium; .ci/browser runs it"]
fn a_narrow_browser_needs_no_sideways_scrolling_and_loads_nothing() {
    let seen = in_browser(
        &project_with_markup(),
        500,
        "const { scrollWidth, clientWidth } = document.documentElement;
        return [scrollWidth - clientWidth, performance.getEntriesByType('resource').length, document.images.length, document.title];",
    );
    assert_eq!(seen, json!([0, 0, 0, "Data quality report"]));
}
