//! Hashes as functions without collisions, of which nothing else is known.

use std::cell::OnceCell;
use std::rc::Rc;

use fathomline_contract::Program;
use fathomline_ledger::Algorithm;
use fathomline_smt::{IBig, Range, Term, all, any};

use crate::Bytes;
use crate::bytes::Node;
use crate::theory::{self, exact};

pub(crate) const COVENANT_ID_KEY: &[u8] = b"CovenantID";

/// A digest whose preimage is known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Opening {
    pub algorithm: Algorithm,
    pub key: Vec<u8>,
    /// The preimage, in the pieces that a script joins it from.
    pub pieces: Vec<Vec<u8>>,
}

impl Opening {
    pub(crate) fn of_template(program: &Program) -> Self {
        Self { algorithm: Algorithm::Blake3, key: Vec::new(), pieces: program.template().into() }
    }

    pub(crate) fn learn(self) {
        let preimage = Bytes::join(self.pieces.iter().map(|piece| Bytes::constant(piece)));
        preimage.hash(self.algorithm, &Bytes::constant(&self.key));
    }
}

pub(crate) struct Hash {
    pub algorithm: Algorithm,
    pub key: Bytes,
    pub preimage: Bytes,
    pub known: Option<[u8; 32]>,
    /// Made only when it is compared with something other than a hash.
    pub value: OnceCell<Term>,
}

pub(crate) fn opened(digest: &[u8]) -> Option<Rc<Hash>> {
    theory::with(|theory| theory.opened.iter().find(|hash| hash.known.is_some_and(|known| known == digest)).cloned())
}

/// Nobody can mine a digest as small as this.
fn least_digest() -> Term {
    (IBig::ONE << 128).into()
}

/// In a model that is to be built, every new digest is just above this.
fn usual_digest() -> Term {
    (IBig::ONE << 200).into()
}

pub(crate) fn is_usual_digest(value: &IBig) -> bool {
    value >> 200 == IBig::ONE
}

impl Bytes {
    pub fn hash(&self, algorithm: Algorithm, key: &Bytes) -> Bytes {
        let known = key.known().zip(self.known()).and_then(|(key, data)| algorithm.digest(&key, &data));
        let hash = Rc::new(Hash { algorithm, key: key.clone(), preimage: self.clone(), known, value: OnceCell::new() });
        if known.is_some_and(|digest| opened(&digest).is_none()) {
            theory::with(|theory| theory.opened.push(hash.clone()));
        }
        Self::new(Node::Digest(hash), 32)
    }
}

impl Hash {
    pub(crate) fn is_of_script(&self) -> bool {
        self.algorithm == Algorithm::Blake2b && self.key.width() == Some(0)
    }

    /// It has the form of a template's hash: a length comes first.
    pub(crate) fn is_of_template(&self) -> bool {
        let pieces = self.preimage.pieces();
        self.algorithm == Algorithm::Blake3
            && pieces.len() >= 3
            && pieces[0].width() == Some(8)
            && self.preimage.len().range().most > 128
    }

    pub(crate) fn equals(self: &Rc<Self>, other: &Rc<Self>) -> Term {
        let is_digest = |piece: &&Bytes| matches!(piece.node(), Node::Digest(hash) if hash.known.is_none());
        // Nested hashes are compared by value, since a tree of preimages can be exponentially large.
        let is_nested = |hash: &Hash| hash.preimage.pieces().iter().any(|piece| is_digest(&piece));
        match self.known.zip(other.known) {
            Some((a, b)) => (a == b).into(),
            None if is_nested(self) && is_nested(other) && !self.is_of_script() => self.value().is(other.value()),
            None => self.has_inputs_of(other),
        }
    }

    fn has_inputs_of(&self, other: &Self) -> Term {
        match Term::from(self.algorithm == other.algorithm) & self.key.equals(&other.key) {
            Term::FALSE => Term::FALSE,
            keyed_alike => keyed_alike & self.preimage.equals(&other.preimage),
        }
    }

    fn function(&self) -> Option<String> {
        Some(format!("{:?} {:?}", self.algorithm, self.key.known()?))
    }

    /// Hashes of one kind have preimages of one length, and those of one shape have them in the same pieces.
    fn kind_and_shape(&self) -> Option<(String, Vec<usize>)> {
        let widths = self.preimage.pieces().iter().map(|piece| {
            piece.width().filter(|&width| {
                width <= 32 || piece.known().is_some() || width <= 64 && !matches!(piece.node(), Node::Choice(..))
            })
        });
        let widths: Vec<usize> = widths.collect::<Option<_>>()?;
        Some((format!("{} {}", self.function()?, widths.iter().sum::<usize>()), widths))
    }

    pub(crate) fn value(self: &Rc<Self>) -> Term {
        if let Some(known) = self.known {
            return Bytes::constant(&known).word();
        }
        if let Some(made) = self.value.get() {
            return *made;
        }
        let shape = self.kind_and_shape();
        let words: Vec<Term> = shape.iter().flat_map(|_| self.preimage.pieces()).map(Bytes::word).collect();
        let name = shape.as_ref().map(|(kind, widths)| format!("{kind} {widths:?}"));
        let value = name
            .as_ref()
            .map_or_else(|| Term::within(Range::NATURAL), |name| Term::apply(name, &words, Range::NATURAL));
        self.value.get_or_init(|| value);
        let (mut others, opened, future_ids) =
            theory::with(|theory| (theory.hashes.clone(), theory.opened.clone(), theory.future_ids.clone()));
        if others.iter().any(|other| other.value.get() == Some(&value)) {
            return value;
        }
        theory::with(|theory| theory.hashes.push(self.clone()));

        let of = |function: &str, digest: Term| Term::apply(function, &[digest], Range::ANY);
        let label = |text: &str| {
            Bytes::constant(&Algorithm::Blake3.digest(&[], text.as_bytes()).unwrap_or_default()[..7]).word()
        };
        if let Some(function) = self.function() {
            value.axiom(of("function of hash", value).is(label(&function)));
            others.retain(|other| other.function().is_none_or(|theirs| theirs == function));
        }
        value.axiom(of("length of preimage", value).is(self.preimage.len()));
        others.retain(|other| other.preimage.len().is(self.preimage.len()) != Term::FALSE);
        if let Some((name, (kind, widths))) = name.zip(shape.as_ref()) {
            value.axiom(all(words
                .iter()
                .enumerate()
                .map(|(at, word)| of(&format!("part {at} of {name}"), value).is(*word))));
            let inner = words.iter().zip(widths).filter(|(word, width)| **width == 32 && word.constant().is_none());
            value.axiom(all(inner.map(|(word, _)| of("depth", value).gt(of("depth", *word)))));
            others.retain(|other| other.kind_and_shape().is_none_or(|(theirs, cut)| theirs == *kind && cut != *widths));
        }
        let mut is_known = Vec::new();
        for other in others.iter().chain(&opened) {
            let (same_digest, same_inputs) = (value.is(other.value()), self.has_inputs_of(other));
            value.axiom(same_digest.iff(same_inputs));
            is_known.extend(other.known.map(|_| same_inputs));
        }
        if self.key.known().as_deref() == Some(COVENANT_ID_KEY) {
            is_known.extend(future_ids.into_iter().map(|id| value.is(id)));
        }
        value.axiom(
            value.ge(least_digest())
                & exact().implies(value.spans(usual_digest(), usual_digest() * 2 - 1) | any(is_known)),
        );
        value
    }
}
