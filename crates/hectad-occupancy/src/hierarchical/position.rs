//! Coordinates as metres in a plane, and the resolutions of a field over them.

use serde::{Deserialize, Serialize};

/// Stored lattices are in the metres that this radius defines, so it must not change.
const EARTH_RADIUS: f64 = 6_371_000.0;

/// How two coordinates become metres.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Projection {
    /// Projected coordinates, times this many metres per unit.
    Planar(f64),
    /// Longitude and latitude, in the stereographic projection about this longitude and latitude.
    /// Its scale is right to 1% within 1,200 km of that centre.
    Stereographic([f64; 2]),
}

impl Projection {
    /// The stereographic projection about the centroid of the known points, to the nearest degree.
    pub fn from_degrees(longitudes: &[f64], latitudes: &[f64]) -> Self {
        let positions = longitudes.iter().zip(latitudes).map(|(&x, &y)| [x, y]);
        let known_positions = positions.filter(|[x, y]| x.is_finite() && y.is_finite());
        Self::Stereographic(hectad_data::earth::compute_centroid(known_positions).map(f64::round))
    }

    /// Each point in metres. A missing coordinate gives NaN.
    pub fn project(&self, x: &[f64], y: &[f64]) -> Vec<[f64; 2]> {
        let points = x.iter().zip(y);
        match *self {
            Self::Planar(metres) => points.map(|(x, y)| [x * metres, y * metres]).collect(),
            Self::Stereographic([centre_x, centre_y]) => {
                let (sin_centre, cos_centre) = centre_y.to_radians().sin_cos();
                let project_point = |(x, y): (&f64, &f64)| {
                    let ((sin_x, cos_x), (sin_y, cos_y)) = (
                        (x - centre_x).to_radians().sin_cos(),
                        y.to_radians().sin_cos(),
                    );
                    let scale = 2.0 * EARTH_RADIUS
                        / (1.0 + sin_centre * sin_y + cos_centre * cos_y * cos_x).max(1e-6);
                    [
                        scale * cos_y * sin_x,
                        scale * (cos_centre * sin_y - sin_centre * cos_y * cos_x),
                    ]
                };
                points.map(project_point).collect()
            }
        }
    }
}

/// The root mean square distance of the known `positions` from their centroid.
pub fn compute_dispersion(positions: &[[f64; 2]]) -> f64 {
    let iter_finite_positions = || {
        positions
            .iter()
            .filter(|[x, y]| x.is_finite() && y.is_finite())
    };
    let position_count = iter_finite_positions().count() as f64;
    let centroid = [0, 1].map(|axis| {
        iter_finite_positions()
            .map(|position| position[axis])
            .sum::<f64>()
            / position_count
    });
    (iter_finite_positions()
        .map(|[x, y]| (x - centroid[0]).powi(2) + (y - centroid[1]).powi(2))
        .sum::<f64>()
        / position_count)
        .sqrt()
}

/// The resolutions of a spatial field.
#[derive(Debug, Clone, Copy)]
pub struct FieldResolution {
    /// The ratio of successive spacings.
    pub ratio: f64,
    pub degree: usize,
    pub sites_per_cell: f64,
    /// The most occupied cells in one lattice.
    pub max_cell_count: f64,
}

impl FieldResolution {
    /// Closely spaced smooth lattices, which can take nearly any range. Each couples nine
    /// coefficients at every site, so their size is bounded to keep the cost linear in the sites.
    pub const SMOOTH: Self = Self {
        ratio: 2.0,
        degree: 2,
        sites_per_cell: 10.0,
        max_cell_count: 2000.0,
    };
}

/// Lattice spacings in metres, coarsest first, each `ratio` times the next. The coarsest is about
/// the dispersion of the sites. The finest still has `sites_per_cell` in its mean occupied cell.
pub fn choose_spacings(positions: &[[f64; 2]], resolution: FieldResolution) -> Vec<f64> {
    const MAX_LEVEL_COUNT: usize = 6;
    let count_cells = |spacing: f64| {
        let finite_positions = positions
            .iter()
            .filter(|[x, y]| x.is_finite() && y.is_finite());
        finite_positions
            .map(|position| position.map(|value| (value / spacing).floor() as i64))
            .collect::<foldhash::HashSet<_>>()
            .len() as f64
    };
    let dispersion = compute_dispersion(positions);
    if dispersion.is_nan() || dispersion == 0.0 {
        return Vec::new();
    }
    // Powers of two kilometres, so that one site more or less seldom changes the lattices.
    let max_spacing = 1000.0 * (dispersion / 1000.0).log2().floor().exp2();
    let (max_cell_count, mut spacings) = (
        (count_cells(max_spacing * 1e-6) / resolution.sites_per_cell)
            .min(resolution.max_cell_count),
        vec![max_spacing],
    );
    let mut spacing = max_spacing / resolution.ratio;
    while spacings.len() < MAX_LEVEL_COUNT && count_cells(spacing) <= max_cell_count {
        spacings.push(spacing);
        spacing /= resolution.ratio;
    }
    spacings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn smooth_field_lattice_size_is_bounded() {
        let to_position = |site: u32| [site % 300, site / 300].map(|km| 1000.0 * f64::from(km));
        let positions = Vec::from_iter((0..300 * 300).map(to_position));
        // Cells of 4 km would have enough sites, but there would be 5,625 of them.
        let spacings = choose_spacings(&positions, FieldResolution::SMOOTH);
        assert_eq!(spacings, [64e3, 32e3, 16e3, 8e3]);
    }
}
