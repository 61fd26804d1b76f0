mod formats;

use std::path::PathBuf;

use evergrant_model::view::{Edit, Held, Plan, PlanStep};

use super::apply;
use crate::api::Api;
use crate::exit::{Exit, Outcome};
use crate::output::{self, Output};

/// A procedure's definition runs to pages.
const SQL_SHOWN: usize = 200;

#[derive(clap::Args)]
pub struct Args {
    /// A YAML file or a folder of them; without it, the stored catalog
    path: Option<PathBuf>,
    /// Also plan to remove what PATH leaves out
    #[arg(long, requires = "path")]
    prune: bool,
    /// Exit 3 if there is anything to change
    #[arg(long)]
    check: bool,
    /// How to print it
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    /// For a comment on a pull request
    Markdown,
    /// A script that an admin can run
    Sql,
}

pub async fn run(args: Args, out: &Output) -> Outcome {
    let loaded = args.path.map(|path| apply::read(&path, args.prune)).transpose()?;
    let api = Api::from_env()?;
    let plan: Plan = match loaded {
        Some(loaded) => {
            apply::send(&api, "plan", &loaded, Edit { prune: args.prune, ..Edit::default() }).await?
        }
        None => api.post(&["plan"], &Edit::default()).await?,
    };
    out.result(&plan, || match args.format {
        Format::Table => describe(&plan),
        Format::Markdown => formats::markdown(&plan),
        Format::Sql => formats::sql(&plan),
    })?;
    Ok(if args.check && !plan.steps.is_empty() { Exit::Changes } else { Exit::Fine })
}

pub fn describe(plan: &Plan) -> String {
    plan.warnings.iter().for_each(|warning| output::note(&format!("warning: {warning}")));
    let steps = output::listing(&plan.steps, "No changes.", |steps| {
        format!("{}\n\n{}. Nothing was written.", table(steps), output::count(steps.len() as u64, "step"))
    });
    output::listing(&plan.held, "", |all| held(all) + "\n\n") + &steps
}

pub fn table(steps: &[PlanStep]) -> String {
    output::table(&["ACTION", "SQL"], steps.iter().map(|step| [step.action.clone(), shorten(&step.sql)]))
}

pub fn held(all: &[Held]) -> String {
    output::table(
        &["NOT IN PLACE, AND NO STEP", "WHY"],
        all.iter().map(|held| [held.resource.clone(), held.reason.clone()]),
    )
}

fn shorten(sql: &str) -> String {
    let sql = output::line(sql);
    match sql.char_indices().nth(SQL_SHOWN) {
        Some((end, _)) => format!("{}… (--json has it all)", &sql[..end]),
        None => sql,
    }
}
