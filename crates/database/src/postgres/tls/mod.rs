//! TLS through OpenSSL, with the settings that libpq has.

mod connector;
mod context;
mod host_name;

use std::path::{Path, PathBuf};

pub(super) use connector::{HandshakeError, TlsConnector};
use postgres::config::SslNegotiation;

use super::server::Query;
use crate::UrlError;

/// Whether a connection uses TLS.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Encryption {
    Disable,
    /// Only if the server rejects an unencrypted connection.
    Allow,
    /// Unless the server does not offer it or rejects it.
    Prefer,
    Require,
}

/// What is checked of the server's certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verification {
    None,
    Chain,
    ChainAndHostName,
}

/// It has no `Debug`, because it contains a password.
#[derive(Clone)]
pub(super) struct TlsSettings {
    pub(super) encryption: Encryption,
    pub(super) verification: Verification,
    /// `sslrootcert`, or `None` for the system's authorities.
    authorities_path: Option<PathBuf>,
    /// `sslcrl`.
    revocation_list_path: Option<PathBuf>,
    /// `sslcert`.
    certificate_path: Option<PathBuf>,
    /// `sslkey`.
    key_path: Option<PathBuf>,
    /// `sslpassword`.
    key_password: Option<String>,
}

impl TlsSettings {
    /// Removes the TLS settings from `query`. Relative paths start at `base`.
    pub(super) fn from_query(query: &mut Query<'_>, base: &Path) -> Result<TlsSettings, UrlError> {
        let mode = query.remove_value("sslmode");
        let authorities = query.remove_value("sslrootcert");
        let (encryption, verification) = parse_mode(mode.as_deref(), authorities.is_some())?;
        let uses_system_authorities = authorities.as_deref() == Some("system");
        if uses_system_authorities && verification != Verification::ChainAndHostName {
            let message = "`sslrootcert=system` needs `sslmode=verify-full`, because anyone can \
                           get a certificate from a public authority";
            return Err(UrlError(message.into()));
        }
        let to_path = |path: String| base.join(path);
        let settings = TlsSettings {
            encryption,
            verification,
            authorities_path: authorities.filter(|_| !uses_system_authorities).map(to_path),
            revocation_list_path: query.remove_value("sslcrl").map(to_path),
            certificate_path: query.remove_value("sslcert").map(to_path),
            key_path: query.remove_value("sslkey").map(to_path),
            key_password: query.remove_value("sslpassword"),
        };
        if settings.revocation_list_path.is_some()
            && verification == Verification::None
            && encryption != Encryption::Disable
        {
            let message = "`sslcrl` has no effect unless the certificate is verified; set \
                           `sslrootcert` or `sslmode=verify-full`";
            return Err(UrlError(message.into()));
        }
        Ok(settings)
    }

    pub(super) fn check_negotiation(&self, negotiation: SslNegotiation) -> Result<(), UrlError> {
        if negotiation == SslNegotiation::Direct && self.encryption != Encryption::Require {
            let message = "`sslnegotiation=direct` needs an `sslmode` of require, verify-ca or \
                           verify-full";
            return Err(UrlError(message.into()));
        }
        Ok(())
    }
}

fn parse_mode(
    mode: Option<&str>,
    has_authorities: bool,
) -> Result<(Encryption, Verification), UrlError> {
    let implied = if has_authorities { Verification::Chain } else { Verification::None };
    let default_mode = if has_authorities { "verify-full" } else { "prefer" };
    match mode.unwrap_or(default_mode) {
        "disable" => Ok((Encryption::Disable, Verification::None)),
        "allow" => Ok((Encryption::Allow, implied)),
        "prefer" => Ok((Encryption::Prefer, implied)),
        "require" => Ok((Encryption::Require, implied)),
        "verify-ca" => Ok((Encryption::Require, Verification::Chain)),
        "verify-full" => Ok((Encryption::Require, Verification::ChainAndHostName)),
        _ => {
            let modes = "disable, allow, prefer, require, verify-ca or verify-full";
            Err(UrlError(format!("`sslmode` is one of {modes}")))
        }
    }
}
