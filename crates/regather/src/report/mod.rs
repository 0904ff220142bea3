//! The data-quality report: one HTML file that needs nothing else.

mod completeness;
mod contributions;
mod findings;
mod groups;
mod page;
mod survey;

use crate::{Mistake, Place, Result, Snapshot};
use survey::Survey;

/// How complete the objects are, what each register gives, and what should be mended.
///
/// Its counts cover everything. Its lists are cut, and say so, to keep the page under 5 MB.
///
/// ```
/// use regather::{Category, Id, Pipeline, Register, Report};
///
/// let tags = Register::primary("design", Category::Tag).id(Id::column("Tag"));
/// let pipeline = Pipeline::builder().register(tags).in_memory().build()?;
/// pipeline.deliver("design", "design.csv", "Tag,Make\nP-1,Halvern\nP-2,\n")?;
///
/// let page = Report::of(&pipeline.snapshot()?)?.title("Cooling water").to_html()?;
/// assert!(page.contains("<h1>Cooling water</h1>"));
/// # Ok::<(), regather::Error>(())
/// ```
#[derive(Debug)]
pub struct Report {
    title: Option<String>,
    survey: Survey,
}

impl Report {
    /// Goes through all the objects of a snapshot. Before the first run there is nothing to report.
    pub fn of(snapshot: &Snapshot) -> Result<Report> {
        if snapshot.run() == 0 {
            return Err(Mistake::new(Place::default(), "there is no run to report on yet").into());
        }
        let _span = tracing::info_span!("report").entered();
        Ok(Report { title: None, survey: Survey::of(snapshot.inner())? })
    }

    /// Sets the heading, such as the project's name.
    #[must_use]
    pub fn title(self, title: impl Into<String>) -> Report {
        Report { title: Some(title.into()), ..self }
    }

    /// The page. The same state always gives the same bytes.
    pub fn to_html(&self) -> Result<String> {
        page::render(&self.survey, self.title.as_deref())
    }
}
