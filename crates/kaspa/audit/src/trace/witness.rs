//! From a model of a trace to signed transactions that the real engine has judged.

use fathomline_ledger::{Derived, Origin, Plan, Recipe, Ruling};
use fathomline_semantics::Realiser;
use fathomline_smt::{Answer, Model, Session, Term, all, any};

use super::{Actor, Source, Trace, World};

/// How often a model that cannot be built is replaced by another.
const ATTEMPTS: usize = 8;

#[derive(Clone)]
pub struct Witness {
    /// Where the transactions lead.
    pub world: World,
    /// The first step that the trace added.
    pub from: usize,
}

pub enum Outcome {
    Found(Box<Witness>, Model),
    Impossible,
    /// With the reason.
    Unknown(String),
}

impl Outcome {
    pub fn found(self) -> Option<(Witness, Model)> {
        if let Self::Found(witness, model) = self { Some((*witness, model)) } else { None }
    }
}

fn mentions(plan: &Plan, kept: &[Derived], bytes: &[u8], from: usize) -> bool {
    let has = |text: &Vec<u8>| text.windows(bytes.len()).any(|part| part == bytes);
    let in_lock = |lock: &fathomline_ledger::Lock| match lock {
        fathomline_ledger::Lock::Program { state, .. } => state.iter().any(has),
        fathomline_ledger::Lock::Script(script) => has(script),
    };
    let in_step = |step: &fathomline_ledger::Step| {
        let mut arguments = step.inputs.iter().flat_map(|input| &input.arguments);
        arguments.any(|argument| has(&argument.bytes))
            || step.outputs.iter().any(|output| in_lock(&output.lock))
            || has(&step.payload)
    };
    let in_recipe = |derived: &Derived| match &derived.from {
        Recipe::Hash { preimage, .. } => has(preimage),
        Recipe::Signature { digest, .. } => has(digest),
        _ => false,
    };
    plan.steps[from..].iter().any(in_step) || kept.iter().any(in_recipe)
}

