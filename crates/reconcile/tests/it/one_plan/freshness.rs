//! How old a listing may be for each conclusion.

use super::*;

const ANY: i64 = 90;
const WRITE: i64 = 60;
const REPAIR: i64 = 30;

#[test]
fn good_news_rests_on_any_listing_a_first_write_on_a_recent_one_and_a_repair_on_a_new_one() {
    let (one, vault) = (|| case(&[BOX]), || case(&[VAULT]));
    let (dropped, both) = (|| one().wanting(&[]), || case(&[VAULT, INNER]).wanting(&[]));
    for (reason, mut case, name, wanted) in [
        ("in place", one(), BOX, ANY),
        ("in place, and polled", one().is(Polled), BOX, ANY),
        ("a new drift", one().gone(BOX).observing(), BOX, REPAIR),
        ("a known drift", one().gone(BOX).drifted(BOX).observing(), BOX, ANY),
        ("its repair", one().gone(BOX).drifted(BOX), BOX, REPAIR),
        ("a known drift, and polled", one().gone(BOX).drifted(BOX).observing().is(Polled), BOX, REPAIR),
        ("a first write", one().gone(BOX).unknown(BOX), BOX, WRITE),
        ("never made, and polled", one().gone(BOX).unknown(BOX).observing().is(Polled), BOX, WRITE),
        ("an adoption", one().unknown(BOX).lifecycle(BOX, Lifecycle::ToAdopt), BOX, WRITE),
        ("a new lock", vault().gone(VAULT).drifted(VAULT), VAULT, REPAIR),
        ("a known lock", vault().gone(VAULT).failed(VAULT, FailureCause::Lock), VAULT, ANY),
        ("a removal", dropped(), BOX, WRITE),
        ("a removal, and polled", dropped().is(Polled), BOX, REPAIR),
        ("a removal that a person asked for", dropped().lifecycle(BOX, Lifecycle::Releasing), BOX, REPAIR),
        (
            "a removal that waits for a run",
            dropped().with(|it| it.toy.dependent = Some(Dependent::Run)),
            BOX,
            ANY,
        ),
        ("a removal that waits for a write", one().wanting(&[VAULT]).read(VAULT, 0), BOX, ANY),
        ("what was left", dropped().lifecycle(BOX, Lifecycle::Left), BOX, ANY),
        ("data in data that is kept", both(), INNER, ANY),
        ("data in data that has gone", both().gone(VAULT), INNER, REPAIR),
        (
            "data beside data that has gone",
            case(&[VAULT, Name::Vault(2)]).wanting(&[]).gone(VAULT),
            Name::Vault(2),
            ANY,
        ),
    ] {
        (case.0.input.options.write_since, case.0.input.options.repair_since) =
            (case.ago(WRITE), case.ago(REPAIR));
        let mut oldest = None;
        for age in [REPAIR, WRITE, ANY] {
            case = case.read(name, age);
            oldest = if case.plan().wanted.listings.contains(&name) { oldest } else { Some(age) };
        }
        assert_eq!(oldest, Some(wanted), "{reason}");
    }
}

#[test]
fn the_logins_rights_are_read_again_after_bad_news_that_is_new() {
    let lost = || case(&[BOX]).gone(BOX).is(NeedsRights).read(RIGHTS, 1);
    for (reason, case, is_reread) in [
        ("a drift", lost(), true),
        ("a write that does not show", lost().drifted(BOX).accepted(BOX, 2), true),
        ("a known drift", lost().drifted(BOX), false),
        ("a drift that is yet to be confirmed", lost().unread(BOX), false),
    ] {
        assert_eq!(case.plan().wanted.listings.contains(&RIGHTS), is_reread, "{reason}");
    }
    assert_eq!(summary(&lost().plan()), "Pending");
}

#[test]
fn nothing_new_is_concluded_from_a_listing_that_is_too_old_or_without_rights() {
    let one = || case(&[BOX]);
    assert_summaries([
        ("it stays synced", one().unread(BOX), "Synced"),
        ("it is not synced again", one().drifted(BOX).unread(BOX), "Pending"),
        ("it is no drift", one().gone(BOX).unread(BOX), "Pending"),
        ("it stays failed", one().failed(BOX, FailureCause::NeedsPerson).unread(BOX), "Failed"),
        ("a write awaits its read", one().drifted(BOX).accepted(BOX, 1).unread(BOX), "Transient"),
        ("a write lacks a listing", one().gone(BOX).drifted(BOX).is(ReadsMore), "Pending"),
        ("a removal lacks a listing", one().wanting(&[]).is(ReadsMore), "Pending"),
        (
            "a removal cannot tell",
            one().wanting(&[]).with(|it| it.toy.presence = Some(Presence::Unread)),
            "Pending",
        ),
        ("no drift without rights", one().gone(BOX).without_rights(), "Pending"),
        (
            "no read-back without rights",
            one().gone(BOX).drifted(BOX).accepted(BOX, 1).without_rights(),
            "Pending",
        ),
        ("no removal without rights", one().wanting(&[]).without_rights(), "Pending"),
    ]);
    let open = |case: Case| record(&case.accepted(BOX, 1).plan(), BOX).write.is_open();
    assert_eq!([open(one()), open(one().unread(BOX))], [false, true]);
    assert_eq!(
        one().gone(BOX).without_rights().plan().statuses[0].waiting_for.as_deref(),
        Some("its rights")
    );
}

#[test]
fn another_provider_learns_which_resources_are_in_place() {
    let Case(world) = case(&[BOX, VAULT, LINK]).gone(LINK).unread(VAULT);
    let ids = [BOX, LINK, Name::Box(9), VAULT].map(Name::id);
    let (found, wanted) = verify(&world.toy, &world.input, &scope(), &ids.clone().into());
    assert_eq!(ids.map(|id| found[&id])[..3], [true, false, false]);
    assert_eq!(wanted.listings, [VAULT].into());
}
