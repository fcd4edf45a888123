//! Turns the chain's events into the interface's callbacks.

use std::sync::Arc;

use fathomline_consensus::Params;
use fathomline_consensus::chain::{Entry, Event, Tree};
use fathomline_consensus::params::BLOCK_INTERVAL;
use fathomline_consensus::pow::Work;
use fathomline_interface::{SynchronizationState, Warning};

use super::Settings;
use super::host::now;
use super::signals::Signals;
use crate::log::info;

/// A tip that is older, in seconds, belongs to a node that is still syncing.
const MAX_TIP_AGE: i64 = 24 * 60 * 60;

const RECENT_TIP_AGE: i64 = 2 * 60 * 60;

/// An invalid chain that leads by more blocks deserves a warning.
const ALARMING_LEAD: usize = 6;

#[derive(Default)]
pub(super) struct Announcer {
    pub awaits_reindex: bool,
    pub is_importing: bool,
    /// Once it is set, it stays.
    is_synced: bool,
    /// The number of the best header that was last announced.
    announced_header: Option<usize>,
    most_invalid_work: Work,
    signals: Signals,
}

impl Announcer {
    pub fn announce(&mut self, settings: &Settings, tree: &Tree, event: Event<'_>) {
        let Settings { notifications, validation, .. } = settings;
        match event {
            Event::HeaderAdded(_) => {}
            Event::Admitted(block, entry) => {
                if self.is_synced && tree.tip().is_some_and(|tip| tip.hash == entry.header.previous) {
                    validation.pow_valid_block(block, entry);
                }
            }
            Event::Checked(block, verdict) => {
                validation.block_checked(block, verdict);
                if let Err(refusal) = verdict {
                    info(format_args!("Block {} is refused by {refusal}", block.hash()));
                }
            }
            Event::Moved(tip) => self.note_tip(settings, tip),
            Event::Invalidated(entry) => {
                self.most_invalid_work = self.most_invalid_work.max(entry.work);
                self.weigh_invalid_chain(settings, tree);
            }
            Event::Stepped => self.weigh_invalid_chain(settings, tree),
            Event::Connected(block, entry) => validation.block_connected(block, entry),
            Event::Disconnected(block, entry) => validation.block_disconnected(block, entry),
            Event::TipChanged(tip) => {
                self.note_age(&settings.params, tip);
                notifications.block_tip(self.state(), tip, progress(tree, tip));
            }
        }
    }

    /// Whatever the age of the tip that a chain is reopened at, it is announced as that of a node that is syncing.
    pub fn announce_restored(&mut self, settings: &Settings, tree: &Tree) {
        let invalid = tree.entries().iter().filter(|entry| tree.is_invalid(entry));
        self.most_invalid_work = invalid.map(|entry| entry.work).max().unwrap_or_default();
        if let Some(tip) = tree.tip() {
            settings.notifications.block_tip(self.state(), tip, progress(tree, tip));
            self.note_age(&settings.params, tip);
            self.weigh_invalid_chain(settings, tree);
        }
    }

    /// The best header, unless it is the one that this last returned.
    pub fn new_best_header(&mut self, tree: &Tree) -> Option<(SynchronizationState, Arc<Entry>)> {
        let best = tree.best_header().filter(|best| Some(best.number) != self.announced_header)?;
        self.announced_header = Some(best.number);
        Some((self.state(), Arc::clone(best)))
    }

    pub fn finish_import(&mut self, params: &Params, tree: &Tree) {
        self.is_importing = false;
        tree.tip().into_iter().for_each(|tip| self.note_age(params, tip));
    }

    fn state(&self) -> SynchronizationState {
        match (self.is_synced, self.awaits_reindex) {
            (true, _) => SynchronizationState::POST_INIT,
            (false, true) => SynchronizationState::INIT_REINDEX,
            (false, false) => SynchronizationState::INIT_DOWNLOAD,
        }
    }

    fn note_age(&mut self, params: &Params, tip: &Entry) {
        let is_current = || tip.work >= params.synced_work && now().seconds_since(tip.header.time()) <= MAX_TIP_AGE;
        self.is_synced = self.is_synced || (!self.is_importing && !self.awaits_reindex && is_current());
    }

    fn note_tip(&mut self, settings: &Settings, tip: &Entry) {
        info(format_args!("The tip is {} at height {}", tip.hash, tip.height.0));
        self.note_age(&settings.params, tip);
        if self.is_synced {
            for bit in self.signals.unknown_active_bits(&settings.params, tip) {
                let text = format!("Miners have activated unknown rules with version bit {bit}");
                settings.notifications.warning_set(Warning::UNKNOWN_NEW_RULES_ACTIVATED, &text);
            }
        }
    }

    fn weigh_invalid_chain(&self, Settings { notifications, .. }: &Settings, tree: &Tree) {
        let is_outrun = tree.tip().filter(|tip| self.most_invalid_work > tip.work).is_some_and(|tip| {
            let lead = std::iter::repeat_n(tip.header.bits.work(), ALARMING_LEAD);
            self.most_invalid_work > lead.fold(tip.work, |sum, block| sum + block)
        });
        if is_outrun {
            let text = "An invalid chain leads the active one by more than six blocks";
            notifications.warning_set(Warning::LARGE_WORK_INVALID_CHAIN, text);
        } else {
            notifications.warning_unset(Warning::LARGE_WORK_INVALID_CHAIN);
        }
    }
}

/// The share of all blocks that a chain has. Headers tell what a recent tip lacks, and the usual pace an old one.
fn progress(tree: &Tree, tip: &Entry) -> f64 {
    let missing = match (now().seconds_since(tip.header.time()), tree.best_header()) {
        (..=RECENT_TIP_AGE, Some(best)) => best.height.0.saturating_sub(tip.height.0).into(),
        (age, _) => age.max(0) / BLOCK_INTERVAL,
    };
    let held = f64::from(tip.height.0) + 1.0;
    held / (held + missing as f64)
}
