//! Which release's rules interpret stored rows.

use serde::{Deserialize, Serialize};

/// The rules under which a run interprets its rows. Objects are not stored, so a past run keeps
/// its objects only if it is always interpreted under the rules that it ran with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Semantics {
    /// The rules of release 0.1.0, which wrote state format 1.
    #[serde(rename = "format-1")]
    Format1,
    /// The rules of this release.
    #[default]
    #[serde(rename = "format-2")]
    Current,
}
