//! From the latent terms of formulas to a [`Specification`].

use std::sync::Arc;

use hectad_data::Column;
use hectad_latent::terms::{Lattice, Spline, create_walk_structure};
use hectad_latent::{Basis, Prior, Scale};

use super::component::{Component, Multiplier, SEASON, Shape};
use super::history::{Link, SitePredictor};
use super::latent_term::{LatentTerm, TermProblem, TermResult};
use super::moments::compute_moments;
use super::position::{FieldResolution, choose_spacings};
use super::specification::{Dynamics, Index, ModelTerm, Observations, Target};
use crate::defaults::latent_priors::convert_to_normal;

/// The grouping whose levels are the sites.
pub const SITE: &str = "site";
pub const LONGITUDE: &str = "longitude";
pub const LATITUDE: &str = "latitude";
/// The number of basis functions of a smooth, unless `k` is given.
const DEFAULT_SPLINE_SIZE: usize = 10;
pub const MAX_SPLINE_SIZE: usize = 100;

/// Accumulates the terms of a model.
pub struct TermBuilder<'a> {
    pub observations: &'a Observations,
    pub dynamics: Dynamics,
    pub first_season: i32,
    /// Whether `(1 | site)` is integrated by quadrature. Otherwise it is a grouping like any other.
    pub uses_quadrature: bool,
    /// A variable at the coarsest index at which it is constant: `Site`, `SiteSeason` or `Trial`.
    /// It is not asked for [`SEASON`].
    pub get_variable: &'a dyn Fn(&str) -> Option<(Index, Column)>,
    pub terms: Vec<ModelTerm>,
}

