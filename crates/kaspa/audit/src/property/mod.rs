//! The properties that need no specification. Each sees formulas, parties and assets, and never a name.

mod authorisation;
mod bypass;
mod conservation;
mod cycle;
mod double;
mod escape;
mod exit;
mod forgery;
mod freeze;
mod lunch;
mod meter;
mod pace;
mod payment;
mod quorum;
mod rewind;
mod round;
mod shift;
mod takeover;

use std::collections::BTreeSet;

use fathomline_contract::{KAS, Value};
use fathomline_evidence::Note;
use fathomline_smt::{Answer, HUNG, Model, NONLINEAR, Session, Term, all, any, effort};
pub use meter::{Meter, Meters};

use crate::context::Context;
use crate::describe;
use crate::finding::{Attack, Kind};
use crate::system::EntryId;
use crate::trace::{Actor, Move, Outcome, Trace, Turn, Witness, World, is_among, word};

/// An output as small as this is no payment: it is only there to be an output.
const DUST: i64 = KAS / 4;
/// The relay fee of the heaviest standard transaction. A key holder who can lose no more than this is paying a fee.
const FEE: i64 = KAS / 10;
/// The relay fee of the lightest.
const LEAST_FEE: i64 = KAS / 500;

/// What one property may spend on histories of several calls, for each entrypoint, in the solver's steps.
const ALLOWANCE: u64 = 3_000_000;
const SAMPLED: &str = "where unknowns are multiplied, with sample values for one of them";
const LAID_OUT: &str = "from some states, single calls only in the known layouts";
const SHORTENED: &str = "histories of several calls only as far as the solver's allowance went";

/// A part of the funds that is worth asking whether it grows with them.
fn large(world: &World) -> i128 {
    (world.funds() / 200).max(DUST.into())
}

/// What only the author can judge about an entrypoint.
#[derive(Clone)]
pub struct Question {
    pub entry: EntryId,
    pub party: Value,
    pub asks: String,
}

/// What one property's search has come to.
#[derive(Default)]
pub struct Findings {
    pub attacks: Vec<Attack>,
    /// The questions that the solver left open, with the reason. With no entrypoint, one concerns them all.
    pub doubts: Vec<(Kind, Option<EntryId>, String)>,
    pub questions: Vec<Question>,
    pub notes: Vec<Note>,
    /// The entrypoints for which a property is proved.
    pub proved: Vec<(Kind, EntryId)>,
    /// What narrows the bounds of the search for a kind.
    pub narrowed: Vec<(Kind, &'static str)>,
}

/// One search, with what it needs to know of each entrypoint.
pub struct Search<'a> {
    pub context: &'a Context<'a>,
    pub meters: &'a Meters,
    pub found: Findings,
    /// The solver's effort past which no further history of several calls is begun.
    allowance: u64,
    /// The part of it that single calls leave for them.
    reserve: u64,
    /// With this, exit values count only what can be had at once, and without that entrypoint.
    apart_from: Option<EntryId>,
}

