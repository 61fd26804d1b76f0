//! One revision of the catalog, with the providers that plan for it. This is where a scope finds its provider.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Deref,
    sync::Arc,
};

use evergrant_api::ResourceView;
use evergrant_catalog::Platform;
use evergrant_core::{AccountKey, Key, Need, ResourceId, Scope, WritePolicy};
use evergrant_reconcile::{Difference, Provider, ResourceStatus, Scopes, changed_resources};
use evergrant_sigma::Sigma;
use evergrant_snowflake::{Snowflake, viewer_login};

use crate::{
    AccountSettings, Settings,
    views::{Viewable, resource_view},
};

/// For the whole catalog, or for one account's part of it.
#[derive(Debug)]
pub(crate) struct Providers {
    platform: Arc<Platform>,
    pub snowflake: Snowflake,
    /// It always has the whole catalog, since one Sigma organization serves all accounts.
    pub sigma: Option<Sigma>,
    extent: Extent,
}

#[derive(Debug)]
enum Extent {
    /// With a part for each account that the settings or the catalog have.
    Whole(BTreeMap<AccountKey, Arc<Providers>>),
    Account(AccountKey),
}

impl Deref for Providers {
    type Target = Platform;

    fn deref(&self) -> &Platform {
        &self.platform
    }
}

impl Providers {
    pub fn new(
        platform: Arc<Platform>,
        settings: &Settings,
        accounts: BTreeMap<&AccountKey, &AccountSettings>,
    ) -> Arc<Providers> {
        let sigma = settings
            .sigma
            .as_ref()
            .map(|it| Sigma::new(platform.clone(), it.organization.clone(), viewer_login));
        let with = |platform: Arc<Platform>, account: &AccountSettings, extent| {
            let snowflake = Snowflake::new(platform.clone(), settings.for_planning(account));
            Arc::new(Providers { snowflake, sigma: sigma.clone(), platform, extent })
        };
        let named = BTreeSet::from_iter(platform.catalog.accounts().into_iter().cloned());
        let mut accounts = accounts;
        named.iter().for_each(|key| _ = accounts.entry(key).or_insert(&settings.snowflake));
        let part = |(key, account): (&AccountKey, &AccountSettings)| {
            (key.clone(), with(platform.in_account(key), account, Extent::Account(key.clone())))
        };
        with(platform.clone(), &settings.snowflake, Extent::Whole(accounts.into_iter().map(part).collect()))
    }

    pub fn parts(&self) -> impl Iterator<Item = (&AccountKey, &Arc<Providers>)> {
        let parts = if let Extent::Whole(parts) = &self.extent { Some(parts) } else { None };
        parts.into_iter().flatten()
    }

    pub fn accounts(&self) -> impl Iterator<Item = &AccountKey> {
        self.parts().map(|(account, _)| account)
    }

    pub fn in_account(&self, account: &AccountKey) -> &Arc<Providers> {
        let part = self.parts().find(|(key, _)| *key == account);
        part.expect(
            "only the whole is asked for a part, and only for an account of the settings or the catalog",
        )
        .1
    }

    /// Of Sigma's scopes, an account has its own orgs'. The default account also has those that orgs share.
    fn has_dashboards_scope(&self, scope: &Scope) -> bool {
        match (&self.extent, scope.org()) {
            (Extent::Whole(_), _) => true,
            (Extent::Account(_), Some(org)) => self.catalog.orgs.contains_key(org),
            (Extent::Account(account), None) => account.is_default(),
        }
    }

    pub fn platform(&self) -> Arc<Platform> {
        self.platform.clone()
    }

    fn sigma_for(&self, scope: &Scope) -> Option<&Sigma> {
        self.sigma.as_ref().filter(|_| scope.is_of_dashboards())
    }

    fn provider_of(&self, scope: &Scope) -> &dyn Scopes {
        self.sigma_for(scope).map_or(&self.snowflake, |sigma| sigma)
    }

    /// It hides the platform's method of this name, which does not know the scopes that dashboards share.
    pub fn orgs_of(&self, scope: &Scope) -> BTreeSet<Key> {
        self.provider_of(scope).orgs_of(scope)
    }

    pub fn may_write(&self, scope: &Scope) -> bool {
        self.provider_of(scope).policy(scope).may_write()
    }

    /// The scopes that are an org's alone: one for each provider.
    pub fn own_scopes(&self, org: &Key) -> impl Iterator<Item = Scope> + use<> {
        [Scope::Org(org.clone())]
            .into_iter()
            .chain(self.sigma.as_ref().map(|_| Scope::Dashboards(org.clone())))
    }

