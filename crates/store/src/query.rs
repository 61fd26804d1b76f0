//! A query with `?` marks and its values, in the one form that both databases take.

use std::{fmt::Write, str::FromStr};

use evergrant_api::Orgs;
use evergrant_core::ProviderId;
use futures::FutureExt;
use jiff::Timestamp;
use serde::{Serialize, de::DeserializeOwned};
use sqlx::{Row as _, any::AnyRow};

use crate::{
    Error, Result,
    database::{Connection, Pool},
};

/// Rows in one INSERT, or values in one IN: well under both databases' limits on marks.
pub const BATCH: usize = 400;

/// Limits a query with a `scope` column to some orgs. Their list and `)` must follow.
pub(crate) const IN_ORGS: &str = "AND scope IN (SELECT scope FROM scope_orgs WHERE org IN";

pub(crate) use crate::database::Value;

macro_rules! values {
    ($($type:ty => |$it:ident| $value:expr,)*) => { $(impl From<$type> for Value { fn from($it: $type) -> Value { $value } })* };
}

values! {
    i64 => |it| Value::Number(Some(it)),
    u32 => |it| Value::Number(Some(it.into())),
    u64 => |it| Value::Number(Some(it.try_into().unwrap_or(i64::MAX))),
    bool => |it| Value::Number(Some(it.into())),
    Timestamp => |it| Value::Number(Some(it.as_microsecond())),
    Option<Timestamp> => |it| Value::Number(it.map(Timestamp::as_microsecond)),
    String => |it| Value::Text(Some(it)),
    &ProviderId => |it| Value::Text(Some(it.0.clone())),
    &str => |it| Value::Text(Some(it.into())),
    Option<String> => |it| Value::Text(it),
}

pub fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("stored types have text keys only")
}

/// PostgreSQL refuses NUL in text, so it is stored as two characters.
fn escape(text: String) -> String {
    if text.contains('\0') || text.contains('\x01') {
        text.replace('\x01', "\x011").replace('\0', "\x010")
    } else {
        text
    }
}

fn unescape(text: String) -> String {
    if text.contains('\x01') { text.replace("\x010", "\0").replace("\x011", "\x01") } else { text }
}

macro_rules! sql {
    ($text:expr $(, $value:expr)* $(,)?) => { $crate::query::Query::default().and($text, vec![$($value.into()),*]) };
}
pub(crate) use sql;

macro_rules! row {
    ($($value:expr),* $(,)?) => { vec![$($crate::query::Value::from($value)),*] };
}
pub(crate) use row;

