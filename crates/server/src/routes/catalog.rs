//! The routes that read and edit the catalog.

use axum::{Json, extract::State};
use evergrant_api::{
    Applied, Edit, FormerOverride, Lineage, Permission::*, PlanView, RevisionView, StoredCatalog, TableView,
};
use evergrant_engine::Engine;
use utoipa_axum::routes;

use super::{Caller, Reply};
use crate::{
    input::{AppVersion, Body, CatalogQuery, InAccount, Newest, OrgFilter, Params, Within},
    router::Routes,
    rules::{all_orgs, own_orgs},
};

pub(super) fn routes() -> Routes {
    Routes::default()
        .route(routes!(catalog), own_orgs(Read))
        .route(routes!(former_overrides), own_orgs(Read))
        .route(routes!(history), all_orgs(Read))
        .route(routes!(plan), own_orgs(Plan).reading())
        .route(routes!(apply), own_orgs(EditVariants))
        .route(routes!(tables), all_orgs(EditCatalog))
        .route(routes!(databases), all_orgs(EditCatalog))
        .route(routes!(lineage), own_orgs(Read))
}

/// The stored catalog, now or at an earlier revision. With `org`, it has only that org and the apps.
#[utoipa::path(get, path = "/catalog", params(CatalogQuery), responses((status = OK, body = StoredCatalog)))]
async fn catalog(
    engine: State<Engine>,
    access: Caller,
    Params(query): Params<CatalogQuery>,
) -> Reply<StoredCatalog> {
    Ok(Json(match query.org {
        Some(org) => engine.catalog_of(&access, query.revision, &org).await?,
        None => engine.catalog(&access, query.revision).await?,
    }))
}

/// The overrides that an org's installs have had and do not have now, so that a new install can have them again.
#[utoipa::path(get, path = "/former-overrides", params(OrgFilter), responses((status = OK, body = Vec<FormerOverride>)))]
async fn former_overrides(
    engine: State<Engine>,
    access: Caller,
    Params(filter): Params<OrgFilter>,
) -> Reply<Vec<FormerOverride>> {
    Ok(Json(engine.former_overrides(&access, &filter.into()).await?))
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

/// What an edit would change in Snowflake. Writes nothing; an empty edit plans the stored catalog.
#[utoipa::path(post, path = "/plan", request_body = Edit, responses((status = OK, body = PlanView)))]
async fn plan(engine: State<Engine>, access: Caller, Body(edit): Body<Edit>) -> Reply<PlanView> {
    Ok(Json(engine.plan(&access, &edit).await?))
}

/// Stores an edit as a new revision and queues the work.
#[utoipa::path(post, path = "/apply", request_body = Edit, responses((status = OK, body = Applied)))]
async fn apply(engine: State<Engine>, access: Caller, Body(edit): Body<Edit>) -> Reply<Applied> {
    Ok(Json(engine.apply(&access, &edit).await?))
}

/// The tables and views that the engine can see in a database or schema.
#[utoipa::path(get, path = "/tables", params(Within), responses((status = OK, body = Vec<TableView>)))]
async fn tables(
    engine: State<Engine>,
    access: Caller,
    Params(query): Params<Within>,
) -> Reply<Vec<TableView>> {
    Ok(Json(engine.tables(&access, &query.within, query.account.as_deref()).await?))
}

/// The databases that the engine can see.
#[utoipa::path(get, path = "/databases", params(InAccount), responses((status = OK, body = Vec<String>)))]
async fn databases(
    engine: State<Engine>,
    access: Caller,
    Params(query): Params<InAccount>,
) -> Reply<Vec<String>> {
    Ok(Json(engine.databases(&access, query.account.as_deref()).await?))
}

/// A version's models, with what each reads, whether it is published, and its tests.
#[utoipa::path(get, path = "/lineage", params(AppVersion), responses((status = OK, body = Lineage)))]
async fn lineage(engine: State<Engine>, access: Caller, Params(of): Params<AppVersion>) -> Reply<Lineage> {
    Ok(Json(engine.lineage(&access, &of.app, of.version).await?))
}
