//! The zip archive around a workbook.

use std::io::{self, Read};

use hashbrown::HashMap;
use percent_encoding::percent_decode_str;
use self_cell::{MutBorrow, self_cell};
use zip::ZipArchive;

use super::{damaged, has_password};
use crate::ReadError;
use crate::input::Seekable;
use crate::limits::Limits;

pub(super) enum Kind {
    Xlsx,
    Xlsb,
    Ods,
}

#[derive(Clone)]
pub(super) struct Package {
    archive: ZipArchive<Seekable>,
    /// The index of each part, by the [`key`] of its name.
    indices: HashMap<String, usize>,
    pub(super) size: u64,
}

/// Names match in any case, percent-encoded or not, with backslashes, and with a leading `/`.
fn key(name: &str) -> String {
    let name = percent_decode_str(name).decode_utf8_lossy();
    name.trim_start_matches(['/', '\\']).to_ascii_lowercase().replace('\\', "/")
}

impl Package {
    /// Checks the sizes that the archive declares. Reading a part past its own is an error.
    pub(super) fn open(file: Seekable, limits: Limits) -> Result<Package, ReadError> {
        let size = file.size();
        let archive = ZipArchive::new(file).map_err(damaged)?;
        let (mut indices, mut total) = (HashMap::new(), 0_u64);
        for index in 0..archive.len() {
            let part = archive.by_index_data(index).map_err(damaged)?;
            if part.encrypted() {
                return Err(has_password());
            }
            total = total.saturating_add(part.size());
            limits.check_unpacked(part.compressed_size(), part.size())?;
            limits.check_unpacked(size, total)?;
            indices.insert(key(&String::from_utf8_lossy(part.name_raw())), index);
        }
        Ok(Package { archive, indices, size })
    }

    pub(super) fn kind(&self) -> Kind {
        if self.indices.contains_key("content.xml") {
            Kind::Ods
        } else if self.indices.keys().any(|name| name.ends_with("workbook.bin")) {
            Kind::Xlsb
        } else {
            Kind::Xlsx
        }
    }

    /// The names of the parts, in lower case and in order.
    pub(super) fn names(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.indices.keys().map(String::as_str).collect();
        names.sort_unstable();
        names
    }

    pub(super) fn contains(&self, name: &str) -> bool {
        self.indices.contains_key(&key(name))
    }

    /// Starts to unpack the part of this name, if there is one.
    pub(super) fn part(&self, name: &str) -> Result<Option<Part>, ReadError> {
        let open = |&index| {
            let archive = MutBorrow::new(self.archive.clone());
            Part::try_new(archive, |archive| archive.borrow_mut().by_index(index))
        };
        self.indices.get(&key(name)).map(open).transpose().map_err(damaged)
    }
}

type Unpacker<'a> = zip::read::ZipFile<'a, Seekable>;

self_cell!(
    /// The bytes of a part. Its checksum is tested when they have all been read.
    pub(super) struct Part {
        owner: MutBorrow<ZipArchive<Seekable>>,
        #[not_covariant]
        dependent: Unpacker,
    }
);

impl Part {
    pub(super) fn size(&self) -> u64 {
        self.with_dependent(|_, unpacker| unpacker.size())
    }
}

impl Read for Part {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.with_dependent_mut(|_, unpacker| unpacker.read(buffer))
            .map_err(|error| damaged(error).into())
    }
}
