//! What the API says of findings, and of accepting, revoking and purging what they show.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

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

views! {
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

    pub struct TableView {
        pub name: String,
        /// Null for a view.
        pub rows: Option<u64>,
    }
}

impl Finding {
    /// One that concerns no org and holds up no repair.
    pub fn new(id: String, kind: FindingKind, detail: String) -> Finding {
        let (orgs, resource, grants, paths, accepted) = Default::default();
        Finding { id, kind, orgs, detail, resource, blocks_repair: false, grants, paths, accepted }
    }
}
