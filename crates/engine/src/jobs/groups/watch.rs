//! The pulse's reading of the group roles. It only names suspects, whose scopes then read them role by role.

use std::collections::{BTreeMap, BTreeSet};

use evergrant_core::{Ident, Obstacle, digest_of};
use evergrant_snowflake::{
    Answer, Query,
    groups::{GroupRow, GroupSize, Hierarchy, top_roles},
};
use evergrant_store::{Job, Reason, Request};
use futures::{StreamExt, stream};
use jiff::Timestamp;

use super::known::stored_groups;
use crate::{Result, account_engine::AccountEngine, job_context::JobContext, notes::GROUP_SIZES};

/// Each listing may have 10,000 rows, so this bounds the memory.
pub(super) const AT_ONCE: usize = 4;
/// What a listing that was cut off is taken to have.
const CUT_OFF_ROWS: usize = 13_000;

/// Lists `count` groups, from the one at the place `first`. Returns how many groups there are.
pub(in crate::jobs) async fn watch(context: &JobContext, first: u64, count: u64) -> Result<u64> {
    let (engine, groups) = (&context.engine, stored_groups(&context.engine).await?);
    let before: BTreeMap<Ident, GroupSize> = engine.note(GROUP_SIZES).await?.unwrap_or_default();
    let mut sizes = before.clone();
    sizes.retain(|name, _| groups.iter().any(|it| it.name == *name));
    let due = groups
        .iter()
        .cycle()
        .skip(first as usize % groups.len().max(1))
        .take(groups.len().min(count as usize));
    let list = async |group: GroupRow| {
        (engine.now(), context.connectors.snowflake.reader.hierarchy(&group.name).await, group)
    };
    let mut listed = stream::iter(Vec::from_iter(due.cloned().map(list))).buffer_unordered(AT_ONCE);
    while let Some((began, found, GroupRow { name, members, .. })) = listed.next().await {
        let rows = match found {
            Ok(hierarchy) => {
                wake_suspects(context, &hierarchy, began).await?;
                hierarchy.rows()
            }
            Err(failure) if failure.cause == Obstacle::CutOff => CUT_OFF_ROWS,
            Err(failure) if failure.is_outage() => break,
            Err(failure) => {
                tracing::warn!(%failure, "a group role cannot be listed, so its grants are left to the sweep");
                continue;
            }
        };
        sizes.insert(name, GroupSize { members, rows });
    }
    if sizes != before {
        engine.set_note(GROUP_SIZES, &sizes).await?;
    }
    Ok(groups.len() as u64)
}

/// Asks for a turn of the group roles' job if their counts, as the pulse has just stored them, do not add up.
pub(in crate::jobs) async fn request_regrouping(engine: &AccountEngine) -> Result<()> {
    let (platform, groups) = (engine.platform().await?, stored_groups(engine).await?);
    let sizes: BTreeMap<Ident, GroupSize> = engine.note(GROUP_SIZES).await?.unwrap_or_default();
    let (top, members) = (top_roles(&platform), groups.iter().map(|it| it.members).sum());
    let wanted = top.values().filter(|scope| platform.may_write(scope)).count();
    let is_unfit = |it: &GroupRow| it.members == 0 || sizes.get(&it.name).is_some_and(GroupSize::is_overfull);
    if (wanted..=top.len()).contains(&members) && !groups.iter().any(is_unfit) {
        return Ok(());
    }
    engine.queue(&[Request::new(Job::Groups, Reason::Timer, engine.now())]).await
}

async fn wake_suspects(context: &JobContext, hierarchy: &Hierarchy, began: Timestamp) -> Result<()> {
    let (engine, provider) = (&context.engine, &context.engine.account.id);
    let queries = Vec::from_iter(hierarchy.roles().map(|(role, _)| Query::GrantsTo(role.clone())));
    let stored = engine.store.listings(provider, &queries).await?;
    let (mut known, mut suspects) = (engine.account.differences.lock().await, BTreeSet::new());
    for ((role, rows), query) in hierarchy.roles().zip(queries) {
        let Some(listing) = stored.get(&query).filter(|it| !it.is_invalidated && it.read_at <= began) else {
            continue;
        };
        if matches!(&listing.answer, Answer::Grants(earlier) if earlier == rows) {
            known.remove(role);
            continue;
        }
        // On an account where the two statements always disagree about a role, that costs one read and not one a minute.
        let difference = digest_of(&(&listing.answer, rows));
        if known.insert(role.clone(), difference.clone()) != Some(difference) {
            suspects.insert(query);
        }
    }
    wake_users(context, &suspects).await
}

/// Has the scopes that rely on these listings read them again, at once.
pub(super) async fn wake_users(context: &JobContext, suspects: &BTreeSet<Query>) -> Result<()> {
    if suspects.is_empty() {
        return Ok(());
    }
    let (engine, provider) = (&context.engine, &context.engine.account.id);
    engine.store.invalidate(context.lease(), provider, suspects, engine.now()).await?;
    engine.wake(engine.store.users_of(provider, suspects).await?).await
}