/// Where a query runs.
pub(crate) enum Place<'a> {
    Pool(&'a Pool),
    Connection(&'a mut Connection),
}

impl<'a> From<&'a Pool> for Place<'a> {
    fn from(pool: &'a Pool) -> Place<'a> {
        Place::Pool(pool)
    }
}

impl<'a> From<&'a mut Connection> for Place<'a> {
    fn from(connection: &'a mut Connection) -> Place<'a> {
        Place::Connection(connection)
    }
}

#[derive(Default)]
pub struct Query {
    text: String,
    values: Vec<Value>,
}

impl Query {
    /// Appends text. It is static, so that no value can ever be part of it.
    pub fn and(mut self, text: &'static str, values: Vec<Value>) -> Query {
        self.text.push(' ');
        self.text.push_str(text);
        self.values.extend(values);
        self
    }

    /// Appends a condition with one mark, if there is a value for it.
    pub fn when(self, text: &'static str, value: Option<impl Into<Value>>) -> Query {
        match value {
            Some(value) => self.and(text, vec![value.into()]),
            None => self,
        }
    }

    /// Appends `(a, b, …)`. An empty list matches nothing.
    pub fn list(mut self, values: impl IntoIterator<Item = impl Into<Value>>) -> Query {
        let before = self.values.len();
        self.values.extend(values.into_iter().map(Into::into));
        match self.values.len() - before {
            0 => self.text.push_str(" (NULL)"),
            count => _ = write!(self.text, " (?{})", ", ?".repeat(count - 1)),
        }
        self
    }

    /// Appends `head (the orgs) tail`, unless they are all orgs.
    pub fn among(self, head: &'static str, orgs: impl Into<Orgs>, tail: &'static str) -> Query {
        match orgs.into().names() {
            Some(names) => self.and(head, Vec::new()).list(names).and(tail, Vec::new()),
            None => self,
        }
    }

    async fn send(
        self,
        on: &mut Connection,
        each: &mut (dyn FnMut(Row) -> Result<()> + Send),
    ) -> Result<u64> {
        let escaped = |value| match value {
            Value::Text(text) => Value::Text(text.map(escape)),
            number => number,
        };
        on.run(self.text, self.values.into_iter().map(escaped).collect(), &mut |row| each(Row(row)))
            .boxed()
            .await
    }

    /// Returns the number of rows changed.
    pub async fn run(self, on: &mut Connection) -> Result<u64> {
        self.send(on, &mut |_| Ok(())).await
    }

    /// Hands over each row as it comes. A row takes several times the memory of its values.
    pub async fn for_each<'e>(
        self,
        on: impl Into<Place<'e>>,
        each: &mut (dyn FnMut(Row) -> Result<()> + Send),
    ) -> Result<()> {
        match on.into() {
            Place::Pool(pool) => self.send(&mut pool.acquire().await?, each).await.map(drop),
            Place::Connection(connection) => self.send(connection, each).await.map(drop),
        }
    }

    pub async fn rows<'e>(self, on: impl Into<Place<'e>>) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        let mut keep = |row| {
            rows.push(row);
            Ok(())
        };
        self.for_each(on, &mut keep).await?;
        Ok(rows)
    }

    /// The first column of each row, which holds JSON.
    pub async fn objects<'e, T: DeserializeOwned>(self, on: impl Into<Place<'e>>) -> Result<Vec<T>> {
        self.rows(on).await?.iter().map(|row| row.json(0)).collect()
    }

    /// The first column of the first row; 0 without one.
    pub async fn number<'e>(self, on: impl Into<Place<'e>>) -> Result<i64> {
        self.rows(on).await?.first().map_or(Ok(0), |row| row.number(0))
    }
}

/// Runs `head (row), (row), … tail`, a batch at a time.
pub async fn insert(
    on: &mut Connection,
    head: &'static str,
    rows: Vec<Vec<Value>>,
    tail: &'static str,
) -> Result<()> {
    let mut rows = rows.into_iter().peekable();
    while let Some(first) = rows.next() {
        let query = rows
            .by_ref()
            .take(BATCH - 1)
            .fold(sql!(head).list(first), |query, row| query.and(",", Vec::new()).list(row));
        query.and(tail, Vec::new()).run(on).await?;
    }
    Ok(())
}

pub struct Row(AnyRow);

impl Row {
    /// NULL reads as 0.
    pub fn number(&self, at: usize) -> Result<i64> {
        Ok(self.0.try_get::<Option<i64>, _>(at)?.unwrap_or(0))
    }

    pub fn count(&self, at: usize) -> Result<u64> {
        Ok(self.number(at)?.unsigned_abs())
    }

    pub fn time(&self, at: usize) -> Result<Timestamp> {
        Timestamp::from_microsecond(self.number(at)?).map_err(|error| Error::Corrupt(error.to_string()))
    }

    pub fn optional_time(&self, at: usize) -> Result<Option<Timestamp>> {
        self.0.try_get::<Option<i64>, _>(at)?.map(|_| self.time(at)).transpose()
    }

    pub fn text(&self, at: usize) -> Result<String> {
        Ok(unescape(self.0.try_get(at)?))
    }

    pub fn parsed<T: FromStr<Err: ToString>>(&self, at: usize) -> Result<T> {
        self.text(at)?.parse().map_err(|error: T::Err| Error::Corrupt(error.to_string()))
    }

    pub fn json<T: DeserializeOwned>(&self, at: usize) -> Result<T> {
        serde_json::from_str(&self.text(at)?).map_err(|error| Error::Corrupt(error.to_string()))
    }
}
