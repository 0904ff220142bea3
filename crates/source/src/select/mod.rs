//! Chooses rows and columns.

mod chooser;
mod filter;
mod guess;
mod history;
mod lookahead;
mod mark;
mod projection;
mod record_ids;
mod scan;
mod watermark_column;

use std::time::Duration;

use jiff::civil::Date;
use regather_expr::{Environment, Template};
use regather_record::pattern::{Moment, read_date};
use regather_record::text::name_key;
use regather_record::{CellKind, Mistake, Mistakes, Place};

pub use chooser::PROGRESS_TARGET;
pub(crate) use chooser::{Chooser, Tally, Workspace};
pub(crate) use lookahead::Lookahead;
pub use mark::Mark;
pub(crate) use projection::Item;
pub(crate) use scan::Scan;
pub(crate) use watermark_column::compute_column_seeds;

use crate::query::Query;
use crate::{InputFile, SelectSettings};

const DEFAULT_LINE_END_TIMEOUT: Duration = Duration::from_hours(1);

/// Checked [`SelectSettings`], in which a query has become a filter and a list of columns.
#[derive(Debug, Default)]
pub(crate) struct Selection {
    pub(crate) settings: SelectSettings,
    filter: Option<Template>,
    /// Empty when all the columns are kept as they are.
    items: Vec<Item>,
}

impl Selection {
    pub(crate) fn new(
        settings: &SelectSettings,
        place: &Place,
        environment: &Environment,
    ) -> Result<Selection, Mistakes> {
        let mut mistakes = check(settings, place);
        let chosen = match &settings.query {
            Some(query) => from_query(query, &place.join("query")).map_err(Mistakes::from),
            None => from_filters(settings, place, environment),
        };
        let (filter, items) = mistakes.absorb(chosen).unwrap_or_default();
        mistakes.or_ok(Selection { settings: settings.clone(), filter, items })
    }

    pub(crate) fn get_filter(&self) -> Option<&Template> {
        self.filter.as_ref()
    }

    pub(crate) fn filter_fields(&self) -> &[String] {
        self.filter.as_ref().map_or(&[], Template::fields)
    }

    /// Whether the scan is incremental and `file` was modified less than `line_end_timeout` ago. An
    /// object in a store counts too, as it may be a copy of a file that was being written.
    pub(crate) fn defers_last_line_of(&self, file: &InputFile) -> bool {
        if self.settings.incremental_column.is_none() {
            return false;
        }
        let timeout =
            self.settings.line_end_timeout.map_or(DEFAULT_LINE_END_TIMEOUT, Duration::from_secs);
        // The clock of a file server may be ahead.
        file.get_modified_time().is_some_and(|modified| {
            modified.elapsed().unwrap_or_else(|error| error.duration()) < timeout
        })
    }

    /// The project's values that the filter depends on.
    pub(crate) fn constants(&self) -> &[(String, String)] {
        self.filter.as_ref().map_or(&[], Template::constants)
    }

    /// The file's own name for a column that a query may have renamed.
    pub(crate) fn source_of<'a>(&'a self, name: &'a str) -> &'a str {
        let renamed = self.items.iter().find_map(|item| match item {
            Item::Column { source, alias: Some(alias) } if name_key(alias) == name_key(name) => {
                Some(source.as_str())
            }
            _ => None,
        });
        renamed.unwrap_or(name)
    }
}

type Chosen = (Option<Template>, Vec<Item>);

fn from_query(query: &str, place: &Place) -> Result<Chosen, Mistake> {
    let mistake = |message| Mistake::new(place.clone(), message);
    let Query { condition, mut items } = Query::parse(query).map_err(mistake)?;
    let filter = condition.map(|condition| Environment::default().compile_condition(&condition));
    let filter = filter.transpose().map_err(|error| mistake(error.to_string()))?;
    if matches!(items[..], [Item::All]) {
        items.clear();
    }
    Ok((filter, items))
}

fn from_filters(
    settings: &SelectSettings,
    place: &Place,
    environment: &Environment,
) -> Result<Chosen, Mistakes> {
    let filter = settings.row_filter.as_deref().map(|source| filter::compile(source, environment));
    let filter =
        filter.transpose().map_err(|error| error.into_mistakes(&place.join("row_filter")))?;
    let names = settings.column_filter.iter().flatten();
    Ok((filter, names.map(|name| Item::Column { source: name.clone(), alias: None }).collect()))
}

fn check(settings: &SelectSettings, place: &Place) -> Mistakes {
    let mut mistakes = Mistakes::default();
    let mut refuse_if = |is_wrong: bool, setting: &str, problem: &str| {
        if is_wrong {
            mistakes.add(place.join(setting), format!("`{setting}` {problem}"));
        }
    };
    let rival = "cannot be combined with `query`, which stands in for it";
    refuse_if(settings.query.is_some() && settings.row_filter.is_some(), "row_filter", rival);
    refuse_if(settings.query.is_some() && settings.column_filter.is_some(), "column_filter", rival);
    let keeps_nothing = settings.column_filter.as_ref().is_some_and(Vec::is_empty);
    refuse_if(keeps_nothing, "column_filter", "needs at least one column");
    refuse_if(settings.guess_rows == Some(0), "guess_rows", "must be 1 or more");
    let is_idle = settings.last_scanned_on.is_some() && settings.incremental_column.is_none();
    refuse_if(is_idle, "last_scanned_on", "needs an `incremental_column`");
    // The year only places two-digit years, which cannot make the text unreadable.
    if let Some(Err(problem)) = scan_start(settings, Date::constant(2000, 1, 1)) {
        mistakes.add(place.join("last_scanned_on"), problem);
    }
    mistakes
}

fn scan_start(settings: &SelectSettings, today: Date) -> Option<Result<Moment, String>> {
    Some(read_dated(settings.last_scanned_on.as_ref()?, CellKind::Text, settings, today))
}

/// Reads a date, with or without a time.
fn read_dated(
    text: &str,
    kind: CellKind,
    settings: &SelectSettings,
    today: Date,
) -> Result<Moment, String> {
    let format = settings.date_format.as_ref().filter(|_| kind != CellKind::Temporal);
    match read_date(text, format, today) {
        Ok(Moment::Time(time)) => Err(format!("`{time}` is a time without a date")),
        outcome => outcome.map_err(|error| error.to_string()),
    }
}
