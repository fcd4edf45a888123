//! Among all the calls that a script accepts, one such as an honest user would make.

use std::rc::Rc;

use fathomline_contract::{Count, DAY, Element, KAS, Meaning, Slot};
use fathomline_semantics::{Bytes, Output};
use fathomline_smt::{Model, Session, Term, all, any};

use super::{Actor, Move, Trace, is_among, time_at, word};

/// Asserts the first option of each list that can hold, and gives a model of them all.
pub fn first_of(session: &mut Session<'_>, mut model: Model, lists: &[Vec<Term>]) -> Model {
    let firsts = all(lists.iter().filter_map(|options| options.first().copied()));
    let better = if session.is_met(&model, firsts) { None } else { Some(session.check(firsts).model()) };
    match (better, lists) {
        (Some(None), [options]) => first_of(session, model, &[options[1..].to_vec()]),
        (Some(None), _) => {
            let (early, late) = lists.split_at(lists.len() / 2);
            model = first_of(session, model, early);
            first_of(session, model, late)
        }
        (better, _) => {
            session.assert(firsts);
            better.flatten().unwrap_or(model)
        }
    }
}

impl Move {
    /// What makes it easy to mine and to read, in order of importance.
    pub fn niceties(&self) -> Vec<Term> {
        let (inputs, outputs) = (self.tx.inputs(), self.tx.outputs());
        // A covenant id makes an output's storage mass four times as much.
        let heavy = |least: i64| {
            all(outputs.iter().map(|output| {
                output.used.implies(output.value.ge(output.authority.lt(0).choose(least, least * 5 / 2)))
            }))
        };
        let plain = all(outputs.iter().zip(&self.kept).map(|(output, kept)| {
            (output.used & !*kept & !self.pins(output, |_| true)).implies(output.lock.is_key() & output.authority.lt(0))
        }));
        let lean = all(inputs
            .iter()
            .zip(&self.own)
            .filter(|(input, _)| input.call.is_some())
            .map(|(input, own)| !(input.used & *own)));
        let is_standard = all(inputs
            .iter()
            .filter(|input| input.call.is_none())
            .map(|input| input.used.implies(input.coin.lock.is_key())));
        let short = all(self
            .calls(|_, _, call| all(call.arguments.iter().map(|argument| argument.len().le(2_000))))
            .into_iter()
            .map(|(taken, short)| taken.implies(short)));
        vec![
            heavy(KAS / 5),
            heavy(KAS / 20),
            short,
            self.tx.payload.len().le(2_000),
            plain,
            lean,
            is_standard,
            !self.has_void_lock(),
        ]
    }
}

impl Move {
    /// It brings no more of the sender's own funds than it needs, and wastes none.
    pub fn economies(&self) -> Vec<Term> {
        let (inputs, outputs) = (self.tx.inputs(), self.tx.outputs());
        let brought: Term =
            inputs.iter().zip(&self.own).map(|(input, own)| (input.used & *own).choose(input.coin.value, 0)).sum();
        let is_free = |(output, kept): (&Rc<Output>, &Term)| {
            output.used & !*kept & !self.pins(output, |_| true) & !self.weighs(output)
        };
        let has_change = any(outputs.iter().zip(&self.kept).map(is_free));
        let is_unbound =
            all(outputs.iter().map(|output| (output.used & output.lock.is_key()).implies(output.authority.lt(0))));
        vec![is_unbound, self.tx.fee().le(KAS / 10), brought.le(KAS) | !has_change]
    }
}

