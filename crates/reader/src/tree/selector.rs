//! Record selectors: one small path language, written in the style of XPath, JSON Pointer or
//! JSONPath, and matched a step at a time while the document streams past.

/// A set of steps is one machine word, with a bit to spare for "all steps taken".
const MOST_STEPS: usize = 63;

/// Why a text is not a record selector.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum SelectorError {
    #[error("the selector has a step without a name")]
    EmptyStep,
    #[error("the selector has more than {MOST_STEPS} steps")]
    TooLong,
    #[error(
        "the selector cannot be read from `{0}` on; write a path such as `/plant/tags/tag`, \
         `//item[@kind='pump']` or `$.data.items[*]`"
    )]
    Unsupported(String),
}

/// A parsed `record_selector`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Selector {
    steps: Vec<Step>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Step {
    /// Whether any number of levels may lie between this step and the one before.
    deep: bool,
    /// `None` takes any name. An array element's name is its index.
    name: Option<String>,
    /// Attributes that must be there, some with a given value.
    conditions: Vec<(String, Option<String>)>,
}

/// The steps that may be taken next from some place in a document.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Progress(u64);

impl Progress {
    pub(super) const START: Progress = Progress(1);
    pub(super) const NONE: Progress = Progress(0);
}

impl Selector {
    pub(crate) fn parse(text: &str) -> Result<Selector, SelectorError> {
        let text = text.trim();
        let steps = match text.strip_prefix('$') {
            Some(rest) => dotted_steps(rest)?,
            None if text == "/" => Vec::new(),
            None if text.starts_with('/') => slashed_steps(text)?,
            None => slashed_steps(&format!("//{text}"))?,
        };
        if steps.len() > MOST_STEPS { Err(SelectorError::TooLong) } else { Ok(Selector { steps }) }
    }

    /// The path through exactly these names, where `None` is any name.
    pub(super) fn through<'a>(names: impl IntoIterator<Item = Option<&'a str>>) -> Selector {
        let step = |name: Option<&str>| Step { name: name.map(str::to_owned), ..Step::default() };
        Selector { steps: names.into_iter().take(MOST_STEPS).map(step).collect() }
    }

    /// Whatever has this name, at any depth.
    pub(super) fn anywhere(name: &str) -> Selector {
        Selector {
            steps: vec![Step { deep: true, name: Some(name.to_owned()), ..Step::default() }],
        }
    }

    /// The same path without namespace prefixes.
    pub(super) fn without_prefixes(mut self) -> Selector {
        for step in &mut self.steps {
            let attributes = step.conditions.iter_mut().map(|(name, _)| name);
            for name in step.name.iter_mut().chain(attributes) {
                *name = local_name(name).to_owned();
            }
        }
        self
    }

    /// Moves down to a child. `has_attribute` says whether it has an attribute, with this value.
    #[inline]
    pub(super) fn enter(
        &self,
        from: Progress,
        name: &str,
        mut has_attribute: impl FnMut(&str, Option<&str>) -> bool,
    ) -> Progress {
        let mut next = 0;
        for (index, step) in self.steps.iter().enumerate() {
            if from.0 >> index & 1 == 0 {
                continue;
            }
            let fits = step.name.as_ref().is_none_or(|wanted| wanted == name)
                && step.conditions.iter().all(|(key, value)| has_attribute(key, value.as_deref()));
            next |= (u64::from(step.deep) | u64::from(fits) << 1) << index;
        }
        Progress(next)
    }

    /// Whether every step has been taken.
    #[inline]
    pub(super) fn selects(&self, progress: Progress) -> bool {
        progress.0 >> self.steps.len() & 1 == 1
    }

    /// Whether the last step takes any name, as `[*]` does.
    pub(super) fn ends_with_any(&self) -> bool {
        self.steps.last().is_some_and(|step| step.name.is_none())
    }

    /// Whether some step could name an array element by its index.
    pub(super) fn has_index(&self) -> bool {
        self.steps.iter().flat_map(|step| &step.name).any(|name| name.parse::<u64>().is_ok())
    }
}

