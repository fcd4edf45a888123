//! A payment that an entrypoint demands is not hollow: where it checks whom an output pays, it checks how much.

use fathomline_contract::KAS;
use fathomline_smt::any;

use super::escape::{free_exit, show};
use super::{DUST, Search, large};
use crate::explore::Edge;
use crate::finding::Kind;
use crate::trace::{Actor, Turn};

pub fn search(search: &mut Search<'_>) {
    let (context, system) = (search.context, search.context.system);
    for &entry in context.entries.iter().filter(|entry| system.program(entry.program).weighs_outputs(entry.entry)) {
        let is_signed =
            |edge: &&Edge| !edge.signers.is_empty() && !edge.signers.iter().any(|key| system.trusted.contains(key));
        let mut edges = context.explored.edges.iter().filter(|edge| edge.entry == entry).filter(is_signed);
        [edges.next(), edges.next_back()].into_iter().flatten().for_each(|edge| attack(search, edge));
    }
}

fn attack(search: &mut Search<'_>, edge: &Edge) {
    let (world, key) = (&search.context.explored.worlds[edge.from], edge.signers.concat());
    search.context.search(world, |mut trace, session| {
        let (valid, actor) = (trace.step(&Turn::of(edge.entry).laid_out()).valid, Actor::of(trace.system, world, &key));
        let (made, wait) = (trace.last(), i128::from(edge.after.daa - world.daa));
        let is_hollow = any(made.tx.outputs().iter().map(|output| {
            let is_anothers = output.used & output.lock.is_key() & actor.is_anothers(output.lock.word);
            is_anothers & made.pins(output, |pin| pin.is_fixed) & !made.weighs(output) & output.value.le(DUST)
        }));
        let gains = trace.gain(&actor).ge(large(world).min(KAS.into())) & trace.costs_no_tokens(&actor);
        let goal = valid
            & is_hollow
            & gains
            & trace.sent_by(&actor)
            & made.wait.le(wait)
            & search.is_news(&trace, &[Kind::Escape]);
        let Some((_, goal)) = search.ask(Kind::Escape, &trace, session, goal) else { return };
        if free_exit(search, world, &key, Some(edge.entry)).is_none_or(|exit| exit > wait) {
            let how = "The entrypoint checks whom an output pays, but not how much.";
            show(search, &trace, session, &actor, goal, &key, how);
        }
    });
}
