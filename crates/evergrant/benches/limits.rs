//! How soon input past each limit is refused, and in how much memory: `cargo bench --bench limits`.
//!
//! It fails if a refusal takes over a second. It needs Linux and GNU `time`.

#![allow(dead_code)]

#[path = "../tests/it/binary.rs"]
mod binary;
#[path = "../tests/it/oversized.rs"]
mod oversized;
#[path = "../tests/it/stack.rs"]
mod stack;

use std::process::ExitCode;
use std::time::Instant;

const MOST_SECONDS: f64 = 1.0;
const TIME: &str = "env time --format '%e %M'";

#[tokio::main]
async fn main() -> ExitCode {
    let mut slow = Vec::new();
    let mut row = |name: &'static str, seconds: f64, peak_kib: &str| {
        println!("{name:28} {seconds:7.2} {:8}", peak_kib.parse::<u64>().unwrap() >> 10);
        slow.extend((seconds > MOST_SECONDS).then_some(name));
    };
    println!("{:28} seconds peak MiB", "past the limit on");
    let catalogs = oversized::yaml().chain(oversized::orgs()).chain(oversized::templates());
    let catalogs = catalogs.chain(oversized::folders()).chain(oversized::dbt_projects());
    let server = oversized::capped_server(&[]);
    let tables = oversized::tables().map(|case| (case.name, case.assert_refused(&server, TIME)));
    for (name, ended) in catalogs.map(|case| (case.name, case.assert_refused(TIME))).chain(tables) {
        let (seconds, peak) = ended.stderr.lines().last().and_then(|line| line.split_once(' ')).unwrap();
        row(name, seconds.parse().unwrap(), peak);
    }
    for case in oversized::requests() {
        // A server of its own, since the system keeps one peak for each process.
        let (stack, name, start) = (oversized::capped_server(&[]), case.name, Instant::now());
        case.assert_refused(&stack).await;
        let seconds = start.elapsed().as_secs_f64();
        let status = std::fs::read_to_string(format!("/proc/{}/status", stack.server.id())).unwrap();
        row(name, seconds, status.split_whitespace().skip_while(|word| *word != "VmHWM:").nth(1).unwrap());
    }
    if slow.is_empty() {
        return ExitCode::SUCCESS;
    }
    eprintln!("over {MOST_SECONDS} s: {}", slow.join("; "));
    ExitCode::FAILURE
}
