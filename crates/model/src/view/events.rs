//! What the API says of the timeline.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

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

views! {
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
}
