//! Sessions that ask for the same kind of listing at about the same time share one read.
//!
//! A session joins only a read that has yet to begin, so no answer is older than its question.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use evergrant_core::{Failure, Name, Obstacle};
use evergrant_sqlapi::Priority;
use futures::{
    FutureExt,
    future::{BoxFuture, WeakShared},
};

use super::{Answers, Topic};
use crate::{Answer, Query, client::Session};

/// A statement is taken to cost as much as this many rows more in another's result.
const ROWS_A_STATEMENT: usize = 250;
/// The size that is assumed of a listing of the whole account, until one has been read.
const UNKNOWN_ROWS: usize = 8 * ROWS_A_STATEMENT;

type Read = BoxFuture<'static, Arc<BTreeMap<Query, Result<Answer, Failure>>>>;

/// For sessions of one role. Clones are handles on one pool.
#[derive(Clone, Default)]
pub struct Pool(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// Weak, so that a read ends when all who asked have given up.
    open: BTreeMap<(Priority, Topic), (BTreeSet<Query>, WeakShared<Read>)>,
    /// The rows that the whole account last had.
    sizes: BTreeMap<Topic, usize>,
    /// The databases with more tables than one SHOW returns.
    large_databases: BTreeSet<Name>,
    key_pairs: Trust,
}

/// Whether a cheaper read may stand in for the documented one.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Trust {
    Earning { agreements: u32 },
    Earned { uses: u32 },
    Lost,
}

impl Default for Trust {
    fn default() -> Trust {
        Trust::Earning { agreements: 0 }
    }
}

impl Trust {
    const AGREEMENTS: u32 = 3;
    /// One read in this many is still made both ways.
    const SAMPLE: u32 = 50;

    fn next_read(&mut self) -> bool {
        let Trust::Earned { uses } = self else { return false };
        *uses = (*uses + 1) % Trust::SAMPLE;
        *uses != 0
    }

    fn note(&mut self, agrees: bool) {
        *self = match *self {
            _ if !agrees => Trust::Lost,
            Trust::Earning { agreements } if agreements + 1 < Trust::AGREEMENTS => {
                Trust::Earning { agreements: agreements + 1 }
            }
            Trust::Earning { .. } => Trust::Earned { uses: 0 },
            settled => settled,
        }
    }
}

impl Pool {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether one listing of the whole account is cheaper than this many narrow ones.
    pub(super) fn prefers_whole(&self, topic: &Topic, narrow: usize) -> bool {
        let rows = self.state().sizes.get(topic).copied().unwrap_or(UNKNOWN_ROWS);
        narrow > 1 && narrow * ROWS_A_STATEMENT > rows
    }

    pub(super) fn knows_size(&self, topic: &Topic) -> bool {
        self.state().sizes.contains_key(topic)
    }

    pub(super) fn is_cut_off(&self, topic: &Topic) -> bool {
        self.state().sizes.get(topic) == Some(&usize::MAX)
    }

    pub(super) fn trusts_key_pairs(&self) -> bool {
        self.state().key_pairs.next_read()
    }

    pub(super) fn note_key_pairs(&self, agrees: bool) {
        self.state().key_pairs.note(agrees);
    }

    pub(super) fn is_large(&self, database: &Name) -> bool {
        self.state().large_databases.contains(database)
    }

    pub(super) fn note_large(&self, database: &Name) {
        self.state().large_databases.insert(database.clone());
    }

    pub(super) fn note_whole(&self, topic: Topic, rows: Result<usize, &Failure>) {
        match rows {
            Ok(rows) => _ = self.state().sizes.insert(topic, rows),
            // It would fail again, and an account seldom shrinks.
            Err(failure) if failure.cause == Obstacle::CutOff => {
                _ = self.state().sizes.insert(topic, usize::MAX)
            }
            Err(_) => {}
        }
    }
}

impl Session {
    pub(super) async fn read_pooled(&self, topic: Topic, keys: Vec<Query>) -> Answers {
        let read = {
            let (mut state, place) = (self.pool.state(), (self.priority, topic));
            let open = state.open.get_mut(&place).and_then(|(asked, read)| Some((asked, read.upgrade()?)));
            match open {
                Some((asked, read)) => {
                    asked.extend(keys.iter().cloned());
                    read
                }
                None => {
                    let read = self.clone().read_for_all(place.clone()).boxed().shared();
                    let weak = read.downgrade().expect("it has not been polled");
                    state.open.insert(place, (keys.iter().cloned().collect(), weak));
                    read
                }
            }
        };
        let answers = read.await;
        keys.into_iter().map(|key| (key.clone(), answers[&key].clone())).collect()
    }

    async fn read_for_all(self, place: (Priority, Topic)) -> Arc<BTreeMap<Query, Result<Answer, Failure>>> {
        self.client.linger(self.priority).await;
        let keys = self.pool.state().open.remove(&place).map(|(keys, _)| keys).unwrap_or_default();
        Arc::new(self.read_topic(place.1, keys).await.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cheaper_read_is_trusted_after_three_agreements_sampled_and_never_trusted_after_a_disagreement() {
        for (comparisons, trusted_of_100) in
            [("", 0), ("yy", 0), ("yyy", 98), ("yyyy", 98), ("yyyn", 0), ("nyyyy", 0)]
        {
            let mut trust = Trust::default();
            comparisons.chars().for_each(|it| trust.note(it == 'y'));
            assert_eq!((0..100).filter(|_| trust.next_read()).count(), trusted_of_100, "{comparisons}");
        }
    }
}
