//! What every question about one system is asked with.

use fathomline_evidence::Run;

use fathomline_smt::{Session, Solver};

use crate::claim::Assumption;
use crate::explore::Exploration;
use crate::proof::{Invariants, OpenCall};
use crate::system::{EntryId, System};
use crate::trace::{Layouts, Trace, World};

#[derive(Clone, Copy)]
pub struct Bench<'a> {
    pub system: &'a System<'a>,
    pub solver: &'a Solver,
    pub run: &'a Run,
    pub assumptions: &'a [Assumption],
    /// The layouts of the calls that are known so far.
    pub layouts: &'a Layouts,
}

/// The same, once the honest histories and the invariants are known.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub bench: Bench<'a>,
    pub explored: &'a Exploration,
    pub invariants: &'a Invariants,
    /// The entrypoints that the user asks about.
    pub entries: &'a [EntryId],
}

impl<'a> std::ops::Deref for Context<'a> {
    type Target = Bench<'a>;

    fn deref(&self) -> &Bench<'a> {
        &self.bench
    }
}

impl Bench<'_> {
    /// Runs `job` on a trace from `world`, with terms and a session of its own.
    pub fn search<T>(&self, world: &World, job: impl FnOnce(Trace<'_>, &mut Session<'_>) -> T) -> T {
        self.system.scope(&world.openings, || job(self.trace(world), &mut self.session()))
    }

    /// A search runs one deployment, so a fact that leaves a ranged parameter open must mean that one too.
    fn session(&self) -> Session<'_> {
        let mut session = Session::new(self.solver);
        for ranged in &self.system.ranged {
            let deployed = &self.system.members[ranged.member].parameters[ranged.parameter].value;
            session.assert(ranged.unknown().is(fathomline_contract::decode_number(deployed)));
        }
        session
    }

    pub fn trace<'w>(&'w self, world: &'w World) -> Trace<'w> {
        let mut trace = Trace::new(self.system, world);
        (trace.assumptions, trace.layouts, trace.run) = (self.assumptions, self.layouts, Some(self.run));
        trace
    }

    /// The same from made-up coins in any state.
    pub fn search_anywhere<T>(&self, job: impl FnOnce(Trace<'_>, &mut Session<'_>) -> T) -> T {
        let world = World::empty(self.system);
        self.system.scope(&world.openings, || {
            let mut trace = Trace::from_any_state(self.system, &world, self.system.scripts());
            (trace.assumptions, trace.layouts, trace.run) = (self.assumptions, self.layouts, Some(self.run));
            job(trace, &mut self.session())
        })
    }

    pub fn progress(&self, doing: &str) {
        (self.run.progress)(&format!("{doing}: {} questions decided", self.solver.questions()));
    }
}

impl Context<'_> {
    /// Whether it is proved that no reachable state accepts a call of `entry`.
    pub fn rules_out(&self, entry: EntryId) -> bool {
        self.system.scope(&[], || {
            let call = OpenCall::new(&self.system.general_scripts(), entry);
            Session::new(self.solver).check(self.invariants.hold_in(self.system, &call) & call.accepted()).is_unsat()
        })
    }

    /// Runs `job` on a trace from any coins that meet the invariants.
    pub fn search_invariant<T>(&self, job: impl FnOnce(Trace<'_>, &mut Session<'_>) -> T) -> T {
        self.search_anywhere(|trace, session| {
            trace
                .holdings
                .iter()
                .for_each(|holding| session.assert(self.invariants.hold_of(holding.program, &holding.coin)));
            job(trace, session)
        })
    }
}
