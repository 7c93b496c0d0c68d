//! Expands `+ - * : / ^` into a list of terms (Wilkinson and Rogers 1973), in R's order.

use super::compile::{self, VariableSpecification};
use super::latent::{LabelledTerm, parse_random_effects, parse_smooth};
use super::syntax::{Expression, MAX_COLUMNS, Node, SyntaxResult, make_syntax_error};

/// The variables that are multiplied together, as ascending indices.
pub(super) type Term = Vec<usize>;

#[derive(Debug, Clone)]
pub(super) struct ExpandedTerms {
    pub intercept: bool,
    /// In order of first mention.
    pub variables: Vec<VariableSpecification>,
    /// Main effects first, then interactions by their order.
    pub fixed_terms: Vec<Term>,
    pub offsets: Vec<VariableSpecification>,
    pub latent_terms: Vec<LabelledTerm>,
}

/// The context in which an expression occurs.
#[derive(Clone, Copy, PartialEq)]
enum TermContext {
    Added,
    Removed,
    Interaction,
}

impl TermContext {
    fn negated(self) -> Self {
        match self {
            Self::Added => Self::Removed,
            Self::Removed => Self::Added,
            Self::Interaction => Self::Interaction,
        }
    }
}

impl ExpandedTerms {
    pub fn expand(expression: &Expression) -> SyntaxResult<Self> {
        let mut terms = Self {
            intercept: true,
            variables: Vec::new(),
            fixed_terms: Vec::new(),
            offsets: Vec::new(),
            latent_terms: Vec::new(),
        };
        terms.fixed_terms = terms.expand_expression(expression, TermContext::Added)?;
        terms.fixed_terms.sort_by_key(Vec::len);
        terms.remove_unused_variables();
        Ok(terms)
    }

    fn remove_unused_variables(&mut self) {
        for index in (0..self.variables.len()).rev() {
            if !self.fixed_terms.iter().any(|term| term.contains(&index)) {
                self.variables.remove(index);
                for variable in self.fixed_terms.iter_mut().flatten() {
                    *variable -= usize::from(*variable > index);
                }
            }
        }
    }

    fn expand_expression(
        &mut self,
        expression: &Expression,
        context: TermContext,
    ) -> SyntaxResult<Vec<Term>> {
        let position = expression.position;
        match &expression.node {
            Node::Binary("+", left, right) => {
                let (left, right) = (
                    self.expand_expression(left, context)?,
                    self.expand_expression(right, context)?,
                );
                union(left, right, position)
            }
            Node::Binary("-", left, right) => {
                let mut retained_terms = self.expand_expression(left, context)?;
                let removed_terms = self.expand_expression(right, context.negated())?;
                retained_terms.retain(|term| !removed_terms.contains(term));
                Ok(retained_terms)
            }
            Node::Binary(operator @ ("*" | ":" | "/"), left, right) => {
                let left = self.expand_expression(left, TermContext::Interaction)?;
                let right = self.expand_expression(right, TermContext::Interaction)?;
                expand_interaction(operator, left, right, position)
            }
            Node::Binary("^", base_expression, power) => {
                self.expand_power(base_expression, power, position)
            }
            Node::Unary("+", operand) => self.expand_expression(operand, context),
            Node::Unary("-", operand) => self
                .expand_expression(operand, context.negated())
                .map(|_| Vec::new()),
            _ => self.expand_operand(expression, context),
        }
    }

