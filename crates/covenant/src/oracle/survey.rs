//! What the contract's numbers do, read off its paths from an arbitrary state: which limit a party, and which are conserved.

use std::collections::BTreeSet;

use super::counter::{self, Counter};
use crate::context::Context;
use crate::contract::{decode_number, name_says};
use crate::deployment::Deployment;
use crate::setup::{Companion, Setup};
use crate::solve::{Flow, Lin};
use crate::walk::{Coin, Id, Start, Walk};

const STEPS_EACH: u32 = 2_000;
const PATHS_EACH: usize = 24;
const COUNTABLE: &str = "amount units balance supply shares tokens points credits";

pub struct Survey {
    pub counters: Vec<Counter>,
    /// The fields whose sum over the instances of one covenant id the contract keeps.
    pub conserved: Vec<usize>,
}

/// The number in one field of an instance.
pub fn number(walk: &mut Walk<'_>, coin: &Coin, field: usize) -> Option<Lin> {
    let slot = &walk.deployment.subject().fields[field];
    walk.field_number(slot, &coin.state()?[field])
}

impl Survey {
    pub fn of(context: &Context<'_>, deployment: &Deployment) -> Self {
        let program = deployment.subject();
        let numbers: Vec<usize> = (0..program.fields.len()).filter(|&field| program.fields[field].is_int()).collect();
        let mut paths = Vec::new();
        for entry in (0..program.entries.len()).filter(|_| !numbers.is_empty()) {
            let kin = program.entries[entry].traits.reads_other_inputs.then(|| vec![Companion::Program(0, Id::Own)]);
            let known = paths.len();
            for companions in [vec![], vec![Companion::Wallet]].into_iter().chain(kin) {
                if companions == [Companion::Wallet] && paths.len() > known {
                    continue;
                }
                let (setup, most) = (Setup { entry, start: Start::Advanced, id: Id::Own, companions, focus: 0, partner: None }, paths.len() + PATHS_EACH);
                let _ = Walk::honest(deployment).transact(&setup.members(), 0, &context.effort(STEPS_EACH), &mut |walk| {
                    paths.push(walk);
                    if paths.len() < most { Flow::Continue(()) } else { Flow::Break(()) }
                });
            }
        }
        let conserved: BTreeSet<usize> = paths.iter().flat_map(|path| numbers.iter().copied().filter(|&field| conserves(path, field) == Some(true))).collect();
        Self { counters: counter::find(&mut paths), conserved: conserved.into_iter().collect() }
    }
}

/// Whether a path splits or merges the field's quantity.
fn conserves(path: &Walk<'_>, field: usize) -> Option<bool> {
    let (frame, program) = (path.frame(), path.deployment.subject());
    let (spent, made): (Vec<_>, Vec<_>) = (frame.inputs.iter().map(|input| &input.coin).filter(|coin| coin.state().is_some()).collect(), frame.successors().collect());
    let is_held = decode_number(&program.genesis()[field]) > 0;
    if made.is_empty() || made.len() + spent.len() < 3 || made.len() < 2 && !is_held {
        return None;
    }
    let mut walk = path.clone();
    let mut numbers = |coins: Vec<&std::rc::Rc<Coin>>| coins.into_iter().map(|coin| number(&mut walk, coin, field)).collect::<Option<Vec<Lin>>>();
    let (spent, made) = (numbers(spent)?, numbers(made)?);
    let ints = &mut walk.store.ints;
    spent.iter().chain(&made).try_for_each(|part| ints.at_least(part, 1)).ok()?;
    let growth = made.iter().sum::<Lin>() - spent.iter().sum::<Lin>();
    let by_rule = !ints.allows(|ints| ints.at_least(&growth, 1)) && ints.allows(|ints| ints.equal(&growth, 0));
    // Where the sum is checked wrongly on every path, only the field's name is left to go by.
    let by_name = is_held && name_says(&program.fields[field].name, COUNTABLE) && program.fields[field].rewritten;
    Some(by_rule || by_name)
}
