//! From the syntax tree to bytecode: names are resolved, patterns compiled and constants folded.

mod calls;
mod code;
mod names;

use hashbrown::HashMap;

use self::code::{Code, Shape};
use crate::error::Problem;
use crate::functions::PatternKind;
use crate::operators::{Arithmetic, Comparison, Relation};
use crate::program::{Constant, Op, Pattern, Test};
use crate::regex::Regex;
use crate::syntax::{self, Expr, Kind, Link, Operator, Part};
use crate::template::Usage;
use crate::{CompileError, Environment, Template, TextTest};

/// Later mistakes are mostly echoes of these.
const PROBLEM_LIMIT: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Value,
    Condition,
}

pub(crate) fn compile(
    environment: &Environment,
    source: &str,
    purpose: Purpose,
) -> Result<Template, CompileError> {
    let parts =
        syntax::parse(source).map_err(|problem| CompileError::new(source, *problem, Vec::new()))?;
    let mut compiler = Compiler {
        environment,
        source,
        code: Code::new(environment.regex_dialect),
        usage: Usage::default(),
        fields: HashMap::new(),
        problems: Vec::new(),
    };
    compiler.template(parts, purpose);
    let mut problems = compiler.problems.into_iter();
    match problems.next() {
        Some(first) => Err(CompileError::new(source, first, problems.collect())),
        None => Ok(Template::new(
            source,
            compiler.code.finish(),
            compiler.usage,
            environment.regex_dialect,
        )),
    }
}

/// Each method that compiles something leaves code that pushes one value, and gives its shape.
struct Compiler<'c> {
    environment: &'c Environment,
    source: &'c str,
    code: Code,
    usage: Usage,
    /// The index of each field so far, by its name's key.
    fields: HashMap<String, usize>,
    problems: Vec<Problem>,
}