impl Trace<'_> {
    /// The plan of the first `count` moves, with the engine's rulings on them. The last of those may be a refusal.
    pub fn build(&self, model: &Model, count: usize) -> Option<(World, Vec<Ruling>)> {
        let (chain, moves, from) = (&self.system.chain, &self.moves[..count], self.world.plan.steps.len());
        let person = format!("person {}", from + 1);
        let mut realiser =
            Realiser::new(model, &chain.keys, &person, &moves.iter().map(|made| &made.tx).collect::<Vec<_>>());
        let (mut plan, mut tracked) =
            (self.world.plan.clone(), self.world.coins.iter().map(|coin| coin.origin).collect::<Vec<_>>());
        let mut candidates = Vec::new();
        for (at, made) in moves.iter().enumerate() {
            let inputs = made.tx.inputs();
            let step = realiser.step(&made.tx, |realiser, slot| {
                match made.sources[slot].iter().find(|source| model.holds(source.0)).map(|source| source.1) {
                    Some(Source::Old(origin)) => origin,
                    Some(Source::Made { step, index }) => {
                        Origin::Output { step: from + step, index: model.index(index) }
                    }
                    other => {
                        let mut coin =
                            realiser.coin(&inputs[slot].coin, matches!(other, Some(Source::New { own: true })));
                        coin.daa_score = if model.decides(inputs[slot].coin.born) {
                            coin.daa_score
                        } else {
                            coin.daa_score.min(self.world.daa)
                        };
                        plan.coins.push(coin);
                        Origin::Coin(plan.coins.len() - 1)
                    }
                }
            });
            plan.steps.push(step);
            for (index, (output, kept)) in made.tx.outputs().iter().zip(&made.kept).enumerate() {
                tracked.extend(model.holds(*kept).then_some(Origin::Output { step: from + at, index }));
                let id = made.new_ids.iter().find(|id| model.holds(output.used & output.id.is(super::word(id))));
                candidates.extend(id.map(|id| Derived {
                    bytes: id.clone(),
                    from: Recipe::CovenantId { step: from + at, output: index },
                }));
            }
            candidates.push(Derived { bytes: made.id.clone(), from: Recipe::TransactionId { step: from + at } });
        }
        for coin in &self.world.coins {
            if let Origin::Output { step, .. } = coin.origin {
                candidates.push(Derived { bytes: coin.outpoint.0.to_vec(), from: Recipe::TransactionId { step } });
            }
        }
        candidates.extend(realiser.derived());
        let mut needed: Vec<Derived> = Vec::new();
        candidates.retain(|candidate| plan.derived.iter().all(|known| known.bytes != candidate.bytes));
        while let Some(at) = candidates.iter().position(|candidate| mentions(&plan, &needed, &candidate.bytes, from)) {
            let found = candidates.remove(at);
            candidates.retain(|other| other.bytes != found.bytes);
            needed.insert(0, found);
        }
        let is_open = needed.iter().any(|derived| matches!(derived.from, Recipe::TransactionId { step } | Recipe::CovenantId { step, .. } if step >= from));
        plan.derived.extend(needed);
        if is_open {
            chain.settle(&mut plan)?;
        }
        let rulings = chain.judge(&plan, from)?;
        let mut coins = chain.unspent(&plan)?;
        coins.retain(|coin| tracked.contains(&coin.origin));
        let mut openings = self.world.openings.clone();
        for opening in realiser.openings {
            let is_kept = |digest: [u8; 32]| {
                coins
                    .iter()
                    .flat_map(|coin| super::instance(coin).1)
                    .any(|field| field.windows(32).any(|part| part == digest))
            };
            let is_root = opening
                .algorithm
                .digest(&opening.key, &opening.pieces.concat())
                .is_some_and(|digest| is_kept(digest) || mentions(&Plan::default(), &plan.derived, &digest, 0));
            if is_root && !openings.contains(&opening) && opening.pieces.iter().all(|piece| piece.len() <= 64) {
                openings.push(opening);
            }
        }
        let nobody = Actor::stranger(self.system, self.world);
        let is_credited = |made: &super::Move| {
            let numbers = (0..self.system.members.len()).flat_map(|program| super::Number::all(self.system, program));
            made.outflow(self.system, &nobody).lt(0)
                & any(numbers.map(|number| made.change(number.program, |state, _| number.term(state)).is_not(0)))
        };
        let has_deposit = self.world.has_deposit || moves.iter().any(|made| model.holds(is_credited(made)));
        let daa = plan.steps.last().map_or(self.world.daa, |step| step.daa_score);
        Some((World { plan, coins, daa, openings, has_deposit }, rulings))
    }

    /// The first `count` moves, if the engine and the node's rules accept them all.
    pub fn witness(&self, model: &Model, count: usize) -> Result<Witness, String> {
        let (world, rulings) = self.build(model, count).ok_or("the solver's transactions could not be built")?;
        match rulings.last().and_then(|ruling| ruling.refusal(&self.system.chain)) {
            Some(refusal) => Err(format!("the solver's transactions are refused by {refusal}")),
            None => Ok(Witness { world, from: self.world.plan.steps.len() }),
        }
    }

    /// Transactions that meet `goal`, and as many of `wishes` as can be had.
    pub fn solve(&self, session: &mut Session<'_>, goal: Term, wishes: &[Term]) -> Outcome {
        self.solve_first(session, goal, wishes, self.moves.len())
    }

    /// The same, where only the first `count` moves are to be built.
    pub fn solve_first(&self, session: &mut Session<'_>, goal: Term, wishes: &[Term], count: usize) -> Outcome {
        match session.check(goal) {
            Answer::Unsat => return Outcome::Impossible,
            Answer::Unknown(why) => return Outcome::Unknown(why),
            Answer::Sat(_) => {}
        }
        let niceties = self.moves[..count].iter().map(super::Move::niceties).collect::<Vec<_>>();
        let niceties = (0..niceties.first().map_or(0, Vec::len)).map(|at| all(niceties.iter().map(|each| each[at])));
        let niceties: Vec<Term> = niceties.collect();
        let economical = [all(self.moves[..count].iter().flat_map(super::Move::economies))];
        let wishes =
            [&niceties[..niceties.len().min(2)], wishes, &niceties[niceties.len().min(2)..], &economical].concat();
        let (mut goal, mut why) = (goal, String::new());
        for _ in 0..ATTEMPTS {
            let Some(model) = session.prefer(goal, &wishes).model().or_else(|| session.check(goal).model()) else {
                break;
            };
            match self.witness(&model, count) {
                Ok(witness) => return Outcome::Found(Box::new(witness), model),
                Err(cause) => why = cause,
            }
            if why.contains("storage mass") {
                goal = goal & all(self.moves[..count].iter().map(|made| made.tx.is_light_in_all()));
                if session.check(goal).is_unsat() {
                    return Outcome::Impossible;
                }
                continue;
            }
            let keyless = all(self.moves[..count].iter().map(super::Move::has_keyless_inputs));
            let cuts_scripts = self.system.programs().iter().any(|program| program.cuts_input_scripts());
            if cuts_scripts && !model.holds(keyless) && session.check(goal & keyless).is_sat() {
                goal = goal & keyless;
                continue;
            }
            // A script may look at the bytes of a hash, which only trying other preimages can steer.
            let hashed = self.moves[..count].iter().flat_map(|made| made.calls(|_, _, call| call.run().hashes.clone()));
            let pieces = hashed
                .filter(|call| model.holds(call.0))
                .flat_map(|call| call.1)
                .flat_map(|hash| hash.2.pieces().to_vec());
            let words = pieces
                .filter(|piece| piece.width().is_some_and(|width| width <= 32) && piece.known().is_none())
                .map(|piece| piece.word());
            goal = goal & any(words.map(|word| word.is_not(model.value(word))).collect::<Vec<_>>());
        }
        Outcome::Unknown(why)
    }
}
