//! Tables of cases, in a short notation for grants.

mod fact;
mod grant;
mod graph;
mod reason;
mod report;
mod survey;

use std::collections::BTreeSet;

use evergrant_catalog::{
    Platform,
    testing::{at, key, name},
};
use evergrant_core::{Exposure, Ident, Name};
use serde_json::json;

use crate::*;

fn grantee(word: &str) -> Grantee {
    match word.split_once(':') {
        Some(("user", name)) => Grantee::User(Ident::exact(name)),
        Some(("share", name)) => Grantee::Share(Ident::exact(name)),
        _ if word.contains('.') => Grantee::DatabaseRole(name(word)),
        _ => Grantee::Role(Ident::exact(word)),
    }
}

/// `views@D` is inherited, `views+D` is future, `D.S.P()` is a procedure, and `~W` a warehouse.
fn securable(text: &str) -> Securable {
    if let Some((kind, within)) = text.split_once("s@") {
        Securable::Inherited { kind: kind.into(), within: within.parse().ok() }
    } else if let Some(within) = text.strip_prefix("tables+") {
        Securable::FutureTables(name(within))
    } else if let Some((kind, within)) = text.split_once("s+") {
        Securable::Future { kind: kind.into(), within: name(within) }
    } else if let Some(procedure) = text.strip_suffix("()") {
        Securable::Procedure(name(procedure), Vec::new())
    } else if let Some(warehouse) = text.strip_prefix('~') {
        Securable::Warehouse(Ident::exact(warehouse))
    } else {
        [Securable::Database, Securable::Schema, Securable::Table][name(text).parts().len() - 1](name(text))
    }
}

/// `A>B` is a membership, and `A SELECT D.S.T` a privilege.
fn grant(text: &str) -> Grant {
    if let Some((holder, held)) = text.split_once('>') {
        return Grant::of_held(&grantee(held), &grantee(holder));
    }
    let [to, privilege, on] = Vec::from_iter(text.split(' '))[..] else { panic!("{text}") };
    Grant { privilege: privilege.into(), on: securable(on), to: grantee(to) }
}

fn grants(list: &str) -> Vec<Grant> {
    list.split(", ").filter(|it| !it.is_empty()).map(grant).collect()
}

fn facts(list: &str) -> Vec<Fact> {
    grants(list).into_iter().map(Fact::Grant).collect()
}

fn graph(list: &str) -> Graph {
    let mut graph = Graph::default();
    graph.extend(&grants(list));
    graph
}

fn reading(second: i64, facts: Vec<Fact>) -> Reading {
    Reading { facts, read_since: at(second), held_at: at(second) }
}

fn survey(places: &[&str], facts: Vec<Fact>) -> Survey {
    let mut survey = Survey::new(places.iter().map(|it| name(it)).collect());
    survey.add("only".into(), reading(5, facts));
    survey
}

/// Besides the usual, acme has a slice of ALL.S.SALES, an app that reads all of it, a watched source, a share and
/// two declared grants.
fn platform() -> Platform {
    let app = |table: &str, all_rows: &[&str]| json!({"versions": {"1": {"sources": {"t": table}, "logic": {"watched": []}, "all_rows": all_rows}}});
    let declared = |privilege: &str, on: &str| json!({"privileges": [privilege], "on": on, "to": "runner"});
    let first = json!({"version": 1});
    evergrant_catalog::testing::platform(json!({
        "sources": {
            "ALL.S.SALES": {"tenant_column": "BRAND"},
            "ALL.S.COSTS": {"tenant_column": "BRAND"},
            "WATCHED.S.T": {"proxy": "watched"},
            "ACME__DB.IN.SOURCE": {},
        },
        "apps": {"own": app("ALL.S.SALES", &[]), "market": app("ALL.S.SALES", &["t"]), "prices": app("WATCHED.S.T", &[])},
        "orgs": {"acme": {
            "tenant": ["a"],
            "share_with": ["ORG.PROD"],
            "grants": [declared("SELECT", "table HAND.S.READ"), declared("INSERT", "table HAND.S.WRITTEN")],
            "installs": {"own": first, "market": first, "prices": first},
        }},
    }))
}

/// The engine is role ENGINE and user BOT, and role KEEPER owns acme's database.
fn expecting<T>(platform: &Platform, ask: impl FnOnce(&Expectations) -> T) -> T {
    ask(&Expectations {
        platform,
        engine_role: &Ident::exact("ENGINE"),
        engine_user: &Ident::exact("BOT"),
        database_owners: [(name("ACME__DB"), Ident::exact("KEEPER"))].into(),
        at: at(50),
    })
}

fn words<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    Vec::from_iter(items.into_iter().map(|it| it.to_string())).join(" ")
}
