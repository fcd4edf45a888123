//! Gives a divergence its severity by demonstration: mines the case, and looks at both tips.

use std::collections::HashSet;

use fathomline_cases::{BlockCase, Case, ChainCase, Network, Step, Target};
use fathomline_consensus::transaction::Draft;
use fathomline_consensus::{Block, BlockHash, Check, Flags, Plain, Rule, Rules};
use fathomline_evidence::form::words::counted;
use fathomline_probe::{Error, Field, Value};
use fathomline_recipes::block::params;
use fathomline_recipes::chain::ChainRecipe;
use fathomline_recipes::chain::delivery::{header_of, lineage, with_longest_branch};
use fathomline_recipes::mining::{Minable, Miner};

use crate::example::Example;
use crate::execution::{Execution, Side};
use crate::generators::{Generators, Recipe};
use crate::kernels::Kernels;
use crate::model::Prepared;
use crate::severity::Severity;

pub struct Ranking {
    pub severity: Severity,
    /// What was shown, a sentence each.
    pub details: Vec<String>,
    /// The chain on which the kernels part.
    pub chain: Option<ChainCase>,
}

impl Ranking {
    pub fn unrepeatable() -> Self {
        Self { severity: Severity::Interface, details: vec!["no chain could show it again".into()], chain: None }
    }
}

/// Chains that may part the kernels, and for those that take no chain, the cases whose verdict decides one.
#[derive(Default)]
struct Attempts {
    chains: Vec<ChainCase>,
    verdicts: Vec<Case>,
}

/// `execution` is the example's own.
pub fn rank(
    kernels: &mut Kernels,
    generators: &mut Generators,
    example: &Example,
    execution: &Execution,
) -> Result<Ranking, Error> {
    let fullest = generators.flag_sets.fullest();
    if let Case::Script(case) = &example.case
        && Flags(case.flags) != fullest
    {
        return Ok(without_soft_forks(&example.case, Flags(fullest.0 & !case.flags), execution));
    }
    let Attempts { chains, verdicts } = attempts(generators, example);
    let (mut took_chain, takes_chains) = (false, kernels.both_take(Target::Chain));
    for chain in chains.iter().filter(|_| takes_chains) {
        let ends = compare_ends(&kernels.verify(&Case::Chain(chain.clone()))?, chain);
        took_chain |= ends.is_some();
        if let Some(details) = ends.filter(|details| !details.is_empty()) {
            return Ok(Ranking { severity: Severity::Split, details, chain: Some(chain.clone()) });
        }
    }
    for case in verdicts.iter().filter(|_| !took_chain) {
        if if *case == example.case { verdicts_differ(execution) } else { verdicts_differ(&kernels.verify(case)?) } {
            let details =
                vec!["the same holds in a mined chain under today's rules, where this verdict decides the tip".into()];
            return Ok(Ranking { severity: Severity::Split, details, chain: chains.into_iter().next() });
        }
    }
    Ok(interface(!chains.is_empty()))
}

fn interface(was_mined: bool) -> Ranking {
    let why =
        if was_mined { "mined in a chain, it does not part the kernels" } else { "no chain could be built to hold it" };
    Ranking { severity: Severity::Interface, details: vec![why.into()], chain: None }
}

fn without_soft_forks(spend: &Case, absent: Flags, execution: &Execution) -> Ranking {
    let is_judged = Prepared::Alone(spend).run(&mut Plain).is_some();
    if !is_judged || Minable::of(spend).is_none() || !verdicts_differ(execution) {
        return interface(false);
    }
    let absent = absent.names().collect::<Vec<_>>().join(" and ");
    let details = vec![format!("this transaction parts the kernels only in a chain without {absent}")];
    Ranking { severity: Severity::Historic, details, chain: None }
}

fn verdicts_differ(execution: &Execution) -> bool {
    let [subject, reference] = Side::BOTH.map(|side| execution.verdict(side, 0));
    execution.has_failure() || subject.zip(reference).is_some_and(|(ours, theirs)| ours != theirs)
}

fn attempts(generators: &mut Generators, example: &Example) -> Attempts {
    match (&example.case, &example.recipe) {
        (Case::Script(_), _) => Some(mined([example.case.clone()])),
        // As it is, a refused transaction may break a rule of the chain too, such as the coinbase's height.
        (Case::Tx(_), _) => {
            let fitted = generators.with_real_coins(&example.case).filter(|fitted| *fitted != example.case);
            Some(mined(fitted.into_iter().chain([example.case.clone()])))
        }
        (Case::Block(_), Some(Recipe::Block(block))) => ChainRecipe::around(block).map(|recipe| {
            let mut all = Attempts::default();
            for recipe in recipe.with_real_coins().into_iter().chain([recipe]) {
                let Attempts { chains, verdicts } =
                    generators.chain.build_alone(&recipe).map(around_block).unwrap_or_default();
                all.chains.extend(chains);
                all.verdicts.extend(verdicts);
            }
            all
        }),
        (Case::Block(_), _) => None,
        (Case::Chain(chain), _) => {
            Some(Attempts { chains: settled(chain, example.divergence.step), verdicts: Vec::new() })
        }
    }
    .unwrap_or_default()
}

/// A chain around each transaction or spend that one can hold.
fn mined(cases: impl IntoIterator<Item = Case>) -> Attempts {
    let around = |case: Case| {
        let minable = Minable::of(&case).filter(|minable| minable.valid == minable.valid_today)?;
        Some((Miner::chain_around(&minable), case))
    };
    let (chains, verdicts) = cases.into_iter().filter_map(around).unzip();
    Attempts { chains, verdicts }
}

