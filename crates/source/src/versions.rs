//! Recovers earlier versions of a file that has grown, from nothing but their fingerprints.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use twox_hash::XxHash3_128;

use crate::content::Content;
use crate::{Fingerprint, InputFile, SourceError};

/// The most bytes of closing brackets or tags before which a JSON or XML file can have grown.
const MAX_TRAILER_BYTES: usize = 64;

/// A guess that an earlier version is the file's first `offset` bytes and then its last
/// `trailer_length`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    offset: u64,
    trailer_length: usize,
    index: usize,
}

impl InputFile {
    /// Each of `fingerprints` from which this file differs only by added bytes, at its end or
    /// before the closing brackets or tags of JSON or XML. Returns its index and its content, as a
    /// stream.
    ///
    /// # Errors
    /// If the file cannot be read.
    pub fn find_earlier_versions(
        &self,
        fingerprints: &[&Fingerprint],
    ) -> Result<Vec<(usize, InputFile)>, SourceError> {
        let is_possible = |known: &Fingerprint| (1..=self.size()).contains(&known.size);
        if !fingerprints.iter().any(|known| is_possible(known)) {
            return Ok(Vec::new());
        }
        let trailer = self.read_trailer()?;
        let mut candidates = Vec::new();
        for (index, known) in
            fingerprints.iter().enumerate().filter(|(_, known)| is_possible(known))
        {
            for trailer_length in 0..=trailer.len() {
                if let Some(offset) = known.size.checked_sub(trailer_length as u64) {
                    candidates.push(Candidate { offset, trailer_length, index });
                }
            }
        }
        candidates.sort_unstable();

        let mut stream = BufReader::new(Content::open(self)?.into_stream());
        let mut hasher = XxHash3_128::new();
        let mut hashed_count = 0;
        let mut versions: Vec<(usize, InputFile)> = Vec::new();
        for Candidate { offset, trailer_length, index } in candidates {
            consume_bytes((&mut stream).take(offset - hashed_count), |bytes| hasher.write(bytes))?;
            hashed_count = offset;
            let ending = &trailer[trailer.len() - trailer_length..];
            let mut version_hasher = hasher.clone();
            version_hasher.write(ending);
            let known = fingerprints[index];
            if Fingerprint::new(known.size, version_hasher.finish_128(), None).same_content(known)
                && versions.iter().all(|(found, _)| *found != index)
            {
                let start = Content::open(self)?.into_stream().take(offset);
                let content = start.chain(Cursor::new(ending.to_vec()));
                versions.push((index, InputFile::from_reader(self.name(), content)));
            }
        }
        Ok(versions)
    }

    /// The last bytes of a file that ends like JSON or XML, or none.
    fn read_trailer(&self) -> Result<Vec<u8>, SourceError> {
        let mut trailer = Vec::new();
        consume_bytes(BufReader::new(Content::open(self)?.into_stream()), |bytes| {
            trailer.extend_from_slice(&bytes[bytes.len().saturating_sub(MAX_TRAILER_BYTES)..]);
            trailer.drain(..trailer.len().saturating_sub(MAX_TRAILER_BYTES));
        })?;
        if !matches!(trailer.trim_ascii_end().last(), Some(b']' | b'}' | b'>')) {
            trailer.clear();
        }
        Ok(trailer)
    }
}

fn consume_bytes(mut stream: impl BufRead, mut consume: impl FnMut(&[u8])) -> io::Result<()> {
    loop {
        let bytes = stream.fill_buf()?;
        if bytes.is_empty() {
            return Ok(());
        }
        consume(bytes);
        let byte_count = bytes.len();
        stream.consume(byte_count);
    }
}
