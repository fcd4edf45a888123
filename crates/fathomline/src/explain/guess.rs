//! Tells from the bytes what the user did not say.

use fathomline_consensus::block::signet;
use fathomline_consensus::params::BLOCK_INTERVAL;
use fathomline_consensus::script::{Item, push_number};
use fathomline_consensus::{Block, Header, Height, OutPoint, Plain, Transaction};

use super::arguments::{Kind, Network};

/// Where a block seems to belong.
pub(super) struct Setting {
    pub network: Network,
    /// That which the coinbase states, if BIP 34 vouches for it.
    pub height: Option<Height>,
    pub is_before_bip34: bool,
}

/// Bytes that are not exactly one thing are a block if a coinbase's input comes soon after a header, and a transaction
/// if they start as one does.
pub(super) fn kind(bytes: &[u8]) -> Option<Kind> {
    let mut null = Vec::new();
    OutPoint::NULL.write(&mut null);
    let has_coinbase = || bytes.windows(null.len()).skip(Header::SIZE).take(16).any(|window| window == null);
    let is_transaction = Transaction::parse(bytes, &mut Plain).is_ok_and(|tx| tx.bytes().len() == bytes.len());
    let is_block = || Block::parse(bytes, &mut Plain).is_ok_and(|block| block.bytes().len() == bytes.len());
    let starts_as_transaction = matches!(bytes, [1..=3, 0, 0, 0, ..]) && bytes.len() != 32;
    match () {
        () if is_transaction => Some(Kind::Transaction),
        () if has_coinbase() || is_block() => Some(Kind::Block),
        () if is_header(bytes) => Some(Kind::Header),
        () => starts_as_transaction.then_some(Kind::Transaction),
    }
}

/// A transaction that was cut to 80 bytes seldom has a target and a time where a header has them.
fn is_header(bytes: &[u8]) -> bool {
    let Ok(header) = bytes.try_into().map(Header::from_bytes) else { return false };
    let first = *Network::Mainnet.params().genesis().header();
    (0x10..=0x22).contains(&(header.bits.0 >> 24)) && header.time >= first.time
}

/// A header alone tells only the networks with an easy target from the rest.
fn network_by_target(header: &Header) -> Network {
    let has_easiest_target = |network: &Network| header.bits == network.params().pow_limit.to_bits();
    let own = header.bits.decode().0.0;
    let target = |network: Network| network.params().pow_limit.0;
    let needs_signet = own > target(Network::Mainnet) && own < target(Network::Signet);
    let easy = [Network::Regtest, Network::Signet].into_iter().find(has_easiest_target);
    easy.unwrap_or(if needs_signet { Network::Signet } else { Network::Mainnet })
}

pub(super) fn setting(kind: Kind, bytes: &[u8], named: Option<Network>) -> Setting {
    let header = bytes.first_chunk().map(Header::from_bytes).filter(|_| kind == Kind::Header);
    let named = named.or(header.as_ref().map(network_by_target));
    let Some(block) = (kind == Kind::Block).then(|| Block::parse(bytes, &mut Plain).ok()).flatten() else {
        return Setting { network: named.unwrap_or(Network::Mainnet), height: None, is_before_bip34: false };
    };
    let stated = stated_height(&block);
    let network = named.unwrap_or_else(|| network(&block, stated));
    let bip34 = network.params().activations.bip34;
    let height = stated.filter(|&height| height >= bip34);
    Setting { network, height, is_before_bip34: height.is_none() && bip34 > Height(1) }
}

/// Older coinbases often start with the four bytes of their target, and no chain has a height that needs as many.
fn stated_height(block: &Block) -> Option<Height> {
    let script = block.coinbase().filter(|_| block.header().version >= 2)?.input(0).script;
    let first = script.instructions().next().filter(|first| first.data.len() < 4)?;
    let number = first.opcode.small_number().map_or(Item::from(first.data).to_number(), i64::from);
    let mut shortest = Vec::new();
    push_number(&mut shortest, number);
    number.try_into().ok().filter(|_| script.starts_with(&shortest)).map(Height)
}

fn network(block: &Block, height: Option<Height>) -> Network {
    let solution = signet::spend_of(block, &[], &mut Plain).ok().and_then(|mut spend| spend.inputs.pop());
    let is_signed = solution.is_some_and(|input| !input.script.is_empty() || !input.witness.is_empty());
    let has_easiest_target = |network: Network| block.header().bits == network.params().pow_limit.to_bits();
    let age_of = |network: Network| block.header().time().seconds_since(network.params().genesis().header().time());
    // Mainnet has kept within a few percent of its schedule, which testnet3 has outrun and testnet4 began late for.
    let percent_of_schedule =
        |height: Height| 100 * i64::from(height.0) * BLOCK_INTERVAL / age_of(Network::Mainnet).max(1);
    match height.map(percent_of_schedule) {
        _ if has_easiest_target(Network::Regtest) => Network::Regtest,
        _ if is_signed || has_easiest_target(Network::Signet) => Network::Signet,
        None | Some(95..=110) => Network::Mainnet,
        Some(..95) if age_of(Network::Testnet4) > 0 => Network::Testnet4,
        Some(_) => Network::Testnet3,
    }
}
