//! Quadrature rules for a site's own standard normal effects.

use std::sync::OnceLock;

/// Nodes and weights for the mean over one or two independent standard normal variables. The first
/// variable's nodes vary fastest.
#[derive(Debug)]
pub struct Rule {
    pub dimension_count: usize,
    /// The number of distinct nodes of the first variable.
    pub first_node_count: usize,
    pub weights: Vec<f64>,
    pub coordinates: [Vec<f64>; 2],
}

/// The positive nodes of the 8-point Gauss-Hermite rule for the standard normal, with their weights.
const HERMITE_8: [(f64, f64); 4] = [
    (0.539_079_811_351_375_2, 0.373_012_257_679_077_5),
    (1.636_519_042_435_108, 0.117_239_907_661_758_97),
    (2.802_485_861_287_541_6, 0.009_635_220_120_788_263),
    (4.144_547_186_125_894, 0.000_112_614_538_375_367_84),
];

const HERMITE_4: [(f64, f64); 2] = [
    (0.741_963_784_302_725_8, 0.454_124_145_231_931_5),
    (2.334_414_218_338_977_3, 0.045_875_854_768_068_49),
];

/// Gauss-Hermite up to 8 nodes. Beyond that the trapezoid rule, whose even spacing better resolves
/// the narrow posterior of a much-visited site.
fn create_univariate_rule(node_count: usize) -> Vec<(f64, f64)> {
    let mirror_nodes = |positive_nodes: &[(f64, f64)]| {
        positive_nodes
            .iter()
            .flat_map(|&(node, weight)| [(-node, weight), (node, weight)])
            .collect()
    };
    match node_count {
        1 => vec![(0.0, 1.0)],
        2 => mirror_nodes(&[(1.0, 0.5)]),
        4 => mirror_nodes(&HERMITE_4),
        8 => mirror_nodes(&HERMITE_8),
        _ => {
            let spacing = 2.0 * (5.0 * (node_count as f64).ln() + 4.0).sqrt() / node_count as f64;
            let nodes = (0..node_count)
                .map(|index| spacing * (index as f64 - (node_count - 1) as f64 / 2.0));
            let get_density = |node: f64| (-0.5 * node * node).exp();
            let total_density: f64 = nodes.clone().map(get_density).sum();
            nodes
                .map(|node| (node, get_density(node) / total_density))
                .collect()
        }
    }
}

impl Rule {
    /// The rule for `dimension_count` effects with at least `node_count` nodes, up to 32.
    ///
    /// Of two effects the first always has the same 4 nodes. It is the one on occupancy, whose
    /// quadrature error would otherwise differ between sites with few visits and with many, and
    /// pass for an effect of popularity.
    pub fn get(dimension_count: usize, node_count: usize) -> &'static Self {
        const SIZES: [[usize; 2]; 7] = [[1, 1], [8, 1], [16, 1], [32, 1], [4, 2], [4, 4], [4, 8]];
        static RULES: OnceLock<[Rule; 7]> = OnceLock::new();
        let size_index = node_count.clamp(8, 32).next_power_of_two().ilog2() as usize - 2;
        let index = if dimension_count == 0 {
            0
        } else {
            3 * (dimension_count - 1) + size_index
        };
        &RULES.get_or_init(|| SIZES.map(Self::create_product))[index]
    }

    /// The rule for a site with `trial_count` trials. The posterior of its effect on detection
    /// narrows with their number, but only if the species was recorded.
    pub fn choose(
        dimension_count: usize,
        min_node_count: usize,
        trial_count: usize,
        is_recorded: bool,
    ) -> &'static Self {
        let [max_small, max_medium] = if dimension_count == 2 {
            [8, 100]
        } else {
            [16, 100]
        };
        let node_count = match trial_count {
            count if count <= max_small => 8,
            count if count <= max_medium || !is_recorded => 16,
            _ => 32,
        };
        Self::get(dimension_count, min_node_count.max(node_count))
    }

    fn create_product(sizes: [usize; 2]) -> Self {
        let [first_rule, second_rule] = sizes.map(create_univariate_rule);
        let build_product_rule = || {
            second_rule
                .iter()
                .flat_map(|b| first_rule.iter().map(move |a| (a, b)))
        };
        Self {
            dimension_count: sizes.iter().filter(|&&size| size > 1).count(),
            first_node_count: first_rule.len(),
            weights: build_product_rule().map(|(a, b)| a.1 * b.1).collect(),
            coordinates: [
                build_product_rule().map(|(a, _)| a.0).collect(),
                build_product_rule().map(|(_, b)| b.0).collect(),
            ],
        }
    }
}
