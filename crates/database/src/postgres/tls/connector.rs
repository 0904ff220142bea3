//! Runs the TLS handshake for the driver.
//!
//! The `postgres-openssl` crate is not used, because it parses the system's authorities for every
//! connection, verified or not, and has no step after the handshake for libpq's host name rules.

use std::convert::Infallible;
use std::io;
use std::net::IpAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};

use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::ssl::{Ssl, SslContext};
use openssl::x509::{X509Ref, X509VerifyResult};
use postgres::Socket;
use postgres::tls::{ChannelBinding, MakeTlsConnect, TlsConnect, TlsStream};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_openssl::SslStream;

use super::Verification;
use super::host_name::CertificateNames;

#[derive(Debug, thiserror::Error)]
pub(in crate::postgres) enum HandshakeError {
    /// The two sides did not agree, for a reason other than the server's certificate.
    #[error("{0}")]
    Protocol(String),
    #[error("the server's certificate failed verification: {0}")]
    Chain(X509VerifyResult),
    #[error("the server sent no certificate")]
    NoCertificate,
    #[error("the server's certificate is for {names}, not for the host `{host_name}`")]
    HostName { host_name: String, names: String },
    #[error("`sslmode=verify-full` needs a `host` as well as a `hostaddr`")]
    NoHostName,
    #[error(transparent)]
    OpenSsl(#[from] ErrorStack),
}

/// Clones share [`TlsConnector::has_started_handshake`].
#[derive(Clone)]
pub(in crate::postgres) struct TlsConnector {
    context: SslContext,
    host_name: Option<String>,
    verification: Verification,
    has_started_handshake: Arc<AtomicBool>,
}

impl TlsConnector {
    pub(in crate::postgres) fn new(
        context: SslContext,
        host_name: Option<&str>,
        verification: Verification,
    ) -> TlsConnector {
        let host_name = host_name.map(str::to_owned);
        TlsConnector { context, host_name, verification, has_started_handshake: Arc::default() }
    }

    /// Whether the server offered TLS.
    pub(in crate::postgres) fn has_started_handshake(&self) -> bool {
        self.has_started_handshake.load(Ordering::Relaxed)
    }

    async fn run_handshake(self, socket: Socket) -> Result<EncryptedSocket, HandshakeError> {
        self.has_started_handshake.store(true, Ordering::Relaxed);
        let mut session = Ssl::new(&self.context)?;
        // Server Name Indication takes no IP address, and the `openssl` crate panics on a NUL.
        if let Some(name) = &self.host_name
            && name.parse::<IpAddr>().is_err()
            && !name.contains('\0')
        {
            session.set_hostname(name)?;
        }
        let mut stream = SslStream::new(session, socket)?;
        if let Err(error) = Pin::new(&mut stream).connect().await {
            let result = stream.ssl().verify_result();
            if self.verification != Verification::None && result != X509VerifyResult::OK {
                return Err(HandshakeError::Chain(result));
            }
            return Err(HandshakeError::Protocol(error.to_string()));
        }
        let certificate = stream.ssl().peer_certificate().ok_or(HandshakeError::NoCertificate)?;
        if self.verification == Verification::ChainAndHostName {
            let host_name = self.host_name.ok_or(HandshakeError::NoHostName)?;
            let names = CertificateNames::from_certificate(&certificate);
            if !names.matches_host(&host_name) {
                let names = names.describe_for_host(&host_name);
                return Err(HandshakeError::HostName { host_name, names });
            }
        }
        Ok(EncryptedSocket(stream))
    }
}

impl MakeTlsConnect<Socket> for TlsConnector {
    type Stream = EncryptedSocket;
    type TlsConnect = TlsConnector;
    type Error = Infallible;

    fn make_tls_connect(&mut self, _host: &str) -> Result<TlsConnector, Infallible> {
        Ok(self.clone())
    }
}

impl TlsConnect<Socket> for TlsConnector {
    type Stream = EncryptedSocket;
    type Error = HandshakeError;
    type Future = Pin<Box<dyn Future<Output = Result<EncryptedSocket, HandshakeError>> + Send>>;

    fn connect(self, socket: Socket) -> Self::Future {
        Box::pin(self.run_handshake(socket))
    }
}

pub(in crate::postgres) struct EncryptedSocket(SslStream<Socket>);

impl TlsStream for EncryptedSocket {
    fn channel_binding(&self) -> ChannelBinding {
        let certificate = self.0.ssl().peer_certificate();
        let hash = certificate.as_deref().and_then(compute_end_point_hash);
        hash.map_or_else(ChannelBinding::none, ChannelBinding::tls_server_end_point)
    }
}

/// The `tls-server-end-point` binding of RFC 5929: the certificate's hash under the hash function
/// of its signature, with SHA-256 instead of MD5 and SHA-1.
fn compute_end_point_hash(certificate: &X509Ref) -> Option<Vec<u8>> {
    let hash_id = certificate.signature_algorithm().object().nid().signature_algorithms()?.digest;
    let is_weak = [Nid::MD5, Nid::SHA1].contains(&hash_id);
    let function = MessageDigest::from_nid(if is_weak { Nid::SHA256 } else { hash_id })?;
    Some(certificate.digest(function).ok()?.to_vec())
}

impl AsyncRead for EncryptedSocket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(context, buffer)
    }
}

impl AsyncWrite for EncryptedSocket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}
