//! The one binary: the server, the sandbox, and a client of the API.

mod api;
mod commands;
mod connections;
mod exit;
mod files;
mod output;
mod playground;
mod process;
mod service;
mod settings;
mod tls;
mod wait;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::Command;
use crate::output::Output;

const EPILOGUE: &str = "\
Client commands find the server through EVERGRANT_URL and EVERGRANT_API_KEY.
Exit status: 0 fine; 1 the work failed; 2 bad input or approval missing; 3 `plan --check` found changes.";

#[derive(Parser)]
#[command(version, about, after_help = EPILOGUE)]
struct Cli {
    /// Print one JSON value on standard output
    #[arg(long, global = true, display_order = 100)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let out = Output::new(cli.json);
    let outcome = tokio::runtime::Runtime::new().map_err(anyhow::Error::from).and_then(|runtime| {
        let outcome = runtime.block_on(cli.command.run(&out));
        // A plain drop would wait for blocking work, such as a name lookup, however long it takes.
        runtime.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(|error| exit::report(&error, &out)).into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_command_is_well_formed() {
        <super::Cli as clap::CommandFactory>::command().debug_assert();
    }
}
