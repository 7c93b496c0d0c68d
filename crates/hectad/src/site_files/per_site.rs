//! Results with one row for each site of a long table.

use hectad_stats::{Column, Factor, Table};
use hectad_tables::{ColumnReadMode, Crs, DataType, Geometry, LayerSchema, Schema, TableSource};

use super::{
    Destination, NameIndex, SITE_COLUMN_NAMES, SiteRows, SiteTableWriter, TableWithWarnings,
    find_coordinate_columns, format_some_names,
};
use crate::{Message, Result, message};

/// Columns that are about a species, even where all of a site's rows happen to agree.
const SPECIES_LEVEL_COLUMNS: [&str; 3] = ["species", "probability", "detection"];

/// Columns for a subset of the sites, with their geometries if known.
pub struct PerSiteTable {
    table: Table,
    schema: Schema,
    geometries: Vec<Option<Geometry>>,
    /// Every site, since a few ids alone may not show that they are grid squares.
    all_sites: Table,
    pub notes: Vec<Message>,
}

/// The type that a result gives the ids in `column`.
pub fn find_site_id_type(source: &TableSource, column: &str) -> DataType {
    match source.schema_of(&[(column, ColumnReadMode::Names)]).fields[0].kind {
        DataType::Integer => DataType::Integer,
        kind if kind.is_integer() => DataType::LongInteger,
        _ => DataType::Text,
    }
}

impl PerSiteTable {
    /// `columns` have a value for each of `selected_sites`, which index `sites` and may repeat.
    pub fn from_columns(
        sites: &NameIndex,
        id_type: DataType,
        selected_sites: &[u32],
        columns: Vec<(&str, DataType, Column)>,
    ) -> Self {
        let ids = sites.all();
        let all_ids = Column::from(Factor {
            levels: ids.to_vec().into(),
            codes: Vec::from_iter(0..ids.len() as u32).into(),
        });
        let mut result = Self {
            table: Table::new(selected_sites.len()).with("site", all_ids.take(selected_sites)),
            schema: Schema::default().with("site", id_type),
            geometries: Vec::new(),
            all_sites: Table::new(ids.len()).with("site", all_ids),
            notes: Vec::new(),
        };
        for (name, kind, column) in columns {
            result.push(name, kind, column);
        }
        result
    }

    /// Adds a layer's geometry and other columns, or a plain table's coordinates, or all its columns
    /// if `joins_all_columns`.
    pub fn join_attributes(
        &mut self,
        attribute_source: &TableSource,
        joins_all_columns: bool,
        sites: &NameIndex,
        selected_sites: &[u32],
    ) -> Result<()> {
        let site =
            attribute_source.require(SITE_COLUMN_NAMES, "Name the column of site ids `site`")?;
        let is_retained = |name: &&str| {
            *name != site
                && !SPECIES_LEVEL_COLUMNS
                    .iter()
                    .any(|species_column| attribute_source.find(&[species_column]) == Some(name))
        };
        let retained_columns: Vec<&str> =
            match attribute_source.schema().map.is_some() || joins_all_columns {
                true => attribute_source
                    .column_names()
                    .filter(is_retained)
                    .collect(),
                false => find_coordinate_columns(attribute_source)
                    .into_iter()
                    .flatten()
                    .collect(),
            };
        if retained_columns.is_empty() && attribute_source.schema().map.is_none() {
            return Ok(());
        }
        let has_coordinates = self.table.get("longitude").is_some();
        let retained_columns: Vec<_> = retained_columns
            .into_iter()
            .filter(|name| !has_coordinates || !["longitude", "latitude"].contains(name))
            .map(|name| (name, ColumnReadMode::Verbatim))
            .collect();
        let rows = SiteRows::read(attribute_source, site, &retained_columns, sites)?;
        let absent_sites = selected_sites
            .iter()
            .filter(|&&site| rows.batch.row_numbers[site as usize] == 0);
        let absent_sites: Vec<&String> = absent_sites
            .map(|&site| &sites.all()[site as usize])
            .collect();
        if !absent_sites.is_empty() {
            let note = format!(
                "{} has no row for {}.",
                attribute_source.name(),
                format_some_names(&absent_sites)
            );
            self.notes.push(note.into());
        }
        self.join(rows, selected_sites);
        Ok(())
    }

    /// Takes `geometries`, in WGS84, unless a joined layer has given every row one.
    pub fn complete_geometries(&mut self, geometries: impl Iterator<Item = Option<Geometry>>) {
        if self.schema.map.is_none() || self.geometries.contains(&None) {
            self.geometries = geometries.collect();
            self.schema.map = Some(LayerSchema::from_geometries(
                &self.geometries,
                Some(Crs::wgs84()),
            ));
        }
    }

    fn push(&mut self, name: &str, kind: DataType, column: Column) {
        self.table.insert(name, column);
        self.schema = std::mem::take(&mut self.schema).with(name, kind);
    }

    fn join(&mut self, rows: SiteRows, selected_sites: &[u32]) {
        let is_complete = selected_sites
            .iter()
            .all(|&site| rows.batch.row_numbers[site as usize] > 0)
            && foldhash::HashSet::from_iter(selected_sites).len() == selected_sites.len();
        for (field, (_, column)) in rows.schema.fields.iter().zip(rows.batch.table.columns()) {
            let name = match self.schema.find_unused_name(&field.name) {
                name if name == field.name => name,
                _ => self
                    .schema
                    .find_unused_name(&format!("{}_input", field.name)),
            };
            if field.kind != DataType::FeatureNumber || is_complete {
                self.push(&name, field.kind, column.take(selected_sites));
                self.all_sites.insert(&name, column.clone());
            }
        }
        let get_geometry =
            |&site: &u32| rows.batch.geometries.get(site as usize).cloned().flatten();
        self.geometries = selected_sites.iter().map(get_geometry).collect();
        let is_key = |name: &str| ["fid", "id"].contains(&name);
        let varying_columns: Vec<&str> = rows
            .varying_columns
            .iter()
            .map(|(name, _)| name.as_str())
            .filter(|name| !is_key(name))
            .collect();
        if !varying_columns.is_empty() {
            self.notes.push(message!(
                "Left out for having more than one value at a site: {}.",
                format_some_names(&varying_columns)
            ));
        }
        self.schema.map = rows.schema.map;
    }

    /// The table with the notes on its making and writing.
    pub fn write(&self, destination: Destination) -> Result<TableWithWarnings> {
        let sites = TableSource::from_table("the sites", &self.all_sites);
        let mut output = SiteTableWriter::start(destination, self.schema.clone(), &sites)?;
        output.write(self.table.clone(), &self.geometries)?;
        Ok(TableWithWarnings {
            table: self.table.clone(),
            notes: [self.notes.clone(), output.finish()?.notes].concat(),
        })
    }
}
