//! Where the rows of tables are kept.
//!
//! SQLite scans its whole schema on each CREATE and DROP, so one table of its own for each of ours would make
//! every run cost more as the account grows. Tables with the same number of columns share one instead.

use super::{Account, Body, Id};
use crate::failure::Outcome;

/// One table's place in SQLite. Its methods give SQLite's dialect.
#[derive(Clone, Copy)]
pub struct Shelf {
    table: Id,
    width: usize,
}

impl Shelf {
    fn cells(self) -> String {
        (0..self.width).map(|index| format!("c{index}")).collect::<Vec<_>>().join(", ")
    }

    /// The index is named so that no condition is ever tried on another table's rows.
    fn target(self) -> String {
        format!("rows{0} AS target INDEXED BY rows{0}_by_table", self.width)
    }

    /// The LIMIT keeps SQLite from merging this into a join, where it would index every table's rows.
    pub fn select(self) -> String {
        format!("SELECT {} FROM {} WHERE t = {} LIMIT -1", self.cells(), self.target(), self.table)
    }

    pub fn newest_row(self) -> String {
        format!("SELECT ifnull(max(rowid), 0) FROM {} WHERE t = {}", self.target(), self.table)
    }

    pub fn insert(self, query: &str) -> String {
        format!("INSERT INTO rows{} SELECT {}, * FROM ({query})", self.width, self.table)
    }

    /// `change` is what stands between SET and WHERE. It and `filter` know the table as `target`.
    pub fn update(self, change: &str, filter: &str) -> String {
        format!("UPDATE {} SET {change} WHERE target.t = {} AND ({filter})", self.target(), self.table)
    }

    pub fn delete(self, filter: &str) -> String {
        format!("DELETE FROM {} WHERE target.t = {} AND ({filter})", self.target(), self.table)
    }
}

impl Account {
    pub fn shelf(&self, table: Id) -> Shelf {
        Shelf { table, width: self.get(table).columns().len() }
    }

    pub(super) fn make_shelf(&self, table: Id, width: usize) -> Outcome<Shelf> {
        let shelf = Shelf { table, width };
        self.run(&format!("CREATE TABLE IF NOT EXISTS rows{width} (t INTEGER, {})", shelf.cells()))?;
        self.run(&format!("CREATE INDEX IF NOT EXISTS rows{width}_by_table ON rows{width} (t)"))?;
        Ok(shelf)
    }

    /// Puts a query's rows in place of the table's, which the query may read. The caller then sets the columns.
    pub fn replace_rows(&self, table: Id, width: usize, query: &str) -> Outcome<()> {
        let aside = self.make_shelf(-table, width)?;
        self.run(&aside.insert(query))?;
        self.run(&self.shelf(table).delete("1"))?;
        self.run(&aside.update(&format!("t = {table}"), "1")).map(drop)
    }

    pub fn row_count(&self, table: Id) -> Option<i64> {
        let Body::Table(columns) = &self.get(table).body else { return None };
        let count = format!("SELECT count(*) FROM rows{} WHERE t = ?", columns.len());
        self.db.prepare_cached(&count).ok()?.query_row([table], |row| row.get(0)).ok()
    }
}
