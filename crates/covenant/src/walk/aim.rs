//! Steers a walk into one check: to break it, to break it by exactly one, or to pass it with nothing to spare.

use super::Walk;
use crate::contract::{Guard, Program, Site};
use crate::solve::{Comparison, Condition, Relation, Solved, Stop, possible};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Check(usize),
    /// One of the checks that the compiler wrote.
    Op(usize),
    /// All that a covenant macro checks.
    Macro,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum How {
    Hold,
    Break,
    BreakByOne,
    /// The comparison at `op` holds by `spare`, perhaps with one of its sides at a given value.
    Tight {
        op: usize,
        fixed: Option<(Side, i64)>,
        spare: i64,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Aim {
    pub target: Option<(Target, How)>,
    /// How many other checks may fail.
    pub tolerance: usize,
    /// How many of those may be broken on purpose, on the way to the target. The rest fail only if they must.
    early: usize,
    /// Ends the walk at the target, for a check behind which the script cannot go on.
    pub stop_at_target: bool,
    pub hit: bool,
    /// The comparison that was steered, and the side of it that moved.
    pub steered: Option<(usize, Side)>,
    tolerated: Vec<Target>,
}

/// A check as one path met it.
#[derive(Clone)]
pub struct Seen {
    pub op: usize,
    pub condition: Condition,
}

impl Side {
    pub fn opposite(self) -> Self {
        if self == Self::Left { Self::Right } else { Self::Left }
    }

    pub fn of<T>(self, [left, right]: [T; 2]) -> T {
        if self == Self::Left { left } else { right }
    }
}

impl Aim {
    pub fn at(target: Target, how: How) -> Self {
        Self { target: Some((target, how)), ..Self::default() }
    }

    pub fn tolerate(self, tolerance: usize, early: usize) -> Self {
        Self { tolerance, early, ..self }
    }

    /// With as much tolerance as `other` has.
    pub fn like(self, other: &Self) -> Self {
        Self { tolerance: other.tolerance, early: other.early, stop_at_target: other.stop_at_target, ..self }
    }

    pub fn stopping(self) -> Self {
        Self { stop_at_target: true, ..self }
    }
}

impl Target {
    pub fn of(program: &Program, op: usize) -> Self {
        match program.ops[op].site {
            Some(Site::BuiltIn(Guard::Macro)) => Self::Macro,
            site => site.and_then(Site::check).map_or(Self::Op(op), Self::Check),
        }
    }

    fn sites<'p>(&'p self, program: &'p Program) -> &'p [usize] {
        match self {
            Self::Check(check) => &program.checks[*check].sites,
            Self::Op(op) => std::slice::from_ref(op),
            Self::Macro => &[],
        }
    }
}

impl Walk<'_> {
    /// The sites of the target that lie ahead of `op`, while it is still to be hit by `input`.
    pub(super) fn sites_ahead(&self, input: usize, op: usize) -> Option<&[usize]> {
        let aim = self.aim.as_ref().filter(|aim| !aim.hit && input == self.frame().focus)?;
        let sites = aim.target.as_ref()?.0.sites(self.deployment.subject());
        Some(&sites[sites.partition_point(|&site| site < op)..])
    }

    /// A check of the audited contract, at `op` of `input`.
    pub(super) fn check(&mut self, input: usize, op: usize, condition: Condition) -> Solved {
        let program = self.deployment.subject();
        if program.ops[op].site == Some(Site::BuiltIn(Guard::ArgumentSize)) {
            return self.store.assume(&condition, true);
        }
        self.frame_mut().seen.push(Seen { op, condition: condition.clone() });
        let here = Target::of(program, op);
        let ahead = self.sites_ahead(input, op).map(|sites| (sites.first() == Some(&op), sites.len()));
        let Some(aim) = &self.aim else { return self.store.assume(&condition, true) };
        let (target, tolerance, known) = (aim.target, aim.tolerance, aim.tolerated.contains(&here));
        let may_choose = aim.early > 0 && !aim.hit;
        if let (Some((true, left)), Some((_, how))) = (ahead, target)
            && (left == 1 || self.store.choose(2) == 0)
        {
            let steered = self.steer(&condition, how)?;
            let aim = self.aim.get_or_insert_default();
            (aim.hit, aim.steered) = (true, steered);
            aim.tolerated.extend(matches!(how, How::Break | How::BreakByOne).then_some(here));
            return Ok(());
        }
        let can_hold = !known && tolerance == 0
            || self
                .store
                .settled(&condition)
                .unwrap_or_else(|| self.store.clone().attempt(|store| store.assume(&condition, true)));
        let on_purpose = can_hold && may_choose && (known || tolerance > 0) && self.store.choose(2) == 1;
        let holds = can_hold && !on_purpose;
        if let (false, false, Some(aim)) = (holds, known, &mut self.aim) {
            aim.tolerance -= 1;
            aim.early -= usize::from(on_purpose);
            aim.tolerated.push(here);
        }
        self.store.assume(&condition, holds)
    }

    /// Assumes `condition` as `how` says, and gives the comparison that was steered.
    pub fn steer(&mut self, condition: &Condition, how: How) -> Solved<Option<(usize, Side)>> {
        let mut comparisons = condition.comparisons();
        match how {
            How::Hold | How::Break => return self.store.assume(condition, how == How::Hold).map(|()| None),
            How::BreakByOne => comparisons.sort_by_key(|comparison| comparison.slack().is_none()),
            How::Tight { op, .. } => comparisons.retain(|comparison| comparison.op == Some(op)),
        }
        let comparison = comparisons.get(self.store.choose(comparisons.len())).ok_or(Stop::Impossible)?;
        let op = comparison.op.ok_or(Stop::Impossible)?;
        let moved = self.moved_side(comparison);
        let holds = how != How::BreakByOne;
        match (how, comparison.slack()) {
            (How::Tight { spare: spare @ 1.., .. }, slack) => {
                self.store.ints.equal(slack.ok_or(Stop::Impossible)?, spare)?
            }
            _ => self.at_edge(&if holds { comparison.clone() } else { comparison.negated() })?,
        }
        if let How::Tight { fixed: Some((fixed, value)), .. } = how {
            self.store.ints.equal(if fixed == Side::Left { &comparison.left } else { &comparison.right }, value)?;
        }
        // That one comparison must be what decides the whole.
        self.store.assume(condition, holds)?;
        self.store.assume(&condition.without(op, holds), !holds)?;
        Ok(Some((op, moved)))
    }

    /// The side that holds what the caller chooses, rather than the bound that the contract sets.
    fn moved_side(&self, comparison: &Comparison) -> Side {
        let ints = &self.store.ints;
        let chosen = |side| ints.softest(side).is_some_and(|softest| softest.0 < crate::solve::Stiffness::Clock);
        if chosen(&comparison.right) && !chosen(&comparison.left) { Side::Right } else { Side::Left }
    }

    /// Makes a comparison hold as barely as its unknowns allow.
    pub fn at_edge(&mut self, comparison: &Comparison) -> Solved {
        let gap = &comparison.left - &comparison.right;
        match comparison.slack().map(|slack| self.store.ints.simplify(&slack)) {
            Some(slack) => self.store.ints.equal(slack.reduced(), 0),
            None if comparison.relation == Relation::Equal => self.store.ints.equal(gap, 0),
            None => {
                let sign = [1, -1][self.store.choose(2)];
                let gap = self.store.ints.simplify(&(&gap * sign - 1));
                self.store.ints.equal(gap.reduced(), 0)
            }
        }
    }

    /// Whether the input in focus may end here.
    pub(super) fn aim_met(&self, input: usize) -> Solved {
        possible(self.sites_ahead(input, 0).is_none())
    }
}
