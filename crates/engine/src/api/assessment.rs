//! What an edit would bring about, and what a person has to approve first. `plan` and `apply` both go by this.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use evergrant_api::{Filter, FormerOverride, large_removal, newly_shared};
use evergrant_catalog::{
    Catalog, FormerOverrides, all_dropped_settings, changes, former_overrides, lost_overrides,
    newly_reading_all_rows, orgs_with_other_installs, unsliced,
};
use evergrant_core::{AccountKey, Key};
use evergrant_reconcile::{Difference, Removals, Scopes, removals};

use crate::{Access, Engine, Error, Result, providers::Providers};

pub(super) struct Assessment {
    pub accounts: BTreeMap<AccountKey, Effect>,
    pub changes: Vec<String>,
    /// The reasons why it needs `yes`.
    pub approvals: Vec<String>,
    pub warnings: Vec<String>,
    /// As far as the key may know.
    pub counts: ResourceCounts,
    /// What is to be stored with it, by name.
    pub notes: BTreeMap<String, serde_json::Value>,
}

/// What it does in one account.
pub(super) struct Effect {
    pub difference: Difference,
    pub removals: Removals,
}

/// The resources that are added and removed, in all accounts.
fn added_and_removed(differences: &BTreeMap<AccountKey, Difference>) -> [u64; 2] {
    [differences.values().map(|it| it.added).sum(), differences.values().map(|it| it.removed).sum()]
}

pub(super) struct ResourceCounts {
    pub added: u64,
    pub removed: u64,
    pub left: u64,
}

fn note_name(org: &Key) -> String {
    format!("former-overrides:{org}")
}

impl Engine {
    pub(super) async fn assess(
        &self,
        access: &Access,
        before: &Arc<Providers>,
        after: &Arc<Providers>,
    ) -> Result<Assessment> {
        let pair = [before.clone(), after.clone()];
        let own = (!access.orgs.is_all())
            .then(|| pair.each_ref().map(|it| self.platform_of(access.orgs.part_of(&it.catalog), it)));
        let compare = move || {
            let [before, after] = &pair;
            let found = after.differences_from(before);
            let [old, new] = before.compared_with(&after.catalog);
            let (shown, seen) = match &own {
                Some([before, after]) => (added_and_removed(&after.differences_from(before)), before),
                None => (added_and_removed(&found), before),
            };
            let large = large_removal(&old, &new, shown[1], || seen.resource_count());
            (found, shown, Vec::from_iter(large), changes(&old, &new), [old, new])
        };
        let (found, [added, removed], mut approvals, changes, compared) =
            tokio::task::spawn_blocking(compare).await?;
        let (mut accounts, mut left) = (BTreeMap::new(), 0);
        for (account, difference) in found {
            let [before, after] = [before, after].map(|it| &**it.in_account(&account));
            // Only where the mode stands in the way does it matter what the engine has made.
            let observed = difference
                .dropped
                .keys()
                .filter(|scope| [before, after].iter().any(|it| !it.policy(scope).repairs()));
            let ledgers = self.store.in_account(&account).records(&observed.cloned().collect()).await?;
            let removals = removals(before, after, &difference, &ledgers);
            approvals.extend(removals.approvals.iter().cloned());
            left += removals.left;
            accounts.insert(account, Effect { difference, removals });
        }

        let [old, new] = &compared;
        let former = self.former_overrides_of(orgs_with_other_installs(old, new)).await?;
        let mut notes = BTreeMap::new();
        for (org, was) in &former {
            let is = former_overrides(old, new, org, was);
            notes.extend((is != *was).then(|| (note_name(org), serde_json::json!(is))));
        }
        let left = left.min(removed);
        Ok(Assessment {
            approvals: [approvals, reach_approvals([old, new], &after.catalog, &former)].concat(),
            warnings: [all_dropped_settings(old, new), newly_reading_all_rows(old, new)].concat(),
            counts: ResourceCounts { added, removed: removed - left, left },
            accounts,
            changes,
            notes,
        })
    }

    /// The reasons to ask first that concern which tables an org reads. Asking for a rollout or a rollback approves all others.
    pub(super) async fn reach_approvals(&self, before: &Catalog, after: &Catalog) -> Result<Vec<String>> {
        Ok(reach_approvals(
            [before, after],
            after,
            &self.former_overrides_of(orgs_with_other_installs(before, after)).await?,
        ))
    }

    async fn former_overrides_of(&self, orgs: BTreeSet<&Key>) -> Result<BTreeMap<Key, FormerOverrides>> {
        let mut stored = self.store.notes(&Vec::from_iter(orgs.iter().map(|org| note_name(org)))).await?;
        Ok(orgs
            .into_iter()
            .map(|org| (org.clone(), stored.remove(&note_name(org)).unwrap_or_default()))
            .collect())
    }

    /// Those whose tables the org may still read.
    pub async fn former_overrides(&self, access: &Access, filter: &Filter) -> Result<Vec<FormerOverride>> {
        let org =
            access.org(filter.org.as_deref())?.ok_or_else(|| Error::BadRequest("org: name one".into()))?;
        let platform = self.platform().await?;
        let mut found = Vec::new();
        for (app, tables) in self.former_overrides_of([&org].into()).await?.into_values().flatten() {
            let open = tables
                .iter()
                .filter(|(_, it)| platform.catalog.sources.contains_key(*it) && platform.may_read(&org, it));
            found.extend(open.map(|(alias, table)| FormerOverride {
                app: app.to_string(),
                alias: alias.to_string(),
                table: table.to_string(),
            }));
        }
        Ok(found)
    }
}

/// The pair may be excerpts, which lack the table of a former override. `whole` is all of the later catalog.
fn reach_approvals(
    [before, after]: [&Catalog; 2],
    whole: &Catalog,
    former: &BTreeMap<Key, FormerOverrides>,
) -> Vec<String> {
    let lost = former.iter().flat_map(|(org, former)| lost_overrides(whole, org, former));
    newly_shared(before, after).into_iter().chain(unsliced(before, after)).chain(lost).collect()
}
