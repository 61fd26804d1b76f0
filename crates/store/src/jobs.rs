//! Jobs, the requests that ask for them, and the order in which those are served.

use std::{fmt, str::FromStr, time::Duration};

use evergrant_model::{
    Key,
    resource::{Grant, ResourceId, Scope, Service},
    runs::Target,
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::query::json;

/// What one worker at a time may do.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Job {
    Sync(Scope),
    /// The runs of one variant, which therefore never overlap.
    Run(Target),
    /// Starts the runs whose slots have come.
    Schedule,
    /// The rollout of one app.
    Rollout(Key),
    Pulse,
    /// Starts a sweep or an `observe`: reads the wide listings, then queues every scope.
    Survey,
    History,
    /// Turns new alerts into messages.
    Notify,
    /// Sends one channel's messages, so that a slow channel holds up no other.
    Send(String),
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Job::Sync(scope) => write!(f, "{scope}"),
            Job::Run(target) => write!(f, "run:{target}"),
            Job::Schedule => f.write_str("schedule"),
            Job::Rollout(app) => write!(f, "rollout:{app}"),
            Job::Pulse => f.write_str("pulse"),
            Job::Survey => f.write_str("sweep"),
            Job::History => f.write_str("history"),
            Job::Notify => f.write_str("notify"),
            Job::Send(channel) => write!(f, "send:{channel}"),
        }
    }
}

impl FromStr for Job {
    type Err = String;

    fn from_str(text: &str) -> Result<Job, String> {
        if let Some(channel) = text.strip_prefix("send:") {
            return Ok(Job::Send(channel.into()));
        }
        if text == "notify" {
            return Ok(Job::Notify);
        }
        if let Some(path) = text.strip_prefix("run:") {
            return path.parse().map(Job::Run);
        }
        if let Some(Ok(app)) = text.strip_prefix("rollout:").map(str::parse) {
            return Ok(Job::Rollout(app));
        }
        let single = [Job::Schedule, Job::Pulse, Job::Survey, Job::History]
            .into_iter()
            .find(|job| job.to_string() == text);
        single.map_or_else(|| text.parse().map(Job::Sync), Ok)
    }
}

/// Each lane has workers of its own, so that a sweep never delays an org's own work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Lane {
    Run,
    Sync,
    Watch,
    Notify,
    Send,
    /// All work in Sigma, so that it takes no worker from Snowflake.
    Dashboards,
    Sweep,
}

impl Lane {
    pub const ALL: [Lane; 7] =
        [Lane::Run, Lane::Sync, Lane::Watch, Lane::Notify, Lane::Send, Lane::Dashboards, Lane::Sweep];
    pub(crate) const WIDTH: i64 = 10;

    pub(crate) fn first_rank(self) -> i64 {
        self as i64 * Lane::WIDTH
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// The catalog changed.
    Edit,
    /// A person asked for a sync, a retry or a run.
    Person,
    /// A run is about to start.
    Preflight,
    /// A pipeline has loaded a run's sources.
    Loaded,
    Observe,
    Sweep,
    /// Something that the job rests on has changed.
    Wake,
    /// The job's own next turn.
    Timer,
    /// What the job could not finish.
    Resume,
    /// What it could not finish because Snowflake was away.
    Outage,
}

impl Reason {
    pub(crate) fn word(self) -> String {
        json(&self).trim_matches('"').into()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    /// No listing from before this will do.
    pub since: Option<Timestamp>,
    /// The same, for wide listings, which a sweep's survey has just read.
    pub wide_since: Option<Timestamp>,
    pub retry: Vec<ResourceId>,
    /// Retained data to drop.
    pub purge: Vec<ResourceId>,
    /// Others' grants to revoke, and whether those that depend on them go too.
    pub revoke: Vec<Grant>,
    pub cascade: bool,
    /// Take over what exists, or give it back.
    pub adopt: bool,
    pub release: bool,
    pub impatient: bool,
    /// Gives the scope's users new keys, with this overlap.
    pub rotate: Option<Duration>,
    /// Turns in a row that ended in trouble, or with nothing found.
    pub strikes: u32,
    /// Part of a sweep, though queued for another reason.
    pub background: bool,
    /// The job that waits for this request to be served.
    pub wakes: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub job: Job,
    pub reason: Reason,
    pub due_at: Timestamp,
    /// Whether `--wait` waits for it.
    pub awaited: bool,
    pub details: Details,
}

impl Request {
    pub fn new(job: Job, reason: Reason, due_at: Timestamp) -> Request {
        let awaited = !matches!(reason, Reason::Sweep | Reason::Timer) && !matches!(job, Job::Run(_));
        Request { job, reason, due_at, awaited, details: Details::default() }
    }

    /// Asks for every listing to be read afresh.
    pub fn reading_all(mut self) -> Request {
        (self.details.since, self.details.wide_since) = (Some(self.due_at), Some(self.due_at));
        self
    }

    pub fn lane(&self) -> Lane {
        match (&self.job, self.reason) {
            (Job::Run(_), _) => Lane::Run,
            (Job::Sync(scope), _) if scope.service() == Service::Sigma => Lane::Dashboards,
            (Job::Sync(_), Reason::Sweep | Reason::Observe) => Lane::Sweep,
            (Job::Sync(_), _) if self.details.background => Lane::Sweep,
            (Job::Sync(_), _) => Lane::Sync,
            (Job::Notify, _) => Lane::Notify,
            (Job::Send(_), _) => Lane::Send,
            _ => Lane::Watch,
        }
    }

    /// A pre-flight goes first and a sweep last. Between them, sources go before orgs, which need their proxies.
    pub(crate) fn rank(&self) -> i64 {
        let is_org = matches!(&self.job, Job::Sync(scope) if scope.org().is_some());
        self.lane().first_rank()
            + match self.reason {
                Reason::Preflight => 0,
                Reason::Sweep => 3,
                _ => 1 + i64::from(is_org),
            }
    }
}
