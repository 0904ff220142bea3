//! The addresses and connection settings in a PostgreSQL URL.

use std::fmt;
use std::net::IpAddr;
use std::path::Path;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use postgres::Config;
use postgres::config::Host;

use super::tls::TlsSettings;
use crate::UrlError;

const DEFAULT_PORT: u16 = 5432;

const FORM: &str = "expected `postgres://USER:PASSWORD@HOST:PORT/NAME?SETTING=VALUE`, with known \
                    settings and with special characters percent-encoded";

#[derive(Clone)]
pub(crate) struct Server {
    /// The settings that all endpoints share. It has no host, address or port.
    pub(super) config: Config,
    /// At least one, in the order of the URL.
    pub(super) endpoints: Vec<Endpoint>,
    pub(super) tls: TlsSettings,
}

/// One entry of the URL's list of hosts.
#[derive(Clone, Debug)]
pub(super) struct Endpoint {
    pub(super) target: Target,
    pub(super) port: u16,
}

#[derive(Clone, Debug)]
pub(super) enum Target {
    /// A `host` to be resolved.
    Name(String),
    /// A `hostaddr`, and the `host` that its certificate must name.
    Address { address: IpAddr, name: Option<String> },
    /// The directory of a Unix socket.
    #[cfg(unix)]
    Socket(std::path::PathBuf),
}

/// The `NAME=VALUE` pairs of a URL's query, percent-encoded.
pub(super) struct Query<'a>(Vec<&'a str>);

impl Query<'_> {
    /// Removes every pair with this `name`, and returns the last value unless it is empty.
    pub(super) fn remove_value(&mut self, name: &str) -> Option<String> {
        let mut last_value = None;
        self.0.retain(|pair| match pair.split_once('=') {
            Some((key, value)) if key == name => {
                last_value = Some(percent_decode_str(value).decode_utf8_lossy().into_owned());
                false
            }
            _ => true,
        });
        last_value.filter(|value| !value.is_empty())
    }

    fn parse_config(&self, address: &str) -> Result<Config, UrlError> {
        let url = format!("postgres:{address}?{}", self.0.join("&"));
        // The driver's message can quote a part of the password.
        url.parse().map_err(|_| UrlError(FORM.into()))
    }
}

impl Server {
    /// Parses what follows `postgres:`. Relative paths start at `base`.
    pub(crate) fn new(rest: &str, base: &Path) -> Result<Server, UrlError> {
        // The tail of such a password would be read as a host, and shown in messages.
        let before_host = rest.split_once('@').map_or("", |(before, _)| before);
        if rest.matches('@').count() > 1 || before_host.contains("password=") {
            return Err(UrlError("write an `@` in a user name or password as `%40`".into()));
        }
        let Some(authority) = rest.strip_prefix("//") else { return Err(UrlError(FORM.into())) };
        let (credentials, location) =
            authority.split_at(authority.find('@').map_or(0, |offset| offset + 1));
        let (location, query) = location.split_once('?').unwrap_or((location, ""));
        let mut query = Query(query.split('&').filter(|pair| !pair.is_empty()).collect());
        // The driver does not know the TLS settings, so they are removed first.
        let tls = TlsSettings::from_query(&mut query, base)?;
        let endpoints =
            list_endpoints(&query.parse_config(&format!("//{credentials}{location}"))?)?;

        for name in ["host", "hostaddr", "port"] {
            query.remove_value(name);
        }
        let path = location.find('/').map_or("", |offset| &location[offset..]);
        let mut config = query.parse_config(&format!("//{credentials}{path}"))?;
        tls.check_negotiation(config.get_ssl_negotiation())?;
        apply_defaults(&mut config);
        Ok(Server { config, endpoints, tls })
    }
}

fn list_endpoints(config: &Config) -> Result<Vec<Endpoint>, UrlError> {
    let (hosts, addresses, ports) =
        (config.get_hosts(), config.get_hostaddrs(), config.get_ports());
    let count = hosts.len().max(addresses.len());
    let is_complete = |length: usize| length == 0 || length == count;
    if !is_complete(hosts.len())
        || !is_complete(addresses.len())
        || !(ports.len() == 1 || is_complete(ports.len()))
    {
        let message =
            "each host needs one `hostaddr` and one `port`; a single port serves all hosts";
        return Err(UrlError(message.into()));
    }
    let mut endpoints = Vec::new();
    for index in 0..count {
        let name = match hosts.get(index) {
            Some(Host::Tcp(name)) if !name.is_empty() => Some(name.clone()),
            _ => None,
        };
        let target = match (addresses.get(index), name, hosts.get(index)) {
            (Some(&address), name, _) => Target::Address { address, name },
            (None, Some(name), _) => Target::Name(name),
            #[cfg(unix)]
            (None, None, Some(Host::Unix(directory))) => Target::Socket(directory.clone()),
            (None, None, _) => continue,
        };
        let port = ports.get(index).or(ports.first()).copied().unwrap_or(DEFAULT_PORT);
        endpoints.push(Endpoint { target, port });
    }
    if endpoints.is_empty() {
        return Err(UrlError(FORM.into()));
    }
    Ok(endpoints)
}

fn apply_defaults(config: &mut Config) {
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(Duration::from_secs(30));
    }
    if config.get_application_name().is_none() {
        config.application_name("regather");
    }
    // So that a server that vanishes is noticed in minutes, not hours.
    config.keepalives_idle(config.get_keepalives_idle().min(Duration::from_secs(60)));
    if config.get_keepalives_interval().is_none() {
        config.keepalives_interval(Duration::from_secs(10));
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.target {
            Target::Name(name) | Target::Address { name: Some(name), .. } => name.fmt(formatter)?,
            Target::Address { address, name: None } => address.fmt(formatter)?,
            #[cfg(unix)]
            Target::Socket(directory) => directory.display().fmt(formatter)?,
        }
        write!(formatter, ":{}", self.port)
    }
}

impl fmt::Display for Server {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let endpoint = self.endpoints.first().map_or_default(Endpoint::to_string);
        let name = self.config.get_dbname().or(self.config.get_user()).unwrap_or_default();
        write!(formatter, "postgres://{endpoint}/{name}")
    }
}
