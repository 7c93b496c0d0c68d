//! Checks one variable of a formula, such as `poly(log(x), 2)`, before any data are seen.

use super::bytecode::{Bytecode, Instruction};
use super::operators::{Function, Operator};
use super::syntax::{Argument, Expression, MAX_COLUMNS, Node, SyntaxResult, make_syntax_error};

const FUNCTIONS: &str = "I, log, log1p, log2, log10, exp, abs, sqrt, sin, cos, pmin, pmax, scale, \
                         poly, ns, factor, relevel, offset, s and rw";

/// A variable as the formula specifies it.
#[derive(Debug, Clone)]
pub(super) struct VariableSpecification {
    pub position: usize,
    pub label: String,
    pub input: Bytecode,
    pub transform: Transform,
}

#[derive(Debug, Clone)]
pub(super) enum Transform {
    /// Numbers, or levels if the input is a text column.
    Plain,
    Logical,
    Factor {
        baseline: Option<String>,
    },
    Polynomial {
        degree: usize,
        is_raw: bool,
    },
    Spline {
        knots: Knots,
        boundary: Option<[f64; 2]>,
    },
}

#[derive(Debug, Clone)]
pub(super) enum Knots {
    Quantiles(usize),
    Given(Vec<f64>),
}

impl VariableSpecification {
    pub fn compile(expression: &Expression) -> SyntaxResult<Self> {
        let (input, transform) = parse_transform(expression)?;
        let mut instructions = Vec::new();
        emit_expression(input, &mut instructions)?;
        let input = Bytecode::new(instructions);
        if input.iter_column_names().next().is_none() {
            let message = format!("`{expression}` is a constant; a term must read some column");
            return make_syntax_error(expression.position, message);
        }
        Ok(Self {
            position: expression.position,
            label: expression.to_string(),
            input,
            transform,
        })
    }
}

/// A variable's input expression, and the transform that is applied to it.
fn parse_transform(expression: &Expression) -> SyntaxResult<(&Expression, Transform)> {
    let Node::Call(function, arguments) = &expression.node else {
        return Ok((expression, Transform::Plain));
    };
    let call = Call {
        position: expression.position,
        function,
        arguments,
    };
    Ok(match function.as_str() {
        "offset" => (call.bind([])?.0, Transform::Plain),
        "factor" | "as.factor" => match call.bind([])?.0 {
            x if is_logical(x) => (x, Transform::Logical),
            x => (x, Transform::Factor { baseline: None }),
        },
        "relevel" => {
            let (x, [reference]) = call.bind(["ref"])?;
            let Some(Node::Text(level)) = reference.map(|value| &value.node) else {
                return make_syntax_error(
                    call.position,
                    "name the baseline, as in `relevel(habitat, \"wood\")`",
                );
            };
            let x = match parse_transform(x)? {
                (inner_variable, Transform::Factor { .. }) => inner_variable,
                _ => x,
            };
            let baseline = Some(level.clone());
            (x, Transform::Factor { baseline })
        }
        "poly" => {
            let (x, [degree, raw_argument]) = call.bind(["degree", "raw"])?;
            let degree = degree.map_or(Ok(1), |degree| parse_count(degree, "the degree"))?;
            let is_raw = raw_argument.map_or(Ok(false), parse_flag)?;
            (x, Transform::Polynomial { degree, is_raw })
        }
        "ns" => parse_spline(&call)?,
        _ if is_logical(expression) => (expression, Transform::Logical),
        _ => (expression, Transform::Plain),
    })
}

fn parse_spline<'a>(call: &Call<'a>) -> SyntaxResult<(&'a Expression, Transform)> {
    let (x, [df, knots, boundary]) = call.bind(["df", "knots", "Boundary.knots"])?;
    let knots = match (df, knots) {
        (_, Some(knots)) => Knots::Given(parse_sorted_numbers(knots)?),
        (Some(df), None) => Knots::Quantiles(parse_count(df, "`df`")? - 1),
        (None, None) => Knots::Quantiles(0),
    };
    let parse_boundary = |argument: &Expression| match parse_sorted_numbers(argument)?[..] {
        [lower_knot, upper_knot] => Ok([lower_knot, upper_knot]),
        _ => make_syntax_error(
            argument.position,
            "give two boundary knots, as in `c(0, 365)`",
        ),
    };
    let boundary = boundary.map(parse_boundary).transpose()?;
    Ok((x, Transform::Spline { knots, boundary }))
}

