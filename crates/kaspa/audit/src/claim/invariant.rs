//! A claim about every state of one contract.

use std::sync::Arc;

use fathomline_evidence::Status;
use fathomline_semantics::Lock;
use fathomline_smt::{Term, any};

use super::{Condition, Verdict};
use crate::context::Context;
use crate::finding::{Attack, Kind};
use crate::trace::{Trace, Turn, Witness, World, instance};

/// The verdict on a fact about worlds that has no proof: a history that breaks it, or else undecided.
/// `breaks` says that the trace's last move leaves it false, and `is_false` judges a world.
pub(super) fn refute(
    context: &Context<'_>,
    says: &str,
    breaks: &dyn Fn(&Trace<'_>) -> Term,
    is_false: &dyn Fn(&World) -> bool,
) -> Result<Verdict, Option<String>> {
    let (system, genesis) = (context.system, &context.explored.worlds[0]);
    let (witness, _) = match is_false(genesis) {
        true => (Witness { world: genesis.clone(), from: 0 }, Vec::new()),
        false => context.reach(&Turn::attack(), breaks, &|_, witness, _| is_false(&witness.world).then(Vec::new))?,
    };
    let last = witness.world.calls().last().and_then(|calls| calls.first().copied());
    let (entry, title) = match last {
        Some(entry) => {
            (entry, format!("`{}` leads to a state that breaks the invariant \"{says}\"", system.label(entry)))
        }
        None => {
            (*system.entries().first().ok_or(None)?, format!("the state at genesis breaks the invariant \"{says}\""))
        }
    };
    Ok(Verdict::violated(Attack::new(Kind::ViolatedClaim, entry, title, Vec::new(), witness)))
}

pub(super) const NOT_INDUCTIVE: &str = "a call can break it from a state that was neither reached nor shown unreachable; a further invariant may settle it";

pub fn decide(context: &Context<'_>, program: usize, condition: &Arc<Condition>, says: &str) -> Verdict {
    if context.invariants.includes(condition) {
        return Verdict::of(Status::Proved, None);
    }
    let breaks = |trace: &Trace<'_>| {
        let outputs = trace.last().tx.outputs().into_iter().zip(&trace.last().kept);
        any(outputs.map(|(output, kept)| {
            *kept & output.lock.is_instance_of(program) & !condition.of_coin(output.lock.state(program), output.value)
        }))
    };
    let is_false = |world: &World| {
        let mut coins = world.coins.iter().filter(|coin| instance(coin).0 == program);
        context.search(world, |_, session| {
            coins.any(|coin| {
                let lock = Lock::known_instance(program, instance(coin).1);
                session.check(condition.of_coin(lock.state(program), coin.value.into())).is_unsat()
            })
        })
    };
    refute(context, says, &breaks, &is_false)
        .unwrap_or_else(|why| Verdict::undecided(why.unwrap_or(NOT_INDUCTIVE.into())))
}
