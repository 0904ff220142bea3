//! Functions that read the row.

use super::Body::Instruction;
use crate::program::Op;

family! { "Record":
    /// The names of the file's columns.
    getAttributeFields("") => Instruction(|| Op::Columns);
    "getAttributeFields" => "['Tag', 'Qty']";
    "'qty'.inList(getAttributeFields)" => "true";

    /// The field whose name is computed, or null if there is none.
    field("name") => Instruction(|| Op::FieldNamed);
    "field('Q' & 'ty')" => "'10'";
}