    /// The scopes that an org, or one app of it, relies on.
    pub fn scopes_of(&self, org: &Key, app: Option<&Key>) -> BTreeSet<Scope> {
        let mut scopes = self.scopes_of_runs(org, app);
        let is_of_it = |need: &Need| need.org == *org && app.is_none_or(|app| need.app == *app);
        scopes.extend(self.shared_needs(&Scope::Dbt).iter().any(is_of_it).then_some(Scope::Dbt));
        scopes.extend(self.sigma.iter().flat_map(|sigma| sigma.scopes_of(org, app)));
        scopes
    }

    /// What an edit does in each account. No edit adds the first org to one that the settings lack, or removes the last.
    pub fn differences_from(&self, before: &Providers) -> BTreeMap<AccountKey, Difference> {
        let touched = self.touched_since(before).map(|mut scopes| {
            let sigmas = before.sigma.iter().chain(&self.sigma);
            scopes.extend(sigmas.flat_map(Sigma::shared_scopes).chain([Scope::Dbt]));
            scopes
        });
        let in_account = |(account, after): (&AccountKey, &Arc<Providers>)| {
            let parts = [before.in_account(account), after];
            let scopes = touched.clone().unwrap_or_else(|| parts.iter().flat_map(|it| it.scopes()).collect());
            let is_own = |scope: &Scope| {
                parts
                    .iter()
                    .any(|it| it.has(scope) && (!scope.is_of_dashboards() || it.has_dashboards_scope(scope)))
            };
            let (of_sigma, others): (Vec<_>, Vec<_>) =
                scopes.into_iter().filter(is_own).partition(Scope::is_of_dashboards);
            let found = Difference::default().with(&parts[0].snowflake, &after.snowflake, others);
            let found = match parts[0].sigma.as_ref().zip(after.sigma.as_ref()) {
                Some((before, after)) => found.with(before, after, of_sigma),
                None => found,
            };
            (account.clone(), found)
        };
        self.parts().map(in_account).collect()
    }

    pub fn resource_count(&self) -> u64 {
        fn count(provider: &impl Provider) -> usize {
            provider.scopes().iter().map(|scope| provider.resources(scope).len()).sum()
        }
        (self.parts().map(|(_, it)| count(&it.snowflake)).sum::<usize>()
            + self.sigma.as_ref().map_or(0, count)) as u64
    }

    /// A scope's new and altered resources, as they show until a worker has reached them.
    pub fn queued_since(&self, before: &Providers, account: &AccountKey, scope: &Scope) -> Vec<ResourceView> {
        fn views<P: Provider<Spec: Viewable>>(
            [before, after]: [&P; 2],
            account: &AccountKey,
            scope: &Scope,
        ) -> Vec<ResourceView> {
            let changed = changed_resources(before, after, scope).into_iter();
            changed.map(|resource| resource_view(account, scope, &ResourceStatus::queued(resource))).collect()
        }
        let [before, after] = [before, self].map(|it| it.in_account(account));
        match before.sigma_for(scope).zip(after.sigma_for(scope)) {
            Some((before, after)) => views([before, after], account, scope),
            None => views([&before.snowflake, &after.snowflake], account, scope),
        }
    }

    /// `id` and all that it rests on, each with those that it rests on directly.
    pub fn dependencies(&self, scope: &Scope, id: &str) -> BTreeMap<String, Vec<String>> {
        let mut direct: BTreeMap<ResourceId, Vec<ResourceId>> = match self.sigma_for(scope) {
            Some(sigma) => sigma.resources(scope).into_iter().map(|it| (it.id, it.after)).collect(),
            None => self.snowflake.dependencies(scope),
        };
        let (mut found, mut next) = (BTreeMap::new(), vec![id.to_owned()]);
        while let Some(id) = next.pop() {
            let Some(earlier) = direct.remove(&*id) else { continue };
            let earlier = Vec::from_iter(earlier.iter().map(ResourceId::to_string));
            next.extend(earlier.clone());
            found.insert(id, earlier);
        }
        found
    }
}

impl Scopes for Providers {
    fn scopes(&self) -> Vec<Scope> {
        self.snowflake
            .scopes()
            .into_iter()
            .chain(self.sigma.iter().flat_map(Sigma::scopes).filter(|it| self.has_dashboards_scope(it)))
            .collect()
    }

    fn has(&self, scope: &Scope) -> bool {
        self.provider_of(scope).has(scope)
    }

    fn orgs_of(&self, scope: &Scope) -> BTreeSet<Key> {
        self.provider_of(scope).orgs_of(scope)
    }

    fn policy(&self, scope: &Scope) -> WritePolicy {
        self.provider_of(scope).policy(scope)
    }

    fn suspended(&self, scope: &Scope) -> Vec<ResourceId> {
        self.provider_of(scope).suspended(scope)
    }
}
