//! The sweep's reading of the group roles. It only confirms listings that were read role by role and have not changed.

use std::collections::{BTreeMap, BTreeSet};

use evergrant_core::{Ident, digest_of};
use evergrant_reconcile::InventoryQuery;
use evergrant_snowflake::{
    Answer, Grant, Grantee, Query,
    groups::{Hierarchy, confirms_holders},
};
use evergrant_store::ReadTicket;
use futures::{StreamExt, TryStreamExt, stream};

use super::{
    known::stored_groups,
    watch::{AT_ONCE, wake_users},
};
use crate::{Result, connectors::Batch, job_context::JobContext};

/// So many of each group's roles are also read by themselves. If one disagrees, the group confirms nothing.
const SAMPLED_ROLES: usize = 2;

struct Confirming<'a> {
    context: &'a JobContext,
    /// The listings that some scope relies on, and that may be confirmed.
    used: BTreeSet<Query>,
    ticket: ReadTicket,
}

#[derive(Default)]
struct Confirmed {
    listings: BTreeSet<Query>,
    memberships: BTreeSet<Grant>,
}

/// What became of the stored listings that a bulk read was compared with.
struct Compared {
    confirmed: BTreeSet<Query>,
    contradicted: BTreeSet<Query>,
}

/// `shared` is the read of the shared listings. Returns how many others need no statement of their own in this sweep.
pub(in crate::jobs) async fn confirm(
    context: &JobContext,
    used: impl Iterator<Item = Query>,
    shared: impl Future<Output = Result<Batch<Query>>>,
) -> Result<u64> {
    let (engine, groups) = (&context.engine, stored_groups(&context.engine).await?);
    if groups.is_empty() {
        return shared.await.map(|_| 0);
    }
    let used = BTreeSet::from_iter(used.filter(|it| it.may_be_confirmed() && !it.is_shared()));
    let ticket = engine.store.begin_read(&engine.account.id, &used).await?;
    let confirming = Confirming { context, used, ticket };
    let each = Vec::from_iter(groups.iter().map(|it| confirming.of_group(&it.name)));
    let (shared, mut all, of_groups) = tokio::try_join!(
        shared,
        confirming.of_users(),
        stream::iter(each).buffer_unordered(AT_ONCE).try_collect::<Vec<_>>()
    )?;
    for Confirmed { listings, memberships } in of_groups {
        all.listings.extend(listings);
        all.memberships.extend(memberships);
    }
    let roles = BTreeSet::from_iter(all.memberships.iter().filter_map(Grant::role));
    let holders = confirming.keep_those(roles.into_iter().cloned().map(Query::Holders), |query, stored| {
        let Query::Holders(role) = query else { return false };
        let row = shared.found.get(&Query::role(role));
        row.is_some_and(|row| confirms_holders(stored, row, &all.memberships, &engine.account.settings.role))
    });
    Ok((holders.await?.confirmed.len() + all.listings.len()) as u64)
}

impl Confirming<'_> {
    /// No bulk read shows a user's grants. They are read now, since they confirm who holds the orgs' roles.
    async fn of_users(&self) -> Result<Confirmed> {
        let users = self
            .used
            .iter()
            .filter(|it| matches!(it, Query::Privileges(Grantee::User(_))))
            .cloned()
            .collect();
        let (batch, ticket) = self.context.read(&self.context.connectors.snowflake, &users).await?;
        let batch = Batch { began: self.context.began, ..batch };
        self.context.keep(&ticket, &batch).await?;
        let rows = batch
            .found
            .values()
            .filter_map(|it| if let Answer::Grants(rows) = it { Some(rows) } else { None });
        let memberships =
            rows.flatten().map(|row| &row.grant).filter(|it| it.role().is_some()).cloned().collect();
        Ok(Confirmed { memberships, listings: batch.found.into_keys().collect() })
    }

    async fn of_group(&self, group: &Ident) -> Result<Confirmed> {
        let session = &self.context.connectors.snowflake.reader;
        let Ok((hierarchy, future)) =
            tokio::try_join!(session.hierarchy(group), session.future_hierarchy(group))
        else {
            return Ok(Confirmed::default());
        };
        let memberships = BTreeSet::from_iter(hierarchy.grants_to(&Grantee::Role(group.clone())).cloned());
        let future = memberships.iter().filter_map(Grant::role).map(|role| {
            (
                Query::FutureGrantsUnder(role.clone()),
                Answer::Grants(hierarchy.future_grants_under(role, &future)),
            )
        });
        let mut answers = BTreeMap::from_iter(future.chain(direct_answers(&hierarchy)));
        answers.retain(|query, _| self.used.contains(query));
        if !self.agrees_with_sample(&answers).await {
            tracing::warn!(%group, "a group role's listing disagrees with a role's own, so this sweep reads role by role");
            return Ok(Confirmed::default());
        }
        let Compared { confirmed, contradicted } =
            self.keep_those(answers.keys().cloned(), |query, stored| answers[query] == *stored).await?;
        // They were last confirmed a whole period ago, and their scopes' turns may be another period away.
        wake_users(self.context, &contradicted).await?;
        Ok(Confirmed { listings: confirmed, memberships })
    }

    async fn agrees_with_sample(&self, answers: &BTreeMap<Query, Answer>) -> bool {
        let mut queries = Vec::from_iter(answers.keys());
        queries.sort_by_cached_key(|query| digest_of(&(self.context.began, query)));
        let sample = queries.into_iter().take(SAMPLED_ROLES).cloned().collect();
        let found = self.context.connectors.snowflake.reader.read(&sample).await;
        found.iter().all(|(query, answer)| answer.as_ref().ok() == answers.get(query))
    }

    /// Gives the stored listings that still hold the time of the sweep's start.
    async fn keep_those(
        &self,
        queries: impl Iterator<Item = Query>,
        still_holds: impl Fn(&Query, &Answer) -> bool,
    ) -> Result<Compared> {
        let (engine, began) = (&self.context.engine, self.context.began);
        let queries = Vec::from_iter(queries.filter(|it| self.used.contains(it)));
        let mut stored = engine.store.listings(&engine.account.id, &queries).await?;
        stored.retain(|_, it| !it.is_invalidated && it.read_at <= began);
        let contradicted =
            stored.extract_if(.., |query, it| !still_holds(query, &it.answer)).map(|it| it.0).collect();
        let batch = Batch::new(began, stored.into_iter().map(|(query, it)| (query, Ok(it.answer))));
        self.context.keep(&self.ticket, &batch).await?;
        Ok(Compared { confirmed: batch.found.into_keys().collect(), contradicted })
    }
}

fn direct_answers(hierarchy: &Hierarchy) -> impl Iterator<Item = (Query, Answer)> {
    hierarchy.roles().map(|(role, rows)| (Query::GrantsTo(role.clone()), Answer::Grants(rows.clone())))
}
