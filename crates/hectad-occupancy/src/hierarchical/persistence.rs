//! The marginalised transition model (Azzalini 1994; Heagerty 2002).
//!
//! Occupancy in two seasons has the margins `A` and `B` and the odds ratio `w`. Then
//!
//! ```text
//! P(1, 1) = 2 w A B / (S + R),   S = 1 + (A + B)(w - 1),   R = sqrt(S^2 - 4 w (w - 1) A B).
//! ```
//!
//! `log w` is `kappa` for consecutive seasons. Yule's coefficient `Y = tanh(log w / 4)` is the
//! correlation of the table with equal margins and the same odds ratio, and a Markov chain's correlation
//! falls geometrically. So seasons `gap` apart take `Y^gap`, and the filter steps from one visited
//! season straight to the next.

use hectad_latent::simd::Lanes;

/// The largest absolute logit of a margin. Beyond it the cells of the table lose their precision.
pub const MAX_LOGIT: f64 = 16.0;

/// A number at each node: if the site is occupied, and if it is not.
pub type Pair<const N: usize> = [Lanes<N>; 2];

/// A step from one season to another.
#[derive(Debug, Clone, Copy, Default)]
pub struct Transition<const K: usize> {
    /// The probability that an occupied site stays occupied.
    pub survival: Lanes<K>,
    /// The probability that an unoccupied site becomes occupied.
    pub colonisation: Lanes<K>,
    /// The derivatives of those two in each of the step's predictors: the logit of `A`, the logit of
    /// `B` and `kappa`, or else the logits of gamma and epsilon.
    pub derivatives: [[Lanes<K>; 2]; 3],
}

/// The logistic function, with `logits` restricted to [`MAX_LOGIT`].
#[inline(always)]
pub fn compute_probability<const N: usize>(logits: Lanes<N>) -> Lanes<N> {
    Lanes::ONE / ((-logits).clamp(-MAX_LOGIT, MAX_LOGIT).exp() + 1.0)
}

/// The odds ratio of two seasons, with the derivative of its logarithm in `kappa`.
#[derive(Debug, Clone, Copy)]
pub struct OddsRatio {
    value: f64,
    log_derivative: f64,
}

/// The odds ratio at every gap, for the latest value of `kappa`, which all sites share.
#[derive(Debug, Default)]
pub struct OddsRatios {
    persistence: f64,
    by_gap: Vec<OddsRatio>,
}

impl OddsRatios {
    /// Prepares the gaps within `season_count` seasons. `persistence` is `kappa`, which is
    /// restricted to [`MAX_LOGIT`].
    #[inline(always)]
    pub fn update(&mut self, persistence: f64, season_count: usize) {
        if self.persistence != persistence || self.by_gap.len() + 1 != season_count {
            self.recompute(persistence, season_count);
        }
    }

    fn recompute(&mut self, persistence: f64, season_count: usize) {
        let is_free = persistence.abs() < MAX_LOGIT;
        let correlation = (persistence.clamp(-MAX_LOGIT, MAX_LOGIT) / 4.0).tanh();
        let compute_ratio = |gap: usize| {
            let decay = correlation.powi(gap as i32 - 1);
            let lagged_correlation = decay * correlation;
            let slope = gap as f64 * decay * (1.0 - correlation * correlation);
            OddsRatio {
                value: ((1.0 + lagged_correlation) / (1.0 - lagged_correlation)).powi(2),
                log_derivative: f64::from(is_free) * slope
                    / (1.0 - lagged_correlation * lagged_correlation),
            }
        };
        self.by_gap = (1..season_count).map(compute_ratio).collect();
        self.persistence = persistence;
    }

    #[inline(always)]
    pub fn get(&self, gap: usize) -> OddsRatio {
        self.by_gap[gap - 1]
    }
}

impl<const K: usize> Transition<K> {
    /// The step into a site's first season, whose probability of occupancy is `margin`.
    #[inline(always)]
    pub fn from_initial(margin: Lanes<K>) -> Self {
        let zero = [Lanes::ZERO; 2];
        Self {
            survival: margin,
            colonisation: margin,
            derivatives: [zero, [margin * (Lanes::ONE - margin); 2], zero],
        }
    }

