//! Simple conditions as SQL, in which an empty cell is `NULL`.
//!
//! A comparison with an unset field is false here but unknown in SQL, where `NOT` leaves it so.
//! Each `not` is therefore pushed down to the comparisons, which then mention `NULL` themselves.

use regather_record::text::name_key;

use crate::Environment;
use crate::operators::{Comparison, Quantifier, Relation};
use crate::syntax::{self, Call, Expr, Kind, Link, Operator, Part};

impl Environment {
    /// A condition as the text of a `WHERE` clause, if it only compares fields with plain values.
    ///
    /// ```
    /// let sql = regather_expr::Environment::default().condition_as_sql("<< @Area != 'A1' >>");
    /// assert_eq!(sql.unwrap(), "([Area] <> 'A1' OR [Area] IS NULL)");
    /// ```
    #[doc(hidden)]
    pub fn condition_as_sql(&self, condition: &str) -> Option<String> {
        let source = condition.trim();
        let [Part::Expression(expr)] = &syntax::parse(source).ok()?[..] else { return None };
        Translator { environment: self, source }.truth(expr, &[], true)
    }
}

struct Translator<'a> {
    environment: &'a Environment,
    source: &'a str,
}

impl Translator<'_> {
    /// SQL that holds when `first`, followed by `links`, has the truth `wanted`.
    fn truth(&self, first: &Expr, links: &[Link], wanted: bool) -> Option<String> {
        match (&first.kind, links) {
            (Kind::Chain(first, links), []) => self.truth(first, links, wanted),
            (Kind::Not(inner), []) => self.truth(inner, &[], !wanted),
            (Kind::Call(call), []) if call.arguments.len() == 1 => {
                self.presence(call, &call.arguments[0], wanted)
            }
            (_, [Link::Method(call)]) => self.presence(call, first, wanted),
            (_, [Link::Binary(Operator::Compare(comparison), right)]) => {
                self.compare(&field(first)?, *comparison, right, wanted)
            }
            (_, [.., Link::Binary(last @ (Operator::And | Operator::Or), _)]) => {
                let operands = links.iter().rev().map_while(|link| match link {
                    Link::Binary(operator, right) if operator == last => Some(right),
                    _ => None,
                });
                let parts = operands.map(|right| self.truth(right, &[], wanted));
                let mut parts = parts.collect::<Option<Vec<_>>>()?;
                parts.push(self.truth(first, &links[..links.len() - parts.len()], wanted)?);
                parts.reverse();
                Some(join(&parts, (*last == Operator::And) == wanted))
            }
            _ => None,
        }
    }

    fn presence(&self, call: &Call, subject: &Expr, wanted: bool) -> Option<String> {
        let asks_null = match &*self.source[call.name.clone()].to_ascii_lowercase() {
            "isset" => false,
            "isunset" | "isempty" => true,
            _ => return None,
        };
        Some(is_null(&field(subject)?, asks_null == wanted))
    }

    fn compare(&self, column: &str, how: Comparison, right: &Expr, wanted: bool) -> Option<String> {
        let wanted = wanted != how.negated;
        let not = if wanted { "" } else { "NOT " };
        let values = match &right.kind {
            Kind::List(values) if !values.is_empty() => &values[..],
            _ => std::slice::from_ref(right),
        };
        let is_unset = matches!(right.kind, Kind::Null) || self.text(right) == Some("");
        let test = match how.relation {
            Relation::Equal if is_unset => return Some(is_null(column, wanted)),
            Relation::In => {
                let values: Option<Vec<_>> = values.iter().map(|value| self.value(value)).collect();
                format!("{column} {not}IN ({})", values?.join(", "))
            }
            Relation::Starts | Relation::Ends | Relation::Contains | Relation::Like => {
                let like = |value| {
                    Some(format!("{column} {not}LIKE {}", like(how.relation, self.text(value)?)?))
                };
                let tests: Option<Vec<_>> = values.iter().map(like).collect();
                join(&tests?, (how.quantifier == Quantifier::All) == wanted)
            }
            relation => format!("{column} {} {}", symbol(relation, wanted)?, self.value(right)?),
        };
        Some(if wanted { test } else { join(&[test, is_null(column, true)], false) })
    }

    /// A number, or text that is set.
    fn value(&self, expr: &Expr) -> Option<String> {
        match &expr.kind {
            Kind::Number(number) => Some(number.to_string()),
            Kind::Negate(inner) if let Kind::Number(number) = inner.kind => {
                Some((-number).to_string())
            }
            _ => self.text(expr).filter(|text| !text.is_empty()).map(quote),
        }
    }

    fn text<'a>(&'a self, expr: &'a Expr) -> Option<&'a str> {
        match &expr.kind {
            Kind::Text(text) => Some(text),
            Kind::Variable(name) => {
                let mut constants = self.environment.constants.iter();
                Some(&constants.find(|(known, _)| name_key(known) == name_key(name))?.1)
            }
            _ => None,
        }
    }
}

fn field(expr: &Expr) -> Option<String> {
    let Kind::Field(name) = &expr.kind else { return None };
    Some(format!("[{}]", name.replace(']', "]]")))
}

fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

fn is_null(column: &str, wanted: bool) -> String {
    format!("{column} IS {}NULL", if wanted { "" } else { "NOT " })
}

/// `AND` binds tighter, so only `OR` needs parentheses.
fn join(parts: &[String], needs_all: bool) -> String {
    if needs_all || parts.len() == 1 {
        parts.join(" AND ")
    } else {
        format!("({})", parts.join(" OR "))
    }
}

fn symbol(relation: Relation, wanted: bool) -> Option<&'static str> {
    let (holds, fails) = match relation {
        Relation::Equal => ("=", "<>"),
        Relation::Less => ("<", ">="),
        Relation::AtMost => ("<=", ">"),
        Relation::Greater => (">", "<="),
        Relation::AtLeast => (">=", "<"),
        _ => return None,
    };
    Some(if wanted { holds } else { fails })
}

/// The pattern of a `LIKE`, unless an empty cell would fit it.
fn like(relation: Relation, text: &str) -> Option<String> {
    let mut pattern = text.replace('!', "!!").replace('%', "!%").replace('_', "!_");
    let escape = if pattern.len() > text.len() { " ESCAPE '!'" } else { "" };
    pattern = match relation {
        Relation::Starts => format!("{pattern}%"),
        Relation::Ends => format!("%{pattern}"),
        Relation::Contains => format!("%{pattern}%"),
        _ => pattern.replace('*', "%").replace('?', "_"),
    };
    pattern.contains(|character| character != '%').then(|| quote(&pattern) + escape)
}
