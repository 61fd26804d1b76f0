//! Jobs, the requests that ask for them, and the order in which those are served.

use std::{fmt, str::FromStr};

use evergrant_catalog::Target;
use evergrant_core::{AccountKey, Key, Scope};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::query::json;

/// What one worker at a time may do.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr)]
pub enum Job {
    Sync(Scope),
    /// The runs of one variant, which therefore never overlap.
    Run(Target),
    /// One preview, by its id.
    Preview(String),
    /// Starts the runs whose slots have come.
    Schedule,
    /// The rollout of one app.
    Rollout(Key),
    Pulse,
    /// Starts a sweep or an `observe`: reads the shared listings, then queues every scope.
    SweepStart,
    History,
    /// Keeps each org's roles in a group role.
    Groups,
    /// Reads what the orgs have used, and judges their quotas.
    Costs,
    /// Checks people's logins with the identity provider.
    Logins,
    /// Turns new alerts into messages.
    Notify,
    /// Sends one channel's messages, so that a slow channel holds up no other.
    Send(String),
}

/// Whose work a job is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Owner<'a> {
    /// It sends nothing to Snowflake.
    Server,
    /// Each account has a job of this name.
    Account,
    Org(&'a Key),
}

impl Job {
    pub(crate) fn owner(&self) -> Owner<'_> {
        match self {
            Job::Sync(scope) if scope.is_in_each_account() => Owner::Account,
            Job::Sync(scope) => scope.org().map_or(Owner::Server, Owner::Org),
            Job::Run(target) => Owner::Org(&target.org),
            Job::Preview(_) | Job::Pulse | Job::SweepStart | Job::History | Job::Groups | Job::Costs => {
                Owner::Account
            }
            Job::Schedule | Job::Rollout(_) | Job::Logins | Job::Notify | Job::Send(_) => Owner::Server,
        }
    }
}

/// Each line has its own workers in each lane, so that an account that hangs holds up no other.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Line {
    /// The jobs that send nothing to Snowflake.
    Server,
    Account(AccountKey),
}

impl Line {
    pub(crate) fn as_str(&self) -> &str {
        match self {
            Line::Server => "",
            Line::Account(account) => account.as_str(),
        }
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Job::Sync(scope) => write!(f, "{scope}"),
            Job::Run(target) => write!(f, "run:{target}"),
            Job::Preview(id) => write!(f, "preview:{id}"),
            Job::Schedule => f.write_str("schedule"),
            Job::Rollout(app) => write!(f, "rollout:{app}"),
            Job::Pulse => f.write_str("pulse"),
            Job::SweepStart => f.write_str("sweep"),
            Job::History => f.write_str("history"),
            Job::Groups => f.write_str("groups"),
            Job::Costs => f.write_str("costs"),
            Job::Logins => f.write_str("logins"),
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
        if let Some(id) = text.strip_prefix("preview:") {
            return Ok(Job::Preview(id.into()));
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
        let single =
            [Job::Schedule, Job::Pulse, Job::SweepStart, Job::History, Job::Groups, Job::Costs, Job::Logins]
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
    /// Each of its workers may hold one dbt process.
    Dbt,
    /// Previews that need no dbt. Each keeps its worker until it ends.
    Preview,
}

/// The last of the places within a lane.
const LAST_PLACE: i64 = 3;

impl Lane {
    pub const ALL: [Lane; 9] = [
        Lane::Run,
        Lane::Sync,
        Lane::Watch,
        Lane::Notify,
        Lane::Send,
        Lane::Dashboards,
        Lane::Sweep,
        Lane::Dbt,
        Lane::Preview,
    ];
    pub(crate) const WIDTH: i64 = 10;

    pub(crate) fn first_rank(self) -> i64 {
        self as i64 * Lane::WIDTH
    }

    /// All that [`Request::rank`] gives. A query that names each skips the requests that are not due, and a range does not.
    pub(crate) fn ranks(self) -> std::ops::RangeInclusive<i64> {
        self.first_rank()..=self.first_rank() + LAST_PLACE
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
    /// A run or a preview is ready to start dbt.
    Dbt,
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

/// How a request is to be served. What a person asks of a scope is a command, and is stored apart from this.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Details {
    pub reread: Reread,
    pub urgency: Urgency,
    pub class: QueueClass,
    /// The job's turns in a row that were held up.
    pub consecutive_failures: u32,
    /// The job that waits for this request to be served.
    pub wakes: Option<Job>,
}

/// Which listings must be read again. Each time is that of the oldest read that will do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reread {
    #[default]
    Nothing,
    /// Those that are the scope's own.
    Own { since: Timestamp },
    /// Also those that many scopes share, which the start of a sweep has read for all.
    All { since: Timestamp, shared_since: Timestamp },
}

impl Reread {
    pub fn all(since: Timestamp) -> Reread {
        Reread::All { since, shared_since: since }
    }

    /// For the scope's own listings, and for the shared ones.
    pub fn times(self) -> [Option<Timestamp>; 2] {
        match self {
            Reread::Nothing => [None, None],
            Reread::Own { since } => [Some(since), None],
            Reread::All { since, shared_since } => [Some(since), Some(shared_since)],
        }
    }

    /// What serves both. No time is later than `now`, since the replica that asked may have a clock that is ahead.
    pub fn and(self, other: Reread, now: Timestamp) -> Reread {
        match [0, 1].map(|at| self.times()[at].max(other.times()[at]).map(|time| time.min(now))) {
            [None, _] => Reread::Nothing,
            [Some(since), None] => Reread::Own { since },
            [Some(since), Some(shared_since)] => Reread::All { since, shared_since },
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Urgency {
    #[default]
    Routine,
    /// A person or a run is waiting.
    Urgent,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum QueueClass {
    #[default]
    Foreground,
    /// It does not go before the orgs, as a source's request otherwise does.
    AmongOrgs,
    /// It shares the sweep's workers, whatever its reason.
    Background,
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
        let awaited =
            !matches!(reason, Reason::Sweep | Reason::Timer) && !matches!(job, Job::Run(_) | Job::Preview(_));
        Request { job, reason, due_at, awaited, details: Details::default() }
    }

    /// Asks for every listing to be read afresh.
    pub fn reading_all(mut self) -> Request {
        self.details.reread = Reread::all(self.due_at);
        self
    }

    pub fn urgent(mut self) -> Request {
        self.details.urgency = Urgency::Urgent;
        self
    }

    pub fn lane(&self) -> Lane {
        match (&self.job, self.reason) {
            (_, Reason::Dbt) => Lane::Dbt,
            (Job::Run(_), _) => Lane::Run,
            (Job::Preview(_), _) => Lane::Preview,
            (Job::Sync(scope), _) if scope.is_of_dashboards() => Lane::Dashboards,
            (Job::Sync(_), Reason::Sweep | Reason::Observe) => Lane::Sweep,
            (Job::Sync(_), _) if self.details.class == QueueClass::Background => Lane::Sweep,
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
                Reason::Sweep => LAST_PLACE,
                _ => 1 + i64::from(is_org || self.details.class == QueueClass::AmongOrgs),
            }
    }
}
