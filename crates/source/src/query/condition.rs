//! Turns a `WHERE` clause into the expression language.
//!
//! An empty cell is `NULL`, and in SQL a test of `NULL` is neither true nor false. So each `NOT` is
//! pushed down to the tests, and a test holds only if its columns are set. Cells are trimmed, so that
//! padding in a file does not quietly lose its rows.

use sqlparser::ast::{BinaryOperator, Expr, InTarget, UnaryOperator, Value};

use super::{column, unsupported};

pub(super) fn translate(condition: &Expr) -> Result<String, String> {
    Ok(format!("<< {} >>", truth(condition, true)?))
}

/// An expression that holds when SQL gives the condition the value `wanted`.
fn truth(condition: &Expr, wanted: bool) -> Result<String, String> {
    match condition {
        Expr::Nested(inner) => truth(inner, wanted),
        Expr::UnaryOp { op: UnaryOperator::Not, expr } => truth(expr, !wanted),
        Expr::BinaryOp { op: op @ (BinaryOperator::And | BinaryOperator::Or), .. } => {
            let parts = chain(condition, op).into_iter().map(|part| truth(part, wanted));
            let needs_all = (*op == BinaryOperator::And) == wanted;
            Ok(join(&parts.collect::<Result<Vec<_>, _>>()?, needs_all))
        }
        Expr::BinaryOp { left, op, right } => compare(left, op, right, wanted),
        Expr::IsNull(expr) => Ok(Operand::new(expr)?.is_null(wanted)),
        Expr::IsNotNull(expr) => Ok(Operand::new(expr)?.is_null(!wanted)),
        Expr::In { expr, target: InTarget::List(list), negated, .. } => {
            among(expr, list, wanted != *negated)
        }
        Expr::Between { expr, negated, low, high } => {
            let wanted = wanted != *negated;
            let above = compare(expr, &BinaryOperator::GtEq, low, wanted)?;
            Ok(join(&[above, compare(expr, &BinaryOperator::LtEq, high, wanted)?], wanted))
        }
        Expr::Like { negated, any: false, expr, pattern, escape_char }
        | Expr::ILike { negated, any: false, expr, pattern, escape_char } => {
            let escape = escape_char.as_deref().map(text_of).transpose()?;
            let regex = like_regex(text_of(pattern)?, escape.and_then(|text| text.chars().next()));
            let subject = Operand::new(expr)?;
            let test = format!("{} matches /{regex}/", subject.source());
            Ok(guarded(&[&subject], &test, wanted != *negated))
        }
        other => Err(unsupported(other)),
    }
}

/// The operands of `a OP b OP c`, found without recursion.
fn chain<'a>(mut condition: &'a Expr, operator: &BinaryOperator) -> Vec<&'a Expr> {
    let mut parts = Vec::new();
    while let Expr::BinaryOp { left, op, right } = condition
        && op == operator
    {
        parts.push(&**right);
        condition = left;
    }
    parts.push(condition);
    parts.reverse();
    parts
}

/// Joins by halves, as the expression language limits depth.
fn join(parts: &[String], needs_all: bool) -> String {
    if let [only] = parts {
        return only.clone();
    }
    let (left, right) = parts.split_at(parts.len() / 2);
    let operator = if needs_all { "and" } else { "or" };
    format!("({} {operator} {})", join(left, needs_all), join(right, needs_all))
}

fn compare(left: &Expr, op: &BinaryOperator, right: &Expr, wanted: bool) -> Result<String, String> {
    use BinaryOperator::{Eq, Gt, GtEq, Lt, LtEq, NotEq};
    if !matches!(op, Eq | NotEq | Lt | LtEq | Gt | GtEq) {
        return Err(unsupported(op));
    }
    let (left, right) = (Operand::new(left)?, Operand::new(right)?);
    Ok(match (&left, op, &right) {
        (other, Eq | NotEq, Operand::Empty) | (Operand::Empty, Eq | NotEq, other) => {
            other.is_null(wanted == (*op == Eq))
        }
        _ => {
            guarded(&[&left, &right], &format!("{} {op} {}", left.source(), right.source()), wanted)
        }
    })
}

