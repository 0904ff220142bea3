//! Delimited lines that are written in the hope that no column turns up later.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};

use tempfile::SpooledTempFile;

use super::{Run, rewound};
use crate::text::LineEncoder;
use crate::{Column, Format, WriteError, WriteSettings};

const BUFFER_SIZE: usize = 256 * 1024;

/// A file of lines, with what is needed to lengthen them without parsing them.
#[derive(Debug)]
pub(super) struct Lines {
    file: File,
    /// The header's number of columns and of bytes, once it is written.
    header: Option<(usize, u64)>,
    /// The size of each line.
    sizes: SpooledTempFile,
    runs: Vec<Run>,
}

impl Lines {
    pub(super) fn new(file: File) -> Lines {
        Lines { file, header: None, sizes: SpooledTempFile::new(4 << 20), runs: Vec::new() }
    }

    /// Writes the header, unless there is one.
    pub(super) fn open(
        &mut self,
        format: Format,
        columns: &[Column],
        settings: &WriteSettings,
    ) -> Result<(), WriteError> {
        if self.header.is_none() {
            let header =
                LineEncoder::new(format, columns, settings)?.opening(columns, settings)?.bytes;
            self.file.write_all(header.as_bytes())?;
            self.header = Some((columns.len(), header.len() as u64));
        }
        Ok(())
    }

    pub(super) fn append(&mut self, text: &[u8], sizes: &[u32], runs: &[Run]) -> io::Result<()> {
        for run in runs.iter().filter(|run| run.lines > 0) {
            match self.runs.last_mut() {
                Some(last) if last.width == run.width => last.lines += run.lines,
                _ => self.runs.push(*run),
            }
        }
        self.sizes.write_all(bytemuck::cast_slice(sizes))?;
        regather_record::pieces(text).try_for_each(|piece| self.file.write_all(piece))
    }

    /// Whether the header and every line have this many columns.
    pub(super) fn all_have(&self, width: usize) -> bool {
        self.header.is_some_and(|(columns, _)| columns == width)
            && self.runs.iter().all(|run| run.width == width)
    }

    /// Moves the lines to a temporary file, and leaves their own file empty.
    pub(super) fn moved_aside(self) -> io::Result<Lines> {
        let (mut own, mut file) = (rewound(self.file)?, tempfile::tempfile()?);
        io::copy(&mut own, &mut file)?;
        rewound(own)?.set_len(0)?;
        Ok(Lines { file, ..self })
    }

    /// Writes a header of `columns`, and the lines with empty cells for the columns that they lack.
    pub(super) fn copy_padded(
        mut self,
        format: Format,
        columns: &[Column],
        settings: &WriteSettings,
        out: impl Write,
    ) -> Result<(), WriteError> {
        let encoder = LineEncoder::new(format, columns, settings)?;
        let delimiter = encoder.encoded(settings.delimiter(format))?;
        let end = encoder.encoded(settings.end_of_line())?;
        let lone_empty =
            encoder.encoded(&settings.quote().into_iter().collect::<String>().repeat(2))?;

        self.file.seek(SeekFrom::Start(self.header.map_or(0, |(_, size)| size)))?;
        let mut text = BufReader::with_capacity(BUFFER_SIZE, self.file);
        let mut sizes = BufReader::new(rewound(self.sizes)?);
        let mut out = BufWriter::with_capacity(BUFFER_SIZE, out);
        out.write_all(encoder.opening(columns, settings)?.bytes.as_bytes())?;
        let (mut size, mut line) = ([0; size_of::<u32>()], Vec::new());
        for Run { lines, width } in self.runs {
            let padding = delimiter.as_bytes().repeat(columns.len().saturating_sub(width.max(1)));
            for _ in 0..lines {
                sizes.read_exact(&mut size)?;
                line.resize(u32::from_ne_bytes(size) as usize, 0);
                text.read_exact(&mut line)?;
                line.truncate(line.len() - end.len());
                if !padding.is_empty() && line == lone_empty.as_bytes() {
                    line.clear();
                }
                [&line, &padding, end.as_bytes()].iter().try_for_each(|it| out.write_all(it))?;
            }
        }
        Ok(out.flush()?)
    }
}
