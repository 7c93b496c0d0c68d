//! The order in which each usual scheme takes sites.
//!
//! Even coverage is the p-median problem (Faith and Walker 1996, Biodiversity and Conservation 5,
//! 399-415). It is approximated by the sites nearest the centres of a k-means clustering.

use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use crate::PlanMethod;
use crate::survey::project_to_plane;

const MAX_DIMENSION: usize = 8;
/// Distances from a site to a centre that the k-means iterations may compute.
const MAX_CLUSTERING_DISTANCES: usize = 30_000_000;
const MAX_CLUSTERING_ITERATIONS: usize = 20;

type Point = [f32; MAX_DIMENSION];

/// The orders of all schemes but the random one.
pub struct SiteOrders {
    orders: Vec<(PlanMethod, Vec<usize>)>,
    /// The root mean square distance, in metres, from a site to the nearest of an even coverage.
    pub coverage_distance: f64,
}

impl SiteOrders {
    /// An even coverage has `count` of `sites`. The other slices have a value for every site of the problem.
    pub fn new(
        sites: &[usize],
        site_count: usize,
        [scores, richness]: [&[f64]; 2],
        positions: &[[f64; 2]],
        covariates: &[&[f64]],
        seed: u64,
    ) -> Self {
        let (geographic_order, environmental_order) = rayon::join(
            || CoverageSpace::from_positions(positions).order_sites(sites, site_count, seed),
            || CoverageSpace::from_covariates(covariates).order_sites(sites, site_count, seed),
        );
        let coverage_distance = geographic_order.as_ref().map_or(0.0, |coverage| coverage.1);
        let mut orders = vec![
            (PlanMethod::Score, order_by_value(sites, scores)),
            (PlanMethod::Richness, order_by_value(sites, richness)),
        ];
        orders.extend(geographic_order.map(|(order, _)| (PlanMethod::Geographic, order)));
        orders.extend(environmental_order.map(|(order, _)| (PlanMethod::Environmental, order)));
        Self {
            orders,
            coverage_distance,
        }
    }

    /// `None` if the sites lack the coordinates that `method` needs.
    pub fn get_order(&self, method: PlanMethod) -> Option<&[usize]> {
        Some(&self.orders.iter().find(|order| order.0 == method)?.1)
    }
}

/// `sites` from the highest value down, without those of value 0.
pub fn order_by_value(sites: &[usize], values: &[f64]) -> Vec<usize> {
    let mut order = Vec::from_iter(sites.iter().copied().filter(|&site| values[site] > 0.0));
    order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    order
}

pub fn order_randomly(sites: &[usize], seed: u64) -> Vec<usize> {
    let mut order = sites.to_vec();
    order.shuffle(&mut StdRng::seed_from_u64(seed));
    order
}

/// The coordinates in which sites should be evenly spread. A site may have none.
struct CoverageSpace(Vec<Option<Point>>);

impl CoverageSpace {
    /// From longitudes and latitudes. Distances are in metres.
    fn from_positions(positions: &[[f64; 2]]) -> Self {
        let to_point = |[x, y]: [f64; 2]| {
            let mut point = Point::default();
            point[..2].copy_from_slice(&[x as f32, y as f32]);
            x.is_finite().then_some(point)
        };
        Self(
            project_to_plane(positions)
                .into_iter()
                .map(to_point)
                .collect(),
        )
    }

    /// From columns of covariates, with missing values at the mean. Distances are Mahalanobis's, by
    /// Gram-Schmidt orthogonalisation with pivoting, over the first eight directions.
    fn from_covariates(columns: &[&[f64]]) -> Self {
        let site_count = columns.first().map_or(0, |column| column.len());
        let compute_dot_product = |a: &[f32], b: &[f32]| {
            a.iter().zip(b).map(|(a, b)| f64::from(a * b)).sum::<f64>() / site_count as f64
        };
        let standardise = |column: &&[f64]| {
            let iter_finite = || column.iter().filter(|value| value.is_finite());
            let mean = iter_finite().sum::<f64>() / iter_finite().count() as f64;
            let sd = (iter_finite()
                .map(|value| (value - mean).powi(2))
                .sum::<f64>()
                / site_count as f64)
                .sqrt();
            let scale = |value: &f64| {
                if value.is_finite() {
                    ((value - mean) / sd) as f32
                } else {
                    0.0
                }
            };
            (sd > 1e-9 * mean.abs()).then(|| (1.0, Vec::from_iter(column.iter().map(scale))))
        };
        let mut residuals: Vec<(f64, Vec<f32>)> =
            columns.par_iter().filter_map(standardise).collect();
        let mut points = vec![(!residuals.is_empty()).then(Point::default); site_count];
        for axis in 0..MAX_DIMENSION {
            let pivot = (0..residuals.len())
                .rev()
                .max_by(|&a, &b| residuals[a].0.total_cmp(&residuals[b].0));
            let Some(pivot) = pivot.filter(|&pivot| residuals[pivot].0 > 1e-4) else {
                break;
            };
            let (variance, direction) = residuals.remove(pivot);
            for (point, value) in points.iter_mut().flatten().zip(&direction) {
                point[axis] = value / variance.sqrt() as f32;
            }
            residuals
                .par_iter_mut()
                .for_each(|(residual_variance, column)| {
                    let slope = compute_dot_product(column, &direction) / variance;
                    column
                        .iter_mut()
                        .zip(&direction)
                        .for_each(|(value, other)| *value -= slope as f32 * other);
                    *residual_variance -= slope * slope * variance;
                });
        }
        Self(points)
    }

