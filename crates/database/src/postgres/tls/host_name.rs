//! Whether a certificate names a host, by libpq's rules. OpenSSL's own check is stricter: it finds
//! no IP address in a common name, and no wildcard such as `*.local`.

use std::net::IpAddr;

use openssl::nid::Nid;
use openssl::x509::X509Ref;

/// The names for which a certificate was issued.
#[derive(Debug, Default)]
pub(super) struct CertificateNames {
    dns_names: Vec<String>,
    addresses: Vec<IpAddr>,
    common_name: Option<String>,
}

impl CertificateNames {
    pub(super) fn from_certificate(certificate: &X509Ref) -> CertificateNames {
        let mut names = CertificateNames::default();
        for name in certificate.subject_alt_names().iter().flatten() {
            names.dns_names.extend(name.dnsname().map(str::to_owned));
            names.addresses.extend(name.ipaddress().and_then(decode_address));
        }
        let entry = certificate.subject_name().entries_by_nid(Nid::COMMONNAME).next();
        // The raw bytes keep an embedded NUL, so that the text before it matches nothing.
        names.common_name =
            entry.map(|entry| String::from_utf8_lossy(entry.data().as_slice()).into_owned());
        names
    }

    pub(super) fn matches_host(&self, host: &str) -> bool {
        let mut patterns = self.list_patterns(host);
        match host.parse::<IpAddr>() {
            Ok(address) => {
                self.addresses.contains(&address)
                    || patterns.any(|pattern| pattern.eq_ignore_ascii_case(host))
            }
            Err(_) => patterns.any(|pattern| matches_pattern(pattern, host)),
        }
    }

    /// Lists the names that `host` is compared with, for a message.
    pub(super) fn describe_for_host(&self, host: &str) -> String {
        let patterns = self.list_patterns(host).map(|name| format!("`{}`", name.escape_debug()));
        let addresses = self.addresses.iter().map(|address| format!("`{address}`"));
        let names: Vec<_> = patterns.chain(addresses).collect();
        if names.is_empty() { "no host".to_owned() } else { names.join(", ") }
    }

    /// The common name counts only if no alternative name is of the same type as `host`.
    fn list_patterns(&self, host: &str) -> impl Iterator<Item = &String> {
        let uses_common_name = match host.parse::<IpAddr>() {
            Ok(_) => self.addresses.is_empty(),
            Err(_) => self.dns_names.is_empty(),
        };
        let common_name = if uses_common_name { self.common_name.as_ref() } else { None };
        self.dns_names.iter().chain(common_name)
    }
}

fn decode_address(bytes: &[u8]) -> Option<IpAddr> {
    let version_4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
    version_4.or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()
}

/// A leading `*.` in `pattern` stands for exactly one label.
fn matches_pattern(pattern: &str, host: &str) -> bool {
    match (pattern.strip_prefix("*."), host.split_once('.')) {
        (Some(expected_domain), Some((label, domain))) => {
            !label.is_empty() && !domain.is_empty() && domain.eq_ignore_ascii_case(expected_domain)
        }
        _ => pattern.eq_ignore_ascii_case(host),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_names(common_name: &str) -> CertificateNames {
        CertificateNames { common_name: Some(common_name.into()), ..CertificateNames::default() }
    }

    #[test]
    fn wildcard_matches_exactly_one_leading_label() {
        assert!(matches_pattern("*.Example.test", "db.example.TEST"));
        for host in ["example.test", ".example.test", "a.db.example.test", "db.example.test.x"] {
            assert!(!matches_pattern("*.example.test", host), "{host}");
        }
        for pattern in ["*", "*.", "d*.example.test", "db.*.test", "*.*.test"] {
            assert!(!matches_pattern(pattern, "db.example.test"), "{pattern}");
        }
    }

    #[test]
    fn wildcard_matches_no_ip_address() {
        assert!(!create_names("*.0.0.1").matches_host("127.0.0.1"));
    }

    #[test]
    fn name_is_not_cut_at_an_embedded_nul() {
        assert!(!create_names("db.test\0.other.test").matches_host("db.test"));
    }
}
