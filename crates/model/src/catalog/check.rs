//! The rules that a whole catalog must keep.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// One broken rule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Fault {
    /// The keys that lead to the place, such as `orgs`, `acme`, `installs`, `forecast`, `version`.
    pub path: Vec<String>,
    pub message: String,
    pub help: Option<String>,
    /// The second place, where two clash.
    pub other_path: Option<Vec<String>>,
}
