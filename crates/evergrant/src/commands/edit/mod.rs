//! The commands that change one part of the stored catalog. Each becomes a patch for `apply`.

pub mod bulk;
pub mod install;
pub mod org;
mod org_import;
pub mod source;
pub mod variant;

use anyhow::Result;
use evergrant_api::{Applied, Edit, Filter, Goal, PlanView, ResourceView, StoredCatalog};
use evergrant_catalog::{Catalog, OrdMap, ParamName, Period, Version, suggest};
use evergrant_core::Key;
use serde_json::{Map, Value, json};
use std::{fmt::Display, str::FromStr};

use super::{apply, plan};
use crate::{
    api::Api,
    exit::{Exit, Outcome, bad_input},
    output::Output,
    wait::{Expected, Wait},
};

/// In place of an org's key.
pub const ALL_ORGS: &str = "*";

/// A kind of thing in the catalog, as the flags that set its keys.
pub trait Part: clap::Args {
    /// The argument that says which one.
    type Name: clap::Args;
    /// The help of each action.
    const ADD: &str;
    const SET: &str;
    const REMOVE: &str;
}

#[derive(clap::Subcommand)]
pub enum Action<P: Part> {
    #[command(about = P::ADD)]
    Add(Change<P>),
    #[command(about = P::SET)]
    Set(Change<P>),
    #[command(about = P::REMOVE)]
    Remove(Named<P>),
}

#[derive(clap::Args)]
pub struct Change<P: Part> {
    #[command(flatten)]
    fields: P,
    #[command(flatten)]
    named: Named<P>,
}

#[derive(clap::Args)]
pub struct Named<P: Part> {
    #[command(flatten)]
    name: P::Name,
    #[command(flatten)]
    flags: Flags,
}

impl<P: Part> Action<P> {
    /// Which one, whether it must be new, and its keys unless it is to go.
    fn split(self) -> (Named<P>, bool, Option<P>) {
        match self {
            Action::Add(Change { named, fields }) => (named, true, Some(fields)),
            Action::Set(Change { named, fields }) => (named, false, Some(fields)),
            Action::Remove(named) => (named, false, None),
        }
    }
}

#[derive(clap::Args)]
pub struct Flags {
    /// Show what would change in Snowflake, and store nothing
    #[arg(long, conflicts_with = "wait")]
    plan: bool,
    /// Approve what --plan lists as needing it, such as removing an org
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    wait: Wait,
}

impl Flags {
    /// Answers for the reds of `org`, or of all.
    pub async fn send(&self, api: &Api, out: &Output, edit: Edit, org: Option<&Key>) -> Outcome {
        let edit = Edit { yes: self.yes, ..edit };
        if self.plan {
            let planned: PlanView = api.post(&["plan"], &edit).await?;
            let accounts = plan::accounts_of(api, &planned).await;
            out.result(&planned, || plan::describe(&planned, accounts))?;
            return Ok(Exit::Fine);
        }
        let applied: Applied = api.post(&["apply"], &edit).await?;
        // A source that has lost its last reader belongs to no org, and its removal is part of this edit.
        let filter = Filter {
            org: org.filter(|_| applied.resources_removed == 0).map(Key::to_string),
            ..Filter::default()
        };
        let keeps = |it: &ResourceView| {
            it.orgs.is_empty() || org.is_none_or(|org| it.orgs.contains(&org.to_string()))
        };
        apply::finish(&self.wait, api, out, &applied, Expected { goal: Goal::InPlace, filter, keeps: &keeps })
            .await
    }
}

/// The stored catalog, which a command reads before it says what to change.
pub struct Editor {
    pub api: Api,
    pub catalog: Catalog,
    revision: u64,
}

impl Editor {
    pub async fn open() -> Result<Editor> {
        Editor::read(None).await
    }

    /// With the apps and one org. If a needed org is missing it has all, so that the error can suggest one.
    async fn of_org(org: Option<&Key>, is_new: bool) -> Result<Editor> {
        let editor = Editor::read(org).await?;
        if org.is_some() && !is_new && editor.catalog.orgs.is_empty() {
            Editor::open().await
        } else {
            Ok(editor)
        }
    }

