//! Skips data pages without values, which the parquet crate takes for the end of a column.

use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::Result;

pub(super) struct NonEmptyPages(pub(super) Box<dyn PageReader>);

impl PageReader for NonEmptyPages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        loop {
            match self.0.get_next_page()? {
                Some(page) if page.is_data_page() && page.num_values() == 0 => {}
                page => return Ok(page),
            }
        }
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        loop {
            match self.0.peek_next_page()? {
                Some(page) if !page.is_dict && page.num_levels == Some(0) => {
                    self.0.skip_next_page()?;
                }
                page => return Ok(page),
            }
        }
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.peek_next_page()?;
        self.0.skip_next_page()
    }
}

impl Iterator for NonEmptyPages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Result<Page>> {
        self.get_next_page().transpose()
    }
}
