//! What the API says to those who browse: pages, counts, dependencies, variants, failures, sources and costs.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Cause, Counts, Event, Freshness, Impact, ResourceView, Run, RunStatus, Scheduled, State};
use crate::catalog::{Schedule, Value, time_zone};

words!(SortBy {
    /// Worst first.
    State = "state",
    Kind = "kind",
    Name = "name",
    /// The org or source that it belongs to.
    Scope = "scope",
    Impact = "impact",
    /// Never verified, then longest ago.
    Verified = "verified",
});

/// Chooses and orders resources.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Search {
    pub org: Option<String>,
    pub app: Option<String>,
    #[param(inline)]
    pub state: Option<State>,
    #[param(inline)]
    pub impact: Option<Impact>,
    /// `sigma` stands for every kind that begins with `sigma_`.
    pub kind: Option<String>,
    /// A source's table. It chooses that source's own resources.
    pub source: Option<String>,
    /// Words that the name must all contain, in any letter case.
    pub q: Option<String>,
    #[param(inline)]
    pub sort: Option<SortBy>,
    pub descending: Option<bool>,
    pub offset: Option<u32>,
    pub limit: Option<u32>,
}

views! {
    pub struct ResourcePage {
        /// Of all pages.
        pub total: u64,
        pub items: Vec<Listed>,
    }

    pub struct Listed {
        #[serde(flatten)]
        pub resource: ResourceView,
        /// `evergrant`, or the Snowflake user who made it drift. Null if it is not known.
        pub changed_by: Option<String>,
        /// Null if it has never been in place.
        #[schema(value_type = Option<String>, format = DateTime)]
        pub changed_at: Option<Timestamp>,
        pub last_drift: Option<Event>,
    }

    pub struct Dependency {
        pub resource: Listed,
        /// The ids of those that it rests on directly.
        pub depends_on: Vec<String>,
    }

    pub struct Tally {
        /// A resource that several orgs need counts once here and in `kinds`.
        pub totals: Counts,
        pub kinds: BTreeMap<String, Counts>,
        pub orgs: BTreeMap<String, Counts>,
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
        /// Runs that are queued or running.
        pub open_runs: u64,
    }

    pub struct VariantView {
        pub org: String,
        pub app: String,
        pub org_title: Option<String>,
        pub app_title: Option<String>,
        pub variant: String,
        pub version: u32,
        pub procedure: String,
        /// Those that the variant sets.
        #[schema(value_type = HashMap<String, serde_json::Value>)]
        pub params: BTreeMap<String, Value>,
        /// Whom to ask about the app.
        pub contact: Option<String>,
        pub runner_user: String,
        pub runner_role: String,
        pub sources: Vec<VariantSource>,
        pub schedule: Option<Scheduled>,
        /// When its output was last made.
        #[schema(value_type = Option<String>, format = DateTime)]
        pub succeeded_at: Option<Timestamp>,
        /// The one that was queued last.
        pub last_run: Option<RunBrief>,
        /// Those for whom `embed` signs a link. Null if there is no dashboard.
        pub dashboard_members: Option<Vec<String>>,
    }

    pub struct RunBrief {
        pub id: String,
        pub org: String,
        pub app: String,
        pub variant: String,
        pub status: RunStatus,
        pub error_line: Option<String>,
        #[schema(value_type = String, format = DateTime)]
        pub queued_at: Timestamp,
        #[schema(value_type = Option<String>, format = DateTime)]
        pub started_at: Option<Timestamp>,
        #[schema(value_type = Option<String>, format = DateTime)]
        pub finished_at: Option<Timestamp>,
    }

    /// The variants whose last run failed for one cause. The details are those of the newest.
    pub struct FailureGroup {
        /// That of their alerts' cause, so a silence can name it.
        pub id: String,
        pub cause: Option<Cause>,
        pub summary: Option<String>,
        pub contact: Option<String>,
        pub retry_helps: bool,
        /// Newest first.
        pub runs: Vec<RunBrief>,
    }

    pub struct SourceView {
        pub table: String,
        pub contact: Option<String>,
        /// False if the engine only watches its proxy role.
        pub managed: bool,
        pub proxy_role: String,
        pub layers: Vec<SourceLayer>,
        /// The orgs that should hold the proxy role.
        pub holders: Vec<Holder>,
        /// Orgs that a finding shows to hold it, and that should not.
        pub unexpected: Vec<String>,
        pub fresh_within_seconds: Option<u64>,
        /// As the latest run that reads it found it, at `looked_at`.
        pub freshness: Option<Freshness>,
        #[schema(value_type = Option<String>, format = DateTime)]
        pub looked_at: Option<Timestamp>,
    }

    pub struct SourceLayer {
        pub layer: u8,
        /// The worst of its resources. Null while no install reads the source.
        pub state: Option<State>,
        /// The oldest of theirs.
        #[schema(value_type = Option<String>, format = DateTime)]
        pub verified_at: Option<Timestamp>,
    }

    pub struct Holder {
        pub org: String,
        /// The id of the grant by which it holds the role.
        pub resource: String,
        pub state: State,
    }

    /// Something that the demo can break in its sandbox.
    pub struct Incident {
        pub id: String,
        pub title: String,
        pub description: String,
        /// The source that it strikes.
        pub table: String,
        pub sql: String,
        /// Set if it holds up this app's runs, and breaks no access.
        pub delayed_app: Option<String>,
        /// What the source's contact does about it. Null if the engine mends it.
        pub ending: Option<String>,
        #[schema(value_type = Option<String>, format = DateTime)]
        pub caused_at: Option<Timestamp>,
        /// It has been caused, and waits for its ending.
        pub is_open: bool,
    }

    pub struct ScheduleTimes {
        pub timezone: String,
        /// The next six; none for `never` and `after_sources`.
        #[schema(value_type = Vec<String>)]
        pub times: Vec<Timestamp>,
        /// Why a catalog would refuse this schedule or zone.
        pub fault: Option<String>,
    }

    pub struct VariantSource {
        pub table: String,
        pub proxy_role: String,
    }
}

