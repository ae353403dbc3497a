//! The `twinpath` command.

mod arguments;
mod choice;
mod commands;
mod failure;
mod files;
mod output;
mod progress;
mod session;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::Command;
use crate::session::{Session, Settings};

/// Array compute on CUDA or the CPU, with the same bits on either.
#[derive(Parser)]
#[command(name = "twinpath", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    settings: Settings,
}

fn main() -> ExitCode {
    let Arguments { command, settings } = Arguments::parse();
    let mut session = Session::new(settings);
    match command.run(&mut session).and_then(|()| session.report_timings()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => output::report(failure),
    }
}
