//! Answers listing keys with as few SHOW statements as will do. None of them needs a warehouse.

mod contents;
pub(crate) mod definitions;
mod grants;
mod grants_on;
mod hierarchy;
mod keys;
mod objects;
mod pool;
mod rights;
pub mod rows;
mod tables;
mod usage;

use std::collections::{BTreeMap, BTreeSet};

use evergrant_core::{Failure, Ident, Name, Obstacle};
use evergrant_sqlapi::{Error, Rows, Statement};
use futures::{FutureExt, StreamExt, future::BoxFuture, stream};

use self::objects::{Kind, common_prefix, group_by};
pub use self::pool::Pool;
pub(crate) use self::tables::kind as table_kind;
use crate::{Answer, Query, ROW_CAP, Securable, client::Session, parameters::Parameter, procedure, sql};

/// Enough to keep the client's own limit busy.
const SIDE_BY_SIDE: usize = 256;

type Answers = Vec<(Query, Result<Answer, Failure>)>;

async fn gather(reads: Vec<BoxFuture<'_, Answers>>) -> Answers {
    stream::iter(reads).buffer_unordered(SIDE_BY_SIDE).concat().await
}

/// Divides names by the first letter in which they differ, and gives each part its LIKE.
fn narrower(names: Vec<Ident>) -> Vec<(String, Vec<Ident>)> {
    let (shared, distinct) = (common_prefix(&names).len(), Vec::from_iter(BTreeSet::from_iter(names)));
    let parts = group_by(distinct, |name| name.as_str()[shared..].chars().next()).into_values();
    parts.map(|part| (format!(" LIKE {}", sql::like(common_prefix(&part), part.len() > 1)), part)).collect()
}

/// Keys that one statement may answer together.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Topic {
    Named(Kind),
    Schemas,
    Tables,
    /// Those of one schema.
    Views(Name),
    /// A user's two key slots, and its other key pairs.
    Keys(Ident),
    OwnRole,
    One(Query),
}

impl Topic {
    fn of(key: &Query) -> Topic {
        match key {
            Query::Object(Securable::Schema(_)) => Topic::Schemas,
            Query::Object(Securable::Table(_)) | Query::TablesIn(_) => Topic::Tables,
            Query::Object(what) if let Some((kind, _)) = Kind::of(what) => Topic::Named(kind),
            Query::GroupRoles => Topic::Named(Kind::Role),
            Query::UserKeys(user) | Query::KeyPairs(user) => Topic::Keys(user.clone()),
            Query::View(name) => Topic::Views(name.schema()),
            Query::Rights | Query::HeldRoles => Topic::OwnRole,
            _ => Topic::One(key.clone()),
        }
    }
}

impl Session {
    /// One answer for each key. A statement that fails costs only the keys that it was to answer.
    pub async fn read(&self, keys: &BTreeSet<Query>) -> Answers {
        let topics = group_by(keys.iter().cloned().collect(), Topic::of).into_iter();
        gather(topics.map(|(topic, keys)| self.read_pooled(topic, keys).boxed()).collect()).await
    }

    async fn read_topic(&self, topic: Topic, keys: BTreeSet<Query>) -> Answers {
        let (mut names, mut tables) = (Vec::new(), Vec::new());
        for key in &keys {
            match key {
                Query::Object(Securable::Schema(name)) | Query::View(name) => names.push(name.clone()),
                Query::Object(Securable::Table(name)) | Query::TablesIn(name) => {
                    tables.push((name.schema(), key.clone()))
                }
                _ => {}
            }
        }
        match topic {
            Topic::Named(kind) => self.named(kind, keys).await,
            Topic::Keys(user) => self.keys(&user, &keys).await,
            Topic::Schemas => self.schemas(names).await,
            Topic::Views(schema) => self.views(&schema, names).await,
            Topic::Tables => self.tables(tables).await,
            Topic::OwnRole => self.own_role(&keys).await,
            Topic::One(key) => vec![(key.clone(), self.read_one(&key).await)],
        }
    }

