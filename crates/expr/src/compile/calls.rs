//! Calls: finding the function, counting its arguments and compiling its patterns.

use std::ops::RangeInclusive;

use regather_record::text::{excerpt, nearest};

use super::{Compiler, Shape};
use crate::Function;
use crate::error::Problem;
use crate::functions::{self, Body, Builtin, Clock, PatternKind};
use crate::program::{Constant, Op};
use crate::regex::check_replacement;
use crate::syntax::{Call, Expr, Kind, OPERATOR_WORDS};

impl Compiler<'_> {
    /// Compiles a call. `receiver` is the value before the dot, whose code is there already.
    pub(super) fn call(&mut self, call: &Call, receiver: Option<Shape>) -> Shape {
        let name = &self.source[call.name.clone()];
        let added = self.environment.added(name);
        let builtin = functions::find(name).filter(|_| added.is_none());
        let is_valid = self.check(call, receiver.is_some(), added, builtin);
        if is_valid && builtin.is_some_and(|builtin| matches!(builtin.body, Body::Coalesce)) {
            return self.coalesce(receiver, &call.arguments);
        }
        let mut shapes = Vec::from_iter(receiver);
        for argument in &call.arguments {
            shapes.push(self.expression(argument));
        }
        match (added, builtin) {
            (Some(function), _) if is_valid => self.call_added(function, &shapes),
            (_, Some(builtin)) if is_valid => self.call_builtin(builtin, call, shapes),
            _ => self.code.emit(Op::List(shapes.len())),
        }
    }

    fn check(
        &mut self,
        call: &Call,
        has_receiver: bool,
        added: Option<&Function>,
        builtin: Option<&Builtin>,
    ) -> bool {
        let given = call.arguments.len() + usize::from(has_receiver);
        match added.map(Function::arity).or(builtin.map(Builtin::arity)) {
            Some(arity) if arity.contains(&given) => return true,
            Some(arity) => self.report(|compiler| compiler.miscounted(call, has_receiver, arity)),
            None => self.report(|compiler| compiler.unknown_function(call, has_receiver)),
        }
        false
    }

    fn coalesce(&mut self, receiver: Option<Shape>, arguments: &[Expr]) -> Shape {
        let mut shapes =
            Vec::from_iter(receiver.map(|shape| self.code.apply(Op::FirstSet, &[shape])));
        let mut exits = Vec::new();
        for argument in arguments {
            if !shapes.is_empty() {
                exits.push(self.code.reserve_jump());
            }
            shapes.push(self.prefixed(argument, || Op::FirstSet));
        }
        exits.into_iter().for_each(|exit| self.code.land(exit, Op::Fallback));
        self.code.fold(&shapes).unwrap_or(Shape::Any)
    }

    fn call_added(&mut self, function: &Function, arguments: &[Shape]) -> Shape {
        let first = match arguments.first().and_then(|first| self.code.value_of(*first)) {
            Some(Constant::Text(text)) => Some(text.clone()),
            _ => None,
        };
        let name = function.name().to_owned();
        if !self.usage.host_functions.contains(&name) {
            self.usage.host_functions.push(name.clone());
        }
        self.usage.calls.push((name, first));
        self.code.emit(Op::CallHost(function.clone(), arguments.len()))
    }

    fn call_builtin(
        &mut self,
        builtin: &'static Builtin,
        call: &Call,
        mut shapes: Vec<Shape>,
    ) -> Shape {
        if let (Some(kind), Some(&shape)) = (builtin.pattern, shapes.get(1)) {
            let receivers = shapes.len() - call.arguments.len();
            self.prepare(shape, kind, &call.arguments[1 - receivers]);
        }
        if matches!(builtin.name(), "replace" | "replaceOrBlank")
            && let ([_, pattern, replacement], Some(argument)) =
                (&shapes[..], call.arguments.last())
        {
            self.check_constant_replacement(*pattern, *replacement, argument);
        }
        if builtin.name() == "field"
            && let [name] = shapes[..]
            && let Some(Constant::Text(name)) = self.code.value_of(name)
        {
            self.usage.optional_fields.push(name.to_string());
        }
        let needs_clock = match builtin.clock {
            Clock::Unused => false,
            Clock::Default => shapes.is_empty(),
            Clock::Century => {
                if shapes.len() == 1 {
                    shapes.push(self.code.constant(Constant::Null));
                }
                !matches!(self.code.value_of(shapes[1]), Some(Constant::Pattern(pattern)) if !pattern.has_short_years())
            }
        };
        if needs_clock {
            shapes.push(self.code.emit(Op::Clock));
        }
        match builtin.body {
            Body::Instruction(op) => self.code.emit(op()),
            _ if needs_clock && builtin.clock == Clock::Default => {
                self.code.emit(Op::Call(&functions::CHECK_CLOCK, 1));
                self.code.emit(Op::Call(builtin, 1))
            }
            _ => self.code.apply(Op::Call(builtin, shapes.len()), &shapes),
        }
    }

    fn check_constant_replacement(&mut self, pattern: Shape, replacement: Shape, argument: &Expr) {
        if let Some(Constant::Pattern(pattern)) = self.code.value_of(pattern).cloned()
            && let Some(regex) = pattern.as_regex()
            && let Some(Constant::Text(replacement)) = self.code.value_of(replacement)
            && let Err(problem) = check_replacement(regex, replacement)
        {
            self.report(|_| Problem { span: argument.span.clone(), ..problem });
        }
    }

    /// Compiles an operand that is constant text, or a list of it, as a pattern.
    pub(super) fn prepare(&mut self, shape: Shape, kind: PatternKind, operand: &Expr) {
        let dialect = self.environment.regex_dialect;
        let Some(Err(problem)) =
            self.code.value_of(shape).map(|constant| kind.prepare(constant, dialect))
        else {
            return;
        };
        let written = &self.source[operand.span.clone()];
        let quote = written.chars().next().map_or(0, char::len_utf8);
        self.report(|_| match &operand.kind {
            Kind::Text(text)
                if written[quote..].starts_with(text.as_str()) && !problem.span.is_empty() =>
            {
                problem.moved_by(operand.span.start + quote)
            }
            _ => Problem { span: operand.span.clone(), ..problem },
        });
    }

    fn miscounted(&self, call: &Call, has_receiver: bool, arity: RangeInclusive<usize>) -> Problem {
        let name = &self.source[call.name.clone()];
        let given = call.arguments.len() + usize::from(has_receiver);
        let wanted = match arity.into_inner() {
            (0, 0) => "no arguments".to_owned(),
            (1, 1) => "1 argument".to_owned(),
            (least, usize::MAX) => format!("{least} or more arguments"),
            (least, most) if least == most => format!("{least} arguments"),
            (least, most) if least + 1 == most => format!("{least} or {most} arguments"),
            (least, most) => format!("{least} to {most} arguments"),
        };
        let signature =
            self.environment.declaration(name).map(|declaration| declaration.signature());
        let note =
            if has_receiver { "; the value before the dot is the first argument" } else { "" };
        Problem::new(format!("`{name}` takes {wanted}, not {given}"), call.name.clone())
            .with_help(format!("it is `{}`{note}", signature.unwrap_or_default()))
    }

    fn unknown_function(&self, call: &Call, has_receiver: bool) -> Problem {
        let name = excerpt(&self.source[call.name.clone()]);
        let problem = Problem::new(format!("unknown function `{name}`"), call.name.clone());
        let stem = name.to_ascii_lowercase();
        let is_bare = !has_receiver && !call.has_parentheses;
        if let Some(word) =
            OPERATOR_WORDS.iter().find(|word| **word == stem.trim_end_matches("with"))
        {
            problem.with_help(format!("`{word}` is an operator: write `a {word} b`"))
        } else if let Some(word) = nearest(&name, ["true", "false", "null"]).filter(|_| is_bare) {
            problem.with_help(format!("did you mean `{word}`?"))
        } else if is_bare
            && self
                .environment
                .nearest_function(&name)
                .is_none_or(|near| self.takes_arguments(near))
        {
            problem.with_help(format!("a field is written `@{name}`, and text `'{name}'`"))
        } else if let Some(near) = self.environment.nearest_function(&name) {
            problem.with_help(format!("did you mean `{near}`?"))
        } else {
            problem
        }
    }

    fn takes_arguments(&self, name: &str) -> bool {
        let added = self.environment.added(name).map(Function::arity);
        added
            .or_else(|| functions::find(name).map(Builtin::arity))
            .is_some_and(|arity| *arity.start() > 0)
    }
}
