use evergrant_model::view::{Filter, Finding, ResourceView, RevokeRequest, Revoking, Status};
use evergrant_server::AcceptRequest;

use crate::api::Api;
use crate::exit::{Exit, Outcome, bad_input};
use crate::output::{self, Output};
use crate::wait;

#[derive(clap::Args)]
pub struct Args {
    /// Only those of this org
    #[arg(long)]
    org: Option<String>,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Accept findings, which lets the repairs that they held back go ahead
    Accept {
        /// The ids that `findings` lists
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
        /// Why they are acceptable
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
    },
    /// Revoke a finding's grants, and wait until they are read back as gone
    Revoke {
        /// An id that `findings` lists
        id: String,
        /// Only this one of its grants; may be repeated
        #[arg(long, value_name = "ID")]
        grant: Vec<String>,
        /// Approve also revoking what others were granted through them
        #[arg(long)]
        cascade: bool,
    },
}

pub async fn run(Args { org, action }: Args, out: &Output) -> Outcome {
    let api = Api::from_env()?;
    if let Some(Action::Revoke { id, grant, cascade }) = action {
        return revoke(&api, out, &id, RevokeRequest { grants: grant, cascade }).await;
    }
    if api.get::<Status>(&["status"], &Filter::default()).await?.findings_partial {
        output::note(
            "This list is partial: without MANAGE GRANTS, the engine cannot see every role or grant.",
        );
    }
    let mut findings: Vec<Finding> = api.list("findings", &Filter { org, ..Filter::default() }).await?;
    if let Some(Action::Accept { ids, note }) = action {
        // Checked first, so that one mistyped id does not leave the others half accepted.
        if let Some(unknown) = ids.iter().find(|id| !findings.iter().any(|finding| finding.id == **id)) {
            return Err(bad_input(format!(
                "there is no finding {unknown}, so none was accepted; `evergrant findings` lists them"
            )));
        }
        findings.retain(|finding| ids.contains(&finding.id));
        let request = AcceptRequest { note };
        for finding in &mut findings {
            *finding = api.post(&["findings", &finding.id, "accept"], &request).await?;
        }
    }
    out.result(&findings, || {
        output::listing(&findings, "No findings.", |all| {
            all.iter().map(entry).collect::<Vec<_>>().join("\n\n")
        })
    })?;
    Ok(Exit::Fine)
}

async fn revoke(api: &Api, out: &Output, id: &str, request: RevokeRequest) -> Outcome {
    let revoking: Revoking = api.post(&["findings", id, "revoke"], &request).await?;
    let troubles = wait::until_idle(api, None).await?.troubles;
    let mut left = Vec::<ResourceView>::new();
    for grant in &revoking.grants {
        let filter = Filter { id: Some(grant.id.clone()), ..Filter::default() };
        left.extend(api.get::<Vec<ResourceView>>(&["resources"], &filter).await?);
    }
    if !left.is_empty() {
        left.iter()
            .map(wait::failure)
            .chain(troubles.iter().map(wait::trouble))
            .for_each(|problem| output::note(&problem));
        anyhow::bail!("{} could not be revoked", output::count(left.len() as u64, "grant"));
    }
    let gone = revoking.grants.iter().map(|grant| &grant.name).chain(&revoking.dependents);
    out.result(&revoking, || output::entry("Revoked", gone.map(|name| ("-", name.clone()))))?;
    Ok(Exit::Fine)
}

fn entry(finding: &Finding) -> String {
    let standing = match &finding.accepted {
        Some(accepted) => {
            let note = accepted.note.as_ref().map(|note| format!(": {note}")).unwrap_or_default();
            ("accepted", format!("by {} at {}{note}", accepted.by, output::time(accepted.at)))
        }
        None if finding.blocks_repair => {
            ("blocks", format!("a repair, until it is gone or `evergrant findings accept {}`", finding.id))
        }
        None => ("", String::new()),
    };
    let resource = finding.resource.clone().unwrap_or_default();
    let details = [
        ("detail", finding.detail.clone()),
        ("orgs", finding.orgs.join(", ")),
        ("resource", resource),
        standing,
    ];
    let links = finding.paths.iter().flat_map(|path| {
        path.iter().enumerate().map(|(at, link)| (if at == 0 { "path" } else { "  then" }, link.clone()))
    });
    let grants = finding.grants.iter().map(|grant| ("grant", grant.id.clone()));
    output::entry(
        &format!("{}  {}", finding.id, finding.kind),
        details.into_iter().chain(links).chain(grants),
    )
}
