//! The expected gain of a set of visits: at their own sites, and through the shared effects.

use foldhash::HashMap;
use hectad_latent::simd::prevent_loop_vectorisation;
use multiversion::multiversion;
use rayon::prelude::*;

use super::field::{CellSides, CellTree, Moments};
use super::matrix::{Symmetric, Vector};
use super::model::{Objective, SpeciesModel};
use super::site_table::{RoundVisits, SiteTable, VisitEffect, pack_shared_effects};

/// The loss is a mean over trees shifted by thirds, so that any two nearby sites share a small cell
/// in at least one (Chan 1998, Discrete and Computational Geometry 20, 359-373).
const TREE_SHIFTS: [f64; 3] = [0.0, 1.0 / 3.0, 2.0 / 3.0];

/// The visits so far, and the uncertainty that they leave.
pub struct GainModel {
    pub table: SiteTable,
    pub objective: Objective,
    trees: Vec<CellTree>,
    visits: HashMap<usize, Vec<RoundVisits>>,
    direct_gain: f64,
    /// The loss of the shared effects before any visit.
    pub initial_loss: f64,
    /// Changes whenever the trees do.
    version: u64,
}

/// The version and leaf of a tree that were last evaluated, and each block's moments there.
type CachedMoments = (Option<(u64, u32)>, Vec<Moments>);

/// Buffers for [`GainModel::estimate_gain`], which cache values between consecutive calls.
pub struct Workspace {
    trees: Vec<CachedMoments>,
    mean_moments: Vec<Moments>,
    effects_before: Vec<VisitEffect>,
    effects_after: Vec<VisitEffect>,
}

fn add_round_visit(visits: &mut Vec<RoundVisits>, round: usize) {
    match visits.binary_search_by_key(&round, |visits| visits.0) {
        Ok(index) => visits[index].1 += 1,
        Err(index) => visits.insert(index, (round, 1)),
    }
}

impl GainModel {
    /// `points` are the sites' positions in metres.
    pub fn new(species: &[SpeciesModel], points: &[[f64; 2]], objective: Objective) -> Self {
        let effects = species
            .iter()
            .filter_map(|model| model.shared_effects.as_ref());
        let spacings = effects.flat_map(|effects| effects.field_scales.iter().map(|scale| scale.0));
        let sides = CellSides::new(spacings, points);
        let table = SiteTable::new(species, points.len(), &sides);
        let pack_variances = |level: usize| {
            pack_shared_effects(species, |_, effects| {
                let scales = effects.field_scales.iter();
                let level_scales = scales.filter(|scale| sides.find_level(scale.0) == Some(level));
                match level {
                    0 => effects.level_variance,
                    _ => level_scales.map(|scale| scale.1).sum(),
                }
            })
        };
        let variances = Vec::from_iter((0..=sides.0.len()).map(pack_variances));
        let trend_weights = pack_shared_effects(species, |weight, effects| {
            f64::from(objective == Objective::Trend)
                * weight
                * effects.trend_slope.powi(2)
                * effects.occupancy_step_variance
        });
        let tree_count = match table.has_shared_effects && objective != Objective::Records {
            false => 0,
            true if sides.0.is_empty() => 1,
            true => TREE_SHIFTS.len(),
        };
        let build_tree = |&shift: &f64| {
            let mut tree = CellTree::new(points, &sides, shift, variances.clone());
            add_sites(&mut tree, &table, objective);
            tree.accumulate_levels(&trend_weights);
            tree
        };
        let mut model = Self {
            trees: TREE_SHIFTS[..tree_count]
                .par_iter()
                .map(build_tree)
                .collect(),
            table,
            objective,
            visits: HashMap::default(),
            direct_gain: 0.0,
            initial_loss: 0.0,
            version: 0,
        };
        model.initial_loss = model.compute_loss();
        model
    }

    /// Whether a visit changes the gain of visits to other sites.
    pub fn is_coupled(&self) -> bool {
        !self.trees.is_empty()
    }

    fn compute_loss(&self) -> f64 {
        self.trees.iter().map(CellTree::compute_loss).sum::<f64>() / self.trees.len().max(1) as f64
    }

    /// The gain of the visits so far.
    pub fn compute_gain(&self) -> f64 {
        match self.visits.is_empty() {
            true => 0.0,
            false => self.direct_gain + (self.initial_loss - self.compute_loss()),
        }
    }

    pub fn create_workspace(&self) -> Workspace {
        let block_count = self.table.count_blocks();
        Workspace {
            trees: vec![(None, vec![Moments::ZERO; block_count]); self.trees.len()],
            mean_moments: vec![Moments::ZERO; block_count],
            effects_before: vec![VisitEffect::ZERO; block_count],
            effects_after: vec![VisitEffect::ZERO; block_count],
        }
    }

    fn get_visits(&self, site: usize) -> &[RoundVisits] {
        self.visits.get(&site).map_or(&[], Vec::as_slice)
    }

    /// Fills `workspace.before` and `workspace.after` for one more visit after `previous`.
    fn compare_effects(
        &self,
        (site, round): (usize, usize),
        previous_visits: &[RoundVisits],
        objective: Objective,
        workspace: &mut Workspace,
    ) {
        let mut visits = previous_visits.to_vec();
        add_round_visit(&mut visits, round);
        self.table.compute_effects(
            site,
            previous_visits,
            objective,
            &mut workspace.effects_before,
        );
        self.table
            .compute_effects(site, &visits, objective, &mut workspace.effects_after);
    }

