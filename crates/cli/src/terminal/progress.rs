//! A progress bar, which appears only on a terminal and only once work has taken a while.

use std::io::{self, IsTerminal};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use regather::Stage;

use super::harmless;

const PATIENCE: Duration = Duration::from_millis(300);
const LAYOUT: &str = "{bar:30.cyan/blue} {percent:>3}% {wide_msg}";

/// Clones share one bar.
#[derive(Clone, Debug)]
pub(crate) struct Progress {
    /// When the bar may appear; never, unless standard error is a terminal.
    due: Option<Instant>,
    bar: Arc<Mutex<Option<ProgressBar>>>,
}

impl Progress {
    pub(crate) fn new(wanted: bool) -> Progress {
        let due = (wanted && io::stderr().is_terminal()).then(|| Instant::now() + PATIENCE);
        Progress { due, bar: Arc::default() }
    }

    pub(crate) fn show(&self, label: impl FnOnce() -> String, done: u64, total: u64) {
        if total == 0 || self.due.is_none_or(|due| Instant::now() < due) {
            return;
        }
        let mut bar = self.bar.lock().unwrap_or_else(PoisonError::into_inner);
        let bar = bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template(LAYOUT);
            ProgressBar::new(total)
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        });
        bar.set_length(total);
        bar.set_position(done);
        bar.set_message(harmless(&label()).into_owned());
    }

    pub(crate) fn show_run(&self, reached: regather::Progress<'_>) {
        let label = || match reached.stage {
            Stage::Capturing { register, file } => format!("{register}: capturing {file}"),
            Stage::Transferring { file } => format!("transferring {file}"),
            _ => "consolidating".to_owned(),
        };
        self.show(label, reached.done, reached.total);
    }

    /// Takes the bar off the screen, as is needed before any message.
    pub(crate) fn clear(&self) {
        if let Some(bar) = self.bar.lock().unwrap_or_else(PoisonError::into_inner).take() {
            bar.finish_and_clear();
        }
    }
}