    async fn read(org: Option<&Key>) -> Result<Editor> {
        let api = Api::from_env()?;
        let stored: StoredCatalog = api.get(&["catalog"], &[("org", org)]).await?;
        Ok(Editor { api, catalog: stored.catalog, revision: stored.revision })
    }

    /// Merges `change` into what stands at `path`; a null removes that.
    async fn patch(&self, out: &Output, flags: &Flags, path: &[&str], change: Value) -> Outcome {
        self.patch_at(None, out, flags, path, change).await
    }

    /// With a `parent`, it is refused unless that is still the current revision.
    async fn patch_at(
        &self,
        parent: Option<u64>,
        out: &Output,
        flags: &Flags,
        path: &[&str],
        change: Value,
    ) -> Outcome {
        let patch = path.iter().rfold(change, |inner, key| json!({ *key: inner }));
        let org = path.get(1).filter(|_| path[0] == "orgs").and_then(|org| org.parse().ok());
        flags.send(&self.api, out, Edit { patch: Some(patch), parent, ..Edit::default() }, org.as_ref()).await
    }
}

/// `add` must not overwrite, and `set` must not create something out of a typing slip.
fn expect(what: &str, is_new: bool, exists: bool) -> Result<()> {
    match (is_new, exists) {
        (true, true) => Err(bad_input(format!("the catalog already has {what}; change it with `set`"))),
        (false, false) => Err(bad_input(format!("the catalog has no {what}"))),
        _ => Ok(()),
    }
}

/// What the catalog has under `key`, or an error that names the nearest.
fn find<'a, T>(kind: &str, key: &Key, all: &'a OrdMap<Key, T>) -> Result<&'a T> {
    all.get(key).ok_or_else(|| {
        let help = suggest(key.as_str(), all.keys(), "add it first");
        bad_input(format!("the catalog has no {kind} {key}; {help}"))
    })
}

/// The flags that were given. An empty value unsets its key.
fn given<const N: usize>(fields: [(&str, Option<Value>); N]) -> Value {
    let set = |(key, value): (&str, Option<Value>)| {
        Some((key.to_owned(), Some(value?).filter(|it| *it != "").unwrap_or_default()))
    };
    fields.into_iter().filter_map(set).collect::<Map<_, _>>().into()
}

fn period(text: &str) -> Result<Value, String> {
    if text.is_empty() { Ok(json!("")) } else { text.parse::<Period>().map(|period| json!(period)) }
}

/// An org, which is `None` for `*`, and `N` more keys.
fn path<const N: usize>(text: &str) -> Result<(Option<Key>, [Key; N]), String> {
    let key = |key: &str| key.parse::<Key>().map_err(|cause| format!("{cause}"));
    let wrong_count = || format!("expected {} keys, joined by /", N + 1);
    let (org, rest) = text.split_once('/').ok_or_else(wrong_count)?;
    let rest = rest.split('/').map(key).collect::<Result<Vec<Key>, _>>()?;
    Ok(((org.trim() != ALL_ORGS).then(|| key(org)).transpose()?, rest.try_into().map_err(|_| wrong_count())?))
}

pub fn assignment<K: FromStr<Err: Display>>(text: &str) -> Result<(K, String), String> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
    Ok((key.parse().map_err(|cause| format!("{cause}"))?, value.into()))
}

/// Types each value as its parameter is declared. One that does not fit stays text, for the server to refuse.
pub fn params(assignments: &[(ParamName, String)], version: Option<&Version>) -> Map<String, Value> {
    let typed = |key: &ParamName, text: &str| {
        let kind = version?.params.get(key)?.kind;
        Some(json!(kind.read(text))).filter(|value| !value.is_null())
    };
    assignments
        .iter()
        .map(|(key, text)| (key.to_string(), typed(key, text).unwrap_or_else(|| json!(text))))
        .collect()
}
