//! The multiple-choice knapsack: one choice from each class, for most gain within a capacity.
//!
//! The linear relaxation fixes a rate of gain per unit of cost. Dynamic programming then changes
//! the classes nearest to that rate first, and drops every state that provably cannot win
//! (Pisinger 1995, A minimal algorithm for the multiple-choice knapsack problem).

/// States kept at each step. Those dropped beyond it stay in the bound.
const MAX_STATES: usize = 20_000;
/// States tried in all, which limits the search to a fraction of a second.
const MAX_STATE_EVALUATIONS: usize = 10_000_000;
/// Improvements below this proportion of the total are rounding.
const TOLERANCE: f64 = 1e-10;

/// One way to treat a class. Within a class, costs and gains both rise strictly.
#[derive(Debug, Clone, Copy)]
pub struct Choice {
    pub cost: i64,
    pub gain: f64,
    pub visits: u32,
}

/// A change from one choice to another, or a sum of such changes.
#[derive(Debug, Clone, Copy, Default)]
struct Change {
    cost: i64,
    gain: f64,
}

impl Change {
    fn between(from_choice: &Choice, to_choice: &Choice) -> Self {
        Self {
            cost: to_choice.cost - from_choice.cost,
            gain: to_choice.gain - from_choice.gain,
        }
    }

    fn rate(self) -> f64 {
        self.gain / self.cost as f64
    }
}

/// The best solution if one class could be split, less that class's part.
pub struct Relaxation {
    /// The gain per unit of cost at the margin; 0 if everything fits.
    pub rate: f64,
    /// The choices, each the best of its class once costs are charged at `rate`.
    choice_indices: Vec<usize>,
    /// The capacity that they leave.
    spare_capacity: i64,
    /// The same choices with the spare capacity filled greedily, and the added gain.
    greedy_choices: Vec<usize>,
    greedy_gain: f64,
}

impl Relaxation {
    /// The first choices of all classes must fit together.
    pub fn new(classes: &[Vec<Choice>], capacity: i64) -> Self {
        let mut steps = compute_hull_steps(classes);
        steps.sort_by(|a, b| b.rate.total_cmp(&a.rate));
        let mut choice_indices = vec![0; classes.len()];
        let mut spare_capacity = capacity - classes.iter().map(|class| class[0].cost).sum::<i64>();
        let mut steps = steps.into_iter().peekable();
        while let Some(step) = steps.next_if(|step| step.change.cost <= spare_capacity) {
            spare_capacity -= step.change.cost;
            choice_indices[step.class] = step.to_choice;
        }
        let rate = steps.peek().map_or(0.0, |step| step.rate);
        let (mut greedy_choices, mut greedy_gain, mut remaining_budget) =
            (choice_indices.clone(), 0.0, spare_capacity);
        for step in steps {
            if greedy_choices[step.class] == step.from_choice
                && step.change.cost <= remaining_budget
            {
                remaining_budget -= step.change.cost;
                greedy_gain += step.change.gain;
                greedy_choices[step.class] = step.to_choice;
            }
        }
        Self {
            rate,
            choice_indices,
            spare_capacity,
            greedy_choices,
            greedy_gain,
        }
    }

    /// How far the greedy solution can be from the optimum. A choice that falls further than this
    /// below the best of its class, with costs charged at `rate`, is in no better solution.
    pub fn slack(&self) -> f64 {
        (self.rate * self.spare_capacity as f64 - self.greedy_gain).max(0.0)
    }
}

struct HullStep {
    class: usize,
    from_choice: usize,
    to_choice: usize,
    change: Change,
    rate: f64,
}

/// The steps along each class's upper convex hull, whose rates never rise.
fn compute_hull_steps(classes: &[Vec<Choice>]) -> Vec<HullStep> {
    let mut steps: Vec<HullStep> = Vec::new();
    for (class, choices) in classes.iter().enumerate() {
        for to_index in 1..choices.len() {
            let mut from_index = to_index - 1;
            let compute_rate_from =
                |from_index| Change::between(&choices[from_index], &choices[to_index]).rate();
            while let Some(last_step) = steps.pop_if(|last_step| {
                last_step.class == class && last_step.rate < compute_rate_from(last_step.to_choice)
            }) {
                from_index = last_step.from_choice;
            }
            let change = Change::between(&choices[from_index], &choices[to_index]);
            steps.push(HullStep {
                class,
                from_choice: from_index,
                to_choice: to_index,
                change,
                rate: change.rate(),
            });
        }
    }
    steps
}

