//! Roles, users, databases, warehouses and schemas.

use std::collections::{BTreeMap, BTreeSet};

use evergrant_access::{group_prefix, is_group_role};
use evergrant_core::{Failure, Ident, Name, Obstacle};
use evergrant_sqlapi::{Priority, Row, Rows};
use futures::FutureExt;

use super::{Answers, Topic, gather, rows};
use crate::{
    Answer, Detail, Object, OtherLogin, Query, Securable, client::Session, publishing::STAND_IN_COMMENT, sql,
};

/// A listing of the whole account that fails is sent once more, or in parts, if this many narrow ones would replace it.
const WORTH_A_SECOND_TRY: usize = 100;

/// The kinds whose names are unique in the account.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Role,
    User,
    Database,
    Warehouse,
    Share,
}

impl Kind {
    pub fn of(what: &Securable) -> Option<(Kind, Ident)> {
        Some(match what {
            Securable::Role(name) => (Kind::Role, name.clone()),
            Securable::User(name) => (Kind::User, name.clone()),
            Securable::Database(name) => (Kind::Database, name.first().clone()),
            Securable::Warehouse(name) => (Kind::Warehouse, name.clone()),
            Securable::Share(name) => (Kind::Share, name.clone()),
            _ => return None,
        })
    }

    /// The statement, and the columns without which its rows would be misread.
    fn show(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Kind::Role => (
                "SHOW ROLES",
                &["name", "created_on", "assigned_to_users", "granted_to_roles", "granted_roles"],
            ),
            Kind::User => {
                ("SHOW USERS", &["name", "created_on", "disabled", "default_role", "default_secondary_roles"])
            }
            Kind::Share => ("SHOW SHARES", &["name", "created_on", "kind", "to"]),
            Kind::Database => ("SHOW DATABASES", &["name", "created_on"]),
            Kind::Warehouse => {
                ("SHOW WAREHOUSES", &["name", "created_on", "size", "auto_suspend", "auto_resume"])
            }
        }
    }

    fn detail(self, row: Row) -> Detail {
        let count = |column| row.integer(column).and_then(|count| u64::try_from(count).ok()).unwrap_or(0);
        match self {
            Kind::Role => Detail::Role {
                holders: count("assigned_to_users") + count("granted_to_roles"),
                holds: count("granted_roles"),
                is_inherited: row.flag("is_inherited"),
            },
            Kind::Database => Detail::Database { imported: row.text("kind") == Some("IMPORTED DATABASE") },
            Kind::Warehouse => Detail::Warehouse {
                size: row.text("size").and_then(|size| size.parse().ok()),
                auto_suspend: u32::try_from(count("auto_suspend")).unwrap_or(u32::MAX),
                auto_resume: row.flag("auto_resume"),
                generation: row.text("generation").and_then(|it| it.parse().ok()),
                max_clusters: row.integer("max_cluster_count").and_then(|it| it.try_into().ok()),
                query_acceleration: row
                    .text("enable_query_acceleration")
                    .map(|_| row.flag("enable_query_acceleration")),
            },
            Kind::User => Detail::User {
                disabled: row.flag("disabled"),
                role: row.text("default_role").map(Into::into),
                warehouse: row.text("default_warehouse").map(Into::into),
                // Unset means ALL.
                secondary_roles: row
                    .text("default_secondary_roles")
                    .is_none_or(|roles| roles.contains("ALL")),
                logins: other_logins(row),
                login_name: row
                    .text("login_name")
                    .filter(|login| {
                        row.get("name").is_some_and(|name| name.to_uppercase() != login.to_uppercase())
                    })
                    .map(Into::into),
            },
            Kind::Share => {
                let accounts = row.text("to").into_iter().flat_map(|list| list.split(','));
                Detail::Share { accounts: accounts.map(|it| it.trim().to_uppercase()).collect() }
            }
        }
    }
}

