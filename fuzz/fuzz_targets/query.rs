//! A query is refused with a message, or it runs.
#![no_main]

use std::ops::ControlFlow;

use regather::source::InputFile;
use regather::{Pipeline, Source};
use regather_fuzz::clock;

const TABLE: &str = "N,Area,Qty,Odd ]Name\n1,A1,5,it's\n2,é,10,50%\n3,B2,,a/b.c\n4,,-2.5,>>\n";

libfuzzer_sys::fuzz_target!(|query: &str| {
    let mut source = Source::default();
    source.select.query = Some(query.to_owned());
    let conversion = match Pipeline::builder().threads(1).clock(clock).conversion(source) {
        Ok(conversion) => conversion,
        Err(mistakes) => return assert!(!mistakes.to_string().is_empty()),
    };
    let file = InputFile::from_bytes("tags.csv", TABLE);
    // A query may name a column that the table lacks, which rejects the file.
    conversion.read(&file).batches(|_| Ok(ControlFlow::Continue(()))).unwrap();
});
