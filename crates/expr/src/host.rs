//! Functions that a host adds as plain closures.

use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use regather_record::pattern::Moment;
use rust_decimal::Decimal;

use crate::context::Context;
use crate::datum::Datum;
use crate::error::{EvalError, Evaluated};
use crate::{Declaration, Example, Value};

type Body = dyn for<'s> Fn(&mut Arguments<'_, 's>) -> Evaluated<Value<'static>> + Send + Sync;

/// A function for templates to call, made from a closure of up to five [`Argument`]s that gives an
/// [`Outcome`]. It must give the same result whenever it is given the same arguments.
///
/// ```
/// use regather_expr::{Decimal, Environment, Function};
///
/// let mut environment = Environment::default();
/// environment.add_function(
///     Function::new("gross", |net: Decimal, percent: Option<Decimal>| {
///         net + net * percent.unwrap_or(20.into()) / Decimal::ONE_HUNDRED
///     })
///     .describe("net, percent?", "The price with tax.")
///     .example("10.gross", "12"),
/// );
/// assert!(environment.compile("<< @Price.gross(5) >>").is_ok());
/// assert!(environment.compile("<< gross() >>").is_err());
/// ```
#[derive(Clone)]
pub struct Function(Arc<Definition>);

#[derive(Clone)]
struct Definition {
    declaration: Declaration,
    arity: RangeInclusive<usize>,
    body: Arc<Body>,
}

impl Function {
    /// A function of this name. Trailing `Option` arguments may be left out of a call.
    pub fn new<Signature, F: Callable<Signature>>(name: impl Into<String>, closure: F) -> Function {
        let least =
            F::PARAMETERS.iter().rposition(|(_, optional)| !optional).map_or(0, |last| last + 1);
        let parameters = F::PARAMETERS.iter().enumerate();
        let parameters: Vec<_> = parameters
            .map(|(at, (kind, _))| format!("{kind}{}", if at < least { "" } else { "?" }))
            .collect();
        let declaration = Declaration {
            name: name.into(),
            family: "Added".to_owned(),
            parameters: parameters.join(", "),
            ..Declaration::default()
        };
        let body: Arc<Body> = Arc::new(move |arguments| closure.call(arguments));
        Function(Arc::new(Definition { declaration, arity: least..=parameters.len(), body }))
    }

    fn with(mut self, change: impl FnOnce(&mut Definition)) -> Function {
        change(Arc::make_mut(&mut self.0));
        self
    }

    /// Sets the version, which the host changes whenever the function's results would.
    pub fn version(self, version: impl Into<String>) -> Function {
        self.with(|function| function.declaration.version = version.into())
    }

    /// Names the parameters, as in `"text, count?"`, and says what the function gives.
    pub fn describe(self, parameters: impl Into<String>, summary: impl Into<String>) -> Function {
        self.with(|function| {
            function.declaration.parameters = parameters.into();
            function.declaration.summary = summary.into();
        })
    }

    /// Sets the heading that the reference lists it under.
    pub fn family(self, family: impl Into<String>) -> Function {
        self.with(|function| function.declaration.family = family.into())
    }

    /// Adds an [`Example`] to the reference.
    pub fn example(self, expression: impl Into<String>, result: impl Into<String>) -> Function {
        let example = Example { expression: expression.into(), result: result.into() };
        self.with(|function| function.declaration.examples.push(example))
    }

    /// The name that templates call it by.
    pub fn name(&self) -> &str {
        &self.0.declaration.name
    }

    /// Its version, and what the reference says of it.
    pub fn declaration(&self) -> &Declaration {
        &self.0.declaration
    }

    pub(crate) fn arity(&self) -> RangeInclusive<usize> {
        self.0.arity.clone()
    }

    pub(crate) fn call<'s>(
        &self,
        context: &mut Context<'s>,
        data: &[Datum<'s>],
    ) -> Evaluated<Datum<'s>> {
        let result = (self.0.body)(&mut Arguments { context, data: data.iter() });
        result.and_then(|value| context.value(value)).map_err(|error| error.within(self.name()))
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Declaration { name, version, .. } = self.declaration();
        formatter.debug_tuple("Function").field(name).field(version).finish()
    }
}

/// The arguments of one call that have not been taken yet. No other crate can name this type,
/// which seals the traits that mention it.
#[expect(missing_debug_implementations, reason = "it cannot be reached from outside")]
pub struct Arguments<'c, 's> {
    context: &'c mut Context<'s>,
    data: std::slice::Iter<'c, Datum<'s>>,
}

impl<'s> Arguments<'_, 's> {
    fn next(&mut self) -> Datum<'s> {
        self.data.next().copied().unwrap_or(Datum::Null)
    }
}

