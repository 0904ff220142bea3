//! The reader, through its public API.

mod alignment;
mod api;
mod books;
mod cell_kinds;
mod chunks;
mod damage;
mod delimited;
mod dialects;
mod fixed;
mod header_search;
mod html;
mod input;
mod json;
mod number_formats;
#[cfg(feature = "parquet")]
mod parquet;
#[cfg(feature = "parquet")]
mod parquet_values;
mod settings;
mod sheets;
mod support;
mod table;
mod table_rows;
mod workbook;
mod workbook_variants;
mod xlsx;
mod xml;
mod xml_names;
