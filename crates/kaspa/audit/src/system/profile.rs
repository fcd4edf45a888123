//! How large the transactions are that a search tries, as follows from what the entrypoints need.

use fathomline_contract::OWN_TEMPLATE;
use fathomline_smt::{Session, Solver, Term};

use super::{EntryId, System};
use crate::proof::OpenCall;

const MOST_OUTPUTS: usize = 24;
const MOST_PLAIN_INPUTS: usize = 12;

#[derive(Clone, Debug, Default)]
pub struct Frame {
    /// How many coins of each program one transaction spends, and how many of those that it makes are followed.
    pub spends: Vec<usize>,
    pub successors: Vec<usize>,
    pub plain_inputs: usize,
    pub outputs: usize,
    /// Whether an attacker gains by bringing a coin of each program that he has made himself.
    pub forged: Vec<bool>,
    /// Some script looks at covenant ids or bindings.
    pub binds: bool,
    /// Some script believes a coin because of its id, so that every coin under an id belongs to the system.
    pub ids_matter: bool,
    /// The entrypoints that are proved to allow no other input.
    pub alone: Vec<EntryId>,
    /// Those that compare a hash which they compute with a value, as to open a commitment.
    pub openers: Vec<EntryId>,
}

struct Needs {
    inputs: usize,
    outputs: usize,
    /// How many outputs it looks at, and of how many it checks the script.
    named: usize,
    pinned: usize,
    /// It looks into the signature script, the script or the id of an input other than its own.
    reads_others: bool,
    is_alone: bool,
    opens: bool,
}

fn needs(system: &System<'_>, solver: &Solver, entry: EntryId) -> Option<Needs> {
    system.scope(&[], || {
        let call = OpenCall::new(&system.scripts(), entry);
        let (run, mut session) = (call.run(), Session::new(solver));
        let pinned = Term::unique(run.pins.iter().map(|pin| pin.output)).len();
        let named =
            Term::unique(run.pins.iter().map(|pin| pin.output).chain(run.values_read.iter().map(|read| read.0))).len();
        session.assert(call.accepted());
        let mut least =
            |count: Term, most: usize| (0..most).find(|&bound| !session.check_roughly(count.le(bound)).is_unsat());
        let (inputs, outputs) =
            (least(call.tx.input_count, MOST_PLAIN_INPUTS), least(call.tx.output_count, MOST_OUTPUTS));
        let elsewhere =
            fathomline_smt::any(run.inputs_read.iter().map(|(at, reached)| *reached & at.is_not(call.input.position)));
        let reads_others = !session.check_roughly(elsewhere).is_unsat();
        let is_callable = inputs.is_some() || !session.check_roughly(Term::TRUE).is_unsat();
        is_callable.then(|| Needs {
            inputs: inputs.unwrap_or(1),
            outputs: outputs.unwrap_or(1),
            named,
            pinned,
            reads_others,
            opens: run.compares_digests,
            is_alone: session.check_roughly(call.tx.input_count.gt(1)).is_unsat(),
        })
    })
}

impl System<'_> {
    /// Sets the frame, and gives the entrypoints that are proved never to accept a call.
    pub(super) fn measure(&mut self, solver: &Solver) -> Vec<EntryId> {
        let (entries, several) = (
            self.entries(),
            self.programs().iter().filter(|program| program.role != fathomline_contract::Role::Decoy).count() > 1,
        );
        let needs: Vec<Option<Needs>> = entries.iter().map(|entry| needs(self, solver, *entry)).collect();
        let of = |program: usize| {
            entries
                .iter()
                .zip(&needs)
                .filter(move |(entry, _)| entry.program == program)
                .filter_map(|pair| pair.1.as_ref())
        };
        let most = |program: usize, field: fn(&Needs) -> usize| of(program).map(field).max().unwrap_or(0);
        let programs = 0..self.programs().len();
        let reads_others = |program: usize| of(program).any(|needs| needs.reads_others);
        let is_read = |program: usize| {
            !self.is_member(program) || reads_others(program) && !several || self.is_linked(program, super::READS)
        };
        let reads_itself = |program: usize| {
            let contract = self.members.get(program).map(|member| member.contract);
            reads_others(program)
                && contract.is_some_and(|contract| {
                    contract.reads().iter().all(|layout| *layout == OWN_TEMPLATE) || contract.mentions("readInputState")
                })
        };
        let spends = programs.clone().map(|program| match () {
            () if reads_itself(program) => most(program, |needs| needs.inputs).clamp(2, 3),
            () => {
                1 + usize::from(
                    self.asset(program).is_some()
                        || !self.is_member(program) && self.program(program).role != fathomline_contract::Role::Decoy,
                )
            }
        });
        let spends: Vec<usize> = spends.collect();
        let ids_matter = several || programs.clone().any(reads_others);
        let outputs = programs
            .clone()
            .map(|program| most(program, |needs| needs.outputs.max(needs.named.min(needs.outputs.max(1) + 2).min(4))));
        let (widest, together) = (outputs.clone().max().unwrap_or(0), outputs.sum::<usize>());
        let those = |fits: fn(&Needs) -> bool| {
            entries.iter().zip(&needs).filter(|pair| pair.1.as_ref().is_some_and(fits)).map(|pair| *pair.0).collect()
        };
        self.frame = Frame {
            successors: programs
                .clone()
                .map(|program| {
                    if ids_matter {
                        2 + usize::from(self.asset(program).is_some())
                    } else {
                        most(program, |needs| needs.pinned).clamp(1, 2)
                    }
                })
                .collect(),
            plain_inputs: programs
                .clone()
                .map(|program| most(program, |needs| needs.inputs).saturating_sub(spends[program]))
                .max()
                .unwrap_or(0)
                .max(1),
            outputs: (widest + 1).max(together.min(widest + 2)).max(3),
            forged: programs.map(|program| is_read(program) || reads_itself(program)).collect(),
            binds: self.programs().iter().any(|program| program.knows_covenants()),
            alone: those(|needs| needs.is_alone),
            openers: those(|needs| needs.opens),
            spends,
            ids_matter,
        };
        entries.into_iter().zip(needs).filter(|(_, needs)| needs.is_none()).map(|pair| pair.0).collect()
    }
}
