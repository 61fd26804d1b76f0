//! What the planner can ask of Snowflake, and the answers.

mod record;

use std::collections::{BTreeMap, BTreeSet};

use evergrant_access::FactRecord;
use evergrant_catalog::Size;
use evergrant_core::{Column, Ident, Name, RemoteId};
use evergrant_reconcile::{InventoryQuery, Recorded};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::record::facts_of;
use crate::{Grant, Grantee, Securable, TableKind};

/// Snowflake returns no more rows than this from one SHOW, and does not always say so.
pub const ROW_CAP: usize = 10_000;

pub const MANAGE_GRANTS: &str = "MANAGE GRANTS";

/// The account privileges that the engine makes use of.
pub const ENGINE_PRIVILEGES: [&str; 5] =
    ["CREATE DATABASE", "CREATE ROLE", "CREATE USER", "CREATE WAREHOUSE", MANAGE_GRANTS];

/// Shows a role every object and grant, and lets it read and change nothing.
pub const RESOLVE_ALL: &str = "RESOLVE ALL";
/// Without it, SHOW SHARES is empty even for a share's owner.
pub const IMPORT_SHARE: &str = "IMPORT SHARE";
/// What `share_with` takes.
pub const SHARE_PRIVILEGES: [&str; 3] = ["CREATE SHARE", "MANAGE SHARE TARGET", IMPORT_SHARE];

/// A question. A reader may answer many with one statement.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Query {
    /// What the engine's own role may do.
    Rights,
    /// Other people's roles that the engine's role holds. Empty when it has every privilege directly.
    HeldRoles,
    /// The name of the user that the engine is logged in as.
    EngineUser,
    /// One database, schema, table, warehouse, role or user.
    Object(Securable),
    TablesIn(Name),
    /// One view with its definition. Unlike a source's row, it is not read by every pulse.
    View(Name),
    /// Those of a table that the engine's role may read.
    Columns(Name),
    /// Whether a view's query still compiles. `Absent` if the engine's role may not try.
    Compiles(Name),
    /// The database, schema or table of this name that UNDROP would bring back.
    Dropped(Securable),
    Procedure(Name, Vec<String>),
    UserKeys(Ident),
    UserPolicy(Ident),
    GrantsTo(Ident),
    FutureGrantsTo(Ident),
    /// The roles and users that hold a role.
    Holders(Ident),
    /// Only its owner, and those who may pass a privilege on.
    GrantsOn(Securable),
    /// The grants to a user, a share, a database role, or a role that may have too many to list.
    Privileges(Grantee),
    /// The future grants to a role and to all that it holds.
    FutureGrantsUnder(Ident),
    DatabaseRoleHolders(Name),
    /// Every grant on an org's database itself, and so all who can enter it.
    Entrants(Name),
    /// Every grant on a source, or on its schema or database.
    AllGrantsOn(Securable),
    /// Every grant on a database and on what is in it. That takes a statement for each table.
    GrantsWithin(Name),
    /// Every role that is named as a group role is.
    GroupRoles,
    /// The roles that the engine's role does not own.
    OtherRoles,
    OtherUsers,
    /// The names of a user's key pairs, beyond its two slots.
    KeyPairs(Ident),
    Tokens(Ident),
    /// Which of the parameters that service users have pinned are otherwise for a user, or for the account.
    Unpinned(Option<Ident>),
    /// Whether the servers can run dbt. The engine answers this one itself.
    Dbt,
}

impl Query {
    /// How the JSON of each query that [is pulsed](Query::is_pulsed) begins, so that the store can pick those out.
    pub const PULSED: [&str; 5] = [
        "\"rights\"",
        "\"held_roles\"",
        "\"group_roles\"",
        r#"{"object":{"role":"#,
        r#"{"object":{"table":"#,
    ];

    pub fn role(name: &Ident) -> Query {
        Query::Object(Securable::Role(name.clone()))
    }

    pub fn grants_to(grantee: &Grantee) -> Query {
        grantee
            .role()
            .map_or_else(|| Query::Privileges(grantee.clone()), |role| Query::GrantsTo(role.clone()))
    }