/// What some classes could still do to a state.
#[derive(Clone, Copy)]
struct ChangeBounds {
    /// The maximum that a unit of extra cost can gain.
    max_gain_rate: f64,
    /// The minimum loss of gain per unit of saved cost.
    min_loss_rate: f64,
    /// The maximum cost that can be saved.
    savings: i64,
}

impl ChangeBounds {
    const EMPTY: Self = Self {
        max_gain_rate: 0.0,
        min_loss_rate: f64::INFINITY,
        savings: 0,
    };

    fn from_changes(changes: impl Iterator<Item = Change>) -> Self {
        changes.fold(Self::EMPTY, |bounds, change| match change.cost > 0 {
            true => Self {
                max_gain_rate: bounds.max_gain_rate.max(change.rate()),
                ..bounds
            },
            false => Self {
                min_loss_rate: bounds.min_loss_rate.min(change.rate()),
                savings: bounds.savings.max(-change.cost),
                ..bounds
            },
        })
    }

    fn merge(self, other: Self) -> Self {
        Self {
            max_gain_rate: self.max_gain_rate.max(other.max_gain_rate),
            min_loss_rate: self.min_loss_rate.min(other.min_loss_rate),
            savings: self.savings + other.savings,
        }
    }

    /// An upper bound on a state's gain within the spare capacity.
    fn bound(self, state: Change, spare_capacity: i64) -> f64 {
        match spare_capacity - state.cost {
            remaining_budget if remaining_budget >= 0 => {
                state.gain + remaining_budget as f64 * self.max_gain_rate
            }
            remaining_budget if -remaining_budget <= self.savings => {
                state.gain + remaining_budget as f64 * self.min_loss_rate
            }
            _ => f64::NEG_INFINITY,
        }
    }
}

/// A class whose choice may differ from the relaxation's.
struct FreeClass {
    class: usize,
    changes: Vec<(usize, Change)>,
    bounds: ChangeBounds,
}

fn find_free_classes(classes: &[Vec<Choice>], relaxation: &Relaxation) -> Vec<FreeClass> {
    let build_free_class = |(class, choices): (usize, &Vec<Choice>)| {
        let choice_index = &choices[relaxation.choice_indices[class]];
        let changes = choices
            .iter()
            .map(|to_choice| Change::between(choice_index, to_choice));
        let may_improve = |(_, change): &(usize, Change)| {
            change.cost != 0
                && relaxation.rate * change.cost as f64 - change.gain < relaxation.slack()
        };
        let changes: Vec<(usize, Change)> = changes.enumerate().filter(may_improve).collect();
        let bounds = ChangeBounds::from_changes(changes.iter().map(|&(_, change)| change));
        (!changes.is_empty()).then_some(FreeClass {
            class,
            changes,
            bounds,
        })
    };
    let mut free_classes: Vec<FreeClass> = classes
        .iter()
        .enumerate()
        .filter_map(build_free_class)
        .collect();
    let compute_distance = |free_classes: &FreeClass| {
        (relaxation.rate - free_classes.bounds.max_gain_rate)
            .min(free_classes.bounds.min_loss_rate - relaxation.rate)
    };
    free_classes.sort_by(|a, b| compute_distance(a).total_cmp(&compute_distance(b)));
    free_classes
}

/// Changes to the relaxation's choices, which may be over the capacity for now.
#[derive(Clone, Copy, Default)]
struct SearchState {
    total: Change,
    /// The latest of its changes in the backpointers.
    last_change: Option<u32>,
    /// Its choice in the current class, until that is in the backpointers.
    pending_choice: Option<u32>,
}

