//! The SQL with which a person repairs what the engine does not, and the role that must run it.
//!
//! Reds and diagnoses both take their fixes from here, so they print the same. Each reads the account in its own way,
//! behind [`AccountView`].

mod lasting;
mod missing;
mod org;
mod source;

use evergrant_core::{Ident, Name};
use evergrant_reconcile::Advice;
use jiff::Timestamp;

pub use self::{
    lasting::lasting_advice,
    missing::{Fate, Missing},
    org::{auto_resume, network_policy},
    source::{ProxyRole, managed_access_note, source_access, undo_columns},
};
use crate::{Grant, GrantForm, Object, Securable, sql};

/// What is known of the account. `None` means that it is not known.
pub trait AccountView {
    fn engine(&self) -> Ident;

    /// Whether the engine sees every object, so that one which it does not see is gone.
    fn sees_all(&mut self) -> bool;

    fn is_visible(&mut self, what: &Securable) -> Option<bool>;

    fn owner(&mut self, what: &Securable) -> Option<Ident>;

    fn created_on(&mut self, what: &Securable) -> Option<Timestamp>;

    fn has_managed_access(&mut self, schema: &Name) -> Option<bool>;

    fn form(&mut self, on: &Securable) -> GrantForm;

    /// What UNDROP would bring back.
    fn dropped(&mut self, what: &Securable) -> Option<Object>;

    fn has(&mut self, grant: &Grant) -> Option<bool>;

    /// Whether the engine's role may give this privilege to others.
    fn may_pass_on(&mut self, grant: &Grant) -> Option<bool>;

    /// All on which a role has a privilege, as read since `lost` went.
    fn granted_to(&mut self, role: &Ident, lost: &Securable) -> Vec<Securable>;

    /// Whether a grant option is of no use on it, since only the owner of its container may grant on it.
    fn is_reserved(&mut self, on: &Securable) -> bool {
        self.form(on) == GrantForm::ImportedPrivileges
            || matches!(on, Securable::Table(table) if self.has_managed_access(&table.schema()) == Some(true))
    }

    /// The role that may grant on it without MANAGE GRANTS.
    fn grantor(&mut self, on: &Securable) -> Option<Ident> {
        match on {
            _ if let Some(path) = on.path().filter(|_| self.form(on) == GrantForm::ImportedPrivileges) => {
                self.owner(&Securable::Database(path.database()))
            }
            Securable::Table(table) if self.has_managed_access(&table.schema())? => {
                self.owner(&Securable::Schema(table.schema()))
            }
            Securable::FutureTables(schema) | Securable::Future { within: schema, .. } => {
                let is_managed = schema.parts().len() == 2 && self.has_managed_access(schema)?;
                is_managed.then(|| self.owner(&Securable::Schema(schema.clone())))?
            }
            _ => self.owner(on),
        }
    }
}

/// One statement of a fix.
#[derive(Clone, Debug, PartialEq)]
pub enum FixStatement {
    CreateRole(Ident),
    Grant {
        grant: Grant,
        form: GrantForm,
        grant_option: bool,
    },
    /// With all that its grantee has passed on.
    RevokeCascade(Grant, GrantForm),
    /// A warehouse, schema or procedure, with the statement that creates it as the engine would.
    Create(Securable, String),
    Transfer(Securable, Ident),
    /// What only an object's owner may do, where no privilege to manage grants is of use. `None` leaves it to ACCOUNTADMIN.
    AsOwner(Option<Ident>, String),
}

impl FixStatement {
    pub fn grant(view: &mut impl AccountView, grant: Grant, grant_option: bool) -> FixStatement {
        match (view.form(&grant.on), grant.on.path()) {
            (form @ GrantForm::ImportedPrivileges, Some(path)) => {
                let grant = Grant {
                    privilege: String::new(),
                    on: Securable::Database(path.database()),
                    to: grant.to,
                };
                FixStatement::Grant { grant, form, grant_option: false }
            }
            (form, _) => FixStatement::Grant { grant, form, grant_option },
        }
    }

    pub fn sql(&self) -> String {
        match self {
            FixStatement::CreateRole(role) => format!("CREATE ROLE IF NOT EXISTS {}", sql::ident(role)),
            FixStatement::Grant { grant, form, grant_option } => {
                sql::grant(grant, *form) + if *grant_option { " WITH GRANT OPTION" } else { "" }
            }
            FixStatement::RevokeCascade(grant, form) => sql::revoke(grant, *form) + " CASCADE",
            FixStatement::Transfer(what, role) => sql::transfer(what, role),
            FixStatement::Create(_, statement) | FixStatement::AsOwner(_, statement) => statement.clone(),
        }
    }
}

/// The one role that may run all of `fix` by what it owns, or else the least system role that may.
pub fn run_as(fix: &[FixStatement], view: &mut impl AccountView) -> Option<Ident> {
    let is_made =
        |on: &Securable| fix.iter().any(|it| matches!(it, FixStatement::Create(what, _) if what == on));
    let mut roles = Vec::from_iter(fix.iter().map(|statement| match statement {
        FixStatement::Grant { grant: Grant { on, .. }, .. } | FixStatement::Transfer(on, _)
            if is_made(on) =>
        {
            Some(view.engine())
        }
        FixStatement::Grant { grant, .. } => view.grantor(&grant.on),
        FixStatement::Create(..) => Some(view.engine()),
        FixStatement::AsOwner(owner, _) => owner.clone(),
        FixStatement::CreateRole(_) | FixStatement::RevokeCascade(..) | FixStatement::Transfer(..) => None,
    }));
    roles.dedup();
    let is_more_than_grants =
        fix.iter().any(|it| matches!(it, FixStatement::Create(..) | FixStatement::AsOwner(..)));
    match &roles[..] {
        [] => None,
        [Some(only)] => Some(only.clone()),
        _ => Some(Ident::exact(if is_more_than_grants { "ACCOUNTADMIN" } else { "SECURITYADMIN" })),
    }
}

/// A fix as it is printed. Without a `next_step`, that is to run it.
pub fn advice(
    fix: &[FixStatement],
    next_step: Option<String>,
    view: &mut impl AccountView,
) -> Option<Advice> {
    let run_as = run_as(fix, view).map(|role| role.to_string());
    let next_step = next_step
        .or_else(|| Some(format!("Have someone with the role {} run the fix.", run_as.as_ref()?)))?;
    Some(Advice { next_step, sql: fix.iter().map(FixStatement::sql).collect(), run_as })
}
