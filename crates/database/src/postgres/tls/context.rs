//! Loads the authorities, the revocation list and the client certificate into an OpenSSL context.

use std::path::{Path, PathBuf};

use openssl::error::ErrorStack;
use openssl::pkey::{PKey, Private};
use openssl::ssl::{
    SslContext, SslContextBuilder, SslFiletype, SslMethod, SslMode, SslOptions, SslVerifyMode,
    SslVersion,
};
use openssl::x509::store::{X509Lookup, X509StoreBuilderRef};
use openssl::x509::verify::X509VerifyFlags;
use openssl::x509::{X509, X509VerifyResult};

use super::{TlsSettings, Verification};

/// The protocol name with its length, which `sslnegotiation=direct` requires.
const ALPN_PROTOCOLS: &[u8] = b"\x0apostgresql";

#[derive(Debug, thiserror::Error)]
pub(in crate::postgres) enum ContextError {
    #[error("cannot use {} as `{setting}`: {cause}", path.display())]
    File { setting: &'static str, path: PathBuf, cause: String },
    #[error("the system has no trusted authorities{cause}; set `sslrootcert`")]
    NoSystemAuthorities { cause: String },
    #[error("cannot configure OpenSSL: {0}")]
    OpenSsl(#[from] ErrorStack),
}

/// A file that a setting names.
#[derive(Clone, Copy)]
struct SettingFile<'a> {
    setting: &'static str,
    path: &'a Path,
}

impl SettingFile<'_> {
    fn create_error(self, cause: impl ToString) -> ContextError {
        let cause = cause.to_string();
        ContextError::File { setting: self.setting, path: self.path.to_owned(), cause }
    }

    fn read_bytes(self) -> Result<Vec<u8>, ContextError> {
        std::fs::read(self.path).map_err(|error| self.create_error(error))
    }

    fn read_certificates(self) -> Result<Vec<X509>, ContextError> {
        match X509::stack_from_pem(&self.read_bytes()?) {
            Ok(certificates) if !certificates.is_empty() => Ok(certificates),
            _ => Err(self.create_error("it is not a PEM file of certificates")),
        }
    }

    fn read_key(self, password: &str) -> Result<PKey<Private>, ContextError> {
        // The `openssl` crate panics on such a password.
        if password.contains('\0') {
            return Err(self.create_error("`sslpassword` contains a NUL character"));
        }
        let bytes = self.read_bytes()?;
        // Even an empty password keeps OpenSSL from prompting on the terminal.
        PKey::private_key_from_pem_passphrase(&bytes, password.as_bytes())
            .or_else(|_| PKey::private_key_from_der(&bytes))
            .map_err(|_| self.create_error("it has no private key, or needs another `sslpassword`"))
    }
}

impl TlsSettings {
    pub(in crate::postgres) fn create_context(&self) -> Result<SslContext, ContextError> {
        let mut builder = SslContext::builder(SslMethod::tls_client())?;
        builder.set_min_proto_version(Some(SslVersion::TLS1_2))?;
        builder.set_options(SslOptions::NO_COMPRESSION);
        // An asynchronous write may be partial, and may be retried from another buffer.
        builder.set_mode(SslMode::ACCEPT_MOVING_WRITE_BUFFER | SslMode::ENABLE_PARTIAL_WRITE);
        builder.set_read_ahead(true);
        builder.set_alpn_protos(ALPN_PROTOCOLS)?;
        if self.verification != Verification::None {
            builder.set_verify(SslVerifyMode::PEER);
            self.load_authorities(builder.cert_store_mut())?;
            self.load_revocation_list(builder.cert_store_mut())?;
        }
        self.load_client_certificate(&mut builder)?;
        Ok(builder.build())
    }

    fn load_authorities(&self, store: &mut X509StoreBuilderRef) -> Result<(), ContextError> {
        let authorities = match &self.authorities_path {
            Some(path) => SettingFile { setting: "sslrootcert", path }.read_certificates()?,
            None => read_system_authorities()?,
        };
        // An intermediate authority that is listed without its root is trusted by itself.
        let has_issuer = |subject: &X509| {
            authorities.iter().any(|issuer| issuer.issued(subject) == X509VerifyResult::OK)
        };
        if !authorities.iter().all(has_issuer) {
            store.set_flags(X509VerifyFlags::PARTIAL_CHAIN)?;
        }
        for authority in authorities {
            store.add_cert(authority)?;
        }
        Ok(())
    }

    fn load_revocation_list(&self, store: &mut X509StoreBuilderRef) -> Result<(), ContextError> {
        let Some(path) = &self.revocation_list_path else { return Ok(()) };
        let file = SettingFile { setting: "sslcrl", path };
        // The `openssl` crate panics on a path that has a NUL character or is not UTF-8.
        std::fs::metadata(path).map_err(|error| file.create_error(error))?;
        let path = path.to_str().ok_or_else(|| file.create_error("its path is not UTF-8"))?;
        store
            .add_lookup(X509Lookup::file())?
            .load_crl_file(path, SslFiletype::PEM)
            .map_err(|_| file.create_error("it is not a PEM file of revocation lists"))?;
        Ok(store.set_flags(X509VerifyFlags::CRL_CHECK | X509VerifyFlags::CRL_CHECK_ALL)?)
    }

    fn load_client_certificate(&self, builder: &mut SslContextBuilder) -> Result<(), ContextError> {
        let Some(path) = &self.certificate_path else { return Ok(()) };
        let certificate_file = SettingFile { setting: "sslcert", path };
        for (index, certificate) in certificate_file.read_certificates()?.into_iter().enumerate() {
            let result = match index {
                0 => builder.set_certificate(&certificate),
                _ => builder.add_extra_chain_cert(certificate),
            };
            result.map_err(|error| certificate_file.create_error(error))?;
        }
        let key_file =
            SettingFile { setting: "sslkey", path: self.key_path.as_ref().unwrap_or(path) };
        let key = key_file.read_key(self.key_password.as_deref().unwrap_or_default())?;
        builder
            .set_private_key(&key)
            .and_then(|()| builder.check_private_key())
            .map_err(|_| key_file.create_error("it is not the key of `sslcert`"))
    }
}

/// Unlike OpenSSL's default paths, this also finds the stores of macOS and Windows, and lets
/// either of `SSL_CERT_FILE` and `SSL_CERT_DIR` replace the whole store.
fn read_system_authorities() -> Result<Vec<X509>, ContextError> {
    let store = rustls_native_certs::load_native_certs();
    let authorities: Vec<_> =
        store.certs.iter().filter_map(|der| X509::from_der(der).ok()).collect();
    if authorities.is_empty() {
        let cause = store.errors.first().map_or_default(|error| format!(" ({error})"));
        return Err(ContextError::NoSystemAuthorities { cause });
    }
    Ok(authorities)
}
