//! What a case involves, in the words that a finding stores.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use fathomline_cases::Case;
use fathomline_consensus::script::opcode::*;
use fathomline_consensus::{Amount, Block, Plain, Quirk, Sequence, Transaction};
use fathomline_probe::{Answers, Detail, Fault, KernelSpec, Probe, Salience, Trait};

/// A known limit at megabytes must not stand for another at kilobytes.
const SIZES: [(usize, &str); 3] = [(5_000, "over 5 kB"), (50_000, "over 50 kB"), (2_000_000, "over 2 MB")];

pub fn of(case: &Case, model: Option<&Answers>) -> BTreeMap<String, Salience> {
    let verdict = model.and_then(Answers::accepted);
    let traced: Vec<Trait> = model.into_iter().flat_map(|answers| answers.trace.traits()).collect();
    let decides = |it: &&Trait| match (it, case) {
        (Trait::Met(quirk), Case::Script(_)) => verdict_without(*quirk, case) != verdict,
        _ => matches!(it, Trait::Met(_)),
    };
    let quirks: Vec<Trait> = traced.iter().filter(decides).copied().collect();
    let salience = |it: Trait| match it {
        Trait::Met(_) if !quirks.contains(&it) => Salience::Commonplace,
        // An odd signature is one cause, whichever opcodes push and check it.
        Trait::Ran(
            OP_DUP | OP_PUSHDATA1 | OP_CHECKSIG | OP_CHECKSIGVERIFY | OP_CHECKMULTISIG | OP_CHECKMULTISIGVERIFY,
        ) if !quirks.is_empty() => Salience::Commonplace,
        _ => it.salience(),
    };
    let shape = match case {
        Case::Tx(bytes) => transaction_shape(bytes),
        Case::Block(case) => block_shape(&case.block),
        Case::Script(_) | Case::Chain(_) => Vec::new(),
    };
    let sizes = SIZES.into_iter().filter(|_| !matches!(case, Case::Chain(_)));
    let sizes = sizes.map(|(size, name)| (case.size() > size, name));
    let shape = shape
        .into_iter()
        .chain(sizes)
        .filter(|(departs, _)| *departs)
        .map(|(_, name)| (name.into(), Salience::Telling));
    traced.into_iter().map(|it| (it.to_string(), salience(it))).chain(shape).collect()
}

/// Most spends meet some quirk in passing. Only one that decides the verdict says anything about a cause.
fn verdict_without(quirk: Quirk, spend: &Case) -> Option<bool> {
    let mut model = Probe::open(&KernelSpec::Faulty(Fault::Ignore(quirk)), Path::new("")).ok()?;
    model.observe(spend, Detail::Brief).ok()?.accepted()
}

/// The ways to depart from the plain case that shrinking leads to, and whether this one does.
type Shape = Vec<(bool, &'static str)>;

fn transaction_shape(bytes: &[u8]) -> Shape {
    let Ok(tx) = Transaction::parse(bytes, &mut Plain) else { return Vec::new() };
    let own = [
        (tx.is_coinbase(), "a coinbase"),
        (tx.inputs().any(|input| !input.script.is_empty()), "an input script"),
        (tx.bytes().len() < bytes.len(), "trailing bytes"),
    ];
    own.into_iter().chain(fields(&tx)).collect()
}

fn block_shape(bytes: &[u8]) -> Shape {
    let Ok(block) = Block::parse(bytes, &mut Plain) else { return Vec::new() };
    let transactions = block.transactions();
    let distinct: HashSet<_> = transactions.iter().map(Transaction::txid).collect();
    let own = [
        (transactions.is_empty(), "no transaction"),
        (transactions.len() > 1, "several transactions"),
        (distinct.len() < transactions.len(), "a repeated transaction"),
        (block.bytes().len() < bytes.len(), "trailing bytes"),
    ];
    let within: HashSet<_> = transactions.iter().flat_map(fields).filter(|(departs, _)| *departs).collect();
    own.into_iter().chain(within).collect()
}

fn fields(tx: &Transaction) -> [(bool, &'static str); 9] {
    [
        (tx.version() != 1, "a version other than 1"),
        (tx.lock_time().0 != 0, "a lock time"),
        (tx.has_witness(), "a witness"),
        (tx.input_count() == 0, "no input"),
        (tx.input_count() > 1, "several inputs"),
        (tx.output_count() > 1, "several outputs"),
        (tx.inputs().any(|input| input.sequence != Sequence::FINAL), "a sequence that is not final"),
        (tx.outputs().any(|output| !output.script.is_empty()), "an output script"),
        (tx.outputs().any(|output| output.amount == Amount::ZERO), "an output of zero"),
    ]
}
