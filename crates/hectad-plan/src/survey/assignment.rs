//! Which volunteer makes each visit: a bipartite matching with capacities, grown by augmenting paths.

use fixedbitset::FixedBitSet;
use hectad_data::earth::compute_squared_chord;
use rayon::prelude::*;

use super::model::Volunteer;
use super::position::{convert_arc_to_chord, convert_to_cartesian};

/// Passes of exchanges that shorten journeys.
const MAX_EXCHANGE_PASSES: usize = 8;

/// Which visits each volunteer could make, and those that each has been given.
pub struct Assignment {
    homes: Vec<[f64; 3]>,
    site_positions: Vec<[f64; 3]>,
    capacities: Vec<usize>,
    /// For each site, the volunteers within whose radius it lies.
    volunteers_by_site: Vec<FixedBitSet>,
    /// For each round, the volunteers who are available and offer visits.
    volunteers_by_round: Vec<FixedBitSet>,
    /// Each visit's site and round.
    visits: Vec<(usize, usize)>,
    /// For each volunteer, indices into `visits`.
    assigned_visits: Vec<Vec<usize>>,
    /// The volunteers from whom an augmenting path may still start.
    unsaturated_volunteers: FixedBitSet,
}

impl Assignment {
    pub fn new(volunteers: &[Volunteer], positions: &[[f64; 2]], round_count: usize) -> Self {
        let collect_set = |is_member: &dyn Fn(usize) -> bool| {
            let mut set = FixedBitSet::with_capacity(volunteers.len());
            set.extend((0..volunteers.len()).filter(|&index| is_member(index)));
            set
        };
        let homes = Vec::from_iter(
            volunteers
                .iter()
                .map(|person| convert_to_cartesian(person.home)),
        );
        let squared_radii = Vec::from_iter(
            volunteers
                .iter()
                .map(|person| convert_arc_to_chord(person.radius).powi(2)),
        );
        let site_positions: Vec<_> = positions
            .par_iter()
            .copied()
            .map(convert_to_cartesian)
            .collect();
        let find_in_reach = |&site: &[f64; 3]| {
            collect_set(&|index| compute_squared_chord(site, homes[index]) <= squared_radii[index])
        };
        let find_available = |round: usize| {
            collect_set(&|index| {
                volunteers[index].is_available[round] && volunteers[index].max_visits > 0
            })
        };
        Self {
            volunteers_by_site: site_positions.par_iter().map(find_in_reach).collect(),
            volunteers_by_round: (0..round_count).map(find_available).collect(),
            capacities: volunteers
                .iter()
                .map(|person| person.max_visits as usize)
                .collect(),
            visits: Vec::new(),
            assigned_visits: vec![Vec::new(); volunteers.len()],
            unsaturated_volunteers: collect_set(&|_| true),
            homes,
            site_positions,
        }
    }

    /// For each volunteer, whether any of `sites` lies within the radius.
    pub fn flag_volunteers_in_range(&self, sites: impl Iterator<Item = usize>) -> Vec<bool> {
        let mut nearby_volunteers = FixedBitSet::with_capacity(self.homes.len());
        sites.for_each(|site| nearby_volunteers.union_with(&self.volunteers_by_site[site]));
        (0..self.homes.len())
            .map(|index| nearby_volunteers[index])
            .collect()
    }

    /// False if the visit is known to be impossible.
    pub fn may_add(&self, site: usize, round: usize) -> bool {
        let sets = [
            &self.volunteers_by_site[site],
            &self.volunteers_by_round[round],
            &self.unsaturated_volunteers,
        ];
        let [nearby_words, available_words, unsaturated_words] = sets.map(FixedBitSet::as_slice);
        (nearby_words
            .iter()
            .zip(available_words)
            .zip(unsaturated_words))
        .any(|((a, b), c)| a & b & c != 0)
    }

    fn iterate_eligible(&self, (site, round): (usize, usize)) -> impl Iterator<Item = usize> {
        self.volunteers_by_site[site]
            .ones()
            .filter(move |&index| self.volunteers_by_round[round][index])
    }

