//! A small web service that takes uploads, and serves objects and findings.
//!
//!     cargo run -p regather --example service
//!     curl --data-binary @tags.csv http://127.0.0.1:3000/registers/engineering/tags.csv
//!     curl http://127.0.0.1:3000/tags/P-101
//!     curl http://127.0.0.1:3000/findings

#![allow(clippy::print_stdout, reason = "an example says where it listens")]

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use regather::{BoxError, Category, Finding, Id, Object, Pipeline, Register, Summary};
use tokio::net::TcpListener;

type Shared = State<Arc<Pipeline>>;
type Reply<T> = Result<Json<T>, (StatusCode, String)>;

fn service() -> regather::Result<Router> {
    let pipeline = Pipeline::builder()
        .register(Register::primary("engineering", Category::Tag).id(Id::column("Tag")).priority(2))
        .register(Register::secondary("site", Category::Tag).id(Id::column("Tag")).priority(1))
        .in_memory()
        .build()?;
    Ok(Router::new()
        .route("/registers/{register}/{file}", post(upload))
        .route("/tags/{id}", get(tag))
        .route("/findings", get(findings))
        .layer(DefaultBodyLimit::max(100 << 20))
        .with_state(Arc::new(pipeline)))
}

/// Regather's calls block, so they run off the async threads. Uploads that overlap take turns.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> regather::Result<T> + Send + 'static,
) -> Reply<T> {
    match tokio::task::spawn_blocking(work).await {
        Ok(Ok(done)) => Ok(Json(done)),
        Ok(Err(error)) if error.is_mistake() => Err((StatusCode::BAD_REQUEST, error.to_string())),
        Ok(Err(error)) => Err((StatusCode::INTERNAL_SERVER_ERROR, error.to_string())),
        Err(panic) => Err((StatusCode::INTERNAL_SERVER_ERROR, panic.to_string())),
    }
}

async fn upload(
    State(pipeline): Shared,
    Path((register, file)): Path<(String, String)>,
    body: Bytes,
) -> Reply<Summary> {
    blocking(move || pipeline.deliver(&register, &file, body)).await
}

async fn tag(State(pipeline): Shared, Path(id): Path<String>) -> Reply<Object> {
    let Json(found) = blocking(move || pipeline.snapshot()?.get(Category::Tag, &id)).await?;
    found.map(Json).ok_or((StatusCode::NOT_FOUND, "no such tag".to_owned()))
}

async fn findings(State(pipeline): Shared) -> Reply<Vec<Finding>> {
    blocking(move || pipeline.snapshot()?.findings(None)?.collect()).await
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let listener = TcpListener::bind("127.0.0.1:3000").await?;
    println!("listening on http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, service()?).await?)
}

#[test]
fn an_upload_is_served_with_its_findings() {
    use std::io::{Read, Write};

    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap();
    runtime.spawn(async { axum::serve(listener, service().unwrap()).await });
    let ask = |request: &str, body: &str| {
        let (mut stream, mut reply) =
            (std::net::TcpStream::connect(address).unwrap(), String::new());
        write!(stream, "{request} HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}", body.len())
            .unwrap();
        stream.read_to_string(&mut reply).unwrap();
        reply
    };

    assert!(
        ask("POST /registers/engineering/a.csv", "Tag,Make\nP-1,Halvern\n")
            .contains(r#""added":1"#)
    );
    assert!(
        ask("POST /registers/site/b.csv", "Tag,Make\nP-1,Norlund\nP-9,x\n")
            .contains(r#""changed":1"#)
    );
    assert!(ask("GET /tags/p-1", "").ends_with(r#""id":"P-1","attributes":{"Make":"Norlund"}}"#));
    assert!(ask("GET /findings", "").contains(r#""code":"orphan-record""#));
    assert!(ask("GET /tags/P-9", "").contains("404 Not Found"));
    assert!(ask("POST /registers/sitte/c.csv", "Tag\n").contains("did you mean `site`?"));
}
