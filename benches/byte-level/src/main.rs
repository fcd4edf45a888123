//! Runs raw bytes on the model with and without `$FAULT`, as cases of `$TARGET`, and aborts on a difference.
//!
//! It has every advantage that a byte-level harness can have: both sides in one process, coverage and comparison
//! feedback from both, and all of its time for the one target that holds the fault.

#![no_main]

// The probe's crate would bring Bitcoin Core with it.
#[path = "../../../crates/bitcoin/probe/src/fault.rs"]
mod fault;

use std::env;
use std::sync::{Arc, LazyLock};

use fathomline_consensus::block::Checks;
use fathomline_consensus::chain::{Chain, MemoryHost};
use fathomline_consensus::script::Spending;
use fathomline_consensus::transaction::{Draft, DraftInput, DraftOutput};
use fathomline_consensus::{
    Amount, Block, Flags, Header, LockTime, Network, Output, Params, Script, Sequence, Time, Transaction,
};

use self::fault::{Fault, Faulty, plant};

/// What a kernel would report of the bytes, as a number. `None` if they do not parse.
type Harness = fn(&[u8], &mut Faulty) -> Option<u32>;

static REGTEST: LazyLock<Params> = LazyLock::new(|| Params::of(Network::Regtest));
static FAULT: LazyLock<Fault> = LazyLock::new(|| env::var("FAULT").expect("FAULT is set").parse().expect("a fault"));
static HARNESS: LazyLock<Harness> = LazyLock::new(|| match env::var("TARGET").as_deref() {
    Ok("tx") => tx,
    Ok("script") => script,
    Ok("block") => block,
    Ok("chain") => chain,
    _ => panic!("TARGET is tx, script, block or chain"),
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [sound, faulty] = [None, Some(*FAULT)].map(|fault| {
        plant(fault);
        HARNESS(bytes, &mut Faulty::default())
    });
    assert_eq!(sound, faulty, "the fault shows");
});

/// Pieces that each start with their length in two bytes. The last takes what is left.
fn pieces(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (length, rest) = bytes.split_first_chunk()?;
        let piece;
        (piece, bytes) = rest.split_at(rest.len().min(u16::from_le_bytes(*length).into()));
        Some(piece)
    })
}

fn tx(bytes: &[u8], rules: &mut Faulty) -> Option<u32> {
    Some(Transaction::parse(bytes, rules).ok()?.check(rules).is_ok().into())
}

/// The flags, version, lock time and sequence; then the output script, the input script and the witness.
fn script(bytes: &[u8], rules: &mut Faulty) -> Option<u32> {
    let (fields, rest) = bytes.split_first_chunk::<16>()?;
    let [flags, version, lock_time, sequence] = [0, 1, 2, 3].map(|at| u32::from_le_bytes(fields.as_chunks().0[at]));
    let flags = Some(Flags(flags & Flags::ALL.0)).filter(|flags| flags.is_coherent())?;
    let mut pieces = pieces(rest);
    let spent = Output { amount: Amount::COIN, script: Script(pieces.next()?) };
    let (script, witness) = (pieces.next().unwrap_or_default().to_vec(), pieces.map(<[u8]>::to_vec).collect());
    let inputs = vec![DraftInput { script, witness, sequence: Sequence(sequence), ..DraftInput::default() }];
    let draft = Draft { version, inputs, outputs: vec![DraftOutput::default()], lock_time: LockTime(lock_time) };
    Some(Spending::new(&draft.build().ok()?, vec![spent]).verify_input(0, flags, rules).is_ok().into())
}

/// The first byte can turn off the checks of work and of the merkle root, as the interface can.
fn block(bytes: &[u8], rules: &mut Faulty) -> Option<u32> {
    let (checks, bytes) = bytes.split_first()?;
    let checks = Checks { work: checks & 1 == 1, merkle_root: checks & 2 == 2 };
    Some(Block::parse(bytes, rules).ok()?.check(&REGTEST, checks, rules).is_ok().into())
}

/// Each piece is a header or a block on regtest.
fn chain(bytes: &[u8], rules: &mut Faulty) -> Option<u32> {
    let mut host = MemoryHost { now: Time(2_000_000_000), ..MemoryHost::default() };
    let Ok(mut chain) = Chain::new(REGTEST.clone(), &mut host);
    let mut headers = 0;
    for piece in pieces(bytes) {
        if let Ok(header) = piece.try_into() {
            headers += u32::from(chain.submit_header(&Header::from_bytes(header), &mut host, rules).is_ok());
        } else if let Ok(block) = Block::parse(piece, rules) {
            let Ok(_) = chain.submit_block(&Arc::new(block), &mut host, rules);
        }
    }
    Some(chain.tree().tip()?.height.0 << 16 | headers)
}
