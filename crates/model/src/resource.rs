//! Resources: the things that must exist, and the scopes that they belong to.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    str::FromStr,
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use crate::{
    Ident, Key, Name,
    catalog::{Install, Version, Warehouse},
    naming::{OrgNames, output_table},
    sigma::Thing,
    view::{Impact, ResourceView, State},
};

pub const USAGE: &str = "USAGE";
pub const SELECT: &str = "SELECT";
pub const OWNERSHIP: &str = "OWNERSHIP";

/// Service, kind and canonical name, as in `snowflake:role:ACME__F_APPS_RUNNER`.
pub type ResourceId = String;

/// The unit of work and of locking.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    Source(Name),
    Org(Key),
    /// One thing in Sigma that orgs share.
    Shared(Thing),
    /// An org's part in Sigma. It is a scope of its own, so that neither service holds up the other.
    Dashboards(Key),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    Snowflake,
    Sigma,
}

impl fmt::Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl Scope {
    /// The one service that it writes to.
    pub fn service(&self) -> Service {
        match self {
            Scope::Source(_) | Scope::Org(_) => Service::Snowflake,
            Scope::Shared(_) | Scope::Dashboards(_) => Service::Sigma,
        }
    }

    /// Its org, unless orgs share it.
    pub fn org(&self) -> Option<&Key> {
        if let Scope::Org(org) | Scope::Dashboards(org) = self { Some(org) } else { None }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Scope::Source(table) => write!(f, "source:{table}"),
            Scope::Org(org) => write!(f, "org:{org}"),
            Scope::Shared(thing) => f.write_str(&thing.id()),
            Scope::Dashboards(org) => write!(f, "dashboards:{org}"),
        }
    }
}

impl FromStr for Scope {
    type Err = String;

    fn from_str(text: &str) -> Result<Scope, String> {
        let scope = match text.split_once(':') {
            Some(("source", table)) => table.parse().ok().map(Scope::Source),
            Some(("org", org)) => org.parse().ok().map(Scope::Org),
            Some(("dashboards", org)) => org.parse().ok().map(Scope::Dashboards),
            _ => Thing::shared(text).map(Scope::Shared),
        };
        scope.ok_or_else(|| format!("`{text}` is not a scope"))
    }
}

crate::serde_as_text!(Scope);

/// What a privilege can be on.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Securable {
    Database(Name),
    Schema(Name),
    /// Anything that is read like one: a view, or a dynamic, external or Iceberg table too.
    Table(Name),
    Warehouse(Ident),
    Role(Ident),
    User(Ident),
    /// With its canonical argument types.
    Procedure(Name, Vec<String>),
    FutureTables(Name),
    AllTables(Name),
    /// A kind that the engine never grants on, and the container that it is in.
    Other {
        kind: String,
        name: String,
        within: Option<Name>,
    },
}

impl Securable {
    pub fn kind(&self) -> &str {
        match self {
            Securable::Database(_) => "database",
            Securable::Schema(_) => "schema",
            Securable::Table(_) => "table",
            Securable::Warehouse(_) => "warehouse",
            Securable::Role(_) => "role",
            Securable::User(_) => "user",
            Securable::Procedure(..) => "procedure",
            Securable::FutureTables(_) => "future tables in",
            Securable::AllTables(_) => "all tables in",
            Securable::Other { kind, .. } => kind,
        }
    }

    pub fn name(&self) -> String {
        match self {
            Securable::Warehouse(name) | Securable::Role(name) | Securable::User(name) => name.to_string(),
            Securable::Procedure(name, arguments) => format!("{name}({})", arguments.join(",")),
            Securable::Other { name, .. } => name.clone(),
            _ => self.path().map(Name::to_string).unwrap_or_default(),
        }
    }

    /// Its place among the databases, unless it belongs to the account.
    pub fn path(&self) -> Option<&Name> {
        match self {
            Securable::Database(name)
            | Securable::Schema(name)
            | Securable::Table(name)
            | Securable::Procedure(name, _)
            | Securable::FutureTables(name)
            | Securable::AllTables(name) => Some(name),
            Securable::Other { within, .. } => within.as_ref(),
            Securable::Warehouse(_) | Securable::Role(_) | Securable::User(_) => None,
        }
    }

