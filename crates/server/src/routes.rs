//! The routes. Each hands its input to the engine; its doc comment is its OpenAPI description.

use axum::extract::State;
use axum::{Extension, Json, Router};
use evergrant_engine::{Access, Engine};
use evergrant_model::view::Permission::*;
use evergrant_model::view::{
    Applied, Edit, Event, Finding, Fix, Loaded, LoadedProgress, LoadedProgressRequest, LoadedRequest, Pause,
    PauseRequest, Plan, Progress, Queued, ResourceView, Run, RunRequest, Scheduled, Status,
};
use utoipa::OpenApi;
use utoipa::openapi::security::{HttpAuthScheme, HttpBuilder, SecurityScheme};
use utoipa::openapi::{ContentBuilder, Ref, ResponseBuilder};
use utoipa_axum::routes;

use crate::failure::Failure;
use crate::input::{
    AcceptRequest, Body, EventFilter, Id, Nothing, OrgFilter, Params, ResourceFilter, RetryFilter, RunFilter,
};
use crate::rules::{Routes, Ruled, all_orgs, operations, own_orgs};

pub(crate) type Reply<T> = Result<Json<T>, Failure>;
pub(crate) type Caller = Extension<Access>;

#[derive(OpenApi)]
#[openapi(
    info(title = "evergrant", description = "Keeps each customer org's Snowflake access true, and runs its data apps."),
    security(("api_key" = [])),
    components(schemas(Failure))
)]
struct Document;

pub(crate) fn api() -> (Router<Engine>, utoipa::openapi::OpenApi, Vec<Ruled>) {
    let routes = Routes::default()
        .merge(crate::keys::routes())
        .route(routes!(status), own_orgs(Read))
        .merge(crate::alerts::routes())
        .route(routes!(progress), own_orgs(Read))
        .route(routes!(resources), own_orgs(Read))
        .merge(crate::browse::routes())
        .route(routes!(plan), own_orgs(Read))
        .route(routes!(apply), own_orgs(EditVariants))
        .route(routes!(sync), own_orgs(Operate))
        .route(routes!(retry), own_orgs(Operate))
        .route(routes!(observe), all_orgs(Operate))
        .route(routes!(events), own_orgs(Read))
        .route(routes!(findings), own_orgs(Read))
        .merge(crate::life::routes())
        .route(routes!(accept), all_orgs(Administer))
        .route(routes!(fixes), own_orgs(Read))
        .merge(crate::diagnosis::routes())
        .merge(crate::dashboards::routes())
        .merge(crate::incidents::routes())
        .merge(crate::moving::routes())
        .route(routes!(runs), own_orgs(SeeRuns))
        .route(routes!(start_run), own_orgs(Operate))
        .route(routes!(run), own_orgs(SeeRuns))
        .route(routes!(cancel), own_orgs(Operate))
        .route(routes!(rerun), own_orgs(Operate))
        .route(routes!(schedules), own_orgs(Read))
        .route(routes!(pause), own_orgs(Operate))
        .route(routes!(resume), own_orgs(Operate))
        .route(routes!(sources_loaded), own_orgs(SourcesLoaded))
        .route(routes!(loaded_progress), own_orgs(SourcesLoaded).reading());
    let (router, mut document, ruled) = routes.finish(Document::openapi());
    describe_key_and_failures(&mut document);
    (router, document, ruled)
}

fn describe_key_and_failures(document: &mut utoipa::openapi::OpenApi) {
    let bearer = SecurityScheme::Http(HttpBuilder::new().scheme(HttpAuthScheme::Bearer).build());
    document.components.get_or_insert_default().add_security_scheme("api_key", bearer);
    let content = ContentBuilder::new().schema(Some(Ref::from_schema_name("Failure"))).build();
    let failure = ResponseBuilder::new()
        .description("The request failed.")
        .content("application/json", content)
        .build();
    for path in document.paths.paths.values_mut() {
        for operation in operations(path) {
            operation.responses.responses.insert("default".to_owned(), failure.clone().into());
        }
    }
}

