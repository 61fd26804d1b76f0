use std::path::PathBuf;

use evergrant_model::Ident;
use serde_json::json;

use crate::exit::{Exit, Outcome};
use crate::files;
use crate::output::{self, Output};
use crate::settings::{ENGINE_NAME, HISTORY_WAREHOUSE};

const PASSPHRASE: &str = "EVERGRANT_SNOWFLAKE__PRIVATE_KEY_PASSPHRASE";

#[derive(clap::Args)]
pub struct Args {
    /// The engine's private key, in PEM form; a new one is written if the file does not exist
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    /// The engine's role
    #[arg(long, default_value = ENGINE_NAME)]
    role: Ident,
    /// The engine's user
    #[arg(long, default_value = ENGINE_NAME)]
    user: Ident,
    /// The small warehouse on which the engine reads the query history
    #[arg(long, default_value = HISTORY_WAREHOUSE)]
    warehouse: Ident,
    /// Leave out MANAGE GRANTS; the owner of each source then gives the engine grant options
    #[arg(long)]
    least_privilege: bool,
}

pub fn run(Args { key, role, user, warehouse, least_privilege }: Args, out: &Output) -> Outcome {
    let is_new = !key.exists();
    let pair = files::key_in(&key, std::env::var(PASSPHRASE).ok().as_deref())?;
    if is_new {
        output::note(&format!("Wrote a new private key to {}.", key.display()));
    }
    let statements =
        evergrant_snowflake::setup_sql(&role, &user, &pair.public_key(), !least_privilege, &warehouse);
    let sql = format!("USE ROLE ACCOUNTADMIN;\n{statements}");
    out.result(&json!({ "sql": sql, "fingerprint": pair.fingerprint() }), || sql.clone())?;
    Ok(Exit::Fine)
}