fn other_logins(row: Row) -> BTreeSet<OtherLogin> {
    let flags = [
        ("has_password", OtherLogin::Password),
        ("has_pat", OtherLogin::Token),
        ("has_workload_identity", OtherLogin::WorkloadIdentity),
    ];
    // Of a user that the engine may not monitor, every column but the name is NULL.
    let is_person =
        row.get("disabled").is_some() && !row.text("type").is_some_and(|it| it.starts_with("SERVICE"));
    let set = flags.into_iter().filter(|(column, _)| row.flag(column)).map(|(_, login)| login);
    set.chain(is_person.then_some(OtherLogin::Person)).collect()
}

pub(super) fn common_prefix(names: &[Ident]) -> &str {
    let first = names.first().map_or("", Ident::as_str);
    let shared = |(at, c): &(usize, char)| {
        names.iter().all(|name| name.as_str().starts_with(&first[..at + c.len_utf8()]))
    };
    first.char_indices().find(|place| !shared(place)).map_or(first, |(at, _)| &first[..at])
}

pub(super) fn answer<K: Ord>(
    found: &Result<BTreeMap<K, Object>, Failure>,
    name: &K,
) -> Result<Answer, Failure> {
    Ok(found.as_ref().map_err(Clone::clone)?.get(name).cloned().map_or(Answer::Absent, Answer::Object))
}

pub(super) fn group_by<K: Ord, T>(items: Vec<T>, key: impl Fn(&T) -> K) -> BTreeMap<K, Vec<T>> {
    let mut groups = BTreeMap::<K, Vec<T>>::new();
    items.into_iter().for_each(|item| groups.entry(key(&item)).or_default().push(item));
    groups
}

/// Whether narrower statements might succeed where a wide one did not.
pub(super) fn worth_splitting<T>(found: &Result<T, Failure>) -> bool {
    found.as_ref().is_err_and(|failure| !failure.is_outage())
}

impl Session {
    /// `keys` name objects of one kind. Those of roles may include [`Query::GroupRoles`].
    pub(super) async fn named(&self, kind: Kind, keys: BTreeSet<Query>) -> Answers {
        let name_of = |key: &Query| match key {
            Query::Object(what) if let Some((_, name)) = Kind::of(what) => name,
            _ => Ident::exact(&group_prefix(&self.role)),
        };
        let answers = |keys: Vec<Query>, found: &Result<BTreeMap<Ident, Object>, Failure>| -> Answers {
            let answer = |key: &Query| match key {
                Query::GroupRoles => found.as_ref().map(|all| self.group_roles(all)).map_err(Clone::clone),
                _ => answer(found, &name_of(key)).map(|it| self.without_group_size(&name_of(key), it)),
            };
            keys.into_iter().map(|key| (key.clone(), answer(&key))).collect()
        };
        // One org's names, or one database's proxies, start alike.
        let start = |key: &Query| name_of(key).as_str().split("__").next().unwrap_or_default().to_owned();
        let alike = group_by(Vec::from_iter(keys), start);
        // The pulse asks again every minute, so it pays to learn the account's size.
        let is_learning = self.priority == Priority::Pulse && !self.pool.knows_size(&Topic::Named(kind));
        if is_learning || self.pool.prefers_whole(&Topic::Named(kind), alike.len()) {
            let mut found = self.list(kind, "", &[]).await;
            let may_pass = found.as_ref().is_err_and(|failure| failure.cause != Obstacle::CutOff);
            if may_pass && worth_splitting(&found) && alike.len() >= WORTH_A_SECOND_TRY {
                found = self.list(kind, "", &[]).await;
            }
            self.pool.note_whole(Topic::Named(kind), found.as_ref().map(BTreeMap::len));
            if !worth_splitting(&found) {
                return answers(alike.into_values().flatten().collect(), &found);
            }
        }
        if kind == Kind::Warehouse
            && alike.len() >= WORTH_A_SECOND_TRY
            && self.pool.is_cut_off(&Topic::Named(kind))
        {
            let found = self.list(kind, "", &Vec::from_iter(alike.values().flatten().map(name_of))).await;
            if !worth_splitting(&found) {
                return answers(alike.into_values().flatten().collect(), &found);
            }
        }
        let read = async |keys: Vec<Query>| {
            let names = Vec::from_iter(keys.iter().map(name_of));
            let like = sql::like(common_prefix(&names), names.len() > 1 || keys.contains(&Query::GroupRoles));
            answers(keys, &self.list(kind, &format!(" LIKE {like}"), &names).await)
        };
        gather(alike.into_values().map(|keys| read(keys).boxed()).collect()).await
    }

