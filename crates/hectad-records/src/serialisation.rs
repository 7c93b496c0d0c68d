//! Binary serialisation of a data set, with serde adapters for the shared types.

use serde::Serialize;
use serde::de::DeserializeOwned;

const VERSION_HEADER: &str = concat!("hectad data set ", env!("CARGO_PKG_VERSION"), "\n");

fn compute_checksum(bytes: &[u8]) -> [u8; 4] {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum().to_le_bytes()
}

pub fn to_bytes(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = VERSION_HEADER.as_bytes().to_vec();
    hectad_data::Message::with_markup(|| postcard::to_extend(value, &mut bytes))
        .expect("a data set holds nothing that cannot be stored");
    bytes.extend(compute_checksum(&bytes));
    bytes
}

/// `None` if the bytes are corrupt or from another version.
pub fn from_bytes<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let (payload, stored_checksum) = bytes.split_last_chunk()?;
    (compute_checksum(payload) == *stored_checksum).then_some(())?;
    postcard::from_bytes_exact(payload.strip_prefix(VERSION_HEADER.as_bytes())?).ok()
}

pub mod table {
    use std::sync::Arc;

    use hectad_data::{Column, Factor, Table};
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[derive(Serialize, Deserialize)]
    enum StoredColumn {
        Numbers(Arc<Vec<f64>>),
        Factor(Factor),
    }

    pub fn serialize<S: Serializer>(table: &Table, serializer: S) -> Result<S::Ok, S::Error> {
        let to_stored_column = |column: &Column| match column.clone() {
            Column::Numbers(numbers) => StoredColumn::Numbers(numbers),
            Column::Factor(factor) => StoredColumn::Factor(factor),
        };
        let columns = table
            .columns()
            .map(|(name, column)| (name, to_stored_column(column)));
        (table.rows(), columns.collect::<Vec<_>>()).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Table, D::Error> {
        let (rows, columns) = <(usize, Vec<(String, StoredColumn)>)>::deserialize(deserializer)?;
        let mut table = Table::new(rows);
        for (name, values) in columns {
            let column = match values {
                StoredColumn::Numbers(numbers) => Column::Numbers(numbers),
                StoredColumn::Factor(factor) => Column::Factor(factor),
            };
            if column.len() != rows {
                return Err(D::Error::custom("a column has the wrong length"));
            }
            table.insert(&name, column);
        }
        Ok(table)
    }
}

pub mod sites {
    use std::sync::Arc;

    use hectad_data::{SeasonCovariates, Sites, Table};
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[derive(Serialize, Deserialize)]
    struct StoredTable(#[serde(with = "super::table")] Table);

    type StoredSites = (
        Arc<Vec<String>>,
        StoredTable,
        Option<(Vec<u32>, Vec<i32>, StoredTable)>,
    );

    pub fn serialize<S: Serializer>(sites: &Arc<Sites>, serializer: S) -> Result<S::Ok, S::Error> {
        let sites = Sites::clone(sites);
        let by_season = (sites.by_season).map(|season_table| {
            (
                season_table.site,
                season_table.season,
                StoredTable(season_table.covariates),
            )
        });
        let stored_sites: StoredSites = (sites.ids, StoredTable(sites.covariates), by_season);
        stored_sites.serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Arc<Sites>, D::Error> {
        let (ids, StoredTable(covariates), by_season) = StoredSites::deserialize(deserializer)?;
        let by_season = by_season.map(|(site, season, StoredTable(covariates))| SeasonCovariates {
            site,
            season,
            covariates,
        });
        Ok(Arc::new(Sites {
            ids,
            covariates,
            by_season,
        }))
    }
}
