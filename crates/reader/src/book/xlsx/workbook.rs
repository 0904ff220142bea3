//! The small parts of an xlsx: its list of sheets and its number formats.

use hashbrown::HashMap;

use super::strings::unescape;
use crate::ReadError;
use crate::book::damaged;
use crate::book::format::Format;
use crate::book::links::Links;
use crate::book::markup::Markup;
use crate::book::package::Package;
use crate::book::value::Epoch;
use crate::decoder::Context;
use crate::table::Sheet;

pub(super) struct Workbook {
    pub(super) sheets: Vec<Sheet>,
    /// The name of each sheet's part, unless it is a chart or the like.
    pub(super) parts: Vec<Option<String>>,
    /// The name of the part that has the shared strings.
    pub(super) strings: String,
    /// The format of each style.
    pub(super) formats: Vec<Format>,
    pub(super) epoch: Epoch,
}

impl Workbook {
    pub(super) fn read(package: &Package, context: &Context) -> Result<Workbook, ReadError> {
        let name = Links::of(package, "", context)?.first("officeDocument", "xl/workbook.xml");
        let not_one = || damaged("it is a zip archive of something else");
        let mut markup = Markup::of_part(package, &name, context)?.ok_or_else(not_one)?;
        if markup.name() != "workbook" {
            return Err(not_one());
        }
        let links = Links::of(package, &name, context)?;
        let styles = Markup::of_part(package, &links.first("styles", "styles.xml"), context)?;
        let mut workbook = Workbook {
            sheets: Vec::new(),
            parts: Vec::new(),
            strings: links.first("sharedStrings", "sharedStrings.xml"),
            formats: styles.map(formats).transpose()?.unwrap_or_default(),
            epoch: Epoch::Of1900,
        };
        while markup.next_within(0)? {
            match markup.name() {
                "sheet" => workbook.add_sheet(&markup, &links, context)?,
                "workbookPr"
                    if matches!(markup.attribute("date1904")?.as_deref(), Some("1" | "true")) =>
                {
                    workbook.epoch = Epoch::Of1904;
                }
                _ => {}
            }
        }
        Ok(workbook)
    }

    fn add_sheet(
        &mut self,
        markup: &Markup,
        links: &Links,
        context: &Context,
    ) -> Result<(), ReadError> {
        let link = markup.attribute("id")?.and_then(|id| links.get_by_id(&id));
        // A sheet without a link is lost. It must not be passed over as a chart is.
        let part = match link {
            Some((kind, part)) => (kind == "worksheet").then(|| part.clone()),
            None => Some(String::new()),
        };
        markup.charge()?;
        context.allowance.take(part.as_ref().map_or(0, String::len) as u64)?;
        let is_shown = markup.attribute("state")?.is_none_or(|state| state == "visible");
        let mut name = String::new();
        unescape(&markup.attribute("name")?.unwrap_or_default(), &mut name);
        self.sheets.push(Sheet { name: Some(name), visible: is_shown && part.is_some() });
        self.parts.push(part);
        Ok(())
    }
}

fn formats(mut markup: Markup) -> Result<Vec<Format>, ReadError> {
    let (mut custom, mut styles) = (HashMap::new(), Vec::new());
    let id = |markup: &Markup| -> Result<u32, ReadError> {
        markup.charge()?;
        Ok(markup.attribute("numFmtId")?.and_then(|id| id.trim().parse().ok()).unwrap_or(0))
    };
    // Conditional formats and named styles have elements of the same names, elsewhere.
    while markup.next_within(0)? {
        let depth = markup.depth();
        match markup.name() {
            "numFmts" => {
                while markup.find_within(depth, "numFmt")? {
                    let code = markup.attribute("formatCode")?.unwrap_or_default();
                    custom.insert(id(&markup)?, Format::parse(&code));
                }
            }
            "cellXfs" => {
                while markup.find_within(depth, "xf")? {
                    styles.push(id(&markup)?);
                }
            }
            _ => {}
        }
    }
    Ok(Format::resolve_ids(&styles, &custom))
}
