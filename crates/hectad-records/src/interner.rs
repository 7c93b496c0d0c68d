//! String interning.

use std::hash::BuildHasher;

use hashbrown::HashTable;

/// Strings concatenated in one buffer.
#[derive(Default)]
pub struct StringArena {
    pub text: String,
    end_offsets: Vec<usize>,
}

impl StringArena {
    /// Ends the string that has been appended since the previous call.
    pub fn end_string(&mut self) {
        self.end_offsets.push(self.text.len());
    }

    pub fn get(&self, id: u32) -> &str {
        let start = id
            .checked_sub(1)
            .map_or(0, |index| self.end_offsets[index as usize]);
        &self.text[start..self.end_offsets[id as usize]]
    }
}

/// Most strings are stored inline, so that a lookup costs one cache miss.
#[derive(Clone, Copy)]
enum StoredString {
    Inline(u8, [u8; 18]),
    /// Its offset and length in the arena.
    InArena([u32; 2], u32),
}

#[derive(Clone, Copy)]
struct InternerEntry {
    id: u32,
    name: StoredString,
}

impl InternerEntry {
    #[inline]
    fn name<'a>(&'a self, arena: &'a StringArena) -> &'a [u8] {
        match &self.name {
            StoredString::Inline(length, bytes) => &bytes[..usize::from(*length)],
            &StoredString::InArena([high_bits, low_bits], length) => {
                let start = (u64::from(high_bits) << 32 | u64::from(low_bits)) as usize;
                &arena.text.as_bytes()[start..start + length as usize]
            }
        }
    }

    #[inline]
    fn matches(&self, name: &str, arena: &StringArena) -> bool {
        self.name(arena) == name.as_bytes()
    }
}

/// Assigns each distinct string an id, in order of first appearance.
#[derive(Default)]
pub struct Interner {
    arena: StringArena,
    table: HashTable<InternerEntry>,
    hasher: foldhash::fast::RandomState,
    latest_entry: Option<InternerEntry>,
}

impl Interner {
    /// The count of distinct texts.
    pub fn len(&self) -> usize {
        self.table.len()
    }

    /// Whether no text has been interned.
    pub fn is_empty(&self) -> bool {
        self.table.is_empty()
    }

    /// The text with this id.
    pub fn name(&self, id: u32) -> &str {
        self.arena.get(id)
    }

    /// Every text, in order of id.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        (0..self.len() as u32).map(|id| self.name(id))
    }

    /// The id of `name`, if it has been interned.
    pub fn find(&self, name: &str) -> Option<u32> {
        self.find_entry(name).map(|entry| entry.id)
    }

    /// Loads the entries of `names` into the CPU cache. The cache misses overlap here, which they
    /// cannot when each lookup is followed by a row's work.
    pub(crate) fn prefetch<'a>(&self, names: impl Iterator<Item = &'a str>) {
        const MAX_CACHED_ENTRIES: usize = 1 << 13;
        if self.len() > MAX_CACHED_ENTRIES {
            std::hint::black_box(names.filter_map(|name| self.find_entry(name)).count());
        }
    }

    #[inline]
    fn find_entry(&self, name: &str) -> Option<&InternerEntry> {
        let hash = self.hasher.hash_one(name.as_bytes());
        self.table
            .find(hash, |entry| entry.matches(name, &self.arena))
    }

    /// The id of `name`, which is added if it is new.
    #[inline]
    pub fn intern(&mut self, name: &str) -> u32 {
        if let Some(latest_entry) = self
            .latest_entry
            .as_ref()
            .filter(|entry| entry.matches(name, &self.arena))
        {
            return latest_entry.id;
        }
        let entry = self
            .find_entry(name)
            .copied()
            .unwrap_or_else(|| self.insert_new(name));
        self.latest_entry.insert(entry).id
    }

    fn insert_new(&mut self, name: &str) -> InternerEntry {
        let (mut inline_bytes, start) = ([0; 18], self.arena.text.len() as u64);
        let entry = InternerEntry {
            id: self.len() as u32,
            name: match inline_bytes.get_mut(..name.len()) {
                Some(prefix) => {
                    prefix.copy_from_slice(name.as_bytes());
                    StoredString::Inline(name.len() as u8, inline_bytes)
                }
                None => {
                    StoredString::InArena([(start >> 32) as u32, start as u32], name.len() as u32)
                }
            },
        };
        self.arena.text.push_str(name);
        self.arena.end_string();
        let hash = |entry: &InternerEntry| self.hasher.hash_one(entry.name(&self.arena));
        self.table.insert_unique(hash(&entry), entry, hash);
        entry
    }

    /// Interns the strings of `other`. Returns the new id for each of its ids.
    pub(crate) fn merge(&mut self, other: Self) -> Vec<u32> {
        if self.is_empty() {
            *self = other;
            return (0..self.len() as u32).collect();
        }
        other.names().map(|name| self.intern(name)).collect()
    }
}
