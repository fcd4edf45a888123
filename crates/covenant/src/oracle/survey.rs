//! What the paths from an arbitrary state show: whose keys they need, which numbers limit a party, and which are conserved.

use std::collections::BTreeSet;

use super::counter::{self, Counter};
use super::quantity::{self, Quantity};
use crate::context::Context;

use crate::deployment::Deployment;
use crate::setup::{Companion, Setup};
use crate::solve::{Flow, Lin};
use crate::walk::{Coin, Gate, Id, Start, Walk};

const STEPS_EACH: u32 = 2_000;
const PATHS_EACH: usize = 24;

#[derive(Clone, Default)]
pub struct Survey {
    pub gates: Vec<Gate>,
    pub counters: Vec<Counter>,
    pub conserved: Vec<Quantity>,
    /// The entrypoints that can leave an instance.
    pub continuing: BTreeSet<usize>,
}

/// The number in one field of an instance.
pub fn number(walk: &mut Walk<'_>, coin: &Coin, field: usize) -> Option<Lin> {
    let slot = &walk.deployment.subject().fields[field];
    walk.field_number(slot, &coin.state()?[field])
}

impl Survey {
    pub fn of(context: &Context<'_>, deployment: &Deployment) -> Self {
        Self::of_entries(context, deployment, (0..deployment.subject().entries.len()).collect())
    }

    /// The survey of a mutant, from its changed entrypoint and one that shows each counter and quantity.
    pub fn after_change(&self, context: &Context<'_>, mutant: &Deployment, entry: usize) -> Self {
        let telling = self
            .counters
            .iter()
            .filter_map(|counter| counter.entries.first())
            .chain(self.conserved.iter().map(|quantity| &quantity.shown_by));
        let mut survey = Self::of_entries(context, mutant, telling.copied().chain([entry]).collect());
        survey.gates.extend(self.gates.iter().filter(|gate| gate.entry != entry).cloned());
        survey
    }

    fn of_entries(context: &Context<'_>, deployment: &Deployment, entries: BTreeSet<usize>) -> Self {
        let program = deployment.subject();
        let numbers: Vec<usize> = (0..program.fields.len()).filter(|&field| program.fields[field].is_int()).collect();
        let mut paths: Vec<Walk<'_>> = Vec::new();
        for entry in entries {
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
        let conserved = quantity::find(&paths, &numbers);
        let carrying = paths.iter().map(Walk::frame).filter(|frame| frame.successors().next().is_some());
        let mut gates: Vec<Gate> = Vec::new();
        for gate in paths.iter().flat_map(|path| &path.frame().gates) {
            gates.extend((!gates.contains(gate)).then(|| gate.clone()));
        }
        Self {
            gates,
            continuing: carrying.map(|frame| frame.entry()).collect(),
            counters: counter::find(&mut paths),
            conserved,
        }
    }
}
