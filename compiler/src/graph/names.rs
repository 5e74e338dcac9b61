//! Unique names.

use std::collections::HashMap;

/// Hands out names, each once.
#[derive(Clone, Debug, Default)]
pub(crate) struct Names {
    /// For each name that is taken, the last suffix tried for it.
    taken: HashMap<String, usize>,
}

impl Names {
    /// `wanted`, or if that is taken, `wanted_1`, `wanted_2` and so on.
    pub fn claim(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while self.taken.contains_key(&name) {
            let suffix = self.taken.entry(wanted.into()).or_default();
            *suffix += 1;
            name = format!("{wanted}_{suffix}");
        }
        self.taken.insert(name.clone(), 0);
        name
    }

    /// Makes a name free again.
    pub fn release(&mut self, name: &str) {
        self.taken.remove(name);
    }
}
