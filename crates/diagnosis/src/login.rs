//! Why Snowflake refuses the runner's login, as a login made just now shows it.

use evergrant_api::Cause;
use evergrant_catalog::RunnerNames;
use evergrant_core::shell_word;
use evergrant_snowflake::{PolicyInForce, Probe, ProbeResult, fix};

use super::{
    Case, Clue, Evidence,
    clue::Complaint,
    error_line,
    gap::{Gap, Symptom},
};

/// Whether the runner could log in. `None` if that was not tried.
pub(super) fn outcome<'a>(runner: &RunnerNames, evidence: &'a Evidence) -> Option<&'a Result<(), String>> {
    if let ProbeResult::Login(outcome) = evidence.answers.get(&Probe::Login(runner.clone()))? {
        Some(outcome)
    } else {
        None
    }
}

fn refusal<'a>(runner: &RunnerNames, evidence: &'a Evidence) -> Option<(Complaint, &'a str)> {
    let error = outcome(runner, evidence)?.as_ref().err()?;
    Some((Clue::read(error).complaint, error))
}

fn policy_probes(runner: &RunnerNames) -> [Probe; 2] {
    [Probe::NetworkPolicy(Some(runner.user.clone())), Probe::NetworkPolicy(None)]
}

pub(super) fn further_probes(runner: &RunnerNames, evidence: &Evidence) -> Vec<Probe> {
    match refusal(runner, evidence) {
        Some((Complaint::NetworkPolicy, _)) => policy_probes(runner).into(),
        _ => Vec::new(),
    }
}

pub(super) fn gap(case: &Case, runner: &RunnerNames, evidence: &Evidence) -> Option<Gap> {
    let (complaint, error) = refusal(runner, evidence)?;
    let (user, error) = (&runner.user, error_line(error.split_once("): ").map_or(error, |(_, words)| words)));
    let text = format!("Snowflake refuses the login of {user}: {error}");
    match complaint {
        Complaint::NetworkPolicy => Some(network_policy(case, runner, evidence, &error)),
        Complaint::Account(step) => Some(Gap::new(Cause::AccountProblem, "", text).then(step)),
        Complaint::Login => Some(Gap {
            symptom: Symptom::Login,
            ..Gap::new(Cause::LoginRefused, user, text).then(unlock_step(user.as_str()))
        }),
        _ => None,
    }
}

pub(super) fn unlock_step(name: &str) -> String {
    format!("Find out whether someone meant it. If not, run `evergrant retry --unlock {}`.", shell_word(name))
}

fn network_policy(case: &Case, runner: &RunnerNames, evidence: &Evidence, error: &str) -> Gap {
    let [theirs, ours] = policy_probes(runner).map(|probe| match evidence.answers.get(&probe) {
        Some(ProbeResult::NetworkPolicy(policy)) => Some(policy.as_ref()),
        _ => None,
    });
    let (user, theirs) = (&runner.user, theirs.flatten());
    let which = match theirs {
        Some(PolicyInForce { name, is_own: true }) => {
            format!("The network policy {name}, which is set on that user,")
        }
        Some(PolicyInForce { name, .. }) => format!("The account's network policy {name}"),
        None => "A network policy".into(),
    };
    let text = format!("{user} cannot log in from this server. {which} refuses it: {error}");
    let change = theirs.zip(ours).and_then(|(theirs, ours)| fix::network_policy(user, theirs, ours));
    // The engine would put back the policy that its settings name.
    let fix = Vec::from_iter(change.filter(|_| case.snowflake.settings.network_policies.runner.is_none()));
    let or = if fix.is_empty() {
        ""
    } else {
        ", or run the fix, which puts the runner under the same rule as the engine's own user"
    };
    let step = format!(
        "Ask an account admin, who may have meant it. They can allow this server's address in the policy{or}."
    );
    Gap { symptom: Symptom::NetworkPolicy, fix, ..Gap::new(Cause::NetworkPolicy, user, text).then(step) }
}
