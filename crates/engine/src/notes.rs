//! The names and shapes of the notes that the replicas share through the store.

use std::time::Duration;

use evergrant_core::{AccountKey, Key, Name};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// A note of which each Snowflake account has its own.
#[derive(Clone, Copy)]
pub(crate) struct AccountNote(&'static str);

impl AccountNote {
    pub fn of(self, account: &AccountKey) -> String {
        account.qualify(self.0)
    }
}

/// The `REGION.LOCATOR` that each account's name stands for.
pub(crate) const ACCOUNT_IDENTITIES: &str = "account_identities";
/// The freezes of single accounts, by account.
pub(crate) const FROZEN_ACCOUNTS: &str = "frozen_accounts";
/// Something sealed with the secrets key, which shows whether a replica has the same one.
pub(crate) const SECRETS_PROOF: &str = "secrets_proof";
/// The settings and the release under which the states were computed.
pub(crate) const SETUP: AccountNote = AccountNote("setup");
pub(crate) const EXPECTED_RIGHTS: AccountNote = AccountNote("expected_rights");
/// Written only to see that the store can be written.
pub(crate) const PROBE: &str = "probe";
/// Null, or missing, while the engine may write.
pub(crate) const FREEZE: &str = "freeze";
pub(crate) const ALARMS: AccountNote = AccountNote("alarms");
pub(crate) const DBT: &str = "dbt";
/// The last read of credits.
pub(crate) const COSTS: AccountNote = AccountNote("costs");
pub(crate) const QUOTAS: AccountNote = AccountNote("quotas");
pub(crate) const READS: AccountNote = AccountNote("reads");
pub(crate) const SWEEP: AccountNote = AccountNote("sweep");
/// The size of each group role's listing.
pub(crate) const GROUP_SIZES: AccountNote = AccountNote("group_sizes");
/// The roles whose group Snowflake has refused to change. Each sweep tries them again.
pub(crate) const GROUP_REFUSALS: AccountNote = AccountNote("group_refusals");

/// The last try to start dbt.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct DbtProbe {
    pub fault: Option<String>,
}

/// What the last pulse counted.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Reads {
    /// Without the listings of group roles.
    pub pulse: u64,
    /// The same for the pulse before it.
    #[serde(default)]
    pub earlier_pulse: Option<u64>,
    #[serde(default)]
    pub groups: u64,
    /// The place of the group role with which the next pulse begins.
    #[serde(default)]
    pub next_group: u64,
    /// Listings that take a statement each.
    pub narrow: u64,
    /// The store's count of reliances when `narrow` was counted.
    #[serde(default)]
    pub reliances: u64,
}

impl Reads {
    /// A pulse whose wide listing fails sends one for each org instead. The next need not wait as if it would too.
    pub fn usual_pulse(&self) -> u64 {
        self.earlier_pulse.map_or(self.pulse, |earlier| earlier.min(self.pulse))
    }
}

/// The sweep that is under way.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Cycle {
    pub started_at: Timestamp,
    pub period: Duration,
    /// The statements that its shared listings took. An `observe` renews this and `confirmed`.
    pub survey: u64,
    /// The other listings that its start has read or confirmed.
    #[serde(default)]
    pub confirmed: u64,
}

/// The values of a table that an org's tenant values may be a slip for, noted when a run finds no row of its own.
pub(crate) fn near_values(org: &Key, table: &Name) -> String {
    format!("near-values:{org}:{table}")
}

/// The addresses in Sigma that a revision's members keep from earlier ones. Most revisions have no such note.
pub(crate) fn identities(revision: u64) -> String {
    format!("identities:{revision}")
}