impl Trace<'_> {
    fn numbers(&self, slot: &Slot, value: Term, at: usize, before: Option<&Bytes>, factors: &[Term]) -> Vec<Term> {
        let funds = self.world.funds().clamp(1_000 * i128::from(KAS), 1_000_000 * i128::from(KAS));
        let (now, kas) = (self.moves[at].tx.clock.daa, i128::from(KAS));
        // Odd sizes, so that sums and shares do not agree by chance.
        let amounts = [
            (funds / 19, funds / 9),
            (1_037 * kas, 2_000 * kas),
            (113 * kas, 200 * kas),
            (13 * kas, 20 * kas),
            (kas + kas / 7, 5 * kas),
            (kas / 3, kas),
        ];
        let counts = [(1_370, 200_000), (137, 1_000), (7, 50), (2, 5), (1, 1), (0, 0)];
        // A factor gets one value, which keeps the question linear.
        let within = |ranges: &[(i128, i128)]| {
            ranges
                .iter()
                .map(|&(least, most)| if factors.contains(&value) { value.is(least) } else { value.spans(least, most) })
                .collect::<Vec<_>>()
        };
        let usual = match slot.meaning {
            _ if slot.element == Element::Bool => vec![value.spans(0, 1)],
            // A time that may lie ahead is a deadline, and one that may not is the present.
            Meaning::Time if slot.element == Element::Temporal => vec![
                value.spans(time_at(now + DAY), time_at(now + 400 * DAY)),
                value.is(time_at(now) - 1),
                value.spans(time_at(now), time_at(now + DAY)),
                value.spans(1_000, 100 * 400 * DAY),
            ],
            Meaning::Time => vec![
                value.spans(now + DAY, now + 400 * DAY),
                value.is(now - 1),
                value.spans(DAY, 30 * DAY),
                value.spans(1, now),
            ],
            Meaning::Amount => within(&amounts),
            // Among several contracts, a position mostly names another's coin.
            Meaning::Position if self.system.members.len() > 1 => Vec::new(),
            Meaning::Position => vec![value.is(self.moves[at].main().position)],
            _ => [within(&counts), within(&amounts[2..])].concat(),
        };
        before.map(|before| value.is(before.number())).into_iter().chain(usual).chain([value.ge(1)]).collect()
    }

    /// Narrows `session` to an honest form of the move at `at`. New people get keys that are called after `person`.
    pub fn make_typical(&self, session: &mut Session<'_>, mut model: Model, at: usize, person: &str) -> Model {
        let (system, made) = (self.system, &self.moves[at]);
        let nobody = Actor::stranger(system, self.world);
        let (outflow, outputs, funds) =
            (made.outflow(system, &nobody), made.tx.outputs(), self.world.funds().max(1_000 * i128::from(KAS)));
        let is_demanded = all(outputs
            .iter()
            .zip(&made.kept)
            .map(|(output, kept)| kept.implies(made.pins(output, |_| true) | output.starts)));
        let keeps_id = all(outputs.iter().zip(&made.kept).map(|(output, kept)| kept.implies(output.continues())));
        let one_coin = made.calls(|_, _, _| ()).iter().map(|call| call.0.count()).sum::<Term>();
        let whole = made.continues();
        let waits = [1, DAY, 31 * DAY, 400 * DAY, 4_000 * DAY].map(|most| made.wait.spans(1, most + 2));
        let mut wishes: Vec<Vec<Term>> =
            [whole, is_demanded, keeps_id, outflow.ge(-4 * funds)].map(|wish| vec![wish]).into();
        let niceties = made.niceties();
        wishes.extend([
            vec![all(niceties[2..].iter().copied())],
            niceties[..2].to_vec(),
            (1..=3).map(|most| one_coin.le(most)).collect(),
            waits.into(),
        ]);
        model = first_of(session, model, &std::mem::take(&mut wishes));

        let mut texts: Vec<Vec<Term>> = Vec::new();
        let (mut people, factors) = (0, made.valid.factors().into_iter().collect::<Vec<_>>());
        let calls = made.calls(|entry, input, call| (entry, input.state().to_vec(), call.arguments.clone()));
        for (taken, (entry, state, arguments)) in
            calls.into_iter().filter(|call| model.holds(call.0)).collect::<Vec<_>>()
        {
            session.assert(taken);
            let mut has_amount = false;
            for (slot, argument) in system.program(entry.program).entries[entry.entry].arguments.iter().zip(arguments) {
                let (before, width) = (slot.mirrors.and_then(|field| state.get(field)), slot.element.width());
                if slot.count == Count::Any && !matches!(slot.meaning, Meaning::Template(..)) {
                    let lens = if width == 1 && slot.element != Element::Bool {
                        [4, 6, 8, 36, 32]
                    } else {
                        [2, 3, 1, 4, 8].map(|count| count * width)
                    };
                    model = first_of(session, model, &[lens.map(|len| argument.len().is(len)).into()]);
                }
                let elements = (model.index(argument.len()) / width.max(1)).min(8);
                let parts: Vec<Bytes> = if slot.count == Count::One {
                    vec![argument]
                } else {
                    (0..elements).map(|at| argument.slice(at * width, width)).collect()
                };
                let mut letters = Vec::new();
                for part in parts {
                    let before =
                        before.filter(|before| slot.count == Count::One || width == 1 && before.width() == Some(1));
                    if slot.element.is_number() {
                        let mut options = self.numbers(slot, part.number(), at, before, &factors);
                        // A second amount is often a fee, and is told from the first by being smaller.
                        if slot.meaning == Meaning::Amount
                            && before.is_none()
                            && slot.count == Count::One
                            && std::mem::replace(&mut has_amount, true)
                        {
                            options.rotate_left(1);
                        }
                        wishes.push(options);
                    } else if width == 32 {
                        people += 1;
                        let newcomer = part.word().is(word(&system.key(&format!(
                            "{person}{}",
                            if people > 1 { format!(".{people}") } else { String::new() }
                        ))));
                        wishes.push(vec![newcomer, !is_among(part.word(), &system.stranger_keys())]);
                    } else if width == 1
                        && slot.count == Count::Any
                        && slot.meaning == Meaning::Plain
                        && before.is_none()
                    {
                        letters.push(part.word().spans(i32::from(b'A'), i32::from(b'z')));
                    } else if width == 1 && (slot.count == Count::One || before.is_some()) {
                        wishes.push(
                            before.map(|before| part.equals(before)).into_iter().chain([part.word().is(0)]).collect(),
                        );
                    }
                }
                texts.push(letters.into_iter().take(1).collect());
            }
        }
        let kas = i128::from(KAS);
        let deposits = [(funds / 19, funds / 9), (113 * kas, 2_000 * kas), (kas, 100 * kas)]
            .map(|(least, most)| (-outflow).spans(least, most));
        let withdrawals = [kas, 100 * kas, funds / 10, funds / 2].map(|most| outflow.spans(0, most));
        let direction = |options: &[Term]| any(options.iter().copied());
        wishes.extend([
            vec![outflow.is(0), direction(&deposits), direction(&withdrawals)],
            [&deposits[..], &withdrawals].concat().into_iter().map(|size| size | outflow.is(0)).collect(),
        ]);
        let postage =
            all(outputs.iter().zip(&made.kept).skip(1).map(|(output, kept)| kept.implies(output.value.le(5 * kas))));
        let is_honest = all(outputs.iter().map(|output| !nobody.receives(output)));
        wishes.extend(
            [vec![is_honest], vec![postage]].into_iter().chain(texts.into_iter().filter(|text| !text.is_empty())),
        );
        wishes.push(vec![all(made.economies())]);
        first_of(session, model, &wishes)
    }
}
