use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use regather_library::Library;

use crate::library;

const TAG: &str = r#"naming.tag.elements = [
    { pattern = '\d{1,2}', pad = 2 },
    { prefix = "-", pattern = '[A-Z]{1,3}' },
    { prefix = "-", pattern = '\d{4}', pad = 4 },
    { pattern = '[A-Z]', optional = true },
]
"#;

fn resolve(library: &Library, text: &str, class: Option<usize>) -> Option<String> {
    let mut out = String::from(">");
    let found = library.resolve_id(text, class.map(|at| &library.classes()[at]), &mut out);
    assert_eq!(found, out != ">");
    found.then(|| out.split_off(1))
}

#[test]
fn a_loose_match_mends_case_separators_and_zeros() {
    let library = library(TAG);
    for text in ["01-PT-0023A", "1 pt 23a", "1pt23a", " 01_Pt/023 - a. ", "1\u{2013}PT\u{a0}23A"] {
        assert_eq!(resolve(&library, text, None).as_deref(), Some("01-PT-0023A"), "{text}");
    }
    for text in
        ["", "--", "SPARE", "1-PT", "1-P T-23", "123-PT-1", "1-PT-23AB", "1+PT+23", "1-PÖ-2"]
    {
        assert_eq!(resolve(&library, text, None), None, "{text}");
    }
}

#[test]
fn two_different_results_are_no_match_unless_the_id_is_already_right() {
    let library = library(
        r#"
        class = { any = {}, base.naming = "long", line.extends = "base" }
        naming.short.elements = [{ prefix = "L-", pattern = '\d+', pad = 3 }]
        naming.long.elements = [{ prefix = "L-", pattern = '\d+', pad = 5 }]
        naming.pair.elements = [{ pattern = '\d{1,2}' }, { prefix = "-", pattern = '\d{1,2}' }]
        "#,
    );
    assert_eq!(resolve(&library, "l 7", Some(0)), None);
    assert_eq!(resolve(&library, "l 7", Some(2)).as_deref(), Some("L-00007"));
    assert_eq!(resolve(&library, "l-007", None).as_deref(), Some("L-007"));
    assert_eq!(resolve(&library, "l12345", None).as_deref(), Some("L-12345"));
    assert_eq!(resolve(&library, "123", None), None);
    assert_eq!(resolve(&library, "1234", None).as_deref(), Some("12-34"));
}

#[test]
fn a_name_fits_only_as_it_stands() {
    let library = library(&format!("class = {{ pump.naming = 'tag', other = {{}} }}\n{TAG}"));
    let fits = |id| library.fits_name(&library.classes()[0], id);
    assert!(fits("01-P-0023") && fits("01-PT-0023A"));
    assert!(!fits("1-P-0023") && !fits("01-p-0023") && !fits("01 P 0023") && !fits("01-P-0023-"));
    assert!(library.fits_name(&library.classes()[1], "anything"));
}

#[test]
fn patterns_may_hold_any_letters_and_separators() {
    let library =
        library(r#"naming.a.elements = [{ pattern = '\p{Lu}+' }, { pattern = '\.\d\b' }]"#);
    assert_eq!(resolve(&library, "öl .5", None).as_deref(), Some("ÖL.5"));
}

#[test]
fn a_template_with_countless_divisions_is_still_answered() {
    let elements = ["{ pattern = '[A-Z]+', optional = true }"; 31].join(",");
    let library = library(&format!("naming.a.elements = [{elements}, {{ pattern = '0' }}]"));
    assert_eq!(resolve(&library, &"a".repeat(120), None), None);
    assert_eq!(
        resolve(&library, &format!("{} 0", "a".repeat(40)), None),
        Some("A".repeat(40) + "0")
    );
    assert_eq!(resolve(&library, &"a".repeat(1_000_000), None), None);
}

#[test]
fn ids_are_discovered_in_free_text() {
    let text = "Trips 1-p-7/01-VA-0012A (and 01-P-0007), 2 of 3; not X-01-P-0009.";
    assert_eq!(library(TAG).discover_ids(text), ["01-P-0007", "01-VA-0012A"]);
}

/// An element: its prefix, the characters of its pattern, their most, its pad, and if it is optional.
type Element = (&'static str, &'static str, usize, usize, bool);

/// Every result, found by trying every division.
fn all_results(elements: &[Element], text: &str, so_far: &str, results: &mut BTreeSet<String>) {
    let text = text.trim_start_matches(['-', ' ']);
    let Some((&(prefix, characters, most, pad, optional), rest)) = elements.split_first() else {
        results.extend((text.is_empty() && !so_far.is_empty()).then(|| so_far.to_owned()));
        return;
    };
    if optional {
        all_results(rest, text, so_far, results);
    }
    for length in 1..=text.chars().take(most).take_while(|&it| characters.contains(it)).count() {
        let (part, after) = text.split_at(length);
        let width = if part.parse::<u32>().is_ok() { pad } else { 0 };
        all_results(rest, after, &format!("{so_far}{prefix}{part:0>width$}"), results);
    }
}

proptest! {
    #![proptest_config(Config { cases: 120, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn resolution_agrees_with_trying_every_division(
        elements in prop::collection::vec(
            (prop::sample::select(&["", "-"]), prop::sample::select(&["AB", "01", "A01"]), 1..4_usize, 0..3_usize, any::<bool>()),
            1..4,
        ),
        texts in prop::collection::vec("[aB01 -]{1,6}", 60),
    ) {
        let written = elements.iter().map(|(prefix, characters, most, pad, optional)| {
            format!("{{ prefix = '{prefix}', pattern = '[{characters}]{{1,{most}}}', pad = {pad}, optional = {optional} }},")
        });
        let library = library(&format!("class.c.naming = 't'\nnaming.t.elements = [{}]", written.collect::<String>()));
        for text in texts {
            let (capitals, mut results) = (text.trim().to_uppercase(), BTreeSet::new());
            all_results(&elements, &capitals, "", &mut results);
            let expected = if library.fits_name(&library.classes()[0], &capitals) {
                prop_assert!(results.contains(&capitals));
                Some(capitals)
            } else {
                results.pop_first().filter(|_| results.is_empty())
            };
            prop_assert_eq!(resolve(&library, &text, None), expected, "{}", text);
        }
    }
}
