//! Flattens one JSON value into a row.

use smallvec::SmallVec;

use super::tokens::{Container, Tokens};
use crate::tree::Fault;
use crate::tree::fields::{Field, Kind};
use crate::tree::rows::{Role, Rows};

/// An object or array that is open, and where its members go.
struct Level {
    container: Container,
    field: Field,
    role: Role,
    members: usize,
}

impl Level {
    /// Reads up to the next member's value, and says where that goes.
    #[inline]
    fn member(&mut self, tokens: &mut Tokens, rows: &mut Rows) -> Result<(Field, Role), Fault> {
        self.members += 1;
        Ok(match self.container {
            Container::Object
                if let Some(field) = rows.usual_child(self.field, |name| tokens.take_key(name)) =>
            {
                (field, self.role)
            }
            Container::Object => (rows.field(self.field, Kind::Child, &tokens.key()?)?, self.role),
            // A record that is an array is a row without a header.
            Container::Array if self.field == Field::RECORD => {
                (rows.field(self.field, Kind::Child, &format!("F{}", self.members))?, self.role)
            }
            Container::Array => {
                // The array's key has started the first element's occurrence.
                if self.members > 1 {
                    rows.start_occurrence(self.field);
                }
                (self.field, Role::Item)
            }
        })
    }
}

/// Reads the value that comes next, which lies `depth` levels down in its document.
pub(super) fn flatten(tokens: &mut Tokens, rows: &mut Rows, depth: usize) -> Result<(), Fault> {
    let mut open = SmallVec::<Level, 8>::new();
    let (mut field, mut role) = (Field::RECORD, Role::Single);
    loop {
        let opened = tokens.open()?;
        if opened.is_some() {
            rows.limits.check_depth(depth + open.len() + 1)?;
        }
        match opened {
            None => {
                if field == Field::RECORD {
                    field = rows.field(field, Kind::Child, "value")?;
                }
                let (text, kind) = tokens.scalar()?;
                rows.push_typed(field, role, &text, kind)?;
            }
            Some(container) if tokens.take(container.closer())? => {
                if container == Container::Array && field != Field::RECORD {
                    rows.push(field, Role::EmptyList, "")?;
                }
            }
            Some(container) => open.push(Level { container, field, role, members: 0 }),
        }
        (field, role) = loop {
            let Some(level) = open.last_mut() else { return Ok(()) };
            if level.members == 0 || tokens.continues(level.container)? {
                let (field, role) = level.member(tokens, rows)?;
                // Most values are plain strings, which need none of the above.
                match tokens.plain_string() {
                    Some(value) => rows.push(field, role, value)?,
                    None => break (field, role),
                }
            } else {
                open.pop();
            }
        };
    }
}
