//! The routes of states and events, and of asking the engine to look again.

use axum::{Json, extract::State};
use evergrant_api::{
    Attention, Cost, FreezeRequest, Frozen, Permission::*, Progress, Queued, RetryRequest, Status,
};
use evergrant_core::Event;
use evergrant_engine::Engine;
use utoipa_axum::routes;

use super::{Caller, Reply};
use crate::{
    input::{Body, EventFilter, InAccount, Nothing, OrgFilter, Params, ProgressFilter},
    router::Routes,
    rules::{all_orgs, own_orgs},
};

pub(super) fn routes() -> Routes {
    Routes::default()
        .route(routes!(status), own_orgs(Read))
        .route(routes!(accounts), own_orgs(Read))
        .route(routes!(attention), own_orgs(Read))
        .route(routes!(progress), own_orgs(Read))
        .route(routes!(events), own_orgs(Read))
        .route(routes!(cost), all_orgs(Read))
        .route(routes!(sync), own_orgs(Operate))
        .route(routes!(retry), own_orgs(Operate))
        .route(routes!(observe), all_orgs(Operate))
        .route(routes!(freeze), all_orgs(Operate))
        .route(routes!(unfreeze), all_orgs(Operate))
}

/// Counts per org, what holds the engine up, and how far the sweep has come.
#[utoipa::path(get, path = "/status", responses((status = OK, body = Status)))]
async fn status(engine: State<Engine>, access: Caller, _: Params<Nothing>) -> Reply<Status> {
    Ok(Json(engine.status(&access).await?))
}

/// Whose data is exposed, whose dashboards are down or stale, and what waits for a person.
#[utoipa::path(get, path = "/attention", responses((status = OK, body = Attention)))]
async fn attention(engine: State<Engine>, access: Caller, _: Params<Nothing>) -> Reply<Attention> {
    Ok(Json(engine.attention(&access).await?))
}

/// The names of the Snowflake accounts. A key for some orgs gets those of its orgs.
#[utoipa::path(get, path = "/accounts", responses((status = OK, body = Vec<String>)))]
async fn accounts(engine: State<Engine>, access: Caller, _: Params<Nothing>) -> Reply<Vec<String>> {
    Ok(Json(engine.account_names(&access).await?))
}

/// Whether the engine has anything left that it can do, for one org, for one account or for all.
#[utoipa::path(get, path = "/progress", params(ProgressFilter), responses((status = OK, body = Progress)))]
async fn progress(
    engine: State<Engine>,
    access: Caller,
    Params(filter): Params<ProgressFilter>,
) -> Reply<Progress> {
    Ok(Json(engine.progress(&access, &filter.into()).await?))
}

/// Drifts and repairs, newest first. Each word of `q` must be in the name, the outcome, or who did it and how.
#[utoipa::path(get, path = "/events", params(EventFilter), responses((status = OK, body = Vec<Event>)))]
async fn events(
    engine: State<Engine>,
    access: Caller,
    Params(filter): Params<EventFilter>,
) -> Reply<Vec<Event>> {
    Ok(Json(engine.events(&access, &filter.into()).await?))
}

/// What is under way, and what a sync or an observe of everything would send.
#[utoipa::path(get, path = "/cost", responses((status = OK, body = Cost)))]
async fn cost(engine: State<Engine>, access: Caller, _: Params<Nothing>) -> Reply<Cost> {
    Ok(Json(engine.cost(&access).await?))
}

/// Queues one org, or all, to be read and repaired.
#[utoipa::path(post, path = "/sync", request_body = OrgFilter, responses((status = OK, body = Queued)))]
async fn sync(engine: State<Engine>, access: Caller, Body(filter): Body<OrgFilter>) -> Reply<Queued> {
    Ok(Json(engine.sync(&access, &filter.into()).await?))
}

/// Queues the matching failed resources again. A person's lock is undone only if the request names it.
#[utoipa::path(post, path = "/retry", request_body = RetryRequest, responses((status = OK, body = Queued)))]
async fn retry(engine: State<Engine>, access: Caller, Body(request): Body<RetryRequest>) -> Reply<Queued> {
    Ok(Json(engine.retry(&access, &request).await?))
}

/// Rereads everything now, at full speed.
#[utoipa::path(post, path = "/observe", responses((status = OK, body = Queued)))]
async fn observe(engine: State<Engine>, access: Caller, _: Body<Nothing>) -> Reply<Queued> {
    Ok(Json(engine.observe(&access).await?))
}

/// Stops every write and every new run, in all accounts or in one, on all replicas.
#[utoipa::path(post, path = "/freeze", request_body = FreezeRequest, responses((status = OK, body = Frozen)))]
async fn freeze(engine: State<Engine>, access: Caller, Body(request): Body<FreezeRequest>) -> Reply<Frozen> {
    Ok(Json(engine.freeze(&access, request).await?))
}

/// Lets the engine write again.
#[utoipa::path(post, path = "/unfreeze", request_body = InAccount, responses((status = OK, body = Frozen)))]
async fn unfreeze(engine: State<Engine>, access: Caller, Body(request): Body<InAccount>) -> Reply<Frozen> {
    Ok(Json(engine.unfreeze(&access, request.account.as_deref()).await?))
}
