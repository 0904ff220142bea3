//! The system's authorities, which only a process of its own can replace.

use super::Sandbox;

#[test]
#[ignore = "needs a server: run .ci/postgres"]
fn postgres_trusts_the_authorities_in_ssl_cert_file() {
    let site = Sandbox::postgres();
    site.execute("CREATE TABLE t (id TEXT)");
    site.project("[connector.c]\nfrom = { database = 'site', table = 't' }\nto.path = 'out.csv'");
    let authority_path = std::env::var("REGATHER_TEST_POSTGRES_AUTHORITY").unwrap();
    let url = site.url.replace("127.0.0.1", "localhost");
    for query in ["sslmode=verify-ca", "sslmode=verify-full", "sslrootcert=system"] {
        let mut command = site.command("transfer c");
        command.env("SITE", format!("{url}&hostaddr=127.0.0.1&{query}"));
        let messages = String::from_utf8(command.output().unwrap().stderr).unwrap();
        assert!(messages.contains("failed verification"), "{query}: {messages}");
        let output = command.env("SSL_CERT_FILE", &authority_path).output().unwrap();
        assert!(output.status.success(), "{query}: {output:?}");
    }
}
