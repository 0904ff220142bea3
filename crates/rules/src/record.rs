//! How a captured row is stored.
//!
//! A table's key is an object's key, and its value is the records with that ID, one after another.

use bumpalo::Bump;
use regather_store::{key, varint};

pub(crate) use crate::body::{Body, Kinds, text};
use crate::header::{self, Header, Traits};
pub(crate) use crate::header::{LayoutId, Origin};

/// A record: a header, its extras if it has any, and its body. It is taken apart no further than
/// need be.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Record<'a> {
    /// It takes the place of the layout in the header.
    pub(crate) layout: LayoutId,
    bytes: &'a [u8],
}

/// All of a new record but its body, ready to be written.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Head<'a> {
    pub(crate) layout: LayoutId,
    pub(crate) origin: Origin,
    /// The cell that holds exactly its ID, if one does.
    pub(crate) id_cell: Option<usize>,
    pub(crate) extras: Extras<'a>,
}

impl Head<'_> {
    /// Appends a record whose body `body` appends.
    #[inline(always)]
    pub(crate) fn write(self, out: &mut Vec<u8>, body: impl FnOnce(&mut Vec<u8>)) {
        let Head { layout, origin, id_cell, extras } = self;
        let traits = Traits::new(id_cell, !extras.is_empty());
        Header { layout, origin, traits }.write(out, |out| {
            if traits.has_extras() {
                extras.write(out);
            }
            body(out);
        });
    }

    /// A record that lasts as long as the arena. `buffer` is scratch space.
    pub(crate) fn into_record<'b>(
        self,
        arena: &'b Bump,
        buffer: &mut Vec<u8>,
        body: impl FnOnce(&mut Vec<u8>),
    ) -> Record<'b> {
        buffer.clear();
        self.write(buffer, body);
        Record { layout: self.layout, bytes: arena.alloc_slice_copy(buffer) }
    }
}

/// What only some records have.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Extras<'a> {
    /// Its ID, if no cell holds exactly that.
    pub(crate) id: &'a [u8],
    pub(crate) context: &'a [u8],
    /// In a view, the key under which the record was captured.
    pub(crate) source_key: &'a [u8],
    /// For a record made of several rows, the origin of each cell in turn.
    pub(crate) cell_origins: &'a [u8],
}

impl Extras<'_> {
    #[inline(always)]
    fn is_empty(&self) -> bool {
        self.id.len() | self.context.len() | self.source_key.len() | self.cell_origins.len() == 0
    }

    #[inline(never)]
    fn write(self, out: &mut Vec<u8>) {
        let all = [self.id, self.context, self.source_key, self.cell_origins];
        let count = all.iter().rposition(|bytes| !bytes.is_empty()).map_or(0, |last| last + 1);
        varint::put_with(out, |out| {
            all[..count].iter().for_each(|bytes| varint::put_bytes(out, bytes))
        });
    }
}

