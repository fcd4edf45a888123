//! Gives each step of a chain to Core and the model, and holds the specification to what they did.
//!
//! The specification has no scripts, locks, header rules or fork choice. So it must connect every block that Core
//! connects, with the same undo data, and refuse every block that Core refuses for a rule about coins. Core does not
//! say which rule refused; the model does.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail};
use fathomline_cases::{Case, ChainCase, Network, Step};
use fathomline_consensus::{BlockHash, Header, Height, Params, Rule};
use fathomline_probe::{Answers, Detail, Field, KernelSpec, Probe, Value};
use serde::Serialize;

use crate::Difference;
use crate::follower::{Answer, Follower};

const COIN_RULES: [Rule; 7] = [
    Rule::TxOverwritesNothing,
    Rule::InputUnspent,
    Rule::CoinbaseMature,
    Rule::InputsWithinSupply,
    Rule::InputsCoverOutputs,
    Rule::FeesWithinSupply,
    Rule::CoinbaseWithinReward,
];
const UNDO_FIELDS: [Field; 5] =
    [Field::SpentCounts, Field::SpentAmounts, Field::SpentScripts, Field::SpentHeights, Field::SpentCoinbase];

#[derive(Default, Serialize)]
pub struct Tally {
    pub connected: u64,
    pub disconnected: u64,
    pub coins_spent: u64,
    pub mainnet_subsidies: u64,
    /// By the rule that the model names.
    pub refused: BTreeMap<&'static str, u64>,
    /// The comparison ends at the first.
    pub difference: Option<String>,
}

pub struct Judge {
    core: Probe,
    model: Probe,
    spec: Follower,
    pub tally: Tally,
}

impl Judge {
    pub fn new(follower: &Path, scratch: &Path) -> Result<Self> {
        Ok(Self {
            core: Probe::open(&KernelSpec::Core, scratch)?,
            model: Probe::open(&KernelSpec::Model, scratch)?,
            spec: Follower::spawn(follower)?,
            tally: Tally::default(),
        })
    }

    pub fn run(&mut self, case: ChainCase) -> Result<()> {
        if let Some(network) = &case.start {
            self.spec.start(network)?;
        }
        let steps = case.steps.clone();
        let case = Case::Chain(case);
        let (core, model) = (self.core.observe(&case, Detail::Full)?, self.model.observe(&case, Detail::Full)?);
        for (number, step) in steps.iter().enumerate() {
            let answers = core.steps.get(number).zip(model.steps.get(number));
            let (core, model) = answers.context("a kernel did not take a step")?;
            self.step(step, core, model)?;
        }
        self.tally.disconnected = self.spec.disconnections;
        Ok(())
    }

    /// Core cannot be led to a halving of mainnet without the real chain, so only the model is asked.
    pub fn mainnet_schedule(&mut self) -> Result<()> {
        const ERA: u32 = 210_000;
        // At the 64th halving, a shift overflows.
        const ERAS: u32 = 70;
        let mainnet = Params::of(fathomline_consensus::Network::Mainnet);
        self.spec.start(&Network::Mainnet)?;
        for height in (0..ERAS).flat_map(|era| [era * ERA, (era + 1) * ERA - 1]).map(Height) {
            if self.spec.subsidy(height)? != mainnet.subsidy(height) {
                bail!(Difference(format!(
                    "the model and the specification differ on mainnet's subsidy at {}",
                    height.0
                )));
            }
            self.tally.mainnet_subsidies += 1;
        }
        Ok(())
    }

    fn step(&mut self, step: &Step, core: &Answers, model: &Answers) -> Result<()> {
        let Step::Block(block) = step else { return Ok(()) };
        let Some(header) = block.first_chunk().map(Header::from_bytes) else { return Ok(()) };
        // A kernel keeps the first sound copy of a block, whatever else shares its header.
        if core.get(Field::Status) == Some(&Value::Code(0)) && core.get(Field::New) == Some(&Value::Code(1)) {
            self.spec.remember(header.hash(), header, block);
        }
        let mut shared = [Field::Checked, Field::Connected].into_iter().chain(UNDO_FIELDS);
        if let Some(field) = shared.find(|&field| core.get(field) != model.get(field)) {
            bail!(Difference(format!("Core and the model differ on {}, at block {}", field.says(), header.hash())));
        }
        self.connections(core)?;
        self.refusal(core, model)
    }

    fn connections(&mut self, core: &Answers) -> Result<()> {
        let mut undos = Vec::new();
        for hash in items(core, Field::Connected) {
            let hash = block_hash(hash)?;
            match self.spec.connect(hash)? {
                Answer::Connected(undo) => undos.push(undo),
                Answer::Refused(rule) => {
                    bail!(Difference(format!("Core connects block {hash}, and the specification refuses it: {rule}")));
                }
            }
            self.tally.connected += 1;
        }
        self.tally.coins_spent += items(core, Field::SpentAmounts).count() as u64;
        let differs = |&(list, field): &(usize, Field)| {
            !undos.iter().flat_map(|undo| undo[list].split_terminator(',')).eq(items(core, field))
        };
        if let Some((_, field)) = UNDO_FIELDS.into_iter().enumerate().find(differs) {
            bail!(Difference(format!("Core and the specification differ on {}", field.says())));
        }
        Ok(())
    }

    fn refusal(&mut self, core: &Answers, model: &Answers) -> Result<()> {
        let rule = model.trace.refused_by().map(|check| check.rule).filter(|rule| COIN_RULES.contains(rule));
        // A hash, a mode and a result for each block checked. The model names the rule of the last one refused.
        let checked: Vec<&str> = items(core, Field::Checked).collect();
        let refused = checked.chunks_exact(3).rfind(|check| check[1] != "0");
        let (Some(rule), Some(refused)) = (rule, refused) else { return Ok(()) };
        let hash = block_hash(refused[0])?;
        if let Answer::Connected(_) = self.spec.connect(hash)? {
            bail!(Difference(format!("Core refuses block {hash} ({}), and the specification connects it", rule.id())));
        }
        *self.tally.refused.entry(rule.id()).or_default() += 1;
        Ok(())
    }
}

fn items(answers: &Answers, field: Field) -> impl Iterator<Item = &str> {
    let text = if let Some(Value::Text(text)) = answers.get(field) { text } else { "" };
    text.split_terminator(',')
}

fn block_hash(digits: &str) -> Result<BlockHash> {
    Ok(BlockHash(hex::FromHex::from_hex(digits)?))
}
