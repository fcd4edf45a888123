//! A finding's transactions with all that they rest on, as they are saved and replayed. This is a stored format.

mod first_format;
mod transplant;

use std::collections::BTreeMap;
use std::sync::Arc;

use fathomline_contract::{Contract, Element, Error, Program, Result, Role, TemplatePart, Text, decode_number};
use fathomline_evidence::Replayed;
use fathomline_evidence::form::words::counted;
use fathomline_ledger::{Chain, Keys, Plan};
use serde::{Deserialize, Serialize};

use crate::system::{Basis, Member, Parameter, System, compile};

const VERSION: u64 = 2;
const MOST_STEPS: usize = 2 * crate::explore::MOST_REPEATS;

#[derive(Serialize, Deserialize)]
struct Demonstration {
    version: u64,
    /// The seed from which the keys are made.
    seed: u64,
    contracts: Vec<Build>,
    /// The programs that come after the contracts'.
    others: Vec<Other>,
    plan: Plan,
    /// The fault is that the last step is refused.
    ends_refused: bool,
}

#[derive(Serialize, Deserialize)]
struct Build {
    source: Text,
    /// In hex, but for those in `derived`.
    parameters: BTreeMap<String, String>,
    /// The parameters that follow from a program, with its index.
    #[serde(default)]
    derived: BTreeMap<String, (TemplatePart, usize)>,
    /// The bytes in the source that the audit replaced, and by what, in hex.
    #[serde(default)]
    literals: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Other {
    StandIn { contract: usize, layout: String },
    LookAlike { contract: usize },
    Puppet,
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error(format!("its transactions are damaged: {cause}"))
}

pub fn save(system: &System<'_>, plan: &Plan, ends_refused: bool) -> serde_json::Value {
    let build = |member: &Member<'_>| {
        let mut build = Build {
            source: member.contract.text.clone(),
            parameters: BTreeMap::new(),
            derived: BTreeMap::new(),
            literals: BTreeMap::new(),
        };
        for Parameter { slot, value, basis, literal, .. } in &member.parameters {
            if let Basis::Derived(part, of) = basis {
                build.derived.insert(slot.name.clone(), (*part, *of));
            }
            match literal {
                Some(literal) => build.literals.insert(hex::encode(literal), hex::encode(value)),
                None if build.derived.contains_key(&slot.name) => None,
                None => build.parameters.insert(slot.name.clone(), hex::encode(value)),
            };
        }
        build
    };
    let other = |program: &Arc<Program>| {
        let stands_in =
            |member: &Member<'_>| member.contract.stand_in(&program.name).is_some_and(|own| own.code == program.code);
        match system.members.iter().position(stands_in) {
            Some(contract) => Other::StandIn { contract, layout: program.name.clone() },
            None => Other::LookAlike {
                contract: (0..system.members.len())
                    .find(|at| system.program(*at).look_alike().code == program.code)
                    .unwrap_or(0),
            },
        }
    };
    let (contracts, others) = (
        system.members.iter().map(build).collect(),
        system.programs()[system.members.len()..].iter().map(other).collect(),
    );
    let saved = Demonstration {
        version: VERSION,
        seed: system.chain.keys.seed,
        contracts,
        others,
        plan: plan.clone(),
        ends_refused,
    };
    serde_json::to_value(saved).expect("it holds nothing but text and numbers")
}

impl Build {
    /// `contract` under these parameters. A key that only it takes is made up.
    fn member<'s>(&self, contract: &'s Contract<'s>, keys: &Keys, programs: usize) -> Result<Member<'s>> {
        let stored = |name: &str| hex::decode(self.parameters.get(name)?).ok();
        let slots = contract.parameters(&|name| stored(name).map(|bytes| decode_number(&bytes)))?;
        let literals = contract.literals().into_iter().map(|literal| (literal.slot, Some(literal.bytes)));
        let parameters = slots.into_iter().map(|slot| (slot, None)).chain(literals).map(|(slot, literal)| {
            let swapped = literal.as_ref().map(|bytes| {
                self.literals.get(&hex::encode(bytes)).and_then(|own| hex::decode(own).ok()).unwrap_or(bytes.clone())
            });
            let value =
                swapped.or(stored(&slot.name)).filter(|bytes| slot.width().is_none_or(|width| width == bytes.len()));
            let new_key =
                (slot.element == Element::Key && slot.width() == Some(32)).then(|| keys.of(&slot.name).public(false));
            let value = value.or(literal.clone()).or(new_key).unwrap_or_else(|| slot.placeholder());
            let mut parameter = Parameter { slot, value, basis: Basis::Given, literal, range: None };
            let fits = |(part, of): &&(TemplatePart, usize)| *of < programs && parameter.can_hold(*part);
            parameter.basis = self
                .derived
                .get(&parameter.slot.name)
                .filter(fits)
                .map_or(Basis::Given, |(part, of)| Basis::Derived(*part, *of));
            parameter
        });
        Ok(Member { contract, role: Role::Audited, parameters: parameters.collect() })
    }
}

