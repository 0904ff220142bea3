//! Running a connector in a pipeline.

use std::sync::Arc;

use regather_rules::{FindingRecorder, Progress, Stage};
use regather_transfer::{Disposal, Job, Report};

use super::objects::ObjectRows;
use super::{Connector, DatabaseSettings, Definition, TransferError, TransferSummary};
use crate::{Diagnostics, Error, Pipeline, PipelineBuilder, Result};

/// How one transfer differs from any other.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct TransferOptions {
    dry_run: bool,
    again: bool,
    allow_deletes: bool,
    retry: bool,
}

impl TransferOptions {
    /// Does all the work and reports it, but leaves every table and file as it was.
    pub fn dry_run(self, dry_run: bool) -> Self {
        TransferOptions { dry_run, ..self }
    }

    /// Loads files that have been loaded before.
    pub fn again(self, again: bool) -> Self {
        TransferOptions { again, ..self }
    }

    /// Lifts the guards of a sync, such as `max_delete_percent`.
    pub fn allow_deletes(self, allow_deletes: bool) -> Self {
        TransferOptions { allow_deletes, ..self }
    }

    /// Loads the rows that were rejected from files that have not changed since, and no others.
    pub fn retry(self, retry: bool) -> Self {
        TransferOptions { retry, ..self }
    }
}

/// Connectors.
impl PipelineBuilder {
    /// Adds a database at `sqlite:PATH` or `postgres://USER:PASSWORD@HOST/NAME`.
    pub fn database(mut self, name: impl Into<String>, url: impl Into<String>) -> Self {
        let settings = DatabaseSettings::default().url(url.into());
        self.settings.database.get_or_insert_default().0.push((name.into(), settings));
        self
    }

    /// Adds a connector.
    pub fn connector(mut self, name: impl Into<String>, connector: Connector) -> Self {
        self.settings.connector.get_or_insert_default().0.push((name.into(), connector));
        self
    }

    /// Lets fields name a rule of the host's own.
    pub fn connector_rule(mut self, rule: impl Definition + 'static) -> Self {
        self.catalogue.add(rule);
        self
    }
}

/// Connectors.
impl Pipeline {
    /// The names of its connectors.
    pub fn connectors(&self) -> impl Iterator<Item = &str> {
        self.connectors.names()
    }

    /// Runs a connector. Its findings become the latest, even if an error then ends it. Those
    /// of the files that an unfinished transfer had loaded are among them.
    pub fn transfer(&self, connector: &str) -> Result<TransferSummary> {
        self.transfer_with(connector, TransferOptions::default())
    }

    /// A transfer with options.
    pub fn transfer_with(
        &self,
        connector: &str,
        options: TransferOptions,
    ) -> Result<TransferSummary> {
        let _turn = self.take_turn();
        let _span = tracing::info_span!("transfer", connector).entered();
        let TransferOptions { dry_run, again, allow_deletes, retry } = options;
        // The state is locked first, so that no file is loaded whose findings cannot be kept.
        let begin = if dry_run { FindingRecorder::rehearse } else { FindingRecorder::begin };
        let mut recorder = begin(&self.store)?;
        let disposal = self.describe_disposal()?;
        let (Report { mut summary, findings, consumed }, outcome) = self.connectors.transfer(
            connector,
            &Job { dry_run, again, allow_deletes, retry, disposal, ..self.job() },
        );
        if outcome.is_ok() || summary.files.were_read() {
            findings.try_for_each(|finding| recorder.push(&finding))?;
            summary.findings = recorder.finish()?;
        }
        outcome.map_err(|error| self.explain_fault(error))?;
        self.clear_away(&[(format!("connector {connector}"), consumed)])?;
        findings.forget()?;
        tracing::info!(files = ?summary.files, rows = ?summary.rows, "done");
        Ok(summary)
    }

    pub(super) fn job(&self) -> Job {
        let objects = ObjectRows { store: self.store.clone(), functions: self.functions.clone() };
        let progress = self.progress.clone().map(|report| {
            let stage = move |file: &str, done, total| {
                report(Progress { stage: Stage::Transferring { file }, done, total })
            };
            Arc::new(stage) as _
        });
        Job {
            workers: self.workers.clone(),
            now: self.now(),
            dry_run: false,
            again: false,
            allow_deletes: false,
            retry: false,
            disposal: Disposal::default(),
            store: self.store.clone(),
            objects: Some(Arc::new(objects)),
            progress,
        }
    }

    pub(super) fn explain_fault(&self, error: TransferError) -> Error {
        match error {
            TransferError::Mistakes(mistakes) => {
                Diagnostics::new(mistakes, self.document.as_ref()).into()
            }
            TransferError::Source(error) => error.into(),
            TransferError::State(error) => error.into(),
            TransferError::Cancelled(_) => Error::Cancelled,
            other => Error::Transfer(other),
        }
    }
}