    /// `count` of `sites` that cover them evenly and then the others, both in random order; and the
    /// root mean square distance from a site to its cluster's centre. `None` if no site has coordinates.
    fn order_sites(
        &self,
        sites: &[usize],
        cluster_count: usize,
        seed: u64,
    ) -> Option<(Vec<usize>, f64)> {
        if sites.is_empty() {
            return Some((Vec::new(), 0.0));
        }
        let locate = |&site: &usize| Some((site, (*self.0.get(site)?)?));
        let mut members = Vec::from_iter(sites.iter().filter_map(locate));
        let cluster_count = cluster_count.max(1).min(members.len());
        if cluster_count == 0 {
            return None;
        }
        let mut labels = vec![0; members.len()];
        bisect(&mut members, &mut labels, 0..cluster_count);
        let mut centres = compute_centres(&members, &labels, cluster_count);
        for _ in 0..(MAX_CLUSTERING_DISTANCES / (members.len() * cluster_count))
            .min(MAX_CLUSTERING_ITERATIONS)
        {
            labels
                .par_iter_mut()
                .zip(&members)
                .with_min_len(256)
                .for_each(|(label, (_, point))| {
                    let distances = centres
                        .iter()
                        .map(|centre| compute_squared_distance(point, centre));
                    let select_nearer =
                        |a: (usize, f32), b: (usize, f32)| if b.1 < a.1 { b } else { a };
                    *label = distances
                        .enumerate()
                        .fold((*label, f32::INFINITY), select_nearer)
                        .0;
                });
            centres = compute_centres(&members, &labels, cluster_count);
        }
        let (mut nearest_sites, mut total_distance) = (vec![None; cluster_count], 0.0);
        for (&(site, point), &label) in members.iter().zip(&labels) {
            let distance = compute_squared_distance(&point, &centres[label]);
            total_distance += f64::from(distance);
            if nearest_sites[label].is_none_or(|nearest_site| (distance, site) < nearest_site) {
                nearest_sites[label] = Some((distance, site));
            }
        }
        let selected_sites =
            foldhash::HashSet::from_iter(nearest_sites.iter().flatten().map(|&(_, site)| site));
        let mut order = order_randomly(sites, seed);
        order.sort_by_key(|site| !selected_sites.contains(site));
        Some((order, (total_distance / members.len() as f64).sqrt()))
    }
}

fn compute_squared_distance(a: &Point, b: &Point) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

/// An empty cluster's centre is NaN, which is nearest to nothing.
fn compute_centres(
    members: &[(usize, Point)],
    labels: &[usize],
    cluster_count: usize,
) -> Vec<Point> {
    let mut totals = vec![([0.0; MAX_DIMENSION], 0.0); cluster_count];
    for ((_, point), &label) in members.iter().zip(labels) {
        let (sums, size) = &mut totals[label];
        sums.iter_mut()
            .zip(point)
            .for_each(|(sum, &value)| *sum += f64::from(value));
        *size += 1.0;
    }
    totals
        .into_iter()
        .map(|(sums, size): (_, f64)| sums.map(|sum| (sum / size) as f32))
        .collect()
}

/// Splits `members` into `clusters` of equal size, each time along the axis of greatest variance.
fn bisect(members: &mut [(usize, Point)], labels: &mut [usize], clusters: std::ops::Range<usize>) {
    if clusters.len() == 1 {
        return labels.fill(clusters.start);
    }
    let compute_variance = |axis: usize| {
        let iter_values = || members.iter().map(|(_, point)| f64::from(point[axis]));
        let mean = iter_values().sum::<f64>() / members.len() as f64;
        iter_values()
            .map(|value| (value - mean).powi(2))
            .sum::<f64>()
    };
    let variances: [f64; MAX_DIMENSION] = std::array::from_fn(compute_variance);
    let axis = (0..MAX_DIMENSION)
        .max_by(|&a, &b| variances[a].total_cmp(&variances[b]))
        .unwrap_or(0);
    let first_count = clusters.len() / 2;
    let split = members.len() * first_count / clusters.len();
    members.select_nth_unstable_by(split, |a, b| {
        a.1[axis].total_cmp(&b.1[axis]).then(a.0.cmp(&b.0))
    });
    let (first_half, second_half) = members.split_at_mut(split);
    let (first_labels, second_labels) = labels.split_at_mut(split);
    bisect(
        first_half,
        first_labels,
        clusters.start..clusters.start + first_count,
    );
    bisect(
        second_half,
        second_labels,
        clusters.start + first_count..clusters.end,
    );
}
