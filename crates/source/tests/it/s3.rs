//! Against a real server, which `.ci/s3` starts on loopback.

use std::io::{Read, Write};
use std::net::TcpStream;

use regather_record::{Code, Place};
use regather_source::{Feed, Fingerprint, S3Settings, Surroundings};

use crate::support::{long_table, names, read_file, source, try_read};

pub(crate) const KEY_ID: &str = "TESTKEYID4711";
pub(crate) const SECRET: &str = "test-secret-0815";

pub(crate) fn settings(port: u16) -> S3Settings {
    let endpoint = format!("http://127.0.0.1:{port}");
    let settings = S3Settings::default().endpoint(&endpoint).metadata_endpoint(endpoint);
    settings.access_key_id(KEY_ID).secret_access_key(SECRET)
}

pub(crate) fn feed_with(s3: S3Settings, settings: &str) -> Feed {
    let around = Surroundings { s3, ..Surroundings::default() };
    Feed::new(&source(settings), &Place::default(), &around).unwrap()
}

fn port() -> u16 {
    std::env::var("REGATHER_TEST_S3_PORT").expect("run .ci/s3").parse().unwrap()
}

fn feed(text: &str) -> Feed {
    feed_with(settings(port()), text)
}

/// Sends a request without the client under test, and returns the response.
fn send_request(method: &str, path: &str, headers: &str, body: &str) -> String {
    let mut server = TcpStream::connect(("127.0.0.1", port())).unwrap();
    let request = format!(
        "{method} /{path} HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n{headers}\
         Content-Length: {}\r\nAuthorization: AWS {KEY_ID}:unchecked\r\n\r\n{body}",
        body.len()
    );
    server.write_all(request.as_bytes()).unwrap();
    let mut response = String::new();
    server.read_to_string(&mut response).unwrap();
    assert!(response.contains(" 200 "), "{response}");
    response
}

/// Makes a bucket or an object.
fn put(path: &str, body: &str) {
    send_request("PUT", path, "", body);
}

#[test]
#[ignore = "needs an S3 server"]
fn a_move_keeps_the_metadata_and_tags() {
    put("tagged", "");
    let headers = "Content-Type: text/csv\r\nx-amz-meta-sender: north\r\nx-amz-tagging: rev=B\r\n";
    send_request("PUT", "tagged/in%20box/a%2B%26.csv", headers, "N\n1\n");
    let inbox = feed("file_path = 's3://tagged/in box'\nmove_when_done = 's3://tagged/done'");
    let file = &inbox.list().unwrap()[0];
    assert_eq!(inbox.dispose(file, &file.fingerprint().unwrap()), Ok(true));
    let response = send_request("HEAD", "tagged/done/a%2B%26.csv", "", "").to_lowercase();
    assert!(response.contains("x-amz-meta-sender: north") && response.contains("text/csv"));
    assert!(send_request("GET", "tagged/done/a%2B%26.csv?tagging", "", "").contains(">rev<"));
}

#[test]
#[ignore = "needs an S3 server"]
fn a_listing_goes_on_past_its_first_page() {
    put("paged", "");
    (1..=1010).for_each(|number| put(&format!("paged/in/{number}.csv"), "N\n1\n"));
    for other in
        ["in/", "in/sub/", "in/sub/0.csv", "in/.0.csv", "in/v1.2/", "in/sub//1.csv", "inner/0.csv"]
    {
        put(&format!("paged/{other}"), "");
    }
    let mut expected: Vec<_> = (1..=1010).map(|number| format!("{number}.csv")).collect();
    assert_eq!(names(&feed("file_path = 's3://paged/in'")), expected);
    expected.push("sub/0.csv".to_owned());
    assert_eq!(names(&feed("file_name = 's3://paged/in/**'")), expected);
}

#[test]
#[ignore = "needs an S3 server"]
fn an_object_is_read_inside_a_hosts_runtime_and_watched_for_change() {
    let text = long_table(5000);
    put("watched", "");
    put("watched/Pump%20list%20%5B%C3%BC%2B%25%5D.csv", &text);
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
        let feed = feed("file_path = 's3://watched'\ndelete_when_done = true");
        let file = &feed.list().unwrap()[0];
        assert_eq!(file.location(), "s3://watched/Pump list [ü+%].csv");
        let outcome = read_file(&feed, file);
        let known = outcome.finished.fingerprint;
        assert_eq!(outcome.counts.accepted, 5000);
        assert!(known.same_content(&Fingerprint::of(&text)));

        put("watched/Pump%20list%20%5B%C3%BC%2B%25%5D.csv", &text.replace('x', "y"));
        assert_eq!(try_read(&feed, file, None).unwrap_err().to_finding().code, Code::TruncatedFile);
        assert_eq!(feed.dispose(file, &known), Ok(false));
        let file = &feed.list().unwrap()[0];
        assert_eq!(feed.dispose(file, &file.fingerprint().unwrap()), Ok(true));
        assert!(names(&feed).is_empty());
    });
}

#[test]
#[ignore = "needs an S3 server"]
fn a_move_never_replaces_an_object() {
    put("moved", "");
    put("moved/done/a.csv", "N\nold\n");
    put("moved/a.csv", "N\nnew\n");
    let inbox = feed("file_name = 's3://moved/**'\nmove_when_done = 's3://moved/done'");
    let file = &inbox.list().unwrap()[0];
    assert_eq!(inbox.dispose(file, &file.fingerprint().unwrap()), Ok(true));
    assert!(names(&inbox).is_empty());
    let done = feed("file_path = 's3://moved/done/'");
    let first = |file| read_file(&done, file).firsts();
    assert_eq!(names(&done), ["a (2).csv", "a.csv"]);
    assert_eq!(done.list().unwrap().iter().map(first).collect::<Vec<_>>(), ["new", "old"]);
}

#[test]
#[ignore = "needs an S3 server"]
fn a_missing_bucket_is_an_error() {
    let error = feed("file_path = 's3://absent/in'").list().unwrap_err().to_string();
    assert!(
        error.starts_with("cannot list s3://absent/in/*") && error.contains("NoSuchBucket"),
        "{error}"
    );
}
