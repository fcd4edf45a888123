//! Core's `script_tests.json` and `sighash.json`.

use std::sync::LazyLock;

use fathomline_consensus::script::{HashType, Spending, Version, taproot};
use fathomline_consensus::transaction::DraftOutput;
use fathomline_consensus::{Flags, OutPoint, Output, Plain, Rule, Script, Transaction};
use serde_json::Value;

use crate::support::Kernel;
use crate::support::miner::{out_point, output, transfer};
use crate::vectors::{all_flag_sets, assemble, bytes, flags, list, load, text};

static VECTORS: LazyLock<Value> = LazyLock::new(|| load("script_tests.json"));

struct Vector {
    row: &'static Value,
    tx: Transaction,
    spent: DraftOutput,
    flags: Flags,
    has_policy_flags: bool,
    error: &'static str,
}

impl Vector {
    fn all() -> impl Iterator<Item = Self> {
        list(&VECTORS).iter().filter(|row| list(row).len() >= 4).map(Self::read)
    }

    fn read(row: &'static Value) -> Self {
        let (amount, items, fields) = match list(row) {
            [Value::Array(witness), fields @ ..] => {
                let (coins, items) = witness.split_last().unwrap();
                ((coins.as_f64().unwrap() * 1e8).round() as i64, items, fields)
            }
            fields => (0, &[][..], fields),
        };
        let (witness, output_key) = witness_from(items);
        let script = assemble(&text(&fields[1]).replace("#TAPROOTOUTPUT#", &format!("0x{}", hex::encode(output_key))));

        let mut credit = transfer([OutPoint::NULL], vec![output(amount, &script)]);
        (credit.version, credit.inputs[0].script) = (1, vec![0, 0]);
        let mut spend = transfer([out_point(&credit.build().unwrap(), 0)], vec![output(amount, &[])]);
        (spend.version, spend.inputs[0].script, spend.inputs[0].witness) = (1, assemble(text(&fields[0])), witness);
        let (flags, has_policy_flags) = flags(&fields[2]);
        let (tx, spent) = (spend.build().unwrap(), output(amount, &script));
        Self { row, tx, spent, flags, has_policy_flags, error: text(&fields[3]) }
    }

    fn passes(&self, kernel: Kernel, flags: Flags) -> bool {
        kernel.verify(self.tx.bytes(), &[self.spent.view()], 0..1, flags)
    }
}

/// A witness may ask for a one-leaf taproot tree to be made around its script. Also returns that tree's key.
fn witness_from(items: &[Value]) -> (Vec<Vec<u8>>, taproot::Key) {
    let secret = secp256k1::Keypair::from_secret_bytes(std::array::from_fn(|index| u8::from(index == 31))).unwrap();
    let internal_key = secret.x_only_public_key().0.to_byte_array();
    let (mut witness, mut output_key) = (Vec::<Vec<u8>>::new(), [0; 32]);
    for item in items {
        witness.push(match text(item).strip_prefix("#SCRIPT#") {
            Some(source) => assemble(source),
            None if item == "#CONTROLBLOCK#" => {
                let leaf = taproot::leaf_hash(taproot::TAPSCRIPT_LEAF_VERSION, Script(witness.last().unwrap()));
                let is_odd;
                (output_key, is_odd) = taproot::output_key(&internal_key, Some(&leaf)).unwrap();
                [&[taproot::TAPSCRIPT_LEAF_VERSION | u8::from(is_odd)], &internal_key[..]].concat()
            }
            None => bytes(item),
        });
    }
    (witness, output_key)
}

