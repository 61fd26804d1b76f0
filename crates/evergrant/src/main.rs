//! The one binary: the server, the sandbox, and a client of the API.

mod accounts;
mod api;
mod args;
mod commands;
mod connections;
mod dbt;
mod exit;
mod files;
mod help;
mod output;
mod playground;
mod process;
mod saved_logins;
mod service;
mod settings;
mod tls;
mod toml_error;
mod wait;

use std::process::ExitCode;

use clap::{FromArgMatches, Parser};

use crate::{commands::Command, output::Output};

// With glibc's allocator, a full check of a large platform spends a quarter of its time allocating.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    /// Print one JSON value on standard output
    #[arg(long, global = true, display_order = 100)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    let cli = Cli::from_arg_matches(&help::command().get_matches()).unwrap_or_else(|error| error.exit());
    let out = Output::new(cli.json);
    let outcome = tokio::runtime::Runtime::new().map_err(anyhow::Error::from).and_then(|runtime| {
        let outcome = runtime.block_on(cli.command.run(&out));
        // A plain drop would wait for blocking work, such as a name lookup, however long it takes.
        runtime.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(|error| exit::report(&error, &out)).into()
}
