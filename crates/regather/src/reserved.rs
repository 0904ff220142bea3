//! The paths where no output may go, as it would replace what cannot be made again.

use std::path::{Path, PathBuf};

use regather_record::{Mistake, Place};
use regather_source::{Feed, resolve_path};

/// The files of a project: its settings, its state and its deliveries.
pub(crate) struct Reserved<'a> {
    /// The state's folder, unless it is in memory or is the project's own.
    pub(crate) state: Option<PathBuf>,
    /// The files that each register reads.
    pub(crate) feeds: Vec<(&'a str, &'a Feed)>,
}

impl Reserved<'_> {
    /// Why the setting at `place` may not name an output at `path`.
    pub(crate) fn objection(&self, path: &Path, place: &Place) -> Option<Mistake> {
        let (shown, refusal) = (path.display(), |message| Mistake::new(place.clone(), message));
        if path.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml")) {
            return Some(refusal(format!("{shown} is a name for settings, not for an output")));
        }
        if self.state.as_deref().is_some_and(|state| resolve_path(path).parent() == Some(state)) {
            return Some(refusal(format!("{shown} lies among the files of the state")));
        }
        let (register, _) = self.feeds.iter().find(|(_, feed)| feed.matches(path))?;
        let read = refusal(format!("the register `{register}` would read {shown}"));
        Some(read.with_help("write to another folder, or narrow the register's `file_name`"))
    }
}
