//! An expression of the configuration, compiled in its contract's scope and run beside a call.

use std::sync::Arc;

use fathomline_contract::{Formula, Mistake, Operand, Program, Slot, Value, encode_number};
use fathomline_ledger::{Built, Lock as Locked, Plan, Trace as EngineTrace};
use fathomline_semantics::{Bytes, Family, Input, Invocation, Run, Script, Transaction, run};
use fathomline_smt::{Model, Term, all, any};

use crate::system::{EntryId, Ranged, System};

/// The value of the coin, and that less the values of its successors.
const BALANCE: &str = "balance";
const TAKEN: &str = "taken";
const MOST_SUCCESSORS: usize = 8;

pub struct Condition {
    pub text: String,
    program: usize,
    formula: Arc<Program>,
    /// What fills each of the formula's arguments, and from which field or argument of the call.
    fillings: Vec<(Operand, usize)>,
    numbers: Vec<String>,
    ranged: Vec<Ranged>,
}

/// A coin beside the one that is called, by its position.
#[derive(Clone)]
pub struct Neighbour {
    pub exists: Term,
    pub position: Term,
    pub state: Vec<Bytes>,
    pub value: Term,
}

/// A condition as it applies to one call.
pub struct Evaluation {
    pub holds: Term,
    pub run: Run,
    input: Term,
    successors: Vec<Neighbour>,
    sibling: Option<Neighbour>,
    numbers: Vec<Term>,
}

/// The candidates that exist, in the order of their positions and each once.
fn in_order(candidates: &[(Term, Term)]) -> Vec<(Term, Term)> {
    let firsts: Vec<(Term, Term)> =
        candidates.iter().map(|candidate| candidate.0).zip(Transaction::distinct(candidates)).collect();
    let rank = |at: Term| firsts.iter().map(|&(other, exists)| (exists & other.lt(at)).count()).sum::<Term>();
    let nth = |wanted: usize| {
        let matches: Vec<(Term, Term)> =
            firsts.iter().map(|&(at, exists)| (at, exists & rank(at).is(wanted))).collect();
        (
            matches.iter().skip(1).fold(matches[0].0, |rest, &(at, is)| is.choose(at, rest)),
            any(matches.iter().map(|found| found.1)),
        )
    };
    (0..candidates.len().min(MOST_SUCCESSORS)).map(nth).collect()
}

/// The instances of its own program that a script demands among the outputs, or else those under its id.
pub fn successors(tx: &Transaction, input: &Input, run: &Run, program: usize) -> Vec<Neighbour> {
    let mut candidates: Vec<(Term, Term)> = Vec::new();
    for pin in &run.pins {
        let is_one = pin.holds & tx.of_output(pin.output, |output| output.lock.is_instance_of(program));
        match candidates.iter_mut().find(|known| known.0 == pin.output) {
            _ if !pin.may_be_instance => {}
            Some(known) => known.1 = known.1 | is_one,
            None => candidates.push((pin.output, is_one)),
        }
    }
    for rank in 0..if candidates.is_empty() { 3 } else { 0 } {
        let at = tx.member(Family::Outputs, input.coin.id, rank.into());
        candidates.push((
            at,
            tx.count(Family::Outputs, input.coin.id).gt(rank)
                & tx.of_output(at, |output| output.lock.is_instance_of(program)),
        ));
    }
    let neighbour = |(position, exists): (Term, Term)| Neighbour {
        exists,
        position,
        state: (0..input.state().len()).map(|field| tx.field_of_output(position, program, field)).collect(),
        value: tx.of_output(position, |output| output.value),
    };
    in_order(&candidates).into_iter().map(neighbour).collect()
}

/// The first other instance among the inputs that a script reads, or else among the first few.
fn sibling(tx: &Transaction, input: &Input, run: &Run, program: usize) -> Neighbour {
    let mut positions = Term::unique(run.inputs_read.iter().map(|read| read.0).filter(|at| *at != input.position));
    positions.extend((0..if positions.is_empty() { 3 } else { 0 }).map(Term::from));
    let is_one = |at: Term| {
        at.is_not(input.position)
            & at.spans(0, tx.input_count - 1)
            & tx.of_input(at, |other| other.coin.lock.is_instance_of(program))
    };
    let (position, exists) = in_order(&positions.into_iter().map(|at| (at, is_one(at))).collect::<Vec<_>>())[0];
    let state = (0..input.state().len())
        .map(|field| tx.field_of_input(position, program, field, &input.state()[field]))
        .collect();
    Neighbour { exists, position, state, value: tx.of_input(position, |other| other.coin.value) }
}

