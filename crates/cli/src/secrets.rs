//! Keeps the passwords and keys of URLs on the command line out of messages.

use std::sync::LazyLock;

/// What follows the scheme in each argument that is a URL with a login, a query or a fragment.
static SECRETS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let secret = |argument: std::ffi::OsString| {
        let argument = argument.to_string_lossy();
        let (_, address) = argument.split_once("://")?;
        address.contains(['@', '?', '#']).then(|| address.to_owned())
    };
    std::env::args_os().filter_map(secret).collect()
});

/// The message without any such URL. It may have been given where no URL belongs, so every
/// message passes through here.
pub(crate) fn hidden(message: String) -> String {
    SECRETS.iter().fold(message, |message, secret| message.replace(secret, "(hidden)"))
}
