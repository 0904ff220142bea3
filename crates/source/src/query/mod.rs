//! The `query` setting: a `SELECT` statement over one file.

mod condition;
mod generate;

use regather_record::Columns;
use regather_record::text::excerpt;
use sqlparser::ast::{self, Expr, GroupByExpr, SelectItem, SetExpr, Statement, TableFactor};
use sqlparser::dialect::SQLiteDialect;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, Tokenizer};

use crate::select::Item;

/// Chains of operators make a tree as deep as they are long, which the parser's own limit on
/// nesting does not count.
const MOST_OPERATORS: usize = 1000;

/// A statement, taken apart.
pub(crate) struct Query {
    pub(crate) items: Vec<Item>,
    /// The `WHERE` clause, in the expression language.
    pub(crate) condition: Option<String>,
}

impl Query {
    pub(crate) fn parse(text: &str) -> Result<Query, String> {
        let statements = statements(text)?;
        let [statement] = &statements[..] else {
            return Err("a query is one SELECT statement".to_owned());
        };
        let Statement::Query(query) = statement else {
            return Err(unsupported(text.split_whitespace().next().unwrap_or_default()));
        };
        let select = plain_select(query)?;
        let condition = select.selection.as_ref().map(condition::translate).transpose()?;
        Ok(Query { items: items(&select.projection)?, condition })
    }
}

fn statements(text: &str) -> Result<Vec<Statement>, String> {
    let unreadable = |problem: String| format!("the query cannot be read: {problem}");
    // This dialect takes names in brackets, double quotes and backticks.
    let dialect = SQLiteDialect {};
    let tokens = Tokenizer::new(&dialect, text).tokenize_with_location();
    let tokens = tokens.map_err(|error| unreadable(error.to_string()))?;
    if tokens.iter().filter(|token| may_be_operator(&token.token)).count() > MOST_OPERATORS {
        return Err(format!(
            "the query has over {MOST_OPERATORS} operators; `IN` takes any number of values"
        ));
    }
    let parsed = Parser::new(&dialect).with_tokens_with_locations(tokens).parse_statements();
    parsed.map_err(|error| match error {
        ParserError::TokenizerError(problem) | ParserError::ParserError(problem) => {
            unreadable(problem)
        }
        ParserError::RecursionLimitExceeded => unreadable("it is nested too deeply".to_owned()),
    })
}

fn may_be_operator(token: &Token) -> bool {
    match token {
        Token::Word(word) => word.keyword != sqlparser::keywords::Keyword::NoKeyword,
        Token::Whitespace(_) | Token::Comma | Token::Number(..) | Token::SingleQuotedString(_) => {
            false
        }
        _ => true,
    }
}

fn unsupported(what: impl ToString) -> String {
    format!("a query does not support `{}`", excerpt(&what.to_string()))
}

/// The `SELECT`, if it has only columns, a table and a condition.
fn plain_select(query: &ast::Query) -> Result<&ast::Select, String> {
    let select = match &*query.body {
        SetExpr::Select(select) => select,
        SetExpr::SetOperation { op, .. } => return Err(unsupported(op)),
        other => return Err(unsupported(other)),
    };
    let is_ungrouped = matches!(&select.group_by, GroupByExpr::Expressions(by, _) if by.is_empty());
    let is_joined = select.from.len() > 1 || select.from.iter().any(|from| !from.joins.is_empty());
    let clauses = [
        ("WITH", query.with.is_some()),
        ("DISTINCT", !matches!(select.distinct, None | Some(ast::Distinct::All))),
        ("TOP", select.top.is_some()),
        ("INTO", select.into.is_some()),
        ("JOIN", is_joined),
        ("GROUP BY", !is_ungrouped),
        ("HAVING", select.having.is_some()),
        ("ORDER BY", query.order_by.is_some()),
        ("LIMIT", query.limit_clause.is_some()),
        ("FETCH", query.fetch.is_some()),
        ("WINDOW", !select.named_window.is_empty()),
        ("QUALIFY", select.qualify.is_some()),
        ("PREWHERE", select.prewhere.is_some()),
        ("LATERAL VIEW", !select.lateral_views.is_empty()),
        ("CONNECT BY", !select.connect_by.is_empty()),
        ("CLUSTER BY", !select.cluster_by.is_empty()),
        ("DISTRIBUTE BY", !select.distribute_by.is_empty()),
        ("SORT BY", !select.sort_by.is_empty()),
        ("FOR", !query.locks.is_empty() || query.for_clause.is_some()),
    ];
    if let Some((clause, _)) = clauses.into_iter().find(|(_, is_there)| *is_there) {
        let hint = matches!(clause, "TOP" | "LIMIT" | "FETCH").then_some("; set `maximum_records`");
        return Err(unsupported(clause) + hint.unwrap_or_default());
    }
    match select.from.first().map(|from| &from.relation) {
        None | Some(TableFactor::Table { args: None, sample: None, .. }) => Ok(select),
        Some(other) => Err(unsupported(other)),
    }
}

fn items(projection: &[SelectItem]) -> Result<Vec<Item>, String> {
    let mut names = Columns::default();
    let item = |item: &SelectItem| {
        let (expr, alias) = match item {
            SelectItem::UnnamedExpr(expr) => (expr, None),
            SelectItem::ExprWithAlias { expr, alias } => (expr, Some(alias.value.clone())),
            SelectItem::Wildcard(_) | SelectItem::QualifiedWildcard(..) => return Ok(Item::All),
            other => return Err(unsupported(other)),
        };
        let source = column(expr).ok_or_else(|| unsupported(expr))?.to_owned();
        let name = alias.as_ref().unwrap_or(&source);
        if names.position(name).is_some() {
            return Err(format!("the query has two columns named `{name}`; rename one with AS"));
        }
        names.push(name);
        Ok(Item::Column { source, alias })
    };
    projection.iter().map(item).collect()
}

/// The name of a column, without its table's.
fn column(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::Identifier(name) => Some(&name.value),
        Expr::CompoundIdentifier(names) => Some(&names.last()?.value),
        Expr::Nested(inner) => column(inner),
        _ => None,
    }
}
