//! What a report rests on, and where its searches end.

use fathomline_contract::Role;
use fathomline_evidence::form::words::{counted, grouped};

use crate::describe::{self, kas, list};
use crate::examine::Examination;
use crate::proof::OpenCall;
use crate::system::{AMPLE_BALANCE, System};

const ALWAYS_ASSUMED: [&str; 5] = [
    "Hashes have no collisions and no cycles, and nobody finds a preimage that he has not been shown.",
    "A signature is by one key and of one message, and whoever signs a transaction consents to all of it.",
    "A coin of the system is one of genesis, an output that one of its scripts demands, or, where scripts believe covenant ids, any coin under one of its ids.",
    "The numbers in a state are encoded as the compiler's own code writes them, with no negative zero.",
    "A call has the arguments that its entrypoint declares, each of a size that the compiler's own check accepts.",
];

pub fn step_bounds(system: &System<'_>) -> String {
    let frame = &system.frame;
    let most = frame.spends.iter().max().copied().unwrap_or(1);
    format!(
        "in transactions with up to {} of each contract, {} and {}",
        counted(most, "coin"),
        counted(frame.plain_inputs, "other input"),
        counted(frame.outputs, "output")
    )
}

pub fn search_bounds(system: &System<'_>, worlds: usize) -> String {
    format!(
        "from {}, for up to 3 calls or rounds of calls by one party, {}",
        counted(worlds, "honest state"),
        step_bounds(system)
    )
}

pub fn assumptions(system: &System<'_>, stated: &[String]) -> Vec<String> {
    let ranges = system.ranged.iter().map(|ranged| {
        let name =
            system.qualified(ranged.member, &system.members[ranged.member].parameters[ranged.parameter].slot.name);
        format!("`{name}` is any number from {} to {}.", grouped(ranged.range.0), grouped(ranged.range.1))
    });
    let least = system.genesis.iter().map(|coin| coin.value).max().unwrap_or(0).min(AMPLE_BALANCE as u64);
    let start = match system.states_balance {
        true => "The parameters and the coins at genesis are those that the report lists.".to_owned(),
        false => format!(
            "The parameters are those that the report lists, and a contract starts with at least {}.",
            kas(least)
        ),
    };
    let trusted = (!system.trusted.is_empty())
        .then(|| format!("No attack comes from {}.", describe::coalition(system, &system.trusted)));
    stated
        .iter()
        .cloned()
        .chain(trusted)
        .chain(ranges)
        .chain([start])
        .chain(ALWAYS_ASSUMED.map(str::to_owned))
        .collect()
}

pub fn untested(system: &System<'_>, examination: &Examination) -> Vec<String> {
    let quoted = |names: Vec<String>| list(names.into_iter().map(|name| format!("`{name}`")));
    let labels =
        |entries: &[crate::system::EntryId]| quoted(entries.iter().map(|entry| system.label(*entry)).collect());
    let stand_ins: Vec<String> = system
        .programs()
        .iter()
        .filter(|program| program.role == Role::StandIn)
        .map(|program| program.name.clone())
        .collect();
    let left_out: Vec<_> = system
        .entries()
        .into_iter()
        .filter(|entry| entry.program < system.audited() && !examination.entries.contains(entry))
        .collect();
    let free = system.scope(&[], || {
        examination.entries.iter().for_each(|entry| drop(OpenCall::new(&system.scripts(), *entry)));
        fathomline_semantics::left_free()
    });
    let lengths = system.lengths.iter().map(|lengths| {
        let (entry, tried) = (lengths.entry, list(lengths.tried.iter().map(usize::to_string)));
        let name = &system.program(entry.program).entries[entry.entry].arguments[lengths.argument].name;
        format!("Attacks in which `{name}` of `{}` has a length other than {tried}", system.label(entry))
    });
    let sampled = system.forced.iter().filter(|forced| forced.is_sample).map(|forced| {
        let name = &system.program(forced.entry.program).entries[forced.entry.entry].arguments[forced.argument].name;
        format!("Attacks in which `{name}` of `{}` fits none of the known templates", system.label(forced.entry))
    });
    let sentences = [
        (!left_out.is_empty()).then(|| format!("{}, which `--entry` leaves out", labels(&left_out))),
        (!examination.unreached.is_empty()).then(|| {
            format!("Attacks by a party on {}, which no honest history reached", labels(&examination.unreached))
        }),
        (!stand_ins.is_empty()).then(|| {
            format!(
                "The real contracts behind {}: stand-ins that accept every spend took their place",
                quoted(stand_ins)
            )
        }),
        (!system.dead.is_empty()).then(|| {
            format!("{}, which the compiler adds and which is proved to accept no call", labels(&system.dead))
        }),
        (!free.is_empty())
            .then(|| format!("In proofs these are left free, and in attacks they are not tried: {}", free.join("; "))),
        Some("Whether a limit is the one that the author meant: only a claim can say that".to_owned()),
    ];
    lengths.chain(sampled).chain(sentences.into_iter().flatten()).collect()
}
