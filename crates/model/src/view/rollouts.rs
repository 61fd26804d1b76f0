//! What the API says of rollouts.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Plan;
use crate::catalog::Value;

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

    pub struct RolloutPlan {
        /// As the rollout would begin.
        pub orgs: Vec<RolloutOrg>,
        /// That of the first wave. The later ones have been checked, and are not read.
        pub first_wave: Plan,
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
}
