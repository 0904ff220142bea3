//! A blocking face for the S3 client, which keeps its keys to itself.

use std::io;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};
use std::time::Duration;

use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::client::{HttpClient, HttpConnector};
use object_store::{ClientOptions, RetryConfig};
use regather_record::{BoxError, Mistakes, Place};
use tokio::runtime::Runtime;

use super::request::Requester;
use crate::S3Settings;

const DEFAULT_REGION: &str = "us-east-1";
const DEFAULT_RETRIES: usize = 5;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a server may stay silent. A whole download has no limit.
const READ_TIMEOUT: Duration = Duration::from_secs(60);

/// The clients in use. Each holds several descriptors, so the sources of one bucket share one.
static CLIENTS: Mutex<Vec<Weak<Client>>> = Mutex::new(Vec::new());

pub(super) struct Client {
    bucket: String,
    settings: S3Settings,
    /// Made at the first request.
    session: OnceLock<Result<(Session, Runtime), String>>,
}

/// The two ways to send requests, which share their connections and credentials.
pub(super) struct Session {
    pub(super) store: AmazonS3,
    pub(super) requester: Requester,
}

impl Client {
    pub(super) fn get_or_create(
        bucket: &str,
        settings: &S3Settings,
    ) -> Result<Arc<Client>, Mistakes> {
        check(settings).or_ok(())?;
        let mut clients = CLIENTS.lock().unwrap_or_else(PoisonError::into_inner);
        clients.retain(|client| client.strong_count() > 0);
        let mut live_clients = clients.iter().filter_map(Weak::upgrade);
        if let Some(client) =
            live_clients.find(|client| client.bucket == bucket && client.settings == *settings)
        {
            return Ok(client);
        }
        let client = Arc::new(Client {
            bucket: bucket.to_owned(),
            settings: settings.clone(),
            session: OnceLock::new(),
        });
        clients.push(Arc::downgrade(&client));
        Ok(client)
    }

    /// Runs requests on a thread of their own, as Tokio refuses to block inside a host's runtime.
    pub(super) fn run<T: Send>(
        &self,
        requests: impl AsyncFnOnce(&Session) -> Result<T, BoxError> + Send,
    ) -> io::Result<T> {
        let on_thread = || {
            let started =
                self.session.get_or_init(|| self.start().map_err(|error| self.tell(&*error)));
            let (session, runtime) =
                started.as_ref().map_err(|why| io::Error::other(why.clone()))?;
            runtime.block_on(requests(session)).map_err(|error| {
                let kind = match error.downcast_ref() {
                    Some(object_store::Error::NotFound { .. }) => io::ErrorKind::NotFound,
                    _ => io::ErrorKind::Other,
                };
                io::Error::new(kind, self.tell(&*error))
            })
        };
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().spawn_scoped(scope, on_thread)?;
            thread.join().unwrap_or_else(|_| Err(io::Error::other("the S3 client failed")))
        })
    }

    fn start(&self) -> Result<(Session, Runtime), BoxError> {
        let settings = &self.settings;
        let max_retries = settings.max_retries.unwrap_or(DEFAULT_RETRIES);
        let is_anonymous = settings.anonymous == Some(true);
        let region = settings.region.as_deref().unwrap_or(DEFAULT_REGION);
        let endpoint = match &settings.endpoint {
            Some(url) => reqwest::Url::parse(url)?.as_str().trim_end_matches('/').to_owned(),
            None => format!("https://s3.{region}.amazonaws.com"),
        };
        let http = HttpClient::new(http_client(settings)?);
        let mut builder = AmazonS3Builder::new()
            .with_bucket_name(&self.bucket)
            .with_region(region)
            .with_endpoint(&endpoint)
            .with_retry(RetryConfig { max_retries, ..RetryConfig::default() })
            .with_skip_signature(is_anonymous)
            .with_http_connector(Connector(http.clone()));
        if let Some(endpoint) = &settings.metadata_endpoint {
            builder = builder.with_metadata_endpoint(endpoint.trim_end_matches('/'));
        }
        if let (Some(id), Some(secret)) = (&settings.access_key_id, &settings.secret_access_key) {
            builder = builder.with_access_key_id(&id.0).with_secret_access_key(&secret.0);
        } else if is_anonymous {
            // They sign nothing, but leave the client no reason to look for keys elsewhere.
            builder = builder.with_access_key_id("").with_secret_access_key("");
        } else if settings.instance_credentials != Some(true) {
            return Err(NO_KEYS.into());
        }
        if let Some(token) = &settings.session_token {
            builder = builder.with_token(&token.0);
        }
        let store = builder.build()?;
        let requester = Requester {
            http,
            credentials: (!is_anonymous).then(|| store.credentials().clone()),
            endpoint,
            bucket: self.bucket.clone(),
            region: region.to_owned(),
            max_retries,
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok((Session { store, requester }, runtime))
    }

    /// An error and its causes, without the keys that a server may have quoted back.
    fn tell(&self, error: &dyn std::error::Error) -> String {
        let mut text = String::new();
        for cause in std::iter::successors(Some(error), |error| error.source()) {
            let cause = shorten(&cause.to_string());
            if !text.contains(&cause) {
                text = if text.is_empty() { cause } else { format!("{text}: {cause}") };
            }
        }
        let secrets = keys(&self.settings).into_iter().filter_map(|(_, secret)| secret);
        secrets.fold(text, |text, secret| text.replace(secret, "(hidden)"))
    }
}

