//! A row on its way from the first pass to the second.

use regather_store::{Unsorted, key, varint};

use crate::record::Record;

/// What a row asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Put,
    /// In a view: drop every record that came from the row's source key.
    Delete,
    /// The row was rejected, so its stored record stays as it is.
    Leave,
    /// The row that would have counted was rejected, and this one is only better than none.
    PutIfNew,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Offered<'a> {
    pub(super) action: Action,
    pub(super) part: &'a [u8],
    pub(super) record: Record<'a>,
}

impl<'a> Offered<'a> {
    /// Queues a row under its key. `record` writes the record.
    #[inline(always)]
    pub(super) fn queue(
        unsorted: &mut Unsorted,
        key: &[u8],
        action: Action,
        part: &[u8],
        record: impl FnOnce(&mut Vec<u8>),
    ) {
        unsorted.push(key, |out| {
            out.push(action as u8);
            varint::put_bytes(out, part);
            record(out);
        });
    }

    #[inline(always)]
    pub(super) fn is_of_same_part(&self, other: &Offered<'_>) -> bool {
        key::compare(self.part, other.part).is_eq()
    }

    #[inline(always)]
    pub(super) fn parse(mut bytes: &'a [u8]) -> Option<Offered<'a>> {
        let action = *[Action::Put, Action::Delete, Action::Leave]
            .get(usize::from(*bytes.split_off_first()?))?;
        Some(Offered {
            action,
            part: varint::take_bytes(&mut bytes)?,
            record: Record::take(&mut bytes)?,
        })
    }
}