impl Listed {
    /// A drift is the last change until the resource is back in place.
    pub fn new(resource: ResourceView, last_drift: Option<Event>) -> Listed {
        let (changed_by, changed_at) = match &last_drift {
            Some(drift) if Some(drift.at) > resource.placed_at => match &drift.changed_by {
                Some(by) => (Some(by.user.clone()), Some(by.at)),
                None => (None, Some(drift.at)),
            },
            _ => (resource.placed_by_engine.then(|| "evergrant".into()), resource.placed_at),
        };
        Listed { resource, changed_by, changed_at, last_drift }
    }
}

impl From<&Run> for RunBrief {
    fn from(run: &Run) -> RunBrief {
        RunBrief {
            id: run.id.clone(),
            org: run.org.clone(),
            app: run.app.clone(),
            variant: run.variant.clone(),
            status: run.status,
            error_line: run.error_line.clone(),
            queued_at: run.queued_at,
            started_at: run.started_at,
            finished_at: run.finished_at,
        }
    }
}

impl SourceLayer {
    /// From the state of each of its resources, and when that was verified.
    pub fn of(layer: u8, states: &[(State, Option<Timestamp>)]) -> SourceLayer {
        let worst_first = [State::Failed, State::Observed, State::Transient, State::Pending, State::Synced];
        SourceLayer {
            layer,
            state: worst_first.into_iter().find(|worst| states.iter().any(|(state, _)| state == worst)),
            verified_at: states.iter().map(|(_, at)| *at).min().flatten(),
        }
    }
}

impl ScheduleTimes {
    pub fn of(schedule: &str, timezone: &str, now: Timestamp) -> ScheduleTimes {
        let (times, fault) = match (schedule.parse::<Schedule>(), time_zone(timezone)) {
            (Ok(schedule), Some(zone)) => {
                let slots = std::iter::successors(Some(now), |time| schedule.next_after(*time, &zone));
                (slots.skip(1).take(6).collect(), None)
            }
            (Err(cause), _) => (Vec::new(), Some(format!("this is no schedule: {cause}"))),
            (_, None) => (Vec::new(), Some(format!("`{timezone}` is not a time zone"))),
        };
        ScheduleTimes { timezone: timezone.into(), times, fault }
    }
}
