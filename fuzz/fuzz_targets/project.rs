//! A project file is checked, or refused with a message that holds no password.
#![no_main]

use std::sync::LazyLock;

use regather::Pipeline;
use tempfile::TempDir;

/// Follows every input, so it comes after whatever the input leaves open.
const DATABASE: &str = "\n[database.last]\nurl = \"postgres://ann:swordfish@localhost/plant\"\n";

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    // A check reads the library that the file names, so paths must stay inside the folder.
    if ["\"/", "'/", "..", "swordfish"].iter().any(|part| text.contains(part)) {
        return;
    }
    std::fs::write(FOLDER.path().join(regather::PROJECT_FILE), text.to_owned() + DATABASE).unwrap();
    if let Err(error) = Pipeline::builder().project(FOLDER.path()).threads(1).build() {
        let message = error.to_string();
        assert!(!message.contains("swordfish"), "{message}");
    }
});
