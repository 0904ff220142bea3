//! Checking what a builder has gathered, and putting the pipeline together.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use regather_expr::Environment;
use regather_library::Library;
use regather_record::{Mistakes, Place, text};
use regather_rules::{Engine, Host, IdMatching, Model, RegisterSpec};
use regather_source::{Feed, Source, Surroundings, resolve_path};
use regather_store::{Disk, LocalDisk, Store};
use regather_transfer::Connectors;

use super::PipelineBuilder;
use crate::connector::{DatabaseSettings, check_feeding};
use crate::diagnostics::Document;
use crate::project::{self, Needs, ProjectSettings};
use crate::publish::Checker;
use crate::reserved::Reserved;
use crate::{Diagnostics, Pipeline, Result, Snapshot};

const DEFAULT_STATE: &str = ".regather";

impl PipelineBuilder {
    /// Checks everything, and gives every mistake at once with its place. It reads the project
    /// file and the library, but no data, and writes nothing.
    pub fn build(mut self) -> Result<Pipeline> {
        let _span = tracing::debug_span!("build").entered();
        let mut mistakes = Mistakes::default();
        let document = self.read_project(Needs::Everything, &mut mistakes)?;
        match self.assemble(&mut mistakes) {
            Some(pipeline) if mistakes.is_empty() => Ok(Pipeline { document, ..pipeline }),
            _ => Err(Diagnostics::new(mistakes, document.as_ref()).into()),
        }
    }

    /// Opens the latest run without a pipeline. The state holds the settings that made it, so a
    /// reader needs no library, variables or passwords; only the host's functions.
    pub fn snapshot(mut self) -> Result<Snapshot> {
        self.read_sound_project(Needs::State)?;
        Ok(Snapshot::new(regather_rules::Snapshot::open(&self.store(), &self.host())?))
    }

    /// Refuses a path for an [export](Snapshot::export) or a report if it is a name for settings,
    /// lies among the files of the state, or would be captured by a register. Only the settings
    /// that name files matter, so it too needs no library, variables or passwords.
    pub fn check_output(mut self, path: impl AsRef<Path>) -> Result<()> {
        let ignored = &mut Mistakes::default();
        self.read_project(Needs::Everything, ignored)?;
        let (around, registers) = (self.surroundings(), self.settings.registers(ignored));
        let named = self.settings.connector.clone().unwrap_or_default();
        let (connectors, _) =
            Connectors::check(&named, &Default::default(), &around, &self.catalogue);
        let own: Vec<_> = registers.iter().map(|it| bare_feed(&it.source, &around)).collect();
        let mut feeds = Vec::new();
        for (register, own) in registers.iter().zip(&own) {
            let fed = register.settings.connector.iter().flat_map(|name| connectors.feeds(name));
            feeds.extend(own.iter().chain(fed).map(|feed| (register.path.as_str(), feed)));
        }
        let reserved = Reserved { state: self.reserved_state(), feeds };
        reserved.objection(path.as_ref(), &Place::default()).map_or(Ok(()), |it| Err(it.into()))
    }

    pub(crate) fn read_sound_project(&mut self, needs: Needs) -> Result<()> {
        let mut mistakes = Mistakes::default();
        let document = self.read_project(needs, &mut mistakes)?;
        Ok(mistakes.or_ok(()).map_err(|mistakes| Diagnostics::new(mistakes, document.as_ref()))?)
    }

    fn read_project(&mut self, needs: Needs, mistakes: &mut Mistakes) -> Result<Option<Document>> {
        let mut written = ProjectSettings::default();
        let document = self.project.as_deref().map(project::load).transpose()?;
        if let Some(document) = &document {
            written =
                ProjectSettings::from_document(document, self.resolver.as_ref(), needs, mistakes)?;
        }
        self.settings.absorb(written, mistakes);
        Ok(document)
    }

    /// The folder that relative paths start from.
    fn base(&self) -> &Path {
        self.project.as_deref().and_then(Path::parent).unwrap_or(Path::new("")).trim_prefix(".")
    }

    fn chosen_disk(&self) -> Arc<dyn Disk> {
        self.disk.clone().unwrap_or_else(|| Arc::new(LocalDisk))
    }

    fn state_folder(&self) -> Option<PathBuf> {
        let folder = self.settings.state.as_deref().unwrap_or(Path::new(DEFAULT_STATE));
        (!self.in_memory).then(|| self.base().join(folder))
    }

