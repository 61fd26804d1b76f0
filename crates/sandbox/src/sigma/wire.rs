//! What all of Sigma's routes share: fields in, and pages and errors out.

use std::collections::BTreeMap;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::table::Place;
use crate::clock::Micros;
use crate::failure::Failure;

const DEFAULT_LIMIT: usize = 50;
const HIGHEST_LIMIT: usize = 1000;
/// Some of Sigma's lists stop here whatever the limit, and it does not say which.
const LONGEST_PAGE: usize = 500;
/// Like Sigma's, a cursor has characters that change in a URL, so that one encoded too often or not at all is refused.
const CURSOR: &str = "after+/=";

pub type Answer<T = Value> = Result<T, Refusal>;

pub struct Refusal {
    pub status: u16,
    pub code: &'static str,
    pub message: String,
}

impl Refusal {
    pub fn new(status: u16, code: &'static str, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into() }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(400, "invalid_request", message)
    }

    pub fn unauthorized(message: impl Into<String>) -> Self {
        Self::new(401, "unauthorized", message)
    }

    pub fn missing(what: &str, id: &str) -> Self {
        Self::new(404, "not_found", format!("There is no {what} '{id}'."))
    }

    pub fn taken(what: &str, name: &str) -> Self {
        Self::new(409, "conflict", format!("The {what} name '{name}' is taken."))
    }

    pub fn archived(id: &str) -> Self {
        Self::new(409, "inode_archived", format!("'{id}' has been archived."))
    }

    pub fn unsupported(what: impl std::fmt::Display) -> Self {
        Self::new(400, "unsupported", format!("The sandbox does not implement {what}."))
    }

    pub fn body(&self) -> Value {
        json!({"code": self.code, "message": self.message, "requestId": new_id()})
    }
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        Self::new(500, "internal", failure.message)
    }
}

pub fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

/// The short form of an id, which addresses have.
pub fn new_url_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()[10..].into()
}

pub fn form(text: &[u8]) -> BTreeMap<String, String> {
    form_urlencoded::parse(text).into_owned().collect()
}

pub struct Call {
    pub method: String,
    /// As sent, without the query.
    pub path: String,
    pub query: BTreeMap<String, String>,
    pub body: Vec<u8>,
    pub media_type: String,
    pub authorization: String,
    /// The address at which the caller reached the sandbox.
    pub origin: String,
    pub now: Micros,
    /// The time that lists are as of.
    pub listed: Micros,
}

impl Call {
    pub fn param(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str)
    }

    pub fn flag(&self, name: &str) -> bool {
        self.param(name) == Some("true")
    }

    /// Whether `text` contains the parameter, in any letter case. No parameter finds everything.
    pub fn finds(&self, name: &str, text: &str) -> bool {
        self.param(name).is_none_or(|part| text.to_lowercase().contains(&part.to_lowercase()))
    }

    pub fn json(&self) -> Answer {
        if !self.media_type.starts_with("application/json") {
            return Err(Refusal::invalid("The body must be sent as application/json."));
        }
        serde_json::from_slice(&self.body).map_err(|error| Refusal::invalid(format!("Bad JSON: {error}.")))
    }

    pub fn fields(&self, known: &[&str]) -> Answer<Fields> {
        Fields::of(self.json()?, known)
    }

    /// `?limit=&page=`. Its `nextPage` is encoded already.
    pub fn page(&self, entries: impl Iterator<Item = (Place, Value)>) -> Answer {
        let entries = Vec::from_iter(entries);
        let total = entries.len();
        let (entries, next) = self.cut(entries, "limit", "page")?;
        let next = next.map(|cursor| utf8_percent_encode(&cursor, NON_ALPHANUMERIC).to_string());
        Ok(json!({"entries": entries, "hasMore": next.is_some(), "nextPage": next, "total": total}))
    }

    /// The `/v2` form of a list that has a `/v2.1` form, which is a bare array unless it gets a limit.
    pub fn page_or_array(&self, entries: impl Iterator<Item = (Place, Value)>) -> Answer {
        if self.path.starts_with("/v2/") && self.param("limit").is_none() {
            return Ok(entries.map(|(_, entry)| entry).collect());
        }
        self.page(entries)
    }

    /// `?pageSize=&pageToken=`. Its `nextPageToken` has yet to be encoded.
    pub fn page_by_token(&self, entries: impl Iterator<Item = (Place, Value)>) -> Answer {
        Ok(match self.cut(entries.collect(), "pageSize", "pageToken")? {
            (entries, Some(next)) => json!({"entries": entries, "nextPageToken": next}),
            (entries, None) => json!({"entries": entries}),
        })
    }

    fn cut(
        &self,
        mut entries: Vec<(Place, Value)>,
        size: &str,
        from: &str,
    ) -> Answer<(Value, Option<String>)> {
        let limit = self.param(size).map_or(Some(DEFAULT_LIMIT), |text| text.parse().ok());
        let limit = limit
            .filter(|limit| (1..=HIGHEST_LIMIT).contains(limit))
            .ok_or_else(|| Refusal::invalid(format!("{size} must be from 1 to {HIGHEST_LIMIT}.")))?
            .min(LONGEST_PAGE);
        let after: Place = (self.param(from).map_or(Some(0), |text| text.strip_prefix(CURSOR)?.parse().ok()))
            .ok_or_else(|| Refusal::invalid(format!("{from} is not one that this list gave out.")))?;
        entries.retain(|(place, _)| *place > after);
        let next = (entries.len() > limit).then(|| format!("{CURSOR}{}", entries[limit - 1].0));
        Ok((entries.into_iter().take(limit).map(|(_, entry)| entry).collect(), next))
    }
}

