//! A plan's checked settings, and its open tables.

use hectad_tables::{SourceOptions, TableSource};

use super::constraint_columns::has_constraint_columns;
use super::settings::{PlanSettings, PlanTables};
use crate::{Result, TableInput};

/// The settings of a plan, with its other tables open.
pub(super) struct PlanRequest<'a> {
    pub(super) settings: &'a PlanSettings,
    pub(super) costs: Option<TableSource>,
    pub(super) weights: Option<TableSource>,
    pub(super) dates: Option<TableSource>,
    pub(super) sites: Option<TableSource>,
    pub(super) volunteers: Option<TableSource>,
}

impl<'a> PlanRequest<'a> {
    pub(super) fn open(
        tables: &PlanTables,
        settings: &'a PlanSettings,
        options: &SourceOptions,
    ) -> Result<Self> {
        settings.validate()?;
        let open = |name, table: Option<&TableInput>| {
            table.map(|table| table.open(name, options)).transpose()
        };
        let weights = tables
            .weights
            .as_ref()
            .map(|table| table.select_analysis_table("assessment.csv"));
        Ok(Self {
            settings,
            costs: open("costs", tables.costs.as_ref())?,
            weights: open("weights", weights.as_ref())?,
            dates: open("dates", tables.dates.as_ref())?,
            sites: open("sites", tables.sites.as_ref())?,
            volunteers: open("volunteers", tables.volunteers.as_ref())?,
        })
    }

    /// The table of costs and locks: `costs`, or else the first of `probabilities` and `sites` that has such columns.
    pub(super) fn find_costs<'b>(
        &'b self,
        probabilities: Option<&'b TableSource>,
    ) -> Option<&'b TableSource> {
        let mut candidates = probabilities.into_iter().chain(&self.sites);
        (self.costs.as_ref()).or_else(|| candidates.find(|source| has_constraint_columns(source)))
    }
}
