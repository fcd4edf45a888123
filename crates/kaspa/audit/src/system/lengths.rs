//! A few lengths for each string of bytes that a script cuts up. With its length open, no example could be built.

use fathomline_contract::{Count, Element, Meaning};
use fathomline_smt::{Session, Solver, Term};

use super::{EntryId, System};
use crate::proof::OpenCall;

/// How much longer than the shortest are the other lengths that are tried.
const EXTRAS: [usize; 6] = [0, 1, 2, 8, 32, 64];
const LONGEST: i128 = 512;

#[derive(Clone)]
pub struct Lengths {
    pub entry: EntryId,
    pub argument: usize,
    pub tried: Vec<usize>,
}

impl System<'_> {
    pub(super) fn choose_lengths(&self, solver: &Solver, entry: EntryId) -> Vec<Lengths> {
        let program = self.program(entry.program);
        let slots = program.entries[entry.entry].arguments.iter().enumerate();
        let strings = slots.filter(|(_, slot)| {
            (slot.count, slot.element, &slot.meaning, slot.mirrors)
                == (Count::Any, Element::Bytes(1), &Meaning::Plain, None)
        });
        let strings: Vec<usize> = strings.map(|pair| pair.0).collect();
        if strings.is_empty() {
            return Vec::new();
        }
        self.scope(&[], || {
            let (call, mut session) = (OpenCall::new(&self.general_scripts(), entry), Session::new(solver));
            let lens: Vec<Term> = strings.iter().map(|at| call.invocation().arguments[*at].len()).collect();
            let is_inexact = call.run().cuts_openly || !fathomline_semantics::left_free().is_empty();
            // The conditions on the bytes themselves can be very hard, and say little about the lengths.
            let is_plain =
                |holds: Term| holds.support().iter().all(|unknown| unknown.range().most <= i128::from(i64::MAX));
            session.assert(call.run().accepts_without(&|op| {
                call.run().conditions.iter().any(|own| own.op == op && !is_plain(own.holds)).into()
            }));
            let lengths = strings.iter().zip(lens).filter(|_| is_inexact).filter_map(|(&argument, len)| {
                let model = session.check(len.le(LONGEST)).model()?;
                let least = session.maximise(model, -len, 0).0.index(len);
                let tried = EXTRAS
                    .into_iter()
                    .map(|extra| least + extra)
                    .chain([32, 96])
                    .filter(|tried| !session.check(len.is(*tried)).is_unsat());
                Some(Lengths {
                    entry,
                    argument,
                    tried: tried.collect::<std::collections::BTreeSet<_>>().into_iter().collect(),
                })
            });
            lengths.collect()
        })
    }
}
