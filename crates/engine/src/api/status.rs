//! States and counts.

use std::collections::{BTreeMap, BTreeSet};

use evergrant_api::{
    AccountStatus, Budget, Filter, OrgStatus, Orgs, Progress, ResourceView, Status, Sweep, Trouble,
};
use evergrant_core::{AccountKey, Key, Scope, utc_day};
use evergrant_reconcile::Scopes;
use evergrant_store::{Criteria, Job, Reason};

use crate::{
    Access, Engine, Result,
    access::{Tenant, key},
    account::missing,
    account_engine::AccountEngine,
    notes::{Cycle, SWEEP},
};

impl Engine {
    pub async fn status(&self, access: &Access) -> Result<Status> {
        let (revision, tenant) = self.current_view(access).await?;
        let (platform, orgs) = (&tenant.providers, &access.orgs);
        let mut accounts = Vec::new();
        let mut troubles = self.troubles(&tenant, self.store.troubles(orgs).await?).await?;
        for account in self.accounts_of(&tenant) {
            troubles.extend(account.blindness().await?);
            accounts.push(account.status(&tenant, &troubles).await?);
        }
        // An org that the catalog has dropped stays listed while something of it is left to remove.
        let green_since = self.green_since().await?;
        let (mut counts, totals) =
            tokio::try_join!(self.store.counts(green_since), self.store.totals(orgs, green_since))?;
        counts.retain(|org, _| orgs.has(org.as_str()));
        platform.catalog.orgs.keys().for_each(|org| _ = counts.entry(org.clone()).or_default());
        let former = if self.accounts.len() > 1 { self.store.known_orgs().await? } else { BTreeMap::new() };
        let org_status = |(org, counts): (Key, _)| OrgStatus {
            account: former.get(&org).cloned().unwrap_or_else(|| platform.catalog.account_of(&org)),
            org: org.to_string(),
            title: platform.catalog.orgs.get(&org).and_then(|org| org.title.clone()),
            suspended: platform.is_suspended(&org),
            mode: platform.mode_of(&org),
            counts,
        };
        let sum = |figure: fn(&AccountStatus) -> u64| accounts.iter().map(figure).sum();
        let longest =
            |period: fn(&Budget) -> Option<u64>| accounts.iter().filter_map(|it| period(&it.budget)).max();
        Ok(Status {
            revision,
            mode: self.settings.mode,
            orgs: counts.into_iter().map(org_status).collect(),
            apps: platform.catalog.apps.keys().map(Key::to_string).collect(),
            totals,
            troubles,
            backlog: sum(|it| it.backlog),
            sweep: Sweep {
                started_at: accounts.iter().filter_map(|it| it.sweep.started_at).min(),
                done: sum(|it| it.sweep.done),
                total: sum(|it| it.sweep.total),
            },
            frozen: match &accounts[..] {
                [only] => only.frozen.clone(),
                _ => self.frozen().await?,
            },
            findings_partial: accounts.iter().any(|it| it.findings_partial),
            live_leaks: self.store.live_leaks(orgs).await?,
            budget: Budget {
                statements_today: sum(|it| it.budget.statements_today),
                statements_per_day: sum(|it| it.budget.statements_per_day),
                pulse_seconds: longest(|it| Some(it.pulse_seconds)).unwrap_or_default(),
                grants_seconds: longest(|it| it.grants_seconds),
                sweep_seconds: longest(|it| Some(it.sweep_seconds)).unwrap_or_default(),
            },
            accounts: if self.accounts.len() > 1 { accounts } else { Vec::new() },
        })
    }

    /// Those that the key may hear of. Unlike `status`, it takes no longer for many orgs.
    pub async fn account_names(&self, access: &Access) -> Result<Vec<String>> {
        let tenant = self.view(access).await?;
        let mut names =
            BTreeSet::from_iter(self.accounts_of(&tenant).iter().map(|it| it.account.key.to_string()));
        let lacking = tenant.providers.accounts().filter(|it| !self.accounts.contains_key(it));
        names.extend(lacking.map(AccountKey::to_string));
        Ok(Vec::from_iter(names))
    }

    pub async fn progress(&self, access: &Access, filter: &Filter) -> Result<Progress> {
        let orgs = access.among(filter.org.as_deref())?;
        // The queue is read first: once it is empty, what is read after it is the outcome.
        let mut awaited = Vec::new();
        // Nothing serves an account that the settings lack, so its work is a trouble and is not waited for.
        let accounts = self.in_named_or_each(filter.account.as_deref())?;
        for account in &accounts {
            awaited.extend(account.store.awaited(&orgs).await?);
        }
        let mut troubles = self.store.troubles(&orgs).await?;
        troubles.retain(|(job, it)| {
            matches!(job, Job::Sync(_)) && accounts.iter().any(|own| own.account.key == it.account)
        });
        Ok(Progress {
            idle: awaited.is_empty(),
            scopes_left: awaited.iter().filter(|(job, _)| matches!(job, Job::Sync(_))).count() as u64,
            counts: self.store.totals(&orgs, self.green_since().await?).await?,
            troubles: self.troubles(&self.view(access).await?, troubles).await?,
        })
    }

