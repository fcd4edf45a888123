//! Everything that one path has assumed so far.

use std::rc::Rc;
use std::sync::Arc;

use kaspa_txscript::serialize_i64;

use smallvec::SmallVec;

use super::ints::Ints;
use super::{AtomId, Bytes, Choices, Demand, Digest, Knowledge, Lin, Piece, Solved, Source, Stiffness, Stop};

/// How many values of an index, a length or a factor are tried.
const VALUES_TRIED: usize = 6;

/// A string of unknown bytes.
#[derive(Clone)]
pub struct Atom {
    pub name: Rc<str>,
    pub len: Lin,
    pub stiffness: Stiffness,
}

#[derive(Clone)]
pub(super) struct Binding {
    pub atom: AtomId,
    pub at: usize,
    pub len: usize,
    pub to: Bytes,
}

/// A signature that some key must make.
#[derive(Clone)]
pub struct Signature {
    pub key: Bytes,
    /// `None` stands for the transaction itself.
    pub message: Option<Bytes>,
    pub ecdsa: bool,
}

/// A read at an index that is left open, so that later checks can steer it.
#[derive(Clone)]
struct Read {
    array: Bytes,
    start: Lin,
    element: Bytes,
}

#[derive(Clone)]
pub struct Store {
    pub ints: Ints,
    pub choices: Choices,
    pub atoms: Vec<Atom>,
    pub signatures: Vec<Signature>,
    pub knowledge: Arc<Knowledge>,
    /// The hashes whose preimages this path has used.
    pub opened: Vec<Digest>,
    /// Constants, known by their address, on whose end no parameter may depend. While there are any, no two
    /// parameters may be made equal either.
    pub taboo: Vec<Arc<[u8]>>,
    /// The atoms below this number were chosen in an earlier transaction, and are held to the taboo too.
    pub sealed: usize,
    pub(super) bindings: Vec<Binding>,
    pub(super) unequal: Vec<(Bytes, Bytes)>,
    pub(super) invalid: Vec<Rc<Demand>>,
    reads: Vec<Read>,
    pub(super) quotients: Vec<Rc<(Lin, i128, Lin)>>,
}

impl Store {
    pub fn new(knowledge: Arc<Knowledge>) -> Self {
        Self {
            ints: Ints::default(),
            choices: Choices::default(),
            atoms: Vec::new(),
            signatures: Vec::new(),
            knowledge,
            opened: Vec::new(),
            taboo: Vec::new(),
            sealed: 0,
            bindings: Vec::new(),
            unequal: Vec::new(),
            invalid: Vec::new(),
            reads: Vec::new(),
            quotients: Vec::new(),
        }
    }

    pub fn choose(&mut self, options: usize) -> usize {
        self.choices.choose(options)
    }

    pub fn atom(&mut self, name: impl Into<Rc<str>>, len: impl Into<Lin>, stiffness: Stiffness) -> Bytes {
        let len = len.into();
        let whole = match len.as_constant() {
            Some(len) => Bytes::whole(Source::Free(self.atoms.len()), len as usize),
            None => Bytes::whole(Source::Rest(self.atoms.len()), 0),
        };
        self.atoms.push(Atom { name: name.into(), len, stiffness });
        whole
    }

    /// The same string with every bound unknown replaced, except inside hashes.
    pub fn resolve(&self, bytes: &Bytes) -> Bytes {
        let settled = |piece: &Piece| match piece.source {
            Source::Free(atom) => self.bindings.iter().all(|binding| binding.atom != atom),
            _ => !piece.is_rest(),
        };
        if bytes.pieces().iter().all(settled) {
            return bytes.clone();
        }
        let mut pieces = Vec::new();
        bytes.pieces().iter().for_each(|piece| self.resolve_into(piece, &mut pieces));
        pieces.into_iter().collect()
    }

