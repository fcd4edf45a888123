//! Equality and inequality of byte strings.

use std::sync::Arc;

use kaspa_txscript::deserialize_i64;

use super::bytes::Number;
use super::store::{Binding, encode};
use super::{Bytes, Hashed, Lin, Piece, Solved, Source, Stiffness, Stop, Store, possible};

/// A part of a hash this long is taken to identify it.
const IDENTIFYING: usize = 8;

/// How two strings might differ.
#[derive(Default)]
pub(super) struct Difference {
    pub sure: bool,
    /// Unknown bytes stand opposite something else. Left alone, they will differ.
    pub open: bool,
    /// Terms of which one being non-zero would do.
    pub numbers: Vec<Lin>,
}

impl Difference {
    pub fn none(&self) -> bool {
        !self.sure && !self.open && self.numbers.is_empty()
    }
}

/// The longest first stretch of `a` and `b` over which each has one source, or is constant.
fn heads(a: &Bytes, b: &Bytes) -> (Piece, Piece) {
    let run = |bytes: &Bytes| match bytes.pieces()[0].source {
        Source::Constant(_) => bytes.pieces().iter().map_while(Piece::constant).map(<[u8]>::len).sum(),
        _ => bytes.pieces()[0].len,
    };
    let (x, y) = (&a.pieces()[0], &b.pieces()[0]);
    let len = if x.constant().is_some() && y.constant().is_some() { x.len.min(y.len) } else { run(a).min(run(b)) };
    let head = |bytes: &Bytes| match &bytes.pieces()[0] {
        first if first.len >= len => first.part(0, len),
        _ => Bytes::from(&bytes.slice(0, len).constant().expect("a run of constants")[..]).pieces()[0].clone(),
    };
    (head(a), head(b))
}

fn skip(bytes: &Bytes, mut len: usize) -> Bytes {
    let rest = bytes.pieces().iter().map(|piece| {
        let skipped = len.min(piece.len);
        len -= skipped;
        piece.part(skipped, piece.len - skipped)
    });
    rest.collect()
}

/// The value of which `bytes` are the one encoding.
fn decode(bytes: &[u8], number: &Number) -> Option<i128> {
    let value = match number.signed {
        true => deserialize_i64(bytes).ok()?.into(),
        false => bytes.iter().rev().fold(0, |value, &byte| value << 8 | i128::from(byte)),
    };
    (encode(value, number.width, number.signed)? == bytes).then_some(value)
}

impl Store {
    pub fn unify(&mut self, a: &Bytes, b: &Bytes) -> Solved {
        self.unify_strings(a, b)?;
        possible(self.unequal.iter().all(|(a, b)| !self.difference(a, b).none()))
    }

    fn unify_strings(&mut self, a: &Bytes, b: &Bytes) -> Solved {
        self.ints.equal(self.len(a), self.len(b))?;
        let (mut a, mut b) = (a.clone(), b.clone());
        loop {
            (a, b) = (self.resolve(&a), self.resolve(&b));
            match (a.pieces().first(), b.pieces().first()) {
                (None, None) => return Ok(()),
                (Some(x), Some(y)) if x.is_rest() && x.source.same(&y.source) && x.at == y.at => {
                    [a, b] = [&a, &b].map(|bytes| bytes.pieces()[1..].iter().cloned().collect());
                }
                (Some(rest), _) | (_, Some(rest)) if rest.is_rest() => drop(self.close(&rest.clone().into())?),
                (Some(_), Some(_)) => {
                    let (x, y) = heads(&a, &b);
                    self.unify_pieces(&x, &y)?;
                    (a, b) = (skip(&a, x.len), skip(&b, x.len));
                }
                _ => return Err(Stop::Impossible),
            }
        }
    }

