//! A semaphore whose waiters go by priority, then by arrival.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::oneshot;

use crate::Priority;

#[derive(Clone)]
pub(crate) struct Limiter(Arc<Mutex<Queue>>);

struct Queue {
    /// Above zero only while nobody waits.
    free: usize,
    arrivals: u64,
    waiting: BTreeMap<(Priority, u64), oneshot::Sender<Permit>>,
}

/// Travels to a waiter by value, so one that gives up just as its turn comes passes the turn on.
pub(crate) struct Permit(Option<Limiter>);

impl Limiter {
    pub(crate) fn new(permits: usize) -> Self {
        Self(Arc::new(Mutex::new(Queue { free: permits, arrivals: 0, waiting: BTreeMap::new() })))
    }

    pub(crate) async fn acquire(&self, priority: Priority) -> Permit {
        let (sender, turn) = oneshot::channel();
        {
            let mut queue = self.queue();
            if queue.free > 0 {
                queue.free -= 1;
                return Permit(Some(self.clone()));
            }
            queue.arrivals += 1;
            let place = (priority, queue.arrivals);
            queue.waiting.insert(place, sender);
        }
        turn.await.expect("a waiter leaves the queue only to be sent a permit")
    }

    /// How many would go before a request of this priority that came now.
    pub(crate) fn ahead_of(&self, priority: Priority) -> usize {
        self.queue().waiting.range(..=(priority, u64::MAX)).count()
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes the next waiter, or frees the permit if there is none.
    fn next_waiter(&self) -> Option<oneshot::Sender<Permit>> {
        let mut queue = self.queue();
        let next = queue.waiting.pop_first();
        queue.free += usize::from(next.is_none());
        next.map(|(_, waiter)| waiter)
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let Some(limiter) = self.0.take() else { return };
        while let Some(waiter) = limiter.next_waiter() {
            match waiter.send(Permit(Some(limiter.clone()))) {
                Ok(()) => return,
                // Disarmed, so that a long line of waiters who gave up costs a loop and not the stack.
                Err(mut unwanted) => unwanted.0 = None,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use futures::future::BoxFuture;

    use super::*;
    use crate::Priority::{Preflight, Pulse, Sweep, Sync};

    fn wait(limiter: &Limiter, priority: Priority) -> BoxFuture<'_, Permit> {
        let mut waiter = limiter.acquire(priority).boxed();
        assert!((&mut waiter).now_or_never().is_none());
        waiter
    }

    #[test]
    fn waiters_go_by_priority_and_then_by_arrival() {
        let limiter = Limiter::new(1);
        let held = limiter.acquire(Sweep).now_or_never().unwrap();
        let mut waiters = [Sweep, Sync, Pulse, Preflight, Sync].map(|priority| wait(&limiter, priority));
        drop(held);
        for next in [3, 1, 4, 2, 0] {
            assert!((&mut waiters[next]).now_or_never().is_some(), "waiter {next} is next");
        }
    }

    #[test]
    fn waiters_that_give_up_lose_no_permit() {
        let limiter = Limiter::new(1);
        let held = limiter.acquire(Sync).now_or_never().unwrap();
        (0..50_000).for_each(|_| drop(wait(&limiter, Preflight)));
        let gives_up_on_its_turn = wait(&limiter, Sync);
        let patient = wait(&limiter, Sweep);
        drop(held);
        drop(gives_up_on_its_turn);
        assert!(patient.now_or_never().is_some());
        assert_eq!(limiter.queue().free, 1);
    }
}
