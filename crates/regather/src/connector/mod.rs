//! Connectors, which move rows between files, tables and the consolidated objects.
//!
//! ```
//! use regather::connector::{Connector, Field, Input, Output, Rule};
//!
//! let staff = Connector::reading(Input::files("inbox/staff-*.csv"))
//!     .writing(Output::file("out/staff.csv"))
//!     .with(Field::column("No").destination("id"))
//!     .with(Field::column("Hired").with(Rule::convert_to_date("dd/MM/yyyy")));
//! let pipeline = regather::Pipeline::builder().connector("staff", staff).in_memory().build()?;
//!
//! let summary = pipeline.transfer("staff")?;
//! assert_eq!(summary.findings[0].code, regather::Code::NoFiles);
//! # Ok::<(), regather::Error>(())
//! ```

mod clearing;
mod feeding;
mod objects;
mod transfer;

pub use regather_connector_rules::{
    Catalogue, Definition, Description, Direction, Example, Field, Kind, Record, Rule, Setup,
    TextList,
};
pub use regather_database::DatabaseError;
pub use regather_transfer::{
    Connector, DatabaseSettings, Input, InputCounts, InputSettings, MissingRow, Mode, OnMissing,
    Output, OutputSettings, Rejects, RepeatedFiles, TransferError, TransferSummary,
};
pub use transfer::TransferOptions;

pub(crate) use feeding::{FedRegister, check_feeding};
