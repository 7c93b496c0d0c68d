//! R's model formulas. Text becomes a [`Formula`]; with data that becomes a [`Recipe`] for columns.

mod basis;
mod bytecode;
mod compile;
mod latent;
mod operators;
mod parse;
mod recipe;
mod syntax;
mod terms;
mod variable;

use std::fmt;

pub use recipe::{Recipe, RecipeColumn};

use crate::hierarchical::LatentTerm;
use crate::{Error, Result};
use syntax::{Expression, SyntaxError, deduplicate};
use terms::ExpandedTerms;

/// The right-hand side of a model formula, in R's syntax.
///
/// ```
/// let formula = hectad_occupancy::Formula::parse("log(forest+1)*habitat + (1|route)")?;
/// assert_eq!(formula.to_string(), "~log(forest + 1) * habitat + (1 | route)");
/// assert_eq!(formula.variables(), ["forest", "habitat"]);
/// assert_eq!(formula.random_intercept(), Some("route"));
/// # Ok::<(), hectad_occupancy::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Formula {
    text: String,
    expression: Expression,
    terms: ExpandedTerms,
}

impl Formula {
    /// Reads a formula. The leading `~` is optional.
    pub fn parse(text: &str) -> Result<Self> {
        let to_error = |error| format_with_caret(text, error);
        let expression = parse::parse(text).map_err(to_error)?;
        Ok(Self {
            terms: ExpandedTerms::expand(&expression).map_err(to_error)?,
            text: text.to_owned(),
            expression,
        })
    }

    /// The names of the columns that the fixed terms and offsets read, each once.
    pub fn variables(&self) -> Vec<String> {
        let fixed_variables = self.terms.variables.iter();
        let inputs = fixed_variables.chain(&self.terms.offsets);
        deduplicate(inputs.flat_map(|variable| variable.input.iter_column_names()))
    }

    /// Whether a fixed term or an offset reads the column `name`.
    pub(crate) fn has_variable(&self, name: &str) -> bool {
        self.variables().iter().any(|variable| variable == name)
    }

    /// The same, followed by those that its random effects, smooths and fields read.
    pub fn list_all_variables(&self) -> Vec<String> {
        let fixed_variables = self.variables();
        let latent = self
            .terms
            .latent_terms
            .iter()
            .flat_map(|(_, term)| latent::list_term_variables(term));
        deduplicate(fixed_variables.iter().map(String::as_str).chain(latent))
    }

    /// The grouping of its first `(1 | group)` term.
    pub fn random_intercept(&self) -> Option<&str> {
        self.terms
            .latent_terms
            .iter()
            .find_map(|(_, term)| match term {
                LatentTerm::Group { group, slope: None } => Some(group.as_str()),
                _ => None,
            })
    }

    pub(crate) fn get_latent_terms(&self) -> &[latent::LabelledTerm] {
        &self.terms.latent_terms
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "~{}", self.expression)
    }
}

/// The message, then the text around the error with a caret under it.
fn format_with_caret(text: &str, error: SyntaxError) -> Error {
    const CONTEXT_LENGTH: usize = 60;
    let skipped_count = error.position.saturating_sub(CONTEXT_LENGTH);
    let replace_control = |c: char| if c.is_control() { ' ' } else { c };
    let context = text
        .chars()
        .skip(skipped_count)
        .take(2 * CONTEXT_LENGTH)
        .map(replace_control);
    Error::Formula(
        format!(
            "{}\n  {}\n  {}^",
            error.message,
            context.collect::<String>(),
            " ".repeat(error.position - skipped_count)
        )
        .into(),
    )
}
