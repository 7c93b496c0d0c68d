//! The logistic-normal integral `E logistic(mean + sd Z)` for a standard normal `Z`, from a table.
//!
//! The table holds trapezoidal sums, and bilinear interpolation in it is right to 0.0005.

use std::sync::LazyLock;

use super::OccupancySurface;
use crate::estimate::logistic;

const STEPS_PER_UNIT: f32 = 8.0;
/// The table covers logits from -24 to 0, and the rest follow by symmetry.
const MEAN_COUNT: usize = 193;
/// It covers standard deviations up to 8.
const SD_COUNT: usize = 65;
const _: () = assert!(
    MEAN_COUNT <= 256 && SD_COUNT <= 256,
    "`evaluate` takes indices as `u8`"
);

/// By sd and then by negated mean: the integral, and its derivative in the mean.
pub struct LogisticNormalTable(Vec<[f32; 2]>);

static LOGISTIC_NORMAL: LazyLock<LogisticNormalTable> = LazyLock::new(|| {
    let nodes = Vec::from_iter(
        (-35..=35)
            .map(|step| f64::from(step) / 5.0)
            .map(|z| (z, (-0.5 * z * z).exp())),
    );
    let total_weight: f64 = nodes.iter().map(|node| node.1).sum();
    let integrate = |index: usize| {
        let [sd, distance] = [index / MEAN_COUNT, index % MEAN_COUNT]
            .map(|steps| steps as f64 / f64::from(STEPS_PER_UNIT));
        let add_node = |[value, derivative]: [f64; 2], &(z, weight): &(f64, f64)| {
            let probability = logistic(sd * z - distance);
            [
                value + weight * probability,
                derivative + weight * probability * (1.0 - probability),
            ]
        };
        nodes
            .iter()
            .fold([0.0; 2], add_node)
            .map(|sum| (sum / total_weight) as f32)
    };
    LogisticNormalTable((0..SD_COUNT * MEAN_COUNT).map(integrate).collect())
});

impl LogisticNormalTable {
    /// The integral, and its derivative in `mean`.
    #[inline(always)]
    pub fn evaluate(&self, mean: f32, sd: f32) -> [f32; 2] {
        let locate = |value: f32, node_count: usize| {
            let position = (value * STEPS_PER_UNIT).min(node_count as f32 - 1.001);
            // Adding 2^23 leaves a whole number in the low bits, which is quicker than a checked cast.
            let index = (position.floor() + 8_388_608.0).to_bits() as u8;
            (usize::from(index), position - position.floor())
        };
        let ((column, column_fraction), (row, row_fraction)) =
            (locate(mean.abs(), MEAN_COUNT), locate(sd, SD_COUNT));
        let interpolate = |a: [f32; 2], b: [f32; 2], fraction: f32| {
            [
                a[0] + fraction * (b[0] - a[0]),
                a[1] + fraction * (b[1] - a[1]),
            ]
        };
        let cells = &self.0[row * MEAN_COUNT + column..][..MEAN_COUNT + 2];
        let [value, derivative] = interpolate(
            interpolate(cells[0], cells[1], column_fraction),
            interpolate(cells[MEAN_COUNT], cells[MEAN_COUNT + 1], column_fraction),
            row_fraction,
        );
        [if mean > 0.0 { 1.0 - value } else { value }, derivative]
    }
}

/// Turns logits into probabilities.
#[derive(Clone, Copy)]
pub struct InverseLink {
    pub table: &'static LogisticNormalTable,
    /// 1 for a posterior mean, and 0 for a maximum likelihood estimate.
    posterior_weight: f32,
}

impl InverseLink {
    pub fn new(surface: &OccupancySurface) -> Self {
        Self {
            table: &LOGISTIC_NORMAL,
            posterior_weight: f32::from(surface.is_posterior),
        }
    }

    /// The probability and its derivative, for a logit with this posterior `mean` and `variance`.
    #[inline(always)]
    pub fn evaluate(self, mean: f32, variance: f32, site_variance: f32) -> [f32; 2] {
        (self.table).evaluate(
            mean,
            (site_variance + self.posterior_weight * variance).sqrt(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn table_agrees_with_a_fine_sum() {
        for (mean, sd) in [
            (0.0, 0.0),
            (1.31, 0.0),
            (-2.57, 1.93),
            (4.2, 0.44),
            (-9.1, 3.3),
            (0.7, 7.9),
        ] {
            let compute_density = |z: f64| (-0.5 * z * z).exp() / std::f64::consts::TAU.sqrt();
            let points = (-8000..8000).map(|step| f64::from(step) / 1000.0);
            let expected: f64 = points
                .map(|z| compute_density(z) * logistic(mean + sd * z) / 1000.0)
                .sum();
            let actual = f64::from(LOGISTIC_NORMAL.evaluate(mean as f32, sd as f32)[0]);
            assert!(
                (actual - expected).abs() < f64::min(5e-4, 0.01 * expected),
                "{mean} {sd}: {actual} {expected}"
            );
        }
    }
}
