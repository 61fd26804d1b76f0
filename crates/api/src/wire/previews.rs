//! What the API says of previews, and of the dbt projects that they and edits refer to.

use std::collections::BTreeMap;

use evergrant_catalog::{Catalog, ProjectFiles, Value};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{ModelResult, RunFailure, RunStatus, TestResult};

views! {
    #[serde(deny_unknown_fields)]
    pub struct PreviewRequest {
        pub org: String,
        pub app: String,
        pub variant: String,
        /// A version to build in place of the install's, as if it had been rolled out to the org.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub version: Option<u32>,
        /// The working copy, or the part of it that concerns this install. What it lacks is taken from the stored catalog.
        #[schema(value_type = Object)]
        pub catalog: Catalog,
        /// Text is read as its parameter's type.
        #[serde(default)]
        #[schema(value_type = HashMap<String, serde_json::Value>)]
        pub params: BTreeMap<String, Value>,
    }

    pub struct Preview {
        pub id: String,
        pub org: String,
        pub app: String,
        pub variant: String,
        pub version: u32,
        /// It is `running` until its schemas, user and roles are gone.
        pub status: RunStatus,
        pub waiting_for: Option<String>,
        pub failure: Option<RunFailure>,
        pub error: Option<String>,
        pub models: Vec<ModelResult>,
        pub tests: Vec<TestResult>,
        /// What readers would get, beside what they have. Empty unless every model was built.
        pub diff: Vec<ModelDiff>,
    }

    pub struct ModelDiff {
        pub model: String,
        /// Null if readers do not have it now.
        pub rows_before: Option<u64>,
        /// Null if they would not get it.
        pub rows_after: Option<u64>,
        pub columns_added: Vec<String>,
        pub columns_removed: Vec<String>,
    }

    #[serde(deny_unknown_fields)]
    pub struct DbtProjectFiles {
        /// The text of each file, by its path within the project.
        #[schema(value_type = HashMap<String, String>)]
        pub files: ProjectFiles,
    }

    pub struct StoredDbtProject {
        pub digest: String,
        /// What a version's `logic.dbt.files` must be to name it.
        pub files: BTreeMap<String, String>,
    }
}
