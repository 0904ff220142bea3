//! No template overflows the stack or takes memory without bound.

use regather_record::Cell;

use crate::eval_on;

/// Evaluates on a stack of the size that Rust gives a thread by default.
fn outcome(expression: &str) -> Result<String, String> {
    let template = format!("<< {expression} >>");
    let big = "x".repeat(1 << 20);
    let run = move || {
        let row = [("A", Cell::Text("1")), ("Big", Cell::Text(&big))];
        eval_on(&template, &row).map(|value| value.to_string())
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(run).unwrap().join().unwrap()
}

#[test]
fn nesting_stops_at_128() {
    for (open, close) in [
        ("(", ")"),
        ("[", "]"),
        ("-", ""),
        ("not ", ""),
        ("abs(", ")"),
        ("@A[", "]"),
        ("if @A then ", ""),
        ("null or @A and @A = null ?? @A & @A + @A * @A.coalesce(", ")"),
    ] {
        let nested =
            |depth: usize| outcome(&format!("{}@A{}", open.repeat(depth), close.repeat(depth)));
        assert!(nested(128).is_ok(), "{open}");
        for depth in [129, 10_000] {
            assert_eq!(nested(depth).unwrap_err(), "the expression is nested more than 128 deep");
        }
    }
}

#[test]
fn flat_chains_may_be_any_length() {
    const LENGTH: usize = 10_000;
    for (link, expected) in [
        (" + 1", (LENGTH + 1).to_string()),
        (" & 1", "1".repeat(LENGTH + 1)),
        (" and @A", "true".into()),
        (" ?? 2", "1".into()),
        (".trim", "1".into()),
        (".split(',')", "1".into()),
        ("[1]", "1".into()),
        (" >><< null", "1".into()),
    ] {
        for first in ["@A", "1"] {
            assert_eq!(
                outcome(&format!("{first}{}", link.repeat(LENGTH))).unwrap(),
                expected,
                "{link}"
            );
        }
    }
    assert_eq!(outcome(&format!("{}7", "if @A = 2 then 0 else ".repeat(LENGTH))).unwrap(), "7");
    assert!(outcome(&format!("@A{} +", " + 1".repeat(LENGTH))).is_err());
}

#[test]
fn no_result_passes_16_mib() {
    let many = |separator: &str| vec!["@Big"; 2000].join(separator);
    for expression in [
        "'a'.padLeft(1e15)".to_owned(),
        "'a'.padRight(9000000, 'é')".to_owned(),
        many(" & "),
        many(" >><< "),
        format!("[{}]", many(", ")),
        format!("concat({})", many(", ")),
        format!("collect({})", many(", ")),
        format!("distinct({})", many(", ")),
        format!("sort({})", many(", ")),
        "@Big.join(@Big.left(5000).split(''))".to_owned(),
        "@Big.replace('x', @Big)".to_owned(),
        "@Big.replace(/x/, @Big)".to_owned(),
        format!("@Big.replace(/.+/, '{}')", "$0".repeat(2000)),
        "@Big.split('')".to_owned(),
        "@Big.left(5000).split('').map('x', @Big)".to_owned(),
    ] {
        let error = outcome(&expression).unwrap_err();
        assert!(error.ends_with("the result is larger than 16 MiB"), "{error}");
    }
    assert_eq!(outcome(&format!("({}).length", ["@Big"; 16].join(" & "))).unwrap(), "16777216");
}

#[test]
fn long_parts_are_searched_for_in_one_pass() {
    let part = "(@Big.left(500000) & 'Y')";
    let searches =
        format!("[@Big contains {part}, @Big.indexOf({part}), @Big & 'y' like '*' & {part} & '*']");
    assert_eq!(outcome(&searches).unwrap(), "false;0;true");
}

#[test]
fn a_long_pattern_with_a_question_mark_is_not_searched_for_without_end() {
    let like = |piece: &str| outcome(&format!("@Big.left(20000) & 'éy' like '*' & {piece} & '*'"));
    assert_eq!(like("@Big.left(70) & '?Y'").unwrap(), "true");
    assert_eq!(like("'y?' & @Big.left(9000)").unwrap(), "false");
    assert_eq!(like("'?' & @Big").unwrap(), "false");
    assert!(like("@Big.left(9000) & '?Y'").unwrap_err().contains("too many places"));
}

#[test]
fn the_steps_together_are_limited_too() {
    let error = outcome(&format!("@Big{}", " & 1 = 1 & @Big".repeat(2000))).unwrap_err();
    assert_eq!(error, "the steps of the expression take more than 128 MiB");
}
