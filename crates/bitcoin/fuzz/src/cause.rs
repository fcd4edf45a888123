//! Tells faults apart by what their cases need.

use fathomline_cases::{Case, Target};
use fathomline_consensus::{Family, Flags};
use fathomline_probe::Field;

use crate::execution::Execution;
use crate::features::{self, EARLIER_REORGANISATION, Features, SIDE_BRANCH, Tier};
use crate::reasons;
use crate::symptom::{ACCEPTS, Divergence, STATE, Symptom};

/// The features of scripts that tell which soft fork refuses one, beside those of its shape.
const OF_SOFT_FORKS: [&str; 4] =
    ["strict DER", "multisig-dummy-empty", "OP_CHECKLOCKTIMEVERIFY", "OP_CHECKSEQUENCEVERIFY"];

/// Any of these takes a stack to a limit, or back from it, as well as another.
const FILLERS: [&str; 3] = ["OP_2DUP", "OP_3DUP", "OP_2DROP"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cause {
    /// That of its symptom.
    pub class: String,
    pub needs: Features,
}

/// What the cause of a case depends on, besides the case.
#[derive(Clone, Copy)]
pub struct Setting {
    /// The script flags that count as today's.
    pub fullest: Flags,
    /// Both kernels take scripts alone, so a fault in a script is reported there and not in its block.
    pub takes_scripts: bool,
}

impl Cause {
    /// All that the case involves. A chain case starts from genesis.
    pub fn of(case: &Case, execution: &Execution, divergence: &Divergence, setting: Setting) -> Self {
        let Divergence { symptom, step } = divergence;
        let mut needs = match symptom.field() {
            Some(Field::Parsed) => features::of_parsing(case, *step),
            _ if symptom.concerns_validation() => features::of(case, *step, setting.fullest),
            _ => Features::default(),
        };
        if let Symptom::Difference { field, rule: None, .. } = symptom
            && !symptom.is_verdict()
        {
            needs.add(field.says(), if symptom.concerns_validation() { Tier::Operation } else { Tier::Location });
            read_by(*field).iter().for_each(|rule| needs.add(*rule, Tier::Location));
        }
        let family = execution.refusal(*step).map(|refusal| refusal.rule.family());
        let is_for_script = matches!(family, Some(Family::Script | Family::Witness | Family::Taproot));
        let is_in_chain = case.target() == Target::Chain && setting.takes_scripts && symptom.is_verdict();
        if is_for_script && is_in_chain {
            // The interpreter is sound, so of how the script fails only the soft fork can matter.
            needs.retain(|name, tier| tier <= Tier::Shape || OF_SOFT_FORKS.contains(&name));
            needs.add("a failing script in a block", Tier::Location);
        }
        if let Some((_, reason)) = execution.reason(*step).filter(|_| symptom.is_verdict()) {
            needs.add(reasons::feature(reason), Tier::Location);
        }
        Self { class: symptom.class(), needs }
    }

    /// Leaves out what comes and goes by chance, unless there is little else.
    pub fn essential(mut self) -> Self {
        let least = match self.needs.highest() {
            Tier::Rule | Tier::Location => Tier::Shape,
            Tier::Operation | Tier::Quirk => Tier::UsualLimit,
            _ => Tier::Incidental,
        };
        let has_rule = self.needs.highest() >= Tier::Rule;
        self.needs.retain(|name, tier| tier >= least && !(has_rule && FILLERS.contains(&name)));
        self
    }

    pub fn is_specific(&self) -> bool {
        self.needs.highest() >= Tier::Operation
    }

    /// Whether it needs more than what nearly every case has.
    pub fn is_narrow(&self) -> bool {
        self.is_specific() || self.needs.at_least(Tier::UsualLimit) != self.needs.at_least(Tier::Shape)
    }

    /// Whether `other` has all that this cause needs. It may still have another cause.
    pub fn may_explain(&self, other: &Self) -> bool {
        // A kernel that lacks a check also shows it where a later check refuses the case.
        let fits = self.class == other.class || (self.class == ACCEPTS && other.class == STATE);
        fits && self.needs.is_subset(&other.needs)
    }

    /// The same, where `other` has nothing that says more about a cause.
    pub fn explains(&self, other: &Self) -> bool {
        self.may_explain(other) && other.needs.highest() <= self.needs.highest()
    }

    /// The same, where `other` has nothing else that says as much. It is safe for a case that was not shrunk.
    pub fn clearly_explains(&self, other: &Self) -> bool {
        self.may_explain(other) && self.needs.top() == other.needs.top()
    }

    /// Whether both are likely to be sides of one fault. This joins findings, and never hides one.
    pub fn is_related_to(&self, other: &Self) -> bool {
        let points_at = |one: &Self, other: &Self| one.needs.top().iter().any(|name| other.needs.has(name));
        if let (Some(ours), Some(theirs)) = (self.reason(), other.reason()) {
            return ours == theirs;
        }
        if self.follows_fork_of(other) || other.follows_fork_of(self) {
            return true;
        }
        match (self.is_specific(), other.is_specific()) {
            (true, true) => points_at(self, other) || points_at(other, self) || self.ends_like(other),
            (false, false) => {
                points_at(self, other) || points_at(other, self) || self.may_explain(other) || other.may_explain(self)
            }
            (true, false) => points_at(self, other) || other.outlines(self),
            (false, true) => points_at(other, self) || self.outlines(other),
        }
    }

    /// What a reorganisation leaves wrong can upset any later rule, so there the rule tells nothing.
    fn follows_fork_of(&self, other: &Self) -> bool {
        self.needs.has(EARLIER_REORGANISATION)
            && (other.needs.has(EARLIER_REORGANISATION) || other.needs.has(SIDE_BRANCH))
    }

    /// Whether both leave the same answer wrong after the same operation, whichever rule refused the block.
    fn ends_like(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|cause| cause.needs.at_least(Tier::Operation));
        self.class == STATE && other.class == STATE && ours.intersection(&theirs).count() >= 2
    }

    /// Whether this cause, which is only a shape, is an unusual one that `other` needs too.
    fn outlines(&self, other: &Self) -> bool {
        let shape = self.needs.at_least(Tier::Shape);
        let is_unusual = shape.iter().any(|name| !features::USUAL_SHAPES.contains(name));
        self.class == other.class && is_unusual && shape.iter().all(|name| other.needs.has(name))
    }

    pub fn reason(&self) -> Option<&str> {
        self.needs.top().into_iter().find(|name| name.starts_with(reasons::PREFIX))
    }
}

/// The rules that read this part of a stored coin, and that a fault in it may so come to break.
fn read_by(field: Field) -> &'static [&'static str] {
    match field {
        Field::SpentCoinbase => &["coinbase-mature"],
        Field::SpentHeights => &["coinbase-mature", "a relative lock"],
        Field::SpentAmounts => &["inputs-cover-outputs", "coinbase-within-reward"],
        _ => &[],
    }
}
