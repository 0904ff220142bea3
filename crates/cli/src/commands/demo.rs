//! `regather demo`: a small plant to look around in.

use std::fs;
use std::path::PathBuf;

use clap::Args;

use super::run::Run;
use crate::context::Context;
use crate::outcome::{Failure, Outcome};
use crate::terminal::{PLAIN, paint, say};

macro_rules! embedded {
    ($($name:literal,)*) => { &[$(($name, include_bytes!(concat!("../../demo/", $name)))),*] };
}

const FILES: &[(&str, &[u8])] = embedded![
    "regather.toml",
    "library.toml",
    "inbox/documents.xml",
    "inbox/engineering-rev-a.csv",
    "inbox/vendor-data.xlsx",
    "inbox/walkdown-week-12.json",
    "later/engineering-rev-b.csv",
];

#[derive(Debug, Args)]
#[command(after_help = "Example:\n  regather demo plant")]
pub(crate) struct Demo {
    /// A new or empty folder
    #[arg(value_name = "DIR")]
    target: PathBuf,
}

impl Demo {
    pub(crate) fn execute(self, context: &Context) -> Result<Outcome, Failure> {
        let folder = self.target.display();
        if self.target.exists()
            && !self.target.read_dir().is_ok_and(|mut entries| entries.next().is_none())
        {
            return Err(Failure::Usage(format!("{folder} is in use; name a new or empty folder")));
        }
        for (name, content) in FILES {
            let path = self.target.join(name);
            let written = fs::create_dir_all(path.with_file_name(""))
                .and_then(|()| fs::write(&path, content));
            written.map_err(|error| Failure::file(&path, error))?;
        }
        say(format_args!(
            "Wrote a cooling water system to {}: an engineering list, a vendor's workbook,\n\
             a site walkdown and a document index. They do not quite agree.\n",
            paint(PLAIN, folder)
        ));
        let context = context.in_folder(&self.target);
        let outcome = Run::default().execute(&context)?;
        context.suggest(
            "Things to try:",
            &[
                ("export --category Tag", "the consolidated tags"),
                ("explain P-101B", "who says what about the standby pump"),
                ("validate", "what is missing, or points nowhere"),
                ("report --output report.html", "all of that as one page"),
                ("transfer maintenance", "a file for the maintenance system"),
            ],
        );
        context.suggest(
            "Then move later/engineering-rev-b.csv into inbox/, and:",
            &[("run", "capture the new issue"), ("changes", "see what it changed")],
        );
        Ok(outcome)
    }
}
