//! The chains on which the coin set is compared, besides those of the fuzzer's recipes.

use std::path::Path;

use anyhow::{Context, Result};
use fathomline_cases::{Bytes, ChainCase, Network, Step};
use fathomline_consensus::script::Item;
use fathomline_consensus::transaction::{Draft, DraftInput, DraftOutput};
use fathomline_consensus::{Amount, Block, Header, Height, OutPoint, Params};

const REGTEST_ERA: u32 = 150;
/// The first era without a subsidy.
const LADDER_HEIGHT: u32 = 33 * REGTEST_ERA;

/// Each coinbase claims the whole subsidy. At both ends of each era, one that claims a satoshi more comes first.
pub fn subsidy_ladder() -> ChainCase {
    let regtest = Params::of(fathomline_consensus::Network::Regtest);
    let mut tip = *regtest.genesis().header();
    let mut steps = Vec::new();
    for height in (1..=LADDER_HEIGHT).map(Height) {
        let mut claim = |excess| {
            let block = mine(&tip, height, regtest.subsidy(height) + excess);
            steps.push(Step::Block(Bytes(block.bytes().to_vec())));
            *block.header()
        };
        if (height.0 + 1) % REGTEST_ERA <= 1 {
            claim(Amount(1));
        }
        tip = claim(Amount::ZERO);
    }
    ChainCase { start: Some(Network::Regtest), steps }
}

fn mine(parent: &Header, height: Height, reward: Amount) -> Block {
    const OP_RESERVED: u8 = 0x50;
    let number = Item::number(height.0.into());
    // BIP34 wants the shortest push, and a coinbase's script needs two bytes.
    let script = match height.0 {
        small @ ..=16 => vec![OP_RESERVED + small as u8, 0],
        _ => [&[number.len() as u8], &number[..]].concat(),
    };
    let coinbase = Draft {
        inputs: vec![DraftInput { out_point: OutPoint::NULL, script, ..DraftInput::default() }],
        outputs: vec![DraftOutput { amount: reward, script: Vec::new() }],
        ..Draft::default()
    };
    let coinbase = coinbase.build().expect("a coinbase parses");
    let mut header = Header {
        version: 4,
        previous: parent.hash(),
        merkle_root: coinbase.txid().0,
        time: parent.time + 1,
        ..*parent
    };
    let (target, _) = header.bits.decode();
    while !target.is_met_by(header.hash()) {
        header.nonce += 1;
    }
    Block::assemble(&header, &[coinbase]).expect("a block parses")
}

/// A file of mainnet's blocks from genesis, each after four bytes of magic and its length.
pub fn mainnet(path: &Path) -> Result<ChainCase> {
    let file = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let (mut rest, mut steps) = (&file[..], Vec::new());
    while !rest.is_empty() {
        let next = rest.split_first_chunk().and_then(|(&[_, _, _, _, a, b, c, d], after)| {
            after.split_at_checked(u32::from_le_bytes([a, b, c, d]) as usize)
        });
        let (block, after) = next.with_context(|| format!("{} ends within a block", path.display()))?;
        steps.push(Step::Block(Bytes(block.to_vec())));
        rest = after;
    }
    Ok(ChainCase { start: Some(Network::Mainnet), steps })
}
