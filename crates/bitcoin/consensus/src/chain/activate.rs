//! Keeping the valid chain with the most work active.

use std::sync::Arc;

use super::{Chain, Entry, Event, Host};
use crate::block::Block;
use crate::rules::Rules;
use crate::units::Height;

impl Chain {
    /// Moves to the best chain whose blocks are all here and valid. A block `at_hand` need not be loaded.
    pub fn activate<H: Host>(
        &mut self,
        at_hand: Option<&Arc<Block>>,
        host: &mut H,
        rules: &mut impl Rules,
    ) -> Result<(), H::Error> {
        while self.advance(at_hand, host, rules)? {}
        Ok(())
    }

    /// Moves towards that chain until it can rest on a tip no worse than before. Returns whether there is more to do.
    pub fn advance<H: Host>(
        &mut self,
        at_hand: Option<&Arc<Block>>,
        host: &mut H,
        rules: &mut impl Rules,
    ) -> Result<bool, H::Error> {
        let before = self.tree.tip_rank();
        while let Some(goal) = self.tree.goal() {
            self.step_towards(&goal, at_hand, host, rules)?;
            // A reorganisation that meets an invalid block ends below the old tip, and the next step leads back.
            if self.tree.tip_rank() >= before {
                break;
            }
        }
        if let Some(tip) = self.tree.tip().filter(|_| self.tree.tip_rank() > before) {
            host.notify(&self.tree, Event::TipChanged(tip));
        }
        Ok(self.tree.goal().is_some())
    }

    /// Connects a child of the tip that an earlier life of this chain connected. Returns whether it still can be.
    pub fn restore_connected<H: Host>(
        &mut self,
        entry: &Entry,
        host: &mut H,
        rules: &mut impl Rules,
    ) -> Result<bool, H::Error> {
        let is_next = entry.parent().map(|parent| parent.hash) == self.tree.tip().map(|tip| tip.hash);
        if !is_next || !self.tree.has_block(entry) || self.tree.is_invalid(entry) {
            return Ok(false);
        }
        self.connect(&host.load_block(entry)?, entry, host, rules)
    }

    /// Goes back to the fork, then forward until the tip has more work than before, or is `goal`, or a block fails.
    fn step_towards<H: Host>(
        &mut self,
        goal: &Entry,
        at_hand: Option<&Arc<Block>>,
        host: &mut H,
        rules: &mut impl Rules,
    ) -> Result<(), H::Error> {
        let work_before = self.tree.tip().map(|tip| tip.work);
        while let Some(tip) = self.tree.tip().filter(|tip| !goal.descends_from(tip)).cloned() {
            let block = host.load_block(&tip)?;
            self.coins.disconnect(&block, host.load_undo(&tip)?);
            self.tree.pop_tip();
            tip.parent().into_iter().for_each(|parent| host.notify(&self.tree, Event::Moved(parent)));
            host.notify(&self.tree, Event::Disconnected(&block, &tip));
        }

        let mut connected = Vec::new();
        while let Some(next) = goal.ancestor(Height(self.tree.active().len() as u32)) {
            let block = match at_hand.filter(|block| block.hash() == next.hash) {
                Some(block) => Arc::clone(block),
                None => host.load_block(next)?,
            };
            if !self.connect(&block, next, host, rules)? {
                host.notify(&self.tree, Event::Invalidated(goal));
                break;
            }
            connected.push((block, next));
            if Some(next.work) > work_before {
                break;
            }
        }
        host.notify(&self.tree, Event::Stepped);
        for (block, entry) in &connected {
            host.notify(&self.tree, Event::Connected(block, entry));
        }
        Ok(())
    }

    /// Makes a child of the tip the new tip, or marks it invalid.
    fn connect<H: Host, R: Rules>(
        &mut self,
        block: &Arc<Block>,
        entry: &Entry,
        host: &mut H,
        rules: &mut R,
    ) -> Result<bool, H::Error> {
        let verify_scripts = |undo: &_, flags, rules: &mut R| host.verify_scripts(block, undo, flags, rules);
        let undo = match self.coins.connect(block, entry, &self.params, rules, verify_scripts) {
            Ok(undo) => undo,
            Err(refusal) => {
                host.notify(&self.tree, Event::Checked(block, Err(refusal)));
                self.invalidate(entry, host);
                return Ok(false);
            }
        };
        if let Err(error) = host.save_undo(entry, &undo) {
            self.coins.disconnect(block, undo);
            return Err(error);
        }
        host.notify(&self.tree, Event::Checked(block, Ok(())));
        self.tree.push_tip(Arc::clone(&self.tree.entries()[entry.number]));
        host.notify(&self.tree, Event::Moved(entry));
        Ok(true)
    }
}
