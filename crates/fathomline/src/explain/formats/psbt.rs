//! A partially signed transaction, of version 0 (BIP 174) or 2 (BIP 370).

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use fathomline_consensus::transaction::{Draft, DraftInput, DraftOutput};
use fathomline_consensus::wire::Reader;
use fathomline_consensus::{Amount, LockTime, OutPoint, Output, Plain, Sequence, Transaction, Txid};

use crate::explain::arguments::Kind;
use crate::explain::document::Document;

pub const MAGIC: &[u8] = b"psbt\xff";

const UNSIGNED_TX: u8 = 0x00;
const TX_VERSION: u8 = 0x02;
const FALLBACK_LOCK_TIME: u8 = 0x03;
const INPUT_COUNT: u8 = 0x04;
const OUTPUT_COUNT: u8 = 0x05;

const IN_PREVIOUS_TX: u8 = 0x00;
const IN_SPENT_OUTPUT: u8 = 0x01;
const IN_FINAL_SCRIPT: u8 = 0x07;
const IN_FINAL_WITNESS: u8 = 0x08;
const IN_PREVIOUS_TXID: u8 = 0x0e;
const IN_OUTPUT_INDEX: u8 = 0x0f;
const IN_SEQUENCE: u8 = 0x10;
const IN_TIME_LOCK: u8 = 0x11;
const IN_HEIGHT_LOCK: u8 = 0x12;

const OUT_AMOUNT: u8 = 0x03;
const OUT_SCRIPT: u8 = 0x04;

/// The fields whose key is a type and nothing more.
struct Map<'a>(HashMap<u8, &'a [u8]>);

impl<'a> Map<'a> {
    fn read(reader: &mut Reader<'a>) -> Result<Self> {
        let mut fields = HashMap::new();
        while let key @ [_, ..] = sized(reader)? {
            let value = sized(reader)?;
            if let [kind] = key {
                ensure!(fields.insert(*kind, value).is_none(), "a field of type {kind} comes twice");
            }
        }
        Ok(Self(fields))
    }

    fn get(&self, kind: u8) -> Option<&'a [u8]> {
        self.0.get(&kind).copied()
    }

    fn array<const N: usize>(&self, kind: u8) -> Result<[u8; N]> {
        self.get(kind)
            .and_then(|value| value.try_into().ok())
            .with_context(|| format!("a field of type {kind} is absent, or not of {N} bytes"))
    }

    fn number(&self, kind: u8) -> Result<Option<u32>> {
        self.get(kind).map(|_| self.array(kind).map(u32::from_le_bytes)).transpose()
    }

    fn count(&self, kind: u8) -> Result<usize> {
        size(&mut Reader::new(self.get(kind).context("it holds no transaction")?))
    }
}

fn size(reader: &mut Reader) -> Result<usize> {
    reader.size(&mut Plain).ok().context("it is cut short")
}

fn sized<'a>(reader: &mut Reader<'a>) -> Result<&'a [u8]> {
    reader.sized(&mut Plain).ok().context("it is cut short")
}

pub fn read(bytes: &[u8]) -> Result<Document> {
    let reader = &mut Reader::new(&bytes[MAGIC.len()..]);
    let global = Map::read(reader)?;
    let unsigned = global.get(UNSIGNED_TX).map(|tx| Transaction::parse(tx, &mut Plain)).transpose();
    let unsigned = unsigned.ok().context("its transaction does not parse")?;
    let (inputs, outputs) = match &unsigned {
        Some(tx) => (tx.input_count(), tx.output_count()),
        None => (global.count(INPUT_COUNT)?, global.count(OUTPUT_COUNT)?),
    };
    let mut maps = |count| (0..count).map(|_| Map::read(reader)).collect::<Result<Vec<_>>>();
    let (inputs, outputs) = (maps(inputs)?, maps(outputs)?);
    let mut tx = unsigned.as_ref().map_or_else(|| assemble(&global, &inputs, &outputs), |tx| Ok(Draft::from(tx)))?;

    let is_unsigned = inputs.iter().any(|map| map.get(IN_FINAL_SCRIPT).or(map.get(IN_FINAL_WITNESS)).is_none());
    let mut spent = Vec::new();
    for (input, map) in tx.inputs.iter_mut().zip(&inputs) {
        input.script = map.get(IN_FINAL_SCRIPT).unwrap_or_default().to_vec();
        if let Some(witness) = &mut map.get(IN_FINAL_WITNESS).map(Reader::new) {
            input.witness = (0..size(witness)?).map(|_| sized(witness).map(<[u8]>::to_vec)).collect::<Result<_>>()?;
        }
        spent.push(spent_output(map, input.out_point)?);
    }
    Ok(Document { spent: spent.into_iter().collect(), is_unsigned, ..Document::new(Kind::Transaction, tx.encode()) })
}

fn spent_output(input: &Map, out_point: OutPoint) -> Result<Option<DraftOutput>> {
    let owned = |output: Output| DraftOutput { amount: output.amount, script: output.script.to_vec() };
    if let Some(previous) = input.get(IN_PREVIOUS_TX) {
        let previous = Transaction::parse(previous, &mut Plain).ok().filter(|tx| *tx.txid() == out_point.txid);
        let output = previous.and_then(|tx| tx.output(out_point.index as usize).map(owned));
        return output.context("an input's previous transaction is not the one that it spends").map(Some);
    }
    let output = input.get(IN_SPENT_OUTPUT).map(|output| Output::read(&mut Reader::new(output), &mut Plain).map(owned));
    output.transpose().ok().context("a spent output is cut short")
}

/// Version 2 holds the transaction in parts.
fn assemble(global: &Map, inputs: &[Map], outputs: &[Map]) -> Result<Draft> {
    let input = |map: &Map| {
        let out_point = OutPoint {
            txid: Txid(map.array(IN_PREVIOUS_TXID)?),
            index: u32::from_le_bytes(map.array(IN_OUTPUT_INDEX)?),
        };
        let sequence = map.number(IN_SEQUENCE)?.map_or(Sequence::FINAL, Sequence);
        Ok(DraftInput { out_point, sequence, ..DraftInput::default() })
    };
    let output = |map: &Map| {
        let script = map.get(OUT_SCRIPT).context("an output has no script")?.to_vec();
        Ok(DraftOutput { amount: Amount(i64::from_le_bytes(map.array(OUT_AMOUNT)?)), script })
    };
    let locks = inputs.iter().map(|map| Ok([map.number(IN_HEIGHT_LOCK)?, map.number(IN_TIME_LOCK)?]));
    let mut locks = locks.collect::<Result<Vec<_>>>()?;
    locks.retain(|lock| *lock != [None, None]);
    // Of the kinds that suit every input, a height comes first.
    let latest = |kind: usize| locks.iter().try_fold(0, |latest, lock| Some(lock[kind]?.max(latest)));
    let lock_time = match locks.is_empty() {
        true => global.number(FALLBACK_LOCK_TIME)?.unwrap_or(0),
        false => latest(0).or(latest(1)).context("its inputs need both a height and a time as the lock")?,
    };
    Ok(Draft {
        version: u32::from_le_bytes(global.array(TX_VERSION)?),
        inputs: inputs.iter().map(input).collect::<Result<_>>()?,
        outputs: outputs.iter().map(output).collect::<Result<_>>()?,
        lock_time: LockTime(lock_time),
    })
}
