//! Each engine, with its expression compiled and its rows put in its own form beforehand.

use std::hint::black_box;
use std::sync::Arc;

use regex::Regex;

use crate::cases::{Case, Input, QUANTITY, Rows};

/// Evaluates every row. With somewhere to put them, it also gives the results as text.
pub type Run<'a> = &'a mut dyn FnMut(Option<&mut Vec<String>>);

/// Sets an engine up and lends its [`Run`].
pub type Engine = fn(&Case, &Rows, &mut dyn FnMut(Run));

pub const ENGINES: [(&str, Engine); 5] = [
    ("regather", regather),
    ("rhai-grain", rhai_grain),
    ("rhai-tree", rhai_tree),
    ("cel", cel),
    ("zen", zen),
];

#[inline]
fn keep<T>(results: &mut Option<&mut Vec<String>>, value: T, show: impl Fn(&T) -> String) {
    match results {
        Some(results) => results.push(show(&value)),
        None => _ = black_box(&value),
    }
}

fn regather(case: &Case, rows: &Rows, lend: &mut dyn FnMut(Run)) {
    let mut batch = regather_record::Batch::new(case.fields.iter().copied().collect());
    for row in rows {
        let texts: Vec<_> = row.iter().map(Input::to_text).collect();
        batch.push_row(0, 0, texts.iter().map(|text| text.as_str().into()));
    }
    let template = regather_expr::Environment::default().compile(case.regather).unwrap();
    let bound = template.bind(&batch.columns);
    let mut scratch = regather_expr::Scratch::default();
    lend(&mut |mut results| {
        for row in batch.iter() {
            keep(&mut results, bound.eval_in(&row, &mut scratch).unwrap(), ToString::to_string);
        }
    });
}

fn rhai_setup(case: &Case, rows: &Rows) -> (rhai::Engine, rhai::AST, Vec<rhai::Scope<'static>>) {
    let mut engine = rhai::Engine::new();
    let regex = Regex::new(QUANTITY).unwrap();
    engine.register_fn("quantity", move |text: &str, replacement: &str| {
        rhai::ImmutableString::from(&*regex.replace(text, replacement))
    });
    // Rhai's literals are floats, so the decimal ones are folded in as constants.
    let mut constants = rhai::Scope::new();
    constants.push_constant("HANDLING", regather_expr::Decimal::new(125, 1));
    constants.push_constant("TAX", regather_expr::Decimal::new(12, 1));
    let tree = engine.compile_with_scope(&constants, case.rhai).unwrap();
    let scope = |row: &Vec<Input>| {
        let mut scope = rhai::Scope::new();
        for (&field, input) in case.fields.iter().zip(row) {
            match input.clone() {
                Input::Text(text) => scope.push(field, text),
                Input::Whole(number) => scope.push(field, number),
                Input::Number(number) => scope.push(field, number),
            };
        }
        scope
    };
    (engine, tree, rows.iter().map(scope).collect())
}

fn rhai_grain(case: &Case, rows: &Rows, lend: &mut dyn FnMut(Run)) {
    let (engine, tree, mut scopes) = rhai_setup(case, rows);
    let program = rhai::grain::Compiler::new().compile(&tree);
    let mut machine = rhai::grain::Vm::new(&engine);
    lend(&mut |mut results| {
        for scope in &mut scopes {
            keep(
                &mut results,
                machine.eval_with_scope(scope, &program).unwrap(),
                ToString::to_string,
            );
            scope.rewind(case.fields.len());
        }
    });
}

fn rhai_tree(case: &Case, rows: &Rows, lend: &mut dyn FnMut(Run)) {
    let (engine, tree, mut scopes) = rhai_setup(case, rows);
    lend(&mut |mut results| {
        for scope in &mut scopes {
            let value: rhai::Dynamic = engine.eval_ast_with_scope(scope, &tree).unwrap();
            keep(&mut results, value, ToString::to_string);
            scope.rewind(case.fields.len());
        }
    });
}

/// CEL has no decimals, so its arithmetic is on floats.
fn cel(case: &Case, rows: &Rows, lend: &mut dyn FnMut(Run)) {
    let mut environment = cel::Env::stdlib();
    environment.add_extension(cel::extensions::strings).unwrap();
    let program = environment.compile(case.cel).unwrap();
    let mut root = cel::Context::with_env(Arc::new(environment));
    let regex = Regex::new(QUANTITY).unwrap();
    let quantity = move |text: Arc<String>, replacement: Arc<String>| {
        regex.replace(&text, replacement.as_str()).into_owned()
    };
    root.add_function("quantity", quantity).unwrap();
    let context = |row: &Vec<Input>| {
        let mut context = root.new_inner_scope();
        for (&field, input) in case.fields.iter().zip(row) {
            match input.clone() {
                Input::Text(text) => context.add_variable_from_value(field, text),
                Input::Whole(number) => context.add_variable_from_value(field, number),
                Input::Number(number) => context.add_variable_from_value(field, number.as_f64()),
            }
        }
        context
    };
    let contexts: Vec<_> = rows.iter().map(context).collect();
    let show = |value: &cel::Value| match value {
        cel::Value::Bool(flag) => flag.to_string(),
        cel::Value::Float(number) => number.to_string(),
        cel::Value::String(text) => text.to_string(),
        other => format!("{other:?}"),
    };
    lend(&mut |mut results| {
        contexts
            .iter()
            .for_each(|context| keep(&mut results, program.execute(context).unwrap(), show));
    });
}

fn zen(case: &Case, rows: &Rows, lend: &mut dyn FnMut(Run)) {
    use zen_expression::{Scope, Variable};
    let expression = zen_expression::compile_expression(case.zen).unwrap();
    let scope = |row: &Vec<Input>| {
        let mut scope = Scope::default();
        for (&field, input) in case.fields.iter().zip(row) {
            let value = match input.clone() {
                Input::Text(text) => Variable::String(text.into()),
                Input::Whole(number) => Variable::Number(number.into()),
                Input::Number(number) => Variable::Number(number),
            };
            scope.set_local(field.into(), value);
        }
        scope
    };
    let scopes: Vec<_> = rows.iter().map(scope).collect();
    let mut machine = zen_expression::vm::VM::new();
    let show = |value: &Variable| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    lend(&mut |mut results| {
        for scope in &scopes {
            keep(&mut results, expression.evaluate_with_scope(scope, &mut machine).unwrap(), show);
        }
    });
}