    pub fn id(&self) -> ResourceId {
        format!("snowflake:{}:{}", self.kind(), self.name())
    }
}

impl fmt::Display for Securable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind(), self.name())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grantee {
    Role(Ident),
    User(Ident),
}

impl Grantee {
    pub fn name(&self) -> &Ident {
        let (Grantee::Role(name) | Grantee::User(name)) = self;
        name
    }

    pub fn securable(&self) -> Securable {
        match self {
            Grantee::Role(name) => Securable::Role(name.clone()),
            Grantee::User(name) => Securable::User(name.clone()),
        }
    }
}

/// One privilege. A role membership is `USAGE` on that role.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Grant {
    pub privilege: String,
    pub on: Securable,
    pub to: Grantee,
}

impl Grant {
    pub fn to_role(privilege: &str, on: Securable, role: &Ident) -> Grant {
        Grant { privilege: privilege.into(), on, to: Grantee::Role(role.clone()) }
    }

    pub fn membership(role: &Ident, to: Grantee) -> Grant {
        Grant { privilege: USAGE.into(), on: Securable::Role(role.clone()), to }
    }

    /// The role that it hands out, if it is a membership.
    pub fn role(&self) -> Option<&Ident> {
        match &self.on {
            Securable::Role(role) if self.privilege == USAGE => Some(role),
            _ => None,
        }
    }

    pub fn id(&self) -> ResourceId {
        let (on, to) = (&self.on, self.to.securable());
        let words = format!("{}:{}", self.privilege, on.kind()).replace(' ', "_");
        format!("snowflake:grant:{words}:{}:{}:{}", on.name(), to.kind(), to.name())
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {} to {}", self.privilege, self.on, self.to.securable())
    }
}

/// What a resource must be.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Spec {
    Database(Name),
    /// One that holds outputs has managed access.
    Schema {
        name: Name,
        holds_output: bool,
    },
    Warehouse {
        name: Ident,
        settings: Warehouse,
    },
    Role(Ident),
    User {
        name: Ident,
        role: Ident,
        warehouse: Ident,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        network_policy: Option<Ident>,
    },
    Procedure {
        name: Name,
        arguments: Vec<String>,
        /// Empty where any body will do.
        digest: String,
    },
    Table(Name),
    Grant(Grant),
    /// Layer 1 of a source: the engine's role may pass on each of `grants`.
    Right {
        source: Name,
        grants: Vec<Grant>,
    },
    Sigma(Thing),
}

impl Spec {
    /// The object in Snowflake that it describes, unless it is a grant or a right.
    pub fn object(&self) -> Option<Securable> {
        Some(match self {
            Spec::Database(name) => Securable::Database(name.clone()),
            Spec::Schema { name, .. } => Securable::Schema(name.clone()),
            Spec::Warehouse { name, .. } => Securable::Warehouse(name.clone()),
            Spec::Role(name) => Securable::Role(name.clone()),
            Spec::User { name, .. } => Securable::User(name.clone()),
            Spec::Procedure { name, arguments, .. } => Securable::Procedure(name.clone(), arguments.clone()),
            Spec::Table(name) => Securable::Table(name.clone()),
            Spec::Grant(_) | Spec::Right { .. } | Spec::Sigma(_) => return None,
        })
    }

    pub fn grant(&self) -> Option<&Grant> {
        if let Spec::Grant(grant) = self { Some(grant) } else { None }
    }

    pub fn id(&self) -> ResourceId {
        match self {
            Spec::Grant(grant) => grant.id(),
            Spec::Sigma(thing) => thing.id(),
            Spec::Right { source, .. } => format!("snowflake:right:{source}"),
            _ => self.object().map(|object| object.id()).unwrap_or_default(),
        }
    }