    fn reserved_state(&self) -> Option<PathBuf> {
        Some(resolve_path(&self.state_folder()?)).filter(|it| *it != resolve_path(self.base()))
    }

    fn store(&self) -> Store {
        self.state_folder().map_or_else(Store::in_memory, |it| Store::new(self.chosen_disk(), it))
    }

    pub(crate) fn host(&self) -> Host {
        let workers = self.workers.clone().unwrap_or_default();
        Host {
            functions: self.functions.clone(),
            workers: workers.cancelled_by(self.cancel.clone()),
        }
    }

    fn assemble(self, mistakes: &mut Mistakes) -> Option<Pipeline> {
        let (model, host) = (self.model(mistakes), self.host());
        let surroundings = self.surroundings();
        let registers = model.registers.iter().map(|register| register.path.clone()).collect();
        let named = self.settings.database.clone().unwrap_or_default();
        let databases = DatabaseSettings::check_all(&named, self.base(), mistakes);
        let named = self.settings.connector.clone().unwrap_or_default();
        let (connectors, faults) =
            Connectors::check(&named, &databases, &surroundings, &self.catalogue);
        mistakes.absorb(faults.or_ok(()));
        // A connector may well deliver to a register.
        let reserved = Reserved { state: self.reserved_state(), feeds: Vec::new() };
        for (path, place) in connectors.written_files() {
            reserved.objection(path, place).into_iter().for_each(|it| mistakes.push(it));
        }
        let fed = check_feeding(&model, &connectors, mistakes);
        let engine = mistakes.absorb(Engine::new(model, host.clone(), &surroundings));
        let feeds = engine
            .iter()
            .flat_map(Engine::feeds)
            .chain(fed.iter().flat_map(|register| register.feeds(&connectors)))
            .collect();
        let checker = Checker {
            surroundings: &surroundings,
            functions: &self.functions,
            legacy_plus: self.settings.legacy_plus == Some(true),
            databases: &databases,
            reserved: Reserved { state: self.reserved_state(), feeds },
        };
        let targets = checker.targets(self.settings.publish.iter().flatten(), mistakes);
        Some(Pipeline {
            targets,
            disk: self.chosen_disk(),
            engine: engine?,
            registers,
            connectors,
            fed,
            document: None,
            functions: host.functions,
            store: self.store(),
            workers: host.workers,
            clock: self.clock,
            progress: self.progress,
            turn: Mutex::new(()),
        })
    }

    fn model(&self, mistakes: &mut Mistakes) -> Model {
        let settings = &self.settings;
        let read = |library| {
            mistakes.absorb(Library::read(library, &Place::new(["library"]), self.base()))
        };
        let variables = settings.variables.iter().flatten();
        let library = self.library.clone().or_else(|| settings.library.as_ref().and_then(read));
        let mut registers = settings.registers(mistakes);
        // Whether a library that failed has naming templates is unknown, so none are asked of it.
        if library.is_none() && settings.library.is_some() {
            for RegisterSpec { settings, .. } in &mut registers {
                (settings.resolve_id, settings.resolve_references) = (None, None);
            }
        }
        Model {
            library,
            registers,
            variables: variables
                .map(|(name, value)| (text::fold(name), value.to_owned()))
                .collect(),
            id_matching: match settings.case_sensitive_ids {
                Some(true) => IdMatching::Exact,
                _ => IdMatching::default(),
            },
            legacy_plus: settings.legacy_plus == Some(true),
        }
    }

    pub(crate) fn surroundings(&self) -> Surroundings {
        let mut environment = Environment::default();
        environment.legacy_plus(self.settings.legacy_plus == Some(true));
        for (name, value) in self.settings.variables.iter().flatten() {
            environment.constant(text::fold(name), value);
        }
        for function in &self.functions {
            environment.add_function(function.clone());
        }
        let resolve = |name: &str| self.resolver.as_ref().and_then(|resolve| resolve(name));
        let s3 = self.settings.s3.clone().unwrap_or_default().or_variables(resolve);
        Surroundings { base: self.base().to_owned(), environment, s3 }
    }
}

/// A source's local files, without the settings of reading, which may need what is missing.
fn bare_feed(source: &Source, around: &Surroundings) -> Option<Feed> {
    let mut bare = Source::default();
    bare.files.file_path.clone_from(&source.files.file_path);
    bare.files.file_name.clone_from(&source.files.file_name);
    Feed::new(&bare, &Place::default(), around).ok().filter(|_| source.store.is_none())
}
