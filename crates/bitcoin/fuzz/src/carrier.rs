//! Gets a node's verdict on transactions and spends, by mining them. Valid ones share a block.

use std::cell::Cell;
use std::slice;

use fathomline_cases::{Case, ChainCase, Network, Step, Target};
use fathomline_probe::{Answers, Detail, Error, Failure, Observation, Outcome, Worker};
use fathomline_recipes::mining::{Minable, Miner};

/// It has a node of its own, so that the chain target's chain stays undisturbed.
#[derive(Default)]
pub struct Carrier {
    node: Option<Worker>,
    /// `None` until the node has a chain, and again when that is lost or used up.
    miner: Option<Miner>,
}

enum Stop {
    Failed(Failure),
    Error(Error),
}

type Numbered<'a> = (usize, &'a Minable);

impl Carrier {
    pub const TARGETS: [Target; 2] = [Target::Tx, Target::Script];

    /// One outcome for each case. It abstains from those that cannot be mined. `like` gives the command and the limits.
    pub fn run_all(&mut self, like: &Worker, cases: &[Case]) -> Result<Vec<Outcome>, Error> {
        let node = match &mut self.node {
            Some(node) => node,
            none => none.insert(Worker::start(like.spec(), &like.limits)?),
        };
        node.limits = like.limits.clone();
        let minable: Vec<_> = cases.iter().map(|case| Minable::of(case).filter(Minable::suits_any_block)).collect();
        let numbered: Vec<Numbered> =
            minable.iter().enumerate().filter_map(|(at, it)| Some((at, it.as_ref()?))).collect();
        let mut batch = Batch { node, miner: &mut self.miner, outcomes: vec![None; cases.len()] };
        batch.judge(&numbered)?;
        Ok(batch.outcomes.into_iter().map(|outcome| outcome.unwrap_or_else(|| answer(Answers::default()))).collect())
    }
}

fn answer(answers: Answers) -> Outcome {
    Ok(Observation { steps: vec![answers], features: Vec::new() })
}

struct Batch<'a> {
    node: &'a mut Worker,
    miner: &'a mut Option<Miner>,
    outcomes: Vec<Option<Outcome>>,
}

impl Batch<'_> {
    /// Tries the cases together, and halves a group until what goes wrong has one case to blame.
    fn judge(&mut self, cases: &[Numbered]) -> Result<(), Error> {
        let cases: Vec<Numbered> = cases.iter().copied().filter(|(at, _)| self.outcomes[*at].is_none()).collect();
        let all: Vec<&Minable> = cases.iter().map(|(_, case)| *case).collect();
        if cases.is_empty() || (self.node.limits.is_past_deadline() && self.outcomes.iter().any(Option::is_some)) {
            return Ok(());
        }
        self.miner.take_if(|miner| miner.room_for(&all) == 0);
        let room = self.miner.as_ref().unwrap_or(&Miner::default()).room_for(&all).max(1);
        if room < cases.len() {
            self.judge(&cases[..room])?;
            return self.judge(&cases[room..]);
        }
        let outcome = match self.mine(&cases) {
            Ok(None) => return Ok(()),
            Ok(Some(reason)) => answer(Answers::verdict(false, reason)),
            Err(Stop::Error(error)) => return Err(error),
            Err(Stop::Failed(failure)) => {
                *self.miner = None;
                Err(Failure { step: 0, ..failure })
            }
        };
        if let [(only, _)] = cases[..] {
            self.outcomes[only] = Some(outcome);
            return Ok(());
        }
        let (first, second) = cases.split_at(cases.len() / 2);
        self.judge(first).and_then(|()| self.judge(second))
    }

    /// Gives the reason, if any, for refusing a block that several cases may share.
    fn mine(&mut self, cases: &[Numbered]) -> Result<Option<Option<String>>, Stop> {
        let mut start = self.miner.is_none().then_some(Network::Regtest);
        let (miner, node, reason) = (self.miner.get_or_insert_default(), &mut *self.node, Cell::new(None));
        let kernel = node.spec().to_string();
        let submit = &mut |block: Vec<u8>| {
            let case = Case::Chain(ChainCase { start: start.take(), steps: vec![Step::Block(block.into())] });
            let outcome = node.run_all(slice::from_ref(&case), Detail::Brief).map_err(Stop::Error)?.remove(0);
            let answers = outcome.map_err(Stop::Failed)?.steps.pop().unwrap_or_default();
            let accepted = answers.accepted() == Some(true);
            reason.set(answers.reason);
            Ok(accepted)
        };
        let all: Vec<&Minable> = cases.iter().map(|(_, case)| *case).collect();
        if !miner.prepare(&all, submit)? {
            let reason = reason.take().unwrap_or("it gave no reason".into());
            return Err(Stop::Error(Error::PlainBlockRefused { kernel, reason }));
        } else if !miner.fund(&all, submit)? {
            return Ok(Some(reason.take()));
        }
        let (valid, invalid): (Vec<Numbered>, _) = cases.iter().partition(|(_, case)| case.valid);
        for (at, case) in invalid {
            self.outcomes[at] = Some(match miner.spend(&[case], submit) {
                Ok(accepted) => answer(Answers::verdict(accepted, reason.take())),
                Err(Stop::Failed(failure)) => {
                    self.outcomes[at] = Some(Err(Failure { step: 0, ..failure.clone() }));
                    return Err(Stop::Failed(failure));
                }
                Err(error) => return Err(error),
            });
        }
        if !valid.is_empty() && !miner.spend(&valid.iter().map(|(_, case)| *case).collect::<Vec<_>>(), submit)? {
            return Ok(Some(reason.take()));
        }
        valid.into_iter().for_each(|(at, _)| self.outcomes[at] = Some(answer(Answers::verdict(true, None))));
        Ok(None)
    }
}
