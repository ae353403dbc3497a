//! Measures twinpath's side of the speed targets, and the peers that are written in Rust.
//!
//! `twinpath-bench [PREFIX…]` runs the rows whose names start with a prefix, or all, and prints a line of JSON for
//! each measurement. `run.py` adds the other peers and judges the targets.

mod harness;
mod rows;

use harness::{Bench, Outcome};

fn main() -> Outcome {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if arguments == [rows::FIRST_CALL_FLAG] {
        return rows::first_call();
    }
    for (side, device) in [("gpu", twinpath::open("cuda")), ("cpu", Ok(twinpath::cpu()))] {
        match device {
            Ok(device) => rows::run(&Bench::new(side, device, &arguments))?,
            Err(reason) => eprintln!("no {side} rows: {reason}"),
        }
    }
    Ok(())
}
