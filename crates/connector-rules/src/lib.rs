//! The rules that a connector applies to the fields of each row.
//!
//! A list of [`Field`]s is compiled into a [`Program`]. It needs no database: any [`Tables`] can
//! be the validating tables, such as [`MemoryTables`]. A host adds rules of its own by
//! implementing [`Definition`].
//!
//! ```
//! use regather_connector_rules::{Context, Field, MemoryTables, Program, Rule};
//! use regather_record::table::Table;
//! use regather_record::{Batch, Cell};
//!
//! let mut tables = MemoryTables::default();
//! tables.add(Table::new("dept", ["id", "name"]).with_key(["id"]), [["D1", "Operations"]]);
//!
//! let fields = [
//!     Field::column("Department").validating_table("dept").with(Rule::lookup_value("name")),
//!     Field::column("Hired").with(Rule::convert_to_date("dd/MM/yyyy")),
//! ];
//! let mut program = Program::new(&fields, &Context::default(), &mut tables)?;
//!
//! let mut rows = Batch::new(["Department", "Hired"].into_iter().collect());
//! rows.push_row(2, 1, [Cell::Text("Operations"), Cell::Text("03/04/2021")]);
//! rows.push_row(3, 2, [Cell::Text("Operations"), Cell::Text("31/02/2021")]);
//! let done = program.apply(&rows, &mut tables);
//!
//! assert_eq!(done.row(0).get("Department"), Cell::Text("D1"));
//! assert_eq!(done.row(0).get("Hired"), Cell::Text("2021-04-03"));
//! assert_eq!(done.findings[0].line, Some(3));
//! # Ok::<(), regather_connector_rules::ProgramError>(())
//! ```

mod catalogue;
mod field;
mod memory_table;
mod program;
mod record;
mod rule;
mod rules;
mod runner;
mod setup;
mod step_order;
mod tables;
mod text_list;
mod validating;

pub use catalogue::{Catalogue, Definition, Description, Example, Kind};
pub use field::Field;
pub use memory_table::MemoryTable;
pub use program::{Context, Direction, Effect, Output, Program, ProgramError};
pub use record::Record;
pub use rule::Rule;
pub use runner::{Origin, Runner};
pub use setup::Setup;
pub use tables::{MemoryTables, Tables};
pub use text_list::TextList;
