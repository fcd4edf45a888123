//! A second deployment of the same contract, with the same history.

use super::{Origin, Plan, Step};
use crate::deployment::Deployment;

impl Plan {
    /// This plan beside a twin, under another covenant id, that has taken the first `shared` steps too.
    /// The function gives a coin's place in the new plan, and its twin's.
    pub fn with_twin(&self, deployment: &Deployment, shared: usize) -> (Plan, impl Fn(Origin) -> [Origin; 2] + use<>) {
        let coins = self.coins.len();
        let places = move |origin| match origin {
            Origin::Coin(coin) => [coin, coins + coin].map(Origin::Coin),
            Origin::Output { step, index } => {
                [0, 1].map(|side| Origin::Output { step: step + step.min(shared) + side, index })
            }
        };
        let mut plan = Plan { coins: [&self.coins[..], &self.coins].concat(), steps: Vec::new() };
        for coin in plan.coins[coins..].iter_mut().filter(|coin| coin.covenant_id == *deployment.covenant_id) {
            coin.covenant_id = deployment.keys.noise("twin", 32);
        }
        for (index, step) in self.steps.iter().enumerate() {
            for side in 0..if index < shared { 2 } else { 1 } {
                let mut copy: Step = step.clone();
                copy.inputs.iter_mut().for_each(|input| input.origin = places(input.origin)[side]);
                plan.steps.push(copy);
            }
        }
        (plan, places)
    }
}