/// Counts per org, what holds the engine up, and how far the sweep has come.
#[utoipa::path(get, path = "/status", responses((status = OK, body = Status)))]
async fn status(engine: State<Engine>, access: Caller, _: Params<Nothing>) -> Reply<Status> {
    Ok(Json(engine.status(&access).await?))
}

/// Whether the engine has anything left that it can do, for one org or for all.
#[utoipa::path(get, path = "/progress", params(OrgFilter), responses((status = OK, body = Progress)))]
async fn progress(
    engine: State<Engine>,
    access: Caller,
    Params(filter): Params<OrgFilter>,
) -> Reply<Progress> {
    Ok(Json(engine.progress(&access, &filter.into()).await?))
}

/// The matching resources, each with its state.
#[utoipa::path(get, path = "/resources", params(ResourceFilter), responses((status = OK, body = Vec<ResourceView>)))]
async fn resources(
    engine: State<Engine>,
    access: Caller,
    Params(filter): Params<ResourceFilter>,
) -> Reply<Vec<ResourceView>> {
    Ok(Json(engine.resources(&access, &filter.into()).await?))
}

/// What an edit would change in Snowflake. Writes nothing; an empty edit plans the stored catalog.
#[utoipa::path(post, path = "/plan", request_body = Edit, responses((status = OK, body = Plan)))]
async fn plan(engine: State<Engine>, access: Caller, Body(edit): Body<Edit>) -> Reply<Plan> {
    Ok(Json(engine.plan(&access, &edit).await?))
}

/// Stores an edit as a new revision and queues the work.
#[utoipa::path(post, path = "/apply", request_body = Edit, responses((status = OK, body = Applied)))]
async fn apply(engine: State<Engine>, access: Caller, Body(edit): Body<Edit>) -> Reply<Applied> {
    Ok(Json(engine.apply(&access, &edit).await?))
}

/// Queues one org, or all, to be read and repaired.
#[utoipa::path(post, path = "/sync", request_body = OrgFilter, responses((status = OK, body = Queued)))]
async fn sync(engine: State<Engine>, access: Caller, Body(filter): Body<OrgFilter>) -> Reply<Queued> {
    Ok(Json(engine.sync(&access, &filter.into()).await?))
}

/// Queues the matching failed resources again.
#[utoipa::path(post, path = "/retry", request_body = RetryFilter, responses((status = OK, body = Queued)))]
async fn retry(engine: State<Engine>, access: Caller, Body(filter): Body<RetryFilter>) -> Reply<Queued> {
    Ok(Json(engine.retry(&access, &filter.into()).await?))
}

/// Rereads everything now, at full speed.
#[utoipa::path(post, path = "/observe", responses((status = OK, body = Queued)))]
async fn observe(engine: State<Engine>, access: Caller, _: Body<Nothing>) -> Reply<Queued> {
    Ok(Json(engine.observe(&access).await?))
}

/// Drifts and repairs, newest first.
#[utoipa::path(get, path = "/events", params(EventFilter), responses((status = OK, body = Vec<Event>)))]
async fn events(
    engine: State<Engine>,
    access: Caller,
    Params(filter): Params<EventFilter>,
) -> Reply<Vec<Event>> {
    Ok(Json(engine.events(&access, &filter.into()).await?))
}

/// What exists or happens that the catalog does not ask for.
#[utoipa::path(get, path = "/findings", params(OrgFilter), responses((status = OK, body = Vec<Finding>)))]
async fn findings(
    engine: State<Engine>,
    access: Caller,
    Params(filter): Params<OrgFilter>,
) -> Reply<Vec<Finding>> {
    Ok(Json(engine.findings(&access, &filter.into()).await?))
}

/// Accepts a finding, which lets a repair that it held back go ahead.
#[utoipa::path(post, path = "/findings/{id}/accept", params(("id" = String, Path)), request_body = AcceptRequest, responses((status = OK, body = Finding)))]
async fn accept(
    engine: State<Engine>,
    access: Caller,
    Id(id): Id,
    Body(request): Body<AcceptRequest>,
) -> Reply<Finding> {
    Ok(Json(engine.accept(&access, &id, request.note).await?))
}

