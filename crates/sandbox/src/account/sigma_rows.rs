//! Sigma's objects and its log, which share the account's file.

use rusqlite::params;
use serde::Serialize;

use super::Account;
use crate::failure::Outcome;

pub(super) const SCHEMA: &str = "
    CREATE TABLE sigma (kind TEXT, place INTEGER, json TEXT NOT NULL, PRIMARY KEY (kind, place));
    CREATE TABLE sigma_log (seq INTEGER PRIMARY KEY, method TEXT, path TEXT, status INTEGER);";

#[derive(Serialize)]
pub struct Requested {
    seq: i64,
    method: String,
    path: String,
    status: u16,
}

impl Account {
    pub fn sigma_rows(&self, kind: &str) -> Outcome<Vec<(i64, String)>> {
        let mut statement = self.db.prepare_cached("SELECT place, json FROM sigma WHERE kind = ?")?;
        let rows = statement.query_map([kind], |row| Ok((row.get(0)?, row.get(1)?)))?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    pub fn save_sigma_rows(&self, rows: &[(&str, i64, String)]) -> Outcome<()> {
        let transaction = self.db.unchecked_transaction()?;
        for (kind, place, json) in rows {
            self.db
                .prepare_cached("REPLACE INTO sigma VALUES (?, ?, ?)")?
                .execute(params![kind, place, json])?;
        }
        Ok(transaction.commit()?)
    }

    pub fn record_sigma(&self, method: &str, path: &str, status: u16) -> Outcome<()> {
        let mut insert = self.db.prepare_cached("INSERT INTO sigma_log VALUES (NULL, ?, ?, ?)")?;
        Ok(insert.execute(params![method, path, status]).map(drop)?)
    }

    pub fn sigma_log_since(&self, seq: i64) -> Outcome<Vec<Requested>> {
        let mut statement = self.db.prepare_cached("SELECT * FROM sigma_log WHERE seq > ? ORDER BY seq")?;
        let rows = statement.query_map([seq], |row| {
            Ok(Requested { seq: row.get(0)?, method: row.get(1)?, path: row.get(2)?, status: row.get(3)? })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }
}
