//! Certificates and revocation lists for the TLS tests.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use openssl::asn1::{Asn1Integer, Asn1Object, Asn1OctetString, Asn1Time};
use openssl::bn::BigNum;
use openssl::ec::{EcGroup, EcKey};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{PKey, Private};
use openssl::x509::extension::{BasicConstraints, SubjectAlternativeName};
use openssl::x509::{X509, X509CrlBuilder, X509Extension, X509Name, X509RevokedBuilder};

/// A certificate with its key.
pub(super) struct Identity {
    pub(super) certificate: X509,
    pub(super) key: PKey<Private>,
}

/// What a certificate says. One without extensions is X.509 version 1.
#[derive(Clone, Copy, Default)]
pub(super) struct Request<'a> {
    pub(super) common_name: &'a str,
    pub(super) dns_name: Option<&'a str>,
    pub(super) address: Option<&'a str>,
    pub(super) is_authority: bool,
    pub(super) is_expired: bool,
}

impl<'a> Request<'a> {
    pub(super) fn for_name(common_name: &'a str) -> Request<'a> {
        Request { common_name, ..Request::default() }
    }

    pub(super) fn for_authority(common_name: &'a str) -> Request<'a> {
        Request { is_authority: true, ..Request::for_name(common_name) }
    }

    /// Without an `issuer`, the certificate is self-signed.
    pub(super) fn issue(self, issuer: Option<&Identity>) -> Identity {
        let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1).unwrap();
        let key = PKey::from_ec_key(EcKey::generate(&curve).unwrap()).unwrap();
        let mut subject = X509Name::builder().unwrap();
        subject.append_entry_by_nid(Nid::COMMONNAME, self.common_name).unwrap();
        let subject = subject.build();
        let mut builder = X509::builder().unwrap();
        builder.set_serial_number(&create_serial_number()).unwrap();
        builder.set_subject_name(&subject).unwrap();
        let issuer_name = issuer.map_or(&*subject, |issuer| issuer.certificate.subject_name());
        builder.set_issuer_name(issuer_name).unwrap();
        builder.set_pubkey(&key).unwrap();
        builder.set_not_before(&get_time_in_days(-2)).unwrap();
        builder.set_not_after(&get_time_in_days(if self.is_expired { -1 } else { 2 })).unwrap();
        let mut extensions = Vec::new();
        if self.is_authority {
            extensions.push(BasicConstraints::new().critical().ca().build().unwrap());
        }
        if self.dns_name.or(self.address).is_some() {
            let mut names = SubjectAlternativeName::new();
            if let Some(name) = self.dns_name {
                names.dns(name);
            }
            if let Some(address) = self.address {
                names.ip(address);
            }
            extensions.push(names.build(&builder.x509v3_context(None, None)).unwrap());
        }
        for extension in extensions {
            builder.set_version(2).unwrap();
            builder.append_extension(extension).unwrap();
        }
        builder.sign(issuer.map_or(&key, |issuer| &issuer.key), MessageDigest::sha384()).unwrap();
        Identity { certificate: builder.build(), key }
    }
}

impl Identity {
    /// Returns this authority's revocation list, as PEM.
    pub(super) fn revoke(&self, revoked: &Identity) -> Vec<u8> {
        let mut entry = X509RevokedBuilder::new().unwrap();
        entry.set_serial_number(revoked.certificate.serial_number()).unwrap();
        entry.set_revocation_date(&get_time_in_days(-1)).unwrap();
        let mut builder = X509CrlBuilder::new().unwrap();
        builder.set_issuer_name(self.certificate.subject_name()).unwrap();
        builder.set_last_update(&get_time_in_days(-1)).unwrap();
        builder.set_next_update(&get_time_in_days(1)).unwrap();
        builder.add_revoked(entry.build()).unwrap();
        // The builder requires these two. Their DER is an empty sequence and the integer 1.
        for (name, der) in [("authorityKeyIdentifier", &[0x30, 0][..]), ("crlNumber", &[2, 1, 1])] {
            let object = Asn1Object::from_str(name).unwrap();
            let value = Asn1OctetString::new_from_bytes(der).unwrap();
            let extension = X509Extension::new_from_der(&object, false, &value).unwrap();
            builder.append_extension(extension).unwrap();
        }
        builder.sign(&self.key, MessageDigest::sha256()).unwrap();
        builder.build().unwrap().to_pem().unwrap()
    }
}

/// Concatenates certificates as PEM.
pub(super) fn encode_chain(chain: &[&Identity]) -> Vec<u8> {
    chain.iter().flat_map(|identity| identity.certificate.to_pem().unwrap()).collect()
}

fn create_serial_number() -> Asn1Integer {
    static NEXT_NUMBER: AtomicU32 = AtomicU32::new(1);
    let number = BigNum::from_u32(NEXT_NUMBER.fetch_add(1, Ordering::Relaxed)).unwrap();
    number.to_asn1_integer().unwrap()
}

fn get_time_in_days(day_count: i64) -> Asn1Time {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs().cast_signed();
    Asn1Time::from_unix(now + day_count * 86_400).unwrap()
}
