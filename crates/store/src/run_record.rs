//! All that is stored of a run, so that any server can go on with it.

use std::collections::{BTreeMap, BTreeSet};

use evergrant_api::Run;
use evergrant_catalog::{RunsAs, Target};
use evergrant_core::{Column, Ident, Name, Reach, RunState};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Candidate, Result};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunRecord {
    pub run: Run,
    pub stage: Stage,
    /// Whether it waits for late data.
    pub patient: bool,
    /// The runs that it has waited for, by the variant whose model it reads.
    pub producers: BTreeMap<String, String>,
    /// CALLs sent so far.
    pub sends: u32,
    /// Set when its CALL is sent, unless the procedure is a watched one, whose results the engine does not publish.
    #[serde(default)]
    pub build: Option<Build>,
    /// What the catalog said when it was last prepared. `None` in a run of release 0.1.0.
    #[serde(default)]
    pub reach: Option<Reach>,
    #[serde(default)]
    pub runs_as: RunsAs,
    /// The run for the day before, in a backfill. This one is cancelled unless that has succeeded.
    #[serde(default)]
    pub after: Option<String>,
    /// The columns of its sources, from just before its build until it ends.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub columns: BTreeMap<Name, Vec<Column>>,
    #[serde(default)]
    pub admission: Admission,
    /// Who has asked to cancel it. It has a column of its own, since it is set without the lease.
    #[serde(skip)]
    pub cancelled_by: Option<String>,
}

/// The span in which a server may have done things that the store does not know of.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Restore {
    pub backed_up_at: Timestamp,
    pub restored_at: Timestamp,
}

/// What must hold for a run to start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Admission {
    /// Its org is in repair mode.
    #[default]
    Usual,
    /// A person asked for it while its org was in observe mode, so either mode will do.
    AskedWhileObserving,
    /// As usual, and the query history shows that it has not run already.
    AfterRestore(Restore),
}

/// What the catalog said of a run when its CALL was sent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Build {
    pub method: BuildMethod,
    pub output: Name,
    /// See [`evergrant_catalog::Runnable::inputs`].
    pub inputs: String,
    /// The tables that go into the publication. `None` is all that it makes, as for a procedure.
    pub tables: Option<BTreeSet<Ident>>,
    /// Those that readers get. `None` is all.
    pub readable: Option<BTreeSet<Ident>>,
    /// The sources whose emptiness matters.
    pub guarded: BTreeSet<Name>,
    /// The run whose publication was current.
    pub follows: Option<String>,
    pub reach: Reach,
    /// A digest of its slices, as they were read back before the CALL.
    pub slices: String,
    /// The tables that later runs build on. A procedure's are known only when it has run.
    pub state: RunState,
    /// Those that it started from.
    pub continued: BTreeSet<Ident>,
    /// With one-off parameters, `state` is the earlier one, and this has the table of the output schema that holds each.
    pub holders: BTreeMap<Ident, Ident>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BuildMethod {
    Models,
    Dbt,
    Procedure,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Queued,
    /// Ready, but for the limits.
    WantsRoom,
    /// Its data was late at `asked_at`, and the listing of those tables then had this fingerprint.
    Late {
        asked_at: Timestamp,
        fingerprint: String,
    },
    /// The pre-flight of its sources, and then of its org, which needs their proxies.
    Preflight {
        since: Timestamp,
        of_org: bool,
    },
    /// Saved before the CALL is sent: from then on it may have run.
    Sent {
        request_id: uuid::Uuid,
        at: Timestamp,
        ends_by: Timestamp,
    },
    /// Ready since then, but for a worker that may start dbt.
    WantsDbt {
        since: Timestamp,
    },
    /// One turn holds its dbt process from start to end, so a turn that finds this stage has found an interruption.
    DbtRunning,
    /// Its CALL or its dbt has succeeded, and what that made is yet to be judged.
    Built,
    /// It waits for the holder of its org's lease to publish this.
    Publishing(Box<Candidate>),
    /// Its CALL did not arrive, and is sent again at this time.
    Unsent {
        until: Timestamp,
    },
}

impl RunRecord {
    pub fn target(&self) -> Result<Target> {
        self.run.target().map_err(crate::Error::Corrupt)
    }
}