    async fn read_one(&self, key: &Query) -> Result<Answer, Failure> {
        match key {
            Query::EngineUser => {
                let rows = self.show("SELECT CURRENT_USER() AS name", &["name"]).await?;
                let name = rows.as_ref().and_then(|rows| rows.first()?.get("name"));
                Ok(name.map_or(Answer::Absent, |name| Answer::User(rows::ident(name))))
            }
            Query::Dbt => Ok(Answer::Absent),
            Query::Columns(table) => self.columns(table).await,
            Query::Compiles(view) => self.compiles(view).await,
            Query::Dropped(what) => {
                let (statement, columns) = definitions::show_dropped(what);
                Ok(definitions::dropped_in(self.show(&statement, columns).await?.as_ref(), what))
            }
            Query::Procedure(name, arguments) => self.procedure(name, arguments).await,
            Query::UserPolicy(user) => {
                let statement = format!("SHOW PARAMETERS LIKE 'NETWORK_POLICY' IN USER {}", sql::ident(user));
                let Some(rows) = self.show(&statement, &["value", "level"]).await? else {
                    return Ok(Answer::Absent);
                };
                let own = rows.iter().find(|row| row.get("level") == Some("USER"));
                Ok(Answer::UserPolicy(own.and_then(|row| row.text("value").map(Into::into))))
            }
            Query::Unpinned(user) => {
                let of =
                    user.as_ref().map_or("IN ACCOUNT".into(), |user| format!("IN USER {}", sql::ident(user)));
                let Some(all) = self.parameters(&of).await? else { return Ok(Answer::Absent) };
                Ok(Answer::Names(
                    all.iter().filter(|it| it.breaks_a_pin()).map(|it| Ident::exact(&it.name)).collect(),
                ))
            }
            Query::Entrants(database) => self.all_grants_on(&Securable::Database(database.clone())).await,
            Query::AllGrantsOn(what) => self.all_grants_on(what).await,
            Query::GrantsWithin(database) => self.grants_within(database).await,
            Query::OtherRoles => self.others(Kind::Role).await,
            Query::OtherUsers => self.others(Kind::User).await,
            Query::Tokens(user) => self.tokens(user).await,
            _ => self.grants(key).await,
        }
    }

    /// `of` is a clause such as `IN ACCOUNT`. `None` if the role may not see them.
    pub async fn parameters(&self, of: &str) -> Result<Option<Vec<Parameter>>, Failure> {
        let rows = self.show(&format!("SHOW PARAMETERS {of}"), &["key", "value", "default"]).await?;
        let parameter = |row: evergrant_sqlapi::Row| {
            let [name, value, default] =
                ["key", "value", "default"].map(|it| row.get(it).unwrap_or_default().into());
            Parameter { name, value, default }
        };
        Ok(rows.map(|rows| rows.iter().map(parameter).collect()))
    }

    async fn procedure(&self, name: &Name, arguments: &[String]) -> Result<Answer, Failure> {
        let what =
            sql::securable(&Securable::Procedure(name.clone(), arguments.to_vec()), Default::default());
        let Some(found) = self.describe(what).await? else { return Ok(Answer::Absent) };
        let value = |property: &str| found.get(property).map_or("", String::as_str);
        Ok(Answer::Procedure {
            digest: procedure::fingerprint(value("language"), value("handler"), value("body")),
            runs_as_caller: value("execute as").eq_ignore_ascii_case("CALLER"),
        })
    }

    async fn describe(&self, what: String) -> Result<Option<BTreeMap<String, String>>, Failure> {
        let rows = self.show(&format!("DESC {what}"), &["property", "value"]).await?;
        Ok(rows.map(|rows| {
            rows.iter()
                .filter_map(|row| Some((row.get("property")?.to_lowercase(), row.text("value")?.into())))
                .collect()
        }))
    }

