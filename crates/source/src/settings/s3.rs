//! How to reach S3.

use std::fmt;

use regather_record::settings::{Setting, Settings, serde_json, toml};
use regather_record::{Mistakes, Place};
use serde::{Deserialize, Serialize, Serializer};

regather_record::settings! {
    /// How to reach S3, or a server that speaks its protocol.
    pub struct S3Settings {
        /// The server's URL. The default is `AWS_ENDPOINT_URL`, else Amazon's for the region.
        endpoint: String,
        /// The bucket's region. The default is `AWS_REGION`, else `us-east-1`.
        region: String,
        /// The ID of the access key. The default is `AWS_ACCESS_KEY_ID`.
        access_key_id: Secret,
        /// The secret of the access key. The default is `AWS_SECRET_ACCESS_KEY`.
        secret_access_key: Secret,
        /// The token that goes with a temporary key. The default is `AWS_SESSION_TOKEN`.
        session_token: Secret,
        /// Without keys, asks the EC2 instance's metadata service for them. Off by default.
        instance_credentials: bool,
        /// The URL of that service. The default is Amazon's link-local address.
        metadata_endpoint: String,
        /// Reads a public bucket without keys. Off by default.
        anonymous: bool,
        /// The URL of an HTTP proxy to go through. There is none by default.
        proxy: Secret,
        /// How many times a failed request is tried again. The default is 5.
        max_retries: usize,
    }
}

impl S3Settings {
    /// Fills the settings that are left out from the usual `AWS_` variables, as `resolve` gives
    /// them. The three parts of a key come from one place or the other, never from both.
    ///
    /// ```
    /// use regather_source::S3Settings;
    ///
    /// let resolve = |name: &str| (name == "AWS_REGION").then(|| "eu-west-2".to_owned());
    /// assert_eq!(S3Settings::default().or_variables(resolve).region.unwrap(), "eu-west-2");
    /// ```
    #[must_use]
    pub fn or_variables(mut self, resolve: impl Fn(&str) -> Option<String>) -> S3Settings {
        let variable = |name| resolve(name).filter(|value| !value.is_empty());
        let mut defaults = S3Settings {
            endpoint: variable("AWS_ENDPOINT_URL_S3").or_else(|| variable("AWS_ENDPOINT_URL")),
            region: variable("AWS_REGION").or_else(|| variable("AWS_DEFAULT_REGION")),
            ..S3Settings::default()
        };
        let wants_no_keys = self.anonymous == Some(true) || self.instance_credentials == Some(true);
        if self.secret_access_key.is_none() && !wants_no_keys {
            defaults.access_key_id = variable("AWS_ACCESS_KEY_ID").map(Secret);
            defaults.secret_access_key = variable("AWS_SECRET_ACCESS_KEY").map(Secret);
            defaults.session_token = variable("AWS_SESSION_TOKEN").map(Secret);
        }
        self.inherit(&defaults);
        self
    }
}

/// A key or token. `Debug` and serialization both leave its text out.
#[derive(Clone, PartialEq, Eq, Deserialize)]
pub struct Secret(pub(crate) String);

impl Secret {
    /// The text itself, which must be shown to nobody.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

const HIDDEN: &str = "(hidden)";

impl<T: Into<String>> From<T> for Secret {
    fn from(text: T) -> Secret {
        Secret(text.into())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(HIDDEN)
    }
}

impl Serialize for Secret {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(HIDDEN)
    }
}

impl Setting for Secret {
    fn read(value: &toml::Value, place: &Place, mistakes: &mut Mistakes) -> Option<Self> {
        String::read(value, place, mistakes).map(Secret)
    }

    fn schema() -> serde_json::Value {
        String::schema()
    }
}
