//! A party's exit value: the most that he can take alone from a state, now or by waiting.

use fathomline_contract::DAY;
use fathomline_smt::{Session, Term, all};

use super::{DUST, Search};
use crate::trace::{Actor, Token, Trace, Turn, World};

/// How long a party is taken to wait for his money.
pub const PATIENCE: i64 = 6 * 365 * DAY;
/// Exit values are found to one part in this.
pub const PRECISION: i128 = 50_000;

/// KAS, or a token.
pub type Unit<'a> = Option<&'a Token>;

/// What the actor gains in one unit, and the condition that he loses nothing in another.
fn gain(search: &Search<'_>, trace: &Trace<'_>, actor: &Actor, unit: Unit) -> (Term, Term) {
    let patience = if search.apart_from.is_some() { 1 } else { PATIENCE };
    let alone = trace.sent_by(actor)
        & trace.total(|made| made.wait).le(patience)
        & trace.costs_no_tokens(actor)
        & !trace.uses_stand_in();
    match unit {
        None => (trace.gain(actor), alone),
        // An item that is for sale, however cheaply, is not his yet.
        Some(token) => (
            trace.token_gain(token, actor),
            alone & trace.gain(actor).ge(if token.asset.amount.is_some() { -DUST } else { 0 }),
        ),
    }
}

impl Search<'_> {
    /// Runs `job` on traces of one call, then two, up to `depth`, until it gives something.
    pub(super) fn deepen<T>(
        &self,
        world: &World,
        depth: usize,
        mut job: impl FnMut(&Trace<'_>, &mut Session<'_>) -> Option<T>,
    ) -> Option<T> {
        self.context.search(world, |mut trace, session| {
            session.is_thorough = false;
            let others = |entry| self.system().entries().into_iter().filter(|other| *other != entry).collect();
            let turn = Turn { only: self.apart_from.map(others), ..Turn::default().laid_out() };
            (0..depth).find_map(|_| {
                session.assert(trace.step(&turn).valid);
                job(&trace, session)
            })
        })
    }

    /// Those of several parties, in up to `depth` calls. One that the solver could not settle counts as 0.
    pub(super) fn exit_values(&self, world: &World, keys: &[Vec<u8>], unit: Unit, depth: usize) -> Vec<i128> {
        let mut best = vec![0; keys.len()];
        self.deepen(world, depth, |trace, session| {
            for (key, best) in keys
                .iter()
                .zip(&mut best)
                .filter(|(_, best)| unit.is_some() || **best < world.funds() - world.funds() / 1_000)
            {
                let (gain, alone) = gain(self, trace, &Actor::of(self.system(), world, key), unit);
                session.assuming(alone, |session| {
                    if let Some(model) = session.check(gain.gt(*best + *best / PRECISION)).model() {
                        *best = session.maximise(model, gain, PRECISION).0.int(gain);
                    }
                });
            }
            None::<()>
        });
        best
    }

    /// Whether the solver shows that a party cannot get this much in up to `depth` calls.
    pub(super) fn cannot_get(&self, world: &World, key: &[u8], unit: Unit, amount: i128, depth: usize) -> bool {
        let may_get = |trace: &Trace<'_>, session: &mut Session<'_>| {
            let (gain, alone) = gain(self, trace, &Actor::of(self.system(), world, key), unit);
            (!session.check(alone & gain.ge(amount)).is_unsat()).then_some(())
        };
        amount > 0 && (world.coins.is_empty() || self.deepen(world, depth, may_get).is_none())
    }

    /// The least wait after which a party can take most of the funds in one call that meets `how`.
    pub(super) fn sweeps_after(
        &self,
        world: &World,
        key: &[u8],
        how: &dyn Fn(&Trace<'_>, &Actor) -> Term,
    ) -> Option<i128> {
        self.deepen(world, 1, |trace, session| {
            let (actor, coin) =
                (Actor::of(self.system(), world, key), world.coins.iter().map(|coin| coin.value).max()?);
            session.assert(all([
                trace.sent_by(&actor),
                trace.gain(&actor).ge(coin / 10 * 8),
                how(trace, &actor),
                !trace.last().has_void_lock(),
            ]));
            let model = session.check(Term::TRUE).model()?;
            Some(session.maximise(model, -trace.last().wait, 0).0.int(trace.last().wait))
        })
    }
}
