//! What requests carry. A field that a route does not read is refused, since ignoring a
//! misspelt `org` would widen the request to every org.

use axum::{
    body::Bytes,
    extract::{FromRequest, FromRequestParts, Path, Query, Request},
    http::{StatusCode, request::Parts},
};
use evergrant_api::{Cause, Filter, RunStatus};
use evergrant_core::{EventKind, Impact, State};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use utoipa::{IntoParams, ToSchema};

use crate::failure::{Failure, FailureKind};

pub const MAX_BODY_BYTES: usize = 64 << 20;
/// A value of two bytes takes dozens once it is parsed.
const MAX_BODY_VALUES: usize = 2_000_000;

/// Declares, for each route, the fields of [`Filter`] that it reads.
macro_rules! filters {
    ($($name:ident { $($field:ident: $type:ident),* })*) => { $(
        #[derive(Deserialize, IntoParams, ToSchema)]
        #[serde(deny_unknown_fields)]
        #[into_params(parameter_in = Query)]
        pub(crate) struct $name { $($field: Option<$type>,)* }

        impl From<$name> for Filter {
            fn from(given: $name) -> Filter {
                Filter { $($field: given.$field,)* ..Filter::default() }
            }
        }
    )* };
}

filters! {
    AlertFilter { org: String, limit: u32 }
    OutboxFilter { limit: u32 }
    OrgFilter { org: String }
    ProgressFilter { org: String, account: String }
    ResourceFilter { org: String, app: String, id: String, state: State, limit: u32 }
    EventFilter { org: String, id: String, kind: EventKind, q: String, limit: u32 }
    AppFilter { org: String, app: String }
    RunFilter { org: String, app: String, variant: String, status: RunStatus, cause: Cause, limit: u32 }
    ReportFilter { org: String, id: String, limit: u32 }
}

/// Declares query strings that are no [`Filter`].
macro_rules! queries {
    ($($name:ident { $($field:ident: $type:ident$(<$inner:ident>)?),* })*) => { $(
        #[derive(Deserialize, IntoParams)]
        #[serde(deny_unknown_fields)]
        #[into_params(parameter_in = Query)]
        pub(crate) struct $name {
            $(pub $field: $type$(<$inner>)?,)*
        }
    )* };
}

queries! {
    CountFilter { org: Option<String>, app: Option<String>, impact: Option<Impact> }
    IdFilter { id: String, account: Option<String> }
    ScheduleQuery { schedule: String, timezone: Option<String> }
    CatalogQuery { revision: Option<u64>, org: Option<String> }
    Newest { limit: Option<u32> }
    Within { within: String, account: Option<String> }
    AppVersion { app: String, version: u32 }
    Named { name: String }
}

#[derive(Deserialize, IntoParams, ToSchema)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(crate) struct InAccount {
    /// Its name in the settings.
    pub account: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Nothing {}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AcceptRequest {
    /// Why it is acceptable.
    pub note: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CloseRequest {
    /// What was done about it.
    pub note: Option<String>,
}

fn bad_request(message: impl Into<String>) -> Failure {
    Failure::new(FailureKind::BadRequest, message)
}

/// The query string.
pub(crate) struct Params<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Params<T> {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Params<T>, Failure> {
        let Query(params) =
            Query::try_from_uri(&parts.uri).map_err(|refusal| bad_request(refusal.body_text()))?;
        Ok(Params(params))
    }
}

/// The `{id}` in a path.
pub(crate) struct Id(pub String);

impl<S: Send + Sync> FromRequestParts<S> for Id {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Id, Failure> {
        let id = Path::from_request_parts(parts, state).await;
        id.map(|Path(id)| Id(id)).map_err(|refusal| bad_request(refusal.body_text()))
    }
}

pub(crate) async fn read_body(request: Request) -> Result<Bytes, Failure> {
    let bytes = Bytes::from_request(request, &()).await.map_err(|refusal| match refusal.status() {
        StatusCode::PAYLOAD_TOO_LARGE => Failure::new(
            FailureKind::TooLarge,
            format!("the body is over the limit of {} MiB", MAX_BODY_BYTES >> 20),
        ),
        _ => bad_request(refusal.body_text()),
    })?;
    if bytes.len() > MAX_BODY_VALUES && value_marks(&bytes).nth(MAX_BODY_VALUES).is_some() {
        return Err(Failure::new(
            FailureKind::TooLarge,
            format!("the body is over the limit of {MAX_BODY_VALUES} values"),
        ));
    }
    Ok(bytes)
}

/// The commas and opening brackets outside strings, of which JSON has about one for each value.
fn value_marks(json: &[u8]) -> impl Iterator<Item = &u8> {
    let (mut in_string, mut is_escaped) = (false, false);
    json.iter().filter(move |byte| {
        in_string ^= **byte == b'"' && !is_escaped;
        is_escaped = **byte == b'\\' && !is_escaped;
        !in_string && matches!(byte, b',' | b'[' | b'{')
    })
}

/// Without a byte order mark.
pub(crate) fn without_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

/// A JSON body, whatever its declared type. No body at all reads as `{}`.
pub(crate) struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, _: &S) -> Result<Body<T>, Failure> {
        if request.uri().query().is_some_and(|query| !query.is_empty()) {
            return Err(bad_request("a POST takes its fields in a JSON body, not in the query string"));
        }
        let bytes = read_body(request).await?;
        let json = without_mark(&bytes);
        let json = match json.trim_ascii_start().first() {
            None => b"{}",
            Some(b'{') => json,
            Some(_) => return Err(bad_request("the body must be a JSON object")),
        };
        axum::Json::from_bytes(json)
            .map(|axum::Json(body)| Body(body))
            .map_err(|refusal| bad_request(refusal.body_text()))
    }
}
