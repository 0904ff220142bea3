//! Files in an S3 bucket.

mod client;
mod listing;
mod request;

use std::io::{self, Cursor, Read};
use std::path::Path;
use std::sync::Arc;

use client::Client;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use listing::ListedObject;
use object_store::ObjectStoreExt;
use object_store::path::Path as Key;
use regather_record::{Mistake, Mistakes, Place};

use crate::files::pattern::{Pattern, alternatives};
use crate::files::{bad_target, s3_address};
use crate::{FileStore, SharedStore, StoredFile, Surroundings};

/// Each trip to the runtime costs a thread, so it should bring back enough to be worth that.
const BYTES_A_TRIP: usize = 1 << 20;

/// The objects under one prefix.
struct Bucket {
    client: Arc<Client>,
    name: String,
    prefix: Key,
    is_recursive: bool,
    /// Where `move_when_done` puts objects.
    target: Option<Key>,
}

/// Checks the settings. `address` is what follows `s3://`.
pub(crate) fn open_bucket(
    address: &str,
    target: Option<&Path>,
    pattern: &Pattern,
    place: &Place,
    around: &Surroundings,
) -> Result<SharedStore, Mistakes> {
    let (name, prefix) = split(address).ok_or_else(|| {
        Mistake::new(place.join("file_path"), "`file_path` is not a valid `s3://bucket/prefix`")
    })?;
    let target = target.map(|target| match s3_address(target).and_then(split) {
        Some((bucket, key)) if bucket == name && key != prefix => Ok(key),
        _ => Err(bad_target(place, &format!("must be another prefix in `s3://{name}/`"))),
    });
    let (target, client) = (target.transpose()?, Client::get_or_create(name, &around.s3)?);
    let is_recursive = pattern.depth() > 0;
    Ok(SharedStore::new(Bucket { client, name: name.to_owned(), prefix, is_recursive, target }))
}

fn split(address: &str) -> Option<(&str, Key)> {
    let (bucket, prefix) = address.split_once('/').unwrap_or((address, ""));
    Some((Some(bucket).filter(|name| client::is_plain_name(name))?, Key::parse(prefix).ok()?))
}

fn key_in(folder: &Key, name: &str) -> io::Result<Key> {
    Key::parse(format!("{folder}/{name}")).map_err(io::Error::other)
}

fn describe(name: &str, object: ListedObject) -> StoredFile {
    // Some servers quote an ETag in only one of a listing and the response to HEAD.
    let version = object.etag.map(|etag| etag.trim_matches('"').to_owned());
    StoredFile { name: name.to_owned(), size: object.size, version, modified: object.modified }
}

impl Bucket {
    /// The object's name under the prefix, unless it is to be skipped.
    fn get_file_name(&self, object: &ListedObject) -> Option<String> {
        // Consoles show a directory by an object whose key ends in a slash.
        if object.key.ends_with('/') {
            return None;
        }
        let Some(key) = Key::parse(&object.key).ok().filter(|key| key.as_ref() == object.key)
        else {
            tracing::warn!(bucket = self.name, key = ?object.key, "skipped a key that is not a path");
            return None;
        };
        let is_moved = self.target.as_ref().is_some_and(|target| {
            target.prefix_matches(&self.prefix) && key.prefix_matches(target)
        });
        // Some tools write a marker without the slash, such as Hadoop's `name_$folder$`.
        let is_marker = object.size == 0 && key.extension().is_none();
        let name: Key = key.prefix_match(&self.prefix)?.collect();
        (!is_moved && !is_marker).then(|| name.to_string())
    }

    fn head(&self, key: &Key) -> io::Result<Option<ListedObject>> {
        crate::files::folder::unless_gone(self.client.run(async |session| {
            let object = session.store.head(key).await?;
            Ok(ListedObject {
                key: key.to_string(),
                size: object.size,
                etag: object.e_tag,
                modified: Some(object.last_modified.into()),
            })
        }))
    }
}

impl FileStore for Bucket {
    fn location(&self) -> String {
        format!("s3://{}/{}", self.name, self.prefix)
    }

    fn list(&self) -> io::Result<Vec<StoredFile>> {
        let prefix = match self.prefix.as_ref() {
            "" => String::new(),
            directory => format!("{directory}/"),
        };
        let objects = self.client.run(async |session| {
            session.requester.list_objects(&prefix, self.is_recursive).await
        })?;
        let describe_file = |object| Some(describe(&self.get_file_name(&object)?, object));
        Ok(objects.into_iter().filter_map(describe_file).collect())
    }

    fn open(&self, name: &str) -> io::Result<Box<dyn Read + Send>> {
        let key = key_in(&self.prefix, name)?;
        let body =
            self.client.run(async |session| Ok(session.store.get(&key).await?.into_stream()))?;
        let body = body.map_ok(Vec::from).fuse().boxed();
        Ok(Box::new(Download { body, arrived: Cursor::default(), client: self.client.clone() }))
    }

    fn find(&self, name: &str) -> io::Result<Option<StoredFile>> {
        Ok(self.head(&key_in(&self.prefix, name)?)?.map(|object| describe(name, object)))
    }

    fn delete_if_unchanged(&self, file: &StoredFile) -> io::Result<bool> {
        let key = key_in(&self.prefix, &file.name)?;
        self.client
            .run(async |session| session.requester.delete_object(&key, file.get_version()).await)
    }

    fn move_if_unchanged(&self, file: &StoredFile, _directory: &str) -> io::Result<bool> {
        let target = self.target.as_ref().ok_or(io::ErrorKind::Unsupported)?;
        let from = key_in(&self.prefix, &file.name)?;
        for name in alternatives(&file.name) {
            let to = key_in(target, &name)?;
            // Not every server honours the condition on the copy, so ask first.
            if self.head(&to)?.is_some() {
                continue;
            }
            let is_copied = self.client.run(async |session| {
                session.requester.copy_object(&from, &to, file.get_version()).await
            })?;
            if is_copied {
                return self.delete_if_unchanged(file);
            }
            // Either the source has changed, or another writer has taken the name.
            if self.head(&to)?.is_none() {
                return Ok(false);
            }
        }
        Err(io::ErrorKind::AlreadyExists.into())
    }
}

/// An object's bytes. The client resumes a broken download, if the object is still the same.
struct Download {
    body: BoxStream<'static, object_store::Result<Vec<u8>>>,
    arrived: Cursor<Vec<u8>>,
    client: Arc<Client>,
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.arrived.position() == self.arrived.get_ref().len() as u64 {
            self.arrived.set_position(0);
            let (body, arrived) = (&mut self.body, self.arrived.get_mut());
            arrived.clear();
            self.client.run(async |_| {
                while arrived.len() < BYTES_A_TRIP
                    && let Some(bytes) = body.try_next().await?
                {
                    arrived.extend_from_slice(&bytes);
                }
                Ok(())
            })?;
        }
        self.arrived.read(buffer)
    }
}
