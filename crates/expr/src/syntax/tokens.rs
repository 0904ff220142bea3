//! The smallest pieces of an expression, as nom parsers.

use nom::branch::alt;
use nom::bytes::complete::{is_not, tag, take_until, take_while, take_while1};
use nom::character::complete::{alpha0, anychar, char, digit1, one_of, satisfy};
use nom::combinator::{map_opt, not, opt, recognize, value, verify};
use nom::multi::{fold_many0, many0_count};
use nom::sequence::{delimited, preceded, terminated};
use nom::{IResult, Parser};

use super::Operator;
use crate::operators::{Arithmetic, Comparison, Quantifier, Relation};

type Token<'s, T> = IResult<&'s str, T, ()>;

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// A keyword or a function's name.
pub(super) fn word(input: &str) -> Token<'_, &str> {
    let first = satisfy(|first| first.is_alphabetic() || first == '_');
    recognize((first, take_while(is_name_character))).parse(input)
}

pub(super) fn keyword<'s>(
    wanted: &'static str,
) -> impl Parser<&'s str, Output = &'s str, Error = ()> {
    verify(word, move |found: &str| found.eq_ignore_ascii_case(wanted))
}

/// Digits with any fraction and exponent. The dot of `5.add(6)` is left alone.
pub(super) fn number(input: &str) -> Token<'_, &str> {
    let fraction = || recognize((char('.'), digit1));
    let exponent = (one_of("eE"), opt(one_of("+-")), digit1);
    recognize((alt((recognize((digit1, opt(fraction()))), fraction())), opt(exponent))).parse(input)
}

/// Text up to one of the `ends`, which it takes. An end written twice stands for itself.
fn enclosed<'s>(ends: &'static str) -> impl Parser<&'s str, Output = String, Error = ()> {
    let doubled = terminated(recognize(one_of(ends)), one_of(ends));
    let pieces = fold_many0(alt((is_not(ends), doubled)), String::new, |text, piece| text + piece);
    terminated(pieces, one_of(ends))
}

/// Each kind of quote. Word processors mix up the opening and closing curly ones.
pub(super) const QUOTES: [&str; 4] = ["'", "\"", "‘’", "“”„"];

pub(super) fn text(input: &str) -> Token<'_, String> {
    alt(QUOTES.map(|quotes| preceded(one_of(quotes), enclosed(quotes)))).parse(input)
}

/// What follows `@` or `$`: a plain name, or any name in brackets.
pub(super) fn name(input: &str) -> Token<'_, String> {
    alt((preceded(char('['), enclosed("]")), take_while1(is_name_character).map(str::to_owned)))
        .parse(input)
}

/// A regex's pattern and flags. A slash that is escaped or in a class does not end it.
pub(super) fn regex(input: &str) -> Token<'_, (&str, &str)> {
    let escape = || recognize((char('\\'), anychar));
    let class = recognize((char('['), many0_count(alt((is_not("\\[]"), escape()))), char(']')));
    let pattern = recognize(many0_count(alt((is_not("\\[/"), escape(), class, tag("[")))));
    (delimited(char('/'), pattern, char('/')), alpha0).parse(input)
}

pub(super) fn block_comment(input: &str) -> Token<'_, &str> {
    let comment = |open, close| delimited(tag(open), take_until(close), tag(close));
    alt((comment("/*", "*/"), comment("<#", "#>"))).parse(input)
}

/// Any operator but the comparisons that are words.
pub(super) fn operator(input: &str) -> Token<'_, Operator> {
    let compare = |relation| Operator::Compare(Comparison::new(relation));
    let unequal =
        Operator::Compare(Comparison { negated: true, ..Comparison::new(Relation::Equal) });
    let arithmetic = map_opt(anychar, Arithmetic::of).map(Operator::Arithmetic);
    alt((
        value(Operator::Or, keyword("or")),
        value(Operator::And, keyword("and")),
        value(unequal, alt((tag("!="), tag("<>")))),
        value(compare(Relation::Equal), alt((tag("=="), tag("=")))),
        value(compare(Relation::AtMost), tag("<=")),
        value(compare(Relation::AtLeast), tag(">=")),
        value(compare(Relation::Less), (char('<'), not(char('<')))),
        value(compare(Relation::Greater), (char('>'), not(char('>')))),
        value(Operator::Fallback, tag("??")),
        value(Operator::Join, (char('&'), not(char('&')))),
        arithmetic,
    ))
    .parse(input)
}

pub(super) fn relation_word(input: &str) -> Token<'_, Relation> {
    alt((
        value(Relation::In, keyword("in")),
        value(Relation::Starts, keyword("starts")),
        value(Relation::Ends, keyword("ends")),
        value(Relation::Contains, keyword("contains")),
        value(Relation::Like, keyword("like")),
        value(Relation::Matches, keyword("matches")),
    ))
    .parse(input)
}

pub(super) fn quantifier(input: &str) -> Token<'_, Quantifier> {
    alt((value(Quantifier::Any, keyword("any")), value(Quantifier::All, keyword("all"))))
        .parse(input)
}
