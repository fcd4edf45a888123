//! The start of a public network's chain, as it was and with disturbances.

use fathomline_cases::{ChainCase, Network, Step};
use fathomline_consensus::Header;
use fathomline_consensus::pow::Bits;
use serde::{Deserialize, Serialize};

use super::data::{ChainData, RealChain};
use super::live::header_step;
use crate::blob::{Edit, edited};
use crate::block::generate::tamper;
use crate::block::plan::{BuiltBlock, REGTEST_BITS, Tamper, Work};
use crate::block::{PUBLIC_NETWORKS, params};
use crate::dice::Dice;
use crate::mined;
use crate::shrink::Simpler;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct History {
    pub network: Network,
    /// How many real headers come first, and how many real blocks after them, at most.
    pub headers: u32,
    pub blocks: u32,
    /// What comes before the block at a height, or before its header if there are no blocks.
    pub disturbances: Vec<(u32, Disturbance)>,
    /// Ends with the signet headers that were mined beforehand.
    pub mined: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Disturbance {
    /// The one after it.
    Early,
    /// The one before it, again.
    Repeat,
    Tampered(Tamper),
    /// Its header with an edit, and so with too little work.
    Edited(Edit),
    /// Its header, mined for regtest's target.
    Easy,
    /// Another network's genesis header, whose work is real and whose parent is unknown.
    Foreign(Network),
}

impl History {
    pub(super) fn plain(network: Network, headers: u32, blocks: u32) -> Self {
        Self { mined: network == Network::Signet && blocks == 0, network, headers, blocks, disturbances: Vec::new() }
    }

    /// The histories that the data allows, in turn. The first round takes all of it, and later ones seldom do.
    pub(super) fn nth(dice: &mut Dice, data: &ChainData, number: usize) -> Self {
        let mut kinds = vec![(Network::Signet, false)];
        for network in PUBLIC_NETWORKS {
            let Some(real) = data.of(&network) else { continue };
            kinds.extend((real.blocks.len() > 1).then(|| (network.clone(), true)));
            kinds.extend(
                (network != Network::Signet && (real.blocks.len() < real.headers.len() || real.headers.is_empty()))
                    .then_some((network, false)),
            );
        }
        let most = if number < kinds.len() || dice.one_in(16) { u32::MAX } else { dice.pick(&[12, 40, 200]) };
        let (network, with_blocks) = kinds.swap_remove(number % kinds.len());
        let mut history = if with_blocks {
            Self::plain(network, dice.pick(&[0, 5, 30]), most)
        } else {
            Self::plain(network, most, 0)
        };
        for _ in 0..16 {
            let disturbance = match dice.below(8) {
                0 => Disturbance::Early,
                1 => Disturbance::Repeat,
                2 => Disturbance::Edited(Edit::Xor(dice.pick(&[0, 40, 76, 79]), 1)),
                3 => Disturbance::Easy,
                4 => Disturbance::Foreign(dice.pick(&PUBLIC_NETWORKS)),
                _ => Disturbance::Tampered(tamper(dice)),
            };
            history.disturbances.push((dice.between(0, 11) as u32, disturbance));
        }
        history
    }

    pub(super) fn case(&self, data: &ChainData) -> Option<ChainCase> {
        let genesis = params(&self.network).genesis();
        let alone = RealChain { headers: vec![*genesis.header()], blocks: vec![genesis] };
        let real = data.of(&self.network).filter(|real| !real.headers.is_empty()).unwrap_or(&alone);
        let headers = &real.headers[..real.headers.len().min(self.headers as usize)];
        let blocks = &real.blocks[..real.blocks.len().min(self.blocks as usize)];
        let mut steps = Vec::new();
        if blocks.is_empty() {
            self.disturb(real, headers.iter().map(header_step).collect(), &mut steps);
        } else {
            steps.extend(headers.iter().map(header_step));
            self.disturb(real, blocks.iter().map(|block| Step::Block(block.bytes().into())).collect(), &mut steps);
        }
        if self.mined && self.network == Network::Signet {
            steps.extend(mined::ON_GENESIS.iter().rev().map(|mined| header_step(&mined.on(alone.headers[0].hash()))));
            steps.extend(mined::around_first_retarget(headers).iter().map(header_step));
        }
        (!steps.is_empty()).then(|| ChainCase { start: Some(self.network.clone()), steps })
    }

    fn disturb(&self, real: &RealChain, honest: Vec<Step>, steps: &mut Vec<Step>) {
        for (height, step) in honest.iter().enumerate() {
            let due = self.disturbances.iter().filter(|(at, _)| (*at as usize).min(honest.len() - 1) == height);
            steps.extend(due.filter_map(|(_, disturbance)| match disturbance {
                Disturbance::Early => honest.get(height + 1).cloned(),
                Disturbance::Repeat => honest.get(height.checked_sub(1)?).cloned(),
                Disturbance::Tampered(tamper) => {
                    let block = real.blocks.get(height).filter(|_| self.blocks > 0)?;
                    let built = BuiltBlock { header: *block.header(), txs: block.transactions().to_vec() };
                    Some(Step::Block(built.encode(Some(tamper))?.into()))
                }
                Disturbance::Edited(edit) => {
                    let bytes = edited(real.headers[height].to_bytes().to_vec(), [edit]);
                    (bytes.len() == Header::SIZE).then(|| Step::Header(bytes.into()))
                }
                Disturbance::Easy => {
                    let mut header = Header { bits: Bits(REGTEST_BITS), ..real.headers[height] };
                    Work::Enough.mine(&mut header);
                    Some(header_step(&header))
                }
                Disturbance::Foreign(network) => Some(header_step(params(network).genesis().header())),
            }));
            steps.push(step.clone());
        }
    }

    pub(super) fn simpler(&self) -> Vec<Self> {
        let mut simpler = Simpler::than(self);
        simpler.without(|history| &mut history.disturbances);
        simpler.with(|history| history.mined = false);
        for most in [1, 16, 256, 2016, 4096] {
            simpler.with(|history| history.headers = history.headers.min(most));
            simpler.with(|history| history.blocks = history.blocks.min(most));
        }
        simpler.variants
    }
}