    fn unify_pieces(&mut self, x: &Piece, y: &Piece) -> Solved {
        if x.source.same(&y.source) && x.at == y.at {
            return Ok(());
        }
        match (&x.source, &y.source) {
            (Source::Constant(_), Source::Constant(_)) => possible(x.constant() == y.constant()),
            (&Source::Free(a), &Source::Free(b)) => {
                let rank = |atom: usize| (self.atoms[atom].stiffness, usize::MAX - atom);
                if rank(a) < rank(b) { self.bind(x, y) } else { self.bind(y, x) }
            }
            (Source::Free(_), _) => self.bind(x, y),
            (_, Source::Free(_)) => self.bind(y, x),
            (Source::Constant(_), _) => self.unify_pieces(y, x),
            (Source::Hash(a), Source::Hash(b)) if x.len >= IDENTIFYING => {
                possible(a.algorithm == b.algorithm && x.at == y.at)?;
                self.unify_strings(&a.key, &b.key)?;
                self.unify_strings(&a.data, &b.data)
            }
            (Source::Hash(hash), Source::Constant(_)) if x.len >= IDENTIFYING => {
                self.open(hash, x.at, y.constant().unwrap_or_default())
            }
            (Source::Signature(_) | Source::Late(_), _) | (_, Source::Signature(_) | Source::Late(_)) => {
                Err(Stop::Impossible)
            }
            _ => match (x.number(), y.number(), y.constant()) {
                (Some(a), Some(b), _) if a.signed == b.signed => self.ints.equal(&a.value, &b.value),
                (Some(a), _, Some(bytes)) => self.ints.equal(&a.value, decode(bytes, a).ok_or(Stop::Impossible)?),
                _ if [x, y].iter().all(|piece| matches!(piece.source, Source::Number(_) | Source::Constant(_))) => {
                    let (a, b) = (self.unsigned(x)?, self.unsigned(y)?);
                    self.ints.equal(a, b)
                }
                _ if x.len >= IDENTIFYING => Err(Stop::Impossible),
                _ => {
                    let (fixed, other) = if x.number().is_some() { (y, x) } else { (x, y) };
                    let bytes = self.ground(&fixed.clone().into())?;
                    self.unify_strings(&other.clone().into(), &bytes[..].into())
                }
            },
        }
    }

    fn bind(&mut self, free: &Piece, to: &Piece) -> Solved {
        let Source::Free(atom) = free.source else { unreachable!("only unknown bytes are bound") };
        let guarded = self.atoms[atom].stiffness == Stiffness::Parameter && !self.taboo.is_empty();
        let is_parameter = |other: usize| self.atoms[other].stiffness == Stiffness::Parameter;
        possible(!(guarded && matches!(to.source, Source::Free(other) if is_parameter(other))))?;
        let to = Bytes::from(to.clone());
        let forbidden = self.mentions(&to, &mut |piece| match &piece.source {
            Source::Free(other) => *other == atom && piece.at < free.at + free.len && free.at < piece.at + piece.len,
            Source::Constant(bytes) => {
                (guarded || atom < self.sealed)
                    && piece.at + piece.len == bytes.len()
                    && self.taboo.iter().any(|taboo| Arc::ptr_eq(taboo, bytes))
            }
            _ => false,
        });
        possible(!forbidden)?;
        self.bindings.push(Binding { atom, at: free.at, len: free.len, to });
        Ok(())
    }

    /// Makes a hash equal to known bytes, which takes a preimage that is already known.
    fn open(&mut self, hash: &Hashed, at: usize, part: &[u8]) -> Solved {
        if let Some(digest) = self.known_digest(hash) {
            return possible(digest[at..].starts_with(part));
        }
        let knowledge = self.knowledge.clone();
        let opening = knowledge.open(hash.algorithm, at, part).ok_or(Stop::Impossible)?;
        self.opened.push(opening.digest);
        self.unify_strings(&hash.key, &Bytes::shared(&opening.key, 0..opening.key.len()))?;
        self.unify_strings(&hash.data, &Bytes::shared(&opening.data, 0..opening.data.len()))
    }

    fn known_digest(&self, hash: &Hashed) -> Option<[u8; 32]> {
        hash.algorithm.digest(&self.known(&hash.key)?, &self.known(&hash.data)?)
    }

    /// The bytes, if nothing about them is left to choose.
    pub fn known(&self, bytes: &Bytes) -> Option<Vec<u8>> {
        let mut known = Vec::new();
        for piece in self.resolve(bytes).pieces() {
            let part = piece.at..piece.at + piece.len;
            match &piece.source {
                Source::Constant(constant) => known.extend(&constant[part]),
                Source::Hash(hash) => known.extend(&self.known_digest(hash)?[part]),
                Source::Number(number) => {
                    known.extend(&encode(self.ints.constant(&number.value)?, number.width, number.signed)?[part]);
                }
                _ => return None,
            }
        }
        Some(known)
    }

    pub fn identical(&self, a: &Bytes, b: &Bytes) -> bool {
        self.difference(a, b).none()
    }

    pub(super) fn difference(&self, a: &Bytes, b: &Bytes) -> Difference {
        let mut difference = Difference::default();
        self.compare(a, b, &mut difference);
        difference
    }

