//! What the API says of moving in: checks, adoption and the freeze.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Held, PlanStep};

words!(Health {
    Ok = "ok",
    /// The engine works, and can do less than it might.
    Warning = "warning",
    Failed = "failed",
});

views! {
    pub struct Check {
        pub name: String,
        pub health: Health,
        pub detail: String,
        /// For an admin to run.
        pub fix_sql: Vec<String>,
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

    #[derive(Default)]
    #[serde(default, deny_unknown_fields)]
    pub struct AdoptRequest {
        pub orgs: Vec<String>,
        /// Every org, and the watched proxy roles of their sources, which become managed.
        pub all: bool,
        /// Also put the orgs into repair mode.
        pub repair: bool,
        /// Without it, nothing is done but planning.
        pub yes: bool,
    }

    pub struct Adoption {
        pub orgs: Vec<String>,
        /// The ids of the objects that exist and become the engine's.
        pub objects: Vec<String>,
        /// What taking them over writes, in any mode.
        pub takeover: Vec<PlanStep>,
        /// What follows in repair mode.
        pub repairs: Vec<PlanStep>,
        pub held: Vec<Held>,
        pub started: bool,
    }

    #[serde(deny_unknown_fields)]
    pub struct ReleaseRequest {
        pub org: String,
    }
}

impl Check {
    pub fn of(name: &str, outcome: Result<String, String>) -> Check {
        let health = if outcome.is_ok() { Health::Ok } else { Health::Failed };
        Check { name: name.into(), health, detail: outcome.unwrap_or_else(|why| why), fix_sql: Vec::new() }
    }
}