    fn group_roles(&self, all: &BTreeMap<Ident, Object>) -> Answer {
        let groups = all.iter().filter(|(name, _)| is_group_role(&self.role, name));
        Answer::GroupRoles(groups.map(|(name, object)| (name.clone(), object.clone())).collect())
    }

    /// Each org relies on its group role's row, and must not be woken whenever another org joins.
    fn without_group_size(&self, name: &Ident, mut answer: Answer) -> Answer {
        if let Answer::Object(Object { detail: Detail::Role { holds, .. }, .. }) = &mut answer
            && is_group_role(&self.role, name)
        {
            *holds = 0;
        }
        answer
    }

    /// If what cannot be paged is cut off, it is narrowed to `names`, or fails without any.
    async fn list(
        &self,
        kind: Kind,
        filter: &str,
        names: &[Ident],
    ) -> Result<BTreeMap<Ident, Object>, Failure> {
        let (show, columns) = kind.show();
        let statement = format!("{show}{filter}");
        let pages = match kind {
            Kind::Warehouse | Kind::Share => self.show_narrowing(show, filter, names, columns).await?,
            _ => self.show_paged(&statement, columns).await?,
        };
        // This statement names no object, so a refusal cannot mean that one is absent.
        if pages.is_empty() {
            return Err(Failure {
                cause: Obstacle::Unreadable,
                message: format!("Snowflake refused {statement}"),
            });
        }
        // Another account's share may have the name of one of ours.
        let own = pages.iter().flat_map(Rows::iter).filter(|row| row.get("kind") != Some("INBOUND"));
        Ok(own.filter_map(|row| rows::object(row, kind.detail(row))).collect())
    }

    /// The roles or the users that the engine's role does not own.
    pub(super) async fn others(&self, kind: Kind) -> Result<Answer, Failure> {
        let all = self.list(kind, "", &[]).await?.into_iter();
        Ok(Answer::Names(
            all.filter(|(_, it)| it.owner.as_ref() != Some(&self.role)).map(|(name, _)| name).collect(),
        ))
    }

    pub(super) async fn schemas(&self, names: Vec<Name>) -> Answers {
        const COLUMNS: &[&str] = &["name", "created_on", "database_name", "options"];
        let index = |pages: Vec<Rows>| -> BTreeMap<Name, Object> {
            let schema = |row: Row| {
                let managed_access =
                    row.text("options").is_some_and(|options| options.contains("MANAGED ACCESS"));
                let is_stand_in = row.get("comment") == Some(STAND_IN_COMMENT);
                let (name, object) = rows::object(
                    row,
                    if is_stand_in { Detail::StandInSchema } else { Detail::Schema { managed_access } },
                )?;
                Some((Name::from(Ident::exact(row.get("database_name")?)).child(name), object))
            };
            pages.iter().flat_map(Rows::iter).filter_map(schema).collect()
        };
        let answers = |names: Vec<Name>, found| -> Answers {
            names
                .into_iter()
                .map(|name| (Query::Object(Securable::Schema(name.clone())), answer(&found, &name)))
                .collect()
        };
        let databases = group_by(names.clone(), Name::database);
        if self.pool.prefers_whole(&Topic::Schemas, databases.len()) {
            let found = self.show_whole("SHOW SCHEMAS IN ACCOUNT", COLUMNS).await;
            self.pool.note_whole(Topic::Schemas, found.as_ref().map(|rows| rows.iter().map(Rows::len).sum()));
            if !worth_splitting(&found) && !matches!(found, Ok(None)) {
                return answers(names, found.map(|rows| index(rows.into_iter().collect())));
            }
        }
        let read = async |(database, names): (Name, Vec<Name>)| {
            let found =
                self.show_paged(&format!("SHOW SCHEMAS IN DATABASE {}", sql::name(&database)), COLUMNS).await;
            answers(names, found.map(index))
        };
        gather(databases.into_iter().map(|group| read(group).boxed()).collect()).await
    }
}
