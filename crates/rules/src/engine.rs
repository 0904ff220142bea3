//! The checked model of a project's registers.

use std::collections::{BTreeMap, BTreeSet};

use regather_expr::{Function, Variable};
use regather_library::Library;
use regather_record::hash::compute_digest;
use regather_record::{Mistake, Mistakes, Place, Workers, text};
use regather_source::{Feed, Source, Surroundings};
use regather_store::Store;
use serde_json::json;

use crate::capture::{CaptureRules, Duplicates, Identity};
use crate::capture_hash::{CaptureHash, CaptureInputs};
use crate::catalogue::Catalogue;
use crate::compiler::Compiler;
use crate::edition::{Config, RegisterConfig, library_digest, version_of};
use crate::interpret::{InterpretRules, Lookups};
use crate::{Error, IdMatching, RegisterSettings, Run, RunOptions, Snapshot, check};

/// A project's registers, and what they share.
#[derive(Clone, Debug, Default)]
pub struct Model {
    /// The registers.
    pub registers: Vec<RegisterSpec>,
    /// The class library. Without one, every column is an attribute.
    pub library: Option<Library>,
    /// The values of `$[name]`.
    pub variables: BTreeMap<String, String>,
    /// How IDs are matched.
    pub id_matching: IdMatching,
    /// Whether `+` joins text.
    pub legacy_plus: bool,
}

/// One register, with what it inherits filled in.
#[derive(Clone, Debug, Default)]
pub struct RegisterSpec {
    /// Its name, which may have parts: `epc/pumps`.
    pub path: String,
    /// What its rows mean.
    pub settings: RegisterSettings,
    /// Where its files are and how they are read.
    pub source: Source,
}

/// What the program that runs the engine supplies.
#[derive(Clone, Debug, Default)]
pub struct Host {
    /// Its own functions for expressions.
    pub functions: Vec<Function>,
    /// The threads to use.
    pub workers: Workers,
}

/// A [`Model`] that has been checked, ready to run.
#[derive(Debug)]
pub struct Engine {
    pub(crate) config: Config,
    pub(crate) library: Option<Library>,
    pub(crate) host: Host,
    /// The registers that capture rows, in path order.
    pub(crate) capturers: Vec<Capturer>,
}

/// A register that is not linked.
#[derive(Debug)]
pub(crate) struct Capturer {
    pub(crate) path: String,
    pub(crate) renamed_from: Option<String>,
    pub(crate) feed: Feed,
    pub(crate) rules: CaptureRules,
    pub(crate) capture_hash: CaptureHash,
    /// The columns by which the registers linked to it identify records.
    pub(crate) linked_columns: Vec<String>,
}

impl Engine {
    /// Checks a model, giving every mistake at once.
    pub fn new(model: Model, host: Host, surroundings: &Surroundings) -> Result<Engine, Mistakes> {
        let Model { mut registers, library, variables, id_matching, legacy_plus } = model;
        registers.sort_by(|left, right| left.path.cmp(&right.path));
        let library_stamp = library.as_ref().map(library_digest);
        let config = Config {
            library: library_stamp,
            variables,
            id_matching,
            legacy_plus,
            ..Config::default()
        };
        let mut engine = Engine { config, library, host, capturers: Vec::new() };
        let mut mistakes = Mistakes::default();
        for register in &registers {
            check::check(register, &registers, &mut mistakes);
            if register.settings.linked_to.is_none() {
                engine.add_capturer(register, surroundings, &mut mistakes);
            }
        }
        let mut used_variables = BTreeMap::new();
        for register in &registers {
            used_variables.extend(engine.add_config(register, &registers, &mut mistakes));
        }
        engine.config.variables = used_variables;
        mistakes.or_ok(engine)
    }

    fn add_capturer(
        &mut self,
        register: &RegisterSpec,
        surroundings: &Surroundings,
        mistakes: &mut Mistakes,
    ) {
        let RegisterSpec { path, settings, source } = register;
        let mut compiler = Compiler::new(&self.config, path, self.host.functions.clone(), mistakes);
        let rules = CaptureRules::compile(settings, self.config.id_matching, &mut compiler);
        let functions = self.versions_of(compiler.functions());
        let variables = compiler.get_variables();
        let has_expressions = !compiler.compiled.is_empty();
        let uses_identifier =
            compiler.templates().any(|template| template.uses(Variable::SourceId));
        let place = Place::new(["register", path]);
        let Some(feed) = mistakes.absorb(Feed::new(source, &place, surroundings)) else { return };
        let feed = feed.with_decimal_separators(|name| settings.get_decimal_separator(name));
        let capture_inputs = CaptureInputs {
            config: &self.config,
            settings: &rules.shaping,
            source: feed.shape(),
            input_identifier: feed.identifier(),
            uses_identifier,
            variables,
            functions,
            has_expressions,
            date_formats: rules.get_order_date_formats(),
            decimal_comma_fields: [feed.get_decimal_comma_fields(), rules.get_order_comma_fields()],
        };
        let capture_hash = capture_inputs.compute_hash();
        let renamed_from = settings.renamed_from.clone();
        self.capturers.push(Capturer {
            path: path.clone(),
            renamed_from,
            feed,
            rules,
            capture_hash,
            linked_columns: Vec::new(),
        });
    }

