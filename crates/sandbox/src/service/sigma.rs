//! Sigma's HTTP side: who is asking, what goes wrong on the way, and the log.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{FromRequestParts, State};
use axum::http::header::{AUTHORIZATION, CACHE_CONTROL, CONTENT_TYPE, HOST};
use axum::http::request::Parts;
use axum::http::{HeaderName, StatusCode};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{any, get};
use axum::{Json, Router};

use super::faults::{Trouble, strike};
use super::{Service, lock, wire};
use crate::account::Account;
use crate::clock::{Micros, micros};
use crate::exec::digest;
use crate::sigma::{Answer, Call, Refusal, Sigma, error_page, form};

/// In the log, for a request that was never answered.
const NO_STATUS: u16 = 0;

pub fn routes() -> Router<Arc<Service>> {
    Router::new()
        .route("/v2/{*route}", any(api))
        .route("/v2.1/{*route}", any(api))
        .route("/{organization}/workbook/{*workbook}", get(embed))
}

pub struct Caller {
    call: Call,
    token: Option<String>,
    /// The sandbox's admin looks on from outside: no lag, no faults and no line in the log.
    is_admin: bool,
}

impl FromRequestParts<Arc<Service>> for Caller {
    type Rejection = std::convert::Infallible;

    async fn from_request_parts(parts: &mut Parts, service: &Arc<Service>) -> Result<Self, Self::Rejection> {
        let header =
            |name: HeaderName| wire::header(&parts.headers, name.as_str()).unwrap_or_default().to_owned();
        let token = wire::bearer(&parts.headers);
        let call = Call {
            method: parts.method.to_string(),
            path: parts.uri.path().into(),
            query: form(parts.uri.query().unwrap_or_default().as_bytes()),
            body: Vec::new(),
            media_type: header(CONTENT_TYPE),
            authorization: header(AUTHORIZATION),
            origin: format!("http://{}", header(HOST)),
            now: 0,
            listed: 0,
        };
        let is_admin = token.is_some_and(|token| digest(token) == digest(&service.admin_token));
        Ok(Caller { call, token: token.map(String::from), is_admin })
    }
}

fn status(code: u16) -> StatusCode {
    StatusCode::from_u16(code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}

fn as_json(refusal: Refusal) -> Response {
    (status(refusal.status), Json(refusal.body())).into_response()
}

fn as_page(refusal: Refusal) -> Response {
    (status(refusal.status), Html(error_page(&refusal))).into_response()
}

async fn api(State(service): State<Arc<Service>>, caller: Caller, body: Bytes) -> Response {
    let credentials = service.sigma_credentials.clone();
    let work = move |sigma: &mut Sigma, account: &mut Account, Caller { call, token, is_admin }: &Caller| {
        if call.method == "POST" && call.path == "/v2/auth/token" {
            return Ok(Json(sigma.issue_token(&credentials, call)?).into_response());
        }
        if !is_admin {
            credentials.check_token(token.as_deref(), call.now)?;
        }
        sigma.answer(account, call).map(|(code, body)| (status(code), Json(body)).into_response())
    };
    service.ask_sigma(caller, body, work, as_json).await
}

async fn embed(State(service): State<Arc<Service>>, caller: Caller) -> Response {
    let credentials = service.sigma_credentials.clone();
    let work = move |sigma: &mut Sigma, account: &mut Account, caller: &Caller| {
        let page = sigma.open_link(account, &credentials, &caller.call)?;
        Ok(([(CACHE_CONTROL, "no-store")], Html(page)).into_response())
    };
    service.ask_sigma(caller, Bytes::new(), work, as_page).await
}

pub async fn publish(service: &Arc<Service>, caller: Caller, body: Bytes) -> Response {
    let work = |sigma: &mut Sigma, _: &mut Account, caller: &Caller| {
        Ok(Json(sigma.publish(&caller.call)?).into_response())
    };
    service.ask_sigma(caller, body, work, as_json).await
}

impl Service {
    async fn ask_sigma(
        self: &Arc<Self>,
        mut caller: Caller,
        body: Bytes,
        work: impl FnOnce(&mut Sigma, &mut Account, &Caller) -> Answer<Response> + Send + 'static,
        refuse: fn(Refusal) -> Response,
    ) -> Response {
        let service = self.clone();
        let answer = move |account: &mut Account| {
            let now = service.now();
            let listed = if caller.is_admin {
                Micros::MAX
            } else {
                now.saturating_sub(micros(service.options.sigma_lag))
            };
            caller.call = Call { body: body.into(), now, listed, ..caller.call };
            let Call { method, path, .. } = &caller.call;
            let struck = (!caller.is_admin)
                .then(|| strike(&mut lock(&service.faults), &format!("SIGMA {method} {path}")));
            let response = match struck.flatten() {
                // These come from the proxy in front of Sigma, so they are not JSON.
                Some((Trouble::Http429, _)) => {
                    Some((status(429), Html("<h1>Too many requests</h1>")).into_response())
                }
                Some((Trouble::Http503, _)) => {
                    Some((status(503), Html("<h1>Service unavailable</h1>")).into_response())
                }
                Some((Trouble::SqlError, failure)) => {
                    let code = failure.code.try_into().ok().filter(|code| (400..600).contains(code));
                    Some(refuse(Refusal::new(code.unwrap_or(500), "fault", failure.message)))
                }
                Some((Trouble::Hang, _)) => None,
                struck @ (Some((Trouble::LostReply | Trouble::Slow, _)) | None) => {
                    let is_lost = matches!(struck, Some((Trouble::LostReply, _)));
                    let mut sigma = lock(&service.sigma);
                    let answer = work(&mut sigma, account, &caller);
                    let answer = sigma.save(account).map_err(Refusal::from).and(answer);
                    Some(wire::losing(answer.unwrap_or_else(refuse), is_lost))
                }
            };
            let code = response.as_ref().map_or(NO_STATUS, |response| response.status().as_u16());
            let logged = if caller.is_admin { Ok(()) } else { account.record_sigma(method, path, code) };
            logged.map_or_else(|failure| Some(refuse(failure.into())), |()| response)
        };
        match self.with_account(answer).await {
            Some(response) => response,
            None => std::future::pending().await,
        }
    }
}
