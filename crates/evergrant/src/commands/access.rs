use std::{io::Write, time::Duration};

use evergrant_access::{AccessPath, AccessReport, Reader};
use evergrant_api::{AccessQuery, Filter, Goal, ResourceView, SupportAccess, SupportRequest};
use evergrant_core::{Exposure, comma_list};
use serde_json::json;

use crate::{
    api::Api,
    args::{InAccount, OfOrg},
    exit::{Exit, Outcome, bad_input},
    output::{self, Output},
    wait::Expected,
};

/// A run's grants are read back within moments of its end.
const READ_BACK: [Duration; 20] = [Duration::from_millis(250); 20];

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
#[command(mut_arg("account", |it| it.conflicts_with("org")))]
pub struct Args {
    /// Who can read this org's data
    #[arg(long, required_unless_present = "table", conflicts_with = "table")]
    org: Option<String>,
    /// Who can read this table
    #[arg(long, value_name = "DATABASE.SCHEMA.TABLE")]
    table: Option<String>,
    /// Who could at this time, or at any time of this date; in UTC unless it says otherwise
    #[arg(long, value_name = "TIME")]
    at: Option<String>,
    /// A form for the customer's auditor, which names no other org
    #[arg(long)]
    format: Option<Format>,
    #[command(flatten)]
    account: InAccount,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Csv,
    Markdown,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Let a Snowflake user read an org's publications for a while
    Grant {
        /// The user's name in Snowflake
        user: String,
        /// Whose publications
        #[arg(long)]
        org: String,
        /// How long, such as 4h or 2d
        #[arg(long = "for", value_name = "SPAN")]
        duration: String,
        /// Why
        #[arg(long, value_name = "TEXT")]
        note: String,
    },
    /// End support access now, and wait until Snowflake shows that it is gone
    Revoke {
        /// An id that `access grants` lists
        id: String,
    },
    /// List support access, past and present
    Grants(OfOrg),
}

pub async fn run(Args { org, table, at, format, account, action }: Args, out: &Output) -> Outcome {
    let api = Api::from_env()?;
    match action {
        None => report(&api, &AccessQuery { account: account.name(), org, table, at }, format, out).await,
        Some(Action::Grant { user, org, duration, note }) => {
            let made = api.post(&["access", "grants"], &SupportRequest { user, org, duration, note }).await?;
            read_back(&api, made, out).await
        }
        Some(Action::Revoke { id }) => {
            read_back(&api, api.post(&["access", "grants", &id, "revoke"], &json!({})).await?, out).await
        }
        Some(Action::Grants(org)) => {
            let all: Vec<SupportAccess> = api.get(&["access", "grants"], &Filter::from(org)).await?;
            let entries = |all: &[SupportAccess]| Vec::from_iter(all.iter().map(support)).join("\n\n");
            out.result(&all, || output::listing(&all, "Nobody has had support access.", entries))?;
            Ok(Exit::Fine)
        }
    }
}

async fn report(api: &Api, query: &AccessQuery, format: Option<Format>, out: &Output) -> Outcome {
    if format.is_some() && out.is_json() {
        return Err(bad_input("give --format or --json, not both"));
    }
    let mut report: AccessReport = api.get(&["access"], query).await?;
    for pause in READ_BACK {
        if !report.outdated {
            break;
        }
        tokio::time::sleep(pause).await;
        report = api.get(&["access"], query).await?;
    }
    if let Some(org) = report.org.as_ref().filter(|_| query.at.is_none() && !report.unread.is_empty()) {
        output::warn(&[format!(
            "the report names what was not read; `evergrant sync --org {org} --wait` reads all that the engine may see"
        )]);
    }
    if let Some(format) = format {
        let route = match format {
            Format::Csv => "csv",
            Format::Markdown => "markdown",
        };
        std::io::stdout().write_all(&api.download(&["access", route], query).await?)?;
        return Ok(Exit::Fine);
    }
    if out.is_json() {
        report.remarks().iter().for_each(|remark| output::note(remark));
    }
    out.result(&report.readers, || text(&report))?;
    Ok(Exit::Fine)
}

fn way(path: &AccessPath) -> String {
    let latent =
        if path.exposure == Exposure::Live { String::new() } else { format!(" ({})", path.exposure) };
    let tables = match &path.tables[..] {
        [one] => one.clone(),
        many if path.expected => output::count(many.len() as u64, "table"),
        many => comma_list(many),
    };
    let end = format!("{}: {tables}{latent}", path.privilege);
    Vec::from_iter(path.through.iter().cloned().chain([end])).join(" > ")
}

fn text(report: &AccessReport) -> String {
    let rows = |reader: &Reader| {
        // An expected reader's other paths are in the JSON and the exports.
        let shown = reader.paths.iter().take(if reader.expected { 1 } else { usize::MAX });
        let why = if reader.expected { reader.reason_words() } else { "NOT EXPECTED" };
        Vec::from_iter(shown.map(|path| [reader.name(), reader.kind.to_string(), why.into(), way(path)]))
    };
    let table = |readers: &[Reader]| {
        output::table(&["PRINCIPAL", "KIND", "WHY", "THROUGH"], readers.iter().flat_map(rows))
    };
    let mut parts =
        vec![output::line(&report.title()), output::listing(&report.readers, "Nobody was found.", table)];
    if !report.latent.is_empty() {
        parts.push(format!("These cannot read yet, but have a grant:\n{}", table(&report.latent)));
    }
    parts.push(Vec::from_iter(report.remarks().iter().map(|it| output::line(it))).join("\n"));
    parts.join("\n\n")
}

async fn read_back(api: &Api, asked: SupportAccess, out: &Output) -> Outcome {
    let filter = Filter { org: Some(asked.grant.org.to_string()), ..Filter::default() };
    let keeps = |resource: &ResourceView| resource.id.contains(asked.grant.role.as_str());
    let ending = Expected { goal: Goal::InPlace, filter: filter.clone(), keeps: &keeps }.ending(api).await?;
    let all: Vec<SupportAccess> = api.get(&["access", "grants"], &filter).await?;
    let now = all.into_iter().find(|it| it.grant.id == asked.grant.id).unwrap_or_else(|| asked.clone());
    out.result(&now, || support(&now))?;
    if now.in_place == now.grant.ended_at.is_none() {
        return Ok(Exit::Fine);
    }
    ending.report_own();
    let fix = format!("; an admin can run DROP ROLE {}", now.grant.role);
    anyhow::bail!("it was not read back{}", if now.in_place { &fix } else { "" })
}

fn support(SupportAccess { grant, in_place, ends_by_itself }: &SupportAccess) -> String {
    let until = output::time(grant.expires_at);
    let state = match (grant.ended_at, in_place, ends_by_itself) {
        (Some(at), false, _) => format!("ended at {}", output::time(at)),
        (Some(_), true, _) => "ended, and the user STILL HOLDS the role".into(),
        (None, false, _) => "not in place".into(),
        (None, true, true) => format!("until {until}, when Snowflake ends it"),
        (None, true, false) => format!("until {until}, if the engine is at work then"),
    };
    let details = [
        ("role", grant.role.to_string()),
        ("state", state),
        ("by", format!("{} at {}", grant.by, output::time(grant.granted_at))),
        ("note", grant.note.clone()),
    ];
    output::entry(&format!("{}  {} reads {}", grant.id, grant.user, grant.org), details)
}