/// One SQL script for each contact who has something to mend.
#[utoipa::path(get, path = "/fixes", params(OrgFilter), responses((status = OK, body = Vec<Fix>)))]
async fn fixes(engine: State<Engine>, access: Caller, Params(filter): Params<OrgFilter>) -> Reply<Vec<Fix>> {
    Ok(Json(engine.fixes(&access, &filter.into()).await?))
}

/// The matching runs, newest first.
#[utoipa::path(get, path = "/runs", params(RunFilter), responses((status = OK, body = Vec<Run>)))]
async fn runs(engine: State<Engine>, access: Caller, Params(filter): Params<RunFilter>) -> Reply<Vec<Run>> {
    Ok(Json(engine.runs(&access, &filter.into()).await?))
}

/// Queues a run of one variant.
#[utoipa::path(post, path = "/runs", request_body = RunRequest, responses((status = OK, body = Run)))]
async fn start_run(engine: State<Engine>, access: Caller, Body(request): Body<RunRequest>) -> Reply<Run> {
    Ok(Json(engine.start_run(&access, &request).await?))
}

/// One run.
#[utoipa::path(get, path = "/runs/{id}", params(("id" = String, Path)), responses((status = OK, body = Run)))]
async fn run(engine: State<Engine>, access: Caller, Id(id): Id) -> Reply<Run> {
    Ok(Json(engine.run(&access, &id).await?))
}

/// Asks for a run to be stopped, in Snowflake too. It may still succeed first.
#[utoipa::path(post, path = "/runs/{id}/cancel", params(("id" = String, Path)), responses((status = OK, body = Run)))]
async fn cancel(engine: State<Engine>, access: Caller, Id(id): Id, _: Body<Nothing>) -> Reply<Run> {
    Ok(Json(engine.cancel(&access, &id).await?))
}

/// Runs again each variant that has a matching run, failed by default, and no success since.
#[utoipa::path(post, path = "/rerun", request_body = RunFilter, responses((status = OK, body = Vec<Run>)))]
async fn rerun(engine: State<Engine>, access: Caller, Body(filter): Body<RunFilter>) -> Reply<Vec<Run>> {
    Ok(Json(engine.rerun(&access, &filter.into()).await?))
}

/// The variants that have a schedule, each with its next slot.
#[utoipa::path(get, path = "/schedules", params(OrgFilter), responses((status = OK, body = Vec<Scheduled>)))]
async fn schedules(
    engine: State<Engine>,
    access: Caller,
    Params(filter): Params<OrgFilter>,
) -> Reply<Vec<Scheduled>> {
    Ok(Json(engine.schedules(&access, &filter.into()).await?))
}

/// Keeps schedules from starting runs.
#[utoipa::path(post, path = "/schedules/pause", request_body = PauseRequest, responses((status = OK, body = Pause)))]
async fn pause(engine: State<Engine>, access: Caller, Body(request): Body<PauseRequest>) -> Reply<Pause> {
    Ok(Json(engine.pause(&access, &request).await?))
}

/// Lifts the pauses at and below a target, and returns them.
#[utoipa::path(post, path = "/schedules/resume", request_body = PauseRequest, responses((status = OK, body = Vec<Pause>)))]
async fn resume(
    engine: State<Engine>,
    access: Caller,
    Body(request): Body<PauseRequest>,
) -> Reply<Vec<Pause>> {
    Ok(Json(engine.resume(&access, &request).await?))
}

/// Repairs the matching sources' grants at once, and starts what waits for them.
#[utoipa::path(post, path = "/sources/loaded", request_body = LoadedRequest, responses((status = OK, body = Loaded)))]
async fn sources_loaded(
    engine: State<Engine>,
    access: Caller,
    Body(request): Body<LoadedRequest>,
) -> Reply<Loaded> {
    Ok(Json(engine.sources_loaded(&access, &request.pattern).await?))
}

/// What has come of `sources/loaded`: its runs, and what is failed or held up for its sources.
#[utoipa::path(post, path = "/sources/loaded/progress", request_body = LoadedProgressRequest, responses((status = OK, body = LoadedProgress)))]
async fn loaded_progress(
    engine: State<Engine>,
    access: Caller,
    Body(request): Body<LoadedProgressRequest>,
) -> Reply<LoadedProgress> {
    Ok(Json(engine.loaded_progress(&access, &request).await?))
}
