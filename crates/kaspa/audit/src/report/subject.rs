//! What was audited: the bytecode, its parameters, its address and the coins that it starts with.

use fathomline_contract::Result;
use fathomline_evidence::form::words::grouped;
use fathomline_evidence::{self as evidence, Fact, Source, Subject};
use fathomline_ledger::{Algorithm, ENGINE, address};
use fathomline_smt::Solver;

use crate::describe::{self, kas, list};
use crate::system::{Basis, Sources, System};

pub fn parameters(system: &System<'_>) -> Vec<Fact> {
    let all = system.members[..system.audited()]
        .iter()
        .enumerate()
        .flat_map(|(at, member)| member.parameters.iter().map(move |parameter| (at, parameter)));
    let each = all.map(|(at, parameter)| {
        let origin = match &parameter.basis {
            Basis::Swapped(real) => format!("swapped in for 0x{}", hex::encode(real)),
            Basis::Pinned(..) => "pinned, and not what the code gives".to_owned(),
            Basis::Derived(..) | Basis::Id(_) => "derived".to_owned(),
            Basis::Given => "given".to_owned(),
            Basis::Chosen => "chosen".to_owned(),
        };
        Fact {
            name: system.qualified(at, &parameter.slot.name),
            value: format!("{} ({origin})", describe::value(system, &parameter.slot, &parameter.value)),
        }
    });
    each.collect()
}

pub fn subject(sources: &Sources, system: &System<'_>, solver: &Solver) -> Result<Subject> {
    let audited = &system.members[..system.audited()];
    let all = || audited.iter().flat_map(|member| &member.parameters);
    let swapped: Vec<String> = all()
        .filter(|parameter| matches!(parameter.basis, Basis::Swapped(_)))
        .map(|parameter| format!("`{}`", parameter.slot.name))
        .collect();
    let real = if swapped.is_empty() { system.programs().to_vec() } else { system.real_programs()? };
    // The audit's keys and ids follow from its seed, so coins sent to its own address would be anyone's.
    let has_our_keys = all().any(|parameter| {
        matches!(parameter.basis, Basis::Chosen | Basis::Id(_)) && !parameter.slot.element.is_number()
            || system.keys_in(&parameter.value).len() == 1 && parameter.basis == Basis::Given
    });
    let mut facts = vec![Fact { name: "solver".into(), value: solver.version.clone() }];
    for (at, program) in real[..audited.len()].iter().enumerate() {
        let own = [
            ("script", Some(format!("{} bytes", grouped(program.code.len())))),
            ("address", address(&program.code).filter(|_| !has_our_keys)),
            ("template hash", Some(hex::encode(program.template_hash()))),
        ];
        let name = |name: &str| {
            if audited.len() == 1 { name.to_owned() } else { format!("{}'s {name}", system.program(at).name) }
        };
        facts.extend(own.into_iter().filter_map(|(own, value)| Some(Fact { name: name(own), value: value? })));
    }
    facts.extend(
        (!swapped.is_empty()).then(|| Fact { name: "swapped for the audit's own".into(), value: list(swapped) }),
    );
    facts.push(Fact {
        name: "balance".into(),
        value: kas(system.genesis.iter().map(|coin| i128::from(coin.value)).sum::<i128>()),
    });
    let code: Vec<u8> = real[..audited.len()].iter().flat_map(|program| program.code.to_vec()).collect();
    Ok(Subject {
        name: sources.name.clone(),
        fingerprint: format!("blake2b:{}", hex::encode(Algorithm::Blake2b.digest(&[], &code).unwrap_or_default())),
        engine: ENGINE.to_owned(),
        facts: [facts, parameters(system)].concat(),
        sources: audited
            .iter()
            .map(|member| Source { file: member.contract.text.name.clone(), text: member.contract.text.body.clone() })
            .collect(),
    })
}

pub fn system(system: &System<'_>) -> Option<evidence::System> {
    let coins = system.genesis.iter().map(|coin| {
        let id =
            if coin.covenant_id.is_empty() { "no id".to_owned() } else { describe::bytes(system, &coin.covenant_id) };
        let fields: String = describe::state(system, &coin.lock)
            .into_iter()
            .map(|(name, value)| format!(", {name} = {value}"))
            .collect();
        format!("{} under {id}, with {}{fields}", describe::owner(system, &coin.lock), kas(coin.value))
    });
    let mut contracts: Vec<String> = system.members.iter().map(|member| member.name().to_owned()).collect();
    system.links.iter().for_each(|link| contracts.extend((!contracts.contains(&link.to)).then(|| link.to.clone())));
    Some(evidence::System { contracts, links: system.links.clone(), genesis: coins.collect() })
}
