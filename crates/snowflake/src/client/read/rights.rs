//! What the engine's own role may do, and which roles of other people it holds.

use std::collections::BTreeSet;

use evergrant_core::{Failure, Ident, Obstacle};
use evergrant_sqlapi::{Row, Rows};
use futures::future::try_join_all;

use super::{Answers, Topic, grants::whole_row, objects::Kind, rows};
use crate::{Answer, ENGINE_PRIVILEGES, Query, RESOLVE_ALL, Rights, SHARE_PRIVILEGES, client::Session, sql};

/// Each role with each of its account privileges.
struct AccountGrants(Vec<(Ident, String)>);

impl AccountGrants {
    fn rights(&self, own: &Ident, held: &BTreeSet<Ident>) -> Rights {
        let ours = self.0.iter().filter(|(role, _)| role == own || held.contains(role));
        let (account, optional) =
            ours.map(|(_, privilege)| privilege.clone()).partition(|it| ENGINE_PRIVILEGES.contains(&&**it));
        Rights { account, optional }
    }

    fn roles_with_more_than(&self, Rights { account, optional }: &Rights) -> BTreeSet<&Ident> {
        let more = self.0.iter().filter(|(_, it)| !account.contains(it) && !optional.contains(it));
        more.map(|(role, _)| role).collect()
    }
}

/// Among which roles to look for those that the engine's role holds.
enum Among {
    All,
    /// Those that could add to its rights.
    Privileged,
}

impl Session {
    /// This is read again for each drift, so a large account's roles must not all be listed for it.
    pub async fn rights(&self) -> Result<Rights, Failure> {
        Ok(self.rights_and_held_roles(Among::Privileged).await?.0)
    }

    /// Answers [`Query::Rights`], and [`Query::HeldRoles`] if that is among `keys`.
    pub(super) async fn own_role(&self, keys: &BTreeSet<Query>) -> Answers {
        if !keys.contains(&Query::HeldRoles) {
            return vec![(Query::Rights, self.rights().await.map(Answer::Rights))];
        }
        let found = self.rights_and_held_roles(Among::All).await;
        vec![
            (Query::Rights, found.clone().map(|(rights, _)| Answer::Rights(rights))),
            (Query::HeldRoles, found.map(|(_, held)| Answer::Roles(held))),
        ]
    }

    async fn rights_and_held_roles(&self, among: Among) -> Result<(Rights, BTreeSet<Ident>), Failure> {
        let grants = self.account_grants().await?;
        let direct = grants.rights(&self.role, &BTreeSet::new());
        if direct.account.len() == ENGINE_PRIVILEGES.len() {
            return Ok((direct, BTreeSet::new()));
        }
        let roles = grants.roles_with_more_than(&direct);
        let filters = match among {
            Among::Privileged if !self.pool.prefers_whole(&Topic::Named(Kind::Role), roles.len()) => {
                roles.iter().map(|role| format!(" LIKE {}", sql::like(role.as_str(), false))).collect()
            }
            _ => vec![String::new()],
        };
        let held = try_join_all(filters.iter().map(|filter| self.held_roles(filter))).await?;
        let held = held.into_iter().flatten().collect();
        Ok((grants.rights(&self.role, &held), held))
    }

    async fn account_grants(&self) -> Result<AccountGrants, Failure> {
        const COLUMNS: &[&str] = &["privilege", "granted_on", "granted_to", "grantee_name"];
        // The role's own grants are the second choice: in a large account they pass the row cap.
        let own = format!("SHOW GRANTS TO ROLE {}", sql::ident(&self.role));
        let found = match self.show_whole("SHOW GRANTS ON ACCOUNT", COLUMNS).await? {
            Some(found) if found.first().is_some() => found,
            _ => self.show_whole(&own, COLUMNS).await?.ok_or(Failure {
                cause: Obstacle::Unreadable,
                message: format!("Snowflake refused {own}"),
            })?,
        };
        let known = [&ENGINE_PRIVILEGES[..], &SHARE_PRIVILEGES, &[RESOLVE_ALL]].concat();
        let grant = |row: Row| {
            let privilege = row.get("privilege").filter(|it| known.contains(it))?;
            Some((whole_row(row)?.grant.to.role()?.clone(), privilege.into()))
        };
        let on_account = found.iter().filter(|row| row.get("granted_on") == Some("ACCOUNT"));
        Ok(AccountGrants(on_account.filter_map(grant).collect()))
    }

    async fn held_roles(&self, filter: &str) -> Result<BTreeSet<Ident>, Failure> {
        let pages =
            self.show_paged(&format!("SHOW ROLES{filter}"), &["name", "is_inherited", "owner"]).await?;
        let inherited = pages.iter().flat_map(Rows::iter).filter(|row| row.flag("is_inherited"));
        let others = inherited.filter(|row| row.text("owner").map(rows::ident).as_ref() != Some(&self.role));
        Ok(others.filter_map(|row| row.get("name")).map(Ident::exact).collect())
    }
}
