//! Against a scripted server on loopback, for what a real one does not do on request.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use regather_record::Place;
use regather_source::{Feed, S3Settings, Surroundings};

use crate::s3::{KEY_ID, SECRET, feed_with, settings};
use crate::support::{names, read_file, source};

const BUCKET: &str = "file_path = 's3://bucket'";

/// Gives these answers in turn, and passes on the head of each request.
pub(crate) fn serve(answers: Vec<String>) -> (S3Settings, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, (sender, requests)) = (listener.local_addr().unwrap().port(), channel());
    std::thread::spawn(move || {
        for answer in answers {
            let (mut client, _) = listener.accept().unwrap();
            let lines = BufReader::new(&client).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let _ = sender.send(head.join("\n"));
            client.write_all(answer.as_bytes()).unwrap();
        }
    });
    (settings(port), requests)
}

pub(crate) fn answer(status: &str, headers: &str, length: usize, body: &str) -> String {
    format!(
        "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\nETag: \"v1\"\r\n\
         Last-Modified: Mon, 01 Jan 2024 00:00:00 GMT\r\n{headers}\r\n{body}"
    )
}

pub(crate) fn whole(status: &str, body: &str) -> String {
    answer(status, "", body.len(), body)
}

pub(crate) fn listing() -> String {
    let object = "<Key>a.csv</Key><Size>8</Size><ETag>\"v1\"</ETag>\
                  <LastModified>2024-01-01T00:00:00Z</LastModified>";
    whole("200 OK", &format!("<ListBucketResult><Contents>{object}</Contents></ListBucketResult>"))
}

#[test]
fn requests_are_retried_downloads_resumed_and_unchanged_objects_skipped() {
    let (s3, requests) = serve(vec![
        whole("503 Slow Down", ""),
        listing(),
        answer("200 OK", "", 8, "Tag\n"),
        answer("206 Partial Content", "Content-Range: bytes 4-7/8\r\n", 4, "P-1\n"),
        answer("200 OK", "", 8, ""),
        listing(),
    ]);
    let feed = feed_with(s3, BUCKET);
    let outcome = read_file(&feed, &feed.list().unwrap()[0]);
    assert_eq!(outcome.rows, ["Tag=P-1"]);
    assert!(feed.list().unwrap()[0].compare(&outcome.finished.fingerprint).unwrap().is_some());
    assert_eq!(requests.try_iter().count(), 6);
}

#[test]
fn keys_are_in_no_message_debug_output_or_serialized_form() {
    let refusal = format!(
        "<?xml version=\"1.0\"?><Error><Code>InvalidAccessKeyId</Code><Message>No key {KEY_ID}\
         </Message><CanonicalRequest>x-amz-security-token:test-token</CanonicalRequest></Error>"
    );
    let (s3, _requests) = serve(vec![whole("403 Forbidden", &refusal)]);
    let s3 = s3.session_token("test-token");
    let feed = feed_with(s3.clone(), BUCKET);
    let error = feed.list().unwrap_err();
    let shown =
        format!("{error} {error:?} {feed:?} {s3:?} {}", serde_json::to_string(&s3).unwrap());
    assert!(shown.contains("InvalidAccessKeyId"), "{shown}");
    assert!([KEY_ID, SECRET, "test-token"].iter().all(|key| !shown.contains(key)), "{shown}");
}

#[test]
fn the_metadata_service_is_asked_only_when_configured() {
    let keys = r#"{"AccessKeyId":"ROLEKEY","SecretAccessKey":"s","Token":"t","Expiration":"2999-01-01T00:00:00Z"}"#;
    let answers = ["token", "role", keys].map(|body| whole("200 OK", body));
    let (s3, requests) = serve([&[listing()], &answers[..], &[listing()]].concat());
    let keyless = S3Settings { access_key_id: None, secret_access_key: None, ..s3 };

    let error = feed_with(keyless.clone(), BUCKET).list().unwrap_err();
    assert!(error.to_string().contains("instance_credentials"));
    assert_eq!(requests.try_iter().count(), 0);

    assert_eq!(names(&feed_with(keyless.clone().anonymous(true), BUCKET)), ["a.csv"]);
    assert!(!requests.recv().unwrap().contains("authorization"));

    assert_eq!(names(&feed_with(keyless.instance_credentials(true), BUCKET)), ["a.csv"]);
    assert!(requests.try_iter().last().unwrap().contains("Credential=ROLEKEY/"));
}

#[test]
fn a_key_is_never_put_together_from_two_places() {
    let variables = |name: &str| Some(format!("from-{name}"));
    let own = S3Settings::default().access_key_id("id").secret_access_key("secret");
    assert_eq!(own.or_variables(variables).session_token, None);
    let filled = S3Settings::default().or_variables(variables);
    assert_eq!(filled.session_token, Some("from-AWS_SESSION_TOKEN".into()));
}

#[test]
fn bad_settings_are_refused_without_being_quoted() {
    let s3 = S3Settings::default()
        .endpoint("http://me:hunter2@127.0.0.1")
        .secret_access_key("hunter2\n");
    let around = Surroundings { s3, ..Surroundings::default() };
    let refusal =
        |text| Feed::new(&source(text), &Place::default(), &around).unwrap_err().to_string();
    let found = refusal(BUCKET);
    assert!(found.contains("s3.endpoint") && found.contains("s3.secret_access_key"));
    assert!(!found.contains("hunter2"));
    assert!(refusal("file_path = 's3://a b/'").contains("file_path"));
    assert!(refusal("file_path = 's3://a/in'\nmove_when_done = 'done'").contains("s3://a/"));
}
