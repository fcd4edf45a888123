//! The layouts that histories of several calls are searched in: those of honest calls, and one for each way in which
//! an entrypoint lets its caller depart from them.

use fathomline_contract::{Count, Meaning};
use fathomline_semantics::Layout;
use fathomline_smt::{Session, Term, all, any};

use super::Exploration;
use crate::context::Bench;
use crate::system::EntryId;
use crate::trace::{Move, Trace, Turn, World};
use crate::workers;

pub(super) fn of_last(bench: &Bench<'_>, world: &World) -> Option<Layout> {
    Some(Layout::of(&world.plan, world.plan.steps.last()?, bench.system.programs()))
}

/// An output that stays in the system although no script demands it.
fn has_stray(made: &Move) -> Term {
    any(made.tx.outputs().iter().zip(&made.kept).map(|(output, kept)| *kept & !made.pins(output, |_| true)))
}

/// The plainest layout of a call that meets `goal`.
fn plainest(bench: &Bench<'_>, trace: &Trace<'_>, session: &mut Session<'_>, goal: Term) -> Option<Layout> {
    let made = trace.last();
    let calls: Term =
        made.tx.inputs().iter().filter(|input| input.call.is_some()).map(|input| input.used.count()).sum();
    let outputs = made.tx.outputs();
    let is_bare =
        all(outputs.iter().zip(&made.kept).map(|(output, kept)| *kept | !output.starts & !output.lock.is_instance()));
    let wishes = [calls.le(3), calls.le(2), calls.le(1), !has_stray(made), is_bare, made.main().position.is(0)];
    of_last(bench, &trace.solve(session, goal, &wishes).found()?.0.world)
}

/// `None` if a call of `entry` meets `goal` in no state, reachable or not. Otherwise a layout, if one can be built.
pub(super) fn anywhere(bench: &Bench<'_>, entry: EntryId, goal: &dyn Fn(&Trace<'_>) -> Term) -> Option<Option<Layout>> {
    bench.search_anywhere(|mut trace, session| {
        let valid = trace.fixed_fields_stay() & trace.step(&Turn::of(entry)).valid;
        session.is_thorough = false;
        (!session.check_roughly(valid & goal(&trace)).is_unsat())
            .then(|| plainest(bench, &trace, session, valid & goal(&trace)))
    })
}

/// The ways in which only an attacker's call differs from an honest one, `usual`, and which can matter to a later call.
fn tricks(trace: &Trace<'_>, entry: EntryId, usual: &World) -> Vec<Term> {
    let (system, made, main) = (trace.system, trace.last(), trace.last().main());
    let (inputs, run) = (made.tx.inputs(), made.main_run());
    let is_seen = |position: Term| {
        any(run.inputs_seen.iter().map(|(at, reached)| *reached & at.is(position) & (*at != main.position).into()))
    };
    let own =
        |is_script: bool| inputs.iter().zip(&made.own).filter(move |(input, _)| input.call.is_some() == is_script);
    let mut ways =
        vec![any(own(false).map(|(input, _)| input.used & input.position.lt(main.position) & is_seen(input.position)))];
    ways.extend(own(true).map(|(input, own)| input.used & *own & is_seen(input.position)));
    for program in (0..system.members.len()).filter(|_| system.frame.ids_matter) {
        let outputs = made.tx.outputs().into_iter().zip(made.strays());
        let is_kin =
            |id: Term| any(trace.holdings.iter().filter(|old| old.program == program).map(|old| old.coin.id.is(id)));
        ways.push(any(outputs.map(|(output, stray)| stray & output.lock.is_instance_of(program) & is_kin(output.id))));
    }
    let called = usual.calls().pop().unwrap_or_default();
    // A token may move because its owner is spent beside it. Other coins could as well be spent one after the other.
    for asset in system.assets.iter().filter(|_| system.asset(entry.program).is_none()) {
        let calls = made.calls(|entry, _, _| entry.program).into_iter().filter(|call| call.1 == asset.program);
        ways.push(
            calls
                .map(|call| call.0.count())
                .sum::<Term>()
                .gt(called.iter().filter(|own| own.program == asset.program).count()),
        );
    }
    ways
}

/// The ways in which anyone's call may differ from `usual`: it starts another contract, ends the coin, or has arrays of other lengths.
fn variations(trace: &Trace<'_>, entry: EntryId, usual: &World) -> Vec<Term> {
    let (system, made, main, step) = (trace.system, trace.last(), trace.last().main(), usual.plan.steps.last());
    let slots = &system.program(entry.program).entries[entry.entry].arguments;
    let given = step.and_then(|step| {
        step.inputs.iter().find(|input| input.entry == entry.entry && input.arguments.len() == slots.len())
    });
    let (mut shorter, mut longer) = (Vec::new(), Vec::new());
    for (_, call) in main.invocations() {
        for ((slot, argument), given) in
            slots.iter().zip(&call.arguments).zip(given.iter().flat_map(|input| &input.arguments))
        {
            if slot.count == Count::Any && !matches!(slot.meaning, Meaning::Template(..)) {
                shorter.push(argument.len().lt(given.bytes.len()));
                longer.push(argument.len().spans(given.bytes.len() + 1, given.bytes.len() + 2 * slot.element.width()));
            }
        }
    }
    let binds = any(made
        .tx
        .outputs()
        .iter()
        .zip(&made.kept)
        .map(|(output, kept)| *kept & output.starts & !output.lock.is_instance_of(entry.program)));
    vec![binds, !any(made.kept.iter().copied()) & (!usual.coins.is_empty()).into(), any(shorter), any(longer)]
}

impl Exploration {
    pub(super) fn learn(&mut self, layout: Option<Layout>) {
        let new = layout.filter(|layout| !self.layouts.usual.contains(layout));
        self.layouts.usual.extend(new);
    }

    pub(super) fn find_odd_layouts(&mut self, bench: &Bench<'_>, entries: &[EntryId]) {
        let odd = |entry: &EntryId| {
            let richest = self.edges.iter().filter(|edge| edge.entry == *entry).rev();
            let edge = richest.max_by_key(|edge| self.worlds[edge.from].coins.len())?;
            bench.search(&self.worlds[edge.from], |mut trace, session| {
                session.is_thorough = false;
                session.assert(trace.step(&Turn::of(*entry).forging()).valid);
                let ways = [variations, tricks].map(|ways| ways(&trace, *entry, &edge.after).into_iter());
                Some(ways.map(|ways| ways.filter_map(|way| plainest(bench, &trace, session, way)).collect::<Vec<_>>()))
            })
        };
        let (varied, tricky): (Vec<_>, Vec<_>) = workers::each(bench.run.jobs, entries, odd)
            .into_iter()
            .flatten()
            .map(|[varied, tricky]| (varied, tricky))
            .unzip();
        varied.into_iter().flatten().for_each(|layout| self.learn(Some(layout)));
        for layout in tricky.into_iter().flatten() {
            self.layouts.tricky.extend(
                (!self.layouts.usual.contains(&layout) && !self.layouts.tricky.contains(&layout)).then_some(layout),
            );
        }
    }
}
