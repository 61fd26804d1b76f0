//! Reads what the replicas share through the store: the pace, a freeze, quotas, and the engine's rights.

use std::collections::{BTreeMap, BTreeSet};

use evergrant_api::{CostReading, Freeze};
use evergrant_core::{AccountKey, utc_day};
use evergrant_costs::Quotas;
use evergrant_snowflake::{Answer, Query, Rights, lost_rights};
use jiff::Timestamp;
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Engine, Result,
    account_engine::AccountEngine,
    notes::{
        AccountNote, COSTS, Cycle, EXPECTED_RIGHTS, FREEZE, FROZEN_ACCOUNTS, PROBE, QUOTAS, READS, Reads,
        SWEEP,
    },
    pace::{Costs, Pace},
};

impl AccountEngine {
    pub(crate) async fn note<T: DeserializeOwned>(&self, note: AccountNote) -> Result<Option<T>> {
        Ok(self.store.note(&note.of(&self.account.key)).await?)
    }

    pub(crate) async fn set_note(&self, note: AccountNote, value: &(impl Serialize + Sync)) -> Result<()> {
        Ok(self.store.set_note(&note.of(&self.account.key), value).await?)
    }

    /// How often pulse and sweep may run, as the budget allows.
    pub(crate) async fn pace(&self) -> Result<Pace> {
        self.pace_in(self.note::<Cycle>(SWEEP).await?.as_ref()).await
    }

    pub(crate) async fn pace_in(&self, cycle: Option<&Cycle>) -> Result<Pace> {
        let (settings, now) = (&self.settings, self.now());
        let reads: Reads = self.note(READS).await?.unwrap_or_default();
        let (survey, confirmed) = cycle.map_or((0, 0), |cycle| (cycle.survey, cycle.confirmed));
        let used_today = self.store.statements_sent(utc_day(now)).await?;
        let costs = Costs {
            pulse: reads.usual_pulse(),
            groups: reads.groups,
            sweep: reads.narrow.saturating_sub(confirmed) + survey,
            used_today,
            per_day: settings.statements_per_day,
        };
        Ok(Pace::new(settings.pulse, settings.sweep, costs, now))
    }

    pub(crate) async fn quotas(&self) -> Result<Quotas> {
        Ok(self.note(QUOTAS).await?.unwrap_or_default())
    }

    pub(crate) async fn cost_reading(&self) -> Result<CostReading> {
        Ok(self.note(COSTS).await?.unwrap_or_default())
    }

    /// The freeze of all accounts, or else of this one.
    pub(crate) async fn frozen(&self) -> Result<Option<Freeze>> {
        let (all, mut single) = tokio::try_join!(self.whole.frozen(), self.frozen_accounts())?;
        Ok(all.or(single.remove(&self.account.key)))
    }

    pub(crate) async fn green_since(&self) -> Result<Timestamp> {
        Ok(self.pace().await?.green_since(self.now()))
    }

    /// Every account privilege that the engine's role has been seen with, unless a person has accepted its loss.
    pub(crate) async fn expected_rights(&self) -> Result<BTreeSet<String>> {
        Ok(self.note(EXPECTED_RIGHTS).await?.unwrap_or_default())
    }

    pub(crate) async fn expect_rights(&self, rights: &Rights) -> Result<()> {
        let expected = self.expected_rights().await?;
        if !rights.account.is_subset(&expected) {
            self.set_note(EXPECTED_RIGHTS, &(&expected | &rights.account)).await?;
        }
        Ok(())
    }

    /// As last read.
    pub(crate) async fn rights(&self) -> Result<Option<Rights>> {
        let listing = self.store.listings(&self.account.id, [&Query::Rights]).await?.into_values().next();
        Ok(if let Some(Answer::Rights(rights)) = listing.map(|listing| listing.answer) {
            Some(rights)
        } else {
            None
        })
    }

    pub(crate) async fn lost_rights(&self) -> Result<BTreeSet<String>> {
        let (expected, rights) = (self.expected_rights().await?, self.rights().await?);
        Ok(rights.map(|rights| lost_rights(&expected, &rights)).unwrap_or_default())
    }
}

impl Engine {
    /// The freeze of all accounts.
    pub(crate) async fn frozen(&self) -> Result<Option<Freeze>> {
        Ok(self.store.note(FREEZE).await?.flatten())
    }

    pub(crate) async fn frozen_accounts(&self) -> Result<BTreeMap<AccountKey, Freeze>> {
        Ok(self.store.note(FROZEN_ACCOUNTS).await?.unwrap_or_default())
    }

    pub(crate) async fn quotas(&self) -> Result<Quotas> {
        let mut all = Quotas::default();
        for account in self.each_account() {
            all.0.extend(account.quotas().await?.0);
        }
        Ok(all)
    }

    /// Lists of several accounts go by the slowest sweep, so that no green expires early.
    pub(crate) async fn green_since(&self) -> Result<Timestamp> {
        let mut earliest = self.now();
        for account in self.each_account() {
            earliest = earliest.min(account.green_since().await?);
        }
        Ok(earliest)
    }

    /// Whether the store takes a write.
    pub async fn check_store(&self) -> Result<()> {
        Ok(self.store.set_note(PROBE, &self.now()).await?)
    }
}
