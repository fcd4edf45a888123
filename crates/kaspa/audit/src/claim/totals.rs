//! A claim about sums over all the live coins of a system, such as its supply of a token.

use fathomline_contract::Mistake;
use fathomline_evidence::Status;
use fathomline_semantics::{Coin, Family, Input, Lock, Transaction};
use fathomline_smt::{Answer, Range, Session, Term, all, any};

use super::invariant::{NOT_INDUCTIVE, refute};
use super::{Condition, Verdict, assumed};
use crate::context::Context;
use crate::proof::OpenCall;
use crate::system::{EntryId, System};
use crate::trace::{Number, Trace, Turn, World, word};

const FUNCTIONS: [&str; 3] = ["sum", "balance", "count"];
/// How many outputs of one input a proof takes together.
const MOST_OUTPUTS: usize = 3;
/// From the quickest proof on: how many inputs under one id it takes together, and whether it runs their scripts.
const PROOFS: [(usize, bool); 5] = [(0, false), (2, false), (1, true), (2, true), (3, true)];
/// No total is larger, so that the claim's own sums do not overflow.
const LARGEST_TOTAL: i128 = 1 << 61;

enum Total {
    /// Of the positive values of a number.
    Sum(Number),
    Balance(usize),
    Count(usize),
}

pub struct Totals {
    pub text: String,
    totals: Vec<Total>,
    program: usize,
    condition: Condition,
}

impl Total {
    fn program(&self) -> usize {
        match *self {
            Self::Sum(Number { program, .. }) | Self::Balance(program) | Self::Count(program) => program,
        }
    }

    /// What a coin adds, if it is one of the right contract.
    fn of(&self, lock: &Lock, value: Term) -> Term {
        let is_one = lock.is_instance_of(self.program());
        match self {
            _ if is_one == Term::FALSE => 0.into(),
            Self::Sum(number) => is_one.choose(number.term(lock.state(number.program)).max(0), 0),
            Self::Balance(_) => is_one.choose(value, 0),
            Self::Count(_) => is_one.count(),
        }
    }
}

impl Totals {
    /// `None` if `text` has no `sum(Contract.field)`, `balance(Contract)` or `count(Contract)`.
    pub fn compile(system: &System<'_>, program: usize, text: &str) -> Option<Result<Self, Mistake>> {
        let (mut rewritten, mut totals, mut names) = (text.to_owned(), Vec::new(), Vec::new());
        for function in FUNCTIONS
            .into_iter()
            .filter(|function| !system.members[program].contract.declares(function) || *function == "balance")
        {
            let calls = text.match_indices(&format!("{function}(")).map(|found| found.0).collect::<Vec<_>>();
            for at in calls
                .into_iter()
                .filter(|at| !text[..*at].ends_with(|letter: char| letter.is_alphanumeric() || letter == '_'))
            {
                let start = at + function.len() + 1;
                let inside = &text[start..start + text[start..].find(')')?];
                let (contract, field) = inside.split_once('.').unwrap_or((inside, ""));
                let total = system.find_member(contract.trim()).and_then(|program| match function {
                    "balance" => Ok(Total::Balance(program)),
                    "count" => Ok(Total::Count(program)),
                    _ => Number::all(system, program)
                        .into_iter()
                        .find(|number| number.name(system) == field.trim())
                        .map(Total::Sum)
                        .ok_or(format!("`{contract}` has no number `{field}`")),
                });
                match total {
                    Ok(total) => totals.push(total),
                    Err(cause) => return Some(Err((start, cause))),
                }
                // A name of the same length keeps the places of mistakes.
                names.push(format!(
                    "total{:x<width$}",
                    totals.len(),
                    width = function.len() + inside.len() + 2 - "total".len()
                ));
                rewritten.replace_range(at..=start + inside.len(), &names[names.len() - 1]);
            }
        }
        let compile = || Condition::compile(system, program, None, &rewritten, &names);
        (!names.is_empty())
            .then(|| compile().map(|condition| Self { text: text.to_owned(), totals, program, condition }))
    }

    fn holds(&self, system: &System<'_>, totals: &[Term]) -> Term {
        let state = Lock::known_instance(self.program, &system.program(self.program).genesis());
        self.condition.on_state(state.state(self.program), 0.into(), totals).accepts()
    }

