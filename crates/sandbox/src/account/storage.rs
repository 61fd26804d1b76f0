//! SQLite: transactions, queries, and a copy of each object and grant that a statement changed.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
};

use rusqlite::{Connection, ErrorCode, params};
use serde::{Serialize, de::DeserializeOwned};

use super::{Account, Before, Grant, Id, Object};
use crate::{
    Options,
    failure::{Failure, Outcome},
    value::Value,
    zone::ZoneInForce,
};

const FILE: &str = "snowflake.sqlite";
const FORMAT: i64 = 4;
const MAX_ROWS: usize = 1_000_000;
/// A query holds the whole account, so one that runs away is stopped after this many times `STEPS`.
const MAX_WORK: u32 = 2_000;
const STEPS: i32 = 100_000;
/// The count of work between queries. It is past the limit, so the sandbox's own records are never interrupted.
const UNLIMITED: u32 = MAX_WORK + 1;

const SCHEMA: &str = "
    CREATE TABLE meta (admin_token TEXT NOT NULL, last_id INTEGER NOT NULL);
    CREATE TABLE objects (id INTEGER PRIMARY KEY, json TEXT NOT NULL);
    CREATE TABLE grants (id INTEGER PRIMARY KEY, json TEXT NOT NULL);";

fn connect(folder: &Path) -> Outcome<Connection> {
    std::fs::create_dir_all(folder).map_err(|error| Failure::new(0, "", error.to_string()))?;
    let open = || {
        let db = Connection::open(folder.join(FILE))?;
        db.busy_timeout(std::time::Duration::from_secs(1))?;
        db.execute_batch(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL",
        )?;
        Ok(db)
    };
    open().map_err(|error: rusqlite::Error| match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy) => Failure::new(0, "", "another sandbox is using this folder"),
        _ => Failure::new(0, "", format!("{FILE}: {error}")),
    })
}

impl Account {
    /// Also tells whether the account is new. A new one is not stored until `keep`.
    pub fn open(options: &Options) -> Outcome<(Account, bool)> {
        let mut db = match &options.data {
            Some(folder) => connect(folder)?,
            None => Connection::open_in_memory()?,
        };
        let zone = ZoneInForce::default();
        crate::runtime::register_functions(&db, &zone)?;
        let work = Arc::new(AtomicU32::new(UNLIMITED));
        let counter = work.clone();
        db.progress_handler(STEPS, Some(move || counter.fetch_add(1, Ordering::Relaxed) == MAX_WORK))?;
        let format: i64 = db.query_row("PRAGMA user_version", [], |row| row.get(0))?;
        let mut account = Account {
            options: options.clone(),
            admin_token: String::new(),
            results: Default::default(),
            running: Vec::new(),
            cancelled: Vec::new(),
            zone,
            sessions: Default::default(),
            db,
            work,
            objects: Default::default(),
            names: Default::default(),
            logins: Default::default(),
            imports: Default::default(),
            grants: Default::default(),
            undo: Vec::new(),
            last_id: 0,
            last_time: 0,
        };
        match format {
            0 => account.start()?,
            FORMAT => account.load()?,
            _ => {
                return Err(Failure::new(
                    0,
                    "",
                    format!("{FILE} is from another version; use an empty folder"),
                ));
            }
        }
        Ok((account, format == 0))
    }

    fn start(&mut self) -> Outcome<()> {
        self.admin_token = crate::token::issue(super::ADMIN);
        self.db.execute_batch(&format!(
            "BEGIN; {SCHEMA} {} {} {} PRAGMA user_version = {FORMAT}",
            super::history::SCHEMA,
            super::metering::SCHEMA,
            super::sigma_rows::SCHEMA
        ))?;
        self.db.execute("INSERT INTO meta VALUES (?1, 0)", [&self.admin_token])?;
        self.bootstrap()?;
        self.save()?;
        self.undo.clear();
        Ok(())
    }

    pub fn keep(&mut self) -> Outcome<()> {
        Ok(self.db.execute_batch("COMMIT")?)
    }

    /// Leaves the folder as a new account found it.
    pub fn discard(self) {
        drop(self.db);
        if let Some(folder) = &self.options.data {
            // A file that stays is empty, and so counts as fresh.
            let _ = std::fs::remove_file(folder.join(FILE));
        }
    }

