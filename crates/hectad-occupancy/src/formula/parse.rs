//! Text to a syntax tree, with R's precedence.

use super::syntax::{
    Argument, Expression, Node, SyntaxResult, is_name_character, make_syntax_error,
};

// Together these bound the depth of every recursion over the tree.
const MAX_NESTING: usize = 50;
const MAX_TOKENS: usize = 2000;

/// Longer symbols come before their prefixes.
const SYMBOLS: [&str; 22] = [
    "||", "**", "<=", ">=", "==", "!=", "+", "-", "*", "/", "^", ":", "<", ">", "&", "|", "!", "(",
    ")", ",", "=", "~",
];

#[derive(Debug, Clone, PartialEq)]
enum Token {
    Number(f64),
    Text(String),
    Name(String),
    Symbol(&'static str),
    End,
}

pub(super) fn parse(text: &str) -> SyntaxResult<Expression> {
    let mut parser = Parser {
        tokens: tokenise(text)?,
        next_index: 0,
        depth: 0,
    };
    parser.accept("~");
    if let (position, Token::End) = parser.peek() {
        return make_syntax_error(
            *position,
            "the formula is empty; write `~1` for no covariates",
        );
    }
    let expression = parser.parse_expression(0)?;
    match parser.peek() {
        (_, Token::End) => Ok(expression),
        (position, Token::Symbol(")")) => {
            make_syntax_error(*position, "this bracket closes nothing")
        }
        _ => parser.reject_token(),
    }
}

fn tokenise(text: &str) -> SyntaxResult<Vec<(usize, Token)>> {
    let mut tokens = Vec::new();
    let (mut remaining_text, mut position) = (text, 0);
    while let Some(first_character) = remaining_text.chars().next() {
        let mut length = first_character.len_utf8();
        if !first_character.is_whitespace() {
            if tokens.len() == MAX_TOKENS {
                let message = format!("a formula may have at most {MAX_TOKENS} names and symbols");
                return make_syntax_error(position, message);
            }
            let token;
            (token, length) = read_token(remaining_text, first_character, position)?;
            tokens.push((position, token));
        }
        position += remaining_text[..length].chars().count();
        remaining_text = &remaining_text[length..];
    }
    tokens.push((position, Token::End));
    Ok(tokens)
}

/// The token that starts `text`, and its length in bytes.
fn read_token(text: &str, first_character: char, position: usize) -> SyntaxResult<(Token, usize)> {
    if let Some(&symbol) = SYMBOLS.iter().find(|&&symbol| text.starts_with(symbol)) {
        let canonical_symbol = if symbol == "**" { "^" } else { symbol };
        return Ok((Token::Symbol(canonical_symbol), symbol.len()));
    }
    if matches!(first_character, '`' | '"' | '\'') {
        return read_quoted(text, first_character, position);
    }
    let find_word_end = |start_offset: usize| {
        let length = text[start_offset..].find(|c| !is_name_character(c));
        length.map_or(text.len(), |length| start_offset + length)
    };
    let mut end = find_word_end(0);
    if end == 0 {
        let message = format!(
            "`{first_character}` has no meaning in a formula; put a name that has it in backticks"
        );
        return make_syntax_error(position, message);
    }
    let digits = text.strip_prefix('.').unwrap_or(text);
    if !digits.starts_with(|c: char| c.is_ascii_digit()) {
        return Ok((Token::Name(text[..end].to_owned()), end));
    }
    if text[..end].ends_with(['e', 'E']) && text[end..].starts_with(['+', '-']) {
        end = find_word_end(end + 1);
    }
    let word = &text[..end];
    match word.strip_suffix('L').unwrap_or(word).parse::<f64>() {
        Ok(value) if value.is_finite() => Ok((Token::Number(value), end)),
        _ => make_syntax_error(
            position,
            "this is not a number; put a name that starts with a digit in backticks",
        ),
    }
}

fn read_quoted(text: &str, quote: char, position: usize) -> SyntaxResult<(Token, usize)> {
    let mut content = String::new();
    let mut characters = text.char_indices().skip(1);
    while let Some((index, c)) = characters.next() {
        match c {
            '\\' => content.extend(characters.next().map(|(_, c)| c)),
            c if c != quote => content.push(c),
            '`' if content.is_empty() => {
                return make_syntax_error(position, "these backticks hold no name");
            }
            '`' => return Ok((Token::Name(content), index + 1)),
            _ => return Ok((Token::Text(content), index + 1)),
        }
    }
    make_syntax_error(position, format!("this {quote} is never closed"))
}

/// An operator's left and right binding powers.
fn get_binding_power(operator: &str) -> Option<(u8, u8)> {
    Some(match operator {
        "|" | "||" => (1, 2),
        "&" => (3, 4),
        "<" | "<=" | ">" | ">=" | "==" | "!=" => (6, 7),
        "+" | "-" => (8, 9),
        "*" | "/" => (10, 11),
        ":" => (12, 13),
        "^" => (15, 14),
        _ => return None,
    })
}
const NEGATION_BINDING: u8 = 5;
const SIGN_BINDING: u8 = 14;

struct Parser {
    tokens: Vec<(usize, Token)>,
    next_index: usize,
    depth: usize,
}

impl Parser {
    fn peek(&self) -> &(usize, Token) {
        &self.tokens[self.next_index]
    }

