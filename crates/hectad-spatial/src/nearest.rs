//! The nearest of some points on the earth.

use hectad_data::earth;
use rstar::RTree;
use rstar::primitives::GeomWithData;

/// An index of points given as longitude and latitude.
pub struct NearestPoints(RTree<GeomWithData<[f64; 3], usize>>);

fn convert_to_vector(position: [f64; 2]) -> Option<[f64; 3]> {
    let vector = earth::to_unit_vector(position);
    vector[0]
        .is_finite()
        .then(|| vector.map(|value| earth::RADIUS_METRES * value))
}

impl NearestPoints {
    /// Positions with a NaN are left out.
    pub fn new(positions: &[[f64; 2]]) -> Self {
        let to_entry =
            |(index, &position)| Some(GeomWithData::new(convert_to_vector(position)?, index));
        Self(RTree::bulk_load(
            positions.iter().enumerate().filter_map(to_entry).collect(),
        ))
    }

    /// The index of the point nearest to `position`, and the chord to it in metres.
    pub fn find_nearest(&self, position: [f64; 2]) -> Option<(usize, f64)> {
        let vector = convert_to_vector(position)?;
        let nearest_point = self.0.nearest_neighbor(vector)?;
        let squared_distance = earth::compute_squared_chord(*nearest_point.geom(), vector);
        Some((nearest_point.data, squared_distance.sqrt()))
    }
}
