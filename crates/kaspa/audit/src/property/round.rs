//! A round of calls, and the condition that it still works after very many of them.

use fathomline_contract::KAS;
use fathomline_semantics::Bytes;
use fathomline_smt::{Term, all, any};

use super::{FEE, LEAST_FEE, Search};
use crate::system::EntryId;
use crate::trace::{Actor, Holding, Move, Number, Trace, Turn, word};

/// How many rounds ahead the test can lie, in bits. A small change needs many, and a large one would overflow.
const JUMPS: [u32; 5] = [37, 30, 23, 16, 9];
/// A round that pays is endless if that many of them let out this much, which is far more than any funds or limit.
const ENDLESS_OUTFLOW: i128 = 1 << 54;

pub struct Round {
    /// Where it starts among the trace's moves.
    pub first: usize,
    pub is_endless: Term,
    /// The test lies far enough ahead for what the round lets out.
    is_far: Term,
    pub changes: Vec<(Number, Term)>,
}

pub fn total(moves: &[Move], of: impl Fn(&Move) -> Term) -> Term {
    moves.iter().map(of).sum()
}

/// Adds a round to `trace`, and supposes the same round very many rounds later.
pub fn round(search: &Search<'_>, trace: &mut Trace<'_>, turns: &[Turn], drifts: bool, actor: &Actor) -> Round {
    let (system, first, start) = (trace.system, trace.moves.len(), trace.holdings.clone());
    let turn = |at: usize| Turn { is_still: at > 0, ..turns[0].clone() };
    let valid = all((first..first + turns.len()).map(|at| trace.step(&turn(at)).valid).collect::<Vec<_>>());
    let numbers = (0..system.members.len())
        .flat_map(|program| Number::all(system, program))
        .filter(|number| !search.context.invariants.fixes(*number));
    let change = |moves: &[Move], number: Number| {
        total(moves, |made| made.change(number.program, |state, _| number.term(state)))
    };
    let changes: Vec<(Number, Term)> = numbers.map(|number| (number, change(&trace.moves[first..], number))).collect();
    let is_restored = |moves: &[Move]| {
        all((0..system.members.len()).flat_map(|program| {
            let words = fathomline_semantics::Lock::known_instance(program, &system.program(program).genesis())
                .state(program)
                .iter()
                .flat_map(Bytes::words)
                .count();
            let nth = move |state: &[Bytes], at: usize| state.iter().flat_map(Bytes::words).nth(at).unwrap_or(1.into());
            (0..=words).map(move |at| total(moves, |made| made.change(program, |state, _| nth(state, at))).is(0))
        }))
    };
    let jump = Term::between(0, JUMPS.len() as i128 - 1);
    let ahead = |change: Term| {
        JUMPS.iter().enumerate().fold(change, |rest, (at, bits)| jump.is(at).choose(change * (1i64 << bits), rest))
    };
    let moved = start.iter().enumerate().map(|(at, holding)| {
        let own = changes.iter().filter(|change| change.0.program == holding.program && !change.0.is_flag());
        let mut later = own.fold(holding.clone(), |later: Holding, (number, change)| {
            later.with(*number, number.term(holding.state()) + ahead(*change))
        });
        (later.coin.born, later.coin.transaction) =
            (trace.daa, word(&system.chain.keys.noise(&format!("far {at}"), 32)));
        later
    });
    let mut far = trace.supposing(moved.collect());
    let in_range = all(far.holdings.iter().flat_map(|holding| {
        changes.iter().filter(|change| change.0.program == holding.program).map(|change| {
            if change.0.is_flag() {
                change.1.is(0)
            } else {
                let most = i64::MAX >> (64 - 8 * change.0.width);
                holding.live.implies(change.0.term(holding.state()).spans(-most, most))
            }
        })
    }));
    let far_valid = far.steps(if drifts { turns.len() } else { 0 }, &turn(1));
    let near = &trace.moves[first..];
    let same_calls = all(near
        .iter()
        .zip(&far.moves)
        .flat_map(|(near, far)| system.entries().into_iter().map(|entry| near.takes(entry).iff(far.takes(entry)))));
    let same_changes = all(changes.iter().map(|(number, own)| change(&far.moves, *number).is(*own)));
    let [outflow, gain] = [Move::outflow, Move::gain]
        .map(|of| [near, &far.moves[..]].map(|moves| total(moves, |made| of(made, system, actor))));
    let repeats = far_valid
        & far.sent_by(actor)
        & far.is_still(0)
        & same_calls
        & same_changes
        & outflow[0].is(outflow[1])
        & gain[0].is(gain[1]);
    let repeats = if drifts { in_range & repeats } else { all(changes.iter().map(|change| change.1.is(0))) };
    let is_whole = is_restored(near)
        & is_restored(&far.moves)
        & all(near.iter().map(Move::continues))
        & trace.moves[0].wait.le(super::exit::PATIENCE);
    // What he takes from a small coin of his own runs out at once.
    let drawn = outflow[0].min(total(near, |made| made.outflow_of_richest(trace.world)));
    // A lock time that has not come runs out of values, but only long after the funds.
    let reads_lock = |entry: EntryId| system.program(entry.program).reads_bare_lock_time(entry.entry);
    let is_void = any(near.iter().map(|made| made.has_void_lock() & made.calls_any(reads_lock)));
    let is_far = (drawn * 2).ge(outflow[0])
        & (ahead(drawn).ge(ENDLESS_OUTFLOW.max(128 * trace.world.funds())) | is_void & jump.lt(JUMPS.len() - 1));
    Round {
        first,
        is_far,
        is_endless: valid
            & trace.is_still(1)
            & repeats
            & is_whole
            & trace.costs_no_tokens(actor)
            & !trace.uses_stand_in(),
        changes,
    }
}

