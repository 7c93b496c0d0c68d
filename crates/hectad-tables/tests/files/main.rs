//! Files written and read back. The shapefile in `data` is `woods.geojson` as GDAL converts it.

mod layers;
mod tables;

use hectad_data::Factor;

fn build_factor(values: &[&str]) -> Factor {
    Factor::from_values(values.iter().map(|&value| Some(value)))
}
