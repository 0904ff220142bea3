//! `regather changes`: the objects that differ between two runs.

use std::io;

use clap::Args;
use regather::{Change, ChangeKind, Object};

use crate::context::Context;
use crate::outcome::{Failure, Outcome};
use crate::output::Listing;
use crate::terminal::{BAD, DOUBTFUL, Entry, FAINT, GOOD, Stdout, Table, full_name, with_unit};

#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  regather changes
  regather changes --since 1 --format jsonl")]
pub(crate) struct Changes {
    /// The run to compare the latest with [default: the one before it]
    #[arg(long, value_name = "RUN")]
    since: Option<u64>,
    #[command(flatten)]
    listing: Listing,
}

impl Changes {
    pub(crate) fn execute(self, context: &Context) -> Result<Outcome, Failure> {
        let snapshot = context.snapshot(None)?;
        let since = self.since.unwrap_or(snapshot.run().saturating_sub(1));
        if self.listing.is_table() {
            let mut table = Table::new(["object", "change", "attribute", "before", "after"]);
            snapshot.each_change(since, |change| Ok(add(&change, &mut table)?))?;
            table.finish("No changes.")?;
        } else {
            snapshot.write_changes(since, Stdout::new())?;
        }
        Ok(Outcome::Done)
    }
}

/// One row for an object that came or went, and one for each value that differs.
fn add(change: &Change, table: &mut Table) -> io::Result<()> {
    let style = match change.kind {
        ChangeKind::Added => GOOD,
        ChangeKind::Changed => DOUBTFUL,
        ChangeKind::Deleted => BAD,
    };
    let name = full_name(change.category, change.context.as_deref(), &change.id);
    let mut start = [Entry::plain(name), Entry::new(style, change.kind)];
    let (Some(before), Some(after)) = (&change.before, &change.after) else {
        let name = |object: &Option<Object>| {
            Entry::plain(object.as_ref().and_then(|it| it.name.as_deref()).unwrap_or(""))
        };
        return table.push(start.into_iter().chain([
            Entry::default(),
            name(&change.before),
            name(&change.after),
        ]));
    };
    let (before, after) = (values(before), values(after));
    let dropped = before.iter().filter(|(label, _)| find(&after, *label).is_none());
    for &(label, _) in after.iter().chain(dropped) {
        let (old, new) = (find(&before, label), find(&after, label));
        if old != new {
            let cells = [Entry::plain(label.1), shown(old), shown(new)];
            table.push(std::mem::take(&mut start).into_iter().chain(cells))?;
        }
    }
    Ok(())
}

/// A part of an object and a name within it, since an attribute may be called `name` too.
type Label<'a> = (&'static str, &'a str);

fn values(object: &Object) -> Vec<(Label<'_>, String)> {
    let head = [
        ("id", Some(&object.id)),
        ("class", object.class.as_ref()),
        ("name", object.name.as_ref()),
    ];
    let head = head.into_iter().filter_map(|(name, value)| Some((("head", name), value?.clone())));
    let attributes = object
        .attributes
        .iter()
        .map(|it| (("attribute", &*it.name), with_unit(&it.value, it.unit.as_deref())));
    let links =
        object.associations.iter().map(|it| (("association", &*it.name), it.targets.join(";")));
    head.chain(attributes).chain(links).collect()
}

fn find<'a>(values: &'a [(Label<'_>, String)], label: Label<'_>) -> Option<&'a str> {
    values.iter().find(|(it, _)| *it == label).map(|(_, value)| value.as_str())
}

fn shown(value: Option<&str>) -> Entry {
    value.map_or_else(|| Entry::new(FAINT, "(none)"), Entry::plain)
}
