//! Using the crate as a host does.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::Arc;

use regather_expr::{Decimal, Environment, Function, Inputs, Scratch, Template, Value, Variable};
use regather_record::{Batch, Cell, Place};

fn compile(template: &str) -> Template {
    Environment::default().compile(template).unwrap()
}

fn outcome(environment: &Environment, template: &str) -> String {
    let bound = environment.compile(template).unwrap().bind(&Arc::default());
    let value = bound.eval(&[""; 0], &mut Scratch::default());
    value.map_or_else(|error| error.to_string(), |value| value.to_literal())
}

#[test]
fn closures_take_and_give_plain_types() {
    let mut environment = Environment::default();
    environment
        .add_function(Function::new("words", |text: &str| {
            text.split(' ').map(str::to_owned).collect::<Vec<_>>()
        }))
        .add_function(Function::new("greet", |name: Option<&str>| {
            format!("hi {}", name.unwrap_or("you"))
        }))
        .add_function(Function::new("scale", |number: Decimal, by: i64, on: bool| {
            on.then(|| number * Decimal::from(by))
        }))
        .add_function(Function::new("hex", |text: &str| i64::from_str_radix(text, 16)))
        .add_function(Function::new("echo", |value: Value| value.into_owned()))
        .add_function(Function::new("trim", || "mine"));
    for (template, expected) in [
        ("<< 'a b'.WORDS[2] >>", "'b'"),
        (
            "<< [null.words, greet, null.greet, 1.50.greet] >>",
            "[null, 'hi you', 'hi you', 'hi 1.5']",
        ),
        ("<< ['1.5'.scale(2, 'yes'), 1.scale(2, 0), ''.scale(2, true)] >>", "[3, null, null]"),
        ("<< 'x'.scale(2, true) >>", "scale: `x` is not a number"),
        ("<< 1.scale(1e20, true) >>", "scale: `100000000000000000000` is too large"),
        ("<< 'ff'.hex >>", "255"),
        ("<< 'z'.hex >>", "hex: invalid digit found in string"),
        ("<< [1, ['a']].echo >>", "[1, ['a']]"),
        ("<< trim >>", "'mine'"),
    ] {
        assert_eq!(outcome(&environment, template), expected, "{template}");
    }
    let error = environment.compile("<< greet(1, 2) >>").unwrap_err();
    assert_eq!(error.to_string(), "`greet` takes 0 or 1 arguments, not 2 (it is `greet(text?)`)");
}

#[test]
fn a_template_tells_what_it_uses() {
    let mut environment = Environment::default();
    environment.allow(Variable::ThisId).allow(Variable::AttrName);
    environment.add_function(Function::new("lookup", |table: &str, _: &str| table.to_owned()));
    let template = environment
        .compile("<< LOOKUP('a' & 'b', @[Tag  No]) & @x.lookup(@[tag no]) & $[THIS.ID] >>")
        .unwrap();
    assert_eq!(template.fields(), ["Tag  No", "x"]);
    assert_eq!(template.functions(), ["lookup"]);
    assert_eq!(template.calls("lookup"), [Some("ab"), None]);
    assert!(template.uses(Variable::ThisId) && !template.uses(Variable::AttrName));
    assert!(!template.uses_clock() && !template.uses_whole_row() && template.constant().is_none());
    let bound = template.bind(&Arc::new(["X"].into_iter().collect()));
    assert_eq!(bound.missing_fields().collect::<Vec<_>>(), ["Tag  No"]);

    assert!(compile("<< field('a') >>").uses_whole_row());
    assert!(
        compile("<< dateStamp >>").uses_clock() && compile("<< @a.toIsoDate('yy') >>").uses_clock()
    );
    assert!(!compile("<< @a.dateStamp & @a.toIsoDate('yyyy') >>").uses_clock());
    assert_eq!(compile("").constant(), Some(&Value::from("")));
}

