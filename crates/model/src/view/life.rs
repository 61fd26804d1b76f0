//! What the API says of revisions, rollouts and purges.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::catalog::{Catalog, Value};

words!(
    /// How a revision was made.
    Via {
        /// From whole sources, apps and orgs, as files have them.
        Apply = "apply",
        Patch = "patch",
        Restore = "restore",
        Rollout = "rollout",
        Rollback = "rollback",
    }
);

words!(RolloutStatus {
    Running = "running",
    Halted = "halted",
    Done = "done",
    RollingBack = "rolling_back",
    RolledBack = "rolled_back",
});

words!(RolloutState {
    Waiting = "waiting",
    /// Upgraded, and its variants are being run.
    Proving = "proving",
    Proved = "proved",
    Failed = "failed",
    /// Suspended, in observe mode or gone, so no run could prove it.
    Skipped = "skipped",
    RolledBack = "rolled_back",
});

views! {
    pub struct RevisionView {
        pub number: u64,
        #[schema(value_type = String, format = DateTime)]
        pub at: Timestamp,
        pub actor: String,
        pub via: Via,
        /// One line each, and 50 at most.
        pub changes: Vec<String>,
    }

    pub struct StoredCatalog {
        pub revision: u64,
        #[schema(value_type = Object)]
        pub catalog: Catalog,
    }

    #[derive(Default)]
    #[serde(default, deny_unknown_fields)]
    pub struct RolloutRequest {
        pub app: String,
        pub to: u32,
        /// If empty, every org that has another version of the app.
        pub orgs: Vec<String>,
        /// If empty, the first of them.
        pub canaries: Vec<String>,
        /// Orgs in each later wave; 10 if absent.
        pub batch: Option<u32>,
        /// Set on every variant.
        #[schema(value_type = Object)]
        pub params: BTreeMap<String, Value>,
    }

    pub struct Rollout {
        pub id: String,
        pub app: String,
        pub to: u32,
        pub status: RolloutStatus,
        /// Why it halted.
        pub error: Option<String>,
        pub by: String,
        #[schema(value_type = String, format = DateTime)]
        pub started_at: Timestamp,
        pub orgs: Vec<RolloutOrg>,
    }

    pub struct RolloutOrg {
        pub org: String,
        /// The canaries are 0.
        pub wave: u32,
        pub from: u32,
        pub state: RolloutState,
        pub runs: Vec<String>,
    }

    #[serde(deny_unknown_fields)]
    pub struct RollbackRequest {
        pub org: String,
        pub app: String,
    }

    pub struct TableView {
        pub name: String,
        /// Null for a view.
        pub rows: Option<u64>,
    }

    #[serde(deny_unknown_fields)]
    pub struct PurgeRequest {
        /// A retained database, schema or table, or a removed org.
        pub name: String,
        /// The same name again.
        pub confirm: String,
    }

    /// What a purge will drop, and afterwards its receipt.
    pub struct Purge {
        pub name: String,
        pub kind: String,
        pub org: String,
        /// The resource's id.
        pub resource: String,
        pub tables: Vec<TableView>,
        pub asked_by: Option<String>,
        #[schema(value_type = Option<String>, format = DateTime)]
        pub asked_at: Option<Timestamp>,
        /// When a read showed it gone.
        #[schema(value_type = Option<String>, format = DateTime)]
        pub verified_at: Option<Timestamp>,
    }

    pub struct FoundGrant {
        pub id: String,
        pub name: String,
    }

    #[derive(Default)]
    #[serde(default, deny_unknown_fields)]
    pub struct RevokeRequest {
        /// Ids from the finding's `grants`; all of them if empty.
        pub grants: Vec<String>,
        /// Approves also revoking what others were granted through them.
        pub cascade: bool,
    }

    pub struct Revoking {
        pub grants: Vec<FoundGrant>,
        /// What goes with them.
        pub dependents: Vec<String>,
    }
}
