//! Turns a request's bearer key into the access that the engine's methods take.

use aws_lc_rs::constant_time::verify_slices_are_equal;
use aws_lc_rs::digest::{Digest, SHA256, digest};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, header};
use axum::middleware::Next;
use axum::response::Response;
use evergrant_engine::Access;
use secrecy::{ExposeSecret, SecretString};

use crate::failure::{Failure, FailureKind};

/// Keys are compared by digest, so that the time taken does not reveal the key's length either.
#[derive(Clone)]
pub(crate) struct AdminKey(Digest);

impl AdminKey {
    pub(crate) fn new(key: &SecretString) -> AdminKey {
        AdminKey(digest(&SHA256, key.expose_secret().trim().as_bytes()))
    }

    fn is(&self, offered: &[u8]) -> bool {
        verify_slices_are_equal(self.0.as_ref(), digest(&SHA256, offered).as_ref()).is_ok()
    }
}

pub(crate) async fn authenticate(
    State(key): State<AdminKey>,
    mut request: Request,
    next: Next,
) -> Result<Response, Failure> {
    let refuse = |message: &str| Failure::new(FailureKind::Unauthorized, message);
    let offered = bearer(request.headers())
        .ok_or_else(|| refuse("send an API key as `Authorization: Bearer <key>`"))?;
    if !key.is(offered) {
        return Err(refuse("the API key is not known"));
    }
    request.extensions_mut().insert(Access::admin());
    Ok(next.run(request).await)
}

fn bearer(headers: &HeaderMap) -> Option<&[u8]> {
    let (scheme, key) = headers.get(header::AUTHORIZATION)?.as_bytes().split_at_checked("Bearer ".len())?;
    Some(key.trim_ascii()).filter(|key| scheme.eq_ignore_ascii_case(b"Bearer ") && !key.is_empty())
}
