//! The kinds of the cells that a scan returns.

use std::ops::ControlFlow;

use regather_record::CellKind::{self, Boolean, Number, Temporal, Text};

use crate::sandbox::Sandbox;

in_both!(scanned_cells_have_kinds, value_outside_its_column_type_is_text);

/// The kinds of all cells of the table `t`, row by row.
fn scan_kinds(sandbox: &Sandbox) -> Vec<CellKind> {
    let mut connection = sandbox.connect();
    let relation = connection.relation("t").unwrap().unwrap();
    let columns = Vec::from_iter(0..relation.table().columns.len());
    let mut kinds = Vec::new();
    let scanned = connection.scan(&relation, &columns, |batch| {
        kinds.extend(batch.iter().flat_map(|row| row.typed_cells()).map(|(_, kind)| kind));
        ControlFlow::Continue(())
    });
    scanned.map(|()| kinds).unwrap()
}

fn scanned_cells_have_kinds(sandbox: &Sandbox) {
    sandbox.execute(
        "CREATE TABLE t (a TEXT, b INTEGER, c REAL, d NUMERIC, e DATE, f TIMESTAMP WITH TIME ZONE,
                         g TIME, h BOOLEAN);
         INSERT INTO t VALUES ('1.125', 1, 1.125, 1.125, '2021-04-03', '2021-04-03T05:06:07Z',
                               '05:06:07', TRUE)",
    );
    let expected = [Text, Number, Number, Number, Temporal, Temporal, Temporal, Boolean];
    assert_eq!(scan_kinds(sandbox), expected);
}

fn value_outside_its_column_type_is_text(sandbox: &Sandbox) {
    sandbox.execute("CREATE TABLE t (a REAL, b DATE); INSERT INTO t VALUES ('NaN', 'infinity')");
    assert_eq!(scan_kinds(sandbox), [Text, Text]);
}
