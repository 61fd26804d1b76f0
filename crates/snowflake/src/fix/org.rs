//! Fixes for an org's own warehouse and runner.

use evergrant_core::Ident;

use super::FixStatement;
use crate::{PolicyInForce, sql};

pub fn auto_resume(warehouse: &Ident, owner: Option<Ident>) -> FixStatement {
    FixStatement::AsOwner(owner, format!("ALTER WAREHOUSE {} SET AUTO_RESUME = TRUE", sql::ident(warehouse)))
}

/// The engine's own user gets in from the same address, so its policy lets the runner in, and nobody new.
pub fn network_policy(
    runner: &Ident,
    runners: &PolicyInForce,
    engines: Option<&PolicyInForce>,
) -> Option<FixStatement> {
    let change = match engines {
        Some(engines) if engines.name == runners.name => return None,
        Some(PolicyInForce { name, is_own: true }) => format!("SET NETWORK_POLICY = {}", sql::ident(name)),
        _ if runners.is_own => "UNSET NETWORK_POLICY".into(),
        _ => return None,
    };
    Some(FixStatement::AsOwner(None, format!("ALTER USER {} {change}", sql::ident(runner))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_runner_gets_the_rule_that_lets_the_engine_in() {
        let policy = |name, is_own| PolicyInForce { name: Ident::exact(name), is_own };
        for (runners, engines, wanted) in [
            (policy("OFFICE", false), Some(policy("SERVERS", true)), Some("SET NETWORK_POLICY = SERVERS")),
            (policy("OFFICE", true), Some(policy("ALL_OF_US", false)), Some("UNSET NETWORK_POLICY")),
            (policy("OFFICE", true), None, Some("UNSET NETWORK_POLICY")),
            (policy("OFFICE", false), Some(policy("OFFICE", false)), None),
            (policy("OFFICE", false), None, None),
        ] {
            let fix = network_policy(&Ident::exact("R"), &runners, engines.as_ref());
            assert_eq!(fix.map(|it| it.sql()), wanted.map(|it| format!("ALTER USER R {it}")));
        }
    }
}
