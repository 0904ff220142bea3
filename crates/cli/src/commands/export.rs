//! `regather export`: the consolidated objects.

use std::sync::{Mutex, PoisonError};

use clap::Args;
use regather::sink::{ObjectPart, ObjectSink, ObjectView};
use regather::writer::ObjectTable;
use regather::{BoxError, Category, Snapshot};

use crate::context::Context;
use crate::outcome::{Failure, Outcome};
use crate::output::{Output, Shape, category};
use crate::terminal::{Entry, Table};

#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  regather export --category Tag
  regather export --output tags.xlsx
  regather export --at 3 --format csv > as-of-run-3.csv")]
pub(crate) struct Export {
    /// Only this category: Tag, Doc, Gen or Phy
    #[arg(long, value_parser = category)]
    category: Option<Category>,
    /// The objects as they were after this run
    #[arg(long, value_name = "RUN")]
    at: Option<u64>,
    #[command(flatten)]
    output: Output,
}

impl Export {
    pub(crate) fn execute(self, context: &Context) -> Result<Outcome, Failure> {
        let (shape, snapshot) = (self.output.shape()?, context.snapshot(self.at)?);
        let Shape::File(format) = shape else { return show(&snapshot, self.category) };
        if let Some(path) = self.output.path() {
            context.builder().check_output(path)?;
        }
        let mut destination = self.output.open(context)?;
        let export = regather::Export::new(format).category(self.category);
        snapshot.export(export.writing(self.output.settings()), destination.writer())?;
        destination.finish()?;
        Ok(Outcome::Done)
    }
}

fn show(snapshot: &Snapshot, category: Option<Category>) -> Result<Outcome, Failure> {
    let columns = ObjectTable::new(snapshot.schema(), category);
    let screen = Screen { table: Mutex::new(Table::new(columns.names())), columns };
    snapshot.scan(category, &screen)?;
    screen.table.into_inner().unwrap_or_else(PoisonError::into_inner).finish("No objects.")?;
    Ok(Outcome::Done)
}

struct Screen {
    columns: ObjectTable,
    table: Mutex<Table>,
}

struct Stretch<'a> {
    screen: &'a Screen,
    rows: Vec<Vec<Entry>>,
}

impl ObjectSink for Screen {
    fn part(&self) -> Box<dyn ObjectPart + '_> {
        Box::new(Stretch { screen: self, rows: Vec::new() })
    }
}

impl ObjectPart for Stretch<'_> {
    fn push(&mut self, object: &ObjectView<'_>) -> Result<(), BoxError> {
        self.rows.push(
            self.screen.columns.cells(object).map(|cell| Entry::plain(cell.joined())).collect(),
        );
        Ok(())
    }

    fn flush(&mut self) -> Result<(), BoxError> {
        let mut table = self.screen.table.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(self.rows.drain(..).try_for_each(|row| table.push(row))?)
    }
}
