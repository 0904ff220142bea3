//! Everything needed to work out a run's objects again, long after its project file has changed.

use std::collections::BTreeMap;

use regather_expr::Function;
use regather_library::Library;
use regather_record::hash::compute_digest;
use regather_record::{Mistake, Place, Semantics};
use regather_store::{State, TableId, Transaction};
use serde::{Deserialize, Serialize};

use crate::catalogue::{self, Catalogue, DOCUMENTS};
use crate::census::Layouts;
use crate::{Error, IdMatching, RegisterSettings, RegisterType, Resolve};

/// A run's settings, and the tables to which they applied.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Edition {
    pub(crate) config: Config,
    /// By register path.
    pub(crate) contents: BTreeMap<String, Contents>,
}

/// The settings that give captured rows their meaning.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Config {
    #[serde(default = "get_format_1_semantics")]
    pub(crate) semantics: Semantics,
    /// The library's digest.
    pub(crate) library: Option<String>,
    /// Only those that the registers' expressions use, so that no other can leak into the state.
    pub(crate) variables: BTreeMap<String, String>,
    pub(crate) id_matching: IdMatching,
    pub(crate) legacy_plus: bool,
    /// The host's functions that interpreting calls, with their versions.
    pub(crate) functions: BTreeMap<String, String>,
    /// In path order.
    pub(crate) registers: Vec<RegisterConfig>,
}

fn get_format_1_semantics() -> Semantics {
    Semantics::Format1
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct RegisterConfig {
    pub(crate) path: String,
    pub(crate) settings: RegisterSettings,
    /// The value of `$[source.id]`.
    pub(crate) identifier: Option<String>,
    /// The register whose captured rows it has: itself, unless it is linked.
    pub(crate) root: String,
    /// A digest of all that decides how its rows are interpreted.
    pub(crate) stamp: String,
    /// The registers in which it looks things up.
    pub(crate) consults: Vec<String>,
}

/// Where a register's records were, and what they looked like.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Contents {
    /// The table of the root register's captured rows.
    pub(crate) captured: TableId,
    /// The table that is keyed by object: the captured one, or a view of it.
    pub(crate) rows: TableId,
    pub(crate) layouts: Layouts,
    /// The captured table's layouts, if `rows` is a view.
    pub(crate) captured_layouts: Option<Layouts>,
    /// Attribute names or association types, and whether each has a unit anywhere.
    pub(crate) names: BTreeMap<String, bool>,
}

impl Edition {
    /// The edition of these settings over the tables as they stand.
    pub(crate) fn new(config: &Config, catalogue: &Catalogue) -> Edition {
        let contents = config.registers.iter().filter_map(|register| {
            let captured = catalogue.registers.get(&register.root)?;
            let view = catalogue.views.get(&register.path);
            let (rows, census) =
                view.map_or((captured.table, &captured.census), |it| (it.table, &it.census));
            let contents = Contents {
                captured: captured.table,
                rows,
                layouts: census.columns(),
                captured_layouts: view.map(|_| captured.census.columns()),
                names: census
                    .names
                    .iter()
                    .map(|(name, count)| (name.clone(), count.has_unit()))
                    .collect(),
            };
            Some((register.path.clone(), contents))
        });
        Edition { config: config.clone(), contents: contents.collect() }
    }

    /// The table in which `lookup` finds a register's rows, and its layouts.
    pub(crate) fn looked_up(&self, register: &RegisterConfig) -> Option<(TableId, &Layouts)> {
        let contents = self.contents.get(&register.path)?;
        match &contents.captured_layouts {
            Some(layouts) if !register.is_linked() => Some((contents.captured, layouts)),
            _ => Some((contents.rows, &contents.layouts)),
        }
    }

    pub(crate) fn load(state: &State, digest: &str) -> Result<Edition, Error> {
        catalogue::load(state, DOCUMENTS, digest.as_bytes())
    }

    /// Stores it and its library, unless they are there already, and gives its digest.
    pub(crate) fn save(
        &self,
        transaction: &mut Transaction,
        library: Option<&Library>,
    ) -> Result<String, Error> {
        let digest = compute_digest(self);
        if save_once(transaction, &digest, self)?
            && let (Some(digest), Some(library)) = (&self.config.library, library)
        {
            save_once(transaction, digest, library)?;
        }
        Ok(digest)
    }
}

/// Gives whether the document was new.
fn save_once(
    transaction: &mut Transaction,
    digest: &str,
    document: &impl Serialize,
) -> Result<bool, Error> {
    let state = transaction.state();
    let is_new = state.table(DOCUMENTS).get(digest.as_bytes(), state.version())?.is_none();
    if is_new {
        catalogue::save(transaction, DOCUMENTS, digest.as_bytes(), document)?;
    }
    Ok(is_new)
}

impl RegisterConfig {
    pub(crate) fn is_linked(&self) -> bool {
        self.root != self.path
    }

    /// Whether its objects' keys differ from those under which its rows were captured.
    pub(crate) fn needs_view(&self) -> bool {
        self.is_linked()
            || (self.publishes() && self.settings.resolve_id.unwrap_or_default() != Resolve::No)
    }

    pub(crate) fn publishes(&self) -> bool {
        self.settings.register_type != Some(RegisterType::Tracker)
    }
}

pub(crate) fn library_digest(library: &Library) -> String {
    format!("library-{:032x}", library.digest())
}

impl Config {
    pub(crate) fn register(&self, path: &str) -> Option<&RegisterConfig> {
        self.registers.iter().find(|register| register.path == path)
    }

    /// Its library: `at_hand` if that is the same, else the stored one.
    pub(crate) fn load_library(
        &self,
        state: &State,
        at_hand: Option<&Library>,
    ) -> Result<Option<Library>, Error> {
        let Some(digest) = &self.library else { return Ok(None) };
        match at_hand.filter(|library| library_digest(library) == *digest) {
            Some(library) => Ok(Some(library.clone())),
            None => {
                let definition = catalogue::load(state, DOCUMENTS, digest.as_bytes())?;
                let library = Library::from_stored(definition, self.semantics);
                Ok(Some(library.map_err(|_| state.corrupt_record())?))
            }
        }
    }

    /// Fails unless the host has each function that was used, in the version that was used.
    pub(crate) fn require_functions(&self, host: &[Function], run: u64) -> Result<(), Mistake> {
        let differs =
            |(name, version): &(&String, &String)| version_of(name, host).as_ref() != Some(version);
        let Some((name, version)) = self.functions.iter().find(differs) else { return Ok(()) };
        let version =
            if version.is_empty() { String::new() } else { format!(" in version `{version}`") };
        let message = format!("run {run} needs the host's function `{name}`{version}");
        Err(Mistake::new(Place::default(), message)
            .with_help("read it from a program that has that function"))
    }
}

/// The version of a host's function, which is empty if the host gave none.
pub(crate) fn version_of(name: &str, host: &[Function]) -> Option<String> {
    let function = host.iter().rfind(|function| function.name().eq_ignore_ascii_case(name))?;
    Some(function.declaration().version.clone())
}