impl TermBuilder<'_> {
    /// Time from -0.5 in the first season to 0.5 in the last, as [`SitePredictor::Trend`] has it.
    pub fn create_time_multiplier(&self) -> Multiplier {
        let span = (self.observations.season_count - 1) as f64;
        Multiplier::Numeric {
            variable: SEASON.into(),
            centre: f64::from(self.first_season) + span / 2.0,
            scale: span.max(1.0),
        }
    }

    /// Adds the term of one component. `create_prior` is given its basis.
    pub fn add_component(
        &mut self,
        name: &str,
        link: Link,
        component: Component,
        create_prior: impl FnOnce(&Basis) -> Prior,
    ) -> TermResult<()> {
        // A site-level basis times time is one site-level predictor, not a row for every season.
        let mut evaluated_component = component.clone();
        evaluated_component
            .multipliers
            .retain(|multiplier| *multiplier != self.create_time_multiplier());
        let is_trend = evaluated_component != component
            && link == Link::Occupancy
            && self.dynamics == Dynamics::Marginal
            && self.find_index(link, &evaluated_component.list_variables())? == Index::Site;
        let evaluated_component = if is_trend {
            &evaluated_component
        } else {
            &component
        };
        let variables = evaluated_component.list_variables();
        let index = self.find_index(link, &variables)?;
        let basis = evaluated_component
            .evaluate(self.count_rows(index), &|name| {
                self.expand_variable(name, index).ok()
            })
            .ok_or_else(|| TermProblem::NotNumeric(variables.join(", ")))?;
        self.terms.push(ModelTerm {
            name: name.into(),
            target: if is_trend {
                Target::Site(SitePredictor::Trend)
            } else {
                Target::Logit(link)
            },
            index,
            prior: create_prior(&basis),
            basis: Arc::new(basis),
            component: Some(component),
        });
        Ok(())
    }

    /// Adds one coefficient that is the same everywhere, with a normal prior of this mean and precision.
    pub fn add_parameter(&mut self, name: &str, target: Target, normal: (f64, f64)) {
        let basis = Arc::new(Basis::from_columns(&[&[1.0]]));
        self.terms.push(ModelTerm {
            name: name.into(),
            target,
            index: Index::Constant,
            basis,
            prior: Prior::Fixed(vec![normal]),
            component: None,
        });
    }

    /// Adds a term of a formula. All its components take `name`.
    pub fn add_term(
        &mut self,
        name: &str,
        link: Link,
        term: &LatentTerm,
        scale: Scale,
    ) -> TermResult<()> {
        match term {
            LatentTerm::Group { group, slope: None }
                if group == SITE && self.uses_quadrature && self.count_site_effects() < 2 =>
            {
                let target = Target::Site(SitePredictor::Loading(link, self.count_site_effects()));
                self.add_parameter(name, target, convert_to_normal(scale));
                Ok(())
            }
            LatentTerm::Group { group, slope } => {
                let multiplier = slope
                    .as_deref()
                    .map(|variable| self.create_slope_multiplier(variable))
                    .transpose()?;
                self.add_group(name, link, group, multiplier, scale)
            }
            LatentTerm::Smooth {
                variable,
                size,
                is_cyclic,
                by,
            } => {
                let mut values = self.find_numbers(variable)?;
                values.retain(|value| value.is_finite());
                values.sort_by(f64::total_cmp);
                values.dedup();
                let max = values.len().min(MAX_SPLINE_SIZE);
                let size = size.unwrap_or(DEFAULT_SPLINE_SIZE.min(max).max(Spline::MIN_SIZE));
                if !(Spline::MIN_SIZE..=max).contains(&size) {
                    return Err(TermProblem::ImpossibleSize { size, max });
                }
                let spline = Spline {
                    min: values[0],
                    max: values[values.len() - 1],
                    size,
                    is_cyclic: *is_cyclic,
                };
                for (suffix, multiplier) in self.list_by_multipliers(by.as_deref())? {
                    self.add_smooth(
                        &format!("{name}{suffix}"),
                        link,
                        variable,
                        spline.clone(),
                        multiplier,
                        (scale, 0.0),
                    )?;
                }
                Ok(())
            }
            LatentTerm::Walk => self.add_walk(name, link, scale),
            LatentTerm::Field { coordinates, by } => {
                for (suffix, multiplier) in self.list_by_multipliers(by.as_deref())? {
                    self.add_field(
                        &format!("{name}{suffix}"),
                        link,
                        coordinates,
                        multiplier,
                        FieldResolution::SMOOTH,
                        scale,
                    )?;
                }
                Ok(())
            }
        }
    }

    fn count_site_effects(&self) -> usize {
        self.terms
            .iter()
            .filter(|term| matches!(term.target, Target::Site(SitePredictor::Loading(..))))
            .count()
    }

    /// `variable` in its own units, or standardised time for [`SEASON`].
    fn create_slope_multiplier(&self, variable: &str) -> TermResult<Multiplier> {
        match variable {
            SEASON if self.observations.season_count < 2 => Err(TermProblem::OneSeason),
            SEASON => Ok(self.create_time_multiplier()),
            _ => self.find_numbers(variable).map(|_| Multiplier::Numeric {
                variable: variable.into(),
                centre: 0.0,
                scale: 1.0,
            }),
        }
    }

    /// One copy of a term for a numeric `by` or none, and one for each level of a factor, with its name's suffix.
    fn list_by_multipliers(
        &self,
        by_variable: Option<&str>,
    ) -> TermResult<Vec<(String, Option<Multiplier>)>> {
        let Some(variable) = by_variable else {
            return Ok(vec![(String::new(), None)]);
        };
        if self.find_variable(variable)?.1.numbers().is_some() {
            return Ok(vec![(
                String::new(),
                Some(self.create_slope_multiplier(variable)?),
            )]);
        }
        let describe = |level: String| {
            (
                format!(":{level}"),
                Some(Multiplier::Level {
                    variable: variable.into(),
                    level,
                }),
            )
        };
        Ok(self
            .list_levels(variable)?
            .into_iter()
            .map(describe)
            .collect())
    }

    /// Adds independent effects of the levels of `group`. A row without a level has no effect.
    pub fn add_group(
        &mut self,
        name: &str,
        link: Link,
        group: &str,
        multiplier: Option<Multiplier>,
        scale: Scale,
    ) -> TermResult<()> {
        let shape = Shape::Levels {
            variable: group.into(),
            levels: self.list_levels(group)?,
        };
        self.add_component(
            name,
            link,
            Component {
                shape,
                multipliers: Vec::from_iter(multiplier),
            },
            |_| Prior::Independent(scale),
        )
    }

    pub fn add_walk(&mut self, name: &str, link: Link, scale: Scale) -> TermResult<()> {
        let levels = self
            .list_levels(SEASON)
            .map_err(|_| TermProblem::OneSeason)?;
        let prior = Prior::Structured(scale, Arc::new(create_walk_structure(levels.len())));
        self.add_component(
            name,
            link,
            Component {
                shape: Shape::Levels {
                    variable: SEASON.into(),
                    levels,
                },
                multipliers: Vec::new(),
            },
            |_| prior,
        )
    }

    /// Adds a smooth: a straight line, whose standardised slope has the given prior precision, and
    /// the penalised departure from it. As in mgcv, it is centred unless it multiplies a number.
    pub fn add_smooth(
        &mut self,
        name: &str,
        link: Link,
        variable: &str,
        spline: Spline,
        by_multiplier: Option<Multiplier>,
        (scale, slope_precision): (Scale, f64),
    ) -> TermResult<()> {
        let values = self.find_numbers(variable)?;
        let (centre, sd) = compute_moments(&values);
        let mut unpenalised_columns = Vec::new();
        if let Some(by_multiplier @ Multiplier::Numeric { .. }) = &by_multiplier {
            unpenalised_columns.push(vec![by_multiplier.clone()]);
        }
        if !spline.is_cyclic {
            unpenalised_columns.push(
                [Multiplier::Numeric {
                    variable: variable.into(),
                    centre,
                    scale: sd,
                }]
                .into_iter()
                .chain(by_multiplier.clone())
                .collect(),
            );
        }
        for multipliers in unpenalised_columns {
            self.add_component(
                name,
                link,
                Component {
                    shape: Shape::Constant,
                    multipliers,
                },
                |_| Prior::Fixed(vec![(0.0, slope_precision)]),
            )?;
        }
        let prior = Prior::Structured(
            scale,
            Arc::new(spline.create_structure(&spline.evaluate(&values))),
        );
        let component = Component {
            shape: Shape::Spline {
                variable: variable.into(),
                spline,
            },
            multipliers: Vec::from_iter(by_multiplier),
        };
        self.add_component(name, link, component, |_| prior)
    }

    /// Adds a component for each resolution. `scale` applies to the sd of their sum if it is fixed,
    /// and otherwise to that of each.
    pub fn add_field(
        &mut self,
        name: &str,
        link: Link,
        coordinates: &[String; 2],
        by_multiplier: Option<Multiplier>,
        resolution: FieldResolution,
        scale: Scale,
    ) -> TermResult<()> {
        let (projection, positions) = self.find_positions(coordinates)?;
        let spacings = choose_spacings(&positions, resolution);
        if spacings.is_empty() {
            return Err(TermProblem::NoPositions);
        }
        let scale = match scale {
            Scale::Fixed(sd) => Scale::Fixed(sd / (spacings.len() as f64).sqrt()),
            other => other,
        };
        for spacing in spacings {
            let shape = Shape::Lattice {
                variables: coordinates.clone(),
                projection,
                lattice: Lattice::new(&positions, spacing, resolution.degree),
            };
            self.add_component(
                name,
                link,
                Component {
                    shape,
                    multipliers: Vec::from_iter(by_multiplier.clone()),
                },
                |_| Prior::Independent(scale),
            )?;
        }
        Ok(())
    }
}
