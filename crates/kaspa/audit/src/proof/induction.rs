//! Invariants by elimination: start from many guesses that hold at genesis, and drop each that some call can break,
//! until those that are left keep each other true.

use std::collections::BTreeSet;
use std::sync::Arc;

use fathomline_contract::Value;
use fathomline_semantics::{Coin, Lock, Unknowns};
use fathomline_smt::{Answer, Session, Term, all, any, effort};

use super::candidates::candidates;
use super::{Fact, OpenCall};
use crate::claim::Condition;
use crate::context::Bench;
use crate::explore::Exploration;
use crate::system::{BINDS_LATE, EntryId, System};
use crate::trace::{Trace, Turn, World, instance, word};
use crate::workers;

/// A guess is seldom worth a long search.
const BUDGET: u64 = 1_000_000;

#[derive(Clone, Default)]
pub struct Invariants {
    /// Each with the program whose coins it is about.
    pub facts: Vec<(usize, Fact)>,
    /// The ids under which there are only coins of the system, each with the programs that were seen under it.
    sealed: Vec<(Value, Vec<usize>)>,
}

/// Which of the goals some model meets, or cannot be shown never to.
fn eliminate(
    session: &mut Session<'_>,
    assumed: &dyn Fn(&BTreeSet<usize>) -> Term,
    goals: &[(usize, Term)],
    dropped: &mut BTreeSet<usize>,
) {
    loop {
        let open: Vec<(usize, Term)> =
            goals.iter().copied().filter(|goal| !dropped.contains(&goal.0) && goal.1 != Term::FALSE).collect();
        match session.check_roughly(assumed(dropped) & any(open.iter().map(|goal| goal.1))) {
            Answer::Unsat => return,
            Answer::Sat(model) => dropped.extend(open.iter().filter(|goal| model.holds(goal.1)).map(|goal| goal.0)),
            Answer::Unknown(_) if open.len() <= (goals.len() / 16).max(1) || session.budget < BUDGET / 4 => {
                return dropped.extend(open.iter().map(|goal| goal.0));
            }
            Answer::Unknown(_) => {
                let budget = session.budget;
                session.budget = budget * 2 / 3;
                open.chunks(open.len().div_ceil(2)).for_each(|half| eliminate(session, assumed, half, dropped));
                session.budget = budget;
                return;
            }
        }
    }
}

impl Invariants {
    /// `stated` are further guesses, each with its program.
    pub fn infer(bench: &Bench<'_>, explored: &Exploration, stated: &[(usize, Arc<Condition>)]) -> Self {
        let system = bench.system;
        let worlds = explored
            .worlds
            .iter()
            .chain(explored.edges.iter().map(|edge| &edge.after))
            .chain(explored.strides.iter().map(|stride| &stride.1));
        let coins: Vec<_> = worlds.flat_map(|world| &world.coins).collect();
        let mut found = Self::default();
        // Whoever binds an id late may put any coins under it.
        for program in (0..system.members.len()).filter(|program| !system.is_linked(*program, BINDS_LATE)) {
            let own = coins.iter().copied().filter(|coin| instance(coin).0 == program).collect();
            found.facts.extend(candidates(system, program, own).into_iter().map(|fact| (program, fact)));
            found.facts.extend(
                stated.iter().filter(|guess| guess.0 == program).map(|guess| (program, Fact::Stated(guess.1.clone()))),
            );
        }
        for lineage in system.lineages.iter().filter(|lineage| {
            system.frame.ids_matter && lineage.program.is_some_and(|program| system.is_member(program))
        }) {
            let programs: BTreeSet<usize> =
                coins.iter().filter(|coin| coin.covenant_id[..] == lineage.id).map(|coin| instance(coin).0).collect();
            found.sealed.push((lineage.id.clone(), programs.into_iter().collect()));
        }
        found.keep_true_at_genesis(bench);
        found.drop_plainly_broken(bench);
        let entries = system.entries();
        loop {
            let strongest: Vec<usize> = (0..found.facts.len()).filter(|at| !found.is_covered(*at)).collect();
            let tried = Self {
                facts: strongest.iter().map(|at| found.facts[*at].clone()).collect(),
                sealed: found.sealed.clone(),
            };
            let dropped = workers::each(bench.run.jobs, &entries, |entry| tried.broken_by(bench, *entry));
            let among_all =
                |at: usize| strongest.get(at).copied().unwrap_or_else(|| at - strongest.len() + found.facts.len());
            let dropped: BTreeSet<usize> = dropped.into_iter().flatten().map(among_all).collect();
            if dropped.is_empty() {
                return tried;
            }
            found.remove(&dropped);
        }
    }

    /// Whether another fact says more.
    fn is_covered(&self, at: usize) -> bool {
        let (program, fact) = &self.facts[at];
        let says_more = |(other, (own, stronger)): (usize, &(usize, Fact))| {
            own == program && stronger.covers(fact) && (other < at || !fact.covers(stronger))
        };
        self.facts.iter().enumerate().any(|pair| pair.0 != at && says_more(pair))
    }

