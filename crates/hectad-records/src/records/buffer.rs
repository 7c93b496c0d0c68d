//! A compact buffer of parsed records, with the audit of dropped rows.

use foldhash::HashMap;

use crate::date::DayNumber;
use crate::grid_assigner::{SiteKey, decode_named_site, encode_named_site};
use crate::input::ColumnBuilder;
use crate::interner::Interner;
use crate::names::{MISSING_ID, remap_id};
use crate::row_audit::RowAuditBuilder;
use crate::{NameKind, Square};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum RecordStatus {
    Present,
    Absent,
    /// No species: the visit was a complete survey, and so a trial for every species.
    CompleteSurvey,
    /// No species: the row says that its visit found none.
    EmptyList,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Record {
    pub site: SiteKey,
    pub day: DayNumber,
    /// The index of its checklist; [`MISSING_ID`] where a site's records of one day make one visit.
    pub checklist: u32,
    pub species: u32,
    pub recorder: u32,
    /// Its row in [`RecordBuffer::covariate_builders`].
    pub covariate_row: u32,
    pub file_index: u16,
    pub status: RecordStatus,
    /// Whether it represents a row of a file, rather than a camera's occasion or a duplicate.
    pub is_source_row: bool,
    pub is_certain: bool,
}

impl Record {
    /// A record with no site, checklist or source row.
    pub fn without_visit(
        day: DayNumber,
        species: u32,
        recorder: u32,
        status: RecordStatus,
    ) -> Self {
        Self {
            site: 0,
            day,
            checklist: MISSING_ID,
            species,
            recorder,
            covariate_row: MISSING_ID,
            file_index: 0,
            status,
            is_source_row: false,
            is_certain: false,
        }
    }

    /// Copies the site, day and checklist of `other`.
    fn copy_visit_from(&mut self, other: &Self) {
        (self.site, self.day, self.checklist) = (other.site, other.day, other.checklist);
    }
}

/// The names of [`Checklist::effort`].
pub(crate) const EFFORT_COVARIATES: [&str; 4] =
    ["duration_minutes", "distance_km", "observers", "start_hour"];

/// A visit that its source distinguishes from others to the same site on the same day.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Checklist {
    pub start_second: Option<u32>,
    /// Orders checklists with equal start times, independently of their species.
    pub tie_breaker: u64,
    pub effort: [f64; 4],
    /// The id of its group of shared checklists, and its own id.
    pub group_and_event_ids: [u128; 2],
}

#[derive(Default)]
pub(crate) struct RecordBuffer {
    pub records: Vec<Record>,
    /// Names as written.
    pub species: Interner,
    /// The kind of each of those names, set when its file has been read.
    pub name_kinds: Vec<NameKind>,
    pub sites: Interner,
    /// Pairs of an id in `sites` and a square. The key of a named site is an index into them.
    pub locations: Vec<(u32, Option<Square>)>,
    /// For each id in `sites`, the index of its latest entry in `locations`.
    latest_locations: Vec<u32>,
    pub recorders: Interner,
    pub checklists: Vec<Checklist>,
    /// The covariate columns, indexed by the records' covariate rows.
    pub covariate_builders: Vec<ColumnBuilder>,
    pub covariate_row_count: u32,
    pub audit: RowAuditBuilder,
}

impl RecordBuffer {
    pub fn with_covariates(columns: usize) -> Self {
        Self {
            covariate_builders: (0..columns).map(|_| ColumnBuilder::default()).collect(),
            ..Self::default()
        }
    }

    /// An index into `locations` for this site name and square. Equal pairs may have several.
    #[inline]
    pub fn intern_location(&mut self, name: &str, square: Option<Square>) -> u32 {
        let site = self.sites.intern(name);
        self.latest_locations.resize(self.sites.len(), MISSING_ID);
        let latest_index = &mut self.latest_locations[site as usize];
        if self.locations.get(*latest_index as usize) != Some(&(site, square)) {
            *latest_index = self.locations.len() as u32;
            self.locations.push((site, square));
        }
        *latest_index
    }

