use std::collections::{HashMap, VecDeque};

use crate::clock::{Micros, SECOND};

/// A map that forgets its oldest entries once their weights pass a budget, so that memory stays bounded.
pub struct Recent<V> {
    entries: HashMap<String, V>,
    order: VecDeque<(String, usize, Micros)>,
    weight: usize,
}

/// An entry weighs its cells plus `OVERHEAD`: room for about 40,000 small results, or twenty full listings.
const BUDGET: usize = 2_000_000;
const OVERHEAD: usize = 50;
/// A client may still be fetching the partitions of a result this new, so it stays until the weights pass `CEILING`.
const FRESH_FOR: Micros = 60 * SECOND;
const CEILING: usize = 5 * BUDGET;

impl<V> Default for Recent<V> {
    fn default() -> Self {
        Self { entries: HashMap::new(), order: VecDeque::new(), weight: 0 }
    }
}

impl<V> Recent<V> {
    pub fn insert(&mut self, key: String, value: V, cells: usize, now: Micros) {
        let limit = |added: Micros| if now - added < FRESH_FOR { CEILING } else { BUDGET };
        while let Some((oldest, weight, _)) =
            self.order.pop_front_if(|(.., added)| self.weight > limit(*added))
        {
            self.entries.remove(&oldest);
            self.weight -= weight;
        }
        self.weight += cells + OVERHEAD;
        self.order.push_back((key.clone(), cells + OVERHEAD, now));
        self.entries.insert(key, value);
    }

    pub fn get(&self, key: &str) -> Option<&V> {
        self.entries.get(key)
    }
}
