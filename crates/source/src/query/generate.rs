//! Writes the query that a row filter and a column filter amount to.

use regather_expr::Environment;
use regather_record::{Columns, Mistake, Place};

use crate::SelectSettings;

impl SelectSettings {
    /// The `query` that keeps the same rows and columns, ready to edit. Without a column filter it
    /// lists `columns`, if they are given. It fails for a row filter that SQL cannot express.
    ///
    /// ```
    /// use regather_source::SelectSettings;
    ///
    /// let select = SelectSettings::default().column_filter(["Tag"]).row_filter("<< @kW > 5 >>");
    /// let query = select.to_query(None, &Default::default())?;
    /// assert_eq!(query, "SELECT [Tag] FROM file WHERE [kW] > 5");
    /// # Ok::<(), regather_record::Mistake>(())
    /// ```
    pub fn to_query(
        &self,
        columns: Option<&Columns>,
        environment: &Environment,
    ) -> Result<String, Mistake> {
        if let Some(query) = &self.query {
            return Ok(query.clone());
        }
        let names = self.column_filter.as_deref().or(columns.map(Columns::names));
        let names =
            names.unwrap_or_default().iter().map(|name| format!("[{}]", name.replace(']', "]]")));
        let list = names.reduce(|list, name| format!("{list}, {name}"));
        let select = format!("SELECT {} FROM file", list.as_deref().unwrap_or("*"));
        let Some(filter) = &self.row_filter else { return Ok(select) };
        let condition = environment.condition_as_sql(filter).ok_or_else(|| {
            Mistake::new(Place::new(["row_filter"]), "this `row_filter` has no equal in a query")
                .with_help("a query can only compare columns with plain values")
        })?;
        Ok(format!("{select} WHERE {condition}"))
    }
}
