//! A call that is made again and again, so that its effect after many calls is a matter of multiplying.

use fathomline_ledger::{Lock, Origin};
use fathomline_smt::{Term, all};

use super::{Move, Number, Trace};

/// Everything about a transaction that a repeat must carry on, in one order for all transactions of a turn.
fn figures(made: &Move) -> (Vec<Term>, Vec<Term>) {
    let (mut steady, mut moving) = (vec![made.tx.input_count, made.tx.output_count], vec![made.tx.lock_time]);
    for input in made.tx.inputs() {
        steady.extend([input.position, input.sequence()]);
        moving.push(input.used.choose(input.coin.value, 0));
        for (taken, call) in input.invocations() {
            steady.push(taken.count());
            let numbers = call.arguments.iter().filter(|argument| argument.is_number() == Term::TRUE);
            moving.extend(numbers.map(|argument| taken.choose(argument.number(), 0)));
        }
    }
    for (output, kept) in made.tx.outputs().iter().zip(&made.kept) {
        steady.extend([kept.count(), output.authority]);
        moving.push(output.used.choose(output.value, 0));
    }
    (steady, moving)
}

impl Trace<'_> {
    /// The three moves from `first` on have one shape, and their numbers move by equal steps.
    pub fn is_regular(&self, first: usize) -> Term {
        let [a, b, c] = [0, 1, 2].map(|at| figures(&self.moves[first + at]));
        let steady = a.0.iter().zip(&b.0).zip(&c.0).map(|((a, b), c)| a.is(*b) & b.is(*c));
        all(steady.chain(a.1.iter().zip(&b.1).zip(&c.1).map(|((a, b), c)| (*b - *a).is(*c - *b))))
    }

    /// For each number of the move at `first`: it is the same in the next. One that drifts for no reason runs out.
    pub fn steadiness(&self, first: usize) -> Vec<Term> {
        let [a, b] = [0, 1].map(|at| figures(&self.moves[first + at]).1);
        a.into_iter().zip(b).map(|(a, b)| a.is(b)).collect()
    }

    /// Moves the start `count` repeats of the world's last transaction ahead. Gives the condition that the next move
    /// is one more such repeat, which shows that those between are possible too wherever the rules are linear.
    pub fn repeat_last(&mut self, count: Term) -> Option<impl Fn(&Trace<'_>) -> Term + use<>> {
        let (plan, last) = (&self.world.plan, self.world.plan.steps.len().checked_sub(1).filter(|&last| last > 0)?);
        let wait = plan.steps[last].daa_score - plan.steps[last - 1].daa_score;
        let mut changes: Vec<(Number, i128)> = Vec::new();
        let mut outflow = 0;
        for (holding, coin) in self.holdings.iter_mut().zip(&self.world.coins) {
            let Origin::Output { step, index } = coin.origin else { continue };
            let earlier = plan.steps[last - 1].outputs.get(index).filter(|_| step == last);
            let Some((Lock::Program { state: before, .. }, value)) = earlier.map(|output| (&output.lock, output.value))
            else {
                continue;
            };
            let now = super::instance(coin).1;
            for number in Number::all(self.system, holding.program).into_iter().filter(|_| before.len() == now.len()) {
                let change = i128::from(number.of(now)) - i128::from(number.of(before));
                *holding = holding.with(number, count * change + number.of(now));
                changes.push((number, change));
            }
            let change = i128::from(coin.value) - i128::from(value);
            (holding.coin.value, holding.coin.born) = (count * change + coin.value, count * wait + coin.daa_score);
            self.facts.push(holding.coin.value.ge(1));
            outflow -= change;
        }
        self.daa = self.daa + count * wait;
        Some(move |trace: &Trace<'_>| {
            let (made, nobody) = (&trace.moves[0], super::Actor::stranger(trace.system, trace.world));
            let total = |number: Number| {
                changes.iter().filter(|change| change.0 == number).map(|change| change.1).sum::<i128>()
            };
            let same = changes
                .iter()
                .map(|(number, _)| made.change(number.program, |state, _| number.term(state)).is(total(*number)));
            all(same) & made.wait.is(wait) & made.outflow(trace.system, &nobody).is(outflow)
        })
    }
}