impl<'a> Record<'a> {
    #[inline(always)]
    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        header::copy_record(self.bytes, self.layout, out);
    }

    #[inline(always)]
    pub(crate) fn take(from: &mut &'a [u8]) -> Option<Record<'a>> {
        let (header, length, rest) = Header::split(from)?;
        let bytes;
        (bytes, *from) = from.split_at(from.len() - rest.len().checked_sub(length)?);
        Some(Record { layout: header.layout, bytes })
    }

    /// Its header and its content.
    #[inline(always)]
    fn open(&self) -> (Header, &'a [u8]) {
        let (header, _, content) = Header::split(self.bytes).unwrap_or_default();
        (header, content)
    }

    /// Its header, its packed extras and its body.
    #[inline(always)]
    pub(crate) fn parts(&self) -> (Header, &'a [u8], Body<'a>) {
        let (header, mut rest) = self.open();
        let extras = header.traits.has_extras().then(|| varint::take_bytes(&mut rest)).flatten();
        (header, extras.unwrap_or_default(), Body(rest))
    }

    #[inline(always)]
    pub(crate) fn origin(&self) -> Origin {
        self.open().0.origin
    }

    #[inline(always)]
    pub(crate) fn body(&self) -> Body<'a> {
        self.parts().2
    }

    #[inline(always)]
    fn traits(&self) -> Traits {
        self.open().0.traits
    }

    #[inline(always)]
    pub(crate) fn is_candidate(&self) -> bool {
        self.traits().is_candidate()
    }

    pub(crate) fn extras(&self) -> Extras<'a> {
        let mut rest = self.parts().1;
        let mut next = || varint::take_bytes(&mut rest).unwrap_or_default();
        Extras { id: next(), context: next(), source_key: next(), cell_origins: next() }
    }

    /// Everything but its body, with which to write a changed copy.
    pub(crate) fn head(&self) -> Head<'a> {
        let id_cell = self.traits().id_cell();
        Head { layout: self.layout, origin: self.origin(), id_cell, extras: self.extras() }
    }

    /// The same record as a candidate, or as none.
    pub(crate) fn marked(&self, is_candidate: bool, arena: &'a Bump) -> Record<'a> {
        let bytes = arena.alloc_slice_copy(self.bytes);
        header::mark_record(bytes, is_candidate);
        Record { bytes, ..*self }
    }

    #[inline]
    pub(crate) fn id_bytes(&self) -> &'a [u8] {
        self.traits()
            .id_cell()
            .map_or_else(|| self.extras().id, |position| self.body().bytes_of(position))
    }

    #[inline(never)]
    pub(crate) fn id(&self) -> &'a str {
        text(self.id_bytes())
    }

    #[inline(always)]
    pub(crate) fn context(&self) -> &'a str {
        if self.traits().has_extras() { self.stored_context() } else { "" }
    }

    #[inline(never)]
    fn stored_context(&self) -> &'a str {
        text(self.extras().context)
    }

    /// Whether the two are stored alike but for their origin. Records that are not may still
    /// [say the same](Record::says_the_same_as).
    #[inline(always)]
    pub(crate) fn is_copy_of(&self, other: &Record<'_>) -> bool {
        let ((ours, our_content), (theirs, their_content)) = (self.open(), other.open());
        self.layout == other.layout && ours.traits == theirs.traits && our_content == their_content
    }

    /// Whether the two have the same cells in the same layout, and the same ID and context to the
    /// letter.
    pub(crate) fn says_the_same_as(&self, other: &Record<'_>) -> bool {
        self.layout == other.layout
            && self.body().has_cells_of(other.body())
            && key::same(self.extras().context, other.extras().context)
            && self.id_bytes() == other.id_bytes()
    }

    /// The origin of each cell in turn, without end.
    pub(crate) fn origins(&self) -> impl Iterator<Item = Origin> + use<'a> {
        let (mut own, origin) = (self.extras().cell_origins, self.origin());
        std::iter::repeat_with(move || Origin::take(&mut own).unwrap_or(origin))
    }

    pub(crate) fn origin_of(&self, cell: Option<usize>) -> Origin {
        let own = cell.filter(|_| !self.extras().cell_origins.is_empty());
        own.and_then(|position| self.origins().nth(position)).unwrap_or_else(|| self.origin())
    }
}

/// Writes what [`Extras::cell_origins`] holds.
pub(crate) fn write_cell_origins(origins: impl Iterator<Item = Origin>, out: &mut Vec<u8>) {
    origins.for_each(|origin| origin.write(out));
}

/// Every record in a table's value.
#[inline]
pub(crate) fn all_records(mut value: &[u8]) -> impl Iterator<Item = Record<'_>> + Clone {
    std::iter::from_fn(move || Record::take(&mut value))
}

/// Whether a table's value consists of records that decode, each in a layout that `is_known_layout`.
pub(crate) fn is_decodable(mut value: &[u8], is_known_layout: impl Fn(LayoutId) -> bool) -> bool {
    while !value.is_empty() {
        let Some(record) = Record::take(&mut value) else { return false };
        let Extras { id, context, .. } = record.extras();
        let has_text_extras = str::from_utf8(id).is_ok() && str::from_utf8(context).is_ok();
        if !(is_known_layout(record.layout) && has_text_extras && record.body().is_decodable()) {
            return false;
        }
    }
    true
}

/// The records in a table's value that count. Candidates come after them.
#[inline(always)]
pub(crate) fn records(value: &[u8]) -> Records<'_> {
    Records(value)
}

#[derive(Clone, Debug)]
pub(crate) struct Records<'a>(&'a [u8]);

impl Records<'_> {
    /// After the last record: whether bytes remain that are no record.
    #[inline(always)]
    pub(crate) fn has_remainder(&self) -> bool {
        !self.0.is_empty()
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Record<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Record<'a>> {
        let record = Record::take(&mut self.0)?;
        if record.is_candidate() {
            self.0 = &[];
            return None;
        }
        Some(record)
    }
}