impl Round {
    /// The round loses more than a fee through an entrypoint whose payments a counter, an age or an authorisation limits.
    fn passes_limit(&self, search: &Search<'_>, trace: &Trace<'_>, actor: &Actor) -> Term {
        let (system, moves) = (trace.system, &trace.moves[self.first..]);
        let is_limited = |made: &Move| {
            let counted =
                search.meters.all().flat_map(|(entry, meter)| meter.caps.iter().map(move |number| (entry, *number)));
            let counted =
                any(counted.map(|(entry, number)| made.takes(entry) & search.meters.counts_in(moves, number)));
            let aged = made.calls_any(|entry| system.program(entry.program).reads_age(entry.entry));
            made.outflow(system, actor).gt(FEE) & (counted | aged)
        };
        let is_gated = |made: &Move| {
            made.calls_any(|entry| {
                system.members.len() > 1 && search.meters.get(entry).is_some_and(|meter| !meter.gates.is_empty())
            })
        };
        self.is_far
            & any(moves.iter().map(|made| is_limited(made) | is_gated(made)))
            & total(moves, |made| made.outflow(system, actor)).gt(FEE * moves.len() as i64)
    }

    pub fn feeds_stranger(&self, trace: &Trace<'_>, actor: &Actor) -> Term {
        let [gain, outflow] = [Move::gain, Move::outflow]
            .map(|of| total(&trace.moves[self.first..], |made| of(made, trace.system, actor)));
        self.is_far & actor.is_stranger() & gain.ge(LEAST_FEE) & (gain * 2).ge(outflow)
    }

    /// The round pays in and takes out more.
    fn is_gainful(&self, trace: &Trace<'_>, actor: &Actor) -> Term {
        let (system, moves) = (trace.system, &trace.moves[self.first..]);
        let pays_in = any(moves.iter().map(|made| made.outflow(system, actor).lt(-KAS)));
        let is_credited = any(self
            .changes
            .iter()
            .map(|(number, _)| moves[0].change(number.program, |state, _| number.term(state)).is_not(0)));
        self.is_far & pays_in & is_credited & total(moves, |made| made.gain(system, actor)).gt(FEE * moves.len() as i64)
    }

    pub fn pays(&self, search: &Search<'_>, trace: &Trace<'_>, actor: &Actor) -> Term {
        self.passes_limit(search, trace, actor) | self.feeds_stranger(trace, actor) | self.is_gainful(trace, actor)
    }

    /// At no cost, it moves a number in the direction that lets some entrypoint pay more.
    pub fn builds_credit(&self, search: &Search<'_>, trace: &Trace<'_>, actor: &Actor) -> Term {
        let limits = || {
            search
                .meters
                .all()
                .flat_map(|(_, meter)| meter.limits.iter().chain(&meter.gates))
                .filter(|limit| !limit.0.is_flag())
        };
        let helps = self.changes.iter().flat_map(|(number, change)| {
            limits().filter(move |limit| limit.0 == *number).map(move |limit| (*change * limit.1).lt(0))
        });
        any(helps) & total(&trace.moves[self.first..], |made| made.gain(trace.system, actor)).ge(0)
    }
}
