//! Every statement that has ended. It feeds QUERY_HISTORY, as a view and as functions, and the log route.

use rusqlite::params;
use serde::Serialize;

use super::Account;
use crate::clock::{Micros, micros};
use crate::failure::{Failure, Outcome};

pub(super) const SCHEMA: &str = "
    CREATE TABLE history (seq INTEGER UNIQUE, query_id, query_text, database_name, schema_name, query_type, session_id,
        user_name, role_name, warehouse_name, query_tag, execution_status, error_code, error_message, start_time, end_time);
    CREATE INDEX history_by_time ON history (start_time);
    CREATE INDEX history_by_end ON history (end_time);
    CREATE INDEX history_by_user ON history (user_name, end_time);";

/// The view's columns, which the table has under the same names.
pub const HISTORY_COLUMNS: &str = "QUERY_ID, QUERY_TEXT, DATABASE_NAME, SCHEMA_NAME, QUERY_TYPE, SESSION_ID:n, USER_NAME, \
    ROLE_NAME, WAREHOUSE_NAME, QUERY_TAG, EXECUTION_STATUS, ERROR_CODE, ERROR_MESSAGE, START_TIME:ts, END_TIME:ts";

#[derive(Clone)]
pub struct Entry {
    pub query_id: String,
    pub text: String,
    pub database: Option<String>,
    pub schema: Option<String>,
    pub query_type: String,
    pub session: i64,
    pub user: String,
    pub role: String,
    pub warehouse: Option<String>,
    pub tag: String,
    pub started: Micros,
    /// False for one inside a procedure or block, and for one that was stopped before it ran.
    pub is_logged: bool,
}

#[derive(Serialize)]
pub struct Logged {
    seq: i64,
    user: String,
    role: String,
    sql: String,
    ok: bool,
}

impl Account {
    pub fn record(&self, entry: &Entry, failure: Option<&Failure>, ended: Micros) -> Outcome<()> {
        let status = match failure {
            None => "SUCCESS",
            Some(failure) if failure.state == "XX000" => "INCIDENT",
            Some(_) => "FAIL",
        };
        let insert =
            "INSERT INTO history VALUES (iif(?, NULL, (SELECT ifnull(max(seq), 0) + 1 FROM history)),
            ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        self.db.prepare_cached(insert)?.execute(params![
            !entry.is_logged,
            entry.query_id,
            entry.text,
            entry.database,
            entry.schema,
            entry.query_type,
            entry.session,
            entry.user,
            entry.role,
            entry.warehouse,
            entry.tag,
            status,
            failure.map(Failure::code_text),
            failure.map(|failure| &failure.message),
            entry.started,
            ended,
        ])?;
        Ok(())
    }

    pub fn log_since(&self, seq: i64) -> Outcome<Vec<Logged>> {
        let select = "SELECT seq, user_name, role_name, query_text, error_code IS NULL FROM history WHERE seq > ? ORDER BY seq";
        let mut statement = self.db.prepare_cached(select)?;
        let rows = statement.query_map([seq], |row| {
            Ok(Logged {
                seq: row.get(0)?,
                user: row.get(1)?,
                role: row.get(2)?,
                sql: row.get(3)?,
                ok: row.get(4)?,
            })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    /// The part of the history that has outlived its lag, as SQLite's `FROM` and `WHERE`.
    pub fn visible_history(&self) -> String {
        format!(
            "history WHERE end_time <= {}",
            self.wall_time().saturating_sub(micros(self.options.history_lag))
        )
    }
}
