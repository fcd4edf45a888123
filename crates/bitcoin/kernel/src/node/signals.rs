//! Notices when miners activate rules that the model does not know (BIP 9).

use fathomline_consensus::chain::Entry;
use fathomline_consensus::{Height, Network, Params};
use foldhash::HashMap;

const SIGNAL_BITS: u32 = 5;

/// By the number of a period's last entry, the bits that locked in up to there.
#[derive(Default)]
pub(super) struct Signals(HashMap<usize, u32>);

impl Signals {
    /// The bits whose rules are active for the block after `tip`: those that locked in a whole period earlier.
    pub fn unknown_active_bits(&mut self, params: &Params, tip: &Entry) -> impl Iterator<Item = u32> + use<> {
        let period = params.retarget_period;
        let end_of = |index: u32| tip.ancestor(Height((index + 1) * period - 1)).expect("the period is over");
        // The first period does not count.
        let counted = 1..((tip.height.0 + 1) / period).saturating_sub(1);
        let known = counted.clone().rev().find_map(|index| Some((index, *self.0.get(&end_of(index).number)?)));
        let (last_known, mut bits) = known.unwrap_or_default();
        for end in (last_known + 1..counted.end).map(end_of) {
            bits |= locked_in(params, end);
            self.0.insert(end.number, bits);
        }
        (0..SIGNAL_BITS).filter(move |bit| bits >> bit & 1 == 1)
    }
}

/// The bits that enough blocks set in the period that `end` ends.
fn locked_in(params: &Params, end: &Entry) -> u32 {
    let period = params.retarget_period as usize;
    // Before these heights, the bits belonged to soft forks that the model knows.
    let (threshold, first_height) = match params.network {
        Network::Mainnet => (1815, Height(711_648)),
        Network::Testnet3 => (period * 3 / 4, Height(2_013_984)),
        _ => (period * 3 / 4, Height::GENESIS),
    };
    let signals = |bit: u32| {
        let versions = end.lineage().take(period).filter(|entry| entry.height >= first_height);
        versions.filter(|entry| entry.header.version >> 29 == 1 && entry.header.version >> bit & 1 == 1).count()
    };
    (0..SIGNAL_BITS).filter(|&bit| signals(bit) >= threshold).map(|bit| 1 << bit).sum()
}