    /// One item for each cause, however many jobs it holds up.
    pub(super) async fn troubles(
        &self,
        tenant: &Tenant,
        held_up: Vec<(Job, Trouble)>,
    ) -> Result<Vec<Trouble>> {
        let (mut by_cause, platform) =
            (BTreeMap::<(AccountKey, String), Trouble>::new(), self.platform().await?);
        for (job, trouble) in held_up {
            // A channel that is no longer in the settings gets no turn in which to end its trouble.
            if matches!(&job, Job::Send(name) if self.settings.alerts.channel(&platform.catalog, name).is_none())
            {
                continue;
            }
            // The same goes for an account.
            if !self.accounts.contains_key(&trouble.account) {
                continue;
            }
            by_cause
                .entry((trouble.account.clone(), trouble.cause.clone()))
                .or_insert(trouble)
                .scopes
                .push(job.to_string());
        }
        let trouble = |account: &AccountKey, cause: String, message| Trouble {
            account: account.clone(),
            cause,
            message,
            scopes: Vec::new(),
        };
        let lacking = tenant.providers.accounts().filter(|it| !self.accounts.contains_key(it));
        let mut first = Vec::from_iter(lacking.map(|it| trouble(it, "account_missing".into(), missing(it))));
        for account in self.accounts_of(tenant) {
            first.extend(
                account
                    .rights_finding()
                    .await?
                    .map(|it| trouble(&it.account, it.kind.to_string(), it.detail)),
            );
        }
        Ok(first.into_iter().chain(by_cause.into_values()).map(|trouble| tenant.trouble(trouble)).collect())
    }

    pub async fn resources(&self, access: &Access, filter: &Filter) -> Result<Vec<ResourceView>> {
        Ok(self.select(access, filter).await?.into_iter().map(|(_, view)| view).collect())
    }

    pub(super) async fn select(
        &self,
        access: &Access,
        filter: &Filter,
    ) -> Result<Vec<(Scope, ResourceView)>> {
        let app = filter.app.as_deref().map(|app| key("app", app)).transpose()?;
        let (among, tenant) = (access.among(filter.org.as_deref())?, self.view(access).await?);
        let (ids, limit) = (filter.id.clone().map(|id| vec![id]), filter.limit.filter(|_| app.is_none()));
        let criteria = Criteria { orgs: among.clone(), ids, state: filter.state, ..Criteria::default() };
        let found = self.store.resources(&criteria, limit, self.green_since().await?).await?;
        let mut found = Vec::from_iter(
            found.into_iter().filter_map(|(scope, view)| Some((scope, tenant.resource(view)?))),
        );
        if let Some(app) = app {
            // A shared source may serve this app in another org only.
            let scopes_of = |org| tenant.providers.scopes_of(&org, Some(&app));
            let scopes: Option<BTreeSet<Scope>> =
                among.0.map(|orgs| orgs.into_iter().flat_map(scopes_of).collect());
            found.retain(|(scope, view)| {
                view.apps.iter().any(|it| it == app.as_str())
                    && scopes.as_ref().is_none_or(|scopes| scopes.contains(scope))
            });
            found.truncate(filter.limit.map_or(usize::MAX, |limit| limit as usize));
        }
        Ok(found)
    }
}

impl AccountEngine {
    async fn status(&self, tenant: &Tenant, troubles: &[Trouble]) -> Result<AccountStatus> {
        let (key, orgs, part) = (&self.account.key, &tenant.orgs, self.part_of(&tenant.providers));
        let (scopes, pace, now) = (part.scopes(), self.pace().await?, self.now());
        let seconds = |period: std::time::Duration| period.as_secs_f64().round().max(1.0) as u64;
        Ok(AccountStatus {
            account: key.clone(),
            orgs: part.catalog.orgs.len() as u64,
            troubles: troubles
                .iter()
                .filter(|it| it.account == *key && it.is_of_snowflake())
                .map(|it| it.cause.clone())
                .collect(),
            backlog: self.store.backlog_size(now, orgs).await?,
            sweep: self.sweep(scopes.len() as u64, orgs).await?,
            budget: Budget {
                statements_today: if orgs.is_all() {
                    self.store.statements_sent(utc_day(now)).await?
                } else {
                    0
                },
                statements_per_day: self.settings.statements_per_day,
                pulse_seconds: seconds(pace.pulse),
                grants_seconds: pace.groups.map(seconds),
                sweep_seconds: seconds(pace.sweep),
            },
            findings_partial: self.reads_every_principal(&*self.platform().await?).await? == Some(false),
            frozen: self.frozen().await?,
        })
    }

    async fn blindness(&self) -> Result<Option<Trouble>> {
        let is_blind = self.rights().await?.is_some_and(|rights| rights.is_blind())
            && self.lost_rights().await?.is_empty();
        let message = format!(
            "Snowflake shows role {} no role, table or grant, so the engine cannot see a recreated role, a rebuilt table or a cross-org grant. \
             The privileges of `evergrant setup-sql --observe-only` would let it, with no right to write.",
            self.account.settings.role
        );
        Ok(is_blind.then(|| Trouble {
            account: self.account.key.clone(),
            cause: "cannot_see".into(),
            message,
            scopes: Vec::new(),
        }))
    }

    /// An `observe` that is under way is shown in the sweep's place.
    async fn sweep(&self, scopes: u64, orgs: &Orgs) -> Result<Sweep> {
        let is_starting = self.store.is_queued_for(&Job::SweepStart, Reason::Observe).await?;
        let left = match self.store.scopes_queued_for(Reason::Observe, orgs).await? {
            _ if is_starting => scopes,
            0 => self.store.scopes_queued_for(Reason::Sweep, orgs).await?,
            left => left,
        };
        let started_at = self.note::<Cycle>(SWEEP).await?.map(|cycle| cycle.started_at);
        Ok(Sweep { started_at, done: scopes.saturating_sub(left), total: scopes })
    }
}
