//! The routes for adopting, releasing and freezing.

use axum::Json;
use axum::extract::State;
use evergrant_engine::Engine;
use evergrant_model::view::{AdoptRequest, Adoption, Frozen, Permission, Queued, ReleaseRequest};
use utoipa_axum::routes;

use crate::input::{AcceptRequest, Body, Nothing};
use crate::routes::{Caller, Reply};
use crate::rules::{Routes, all_orgs};

pub(crate) fn routes() -> Routes {
    Routes::default()
        .route(routes!(adopt), all_orgs(Permission::Administer))
        .route(routes!(release), all_orgs(Permission::Administer))
        .route(routes!(freeze), all_orgs(Permission::Operate))
        .route(routes!(unfreeze), all_orgs(Permission::Operate))
}

/// Shows what taking over orgs' existing objects would do, and with `yes` starts it.
#[utoipa::path(post, path = "/adopt", request_body = AdoptRequest, responses((status = OK, body = Adoption)))]
async fn adopt(engine: State<Engine>, access: Caller, Body(request): Body<AdoptRequest>) -> Reply<Adoption> {
    Ok(Json(engine.adopt(&access, &request).await?))
}

/// Undoes an adoption, and puts the org into observe mode.
#[utoipa::path(post, path = "/release", request_body = ReleaseRequest, responses((status = OK, body = Queued)))]
async fn release(
    engine: State<Engine>,
    access: Caller,
    Body(request): Body<ReleaseRequest>,
) -> Reply<Queued> {
    Ok(Json(engine.release(&access, &request).await?))
}

/// Stops every write and every new run, on all replicas.
#[utoipa::path(post, path = "/freeze", request_body = AcceptRequest, responses((status = OK, body = Frozen)))]
async fn freeze(engine: State<Engine>, access: Caller, Body(request): Body<AcceptRequest>) -> Reply<Frozen> {
    Ok(Json(engine.freeze(&access, request.note).await?))
}

/// Lets the engine write again.
#[utoipa::path(post, path = "/unfreeze", responses((status = OK, body = Frozen)))]
async fn unfreeze(engine: State<Engine>, access: Caller, _: Body<Nothing>) -> Reply<Frozen> {
    Ok(Json(engine.unfreeze(&access).await?))
}