    /// Facts and then sealed ids count from 0. A script of anyone's own under an id can make any coin under it.
    fn remove(&mut self, dropped: &BTreeSet<usize>) {
        let (count, mut index) = (self.facts.len(), 0..);
        let opened = self.sealed.iter().enumerate().filter(|(at, _)| dropped.contains(&(count + at)));
        let exposed: Vec<usize> = opened.flat_map(|(_, (_, programs))| programs.clone()).collect();
        self.facts
            .retain(|(program, _)| index.next().is_some_and(|at| !dropped.contains(&at)) && !exposed.contains(program));
        self.sealed.retain(|(_, programs)| {
            index.next().is_some_and(|at| !dropped.contains(&at))
                && programs.iter().all(|program| !exposed.contains(program))
        });
    }

    fn keep_true_at_genesis(&mut self, bench: &Bench<'_>) {
        let (system, world) = (bench.system, World::genesis(bench.system));
        let dropped = system.scope(&[], || {
            let (trace, scripts) = (Trace::new(system, &world), system.general_scripts());
            let coins = trace.holdings.iter().zip(&world.coins).map(|(holding, coin)| {
                // A field that a ranged parameter seeds starts anywhere in the range.
                let (usual, general) = (system.program(holding.program).genesis(), scripts[holding.program].genesis());
                let fields = holding.state().iter().zip(general).zip(instance(coin).1.iter().zip(usual));
                let state = fields
                    .map(|((own, general), (value, usual))| if *value == usual { general } else { own.clone() })
                    .collect();
                // The audit's own choice of a balance is no part of what it proves.
                let value = if system.states_balance {
                    holding.coin.value
                } else {
                    Term::between(
                        holding.coin.value.range().least.min(i128::from(crate::system::AMPLE_BALANCE)),
                        fathomline_semantics::MOST_SOMPI,
                    )
                };
                (holding.program, Coin { lock: Lock::instance(holding.program, state), value, ..holding.coin.clone() })
            });
            let coins: Vec<_> = coins.collect();
            let fails = |(program, fact): &(usize, Fact)| {
                any(coins.iter().filter(|coin| coin.0 == *program).map(|coin| !fact.holds(*program, &coin.1)))
            };
            let (goals, mut dropped) = (self.facts.iter().map(fails).enumerate().collect::<Vec<_>>(), BTreeSet::new());
            eliminate(&mut Session::new(bench.solver), &|_| Term::TRUE, &goals, &mut dropped);
            dropped
        });
        self.remove(&dropped);
    }

    /// Most guesses are broken by a call in a known layout, which is far quicker to find than any call at all.
    fn drop_plainly_broken(&mut self, bench: &Bench<'_>) {
        let dropped = bench.search_anywhere(|mut trace, session| {
            let holds = |(program, fact): &(usize, Fact)| {
                let own = trace.holdings.iter().filter(|holding| holding.program == *program);
                all(own.map(|holding| fact.holds(*program, &holding.coin)))
            };
            let (before, flags): (Vec<Term>, Vec<Term>) =
                self.facts.iter().map(|fact| (holds(fact), Term::flag())).unzip();
            let old = trace.holdings.len();

            session.assert(trace.step(&Turn::attack().laid_out()).valid);
            let fails = |(program, fact): &(usize, Fact)| {
                let made = trace.holdings[old..].iter().filter(|holding| holding.program == *program);
                any(made.map(|holding| holding.live & !fact.holds(*program, &holding.coin)))
            };
            let goals: Vec<Term> = self.facts.iter().map(|_| Term::flag()).collect();
            session.assert(all(self.facts.iter().zip(&goals).map(|(fact, goal)| goal.iff(fails(fact)))));
            session.assert(all(flags.iter().zip(before).map(|(flag, holds)| flag.implies(holds))));
            let mut dropped = BTreeSet::new();
            // A call that breaks the weakest of some bounds breaks them all.
            let limit = effort() + 6 * BUDGET;
            for weakest_only in [true, false] {
                while effort() < limit {
                    let open: Vec<usize> = (0..goals.len()).filter(|at| !dropped.contains(at)).collect();
                    let covers = |at: usize, other: usize| {
                        at != other
                            && self.facts[at].0 == self.facts[other].0
                            && self.facts[at].1.covers(&self.facts[other].1)
                    };
                    let asked =
                        open.iter().filter(|at| !weakest_only || !open.iter().any(|other| covers(**at, *other)));
                    let question = all(open.iter().map(|at| flags[*at])) & any(asked.map(|at| goals[*at]));
                    let Some(model) = session.check_roughly(question).model() else { break };
                    dropped.extend(open.into_iter().filter(|at| model.holds(goals[*at])));
                }
            }
            dropped
        });
        self.remove(&dropped);
    }

