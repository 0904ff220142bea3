//! Users' text stays text in every output, and their secrets are in none.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use crate::sandbox::Sandbox;

const REGISTER: &str =
    "[register.r]\ncategory = 'Tag'\nregister_type = 'Primary'\nid_column = 'Tag'\n";

/// Each is a class, a column's name and a value.
const TEXTS: [&str; 7] = [
    "=1+1",
    "@SUM(A1)",
    "-2+cmd",
    "</Value><Object>&amp;]]>",
    "'); DROP TABLE objects; --",
    "a\" TEXT, \"b",
    "_x0041_ \\N {0} %s",
];

fn project_of_texts(publish: &str) -> Sandbox {
    let row = |text: &str| serde_json::json!({ "Tag": text.replace(|it: char| !it.is_alphanumeric(), "-"), "Class": text, text: text });
    let sandbox = Sandbox::new();
    sandbox.write("in.json", serde_json::json!(TEXTS.map(row)).to_string());
    let register = format!("{REGISTER}file_name = 'in.json'\nclass_column = 'Class'\n");
    sandbox.write("regather.toml", register + publish).exits(0, "regather run");
    sandbox
}

/// Every name and cell that `read` finds in a file.
fn read_back(sandbox: &Sandbox, file: &str) -> Vec<String> {
    let rows = sandbox.exits(0, &format!("regather read {file} --set header_row=1")).json();
    let cells = rows.iter().flat_map(|row| row.as_object().unwrap());
    cells.flat_map(|(name, cell)| [name.clone(), cell.as_str().unwrap().to_owned()]).collect()
}

#[test]
fn no_cell_of_delimited_text_is_a_formula() {
    let sandbox = project_of_texts(
        "[publish.p]\npath = 'published.csv'\n\
         [connector.c]\nfrom.file_name = 'in.json'\nto.path = 'moved.tsv'\n",
    );
    sandbox.exits(0, "regather transfer c && regather read in.json -o read.csv");
    sandbox.exits(0, "regather export -o export.tsv");
    for file in ["published.csv", "moved.tsv", "read.csv", "export.tsv"] {
        let cells = read_back(&sandbox, file);
        assert!(cells.iter().any(|cell| cell == "'=1+1"), "{file}: {cells:?}");
        assert!(!cells.iter().any(|cell| cell.starts_with(['=', '@', '-'])), "{file}: {cells:?}");
    }
}

#[test]
fn workbooks_and_eiwm_give_the_text_back() {
    let sandbox = project_of_texts("");
    for file in ["out.xlsx", "out.xml"] {
        let format = if file == "out.xml" { "eiwm" } else { "xlsx" };
        sandbox.exits(0, &format!("regather export --format {format} -o {file}"));
        let rows = sandbox.exits(0, &format!("regather read {file}")).json();
        assert_eq!(rows.len(), TEXTS.len());
        for text in TEXTS {
            assert!(rows.iter().any(|row| row[text] == text), "{file}: {text} in {rows:?}");
        }
    }
}

#[test]
fn reporting_tables_give_the_text_back() {
    let sandbox = project_of_texts(
        "[database.d]\nurl = 'sqlite:d.db'\n[publish.p]\ndatabase = 'd'\n\
         [connector.c]\nfrom = { database = 'd', table = 'attributes' }\nto.path = 'back.jsonl'\n",
    );
    sandbox.exits(0, "regather transfer c");
    let rows = sandbox.exits(0, "cat back.jsonl").json();
    for text in TEXTS {
        assert!(rows.iter().any(|row| row["value"] == text), "{text} in {rows:?}");
    }
}

/// A server that refuses each request and quotes its head, as S3 does over a wrong signature.
fn quoting_server() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: String = lines.take_while(|line| !line.is_empty()).collect();
            let body = format!("<Error><Code>Refused</Code><Message>{head}</Message></Error>");
            let length = body.len();
            let _ = write!(
                stream,
                "HTTP/1.1 403 Forbidden\r\ncontent-length: {length}\r\nconnection: close\r\n\r\n{body}"
            );
        }
    });
    address
}

