//! Findings as test vectors in the formats of Bitcoin Core's own tests. Core gives each its expected verdict.

use fathomline_cases::{Case, ChainCase, ScriptCase, Spent, Step};
use fathomline_consensus::transaction::Draft;
use fathomline_consensus::{Amount, Flags, Output, Plain, Script, Transaction};
use fathomline_evidence::Finding;
use fathomline_probe::{Detail, Probe, protocol};
use fathomline_recipes::mining::{CoinSupply, Minable, minable_transaction};
use serde_json::{Value, json};

use crate::demonstration::Demonstration;
use crate::error::Error;
use crate::inspect::open_core;

/// The flags of relay policy, which a row of `tx_valid.json` must switch off by name.
const POLICY_FLAGS: &str = "STRICTENC,LOW_S,SIGPUSHONLY,MINIMALDATA,DISCOURAGE_UPGRADABLE_NOPS,CLEANSTACK,MINIMALIF,NULLFAIL,\
    DISCOURAGE_UPGRADABLE_WITNESS_PROGRAM,WITNESS_PUBKEYTYPE,CONST_SCRIPTCODE,DISCOURAGE_UPGRADABLE_PUBKEYTYPE,\
    DISCOURAGE_OP_SUCCESS,DISCOURAGE_UPGRADABLE_TAPROOT_VERSION";

/// The vectors of one finding, in each format that can express it.
#[derive(Default)]
pub struct Vectors {
    /// Rows of `tx_valid.json` and `tx_invalid.json`, each after a comment row.
    pub tx_valid: Vec<Value>,
    pub tx_invalid: Vec<Value>,
    /// Entries of `script_assets_test.json`.
    pub script_assets: Vec<Value>,
    pub blocks: Option<Blocks>,
}

pub struct Blocks {
    pub network: String,
    /// Whether they build on the genesis block. If not, each is to be checked alone.
    pub is_chain: bool,
    /// In hex, each with whether Core accepts it. A header has 80 bytes.
    pub steps: Vec<(String, bool)>,
}

pub fn export(finding: &Finding) -> Result<Vectors, Error> {
    let saved = Demonstration::of(finding).map_err(Error::Replay)?;
    let (_scratch, core) = open_core()?;
    let mut export = Export { core, comment: &finding.title, vectors: Vectors::default() };
    for variant in saved.all_variants() {
        match &variant.case {
            Case::Tx(bytes) => export.transaction(bytes)?,
            Case::Script(case) => export.spend(case)?,
            Case::Block(_) | Case::Chain(_) => {}
        }
    }
    export.blocks(&saved.chain.map_or(saved.case, Case::Chain))?;
    Ok(export.vectors)
}

struct Export<'a> {
    core: Probe,
    comment: &'a str,
    vectors: Vectors,
}

