//! The script with which an account's admin lets the engine in.

use evergrant_model::Ident;

use crate::sql::{ident, literal};

/// To be run as ACCOUNTADMIN. Without `manage_grants`, the owners of sources must grant the rest.
pub fn setup_sql(
    role: &Ident,
    user: &Ident,
    public_key: &str,
    manage_grants: bool,
    history_warehouse: &Ident,
) -> String {
    let (role, user, warehouse, key) =
        (ident(role), ident(user), ident(history_warehouse), literal(public_key));
    let mut statements = vec![
        format!("CREATE ROLE IF NOT EXISTS {role}"),
        format!(
            "CREATE USER IF NOT EXISTS {user} TYPE = SERVICE DEFAULT_ROLE = {role} DEFAULT_SECONDARY_ROLES = () RSA_PUBLIC_KEY = {key}"
        ),
        format!("GRANT ROLE {role} TO USER {user}"),
        format!("GRANT ROLE {role} TO ROLE SYSADMIN"),
        format!(
            "GRANT CREATE DATABASE, CREATE WAREHOUSE, CREATE ROLE, CREATE USER ON ACCOUNT TO ROLE {role}"
        ),
        format!(
            "CREATE WAREHOUSE IF NOT EXISTS {warehouse} WAREHOUSE_SIZE = XSMALL AUTO_SUSPEND = 60 INITIALLY_SUSPENDED = TRUE"
        ),
        format!("GRANT USAGE ON WAREHOUSE {warehouse} TO ROLE {role}"),
        format!("GRANT DATABASE ROLE SNOWFLAKE.GOVERNANCE_VIEWER TO ROLE {role}"),
    ];
    statements.extend(manage_grants.then(|| format!("GRANT MANAGE GRANTS ON ACCOUNT TO ROLE {role}")));
    statements.join(";\n") + ";\n"
}
