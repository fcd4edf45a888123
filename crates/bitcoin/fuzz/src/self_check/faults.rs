//! The faults that the self-check plants, and those that no feasible case could show.

use fathomline_cases::Network::{self, Mainnet, Signet, Testnet3, Testnet4};
use fathomline_cases::Target;
use fathomline_consensus::{Field, Quirk, Rule};
use fathomline_probe::Fault::{self, Cap, Drop, Ignore, Loosen, Tighten};

use crate::reach::{best_grade, home};

/// The ways in which implementations have really diverged from Core, each as a fault of the model.
const DIVERGENCES: &[(&str, Fault)] = &[
    ("a parser limit on a witness item", Cap(Field::WitnessItem, 11_000)),
    ("a parser limit on the number of witness items", Cap(Field::WitnessItemCount, 500_000)),
    ("a parser limit on an output script", Cap(Field::OutputScript, 10_000)),
    ("a non-canonical CompactSize", Drop(Rule::WireSizeCanonical)),
    ("an unbounded CompactSize", Drop(Rule::WireSizeInRange)),
    ("a witness flag with no witness", Drop(Rule::WireWitnessPresent)),
    ("a block with no transaction", Drop(Rule::BlockHasTransactions)),
    ("an unchecked sum of outputs", Drop(Rule::TxTotalWithinSupply)),
    ("duplicate inputs", Drop(Rule::TxInputsDistinct)),
    ("outputs of no value refused", Tighten(Rule::TxOutputNotNegative)),
    ("the bytes of false", Ignore(Quirk::ZeroBytesAreFalse)),
    ("negative zero", Ignore(Quirk::NegativeZeroIsFalse)),
    ("operands over four bytes", Drop(Rule::NumberSize)),
    ("a push cut short", Drop(Rule::ScriptPushComplete)),
    ("a stack operation off by one", Ignore(Quirk::PickCountsFromZero)),
    ("an opcode that goes on with a short stack", Drop(Rule::StackHasOperands)),
    ("the signature's removal from the script code", Ignore(Quirk::SignatureLeavesScriptCode)),
    ("the position of OP_CODESEPARATOR", Ignore(Quirk::SeparatorStartsScriptCode)),
    ("SIGHASH_SINGLE without its output", Ignore(Quirk::SingleWithoutOutputSignsOne)),
    ("undefined hash types", Ignore(Quirk::UndefinedHashTypesSign)),
    ("a signed field for an unsigned one", Ignore(Quirk::VersionIsUnsigned)),
    ("a negative lock operand", Drop(Rule::CltvNotNegative)),
    ("a disabled lock operand", Ignore(Quirk::CsvDisabledOperandPasses)),
    ("a non-minimal push taken for a witness program", Ignore(Quirk::WitnessProgramIsDirectPush)),
    ("unknown key types in tapscript", Ignore(Quirk::UnknownKeyTypesPass)),
    ("lock times unchecked in blocks", Drop(Rule::TxFinalByHeight)),
    ("a child before its parent, or a double spend within a block", Drop(Rule::InputUnspent)),
    ("a mutated block that gets the honest one marked invalid", Ignore(Quirk::MutatedBlocksAreForgotten)),
    ("a transaction id twice in a block", Drop(Rule::BlockMerkleUnmutated)),
    ("a transaction id twice in a chain", Drop(Rule::TxOverwritesNothing)),
    ("retarget arithmetic", Ignore(Quirk::RetargetIsClamped)),
    ("testnet's minimum-difficulty rule", Ignore(Quirk::LateBlocksAreEasy)),
];

/// Every rule dropped, every limit moved each way, every quirk ignored, and the parser limits.
pub fn all() -> Vec<Fault> {
    let mut faults = Vec::new();
    for &rule in Rule::ALL {
        faults.extend(rule.can_be_dropped().then_some(Drop(rule)));
        faults.extend([Loosen(rule), Tighten(rule)].into_iter().filter(|_| rule.is_numeric()));
    }
    faults.extend(Quirk::ALL.iter().copied().map(Ignore));
    faults.extend(DIVERGENCES.iter().map(|(_, fault)| *fault).filter(|fault| matches!(fault, Cap(..))));
    faults
}

pub fn divergence(fault: Fault) -> Option<&'static str> {
    DIVERGENCES.iter().find(|(_, planted)| *planted == fault).map(|(kind, _)| *kind)
}

/// The target that is meant to notice it.
pub fn target(fault: Fault) -> Target {
    use Quirk::*;
    match fault {
        Drop(rule) | Loosen(rule) | Tighten(rule) => home(rule),
        Cap(..) => Target::Tx,
        Ignore(
            RetargetSkipsAnInterval
            | RetargetIsClamped
            | LateBlocksAreEasy
            | FinalSequencesLiftLockTime
            | LastCommitmentCounts
            | MutatedBlocksAreForgotten
            | FirstSeenWinsTies,
        ) => Target::Chain,
        Ignore(_) => Target::Script,
    }
}

/// Why the fault changes no answer to any feasible case. `headers` says how many real ones a network has.
pub fn out_of_reach(fault: Fault, headers: impl Fn(Network) -> usize) -> Option<&'static str> {
    match fault {
        // A limit that is too tight refuses valid cases, even where other rules mask its refusals.
        Tighten(Rule::TxHasInputs | Rule::TxOutputWithinSupply) => None,
        Drop(rule) | Loosen(rule) | Tighten(rule) => best_grade(rule).map(|(_, why)| why),
        Ignore(Quirk::RetargetIsClamped) if headers(Signet) < 2016 => {
            Some("it needs 2,016 signet headers from --chain-data")
        }
        Ignore(Quirk::RetargetSkipsAnInterval) if headers(Mainnet) <= 32_256 && headers(Signet) <= 4032 => Some(
            "it needs real headers past a later retarget that the limit does not cap: mainnet's 32,256 or signet's 4,032",
        ),
        Ignore(Quirk::LateBlocksAreEasy) if headers(Testnet3).max(headers(Testnet4)) <= 4033 => {
            Some("it needs real testnet headers from after the difficulty has risen, past height 4,032")
        }
        _ => None,
    }
}
