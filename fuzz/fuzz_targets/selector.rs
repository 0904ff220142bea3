//! JSON, XML and EIWM read the same in any batches. The first byte chooses the batch size, the rest
//! of its line is a `record_selector` or empty, and the document follows.
#![no_main]

use regather::source::{ContentType, ReadSettings};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [size, rest @ ..] = input else { return };
    let Some(end) = rest.iter().position(|byte| *byte == b'\n') else { return };
    let (Ok(selector), file) = (str::from_utf8(&rest[..end]), &rest[end + 1..]) else { return };
    let kind = match file {
        [b'<', b'V', ..] => ContentType::Eiwm,
        [b'<', ..] => ContentType::Xml,
        _ => ContentType::Json,
    };
    let mut settings = ReadSettings::default().content_type(kind);
    settings.record_selector = (!selector.is_empty()).then(|| selector.to_owned());
    regather_fuzz::read(settings, file, usize::from(*size) + 1);
});
