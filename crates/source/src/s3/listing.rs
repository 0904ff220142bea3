//! Parses the response to `ListObjectsV2`.

use std::time::SystemTime;

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::Event;
use regather_record::BoxError;

#[derive(Debug, Default)]
pub(super) struct ListedObject {
    /// Exactly as stored, with any empty segment or final slash.
    pub(super) key: String,
    pub(super) size: u64,
    pub(super) etag: Option<String>,
    pub(super) modified: Option<SystemTime>,
}

#[derive(Debug, Default)]
pub(super) struct Page {
    pub(super) objects: Vec<ListedObject>,
    pub(super) continuation_token: Option<String>,
}

/// A response that is not a complete listing is an error, never a short list.
pub(super) fn parse_page(xml: &str) -> Result<Page, BoxError> {
    let mut reader = Reader::from_str(xml);
    let mut page = Page::default();
    let mut object = ListedObject::default();
    loop {
        match reader.read_event()? {
            Event::Start(element) => {
                let mut read_text = || -> Result<String, BoxError> {
                    Ok(unescape(&reader.read_text(element.name())?)?.into_owned())
                };
                match element.local_name().as_ref() {
                    "Key" => object.key = read_text()?,
                    "Size" => object.size = read_text()?.trim().parse()?,
                    "ETag" => object.etag = Some(read_text()?),
                    "LastModified" => {
                        object.modified =
                            Some(read_text()?.trim().parse::<jiff::Timestamp>()?.try_into()?);
                    }
                    "NextContinuationToken" => {
                        page.continuation_token =
                            Some(read_text()?).filter(|token| !token.is_empty());
                    }
                    _ => {}
                }
            }
            Event::End(element) => match element.local_name().as_ref() {
                "Contents" => page.objects.push(std::mem::take(&mut object)),
                "ListBucketResult" => return Ok(page),
                _ => {}
            },
            Event::Empty(element) if element.local_name().as_ref() == "ListBucketResult" => {
                return Ok(page);
            }
            Event::Eof => return Err("the server's response is not a complete listing".into()),
            _ => {}
        }
    }
}