/// The best choices found, and the maximum that any others could add to them.
pub fn solve(classes: &[Vec<Choice>], relaxation: Relaxation) -> (Vec<usize>, f64) {
    let free_classes = find_free_classes(classes, &relaxation);
    let mut suffix_bounds = vec![ChangeBounds::EMPTY; free_classes.len() + 1];
    for (i, class) in free_classes.iter().enumerate().rev() {
        suffix_bounds[i] = suffix_bounds[i + 1].merge(class.bounds);
    }
    let selected_choices = classes.iter().zip(&relaxation.choice_indices);
    let tolerance = TOLERANCE
        * selected_choices
            .map(|(class, &choice_index)| class[choice_index].gain)
            .sum::<f64>();

    let mut backpointers: Vec<(Option<u32>, usize, u32)> = Vec::new();
    let mut states = vec![SearchState::default()];
    let (mut best_gain, mut best_state) = (relaxation.greedy_gain, None);
    let (mut pruned_bound, mut evaluation_count) = (0.0_f64, 0);
    for (class, bounds) in free_classes.iter().zip(&suffix_bounds[1..]) {
        let compute_bound =
            |state: &SearchState| bounds.bound(state.total, relaxation.spare_capacity);
        evaluation_count += states.len() * (class.changes.len() + 1);
        branch_states(&mut states, class, |state| {
            compute_bound(state) > best_gain + tolerance
        });
        let state_limit = if evaluation_count > MAX_STATE_EVALUATIONS {
            0
        } else {
            MAX_STATES
        };
        for state in &mut states {
            if let Some(choice) = state.pending_choice.take() {
                backpointers.push((state.last_change, class.class, choice));
                state.last_change = Some(backpointers.len() as u32 - 1);
            }
            if state.total.cost <= relaxation.spare_capacity && state.total.gain > best_gain {
                (best_gain, best_state) = (state.total.gain, Some(*state));
            }
        }
        if states.len() > state_limit {
            // Among equal bounds, a state that nearly fills the spare capacity is likeliest to reach its own.
            let compute_capacity_gap =
                |state: &SearchState| (relaxation.spare_capacity - state.total.cost).abs() as f64;
            let compute_priority = |state: &SearchState| {
                compute_bound(state) - 1e-6 * relaxation.rate * compute_capacity_gap(state)
            };
            states.select_nth_unstable_by(state_limit, |a, b| {
                compute_priority(b).total_cmp(&compute_priority(a))
            });
            pruned_bound = states[state_limit..]
                .iter()
                .map(compute_bound)
                .fold(pruned_bound, f64::max);
            states.truncate(state_limit);
        }
        if states.is_empty() {
            break;
        }
    }

    let shortfall = (pruned_bound - best_gain).max(0.0);
    let Some(SearchState {
        mut last_change, ..
    }) = best_state
    else {
        return (relaxation.greedy_choices, shortfall);
    };
    let mut choice_indices = relaxation.choice_indices;
    while let Some((previous_states, class, choice)) =
        last_change.map(|last_change| backpointers[last_change as usize])
    {
        choice_indices[class] = choice as usize;
        last_change = previous_states;
    }
    (choice_indices, shortfall)
}

/// Tries each change on each state, and retains the promising, undominated states.
fn branch_states(
    states: &mut Vec<SearchState>,
    class: &FreeClass,
    is_promising: impl Fn(&SearchState) -> bool,
) {
    let previous_states = std::mem::take(states);
    states.extend(previous_states.iter().copied().filter(&is_promising));
    for &(choice, change) in &class.changes {
        let changed_states = previous_states.iter().map(|state| SearchState {
            total: Change {
                cost: state.total.cost + change.cost,
                gain: state.total.gain + change.gain,
            },
            last_change: state.last_change,
            pending_choice: Some(choice as u32),
        });
        states.extend(changed_states.filter(&is_promising));
    }
    states.sort_by(
        |SearchState { total: a, .. }, SearchState { total: b, .. }| {
            a.cost.cmp(&b.cost).then(b.gain.total_cmp(&a.gain))
        },
    );
    states.dedup_by(|costlier_state, cheaper_state| {
        costlier_state.total.gain <= cheaper_state.total.gain
    });
}
