//! Rows, batches, structs and parallel work.

use std::ops::ControlFlow;

use regather_reader::{Cell, Code, ReadError, Reader, Workers};
use regather_record::{Cancel, Turnstile};

use crate::support::filler;

fn in_small_batches(file: &str) -> Result<Reader<'_>, ReadError> {
    Reader::builder().batch_bytes(64).open(file.as_bytes())
}

#[test]
fn a_file_is_opened_by_its_path() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("notes.tsv");
    assert!(Reader::open_path(&path).unwrap_err().to_string().contains("notes.tsv"));
    std::fs::write(&path, "Note\na,b\n").unwrap();
    let mut reader = Reader::open_path(&path).unwrap();
    assert_eq!(reader.next_row().unwrap().unwrap().get("note"), Cell::Text("a,b"));
}

#[test]
fn batches_go_on_where_rows_stopped() {
    let file = format!("A,B\n{}", filler().repeat(3));
    let mut reader = in_small_batches(&file).unwrap();
    let mut records = vec![reader.next_row().unwrap().unwrap().record];
    while let Some(batch) = reader.next_batch().unwrap() {
        records.extend(std::mem::take(batch).iter().map(|row| row.record));
    }
    assert_eq!(records, (1..=180).collect::<Vec<_>>());
}

#[test]
fn parallel_work_goes_on_where_rows_stopped() {
    for (repeats, rows) in [(1, 60), (3, 180)] {
        let file = format!("A,B\n{}", filler().repeat(repeats));
        let mut reader = in_small_batches(&file).unwrap();
        let mut records = vec![reader.next_row().unwrap().unwrap().record];
        let finished = reader.process(
            &Workers::new(2),
            || (),
            |(), batch, _| batch.iter().map(|row| row.record).collect::<Vec<_>>(),
            |(), more| {
                records.extend(more);
                Ok::<_, ReadError>(ControlFlow::Continue(()))
            },
        );
        assert_eq!((finished, records), (Ok(()), (1..=rows).collect()));
    }
}

#[test]
fn a_row_that_fits_no_struct_does_not_stop_the_others() {
    #[derive(Debug, PartialEq, serde::Deserialize)]
    struct Pump {
        power: Option<u32>,
    }
    let mut reader = Reader::open("Tag,Power\nP-1,5\nP-2,big\nP-3,\n".as_bytes()).unwrap();
    let pumps = reader.deserialize().map(|pump| pump.map_err(|error| (error.code(), error.line())));
    assert_eq!(
        pumps.collect::<Vec<_>>(),
        [Ok(Pump { power: Some(5) }), Err((Code::InvalidValue, Some(3))), Ok(Pump { power: None })]
    );
}

#[test]
fn plain_cells_lie_one_separator_apart() {
    let file = format!("A,B\n{}", filler().repeat(3));
    let mut reader = in_small_batches(&file).unwrap();
    reader.next_batch().unwrap();
    let row = reader.next_row().unwrap().unwrap();
    let (first, last) = (row.spans[0].plain().unwrap(), row.spans[1].plain().unwrap());
    assert_eq!(row.text[first.start..last.end], format!("X-{},x", row.record - 60));
}

#[test]
fn work_sees_every_ticket_and_finish_can_stop_it() {
    let file = format!("A,B\n{}1,\"{}\"\n{}", filler(), "x\n".repeat(500), filler().repeat(9));
    let (counted, mut seen) = (Turnstile::new(0), 0);
    let finished = in_small_batches(&file).unwrap().process(
        &Workers::new(4),
        || (),
        |(), batch, ticket| {
            counted.pass(ticket, |count| {
                *count += batch.len();
                *count
            })
        },
        |(), count| {
            seen = count.unwrap();
            Ok::<_, ReadError>(if seen > 100 {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            })
        },
    );
    assert_eq!(finished, Ok(()));
    assert!((101..500).contains(&seen), "{seen}");
}

#[test]
fn cancelled_work_is_an_error() {
    let cancel = Cancel::default();
    cancel.cancel();
    let workers = Workers::new(2).cancelled_by(cancel);
    let reader = Reader::open("A\n1\n".as_bytes()).unwrap();
    let go_on = |(): &mut (), ()| Ok::<_, ReadError>(ControlFlow::Continue(()));
    let error = reader.process(&workers, || (), |(), _, _| (), go_on).unwrap_err();
    assert!(error.to_string().contains("cancelled"));
}