fn among(subject: &Expr, list: &[Expr], wanted: bool) -> Result<String, String> {
    let (mut values, mut tests) = (Vec::new(), Vec::new());
    for item in list {
        match Operand::new(item)? {
            Operand::Value(value) => values.push(value),
            _ => tests.push(compare(subject, &BinaryOperator::Eq, item, wanted)?),
        }
    }
    let subject = Operand::new(subject)?;
    let test = format!("{} in [{}]", subject.source(), values.join(", "));
    tests.push(guarded(&[&subject], &test, wanted));
    Ok(join(&tests, !wanted))
}

/// Holds when no operand is `NULL` and the test gives `wanted`.
fn guarded(operands: &[&Operand], test: &str, wanted: bool) -> String {
    let nullable = operands.iter().filter(|operand| !matches!(operand, Operand::Value(_)));
    let guards: String = nullable.map(|operand| operand.is_null(false) + " and ").collect();
    format!("({guards}{}({test}))", if wanted { "" } else { "not " })
}

enum Operand {
    Column(String),
    Value(String),
    /// `''`, which people write for an empty cell.
    Empty,
    Null,
}

impl Operand {
    fn new(expr: &Expr) -> Result<Operand, String> {
        if let Some(name) = column(expr) {
            return Ok(Operand::Column(format!("@[{}].trim", name.replace(']', "]]"))));
        }
        let value = match expr {
            Expr::Nested(inner) => return Operand::new(inner),
            Expr::UnaryOp {
                op: op @ (UnaryOperator::Minus | UnaryOperator::Plus),
                expr: inner,
            } => {
                return match &**inner {
                    Expr::Value(value) => number(&format!("{op}{value}")),
                    _ => Err(unsupported(expr)),
                };
            }
            Expr::Value(value) => &value.value,
            // `DATE '2024-01-31'` is its text, as ISO dates sort like text.
            Expr::TypedString(typed) => &typed.value.value,
            Expr::BinaryOp { op, .. } => return Err(unsupported(op)),
            other => return Err(unsupported(other)),
        };
        Ok(match value {
            Value::Null => Operand::Null,
            Value::Boolean(flag) => Operand::Value(format!("'{flag}'")),
            Value::Number(digits, _) => number(digits)?,
            Value::SingleQuotedString(text) | Value::NationalStringLiteral(text) => {
                match text.trim() {
                    "" => Operand::Empty,
                    text => Operand::Value(format!("'{}'", text.replace('\'', "''"))),
                }
            }
            other => return Err(unsupported(other)),
        })
    }

    fn source(&self) -> &str {
        match self {
            Operand::Column(source) | Operand::Value(source) => source,
            Operand::Empty | Operand::Null => "null",
        }
    }

    fn is_null(&self, wanted: bool) -> String {
        format!("{}({})", if wanted { "isUnset" } else { "isSet" }, self.source())
    }
}

fn number(digits: &str) -> Result<Operand, String> {
    let number = regather_record::pattern::as_number(digits).ok_or_else(|| unsupported(digits))?;
    Ok(Operand::Value(number.to_string()))
}

fn text_of(expr: &Expr) -> Result<&str, String> {
    match expr {
        Expr::Value(value) if let Value::SingleQuotedString(text) = &value.value => Ok(text),
        other => Err(format!("LIKE needs a pattern in single quotes, not `{other}`")),
    }
}

fn like_regex(pattern: &str, escape: Option<char>) -> String {
    let literal = |character: char| format!("\\x{{{:x}}}", u32::from(character));
    let mut regex = String::from("(?is)^");
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        regex += &match character {
            _ if Some(character) == escape => literal(characters.next().unwrap_or(character)),
            '%' => ".*".to_owned(),
            '_' => ".".to_owned(),
            _ => literal(character),
        };
    }
    regex + "\\z"
}
