//! What the paths from an arbitrary state show: whose keys they need, which numbers limit a party, and which are conserved.

use std::collections::BTreeSet;

use super::counter::{self, Counter};
use crate::context::Context;
use crate::contract::{decode_number, name_says};
use crate::deployment::Deployment;
use crate::setup::{Companion, Setup};
use crate::solve::{Flow, Lin};
use crate::walk::{Coin, Gate, Id, Start, Walk};

const STEPS_EACH: u32 = 2_000;
const PATHS_EACH: usize = 24;
const COUNTABLE: &str = "amount units balance supply shares tokens points credits";

pub struct Survey {
    pub gates: Vec<Gate>,
    pub counters: Vec<Counter>,
    /// The fields whose sum over the instances of one covenant id the contract keeps.
    pub conserved: Vec<usize>,
    /// The entrypoints that can carry on a lone instance.
    pub continuing: BTreeSet<usize>,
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
        let mut paths: Vec<Walk<'_>> = Vec::new();
        for entry in 0..program.entries.len() {
            let kin = program.entries[entry].traits.reads_other_inputs.then(|| vec![Companion::Program(0, Id::Own)]);
            let known = paths.len();
            for companions in [vec![], vec![Companion::Wallet]].into_iter().chain(kin) {
                if companions == [Companion::Wallet] && paths.len() > known {
                    continue;
                }
                let (setup, most) = (
                    Setup { entry, start: Start::Advanced, id: Id::Own, companions, focus: 0, partner: None },
                    if numbers.is_empty() { 1 } else { PATHS_EACH },
                );
                let (effort, mut met) = (context.effort(STEPS_EACH), 0);
                let _ = Walk::honest(deployment).spend(&setup.members(), 0, &effort, &mut |walk| {
                    let shape = |walk: &Walk<'_>| {
                        (
                            walk.frame().route(),
                            walk.frame().seats.len(),
                            walk.frame().inputs.iter().map(|input| input.entry).collect::<Vec<_>>(),
                        )
                    };
                    if paths.iter().all(|old| shape(old) != shape(&walk)) {
                        paths.extend(walk.first(&effort, &Walk::close));
                    }
                    met += 1;
                    if met < most { Flow::Continue(()) } else { Flow::Break(()) }
                });
            }
        }
        let conserved: BTreeSet<usize> = paths
            .iter()
            .flat_map(|path| numbers.iter().copied().filter(|&field| conserves(path, field) == Some(true)))
            .collect();
        let lone =
            paths.iter().map(Walk::frame).filter(|frame| frame.instances() == 1 && frame.successors().next().is_some());
        let mut gates: Vec<Gate> = Vec::new();
        for gate in paths.iter().flat_map(|path| &path.frame().gates) {
            gates.extend((!gates.contains(gate)).then(|| gate.clone()));
        }
        Self {
            gates,
            continuing: lone.map(|frame| frame.entry()).collect(),
            counters: counter::find(&mut paths),
            conserved: conserved.into_iter().collect(),
        }
    }
}

/// Whether a path splits or merges the field's quantity.
fn conserves(path: &Walk<'_>, field: usize) -> Option<bool> {
    let (frame, program) = (path.frame(), path.deployment.subject());
    let (spent, made): (Vec<_>, Vec<_>) = (
        frame.inputs.iter().map(|input| &input.coin).filter(|coin| coin.state().is_some()).collect(),
        frame.successors().collect(),
    );
    let is_held = decode_number(&program.genesis()[field]) > 0;
    if made.is_empty() || made.len() + spent.len() < 3 || made.len() < 2 && !is_held {
        return None;
    }
    let mut walk = path.clone();
    let mut numbers = |coins: Vec<&std::rc::Rc<Coin>>| {
        coins.into_iter().map(|coin| number(&mut walk, coin, field)).collect::<Option<Vec<Lin>>>()
    };
    let (spent, made) = (numbers(spent)?, numbers(made)?);
    let ints = &mut walk.store.ints;
    spent.iter().chain(&made).try_for_each(|part| ints.at_least(part, 1)).ok()?;
    let growth = made.iter().sum::<Lin>() - spent.iter().sum::<Lin>();
    let by_rule = !ints.allows(|ints| ints.at_least(&growth, 1)) && ints.allows(|ints| ints.equal(&growth, 0));
    // Where the sum is checked wrongly on every path, only the field's name is left to go by.
    let by_name = is_held && name_says(&program.fields[field].name, COUNTABLE) && program.fields[field].rewritten;
    Some(by_rule || by_name)
}
