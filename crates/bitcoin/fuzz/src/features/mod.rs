//! What a case involves, in the words that a finding stores. What a shrunk case still involves, its fault needs.

mod execution;
mod set;
mod shape;

use fathomline_cases::{Case, ChainCase, ScriptCase, Step};
use fathomline_consensus::{Block, Flags, Plain, Quirk, Rule, Rules, Transaction};
use fathomline_recipes::chain::delivery::header_of;

use self::execution::Observer;
pub use self::set::{Features, Tier};
pub use self::shape::{EARLIER_REORGANISATION, SIDE_BRANCH, USUAL_SHAPES};
use crate::model::Prepared;

/// A chain case must start from genesis, and is taken up to `step`. `fullest` are the flags that count as today's.
pub fn of(case: &Case, step: usize, fullest: Flags) -> Features {
    let (mut features, prepared) = (Features::default(), Prepared::of(case, step));
    let Some(prepared) = prepared else { return features };
    shape::add(&prepared, fullest, &mut features);
    if let Some(rule) = damaged_copy(case, step) {
        features.add("a damaged copy before it", Tier::Rule);
        features.add(rule.id(), Tier::Rule);
    }
    let mut observer = Observer::new(&mut features);
    let verdict = prepared.run(&mut observer);
    // Most cases meet some quirk in passing. Only one that decides the verdict says anything about a cause.
    for quirk in observer.finish(verdict.and_then(Result::err)) {
        if prepared.run(&mut Without(quirk)).map(|other| other.is_ok()) != verdict.map(|own| own.is_ok()) {
            features.add(quirk.id(), tier_of(quirk));
        }
    }
    features
}

/// The rule that refused an earlier block with this step's header and other bytes.
fn damaged_copy(case: &Case, step: usize) -> Option<Rule> {
    let Case::Chain(ChainCase { steps, .. }) = case else { return None };
    let own = steps.get(step)?;
    let is_copy = |other: &Step| matches!(other, Step::Block(_)) && other != own && header_of(other) == header_of(own);
    let copy = steps[..step].iter().rposition(is_copy).filter(|_| matches!(own, Step::Block(_)))?;
    Some(Prepared::of(case, copy)?.run(&mut Plain)?.err()?.rule)
}

/// What a parser meets in the case, which is the same in whichever target the bytes come.
pub fn of_parsing(case: &Case, step: usize) -> Features {
    let mut features = Features::default();
    let (bytes, is_block) = match case {
        Case::Tx(tx) | Case::Script(ScriptCase { tx, .. }) => (tx, false),
        Case::Block(case) => (&case.block, true),
        Case::Chain(chain) => match chain.steps.get(step) {
            Some(Step::Block(block)) => (block, true),
            _ => return features,
        },
    };
    shape::add_size(bytes.len(), &mut features);
    if is_block {
        shape::add_block(bytes, &mut features)
    } else {
        shape::add_transaction(bytes, &mut features)
    }
    let mut observer = Observer::new(&mut features);
    let refusal = if is_block {
        Block::parse(&bytes[..], &mut observer).err()
    } else {
        Transaction::parse(bytes, &mut observer).err()
    };
    observer.finish(refusal);
    features
}

fn tier_of(quirk: Quirk) -> Tier {
    match quirk {
        // Every use of the opcode or of the form depends on these.
        Quirk::PickCountsFromZero | Quirk::FinalSequencesLiftLockTime => Tier::Operation,
        Quirk::UnknownWitnessProgramsPass | Quirk::SignatureLeavesScriptCode => Tier::Operation,
        _ => Tier::Quirk,
    }
}

struct Without(Quirk);

impl Rules for Without {
    fn follows(&mut self, quirk: Quirk) -> bool {
        quirk != self.0
    }
}
