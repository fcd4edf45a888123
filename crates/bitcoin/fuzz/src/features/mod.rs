//! What a case involves, in the words that a finding stores. What a shrunk case still involves, its fault needs.

mod execution;
mod set;
mod shape;

use fathomline_cases::Case;
use fathomline_consensus::{Flags, Quirk, Rules};

use self::execution::Observer;
pub use self::set::{Features, Tier};
use crate::model::Prepared;

/// A chain case must start from genesis, and is taken up to `step`. `fullest` are the flags that count as today's.
pub fn of(case: &Case, step: usize, fullest: Flags) -> Features {
    let (mut features, prepared) = (Features::default(), Prepared::of(case, step));
    let Some(prepared) = prepared else { return features };
    shape::add(&prepared, fullest, &mut features);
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
