//! Adopting orgs, and releasing them.

use std::collections::BTreeSet;

use evergrant_api::{AdoptRequest, Adoption, Edit, Queued, ReleaseRequest};
use evergrant_catalog::{ProxyMode, Source};
use evergrant_core::{Key, Mode, ResourceId, Scope};
use evergrant_reconcile::{Command, Lifecycle};
use evergrant_sqlapi::Priority;
use serde_json::{Map, json};

use super::plan::plan_step;
use crate::{
    Access, Engine, Error, Result,
    access::key,
    account_engine::AccountEngine,
    connectors::{Connectors, SnowflakeConnector},
    views,
};

impl Engine {
    /// Without `yes`, it only says what it would do.
    pub async fn adopt(&self, access: &Access, request: &AdoptRequest) -> Result<Adoption> {
        let (revision, platform) = self.current().await?;
        let account = match (&request.account, request.orgs.first()) {
            (None, Some(org)) => self.in_account_of(&key("org", org)?).await?,
            (None, None) if platform.catalog.accounts().len() > 1 => {
                return Err(Error::BadRequest("account: name one; each account is adopted by itself".into()));
            }
            (None, None) => {
                self.in_account(&platform.catalog.accounts().pop_first().cloned().unwrap_or_default())?
            }
            (name, _) => self.in_named(name.as_deref())?,
        };
        let part = account.part_of(&platform);
        let catalog = &part.catalog;
        let orgs: BTreeSet<Key> = match (request.all, request.orgs.is_empty()) {
            (true, true) => catalog.orgs.keys().cloned().collect(),
            (false, false) => request.orgs.iter().map(|org| key("org", org)).collect::<Result<_>>()?,
            _ => return Err(Error::BadRequest("give either `orgs` or `all`".into())),
        };
        for org in &orgs {
            let its = &platform.catalog.find_org(org)?.account;
            if *its != account.account.key {
                return Err(Error::BadRequest(format!(
                    "orgs: {org} is in account {its}; each account is adopted by itself"
                )));
            }
        }
        let watched = catalog.sources.iter().filter(|(table, source)| {
            // A source has one `proxy` for all accounts, so one that another account reads stays watched.
            let needs = part.needs(table).len();
            request.all
                && source.proxy == ProxyMode::Watched
                && needs > 0
                && needs == platform.needs(table).len()
        });
        let managed = watched.map(|(table, source)| {
            // A managed proxy gets the prefix, and this one keeps its name.
            let (role, usual) =
                (catalog.proxy_role(table, source), catalog.proxy_role(table, &Source::default()));
            (
                table.to_string(),
                json!({ "proxy": ProxyMode::Managed, "role": (role != usual).then_some(role) }),
            )
        });
        let proxies =
            Edit { patch: Some(json!({ "sources": Map::from_iter(managed) })), yes: true, ..Edit::default() };
        let after = account.part_of(&*self.edited(access, revision, &platform, &proxies).await?);

        let scopes: BTreeSet<Scope> = orgs.iter().flat_map(|org| after.scopes_of_runs(org, None)).collect();
        let (connectors, before) =
            (Connectors::new(&account, Priority::Sync), account.store.records(&scopes).await?);
        let plans = account
            .preview(&connectors, &connectors.snowflake, &after, scopes.clone(), |_| Some(Command::Adopt))
            .await;
        connectors.snowflake.tally();
        let (objects, takeover, repairs, held) = Default::default();
        let mut adoption = Adoption {
            orgs: orgs.iter().map(Key::to_string).collect(),
            objects,
            takeover,
            repairs,
            held,
            started: request.yes,
        };
        for (scope, plan) in plans? {
            let is_new =
                |id: &ResourceId| before[&scope].get(id).is_none_or(|record| !record.owner.is_managed());
            let taken = plan.ledger.iter().filter(|(id, entry)| {
                entry.record.owner.is_managed() && entry.spec.object().is_some() && is_new(id)
            });
            adoption.objects.extend(taken.map(|(id, _)| id.to_string()));
            for step in &plan.steps {
                if step.overrides_mode { &mut adoption.takeover } else { &mut adoption.repairs }
                    .push(plan_step::<SnowflakeConnector>(&account.account.key, step));
            }
            adoption.held.extend(plan.held().map(|it| views::held(&account.account.key, it)));
        }
        if request.yes {
            account.must_be_able_to_write().await?;
            self.apply(access, &Edit { parent: Some(revision), ..proxies }).await?;
            // Before the mode changes, or the engine would first find every name taken.
            account.command(scopes, &Command::Adopt, Default::default()).await?;
            self.set_mode(access, orgs.iter().filter(|_| request.repair), Mode::Repair).await?;
        }
        Ok(adoption)
    }

    pub async fn release(&self, access: &Access, request: &ReleaseRequest) -> Result<Queued> {
        let (org, platform) = (key("org", &request.org)?, self.platform().await?);
        let scopes = BTreeSet::from([Scope::Org(org.clone())]);
        let ledgers = self.store.records(&scopes).await?;
        if !ledgers
            .values()
            .flatten()
            .any(|(_, record)| record.owner.is_adopted() || record.lifecycle == Lifecycle::Releasing)
        {
            platform.catalog.find_org(&org)?;
            return Err(Error::Conflict(format!(
                "{org} is not adopted, so there is nobody to give it back to"
            )));
        }
        let account = self.in_account_of(&org).await?;
        account.must_be_able_to_write().await?;
        // An org that was removed in observe mode can still be given back.
        self.set_mode(access, platform.catalog.orgs.keys().filter(|it| **it == org), Mode::Observe).await?;
        account.command(scopes, &Command::Release, Default::default()).await?;
        Ok(Queued { scopes: 1, ..Queued::default() })
    }

    async fn set_mode(&self, access: &Access, orgs: impl Iterator<Item = &Key>, mode: Mode) -> Result<()> {
        let orgs: Map<_, _> = orgs.map(|org| (org.to_string(), json!({ "mode": mode }))).collect();
        self.apply(access, &Edit { patch: Some(json!({ "orgs": orgs })), ..Edit::default() }).await.map(drop)
    }
}

impl AccountEngine {
    async fn must_be_able_to_write(&self) -> Result<()> {
        self.must_be_writing().await?;
        let session = self.session(Priority::Sync);
        let rights = session.rights().await;
        self.tally(&session);
        if rights?.is_read_only() {
            return Err(Error::Conflict(
                "the engine's role may only observe; have an admin run what `evergrant setup-sql` prints"
                    .into(),
            ));
        }
        Ok(())
    }
}