    fn accept(&mut self, symbol: &'static str) -> bool {
        let is_match = self.peek().1 == Token::Symbol(symbol);
        self.next_index += usize::from(is_match);
        is_match
    }

    /// Explains a token that cannot follow a complete expression.
    fn reject_token<T>(&self) -> SyntaxResult<T> {
        let (position, token) = self.peek();
        let message = match token {
            Token::Symbol("~") => "a formula has one `~`, with nothing before it, as in `~elev`",
            Token::Symbol(",") => "join terms with `+`, not with a comma",
            Token::Symbol("=") => "to compare, write `==` inside `I()`",
            _ => "an operator such as `+` is missing here; put a name with spaces in backticks",
        };
        make_syntax_error(*position, message)
    }

    fn expect_closing_bracket(&mut self, opening_position: usize) -> SyntaxResult<()> {
        if self.accept(")") {
            Ok(())
        } else if self.peek().1 == Token::End {
            make_syntax_error(opening_position, "this bracket is never closed")
        } else {
            self.reject_token()
        }
    }

    fn parse_expression(&mut self, min_binding: u8) -> SyntaxResult<Expression> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            let message = format!("a formula may be nested at most {MAX_NESTING} deep");
            return make_syntax_error(self.peek().0, message);
        }
        let mut left = self.parse_operand()?;
        let mut follows_comparison = false;
        while let &(position, Token::Symbol(operator)) = self.peek()
            && let Some((left_binding, right_binding)) = get_binding_power(operator)
            && left_binding >= min_binding
        {
            let is_comparison = get_binding_power(operator) == get_binding_power("<");
            if follows_comparison && is_comparison {
                return make_syntax_error(
                    position,
                    "join two comparisons with `&`, as in `a < x & x < b`",
                );
            }
            follows_comparison = is_comparison;
            self.next_index += 1;
            let right = self.parse_expression(right_binding)?;
            let node = Node::Binary(operator, Box::new(left), Box::new(right));
            left = Expression { position, node };
        }
        self.depth -= 1;
        Ok(left)
    }

    fn parse_operand(&mut self) -> SyntaxResult<Expression> {
        let (position, token) = self.peek().clone();
        self.next_index += 1;
        let node = match token {
            Token::End => {
                return make_syntax_error(position, "the formula ends where a term should follow");
            }
            Token::Number(value) => Node::Number(value),
            Token::Text(text) => Node::Text(text),
            Token::Name(name) if self.accept("(") => Node::Call(name, self.parse_arguments()?),
            Token::Name(name) => Node::Name(name),
            Token::Symbol("(") => {
                let inner_expression = self.parse_expression(0)?;
                self.expect_closing_bracket(position)?;
                Node::Brackets(Box::new(inner_expression))
            }
            Token::Symbol("!") => {
                Node::Unary("!", Box::new(self.parse_expression(NEGATION_BINDING)?))
            }
            Token::Symbol(sign @ ("+" | "-")) => {
                Node::Unary(sign, Box::new(self.parse_expression(SIGN_BINDING)?))
            }
            Token::Symbol(symbol) => {
                return make_syntax_error(
                    position,
                    format!("a name or number should come before `{symbol}`"),
                );
            }
        };
        Ok(Expression { position, node })
    }

    fn parse_arguments(&mut self) -> SyntaxResult<Vec<Argument>> {
        let opening_position = self.tokens[self.next_index - 1].0;
        let mut arguments = Vec::new();
        if self.accept(")") {
            return Ok(arguments);
        }
        loop {
            let mut name = None;
            if let [(_, Token::Name(argument_name)), (_, Token::Symbol("=")), ..] =
                &self.tokens[self.next_index..]
            {
                name = Some(argument_name.clone());
                self.next_index += 2;
            }
            let value = self.parse_expression(0)?;
            arguments.push(Argument { name, value });
            if !self.accept(",") {
                self.expect_closing_bracket(opening_position)?;
                return Ok(arguments);
            }
        }
    }
}