/// The errors under which Core may report a break of this rule.
fn errors_for(rule: Rule) -> &'static [&'static str] {
    use Rule::*;
    match rule {
        ScriptSize => &["SCRIPT_SIZE"],
        ScriptPushComplete | ScriptNoVerif | ScriptOpcodeDefined => &["BAD_OPCODE"],
        ScriptPushSize | WitnessItemSize => &["PUSH_SIZE"],
        ScriptOpCount => &["OP_COUNT"],
        ScriptOpcodeEnabled => &["DISABLED_OPCODE"],
        ScriptNoReturn => &["OP_RETURN"],
        BranchOpened | BranchClosed => &["UNBALANCED_CONDITIONAL"],
        StackHasOperands | StackIndexNotNegative | StackIndexInRange => &["INVALID_STACK_OPERATION"],
        AltStackHasOperand => &["INVALID_ALTSTACK_OPERATION"],
        StackSize => &["STACK_SIZE"],
        NumberSize | CltvOperandSize | CsvOperandSize => &["SCRIPTNUM"],
        VerifyTrue => &["VERIFY"],
        EqualVerifyTrue => &["EQUALVERIFY"],
        NumEqualVerifyTrue => &["NUMEQUALVERIFY"],
        MultisigKeysMin | MultisigKeysMax => &["PUBKEY_COUNT"],
        MultisigSignaturesMin | MultisigSignaturesMax => &["SIG_COUNT"],
        MultisigDummyEmpty => &["SIG_NULLDUMMY"],
        CsvNotNegative => &["NEGATIVE_LOCKTIME"],
        CsvTxVersion | CsvInputLocked => &["UNSATISFIED_LOCKTIME"],
        ScriptEndsTrue | P2shEndsTrue => &["EVAL_FALSE"],
        WitnessEndsTrue => &["EVAL_FALSE", "CLEANSTACK"],
        WitnessCleanStack => &["CLEANSTACK"],
        P2shPushOnly => &["SIG_PUSHONLY"],
        WitnessExpected => &["WITNESS_UNEXPECTED"],
        WitnessNativeScriptEmpty => &["WITNESS_MALLEATED"],
        WitnessWrappedScriptExact => &["WITNESS_MALLEATED_P2SH"],
        WitnessV0ProgramSize => &["WITNESS_PROGRAM_WRONG_LENGTH"],
        WitnessKeyHashItems | WitnessScriptMatches => &["WITNESS_PROGRAM_MISMATCH"],
        WitnessScriptPresent => &["WITNESS_PROGRAM_WITNESS_EMPTY"],
        TapscriptKeyNotEmpty => &["TAPSCRIPT_EMPTY_PUBKEY"],
        _ if rule.id().starts_with("der-") => &["SIG_DER"],
        _ => &[],
    }
}

#[test]
fn cores_script_vectors_get_their_verdict_for_their_reason() {
    let (core, model) = (Kernel::core(), Kernel::model());
    let (mut run, mut left_out) = (0, 0);
    for vector in Vector::all() {
        let flags = if vector.flags.is_coherent() { vector.flags } else { vector.flags | Flags::P2SH };
        if vector.error != "OK" && vector.has_policy_flags && vector.passes(core, flags) {
            left_out += 1;
            continue;
        }
        assert_eq!(vector.passes(model, flags), vector.error == "OK", "{}", vector.row);
        // A policy flag may have refused it earlier than consensus does.
        let only_consensus_refuses =
            !vector.has_policy_flags || (vector.row[2] == "P2SH,STRICTENC" && vector.error != "SIG_DER");
        if let Err(refusal) = Spending::new(&vector.tx, vec![vector.spent.view()]).verify(flags, &mut Plain) {
            assert!(
                !only_consensus_refuses || errors_for(refusal.rule).contains(&vector.error),
                "{refusal}: {}",
                vector.row
            );
        }
        run += 1;
    }
    assert_eq!((run, left_out), (1105, 117));
}

#[test]
fn cores_script_vectors_get_cores_verdict_under_all_96_sets_of_flags() {
    let (core, model) = (Kernel::core(), Kernel::model());
    let sets: Vec<Flags> = all_flag_sets().collect();
    assert_eq!(sets.len(), 96);
    for vector in Vector::all() {
        for &flags in &sets {
            assert_eq!(vector.passes(model, flags), vector.passes(core, flags), "{flags:?}: {}", vector.row);
        }
    }
}

#[test]
fn cores_500_signature_hashes_are_reproduced() {
    let vectors = load("sighash.json");
    let rows = &list(&vectors)[1..];
    assert_eq!(rows.len(), 500);
    for row in rows {
        let tx = Transaction::parse(&bytes(&row[0]), &mut Plain).unwrap();
        let (index, hash_type) = (row[2].as_u64().unwrap() as usize, HashType(row[3].as_i64().unwrap() as u32));
        let unknown = Output { amount: Default::default(), script: Script(&[]) };
        let spending = Spending::new(&tx, vec![unknown; tx.input_count()]);
        let mut digest =
            spending.spend(index).ecdsa_sighash(Version::Legacy, Script(&bytes(&row[1])), hash_type, &mut Plain);
        digest.reverse();
        assert_eq!(hex::encode(digest), text(&row[4]));
    }
}