impl Export<'_> {
    fn verdict(&mut self, case: Case) -> Result<Option<bool>, Error> {
        Ok(self.core.observe(&case, Detail::Brief)?.accepted())
    }

    /// No row can hold bytes that do not parse. A valid transaction needs coins to spend.
    fn transaction(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let Ok(tx) = Transaction::parse(bytes, &mut Plain) else { return Ok(()) };
        if tx.is_coinbase() || self.verdict(Case::Tx(bytes.into()))? == Some(false) {
            return self.row(&tx, &vec![Spent { amount: 0, script: vec![0x51].into() }; tx.input_count()], Flags::ALL);
        }
        let with_coins = minable_transaction(bytes, &mut CoinSupply::default());
        let Some(minable) = with_coins.and_then(|bytes| Minable::of(&Case::Tx(bytes.into()))) else { return Ok(()) };
        let spent =
            minable.spent().into_iter().flatten().map(|it| Spent { amount: it.amount.0, script: it.script.0.into() });
        self.row(&minable.tx, &spent.collect::<Vec<_>>(), Flags::ALL)
    }

    fn row(&mut self, tx: &Transaction, spent: &[Spent], flags: Flags) -> Result<(), Error> {
        let coins = tx.out_points().zip(spent).map(|(coin, output)| {
            let script = if output.script.is_empty() { String::new() } else { format!("0x{:?}", output.script) };
            json!([coin.txid.to_string(), coin.index.cast_signed(), script, output.amount])
        });
        let coins: Vec<Value> = coins.collect();
        let is_bad = self.verdict(Case::Tx(tx.bytes().into()))? == Some(false);
        let passes =
            || self.core.first_refused(tx.bytes().into(), spent.to_vec(), flags.0, 0..spent.len()) == Some(None);
        let (rows, flags) = match () {
            () if is_bad => (&mut self.vectors.tx_invalid, "BADTX".into()),
            () if passes() => {
                let excluded: Vec<_> = Flags(!flags.0).names().chain([POLICY_FLAGS]).collect();
                (&mut self.vectors.tx_valid, excluded.join(","))
            }
            () if flags == Flags::NONE => (&mut self.vectors.tx_invalid, "NONE".into()),
            () => (&mut self.vectors.tx_invalid, protocol::flag_names(flags.0)),
        };
        rows.extend([json!([self.comment]), json!([coins, hex::encode(tx.bytes()), flags])]);
        Ok(())
    }

    fn spend(&mut self, case: &ScriptCase) -> Result<(), Error> {
        let (flags, index, whole) = (Flags(case.flags), case.input as usize, Case::Script(case.clone()));
        let tx = Transaction::parse(&case.tx, &mut Plain)
            .ok()
            .filter(|tx| tx.input_count() == case.spent.len() && index < case.spent.len());
        let Some(tx) = tx.filter(|_| flags.is_coherent()) else { return Ok(()) };
        let case = &ScriptCase { precomputed: Default::default(), ..case.clone() };
        let valid = self.verdict(Case::Script(case.clone()))? == Some(true);

        // A row verifies every input, and without the spent outputs that taproot needs.
        let is_taproot =
            |spent: &Spent| Script(&spent.script).witness_program(&mut Plain).is_some_and(|it| it.version == 1);
        let needs_outputs = flags.contains(Flags::TAPROOT) && case.spent.iter().any(is_taproot);
        let stands_alone = tx.input_count() == 1 && tx.check(&mut Plain).is_ok();
        if !needs_outputs && (stands_alone || Minable::of(&whole).is_some()) {
            self.row(&tx, &case.spent, flags)?;
        }

        let mut bare = Draft::from(&tx);
        let own = bare.inputs[index].clone();
        bare.inputs.iter_mut().for_each(|input| input.witness.clear());
        let prevouts = case.spent.iter().map(|spent| {
            let mut bytes = Vec::new();
            Output { amount: Amount(spent.amount), script: Script(&spent.script) }.write(&mut bytes);
            hex::encode(bytes)
        });
        let witness: Vec<String> = own.witness.iter().map(hex::encode).collect();
        self.vectors.script_assets.push(json!({
            "tx": hex::encode(bare.encode()),
            "prevouts": prevouts.collect::<Vec<_>>(),
            "index": index,
            "flags": protocol::flag_names(flags.0),
            "comment": self.comment,
            if valid { "success" } else { "failure" }: { "scriptSig": hex::encode(own.script), "witness": witness },
        }));
        Ok(())
    }

    fn blocks(&mut self, case: &Case) -> Result<(), Error> {
        let (network, steps) = match case {
            Case::Block(case) => (&case.network, vec![Step::Block(case.block.clone())]),
            Case::Chain(ChainCase { start: Some(network), steps }) => (network, steps.clone()),
            _ => return Ok(()),
        };
        let answers = self.core.observe(case, Detail::Brief)?.steps;
        self.core.close_chain();
        let steps = steps.iter().zip(answers).filter_map(|(step, answers)| match step {
            Step::Block(bytes) | Step::Header(bytes) => Some((hex::encode(&**bytes), answers.accepted()?)),
            Step::HeaderAheadOfClock(_) => None,
        });
        let (network, is_chain) = (protocol::network_name(network), matches!(case, Case::Chain(_)));
        self.vectors.blocks = Some(Blocks { network, is_chain, steps: steps.collect() });
        Ok(())
    }
}