impl Compiler<'_> {
    fn report(&mut self, problem: impl FnOnce(&Self) -> Problem) {
        if self.problems.len() < PROBLEM_LIMIT {
            self.problems.push(problem(self));
        }
    }

    fn template(&mut self, mut parts: Vec<Part>, purpose: Purpose) {
        if purpose == Purpose::Condition {
            self.refuse_plain_text(&parts);
            parts.retain(|part| matches!(part, Part::Expression(_)));
        }
        let shapes = parts.iter().map(|part| match part {
            Part::Text(span) => {
                self.code.constant(Constant::Text(self.source[span.clone()].into()))
            }
            Part::Expression(expression) => self.expression(expression),
        });
        let shapes: Vec<_> = shapes.collect();
        if shapes.len() != 1 {
            self.code.apply(Op::Join(shapes.len()), &shapes);
        }
    }

    fn refuse_plain_text(&mut self, parts: &[Part]) {
        let first = parts.iter().find_map(|part| match part {
            Part::Text(span) => Some((span.start, &self.source[span.clone()]))
                .filter(|(_, text)| !text.trim().is_empty()),
            Part::Expression(_) => None,
        });
        let Some((start, text)) = first else { return };
        let span = start + text.len() - text.trim_start().len()..start + text.trim_end().len();
        let help = match parts.len() {
            1 => format!(
                "put it between the delimiters: `<< {} >>`",
                regather_record::text::excerpt(text.trim())
            ),
            _ => "put the whole condition between one `<<` and `>>`".to_owned(),
        };
        self.report(|_| {
            Problem::new("a condition is needed here, but this is plain text", span).with_help(help)
        });
    }

    fn expression(&mut self, expression: &Expr) -> Shape {
        match &expression.kind {
            Kind::Chain(first, links) => self.chain(first, links),
            Kind::Call(call) => self.call(call, None),
            Kind::List(items) => self.list(items),
            Kind::If(branches, otherwise) => self.choice(branches, otherwise.as_deref()),
            Kind::Not(operand) => self.prefixed(operand, || Op::Not),
            Kind::Negate(operand) => self.prefixed(operand, || Op::Negate),
            _ => self.leaf(expression),
        }
    }

    fn leaf(&mut self, expression: &Expr) -> Shape {
        let constant = match &expression.kind {
            Kind::Field(name) => return self.field(name),
            Kind::Variable(name) => return self.variable(name, expression.span.clone()),
            Kind::Bool(flag) => Constant::Bool(*flag),
            Kind::Number(number) => Constant::Number(*number),
            Kind::Text(text) => Constant::Text(text.as_str().into()),
            Kind::Regex { pattern, flags } => {
                match Regex::new(pattern, flags, self.environment.regex_dialect) {
                    Ok(regex) => Constant::Pattern(Pattern::Regex(regex).into()),
                    Err(problem) => {
                        self.report(|_| problem.moved_by(expression.span.start + 1));
                        Constant::Null
                    }
                }
            }
            _ => Constant::Null,
        };
        self.code.constant(constant)
    }

    fn prefixed(&mut self, operand: &Expr, op: fn() -> Op) -> Shape {
        let shape = self.expression(operand);
        self.code.apply(op(), &[shape])
    }

    fn list(&mut self, items: &[Expr]) -> Shape {
        let mut shapes = Vec::new();
        for item in items {
            shapes.push(self.expression(item));
        }
        self.code.list(&shapes)
    }

    fn choice(&mut self, branches: &[(Box<Expr>, Box<Expr>)], otherwise: Option<&Expr>) -> Shape {
        let (mut exits, mut shapes) = (Vec::new(), Vec::new());
        for (condition, result) in branches {
            shapes.push(self.expression(condition));
            let test = self.code.reserve_jump();
            shapes.push(self.expression(result));
            exits.push(self.code.reserve_jump());
            self.code.land(test, Op::JumpUnless);
        }
        shapes.push(match otherwise {
            Some(result) => self.expression(result),
            None => self.code.constant(Constant::Null),
        });
        exits.into_iter().for_each(|exit| self.code.land(exit, Op::Jump));
        self.code.fold(&shapes).unwrap_or(Shape::Any)
    }

    fn chain(&mut self, first: &Expr, links: &[Link]) -> Shape {
        let mut shape = self.expression(first);
        let legacy_plus = self.environment.legacy_plus;
        let joins = |link: &Link| match link {
            Link::Binary(Operator::Arithmetic(Arithmetic::Add), _) => legacy_plus,
            link => matches!(link, Link::Binary(Operator::Join, _)),
        };
        // A run of joins is one instruction, so that no text is copied twice.
        for run in links.chunk_by(|left, right| joins(left) && joins(right)) {
            shape = match &run[0] {
                link if joins(link) => self.join(shape, run),
                Link::Binary(operator, right) => self.binary(shape, *operator, right),
                Link::Method(call) => self.call(call, Some(shape)),
                Link::Index(position) => self.index(shape, position),
            };
        }
        shape
    }

    fn join(&mut self, first: Shape, links: &[Link]) -> Shape {
        let mut shapes = vec![first];
        for link in links {
            if let Link::Binary(_, part) = link {
                shapes.push(self.expression(part));
            }
        }
        self.code.apply(Op::Join(shapes.len()), &shapes)
    }

    fn index(&mut self, list: Shape, position: &Expr) -> Shape {
        let position = self.expression(position);
        self.code.apply(Op::Index, &[list, position])
    }

    fn binary(&mut self, left: Shape, operator: Operator, right: &Expr) -> Shape {
        let is_lazy = matches!(operator, Operator::And | Operator::Or | Operator::Fallback);
        let jump = is_lazy.then(|| self.code.reserve_jump());
        let shape = self.expression(right);
        match jump {
            Some(jump) => self.end_lazy(operator, jump, [left, shape]),
            None => self.end_eager(operator, [left, shape], right),
        }
    }

    fn end_lazy(&mut self, operator: Operator, jump: usize, shapes: [Shape; 2]) -> Shape {
        if operator == Operator::Fallback {
            self.code.land(jump, Op::Fallback);
            return self.code.fold(&shapes).unwrap_or(Shape::Any);
        }
        if shapes[1] != Shape::Flag {
            self.code.apply(Op::Truth, &shapes[1..]);
        }
        self.code.land(jump, if operator == Operator::And { Op::And } else { Op::Or });
        self.code.fold(&shapes).unwrap_or(Shape::Flag)
    }

    fn end_eager(&mut self, operator: Operator, shapes: [Shape; 2], right: &Expr) -> Shape {
        match operator {
            Operator::Arithmetic(operator) => self.code.apply(Op::Arithmetic(operator), &shapes),
            Operator::Compare(comparison) => {
                if comparison.relation == Relation::Matches {
                    self.prepare(shapes[1], PatternKind::Regex, right);
                }
                self.compare(comparison, shapes)
            }
            _ => self.code.apply(Op::Join(2), &shapes),
        }
    }

    fn compare(&mut self, comparison: Comparison, [left, right]: [Shape; 2]) -> Shape {
        let quick = self.code.value_of(right).and_then(|right| TextTest::new(comparison, right));
        match quick.and_then(|of_text| Some((of_text, self.code.pop_constant()?))) {
            Some((of_text, right)) => {
                self.code.apply(Op::Test(Box::new(Test { of_text, comparison, right })), &[left])
            }
            None => self.code.apply(Op::Compare(comparison), &[left, right]),
        }
    }
}