    /// The facts and sealed ids that a call of `entry` may break.
    fn broken_by(&self, bench: &Bench<'_>, entry: EntryId) -> BTreeSet<usize> {
        let system = bench.system;
        system.scope(&[], || {
            let scripts = system.general_scripts();
            let call = OpenCall::new(&scripts, entry).with_leaders(system, &scripts, self);
            let output = call.tx.output(Term::between(0, u16::MAX));
            let is_pinned = any(call.run().pins.iter().map(|pin| pin.holds & pin.output.is(output.position)));
            let inherits =
                output.continues() & output.authority.is(call.input.position) & system.frame.ids_matter.into();
            let coin =
                Coin { value: output.value, id: output.id, ..Coin::unknown(output.lock.clone(), &mut Unknowns::Fresh) };
            let is_kept = output.used & (is_pinned | inherits);
            let broken = self
                .facts
                .iter()
                .map(|(program, fact)| is_kept & output.lock.is_instance_of(*program) & !fact.holds(*program, &coin));
            let is_foreign =
                inherits & !any((0..system.members.len()).map(|program| output.lock.is_instance_of(program)));
            let goals: Vec<(usize, Term)> = broken
                .chain(self.sealed.iter().map(|(id, _)| is_foreign & output.id.is(word(id))))
                .enumerate()
                .collect();

            let mut session = Session::new(bench.solver);
            session.budget = BUDGET;
            let assumed = crate::claim::assumed(bench.assumptions, &call);
            let flags: Vec<Term> = goals.iter().map(|_| Term::flag()).collect();
            session.assert(assumed & self.assumed_in(system, &call, &flags) & call.accepted());
            let named = goals
                .iter()
                .map(|&(at, goal)| (at, if goal == Term::FALSE { goal } else { Term::flag() }))
                .collect::<Vec<_>>();
            session.assert(all(named.iter().zip(&goals).map(|(name, goal)| name.1.iff(goal.1))));
            let mut dropped = BTreeSet::new();
            eliminate(
                &mut session,
                &|dropped| all(flags.iter().enumerate().filter(|flag| !dropped.contains(&flag.0)).map(|flag| *flag.1)),
                &named,
                &mut dropped,
            );
            dropped
        })
    }

    fn assumed_in(&self, system: &System<'_>, call: &OpenCall, flags: &[Term]) -> Term {
        let (facts, sealed) = flags.split_at(self.facts.len());
        let seen = call.tx.inputs_seen();
        all(call.tx.inputs().iter().map(|input| {
            let is_sealed = input.used
                & any(self.sealed.iter().zip(sealed).map(|((id, _), flag)| *flag & input.coin.id.is(word(id))));
            let belongs = is_sealed | (input.position == call.input.position).into();
            let own = self.facts.iter().zip(facts).map(|((program, fact), flag)| {
                match belongs
                    & seen.iter().any(|own| own.position == input.position).into()
                    & input.coin.lock.is_instance_of(*program)
                {
                    Term::FALSE => Term::TRUE,
                    applies => (applies & *flag).implies(fact.holds(*program, &input.coin)),
                }
            });
            is_sealed.implies(any((0..system.members.len()).map(|program| input.coin.lock.is_instance_of(program))))
                & all(own)
        }))
    }

    /// What they say of the inputs of a call. Ask for it last, when all that are mentioned are known.
    pub fn hold_in(&self, system: &System<'_>, call: &OpenCall) -> Term {
        self.assumed_in(system, call, &vec![Term::TRUE; self.facts.len() + self.sealed.len()])
    }

    pub fn hold_of(&self, program: usize, coin: &Coin) -> Term {
        all(self.facts.iter().filter(|fact| fact.0 == program).map(|fact| fact.1.holds(program, coin)))
    }

    /// Whether a number never changes.
    pub fn fixes(&self, number: crate::trace::Number) -> bool {
        self.facts.iter().any(|fact| matches!(&fact.1, Fact::Equals(sum, _) if sum[..] == [(Some(number), 1)]))
    }

    pub fn lineages(&self) -> impl Iterator<Item = (&Value, &[usize])> {
        self.sealed.iter().map(|(id, programs)| (id, &programs[..]))
    }

    pub fn includes(&self, condition: &Arc<Condition>) -> bool {
        self.facts.iter().any(|fact| matches!(&fact.1, Fact::Stated(own) if Arc::ptr_eq(own, condition)))
    }

    /// Those that say something which the ones before them in this list do not.
    pub fn essential(&self, bench: &Bench<'_>) -> Vec<&(usize, Fact)> {
        let system = bench.system;
        let mut facts: Vec<_> =
            self.facts.iter().filter(|(program, fact)| fact.sentence(system, *program).is_some()).collect();
        system.scope(&[], || {
            let coin = |program| {
                Coin::unknown(
                    Lock::instance(program, Lock::unknown_state(system.program(program), &mut Unknowns::Fresh)),
                    &mut Unknowns::Fresh,
                )
            };
            let (coins, mut session) =
                ((0..system.members.len()).map(coin).collect::<Vec<_>>(), Session::new(bench.solver));
            session.budget = BUDGET / 4;
            facts.retain(|(program, fact)| {
                let holds = fact.holds(*program, &coins[*program]);
                let is_new = !session.check(!holds).is_unsat();
                session.assert(holds);
                is_new
            });
        });
        facts
    }
}
