//! What `doctor` asks Snowflake.

use evergrant_model::{
    Ident,
    inventory::{Content, ListingKey, MANAGE_GRANTS},
    view::{Check, Health},
};
use evergrant_sqlapi::Statement;

use crate::{
    Session,
    session::failure,
    setup::{CREATE_PRIVILEGES, VIEWERS, account_grant, viewer_grant, warehouse_grant},
};

impl Session {
    /// Sends a statement that needs no warehouse, and returns why it failed.
    pub async fn greet(&self) -> Result<(), String> {
        self.execute(Statement::new("SELECT CURRENT_ROLE()"))
            .await
            .map(drop)
            .map_err(|error| error.to_string())
    }

    /// The engine's login, its privileges and the usage views. It may resume `warehouse`.
    pub async fn checkup(&self, warehouse: Option<&Ident>, must_write: bool) -> Vec<Check> {
        let role = &self.role;
        let rights = match self.read(&[ListingKey::Rights].into()).await.pop().map(|(_, answer)| answer) {
            Some(Ok(Content::Rights(rights))) => rights,
            other => {
                return vec![Check::of(
                    "snowflake",
                    Err(other.and_then(Result::err).map_or("no answer".into(), |failure| failure.message)),
                )];
            }
        };
        let mut checks = vec![Check::of("snowflake", Ok(format!("logged in, with role {role}")))];
        let lacks = |name: &str, health, detail: String, fix: String| Check {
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
                let detail =
                    format!("without {MANAGE_GRANTS}, it sees and mends only what it owns or was given");
                lacks("privileges", Health::Warning, detail, account_grant(MANAGE_GRANTS, role))
            }
        });
        let Some(warehouse) = warehouse else {
            let detail =
                "snowflake.history_warehouse is not set, so it cannot import, nor say who caused a drift"
                    .into();
            checks.push(Check {
                name: "history".into(),
                health: Health::Warning,
                detail,
                fix_sql: Vec::new(),
            });
            return checks;
        };
        for (viewer, view, purpose) in VIEWERS {
            let text = format!("SELECT 1 FROM SNOWFLAKE.ACCOUNT_USAGE.{view} LIMIT 1");
            match self.execute(Statement::new(text).warehouse(warehouse.as_str())).await {
                Ok(_) => checks.push(Check::of("history", Ok(format!("it can {purpose}")))),
                Err(error) if error.to_string().to_lowercase().contains("warehouse") => {
                    let detail = format!("it cannot use warehouse {warehouse}: {error}");
                    checks.push(lacks("history", Health::Warning, detail, warehouse_grant(warehouse, role)));
                    break;
                }
                Err(error) => checks.push(lacks(
                    "history",
                    Health::Warning,
                    format!("it cannot {purpose}: {}", failure(&error, view)),
                    viewer_grant(viewer, role),
                )),
            }
        }
        checks
    }
}
