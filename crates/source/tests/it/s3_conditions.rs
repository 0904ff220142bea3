//! Conditional deletes and moves, and unusual keys, against the scripted server.

use regather_source::SourceError;

use crate::s3::feed_with;
use crate::s3_faults::{answer, listing, serve, whole};
use crate::support::names;

const DELETE: &str = "file_path = 's3://bucket'\ndelete_when_done = true";
const MOVE: &str = "file_path = 's3://bucket'\nmove_when_done = 's3://bucket/done'";

/// Reads `a.csv` and disposes of it. The server reports it unchanged, and then sends `responses`.
/// Returns the outcome, and the requests that got those responses.
fn dispose(settings: &str, responses: Vec<String>) -> (Result<bool, SourceError>, Vec<String>) {
    let reading = vec![listing(), whole("200 OK", "Tag\nP-1\n"), found(), found()];
    let reading_count = reading.len();
    let (s3, requests) = serve([reading, responses].concat());
    let feed = feed_with(s3.max_retries(0_usize), settings);
    let file = &feed.list().unwrap()[0];
    let outcome = feed.dispose(file, &file.fingerprint().unwrap());
    (outcome, requests.try_iter().skip(reading_count).collect())
}

fn found() -> String {
    answer("200 OK", "", 8, "")
}

fn not_found() -> String {
    whole("404 Not Found", "")
}

fn precondition_failed() -> String {
    whole("412 Precondition Failed", "")
}

fn copied() -> String {
    whole("200 OK", "<CopyObjectResult></CopyObjectResult>")
}

fn deleted() -> String {
    whole("204 No Content", "")
}

fn assert_request(request: &str, start: &str, headers: &[&str]) {
    assert!(request.starts_with(start), "{request}");
    for header in headers {
        assert!(request.lines().any(|line| line == *header), "{header} in {request}");
    }
}

#[test]
fn an_upload_before_the_delete_stays() {
    let (outcome, requests) = dispose(DELETE, vec![precondition_failed()]);
    assert_eq!(outcome, Ok(false));
    assert_request(&requests[0], "DELETE /bucket/a.csv ", &["if-match: \"v1\""]);
}

#[test]
fn a_server_without_conditional_deletes_still_deletes() {
    let (outcome, requests) = dispose(DELETE, vec![whole("501 Not Implemented", ""), deleted()]);
    assert_eq!(outcome, Ok(true));
    assert!(!requests[1].contains("if-match"));
}

#[test]
fn an_upload_before_the_copy_is_not_moved() {
    let (outcome, requests) = dispose(MOVE, vec![not_found(), precondition_failed(), not_found()]);
    assert_eq!(outcome, Ok(false));
    let headers = [
        "x-amz-copy-source: bucket/a.csv",
        "x-amz-copy-source-if-match: \"v1\"",
        "if-none-match: *",
    ];
    assert_request(&requests[1], "PUT /bucket/done/a.csv ", &headers);
}

#[test]
fn an_upload_after_the_copy_stays() {
    let (outcome, requests) = dispose(MOVE, vec![not_found(), copied(), precondition_failed()]);
    assert_eq!(outcome, Ok(false));
    assert_request(&requests[2], "DELETE /bucket/a.csv ", &["if-match: \"v1\""]);
}

#[test]
fn a_move_takes_the_next_name_if_another_writer_took_the_first() {
    let responses =
        vec![not_found(), precondition_failed(), found(), not_found(), copied(), deleted()];
    let (outcome, requests) = dispose(MOVE, responses);
    assert_eq!(outcome, Ok(true));
    assert_request(&requests[4], "PUT /bucket/done/a%20%282%29.csv ", &[]);
}

#[test]
fn a_copy_that_fails_with_status_200_deletes_nothing() {
    let failure = whole("200 OK", "<Error><Code>InternalError</Code></Error>");
    let (outcome, requests) = dispose(MOVE, vec![not_found(), failure, deleted()]);
    assert!(outcome.unwrap_err().to_string().contains("InternalError"));
    assert_eq!(requests.len(), 2);
}

#[test]
fn directory_markers_and_keys_that_are_not_paths_are_skipped() {
    let keys =
        ["a//b.csv", "/c.csv", "v1.2/", "d.csv/", "../e.csv", "f&#1;.csv", "v1.2/R&amp;D.csv"];
    let contents = keys.map(|key| format!("<Contents><Key>{key}</Key><Size>1</Size></Contents>"));
    let body = format!("<ListBucketResult>{}</ListBucketResult>", contents.concat());
    let (s3, _requests) = serve(vec![whole("200 OK", &body)]);
    assert_eq!(names(&feed_with(s3, "file_name = 's3://bucket/**'")), ["v1.2/R&D.csv"]);
}

#[test]
fn a_response_that_is_not_a_listing_is_an_error() {
    let (s3, _requests) = serve(vec![whole("200 OK", "<html></html>")]);
    assert!(feed_with(s3, DELETE).list().is_err());
}
