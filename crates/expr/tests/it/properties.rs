//! The quick ways of evaluating agree with plain ones, and no input causes a panic.

use std::sync::Arc;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use regather_expr::{Decimal, Environment, Scratch, Value, Variable};
use regather_record::text::fold;
use regather_record::{Cell, List};

use crate::oracle::Tree;
use crate::{Sample, eval_on};

const TEXTS: &[&str] =
    &["", "a", "A", "ab", " b ", "ß", "SS", "false", "0", "7", "07", "2.50", "-1"];

const OPERATORS: &[&str] = &[
    "or",
    "and",
    "??",
    "&",
    "+",
    "-",
    "*",
    "/",
    "%",
    "=",
    "!=",
    "<",
    ">=",
    "in",
    "not in",
    "starts",
    "starts any",
    "ends all",
    "not ends any",
    "contains",
    "not contains all",
];

fn tree() -> impl Strategy<Value = Tree> {
    let leaf = prop_oneof![
        1 => select(&[Value::Null, Value::Bool(true), Value::Bool(false)]).prop_map(Tree::Literal),
        2 => select(TEXTS).prop_map(|text| Tree::Literal(text.into())),
        2 => select(&[0, 10, 25, 70]).prop_map(|tenths| Tree::Literal(Decimal::new(tenths, 1).into())),
        3 => (0..3_usize).prop_map(Tree::Field),
    ];
    leaf.prop_recursive(4, 24, 3, |tree| {
        let boxed = || tree.clone().prop_map(Box::new);
        let call = |names, count| {
            (select(names), vec(tree.clone(), count), any::<bool>())
                .prop_map(|(name, arguments, dotted)| Tree::Call(name, arguments, dotted))
        };
        prop_oneof![
            8 => (boxed(), select(OPERATORS), boxed()).prop_map(|(left, operator, right)| Tree::Binary(left, operator, right)),
            1 => (select(&["not", "-"]), boxed()).prop_map(|(operator, operand)| Tree::Prefix(operator, operand)),
            2 => (boxed(), boxed(), proptest::option::of(boxed())).prop_map(|(condition, result, otherwise)| Tree::If(condition, result, otherwise)),
            2 => vec(tree.clone(), 0..4).prop_map(Tree::List),
            1 => call(vec!["trim", "toUpper", "isSet"], 1..2),
            1 => call(vec!["coalesce", "concat"], 1..4),
        ]
    })
}

fn cell() -> impl Strategy<Value = Cell<'static>> {
    prop_oneof![
        6 => select(TEXTS).prop_map(Cell::Text),
        1 => select(vec![Cell::Absent, Cell::List(List::from_packed("1:a1:7"))]),
    ]
}

/// Mostly rows of classes, which are matched the quick way.
fn regex() -> impl Strategy<Value = String> {
    let class = select(&["a", "b", "é", "[ab]", "[^a]", ".", r"\s", r"\w", "(?i:A)", "(?:a|bb)"]);
    let repeat = select(&["", "", "*", "+", "?", "{2}", "{1,2}", "*?"]);
    let piece = (class, repeat, any::<bool>()).prop_map(|(class, repeat, is_group)| {
        if is_group { format!("({class}{repeat})") } else { format!("{class}{repeat}") }
    });
    (select(&["", "^"]), vec(piece, 0..4), select(&["", r"\z"]))
        .prop_map(|(start, pieces, end)| format!("{start}({}){end}", pieces.concat()))
}

/// Values of every kind, the extreme ones above all.
const AWKWARD: &[&str] = &[
    "null",
    "''",
    "'é'",
    "'İß ǅ'",
    "0",
    "-1",
    "2",
    "0.5",
    "79228162514264337593543950335",
    "-79228162514264337593543950335",
    "1e-28",
    "-28",
    "true",
    "[]",
    "[['a', null], 1]",
    "/(é)|$/",
    "now",
    "'9999-12-31T23:59:59-23:59'",
    "'0000-01-01T00:00+23:59'",
    "'10:30'",
    "'$1${'",
    "'yy Y w'",
    "'excel'",
    "'unix'",
    "'#.#E0%'",
    "@f0",
];

const FRAGMENTS: &[&str] = &[
    "<<",
    ">>",
    "{{",
    "}}",
    " ",
    "\n",
    "#",
    "/*",
    "*/",
    "<#",
    "/",
    "\\",
    "'",
    "’",
    "[",
    "]",
    "(",
    ")",
    ",",
    ".",
    "@",
    "$",
    "é",
    "1",
    "e",
    "-",
    "<",
    "if ",
    "then ",
    "not ",
    "matches ",
    "trim",
    "@a",
    "'é'",
    "formatDate(",
    "formatNumber(",
];