impl Drop for Client {
    /// Dropping a runtime blocks, which panics inside a host's.
    fn drop(&mut self) {
        if let Some(Ok((_, runtime))) = self.session.take() {
            runtime.shutdown_background();
        }
    }
}

const NO_KEYS: &str = "S3 needs `access_key_id` and `secret_access_key`, or else \
                       `instance_credentials` or `anonymous`, in `[s3]`";

/// Cuts a server's XML answer down to its code and message. The rest repeats the signed request.
fn shorten(text: &str) -> String {
    let Some(start) = text.find("<?xml").or_else(|| text.find("<Error")) else {
        return text.to_owned();
    };
    let element = |name| text.split_once(&format!("<{name}>"))?.1.split('<').next();
    let parts: Vec<_> = ["Code", "Message"].into_iter().filter_map(element).collect();
    format!("{}{}", &text[..start], parts.join(": "))
}

fn keys(settings: &S3Settings) -> [(&'static str, Option<&str>); 3] {
    [
        ("session_token", &settings.session_token),
        ("secret_access_key", &settings.secret_access_key),
        ("access_key_id", &settings.access_key_id),
    ]
    .map(|(name, secret)| (name, secret.as_ref().map(|secret| secret.0.as_str())))
}

pub(super) fn is_plain_name(name: &str) -> bool {
    !name.is_empty()
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

/// Missing keys are no mistake yet: commands that read no files must work without them.
fn check(settings: &S3Settings) -> Mistakes {
    let mut mistakes = Mistakes::default();
    let mut refuse = |setting: &str, problem: &str| {
        mistakes.add(Place::new(["s3", setting]), format!("`{setting}` {problem}"));
    };
    let is_usable = |url: reqwest::Url| {
        matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && url.password().is_none()
    };
    let urls =
        [("endpoint", &settings.endpoint), ("metadata_endpoint", &settings.metadata_endpoint)];
    for (setting, url) in urls {
        if url.as_ref().is_some_and(|url| !reqwest::Url::parse(url).is_ok_and(is_usable)) {
            refuse(setting, "must be an `https://` or `http://` URL with no user or password");
        }
    }
    if settings.proxy.as_ref().is_some_and(|url| reqwest::Proxy::all(&url.0).is_err()) {
        refuse("proxy", "must be a URL");
    }
    if settings.region.as_ref().is_some_and(|region| !is_plain_name(region)) {
        refuse("region", "must be a name such as `eu-west-2`");
    }
    for (setting, key) in keys(settings) {
        if key.is_some_and(|key| key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()))
        {
            refuse(setting, "is empty, or holds a space or another character that no key has");
        }
    }
    mistakes
}

/// The library's own client would take a proxy from the environment, and would need a choice of
/// cryptography that holds for the whole of the host's process.
fn http_client(settings: &S3Settings) -> Result<reqwest::Client, BoxError> {
    let mut roots = rustls::RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    #[allow(deprecated, reason = "only for lacking post-quantum key exchange")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = rustls::ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    let builder = reqwest::Client::builder()
        .tls_backend_preconfigured(tls)
        .connect_timeout(CONNECT_TIMEOUT)
        .read_timeout(READ_TIMEOUT)
        .no_proxy()
        // A host may have turned these on, and they would alter an object's bytes.
        .no_gzip()
        .no_brotli()
        .no_zstd()
        .no_deflate();
    let Some(proxy) = &settings.proxy else { return Ok(builder.build()?) };
    let metadata_service = reqwest::NoProxy::from_string("169.254.169.254");
    Ok(builder.proxy(reqwest::Proxy::all(&proxy.0)?.no_proxy(metadata_service)).build()?)
}

#[derive(Debug)]
struct Connector(HttpClient);

impl HttpConnector for Connector {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(self.0.clone())
    }
}
