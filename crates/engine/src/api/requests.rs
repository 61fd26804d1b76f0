//! A person's requests to sync, retry and observe.

use std::collections::{BTreeMap, BTreeSet};

use evergrant_api::{Cost, Filter, Orgs, Queued, ResourceView, RetryRequest, Search};
use evergrant_catalog::Rejection;
use evergrant_core::{Hold, Key, ResourceId, Scope, State, shell_word};
use evergrant_reconcile::{Command, InventoryQuery, Scopes, not_written};
use evergrant_snowflake::{Query, Spec};
use evergrant_store::{Accepted, Criteria, Job, Lane, QueueClass, Reason, Request};

use crate::{Access, Engine, Error, Result, access::key, account_engine::AccountEngine, jobs::groups::Known};

/// The listings of objects that one org, and one source, takes when it is read alone.
const WIDE_READS: (u64, u64) = (6, 2);
/// Read together, many scopes share listings of the whole account, and take no more than about this.
const WIDE_READS_TOGETHER: u64 = 60;

fn together(one: Queued, other: Queued) -> Queued {
    Queued {
        scopes: one.scopes + other.scopes,
        resources: one.resources + other.resources,
        merged: one.merged || other.merged,
        ahead: one.ahead.max(other.ahead),
        warnings: [one.warnings, other.warnings].concat(),
    }
}

impl Engine {
    pub async fn cost(&self, _: &Access) -> Result<Cost> {
        let mut all = Cost {
            open_runs: self.store.count_installs_with_open_runs().await?,
            scopes: 0,
            observe_statements: 0,
            sync_statements: 0,
            backlog: 0,
            observing: false,
        };
        for account in self.each_account() {
            let its = account.cost().await?;
            all.scopes += its.scopes;
            all.observe_statements += its.observe_statements;
            all.sync_statements += its.sync_statements;
            all.backlog += its.backlog;
            all.observing |= its.observing;
        }
        Ok(all)
    }

    pub async fn sync(&self, access: &Access, filter: &Filter) -> Result<Queued> {
        let platform = self.view(access).await?.providers;
        if let Some(org) = self.known_org(access, filter).await? {
            let account = self.in_account_of(&org).await?;
            return account.reread(access, account.part_of(&platform).scopes_of(&org, None)).await;
        }
        let mut all = Queued::default();
        for account in self.each_account() {
            // A sync of everything goes beside the sweep, so that it holds up nothing that is asked for one org.
            let (class, scopes) = match access.orgs.is_all() {
                true => (QueueClass::Background, account.all_scopes().await?),
                false => (QueueClass::Foreground, account.part_of(&platform).scopes().into_iter().collect()),
            };
            all = together(all, account.request_sync(class, access, scopes, Accepted::default()).await?);
        }
        Ok(all)
    }

    /// A lock is undone only for a resource that the request names.
    pub async fn retry(&self, access: &Access, request: &RetryRequest) -> Result<Queued> {
        let RetryRequest { org, app, id, impact, kind, unlock } = request.clone();
        let filter = Filter { org, app, id, ..Filter::default() };
        self.known_org(access, &filter).await?;
        let tenant = self.view(access).await?;
        if let Some(app) = &filter.app {
            tenant.providers.catalog.find_app(&key("app", app)?)?;
        }
        if let Some(id) = &filter.id
            && self.select(access, &Filter { id: Some(id.clone()), ..Filter::default() }).await?.is_empty()
        {
            return Err(Error::NotFound(format!("there is no resource `{id}`; `resources` lists the ids")));
        }
        // The criteria of a page of resources, so that a retry covers exactly the rows that one shows.
        let Filter { org, app, id, .. } = filter.clone();
        let search = Search { org, app, impact, kind, state: Some(State::Failed), ..Search::default() };
        let criteria = Criteria { ids: id.map(|id| vec![id]), ..self.criteria(access, &search).await? };
        let failed = self.store.resources(&criteria, None, self.green_since().await?).await?;
        let failed = Vec::from_iter(
            failed.into_iter().filter_map(|(scope, red)| Some((scope, tenant.resource(red)?))),
        );
        let names = |red: &ResourceView, name: &str| {
            red.held_by == Some(Hold::Lock) && red.name.eq_ignore_ascii_case(name.trim())
        };
        if let Some(name) = unlock.iter().find(|name| !failed.iter().any(|(_, red)| names(red, name))) {
            return Err(Error::NotFound(format!(
                "unlock: nothing that matches is locked under the name `{name}`"
            )));
        }
        let mut all = Queued::default();
        for account in self.each_account() {
            let own = failed.iter().filter(|(_, red)| red.account == account.account.key).cloned().collect();
            let is_named =
                |red: &ResourceView| filter.id.is_some() || unlock.iter().any(|name| names(red, name));
            all = together(all, account.retry(access, own, is_named).await?);
        }
        Ok(all)
    }

    /// Scopes that an earlier `observe` has yet to reach are read once, for both.
    pub async fn observe(&self, _: &Access) -> Result<Queued> {
        let merged = !self.store.queued_for(Reason::Observe).await?.is_empty();
        let mut scopes = 0;
        for account in self.each_account() {
            account.queue(&[Request::new(Job::SweepStart, Reason::Observe, self.now())]).await?;
            scopes += account.all_scopes().await?.len() as u64;
        }
        Ok(Queued { scopes, merged, ..Queued::default() })
    }

