//! The scripts with which contacts repair what is theirs: reds, changed sources, and what has failed a run.

use std::collections::{BTreeMap, BTreeSet};

use evergrant_api::{Diagnosis, Fix, ResourceView};
use evergrant_core::{AccountKey, Finding, FindingKind, Ident};
use evergrant_snowflake::{fix::lasting_advice, sql};

/// One thing for a person to repair.
#[derive(Clone, Debug, Default)]
pub struct Repair {
    account: AccountKey,
    contact: Option<String>,
    run_as: Option<String>,
    comments: Vec<String>,
    statements: Vec<String>,
    lasting: Option<String>,
}

impl Repair {
    /// `engine` is its role in that account, if the settings still have the account.
    pub fn of_red(red: &ResourceView, engine: Option<&Ident>) -> Option<Repair> {
        let title = format!("{} ({})", red.name, red.orgs.join(", "));
        (red.contact.is_some() || !red.fix_sql.is_empty()).then(|| Repair {
            account: red.account.clone(),
            contact: red.contact.clone(),
            run_as: red.run_as.clone(),
            comments: [Some(title), red.detail.clone(), red.next_step.clone()]
                .into_iter()
                .flatten()
                .collect(),
            statements: red.fix_sql.clone(),
            lasting: engine.and_then(|engine| lasting_fix(red, engine)),
        })
    }

    /// The SQL of any other finding takes access away, which is a decision and no repair.
    pub fn of_finding(finding: &Finding) -> Option<Repair> {
        let is_open = finding.kind == FindingKind::SourceChanged && finding.accepted.is_none();
        (is_open && !finding.fix_sql.is_empty()).then(|| Repair {
            account: finding.account.clone(),
            contact: finding.contact.clone(),
            run_as: finding.run_as.clone(),
            comments: vec![
                format!("finding {} ({})", finding.id, finding.orgs.join(", ")),
                finding.detail.clone(),
                "Run this if that was a rename, and is to be undone.".into(),
            ],
            statements: finding.fix_sql.clone(),
            lasting: None,
        })
    }

    /// `None` unless a person has SQL to run.
    pub fn of_diagnosis(found: &Diagnosis) -> Option<Repair> {
        (!found.retry_helps && !found.fix_sql.is_empty()).then(|| Repair {
            account: found.account.clone(),
            contact: found.contact.clone(),
            run_as: found.run_as.clone(),
            comments: vec![found.subject.clone(), found.summary.clone(), found.next_step.clone()],
            statements: found.fix_sql.clone(),
            lasting: None,
        })
    }

    /// Whether `others` already have each of its statements, for the same account.
    pub fn is_among(&self, others: &[Repair]) -> bool {
        let has = |it: &Repair, statement| it.account == self.account && it.statements.contains(statement);
        self.statements.iter().all(|statement| others.iter().any(|it| has(it, statement)))
    }
}

/// One script for each account, contact and role.
pub fn fix_scripts(repairs: &[Repair]) -> Vec<Fix> {
    let mut groups = BTreeMap::<(&AccountKey, [Option<&str>; 2]), Vec<&Repair>>::new();
    for repair in repairs {
        groups
            .entry((&repair.account, [&repair.contact, &repair.run_as].map(Option::as_deref)))
            .or_default()
            .push(repair);
    }
    let fix = |((account, [contact, role]), repairs): ((&AccountKey, [Option<&str>; 2]), Vec<&Repair>)| Fix {
        account: account.clone(),
        contact: contact.map(Into::into),
        run_as: role.map(Into::into),
        script: script(contact, role, &repairs),
    };
    groups.into_iter().map(fix).collect()
}

/// It has each statement once.
fn script(contact: Option<&str>, role: Option<&str>, repairs: &[&Repair]) -> String {
    let whom = contact.unwrap_or("the owner of these objects");
    let how = role.map_or("No SQL repairs these.".into(), |role| format!("Run it as role {role}."));
    let mut script = sql::comment(&format!("For {whom}. {how}"));
    let mut done = BTreeSet::new();
    for repair in repairs {
        let statements = Vec::from_iter(repair.statements.iter().filter(|statement| done.insert(*statement)));
        if statements.is_empty() && !repair.statements.is_empty() {
            continue;
        }
        script.push('\n');
        script.extend(repair.comments.iter().map(|text| sql::comment(text)));
        script.extend(statements.iter().map(|statement| format!("{statement};\n")));
        script.extend(repair.lasting.as_deref());
    }
    script
}

fn lasting_fix(red: &ResourceView, engine: &Ident) -> Option<String> {
    let table = red.on.as_ref().filter(|_| red.on_kind.as_deref() == Some("table"))?.parse().ok()?;
    lasting_advice(&table, red.privilege.as_ref()?, &red.fix_sql, engine)
}