    /// Whether it is about the engine's own role. One read answers all of those.
    pub fn is_of_own_role(&self) -> bool {
        matches!(self, Query::Rights | Query::HeldRoles)
    }

    /// Whether every pulse reads it.
    pub fn is_pulsed(&self) -> bool {
        self.is_of_own_role()
            || matches!(self, Query::GroupRoles | Query::Object(Securable::Role(_) | Securable::Table(_)))
    }
}

impl InventoryQuery for Query {
    type Answer = Answer;

    /// Many scopes ask these, or a few statements answer them all. Any other takes one of its own.
    fn is_shared(&self) -> bool {
        self.is_of_own_role()
            || matches!(
                self,
                Query::Object(_)
                    | Query::GroupRoles
                    | Query::TablesIn(_)
                    | Query::Columns(_)
                    | Query::Compiles(_)
                    | Query::Unpinned(None)
            )
            || matches!(self, Query::GrantsTo(role) | Query::FutureGrantsTo(role) if role.is_public())
            || matches!(self, Query::AllGrantsOn(Securable::Database(_) | Securable::Schema(_)))
    }

    fn may_be_confirmed(&self) -> bool {
        matches!(
            self,
            Query::GrantsTo(_)
                | Query::FutureGrantsUnder(_)
                | Query::Holders(_)
                | Query::Privileges(Grantee::User(_))
        )
    }

    fn record(&self, answer: &Answer) -> Option<Recorded> {
        let record = FactRecord::new(&facts_of(self, answer)?).ok()?;
        Some(Recorded { content: serde_json::to_string(&record).ok()?, subjects: record.subjects() })
    }

    fn identity(answer: &Answer) -> String {
        match answer {
            Answer::Object(object) => {
                format!("{} {}", object.created_on, object.owner.as_ref().map_or("", Ident::as_str))
            }
            Answer::Absent => "absent".into(),
            _ => String::new(),
        }
    }
}

/// An answer. `Absent` is also what an object looks like when the engine may not see it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Absent,
    Rights(Rights),
    Roles(BTreeSet<Ident>),
    User(Ident),
    Object(Object),
    Tables(BTreeMap<Ident, Object>),
    GroupRoles(BTreeMap<Ident, Object>),
    View {
        object: Object,
        is_secure: bool,
        definition: ViewDefinition,
    },
    Columns(Vec<Column>),
    Procedure {
        digest: String,
        runs_as_caller: bool,
    },
    /// The fingerprints in a user's two key slots, each empty if its slot is.
    UserKeys(Vec<String>),
    /// The network policy that is set on the user itself.
    UserPolicy(Option<String>),
    Grants(BTreeSet<GrantRow>),
    /// There are more grants than Snowflake lists.
    CutOff,
    Names(BTreeSet<Ident>),
    /// Why dbt cannot be run, or a view cannot be queried, unless it can.
    Fault(Option<String>),
}

/// Digests of a view's select list, and of all that follows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ViewDefinition {
    pub columns: String,
    pub query: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rights {
    /// Those of [`ENGINE_PRIVILEGES`] that it has, directly or through other roles.
    pub account: BTreeSet<String>,
    /// The same for [`RESOLVE_ALL`] and [`SHARE_PRIVILEGES`], whose loss does not stop all repair.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub optional: BTreeSet<String>,
}

impl Rights {
    /// As after the observe-only set-up SQL.
    pub fn is_read_only(&self) -> bool {
        self.account.is_empty()
    }

    pub fn is_blind(&self) -> bool {
        self.is_read_only() && !self.sees_all()
    }

    pub fn sees_all(&self) -> bool {
        self.manages_grants() || self.optional.contains(RESOLVE_ALL)
    }

