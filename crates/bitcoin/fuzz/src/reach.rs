//! Which target reaches each rule, and the few that no feasible input isolates.

use fathomline_cases::Target;
use fathomline_consensus::{Family, Rule};
use fathomline_evidence::Grade;

/// The target whose cases are aimed at this rule.
pub fn home(rule: Rule) -> Target {
    match rule.family() {
        // In a chain, any target but the one that is due is refused anyway.
        Family::Header if matches!(rule, Rule::PowTargetWellFormed | Rule::PowTargetWithinLimit) => Target::Block,
        Family::Wire | Family::Transaction => Target::Tx,
        Family::Script | Family::Witness | Family::Taproot => Target::Script,
        Family::Block => Target::Block,
        Family::Header | Family::Chain => Target::Chain,
    }
}

/// For a rule that cannot be isolated, the most that evidence can show, and why.
pub fn best_grade(rule: Rule) -> Option<(Grade, &'static str)> {
    Some(match rule {
        Rule::HeaderNoTimeWarp => {
            (Grade::Uncovered, "it applies only on testnet4, where each new header takes billions of hashes")
        }
        Rule::InputsWithinSupply | Rule::FeesWithinSupply => {
            (Grade::Uncovered, "no valid chain holds 21 million coins, and regtest holds under 15,000")
        }
        Rule::TxHasInputs => (Grade::Masked, "the wire format cannot express outputs without inputs"),
        Rule::TxOutputWithinSupply => (Grade::Masked, "an output above the supply puts the total above it too"),
        Rule::HeaderVersion2 | Rule::HeaderVersion3 => {
            (Grade::Masked, "where headers can be mined, version 4 is required from the first block")
        }
        Rule::TxOverwritesNothing => {
            (Grade::Masked, "where blocks can be mined, coinbases state their height, so a repeat spends spent coins")
        }
        _ => return None,
    })
}
