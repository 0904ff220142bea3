//! Moves a rule that needs a composite key behind the rules that produce the key's other parts.

use crate::program::Step;

/// The fields that one rule touches, by position.
#[derive(Clone, Debug, Default)]
pub(crate) struct FieldAccess {
    /// Those that it may read.
    pub(crate) read: Vec<usize>,
    /// Those that it may set or omit.
    pub(crate) written: Vec<usize>,
    /// The other parts of its key, which it reads in their final form.
    pub(crate) key_parts: Vec<usize>,
    /// Whether it sets those of `key_parts` that are null.
    pub(crate) fills_key_parts: bool,
}

impl FieldAccess {
    pub(crate) fn filled_fields(&self) -> &[usize] {
        if self.fills_key_parts { &self.key_parts } else { &[] }
    }

    fn reads_or_writes(&self, field: &usize) -> bool {
        self.read.contains(field) || self.written.contains(field)
    }

    /// Whether this rule may change a field that `other` touches.
    fn affects(&self, other: &FieldAccess) -> bool {
        let mut changed = self.written.iter().chain(self.filled_fields());
        changed.any(|field| other.reads_or_writes(field) || other.key_parts.contains(field))
    }

    /// Whether this rule must stay behind one that is listed before it.
    fn must_follow(&self, earlier: &FieldAccess) -> bool {
        if self.provides_key_part_of(earlier) {
            let earlier = FieldAccess { key_parts: Vec::new(), ..earlier.clone() };
            return self.affects(&earlier) || earlier.affects(self);
        }
        self.affects(earlier) || earlier.affects(self)
    }

    fn provides_key_part_of(&self, consumer: &FieldAccess) -> bool {
        self.written.iter().any(|field| consumer.key_parts.contains(field))
    }
}

/// Reorders `steps`, which are sorted by kind. A step that depends on a moved step stays behind it.
pub(crate) fn order_by_key_parts(steps: &mut [Step]) {
    for steps_of_kind in steps.chunk_by_mut(|left, right| left.kind == right.kind) {
        for index in 0..steps_of_kind.len() {
            // Each move puts a provider before its consumer, and no later move reverses that.
            while defer_first_step(&mut steps_of_kind[index..]) {}
        }
    }
}

/// Moves the first step behind each provider of its key that does not depend on its result.
/// Returns whether there was one.
fn defer_first_step(steps: &mut [Step]) -> bool {
    let consumer = match steps.first() {
        Some(step) if !step.access.key_parts.is_empty() => &step.access,
        _ => return false,
    };
    let mut deferred = vec![consumer];
    let mut independent_indexes = Vec::new();
    let mut moved_count = 0;
    for (index, Step { access, .. }) in steps.iter().enumerate().skip(1) {
        if deferred.iter().any(|earlier| access.must_follow(earlier)) {
            deferred.push(access);
            continue;
        }
        independent_indexes.push(index);
        if access.provides_key_part_of(consumer) {
            moved_count = independent_indexes.len();
        }
    }
    for (destination, &index) in independent_indexes[..moved_count].iter().enumerate() {
        steps[destination..=index].rotate_right(1);
    }
    moved_count > 0
}