    /// Adds a visit, reassigning earlier ones along an augmenting path if necessary. The unsaturated
    /// volunteer with the lowest load receives it.
    pub fn try_add(&mut self, site: usize, round: usize) -> bool {
        let compute_load =
            |index: usize| self.assigned_visits[index].len() as f64 / self.capacities[index] as f64;
        let mut queue = Vec::from_iter(
            self.iterate_eligible((site, round))
                .filter(|&index| self.unsaturated_volunteers[index]),
        );
        queue.sort_by(|&a, &b| compute_load(a).total_cmp(&compute_load(b)));
        let mut unreached_volunteers = self.unsaturated_volunteers.clone();
        queue
            .iter()
            .for_each(|&index| unreached_volunteers.remove(index));
        // For each entry of the queue, the entry that would pass it a visit, and that visit.
        let mut sources: Vec<Option<(usize, usize)>> = vec![None; queue.len()];
        let (mut checked_count, mut expanded_count) = (0, 0);
        let mut entry = loop {
            if let Some(offset) = queue[checked_count..]
                .iter()
                .position(|&index| compute_load(index) < 1.0)
            {
                break checked_count + offset;
            }
            checked_count = queue.len();
            let Some(&volunteer) = queue.get(expanded_count) else {
                // No later path can leave this set either.
                self.unsaturated_volunteers = unreached_volunteers;
                return false;
            };
            for &visit in &self.assigned_visits[volunteer] {
                for other_volunteer in self.iterate_eligible(self.visits[visit]) {
                    if unreached_volunteers[other_volunteer] {
                        unreached_volunteers.remove(other_volunteer);
                        queue.push(other_volunteer);
                        sources.push(Some((expanded_count, visit)));
                    }
                }
            }
            expanded_count += 1;
        };
        while let Some((source, visit)) = sources[entry] {
            self.assigned_visits[queue[source]].retain(|&other_visit| other_visit != visit);
            self.assigned_visits[queue[entry]].push(visit);
            entry = source;
        }
        self.assigned_visits[queue[entry]].push(self.visits.len());
        self.visits.push((site, round));
        true
    }

    pub fn clear_visits(&mut self) {
        self.visits.clear();
        self.assigned_visits.iter_mut().for_each(Vec::clear);
        self.unsaturated_volunteers.insert_range(..);
    }

    /// Each visit's volunteer, after pairwise exchanges that shorten the total distance from home.
    pub fn list_volunteers(&self) -> Vec<usize> {
        let mut assigned_visits = self.assigned_visits.clone();
        let compute_distance = |visit: usize, volunteer: usize| {
            compute_squared_chord(
                self.site_positions[self.visits[visit].0],
                self.homes[volunteer],
            )
            .sqrt()
        };
        for _ in 0..MAX_EXCHANGE_PASSES {
            let mut is_changed = false;
            for volunteer in 0..assigned_visits.len() {
                for visit_index in 0..assigned_visits[volunteer].len() {
                    let visit = assigned_visits[volunteer][visit_index];
                    let mut best_exchange = (1e-6, None);
                    for other_volunteer in self.iterate_eligible(self.visits[visit]) {
                        let saving = compute_distance(visit, volunteer)
                            - compute_distance(visit, other_volunteer);
                        for (other_index, &other_visit) in assigned_visits[other_volunteer]
                            .iter()
                            .enumerate()
                            .take_while(|_| saving > 0.0)
                        {
                            let (site, round) = self.visits[other_visit];
                            let total_saving = saving
                                + compute_distance(other_visit, other_volunteer)
                                - compute_distance(other_visit, volunteer);
                            if total_saving > best_exchange.0
                                && self.volunteers_by_site[site][volunteer]
                                && self.volunteers_by_round[round][volunteer]
                            {
                                best_exchange =
                                    (total_saving, Some((other_volunteer, other_index)));
                            }
                        }
                    }
                    if let Some((other_volunteer, other_index)) = best_exchange.1 {
                        assigned_visits[volunteer][visit_index] = std::mem::replace(
                            &mut assigned_visits[other_volunteer][other_index],
                            visit,
                        );
                        is_changed = true;
                    }
                }
            }
            if !is_changed {
                break;
            }
        }
        let mut volunteers = vec![0; self.visits.len()];
        for (volunteer, visits) in assigned_visits.iter().enumerate() {
            visits
                .iter()
                .for_each(|&visit| volunteers[visit] = volunteer);
        }
        volunteers
    }
}