fn is_logical(expression: &Expression) -> bool {
    match &expression.node {
        Node::Brackets(inner_expression) => is_logical(inner_expression),
        Node::Call(function, arguments) if function == "I" => {
            arguments.first().is_some_and(|x| is_logical(&x.value))
        }
        Node::Unary(operator, _) => *operator == "!",
        Node::Binary(operator, ..) => !matches!(*operator, "+" | "-" | "*" | "/" | "^"),
        _ => false,
    }
}

/// Appends the instructions that leave an expression's value on the stack.
fn emit_expression(
    expression: &Expression,
    instructions: &mut Vec<Instruction>,
) -> SyntaxResult<()> {
    let position = expression.position;
    let instruction = match &expression.node {
        Node::Number(value) => Instruction::Number(*value),
        Node::Text(_) => {
            return make_syntax_error(
                position,
                "quotes are for levels, as in `I(habitat == \"wood\")`; put a column's name in backticks",
            );
        }
        Node::Name(name) => match name.as_str() {
            "." => return make_syntax_error(position, "`.` is not supported; name each covariate"),
            "pi" => Instruction::Number(std::f64::consts::PI),
            "TRUE" => Instruction::Number(1.0),
            "FALSE" => Instruction::Number(0.0),
            _ => Instruction::Column(name.clone()),
        },
        Node::Brackets(inner_expression) | Node::Unary("+", inner_expression) => {
            return emit_expression(inner_expression, instructions);
        }
        Node::Unary(operator, operand) => {
            emit_expression(operand, instructions)?;
            Instruction::Apply(if *operator == "!" {
                Function::Not
            } else {
                Function::Negate
            })
        }
        Node::Binary(symbol, left, right) => {
            if let ("==" | "!=", Node::Name(column), Node::Text(level))
            | ("==" | "!=", Node::Text(level), Node::Name(column)) =
                (*symbol, &left.node, &right.node)
            {
                let (column, level) = (column.clone(), level.clone());
                instructions.push(Instruction::IsLevel { column, level });
                instructions.extend((*symbol == "!=").then_some(Instruction::Apply(Function::Not)));
                return Ok(());
            }
            let Some(operator) = Operator::from_name(symbol) else {
                return make_syntax_error(
                    position,
                    format!("`{symbol}` cannot be used inside a function"),
                );
            };
            emit_expression(left, instructions)?;
            emit_expression(right, instructions)?;
            Instruction::Combine(operator)
        }
        Node::Call(function, arguments) => {
            return emit_call(
                &Call {
                    position,
                    function,
                    arguments,
                },
                instructions,
            );
        }
    };
    instructions.push(instruction);
    Ok(())
}

fn emit_call(call: &Call, instructions: &mut Vec<Instruction>) -> SyntaxResult<()> {
    match call.function {
        "I" => emit_expression(call.bind([])?.0, instructions)?,
        "log" => {
            let (x, [base_argument]) = call.bind(["base"])?;
            emit_expression(x, instructions)?;
            instructions.push(Instruction::Apply(Function::Log));
            if let Some(base_argument) = base_argument {
                emit_expression(base_argument, instructions)?;
                instructions.extend([
                    Instruction::Apply(Function::Log),
                    Instruction::Combine(Operator::Divide),
                ]);
            }
        }
        name @ ("pmin" | "pmax") => {
            let (x, [Some(y)]) = call.bind(["y"])? else {
                return make_syntax_error(call.position, format!("`{name}()` takes two values"));
            };
            emit_expression(x, instructions)?;
            emit_expression(y, instructions)?;
            instructions.extend(Operator::from_name(name).map(Instruction::Combine));
        }
        "scale" => {
            let (x, [centre, scale]) = call.bind(["center", "scale"])?;
            emit_expression(x, instructions)?;
            // `None` is estimated from the data.
            let parse_setting = |argument: Option<&Expression>, neutral_value| match argument {
                None => Ok(None),
                Some(value) => match parse_flag(value) {
                    Ok(is_enabled) => Ok((!is_enabled).then_some(neutral_value)),
                    Err(_) => parse_number(value).map(Some),
                },
            };
            let (centre, scale) = (parse_setting(centre, 0.0)?, parse_setting(scale, 1.0)?);
            instructions.push(Instruction::Scale { centre, scale });
        }
        name @ ("poly" | "ns" | "factor" | "as.factor" | "relevel" | "offset" | "s" | "rw") => {
            return make_syntax_error(
                call.position,
                format!("`{name}()` cannot be inside another function"),
            );
        }
        name => {
            let Some(function) = Function::from_name(name) else {
                let message = format!("there is no function `{name}`; formulas have {FUNCTIONS}");
                return make_syntax_error(call.position, message);
            };
            emit_expression(call.bind([])?.0, instructions)?;
            instructions.push(Instruction::Apply(function));
        }
    }
    Ok(())
}

