//! One column of one row group, as compressed pages.
//!
//! The parquet crate frames the pages and writes the footer. Its own column writer wants a counted
//! reference for each text, which costs more than all that is done here.

use bytes::Bytes;
use hashbrown::HashMap;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{CompressedPage, Page, PageWriteSpec, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::data_type::ByteArray;
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;
use regather_record::ValueType;

use super::values::{Plain, Rest, Values};

/// A column with more distinct values than this has no dictionary.
const DICTIONARY_SIZE: usize = 4096;
/// Longer bounds would swell the footer.
const LONGEST_BOUND: usize = 64;

pub(super) struct Chunk {
    pub(super) pages: Bytes,
    pub(super) summary: ColumnCloseResult,
}

/// What one worker reuses from chunk to chunk.
#[derive(Default)]
pub(super) struct ChunkEncoder {
    compressor: zstd::bulk::Compressor<'static>,
    indexes: Vec<u16>,
    page: Vec<u8>,
}

impl ChunkEncoder {
    pub(super) fn encode(
        &mut self,
        values: &Values,
        row_count: u32,
        value_type: ValueType,
        column: &ColumnDescPtr,
    ) -> Result<Chunk, ParquetError> {
        let Rest { plain, rows } = values.rest(value_type);
        let dictionary = self.index(plain).filter(|_| value_type != ValueType::Boolean);
        let mut sink = TrackedWrite::new(Vec::new());
        let mut pages = SerializedPageWriter::new(&mut sink);
        let mut written = Vec::new();
        if let Some(entries) = &dictionary {
            self.page.clear();
            entries.iter().for_each(|entry| self.page.extend_from_slice(entry));
            written.push(self.write_page(&mut pages, |buf| Page::DictionaryPage {
                buf,
                num_values: entries.len() as u32,
                encoding: Encoding::PLAIN,
                is_sorted: false,
            })?);
        }

        self.page.clear();
        push_presence(rows, row_count, &mut self.page);
        match &dictionary {
            Some(entries) => push_indexes(&self.indexes, entries.len(), &mut self.page),
            None if value_type == ValueType::Boolean => {
                push_packed(plain.bytes.iter().map(|&flag| flag.into()), 1, &mut self.page);
            }
            None => self.page.extend_from_slice(plain.bytes),
        }
        let encoding = dictionary.as_ref().map_or(Encoding::PLAIN, |_| Encoding::RLE_DICTIONARY);
        let data = self.write_page(&mut pages, |buf| Page::DataPage {
            buf,
            num_values: row_count,
            encoding,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        })?;

        let mut metadata = ColumnChunkMetaData::builder(column.clone())
            .set_compression(Compression::ZSTD(Default::default()))
            .set_encodings(vec![Encoding::PLAIN, Encoding::RLE, encoding])
            .set_num_values(row_count.into())
            .set_dictionary_page_offset(dictionary.as_ref().map(|_| 0))
            .set_data_page_offset(data.offset as i64);
        written.push(data);
        if value_type == ValueType::Text {
            let nulls = u64::from(row_count) - rows.len() as u64;
            metadata = metadata.set_statistics(match dictionary {
                Some(entries) => text_statistics(entries.into_iter(), nulls),
                None => text_statistics(plain, nulls),
            });
        }
        let pages = Bytes::from(sink.into_inner()?);
        let uncompressed: usize = written.iter().map(|page| page.uncompressed_size).sum();
        let summary = ColumnCloseResult {
            bytes_written: pages.len() as u64,
            rows_written: row_count.into(),
            metadata: metadata
                .set_total_compressed_size(pages.len() as i64)
                .set_total_uncompressed_size(uncompressed as i64)
                .build()?,
            bloom_filter: None,
            column_index: None,
            offset_index: None,
        };
        Ok(Chunk { pages, summary })
    }

    /// Gives the distinct values in order of arrival and notes each value's index among them,
    /// unless there are none or too many.
    fn index<'a>(&mut self, plain: Plain<'a>) -> Option<Vec<&'a [u8]>> {
        let (mut entries, mut known) = (Vec::new(), HashMap::with_capacity(256));
        self.indexes.clear();
        for value in plain {
            self.indexes.push(*known.entry(value).or_insert_with(|| {
                entries.push(value);
                (entries.len() - 1) as u16
            }));
            if entries.len() > DICTIONARY_SIZE {
                return None;
            }
        }
        Some(entries).filter(|entries| !entries.is_empty())
    }

    fn write_page(
        &mut self,
        pages: &mut impl PageWriter,
        page: impl FnOnce(Bytes) -> Page,
    ) -> Result<PageWriteSpec, ParquetError> {
        self.compressor.set_compression_level(1)?;
        let compressed = self.compressor.compress(&self.page)?;
        pages.write_page(CompressedPage::new(page(compressed.into()), self.page.len()))
    }
}

fn text_statistics<'a>(values: impl Iterator<Item = &'a [u8]>, nulls: u64) -> Statistics {
    let texts = values.map(|value| &value[size_of::<u32>()..]);
    let bounds = texts.map(|text| (text, text)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    let (least, greatest) = bounds
        .filter(|(least, greatest)| least.len().max(greatest.len()) <= LONGEST_BOUND)
        .map(|(least, greatest)| (ByteArray::from(least), ByteArray::from(greatest)))
        .unzip();
    Statistics::byte_array(least, greatest, None, Some(nulls), false)
}

/// The definition levels: their length, and a bit for each row that has a value.
fn push_presence(rows: &[u32], row_count: u32, page: &mut Vec<u8>) {
    let mut run = Vec::new();
    push_run_header(row_count as usize, &mut run);
    let header = run.len();
    run.resize(header + row_count.div_ceil(8) as usize, 0);
    rows.iter().for_each(|row| run[header + *row as usize / 8] |= 1 << (row % 8));
    page.extend((run.len() as u32).to_le_bytes());
    page.extend(run);
}

fn push_indexes(indexes: &[u16], entries: usize, page: &mut Vec<u8>) {
    let width = entries.next_power_of_two().ilog2().max(1);
    page.push(width as u8);
    push_run_header(indexes.len(), page);
    let padding = std::iter::repeat_n(0, indexes.len().next_multiple_of(8) - indexes.len());
    push_packed(indexes.iter().copied().chain(padding), width, page);
}

/// Starts a bit-packed run, which holds its values in groups of eight.
fn push_run_header(values: usize, page: &mut Vec<u8>) {
    let mut header = values.div_ceil(8) << 1 | 1;
    while header >= 0x80 {
        page.push(header as u8 | 0x80);
        header >>= 7;
    }
    page.push(header as u8);
}

/// Packs values of `width` bits each, from the lowest bit up.
fn push_packed(values: impl Iterator<Item = u16>, width: u32, page: &mut Vec<u8>) {
    let (word, bits) = values.fold((0_u64, 0), |(word, bits), value| {
        let (word, bits) = (word | u64::from(value) << bits, bits + width);
        if bits < 32 {
            return (word, bits);
        }
        page.extend_from_slice(&(word as u32).to_le_bytes());
        (word >> 32, bits - 32)
    });
    page.extend_from_slice(&word.to_le_bytes()[..bits.div_ceil(8) as usize]);
}
