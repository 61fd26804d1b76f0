//! What the API takes and returns. Fields may be added; none is renamed or removed.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::catalog::{Catalog, Mode};

macro_rules! views {
    ($($item:item)*) => { $(#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)] $item)* };
}

/// An enum whose JSON, `Display` and `FromStr` forms are the same word. The word is a `tt`, since
/// utoipa does not see a rename that arrives as a `literal`.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:tt,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
        pub enum $name { $($(#[$doc])* #[serde(rename = $word)] $variant,)* }

        impl $name {
            pub const ALL: &[$name] = &[$($name::$variant),*];

            pub fn as_str(self) -> &'static str {
                match self { $($name::$variant => $word),* }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<$name, String> {
                let found = $name::ALL.iter().find(|word| word.as_str().eq_ignore_ascii_case(text));
                found.copied().ok_or_else(|| format!("`{text}` is not one of {}", [$($word),*].join(", ")))
            }
        }
    };
}

mod dashboards;
pub use self::dashboards::*;
mod life;
pub use self::life::*;
mod access;
pub use self::access::*;
mod diagnosis;
mod moving;
pub use self::moving::*;
mod runs;
pub use self::{diagnosis::*, runs::*};

mod browse;
pub use self::browse::*;

/// Stands in a plan for the public key of a service user.
pub const KEY_TO_BE_MADE: &str = "<a key made at apply>";

words!(State {
    /// Needs a person.
    Failed = "failed",
    /// Queued, held up, or overdue for a check.
    Pending = "pending",
    /// Being written, between tries, or back in place and waiting for a run to prove it.
    Transient = "transient",
    /// Seen to have drifted.
    Observed = "observed",
    /// Read back at `verified_at`.
    Synced = "synced",
});

words!(
    /// What breaks while a resource is not in place.
    Impact {
        Run = "run",
        Dashboard = "dashboard",
        None = "none",
    }
);

words!(FindingKind {
    UnexpectedGrant = "unexpected_grant",
    CrossOrgAccess = "cross_org_access",
    Flapping = "flapping",
    RetainedData = "retained_data",
    /// Several orgs can write to one source.
    SharedWrites = "shared_writes",
    /// An object that the engine did not make has a name that the catalog needs.
    NameTaken = "name_taken",
    /// The engine's own role has less than it had.
    RightsLost = "rights_lost",
    /// A service user could not be given a new key, or be rid of its old one.
    RotationFailed = "rotation_failed",
});

words!(EventKind {
    Drift = "drift",
    Repaired = "repaired",
    Failed = "failed",
    Removed = "removed",
});

words!(
    /// How far the search for who caused a drift has come.
    Attribution {
        Found = "found",
        /// Snowflake's query history lags; the engine will look again.
        AwaitingHistory = "awaiting_history",
        /// No `snowflake.history_warehouse` is set.
        NoWarehouse = "no_warehouse",
        NotFound = "not_found",
        /// Sigma's API has no history of changes.
        NoHistory = "no_history",
    }
);

mod alerts;
pub use self::alerts::*;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Counts {
    pub failed: u64,
    pub pending: u64,
    pub transient: u64,
    pub observed: u64,
    pub synced: u64,
}

impl Counts {
    pub fn add(&mut self, state: State, count: u64) {
        *match state {
            State::Failed => &mut self.failed,
            State::Pending => &mut self.pending,
            State::Transient => &mut self.transient,
            State::Observed => &mut self.observed,
            State::Synced => &mut self.synced,
        } += count;
    }

    pub fn of(&self, state: State) -> u64 {
        match state {
            State::Failed => self.failed,
            State::Pending => self.pending,
            State::Transient => self.transient,
            State::Observed => self.observed,
            State::Synced => self.synced,
        }
    }

    pub fn total(&self) -> u64 {
        self.failed + self.pending + self.transient + self.observed + self.synced
    }
}

/// Narrows a listing or a request. Each route says which fields it reads.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Filter {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub org: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub app: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
    /// A resource's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<State>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<RunStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// The most items to return; all of them if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<u32>,
}

views! {
    pub struct Status {
        /// 0 until a catalog is applied.
        pub revision: u64,
        pub mode: Mode,
        pub orgs: Vec<OrgStatus>,
        /// The keys of the catalog's apps.
        pub apps: Vec<String>,
        /// A resource that several orgs need counts once here.
        pub totals: Counts,
        /// What keeps the engine from reading or writing, one item for each cause.
        pub troubles: Vec<Trouble>,
        /// Scopes that are due or being worked on.
        pub backlog: u64,
        pub sweep: Sweep,
        pub budget: Budget,
        /// Without MANAGE GRANTS, some grants are hidden from the engine.
        pub findings_partial: bool,
        /// Set while all writes are stopped.
        pub frozen: Option<Freeze>,
    }

    pub struct OrgStatus {
        pub org: String,
        pub title: Option<String>,
        pub suspended: bool,
        pub mode: Mode,
        #[serde(flatten)]
        pub counts: Counts,
    }

    pub struct Trouble {
        /// `unreachable`, `login_refused`, `timed_out`, `unreadable`, `cut_off`, `rights_lost` or `internal`.
        pub cause: String,
        pub message: String,
        /// The scopes and readers that it holds up.
        pub scopes: Vec<String>,
    }

    pub struct Sweep {
        #[schema(value_type = Option<String>, format = DateTime)]
        pub started_at: Option<Timestamp>,
        pub done: u64,
        pub total: u64,
    }

    pub struct Budget {
        /// Since midnight UTC, by every replica.
        pub statements_today: u64,
        /// 0 is no cap.
        pub statements_per_day: u64,
        /// How soon a recreated role or a rebuilt table is found, as the budget allows.
        pub pulse_seconds: u64,
        /// How soon any other drift is found, as the budget allows.
        pub sweep_seconds: u64,
    }

    pub struct ResourceView {
        pub id: String,
        /// `database`, `warehouse`, `role`, `user`, `schema`, `procedure`, `table`, `grant` or `right`.
        pub kind: String,
        pub name: String,
        pub state: State,
        pub managed: bool,
        pub impact: Impact,
        pub orgs: Vec<String>,
        pub apps: Vec<String>,
        #[schema(value_type = Option<String>, format = DateTime)]
        pub verified_at: Option<Timestamp>,
        /// When it was last seen to come into place.
        #[schema(value_type = Option<String>, format = DateTime)]
        pub placed_at: Option<Timestamp>,
        /// Whether a write of the engine's put it there.
        #[serde(default)]
        pub placed_by_engine: bool,
        /// Set when one variant alone needs it.
        pub variant: Option<String>,
        pub waiting_for: Option<String>,
        pub attempts: Vec<Attempt>,
        /// Why it is red or blue.
        pub detail: Option<String>,
        /// The table, for a resource of a source's scope.
        pub source: Option<String>,
        /// Whom to ask about the source that it concerns.
        pub contact: Option<String>,
        /// What the contact can run to mend it, one statement each.
        pub fix_sql: Vec<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub privilege: Option<String>,
        /// The name of what a grant is on.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub on: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub on_kind: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub grantee: Option<String>,
    }

    pub struct Attempt {
        #[schema(value_type = String, format = DateTime)]
        pub at: Timestamp,
        pub error: String,
    }

    pub struct Finding {
        pub id: String,
        pub kind: FindingKind,
        pub orgs: Vec<String>,
        pub detail: String,
        /// The id of the resource that it concerns.
        pub resource: Option<String>,
        /// Whether a write waits until a person accepts it.
        pub blocks_repair: bool,
        /// The grants that the catalog does not ask for, which can be revoked.
        pub grants: Vec<FoundGrant>,
        /// Chains of grants from an org to data that it may not read, link by link.
        pub paths: Vec<Vec<String>>,
        pub accepted: Option<Acceptance>,
    }

    pub struct Acceptance {
        #[schema(value_type = String, format = DateTime)]
        pub at: Timestamp,
        pub by: String,
        pub note: Option<String>,
    }

    pub struct Event {
        #[schema(value_type = String, format = DateTime)]
        pub at: Timestamp,
        pub kind: EventKind,
        /// The resource's id.
        pub resource: String,
        pub name: String,
        pub before: String,
        pub after: String,
        pub changed_by: Option<ChangedBy>,
        /// Set on a drift.
        pub attribution: Option<Attribution>,
    }

    pub struct ChangedBy {
        pub user: String,
        pub role: String,
        #[schema(value_type = String, format = DateTime)]
        pub at: Timestamp,
        pub sql: String,
    }

    /// Each source, app and org in `catalog` replaces its stored namesake.
    #[derive(Default)]
    #[serde(default, deny_unknown_fields)]
    pub struct Edit {
        #[schema(value_type = Object)]
        pub catalog: Catalog,
        /// In place of `catalog`: a JSON merge patch on the stored one.
        #[schema(value_type = Option<Object>)]
        pub patch: Option<serde_json::Value>,
        /// In place of `catalog`: the catalog of this revision.
        pub restore: Option<u64>,
        /// Also removes what `catalog` leaves out.
        pub prune: bool,
        /// Approves removing an org or many resources.
        pub yes: bool,
        /// Approves editing a version that is installed, and overwriting edits made since the last apply.
        pub force: bool,
        /// If given, the edit is refused unless this is the current revision.
        pub parent: Option<u64>,
        /// For a plan: reads only the orgs and sources that the edit touches.
        pub only_changed: bool,
    }

    pub struct Applied {
        pub revision: u64,
        /// False if the catalog already was like this.
        pub changed: bool,
        pub resources_added: u64,
        pub resources_removed: u64,
        pub warnings: Vec<String>,
    }

    pub struct Plan {
        /// What the edit changes in the catalog, one line each.
        pub changes: Vec<String>,
        pub steps: Vec<PlanStep>,
        /// What is not in place and has no step, each with the reason.
        pub held: Vec<Held>,
        pub warnings: Vec<String>,
    }

    pub struct PlanStep {
        /// `create`, `alter`, `restore`, `grant`, `revoke` or `drop`.
        pub action: String,
        pub resource: String,
        pub sql: String,
        /// The resources whose steps must succeed first.
        pub after: Vec<String>,
    }

    pub struct Held {
        pub resource: String,
        pub reason: String,
    }

    /// The answer to a sync, retry or observe.
    pub struct Queued {
        pub scopes: u64,
        /// For a retry, the resources that it will try again.
        pub resources: u64,
        /// Whether some of it was merged with work that was already queued.
        pub merged: bool,
        /// Scopes ahead of it in the queue.
        pub ahead: u64,
    }

    /// How far the work on one org, or on all, has come.
    pub struct Progress {
        /// True once the engine has nothing left that it can do.
        pub idle: bool,
        pub scopes_left: u64,
        pub counts: Counts,
        pub troubles: Vec<Trouble>,
    }

    /// All that one contact has to run.
    pub struct Fix {
        pub contact: Option<String>,
        /// A SQL script with comments, the lasting fix among them.
        pub script: String,
    }
}
