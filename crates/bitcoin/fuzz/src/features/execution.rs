//! The features that show while the model runs a case.

use std::collections::BTreeSet;

use fathomline_consensus::script::opcode::*;
use fathomline_consensus::script::{Step, Version};
use fathomline_consensus::{Check, Field, Measure, Opcode, Quirk, Rule, Rules, Verdict};

use super::set::{Features, Tier};
use super::shape::add_hash_type;
use crate::symptom::is_catch_all;

/// A part of a transaction above this size is larger than any that an ordinary one has.
const USUAL_SIZE: usize = 520;
/// Most cases sit on a limit as low as this.
const LOW_LIMIT: u64 = 6;

pub struct Observer<'a> {
    features: &'a mut Features,
    quirks: BTreeSet<Quirk>,
    /// Each with whether it ran. A script may have millions of steps, so they are named last.
    opcodes: BTreeSet<(Opcode, bool)>,
    at_limit: BTreeSet<(Rule, bool)>,
    checked: BTreeSet<Rule>,
}

impl<'a> Observer<'a> {
    pub fn new(features: &'a mut Features) -> Self {
        let (quirks, opcodes, at_limit, checked) = Default::default();
        Self { features, quirks, opcodes, at_limit, checked }
    }

    /// Gives the quirks that the case met.
    pub fn finish(self, refusal: Option<Check>) -> BTreeSet<Quirk> {
        let features = self.features;
        for (opcode, runs) in self.opcodes {
            add_opcode(opcode, runs, features);
        }
        for topic in self.checked.into_iter().filter(|rule| applies_to_few(*rule)).filter_map(topic) {
            features.add(topic, Tier::Operation);
        }
        for (rule, is_low) in self.at_limit {
            let tier = tier_at_limit(rule, is_low);
            features.add(format!("the limit of {}", rule.id()), tier.min(Tier::Shape));
            if tier > Tier::Shape {
                features.add(topic(rule).unwrap_or(rule.id()), tier);
            }
        }
        match refusal.map(|refusal| refusal.rule) {
            Some(rule) if is_catch_all(rule) => features.add(rule.id(), Tier::Incidental),
            Some(rule) => topic(rule).into_iter().chain([rule.id()]).for_each(|name| features.add(name, Tier::Rule)),
            None => {}
        }
        self.quirks
    }
}

/// Rules that one piece of code usually enforces together.
fn topic(rule: Rule) -> Option<&'static str> {
    use Rule::*;
    Some(match rule {
        _ if (DerSize..=DerIntegerMinimal).contains(&rule) => "strict DER",
        _ if (CltvOperandSize..=CltvInputNotFinal).contains(&rule) => "OP_CHECKLOCKTIMEVERIFY",
        _ if (CsvOperandSize..=CsvReached).contains(&rule) => "OP_CHECKSEQUENCEVERIFY",
        TxOutputWithinSupply | TxTotalWithinSupply => "the supply",
        TxFitsInBlock | BlockSize => "the size of a block",
        TxFinalByHeight | TxFinalByTime => "a lock time in force",
        RelativeLockByHeight | RelativeLockByTime => "a relative lock",
        BlockLegacySigops | BlockSigopCost => "the count of signature operations",
        HeaderVersion2 | HeaderVersion3 | HeaderVersion4 => "the header's version",
        PowTargetWellFormed | PowTargetWithinLimit | HeaderDifficulty => "the target",
        BlockWitnessReservedValue | BlockWitnessCommitment | BlockWitnessCommitted => "the witness commitment",
        _ => return None,
    })
}

fn applies_to_few(rule: Rule) -> bool {
    matches!(rule, Rule::TxFinalByHeight | Rule::TxFinalByTime | Rule::RelativeLockByHeight | Rule::RelativeLockByTime)
}

