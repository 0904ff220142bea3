//! TLS connections. Each outcome is compared with psql's on the same server and URL.

mod certificates;
mod server;

use std::process::Command;

use certificates::{Identity, Request, encode_chain};
use openssl::symm::Cipher;
use server::Outcome::{Encrypted, Rejected, Unencrypted};
use server::{TlsServer, assert_success};

const HOST: &str = "db.example.test";
const VERIFY_CA: &str = "sslmode=verify-ca&sslrootcert=root.crt";
const VERIFY_FULL: &str = "sslmode=verify-full&sslrootcert=root.crt";

/// Starts a server without TLS, and writes the returned authority to `root.crt`.
fn start_with_authority() -> (TlsServer, Identity) {
    let server = TlsServer::start();
    let root = Request::for_authority("root").issue(None);
    server.write_identity("root", &[&root]);
    (server, root)
}

/// Starts a server with an X.509 version 1 certificate for [`HOST`] from `root.crt`.
fn start_with_tls() -> (TlsServer, Identity) {
    let (mut server, root) = start_with_authority();
    server
        .serve_chain(&[&Request::for_name(HOST).issue(Some(&root))], "-c ssl_ca_file=../root.crt");
    (server, root)
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_modes_follow_the_access_rules() {
    let (server, _) = start_with_tls();
    let users = ["either", "encrypted", "unencrypted", "nobody"];
    for (query, outcomes) in [
        ("sslmode=disable", [Unencrypted, Rejected, Unencrypted, Rejected]),
        ("sslmode=allow", [Unencrypted, Encrypted, Unencrypted, Rejected]),
        ("sslmode=prefer", [Encrypted, Encrypted, Unencrypted, Rejected]),
        ("", [Encrypted, Encrypted, Unencrypted, Rejected]),
        ("sslmode=prefer&sslrootcert=root.crt", [Encrypted, Encrypted, Unencrypted, Rejected]),
        ("sslmode=require", [Encrypted, Encrypted, Rejected, Rejected]),
        (VERIFY_CA, [Encrypted, Encrypted, Rejected, Rejected]),
        (VERIFY_FULL, [Encrypted, Encrypted, Rejected, Rejected]),
    ] {
        for (user, expected) in users.into_iter().zip(outcomes) {
            server.assert_outcome(&server.create_url(user, HOST, query), expected);
        }
    }
    let url = server.create_url("nobody", HOST, "");
    server.assert_error(&url, " with TLS: db error: FATAL: no pg_hba.conf entry");
    server.assert_error(&url, " without TLS: db error: FATAL: no pg_hba.conf entry");
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_without_tls_serves_only_the_optional_modes() {
    let (mut server, root) = start_with_authority();
    let assert_outcomes = |server: &TlsServer| {
        for query in ["sslmode=disable", "sslmode=allow", "sslmode=prefer"] {
            server.assert_outcome(&server.create_url("either", HOST, query), Unencrypted);
        }
        for query in ["sslmode=require", VERIFY_CA, VERIFY_FULL] {
            server.assert_outcome(&server.create_url("either", HOST, query), Rejected);
        }
    };
    assert_outcomes(&server);
    // The handshake fails, because the server's only cipher needs an RSA key.
    let options = "-c ssl_max_protocol_version=TLSv1.2 -c ssl_ciphers=ECDHE-RSA-AES128-GCM-SHA256";
    server.serve_chain(&[&Request::for_name(HOST).issue(Some(&root))], options);
    assert_outcomes(&server);
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_accepts_the_certificates_of_its_manual() {
    let mut server = TlsServer::start();
    let run_openssl = |server: &TlsServer, arguments: &str| {
        let mut command = Command::new("openssl");
        assert_success(command.args(arguments.split(' ')).current_dir(server.directory()).output());
    };
    let assert_verified = |server: &mut TlsServer| {
        for name in ["server.crt", "server.key"] {
            let content = std::fs::read(server.directory().join(name)).unwrap();
            server.write_file(&format!("data/{name}"), &content);
        }
        server.restart("-c ssl=on");
        for query in ["sslmode=require", VERIFY_CA, VERIFY_FULL] {
            server.assert_outcome(&server.create_url("either", HOST, query), Encrypted);
        }
    };
    let request = format!("req -new -nodes -text -keyout server.key -subj /CN={HOST}");
    run_openssl(&server, &format!("{request} -x509 -days 365 -out server.crt"));
    run_openssl(&server, "x509 -in server.crt -out root.crt");
    assert_verified(&mut server);

    server.write_identity("root", &[&Request::for_authority("root").issue(None)]);
    run_openssl(&server, &format!("{request} -out server.csr"));
    let signing = "-CA root.crt -CAkey root.key -CAcreateserial";
    run_openssl(&server, &format!("x509 -req -in server.csr -text {signing} -out server.crt"));
    assert_verified(&mut server);
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_chain_may_pass_through_an_intermediate_authority() {
    let (mut server, root) = start_with_authority();
    let intermediate = Request::for_authority("intermediate").issue(Some(&root));
    let leaf = Request::for_name(HOST).issue(Some(&intermediate));
    server.serve_chain(&[&leaf, &intermediate], "");
    server.assert_outcome(&server.create_url("either", HOST, VERIFY_FULL), Encrypted);

    server.serve_chain(&[&leaf], "");
    let url = server.create_url("either", HOST, VERIFY_FULL);
    server.assert_outcome(&url, Rejected);
    server.write_file("root.crt", &encode_chain(&[&intermediate, &root]));
    server.assert_outcome(&url, Encrypted);
    // Unlike libpq, Regather trusts every authority in `sslrootcert`.
    server.write_file("root.crt", &encode_chain(&[&intermediate]));
    assert_eq!(server.connect_with_regather(&url), Ok(Encrypted));
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_host_must_match_the_certificate() {
    let (mut server, root) = start_with_authority();
    let hosts = [HOST, "DB.Example.Test", "a.db.example.test", "example.test", "127.0.0.1"];
    let by_name = [Encrypted, Encrypted, Rejected, Rejected, Rejected];
    let by_address = [Rejected, Rejected, Rejected, Rejected, Encrypted];
    let by_both = [Encrypted, Encrypted, Rejected, Rejected, Encrypted];
    for (common_name, dns_name, address, outcomes) in [
        (HOST, None, None, by_name),
        ("*.example.test", None, None, by_name),
        ("example.test", Some("*.example.test"), None, by_name),
        (HOST, Some("other.test"), None, [Rejected; 5]),
        (HOST, None, Some("127.0.0.1"), by_both),
        ("127.0.0.1", None, None, by_address),
        ("127.0.0.1", Some(HOST), None, by_both),
        ("127.0.0.1", None, Some("127.0.0.2"), [Rejected; 5]),
        ("other", Some("127.0.0.1"), None, by_address),
    ] {
        let request = Request { dns_name, address, ..Request::for_name(common_name) };
        server.serve_chain(&[&request.issue(Some(&root))], "");
        for (host, expected) in hosts.into_iter().zip(outcomes) {
            server.assert_outcome(&server.create_url("either", host, VERIFY_FULL), expected);
        }
    }
    server.assert_outcome(&server.create_url("either", HOST, VERIFY_CA), Encrypted);
    // Unlike in libpq, `sslrootcert` alone checks the host name.
    let url = server.create_url("either", HOST, "sslrootcert=root.crt");
    server.assert_error(&url, "is for `127.0.0.1`, not for the host `db.example.test`");
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_invalid_certificate_is_rejected() {
    let (mut server, root) = start_with_authority();
    let request = Request::for_name(HOST);
    let namesake = Request::for_authority("root").issue(None);
    let other_leaf = Request::for_name("other.test").issue(Some(&root));
    let expired = Request { is_expired: true, ..request }.issue(Some(&root));
    for (chain, cause) in [
        (vec![&expired], "certificate has expired"),
        (vec![&request.issue(None)], "signed certificate"),
        (vec![&request.issue(Some(&namesake))], "signature failure"),
        (vec![&request.issue(Some(&other_leaf)), &other_leaf], "invalid CA certificate"),
    ] {
        server.serve_chain(&chain, "");
        server.assert_outcome(&server.create_url("either", HOST, "sslmode=require"), Encrypted);
        for mode in ["require", "verify-ca", "verify-full", "allow", "prefer"] {
            let query = format!("sslmode={mode}&sslrootcert=root.crt");
            let url = server.create_url("encrypted", HOST, &query);
            server.assert_outcome(&url, Rejected);
            server.assert_error(&url, cause);
        }
        // libpq would continue without TLS.
        let url = server.create_url("either", HOST, "sslmode=prefer&sslrootcert=root.crt");
        server.assert_error(&url, cause);
    }
    for query in ["sslmode=verify-ca", "sslmode=verify-full", "sslrootcert=system"] {
        server.assert_error(&server.create_url("either", HOST, query), "failed verification");
    }
    let url = server.create_url("either", HOST, "sslmode=require&sslrootcert=system");
    server.assert_error(&url, "needs `sslmode=verify-full`");
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_revoked_certificate_is_rejected() {
    let (mut server, root) = start_with_authority();
    let intermediate = Request::for_authority("intermediate").issue(Some(&root));
    let leaf = Request::for_name(HOST).issue(Some(&intermediate));
    let other = Request::for_name("other").issue(None);
    server.serve_chain(&[&leaf, &intermediate], "");
    let url = server.create_url("either", HOST, &format!("{VERIFY_FULL}&sslcrl=root.crl"));
    server.assert_error(&url, "root.crl as `sslcrl`");
    for (lists, expected) in [
        ([root.revoke(&other), intermediate.revoke(&other)], Encrypted),
        ([root.revoke(&other), intermediate.revoke(&leaf)], Rejected),
        ([root.revoke(&intermediate), intermediate.revoke(&other)], Rejected),
        ([root.revoke(&other), Vec::new()], Rejected),
    ] {
        server.write_file("root.crl", &lists.concat());
        server.assert_outcome(&url, expected);
    }
    server.assert_error(&server.create_url("either", HOST, "sslcrl=root.crl"), "has no effect");
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_authenticates_a_client_certificate() {
    let (server, root) = start_with_tls();
    let intermediate = Request::for_authority("intermediate").issue(Some(&root));
    let request = Request::for_name("certified");
    let client = request.issue(Some(&root));
    server.write_identity("client", &[&client]);
    server.write_identity("chained", &[&request.issue(Some(&intermediate)), &intermediate]);
    server.write_identity("untrusted", &[&request.issue(None)]);
    server.write_file("client.der", &client.key.private_key_to_der().unwrap());
    let cipher = Cipher::aes_128_cbc();
    let encrypted_key = client.key.private_key_to_pem_pkcs8_passphrase(cipher, b"hunter2").unwrap();
    server.write_file("encrypted.key", &encrypted_key);
    for (query, expected) in [
        ("sslcert=client.crt&sslkey=client.key", Encrypted),
        ("sslcert=client.crt&sslkey=client.der", Encrypted),
        ("sslcert=chained.crt&sslkey=chained.key", Encrypted),
        ("sslcert=client.crt&sslkey=encrypted.key&sslpassword=hunter2", Encrypted),
        ("sslcert=client.crt&sslkey=encrypted.key&sslpassword=other", Rejected),
        ("sslcert=client.crt&sslkey=chained.key", Rejected),
        ("sslcert=untrusted.crt&sslkey=untrusted.key", Rejected),
        ("sslmode=require", Rejected),
    ] {
        server.assert_outcome(&server.create_url("certified", HOST, query), expected);
    }
    let create_url = |query| server.create_url("certified", HOST, query);
    server.assert_error(&create_url("sslcert=client.crt&sslkey=encrypted.key"), "`sslpassword`");
    server.assert_error(&create_url("sslcert=missing.crt"), "missing.crt as `sslcert`");
    server.assert_error(&create_url("sslrootcert=client.key"), "not a PEM file of certificates");
    let key = client.key.private_key_to_pem_pkcs8().unwrap();
    server.write_file("both.pem", &[encode_chain(&[&client]), key].concat());
    assert_eq!(server.connect_with_regather(&create_url("sslcert=both.pem")), Ok(Encrypted));
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_channel_binding_needs_scram_over_tls() {
    let (server, _) = start_with_tls();
    for (user, query, expected) in [
        ("scram:hunter2", "channel_binding=require", Encrypted),
        ("scram:hunter2", "channel_binding=disable", Encrypted),
        ("scram:hunter2", "channel_binding=require&sslmode=disable", Rejected),
        ("scram:other", "channel_binding=require", Rejected),
        ("either", "channel_binding=require", Rejected),
    ] {
        server.assert_outcome(&server.create_url(user, HOST, query), expected);
    }
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_unix_socket_ignores_sslmode() {
    let (server, _) = start_with_tls();
    let (directory, port) = (server.directory().display().to_string(), server.port);
    let encoded_directory = directory.replace('/', "%2F");
    for query in ["sslmode=require", "sslmode=verify-full&sslrootcert=missing.crt"] {
        for url in [
            format!("postgres://either@/postgres?host={directory}&port={port}&{query}"),
            format!("postgres://either@:{port}/postgres?host={directory}&{query}"),
            format!("postgres://either@{encoded_directory}:{port}/postgres?{query}"),
        ] {
            server.assert_outcome(&url, Unencrypted);
        }
    }
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_hostaddr_without_a_host_supports_all_but_verify_full() {
    let (server, _) = start_with_tls();
    let url = format!("postgres://either@/postgres?hostaddr=127.0.0.1&port={}", server.port);
    for query in ["sslmode=prefer", "sslmode=require", VERIFY_CA] {
        server.assert_outcome(&format!("{url}&{query}"), Encrypted);
    }
    server.assert_outcome(&format!("{url}&{VERIFY_FULL}"), Rejected);
    server.assert_error(&format!("{url}&{VERIFY_FULL}"), "needs a `host`");
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_fallback_precedes_the_next_host() {
    let (first, _) = start_with_tls();
    let (mut second, root) = start_with_authority();
    second.write_file("data/pg_hba.conf", b"hostssl all all 127.0.0.1/32 trust\n");
    second.serve_chain(&[&Request::for_name(HOST).issue(Some(&root))], "");
    let hosts = format!("127.0.0.1:{},127.0.0.1:{}", first.port, second.port);
    first.assert_outcome(&format!("postgres://unencrypted@{hosts}/postgres"), Unencrypted);
    // The directory has no socket for the second server's port.
    let directory = first.directory().display().to_string().replace('/', "%2F");
    let hosts = format!("{directory}:{0},127.0.0.1:{0}", second.port);
    first.assert_outcome(&format!("postgres://either@{hosts}/postgres?sslmode=require"), Encrypted);
}

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_direct_negotiation_needs_a_mode_that_requires_tls() {
    let (server, _) = start_with_tls();
    for mode in ["disable", "allow", "prefer", "require"] {
        let url =
            server.create_url("either", HOST, &format!("sslnegotiation=direct&sslmode={mode}"));
        // Both the server and psql support it from version 17.
        let expected = if mode == "require" { server.connect_with_psql(&url) } else { Rejected };
        server.assert_outcome(&url, expected);
    }
}