    pub fn lacking_for_shares(&self) -> Vec<&'static str> {
        SHARE_PRIVILEGES.into_iter().filter(|it| !self.optional.contains(*it)).collect()
    }

    pub fn manages_grants(&self) -> bool {
        self.account.contains(MANAGE_GRANTS)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Object {
    pub created_on: Timestamp,
    pub owner: Option<Ident>,
    pub detail: Detail,
}

impl Object {
    /// Snowflake shows no id, and an object that is dropped and made again has a new time of creation.
    pub fn id(&self) -> RemoteId {
        RemoteId(self.created_on.to_string())
    }
}

/// The time of creation that [`Object::id`] was made from.
pub fn created_on(id: &RemoteId) -> Option<Timestamp> {
    id.0.parse().ok()
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Detail {
    Database {
        imported: bool,
    },
    Schema {
        managed_access: bool,
    },
    /// The schema that serves a new publication while the output schema itself is being filled.
    StandInSchema,
    Table(TableKind),
    /// `size` is `None` for one that we do not know.
    Warehouse {
        size: Option<Size>,
        auto_suspend: u32,
        auto_resume: bool,
        /// Each of these three is `None` where the account does not show it.
        #[serde(default)]
        generation: Option<u32>,
        #[serde(default)]
        max_clusters: Option<u32>,
        #[serde(default)]
        query_acceleration: Option<bool>,
    },
    /// Counts of direct edges: the users and roles that hold it, and the roles that it holds.
    Role {
        holders: u64,
        holds: u64,
        /// Whether the engine's role holds it, directly or not.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_inherited: bool,
    },
    User {
        disabled: bool,
        role: Option<String>,
        warehouse: Option<String>,
        secondary_roles: bool,
        #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
        logins: BTreeSet<OtherLogin>,
        /// Set if it is not the name of the user.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        login_name: Option<String>,
    },
    Dropped {
        at: Timestamp,
    },
    Share {
        /// Snowflake lists three at most.
        accounts: BTreeSet<String>,
    },
}

/// What SHOW USERS reveals of ways to log in other than with a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OtherLogin {
    /// Its type is not a service's, so it can have a password or use single sign-on.
    Person,
    Password,
    Token,
    WorkloadIdentity,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct GrantRow {
    #[serde(flatten)]
    pub grant: Grant,
    pub grant_option: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub created_on: Option<Timestamp>,
    /// The role that granted it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<Ident>,
    /// Set if it is on a table.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub table_kind: Option<TableKind>,
    /// When Snowflake will end a membership by itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_on: Option<Timestamp>,
}

impl GrantRow {
    /// The rows of one grant. There is one for each role that has granted it.
    pub fn of<'a>(rows: &'a BTreeSet<GrantRow>, grant: &Grant) -> impl Iterator<Item = &'a GrantRow> {
        let (grant_option, created_on, by, table_kind, expires_on) = Default::default();
        let first = GrantRow { grant: grant.clone(), grant_option, created_on, by, table_kind, expires_on };
        rows.range(first..).take_while(move |row| row.grant == *grant)
    }
}

/// A table in one of a variant's schemas, as building and publishing need it. The inventory does not keep these.
#[derive(Clone, Debug, PartialEq)]
pub struct TableRow {
    pub owner: Option<Ident>,
    pub kind: RowKind,
    pub rows: Option<u64>,
    /// It changes when the table is replaced, or gains or loses rows.
    pub fingerprint: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RowKind {
    Permanent,
    Transient,
    View,
}

pub type TableRows = BTreeMap<Ident, TableRow>;

#[test]
fn the_json_of_a_query_tells_whether_it_is_pulsed() {
    let (role, name) = (Ident::exact("R"), Name::from(Ident::exact("D")));
    let objects =
        [Securable::Table, Securable::Schema, Securable::Database].map(|it| Query::Object(it(name.clone())));
    let others = [Query::Rights, Query::HeldRoles, Query::GroupRoles, Query::OtherRoles, Query::role(&role)];
    for query in
        objects.into_iter().chain(others).chain([Query::TablesIn(name.clone()), Query::GrantsTo(role)])
    {
        let json = serde_json::to_string(&query).unwrap();
        assert_eq!(Query::PULSED.iter().any(|it| json.starts_with(it)), query.is_pulsed(), "{json}");
    }
}
