//! Latent terms, as lme4 and mgcv write them: `(1 | g)`, `(1 + x || g)`, `s(x)`, `s(x, y)`, `rw(season)`.

use super::compile::parse_count;
use super::syntax::{Argument, Expression, Node, SyntaxResult, make_syntax_error};
use crate::hierarchical::LatentTerm;

/// A latent term with its label, which has no spaces.
pub(crate) type LabelledTerm = (String, LatentTerm);

fn get_name(expression: &Expression, role: &str) -> SyntaxResult<String> {
    match &expression.node {
        Node::Name(name) => Ok(name.clone()),
        _ => make_syntax_error(
            expression.position,
            format!("{role} must be the name of one column"),
        ),
    }
}

/// The groupings of `a`, `a:b` or `a/b`. An interaction's variables are joined by a colon.
fn expand_grouping(expression: &Expression) -> SyntaxResult<Vec<String>> {
    let Node::Binary(operator @ (":" | "/"), outer_grouping, inner_grouping) = &expression.node
    else {
        return Ok(vec![get_name(expression, "the grouping")?]);
    };
    let mut groups = expand_grouping(outer_grouping)?;
    let interaction = format!(
        "{}:{}",
        groups[groups.len() - 1],
        get_name(inner_grouping, "the grouping")?
    );
    if *operator == ":" {
        groups.pop();
    }
    groups.push(interaction);
    Ok(groups)
}

/// Adds the slopes of `1 + x + z` to `effects`, and removes the intercept (`None`) for a `0`.
fn collect_effects(expression: &Expression, effects: &mut Vec<Option<String>>) -> SyntaxResult<()> {
    match &expression.node {
        Node::Binary("+", left, right) => {
            collect_effects(left, effects)?;
            collect_effects(right, effects)?;
        }
        Node::Number(1.0) => {}
        Node::Number(0.0) => effects.retain(Option::is_some),
        _ => effects.push(Some(get_name(expression, "a random slope")?)),
    }
    Ok(())
}

/// The terms of `(effects | grouping)` or `(effects || grouping)`.
pub(super) fn parse_random_effects(
    effects: &Expression,
    operator: &str,
    grouping: &Expression,
) -> SyntaxResult<Vec<LabelledTerm>> {
    let mut slopes = vec![None];
    collect_effects(effects, &mut slopes)?;
    if slopes.is_empty() {
        return make_syntax_error(
            effects.position,
            "this term has no effect; write `(1 | group)`",
        );
    } else if slopes.len() > 1 && operator == "|" {
        let message =
            format!("correlated effects are not supported; write `({effects} || {grouping})`");
        return make_syntax_error(effects.position, message);
    }
    let mut terms = Vec::new();
    for group in expand_grouping(grouping)? {
        for slope in slopes.iter().cloned() {
            let effect = slope
                .as_ref()
                .map_or("1".into(), |slope| format!("0+{slope}"));
            terms.push((
                format!("({effect}|{group})"),
                LatentTerm::Group {
                    group: group.clone(),
                    slope,
                },
            ));
        }
    }
    Ok(terms)
}

/// The term of a call to `s` or `rw` at `position`.
pub(super) fn parse_smooth(
    function: &str,
    arguments: &[Argument],
    position: usize,
) -> SyntaxResult<LabelledTerm> {
    let (mut variables, mut size, mut is_cyclic, mut by_variable) = (Vec::new(), None, false, None);
    for Argument { name, value } in arguments {
        match (name.as_deref(), &value.node) {
            (None, _) => variables.push(get_name(value, "a smooth's variable")?),
            (Some("k"), _) => size = Some(parse_count(value, "`k`")?),
            (Some("by"), _) => by_variable = Some(get_name(value, "`by`")?),
            (Some("bs"), Node::Text(basis)) if ["cc", "cp"].contains(&basis.as_str()) => {
                is_cyclic = true
            }
            (Some("bs"), Node::Text(basis))
                if ["tp", "cr", "ps", "gp"].contains(&basis.as_str()) => {}
            _ => {
                return make_syntax_error(
                    value.position,
                    "a smooth takes `k`, `by`, and `bs = \"cc\"` for a cyclic basis",
                );
            }
        }
    }
    let suffix = by_variable
        .as_ref()
        .map_or_default(|by_variable| format!(":{by_variable}"));
    let label = format!("{function}({}){suffix}", variables.join(","));
    let term = match (function, &variables[..]) {
        ("rw", [season]) if season == "season" && arguments.len() == 1 => LatentTerm::Walk,
        ("rw", _) => {
            return make_syntax_error(
                position,
                "a random walk is over seasons; write `rw(season)`",
            );
        }
        (_, [variable]) => LatentTerm::Smooth {
            variable: variable.clone(),
            size,
            is_cyclic,
            by: by_variable,
        },
        (_, [x, y]) if size.is_none() && !is_cyclic => LatentTerm::Field {
            coordinates: [x.clone(), y.clone()],
            by: by_variable,
        },
        (_, [_, _]) => {
            return make_syntax_error(
                position,
                "a spatial field estimates its own resolution; remove `k` and `bs`",
            );
        }
        _ => return make_syntax_error(position, "`s()` takes one variable, or two coordinates"),
    };
    Ok((label, term))
}

/// The columns that `term` reads.
pub(super) fn list_term_variables(term: &LatentTerm) -> Vec<&str> {
    match term {
        LatentTerm::Group { group, slope } => group.split(':').chain(slope.as_deref()).collect(),
        LatentTerm::Smooth { variable, by, .. } => [variable]
            .into_iter()
            .chain(by)
            .map(String::as_str)
            .collect(),
        LatentTerm::Field { coordinates, by } => {
            coordinates.iter().chain(by).map(String::as_str).collect()
        }
        LatentTerm::Walk => vec!["season"],
    }
}