    fn resolve_into(&self, piece: &Piece, into: &mut Vec<Piece>) {
        match piece.source {
            Source::Rest(atom) => {
                // What an open atom is sure to hold becomes ordinary unknown bytes.
                let (least, most) = self.ints.range(&self.atoms[atom].len);
                let sure = (least.max(0) as usize).max(piece.at);
                self.resolve_into(&Piece { source: Source::Free(atom), at: piece.at, len: sure - piece.at }, into);
                if least != most {
                    into.push(Piece { source: Source::Rest(atom), at: sure, len: 0 });
                }
            }
            Source::Free(atom) => {
                let (mut at, end) = (piece.at, piece.at + piece.len);
                while at < end {
                    let ahead = self.bindings.iter().filter(|bound| bound.atom == atom && bound.at + bound.len > at);
                    match ahead.min_by_key(|bound| bound.at) {
                        Some(bound) if bound.at <= at => {
                            let stop = end.min(bound.at + bound.len);
                            let part = bound.to.slice(at - bound.at, stop - bound.at);
                            part.pieces().iter().for_each(|piece| self.resolve_into(piece, into));
                            at = stop;
                        }
                        next => {
                            let stop = next.map_or(end, |bound| bound.at.min(end));
                            into.push(Piece { source: Source::Free(atom), at, len: stop - at });
                            at = stop;
                        }
                    }
                }
            }
            _ => into.push(piece.clone()),
        }
    }

    pub fn len(&self, bytes: &Bytes) -> Lin {
        let mut len = Lin::default();
        for piece in bytes.pieces() {
            len.constant += piece.len as i128;
            if let Source::Rest(atom) = piece.source {
                len.add_multiple(&self.atoms[atom].len, 1);
                len.constant -= piece.at as i128;
            }
        }
        len
    }

    /// Picks a value for `lin`: the current one, then the next ones above it and below it.
    pub fn enumerate(&mut self, lin: &Lin, tries: usize) -> Solved<i128> {
        let far = self.ints.value(lin) - tries as i128;
        if (0..far).contains(&self.ints.range(lin).0) && self.choose(2) == 1 {
            // Too far down to be reached by steps, and an empty string or list is always worth a try.
            self.ints.minimise(lin);
            return self.ints.pin(lin);
        }
        for _ in 0..tries {
            let value = self.ints.value(lin);
            let (low, high) = self.ints.range(lin);
            let steps: SmallVec<[i128; 3]> =
                [0, 1, -1].into_iter().filter(|step| (low..=high).contains(&(value + step)) || *step == 0).collect();
            match steps[self.choose(steps.len())] {
                0 => return self.ints.pin(lin),
                step => self.ints.at_least(&(lin - value) * step, 1)?,
            }
        }
        Err(Stop::GaveUp)
    }

    pub fn concrete(&mut self, lin: &Lin) -> Solved<i128> {
        self.enumerate(lin, VALUES_TRIED)
    }

    /// Gives every open part a length.
    pub fn close(&mut self, bytes: &Bytes) -> Solved<Bytes> {
        let mut bytes = self.resolve(bytes);
        while let Some(rest) = bytes.pieces().iter().find(|piece| piece.is_rest()) {
            self.concrete(&self.len(&rest.clone().into()))?;
            bytes = self.resolve(&bytes);
        }
        Ok(bytes)
    }

    /// The bytes from `start` to `end`, which the caller has kept within the string.
    pub fn substring(&mut self, bytes: &Bytes, start: &Lin, end: &Lin) -> Solved<Bytes> {
        let bytes = self.resolve(bytes);
        let len = self.len(&bytes);
        let pieces = bytes.pieces();
        let head = pieces.iter().take_while(|piece| !piece.is_rest()).count();
        let tail = pieces.iter().rev().take_while(|piece| !piece.is_rest()).count();
        let front: Bytes = pieces[..head].iter().cloned().collect();
        let back: Bytes = pieces[pieces.len() - tail..].iter().cloned().collect();
        let within = |lin: Lin, part: &Bytes| {
            self.ints.constant(&lin).and_then(|at| usize::try_from(at).ok()).filter(|&at| at <= part.known_len())
        };
        let from_front = [start, end].map(|at| within(at.clone(), &front));
        let from_back = [start, end].map(|at| within(&len - at, &back).map(|at| back.known_len() - at));
        match (from_front, from_back) {
            ([Some(start), Some(end)], _) => return Ok(front.slice(start, end)),
            (_, [Some(start), Some(end)]) => return Ok(back.slice(start, end)),
            ([Some(start), _], [_, Some(end)]) => {
                let middle = pieces[head..pieces.len() - tail].iter().cloned().collect();
                return Ok(Bytes::join([&front.slice(start, front.known_len()), &middle, &back.slice(0, end)]));
            }
            _ => {}
        }
        let width = self.ints.constant(&(end - start));
        if let Some(width @ 1..=8) = width
            && !bytes.is_open()
            && bytes.known_len() > 16
            && pieces.iter().any(|piece| matches!(piece.source, Source::Free(_)))
        {
            let element = self.atom("element", width, Stiffness::Derived);
            self.reads.push(Read { array: bytes, start: start.clone(), element: element.clone() });
            return Ok(element);
        }
        // An offset is fixed relative to the end when it was computed from the length.
        let anchored = |at: &Lin| {
            let from_end = self.ints.simplify(&(&len - at));
            if from_end.terms.len() < self.ints.simplify(at).terms.len() { from_end } else { at.clone() }
        };
        let loose = [start, end].map(anchored).into_iter().find(|at| self.ints.constant(at).is_none());
        match loose {
            Some(at) => drop(self.enumerate(&at, bytes.known_len().clamp(VALUES_TRIED, 16))?),
            None => drop(self.close(&bytes)?),
        }
        self.substring(&bytes, start, end)
    }

