//! A formula's syntax tree, which prints as R deparses it.

use std::fmt;

/// The maximum column count of a formula's design.
pub(super) const MAX_COLUMNS: usize = 500;

/// `names` without repeats, in order of first occurrence.
pub(super) fn deduplicate<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut unique_names: Vec<String> = Vec::new();
    for name in names {
        if !unique_names
            .iter()
            .any(|existing_name| existing_name == name)
        {
            unique_names.push(name.to_owned());
        }
    }
    unique_names
}

/// An error in a formula, and its character position.
#[derive(Debug)]
pub(super) struct SyntaxError {
    pub position: usize,
    pub message: String,
}

pub(super) type SyntaxResult<T> = Result<T, SyntaxError>;

pub(super) fn make_syntax_error<T>(position: usize, message: impl Into<String>) -> SyntaxResult<T> {
    let message = message.into();
    Err(SyntaxError { position, message })
}

#[derive(Debug, Clone)]
pub(super) struct Expression {
    /// The position of the name or operator.
    pub position: usize,
    pub node: Node,
}

#[derive(Debug, Clone)]
pub(super) enum Node {
    Number(f64),
    Text(String),
    Name(String),
    Brackets(Box<Expression>),
    Unary(&'static str, Box<Expression>),
    Binary(&'static str, Box<Expression>, Box<Expression>),
    Call(String, Vec<Argument>),
}

#[derive(Debug, Clone)]
pub(super) struct Argument {
    pub name: Option<String>,
    pub value: Expression,
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.node {
            Node::Number(value) => f.write_str(&format_number(*value)),
            Node::Text(text) => write!(f, "\"{}\"", escape(text, '"')),
            Node::Name(name) if is_syntactic_name(name) => f.write_str(name),
            Node::Name(name) => write!(f, "`{}`", escape(name, '`')),
            Node::Brackets(inner_expression) => write!(f, "({inner_expression})"),
            Node::Unary(operator, operand) => write!(f, "{operator}{operand}"),
            Node::Binary(operator_symbol @ ("/" | "^" | ":"), left, right) => {
                write!(f, "{left}{operator_symbol}{right}")
            }
            Node::Binary(operator, left, right) => write!(f, "{left} {operator} {right}"),
            Node::Call(function, arguments) => {
                write!(f, "{function}(")?;
                for (index, argument) in arguments.iter().enumerate() {
                    if index > 0 {
                        f.write_str(", ")?;
                    }
                    if let Some(name) = &argument.name {
                        write!(f, "{name} = ")?;
                    }
                    write!(f, "{}", argument.value)?;
                }
                f.write_str(")")
            }
        }
    }
}

fn escape(text: &str, quote: char) -> String {
    text.replace('\\', "\\\\")
        .replace(quote, &format!("\\{quote}"))
}

pub(super) fn is_name_character(c: char) -> bool {
    c.is_alphanumeric() || c == '.' || c == '_'
}

/// Whether R writes a name without backticks.
fn is_syntactic_name(name: &str) -> bool {
    let mut characters = name.chars();
    let has_valid_start = match characters.next() {
        Some('.') => !characters.next().is_some_and(|c| c.is_ascii_digit()),
        first_character => first_character.is_some_and(char::is_alphabetic),
    };
    has_valid_start && name.chars().all(is_name_character)
}

/// A number as R writes it: 15 significant digits, in the shorter of the two notations.
pub(super) fn format_number(value: f64) -> String {
    if value.fract() == 0.0 && value.abs() < 1e5 {
        return (value as i32).to_string();
    }
    let rounded_value: f64 = format!("{value:.14e}").parse().unwrap_or(value);
    let fixed_notation = rounded_value.to_string();
    let shortest_notation = format!("{rounded_value:e}");
    let Some((digits, power)) = shortest_notation.split_once('e') else {
        return fixed_notation;
    };
    let scientific_notation = format!("{digits}e{:+03}", power.parse::<i32>().unwrap_or(0));
    if fixed_notation.len() <= scientific_notation.len() {
        fixed_notation
    } else {
        scientific_notation
    }
}
