//! Finding a field's validating table, and how the field refers to it.

use regather_record::table::{ForeignKey, Table};
use regather_record::{Mistake, Mistakes};
use unicode_normalization::UnicodeNormalization;

use crate::{Direction, Field, MemoryTable, Record, Setup};

/// A validating table, and the key by which a field refers to it.
pub(crate) struct Validating {
    pub(crate) table: Table,
    /// The column of the key that the field itself holds.
    pub(crate) own: usize,
    /// The key's other columns, each with the name that it has on the field's side.
    pub(crate) others: Vec<(usize, String)>,
}

/// An index of a validating table, and the fields whose values are looked for in it.
pub(crate) struct Search {
    table: usize,
    index: usize,
    pub(crate) fields: Vec<usize>,
}

impl Search {
    /// The table, and its rows that match a record.
    #[inline]
    pub(crate) fn run<'a>(&self, record: &mut Record<'a>) -> (&'a MemoryTable, &'a [u32]) {
        let table = &record.program.tables[self.table];
        let mut buffer = std::mem::take(&mut record.state.buffer);
        let values = self.fields.iter().map(|&field| (record.get(field), record.get_kind(field)));
        let rows = table.find(self.index, values, Some(record.get_options()), &mut buffer);
        record.state.buffer = buffer;
        (table, rows)
    }

    /// As [`Search::run`], but a miss is tried again with its accents composed, then decomposed.
    #[inline]
    pub(crate) fn run_in_any_form<'a>(
        &self,
        record: &mut Record<'a>,
    ) -> (&'a MemoryTable, &'a [u32]) {
        let (table, rows) = self.run(record);
        let values = || self.fields.iter().map(|&field| record.get(field));
        if !rows.is_empty() || values().flatten().all(str::is_ascii) {
            return (table, rows);
        }
        let forms: [fn(&str) -> String; 2] = [|it| it.nfc().collect(), |it| it.nfd().collect()];
        let find = |form| {
            let values: Vec<_> = values().map(|value| value.map(form)).collect();
            let kinds = self.fields.iter().map(|&field| record.get_kind(field));
            let cells = values.iter().map(Option::as_deref).zip(kinds);
            table.find(self.index, cells, Some(record.get_options()), &mut String::new())
        };
        (table, forms.into_iter().map(find).find(|rows| !rows.is_empty()).unwrap_or_default())
    }
}

impl Setup<'_> {
    /// The name that a field has in the table that is written or, on export, read.
    pub(crate) fn stored_name<'f>(&self, field: &'f Field) -> &'f str {
        if self.direction() == Direction::Export { field.label() } else { field.name() }
    }

    /// The foreign keys that the field is part of: first those that it ends, the shortest first.
    fn foreign_keys(&self) -> Vec<(&ForeignKey, usize)> {
        let Some(table) = &self.context.table else { return Vec::new() };
        let column = table.position(self.stored_name(self.field()));
        let part = |key: &ForeignKey| key.columns.iter().position(|&it| Some(it) == column);
        let keys = table.foreign_keys.iter().filter_map(|key| Some((key, part(key)?)));
        let mut keys: Vec<_> = keys.collect();
        keys.sort_by_key(|(key, part)| (part + 1 < key.columns.len(), key.columns.len()));
        keys
    }

    /// The table with this name, or `None` when tables are not at hand.
    pub(crate) fn shape(&mut self, name: &str) -> Result<Option<Table>, Mistakes> {
        let place = self.field_place("validating_table");
        let Some(tables) = &mut self.tables else { return Ok(None) };
        match tables.shape(name) {
            Ok(Some(table)) if !table.columns.is_empty() => Ok(Some(table)),
            Ok(_) => {
                let missing = Mistake::new(place, format!("there is no validating table `{name}`"));
                Err(missing.suggest(name, tables.names().iter().map(String::as_str)).into())
            }
            Err(error) => {
                self.failure.get_or_insert(error);
                Ok(None)
            }
        }
    }

    /// The field's validating table, or `None` when tables are not at hand.
    pub(crate) fn validating(&mut self) -> Result<Option<Validating>, Mistakes> {
        if self.tables.is_none() {
            return Ok(None);
        }
        let referred = self.foreign_keys().first().map(|(key, _)| key.table.clone());
        let name = self.field().validating_table.clone().or(referred).ok_or_else(|| {
            let (code, name) = (self.code(), self.stored_name(self.field()));
            let message =
                format!("{code} needs a validating table, and `{name}` has no foreign key");
            self.mistake(message).with_help("set `validating_table`")
        })?;
        let Some(table) = self.shape(&name)? else { return Ok(None) };
        let foreign = self.foreign_keys().into_iter().find(|(key, _)| key.table == table.name);
        let (mut key, own): (Vec<(usize, String)>, usize) = match (foreign, &self.context.table) {
            (Some((key, part)), Some(referring)) => {
                let parts = key.referenced.iter().zip(&key.columns).map(|(theirs, &ours)| {
                    Ok((self.column(&table, theirs)?, referring.columns[ours].name.clone()))
                });
                (parts.collect::<Result<_, Mistake>>()?, part)
            }
            _ => {
                let key = if table.key.is_empty() { &[0][..] } else { &table.key };
                let named = table.position(self.stored_name(self.field()));
                let own = key.iter().position(|&it| Some(it) == named).unwrap_or(key.len() - 1);
                (key.iter().map(|&it| (it, table.columns[it].name.clone())).collect(), own)
            }
        };
        Ok(Some(Validating { own: key.remove(own).0, others: key, table }))
    }

    /// The position of a column that the parameter names.
    pub(crate) fn column(&self, table: &Table, name: &str) -> Result<usize, Mistake> {
        table.position(name).ok_or_else(|| {
            let missing = self.mistake(format!("`{}` has no column `{name}`", table.name));
            missing.suggest(name, table.names())
        })
    }

    /// The field that an import writes to this column. One that is only read serves too.
    pub(crate) fn field_for(&self, column: &str) -> Option<usize> {
        let wanted = Table::new("", [column]);
        let fields = self.program.fields.iter().enumerate();
        let fitting = fields.filter(|(_, field)| wanted.position(field.name()).is_some());
        fitting.min_by_key(|(_, field)| field.transfer == Some(false)).map(|(at, _)| at)
    }

    /// The key's columns, with the fields that hold them. An import leaves out a column that it
    /// has no field for. An export reads the others anew, as their own fields may be converted.
    pub(crate) fn key_fields(&mut self, validating: &Validating) -> Vec<(usize, usize)> {
        let mut key = Vec::new();
        for (column, name) in &validating.others {
            let field = match self.direction() {
                Direction::Import => self.field_for(name),
                Direction::Export => Some(self.add_field(Field::column(name).transfer(false))),
            };
            key.extend(field.map(|field| (*column, field)));
        }
        self.access.get_mut().key_parts.extend(key.iter().map(|&(_, field)| field));
        key.push((validating.own, self.position()));
        key
    }

    /// Prepares to find rows by pairs of a column and a field, and to read the `wanted` columns.
    pub(crate) fn search(
        &mut self,
        table: &Table,
        by: &[(usize, usize)],
        wanted: &[usize],
    ) -> Search {
        let tables = &mut self.program.tables;
        let at =
            tables.iter().position(|held| held.shape().name == table.name).unwrap_or_else(|| {
                tables.push(MemoryTable::new(table.clone()));
                tables.len() - 1
            });
        let (columns, fields): (Vec<usize>, _) = by.iter().copied().unzip();
        tables[at].hold(wanted);
        Search { table: at, index: tables[at].index(&columns), fields }
    }
}