pub type Property = fn(&mut Search<'_>);

pub const PROPERTIES: [Property; 15] = [
    lunch::search,
    shift::search,
    escape::search,
    takeover::search,
    cycle::search,
    double::search,
    authorisation::search,
    conservation::search,
    quorum::search,
    pace::search,
    rewind::search,
    bypass::search,
    forgery::search,
    payment::search,
    freeze::search,
];

/// Those that the self-check runs on each mutant.
pub const QUICK: [Property; 3] = [lunch::search_one_call, escape::search, conservation::search_one_call];

/// The entrypoint through which a move spends its first coin of the system that is no token.
fn entry_of(trace: &Trace<'_>, made: &Move, model: &Model) -> EntryId {
    let calls = made.calls(|entry, _, _| entry).into_iter().filter(|call| model.holds(call.0)).map(|call| call.1);
    let weight = |entry: &EntryId| {
        (
            trace.system.asset(entry.program).is_some(),
            !trace.system.program(entry.program).restricts_outputs(entry.entry),
        )
    };
    calls
        .filter(|entry| trace.system.is_member(entry.program))
        .min_by_key(weight)
        .expect("a move spends a coin of the system")
}

fn entries_of(trace: &Trace<'_>, model: &Model) -> Vec<EntryId> {
    trace.moves.iter().map(|made| entry_of(trace, made, model)).collect()
}

/// The last place at which a move's scripts look at an output's script, which is where a further check belongs.
fn last_pin(made: &Move, entry: EntryId, model: &Model) -> Option<usize> {
    let pins = made.calls(|own, _, call| call.run().pins.iter().filter(|_| own == entry).copied().collect::<Vec<_>>());
    pins.into_iter()
        .filter(|call| model.holds(call.0))
        .flat_map(|call| call.1)
        .filter(|pin| model.holds(pin.holds))
        .map(|pin| pin.op)
        .max()
}

impl<'a> Search<'a> {
    pub fn new(context: &'a Context<'a>, meters: &'a Meters) -> Self {
        let steps = ALLOWANCE * (context.entries.len().max(4) * context.system.members.len().min(2)) as u64;
        Self {
            context,
            meters,
            found: Findings::default(),
            allowance: effort() + steps,
            reserve: steps / 2,
            apart_from: None,
        }
    }

    /// With a quarter of the allowance, for a contract that has been searched in full under other parameters.
    pub fn briefly(self) -> Self {
        Self { allowance: effort() + self.reserve / 2, reserve: self.reserve / 4, ..self }
    }

    /// The honest states to search from. Where that is only some, they are genesis and those furthest from it.
    fn starts(&self, most: usize) -> Vec<&'a World> {
        let (system, mut worlds) = (self.context.system, self.context.explored.worlds.iter().collect::<Vec<_>>());
        if worlds.len() > most {
            worlds[1..].sort_by_key(|world| std::cmp::Reverse(world.richness(system)));
            worlds.truncate(most.max(2));
        }
        worlds
    }

    fn narrow(&mut self, kind: Kind, how: &'static str) {
        self.found.narrowed.extend((!self.found.narrowed.contains(&(kind, how))).then_some((kind, how)));
    }

    fn has_allowance(&self) -> bool {
        effort() < self.allowance && !self.context.run.out_of_time()
    }

    /// Adds an attacker's calls to `trace`. A single one is in any layout, at genesis and for as long as that is affordable.
    fn play(&mut self, kind: Kind, trace: &mut Trace<'_>, session: &mut Session<'_>, calls: usize) {
        let is_general = calls == 1 && (trace.world.plan.steps.is_empty() || effort() + self.reserve < self.allowance);
        if calls == 1 && !is_general {
            self.narrow(kind, LAID_OUT);
        }
        session.is_thorough = calls == 1;
        session.assert(trace.steps(calls, &Turn { is_laid_out: !is_general, ..Turn::attack() }));
    }

    /// Whether a history of this many calls is still to be searched. A single call always is.
    fn affords(&mut self, kind: Kind, calls: usize) -> bool {
        let is_affordable = calls == 1 || self.has_allowance();
        if !is_affordable {
            self.narrow(kind, SHORTENED);
        }
        is_affordable
    }

    fn system(&self) -> &crate::system::System<'_> {
        self.context.system
    }

    /// The parties of a world who might attack.
    fn suspects(&self, world: &World) -> Vec<Value> {
        let system = self.system();
        world.parties(system).into_iter().filter(|key| !system.trusted.contains(key)).collect()
    }

    /// The sets of suspects who sign some honest call together, and who leave a party out.
    fn coalitions(&self, world: &World) -> Vec<Value> {
        let (suspects, parties) = (self.suspects(world), world.parties(self.system()).len());
        let signers = self.context.explored.edges.iter().map(|edge| &edge.signers);
        let together =
            signers.filter(|keys| (2..parties).contains(&keys.len()) && keys.iter().all(|key| suspects.contains(key)));
        together.map(|keys| keys.concat()).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// An actor who is a stranger or any one of `keys`, and the condition for that.
    fn one_of(&self, world: &World, keys: &[Value]) -> (Actor, Term) {
        let key = keys
            .iter()
            .fold(word(&self.system().stranger_keys()[0]), |others, key| Term::flag().choose(word(key), others));
        let mut actor = Actor::new(self.system(), world, key);
        actor.coalitions = keys.iter().filter(|key| key.len() > 32).cloned().collect();
        (actor, is_among(key, keys))
    }

    /// Whose key the actor holds in a model.
    fn key_of(&self, world: &World, actor: &Actor, model: &Model) -> Value {
        let [stranger, _] = self.system().stranger_keys();
        world
            .parties(self.system())
            .into_iter()
            .chain(actor.coalitions.clone())
            .find(|key| model.holds(actor.key.is(word(key))))
            .unwrap_or(stranger)
    }

    fn is_stranger(&self, key: &[u8]) -> bool {
        self.system().stranger_keys().iter().any(|stranger| stranger == key)
    }

    fn name(&self, key: &[u8]) -> String {
        describe::party(self.system(), key)
    }

    fn labels(&self, entries: &[EntryId]) -> String {
        entries.iter().map(|entry| format!("`{}`", self.system().label(*entry))).collect::<Vec<_>>().join(", then ")
    }

    /// The trace concerns an entrypoint that the user asks about, and none that already has a finding of these kinds.
    fn is_news(&self, trace: &Trace<'_>, kinds: &[Kind]) -> Term {
        let is_known =
            |entry| self.found.attacks.iter().any(|attack| attack.entry == entry && kinds.contains(&attack.kind));
        let is_wanted =
            any(trace.moves.iter().map(|made| made.calls_any(|entry| self.context.entries.contains(&entry))));
        is_wanted & all(trace.moves.iter().map(|made| !made.calls_any(is_known)))
    }

    /// A model of `goal`. Where the solver gives up, it is asked again for each way through the entrypoints, and then
    /// with sample arguments. If it still gives up on a single call, that is a doubt about `kind`.
    fn ask(&mut self, kind: Kind, trace: &Trace<'_>, session: &mut Session<'_>, goal: Term) -> Option<(Model, Term)> {
        let calls = trace.moves.len() + usize::from(!session.is_thorough);
        match session.check(goal) {
            Answer::Sat(model) => return Some((model, goal)),
            Answer::Unsat => return None,
            Answer::Unknown(why) if why == HUNG && calls > 1 => {
                self.narrow(kind, SHORTENED);
                return None;
            }
            Answer::Unknown(why) if why != NONLINEAR && !why.contains("budget") => {
                self.found.doubts.push((kind, None, why));
                return None;
            }
            Answer::Unknown(_) => {}
        }
        session.assuming(goal, |session| {
            for (order, sizes) in trace.samples() {
                let mut cases = vec![order];
                while let Some(case) = cases.pop().filter(|_| self.affords(kind, calls)) {
                    match session.check(case) {
                        Answer::Sat(model) => return Some((model, goal & case)),
                        Answer::Unsat => {}
                        Answer::Unknown(why) if why != NONLINEAR && calls == 1 => {
                            self.found.doubts.push((kind, None, why))
                        }
                        Answer::Unknown(why) => {
                            self.narrow(kind, if why == NONLINEAR { SAMPLED } else { SHORTENED });
                            cases.extend(
                                sizes.iter().map(|size| order & *size).filter(|sized| case == order && *sized != order),
                            );
                        }
                    }
                }
            }
            None
        })
    }

    /// Real transactions for a goal that has a model, in which the actor keeps what he can.
    fn show(
        &mut self,
        kind: Kind,
        trace: &Trace<'_>,
        session: &mut Session<'_>,
        goal: Term,
        wishes: &[Term],
        count: usize,
    ) -> Option<(Witness, Model)> {
        match trace.solve_first(session, goal, wishes, count) {
            Outcome::Found(witness, model) => Some((*witness, model)),
            Outcome::Impossible => None,
            Outcome::Unknown(why) => {
                self.found.doubts.push((kind, None, why));
                None
            }
        }
    }

    fn report(&mut self, attack: Attack, key: &[u8], op: Option<usize>) {
        let is_known = self.found.attacks.iter().any(|known| (known.kind, known.entry) == (attack.kind, attack.entry));
        let attack = Attack { op, is_open_to_all: self.is_stranger(key), ..attack };
        self.found.attacks.extend((!is_known).then_some(attack));
    }

    fn wonder(&mut self, entry: EntryId, party: &[u8], asks: String) {
        if self.found.questions.iter().all(|known| (known.entry, &known.party[..]) != (entry, party)) {
            self.found.questions.push(Question { entry, party: party.to_vec(), asks });
        }
    }
}

/// The actor pays the miner no more than a fee, so that what leaves is his.
fn keeps_it(trace: &Trace<'_>, actor: &Actor) -> Term {
    all(trace.moves.iter().map(|made| {
        let outputs = made.tx.outputs().into_iter().zip(made.payments(actor)).zip(&made.kept);
        made.tx.fee().le(FEE)
            & all(outputs.map(|((output, pays), kept)| any([!output.used, pays, *kept, actor.receives(&output)])))
    }))
}
