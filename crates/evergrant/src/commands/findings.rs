use evergrant_model::view::{Filter, Finding};
use evergrant_server::AcceptRequest;

use crate::api::Api;
use crate::exit::{Exit, Outcome, bad_input};
use crate::output::{self, Output};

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
}

pub async fn run(Args { org, action }: Args, out: &Output) -> Outcome {
    let api = Api::from_env()?;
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
    output::entry(&format!("{}  {}", finding.id, finding.kind), details)
}
