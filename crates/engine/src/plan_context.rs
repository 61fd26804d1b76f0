//! The input of one provider's plans, and how to get what a plan says that it lacks.

use std::collections::{BTreeMap, BTreeSet};

use evergrant_core::{Failure, Key, ResourceId, Scope};
use evergrant_reconcile::{
    InputOf, Inventory, Listing, PlanInput, PlanOptions, Purpose, Verified, Wanted, verify,
};
use futures::{FutureExt, future::BoxFuture};
use jiff::Timestamp;

use crate::{
    Error, Result,
    account_engine::AccountEngine,
    connectors::{Batch, Connector, Connectors, QueryOf},
    job_context::JobContext,
    providers::Providers,
};

/// Each round of fetching can show the need for another. Real chains are a quarter as long.
pub(crate) const MOST_ROUNDS: usize = 120;

/// Who is planning, which decides where listings come from.
#[derive(Clone, Copy)]
pub(crate) enum PlanOrigin<'a> {
    /// It uses the stored listings that are fresh enough, and stores those that it reads.
    Job(&'a JobContext),
    /// It reads everything, and stores nothing.
    Api(&'a Connectors),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fetched {
    Something,
    /// Nothing was lacking, or what is cannot be read.
    Nothing,
    /// The job is a sweep, and has stopped so that more urgent work on its scope can begin.
    Interrupted,
}

pub(crate) struct PlanContext<'a, C: Connector> {
    engine: &'a AccountEngine,
    connector: &'a C,
    caller: PlanOrigin<'a>,
    pub input: InputOf<C::Provider>,
    /// What could not be read, and is not asked for again.
    failed: BTreeMap<QueryOf<C>, Failure>,
    /// Why another provider's resources could not be checked.
    failed_check: Option<Failure>,
    /// Set once the service is known to be away. Nothing more is read then.
    pub outage: Option<Failure>,
    /// What has been looked for in the store since the last read.
    looked_up: BTreeSet<QueryOf<C>>,
}

impl<'a, C: Connector> PlanContext<'a, C> {
    /// `org` narrows the runs that are loaded.
    pub async fn new(
        engine: &'a AccountEngine,
        connector: &'a C,
        caller: PlanOrigin<'a>,
        options: PlanOptions,
        scopes: &BTreeSet<Scope>,
        org: Option<&Key>,
    ) -> Result<Self> {
        let mut input: InputOf<C::Provider> = PlanInput::new(options, engine.settings.timing(), engine.now());
        (input.ledgers, input.accepted) =
            (engine.store.ledgers(scopes).await?, engine.store.acceptances().await?);
        // A source may have thousands of runs, and needs them only to see one prove what has failed.
        let needs_runs = input.ledgers.iter().any(|(scope, ledger)| {
            !matches!(scope, Scope::Account | Scope::Dbt | Scope::Source(_))
                || ledger.values().any(|entry| entry.record.retry.has_failed())
        });
        if needs_runs {
            input.runs = engine.store.run_facts(org).await?;
        }
        if !options.is_preview() {
            let sources = scopes.iter().filter_map(Scope::source);
            input.runs.columns = engine.store.column_baselines(&Vec::from_iter(sources)).await?;
        }
        let (failed, failed_check, outage, looked_up) = Default::default();
        Ok(PlanContext { engine, connector, caller, input, failed, failed_check, outage, looked_up })
    }

    /// The input, as of this moment.
    pub fn input(&mut self) -> &InputOf<C::Provider> {
        self.input.now = self.engine.now();
        &self.input
    }

    /// Why some of `wanted` could not be fetched.
    pub fn failure(&self, wanted: &Wanted<QueryOf<C>>) -> Option<&Failure> {
        let unread = wanted.listings.iter().find_map(|query| self.failed.get(query));
        self.outage.as_ref().or(unread).or(self.failed_check.as_ref().filter(|_| !wanted.checks.is_empty()))
    }

    /// Fetches the cheapest part of `wanted`, since that may make the rest needless.
    pub async fn fetch(&mut self, providers: &Providers, wanted: &Wanted<QueryOf<C>>) -> Result<Fetched> {
        if !wanted.ledgers.is_empty() {
            self.input.other_records.extend(self.engine.store.records(&wanted.ledgers).await?);
            return Ok(Fetched::Something);
        }
        let queries =
            BTreeSet::from_iter(wanted.listings.iter().filter(|it| !self.failed.contains_key(it)).cloned());
        if !queries.is_empty() && self.outage.is_none() {
            let PlanOrigin::Job(job) = self.caller else {
                self.learn(self.connector.read(&queries).await);
                return Ok(Fetched::Something);
            };
            // Another scope saves its ledger before it writes, so our copy must be no older than the listings.
            self.input.other_records.clear();
            return self.fetch_listings(job, queries).await;
        }
        if wanted.checks.is_empty() || self.failed_check.is_some() {
            return Ok(Fetched::Nothing);
        }
        match check(self.engine, self.caller, providers, &wanted.checks, wanted.checks_since).await {
            Ok(verified) => self.input.verified.extend(verified),
            Err(Error::Service(failure)) => self.failed_check = Some(failure),
            Err(error) => return Err(error),
        }
        Ok(Fetched::Something)
    }

