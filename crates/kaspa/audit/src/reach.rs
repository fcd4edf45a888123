//! Finds a history from genesis whose last call meets a goal: from the honest states, some calls further, and past
//! any number of repeats.

use fathomline_smt::{Model, Term, effort};

use crate::context::Context;
use crate::trace::{Outcome, Trace, Turn, Witness, World};

/// How many calls are searched before the last, and from how many states.
const LEADS: [(usize, usize); 4] = [(0, usize::MAX), (1, usize::MAX), (2, 6), (3, 2)];

/// The solver steps that one length of history gets. Past them the goal is left open, never ruled out.
const ALLOWANCE: u64 = 5_000_000;

/// The sentences that describe a witness, or `None` if the engine does not bear it out.
pub type Confirm<'a> = dyn Fn(&Trace<'_>, &Witness, &Model) -> Option<Vec<String>> + 'a;

impl Context<'_> {
    /// The error is why a question stayed open, if one did.
    pub fn reach(
        &self,
        last: &Turn,
        goal: &dyn Fn(&Trace<'_>) -> Term,
        confirm: &Confirm<'_>,
    ) -> Result<(Witness, Vec<String>), Option<String>> {
        let mut failure = None;
        let mut attempt = |world: &World, lead: usize| {
            self.search(world, |mut trace, session| {
                session.assert(trace.steps(lead, &Turn::attack().laid_out()) & trace.step(last).valid);
                match trace.solve(session, goal(&trace), &[trace.is_still(0)]) {
                    Outcome::Found(witness, model) => match confirm(&trace, &witness, &model) {
                        Some(details) => return Some((*witness, details)),
                        None => failure = Some("the engine does not bear out the solver's example".to_owned()),
                    },
                    Outcome::Unknown(why) => failure = Some(why),
                    Outcome::Impossible => {}
                }
                None
            })
        };
        for (lead, most) in LEADS {
            let worlds = self
                .explored
                .worlds
                .iter()
                .filter(|world| lead > 0 || last.entry.is_none_or(|entry| world.has(entry.program)));
            let limit = effort() + if lead == 0 { 4 * ALLOWANCE } else { ALLOWANCE };
            if let Some(found) = worlds
                .take(most)
                .take_while(|_| effort() < limit && !self.run.out_of_time())
                .find_map(|world| attempt(world, lead))
            {
                return Ok(found);
            }
            let far = (lead == 1 && !self.run.out_of_time()).then(|| self.explored.jump(self, last, goal)).flatten();
            if let Some(found) = far.and_then(|world| attempt(&world, 0)) {
                return Ok(found);
            }
        }
        Err(failure)
    }
}
