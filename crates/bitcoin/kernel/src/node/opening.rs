//! Rebuilds what a chain knew when it was last closed.

use std::io;

use fathomline_consensus::chain::Chain;
use fathomline_consensus::{BlockHash, Height};

use super::host::NodeHost;
use super::{Node, Options};
use crate::Observer;
use crate::log::info;
use crate::store::TipFile;

const LOADING: &str = "Loading blocks";

impl Node {
    pub(super) fn load<R: Observer>(&self, options: &Options) -> io::Result<()> {
        self.stop_if_interrupted()?;
        let open_tip_file = || TipFile::open(&options.data.join("chainstate"), options.wipe_coins);
        let tip_file = (!options.coins_in_memory).then(open_tip_file).transpose()?;
        if !options.tree_in_memory {
            self.restore::<R>(options, tip_file.as_ref().and_then(TipFile::read))?;
        }
        *self.state.lock().tip_file.borrow_mut() = tip_file;

        if options.wipe_tree {
            self.state.lock().announcer.borrow_mut().awaits_reindex = true;
        } else {
            self.add_genesis::<R>()?;
            self.activate::<R>(None)?;
        }
        let blocks = self.with_tree(|tree| tree.active().len());
        info(format_args!("Opened {} with {blocks} active blocks", options.data.display()));
        Ok(())
    }

    fn restore<R: Observer>(&self, options: &Options, tip: Option<BlockHash>) -> io::Result<()> {
        let invalid = self.operate::<R, _>(|chain, host| host.restore_headers(chain, options))?;
        if options.wipe_tree {
            return Ok(());
        }
        let report = |percent| tip.inspect(|_| self.context.settings.notifications.progress(LOADING, percent));
        report(0);
        self.read_own_files(|block, found| {
            self.operate::<R, _>(|chain, host| host.quietly().at(found).store_block(chain, block))
        })?;
        self.stop_if_interrupted()?;

        self.operate::<R, _>(|chain, host| {
            invalid.iter().for_each(|hash| chain.restore_invalid(hash));
            let Some(tip) = tip.and_then(|hash| chain.tree().get(&hash)).cloned() else { return Ok(()) };
            for entry in (0..).map_while(|height| tip.ancestor(Height(height))) {
                self.stop_if_interrupted()?;
                if !chain.restore_connected(entry, host.quietly(), &mut R::default())? {
                    break;
                }
            }
            Ok(())
        })?;
        report(100);
        let state = self.state.lock();
        state.announcer.borrow_mut().announce_restored(&self.context.settings, state.chain.borrow().tree());
        Ok(())
    }

    fn stop_if_interrupted(&self) -> io::Result<()> {
        if self.context.is_interrupted() { Err(io::Error::other("its context was interrupted")) } else { Ok(()) }
    }
}

impl<R: Observer> NodeHost<'_, R> {
    /// Returns those that were found invalid. They are marked once their blocks, which stay readable, are known.
    fn restore_headers(&mut self, chain: &mut Chain, options: &Options) -> io::Result<Vec<BlockHash>> {
        let (mut invalid, mut is_foreign) = (Vec::new(), false);
        let folder = options.data.join("headers");
        self.state.store.borrow_mut().open_headers(&folder, options.wipe_tree, |header, is_invalid| {
            let entry = chain.restore_header(&header);
            is_foreign |= entry.is_none() && header.previous == BlockHash::default();
            invalid.extend(entry.filter(|_| is_invalid).map(|entry| entry.hash));
        })?;
        if is_foreign {
            return Err(io::Error::other(format!("{} holds the chain of another network", options.data.display())));
        }
        Ok(invalid)
    }
}
