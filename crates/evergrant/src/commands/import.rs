use std::path::PathBuf;

use anyhow::Context;
use evergrant_catalog::{Catalog, NameKind, Naming, check};
use evergrant_snowflake::{
    Session,
    import::{Import, import},
};
use evergrant_sqlapi::Priority;

use super::export;
use crate::{
    args::InAccount,
    exit::{Exit, Outcome, bad_input},
    output::{self, Output},
    service,
    settings::{self, Settings},
};

#[derive(clap::Args)]
pub struct Args {
    /// A new or empty folder for the catalog
    folder: PathBuf,
    /// A catalog file whose `names` are the account's patterns [default: the usual names]
    #[arg(long, value_name = "FILE")]
    names: Option<PathBuf>,
    /// The settings of `serve`
    #[arg(long, value_name = "FILE", default_value = settings::SETTINGS_FILE)]
    config: PathBuf,
    #[command(flatten)]
    account: InAccount,
}

pub async fn run(Args { folder, names, config, account }: Args, out: &Output) -> Outcome {
    export::must_be_empty(&folder)?;
    let mut naming = Naming::default();
    if let Some(loaded) = names.map(|path| evergrant_catalog::load(&path)).transpose()? {
        naming = loaded.catalog.names.clone();
        let faults = check(&Catalog { names: naming.clone(), ..Catalog::default() });
        if !faults.is_empty() {
            return Err(loaded.locate(faults).into());
        }
    }
    let settings = Settings::load(&config, &settings::environment()?)?;
    let name = account.key().cloned().unwrap_or_default();
    let account = settings.account(Some(&name))?;
    let warehouse = account.engine.history_warehouse.as_ref().ok_or_else(|| {
        bad_input(format!("set {}.history_warehouse: the usage views need one", name.section()))
    })?;
    let session = Session::new(
        service::client(&name, account)?,
        account.login.clone(),
        account.engine.role.clone(),
        Priority::Sync,
    );
    let snapshot = session
        .snapshot(warehouse)
        .await
        .context("cannot read the account; `evergrant doctor` names what the role lacks")?;

    let mut found = import(&snapshot, &naming);
    found.catalog.orgs.iter_mut().for_each(|(_, org)| org.account = name.clone());
    if found.catalog.orgs.is_empty() {
        let (pattern, roles) =
            (naming.pattern(NameKind::RunnerRole), output::count(snapshot.roles.len() as u64, "role"));
        return Err(bad_input(format!(
            "of the account's {roles}, none fits the runner_role pattern {pattern}; give your own with --names"
        )));
    }
    export::write(&folder, &found.catalog, &Default::default())?;
    out.result(&found, || describe(&found, &folder.display().to_string()))?;
    evergrant_catalog::validate(&folder)?;
    Ok(Exit::Fine)
}

fn describe(Import { catalog, faults, unplaced }: &Import, folder: &str) -> String {
    let counts =
        [(catalog.orgs.len(), "org"), (catalog.apps.len(), "app"), (catalog.sources.len(), "source")];
    let mut parts = vec![format!(
        "Wrote {} to {folder}. Every org is in observe mode. The account was read as it was up to two hours ago.",
        counts.map(|(count, noun)| output::count(count as u64, noun)).join(", ")
    )];
    parts.extend((!faults.is_empty()).then(|| {
        output::entry("Wrong in the account", faults.iter().map(|it| (it.kind, it.detail.clone())))
    }));
    parts.extend(
        (!unplaced.is_empty())
            .then(|| output::entry("Not in the catalog", unplaced.iter().map(|it| ("-", it.clone())))),
    );
    parts.join("\n\n")
}
