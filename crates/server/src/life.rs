//! The routes for revisions, rollouts, purges and revokes.

use axum::extract::State;
use axum::{Extension, Json};
use evergrant_engine::{Access, Engine};
use evergrant_model::view::Permission::*;
use evergrant_model::view::{
    Applied, Purge, PurgeRequest, RevisionView, RevokeRequest, Revoking, RollbackRequest, Rollout,
    RolloutRequest, StoredCatalog, TableView,
};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::routes;

use crate::failure::Failure;
use crate::input::{Body, Id, Nothing, Params};
use crate::rules::{Routes, all_orgs, own_orgs};

type Reply<T> = Result<Json<T>, Failure>;
type Caller = Extension<Access>;

macro_rules! queries {
    ($($name:ident { $field:ident: $($type:tt)+ })*) => { $(
        #[derive(Deserialize, IntoParams)]
        #[serde(deny_unknown_fields)]
        #[into_params(parameter_in = Query)]
        struct $name { $field: $($type)+ }
    )* };
}

queries! {
    AtRevision { revision: Option<u64> }
    Newest { limit: Option<u32> }
    Within { within: String }
    Named { name: String }
}

pub(crate) fn routes() -> Routes {
    Routes::default()
        .route(routes!(catalog), own_orgs(Read))
        .route(routes!(history), all_orgs(Read))
        .route(routes!(tables), all_orgs(EditCatalog))
        .route(routes!(start_rollout), all_orgs(EditCatalog))
        .route(routes!(rollout), all_orgs(Read))
        .route(routes!(roll_back_rollout), all_orgs(EditCatalog))
        .route(routes!(roll_back), own_orgs(EditCatalog))
        .route(routes!(purge_of), all_orgs(Administer))
        .route(routes!(purge), all_orgs(Administer))
        .route(routes!(revoke), all_orgs(Administer))
}

/// The stored catalog, now or at an earlier revision.
#[utoipa::path(get, path = "/catalog", params(AtRevision), responses((status = OK, body = StoredCatalog)))]
async fn catalog(
    engine: State<Engine>,
    access: Caller,
    Params(at): Params<AtRevision>,
) -> Reply<StoredCatalog> {
    Ok(Json(engine.catalog(&access, at.revision).await?))
}

/// The revisions, newest first, each with who made it and what it changed.
#[utoipa::path(get, path = "/history", params(Newest), responses((status = OK, body = Vec<RevisionView>)))]
async fn history(
    engine: State<Engine>,
    access: Caller,
    Params(newest): Params<Newest>,
) -> Reply<Vec<RevisionView>> {
    Ok(Json(engine.history(&access, newest.limit).await?))
}

/// The tables and views that the engine can see in a database or schema.
#[utoipa::path(get, path = "/tables", params(Within), responses((status = OK, body = Vec<TableView>)))]
async fn tables(
    engine: State<Engine>,
    access: Caller,
    Params(query): Params<Within>,
) -> Reply<Vec<TableView>> {
    Ok(Json(engine.tables(&access, &query.within).await?))
}

/// Starts moving orgs to a version: canaries first, then batches, each proved by its runs.
#[utoipa::path(post, path = "/rollouts", request_body = RolloutRequest, responses((status = OK, body = Rollout)))]
async fn start_rollout(
    engine: State<Engine>,
    access: Caller,
    Body(request): Body<RolloutRequest>,
) -> Reply<Rollout> {
    Ok(Json(engine.start_rollout(&access, &request).await?))
}

/// An app's latest rollout.
#[utoipa::path(get, path = "/rollouts/{app}", params(("app" = String, Path)), responses((status = OK, body = Rollout)))]
async fn rollout(engine: State<Engine>, access: Caller, Id(app): Id) -> Reply<Rollout> {
    Ok(Json(engine.rollout(&access, &app).await?))
}

/// Stops an app's latest rollout, and takes back every upgrade that it made.
#[utoipa::path(post, path = "/rollouts/{app}/rollback", params(("app" = String, Path)), responses((status = OK, body = Rollout)))]
async fn roll_back_rollout(
    engine: State<Engine>,
    access: Caller,
    Id(app): Id,
    _: Body<Nothing>,
) -> Reply<Rollout> {
    Ok(Json(engine.roll_back_rollout(&access, &app).await?))
}

/// Puts one install back to its previous version and parameters.
#[utoipa::path(post, path = "/rollback", request_body = RollbackRequest, responses((status = OK, body = Applied)))]
async fn roll_back(
    engine: State<Engine>,
    access: Caller,
    Body(request): Body<RollbackRequest>,
) -> Reply<Applied> {
    Ok(Json(engine.roll_back(&access, &request).await?))
}

/// What purging a name would drop, or the receipt if that is done.
#[utoipa::path(get, path = "/purge", params(Named), responses((status = OK, body = Purge)))]
async fn purge_of(engine: State<Engine>, access: Caller, Params(query): Params<Named>) -> Reply<Purge> {
    Ok(Json(engine.purge_of(&access, &query.name).await?))
}

/// Has retained data dropped.
#[utoipa::path(post, path = "/purge", request_body = PurgeRequest, responses((status = OK, body = Purge)))]
async fn purge(engine: State<Engine>, access: Caller, Body(request): Body<PurgeRequest>) -> Reply<Purge> {
    Ok(Json(engine.purge(&access, &request).await?))
}

/// Has a finding's grants revoked.
#[utoipa::path(post, path = "/findings/{id}/revoke", params(("id" = String, Path)), request_body = RevokeRequest, responses((status = OK, body = Revoking)))]
async fn revoke(
    engine: State<Engine>,
    access: Caller,
    Id(id): Id,
    Body(request): Body<RevokeRequest>,
) -> Reply<Revoking> {
    Ok(Json(engine.revoke(&access, &id, &request).await?))
}
