//! What the API says of runs and schedules.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Diagnosis, ResourceView, Trouble};
use crate::{catalog::Value, runs::Target};

words!(RunStatus {
    Queued = "queued",
    Running = "running",
    Succeeded = "succeeded",
    Failed = "failed",
    Cancelled = "cancelled",
});

words!(Trigger {
    Manual = "manual",
    Scheduled = "scheduled",
    /// A pipeline said `sources loaded`.
    SourcesLoaded = "sources_loaded",
    /// Another run needed one of its models.
    SharedModel = "shared_model",
    Rerun = "rerun",
    Rollout = "rollout",
});

words!(
    /// At which point a run failed.
    RunFailure {
        /// Snowflake ran the CALL, and it failed.
        Sql = "sql",
        TimedOut = "timed_out",
        /// The CALL never reached Snowflake.
        NotSent = "not_sent",
        /// It may have run, in whole or in part.
        OutcomeUnknown = "outcome_unknown",
        SourceLate = "source_late",
        /// The run that was to make a shared model for it failed.
        ProducerFailed = "producer_failed",
    }
);

views! {
    pub struct Run {
        pub id: String,
        pub org: String,
        pub app: String,
        pub variant: String,
        pub version: u32,
        /// The revision of the catalog that it ran.
        pub revision: u64,
        pub procedure: String,
        #[schema(value_type = Object)]
        pub params: BTreeMap<String, Value>,
        /// Whether it is safe to repeat: models are, and procedures marked `idempotent`.
        pub repeatable: bool,
        pub trigger: Trigger,
        /// A key's name, `schedule`, or the variant that needed its model.
        pub actor: String,
        /// The slot of a scheduled run.
        #[schema(value_type = Option<String>, format = DateTime)]
        pub slot: Option<Timestamp>,
        /// Earlier slots that it also stands for, counted up to 1,000.
        pub missed_slots: u32,
        pub status: RunStatus,
        pub waiting_for: Option<String>,
        /// As they were just before it ran.
        pub sources: Vec<Freshness>,
        pub failure: Option<RunFailure>,
        /// Exactly as Snowflake gave it.
        pub error: Option<String>,
        /// The part of `error` that matters, on one line.
        pub error_line: Option<String>,
        /// Made as soon as it failed.
        pub diagnosis: Option<Box<Diagnosis>>,
        /// The attempt that failed, if the engine ran it again by itself. All other fields are those of the last.
        pub earlier_attempts: Vec<RunAttempt>,
        pub query_id: Option<String>,
        #[schema(value_type = String, format = DateTime)]
        pub queued_at: Timestamp,
        #[schema(value_type = Option<String>, format = DateTime)]
        pub started_at: Option<Timestamp>,
        #[schema(value_type = Option<String>, format = DateTime)]
        pub finished_at: Option<Timestamp>,
    }

    pub struct RunAttempt {
        pub error: String,
        pub diagnosis: Option<Box<Diagnosis>>,
        pub query_id: Option<String>,
        #[schema(value_type = String, format = DateTime)]
        pub finished_at: Timestamp,
    }

    pub struct Freshness {
        pub table: String,
        /// Null for a view, and where it could not be read.
        #[schema(value_type = Option<String>, format = DateTime)]
        pub changed_at: Option<Timestamp>,
        pub rows: Option<u64>,
        /// Null without `fresh_within`, and where it cannot be judged.
        pub fresh: Option<bool>,
    }

    #[serde(deny_unknown_fields)]
    pub struct RunRequest {
        pub org: String,
        pub app: String,
        pub variant: String,
    }

    pub struct Scheduled {
        pub org: String,
        pub app: String,
        pub variant: String,
        pub schedule: String,
        pub timezone: String,
        /// Null if no slot will start a run.
        #[schema(value_type = Option<String>, format = DateTime)]
        pub next_at: Option<Timestamp>,
        pub paused: Option<Pause>,
        pub observe_only: bool,
    }

    pub struct Pause {
        /// ORG, ORG/APP or ORG/APP/VARIANT; empty for all.
        pub target: String,
        #[schema(value_type = String, format = DateTime)]
        pub at: Timestamp,
        pub by: String,
        pub note: Option<String>,
    }

    /// Has either `target` or `all`.
    #[derive(Default)]
    #[serde(default, deny_unknown_fields)]
    pub struct PauseRequest {
        /// ORG, ORG/APP or ORG/APP/VARIANT.
        pub target: Option<String>,
        pub all: bool,
        pub note: Option<String>,
    }

    #[serde(deny_unknown_fields)]
    pub struct LoadedRequest {
        /// DATABASE.SCHEMA.TABLE, with `*` for any text.
        pub pattern: String,
    }

    pub struct Loaded {
        pub sources: Vec<String>,
        /// Of the variants that are scheduled `after_sources`.
        pub runs: Vec<Run>,
    }

    #[serde(deny_unknown_fields)]
    pub struct LoadedProgressRequest {
        pub pattern: String,
        /// The ids of the runs that `sources/loaded` returned.
        #[serde(default)]
        pub runs: Vec<String>,
    }

    pub struct LoadedProgress {
        /// True once the runs have ended and the engine has nothing left to do for these sources.
        pub idle: bool,
        pub runs: Vec<Run>,
        pub failed: Vec<ResourceView>,
        pub troubles: Vec<Trouble>,
    }
}

impl Run {
    /// What the catalog says of it is left to fill in.
    pub fn queued(id: String, target: &Target, trigger: Trigger, actor: &str, queued_at: Timestamp) -> Run {
        Run {
            id,
            org: target.org.to_string(),
            app: target.app.to_string(),
            variant: target.variant.to_string(),
            version: 0,
            revision: 0,
            procedure: String::new(),
            params: BTreeMap::new(),
            repeatable: false,
            trigger,
            actor: actor.into(),
            slot: None,
            missed_slots: 0,
            status: RunStatus::Queued,
            waiting_for: None,
            sources: Vec::new(),
            failure: None,
            error: None,
            error_line: None,
            diagnosis: None,
            earlier_attempts: Vec::new(),
            query_id: None,
            queued_at,
            started_at: None,
            finished_at: None,
        }
    }

    pub fn target(&self) -> Result<Target, String> {
        format!("{}/{}/{}", self.org, self.app, self.variant).parse()
    }
}
