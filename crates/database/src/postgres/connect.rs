//! Tries each address of a server, with and without TLS in the order that `sslmode` gives.

use std::error::Error;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};

use openssl::ssl::SslContext;
use postgres::config::{LoadBalanceHosts, SslMode, SslNegotiation};
use postgres::error::SqlState;
use postgres::{Client, Config, NoTls};
use regather_record::BoxError;

use super::server::{Endpoint, Server, Target};
use super::tls::{Encryption, HandshakeError, TlsConnector};
use super::with_causes;

/// Returns a client for the first address that accepts the connection.
///
/// # Errors
/// If a file of the TLS settings is unusable, or else with the cause of each failed attempt.
pub(super) fn connect_client(server: &Server) -> Result<Client, BoxError> {
    let mut attempts = Attempts { server, tls_context: None, failures: Vec::new() };
    for endpoint in attempts.apply_load_balancing(server.endpoints.iter().collect()) {
        if let Some(client) = attempts.try_endpoint(endpoint)? {
            return Ok(client);
        }
    }
    match &attempts.failures[..] {
        [(_, cause)] => Err(cause.as_str().into()),
        failures => {
            let lines = failures.iter().map(|(attempt, cause)| format!("{attempt}: {cause}"));
            Err(lines.collect::<Vec<_>>().join("; ").into())
        }
    }
}

struct Attempts<'a> {
    server: &'a Server,
    /// Created on first use, so that a Unix socket needs none of its files.
    tls_context: Option<SslContext>,
    /// A description of each failed attempt, and its cause.
    failures: Vec<(String, String)>,
}

impl Attempts<'_> {
    fn apply_load_balancing<T>(&self, mut items: Vec<T>) -> Vec<T> {
        if self.server.config.get_load_balance_hosts() == LoadBalanceHosts::Random {
            fastrand::shuffle(&mut items);
        }
        items
    }

    fn try_endpoint(&mut self, endpoint: &Endpoint) -> Result<Option<Client>, BoxError> {
        let mut config = self.server.config.clone();
        config.port(endpoint.port);
        let (addresses, host_name): (Vec<IpAddr>, _) = match &endpoint.target {
            // As in libpq, `sslmode` does not apply to a Unix socket.
            #[cfg(unix)]
            Target::Socket(directory) => {
                let result = connect_without_tls(config.host_path(directory));
                return Ok(self.record_result(endpoint.to_string(), result));
            }
            Target::Address { address, name } => (vec![*address], name.as_deref()),
            // The driver would report only its last address's error, which decides no fallback.
            Target::Name(name) => {
                let resolved = (name.as_str(), endpoint.port).to_socket_addrs();
                let resolved = self.record_result(endpoint.to_string(), resolved);
                (
                    resolved.into_iter().flatten().map(|address| address.ip()).collect(),
                    Some(&**name),
                )
            }
        };
        for address in self.apply_load_balancing(addresses) {
            let mut config = config.clone();
            // The driver starts no handshake without a `host`. `TlsConnector` ignores its value.
            config.host(&address.to_string()).hostaddr(address);
            let address = SocketAddr::new(address, endpoint.port);
            if let Some(client) = self.try_address(&config, address, host_name)? {
                return Ok(Some(client));
            }
        }
        Ok(None)
    }

    fn try_address(
        &mut self,
        config: &Config,
        address: SocketAddr,
        host_name: Option<&str>,
    ) -> Result<Option<Client>, BoxError> {
        let modes: &[SslMode] = match self.server.tls.encryption {
            Encryption::Disable => &[SslMode::Disable],
            Encryption::Allow => &[SslMode::Disable, SslMode::Require],
            Encryption::Prefer => &[SslMode::Prefer, SslMode::Disable],
            Encryption::Require => &[SslMode::Require],
        };
        for &mode in modes {
            let (result, has_used_tls) = if mode == SslMode::Disable {
                (connect_without_tls(config), false)
            } else {
                let connector = self.create_connector(host_name)?;
                let result = config.clone().ssl_mode(mode).connect(connector.clone());
                (result, connector.has_started_handshake())
            };
            // A server that offers no TLS has already had its unencrypted attempt.
            let can_fall_back = result.as_ref().is_err_and(is_specific_to_encryption)
                && (mode == SslMode::Disable || has_used_tls);
            let attempt =
                format!("{address} {} TLS", if has_used_tls { "with" } else { "without" });
            let client = self.record_result(attempt, result);
            if !can_fall_back {
                return Ok(client);
            }
        }
        Ok(None)
    }

    fn create_connector(&mut self, host_name: Option<&str>) -> Result<TlsConnector, BoxError> {
        let settings = &self.server.tls;
        let context = match &self.tls_context {
            Some(context) => context,
            None => self.tls_context.insert(settings.create_context()?),
        };
        Ok(TlsConnector::new(context.clone(), host_name, settings.verification))
    }

    fn record_result<T>(
        &mut self,
        attempt: String,
        result: Result<T, impl Error + 'static>,
    ) -> Option<T> {
        result.map_err(|error| self.failures.push((attempt, with_causes(&error)))).ok()
    }
}

fn connect_without_tls(config: &Config) -> Result<Client, postgres::Error> {
    let mut config = config.clone();
    config.ssl_mode(SslMode::Disable).ssl_negotiation(SslNegotiation::Postgres).connect(NoTls)
}

/// Whether the same server may accept the other kind of connection. A certificate that fails
/// verification is no such error, although libpq would then continue unencrypted.
fn is_specific_to_encryption(error: &postgres::Error) -> bool {
    match error.code() {
        // Class 28 covers `pg_hba.conf`. PgBouncer reports its rejections as protocol violations.
        Some(state) => state.code().starts_with("28") || *state == SqlState::PROTOCOL_VIOLATION,
        None => {
            let handshake_error = error.source().and_then(|source| source.downcast_ref());
            matches!(handshake_error, Some(HandshakeError::Protocol(_)))
        }
    }
}
