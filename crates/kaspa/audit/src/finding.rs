//! Faults that real transactions show, and their form in a report.

use fathomline_evidence::Finding;
use serde::Deserialize;

use crate::config::Config;
use crate::system::{EntryId, System};
use crate::trace::Witness;
use crate::{demonstration, describe};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Theft,
    Drain,
    Escape,
    DoubleSatisfaction,
    LimitReset,
    GainfulCycle,
    Inflation,
    Shift,
    Freeze,
    Quorum,
    Replay,
    ViolatedClaim,
    OverRefusal,
    AuthorityGrowth,
    PinnedValue,
}

impl Kind {
    /// The kinds that need no configuration, each with the property that it breaks.
    pub const UNAIDED: [(Self, &'static str); 11] = [
        (Self::Theft, "A stranger cannot take tokens, or an amount that grows with the funds"),
        (Self::Drain, "A stranger cannot destroy such an amount, at once or by repeating a call"),
        (Self::Escape, "A signer cannot take the funds through an entrypoint that is there to restrict him"),
        (Self::DoubleSatisfaction, "Coins that are spent together give up no more than they would apart"),
        (Self::LimitReset, "While the clock stands still, no calls can be repeated to pay out past a limit"),
        (
            Self::GainfulCycle,
            "While the clock stands still, no calls can be repeated to raise what their caller has or is owed",
        ),
        (Self::Inflation, "A quantity that is split, merged or traded does not grow by itself"),
        (Self::Shift, "No call lowers what another party can take, where the same entrypoint could leave it whole"),
        (Self::Freeze, "No party's call leaves funds that nobody can move"),
        (Self::Quorum, "Signature checks that different keys can meet are not met by one"),
        (Self::Replay, "A signed message or a committed leaf has one effect, once, on one instance"),
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Theft => "theft",
            Self::Drain => "drain",
            Self::Escape => "escape",
            Self::DoubleSatisfaction => "double-satisfaction",
            Self::LimitReset => "limit-reset",
            Self::GainfulCycle => "gainful-cycle",
            Self::Inflation => "inflation",
            Self::Shift => "shift",
            Self::Freeze => "freeze",
            Self::Quorum => "quorum",
            Self::Replay => "replay",
            Self::ViolatedClaim => "violated-claim",
            Self::OverRefusal => "over-refusal",
            Self::AuthorityGrowth => "authority-growth",
            Self::PinnedValue => "pinned-value",
        }
    }

    /// The fault is that the last transaction is refused.
    pub fn ends_refused(self) -> bool {
        matches!(self, Self::OverRefusal | Self::PinnedValue)
    }
}

#[derive(Clone)]
pub struct Attack {
    pub kind: Kind,
    pub entry: EntryId,
    pub title: String,
    pub details: Vec<String>,
    pub witness: Witness,
    /// The operation beside which the check is missing.
    pub op: Option<usize>,
    /// It needs no party's key.
    pub is_open_to_all: bool,
    /// The sentence of the claim that it is about.
    pub claim: Option<String>,
}

impl Attack {
    pub fn new(kind: Kind, entry: EntryId, title: String, details: Vec<String>, witness: Witness) -> Self {
        Self { kind, entry, title, details, witness, op: None, is_open_to_all: false, claim: None }
    }

    fn severity(&self) -> &'static str {
        match self.kind {
            Kind::OverRefusal | Kind::PinnedValue | Kind::ViolatedClaim | Kind::AuthorityGrowth => "medium",
            Kind::DoubleSatisfaction => "high",
            _ if self.is_open_to_all => "critical",
            _ => "high",
        }
    }

    /// Which entries of the configuration accept it.
    pub fn acceptances(&self, system: &System<'_>, config: &Config) -> Vec<usize> {
        let accepts = |accepted: &crate::config::Accepted| {
            *accepted.kind.get_ref() == self.kind
                && system.find_entry(accepted.entrypoint.get_ref()) == Ok(self.entry)
                && accepted.claim.as_ref().is_none_or(|claim| Some(claim.get_ref()) == self.claim.as_ref())
        };
        config
            .file
            .accepted
            .iter()
            .enumerate()
            .filter(|accepted| accepts(accepted.1))
            .map(|accepted| accepted.0)
            .collect()
    }

    /// `setting` says under which parameters it was found, if not the usual ones.
    pub fn finding(&self, system: &System<'_>, config: &Config, setting: Option<&str>) -> Finding {
        let accepted =
            self.acceptances(system, config).first().map(|at| config.file.accepted[*at].reason.get_ref().clone());
        let plan = &self.witness.world.plan;
        Finding {
            kind: self.kind.name().to_owned(),
            title: setting.map_or_else(|| self.title.clone(), |setting| format!("{setting}, {}", self.title)),
            severity: Some(self.severity().to_owned()),
            group: system.label(self.entry),
            place: Some(system.place(self.entry, self.op)),
            details: self.details.clone(),
            transactions: describe::drawings(system, plan, self.witness.from),
            accepted,
            demonstration: demonstration::save(system, plan, self.kind.ends_refused()),
            ..Finding::default()
        }
    }
}