    fn kind_and_name(&self) -> (String, String) {
        match (self, self.object()) {
            (_, Some(Securable::Procedure(name, _))) => ("procedure".into(), name.to_string()),
            (_, Some(object)) => (object.kind().into(), object.name()),
            (Spec::Right { source, .. }, _) => {
                ("right".into(), format!("the engine's right to grant {source}"))
            }
            (Spec::Sigma(thing), _) => (thing.kind().into(), thing.name()),
            (_, None) => ("grant".into(), self.grant().map(Grant::to_string).unwrap_or_default()),
        }
    }
}

impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Spec::Sigma(thing) = self {
            return thing.fmt(f);
        }
        let (kind, name) = self.kind_and_name();
        if self.object().is_some() { write!(f, "{kind} {name}") } else { f.write_str(&name) }
    }
}

/// An install that needs a resource.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Need {
    pub org: Key,
    pub app: Key,
    pub version: u32,
}

impl Need {
    /// Stands for an org's `reads`, which no install needs.
    pub fn of_reads(org: &Key) -> Need {
        Need { org: org.clone(), app: Key::default_variant(), version: u32::MAX }
    }

    pub fn is_install(&self) -> bool {
        self.version != u32::MAX
    }
}

/// What a procedure is compiled from.
#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    pub version: Version,
    /// The table behind each alias in this install.
    pub tables: BTreeMap<Key, Name>,
}

impl Program {
    pub fn of(names: OrgNames, install: &Install, version: &Version) -> Program {
        let mut tables = install.tables(version);
        for (alias, shared) in &version.shared {
            let schema = names.output_schema(&shared.app, &shared.variant);
            tables.insert(alias.clone(), schema.child(output_table(&shared.model)));
        }
        Program { version: version.clone(), tables }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Resource {
    pub id: ResourceId,
    pub spec: Spec,
    pub managed: bool,
    pub impact: Impact,
    pub needed_by: Arc<[Need]>,
    /// Set when one variant alone needs it.
    pub variant: Option<Key>,
    /// Resources of the same scope that must be in place first. They come earlier in its expansion.
    pub after: Vec<ResourceId>,
    pub program: Option<Arc<Program>>,
    /// For a grant on all tables of an output schema, the tables that the app writes, if known.
    pub outputs: Option<Arc<BTreeSet<Ident>>>,
    pub contact: Option<String>,
}

impl Resource {
    pub fn new(spec: Spec, impact: Impact, needed_by: Arc<[Need]>) -> Resource {
        Resource {
            id: spec.id(),
            spec,
            managed: true,
            impact: if needed_by.iter().any(Need::is_install) { impact } else { Impact::None },
            needed_by,
            variant: None,
            after: Vec::new(),
            program: None,
            outputs: None,
            contact: None,
        }
    }

    /// How it looks before the engine has reached it.
    pub fn queued(&self, scope: &Scope) -> ResourceView {
        let (kind, name) = self.spec.kind_and_name();
        let sorted = |keys: BTreeSet<&Key>| keys.into_iter().map(Key::to_string).collect();
        let grant = self.spec.grant();
        ResourceView {
            id: self.id.clone(),
            kind,
            name,
            state: State::Pending,
            managed: self.managed,
            impact: self.impact,
            orgs: match scope.org() {
                Some(org) => vec![org.to_string()],
                None => sorted(self.needed_by.iter().map(|need| &need.org).collect()),
            },
            apps: sorted(
                self.needed_by.iter().filter(|need| need.is_install()).map(|need| &need.app).collect(),
            ),
            verified_at: None,
            placed_at: None,
            placed_by_engine: false,
            variant: self.variant.as_ref().map(Key::to_string),
            waiting_for: Some("its turn in the queue".into()),
            attempts: Vec::new(),
            detail: None,
            source: if let Scope::Source(table) = scope { Some(table.to_string()) } else { None },
            contact: self.contact.clone(),
            fix_sql: Vec::new(),
            privilege: grant.map(|grant| grant.privilege.clone()),
            on: grant.map(|grant| grant.on.name()),
            on_kind: grant.map(|grant| grant.on.kind().trim_end_matches(" in").into()),
            grantee: grant.map(|grant| grant.to.name().to_string()),
        }
    }
}