struct Call<'a> {
    position: usize,
    function: &'a str,
    arguments: &'a [Argument],
}

impl<'a> Call<'a> {
    /// The first argument, `x`, and the optional others, matched by name and then by position.
    fn bind<const N: usize>(
        &self,
        parameter_names: [&str; N],
    ) -> SyntaxResult<(&'a Expression, [Option<&'a Expression>; N])> {
        let names = [&["x"], &parameter_names[..]].concat();
        let mut values = vec![None; names.len()];
        let (by_name, unnamed_arguments): (Vec<_>, Vec<_>) = self
            .arguments
            .iter()
            .partition(|argument| argument.name.is_some());
        for argument in by_name.into_iter().chain(unnamed_arguments) {
            let accepts_name = |name: &str| {
                argument
                    .name
                    .as_ref()
                    .is_none_or(|argument_name| argument_name == name)
            };
            match (0..names.len())
                .find(|&index| values[index].is_none() && accepts_name(names[index]))
            {
                Some(index) => values[index] = Some(&argument.value),
                None => {
                    let (function, names) = (self.function, names.join(", "));
                    let message = format!("this argument has no place in `{function}({names})`");
                    return make_syntax_error(argument.value.position, message);
                }
            }
        }
        match values[0] {
            Some(x) => Ok((x, std::array::from_fn(|index| values[index + 1]))),
            None => make_syntax_error(
                self.position,
                format!("`{}()` needs a column", self.function),
            ),
        }
    }
}

fn parse_number(expression: &Expression) -> SyntaxResult<f64> {
    match &expression.node {
        Node::Number(value) => Ok(*value),
        Node::Unary("-", operand) => parse_number(operand).map(|value| -value),
        _ => make_syntax_error(expression.position, "a number is needed here"),
    }
}

/// An integer from 1 to [`MAX_COLUMNS`].
pub(super) fn parse_count(expression: &Expression, description: &str) -> SyntaxResult<usize> {
    match parse_number(expression) {
        Ok(value) if value.fract() == 0.0 && (1.0..=MAX_COLUMNS as f64).contains(&value) => {
            Ok(value as usize)
        }
        _ => make_syntax_error(
            expression.position,
            format!("{description} must be a whole number from 1 to {MAX_COLUMNS}"),
        ),
    }
}

fn parse_flag(expression: &Expression) -> SyntaxResult<bool> {
    match &expression.node {
        Node::Name(name) if name == "TRUE" || name == "T" => Ok(true),
        Node::Name(name) if name == "FALSE" || name == "F" => Ok(false),
        _ => make_syntax_error(expression.position, "TRUE or FALSE is needed here"),
    }
}

/// The numbers of `c(...)`, or a single one, sorted.
fn parse_sorted_numbers(expression: &Expression) -> SyntaxResult<Vec<f64>> {
    let mut values = match &expression.node {
        Node::Call(function, items) if function == "c" => items
            .iter()
            .map(|argument| parse_number(&argument.value))
            .collect::<SyntaxResult<_>>()?,
        _ => vec![parse_number(expression)?],
    };
    values.sort_by(f64::total_cmp);
    Ok(values)
}
