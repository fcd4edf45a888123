//! The features that a case has by its form and its place: the ways to depart from the plain case that shrinking leads to.

use std::collections::HashSet;

use fathomline_cases::{Case, Network, Precomputed, ScriptCase, Step};
use fathomline_consensus::{Block, Flags, Plain, Script, Sequence, Transaction};
use fathomline_recipes::chain::delivery::header_of;

use super::set::Features;
use super::set::Tier::{Operation, Rule, Shape};
use crate::model::{Node, Prepared};

/// So many generated cases have these that sharing them says nothing.
pub const USUAL_SHAPES: [&str; 11] = [
    "a lock time",
    "a sequence other than 0",
    "a sequence that is not final",
    "a signature check",
    "a version other than 1",
    "a witness",
    "an input script",
    "an output script",
    "several inputs",
    "several outputs",
    "several transactions",
];

pub const SIDE_BRANCH: &str = "a side branch";
pub const EARLIER_REORGANISATION: &str = "an earlier reorganisation";

/// A known limit at megabytes must not stand for another at kilobytes.
const SIZES: [(usize, &str); 3] = [(5_000, "over 5 kB"), (50_000, "over 50 kB"), (2_000_000, "over 2 MB")];
const ANNEX_TAG: u8 = 0x50;

pub fn add(case: &Prepared, fullest: Flags, features: &mut Features) {
    let size = match case {
        Prepared::Alone(case) => case.size(),
        Prepared::LastStep(_, step) => step.size(),
    };
    add_size(size, features);
    match case {
        Prepared::Alone(Case::Tx(bytes)) => add_transaction(bytes, features),
        Prepared::Alone(Case::Script(case)) => add_spend(case, fullest, features),
        Prepared::Alone(Case::Block(case)) => {
            features.add_if(matches!(case.network, Network::Signet | Network::CustomSignet(_)), "signet", Operation);
            add_block(&case.block, features);
        }
        Prepared::Alone(Case::Chain(_)) => {}
        Prepared::LastStep(node, step) => add_step(node, step, features),
    }
}

pub fn add_size(size: usize, features: &mut Features) {
    SIZES.into_iter().for_each(|(least, name)| features.add_if(size > least, name, Shape));
}

pub fn add_hash_type(kind: u8, features: &mut Features) {
    features.add_if(kind & 3 == 2, "SIGHASH_NONE", Operation);
    features.add_if(kind & 3 == 3, "SIGHASH_SINGLE", Operation);
    features.add_if(kind & 0x80 != 0, "SIGHASH_ANYONECANPAY", Operation);
}

pub fn add_transaction(bytes: &[u8], features: &mut Features) {
    let Ok(tx) = Transaction::parse(bytes, &mut Plain) else { return };
    features.add_if(tx.is_coinbase(), "a coinbase", Shape);
    features.add_if(tx.inputs().any(|input| !input.script.is_empty()), "an input script", Shape);
    features.add_if(tx.outputs().any(|output| !output.script.is_empty()), "an output script", Shape);
    features.add_if(tx.bytes().len() < bytes.len(), "trailing bytes", Shape);
    features.add_if(tx.version() != 1, "a version other than 1", Shape);
    add_fields(&tx, features);
}

fn add_fields(tx: &Transaction, features: &mut Features) {
    features.add_if(tx.has_witness(), "a witness", Shape);
    features.add_if(tx.inputs().any(|input| input.sequence != Sequence::FINAL), "a sequence that is not final", Shape);
    add_counts(tx, features);
}

fn add_counts(tx: &Transaction, features: &mut Features) {
    features.add_if(tx.lock_time().0 != 0, "a lock time", Shape);
    features.add_if(tx.version() > 2, "a version above 2", Shape);
    features.add_if(tx.input_count() == 0, "no input", Shape);
    features.add_if(tx.input_count() > 1, "several inputs", Shape);
    let paying = tx.outputs().filter(|output| !tx.is_coinbase() || !output.script.is_unspendable()).count();
    features.add_if(
        paying > 1,
        if tx.is_coinbase() { "several outputs of the coinbase" } else { "several outputs" },
        Shape,
    );
    features.add_if(tx.input_count().max(tx.output_count()) > 252, "over 252 inputs or outputs", Operation);
}

