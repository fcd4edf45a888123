//! A closed transaction that has one of a few layouts. Each layout's scripts run on a view in which it is spelt out.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use fathomline_smt::{Range, Term, all, any};

use super::{Clock, Input, MOST_SOMPI, Output, Transaction};
use crate::layout::{Layout, Made};
use crate::{Call, Coin, Lock, Script, Unknowns, theory};

/// A layout, with the place in the list of coins of each input that it lists.
pub type Case<'a> = (&'a Layout, Vec<usize>);

fn either(chosen: &[Term], values: impl DoubleEndedIterator<Item = Term> + ExactSizeIterator) -> Term {
    let cases = chosen.iter().copied().zip(values).rev();
    cases.reduce(|(_, rest), (taken, value)| (taken, taken.choose(value, rest))).map_or(0.into(), |first| first.1)
}

impl Transaction {
    /// `spends` are the coins, each with whether it is spent and with its program. Those with none are plain.
    pub fn laid_out(
        spends: Vec<(Term, Coin, Option<usize>)>,
        cases: &[Case<'_>],
        scripts: &[Script],
        outputs: usize,
        new_ids: &[Term],
        clock: Clock,
    ) -> Self {
        theory::with(|theory| theory.future_ids.extend(new_ids));
        let outputs = cases.iter().map(|case| case.0.outputs.len()).fold(outputs, usize::max);
        let input_count = spends.iter().map(|spend| spend.0.count()).sum();
        let mut tx = Self::new(clock, input_count, Term::between(0, outputs as i128), None);
        tx.version = 1.into();
        let selector = Term::between(0, cases.len() as i128 - 1);
        let chosen: Vec<Term> = (0..cases.len()).map(|at| selector.is(at)).collect();
        let shared: Vec<(Term, Lock)> = (0..outputs)
            .map(|_| (Term::within(Range::new(1, MOST_SOMPI)), Lock::unknown(&mut Unknowns::Fresh)))
            .collect();
        let coins =
            spends.iter().map(|spend| Input::new(0.into(), spend.0, spend.1.clone(), None, &mut Unknowns::Fresh));
        let coins: Vec<Input> = coins.collect();
        let plain: Vec<usize> = (0..spends.len()).filter(|slot| spends[*slot].2.is_none()).collect();
        let views = cases.iter().zip(&chosen).map(|((layout, slots), chosen)| {
            let order = slots.iter().chain(plain.iter().filter(|slot| !slots.contains(slot)));
            let order: Vec<usize> = order.copied().collect();
            let view = tx.view(layout, &order.iter().map(|slot| &coins[*slot]).collect::<Vec<_>>(), scripts);
            view.lay_outputs(layout, &shared, new_ids);
            for input in view.inputs() {
                input.call.iter().for_each(|call| call.execute(&view, input.position, input.state()));
            }
            view.measure_heads();
            let is_listed = |slot: usize| match order.iter().position(|own| *own == slot) {
                Some(at) if at >= slots.len() => coins[slot].used.implies(view.inputs()[at.max(1) - 1].used),
                place => coins[slot].used.iff(place.is_some().into()),
            };
            let fits = all((0..coins.len()).map(is_listed)) & tx.output_count.ge(layout.outputs.len());
            tx.state(chosen.implies(fits & all(view.facts.take())));
            (view, order)
        });
        let views: Vec<(Self, Vec<usize>)> = views.collect();
        tx.state(any(chosen.iter().copied()));
        for (slot, (coin, (.., program))) in coins.into_iter().zip(&spends).enumerate() {
            let places = views
                .iter()
                .map(|(view, order)| Some(view.inputs()[order.iter().position(|own| *own == slot)?].clone()));
            let places: Vec<Option<Rc<Input>>> = places.collect();
            let past_the_end = Term::from(spends.len() + slot);
            let position =
                either(&chosen, places.iter().map(|input| input.as_ref().map_or(past_the_end, |input| input.position)));
            let calls = places
                .iter()
                .zip(&chosen)
                .filter_map(|(input, chosen)| Some((*chosen, input.as_ref()?.call.as_ref()?)));
            let call = program.map(|program| Call::any_of(program, scripts[program].clone(), calls));
            coin.age.axiom(coin.is_ripe(clock));
            tx.state(coin.exists(clock));
            tx.inputs.borrow_mut().push(Rc::new(Input { position, call, ..coin }));
        }
        tx.bind_lock_time();
        for (at, (value, lock)) in shared.iter().enumerate() {
            let each: Vec<Rc<Output>> = views.iter().map(|view| view.0.outputs()[at].clone()).collect();
            let merged = |field: fn(&Output) -> Term| either(&chosen, each.iter().map(|output| field(output)));
            tx.outputs.borrow_mut().push(Rc::new(Output {
                position: at.into(),
                used: merged(|output| output.used),
                value: *value,
                lock: lock.with_kind(merged(|output| output.lock.kind)),
                authority: merged(|output| output.authority),
                id: merged(|output| output.id),
                starts: merged(|output| output.starts),
            }));
        }
        tx
    }

    /// It with these inputs, in this order, and no outputs yet.
    fn view(&self, layout: &Layout, coins: &[&Input], scripts: &[Script]) -> Self {
        let input = |(at, coin): (usize, &&Input)| {
            let spend = layout.inputs.get(at).and_then(Option::as_ref);
            let call = spend.map(|spend| Call::laid_out(spend, scripts[spend.program].clone()));
            Rc::new(Input {
                position: at.into(),
                used: coin.used | (at < layout.inputs.len()).into(),
                coin: coin.coin.clone(),
                head: call.as_ref().map_or_else(super::closed::signed_head, Call::head),
                call,
                signature_script: OnceCell::new(),
                unread: OnceCell::new(),
                is_seen: true.into(),
                ..**coin
            })
        };
        let inputs: Vec<Rc<Input>> = coins.iter().enumerate().map(input).collect();
        Self {
            payload: self.payload.clone(),
            input_count: inputs.iter().map(|input| input.used.count()).sum(),
            inputs: inputs.into(),
            outputs: RefCell::default(),
            facts: RefCell::default(),
            open: None,
            ..*self
        }
    }

    fn lay_outputs(&self, layout: &Layout, shared: &[(Term, Lock)], new_ids: &[Term]) {
        for (at, (value, lock)) in shared.iter().enumerate() {
            let made = layout.outputs.get(at).copied().unwrap_or(Made::PLAIN);
            let inherited = made.authority.map(|input| self.inputs()[input].coin.id);
            let id = made.starts.map_or(inherited, |group| Some(new_ids.get(group).copied().unwrap_or(0.into())));
            self.state(all(id.map(|id| id.is_not(0))));
            self.outputs.borrow_mut().push(Rc::new(Output {
                position: at.into(),
                used: self.output_count.gt(at) | (at < layout.outputs.len()).into(),
                value: *value,
                lock: lock.with_kind(made.kind.into()),
                authority: made.authority.map_or((-1).into(), Term::from),
                id: id.unwrap_or(0.into()),
                starts: made.starts.is_some().into(),
            }));
        }
    }
}