    /// Gives each read that was left open its index.
    pub fn place_reads(&mut self) -> Solved {
        for read in std::mem::take(&mut self.reads) {
            let start = self.concrete(&read.start)? as usize;
            self.unify(&read.array.slice(start, start + read.element.known_len()), &read.element)?;
        }
        Ok(())
    }

    /// Fixes every unknown in `bytes`, for the operations that the solver cannot see through.
    pub fn ground(&mut self, bytes: &Bytes) -> Solved<Vec<u8>> {
        let mut ground = Vec::new();
        for piece in self.close(bytes)?.pieces() {
            let part = piece.at..piece.at + piece.len;
            match &piece.source {
                Source::Constant(constant) => ground.extend(&constant[part]),
                Source::Number(number) => {
                    let value = self.concrete(&number.value)?;
                    ground.extend(&encode(value, number.width, number.signed).ok_or(Stop::Impossible)?[part]);
                }
                Source::Hash(hash) => {
                    let (key, data) = (self.ground(&hash.key)?, self.ground(&hash.data)?);
                    ground.extend(&hash.algorithm.digest(&key, &data).ok_or(Stop::Impossible)?[part]);
                }
                Source::Free(_) => {
                    let piece = self.resolve(&piece.clone().into());
                    let filled = piece.constant().unwrap_or_else(|| vec![[1, 0, 0xff, 2][self.choose(4)]; part.len()]);
                    self.unify(&piece, &filled[..].into())?;
                    ground.extend(filled);
                }
                Source::Rest(_) | Source::Signature(_) | Source::Late(_) => return Err(Stop::GaveUp),
            }
        }
        Ok(ground)
    }

    /// Whether any piece passes `test`, looking through bindings and inside hashes.
    pub fn mentions(&self, bytes: &Bytes, test: &mut dyn FnMut(&Piece) -> bool) -> bool {
        self.resolve(bytes).pieces().iter().any(|piece| {
            test(piece)
                || match &piece.source {
                    Source::Hash(hash) => self.mentions(&hash.key, test) || self.mentions(&hash.data, test),
                    Source::Signature(id) => self.signatures[*id].message.iter().any(|text| self.mentions(text, test)),
                    _ => false,
                }
        })
    }

    pub fn is_free(&self, bytes: &Bytes) -> bool {
        self.resolve(bytes).pieces().iter().all(|piece| matches!(piece.source, Source::Free(_) | Source::Rest(_)))
    }
}

pub(super) fn encode(value: i128, width: usize, signed: bool) -> Option<Vec<u8>> {
    if signed {
        serialize_i64(value.try_into().ok()?, Some(width)).ok().map(|bytes| bytes.to_vec())
    } else {
        Some(value.to_le_bytes()[..width].to_vec())
    }
}

impl super::bytes::Number {
    pub fn encoded(&self, store: &Store) -> Option<Vec<u8>> {
        encode(store.ints.value(&self.value), self.width, self.signed)
    }
}