    fn load(&mut self) -> Outcome<()> {
        (self.admin_token, self.last_id) =
            self.db.query_row("SELECT * FROM meta", [], |row| Ok((row.get(0)?, row.get(1)?)))?;
        for object in self.read_all::<Object>("objects")? {
            self.last_time = self.last_time.max(object.created);
            self.index_object(object.id, Some(object));
        }
        for grant in self.read_all::<Grant>("grants")? {
            self.index_grant(grant.id, Some(grant));
        }
        Account::atomically(self, |account| {
            account.db.execute_batch(super::metering::SCHEMA)?;
            account.grant_account_privileges();
            account.add_usage_views()
        })?;
        self.end_all_sessions()
    }

    fn read_all<T: DeserializeOwned>(&self, table: &str) -> Outcome<Vec<T>> {
        let mut statement = self.db.prepare(&format!("SELECT json FROM {table}"))?;
        let damaged = |error| Failure::new(0, "", format!("{FILE} is damaged: {error}"));
        statement
            .query_map([], |row| row.get::<_, String>(0))?
            .map(|json| serde_json::from_str(&json?).map_err(damaged))
            .collect()
    }

    fn save(&self) -> Outcome<()> {
        if self.options.data.is_none() || self.undo.is_empty() {
            return Ok(());
        }
        for before in &self.undo {
            match before {
                Before::Object(id, _) => self.save_one("objects", *id, self.objects.get(id))?,
                Before::Grant(id, _) => self.save_one("grants", *id, self.grants.all.get(id))?,
                Before::Transaction(..) => {}
            }
        }
        self.db.prepare_cached("UPDATE meta SET last_id = ?1")?.execute([self.last_id])?;
        Ok(())
    }

    fn save_one(&self, table: &str, id: Id, item: Option<&impl Serialize>) -> Outcome<()> {
        match item.map(serde_json::to_string).transpose().map_err(Failure::incident)? {
            Some(json) => self
                .db
                .prepare_cached(&format!("REPLACE INTO {table} VALUES (?1, ?2)"))?
                .execute(params![id, json])?,
            None => self.db.prepare_cached(&format!("DELETE FROM {table} WHERE id = ?1"))?.execute([id])?,
        };
        Ok(())
    }

    /// Runs one statement on `holder`'s account, so that all of it happens or none.
    pub fn atomically<H: AsMut<Account>, T>(
        holder: &mut H,
        work: impl FnOnce(&mut H) -> Outcome<T>,
    ) -> Outcome<T> {
        holder.as_mut().db.prepare_cached("SAVEPOINT statement")?.execute([])?;
        let outcome = catch_unwind(AssertUnwindSafe(|| work(holder)));
        let outcome = outcome.unwrap_or_else(|_| Err(Failure::incident("in the sandbox's own code")));
        let account = holder.as_mut();
        // The one error that Snowflake gives for a statement that took effect.
        let stands = outcome.as_ref().err().is_none_or(|failure| failure.code == Failure::PARTLY_GRANTED);
        if !stands {
            account.roll_back();
            return outcome;
        }
        account.commit().inspect_err(|_| account.roll_back())?;
        outcome
    }

    fn commit(&mut self) -> Outcome<()> {
        self.save()?;
        self.db.prepare_cached("RELEASE statement")?.execute([])?;
        self.undo.clear();
        Ok(())
    }

    fn roll_back(&mut self) {
        // This fails only when SQLite has already rolled back, as it does after an interruption.
        let _ = self.db.execute_batch("ROLLBACK TO statement; RELEASE statement");
        while let Some(before) = self.undo.pop() {
            match before {
                Before::Object(id, object) => drop(self.index_object(id, object)),
                Before::Grant(id, grant) => drop(self.index_grant(id, grant)),
                Before::Transaction(session, drafts) => drop(self.index_transaction(session, drafts)),
            }
        }
    }

    fn with_work_limit<T>(&self, query: impl FnOnce() -> T) -> T {
        self.work.store(0, Ordering::Relaxed);
        let outcome = query();
        self.work.store(UNLIMITED, Ordering::Relaxed);
        outcome
    }

    /// Runs SQLite's dialect and counts the rows changed.
    pub fn run(&self, sql: &str) -> Outcome<i64> {
        Ok(self.with_work_limit(|| self.db.execute(sql, []))? as i64)
    }

    /// Runs a query in SQLite's dialect.
    pub fn select(&self, sql: &str) -> Outcome<Vec<Vec<Value>>> {
        let mut statement = self.db.prepare(sql)?;
        let width = statement.column_count();
        let rows = statement.query_map([], |row| (0..width).map(|index| row.get(index)).collect())?;
        let rows = self.with_work_limit(|| rows.take(MAX_ROWS + 1).collect::<Result<Vec<_>, _>>())?;
        if rows.len() > MAX_ROWS {
            return Err(Failure::unsupported("a result of over 1,000,000 rows"));
        }
        Ok(rows)
    }
}
