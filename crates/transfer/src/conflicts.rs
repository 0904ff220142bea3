//! Mistakes that only show when inputs, outputs and other connectors are seen together.

use std::path::PathBuf;

use regather_record::{Mistake, Mistakes, Place};
use regather_source::Feed;

use crate::Connectors;
use crate::plan::{Plan, Supplier};

impl Connectors {
    /// Refuses a feeder that cannot be one, and a file that has two uses.
    pub(crate) fn check_links(&self, plan: &Plan, mistakes: &mut Mistakes) {
        for (name, place) in plan.feeders() {
            match self.check_feeder(name, place).and_then(|_| self.plan(name, place)) {
                Err(mistake) => mistakes.push(mistake),
                Ok(feeder) if self.upstream(feeder).iter().any(|it| it.name == plan.name) => {
                    let message = format!("`{}` would feed itself, in a cycle", plan.name);
                    mistakes.add(place.clone(), message);
                }
                Ok(_) => {}
            }
        }
        let validating = plan.fields().iter().filter_map(|field| field.validating_table.as_ref());
        let mut taken: Vec<PathBuf> =
            validating.map(|name| self.0.around.base.join(name)).collect();
        taken.extend(
            self.0.databases.values().flatten().filter_map(|it| it.path().map(PathBuf::from)),
        );
        for file in plan.written_files() {
            if self.feeds(&plan.name).any(|feed| feed.matches(&file.path)) {
                let fault = Mistake::new(file.place.clone(), "the connector would read this file");
                mistakes.push(fault.with_help("write it to another folder, or narrow `file_name`"));
            } else if taken.contains(&file.path) {
                mistakes.add(file.place.clone(), "the connector has another use for this file");
            }
            taken.push(file.path.clone());
        }
    }

    /// Rejects `delete_when_done` on an input whose rows reach only file outputs, because the next
    /// transfer replaces those files. `register_feeders` are the connectors that registers read.
    pub fn check_deleted_inputs<'a>(
        &self,
        register_feeders: impl IntoIterator<Item = &'a str>,
        mistakes: &mut Mistakes,
    ) {
        let find_plan = |name| self.plan(name, &Place::default()).ok();
        let (table_jobs, file_jobs): (Vec<_>, Vec<_>) =
            self.runnable().filter_map(find_plan).partition(|plan| plan.writes_table());
        let register_jobs =
            register_feeders.into_iter().filter_map(|name| self.plan(name, &Place::default()).ok());
        let storing_jobs = table_jobs.into_iter().chain(register_jobs);
        let stored: Vec<&Plan> = storing_jobs.flat_map(|plan| self.upstream(plan)).collect();
        for job in file_jobs {
            for plan in self.upstream(job) {
                if stored.iter().any(|other| other.name == plan.name) {
                    continue;
                }
                for inlet in &plan.inlets {
                    if inlet.feed.disposes() && !inlet.feed.moves() {
                        mistakes.push(create_deletion_error(&job.name, &inlet.path));
                    }
                }
            }
        }
    }

    /// Refuses a limit whose unwritten rows could never be read again. Each input has checked its
    /// own settings, which leaves those of outputs, and those that meet in a chain.
    pub(crate) fn check_limits(&self, plan: &Plan, mistakes: &mut Mistakes) {
        let mut refuse = |place: &Place, is_incremental: bool, disposes: bool| {
            let losses = [
                (is_incremental, "the mark of `incremental_column` would pass them"),
                (disposes, "`delete_when_done` or `move_when_done` would clear their file away"),
            ];
            for (_, loss) in losses.into_iter().filter(|loss| loss.0) {
                let message = format!("`maximum_records` leaves rows unwritten, and {loss}");
                mistakes.add(place.clone(), message);
            }
        };
        let disposes = |name: &str| self.feeds(name).any(Feed::disposes);
        for (_, place) in plan.outlets.iter().filter_map(|outlet| outlet.limit.as_ref()) {
            refuse(place, plan.is_incremental(), disposes(&plan.name));
        }
        for inlet in &plan.inlets {
            let Supplier::Connector(name, place) = &inlet.supplier else { continue };
            let feeders = self.plan(name, place).into_iter().flat_map(|it| self.upstream(it));
            let is_fed_in_part = feeders.flat_map(|it| &it.inlets).any(|it| it.is_limited);
            refuse(
                place,
                inlet.is_incremental && is_fed_in_part,
                inlet.is_limited && disposes(name),
            );
        }
    }
}

fn create_deletion_error(connector: &str, input_path: &Place) -> Mistake {
    let message = format!(
        "`delete_when_done` would lose rows: `{connector}` writes only files, and its next \
         transfer replaces them"
    );
    Mistake::new(input_path.join("delete_when_done"), message)
        .with_help("use `move_when_done`, or also write the rows to a table")
}