    /// The step with these logits of gamma and epsilon.
    #[inline(always)]
    pub fn from_logits(colonisation: Lanes<K>, extinction: Lanes<K>) -> Self {
        let (colonisation, survival) = (
            compute_probability(colonisation),
            compute_probability(-extinction),
        );
        let (zero, one) = (Lanes::ZERO, Lanes::ONE);
        Self {
            survival,
            colonisation,
            derivatives: [
                [zero, colonisation * (one - colonisation)],
                [survival * (survival - one), zero],
                [zero, zero],
            ],
        }
    }

    /// The step between seasons with the margins `before` and `after`.
    #[inline(always)]
    pub fn from_margins(previous_psi: Lanes<K>, next_psi: Lanes<K>, odds_ratio: OddsRatio) -> Self {
        let (one, ratio) = (Lanes::ONE, odds_ratio.value);
        let difference = (previous_psi - next_psi) * (ratio - 1.0);
        let discordance = previous_psi * (one - next_psi) + next_psi * (one - previous_psi);
        let root = difference
            .mul_add(difference, discordance * (2.0 * (ratio - 1.0)) + 1.0)
            .sqrt();
        let sum = (previous_psi + next_psi) * (ratio - 1.0) + 1.0 + root;
        // One division yields the reciprocals of all four quantities.
        let (variance, product) = (previous_psi * (one - previous_psi), root * sum);
        let reciprocal = one / (variance * product);
        let (inverse_variance, inverse_product) = (reciprocal * product, reciprocal * variance);
        let survival = (next_psi * (2.0 * ratio) * root * inverse_product).clamp(0.0, 1.0);
        let (joint_probability, inverse_root) = (previous_psi * survival, sum * inverse_product);
        let (only_before, only_after) = (
            previous_psi - joint_probability,
            (next_psi - joint_probability).max(0.0),
        );
        let (over_occupied, over_unoccupied) = (
            (one - previous_psi) * inverse_variance,
            previous_psi * inverse_variance,
        );
        let colonisation = (only_after * over_unoccupied).min(1.0);
        // The derivatives of `P(1, 1)` in `A`, `B` and `kappa`.
        let previous_derivative = (only_after * ratio + joint_probability) * inverse_root;
        let next_derivative = (only_before * ratio + joint_probability) * inverse_root;
        let persistence_derivative =
            only_before * only_after * (ratio * odds_ratio.log_derivative) * inverse_root;
        let after_variance = next_psi * (one - next_psi);
        Self {
            survival,
            colonisation,
            derivatives: [
                [
                    (previous_derivative - survival) * (one - previous_psi),
                    (colonisation - previous_derivative) * previous_psi,
                ],
                [
                    next_derivative * after_variance * over_occupied,
                    (one - next_derivative) * after_variance * over_unoccupied,
                ],
                [
                    persistence_derivative * over_occupied,
                    -persistence_derivative * over_unoccupied,
                ],
            ],
        }
    }

    /// The masses after the step.
    #[inline(always)]
    pub fn propagate_forward<const N: usize>(&self, [occupied, unoccupied]: Pair<N>) -> Pair<N> {
        let (survival, colonisation, one) = (self.survival, self.colonisation, Lanes::ONE);
        [
            occupied.mul_add(survival.cycle(), unoccupied * colonisation.cycle()),
            occupied.mul_add(
                (one - survival).cycle(),
                unoccupied * (one - colonisation).cycle(),
            ),
        ]
    }

    /// The expectation, in each state before the step, of a function of the state after it.
    #[inline(always)]
    pub fn propagate_backward<const N: usize>(&self, [occupied, unoccupied]: Pair<N>) -> Pair<N> {
        let contrast = occupied - unoccupied;
        [
            contrast.mul_add(self.survival.cycle(), unoccupied),
            contrast.mul_add(self.colonisation.cycle(), unoccupied),
        ]
    }

    /// The derivatives of `occupied * survival + unoccupied * colonisation` in the step's predictors.
    #[inline(always)]
    pub fn differentiate<const N: usize>(&self, [occupied, unoccupied]: Pair<N>) -> [Lanes<N>; 3] {
        let mut results = [Lanes::ZERO; 3];
        for (result, [survival, colonisation]) in results.iter_mut().zip(&self.derivatives) {
            *result = occupied.mul_add(survival.cycle(), unoccupied * colonisation.cycle());
        }
        results
    }
}
