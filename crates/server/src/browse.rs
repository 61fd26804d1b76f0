//! The routes that the console's pages read.

use axum::Json;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use evergrant_engine::Engine;
use evergrant_model::view::Permission::*;
use evergrant_model::view::{
    Cost, Dependency, FailureGroup, ResourcePage, Rollout, Run, ScheduleTimes, Search, SourceView, Tally,
    VariantView,
};
use utoipa_axum::routes;

use crate::failure::Failure;
use crate::input::{AppFilter, Body, CountFilter, Id, IdFilter, Nothing, OrgFilter, Params, ScheduleQuery};
use crate::routes::{Caller, Reply};
use crate::rules::{Routes, all_orgs, own_orgs};

pub(crate) fn routes() -> Routes {
    Routes::default()
        .route(routes!(page), own_orgs(Read))
        .route(routes!(csv), own_orgs(Read))
        .route(routes!(counts), own_orgs(Read))
        .route(routes!(dependencies), own_orgs(Read))
        .route(routes!(cost), all_orgs(Read))
        .route(routes!(variants), own_orgs(SeeRuns))
        .route(routes!(failures), own_orgs(Read))
        .route(routes!(rerun_failures), own_orgs(Operate))
        .route(routes!(sources), own_orgs(Read))
        .route(routes!(rollouts), all_orgs(Read))
        .route(routes!(schedule_times), own_orgs(Read))
}

/// One page of the matching resources, each with who last changed it.
#[utoipa::path(get, path = "/resources/page", params(Search), responses((status = OK, body = ResourcePage)))]
async fn page(engine: State<Engine>, access: Caller, Params(search): Params<Search>) -> Reply<ResourcePage> {
    Ok(Json(engine.resource_page(&access, &search).await?))
}

/// All matching resources, for a spreadsheet.
#[utoipa::path(get, path = "/resources/csv", params(Search), responses((status = OK, body = String, content_type = "text/csv")))]
async fn csv(
    engine: State<Engine>,
    access: Caller,
    Params(search): Params<Search>,
) -> Result<impl IntoResponse, Failure> {
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8"),
        (header::CONTENT_DISPOSITION, "attachment; filename=\"resources.csv\""),
    ];
    Ok((headers, crate::csv::resources(&engine.search(&access, &search).await?)))
}

/// The matching resources, counted by kind and by org.
#[utoipa::path(get, path = "/resources/counts", params(CountFilter), responses((status = OK, body = Tally)))]
async fn counts(engine: State<Engine>, access: Caller, Params(filter): Params<CountFilter>) -> Reply<Tally> {
    let CountFilter { org, app, impact } = filter;
    Ok(Json(engine.tally(&access, &Search { org, app, impact, ..Search::default() }).await?))
}

/// A resource, then all that it rests on.
#[utoipa::path(get, path = "/resources/dependencies", params(IdFilter), responses((status = OK, body = Vec<Dependency>)))]
async fn dependencies(
    engine: State<Engine>,
    access: Caller,
    Params(filter): Params<IdFilter>,
) -> Reply<Vec<Dependency>> {
    Ok(Json(engine.dependencies(&access, &filter.id).await?))
}

/// What is under way, and what a sync or an observe of everything would send.
#[utoipa::path(get, path = "/cost", responses((status = OK, body = Cost)))]
async fn cost(engine: State<Engine>, access: Caller, _: Params<Nothing>) -> Reply<Cost> {
    Ok(Json(engine.cost(&access).await?))
}

/// The variants, each with its schedule, its sources and its last success.
#[utoipa::path(get, path = "/variants", params(OrgFilter), responses((status = OK, body = Vec<VariantView>)))]
async fn variants(
    engine: State<Engine>,
    access: Caller,
    Params(filter): Params<OrgFilter>,
) -> Reply<Vec<VariantView>> {
    Ok(Json(engine.variants(&access, &filter.into()).await?))
}

/// The variants whose last run failed, grouped by cause.
#[utoipa::path(get, path = "/failures", params(AppFilter), responses((status = OK, body = Vec<FailureGroup>)))]
async fn failures(
    engine: State<Engine>,
    access: Caller,
    Params(filter): Params<AppFilter>,
) -> Reply<Vec<FailureGroup>> {
    Ok(Json(engine.failures(&access, &filter.into()).await?))
}

/// Runs each variant of one group of failures again.
#[utoipa::path(post, path = "/failures/{id}/rerun", params(("id" = String, Path)), request_body = AppFilter, responses((status = OK, body = Vec<Run>)))]
async fn rerun_failures(
    engine: State<Engine>,
    access: Caller,
    Id(id): Id,
    Body(filter): Body<AppFilter>,
) -> Reply<Vec<Run>> {
    Ok(Json(engine.rerun_group(&access, &id, &filter.into()).await?))
}

/// The sources, each with its three layers, the orgs that should hold it, and its freshness.
#[utoipa::path(get, path = "/sources", params(OrgFilter), responses((status = OK, body = Vec<SourceView>)))]
async fn sources(
    engine: State<Engine>,
    access: Caller,
    Params(filter): Params<OrgFilter>,
) -> Reply<Vec<SourceView>> {
    Ok(Json(engine.sources(&access, &filter.into()).await?))
}

/// The latest rollout of each app that has had one.
#[utoipa::path(get, path = "/rollouts", responses((status = OK, body = Vec<Rollout>)))]
async fn rollouts(engine: State<Engine>, access: Caller, _: Params<Nothing>) -> Reply<Vec<Rollout>> {
    Ok(Json(engine.rollouts(&access).await?))
}

/// The next times of a schedule, or why it is none.
#[utoipa::path(get, path = "/schedules/times", params(ScheduleQuery), responses((status = OK, body = ScheduleTimes)))]
async fn schedule_times(
    engine: State<Engine>,
    access: Caller,
    Params(query): Params<ScheduleQuery>,
) -> Reply<ScheduleTimes> {
    Ok(Json(engine.schedule_times(&access, &query.schedule, query.timezone.as_deref())?))
}