#[test]
fn the_time_is_never_made_up() {
    let environment = Environment::default();
    assert_eq!(outcome(&environment, "<< '1 Jan 1999'.toIsoDate >>"), "'1999-01-01'");
    for template in ["<< now >>", "<< timeStamp >>", "<< '1 Jan 99'.toIsoDate >>"] {
        assert!(outcome(&environment, template).ends_with("have no clock"), "{template}");
    }
}

#[test]
fn the_legacy_plus_joins() {
    let mut environment = Environment::default();
    environment.legacy_plus(true);
    assert_eq!(outcome(&environment, "<< 1 + 2 * 3 + null + 4.add(1) >>"), "'165'");
}

#[test]
fn white_space_around_a_condition_is_not_text() {
    let condition = Environment::default().compile_condition("\n  << 1 = 2 >>\n").unwrap();
    assert_eq!(condition.constant(), Some(&Value::Bool(false)));
}

#[test]
fn mistakes_keep_their_places() {
    let error = Environment::default().compile("<< $a & nope(1) >>").unwrap_err();
    let mistakes = error.into_mistakes(&Place::new(["id_expression"])).0;
    assert_eq!(
        mistakes.iter().map(|mistake| mistake.span.clone()).collect::<Vec<_>>(),
        [Some(3..5), Some(8..12)]
    );
}

#[test]
fn parts_of_the_input_are_borrowed() {
    struct Measured(&'static str);
    impl Inputs<'static> for Measured {
        fn field(&self, _: usize) -> Cell<'static> {
            Cell::Absent
        }
        fn variable(&self, _: Variable) -> Value<'static> {
            self.0.into()
        }
    }
    fn unit(template: &str) -> bool {
        let template = Environment::default().allow(Variable::AttrValue).compile(template).unwrap();
        let bound = template.bind(&Arc::default());
        let value = bound.eval(&Measured("12.5 bar"), &mut Scratch::default());
        matches!(value, Ok(Value::Text(Cow::Borrowed("bar"))))
    }
    assert!(unit(r"<< $[attr.value].replaceOrBlank(/^([0-9.]+)\s*(.*)$/, '$2') >>"));
    assert!(unit("<< $[attr.value].after('5').trim >>"));
}

#[test]
fn threads_share_a_template_over_a_batch() {
    let mut batch = Batch::new(["Qty"].into_iter().collect());
    for (record, quantity) in (1..).zip(["2", "x", ""]) {
        batch.push_row(record + 1, record, [Cell::Text(quantity)]);
    }
    let template = Environment::default()
        .allow(Variable::ThisIndex)
        .compile("<< @Qty * 2 + $[this.index] >>")
        .unwrap();
    let bound = template.bind(&batch.columns);
    let check = || {
        let mut scratch = Scratch::default();
        let values: Vec<_> = bound.eval_batch(&batch, &mut scratch).map(Result::ok).collect();
        assert_eq!(values, [Some(5.into()), None, Some(Value::Null)]);
        let passes: Vec<_> = bound.test_batch(&batch, &mut scratch).map(Result::ok).collect();
        assert_eq!(passes, [Some(true), None, Some(false)]);
    };
    std::thread::scope(|scope| {
        [scope.spawn(check), scope.spawn(check)].map(|thread| thread.join().unwrap())
    });
}

#[test]
fn values_are_ordered_and_serialized_without_loss() {
    let ascending: [Value; 5] = [Value::Null, "9".into(), 10.into(), "a".into(), "B".into()];
    assert!(ascending.is_sorted_by(|left, right| Value::order(left, right) == Ordering::Less));
    let template = compile("<< [1.50, 2.0, 9007199254740993, 1 / 3, null, 'a', true] >>");
    assert_eq!(
        serde_json::to_string(&template.constant()).unwrap(),
        r#"[1.5,2,9007199254740993,"0.3333333333333333333333333333",null,"a",true]"#
    );
}