fn add_spend(case: &ScriptCase, fullest: Flags, features: &mut Features) {
    Flags(fullest.0 & !case.flags).names().for_each(|flag| features.add(format!("no {flag}"), Operation));
    features.add_if(case.precomputed != Precomputed::WithSpentOutputs, "no spent outputs given", Operation);
    let (Ok(tx), Some(spent)) = (Transaction::parse(&case.tx, &mut Plain), case.spent.get(case.input as usize)) else {
        return;
    };
    let Some(input) = tx.inputs().nth(case.input as usize) else { return };
    add_counts(&tx, features);
    features.add_if(input.sequence.0 != 0, "a sequence other than 0", Shape);
    features.add_if(spent.amount >= 1 << 31, "an amount of 32 bits or more", Operation);
    features.add_if(Script(&spent.script).is_script_hash(), "a script hash", Shape);
    features.add_if(!input.witness.is_empty(), "a witness", Shape);
    let program = Script(&spent.script).witness_program(&mut Plain);
    if program.is_some_and(|it| it.version == 1 && it.program.len() == 32) {
        let mut items: Vec<&[u8]> = input.witness.items().collect();
        let has_annex = items.len() > 1 && items.pop_if(|last| last.first() == Some(&ANNEX_TAG)).is_some();
        features.add_if(has_annex, "an annex", Operation);
        match items[..] {
            [signature] => {
                features.add("a signature check", Shape);
                features.add("a taproot key", Shape);
                signature.get(64).into_iter().for_each(|kind| add_hash_type(*kind, features));
            }
            [.., control] => features.add_if(control.len() > 33, "a taproot branch", Operation),
            [] => {}
        }
    }
}

pub fn add_block(bytes: &[u8], features: &mut Features) {
    let Ok(block) = Block::parse(bytes, &mut Plain) else { return };
    let transactions = block.transactions();
    let distinct: HashSet<_> = transactions.iter().map(Transaction::txid).collect();
    features.add_if(transactions.is_empty(), "no transaction", Shape);
    features.add_if(transactions.len() > 1, "several transactions", Shape);
    features.add_if(distinct.len() < transactions.len(), "a repeated transaction", Operation);
    features.add_if(block.bytes().len() < bytes.len(), "trailing bytes", Shape);
    features.add_if(block.stated_commitment(&mut Plain).is_some(), "the witness commitment", Shape);
    transactions.iter().for_each(|tx| add_fields(tx, features));
}

fn add_step(node: &Node, step: &Step, features: &mut Features) {
    let (tree, params) = (node.chain.tree(), node.chain.params());
    features.add_if(params.network != fathomline_consensus::Network::Regtest, "a public network", Operation);
    features.add_if(node.has_reorganised, EARLIER_REORGANISATION, Shape);
    let Some(header) = header_of(step) else { return features.add("header-not-in-future", Rule) };
    let is_repeat = |known| matches!(step, Step::Header(_)) || tree.has_block(known) || tree.is_invalid(known);
    features.add_if(tree.get(&header.hash()).is_some_and(|known| is_repeat(known)), "a repeat", Rule);
    match step {
        Step::Block(bytes) => add_block(bytes, features),
        _ => features.add("a header alone", Shape),
    }
    let (Some(parent), Some(tip)) = (tree.get(&header.previous), tree.tip()) else { return };
    features.add_if(parent.hash != tip.hash, SIDE_BRANCH, Operation);
    features.add_if(header.time <= parent.header.time, "a time that is not after its parent's", Operation);
    features.add_if(parent.height.0 >= 127, "a height above 127", Shape);
    let subsidy = |height| params.subsidy(height);
    features.add_if(subsidy(parent.height.next()) < subsidy(Default::default()), "a halving", Operation);
}