proptest! {
    #![proptest_config(crate::build_seeded_config(2000))]

    #[test]
    fn bytecode_agrees_with_walking_the_tree(tree in tree(), rows in vec(vec(cell(), 3), 4)) {
        let template = Environment::default().compile(&format!("<< {tree} >>")).unwrap();
        let bound = template.bind(&Arc::new(["f0", "f1", "f2"].into_iter().collect()));
        let mut scratch = Scratch::default();
        for cells in rows {
            let expected = tree.eval(&cells.iter().copied().map(Value::from).collect::<Vec<_>>());
            let (row, mut out) = (Sample(cells), ">".to_owned());
            prop_assert_eq!(&bound.eval(&row, &mut scratch).ok(), &expected, "{}", tree);
            prop_assert_eq!(&bound.eval_in(&row, &mut scratch).ok(), &expected);
            prop_assert_eq!(bound.test(&row, &mut scratch).ok(), expected.as_ref().map(Value::is_true));
            let written = bound.write(&row, &mut scratch, &mut out).ok();
            prop_assert_eq!(written, expected.as_ref().map(|value| *value != Value::Null));
            prop_assert_eq!(out, format!(">{}", expected.unwrap_or_default()));
        }
    }

    #[test]
    fn text_tests_agree_with_folding(
        keys in vec("[skßS\u{212a}é]{0,3}", 0..40),
        texts in vec("[skßSK\u{212a}Éſ]{0,4}", 8),
        operator in select(&["in", "starts any", "ends any", "contains any"]),
    ) {
        let list = Value::from(keys.clone()).to_literal();
        let template = Environment::default().allow(Variable::AttrValue).compile(&format!("<< $[attr.value] {operator} {list} >>")).unwrap();
        let test = template.text_test(Variable::AttrValue).unwrap();
        for text in texts {
            let fits = |key: String| match operator {
                "in" => fold(&text) == key,
                "starts any" => fold(&text).starts_with(&key),
                "ends any" => fold(&text).ends_with(&key),
                _ => fold(&text).contains(&key),
            };
            prop_assert_eq!(test.matches(&text), keys.iter().map(|key| fold(key)).any(fits), "{}", text);
        }
    }

    #[test]
    fn any_text_compiles_or_is_explained(fragments in vec(select(FRAGMENTS), 0..10), end in select(&["", ">>"])) {
        let template = format!("<<{}{end}", fragments.concat());
        if let Err(error) = Environment::default().compile_condition(&template) {
            prop_assert!(template.get(error.span()).is_some());
            prop_assert!(error.render().contains('^'));
        }
    }
}

proptest! {
    #![proptest_config(crate::build_seeded_config(300))]

    #[test]
    fn regexes_agree_with_the_regex_crate(pattern in regex(), texts in vec("[abAé \n]{0,6}", 24)) {
        let plain = regex::Regex::new(&pattern).unwrap();
        let all: String = (0..plain.captures_len()).map(|group| format!("<${{{group}}}>")).collect();
        let template = format!("<< [@t matches /{pattern}/, @t.replace(/{pattern}/, '{all}'), @t.replace(/{pattern}/, '$1')] >>");
        let bound = Environment::default().compile(&template).unwrap().bind(&Arc::new(["t"].into_iter().collect()));
        let alone = Environment::default().compile(&format!("<< @t.replaceOrBlank(/{pattern}/, '$1') >>")).unwrap();
        let alone = alone.bind(&Arc::new(["t"].into_iter().collect()));
        let mut scratch = Scratch::default();
        for text in &texts {
            let replaced = if plain.is_match(text) { plain.replace_all(text, "$1") } else { "".into() };
            prop_assert_eq!(alone.eval(&[text.as_str()], &mut scratch).unwrap(), replaced.into(), "{:?}", text);
            let expected: Vec<Value> = vec![plain.is_match(text).into(), plain.replace_all(text, &all).into(), plain.replace_all(text, "$1").into()];
            prop_assert_eq!(bound.eval(&[text.as_str()], &mut scratch).unwrap(), expected.into(), "{:?}", text);
        }
    }

    #[test]
    fn every_function_takes_any_arguments(arguments in vec(select(AWKWARD), 3), field in select(AWKWARD)) {
        for function in Environment::default().declarations() {
            let count = function.parameters.split_terminator(',').count();
            let template = format!("<< {}({}) >>", function.name, arguments[..count].join(", "));
            if let Err(message) = eval_on(&template, &[("f0", Cell::Text(field.trim_matches('\'')))]) {
                prop_assert!(message.starts_with(&function.name) || function.parameters.contains("pattern") || function.parameters.contains("regex"), "{}", message);
            }
        }
    }
}
