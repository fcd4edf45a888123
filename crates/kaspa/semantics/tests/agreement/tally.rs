//! Holds the formula to the real verdict on each case, and counts what was really compared.

use fathomline_ledger::RECENT_BLOCK_KEY;
use fathomline_smt::{Answer, Solver};
use fathomline_validator::{Refusal, validate};
use kaspa_txscript::opcodes::codes::*;

use crate::case::Case;
use crate::pin::{Form, pinned};
use crate::watch::Blocks;

pub fn scale() -> usize {
    std::env::var("FATHOMLINE_TEST_SCALE").map_or(1, |scale| scale.parse().expect("the scale is a number"))
}

#[derive(Debug, Default)]
pub struct Counts {
    /// Questions, of which a case has one for each form.
    pub accepted: usize,
    pub refused: usize,
    pub undecided: usize,
    /// Models that the engine accepted.
    pub built: usize,
}

pub struct Tally {
    pub solver: Solver,
    pub counts: Counts,
    faults: Vec<String>,
}

/// An open transaction only bounds the size of a family.
fn is_pinned_whole(case: &Case, form: Form) -> bool {
    let counts = [OpAuthOutputCount, OpAuthOutputIdx, OpCovInputCount, OpCovInputIdx, OpCovOutputCount, OpCovOutputIdx];
    form == Form::Closed || case.chain.programs[0].ops.iter().all(|op| !counts.contains(&op.code))
}

impl Tally {
    pub fn new() -> Self {
        Self {
            solver: Solver::find().unwrap_or_else(|why| panic!("{why}")),
            counts: Counts::default(),
            faults: Vec::new(),
        }
    }

    fn fault(&mut self, name: &str, case: &Case, what: String) {
        let code = &case.chain.programs[0].code;
        self.faults.push(format!("{name}: {what}\n    script {}", hex::encode(&code[..code.len().min(200)])));
    }

    /// Whether the node accepts the case. A refusal is held against the formula only if `is_tight`.
    pub fn hold(&mut self, name: &str, case: &Case, is_tight: bool) -> bool {
        let (ruling, step) = (case.chain.judge_last(&case.plan).expect("the case can be built"), &case.plan.steps[0]);
        let accepted = ruling.accepted();
        let verdict = validate(&ruling.built.populated(), step.daa_score, step.time, Some(&Blocks(RECENT_BLOCK_KEY)));
        assert_eq!(accepted, verdict.is_ok(), "{name}: the validator says {verdict:?}");
        let is_tight = is_tight && !matches!(verdict, Err(Refusal::HeavierThanABlock));
        for form in
            [Form::Closed, Form::Open].into_iter().filter(|form| accepted || is_tight && is_pinned_whole(case, *form))
        {
            let formula = pinned(case, &ruling.built, form, true, &self.solver);
            match (formula.answer, accepted) {
                (Answer::Sat(_), true) => self.counts.accepted += 1,
                (Answer::Unsat, false) => self.counts.refused += 1,
                (Answer::Unsat, true) => self.fault(name, case, format!("UNSOUND: the {form:?} formula refuses")),
                (Answer::Sat(_), false) if formula.leaves_free => {}
                (Answer::Sat(_), false) => {
                    self.fault(
                        name,
                        case,
                        format!("the {form:?} formula accepts despite {:?} {:?}", ruling.script, ruling.node),
                    );
                }
                (Answer::Unknown(why), _) if why.contains("budget") || why.contains("multiplies") => {
                    self.counts.undecided += 1
                }
                (Answer::Unknown(why), _) => self.fault(name, case, why),
            }
        }
        accepted
    }

    /// Whether the node accepts a case that was built from a model, as it ought to.
    pub fn expect_accepted(&mut self, name: &str, case: &Case) -> bool {
        match case.chain.judge_last(&case.plan) {
            Some(ruling) if ruling.accepted() => {
                self.counts.built += 1;
                return true;
            }
            Some(ruling) => {
                self.fault(name, case, format!("its model is refused: {:?} {:?}", ruling.script, ruling.node))
            }
            None => self.fault(name, case, "its model cannot be built".into()),
        }
        false
    }

    pub fn close(self) -> Counts {
        let Self { counts, faults, .. } = self;
        println!("{counts:?}");
        assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
        assert!(counts.undecided * 20 <= counts.accepted + counts.refused, "too much is undecided: {counts:?}");
        counts
    }
}
