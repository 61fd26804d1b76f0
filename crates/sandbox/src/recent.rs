use std::collections::{HashMap, VecDeque};

/// A map that forgets its oldest entries once their weights pass a budget, so that memory stays bounded.
pub struct Recent<V> {
    entries: HashMap<String, V>,
    order: VecDeque<(String, usize)>,
    weight: usize,
}

/// An entry weighs its cells plus `OVERHEAD`: room for about 40,000 small results, or twenty full listings.
const BUDGET: usize = 2_000_000;
const OVERHEAD: usize = 50;

impl<V> Default for Recent<V> {
    fn default() -> Self {
        Self { entries: HashMap::new(), order: VecDeque::new(), weight: 0 }
    }
}

impl<V> Recent<V> {
    pub fn insert(&mut self, key: String, value: V, cells: usize) {
        while self.weight > BUDGET
            && let Some((oldest, weight)) = self.order.pop_front()
        {
            self.entries.remove(&oldest);
            self.weight -= weight;
        }
        self.weight += cells + OVERHEAD;
        self.order.push_back((key.clone(), cells + OVERHEAD));
        self.entries.insert(key, value);
    }

    pub fn get(&self, key: &str) -> Option<&V> {
        self.entries.get(key)
    }
}
