//! A scratch folder in which shell commands find the binary under test.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use nix::pty::{Winsize, openpty};
use tempfile::TempDir;

pub(crate) struct Sandbox(TempDir);

pub(crate) struct Streams {
    pub(crate) data: String,
    pub(crate) messages: String,
}

impl Streams {
    pub(crate) fn json(&self) -> Vec<serde_json::Value> {
        self.data.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

impl Sandbox {
    pub(crate) fn new() -> Sandbox {
        Sandbox(TempDir::new().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Sandbox {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    fn shell(&self, line: &str) -> Command {
        let binaries = Path::new(env!("CARGO_BIN_EXE_regather")).parent().unwrap();
        let mut shell = Command::new("sh");
        shell.args(["-c", line]).current_dir(self.0.path()).stdin(Stdio::null()).env_clear();
        shell.env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()));
        shell.env("TZ", "UTC").env("TERM", "dumb");
        shell
    }

    /// Runs a command with its streams piped, and checks its exit code.
    #[track_caller]
    pub(crate) fn exits(&self, code: i32, line: &str) -> Streams {
        let output = self.shell(line).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let streams = Streams { data: text(output.stdout), messages: text(output.stderr) };
        assert_eq!(output.status.code(), Some(code), "{line}: {}", streams.messages);
        streams
    }

    /// Runs a command on a terminal 100 columns wide. Gives its exit code and all that it showed.
    pub(crate) fn on_terminal(&self, line: &str) -> (i32, String) {
        let size = Winsize { ws_row: 40, ws_col: 100, ws_xpixel: 0, ws_ypixel: 0 };
        let terminal = openpty(&size, None).unwrap();
        // Copies are closed on exec, so the commands of other tests do not keep the terminal open.
        let (screen, line_out) = (terminal.master.try_clone(), terminal.slave.try_clone());
        let mut shell = self.shell(line);
        shell.stdout(line_out.unwrap()).stderr(terminal.slave.try_clone().unwrap());
        drop(terminal);
        let mut child = shell.spawn().unwrap();
        drop(shell);
        let mut shown = Vec::new();
        // A terminal whose other side has closed ends with an error.
        let _ = File::from(screen.unwrap()).read_to_end(&mut shown);
        let code = child.wait().unwrap().code().unwrap();
        (code, String::from_utf8(shown).unwrap().replace("\r\n", "\n"))
    }
}
