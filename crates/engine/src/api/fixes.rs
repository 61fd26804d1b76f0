//! The SQL that people have to run, from all that prints any: reds, findings of changed sources, and failed runs.

use evergrant_api::{Cause, Diagnosis, Filter, Fix, Run};
use evergrant_core::State;
use evergrant_diagnosis::{Repair, fix_scripts};
use evergrant_store::Job;
use futures::future::try_join_all;

use crate::{Access, Engine, Result};

/// So many failed runs are diagnosed again for one answer. Any others give the fix that they kept.
const MOST_REDIAGNOSED: usize = 10;

impl Engine {
    pub async fn fixes(&self, access: &Access, filter: &Filter) -> Result<Vec<Fix>> {
        let reds = self.resources(access, &Filter { state: Some(State::Failed), ..filter.clone() }).await?;
        let role = |account| self.accounts.get(account).map(|it| &it.settings.role);
        let mut repairs =
            Vec::from_iter(reds.iter().filter_map(|red| Repair::of_red(red, role(&red.account))));
        for repair in self.findings(access, filter).await?.iter().filter_map(Repair::of_finding) {
            repairs.extend((!repair.is_among(&repairs)).then_some(repair));
        }

        let (tenant, platform) = (self.view(access).await?, self.platform().await?);
        let (mut failed, mut known) = (Vec::new(), repairs.clone());
        for mut run in self.store.last_failures(&access.among(filter.org.as_deref())?).await? {
            let is_current = run.target().is_ok_and(|it| platform.catalog.runnable(&it).is_some());
            let Some(kept) = run.diagnosis.take().filter(|_| is_current) else { continue };
            // One run stands for all that the same fault has failed.
            if let Some(repair) = Repair::of_diagnosis(&kept).filter(|it| !it.is_among(&known)) {
                known.push(repair);
                failed.push((run, *kept));
            }
        }
        let others = failed.split_off(failed.len().min(MOST_REDIAGNOSED)).into_iter().map(|(_, kept)| kept);
        let current = failed.into_iter().map(|(run, kept)| self.rediagnose(access, run, kept));
        for found in try_join_all(current).await?.into_iter().chain(others) {
            let repair = Repair::of_diagnosis(&tenant.diagnosis(found, ""));
            repairs.extend(repair.filter(|it| !it.is_among(&repairs)));
        }
        let mut fixes = fix_scripts(&repairs);
        for Fix { account, script, .. } in fixes.iter_mut().filter(|_| self.accounts.len() > 1) {
            script.insert_str(0, &format!("-- Run this in the Snowflake account `{account}`.\n"));
        }
        Ok(fixes)
    }

    /// Someone may have run the fix since, and no listing of the engine's need show that.
    async fn rediagnose(&self, access: &Access, run: Run, kept: Diagnosis) -> Result<Diagnosis> {
        let Ok(account) = self.in_account(&run.account) else { return Ok(kept) };
        // An account that does not answer must not hold up the fixes for the others.
        if account.store.troubles(None).await?.iter().any(|(job, _)| *job == Job::Pulse) {
            return Ok(kept);
        }
        let platform = account.platform().await?;
        let now =
            account.diagnose_run(&platform, &self.record(access, &run.id).await?, false).await?.diagnosis;
        Ok(if now.cause == Cause::ServiceBlip { kept } else { now })
    }
}
