//! A case's transactions as inputs and outputs, for the report's page.

use fathomline_cases::{Case, Spent, Step};
use fathomline_consensus::{Block, Input, OutPoint, Output, Plain, Transaction};
use fathomline_evidence::form::words::{counted, grouped, measure};
use fathomline_evidence::{Coin, Drawing};

use crate::describe::opcodes;

/// Shrinking leaves what matters in a block at its end.
const SHOWN_TRANSACTIONS: usize = 3;
const SHOWN_COINS: usize = 6;
const SHOWN_CHARACTERS: usize = 120;

/// Empty if the model cannot parse the case.
pub fn transactions(case: &Case) -> Vec<Drawing> {
    let alone = |bytes, spent| Transaction::parse(bytes, &mut Plain).iter().map(|tx| draw(tx, spent, "")).collect();
    match case {
        Case::Tx(bytes) => alone(bytes, &[]),
        Case::Script(case) => alone(&case.tx, &case.spent),
        Case::Block(case) => in_block(&case.block),
        Case::Chain(chain) => match chain.steps.last() {
            Some(Step::Block(block)) => in_block(block),
            _ => vec![],
        },
    }
}

fn in_block(bytes: &[u8]) -> Vec<Drawing> {
    let Ok(block) = Block::parse(bytes, &mut Plain) else { return vec![] };
    let all = block.transactions().iter().enumerate();
    let shown = all.skip(block.transactions().len().saturating_sub(SHOWN_TRANSACTIONS));
    shown.map(|(at, tx)| draw(tx, &[], &format!("position {} in the block, ", grouped(at)))).collect()
}

fn draw(tx: &Transaction, spent: &[Spent], place: &str) -> Drawing {
    let mut caption = format!("{place}version {}, lock time {}", tx.version(), grouped(tx.lock_time().0));
    for (count, noun) in [(tx.input_count(), "input"), (tx.output_count(), "output")] {
        if count > SHOWN_COINS {
            caption += &format!(", the first {SHOWN_COINS} of {}", counted(count, noun));
        }
    }
    Drawing {
        caption,
        inputs: tx.inputs().take(SHOWN_COINS).enumerate().map(|(at, it)| input(it, spent.get(at))).collect(),
        outputs: tx.outputs().take(SHOWN_COINS).map(output).collect(),
    }
}

fn input(input: Input<'_>, spent: Option<&Spent>) -> Coin {
    let OutPoint { txid, index } = input.out_point;
    let mut details = vec![format!("sequence {:#010x}", input.sequence.0)];
    details.extend(script("spends", spent.map_or(&[], |spent| &spent.script)));
    details.extend(script("script", &input.script));
    details.extend((!input.witness.is_empty()).then(|| counted(input.witness.len(), "witness item")));
    let coinbase = input.out_point == OutPoint::NULL;
    Coin {
        label: if coinbase { "coinbase".into() } else { format!("{}…:{index}", &txid.to_string()[..12]) },
        amount: spent.map(|spent| measure(spent.amount, "sat")).unwrap_or_default(),
        details,
        ..Coin::default()
    }
}

fn output(output: Output<'_>) -> Coin {
    Coin {
        label: format!("a script of {}", counted(output.script.len(), "byte")),
        amount: measure(output.amount.0, "sat"),
        details: script("script", &output.script).into_iter().collect(),
        ..Coin::default()
    }
}

fn script(name: &str, bytes: &[u8]) -> Option<String> {
    let whole = opcodes(bytes);
    let dots = if whole.chars().count() > SHOWN_CHARACTERS { "…" } else { "" };
    (!bytes.is_empty()).then(|| format!("{name} {whole:.SHOWN_CHARACTERS$}{dots}"))
}
