//! Deleting or moving a file only once every job that matches it has committed it.

use std::collections::{BTreeMap, BTreeSet};

use regather_source::{Feed, Fingerprint, InputFile};
use regather_transfer::{Consumed, Disposal};

use crate::{Pipeline, Result};

const NOTE: &str = "consumed";

/// For the location of each file that connectors match, the jobs that read it through them, each
/// with the digest of what it has committed of the file.
#[derive(Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub(super) struct Claims(BTreeMap<String, BTreeMap<String, Option<String>>>);

impl Claims {
    /// Whether no connector still needs the file.
    pub(super) fn are_met(&self, file: &InputFile, fingerprint: &Fingerprint) -> bool {
        let mut committed = self.0.get(&file.location()).into_iter().flat_map(BTreeMap::values);
        committed.all(|digest| *digest == Some(fingerprint.digest()))
    }
}

impl Pipeline {
    /// Each job that reads files through a connector, with each of those feeds.
    fn connector_feeds(&self) -> Vec<(String, &Feed)> {
        let transfers = self.connectors.runnable().map(|name| (format!("connector {name}"), name));
        let registers =
            self.fed.iter().map(|register| (register.job(), register.connector.as_str()));
        let feeds = |(job, name): (String, _)| {
            self.connectors.feeds(name).map(move |feed| (job.clone(), feed))
        };
        transfers.chain(registers).flat_map(feeds).collect()
    }

    /// The feeds of all jobs that delete or move their files.
    fn list_disposing_feeds(&self) -> Vec<Feed> {
        let feeds = self.connector_feeds().into_iter().map(|(_, feed)| feed);
        let feeds = feeds.chain(self.engine.feeds().map(|(_, feed)| feed));
        feeds.filter(|feed| feed.disposes()).cloned().collect()
    }

    /// A note that is lost or damaged only keeps files for longer.
    fn read_claims(&self) -> Result<Claims> {
        Ok(self
            .store
            .note(NOTE)?
            .and_then(|note| serde_json::from_slice(&note).ok())
            .unwrap_or_default())
    }

    pub(super) fn describe_disposal(&self) -> Result<Disposal> {
        let mut disposal = Disposal { feeds: self.list_disposing_feeds(), ..Disposal::default() };
        if disposal.feeds.is_empty() {
            return Ok(disposal);
        }
        for (location, digests) in self.read_claims()?.0 {
            if digests.values().any(Option::is_none) {
                let committed = digests.into_values().flatten();
                disposal.retained_files.extend(committed.map(|digest| (location.clone(), digest)));
            }
        }
        Ok(disposal)
    }

    /// Notes the files that these jobs have committed, and clears away those that a connector is
    /// set to clear and that nothing needs any more.
    pub(super) fn clear_away(&self, committed: &[(String, Vec<Consumed>)]) -> Result<Claims> {
        let feeds = self.connector_feeds();
        if feeds.is_empty() || self.list_disposing_feeds().is_empty() {
            return Ok(Claims::default());
        }
        let noted = self.read_claims()?;
        let (mut claims, mut disposers) = (Claims::default(), BTreeMap::new());
        for (job, feed) in &feeds {
            for file in feed.list()? {
                let location = file.location();
                let digest =
                    noted.0.get(&location).and_then(|jobs| jobs.get(job)).cloned().flatten();
                claims.0.entry(location.clone()).or_default().insert(job.clone(), digest);
                // Where one job deletes a file and another moves it, it is moved.
                if feed.moves() || feed.disposes() && !disposers.contains_key(&location) {
                    disposers.insert(location, (*feed, file));
                }
            }
        }
        let consumed =
            || committed.iter().flat_map(|(job, files)| files.iter().map(move |it| (job, it)));
        for (job, Consumed { file, fingerprint }) in consumed() {
            if let Some(digest) =
                claims.0.get_mut(&file.location()).and_then(|jobs| jobs.get_mut(job))
            {
                *digest = Some(fingerprint.digest());
            }
        }
        if claims != noted && consumed().next().is_some() {
            self.store.put_note(NOTE, serde_json::json!(claims).to_string().as_bytes())?;
        }
        let locations = consumed().map(|(_, consumed)| consumed.file.location());
        let locations: BTreeSet<_> =
            locations.filter(|location| disposers.contains_key(location)).collect();
        if locations.is_empty() {
            return Ok(claims);
        }
        let unstored = self.engine.find_unstored_files(&self.store, &locations)?;
        for (_, Consumed { file, fingerprint }) in consumed() {
            if claims.are_met(file, fingerprint)
                && let Some((feed, file)) = disposers.remove(&file.location())
                && !unstored.contains(&file.location())
            {
                feed.dispose(&file, fingerprint)?;
            }
        }
        Ok(claims)
    }
}
