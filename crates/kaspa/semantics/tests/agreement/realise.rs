//! Has the solver make up a call, and builds it.

use fathomline_ledger::{Chain, Origin, Plan};
use fathomline_semantics::{
    Bytes, Call, Clock, Coin, Lock, Opening, Realiser, Script, Transaction, Unknowns, exact, scope,
};
use fathomline_smt::{Session, Solver, Term, all};

use crate::case::{Case, KAS};

const OUTPUTS: usize = 3;

/// A call of the first program in any state, perhaps beside a plain coin. `None` if the solver finds none.
pub fn solved(chain: &Chain, entry: usize, openings: &[Opening], solver: &Solver) -> Option<Case> {
    scope(&chain.programs, openings, || {
        let (program, fresh) = (&chain.programs[0], &mut Unknowns::Fresh);
        let own = Coin::unknown(Lock::instance(0, Lock::unknown_state(program, fresh)), fresh);
        let plain = Coin::unknown(Lock::to_key(Bytes::constant(&chain.keys.even("payer").public(false)).word()), fresh);
        let call = Call::new(0, Script::new(program), &[entry], &|_| None);
        let coins = [own.clone(), plain.clone()];
        let new_id = Bytes::constant(&[0xee; 32]).word();
        let spends = vec![(Term::TRUE, own, Some(call)), (Term::flag(), plain, None)];
        let tx = Transaction::closed(spends, OUTPUTS, &[new_id], Clock::unknown());
        // Mass is no part of the formula, so these keep it low. A new id would have to be derived.
        let light = all(tx
            .outputs()
            .iter()
            .map(|output| output.value.ge(KAS / 2) & !output.starts & output.lock.script().len().le(40)));
        let inputs = tx.inputs();
        let arguments = inputs[0].invocations().flat_map(|(_, way)| &way.arguments);
        let short = all(arguments.chain([&tx.payload]).map(|bytes| bytes.len().le(4_000)));
        let apart = coins[0].transaction.is_not(coins[1].transaction);
        let model = Session::new(solver).check(light & short & apart & exact() & tx.accepted()).model()?;
        let (mut realiser, mut plan) = (Realiser::new(&model, &chain.keys, "key", &[&tx]), Plan::default());
        let step = realiser.step(&tx, |realiser, slot| {
            plan.coins.push(realiser.coin(&coins[slot], true));
            Origin::Coin(plan.coins.len() - 1)
        });
        (plan.steps, plan.derived) = (vec![step], realiser.derived());
        Some(Case { chain: chain.clone(), plan })
    })
}
