//! An HTML table reads the same in any batches. The first byte chooses their size and the table.
#![no_main]

use regather::source::{ContentType, ReadSettings};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [choice, file @ ..] = input else { return };
    let mut settings = ReadSettings::default().content_type(ContentType::Html);
    settings.sheet = (*choice > 127).then(|| "2".into());
    regather_fuzz::read(settings, file, usize::from(choice % 128) + 1);
});