/// A JSON object of a request. A null counts as absent.
pub struct Fields(Value);

impl Fields {
    pub fn of(value: Value, known: &[&str]) -> Answer<Fields> {
        let object = value.as_object().ok_or_else(|| Refusal::invalid("Expected a JSON object."))?;
        match object.keys().find(|key| !known.contains(&key.as_str())) {
            Some(key) => Err(Refusal::unsupported(format!("the field '{key}' here"))),
            None => Ok(Fields(value)),
        }
    }

    fn get<T: serde::de::DeserializeOwned>(&self, name: &str, what: &str) -> Answer<Option<T>> {
        serde_json::from_value(self.0[name].clone())
            .map_err(|_| Refusal::invalid(format!("{name} must be {what}.")))
    }

    pub fn optional(&self, name: &str) -> Answer<Option<String>> {
        self.get(name, "a string")
    }

    pub fn text(&self, name: &str) -> Answer<String> {
        let text = self.optional(name)?.filter(|text| !text.trim().is_empty());
        text.ok_or_else(|| Refusal::invalid(format!("{name} is required.")))
    }

    pub fn choice(&self, name: &str, choices: &[&str]) -> Answer<Option<String>> {
        match self.optional(name)? {
            Some(text) if !choices.contains(&text.as_str()) => {
                Err(Refusal::invalid(format!("{name} must be one of {}.", choices.join(", "))))
            }
            chosen => Ok(chosen),
        }
    }

    pub fn flag(&self, name: &str) -> Answer<Option<bool>> {
        self.get(name, "true or false")
    }

    pub fn number(&self, name: &str) -> Answer<Option<u64>> {
        self.get(name, "a whole number")
    }

    pub fn texts(&self, name: &str) -> Answer<Vec<String>> {
        Ok(self.get(name, "an array of strings")?.unwrap_or_default())
    }

    pub fn has(&self, name: &str) -> bool {
        !self.0[name].is_null()
    }

    pub fn object(&self, name: &str, known: &[&str]) -> Answer<Fields> {
        let object = self.get(name, "an object")?.filter(Value::is_object);
        Fields::of(object.ok_or_else(|| Refusal::invalid(format!("{name} must be an object.")))?, known)
    }

    pub fn objects(&self, name: &str, known: &[&str]) -> Answer<Vec<Fields>> {
        let items: Vec<Value> = self.get(name, "an array")?.unwrap_or_default();
        items.into_iter().map(|item| Fields::of(item, known)).collect()
    }
}