    fn compare(&self, a: &Bytes, b: &Bytes, difference: &mut Difference) {
        let (mut a, mut b) = (self.resolve(a), self.resolve(b));
        self.compare_numbers(self.len(&a) - self.len(&b), difference);
        while let (Some(x), Some(y), false) = (a.pieces().first(), b.pieces().first(), difference.sure) {
            if x.is_rest() || y.is_rest() {
                difference.open |= !(x.source.same(&y.source) && a.pieces().len() == 1 && b.pieces().len() == 1);
                return;
            }
            let (x, y) = heads(&a, &b);
            self.compare_pieces(&x, &y, difference);
            (a, b) = (skip(&a, x.len), skip(&b, x.len));
        }
    }

    fn compare_numbers(&self, gap: Lin, difference: &mut Difference) {
        match self.ints.constant(&gap) {
            Some(gap) => difference.sure |= gap != 0,
            None => difference.numbers.push(gap),
        }
    }

    fn compare_pieces(&self, x: &Piece, y: &Piece, difference: &mut Difference) {
        match (&x.source, &y.source) {
            (a, b) if a.same(b) && x.at == y.at => {}
            (Source::Constant(_), Source::Constant(_)) => difference.sure |= x.constant() != y.constant(),
            (Source::Free(_), _) | (_, Source::Free(_)) => difference.open = true,
            (Source::Constant(_), _) => self.compare_pieces(y, x, difference),
            (Source::Hash(a), Source::Hash(b)) if a.algorithm == b.algorithm && x.at == y.at => {
                self.compare(&a.key, &b.key, difference);
                self.compare(&a.data, &b.data, difference);
            }
            (Source::Hash(hash), Source::Constant(_)) => {
                let part = y.constant().unwrap_or_default();
                match (self.knowledge.open(hash.algorithm, x.at, part), self.known_digest(hash)) {
                    (_, Some(digest)) => difference.sure |= !digest[x.at..].starts_with(part),
                    (Some(opening), None) => {
                        self.compare(&hash.key, &Bytes::shared(&opening.key, 0..opening.key.len()), difference);
                        self.compare(&hash.data, &Bytes::shared(&opening.data, 0..opening.data.len()), difference);
                    }
                    (None, None) if x.len < IDENTIFYING => difference.open = true,
                    (None, None) => difference.sure = true,
                }
            }
            _ => match (x.number(), y.number(), y.constant()) {
                (Some(a), Some(b), _) => self.compare_numbers(&a.value - &b.value, difference),
                (Some(a), _, Some(bytes)) => match decode(bytes, a) {
                    Some(value) => self.compare_numbers(&a.value - value, difference),
                    None => difference.sure = true,
                },
                _ if x.len < IDENTIFYING => difference.open = true,
                _ => difference.sure = true,
            },
        }
    }

    pub fn separate(&mut self, a: &Bytes, b: &Bytes) -> Solved {
        let difference = self.difference(a, b);
        if difference.sure {
            Ok(())
        } else if !difference.open {
            self.one_nonzero(&difference.numbers)
        } else if !a.is_open() && !b.is_open() && a.known_len() <= 2 {
            // So few bytes would collide by chance.
            let zero = Bytes::from(&[0][..]);
            let (a, b) = (self.number(&Bytes::join([a, &zero]))?, self.number(&Bytes::join([b, &zero]))?);
            self.ints.unequal(a, b)
        } else {
            self.unequal.push((a.clone(), b.clone()));
            Ok(())
        }
    }

    fn one_nonzero(&mut self, gaps: &[Lin]) -> Solved {
        let gap = gaps.get(self.choose(gaps.len())).ok_or(Stop::Impossible)?;
        self.ints.unequal(gap, 0)
    }

    /// Secures the inequalities whose unknown bytes have since become numbers.
    pub fn secure_inequalities(&mut self) -> Solved {
        for (a, b) in self.unequal.clone() {
            let difference = self.difference(&a, &b);
            if !difference.sure && !difference.open {
                self.one_nonzero(&difference.numbers)?;
            }
        }
        Ok(())
    }

    /// Applies `constrain` under its first choices if it can hold, and otherwise changes nothing.
    pub fn attempt(&mut self, constrain: impl FnOnce(&mut Self) -> Solved) -> bool {
        let mut trial = self.clone();
        trial.choices = Default::default();
        let held = constrain(&mut trial).is_ok();
        if held {
            trial.choices = std::mem::take(&mut self.choices);
            *self = trial;
        }
        held
    }
}
