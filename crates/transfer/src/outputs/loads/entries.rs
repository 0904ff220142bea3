//! JSON values by key and subkey, in the rows of `regather_loads` that belong to no connector.
//! Every access uses the primary key, so its cost does not depend on the size of the table.

use regather_database::Connection;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Ledger, Result, decode_json, encode_json};

/// The values under `key`, each with its subkey.
pub(super) fn list_entries<T: DeserializeOwned>(
    connection: &mut Connection,
    key: &str,
) -> Result<Vec<(String, T)>> {
    let sql = "SELECT input, fingerprint FROM regather_loads
               WHERE connector = '' AND file = $1 AND fingerprint IS NOT NULL";
    let rows = connection.query(sql, &[Some(key)])?;
    let mut entries = Vec::new();
    for row in rows {
        entries.push((row[0].clone().unwrap_or_default(), decode_json(&row[1])?));
    }
    entries.sort_by(|(left, _), (right, _)| left.cmp(right));
    Ok(entries)
}

pub(super) fn list_values<T: DeserializeOwned>(
    connection: &mut Connection,
    key: &str,
) -> Result<Vec<T>> {
    Ok(list_entries(connection, key)?.into_iter().map(|(_, value)| value).collect())
}

pub(super) fn delete_entry(connection: &mut Connection, key: &str, subkey: &str) -> Result<()> {
    // A role that loads need not have the DELETE privilege, so a null value is a tombstone.
    let action = match connection.has_delete_privilege("regather_loads")? {
        true => "DELETE FROM regather_loads",
        false => "UPDATE regather_loads SET fingerprint = NULL",
    };
    let sql = format!("{action} WHERE connector = '' AND file = $1 AND input = $2");
    connection.query(&sql, &[Some(key), Some(subkey)]).map(drop)
}

impl Ledger {
    pub(super) fn put_entry(
        &self,
        connection: &mut Connection,
        key: &str,
        subkey: &str,
        value: &impl Serialize,
    ) -> Result<()> {
        let sql = "
            INSERT INTO regather_loads (connector, file, input, fingerprint, loaded_at, tables)
            VALUES ('', $1, $2, $3, $4, '[]')
            ON CONFLICT (connector, file, input) DO UPDATE
            SET fingerprint = excluded.fingerprint, loaded_at = excluded.loaded_at";
        connection.query(sql, &[key, subkey, &encode_json(value)?, &self.now].map(Some)).map(drop)
    }
}
