//! What `doctor` asks Snowflake.

use std::collections::BTreeMap;

use evergrant_api::{Check, Health};
use evergrant_core::Ident;
use evergrant_snowflake::{
    Answer, Grant, MANAGE_GRANTS, Query, SHARE_PRIVILEGES, Session, UsageRefusal, other_holders,
    parameters::{Parameter, pins},
    setup::{CREATE_PRIVILEGES, SIGHT_PRIVILEGES, VIEWERS, account_grant, viewer_grant, warehouse_grant},
    sql, unfit_engine_role,
};

/// A failed check for each holder of the engine's role that should not be one.
async fn check_holders(session: &Session, role: &Ident) -> Vec<Check> {
    let holders = Query::Holders(role.clone());
    let answers = BTreeMap::from_iter(session.read(&[Query::EngineUser, holders.clone()].into()).await);
    let (Ok(Answer::User(user)), Ok(Answer::Grants(rows))) =
        (&answers[&Query::EngineUser], &answers[&holders])
    else {
        let detail = format!("it cannot see who holds role {role}");
        return vec![Check { health: Health::Warning, ..Check::of("role", Ok(detail)) }];
    };
    let others = other_holders(rows, user);
    if others.is_empty() {
        return vec![Check::of("role", Ok(format!("only user {user} and ACCOUNTADMIN may use it")))];
    }
    let check = |grant: &Grant| {
        let detail = format!("{} holds role {role}, and so can read every org's data", grant.to.securable());
        Check { fix_sql: vec![sql::revoke(grant, Default::default())], ..Check::of("role", Err(detail)) }
    };
    others.into_iter().map(check).collect()
}

async fn check_parameters(session: &Session) -> Vec<Check> {
    let warning = |detail| Check { health: Health::Warning, ..Check::of("parameters", Ok(detail)) };
    let list = |all: &Option<Vec<Parameter>>, wanted: fn(&Parameter) -> bool| {
        let found = all.iter().flatten().filter(|it| wanted(it));
        Vec::from_iter(found.map(|it| format!("{} = {}", it.name, it.value))).join(", ")
    };
    let (own, account) =
        match tokio::try_join!(session.parameters("IN SESSION"), session.parameters("IN ACCOUNT")) {
            Ok(found) => found,
            Err(failure) => return vec![warning(format!("they cannot be read: {failure}"))],
        };
    let mut checks = vec![match list(&own, Parameter::breaks_a_pin) {
        wrong if wrong.is_empty() => Check::of("parameters", Ok(format!("its user has {}", pins()))),
        wrong => {
            let user = match session.read(&[Query::EngineUser].into()).await.pop() {
                Some((_, Ok(Answer::User(user)))) => Some(sql::ident(&user)),
                _ => None,
            };
            let detail = format!("its user has {wrong}, which changes what its statements mean");
            Check {
                fix_sql: Vec::from_iter(user.map(|user| format!("ALTER USER {user} SET {}", pins()))),
                ..Check::of("parameters", Err(detail))
            }
        }
    }];
    for (found, effect) in [
        (
            list(&account, Parameter::breaks_a_pin),
            "The engine pins its own values on the users that it creates, and an adopted one is red until it has them",
        ),
        (list(&account, Parameter::changes_apps), "These are not pinned, so an app's SQL follows them"),
    ] {
        checks.extend((!found.is_empty()).then(|| warning(format!("the account has {found}. {effect}"))));
    }
    checks.extend(account.is_none().then(|| warning("its role may not see the account's".into())));
    checks
}

/// The engine's login, its privileges and the usage views. It may resume `warehouse`.
pub(super) async fn checkup(
    session: &Session,
    section: &str,
    role: &Ident,
    warehouse: Option<&Ident>,
    must_write: bool,
    has_shares: bool,
) -> Vec<Check> {
    // Before all else, since the other checks would advise granting things to it.
    if let Some(why) = unfit_engine_role(role) {
        return vec![Check::of("role", Err(format!("{why}; set {section}.role to a role of its own")))];
    }
    let rights = match session.rights().await {
        Ok(rights) => rights,
        Err(failure) => return vec![Check::of("snowflake", Err(failure.message))],
    };
    let mut checks = vec![Check::of("snowflake", Ok(format!("logged in, with role {role}")))];
    let lacks = |name: &str, health, detail: String, fix: String| Check {
        account: Default::default(),
        name: name.into(),
        health,
        detail,
        fix_sql: vec![fix],
    };
    for privilege in CREATE_PRIVILEGES.into_iter().filter(|it| !rights.account.contains(*it)) {
        let health = if must_write { Health::Failed } else { Health::Warning };
        checks.push(lacks(
            "privileges",
            health,
            format!("without {privilege}, it cannot set up an org"),
            account_grant(privilege, role),
        ));
    }
    checks.push(match rights.manages_grants() {
        true => Check::of("privileges", Ok(format!("it has {MANAGE_GRANTS}"))),
        false => {
            let limited = if rights.sees_all() { "mends" } else { "sees and mends" };
            let detail = format!("without {MANAGE_GRANTS}, it {limited} only what it owns or was given");
            lacks("privileges", Health::Warning, detail, account_grant(MANAGE_GRANTS, role))
        }
    });
    if rights.is_blind() {
        let detail =
            "it sees no role, table or grant, so it has no findings and cannot say who reads what".into();
        checks.push(lacks(
            "privileges",
            Health::Warning,
            detail,
            account_grant(&SIGHT_PRIVILEGES.join(", "), role),
        ));
    }
    let for_shares = rights.lacking_for_shares().join(", ");
    checks.push(if for_shares.is_empty() {
        Check::of("shares", Ok(format!("it has {}", SHARE_PRIVILEGES.join(", "))))
    } else {
        let health = if has_shares && must_write { Health::Failed } else { Health::Warning };
        lacks(
            "shares",
            health,
            format!("without {for_shares}, `share_with` does not work"),
            account_grant(&for_shares, role),
        )
    });
    checks.extend(check_holders(session, role).await);
    checks.extend(check_parameters(session).await);
    let Some(warehouse) = warehouse else {
        let detail = format!(
            "{section}.history_warehouse is not set, so it cannot import, read costs or say who caused a drift"
        );
        checks.push(Check {
            account: Default::default(),
            name: "history".into(),
            health: Health::Warning,
            detail,
            fix_sql: Vec::new(),
        });
        return checks;
    };
    for (viewer, view, purpose) in VIEWERS {
        match session.try_usage_view(view, warehouse).await {
            Ok(()) => checks.push(Check::of("history", Ok(format!("it can {purpose}")))),
            Err(UsageRefusal::Warehouse(error)) => {
                let detail = format!("it cannot use warehouse {warehouse}: {error}");
                checks.push(lacks("history", Health::Warning, detail, warehouse_grant(warehouse, role)));
                break;
            }
            Err(UsageRefusal::View(failure)) => checks.push(lacks(
                "history",
                Health::Warning,
                format!("it cannot {purpose}: {failure}"),
                viewer_grant(viewer, role),
            )),
        }
    }
    checks
}
