//! As much of Thrift's compact protocol as it takes to find a few numbers in Parquet's structures.

use std::io::{self, ErrorKind, Read};

/// How deep structures and lists may lie in each other. Parquet's own go less than ten deep.
const DEEPEST: usize = 64;

pub(super) enum Found {
    Integer(i64),
    EndOfStructure,
}

/// Walks one structure, and tells of what it finds with the IDs of the fields that lead there.
pub(super) fn walk(input: impl Read, found: impl FnMut(&[i64], Found)) -> io::Result<()> {
    Walk { input, found, path: Vec::new() }.structure(0)
}

struct Walk<R, F> {
    input: R,
    found: F,
    path: Vec<i64>,
}

mod kind {
    pub(super) const STOP: u8 = 0;
    pub(super) const TRUE: u8 = 1;
    pub(super) const FALSE: u8 = 2;
    pub(super) const BYTE: u8 = 3;
    pub(super) const I16: u8 = 4;
    pub(super) const I64: u8 = 6;
    pub(super) const DOUBLE: u8 = 7;
    pub(super) const BINARY: u8 = 8;
    pub(super) const LIST: u8 = 9;
    pub(super) const SET: u8 = 10;
    pub(super) const MAP: u8 = 11;
    pub(super) const STRUCTURE: u8 = 12;
    pub(super) const UUID: u8 = 13;
}

impl<R: Read, F: FnMut(&[i64], Found)> Walk<R, F> {
    fn structure(&mut self, depth: usize) -> io::Result<()> {
        let mut id = 0_i64;
        loop {
            let (step, kind) = self.nibbles()?;
            if kind == kind::STOP {
                (self.found)(&self.path, Found::EndOfStructure);
                return Ok(());
            }
            id = if step == 0 { self.signed()? } else { id.wrapping_add(step.into()) };
            // A field's kind is its value if it is a boolean.
            if !matches!(kind, kind::TRUE | kind::FALSE) {
                self.path.push(id);
                self.value(kind, depth + 1)?;
                self.path.pop();
            }
        }
    }

    fn value(&mut self, kind: u8, depth: usize) -> io::Result<()> {
        match kind {
            _ if depth > DEEPEST => Err(ErrorKind::InvalidData.into()),
            kind::TRUE | kind::FALSE | kind::BYTE => self.skip(1),
            kind::I16..=kind::I64 => {
                self.signed().map(|number| (self.found)(&self.path, Found::Integer(number)))
            }
            kind::DOUBLE => self.skip(8),
            kind::UUID => self.skip(16),
            kind::BINARY => self.unsigned().and_then(|length| self.skip(length)),
            kind::LIST | kind::SET => {
                let (short, item) = self.nibbles()?;
                let count = if short == 15 { self.unsigned()? } else { short.into() };
                (0..count).try_for_each(|_| self.value(item, depth + 1))
            }
            kind::MAP => {
                let count = self.unsigned()?;
                let (key, item) = if count > 0 { self.nibbles()? } else { (0, 0) };
                (0..count).flat_map(|_| [key, item]).try_for_each(|it| self.value(it, depth + 1))
            }
            kind::STRUCTURE => self.structure(depth),
            _ => Err(ErrorKind::InvalidData.into()),
        }
    }

    fn byte(&mut self) -> io::Result<u8> {
        let mut byte = [0];
        self.input.read_exact(&mut byte).map(|()| byte[0])
    }

    fn nibbles(&mut self) -> io::Result<(u8, u8)> {
        self.byte().map(|byte| (byte >> 4, byte & 15))
    }

    fn unsigned(&mut self) -> io::Result<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 127) << shift;
            if byte < 128 {
                return Ok(number);
            }
        }
        Err(ErrorKind::InvalidData.into())
    }

    fn signed(&mut self) -> io::Result<i64> {
        self.unsigned().map(|zigzag| (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    fn skip(&mut self, length: u64) -> io::Result<()> {
        let skipped = io::copy(&mut (&mut self.input).take(length), &mut io::sink())?;
        if skipped < length { Err(ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
    }
}