    fn replace_visits(&mut self, site: usize, visits: Vec<RoundVisits>) {
        let mut effects_before = vec![VisitEffect::ZERO; self.table.count_blocks()];
        let mut effects_after = effects_before.clone();
        self.table.compute_effects(
            site,
            self.get_visits(site),
            self.objective,
            &mut effects_before,
        );
        self.table
            .compute_effects(site, &visits, self.objective, &mut effects_after);
        let iter_pairs = || effects_after.iter().zip(&effects_before);
        self.direct_gain += iter_pairs()
            .map(|(new_effect, old_effect)| (new_effect.direct_gain - old_effect.direct_gain).sum())
            .sum::<f64>();
        let information: Vec<Symmetric> = iter_pairs()
            .map(|(new_effect, old_effect)| new_effect.information - old_effect.information)
            .collect();
        for tree in &mut self.trees {
            tree.add_information(site, &information);
        }
        self.visits.insert(site, visits);
        self.version += 1;
    }

    pub fn add_visit(&mut self, site: usize, round: usize) {
        let mut visits = self.get_visits(site).to_vec();
        add_round_visit(&mut visits, round);
        self.replace_visits(site, visits);
    }

    pub fn clear_visits(&mut self) {
        let mut sites = Vec::from_iter(self.visits.keys().copied().filter(|_| self.is_coupled()));
        // A fixed order keeps rounding errors reproducible.
        sites.sort_unstable();
        for site in sites {
            self.replace_visits(site, Vec::new());
        }
        self.visits.clear();
        self.direct_gain = 0.0;
    }

    /// The gain of one more visit, from the trees' mean moments. It guides the search, whereas
    /// [`GainModel::compute_gain`] is what is reported.
    pub fn estimate_gain(&self, site: usize, round: usize, workspace: &mut Workspace) -> f64 {
        self.estimate_gain_after((site, round), self.get_visits(site), workspace)
    }

    /// The same, as if the site's visits were `previous`.
    pub fn estimate_gain_after(
        &self,
        (site, round): (usize, usize),
        previous_visits: &[RoundVisits],
        workspace: &mut Workspace,
    ) -> f64 {
        self.compare_effects((site, round), previous_visits, self.objective, workspace);
        let mut is_changed = false;
        for (tree, (key, moments)) in self.trees.iter().zip(&mut workspace.trees) {
            let current_key = Some((self.version, tree.leaves[site]));
            if std::mem::replace(key, current_key) != current_key {
                tree.compute_moments(site, moments);
                is_changed = true;
            }
        }
        if is_changed {
            average_moments(workspace);
        }
        sum_gains(workspace, self.is_coupled())
    }

    /// Each species' gain at the site itself from one more visit, with padding after the last. The trend
    /// has none, so the map objective's is used.
    pub fn list_species_gains(
        &self,
        site: usize,
        round: usize,
        workspace: &mut Workspace,
    ) -> Vec<f64> {
        let objective = match self.objective {
            Objective::Trend => Objective::Map,
            other => other,
        };
        self.compare_effects((site, round), self.get_visits(site), objective, workspace);
        let pairs = workspace
            .effects_after
            .iter()
            .zip(&workspace.effects_before);
        pairs
            .flat_map(|(new_effect, old_effect)| {
                (new_effect.direct_gain - old_effect.direct_gain).0
            })
            .collect()
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn add_sites(tree: &mut CellTree, table: &SiteTable, objective: Objective) {
    for site in 0..tree.leaves.len() {
        for (block, summary) in table.summarise_site(site, objective).enumerate() {
            prevent_loop_vectorisation();
            tree.add_site(site, block, &summary);
        }
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn average_moments(workspace: &mut Workspace) {
    let weight = (workspace.trees.len() as f64).recip();
    for (block, mean) in workspace.mean_moments.iter_mut().enumerate() {
        let mut sum = Moments::ZERO;
        for (_, moments) in &workspace.trees {
            prevent_loop_vectorisation();
            sum.covariance = sum.covariance + moments[block].covariance;
            sum.sensitivity = sum.sensitivity + moments[block].sensitivity;
        }
        (mean.covariance, mean.sensitivity) = (sum.covariance * weight, sum.sensitivity * weight);
    }
}

/// New information `J` removes `tr(M J) / (1 + tr(P J))` of the loss: exactly, if it has rank 1.
#[multiversion(targets("x86_64+avx2"))]
fn sum_gains(workspace: &Workspace, is_coupled: bool) -> f64 {
    let mut total_gain = Vector::ZERO;
    let pairs = workspace
        .effects_after
        .iter()
        .zip(&workspace.effects_before);
    for ((new_effect, old_effect), moments) in pairs.zip(&workspace.mean_moments) {
        prevent_loop_vectorisation();
        total_gain += new_effect.direct_gain - old_effect.direct_gain;
        if is_coupled {
            let information = new_effect.information - old_effect.information;
            let saturation = moments
                .covariance
                .compute_trace_of_product(&information)
                .clamp(0.0, f64::MAX);
            total_gain +=
                moments.sensitivity.compute_trace_of_product(&information) / (saturation + 1.0);
        }
    }
    total_gain.sum()
}