    fn sums<'c>(&self, coins: impl Iterator<Item = (Term, &'c Lock, Term)> + Clone) -> Vec<Term> {
        self.totals
            .iter()
            .map(|total| coins.clone().map(|(counts, lock, value)| counts.choose(total.of(lock, value), 0)).sum())
            .collect()
    }

    /// It holds of the coins that are spent and any others, and not of those that are made and the same others.
    fn is_broken(&self, system: &System<'_>, spent: &[Term], made: &[Term], others: &[Term]) -> Term {
        let with = |own: &[Term]| own.iter().zip(others).map(|(own, others)| *own + *others).collect::<Vec<_>>();
        all(with(spent).iter().map(|total| total.le(LARGEST_TOTAL)))
            & self.holds(system, &with(spent))
            & !self.holds(system, &with(made))
    }

    fn others(&self) -> Vec<Term> {
        self.totals.iter().map(|_| Term::within(Range::NATURAL)).collect()
    }

    /// The totals of the first few outputs that an input authorises.
    fn of_outputs(&self, tx: &Transaction, input: Term) -> Vec<Term> {
        let nth = |rank: usize| tx.output(tx.member(Family::Authorised, input, rank.into()));
        let (outputs, count): (Vec<_>, _) = ((0..MOST_OUTPUTS).map(nth).collect(), tx.count(Family::Authorised, input));
        self.sums(outputs.iter().enumerate().map(|(rank, output)| (count.gt(rank), &output.lock, output.value)))
    }

    /// Whether every transaction with a call of `entry` keeps it. One with at most `most` coins under each id is taken
    /// whole. In a larger one each call must keep it alone, with the outputs that it authorises, and then so do all.
    fn is_kept_by(&self, context: &Context<'_>, entry: EntryId, (most, runs_others): (usize, bool)) -> bool {
        let (system, invariants) = (context.system, context.invariants);
        system.scope(&[], || {
            let scripts = system.general_scripts();
            let call = OpenCall::new(&scripts, entry);
            let (mut spent, mut is_small) = (Vec::<(Term, Coin)>::new(), Term::from(most > 0));
            let mut made = vec![Term::from(0); self.totals.len()];
            for (id, programs) in invariants.lineages() {
                let inputs = call.tx.count(Family::Inputs, word(id));
                for rank in 0..most {
                    let (at, exists) = (call.tx.member(Family::Inputs, word(id), rank.into()), inputs.gt(rank));
                    call.run_at(system, &scripts, at, exists, if runs_others { programs } else { &[] });
                    spent.push((exists, call.tx.input(at).coin.clone()));
                    let own = self.of_outputs(&call.tx, at);
                    made.iter_mut().zip(own).for_each(|(total, own)| *total = *total + exists.choose(own, 0));
                    is_small = is_small & exists.implies(call.tx.count(Family::Authorised, at).le(MOST_OUTPUTS));
                }
                is_small = is_small & inputs.le(most);
            }
            let spent = self.sums(spent.iter().map(|(counts, coin)| (*counts, &coin.lock, coin.value)));
            let (Input { coin, position, .. }, others) = (&*call.input, self.others());
            let own = self.sums([(Term::TRUE, &coin.lock, coin.value)].into_iter());
            let breaks_alone = call.tx.count(Family::Authorised, *position).gt(MOST_OUTPUTS)
                | self.is_broken(system, &own, &self.of_outputs(&call.tx, *position), &others);
            let is_sealed = any(invariants.lineages().map(|(id, _)| call.input.coin.id.is(word(id))));
            let goal = !is_sealed | is_small.choose(self.is_broken(system, &spent, &made, &others), breaks_alone);
            let mut session = Session::new(context.solver);
            session.assert(assumed(context.assumptions, &call) & invariants.hold_in(system, &call) & call.accepted());
            session.check(goal).is_unsat()
        })
    }

    fn of_move(&self, trace: &Trace<'_>, at: usize) -> [Vec<Term>; 2] {
        let made = &trace.moves[at];
        let (inputs, outputs) = (made.tx.inputs(), made.tx.outputs());
        let spent =
            inputs.iter().zip(&made.own).map(|(input, own)| (input.used & !*own, &input.coin.lock, input.coin.value));
        [
            self.sums(spent),
            self.sums(outputs.iter().zip(&made.kept).map(|(output, kept)| (*kept, &output.lock, output.value))),
        ]
    }

    fn of_world(&self, system: &System<'_>, world: &World) -> Vec<Term> {
        self.sums(
            Trace::new(system, world)
                .holdings
                .iter()
                .map(|holding| (Term::TRUE, &holding.coin.lock, holding.coin.value)),
        )
    }

    pub fn decide(&self, context: &Context<'_>, says: &str) -> Verdict {
        let system = context.system;
        let is_false =
            |world: &World| system.scope(&[], || self.holds(system, &self.of_world(system, world)) != Term::TRUE);
        let step = context.search_invariant(|mut trace, session| {
            let valid = trace.step(&Turn::attack()).valid;
            let [spent, made] = self.of_move(&trace, 0);
            session.is_patient = true;
            match session.check(valid & self.is_broken(system, &spent, &made, &self.others())) {
                Answer::Unsat => Ok(()),
                Answer::Sat(_) => Err(NOT_INDUCTIVE.to_owned()),
                Answer::Unknown(why) => Err(why),
            }
        });
        let why = match step {
            Ok(()) if !is_false(&context.explored.worlds[0]) => {
                let is_kept = |entry| PROOFS.into_iter().any(|proof| self.is_kept_by(context, entry, proof));
                let is_proved = system.entries().into_iter().all(is_kept);
                return if is_proved {
                    Verdict::of(Status::Proved, None)
                } else {
                    Verdict::of(Status::Bounded, Some(crate::report::step_bounds(system)))
                };
            }
            other => other.err().unwrap_or_default(),
        };
        let breaks = |trace: &Trace<'_>| {
            let mut totals = self.of_world(system, trace.world);
            for [spent, made] in (0..trace.moves.len()).map(|at| self.of_move(trace, at)) {
                totals = totals
                    .iter()
                    .zip(spent.iter().zip(made))
                    .map(|(total, (spent, made))| *total - *spent + made)
                    .collect();
            }
            !self.holds(system, &totals)
        };
        refute(context, says, &breaks, &is_false).unwrap_or_else(|failure| Verdict::undecided(failure.unwrap_or(why)))
    }
}