impl Condition {
    /// Over a call of `entry`, or over the state of `program` alone. It may use the names in `more` as numbers too.
    pub fn compile(
        system: &System<'_>,
        program: usize,
        entry: Option<EntryId>,
        text: &str,
        more: &[String],
    ) -> Result<Self, Mistake> {
        let (member, code) = (&system.members[program], system.program(program));
        let entry = entry.map(|entry| &code.entries[entry.entry]);
        let is_taken = |name: &str| {
            member.contract.declares(name)
                || entry.is_some_and(|entry| entry.arguments.iter().any(|slot| slot.root() == name))
        };
        let own = [Some(BALANCE), entry.map(|_| TAKEN)].into_iter().flatten().filter(|name| !is_taken(name));
        let numbers: Vec<String> = more.iter().cloned().chain(own.map(str::to_owned)).collect();
        let (slots, values) = member.constructor();
        let compile = |values: &[Value]| {
            member.contract.formula(entry.map(|entry| &entry.name[..]), text, &numbers, &slots, values)
        };
        let Formula { program: mut formula, operands } = compile(&values)?;
        member.swap_literals(&mut formula);
        if entry.is_none() && formula.reads_transaction() {
            return Err((
                text.find("tx.").unwrap_or_default(),
                format!("this is about a state, which has no transaction; its coin's value is `{BALANCE}`"),
            ));
        }
        let fill = |slot: &Slot| {
            let operand = operands.iter().find(|operand| operand.0 == slot.root()).map(|operand| operand.1.clone())?;
            let arguments = entry.map_or(&[][..], |entry| &entry.arguments);
            let by_field =
                |other: &Slot| other.mirrors.is_some() && (other.mirrors, other.count) == (slot.mirrors, slot.count);
            let from = match operand {
                Operand::Argument(_) => arguments
                    .iter()
                    .position(|other| other.name == slot.name)
                    .or(arguments.iter().position(by_field))?,
                _ => slot.mirrors.unwrap_or_default(),
            };
            Some((operand, from))
        };
        let fillings = formula.entries[0].arguments.iter().map(|slot| {
            fill(slot).ok_or_else(|| {
                (
                    text.find(slot.root()).unwrap_or_default(),
                    format!("`{}` is not passed to this entrypoint", slot.root()),
                )
            })
        });
        let ranged = system.ranged.iter().filter(|ranged| ranged.member == program).map(|ranged| {
            let (slot, other) = (&slots[ranged.parameter], |value| {
                compile(&member.with(ranged.parameter, value)).ok().map(|other| other.program)
            });
            let holes = formula.holes_by_change(slot, &values[ranged.parameter], other);
            Ok(Ranged {
                holes: holes.ok_or_else(|| {
                    (0, format!("`{}` has a range, and shapes the code of this expression", slot.name))
                })?,
                ..ranged.clone()
            })
        });
        let (fillings, ranged) = (fillings.collect::<Result<_, _>>()?, ranged.collect::<Result<_, _>>()?);
        Ok(Self { text: text.to_owned(), program, formula: Arc::new(formula), fillings, numbers, ranged })
    }

    pub fn formula(&self) -> &Program {
        &self.formula
    }

    fn execute(&self, tx: &Transaction, position: Term, state: &[Bytes], operands: Vec<Bytes>) -> Run {
        let mut script = Script::new(&self.formula);
        self.ranged.iter().filter(|_| tx.is_open()).for_each(|ranged| ranged.open_in(&mut script));
        let stack = operands.into_iter().chain([Bytes::constant(&self.formula.entries[0].tag)]).collect();
        run(&script.with_state(state), stack, tx, position)
    }

