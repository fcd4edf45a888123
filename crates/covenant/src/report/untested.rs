//! What an audit did not test.

use super::list;
use crate::context::Context;
use crate::contract::Role;
use crate::describe::kas;
use crate::examine::Examination;
use crate::oracle::{DEEPEST, LONGEST_TRAIL, Remark};
use crate::setup::{MOST_KIN, MOST_WALLETS};
use crate::walk::MOST_OUTPUTS;
use crate::world::{LONGEST_STORY, MOST_REPEATS};

pub fn untested(context: &Context<'_>, examination: &Examination) -> Vec<String> {
    let (program, deployment) = (context.program(), &context.deployment);
    let entries = |keep: &dyn Fn(usize) -> bool| {
        list(
            (0..program.entries.len())
                .filter(|&entry| keep(entry))
                .map(|entry| format!("`{}`", program.entries[entry].name)),
        )
    };
    let stand_ins = deployment
        .programs
        .iter()
        .filter(|program| program.role == Role::StandIn)
        .map(|program| format!("`{}`", program.name));
    let uncovered =
        examination.graded.iter().filter(|graded| graded.refusal.is_none()).map(|graded| graded.check.id.clone());
    let listed = [
        ("Checks with no executed refusal", list(uncovered), ""),
        (
            "Histories that lead to",
            entries(&|entry| !examination.worlds.reached.contains(&entry)),
            ": none was found, so attacks there are notes at most",
        ),
        (
            "Attacks through",
            entries(&|entry| !examination.haul.remarks.contains(&Remark::Open { entry })),
            ": no party could make the call alone",
        ),
        (
            "Some attack paths through",
            entries(&|entry| examination.haul.remarks.contains(&Remark::Cut { entry })),
            ": there are more than the search follows",
        ),
        (
            "Claims on some paths through",
            entries(&|entry| examination.claims_cut.contains(&entry)),
            ": there are more than the search follows",
        ),
        ("The real contracts behind", list(stand_ins), ": stand-ins that accept every spend took their place"),
    ];
    let listed = listed
        .into_iter()
        .filter(|(_, items, _)| !items.is_empty())
        .map(|(lead, items, why)| format!("{lead}{} {items}{why}", if why.is_empty() { ":" } else { "" }));
    let always = [
        format!(
            "Attacks of more than {DEEPEST} calls ({LONGEST_TRAIL} against a counter), or after more than {LONGEST_STORY} honest calls ({MOST_REPEATS} of one kind)"
        ),
        format!(
            "Attacks with more than 3 inputs; any call with more than {MOST_KIN} instances, {MOST_WALLETS} plain coins or {MOST_OUTPUTS} outputs"
        ),
        "Attacks by several key holders together, or with a real coin of another covenant id".to_owned(),
        format!(
            "Parameters other than those listed; losses that a cap explains, here below {} of a balance of {}",
            kas(deployment.large(deployment.balance)),
            kas(deployment.balance)
        ),
        "Signature hash types other than ALL, and numbers beyond 2^59".to_owned(),
    ];
    listed.chain(always).collect()
}
