//! `regather explain`: where an object's values came from, and what they beat.

use std::io;

use clap::Args;
use regather::{Category, Key, Object, Offer, Snapshot};

use crate::context::Context;
use crate::outcome::{Failure, Outcome};
use crate::output::{Listing, category};
use crate::terminal::{
    DOUBTFUL, Entry, FAINT, PLAIN, STRONG, Stdout, Table, full_name, paint, position, say,
    with_unit,
};

#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  regather explain P-101
  regather explain PID-001 --category Doc
  regather explain P-101 --context SITE1 --format jsonl")]
pub(crate) struct Explain {
    /// The object's ID, or CONTEXT|ID
    id: String,
    /// Its category, where several have this ID
    #[arg(long, value_parser = category)]
    category: Option<Category>,
    /// Its context, where several have this ID
    #[arg(long)]
    context: Option<String>,
    /// As it was after this run
    #[arg(long, value_name = "RUN")]
    at: Option<u64>,
    #[command(flatten)]
    listing: Listing,
}

impl Explain {
    pub(crate) fn execute(self, context: &Context) -> Result<Outcome, Failure> {
        let snapshot = context.snapshot(self.at)?;
        let object = self.choose(self.candidates(&snapshot)?)?;
        let offers = snapshot.explain(object.category, &object)?.unwrap_or_default();
        if self.listing.is_table() {
            show(&object, &offers)?;
        } else {
            offers.iter().try_for_each(Stdout::json)?;
        }
        Ok(Outcome::Done)
    }

    /// Searching the contexts reads every key, so it is done only if the ID is not found as given.
    fn candidates(&self, snapshot: &Snapshot) -> regather::Result<Vec<Object>> {
        let fetch = |places: Vec<(Category, Option<String>)>, id: &str| {
            places
                .iter()
                .filter(|(category, _)| self.category.is_none_or(|it| it == *category))
                .filter_map(|(category, context)| {
                    snapshot.get(*category, Key { context: context.as_deref(), id }).transpose()
                })
                .collect::<regather::Result<Vec<_>>>()
        };
        let within = |context: Option<&str>| {
            Category::ALL.iter().map(|&category| (category, context.map(str::to_owned))).collect()
        };
        let mut found = fetch(within(self.context.as_deref()), &self.id)?;
        if self.context.is_some() {
            return Ok(found);
        }
        if found.is_empty()
            && let Some((context, id)) = self.id.rsplit_once('|')
        {
            found = fetch(within(Some(context)), id)?;
        }
        if found.is_empty() { fetch(snapshot.locate(&self.id)?, &self.id) } else { Ok(found) }
    }

    /// Among objects of several categories, the tag is the one meant.
    fn choose(&self, mut candidates: Vec<Object>) -> Result<Object, Failure> {
        let names =
            candidates.iter().map(|it| full_name(it.category, it.context.as_deref(), &it.id));
        let names = names.collect::<Vec<_>>().join(", ");
        let choice = format!("there are {names}; --category and --context choose among them");
        let tags = candidates.iter().filter(|object| object.category == Category::Tag).count();
        if candidates.len() > 1 && tags == 1 {
            candidates.retain(|object| object.category == Category::Tag);
            say(paint(FAINT, format_args!("Showing the tag: {choice}.")));
        }
        match candidates.pop() {
            Some(object) if candidates.is_empty() => Ok(object),
            Some(_) => Err(Failure::Usage(choice)),
            None => Err(Failure::Usage(format!(
                "there is no object `{}`; one exists only while a Primary register lists it",
                self.id
            ))),
        }
    }
}

fn show(object: &Object, offers: &[Offer]) -> io::Result<()> {
    let name = full_name(object.category, object.context.as_deref(), &object.id);
    Stdout::show(format_args!("{}\n\n", paint(STRONG, name)))?;
    let mut table = Table::new(["attribute", "value", "register", "where", "run", "delivered as"])
        .ending_in_prose();
    for rivals in offers.chunk_by(|left, right| left.attribute == right.attribute) {
        let winner = &rivals[0];
        for (index, offer) in rivals.iter().enumerate() {
            let agrees = (&offer.value, &offer.unit) == (&winner.value, &winner.unit);
            let (label, style) = match (index, offer.wins, agrees) {
                (0, ..) => (offer.attribute.as_str(), PLAIN),
                (_, true, _) => ("  and", PLAIN),
                (_, false, true) => ("  same as", FAINT),
                (_, false, false) => ("  beats", DOUBTFUL),
            };
            let value = with_unit(&offer.value, offer.unit.as_deref());
            let delivered = as_delivered(offer, &value);
            table.push([
                Entry::new(style, label),
                Entry::new(if offer.wins { STRONG } else { style }, value),
                Entry::new(style, &offer.register),
                Entry::new(style, position(&offer.file, Some(offer.line))),
                Entry::new(style, offer.run),
                Entry::new(FAINT, delivered),
            ])?;
        }
    }
    table.finish("It has no values.")
}

/// The column and the cell, where they differ from the attribute and its value.
fn as_delivered(offer: &Offer, value: &str) -> String {
    let column =
        offer.column.clone().filter(|column| !column.eq_ignore_ascii_case(&offer.attribute));
    let raw = offer.raw.as_ref().filter(|raw| **raw != offer.value && raw.to_string() != value);
    column.into_iter().chain(raw.map(|raw| format!("\"{raw}\""))).collect::<Vec<_>>().join(" ")
}
