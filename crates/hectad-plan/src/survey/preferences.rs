//! Soft constraints among plans of similar gain: spacing between sites, and coverage of every season.

use foldhash::HashMap;

use super::model::SpeciesModel;

/// The multiplier on the gain of a visit that violates a preference.
pub const PREFERENCE_PENALTY: f64 = 0.5;

/// The chosen sites, indexed for the test of distance.
pub struct Spacing {
    /// In metres; 0 for no preference.
    pub distance: f64,
    points: Vec<[f64; 2]>,
    sites_by_cell: HashMap<[i64; 2], Vec<usize>>,
}

impl Spacing {
    pub fn new(distance: f64, points: Vec<[f64; 2]>) -> Self {
        Self {
            distance,
            points,
            sites_by_cell: HashMap::default(),
        }
    }

    fn find_cell(&self, site: usize) -> Option<[i64; 2]> {
        let point = self.points[site];
        (self.distance > 0.0 && point[0].is_finite())
            .then(|| point.map(|value| (value / self.distance.max(1.0)).floor() as i64))
    }

    pub fn add_site(&mut self, site: usize) {
        if let Some(cell) = self.find_cell(site) {
            self.sites_by_cell.entry(cell).or_default().push(site);
        }
    }

    pub fn clear_sites(&mut self) {
        self.sites_by_cell.clear();
    }

    /// Whether a chosen site is nearer to `site` than the distance.
    pub fn violates_spacing(&self, site: usize) -> bool {
        let Some([column, row]) = self.find_cell(site) else {
            return false;
        };
        let [x, y] = self.points[site];
        let cells = (0..9).map(|index| [column + index % 3 - 1, row + index / 3 - 1]);
        let mut neighbours = cells
            .filter_map(|cell| self.sites_by_cell.get(&cell))
            .flatten();
        neighbours.any(|&other_site| {
            (self.points[other_site][0] - x).hypot(self.points[other_site][1] - y) < self.distance
        })
    }
}

/// Each round's proportion of the visits: the proportion of the species' weight whose best open round it
/// is. A species divides its weight among tied rounds, and one with no season is ignored. `None` if none
/// has.
pub fn compute_round_proportions(species: &[SpeciesModel], is_open: &[bool]) -> Option<Vec<f64>> {
    let open_rounds = || (0..is_open.len()).filter(|&round| is_open[round]);
    let mut weights = vec![0.0; is_open.len()];
    for model in species {
        let detection = &model.relative_detection;
        let peak = open_rounds()
            .map(|round| detection[round])
            .fold(0.0, f64::max);
        let best_rounds = Vec::from_iter(open_rounds().filter(|&round| detection[round] == peak));
        if best_rounds.len() < open_rounds().count() {
            best_rounds
                .iter()
                .for_each(|&round| weights[round] += model.weight / best_rounds.len() as f64);
        }
    }
    let total_weight: f64 = weights.iter().sum();
    (total_weight > 0.0).then(|| weights.iter().map(|weight| weight / total_weight).collect())
}