    pub fn push_with_checklist(&mut self, record: Record, checklist: Checklist) {
        self.records.push(Record {
            checklist: self.checklists.len() as u32,
            ..record
        });
        self.checklists.push(checklist);
    }

    /// Merges the checklists of each group into one visit, with the site, time and effort of the one
    /// with the lowest id. Returns the index of that one's record for each checklist and group id.
    pub fn merge_shared_checklists(&mut self) -> HashMap<u128, u32> {
        let Self {
            records,
            checklists,
            ..
        } = self;
        let get_ids = |record: &Record| checklists[record.checklist as usize].group_and_event_ids;
        records.sort_unstable_by_key(|record| (get_ids(record), record.file_index));
        let mut primary_indices = HashMap::default();
        let mut primary_index = 0;
        for index in 0..records.len() {
            let [group, event] = get_ids(&records[index]);
            if get_ids(&records[primary_index])[0] != group {
                primary_index = index;
            }
            primary_indices.insert(event, primary_index as u32);
            if group != event {
                primary_indices.insert(group, primary_index as u32);
            }
            let primary_record = records[primary_index];
            records[index].copy_visit_from(&primary_record);
        }
        primary_indices
    }

    /// Merges records that have no visit yet. The `checklist` of each is an index into `visits`.
    pub fn merge_into_visits(&mut self, other: Self, visits: &[Record]) {
        let mut empty_buffer = Self::with_covariates(self.covariate_builders.len());
        (
            empty_buffer.records,
            empty_buffer.species,
            empty_buffer.name_kinds,
        ) = (other.records, other.species, other.name_kinds);
        (empty_buffer.recorders, empty_buffer.audit) = (other.recorders, other.audit);
        self.merge_with(empty_buffer, |record| {
            record.copy_visit_from(&visits[record.checklist as usize])
        });
    }

    /// Merges the buffer of another thread or file.
    pub fn merge(&mut self, other: Self) {
        self.merge_with(other, |_| {});
    }

    fn merge_with(&mut self, mut other: Self, adjust_record: impl Fn(&mut Record)) {
        let species = self.species.merge(other.species);
        self.name_kinds
            .resize(self.species.len(), NameKind::Vernacular);
        for (&id, &kind) in species.iter().zip(&other.name_kinds) {
            if kind == NameKind::Scientific {
                self.name_kinds[id as usize] = kind;
            }
        }
        let sites = self.sites.merge(other.sites);
        let recorders = self.recorders.merge(other.recorders);
        let location_offset = self.locations.len() as u32;
        let locations = other.locations.into_iter();
        self.locations
            .extend(locations.map(|(site, square)| (sites[site as usize], square)));
        for record in &mut other.records {
            record.species = remap_id(&species, record.species);
            record.recorder = remap_id(&recorders, record.recorder);
            if let Some(location) = decode_named_site(record.site) {
                record.site = encode_named_site(location_offset + location);
            }
            if record.covariate_row != MISSING_ID {
                record.covariate_row += self.covariate_row_count;
            }
            if !other.checklists.is_empty() {
                record.checklist += self.checklists.len() as u32;
            }
            adjust_record(record);
        }
        self.checklists.append(&mut other.checklists);
        if self.records.len() < other.records.len() {
            std::mem::swap(&mut self.records, &mut other.records);
        }
        // Moves the records in chunks, so that they are never in memory twice.
        self.records.reserve_exact(other.records.len());
        while !other.records.is_empty() {
            let chunk_start = other.records.len().saturating_sub(1 << 18);
            self.records.extend(other.records.drain(chunk_start..));
            other.records.shrink_to_fit();
        }
        (self
            .covariate_builders
            .iter_mut()
            .zip(other.covariate_builders))
        .for_each(|(builder, other_builder)| builder.append(other_builder));
        self.covariate_row_count += other.covariate_row_count;
        self.audit.merge(other.audit, &species);
    }
}
