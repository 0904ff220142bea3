//! A plain tree-walking evaluator, written from the language guide, for the bytecode to agree with.

use std::cmp::Ordering;
use std::fmt;

use regather_expr::{Decimal, Value};
use regather_record::pattern::as_number;
use regather_record::text::fold;

#[derive(Clone, Debug)]
pub(crate) enum Tree {
    Literal(Value<'static>),
    Field(usize),
    List(Vec<Tree>),
    Prefix(&'static str, Box<Tree>),
    Binary(Box<Tree>, &'static str, Box<Tree>),
    If(Box<Tree>, Box<Tree>, Option<Box<Tree>>),
    /// A function, its arguments, and whether the first is written before a dot.
    Call(&'static str, Vec<Tree>, bool),
}

/// `None` is an error.
type Outcome = Option<Value<'static>>;

impl Tree {
    pub(crate) fn eval(&self, row: &[Value<'static>]) -> Outcome {
        Some(match self {
            Tree::Literal(value) => value.clone(),
            Tree::Field(index) => row[*index].clone(),
            Tree::List(items) => {
                Value::List(items.iter().map(|item| item.eval(row)).collect::<Option<_>>()?)
            }
            Tree::Prefix("not", operand) => (!operand.eval(row)?.is_true()).into(),
            Tree::Prefix(_, operand) => arithmetic(&0.into(), "-", &operand.eval(row)?)?,
            Tree::If(condition, result, _) if condition.eval(row)?.is_true() => result.eval(row)?,
            Tree::If(_, _, Some(otherwise)) => otherwise.eval(row)?,
            Tree::If(..) => Value::Null,
            Tree::Binary(left, operator, right) => match (left.eval(row)?, *operator) {
                (left, "and") => (left.is_true() && right.eval(row)?.is_true()).into(),
                (left, "or") => (left.is_true() || right.eval(row)?.is_true()).into(),
                (left, "??") if left.is_unset() => right.eval(row)?,
                (left, "??") => left,
                (left, "&") => format!("{left}{}", right.eval(row)?).into(),
                (left, "+" | "-" | "*" | "/" | "%") => {
                    arithmetic(&left, operator, &right.eval(row)?)?
                }
                (left, _) => compare(&left, operator, &right.eval(row)?)?.into(),
            },
            Tree::Call("coalesce", arguments, _) => {
                let mut last = Value::Null;
                for argument in arguments {
                    last = match argument.eval(row)? {
                        list @ Value::List(_) => flat(&list)
                            .into_iter()
                            .find(|value| !value.is_unset())
                            .unwrap_or_default(),
                        single => single,
                    };
                    if !last.is_unset() {
                        break;
                    }
                }
                last
            }
            Tree::Call(name, arguments, _) => {
                let values: Vec<_> =
                    arguments.iter().map(|argument| argument.eval(row)).collect::<Option<_>>()?;
                call(name, &values)
            }
        })
    }

    fn level(&self) -> u8 {
        match self {
            Tree::If(..) => 1,
            Tree::Prefix("not", _) => 4,
            Tree::Prefix(..) => 10,
            Tree::Binary(_, operator, _) => match *operator {
                "or" => 2,
                "and" => 3,
                "??" => 6,
                "&" => 7,
                "+" | "-" => 8,
                "*" | "/" | "%" => 9,
                _ => 5,
            },
            _ => 11,
        }
    }

    /// Its text, in parentheses only if it binds more loosely than `level`.
    fn at(&self, level: u8) -> String {
        if self.level() < level { format!("({self})") } else { self.to_string() }
    }
}

impl fmt::Display for Tree {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let listed =
            |trees: &[Tree]| trees.iter().map(Tree::to_string).collect::<Vec<_>>().join(", ");
        let level = self.level();
        match self {
            Tree::Literal(value) => write!(out, "{}", value.to_literal()),
            Tree::Field(index) => write!(out, "@f{index}"),
            Tree::List(items) => write!(out, "[{}]", listed(items)),
            Tree::Prefix(operator, operand) => write!(out, "{operator} {}", operand.at(level)),
            Tree::Binary(left, operator, right) => {
                write!(out, "{} {operator} {}", left.at(level), right.at(level + 1))
            }
            Tree::If(condition, result, otherwise) => {
                write!(out, "if {} then {}", condition.at(2), result.at(2))?;
                otherwise.iter().try_for_each(|otherwise| write!(out, " else {otherwise}"))
            }
            Tree::Call(name, arguments, true) => {
                write!(out, "{}.{name}({})", arguments[0].at(11), listed(&arguments[1..]))
            }
            Tree::Call(name, arguments, false) => write!(out, "{name}({})", listed(arguments)),
        }
    }
}

fn flat(value: &Value<'static>) -> Vec<Value<'static>> {
    match value {
        Value::List(values) => values.iter().flat_map(flat).collect(),
        single => vec![single.clone()],
    }
}

fn call(name: &str, values: &[Value<'static>]) -> Value<'static> {
    match (name, &values[0]) {
        ("concat", _) => {
            values.iter().flat_map(flat).map(|value| value.to_string()).collect::<String>().into()
        }
        ("isSet", value) => (!value.is_unset()).into(),
        (_, Value::Null) => Value::Null,
        (_, list @ Value::List(_)) => {
            Value::List(flat(list).into_iter().map(|value| call(name, &[value])).collect())
        }
        ("trim", value) => value.to_string().trim().to_owned().into(),
        (_, value) => value.to_string().to_uppercase().into(),
    }
}

fn number(value: &Value) -> Option<Decimal> {
    if matches!(value, Value::List(_)) { None } else { as_number(&value.to_string()) }
}

fn arithmetic(left: &Value, operator: &str, right: &Value) -> Outcome {
    if left.is_unset() || right.is_unset() {
        return Some(Value::Null);
    }
    let (left, right) = (as_number(&left.to_string())?, as_number(&right.to_string())?);
    let result = match operator {
        "+" => left.checked_add(right),
        "-" => left.checked_sub(right),
        "*" => left.checked_mul(right),
        "/" => left.checked_div(right),
        _ => left.checked_rem(right),
    };
    result.map(Value::from)
}

fn equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        _ if left.is_unset() || right.is_unset() => left.is_unset() == right.is_unset(),
        (Value::List(left), Value::List(right)) => {
            left.len() == right.len()
                && left.iter().zip(right).all(|(left, right)| equal(left, right))
        }
        (Value::List(list), single) | (single, Value::List(list)) => {
            list.len() == 1 && equal(&list[0], single)
        }
        (Value::Number(_), _) | (_, Value::Number(_)) => number(left) == number(right),
        _ => fold(&left.to_string()) == fold(&right.to_string()),
    }
}

fn compare(left: &Value<'static>, operator: &str, right: &Value<'static>) -> Option<bool> {
    let ordered = |test: fn(Ordering) -> bool| match (number(left), number(right)) {
        _ if left.is_unset() || right.is_unset() => Some(false),
        (Some(left), Some(right)) => Some(test(left.cmp(&right))),
        (None, None) => Some(test(fold(&left.to_string()).cmp(&fold(&right.to_string())))),
        _ => None,
    };
    match operator.split(' ').collect::<Vec<_>>()[..] {
        ["="] => Some(equal(left, right)),
        ["!="] => Some(!equal(left, right)),
        ["<"] => ordered(Ordering::is_lt),
        [">="] => ordered(Ordering::is_ge),
        ["not", ..] => compare(left, &operator[4..], right).map(|holds| !holds),
        [word, "all"] => Some(flat(right).iter().all(|right| fits(left, word, right))),
        [word, ..] => Some(flat(right).iter().any(|right| fits(left, word, right))),
        [] => None,
    }
}

fn fits(left: &Value, word: &str, right: &Value) -> bool {
    let (text, part) = (fold(&left.to_string()), fold(&right.to_string()));
    match (left, word) {
        (Value::List(values), _) if !values.is_empty() => values
            .iter()
            .any(|value| fits(value, if word == "contains" { "in" } else { word }, right)),
        (_, "in") => equal(left, right),
        (_, "starts") => text.starts_with(&part),
        (_, "ends") => text.ends_with(&part),
        _ => text.contains(&part),
    }
}
