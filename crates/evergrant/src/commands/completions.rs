use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;

use crate::exit::{Exit, Outcome};
use crate::output::Output;

#[derive(clap::Args)]
pub struct Args {
    /// The shell that will read it
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(args: Args, out: &Output) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::Cli::command(), "evergrant", &mut script);
    let script = String::from_utf8(script)?;
    out.result(&json!({ "script": script }), || script.clone())?;
    Ok(Exit::Fine)
}
