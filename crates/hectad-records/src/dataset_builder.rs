//! The intermediate result of reading records or a visit table.

use hectad_data::format::{self, format_count_with_noun};
use hectad_data::{Message, Sites};

use crate::site_positions::SitePositions;
use crate::{Error, InputSummary, Result, RowAudit, SeasonEffort, Species};

/// Visits and sites before the site table is joined.
pub(crate) struct DatasetBuilder<Visits> {
    pub visit_data: Visits,
    /// Each species with its index in the visit data.
    pub species: Vec<(Species, usize)>,
    pub sites: Sites,
    pub positions: SitePositions,
    pub is_gridded: bool,
    pub audit: RowAudit,
    pub season_efforts: Vec<SeasonEffort>,
    pub notes: Vec<Message>,
}

impl<Visits> DatasetBuilder<Visits> {
    pub fn map_visit_data<NewVisits>(
        self,
        convert: impl FnOnce(Visits) -> NewVisits,
    ) -> DatasetBuilder<NewVisits> {
        DatasetBuilder {
            visit_data: convert(self.visit_data),
            species: self.species,
            sites: self.sites,
            positions: self.positions,
            is_gridded: self.is_gridded,
            audit: self.audit,
            season_efforts: self.season_efforts,
            notes: self.notes,
        }
    }

    /// Returns an error that lists the dropped rows if no visit remains.
    pub fn check_not_empty(&self, inputs: &[InputSummary]) -> Result<()> {
        if !self.season_efforts.is_empty() {
            return Ok(());
        }
        let files: Vec<&str> = inputs.iter().map(|input| input.file.as_str()).collect();
        let dropped_texts = self.audit.dropped.iter().map(|dropped_rows| {
            format!(
                "{}, {dropped_rows}",
                format::format_count(dropped_rows.rows)
            )
        });
        let problem = match self.audit.rows_read {
            0 => "there are no rows below the header".into(),
            rows => format!(
                "no visit is left of {}. Dropped: {}",
                format_count_with_noun(rows, "row"),
                dropped_texts.collect::<Vec<_>>().join("; ")
            ),
        };
        Err(Error::in_file(files.join(", "), problem))
    }
}
