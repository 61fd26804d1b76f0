//! What a plan says of resources and keys, in the API's terms.

use std::collections::BTreeSet;

use evergrant_api::{Held, ResourceView, RotationState, ServiceKey};
use evergrant_core::{AccountKey, Key, Scope};
use evergrant_reconcile::{Entry, ResourceSpec, ResourceStatus};
use evergrant_sigma::SigmaResource;
use evergrant_snowflake::{Grant, Spec};

/// A spec that the API can show.
pub(crate) trait Viewable: ResourceSpec {
    /// Set if it is a privilege, whose parts the API shows one by one.
    fn privilege(&self) -> Option<&Grant>;
}

impl Viewable for Spec {
    fn privilege(&self) -> Option<&Grant> {
        self.grant()
    }
}

impl Viewable for SigmaResource {
    fn privilege(&self) -> Option<&Grant> {
        None
    }
}

pub(crate) fn resource_view<S: Viewable>(
    account: &AccountKey,
    scope: &Scope,
    status: &ResourceStatus<S>,
) -> ResourceView {
    let (resource, grant) = (&status.resource, status.resource.spec.privilege());
    let advice = status.advice.as_ref();
    let sorted = |keys: BTreeSet<&Key>| keys.into_iter().map(Key::to_string).collect();
    ResourceView {
        account: account.clone(),
        id: resource.id.to_string(),
        kind: resource.spec.kind().into(),
        name: resource.spec.name(),
        state: status.state,
        managed: resource.managed,
        impact: resource.impact,
        orgs: sorted(
            scope.org().map_or_else(
                || resource.needed_by.iter().map(|need| &need.org).collect(),
                |org| [org].into(),
            ),
        ),
        apps: sorted(
            resource.needed_by.iter().filter(|need| need.is_install()).map(|need| &need.app).collect(),
        ),
        verified_at: status.verified_at,
        placed_at: status.placement.map(|placement| placement.at),
        placed_by_engine: status.placement.is_some_and(|placement| placement.by_engine),
        variant: resource.variant.as_ref().map(Key::to_string),
        waiting_for: status.waiting_for.clone(),
        held_by: status.hold,
        attempts: status.attempts.clone(),
        detail: status.detail.clone(),
        source: scope.source().map(ToString::to_string),
        contact: resource.contact.clone(),
        fix_sql: advice.map(|it| it.sql.clone()).unwrap_or_default(),
        run_as: advice.and_then(|it| it.run_as.clone()),
        next_step: advice.map(|it| it.next_step.clone()),
        privilege: grant.map(|grant| grant.privilege.clone()),
        on: grant.map(|grant| grant.on.name()),
        on_kind: grant.map(|grant| grant.on.kind().trim_end_matches(" in").into()),
        grantee: grant.map(|grant| grant.to.name().to_string()),
    }
}

pub(crate) fn held<S>(account: &AccountKey, status: &ResourceStatus<S>) -> Held {
    let waiting = status.waiting_for.as_ref().map(|what| format!("waits for {what}"));
    let reason = status.detail.clone().or(waiting).unwrap_or_default();
    Held { account: account.clone(), resource: status.resource.id.to_string(), reason, held_by: status.hold }
}

/// How far the rotation has come, if this is a service user with a key of the engine's.
pub(crate) fn service_key(
    Entry { spec, record }: &Entry<Spec>,
    org: &Key,
    may_write: bool,
) -> Option<ServiceKey> {
    let key = record.key.as_ref()?;
    let held_up = if may_write { record.retry.failure_reason() } else { Some("the org is observe-only") };
    let error = key.rotation.as_ref().and_then(|rotation| rotation.error().or(held_up));
    let state = match &key.rotation {
        _ if error.is_some() => RotationState::Failed,
        Some(rotation) if rotation.new.is_some() => RotationState::Rotating,
        Some(_) => RotationState::Overlapping,
        None => RotationState::Current,
    };
    Some(ServiceKey {
        org: org.to_string(),
        user: spec.name(),
        fingerprint: key.fingerprint.clone(),
        since: key.since,
        state,
        overlap_until: key.rotation.as_ref().and_then(|rotation| rotation.old_until()),
        error: error.map(Into::into),
    })
}
