//! Runs PL/pgSQL with an input and an output, without creating anything in the database.
//!
//! A `DO` block takes no parameters and returns no rows, so both pass through cursors.

use postgres::SimpleQueryMessage;
use postgres::types::Type;

use super::Link;
use crate::Values;
use crate::error::Result;

/// A statement that appends the text of each expression to the block's output.
pub(super) fn build_output(expressions: &[&str]) -> String {
    let append =
        |value| format!("regather_output := array_append(regather_output, ({value})::text);");
    expressions.iter().map(append).collect()
}

pub(super) fn quote_literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

impl Link {
    /// Runs `statements` with the variables of `declarations`, and with `input` in the array
    /// `regather_input`. Returns what they appended to the array `regather_output`.
    pub(super) fn run_block(
        &mut self,
        declarations: &str,
        statements: &str,
        input: &[Option<&str>],
    ) -> Result<Values> {
        let declare = "DECLARE regather_input NO SCROLL CURSOR FOR SELECT $1";
        let declare = self.prepare(declare, Type::TEXT_ARRAY, 1)?;
        self.client.execute(&declare, &[&input])?;
        let block = quote_literal(&format!(
            "#variable_conflict use_column
             DECLARE
                 regather_cursor refcursor := 'regather_input';
                 regather_input text[];
                 regather_output text[] := '{{}}';
                 {declarations}
             BEGIN
                 FETCH regather_cursor INTO regather_input;
                 CLOSE regather_cursor;
                 {statements}
                 regather_cursor := 'regather_output';
                 OPEN regather_cursor FOR SELECT unnest(regather_output);
             END"
        ));
        // A custom plan would copy the whole input for each statement.
        let messages = self.client.simple_query(&format!(
            "SET LOCAL plan_cache_mode = force_generic_plan; DO {block};
             FETCH ALL FROM regather_output; CLOSE regather_output;
             SET LOCAL plan_cache_mode TO DEFAULT"
        ))?;
        let mut output = Vec::new();
        for message in messages {
            if let SimpleQueryMessage::Row(row) = message {
                output.push(row.try_get(0)?.map(str::to_owned));
            }
        }
        Ok(output)
    }
}
