//! Trouble on request.

use regex::Regex;
use serde::Deserialize;

use crate::failure::Failure;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trouble {
    #[serde(rename = "http_429")]
    Http429,
    #[serde(rename = "http_503")]
    Http503,
    SqlError,
    LostReply,
    Hang,
    Slow,
}

/// A slow statement takes this many times the latency.
pub const SLOWDOWN: u32 = 10;

/// Marks a response that must never arrive.
#[derive(Clone)]
pub struct LostReply;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Order {
    #[serde(rename = "match")]
    pattern: String,
    fail: Trouble,
    times: Option<u64>,
    every: Option<std::num::NonZeroU64>,
    code: Option<String>,
    sql_state: Option<String>,
    message: Option<String>,
}

pub struct Fault {
    pattern: Regex,
    trouble: Trouble,
    failure: Failure,
    left: u64,
    every: u64,
    seen: u64,
}

impl Fault {
    pub fn parse(json: &[u8]) -> Result<Fault, String> {
        let order: Order = serde_json::from_slice(json).map_err(|error| format!("bad fault: {error}"))?;
        let code = order.code.map_or(Ok(100_000), |code| {
            code.parse().map_err(|_| format!("bad fault: code '{code}' is not a number"))
        })?;
        let message = order
            .message
            .unwrap_or_else(|| "SQL execution error: a sandbox fault failed this statement.".into());
        Ok(Fault {
            pattern: Regex::new(&order.pattern).map_err(|error| format!("bad fault: match: {error}"))?,
            trouble: order.fail,
            failure: Failure::new(code, order.sql_state.as_deref().unwrap_or("P0000"), message),
            left: order.times.unwrap_or(1),
            every: order.every.map_or(1, u64::from),
            seen: 0,
        })
    }
}

/// What happens to this statement. Of several faults that are due, the oldest strikes.
pub fn strike(faults: &mut Vec<Fault>, statement: &str) -> Option<(Trouble, Failure)> {
    faults.retain(|fault| fault.left > 0);
    let due = faults.iter_mut().filter(|fault| fault.pattern.is_match(statement)).find_map(|fault| {
        fault.seen += 1;
        fault.seen.is_multiple_of(fault.every).then_some(fault)
    })?;
    due.left -= 1;
    Some((due.trouble, due.failure.clone()))
}
