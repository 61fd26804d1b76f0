//! Support access, judged by what the person can select.

use super::*;

async fn give(world: &World, user: &str, duration: &str) -> Result<SupportAccess, Error> {
    let request = SupportRequest {
        user: user.into(),
        org: "acme".into(),
        duration: duration.into(),
        note: "Ticket 7".into(),
    };
    let made = world.engine.grant_support(&admin(), request).await?;
    world.settle().await;
    Ok(made)
}

async fn with_helpdesk() -> World {
    let world = shops(Setup::default()).await;
    world.outside(ADMIN, "CREATE USER HELPDESK").await;
    world
}

async fn support_roles(world: &World) -> usize {
    world.column("SHOW ROLES LIKE '%SUPPORT%'", "name").await.len()
}

#[tokio::test]
async fn it_covers_the_publications_only_raises_nothing_and_ends_on_time_across_a_restart() {
    let mut world = with_helpdesk().await;
    // As in an account that lacks timed role grants.
    world.account.fail_with(" UNTIL ", "syntax error", 100).await;
    let made = give(&world, "helpdesk", "4h").await.unwrap();
    world.assert_runs(ACME).await;
    let others =
        ["ACME__DB.SHOP__DEFAULT__WORK.STAGED", "ACME__DB._SLICES.FREIGHT__TRACKING__SALES", SALES, PRIVATE];
    for table in others.into_iter().chain([MINE]) {
        assert_eq!(world.user_reads("HELPDESK", table).await, table == MINE, "{table}");
    }
    world.observe().await;
    let report = world.readers("acme").await;
    assert_eq!(
        report.readers.iter().find(|it| it.principal == "HELPDESK").unwrap().reason,
        Some(Reason::Support)
    );
    let listed = world.engine.support_grants(&admin(), &Filter::default()).await.unwrap();
    assert_eq!((world.findings().await, listed[0].in_place, listed[0].ends_by_itself), (vec![], true, false));

    world.restart().await;
    world.patch(json!({"orgs": {"acme": {"mode": "observe"}}})).await;
    world.pass((made.grant.expires_at.duration_since(world.clock.now()).unsigned_abs()) - MINUTE).await;
    assert!(world.user_reads("HELPDESK", MINE).await);
    world.pass(MINUTE * 2).await;
    assert_eq!((world.user_reads("HELPDESK", MINE).await, support_roles(&world).await), (false, 0));
    assert_eq!(world.findings().await, []);

    let then = AccessQuery { at: Some((made.grant.expires_at - HOUR).to_string()), ..about("acme") };
    assert!(
        names(&world.engine.readers(&admin(), &then).await.unwrap().readers, true)
            .contains(&"user HELPDESK".into())
    );
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn while_the_engine_is_frozen_snowflake_ends_it_if_it_can_and_else_it_shows_as_unexpected() {
    for has_timed_grants in [true, false] {
        let world = with_helpdesk().await;
        if !has_timed_grants {
            world.account.fail_with(" UNTIL ", "syntax error", 100).await;
        }
        give(&world, "HELPDESK", "1h").await.unwrap();
        let listed = world.engine.support_grants(&admin(), &Filter::default()).await.unwrap();
        assert_eq!(listed[0].ends_by_itself, has_timed_grants);
        world.engine.freeze(&admin(), Default::default()).await.unwrap();
        world.pass(HOUR + MINUTE).await;
        world.observe().await;
        assert_eq!(world.user_reads("HELPDESK", MINE).await, !has_timed_grants);
        assert_eq!(world.unexpected("acme").await.contains(&"user HELPDESK".into()), !has_timed_grants);

        world.engine.unfreeze(&admin(), None).await.unwrap();
        world.settle().await;
        assert_eq!((support_roles(&world).await, world.unexpected("acme").await), (0, vec![]));
    }
}

#[tokio::test]
#[ignore = "slow: scripts/test-slow runs it"]
async fn while_the_engine_is_down_snowflake_ends_it_if_it_can_and_else_the_restart_does() {
    for has_timed_grants in [true, false] {
        let mut world = with_helpdesk().await;
        if !has_timed_grants {
            world.account.fail_with(" UNTIL ", "syntax error", 100).await;
        }
        give(&world, "HELPDESK", "1h").await.unwrap();
        world.clock.advance(HOUR + MINUTE);
        assert_eq!(world.user_reads("HELPDESK", MINE).await, !has_timed_grants);
        world.restart().await;
        world.settle().await;
        assert_eq!((support_roles(&world).await, world.user_reads("HELPDESK", MINE).await), (0, false));
    }
}

#[tokio::test]
async fn a_revoke_a_suspension_and_a_removal_each_end_it_for_good_and_bad_requests_change_nothing() {
    let world = with_helpdesk().await;
    let mark = world.mark().await;
    for (user, duration, words) in [
        ("NOBODY", "1h", "no user"),
        ("BIRCH__VIEWER", "1h", "service user"),
        ("HELPDESK", "31d", "30 days"),
        ("HELPDESK", "4", "no unit"),
        ("HELPDESK; DROP ROLE X", "1h", "no user"),
    ] {
        let refusal = give(&world, user, duration).await.unwrap_err().to_string();
        assert!(refusal.contains(words), "{refusal}");
    }
    assert_eq!(world.writes(mark).await, [""; 0]);

    let (first, second) =
        (give(&world, "HELPDESK", "1h").await.unwrap(), give(&world, "HELPDESK", "2h").await.unwrap());
    for (grant, reads) in [(first, true), (second, false)] {
        world.engine.revoke_support(&admin(), &grant.grant.id).await.unwrap();
        world.settle().await;
        assert_eq!(world.user_reads("HELPDESK", MINE).await, reads);
    }
    for edits in [vec![json!({"suspended": true}), json!({"suspended": false})], vec![json!(null)]] {
        give(&world, "HELPDESK", "1h").await.unwrap();
        for edit in edits {
            world.edit_acme(edit).await;
            assert_eq!((world.user_reads("HELPDESK", MINE).await, support_roles(&world).await), (false, 0));
        }
    }
}
