//! Standard output, which may be a terminal or a pipe that closes early.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;

use super::harmless::harmless_line;

static PIPE_CLOSED: AtomicBool = AtomicBool::new(false);

/// Whether the reader of standard output has left. The error that this causes is no failure,
/// however deeply it is wrapped by the time it surfaces.
pub(crate) fn pipe_closed() -> bool {
    PIPE_CLOSED.load(Ordering::Relaxed)
}

fn watch<T>(written: io::Result<T>) -> io::Result<T> {
    written.inspect_err(|error| {
        PIPE_CLOSED.fetch_or(error.kind() == io::ErrorKind::BrokenPipe, Ordering::Relaxed);
    })
}

/// Standard output for data. A terminal gets it with its control characters made harmless.
#[derive(Debug)]
pub(crate) struct Stdout {
    /// On a terminal, the last line while it is incomplete.
    held: Option<Vec<u8>>,
}

impl Stdout {
    pub(crate) fn new() -> Stdout {
        Stdout { held: Stdout::is_terminal().then(Vec::new) }
    }

    pub(crate) fn is_terminal() -> bool {
        io::stdout().is_terminal()
    }

    /// Writes text for people, whose parts came through [`paint`](super::paint).
    pub(crate) fn show(text: impl Display) -> io::Result<()> {
        let mut stdout = anstream::stdout();
        watch(stdout.write_all(text.to_string().as_bytes()).and_then(|()| stdout.flush()))
    }

    /// Writes one line of JSON.
    pub(crate) fn json(value: &impl Serialize) -> io::Result<()> {
        Stdout::new().write_all((serde_json::to_string(value)? + "\n").as_bytes())
    }

    /// Writes a job's summary. If nobody reads it, the job's exit code still stands.
    pub(crate) fn summary(value: &impl Serialize) -> io::Result<()> {
        Stdout::json(value).or_else(|error| if pipe_closed() { Ok(()) } else { Err(error) })
    }

    fn show_lines(lines: &[u8]) -> io::Result<()> {
        let text = String::from_utf8_lossy(lines);
        let shown: String = text.split_inclusive('\n').map(harmless_line).collect();
        watch(io::stdout().write_all(shown.as_bytes()))
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(held) = &mut self.held else { return watch(io::stdout().write(bytes)) };
        held.extend_from_slice(bytes);
        if let Some(end) = bytes.iter().rposition(|&byte| byte == b'\n') {
            let complete = held.len() - (bytes.len() - end - 1);
            Stdout::show_lines(held.drain(..complete).as_slice())?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        if let Some(held) = &mut self.held {
            Stdout::show_lines(&std::mem::take(held))?;
        }
        watch(io::stdout().flush())
    }
}
