//! Input past each limit is refused, with its cause, under a cap on memory.

use crate::oversized;

#[test]
fn yaml_past_a_limit_is_refused() {
    oversized::yaml().chain(oversized::orgs()).for_each(|case| _ = case.assert_refused(""));
}

#[test]
fn a_folder_past_a_limit_is_refused() {
    oversized::folders().chain(oversized::dbt_projects()).for_each(|case| _ = case.assert_refused(""));
}

#[test]
fn a_template_past_a_limit_is_refused() {
    oversized::templates().for_each(|case| _ = case.assert_refused(""));
}

#[test]
fn a_table_of_orgs_past_a_limit_is_refused() {
    let stack = oversized::capped_server(&[]);
    oversized::tables().for_each(|case| _ = case.assert_refused(&stack, ""));
}

#[tokio::test]
async fn a_request_past_a_limit_is_refused_and_the_server_goes_on() {
    let stack = oversized::capped_server(&[("EVERGRANT_SERVER__REQUESTS_PER_SECOND", "1")]);
    let (client, viewer) = (&stack.client, stack.client.with_key("busy", "viewer", &[]));
    for case in oversized::requests() {
        case.assert_refused(&stack).await;
    }

    let ask = || viewer.request("GET", "/api/v1/status").bearer_auth(&viewer.key).send();
    let mut replies = Vec::new();
    while replies.last().is_none_or(|reply: &reqwest::Response| reply.status() == 200) && replies.len() < 500
    {
        replies.push(ask().await.unwrap());
    }
    let refusal = replies.pop().unwrap();
    assert!(
        replies.len() >= 10 && refusal.status() == 429 && refusal.headers()["retry-after"] == "1",
        "{refusal:?}"
    );
    assert_eq!(client.json(&["status"])["revision"], 0, "another key has its own allowance");
}
