//! What the catalog has dropped.

use evergrant_core::RemoteId;

use super::*;

fn dropped() -> Case {
    case(&[BOX]).wanting(&[])
}

fn disposing(case: Case, how: Disposal) -> Case {
    case.with(|it| it.toy.disposal = Some(how))
}

#[test]
fn a_removal_waits_for_new_grants_and_for_whoever_still_relies_on_it() {
    let replaced = || case(&[BOX]).wanting(&[VAULT]).read(VAULT, 0);
    let needed = |by| dropped().with(|it| it.toy.dependent = Some(by));
    assert_summaries([
        ("nothing is in the way", dropped(), "Transient, Remove Box(1)"),
        ("something is added", replaced(), "Transient, Pending, Place Vault(1)"),
        (
            "a preview of that",
            replaced().purpose(Purpose::Preview),
            "Transient, Transient, Place Vault(1), Remove Box(1)",
        ),
        ("an old version", needed(Dependent::Outgoing), "Synced"),
        ("an outsider", needed(Dependent::Outsider), ""),
        ("it was left", dropped().lifecycle(BOX, Lifecycle::Left), ""),
        ("a suspension, in observe mode", dropped().is(Suspended).observing(), "Pending"),
        (
            "a suspension is never left",
            dropped().is(Suspended).lifecycle(BOX, Lifecycle::Left),
            "Transient, Remove Box(1)",
        ),
    ]);
}

#[test]
fn only_the_outermost_data_that_is_kept_is_a_finding() {
    let both = || case(&[VAULT, INNER]).wanting(&[]);
    let deleting = Lifecycle::Deleting { cascade: false };
    for (reason, case, kept) in [
        ("both are there", both(), &[VAULT][..]),
        ("the outer one is being purged", both().lifecycle(VAULT, deleting), &[VAULT]),
        ("the outer one is handed back", disposing(both(), Disposal::HandBack), &[INNER]),
        ("a run needs them", both().with(|it| it.toy.dependent = Some(Dependent::Run)), &[]),
        ("they are gone", both().lifecycle(VAULT, Lifecycle::Retained).gone(VAULT).gone(INNER), &[]),
        ("it is no data", dropped().lifecycle(BOX, deleting), &[]),
    ] {
        let plan = case.plan();
        assert!(plan.findings.iter().all(|it| it.kind == FindingKind::RetainedData));
        let found = Vec::from_iter(plan.findings.into_iter().filter_map(|it| it.resource));
        assert_eq!(found, Vec::from_iter(kept.iter().map(|it| it.id().to_string())), "{reason}");
    }
}

#[test]
fn a_removal_is_an_event_only_if_the_engine_wrote_and_the_thing_had_existed() {
    let written = || dropped().accepted(BOX, 1).gone(BOX);
    for (case, wanted) in [
        (written(), Some("removed")),
        (disposing(written(), Disposal::HandBack), Some("given back")),
        (dropped().gone(BOX), None),
        (written().with(|it| it.toy.presence = Some(Presence::NeverSeen)), None),
    ] {
        let plan = case.plan();
        assert!(plan.ledger.is_empty());
        assert_eq!(
            plan.events.first().map(|it| (it.event.kind, &*it.event.after)),
            wanted.map(|it| (EventKind::Removed, it))
        );
    }
    assert_eq!(
        record(&dropped().accepted(BOX, 1).plan(), BOX).attempts.len(),
        1,
        "a drop that does not show has failed"
    );
}

#[test]
fn the_id_that_a_listing_shows_is_noted_only_for_what_the_engine_created() {
    let id = |text: &str| Some(RemoteId(text.into()));
    let created = |id| Ownership::Created { id, during: Occasion::Repair };
    let adopted = Ownership::Adopted { id: id("old").unwrap(), former_owner: None };
    for (owner, shown, wanted) in [
        (created(None), id("new"), created(id("new"))),
        (created(id("old")), None, created(id("old"))),
        (adopted.clone(), id("new"), adopted),
    ] {
        let case = disposing(dropped(), Disposal::HandBack).record(BOX, |it, _| it.owner = owner);
        assert_eq!(
            record(&case.with(|it| it.toy.presence = Some(Presence::Present(shown))).plan(), BOX).owner,
            wanted
        );
    }
}

#[test]
fn once_a_release_has_given_all_back_the_scope_is_planned_again_at_once() {
    let releasing = || case(&[BOX]).lifecycle(BOX, Lifecycle::Releasing);
    let (during, after) = (releasing().plan(), releasing().gone(BOX));
    assert_eq!(
        (summary(&during), during.next_try, during.is_complete),
        ("Transient, Remove Box(1)".into(), None, false)
    );
    assert_eq!(after.plan().next_try, Some(after.ago(0)));
}

#[test]
fn an_object_is_dropped_after_its_own_links_and_no_others() {
    let plan = case(&[BOX, Name::Box(2), VAULT, LINK]).wanting(&[VAULT]).plan();
    let after = Vec::from_iter(plan.steps.into_iter().map(|it| (it.resource, it.after)));
    assert_eq!(after, [(LINK.id(), vec![]), (BOX.id(), vec![LINK.id()]), (Name::Box(2).id(), vec![])]);
}