fn tier_at_limit(rule: Rule, is_low: bool) -> Tier {
    use Rule::*;
    match rule {
        TaprootControlMin => Tier::Incidental,
        // Plain blocks and locks are built on these limits.
        CoinbaseWithinReward | InputsCoverOutputs | HeaderVersion4 | CltvReached | CsvReached => Tier::UsualLimit,
        HeaderAfterMedianTime => Tier::Operation,
        RelativeLockByHeight | RelativeLockByTime | TxFinalByHeight | TapscriptBudget => Tier::Rule,
        _ if !is_low => Tier::Rule,
        NumberSize | CltvOperandSize | CsvOperandSize | StackIndexInRange | TxOutputNotNegative => Tier::UsualLimit,
        MultisigKeysMin | MultisigSignaturesMin | CoinbaseScriptMin => Tier::UsualLimit,
        _ => Tier::Incidental,
    }
}

fn add_opcode(opcode: Opcode, runs: bool, features: &mut Features) {
    features.add_if(!runs, "a skipped branch", Tier::Shape);
    let (name, tier) = match opcode {
        _ if opcode < OP_PUSHDATA1 || opcode.small_number().is_some() => return,
        OP_CHECKSIG | OP_CHECKSIGVERIFY if runs => ("a signature check".into(), Tier::Shape),
        OP_CHECKMULTISIGVERIFY => (OP_CHECKMULTISIG.to_string(), Tier::Operation),
        OP_EQUAL | OP_EQUALVERIFY | OP_VERIFY | OP_DROP | OP_DEPTH | OP_NOT | OP_0NOTEQUAL | OP_IF | OP_ENDIF
        | OP_DUP | OP_HASH160 | OP_PUSHDATA1 | OP_PUSHDATA2 | OP_1NEGATE | OP_NOP => {
            (opcode.to_string(), Tier::Incidental)
        }
        _ => (opcode.to_string(), Tier::Operation),
    };
    features.add(name, tier);
}

impl Rules for Observer<'_> {
    fn judge(&mut self, check: Check) -> bool {
        self.checked.insert(check.rule);
        if let (Measure::AtMost { limit, .. } | Measure::AtLeast { limit, .. }, Some(0)) =
            (check.measure, check.slack())
        {
            self.at_limit.insert((check.rule, limit.unsigned_abs() <= LOW_LIMIT));
        }
        check.passes()
    }

    fn follows(&mut self, quirk: Quirk) -> bool {
        self.quirks.insert(quirk);
        true
    }

    fn parsed(&mut self, field: Field, size: usize) -> Verdict {
        let name = match field {
            Field::InputScript => "a long input script",
            Field::OutputScript => "a long output script",
            Field::WitnessItemCount => "many witness items",
            Field::WitnessItem => "a long witness item",
        };
        self.features.add_if(size > USUAL_SIZE, name, Tier::Operation);
        Ok(())
    }

    fn before_step(&mut self, step: &Step<'_>) {
        let opcode = step.instruction.opcode;
        self.opcodes.insert((opcode, step.runs));
        if step.position == 0 {
            self.features.add_if(step.script.is_script_hash(), "a script hash", Tier::Shape);
            self.features.add_if(step.version == Version::WitnessV0, "a witness script", Tier::Shape);
            self.features.add_if(step.version == Version::Tapscript, "tapscript", Tier::Shape);
        }
        let operands = match opcode {
            _ if !step.runs => 0,
            OP_CHECKSIG | OP_CHECKSIGVERIFY => 2,
            OP_CHECKSIGADD => 3,
            OP_CHECKMULTISIG | OP_CHECKMULTISIGVERIFY => 42,
            _ => 0,
        };
        for item in step.stack.iter().rev().take(operands).skip(1) {
            let has_hash_type =
                if step.version == Version::Tapscript { item.len() == 65 } else { item.starts_with(&[0x30]) };
            item.last().filter(|_| has_hash_type).into_iter().for_each(|kind| add_hash_type(*kind, self.features));
        }
    }
}
