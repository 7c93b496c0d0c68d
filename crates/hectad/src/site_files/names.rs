//! Sites or species, numbered. Names that differ only in case and spacing are one.

use hectad_records::{Interner, compare_natural, normalise_name};
use hectad_stats::Factor;

#[derive(Default)]
pub struct NameIndex {
    spellings: Vec<String>,
    normalised_names: Interner,
    /// For each id of `normalised_names`, its index in `spellings`.
    indices: Vec<u32>,
    /// The index after the last one returned.
    predicted_id: u32,
}

impl NameIndex {
    pub fn all(&self) -> &[String] {
        &self.spellings
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        let id = self.normalised_names.find(&normalise_name(name))?;
        Some(self.indices[id as usize] as usize)
    }

    pub fn add(&mut self, name: &str) -> u32 {
        // Long tables list the same names in the same order again and again, which saves a search.
        let id = match self.spellings.get(self.predicted_id as usize) {
            Some(predicted_id) if predicted_id == name => self.predicted_id,
            _ => self.find_or_insert(name),
        };
        self.predicted_id = id + 1;
        id
    }

    fn find_or_insert(&mut self, name: &str) -> u32 {
        let interned_id = self.normalised_names.intern(&normalise_name(name)) as usize;
        if interned_id == self.indices.len() {
            self.indices.push(self.spellings.len() as u32);
        }
        let id = self.indices[interned_id];
        match self.spellings.get_mut(id as usize) {
            None => self.spellings.push(name.trim().into()),
            // Which spelling is kept does not depend on which came first.
            Some(spelling) => *spelling = name.trim().min(spelling).into(),
        }

        id
    }

    /// Each row's number, or the first row that has no name.
    pub fn intern_column(&mut self, names: &Factor) -> Result<Vec<u32>, usize> {
        let mut ids = vec![None; names.levels.len()];
        let get_id = |(row, &code): (usize, &u32)| {
            let id: &mut Option<u32> = ids.get_mut(code as usize).ok_or(row)?;
            Ok(*id.get_or_insert_with(|| self.add(&names.levels[code as usize])))
        };
        names.codes.iter().enumerate().map(get_id).collect()
    }

    /// Renumbers the names in natural order, and returns the map from old to new indices.
    pub fn sort(&mut self) -> Vec<u32> {
        let mut names_with_ids: Vec<(String, usize)> = self.spellings.drain(..).zip(0..).collect();
        names_with_ids.sort_by(|a, b| compare_natural(&a.0, &b.0));
        let mut new_ids = vec![0; names_with_ids.len()];
        for (name, old_id) in names_with_ids {
            new_ids[old_id] = self.spellings.len() as u32;
            self.spellings.push(name);
        }
        for id in &mut self.indices {
            *id = new_ids[*id as usize];
        }
        new_ids
    }
}

impl<S: AsRef<str>> FromIterator<S> for NameIndex {
    fn from_iter<I: IntoIterator<Item = S>>(names: I) -> Self {
        let mut index = Self::default();
        names
            .into_iter()
            .for_each(|name| _ = index.add(name.as_ref()));
        index
    }
}

/// The first few of some names, for a message.
pub fn format_some_names(names: &[impl AsRef<str>]) -> String {
    hectad_records::format_truncated_list(names, 5)
}