    /// Returns the variables that the register's interpretation uses.
    fn add_config(
        &mut self,
        register: &RegisterSpec,
        all: &[RegisterSpec],
        mistakes: &mut Mistakes,
    ) -> BTreeMap<String, String> {
        let root = check::chain(register, all).last().unwrap_or(register);
        let mut config = RegisterConfig {
            path: register.path.clone(),
            settings: without_limits(register.settings.clone()),
            identifier: root.source.select.input_identifier.clone(),
            root: root.path.clone(),
            stamp: String::new(),
            consults: Vec::new(),
        };
        let library = self.library.as_ref();
        let mut compiler = InterpretRules::compiler(
            &self.config,
            &config,
            library,
            &self.host,
            &Lookups::default(),
            mistakes,
        );
        InterpretRules::compile(&config.settings, library, &mut compiler);
        if config.needs_view() {
            let identity =
                Identity::compile(&config.settings, self.config.id_matching, &mut compiler);
            Duplicates::compile(&config.settings, &mut compiler);
            let root = self
                .capturers
                .iter_mut()
                .find(|root| root.path == config.root && config.is_linked());
            root.into_iter()
                .for_each(|root| root.linked_columns.extend(identity.telltale_columns()));
        }
        if let Some(root) = self.capturers.iter_mut().find(|root| root.path == config.root) {
            root.rules.add_column_uses(&config.settings, &compiler);
        }
        let functions = self.versions_of(compiler.functions());
        config.consults = consulted(&mut compiler, all);
        let variables = compiler.get_variables();
        config.stamp = compute_digest(&json!({
            "register": config.path,
            "settings": config.settings,
            "input_identifier": config.identifier,
            "linked_to": config.root,
            "lookup": config.consults,
            "variables": variables,
            "functions": functions,
            "library": self.config.library,
            "case_sensitive_ids": self.config.id_matching == IdMatching::Exact,
            "legacy_plus": self.config.legacy_plus,
            "semantics": self.config.semantics,
        }));
        self.config.functions.extend(functions);
        self.config.registers.push(config);
        variables
    }

    fn versions_of(&self, names: BTreeSet<String>) -> BTreeMap<String, String> {
        names
            .into_iter()
            .filter_map(|name| {
                version_of(&name, &self.host.functions).map(|version| (name, version))
            })
            .collect()
    }

    /// Takes the writer's lock and captures what is new. Nothing counts until [`Run::commit`].
    pub fn begin<'a>(&'a self, store: &Store, options: RunOptions<'a>) -> Result<Run<'a>, Error> {
        Run::begin(self, store, options)
    }

    /// The objects as of the latest run.
    pub fn snapshot(&self, store: &Store) -> Result<Snapshot, Error> {
        Snapshot::latest(store.read()?, &self.host, self.library.as_ref())
    }

    /// Each register that reads files, and its feed.
    pub fn feeds(&self) -> impl Iterator<Item = (&str, &Feed)> {
        self.capturers.iter().map(|capturer| (capturer.path.as_str(), &capturer.feed))
    }

    /// Those of the `locations` whose file a register reads and has not stored whole, as it is now.
    ///
    /// # Errors
    ///
    /// Fails if the state, a directory or one of the files cannot be read.
    pub fn find_unstored_files(
        &self,
        store: &Store,
        locations: &BTreeSet<String>,
    ) -> Result<BTreeSet<String>, Error> {
        let catalogue = Catalogue::of(&store.read()?)?;
        let mut unstored = BTreeSet::new();
        for (path, feed) in self.feeds().filter(|(_, feed)| feed.has_files()) {
            let register = catalogue.registers.get(path);
            let versions = register.map_or_default(|register| register.files.get_latest_versions());
            for file in feed.list()? {
                let Some(location) = locations.get(&file.location()) else { continue };
                let content =
                    versions.get(file.name()).and_then(|record| record.get_stored_content());
                if content.map_or(Ok(None), |content| file.compare(content))?.is_none() {
                    unstored.insert(location.clone());
                }
            }
        }
        Ok(unstored)
    }
}

/// Limits decide whether a delivery is taken, never what its rows mean.
fn without_limits(mut settings: RegisterSettings) -> RegisterSettings {
    for (_, column) in settings.column.iter_mut().flat_map(|columns| &mut columns.0) {
        column.max_required_field_errors = None;
    }
    RegisterSettings {
        max_delete_percent: None,
        duplicate_sequential_max: None,
        duplicate_non_sequential_max: None,
        renamed_from: None,
        ..settings
    }
}

/// The registers that `lookup` is asked about; all of them where the name is computed.
fn consulted(compiler: &mut Compiler<'_>, all: &[RegisterSpec]) -> Vec<String> {
    let paths = || all.iter().map(|register| register.path.as_str());
    let mut consulted = BTreeSet::new();
    for (place, template) in &compiler.compiled {
        for name in template.calls("lookup") {
            let matching: Vec<_> = paths()
                .filter(|path| name.is_none_or(|name| text::compare_folded(name, path).is_eq()))
                .collect();
            if let (Some(name), []) = (name, &matching[..]) {
                let unknown = Mistake::new(
                    place.clone(),
                    format!("there is no register `{name}` to look in"),
                );
                compiler.mistakes.push(unknown.suggest(name, paths()));
            }
            consulted.extend(matching.into_iter().map(str::to_owned));
        }
    }
    consulted.into_iter().collect()
}
