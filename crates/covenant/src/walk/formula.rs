//! Evaluates a configuration's formula on the transaction in the making.

use std::rc::Rc;

use super::machine::{Item, Purpose, Run};
use super::{Member, Walk};
use crate::contract::{Count, Formula, Operand};
use crate::solve::{Bytes, Condition, Effort, Flow, Progress, Solved, Stop, explore};

impl<'a> Walk<'a> {
    /// Every path through `formula` for the input in focus, with its truth. An abort, as when it names a successor
    /// that is not there, counts as false; those paths are followed only if `may_abort`.
    pub fn evaluate<T>(
        self,
        formula: &'a Formula,
        may_abort: bool,
        effort: &Effort,
        found: &mut dyn FnMut(Self, Condition) -> Flow<T>,
    ) -> Flow<T> {
        let state = self.frame().inputs[self.frame().focus].coin.state().cloned().unwrap_or_default();
        self.evaluate_on(formula, &state, may_abort, effort, found)
    }

    /// Every path through the scripts of `members`, past the checks that must fail, once `formula` is taken to be false.
    pub fn spend_against<T>(
        mut self,
        formula: &'a Formula,
        members: &[Member],
        focus: usize,
        effort: &Effort,
        found: &mut dyn FnMut(Self) -> Flow<T>,
    ) -> Flow<T> {
        let aim = self.aim.clone();
        self.begin(members, focus);
        self.evaluate(formula, false, effort, &mut |walk, truth| {
            walk.each(effort, &|walk| walk.store.assume(&truth, false), &mut |walk| {
                explore(walk.aimed(aim.clone()), effort, &Self::advance, found)
            })
        })
    }

    /// The same as `evaluate`, with the contract's fields taken from `state`.
    pub fn evaluate_on<T>(
        mut self,
        formula: &'a Formula,
        state: &Rc<[Bytes]>,
        may_abort: bool,
        effort: &Effort,
        found: &mut dyn FnMut(Self, Condition) -> Flow<T>,
    ) -> Flow<T> {
        self.run = None;
        // The formula is no check of the contract's, so no aim applies to it.
        self.aim = None;
        let advance = |walk: &mut Self| {
            let progress = match walk.run {
                None => walk.start_formula(formula, state, may_abort).map(|()| Progress::Paused),
                Some(_) => walk.advance(),
            };
            match progress {
                Err(Stop::Aborted) if may_abort => {
                    walk.run = None;
                    Ok(Progress::Done)
                }
                other => other,
            }
        };
        explore(self, effort, &advance, &mut |mut walk| {
            let truth = walk.run.take().and_then(|run| run.result).unwrap_or(Condition::Known(false));
            found(walk, truth)
        })
    }

    fn start_formula(&mut self, formula: &'a Formula, state: &[Bytes], may_abort: bool) -> Solved {
        let (input, entry) = (self.frame().focus, &formula.program.entries[0]);
        let mut stack = Vec::new();
        for (name, operand) in &formula.operands {
            let states = match operand {
                Operand::Argument(argument) => {
                    let (program, called, arguments) = self.call(input)?.ok_or(Stop::Impossible)?;
                    let slots = program.entries[called].arguments.iter().zip(arguments.iter());
                    stack.extend(slots.filter(|(slot, _)| slot.root() == argument).map(|(_, value)| value.clone()));
                    continue;
                }
                Operand::Before => vec![state.into()],
                Operand::After | Operand::Successors => self.successor_states()?,
                Operand::Sibling => {
                    let others = self.frame().inputs.iter().enumerate().filter(|(other, _)| *other != input);
                    others.filter_map(|(_, other)| other.coin.state().cloned()).collect()
                }
            };
            for (field, slot) in entry.arguments.iter().filter(|slot| slot.root() == name).enumerate() {
                stack.push(match (operand, slot.count) {
                    (Operand::Successors, Count::Any) => Bytes::join(states.iter().map(|state| &state[field])),
                    _ => states.first().ok_or(Stop::Aborted)?[field].clone(),
                });
            }
        }
        self.run = Some(Run {
            program: &formula.program,
            input,
            at: entry.ops.start,
            end: entry.ops.end,
            stack: stack.into_iter().chain(state.iter().cloned()).map(Item::Bytes).collect(),
            purpose: Purpose::Formula { may_abort },
            result: None,
        });
        Ok(())
    }

    /// The states of the outputs that scripts have made instances, in the order of the outputs.
    fn successor_states(&mut self) -> Solved<Vec<Rc<[Bytes]>>> {
        let mut successors: Vec<(crate::solve::Lin, Rc<[Bytes]>)> = Vec::new();
        for seat in self.frame().seats.clone() {
            let Some((0, state)) = self.instance(&seat.script) else { continue };
            let mut place = 0;
            while place < successors.len() && self.store.decide_at_least(&(&seat.index - &successors[place].0))? {
                place += 1;
            }
            successors.insert(place, (seat.index, state));
        }
        Ok(successors.into_iter().map(|(_, state)| state).collect())
    }
}
