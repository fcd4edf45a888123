//! Proofs about every transaction that a node would mine, and by induction about every history.

mod candidates;
mod fact;
mod induction;

use std::rc::Rc;

pub use fact::Fact;
use fathomline_semantics::{Call, Family, Input, Invocation, Run, Script, Transaction};
use fathomline_smt::Term;
pub use induction::Invariants;

use crate::system::{EntryId, System};
use crate::trace::word;

/// A system with more contracts than this is proved one script at a time.
const MOST_COMPANIONS: usize = 4;

/// A call of one entrypoint, in a transaction with any other inputs and any outputs.
pub struct OpenCall {
    pub tx: Transaction,
    pub input: Rc<Input>,
    pub entry: EntryId,
}

impl OpenCall {
    pub fn new(scripts: &[Script], entry: EntryId) -> Self {
        let (tx, call) =
            (Transaction::open(), Call::new(entry.program, scripts[entry.program].clone(), &[entry.entry], &|_| None));
        Self { input: tx.spend(Term::between(0, u16::MAX), Term::TRUE, call), tx, entry }
    }

    /// Runs the script of the input at `position` too, if that is another input and an instance of one of `programs`.
    pub fn run_at(
        &self,
        system: &System<'_>,
        scripts: &[Script],
        position: Term,
        applies: Term,
        programs: &[usize],
    ) -> Vec<Rc<Input>> {
        let run = |&program: &usize| {
            let entries = system.entries_of(program).filter(|entry| !system.solitary.contains(entry));
            let entries: Vec<usize> = entries.map(|entry| entry.entry).collect();
            let call = Call::new(program, scripts[program].clone(), &entries, &|_| None);
            self.tx.spend(position, applies & position.is_not(self.input.position), call)
        };
        programs.iter().map(run).collect()
    }

    /// One input often checks for all that share its id, so this runs the first under each id of the system.
    pub fn with_leaders(self, system: &System<'_>, scripts: &[Script], invariants: &Invariants) -> Self {
        let may_be_led = system.frame.ids_matter && !system.solitary.contains(&self.entry);
        for (id, programs) in invariants.lineages().filter(|_| may_be_led && system.members.len() <= MOST_COMPANIONS) {
            let leader = self.tx.member(Family::Inputs, word(id), 0.into());
            self.run_at(system, scripts, leader, self.tx.count(Family::Inputs, word(id)).gt(0), programs);
        }
        self
    }

    pub fn invocation(&self) -> &Invocation {
        self.input.invocations().next().expect("the call has one entrypoint").1
    }

    pub fn run(&self) -> &Run {
        self.invocation().run()
    }

    pub fn accepted(&self) -> Term {
        self.accepted_without(&|_| Term::FALSE)
    }

    /// The same, if the conditions at the operations of its own script that `waived` names are left out.
    pub fn accepted_without(&self, waived: &dyn Fn(usize) -> Term) -> Term {
        let own = |input: &Input, op| if input.position == self.input.position { waived(op) } else { Term::FALSE };
        self.input.used & self.tx.scripts_accept_without(&own) & self.tx.rules()
    }
}
