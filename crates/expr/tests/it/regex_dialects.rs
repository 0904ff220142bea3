//! Regex forms whose meaning differs between .NET and the regex crate.

use std::sync::Arc;

use proptest::prelude::*;
use regather_expr::{Environment, RegexDialect, Scratch};

fn evaluate_with(
    dialect: RegexDialect,
    scratch: &mut Scratch,
    expression: &str,
    text: &str,
) -> Result<String, String> {
    let template = Environment::default()
        .regex_dialect(dialect)
        .compile(&format!("<< {expression} >>"))
        .map_err(|error| error.to_string())?;
    let bound = template.bind(&Arc::new(["t"].into_iter().collect()));
    bound.eval(&[text], scratch).map(|value| value.to_string()).map_err(|error| error.to_string())
}

fn replace(dialect: RegexDialect, text: &str, regex: &str, replacement: &str) -> String {
    let expression = format!("@t.replace({regex}, \"{replacement}\")");
    evaluate_with(dialect, &mut Scratch::default(), &expression, text).expect(&expression)
}

/// Each case is a text, a regex, a replacement and the expected result.
fn assert_replacements(dialect: RegexDialect, cases: &[[&str; 4]]) {
    for [text, regex, replacement, expected] in cases {
        assert_eq!(replace(dialect, text, regex, replacement), *expected, "{regex} {replacement}");
    }
}

#[test]
fn character_classes_have_their_dotnet_meaning() {
    assert_replacements(
        RegexDialect::DotNet,
        &[
            ["HIJO-]", "/[A-Z-[IO]]/", ".", ".I.O-]"],
            ["hiO", "/[A-Z-[IO]]/i", ".", ".iO"],
            ["a1-", "/[^a-z-[0-9]]/", ".", "a1."],
            ["cdmx", "/[a-z-[d-w-[m]]]/", ".", ".d.."],
            ["a1_", r"/[\w-[\d]]/", ".", ".1."],
            ["a-+,", r"/[\w-+]/", ".", "...,"],
            ["[a]", r"/[[\]]/", ".", ".a."],
            ["]^a", "/[]-_]/", ".", "..a"],
            ["a #b", "/[ #]/x", ".", "a..b"],
            ["a\x08b", r"/[\b]/", ".", "a.b"],
            ["AZa", r"/[\x41-\u005A]/", ".", "..a"],
        ],
    );
}

#[test]
fn escapes_and_groups_have_their_dotnet_meaning() {
    assert_replacements(
        RegexDialect::DotNet,
        &[
            ["a <b> c", r"/\<b\>/", ".", "a . c"],
            ["5°\x1b", r"/\°\e/", ".", "5."],
            ["a{b} aa", "/a{b}|a{2}/", ".", ". ."],
            ["ab", "/a(?#comment)b/", ".", "."],
            ["ab", "/(?'x'a)b/", "${x}", "a"],
            ["a\u{a0}b ab", "/a\u{a0} b # [comment/x", ".", ". ab"],
            ["a b", "/(?x: a ) b/", ".", "."],
            ["ab", "/(?<first>a)(b)/", "$1$2$+", "baa"],
        ],
    );
}

#[test]
fn end_anchor_also_matches_before_final_line_feed() {
    assert_replacements(
        RegexDialect::DotNet,
        &[
            ["12 bar\n", r"/^(\d+) (.*)$/", "$1", "12\n"],
            ["a\na\n", "/a$/", ".", "a\n.\n"],
            ["a\na\n", r"/a\Z/", ".", "a\n.\n"],
            ["a\na\n", r"/a\z/", ".", "a\na\n"],
            ["a\na\n", "/a$/m", ".", ".\n.\n"],
            ["a\na\n", "/(?m)a$/", ".", ".\n.\n"],
            ["a \n", r"/\s+$/", "", "a"],
            ["a\n", "/$/", ".", "a.\n."],
        ],
    );
}

#[test]
fn substitutions_have_their_dotnet_meaning() {
    assert_replacements(
        RegexDialect::DotNet,
        &[
            ["abc", "/b/", "[$&|$0|$`|$'|$_|$+]", "a[b|b|a|c|abc|b]c"],
            ["ab", "/(a)(b)/", "$+$1a${1}0$001", "baaa0a"],
            ["a", "/(a)/", "$$&$$10$2$25${+1}$", "$&$10$2$25${+1}$"],
        ],
    );
}

#[test]
fn ambiguous_and_unsupported_forms_are_compile_errors() {
    let patterns = [
        "[a-z&&b]",
        "[a-z--b]",
        "[a~~b]",
        "[--9]",
        r"[\--9]",
        "[[:alpha:]]",
        "[[:^alpha:]]",
        "[a[bc]]",
        "[a-z-[b]c]",
        r"\b{start}a",
        r"\b{end-half}",
        r"\p{IsGreek}",
        "a{1, 2}",
        "a{,2}",
        r"(?<b>a)\<b>",
        r"(?<b>a)\'b'",
        "(?n)(a)",
        "(?>a)",
        r"\Ga",
        r"(?m)^a\Z",
        "(?<2>a)",
    ];
    for pattern in patterns {
        let template = format!("<< @t matches /{pattern}/ >>");
        assert!(Environment::default().compile(&template).is_err(), "{pattern}");
    }
    let error = Environment::default().compile("<< @t.replace(/(a)/, '$10') >>").unwrap_err();
    assert!(error.render().contains("`${1}0`"), "{}", error.render());
}

#[test]
fn format_1_keeps_the_meaning_of_the_regex_crate() {
    assert_replacements(
        RegexDialect::Format1,
        &[
            ["HI-1", "/[A-Z-[IO]]/", ".", "...1"],
            ["a <b> c", r"/\<b\>/", ".", "a <.> c"],
            ["a1", "/[[:alpha:]&&a-c]/", ".", ".1"],
            ["a\n", "/a$/", ".", "a\n"],
            ["ab", "/(?<first>a)(b)/", "$1$10$&$_$02${+1}", "aa0$&$_ba"],
        ],
    );
}

#[test]
fn computed_patterns_use_the_dialect_of_their_template() {
    let mut scratch = Scratch::default();
    for expression in ["'I' matches @t", "'I'.extract(@t) = 'I'", "'I' matches '[A-Z-[IO]]'"] {
        for (dialect, expected) in
            [(RegexDialect::Format1, "true"), (RegexDialect::DotNet, "false")]
        {
            let result = evaluate_with(dialect, &mut scratch, expression, "[A-Z-[IO]]");
            assert_eq!(result.unwrap(), expected, "{expression}");
        }
    }
}

proptest! {
    #![proptest_config(crate::build_seeded_config(2000))]

    #[test]
    fn arbitrary_patterns_never_panic(pattern in r"[\[\]\\^$(){}?#:<'pxZé1,a -]{0,12}") {
        let expression = "'aé\n'.extractAll(@t)";
        let _ = evaluate_with(RegexDialect::DotNet, &mut Scratch::default(), expression, &pattern);
        let literal = format!("<< @t matches /{pattern}/x >>");
        let _ = Environment::default().compile(&literal).map_err(|error| error.render());
    }
}
