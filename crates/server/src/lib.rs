//! The HTTP API, and the console's files.

mod alerts;
mod auth;
mod browse;
mod console;
mod csv;
mod dashboards;
mod diagnosis;
mod failure;
mod input;
mod life;
mod probes;
mod routes;

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::Response;
use axum::routing::get;
use evergrant_engine::Engine;
use secrecy::SecretString;

pub use console::OVERVIEW;
pub use failure::{Failure, FailureKind};
pub use input::{AcceptRequest, CloseRequest, MAX_BODY_BYTES};

pub const API_ROOT: &str = "/api/v1";

/// The console's graph places its nodes with inline styles; nothing else may be inline or foreign.
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; \
    img-src 'self' data:; font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'self'; \
    frame-ancestors 'none'";

/// Everything that `serve` answers.
pub fn router(engine: Engine, admin_key: &SecretString) -> Router {
    let (api, _) = routes::api().split_for_parts();
    let document: Arc<str> = openapi().into();
    let document =
        move || async move { ([(header::CONTENT_TYPE, "application/json")], document.to_string()) };
    api.route("/metrics", get(probes::metrics))
        .route_layer(from_fn_with_state(auth::AdminKey::new(admin_key), auth::authenticate))
        .with_state(engine.clone())
        .route("/readyz", probes::readiness(engine))
        .route(&format!("{API_ROOT}/openapi.json"), get(document))
        .route("/healthz", get(|| async { "ok\n" }))
        .merge(console::routes())
        .fallback(failure::unknown_route)
        .method_not_allowed_fallback(failure::wrong_method)
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(map_response(harden))
}

/// The OpenAPI document, as it is served and committed.
pub fn openapi() -> String {
    let document = routes::api().into_openapi().to_pretty_json();
    document.expect("the document has text keys only") + "\n"
}

async fn harden(mut response: Response) -> Response {
    let needs_key = response.status() == StatusCode::UNAUTHORIZED;
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(CONTENT_POLICY));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    if needs_key {
        headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    response
}
