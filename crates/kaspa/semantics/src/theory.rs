//! What all the terms of one question share.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use fathomline_contract::Program;
use fathomline_smt::{IBig, Term};
use foldhash::{HashMap, HashSet};

use crate::bytes::Read;
use crate::hash::{Hash, Opening};

pub(crate) struct Theory {
    exact: Term,
    pub programs: Vec<Arc<Program>>,
    /// The hashes whose digest is a constant, and those whose digest is an unknown.
    pub opened: Vec<Rc<Hash>>,
    pub hashes: Vec<Rc<Hash>>,
    /// The constants that stand for the ids of covenants still to be made.
    pub future_ids: Vec<Term>,
    pub reads: Vec<Read>,
    pub read_values: HashSet<Term>,
    /// Constants too long to be numbers, each known by its position.
    pub long_constants: Vec<Rc<[u8]>>,
    pub words: HashSet<IBig>,
    pub bits: HashMap<Term, [Term; 8]>,
    free: BTreeSet<&'static str>,
    names: usize,
    splits: usize,
}

thread_local! {
    static THEORY: RefCell<Option<Theory>> = const { RefCell::new(None) };
}

/// Runs `job` with no terms yet. `programs` are the scripts that a lock can be an instance of.
pub fn scope<T>(programs: &[Arc<Program>], openings: &[Opening], job: impl FnOnce() -> T) -> T {
    fathomline_smt::scope(|| {
        let outer = THEORY.replace(Some(Theory {
            exact: Term::flag(),
            programs: programs.to_vec(),
            opened: Vec::new(),
            hashes: Vec::new(),
            future_ids: Vec::new(),
            reads: Vec::new(),
            read_values: HashSet::default(),
            long_constants: Vec::new(),
            words: HashSet::default(),
            bits: HashMap::default(),
            free: BTreeSet::new(),
            names: 0,
            splits: 0,
        }));
        programs
            .iter()
            .map(|program| Opening::of_template(program))
            .chain(openings.iter().cloned())
            .for_each(Opening::learn);
        let result = job();
        THEORY.set(outer);
        result
    })
}

pub(crate) fn with<T>(job: impl FnOnce(&mut Theory) -> T) -> T {
    THEORY.with_borrow_mut(|theory| job(theory.as_mut().expect("terms are made inside `scope`")))
}

/// Assume this to get a model that can be built. Never assume it in a proof.
pub fn exact() -> Term {
    with(|theory| theory.exact)
}

/// The kinds of thing that have been left free so far.
pub fn left_free() -> Vec<&'static str> {
    with(|theory| theory.free.iter().copied().collect())
}

/// A truth value of which nothing is known, and which is false in a model that is to be built.
pub(crate) fn free(what: &'static str) -> Term {
    note_free(what);
    let unknown = Term::flag();
    unknown.axiom(exact().implies(!unknown));
    unknown
}

pub(crate) fn note_free(what: &'static str) {
    with(|theory| theory.free.insert(what));
}

/// Whether one more string may be taken case by case. Cases of cases can be exponentially many.
pub(crate) fn may_split() -> bool {
    const MOST_SPLITS: usize = 50_000;
    with(|theory| {
        theory.splits += 1;
        theory.splits <= MOST_SPLITS
    })
}

/// A name for an unknown function that no other has.
pub(crate) fn fresh_name(stem: &str) -> Rc<str> {
    with(|theory| {
        theory.names += 1;
        format!("{stem} {}", theory.names).into()
    })
}
