//! The targets of an association: splitting a value, and each target's context and spelling.

use regather_record::{Code, Semantics, text};

use super::interpreter::{Subject, Withheld};
use super::layout::{Links, Target};
use super::white_space::{keep, tidy};
use super::{ColumnPlan, Interpreter, Opened, Resolver};
use crate::Resolve;
use crate::journal::Topic;
use crate::key::split_target;

const UNRESOLVED: Topic<'_> = Topic::warning(
    Code::UnresolvedId,
    "the target `{0}` fits no naming template, so it was left out; `resolve_references = \"try\"` would keep it",
);

impl<'a> Interpreter<'a, '_> {
    /// Hands each target of an association column to `found`.
    #[inline(always)]
    pub(crate) fn targets(
        &mut self,
        opened: &Opened<'a>,
        column: &'a ColumnPlan,
        mut found: impl FnMut(&'a str),
    ) {
        let Target::Association(links) = &column.target else { return };
        let (Some(raw), None, true) =
            (self.text(opened, column.cell), &column.steps, links.are_plain(opened))
        else {
            return self.refined_targets(opened, column, links, &mut found);
        };
        let value = tidy(raw, column.white_space, opened.is_calm, self.arena);
        if value.is_empty() || column.ignores(value) {
            return;
        }
        // Most cells are one target that stands as it is written.
        if value.bytes().fold(false, |any, byte| any | links.marks[usize::from(byte)]) {
            return self.split_targets(opened, column, links, value, &mut found);
        }
        Some(text::trim_ends(value)).into_iter().filter(|it| !it.is_empty()).for_each(found);
    }

    #[inline(never)]
    fn refined_targets(
        &mut self,
        opened: &Opened<'a>,
        column: &'a ColumnPlan,
        links: &'a Links,
        found: &mut impl FnMut(&'a str),
    ) {
        for (value, _) in self.cleaned(opened, column, self.cell(opened, column.cell)) {
            self.split_targets(opened, column, links, value, found);
        }
    }

    #[inline(never)]
    fn split_targets(
        &mut self,
        opened: &Opened<'a>,
        column: &'a ColumnPlan,
        links: &'a Links,
        value: &'a str,
        found: &mut impl FnMut(&'a str),
    ) {
        // The table turns most characters away more quickly than the list can.
        let is_delimiter = |it: char| {
            (!it.is_ascii() || links.marks[it as usize]) && links.delimiters.contains(&it)
        };
        for part in value.split(is_delimiter).map(text::trim_ends).filter(|part| !part.is_empty()) {
            let subject = Subject { opened, column: Some(column), value: Some(part) };
            self.target(links, subject, part).into_iter().for_each(&mut *found);
        }
    }

    #[inline]
    fn target(
        &mut self,
        links: &'a Links,
        subject: Subject<'a, '_>,
        written: &'a str,
    ) -> Result<&'a str, Withheld> {
        let Subject { opened, column, .. } = subject;
        let (context, id) = split_target(written);
        let context = match &links.context {
            _ if id.len() < written.len() => context,
            Some(_) => {
                self.optional_text(&links.context, "target_context", subject)?.unwrap_or_default()
            }
            None if links.shares_context => opened.record.context(),
            None => "",
        };
        let register = opened.register;
        let clean = |text: &'a str| match register.semantics {
            Semantics::Format1 => text.trim(),
            Semantics::Current => keep(text::clean_id(text), self.arena),
        };
        let context = clean(context);
        let mut id = clean(id);
        if register.resolve_references != Resolve::No {
            let resolved = &mut self.workspace.text;
            resolved.clear();
            let library = register.library.as_ref();
            let is_resolved = library.is_some_and(|library| library.resolve_id(id, None, resolved));
            let resolved = is_resolved.then_some(resolved.as_str());
            let is_unchanged = resolved.is_none() && register.resolve_references == Resolve::Try;
            let resolver = Resolver::Targets(links.category);
            if !is_unchanged && !register.lookups.keeps_id(resolver, context, id, resolved) {
                let Some(resolved) = resolved else {
                    self.note(UNRESOLVED, opened, column, &[&text::excerpt(id)]);
                    return Err(Withheld);
                };
                id = self.arena.alloc_str(resolved);
            }
        }
        match (context, id) {
            (_, "") => Err(Withheld),
            ("", id) => Ok(id),
            (context, id) => Ok(self.arena.alloc_str(&[context, "|", id].concat())),
        }
    }
}

impl Links {
    /// Whether a target that is written without a context stays as it is.
    #[inline(always)]
    fn are_plain(&self, opened: &Opened<'_>) -> bool {
        self.context.is_none()
            && opened.register.resolve_references == Resolve::No
            && (!self.shares_context || opened.record.context().is_empty())
    }
}