/// An XML name without its namespace prefix.
#[inline]
pub(crate) fn local_name(name: &str) -> &str {
    name.bytes().position(|byte| byte == b':').map_or(name, |colon| &name[colon + 1..])
}

fn named(name: &str) -> Result<Option<String>, SelectorError> {
    match name {
        "" => Err(SelectorError::EmptyStep),
        "*" => Ok(None),
        _ => Ok(Some(name.to_owned())),
    }
}

/// Splits a quoted text from what follows it.
fn quoted(text: &str) -> Option<(&str, &str)> {
    let quote = text.chars().next().filter(|quote| matches!(quote, '\'' | '"'))?;
    text[1..].split_once(quote)
}

/// Reads `/a/b`, `//b` and `/a/b[@kind='x']`.
fn slashed_steps(mut rest: &str) -> Result<Vec<Step>, SelectorError> {
    let mut steps = Vec::new();
    while !rest.is_empty() && rest != "/" {
        let unsupported = |rest: &str| SelectorError::Unsupported(rest.to_owned());
        let deep = rest.starts_with("//");
        rest = rest.strip_prefix(if deep { "//" } else { "/" }).ok_or_else(|| unsupported(rest))?;
        let (name, after) = rest.split_at(rest.find(['/', '[']).unwrap_or(rest.len()));
        let name = named(&name.replace("~1", "/").replace("~0", "~"))?;
        let mut conditions = Vec::new();
        rest = after;
        while rest.starts_with('[') {
            let (name, value, after) = condition(rest).ok_or_else(|| unsupported(rest))?;
            conditions.push((name.to_owned(), value.map(str::to_owned)));
            rest = after;
        }
        steps.push(Step { deep, name, conditions });
    }
    Ok(steps)
}

/// Splits `[@name]` or `[@name='value']` from what follows it.
fn condition(text: &str) -> Option<(&str, Option<&str>, &str)> {
    let text = text[1..].trim_start().strip_prefix('@')?;
    let is_in_name = |letter: char| letter.is_alphanumeric() || "_-.:".contains(letter);
    let (name, rest) = text.split_at(text.find(|letter| !is_in_name(letter))?);
    let (value, rest) = match rest.trim_start().strip_prefix('=') {
        Some(rest) => quoted(rest.trim_start()).map(|(value, rest)| (Some(value), rest))?,
        None => (None, rest),
    };
    Some((name, value, rest.trim_start().strip_prefix(']')?))
}

/// Reads what follows `$`: `.a`, `..a`, `.*`, `[*]`, `[0]` and `['a b']`.
fn dotted_steps(mut rest: &str) -> Result<Vec<Step>, SelectorError> {
    let mut steps = Vec::new();
    while !rest.is_empty() {
        let unsupported = || SelectorError::Unsupported(rest.to_owned());
        let deep = rest.starts_with("..");
        let undotted = rest.strip_prefix(if deep { ".." } else { "." });
        let (name, after) = match undotted {
            Some(text) if !text.starts_with('[') => {
                let (name, after) = text.split_at(text.find(['.', '[']).unwrap_or(text.len()));
                (named(name)?, after)
            }
            _ => bracketed(undotted.unwrap_or(rest)).ok_or_else(unsupported)?,
        };
        steps.push(Step { deep, name, conditions: Vec::new() });
        rest = after;
    }
    Ok(steps)
}

fn bracketed(text: &str) -> Option<(Option<String>, &str)> {
    let text = text.strip_prefix('[')?.trim_start();
    if let Some((name, rest)) = quoted(text) {
        return Some((Some(name.to_owned()), rest.trim_start().strip_prefix(']')?));
    }
    let (inside, rest) = text.split_once(']')?;
    match inside.trim() {
        "*" => Some((None, rest)),
        index => Some((Some(index.parse::<u64>().ok()?.to_string()), rest)),
    }
}