    async fn known_org(&self, access: &Access, filter: &Filter) -> Result<Option<Key>> {
        match filter.org.as_deref().map(|org| key("org", org)).transpose()? {
            Some(org)
                if !access.orgs.has(org.as_str())
                    || !self
                        .in_account_of(&org)
                        .await?
                        .all_scopes()
                        .await?
                        .contains(&Scope::Org(org.clone())) =>
            {
                let platform = self.view(access).await?.providers;
                Err(Rejection::unknown("the catalog has no org", &org, platform.catalog.orgs.keys()).into())
            }
            org => Ok(org),
        }
    }
}

impl AccountEngine {
    async fn cost(&self) -> Result<Cost> {
        let scopes = self.all_scopes().await?;
        let uses = self.store.uses::<Query>(&self.account.id, None).await?;
        let narrow = uses.keys().filter(|query| !query.is_shared()).count() as u64;
        let is_confirmed = |query: &&Query| {
            !query.is_shared() && query.may_be_confirmed() && !matches!(query, Query::Privileges(_))
        };
        let has_groups = !Known::load(self).await?.groups.is_empty();
        let confirmed = uses.keys().filter(|it| has_groups && is_confirmed(it)).count() as u64;
        let wide = |scope: &Scope| if matches!(scope, Scope::Org(_)) { WIDE_READS.0 } else { WIDE_READS.1 };
        let wide: u64 = scopes.iter().map(wide).sum();
        Ok(Cost {
            scopes: scopes.len() as u64,
            observe_statements: narrow - confirmed + wide.min(WIDE_READS_TOGETHER),
            sync_statements: narrow + wide,
            backlog: self.store.backlog_size(self.now(), &Orgs::ALL).await?,
            observing: !self.store.queued_for(Reason::Observe).await?.is_empty(),
            open_runs: 0,
        })
    }

    async fn retry(
        &self,
        access: &Access,
        failed: Vec<(Scope, ResourceView)>,
        is_named: impl Fn(&ResourceView) -> bool,
    ) -> Result<Queued> {
        let (mut retries, mut accepted, mut warnings) =
            (BTreeMap::<Scope, Vec<ResourceId>>::new(), Accepted::default(), Vec::new());
        for (scope, red) in failed {
            if red.held_by == Some(Hold::Lock) {
                if !is_named(&red) {
                    let ResourceView { kind, name, .. } = red;
                    let command = format!("evergrant retry --unlock {}", shell_word(&name));
                    warnings.push(format!("{kind} {name} stays as someone left it; `{command}` undoes that"));
                    continue;
                }
                accepted.add(&scope, &<Command>::Unlock(vec![red.id.clone().into()]));
            }
            retries.entry(scope).or_default().push(red.id.into());
        }
        let (scopes, resources) =
            (retries.keys().cloned().collect(), retries.values().map(Vec::len).sum::<usize>() as u64);
        retries.into_iter().for_each(|(scope, ids)| accepted.add(&scope, &<Command>::Retry(ids)));
        let queued = self.request_sync(QueueClass::Foreground, access, scopes, accepted).await?;
        Ok(Queued { resources, warnings: [warnings, queued.warnings].concat(), ..queued })
    }

    /// Has these scopes read afresh.
    pub(super) async fn reread(&self, access: &Access, scopes: BTreeSet<Scope>) -> Result<Queued> {
        self.request_sync(QueueClass::Foreground, access, scopes, Accepted::default()).await
    }

    /// Stores a command for each of these scopes, with the request that has it carried out on fresh reads.
    pub(super) async fn command(
        &self,
        scopes: impl IntoIterator<Item = Scope>,
        command: &Command<Spec>,
        mut accepted: Accepted,
    ) -> Result<()> {
        for scope in scopes {
            accepted.add(&scope, command);
            accepted.requests.push(Request::new(Job::Sync(scope), Reason::Person, self.now()).reading_all());
        }
        self.store.accept(self.current().await?.0, &accepted).await?;
        self.work_queued.notify_one();
        Ok(())
    }

    async fn request_sync(
        &self,
        class: QueueClass,
        access: &Access,
        scopes: BTreeSet<Scope>,
        mut accepted: Accepted,
    ) -> Result<Queued> {
        let ((revision, platform), now) = (self.current().await?, self.now());
        let ours: BTreeSet<Job> = scopes.iter().cloned().map(Job::Sync).collect();
        let merged = self.store.backlog(now).await?.iter().any(|(job, _)| ours.contains(job));
        let warnings =
            Vec::from_iter(not_written(&*platform, scopes.iter().filter(|it| **it != Scope::Account)));
        for job in &ours {
            let mut request = Request::new(job.clone(), Reason::Person, now).reading_all().urgent();
            request.details.class = class;
            accepted.requests.push(request);
        }
        self.store.accept(revision, &accepted).await?;
        let backlog = self.store.backlog(now).await?;
        self.work_queued.notify_one();
        let last = backlog.iter().rposition(|(job, _)| ours.contains(job)).unwrap_or_default();
        let ahead =
            backlog[..last].iter().filter(|(job, lane)| *lane == Lane::Sync && !ours.contains(job)).count();
        let ahead = if access.orgs.is_all() { ahead as u64 } else { 0 };
        Ok(Queued { scopes: ours.len() as u64, resources: 0, merged, ahead, warnings })
    }
}
