//! What the API says of the whole platform, and of work that it has queued.

use evergrant_core::{AccountKey, Impact, Mode};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Counts;

views! {
    pub struct AccountStatus {
        pub account: AccountKey,
        pub orgs: u64,
        /// The causes of its `troubles`.
        pub troubles: Vec<String>,
        pub backlog: u64,
        pub sweep: Sweep,
        pub budget: Budget,
        pub findings_partial: bool,
        /// Set while writes are stopped in this account, or in all.
        pub frozen: Option<Freeze>,
    }

    pub struct Status {
        /// Left out if the settings have one account. Otherwise `backlog`, `sweep` and `budget` sum these up.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub accounts: Vec<AccountStatus>,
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
        /// The findings, not accepted, by which one org can read another's data now.
        pub live_leaks: u64,
        /// Some grants were not read: the engine lacks MANAGE GRANTS and RESOLVE ALL, or the account has over 600 other roles and users.
        pub findings_partial: bool,
        /// Set while all writes are stopped.
        pub frozen: Option<Freeze>,
    }

    pub struct OrgStatus {
        /// Left out for the default account.
        #[serde(default, skip_serializing_if = "AccountKey::is_default")]
        pub account: AccountKey,
        pub org: String,
        pub title: Option<String>,
        pub suspended: bool,
        pub mode: Mode,
        #[serde(flatten)]
        pub counts: Counts,
    }

    pub struct Trouble {
        /// Left out for the default account.
        #[serde(default, skip_serializing_if = "AccountKey::is_default")]
        pub account: AccountKey,
        /// Such as `unreachable`, `login_refused`, `sigma_unreachable`, `store_unavailable` or `alerts_undelivered`.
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
        /// Those of the pulse and the sweep since midnight UTC, in every replica.
        pub statements_today: u64,
        /// 0 is no cap.
        pub statements_per_day: u64,
        /// How soon a recreated role or a rebuilt table is found, as the budget allows.
        pub pulse_seconds: u64,
        /// How soon a lost grant of a runner or a viewer is found. `null` while that is left to the sweep.
        pub grants_seconds: Option<u64>,
        /// How soon any other drift is found, as the budget allows.
        pub sweep_seconds: u64,
    }

    /// The failed resources to try again are those that match every field.
    #[derive(Default)]
    #[serde(default, deny_unknown_fields)]
    pub struct RetryRequest {
        pub org: Option<String>,
        pub app: Option<String>,
        pub impact: Option<Impact>,
        pub kind: Option<String>,
        /// One resource, which is tried again even if a person locked it.
        pub id: Option<String>,
        /// The names of the locked resources whose locks are to be undone. Other locks stay.
        pub unlock: Vec<String>,
    }

    /// The answer to a sync, retry or observe.
    #[derive(Default)]
    pub struct Queued {
        pub scopes: u64,
        /// For a retry, the resources that it will try again.
        pub resources: u64,
        /// Whether some of it was merged with work that was already queued.
        pub merged: bool,
        /// Scopes ahead of it in the queue.
        pub ahead: u64,
        /// What the engine will not do of it, and why.
        pub warnings: Vec<String>,
    }

    /// How far the work on one org, or on all, has come.
    pub struct Progress {
        /// True once the engine has nothing left that it can do.
        pub idle: bool,
        pub scopes_left: u64,
        pub counts: Counts,
        pub troubles: Vec<Trouble>,
    }

    /// What a sync or an `observe` of everything would meet, and send.
    pub struct Cost {
        pub scopes: u64,
        /// About how many reads an `observe` takes. Repairs come on top.
        pub observe_statements: u64,
        /// The same for a sync, in which each scope reads for itself.
        pub sync_statements: u64,
        /// Scopes that are due or being worked on.
        pub backlog: u64,
        /// Whether an `observe` is under way.
        pub observing: bool,
        /// Installs that have a queued or running run.
        pub open_runs: u64,
    }

    pub struct Freeze {
        #[schema(value_type = String, format = DateTime)]
        pub at: Timestamp,
        pub by: String,
        pub note: Option<String>,
    }

    pub struct Frozen {
        /// Null while the engine may write.
        pub frozen: Option<Freeze>,
    }
}

/// The path of the console's first page.
pub const OVERVIEW: &str = "/config/sync/overview";

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FreezeRequest {
    /// Only this account. By default it is all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account: Option<String>,
    /// Why, for a freeze.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

impl Trouble {
    /// Any other is of Sigma or of the server, and says nothing of its account's health.
    pub fn is_of_snowflake(&self) -> bool {
        !["sigma_", "alerts_", "issuer_", "store_"].iter().any(|start| self.cause.starts_with(start))
    }
}