/// A server that hangs up at once.
fn silent_server() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || listener.incoming().for_each(drop));
    address
}

#[test]
fn secrets_are_in_no_message_log_or_state() {
    let (quoting, silent) = (quoting_server(), silent_server());
    let keys = "max_retries = 0\naccess_key_id = 'AKIA'\nsecret_access_key = 'hunter2'\n\
                session_token = '${SECRET}'";
    let local = format!("{REGISTER}file_name = 'tags.csv'\n");
    let bucket = |path: &str, s3: String| {
        let remote = REGISTER.replace(".r]", ".remote]");
        format!("{local}{remote}file_path = '{path}'\n[s3]\n{keys}\n{s3}")
    };
    let database = |url: String| {
        format!(
            "{local}[database.d]\nurl = '{url}'\n[publish.p]\ndatabase = 'd'\n\
             [connector.c]\nfrom.file_name = 'tags.csv'\nto = {{ database = 'd', table = 't' }}"
        )
    };
    for project in [
        bucket("s3://b/p", format!("endpoint = 'http://{quoting}'")),
        bucket("s3://b/p", format!("endpoint = 'http://{silent}'")),
        bucket("s3://b/p", format!("endpoint = 'http://ann:hunter2@{silent}'")),
        bucket(
            "s3://b/p",
            format!("endpoint = 'http://{silent}'\nproxy = 'http://ann:hunter2@{silent}'"),
        ),
        bucket("s3://b/p", format!("endpoint = 'http://{silent}'\nanonymous = '${{SECRET}}'")),
        bucket("s3://id:hunter2@b/p", format!("endpoint = 'http://{silent}'")),
        bucket("s3://b/p?X-Amz-Signature=hunter2", format!("endpoint = 'http://{quoting}'")),
        format!("{REGISTER}file_path = 'ftp://ann:hunter2@{silent}/in'"),
        format!("{local}[publish.p]\npath = 'postgres://ann:hunter2@{silent}/site'"),
        format!("{local}[publish.p]\ndatabase = 'postgres://ann:hunter2@{silent}/site'"),
        format!("{local}[database]\nd = 'postgres://ann:hunter2@{silent}/site'"),
        database(format!("postgres://ann:${{SECRET}}@{silent}/site")),
        database(format!("postgres://{silent}/site?user=ann&password=hunter2")),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("regather.toml", &project).write("tags.csv", "Tag\nP-1\n");
        let commands = "for it in check run 'transfer c' findings history 'report -o report.html'; \
                        do SECRET=hunter2 regather -v $it; done >shown 2>&1; grep -q error shown";
        sandbox.exits(0, commands);
        let leaks = sandbox.exits(0, "grep -ra hunter2 --exclude regather.toml . || true").data;
        assert_eq!(leaks, "", "{project}");
    }
}

#[test]
fn a_url_on_the_command_line_is_not_repeated() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "Tag\nP-1\n");
    let server = quoting_server();
    let keys =
        format!("AWS_ENDPOINT_URL=http://{server} AWS_ACCESS_KEY_ID=a AWS_SECRET_ACCESS_KEY=b");
    let everywhere = ["read", "init", "read a.csv", "read a.csv --format csv -o", "run -C"];
    for (url, commands) in [
        (format!("https://ann:a hunter2/@{server}/a.csv"), &everywhere[..]),
        (format!("https://{server}/a.csv?sig=hunter2"), &everywhere),
        (format!("https://{server}/hunter2/a.csv"), &everywhere[..2]),
        ("s3://ann:hunter2@b/a.csv".to_owned(), &everywhere),
        ("S3://ann:x/hunter2@b/a.csv".to_owned(), &everywhere),
        (
            "s3://b/a.csv?X-Amz-Credential=hunter2/s3&X-Amz-Signature=hunter2".to_owned(),
            &everywhere,
        ),
    ] {
        for command in commands {
            let shown =
                sandbox.exits(0, &format!("! {keys} regather -v {command} '{url}' 2>&1")).data;
            assert!(shown.contains("error") && !shown.contains("hunter2"), "{command}: {shown}");
        }
    }
}
