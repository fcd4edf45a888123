//! The store of terms. Equal terms are one term.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::rc::Rc;

use dashu_int::IBig;
use foldhash::{HashMap, HashSet};

use crate::Range;

/// An integer or a truth value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term(pub(crate) u32, PhantomData<*const ()>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    Truth(bool),
    Int(IBig),
    Variable(u32),
    /// A function of which nothing is known but its axioms.
    Apply(Rc<str>, Vec<Term>),
    /// Terms with their coefficients, in order, and a constant.
    Sum(Vec<(Term, IBig)>, IBig),
    Product(Term, Term),
    /// Rounded down, by a positive constant.
    Quotient(Term, IBig),
    Remainder(Term, IBig),
    Choice(Term, Term, Term),
    AtMostZero(Term),
    IsZero(Term),
    Not(Term),
    All(Vec<Term>),
    /// The same truth value, which a solver need not be told of until the rest of a question has a model.
    Deferred(Term),
}

impl Node {
    pub(crate) fn children(&self) -> Vec<Term> {
        match self {
            Self::Truth(_) | Self::Int(_) | Self::Variable(_) => Vec::new(),
            Self::Apply(_, terms) | Self::All(terms) => terms.clone(),
            Self::Sum(parts, _) => parts.iter().map(|part| part.0).collect(),
            Self::Product(a, b) => vec![*a, *b],
            Self::Choice(condition, a, b) => vec![*condition, *a, *b],
            Self::Quotient(a, _) | Self::Remainder(a, _) => vec![*a],
            Self::AtMostZero(a) | Self::IsZero(a) | Self::Not(a) | Self::Deferred(a) => vec![*a],
        }
    }
}

struct Entry {
    node: Rc<Node>,
    /// `None` for a truth value.
    range: Option<Range>,
    axioms: Vec<Term>,
}

pub(crate) struct Arena {
    entries: Vec<Entry>,
    known: HashMap<Rc<Node>, Term>,
    pub(crate) divisions: HashMap<(Term, Term), (Term, Term)>,
    /// What each quotient and remainder is of.
    pub(crate) operands: HashMap<Term, [Term; 2]>,
}

impl Arena {
    fn new() -> Self {
        let mut arena = Self {
            entries: Vec::new(),
            known: HashMap::default(),
            divisions: HashMap::default(),
            operands: HashMap::default(),
        };
        arena.intern(Node::Truth(false), None);
        arena.intern(Node::Truth(true), None);
        arena
    }

    fn intern(&mut self, node: Node, range: Option<Range>) -> Term {
        self.known.get(&node).copied().unwrap_or_else(|| {
            let (term, node) = (Term(self.entries.len() as u32, PhantomData), Rc::new(node));
            self.known.insert(node.clone(), term);
            self.entries.push(Entry { node, range, axioms: Vec::new() });
            term
        })
    }
}

thread_local! {
    pub(crate) static ARENA: RefCell<Arena> = RefCell::new(Arena::new());
}

/// Runs `job` with an empty arena, so that what it asks does not depend on what the thread asked before.
pub fn scope<T>(job: impl FnOnce() -> T) -> T {
    let outer = ARENA.replace(Arena::new());
    let result = job();
    ARENA.set(outer);
    result
}

impl Term {
    pub const FALSE: Self = Self(0, PhantomData);
    pub const TRUE: Self = Self(1, PhantomData);

    pub(crate) fn make(node: Node, range: Option<Range>) -> Self {
        ARENA.with_borrow_mut(|arena| arena.intern(node, range))
    }

    pub(crate) fn node(self) -> Rc<Node> {
        ARENA.with_borrow(|arena| arena.entries[self.0 as usize].node.clone())
    }

    pub(crate) fn sort(self) -> Option<Range> {
        ARENA.with_borrow(|arena| arena.entries[self.0 as usize].range)
    }

    pub(crate) fn axioms(self) -> Vec<Term> {
        ARENA.with_borrow(|arena| arena.entries[self.0 as usize].axioms.clone())
    }

    fn variable(range: Option<Range>) -> Self {
        Self::make(Node::Variable(ARENA.with_borrow(|arena| arena.entries.len() as u32)), range)
    }

    /// A new unknown truth value.
    pub fn flag() -> Self {
        Self::variable(None)
    }

    /// A new unknown integer.
    pub fn within(range: Range) -> Self {
        if range.width() == 1 { range.least.into() } else { Self::variable(Some(range)) }
    }

    pub fn between(least: impl Into<i128>, most: impl Into<i128>) -> Self {
        Self::within(Range::new(least.into(), most.into()))
    }

    /// An unknown function's value. A name always goes with the same range and number of arguments.
    pub fn apply(function: &str, arguments: &[Term], range: Range) -> Self {
        Self::make(Node::Apply(function.into(), arguments.to_vec()), Some(range))
    }

    /// States a fact that the solver is told wherever this term occurs. It must be added before the term is used in
    /// a question, and must never rule out a value of any other term's unknowns that can really occur.
    pub fn axiom(self, fact: Term) {
        if fact != Self::TRUE {
            ARENA.with_borrow_mut(|arena| arena.entries[self.0 as usize].axioms.push(fact));
        }
    }

    /// `terms`, each once, in the order in which they were made.
    pub fn unique(terms: impl IntoIterator<Item = Term>) -> Vec<Term> {
        let mut terms: Vec<Term> = terms.into_iter().collect();
        terms.sort_unstable_by_key(|term| term.0);
        terms.dedup();
        terms
    }

    pub fn range(self) -> Range {
        self.sort().unwrap_or(Range::new(0, 1))
    }

    pub fn constant(self) -> Option<IBig> {
        if let Node::Int(value) = &*self.node() { Some(value.clone()) } else { None }
    }

    /// Its value, if it is a constant that fits.
    pub fn known<T: TryFrom<IBig>>(self) -> Option<T> {
        T::try_from(self.constant()?).ok()
    }

    /// Every term that `roots` are computed from.
    fn parts(roots: Vec<Term>) -> HashSet<Term> {
        let (mut seen, mut open) = (HashSet::default(), roots);
        while let Some(term) = open.pop() {
            if seen.insert(term) {
                open.extend(term.node().children());
                open.extend(term.operands().into_iter().flatten());
            }
        }
        seen
    }

    fn operands(self) -> Option<[Term; 2]> {
        ARENA.with_borrow(|arena| arena.operands.get(&self).copied())
    }

    /// The unknowns that it is computed from.
    pub fn support(self) -> HashSet<Term> {
        let mut parts = Self::parts(vec![self]);
        parts.retain(|term| matches!(*term.node(), Node::Variable(_) | Node::Apply(..)));
        parts
    }

    /// The terms in it that go into a product of unknowns, or into a division by one.
    pub fn factors(self) -> HashSet<Term> {
        let operands = |term: Term| if let Node::Product(a, b) = *term.node() { Some([a, b]) } else { term.operands() };
        Self::parts(Self::parts(vec![self]).into_iter().filter_map(operands).flatten().collect())
    }

    /// The terms among which it only chooses.
    pub fn alternatives(self) -> Vec<Term> {
        let (mut seen, mut open, mut found) = (HashSet::default(), vec![self], Vec::new());
        while let Some(term) = open.pop() {
            match *term.node() {
                _ if !seen.insert(term) => {}
                Node::Choice(_, a, b) => open.extend([b, a]),
                _ => found.push(term),
            }
        }
        found
    }
}