    async fn fetch_listings(&mut self, job: &JobContext, queries: BTreeSet<QueryOf<C>>) -> Result<Fetched> {
        let stored =
            self.engine.store.listings(self.connector.id(), queries.difference(&self.looked_up)).await?;
        if self.take_newer(stored) {
            self.looked_up.extend(queries);
            return Ok(Fetched::Something);
        }
        let Some((batch, ticket)) = job.unless_interrupted(self.connector, &queries).await? else {
            return Ok(Fetched::Interrupted);
        };
        job.keep(&ticket, &batch).await?;
        if let Some(failure) = batch.failed.values().find(|failure| failure.is_outage())
            && self.connector.is_outage(failure).await
        {
            self.outage = Some(failure.clone());
        }
        self.looked_up.clear();
        self.learn(batch);
        Ok(Fetched::Something)
    }

    fn learn(&mut self, batch: Batch<QueryOf<C>>) {
        for (query, answer) in batch.found {
            let listing = Listing::following(self.input.inventory.get(&query), answer, batch.began);
            self.input.inventory.insert(query, listing);
        }
        self.failed.extend(batch.failed);
    }

    /// Takes those of the store's listings that are newer than ours, and says whether there were any.
    fn take_newer(&mut self, mut stored: Inventory<QueryOf<C>>) -> bool {
        stored.retain(|query, listing| {
            self.input.inventory.get(query).is_none_or(|ours| ours.read_at < listing.read_at)
        });
        let has_any = !stored.is_empty();
        self.input.inventory.extend(stored);
        has_any
    }

    /// Calls `work` until it lacks nothing that can be fetched. Returns its result, and why the rest could not be.
    pub async fn settle<T>(
        &mut self,
        providers: &Providers,
        mut work: impl FnMut(&InputOf<C::Provider>) -> (T, Wanted<QueryOf<C>>),
    ) -> Result<(T, Option<Failure>)> {
        for _ in 0..MOST_ROUNDS {
            let (result, wanted) = work(self.input());
            match self.fetch(providers, &wanted).await? {
                Fetched::Something => {}
                Fetched::Nothing | Fetched::Interrupted => {
                    return Ok((result, self.failure(&wanted).cloned()));
                }
            }
        }
        Err(Error::Internal("the reads do not settle: each calls for another".into()))
    }
}

type Checks = BTreeMap<Scope, BTreeSet<ResourceId>>;

/// Has each scope's own provider say whether these resources are in place. Boxed, since it plans in its turn.
fn check<'a>(
    engine: &'a AccountEngine,
    caller: PlanOrigin<'a>,
    providers: &'a Providers,
    checks: &'a Checks,
    since: Timestamp,
) -> BoxFuture<'a, Result<BTreeMap<ResourceId, Verified>>> {
    let connectors = match caller {
        PlanOrigin::Job(job) => &job.connectors,
        PlanOrigin::Api(connectors) => connectors,
    };
    async move {
        // Dashboards rely on data, and never the other way round.
        let (connector, provider) = (&connectors.snowflake, &providers.snowflake);
        let (scopes, options) =
            (checks.keys().cloned().collect(), PlanOptions::since(since, Purpose::Routine));
        let org = checks.keys().next().and_then(Scope::org);
        let mut context = PlanContext::new(engine, connector, caller, options, &scopes, org).await?;
        let settled = context.settle(providers, |input| {
            let (mut found, mut wanted) = (BTreeMap::new(), Wanted::default());
            for (scope, ids) in checks {
                let (in_place, lacking) = verify(provider, input, scope, ids);
                found.extend(
                    in_place.into_iter().map(|(id, is_in_place)| (id, Verified { is_in_place, since })),
                );
                wanted.merge(lacking);
            }
            (wanted.is_empty().then_some(found), wanted)
        });
        match settled.await? {
            (_, Some(failure)) => Err(failure.into()),
            // An interrupted sweep stops at its own next read.
            (found, None) => Ok(found.unwrap_or_default()),
        }
    }
    .boxed()
}