    /// Its run on a state alone. `more` are the values of the names that it was compiled with.
    pub fn on_state(&self, state: &[Bytes], balance: Term, more: &[Term]) -> Run {
        let number = |(operand, _): &(Operand, usize)| match operand {
            Operand::Number(at) => Bytes::of_number(more.get(*at).copied().unwrap_or(balance)),
            _ => Bytes::constant(&[]),
        };
        self.execute(&Transaction::open(), 0.into(), state, self.fillings.iter().map(number).collect())
    }

    pub fn of_coin(&self, state: &[Bytes], balance: Term) -> Term {
        self.on_state(state, balance, &[]).accepts()
    }

    pub fn of_call(&self, tx: &Transaction, input: &Input, call: &Invocation) -> Evaluation {
        let uses = |wanted: &[Operand]| self.fillings.iter().any(|filling| wanted.contains(&filling.0));
        let taken = self.numbers.iter().position(|name| name == TAKEN).map(Operand::Number);
        let needs_successors = uses(&[Operand::After, Operand::Successors]) || uses(taken.as_slice());
        let successors = if needs_successors { successors(tx, input, call.run(), self.program) } else { Vec::new() };
        let sibling = uses(&[Operand::Sibling]).then(|| sibling(tx, input, call.run(), self.program));
        let kept: Term = successors.iter().map(|next| next.exists.choose(next.value, 0)).sum();
        let numbers: Vec<Term> = self
            .numbers
            .iter()
            .map(|name| if name == TAKEN { input.coin.value - kept } else { input.coin.value })
            .collect();
        let nothing = Bytes::constant(&[]);
        let operands = self.fillings.iter().map(|(operand, from)| match operand {
            Operand::Argument(_) => call.arguments[*from].clone(),
            Operand::Before => input.state()[*from].clone(),
            Operand::After => successors[0].state[*from].clone(),
            Operand::Successors => successors.iter().rev().fold(nothing.clone(), |later, next| {
                Bytes::either(next.exists, &Bytes::join([next.state[*from].clone(), later]), &nothing)
            }),
            Operand::Sibling => sibling.as_ref().map_or(nothing.clone(), |sibling| sibling.state[*from].clone()),
            Operand::Number(at) => Bytes::of_number(numbers[*at]),
        });
        let run = self.execute(tx, input.position, input.state(), operands.collect());
        let needed = successors
            .first()
            .filter(|_| uses(&[Operand::After]))
            .into_iter()
            .chain(&sibling)
            .map(|neighbour| neighbour.exists);
        Evaluation { holds: all(needed) & run.accepts(), run, input: input.position, successors, sibling, numbers }
    }

    /// Whether it holds on the real engine, of the call that `evaluation` describes in the last step of `plan`.
    pub fn on_engine(&self, plan: &Plan, built: &Built, evaluation: &Evaluation, model: &Model) -> Option<bool> {
        let (step, at) = (plan.steps.last()?, model.index(evaluation.input));
        let state_of =
            |lock: &Locked| if let Locked::Program { state, .. } = lock { Some(state.clone()) } else { None };
        let spent = |at: usize| state_of(plan.lock(step.inputs.get(at)?.origin)?);
        let present = |neighbour: &&Neighbour| model.holds(neighbour.exists);
        let next = evaluation
            .successors
            .iter()
            .filter(present)
            .map(|next| state_of(&step.outputs.get(model.index(next.position))?.lock));
        let (next, state) = (next.collect::<Option<Vec<_>>>()?, spent(at)?);
        let sibling =
            evaluation.sibling.as_ref().filter(present).and_then(|sibling| spent(model.index(sibling.position)));
        let operands = self.fillings.iter().map(|(operand, from)| match operand {
            Operand::Argument(_) => built.arguments[at].get(*from).cloned(),
            Operand::Before => Some(state[*from].clone()),
            Operand::After => Some(next.first()?[*from].clone()),
            Operand::Successors => Some(next.iter().flat_map(|next| next[*from].clone()).collect()),
            Operand::Sibling => Some(sibling.as_ref()?[*from].clone()),
            Operand::Number(at) => Some(encode_number(model.int(evaluation.numbers[*at]) as i64)),
        });
        let operands: Option<Vec<Value>> = operands.collect();
        Some(
            operands
                .is_some_and(|operands| EngineTrace::of_formula(built, at, &self.formula, &state, &operands).clean()),
        )
    }
}
