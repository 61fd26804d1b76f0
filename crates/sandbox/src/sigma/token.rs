//! Client credentials, and the access tokens that they buy.

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use super::{Answer, Call, Refusal, Sigma, form};
use crate::clock::{Micros, SECOND};
use crate::exec::digest;

const TOKEN_LIFE_SECONDS: i64 = 3600;

/// One pair opens the REST API and signs embed links.
#[derive(Clone)]
pub struct Credentials {
    pub client_id: String,
    pub client_secret: String,
}

fn mac(key: &str, text: &str) -> String {
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()), text.as_bytes());
    tag.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Credentials {
    /// Derived, like the tokens, so that they outlive a restart.
    pub fn of(admin_token: &str) -> Self {
        Self { client_id: mac(admin_token, "client id"), client_secret: mac(admin_token, "client secret") }
    }

    fn token(&self, expiry: Micros) -> String {
        format!("sigma-{expiry}-{}", mac(&self.client_secret, &format!("token {expiry}")))
    }

    pub fn check_token(&self, token: Option<&str>, now: Micros) -> Answer<()> {
        let expiry = token.and_then(|token| {
            token
                .split('-')
                .nth(1)?
                .parse()
                .ok()
                .filter(|expiry| digest(self.token(*expiry)) == digest(token))
        });
        match expiry {
            Some(expiry) if now < expiry => Ok(()),
            Some(_) => Err(Refusal::unauthorized("The access token has expired.")),
            None => Err(Refusal::unauthorized("The access token is missing or invalid.")),
        }
    }
}

impl Sigma {
    pub fn issue_token(&mut self, credentials: &Credentials, call: &Call) -> Answer {
        if self.last_token_at.is_some_and(|at| (at..at + SECOND).contains(&call.now)) {
            return Err(Refusal::new(429, "too_many_requests", "This route takes one request a second."));
        }
        self.last_token_at = Some(call.now);
        let fields = if call.media_type.starts_with("application/x-www-form-urlencoded") {
            json!(form(&call.body))
        } else {
            call.json()?
        };
        match fields["grant_type"].as_str() {
            Some("client_credentials") => {}
            Some("refresh_token") => return Err(Refusal::unsupported("refresh tokens")),
            _ => return Err(Refusal::invalid("grant_type must be client_credentials.")),
        }
        let basic = call.authorization.strip_prefix("Basic ").and_then(|text| STANDARD.decode(text).ok());
        let field = |name| fields[name].as_str().unwrap_or_default();
        let given =
            basic.unwrap_or_else(|| format!("{}:{}", field("client_id"), field("client_secret")).into());
        if digest(given) != digest(format!("{}:{}", credentials.client_id, credentials.client_secret)) {
            return Err(Refusal::unauthorized("The client id or secret is wrong."));
        }
        let token = credentials.token(call.now + TOKEN_LIFE_SECONDS * SECOND);
        Ok(json!({"access_token": token, "token_type": "bearer", "expires_in": TOKEN_LIFE_SECONDS}))
    }
}
