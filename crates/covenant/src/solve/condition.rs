//! The truth values of a script, kept as formulas until something depends on them.

use std::rc::Rc;

use super::{Bytes, Lin, Signature, Solved, Source, Stiffness, Store, possible};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Less,
    AtMost,
    Equal,
    Unequal,
    AtLeast,
    Greater,
}

impl Relation {
    pub fn negated(self) -> Self {
        match self {
            Self::Less => Self::AtLeast,
            Self::AtMost => Self::Greater,
            Self::Equal => Self::Unequal,
            Self::Unequal => Self::Equal,
            Self::AtLeast => Self::Less,
            Self::Greater => Self::AtMost,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Comparison {
    pub left: Lin,
    pub relation: Relation,
    pub right: Lin,
    /// The operation that made it, if the source has it as a comparison of numbers.
    pub op: Option<usize>,
}

impl Comparison {
    /// By how much an inequality holds: zero at its tightest. `None` for the two equalities.
    pub fn slack(&self) -> Option<Lin> {
        match self.relation {
            Relation::Less => Some(&self.right - &self.left - 1),
            Relation::AtMost => Some(&self.right - &self.left),
            Relation::AtLeast => Some(&self.left - &self.right),
            Relation::Greater => Some(&self.left - &self.right - 1),
            Relation::Equal | Relation::Unequal => None,
        }
    }

    pub fn negated(&self) -> Self {
        Self { relation: self.relation.negated(), ..self.clone() }
    }
}

/// A signature check.
#[derive(Debug)]
pub struct Demand {
    pub signature: Bytes,
    pub key: Bytes,
    pub message: Option<Bytes>,
    pub ecdsa: bool,
}

#[derive(Clone, Debug)]
pub enum Condition {
    Known(bool),
    Compare(Rc<Comparison>),
    Same(Bytes, Bytes),
    Signed(Rc<Demand>),
    Not(Rc<Condition>),
    Both(Rc<[Condition; 2]>),
}

impl Condition {
    pub fn compare(left: impl Into<Lin>, relation: Relation, right: impl Into<Lin>) -> Self {
        Self::Compare(Rc::new(Comparison { left: left.into(), relation, right: right.into(), op: None }))
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Known(truth) => Self::Known(!truth),
            Self::Not(inner) => Rc::unwrap_or_clone(inner),
            other => Self::Not(Rc::new(other)),
        }
    }

    pub fn and(self, other: Self) -> Self {
        Self::Both(Rc::new([self, other]))
    }

    pub fn or(self, other: Self) -> Self {
        self.negated().and(other.negated()).negated()
    }

    /// The source's comparisons of numbers, each turned so that its holding favours the whole.
    pub fn comparisons(&self) -> Vec<Comparison> {
        match self {
            Self::Compare(comparison) if comparison.op.is_some() => vec![Comparison::clone(comparison)],
            Self::Not(inner) => inner.comparisons().iter().map(Comparison::negated).collect(),
            Self::Both(parts) => parts.iter().flat_map(Self::comparisons).collect(),
            _ => Vec::new(),
        }
    }

    /// How many parts a full traversal meets.
    pub fn weight(&self) -> usize {
        match self {
            Self::Not(inner) => inner.weight(),
            Self::Both(parts) => parts.iter().map(Self::weight).sum(),
            _ => 1,
        }
    }

    /// Whether any comparison of numbers in it involves this unknown.
    pub fn mentions(&self, var: super::Var) -> bool {
        match self {
            Self::Compare(comparison) => comparison.left.factor(var) != 0 || comparison.right.factor(var) != 0,
            Self::Not(inner) => inner.mentions(var),
            Self::Both(parts) => parts.iter().any(|part| part.mentions(var)),
            _ => false,
        }
    }

    /// The same formula with the comparison made at `op` no longer helping it to be `wanted`.
    pub fn without(&self, op: usize, wanted: bool) -> Self {
        match self {
            Self::Compare(comparison) if comparison.op == Some(op) => Self::Known(!wanted),
            Self::Not(inner) => inner.without(op, !wanted).negated(),
            Self::Both(parts) => parts[0].without(op, wanted).and(parts[1].without(op, wanted)),
            other => other.clone(),
        }
    }
}

impl Store {
    /// The truth of `condition`, where it is plain without a search.
    pub fn settled(&self, condition: &Condition) -> Option<bool> {
        match condition {
            Condition::Known(truth) => Some(*truth),
            Condition::Compare(comparison) => match comparison.slack() {
                Some(slack) => {
                    let (low, high) = self.ints.range(&slack);
                    (low >= 0 || high < 0).then_some(low >= 0)
                }
                None => {
                    let (low, high) = self.ints.range(&(&comparison.left - &comparison.right));
                    let equal = (low == high || low > 0 || high < 0).then_some(low == 0 && high == 0)?;
                    Some(equal == (comparison.relation == Relation::Equal))
                }
            },
            Condition::Same(a, b) => {
                let difference = self.difference(a, b);
                (difference.sure || difference.none()).then_some(!difference.sure)
            }
            Condition::Signed(_) => None,
            Condition::Not(inner) => self.settled(inner).map(|truth| !truth),
            Condition::Both(parts) => match parts.each_ref().map(|part| self.settled(part)) {
                [Some(false), _] | [_, Some(false)] => Some(false),
                [Some(true), Some(true)] => Some(true),
                _ => None,
            },
        }
    }

    /// The truth that would disturb the current assignment least.
    fn likely(&self, condition: &Condition) -> bool {
        match condition {
            Condition::Known(truth) => *truth,
            Condition::Compare(comparison) => match comparison.slack() {
                Some(slack) => self.ints.value(&slack) >= 0,
                None => {
                    let equal = self.ints.value(&comparison.left) == self.ints.value(&comparison.right);
                    equal == (comparison.relation == Relation::Equal)
                }
            },
            Condition::Same(a, b) => {
                let difference = self.difference(a, b);
                !difference.sure && difference.numbers.iter().all(|gap| self.ints.value(gap) == 0)
            }
            Condition::Signed(_) => true,
            Condition::Not(inner) => !self.likely(inner),
            Condition::Both(parts) => parts.iter().all(|part| self.likely(part)),
        }
    }

    /// Assumes `condition` one way or the other, and says which.
    pub fn decide(&mut self, condition: &Condition) -> Solved<bool> {
        if let Some(truth) = self.settled(condition) {
            return Ok(truth);
        }
        let truth = self.likely(condition) == (self.choose(2) == 0);
        self.assume(condition, truth).map(|()| truth)
    }

    pub fn assume(&mut self, condition: &Condition, truth: bool) -> Solved {
        match condition {
            Condition::Known(known) => possible(*known == truth),
            Condition::Compare(comparison) if truth => self.assume_comparison(comparison),
            Condition::Compare(comparison) => self.assume_comparison(&comparison.negated()),
            Condition::Same(a, b) if truth => self.unify(a, b),
            Condition::Same(a, b) => self.separate(a, b),
            Condition::Signed(demand) if truth => self.sign(demand),
            Condition::Signed(demand) => {
                self.invalid.push(demand.clone());
                self.keep_invalid()
            }
            Condition::Not(inner) => self.assume(inner, !truth),
            Condition::Both(parts) if truth => parts.iter().try_for_each(|part| self.assume(part, true)),
            Condition::Both(parts) => {
                let [a, b] = &**parts;
                let (first, second) = if self.likely(a) && !self.likely(b) { (b, a) } else { (a, b) };
                match (self.settled(first), self.settled(second)) {
                    (Some(false), _) | (_, Some(false)) => Ok(()),
                    (Some(true), _) => self.assume(second, false),
                    (_, Some(true)) => self.assume(first, false),
                    _ if self.choose(2) == 0 => self.assume(first, false),
                    _ => self.assume(first, true).and_then(|()| self.assume(second, false)),
                }
            }
        }
    }

    pub fn assume_comparison(&mut self, comparison: &Comparison) -> Solved {
        match comparison.slack() {
            Some(slack) => self.ints.at_least(slack, 0),
            None if comparison.relation == Relation::Equal => self.ints.equal(&comparison.left, &comparison.right),
            None => self.ints.unequal(&comparison.left, &comparison.right),
        }
    }

    /// The signature that `bytes` begin with.
    pub fn signature_in(&self, bytes: &Bytes) -> Option<usize> {
        match self.resolve(bytes).pieces().first()?.source {
            Source::Signature(id) => Some(id),
            _ => None,
        }
    }

    /// Records who must sign what. One signature serves one key and one message.
    fn sign(&mut self, demand: &Demand) -> Solved {
        if let Some(id) = self.signature_in(&demand.signature) {
            let earlier = self.signatures[id].clone();
            possible(earlier.ecdsa == demand.ecdsa && earlier.message.is_some() == demand.message.is_some())?;
            self.unify(&earlier.key, &demand.key)?;
            return earlier.message.iter().zip(&demand.message).try_for_each(|(a, b)| self.unify(a, b));
        }
        let len = 64 + usize::from(demand.message.is_none());
        let fixed = |piece: &super::Piece| matches!(piece.source, Source::Free(atom) if self.atoms[atom].stiffness > Stiffness::Argument);
        // A transaction's signature cannot stand in the script that it spends.
        possible(demand.message.is_some() || !self.mentions(&demand.signature, &mut { fixed }))?;
        self.signatures.push(Signature {
            key: demand.key.clone(),
            message: demand.message.clone(),
            ecdsa: demand.ecdsa,
        });
        self.unify(&demand.signature, &Bytes::whole(Source::Signature(self.signatures.len() - 1), len))?;
        self.keep_invalid()
    }

    /// A signature that one check refused and another accepted is for another key or message.
    fn keep_invalid(&mut self) -> Solved {
        for demand in self.invalid.clone() {
            if let Some(id) = self.signature_in(&demand.signature) {
                let made = &self.signatures[id];
                let subject = |key, message: &Option<Bytes>| Bytes::join([key].into_iter().chain(message));
                let (signed, checked) = (subject(&made.key, &made.message), subject(&demand.key, &demand.message));
                self.separate(&signed, &checked)?;
            }
        }
        Ok(())
    }

    /// The signature checks that must fail.
    pub fn invalid(&self) -> Vec<Rc<Demand>> {
        self.invalid.clone()
    }
}