/// A type that a closure can take: `&str`, `String`, [`Decimal`], `i64`, `bool`, [`Moment`],
/// [`Value`], or an `Option` of one.
///
/// When null is given for text, or an unset value for a number or date, the closure is not called
/// and the result is null. An `Option` receives `None` instead.
pub trait Argument {
    #[doc(hidden)]
    type Taken<'s>;
    #[doc(hidden)]
    const KIND: &'static str;
    #[doc(hidden)]
    const OPTIONAL: bool = false;
    #[doc(hidden)]
    fn take<'s>(arguments: &mut Arguments<'_, 's>) -> Evaluated<Option<Self::Taken<'s>>>;
}

macro_rules! arguments {
    ($($type:ty => $taken:ty, $kind:literal, |$arguments:ident| $take:expr;)*) => {$(
        impl Argument for $type {
            type Taken<'s> = $taken;
            const KIND: &'static str = $kind;

            fn take<'s>($arguments: &mut Arguments<'_, 's>) -> Evaluated<Option<$taken>> {
                $take
            }
        }
    )*};
}

arguments! {
    &str => &'s str, "text", |arguments| match arguments.next() {
        Datum::Null => Ok(None),
        datum => arguments.context.text(&datum).map(Some),
    };
    String => String, "text", |arguments| Ok(<&str>::take(arguments)?.map(str::to_owned));
    Decimal => Decimal, "number", |arguments| arguments.next().number();
    i64 => i64, "number", |arguments| {
        let datum = arguments.next();
        let whole = datum.whole()?;
        if whole.map(Decimal::from) != datum.number()? {
            return Err(EvalError::new(format_args!("{} is too large", datum.quoted())));
        }
        Ok(whole)
    };
    bool => bool, "condition", |arguments| Ok(Some(arguments.next().is_true()));
    Moment => Moment, "date", |arguments| crate::functions::moment(arguments.next());
    Value<'_> => Value<'s>, "value", |arguments| Ok(Some(arguments.next().to_value()));
}

impl<T: Argument> Argument for Option<T> {
    type Taken<'s> = Option<T::Taken<'s>>;
    const KIND: &'static str = T::KIND;
    const OPTIONAL: bool = true;

    fn take<'s>(arguments: &mut Arguments<'_, 's>) -> Evaluated<Option<Self::Taken<'s>>> {
        let is_given = !matches!(arguments.data.as_slice(), [] | [Datum::Null, ..]);
        Ok(Some(T::take(arguments)?.filter(|_| is_given)))
    }
}

/// A type that a closure can give: whatever converts into a [`Value`], such as `String`,
/// `Option<Decimal>` or `Vec<String>`, or a `Result` of that, whose error fails the row.
pub trait Outcome {
    #[doc(hidden)]
    fn into_result(self) -> Evaluated<Value<'static>>;
}

impl<T: Into<Value<'static>>> Outcome for T {
    fn into_result(self) -> Evaluated<Value<'static>> {
        Ok(self.into())
    }
}

impl<T: Into<Value<'static>>, E: fmt::Display> Outcome for Result<T, E> {
    fn into_result(self) -> Evaluated<Value<'static>> {
        self.map(Into::into).map_err(EvalError::new)
    }
}

/// A closure that can be a [`Function`]. `Signature` is inferred.
pub trait Callable<Signature>: Send + Sync + 'static {
    /// Each parameter's kind, and whether it is optional.
    #[doc(hidden)]
    const PARAMETERS: &'static [(&'static str, bool)];
    #[doc(hidden)]
    fn call(&self, arguments: &mut Arguments<'_, '_>) -> Evaluated<Value<'static>>;
}

macro_rules! callable {
    ($($type:ident $value:ident),*) => {
        // The first bound lets the argument types be inferred; the second lets them borrow.
        impl<F, R: Outcome, $($type: Argument),*> Callable<(R, $($type,)*)> for F
        where
            F: Fn($($type),*) -> R + for<'s> Fn($($type::Taken<'s>),*) -> R + Send + Sync + 'static,
        {
            const PARAMETERS: &'static [(&'static str, bool)] = &[$(($type::KIND, $type::OPTIONAL)),*];

            fn call(&self, _arguments: &mut Arguments<'_, '_>) -> Evaluated<Value<'static>> {
                fn invoke<R, $($type),*>(closure: impl Fn($($type),*) -> R, $($value: $type),*) -> R {
                    closure($($value),*)
                }
                $(let Some($value) = $type::take(_arguments)? else { return Ok(Value::Null) };)*
                invoke::<R, $($type::Taken<'_>),*>(self, $($value),*).into_result()
            }
        }
    };
}

callable!();
callable!(A a);
callable!(A a, B b);
callable!(A a, B b, C c);
callable!(A a, B b, C c, D d);
callable!(A a, B b, C c, D d, E e);
