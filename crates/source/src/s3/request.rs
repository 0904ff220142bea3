//! Signed requests for what `object_store` lacks: conditional deletes and copies, and listings
//! whose keys are not normalized.

use std::time::Duration;

use object_store::aws::{AwsAuthorizer, AwsCredentialProvider};
use object_store::client::{HttpClient, HttpRequest, HttpRequestBody};
use object_store::path::Path as Key;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regather_record::BoxError;
use reqwest::{Method, StatusCode};

use super::listing::{ListedObject, parse_page};

/// Signature version 4 leaves only these characters unescaped, and the slashes of a path.
const QUERY_ESCAPES: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const PATH_ESCAPES: &AsciiSet = &QUERY_ESCAPES.remove(b'/');

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const MAX_BACKOFF: Duration = Duration::from_secs(15);

type Header = (&'static str, String);

/// Sends requests about one bucket.
pub(super) struct Requester {
    pub(super) http: HttpClient,
    /// `None` for anonymous requests.
    pub(super) credentials: Option<AwsCredentialProvider>,
    /// Without a final slash.
    pub(super) endpoint: String,
    pub(super) bucket: String,
    pub(super) region: String,
    pub(super) max_retries: usize,
}

struct Response {
    status: StatusCode,
    body: String,
}

impl Response {
    /// A copy that fails after it has started reports the error with status 200.
    fn is_success(&self) -> bool {
        self.status.is_success() && !self.body.contains("<Error>")
    }

    fn is_transient_error(&self) -> bool {
        match self.status {
            StatusCode::NOT_IMPLEMENTED => false,
            StatusCode::REQUEST_TIMEOUT | StatusCode::CONFLICT | StatusCode::TOO_MANY_REQUESTS => {
                true
            }
            status if status.is_success() => !self.is_success(),
            status => status.is_server_error(),
        }
    }

    /// Whether the request took effect; `false` if a condition failed or the object is gone.
    fn into_outcome(self) -> Result<bool, BoxError> {
        match self.status {
            StatusCode::PRECONDITION_FAILED | StatusCode::NOT_FOUND => Ok(false),
            _ => self.into_body().map(|_| true),
        }
    }

    fn into_body(self) -> Result<String, BoxError> {
        if self.is_success() {
            Ok(self.body)
        } else {
            Err(format!("the server answered {}: {}", self.status, self.body).into())
        }
    }
}

impl Requester {
    /// The objects whose keys start with `prefix`.
    pub(super) async fn list_objects(
        &self,
        prefix: &str,
        is_recursive: bool,
    ) -> Result<Vec<ListedObject>, BoxError> {
        let mut objects = Vec::new();
        let mut token = None;
        loop {
            let mut query = String::from("?list-type=2");
            let parameters = [
                ("continuation-token", token.as_deref()),
                ("delimiter", (!is_recursive).then_some("/")),
                ("prefix", (!prefix.is_empty()).then_some(prefix)),
            ];
            for (name, value) in parameters {
                if let Some(value) = value {
                    query += &format!("&{name}={}", utf8_percent_encode(value, QUERY_ESCAPES));
                }
            }
            let response = self.send(Method::GET, &format!("{}{query}", self.bucket), &[]).await?;
            let page = parse_page(&response.into_body()?)?;
            objects.extend(page.objects);
            token = page.continuation_token;
            if token.is_none() {
                return Ok(objects);
            }
        }
    }

    /// Deletes `key` if it has this ETag, and returns whether it did.
    pub(super) async fn delete_object(
        &self,
        key: &Key,
        etag: Option<&str>,
    ) -> Result<bool, BoxError> {
        let condition = etag.map(|etag| ("if-match", format!("\"{etag}\"")));
        self.send_conditionally(Method::DELETE, key, Vec::new(), condition).await?.into_outcome()
    }

    /// Copies `from`, with its metadata and tags, if it has this ETag and `to` does not exist.
    /// Returns whether it did.
    pub(super) async fn copy_object(
        &self,
        from: &Key,
        to: &Key,
        etag: Option<&str>,
    ) -> Result<bool, BoxError> {
        let mut headers =
            vec![("x-amz-copy-source", self.encode_path(from)), ("content-length", "0".to_owned())];
        headers.extend(etag.map(|etag| ("x-amz-copy-source-if-match", format!("\"{etag}\""))));
        let condition = Some(("if-none-match", "*".to_owned()));
        self.send_conditionally(Method::PUT, to, headers, condition).await?.into_outcome()
    }

    fn encode_path(&self, key: &Key) -> String {
        format!("{}/{}", self.bucket, utf8_percent_encode(key.as_ref(), PATH_ESCAPES))
    }

    /// Omits `condition` if the server does not implement it. The caller has just checked it.
    async fn send_conditionally(
        &self,
        method: Method,
        key: &Key,
        mut headers: Vec<Header>,
        condition: Option<Header>,
    ) -> Result<Response, BoxError> {
        let path = self.encode_path(key);
        if let Some(condition) = condition {
            headers.push(condition);
            let response = self.send(method.clone(), &path, &headers).await?;
            if response.status != StatusCode::NOT_IMPLEMENTED {
                return Ok(response);
            }
            headers.pop();
        }
        self.send(method, &path, &headers).await
    }

    async fn send(
        &self,
        method: Method,
        path: &str,
        headers: &[Header],
    ) -> Result<Response, BoxError> {
        let mut backoff = FIRST_BACKOFF;
        let mut retries_left = self.max_retries;
        loop {
            let request = self.build_request(method.clone(), path, headers).await?;
            let response = self.execute(request).await;
            if retries_left == 0
                || response.as_ref().is_ok_and(|response| !response.is_transient_error())
            {
                return response;
            }
            tokio::time::sleep(backoff).await;
            backoff = MAX_BACKOFF.min(2 * backoff);
            retries_left -= 1;
        }
    }

    async fn build_request(
        &self,
        method: Method,
        path: &str,
        headers: &[Header],
    ) -> Result<HttpRequest, BoxError> {
        let mut request = HttpRequest::new(HttpRequestBody::empty());
        *request.method_mut() = method;
        *request.uri_mut() = format!("{}/{path}", self.endpoint).parse()?;
        for (name, value) in headers {
            request.headers_mut().insert(*name, value.parse()?);
        }
        if let Some(provider) = &self.credentials {
            let credential = provider.get_credential().await?;
            AwsAuthorizer::new(&credential, "s3", &self.region)
                .try_authorize(&mut request, None)?;
        }
        Ok(request)
    }

    async fn execute(&self, request: HttpRequest) -> Result<Response, BoxError> {
        let response = self.http.execute(request).await?;
        let status = response.status();
        let body = response.into_body().bytes().await?;
        Ok(Response { status, body: String::from_utf8_lossy(&body).into_owned() })
    }
}