    fn expand_operand(
        &mut self,
        expression: &Expression,
        context: TermContext,
    ) -> SyntaxResult<Vec<Term>> {
        let position = expression.position;
        match &expression.node {
            Node::Brackets(inner_expression) => match &inner_expression.node {
                Node::Binary(operator @ ("|" | "||"), effects, grouping) => self.add_latent_terms(
                    parse_random_effects(effects, operator, grouping)?,
                    context,
                    position,
                )?,
                _ => return self.expand_expression(inner_expression, context),
            },
            Node::Number(value @ (0.0 | 1.0)) if context != TermContext::Interaction => {
                self.intercept = (*value == 1.0) == (context == TermContext::Added);
            }
            Node::Number(_) => {
                return make_syntax_error(
                    position,
                    "arithmetic must be inside `I()`, as in `I(elev/1000)`",
                );
            }
            Node::Binary("|" | "||", ..) => {
                return make_syntax_error(
                    position,
                    "put a random intercept in brackets: `(1 | group)`",
                );
            }
            Node::Binary(..) | Node::Unary(..) => {
                return make_syntax_error(
                    position,
                    "a comparison must be inside `I()`, as in `I(elev > 500)`",
                );
            }
            Node::Call(function, arguments) if function == "s" || function == "rw" => {
                self.add_latent_terms(
                    vec![parse_smooth(function, arguments, position)?],
                    context,
                    position,
                )?;
            }
            Node::Call(function, _) if function == "offset" => {
                if context != TermContext::Added {
                    return make_syntax_error(position, "an offset can only be added, with `+`");
                }
                register_variable(&mut self.offsets, expression)?;
            }
            _ => {
                return Ok(vec![vec![register_variable(
                    &mut self.variables,
                    expression,
                )?]]);
            }
        }
        Ok(Vec::new())
    }

    fn add_latent_terms(
        &mut self,
        terms: Vec<LabelledTerm>,
        context: TermContext,
        position: usize,
    ) -> SyntaxResult<()> {
        if context != TermContext::Added {
            return make_syntax_error(
                position,
                "a random effect or a smooth can only be added, with `+`; for an interaction, use `by` or a random slope",
            );
        }
        for term in terms {
            if self.latent_terms.iter().all(|(label, _)| *label != term.0) {
                self.latent_terms.push(term);
            }
        }
        Ok(())
    }

    fn expand_power(
        &mut self,
        base_expression: &Expression,
        power: &Expression,
        position: usize,
    ) -> SyntaxResult<Vec<Term>> {
        let terms = self.expand_expression(base_expression, TermContext::Interaction)?;
        // R silently reads `x^2` as `x`, which is never the intent.
        if terms.len() < 2 {
            return make_syntax_error(
                position,
                format!("for a power, write `I({base_expression}^{power})`"),
            );
        }
        let order = compile::parse_count(power, "the order of interactions")?;
        let mut crossed_terms = terms.clone();
        for _ in 1..order.min(terms.len()) {
            crossed_terms = union(Vec::new(), multiply_terms(&terms, &crossed_terms), position)?;
        }
        Ok(crossed_terms)
    }
}

fn register_variable(
    variables: &mut Vec<VariableSpecification>,
    expression: &Expression,
) -> SyntaxResult<usize> {
    let specification = VariableSpecification::compile(expression)?;
    let index = variables
        .iter()
        .position(|other_term| other_term.label == specification.label);
    Ok(index.unwrap_or_else(|| {
        variables.push(specification);
        variables.len() - 1
    }))
}

fn expand_interaction(
    operator: &str,
    left: Vec<Term>,
    right: Vec<Term>,
    position: usize,
) -> SyntaxResult<Vec<Term>> {
    match operator {
        ":" => union(Vec::new(), multiply_terms(&left, &right), position),
        "*" => {
            let main = union(left.clone(), right.clone(), position)?;
            union(main, multiply_terms(&left, &right), position)
        }
        _ => {
            let outer_terms = [left.concat()];
            union(left, multiply_terms(&outer_terms, &right), position)
        }
    }
}

fn multiply_terms<'a>(left: &'a [Term], right: &'a [Term]) -> impl Iterator<Item = Term> + 'a {
    left.iter().flat_map(move |left_term| {
        right.iter().map(move |right_term| {
            let mut term = [&left_term[..], &right_term[..]].concat();
            term.sort_unstable();
            term.dedup();
            term
        })
    })
}

fn union(
    mut terms: Vec<Term>,
    new_terms: impl IntoIterator<Item = Term>,
    position: usize,
) -> SyntaxResult<Vec<Term>> {
    for term in new_terms {
        if !terms.contains(&term) {
            terms.push(term);
        }
        if terms.len() > MAX_COLUMNS {
            let message = format!("this makes more than {MAX_COLUMNS} columns; use fewer terms");
            return make_syntax_error(position, message);
        }
    }
    Ok(terms)
}
