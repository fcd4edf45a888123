//! What there is to explain, whatever form it came in.

use fathomline_consensus::block::Checks;
use fathomline_consensus::transaction::DraftOutput;
use fathomline_consensus::{Flags, Verdict};

use super::arguments::{Kind, Network};

pub(super) struct Document {
    pub kind: Kind,
    pub bytes: Vec<u8>,
    /// For each input but a coinbase's, if the source holds them all.
    pub spent: Option<Vec<DraftOutput>>,
    pub network: Option<Network>,
    pub height: Option<u32>,
    pub flags: Option<Flags>,
    /// A PSBT that is not finalized has no scripts to run.
    pub is_unsigned: bool,
    /// A finding concerns one input, or some checks of a block, and the rest may be anything.
    pub only_input: Option<usize>,
    pub only_checks: Option<Checks>,
    /// The model's verdict and Core's, after the blocks that came before it.
    pub in_chain: Option<(Verdict, Option<bool>)>,
}

impl Document {
    pub fn new(kind: Kind, bytes: Vec<u8>) -> Self {
        Self {
            kind,
            bytes,
            spent: None,
            network: None,
            height: None,
            flags: None,
            is_unsigned: false,
            only_input: None,
            only_checks: None,
            in_chain: None,
        }
    }
}
