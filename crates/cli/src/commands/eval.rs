//! `regather eval`: the value of one template.

use std::io::Write;
use std::sync::Arc;

use clap::Args;
use jiff::ZonedDateTime;
use regather::expr::{Inputs, Scratch, Value};
use regather::reader::{Cell, Columns};
use regather::{Code, Finding, FindingTally};

use crate::context::{Assignment, Context, assignment};
use crate::outcome::{Failure, Outcome};
use crate::terminal::Stdout;

#[derive(Debug, Args)]
#[command(after_help = "\
Examples:
  regather eval '<< 0.1 + 0.2 >>'
  regather eval '<< @[Tag No].trim.toUpper >>' --field 'Tag No= p-101'
  regather eval \"<< \\$[attr.value].before(' ') >>\" --var 'attr.value=12.5 bar'")]
pub(crate) struct Eval {
    /// Text with << expression >> parts
    #[arg(allow_hyphen_values = true)]
    template: String,
    /// A cell of the row that the template sees
    #[arg(long = "field", value_name = "NAME=VALUE", value_parser = assignment)]
    fields: Vec<Assignment>,
    /// Make + join text instead of adding
    #[arg(long)]
    legacy_plus: bool,
}

struct GivenRow<'a> {
    fields: &'a [Assignment],
    now: ZonedDateTime,
}

impl<'a> Inputs<'a> for GivenRow<'a> {
    fn field(&self, position: usize) -> Cell<'a> {
        self.fields.get(position).map_or(Cell::Absent, |(_, value)| Cell::Text(value))
    }

    fn now(&self) -> Option<&ZonedDateTime> {
        Some(&self.now)
    }
}

impl Eval {
    pub(crate) fn execute(self, context: &Context) -> Result<Outcome, Failure> {
        let mut environment = context.environment();
        let template = environment.legacy_plus(self.legacy_plus).compile(&self.template)?;
        let columns: Arc<Columns> = Arc::new(self.fields.iter().map(|(name, _)| name).collect());
        let bound = template.bind(&columns);
        let mut findings = Vec::new();
        for name in bound.missing_fields() {
            let advice = match columns.nearest(name) {
                Some(nearest) => format!("did you mean `{nearest}`?"),
                None => "--field gives it a value".to_owned(),
            };
            let message = format!("there is no field `{name}`, so it is null; {advice}");
            FindingTally::add(&mut findings, Finding::warning(Code::UnknownColumn, message));
        }
        let row = GivenRow { fields: &self.fields, now: context.now() };
        match bound.eval(&row, &mut Scratch::default()) {
            Ok(value) => writeln!(Stdout::new(), "{}", json(&value))?,
            Err(error) => FindingTally::add(
                &mut findings,
                Finding::error(Code::ExpressionError, error.to_string()),
            ),
        }
        Ok(Outcome::showing(&findings))
    }
}

/// Numbers keep every digit, which they would not on their way through serde.
fn json(value: &Value<'_>) -> String {
    match value {
        Value::Number(_) => value.to_string(),
        Value::List(values) => {
            format!("[{}]", values.iter().map(json).collect::<Vec<_>>().join(","))
        }
        other => serde_json::json!(other).to_string(),
    }
}