/// The last block of this chain is the case, perhaps after a damaged copy.
fn around_block(chain: ChainCase) -> Attempts {
    let (last, whole) = (chain.steps.len() - 1, Case::Chain(chain.clone()));
    let alone = |step: usize| {
        let Step::Block(block) = &chain.steps[step] else { return None };
        Block::parse(&block[..], &mut Plain).ok()?;
        let (block, network) = (block.clone(), Network::Regtest);
        let case = Case::Block(BlockCase { block, network, check_proof_of_work: true, check_merkle_root: true });
        let is_valid = |case| Some(Prepared::of(case, step)?.run(&mut Plain)?.is_ok());
        (is_valid(&case) == is_valid(&whole)).then(|| case.clone())
    };
    let copies =
        (last.saturating_sub(1)..=last).filter(|step| header_of(&chain.steps[*step]) == header_of(&chain.steps[last]));
    Attempts { verdicts: copies.filter_map(alone).collect(), chains: settled(&chain, last) }
}

/// The chain without what is only a convention of an interface: orphans, repeats, ties and the order of arrival.
fn settled(chain: &ChainCase, step: usize) -> Vec<ChainCase> {
    let with = |steps| ChainCase { start: chain.start.clone(), steps };
    let hash_at = |step: &Step| Some(header_of(step)?.hash());
    let Some(network) = chain.start.as_ref().filter(|network| **network != Network::Regtest) else {
        let mut chosen: Vec<BlockHash> =
            chain.steps.get(step).into_iter().chain(chain.steps.last()).filter_map(hash_at).collect();
        chosen.dedup();
        let steps: Vec<Step> =
            chain.steps.iter().flat_map(|step| [Some(step.clone()), relayed(step)]).flatten().collect();
        return chosen.into_iter().filter_map(|block| with_longest_branch(&steps, block)).map(with).collect();
    };
    // No block can be mined here, so the step's own branch is all that the kernels get.
    let (mut steps, genesis) = (lineage(&chain.steps[..=step]), params(network).genesis_hash);
    let mut seen = HashSet::new();
    steps.retain(|step| hash_at(step) != Some(genesis) && seen.insert(step.clone()));
    let is_rooted = steps.first().and_then(header_of).is_some_and(|header| header.previous == genesis);
    is_rooted.then(|| with(steps)).into_iter().collect()
}

/// An oddly encoded block, as a kernel that read it would pass it on.
fn relayed(step: &Step) -> Option<Step> {
    struct Lenient;
    impl Rules for Lenient {
        fn judge(&mut self, check: Check) -> bool {
            check.passes() || matches!(check.rule, Rule::WireSizeCanonical | Rule::WireWitnessPresent)
        }
    }
    let Step::Block(bytes) = step else { return None };
    Block::parse(&bytes[..], &mut Plain).err()?;
    let block = Block::parse(&bytes[..], &mut Lenient).ok()?;
    let transactions: Vec<_> =
        block.transactions().iter().map(|tx| Draft::from(tx).build().ok()).collect::<Option<_>>()?;
    Some(Step::Block(Block::assemble(block.header(), &transactions).ok()?.bytes().into()))
}

/// Where each kernel ends, in words. It is empty if they end alike, and `None` if one does not say.
pub fn compare_ends(execution: &Execution, chain: &ChainCase) -> Option<Vec<String>> {
    let (last, blocks) = (chain.steps.len().checked_sub(1)?, counted(chain.steps.len(), "block"));
    let failure = Side::BOTH.into_iter().find_map(|side| Some((side, execution.outcome(side).as_ref().err()?)));
    if let Some((side, failure)) = failure {
        return Some(vec![format!("the {side} {} at block {} of a mined chain", failure.ending, failure.step + 1)]);
    }
    let is_header = matches!(chain.steps[last], Step::Header(_));
    // A block that does not parse leaves a kernel where it was.
    let end = |side, field| {
        let mut steps = (0..=last).rev().map_while(|step| execution.answers(side, step));
        match field {
            Field::Accepted => steps.next()?.accepted().map(|accepted| Value::Code(accepted.into())),
            _ => steps.find(|answers| answers.get(Field::Parsed) != Some(&Value::Code(0)))?.get(field).cloned(),
        }
    };
    let both = |field| Some((field, end(Side::Subject, field)?, end(Side::Reference, field)?));
    let telling = [if is_header { Field::BestHeader } else { Field::Tip }, Field::Height, Field::Accepted];
    let (field, subject, reference) =
        telling.into_iter().filter(|field| !is_header || *field != Field::Height).find_map(both)?;
    let shown = |value: &Value| match value {
        Value::Code(accepted) => if *accepted == 1 { "the last block" } else { "an earlier block" }.into(),
        Value::Text(text) => match hex::decode(text).ok().and_then(|hash| hash.try_into().ok()).map(BlockHash) {
            Some(hash) => {
                match chain.steps.iter().rposition(|step| header_of(step).is_some_and(|it| it.hash() == hash)) {
                    Some(at) => format!("{hash} (block {} of those)", at + 1),
                    None => hash.to_string(),
                }
            }
            None => format!("{} {text}", field.name()),
        },
        Value::Digest(digest) => format!("{digest:016x}"),
    };
    let details = [
        format!("given the same {blocks} under today's rules, the kernels end at different tips"),
        format!("the subject's tip: {}", shown(&subject)),
        format!("the reference's tip: {}", shown(&reference)),
    ];
    Some(if subject == reference { Vec::new() } else { details.into() })
}