impl Demonstration {
    fn load(saved: &serde_json::Value) -> Result<Self> {
        let loaded = match saved["version"].as_u64() {
            Some(1) => first_format::upgrade(saved)?,
            Some(version) if version > VERSION => {
                return Err(Error(format!(
                    "its transactions are in format {version}, and this release reads formats up to {VERSION}; upgrade Fathomline"
                )));
            }
            _ => Self::deserialize(saved).map_err(damaged)?,
        };
        match loaded.plan.steps.len() {
            ..=MOST_STEPS => Ok(loaded),
            steps => Err(Error(format!("it has {steps} transactions, and a finding has at most {MOST_STEPS}"))),
        }
    }

    /// The programs of `texts`, one for each of the saved contracts, under the saved parameters.
    fn chain(&self, texts: &[&Text]) -> Result<Chain> {
        let (contracts, keys) = (
            texts.iter().map(|text| Contract::parse(text)).collect::<Result<Vec<_>>>()?,
            Arc::new(Keys::new(self.seed)),
        );
        let members = self
            .contracts
            .iter()
            .zip(&contracts)
            .map(|(build, contract)| build.member(contract, &keys, contracts.len() + self.others.len()));
        let mut members = members.collect::<Result<Vec<_>>>()?;
        let stand_in = |other: &Other| match other {
            Other::StandIn { contract, layout } => contracts.get(*contract)?.stand_in(layout),
            _ => None,
        };
        let others: Vec<_> =
            self.others.iter().map(|other| Arc::new(stand_in(other).unwrap_or_else(Program::puppet))).collect();
        let mut programs = compile(&mut members, &others, &[])?;
        for (at, other) in self.others.iter().enumerate() {
            if let Other::LookAlike { contract } = other
                && *contract < members.len()
            {
                programs[members.len() + at] = Arc::new(programs[*contract].look_alike());
            }
        }
        Ok(Chain { programs, keys, cases: Arc::default() })
    }

    /// For each saved contract, the mended one of its name. One file alone mends the first, whatever it is called.
    fn mend<'t>(&'t self, mended: &'t [Text]) -> Result<Vec<&'t Text>> {
        let name = |text: &Text| Contract::parse(text).map(|contract| contract.name().to_owned());
        let names = self.contracts.iter().map(|build| name(&build.source)).collect::<Result<Vec<_>>>()?;
        let mut texts: Vec<&Text> = self.contracts.iter().map(|build| &build.source).collect();
        let mut matched = false;
        for text in mended {
            let own = name(text)?;
            if let Some(at) =
                names.iter().position(|saved| *saved == own).or((mended.len() == 1 && !names.is_empty()).then_some(0))
            {
                (texts[at], matched) = (text, true);
            }
        }
        matched
            .then_some(texts)
            .ok_or_else(|| Error(format!("none of the contracts is called `{}`", names.join("` or `"))))
    }
}

/// Signs and runs the transactions again, on the saved contracts or on `mended` ones.
pub fn replay(saved: &serde_json::Value, mended: Option<&[Text]>) -> Result<Replayed> {
    let saved = Demonstration::load(saved)?;
    let mut texts: Vec<&Text> = saved.contracts.iter().map(|build| &build.source).collect();
    let judge = |chain: &Chain, plan: &Plan| {
        chain.judge_strictly(plan).ok_or_else(|| damaged("they name a coin or an entrypoint that does not exist"))
    };
    let mut chain = saved.chain(&texts)?;
    let mut rulings = judge(&chain, &saved.plan)?;
    if let Some(mended) = mended {
        texts = saved.mend(mended)?;
        let changed = saved.chain(&texts)?;
        match transplant::transplant(&saved.plan, &chain, &changed) {
            Ok(plan) => (rulings, chain) = (judge(&changed, &plan)?, changed),
            Err(lacking) => {
                return Ok(Replayed {
                    reproduces: false,
                    details: vec![format!("{} does not have {lacking}", mended[0].name)],
                });
            }
        }
    }
    let steps = saved.plan.steps.len();
    let Some((ruling, refusal)) = rulings.last().and_then(|ruling| Some((ruling, ruling.refusal(&chain)?))) else {
        let all =
            if steps == 1 { "the transaction".to_owned() } else { format!("all {}", counted(steps, "transaction")) };
        return Ok(Replayed {
            reproduces: !saved.ends_refused,
            details: vec![format!("the engine and the node's rules accept {all}")],
        });
    };
    let place = ruling.culprit(&chain).and_then(|(program, op)| {
        let check = &chain.programs[program].checks[chain.programs[program].ops[op].site?.check()?];
        Some(format!(", at {}:{}: {}", texts.get(program)?.name, check.line, check.text))
    });
    let details =
        vec![format!("transaction {} of {steps} is refused by {refusal}{}", rulings.len(), place.unwrap_or_default())];
    Ok(Replayed { reproduces: saved.ends_refused && rulings.len() == steps, details })
}