    /// `None` if what the statement names does not exist, or the engine may not see it.
    async fn show(&self, statement: &str, columns: &[&str]) -> Result<Option<Rows>, Failure> {
        match self.execute(Statement::new(statement)).await {
            Ok(rows) => match columns.iter().find(|column| !rows.has_column(column)) {
                Some(column) => Err(Failure {
                    cause: Obstacle::Unreadable,
                    message: format!("{statement} returned no column `{column}`"),
                }),
                None => Ok(Some(rows)),
            },
            Err(Error::Sql { code, .. }) if ["002003", "002043", "003001"].contains(&code.as_str()) => {
                Ok(None)
            }
            Err(error) => Err(crate::client::failure(&error, statement)),
        }
    }

    /// For statements that cannot be paged.
    pub(crate) async fn show_whole(
        &self,
        statement: &str,
        columns: &[&str],
    ) -> Result<Option<Rows>, Failure> {
        let rows = self.show(statement, columns).await?;
        if rows.as_ref().is_some_and(|rows| rows.len() == ROW_CAP) {
            let message =
                format!("{statement} returned exactly 10,000 rows, so Snowflake has probably cut it off");
            return Err(Failure { cause: Obstacle::CutOff, message });
        }
        Ok(rows)
    }

    /// For `SHOW <kind>`, where it takes LIKE but cannot be paged. The rows of `names` are among those that come.
    pub(crate) async fn show_narrowing(
        &self,
        show: &str,
        filter: &str,
        names: &[Ident],
        columns: &[&str],
    ) -> Result<Vec<Rows>, Failure> {
        let (mut found, mut open) = (Vec::new(), vec![(filter.to_owned(), names.to_vec())]);
        while !open.is_empty() {
            let read = |(filter, names): (String, Vec<Ident>)| async move {
                (self.show_whole(&format!("{show}{filter}"), columns).await, filter, names)
            };
            let reads = Vec::from_iter(std::mem::take(&mut open).into_iter().map(read));
            for (shown, filter, names) in
                stream::iter(reads).buffer_unordered(SIDE_BY_SIDE).collect::<Vec<_>>().await
            {
                match shown {
                    Err(failure) if failure.cause == Obstacle::CutOff => {
                        let parts = narrower(names);
                        if parts.iter().all(|(narrow, _)| *narrow == filter) {
                            return Err(failure);
                        }
                        open.extend(parts);
                    }
                    shown => found.extend(shown?),
                }
            }
        }
        Ok(found)
    }

    pub(crate) async fn show_paged(&self, statement: &str, columns: &[&str]) -> Result<Vec<Rows>, Failure> {
        let mut pages: Vec<Rows> = Vec::new();
        let mut from = String::new();
        while let Some(page) = self.show(&format!("{statement} LIMIT {ROW_CAP}{from}"), columns).await? {
            let last =
                page.iter().next_back().and_then(|row| row.get("name")).filter(|_| page.len() >= ROW_CAP);
            let next = last.map(|name| format!(" FROM {}", sql::literal(name)));
            pages.push(page);
            match next {
                Some(next) if next == from => {
                    return Err(Failure {
                        cause: Obstacle::CutOff,
                        message: format!("{statement} does not page"),
                    });
                }
                Some(next) => from = next,
                None => break,
            }
        }
        Ok(pages)
    }
}

#[test]
fn names_are_divided_where_they_first_differ_until_each_stands_alone() {
    for (names, likes) in [
        ("A1 A2 B", "'A%' 'B'"),
        ("W W1 W10 W2", "'W' 'W1%' 'W2'"),
        ("ÉA ÉÖ", "'ÉA' 'ÉÖ'"),
        ("A A", "'A'"),
        ("", ""),
    ] {
        let parts = narrower(names.split_whitespace().map(Ident::exact).collect());
        assert_eq!(String::from_iter(parts.into_iter().map(|it| it.0)).replace(" LIKE", "").trim(), likes);
    }
}
