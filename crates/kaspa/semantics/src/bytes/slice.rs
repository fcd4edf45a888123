//! Parts of a string. The caller makes sure that a part lies inside it; otherwise the bytes mean nothing.

use fathomline_smt::{Term, any};

use super::unknowns::WIDEST_BYTEWISE;
use super::{Bytes, Node, WIDEST_WORD, power_of_256};
use crate::theory::{self, exact};

/// The most offsets or lengths that are taken one by one.
const MOST_OFFSETS: i128 = 300;
const MOST_LENGTHS: i128 = 40;
/// The most choices among a string's pieces that are taken in every combination.
const MOST_CHOICES: usize = 10;
const FEW_CHOICES: usize = 5;

/// The values that `term` can have from 0 to `most`, if there are at most `limit`.
fn few_values(term: Term, most: i128, limit: i128) -> Option<Vec<usize>> {
    let stride = i128::try_from(term.stride()).ok()?;
    let (least, most) = (term.range().least.max(0), term.range().most.min(most));
    let first = least + (i128::try_from(term.linear().1).ok()? - least).rem_euclid(stride);
    ((most - first) / stride < limit)
        .then(|| (first..=most).step_by(stride as usize).map(|value| value as usize).collect())
}

impl Bytes {
    pub fn slice(&self, from: impl Into<Term>, len: impl Into<Term>) -> Self {
        let (from, len) = (from.into(), len.into());
        let outside = from.lt(0) | len.lt(0) | (from + len).gt(self.len());
        if len.range().most <= 0 || outside == Term::TRUE {
            let width = len.known::<usize>().filter(|&width| width <= kaspa_txscript::MAX_SCRIPT_ELEMENT_SIZE);
            return Self::constant(&vec![0; width.unwrap_or_default()]);
        }
        let fixed = from.known::<usize>().zip(len.known::<usize>());
        match (self.node(), fixed) {
            (Node::Blob(blob), _) if let Some(width) = len.known().filter(|&width| width <= WIDEST_WORD) => {
                blob.read(from, width)
            }
            _ if from.known() == Some(0) && len == self.len() => self.clone(),
            (Node::Blob(_), _) => Self::new(Node::Part(self.clone(), from), len),
            (Node::Part(source, start), _) => source.slice(*start + from, len),
            (Node::Deferred(made), _) => made.slice(from, len),
            (Node::Unusual(script), _) => {
                let inside = Self::new(Node::Part(script.clone(), 0.into()), script.len());
                script.len().axiom(!inside.is_usual_script());
                script.slice(from, len)
            }
            (Node::Numeral { .. }, _) => self.by_width().slice(from, len),
            (Node::Choice(condition, a, b), _) => Self::slice_either((*condition, a, b), from, len),
            (Node::Constant(bytes), Some((from, len))) => Self::constant(&bytes[from..from + len]),
            (Node::Join(pieces), _) => Self::slice_pieces(pieces, from, len),
            (_, Some((from, len))) => {
                Self::of_word(self.word().floor_divide(power_of_256(from)).0.floor_divide(power_of_256(len)).1, len)
            }
            (_, None) => self.slice_anywhere(from, len),
        }
    }

    /// An array of single bytes in which some are replaced at unknown places, as such an array again.
    pub(super) fn spliced(pieces: &[Self]) -> Option<Self> {
        let is_bytewise = |whole: &Self| whole.pieces().iter().all(|piece| piece.width() == Some(1));
        let is_cut = |piece: &Self| matches!(piece.node(), Node::Part(whole, _) if is_bytewise(whole));
        (pieces.iter().any(is_cut) && pieces.iter().all(|piece| is_cut(piece) || piece.width() == Some(1)))
            .then_some(())?;
        let width =
            pieces.iter().map(Self::len).sum::<Term>().settled().known().filter(|width| *width <= WIDEST_BYTEWISE)?;
        let whole = Self::new(Node::Join(pieces.to_vec()), width);
        Some(Self::join((0..width).map(|at| Self::of_word(whole.byte(at.into()), 1))))
    }

    /// The value of one byte. A slice of joined pieces would not do, since it can be such a join again.
    pub(super) fn byte(&self, at: Term) -> Term {
        let either = |condition: Term, a: &dyn Fn() -> Term, b: &dyn Fn() -> Term| match condition {
            Term::TRUE => a(),
            Term::FALSE => b(),
            _ => condition.choose(a(), b()),
        };
        match self.node() {
            Node::Join(pieces) => {
                let (front, back) = pieces.split_at(pieces.len() / 2);
                let [front, back] = [front, back].map(|half| Self::join(half.to_vec()));
                either(at.lt(front.len()), &|| front.byte(at), &|| back.byte(at - front.len()))
            }
            Node::Choice(condition, a, b) => condition.choose(a.byte(at), b.byte(at)),
            Node::Part(source, from) => source.byte(*from + at),
            Node::Deferred(made) => made.byte(at),
            Node::Blob(blob) => blob.read(at, 1).word(),
            _ => self.slice(at, 1).word(),
        }
    }

    fn slice_either((condition, a, b): (Term, &Self, &Self), from: Term, len: Term) -> Self {
        let arm = |arm: &Self, truth| arm.slice(from.given(condition, truth), len.given(condition, truth));
        let (a, b) = (arm(a, true), arm(b, false));
        // A script's hash is compared through its preimage, which a merge would lose.
        if matches!(a.node(), Node::Join(_)) { Self::either(condition, &a, &b) } else { Self::merge(condition, &a, &b) }
    }

    fn slice_pieces(mut pieces: &[Bytes], mut from: Term, len: Term) -> Self {
        let certain = |fact: Term| fact == Term::TRUE;
        while let [first, rest @ ..] = pieces
            && !rest.is_empty()
            && certain(from.ge(first.len()))
        {
            (from, pieces) = (from - first.len(), rest);
        }
        let mut end: Term = pieces.iter().map(Self::len).sum();
        while let [rest @ .., last] = pieces
            && !rest.is_empty()
            && certain((from + len).le(end - last.len()))
        {
            (end, pieces) = (end - last.len(), rest);
        }
        let [first, middle @ .., last] = pieces else { return pieces[0].slice(from, len) };
        let into_last = from + len - (end - last.len());
        let open =
            |piece: &Self| piece.width().is_none() && matches!(piece.node(), Node::Choice(..) | Node::Numeral { .. });
        let choices = pieces.iter().filter(|piece| open(piece)).count();
        // A part of a fixed width is better taken case by case than joined from parts of open length.
        let is_split = len.constant().is_some()
            && ((1..=FEW_CHOICES).contains(&choices) || end.constant().is_some() && from.constant().is_none());
        if !is_split && certain(from.le(first.len()) & into_last.ge(0)) {
            let inner = middle.iter().cloned().chain([last.slice(0, into_last)]);
            return Self::join([first.slice(from, first.len() - from)].into_iter().chain(inner));
        }
        let choice = pieces.iter().position(open).filter(|_| choices <= MOST_CHOICES && theory::may_split());
        let Some((at, (condition, a, b))) = choice.and_then(|at| Some((at, pieces[at].cases()?))) else {
            return Self::join(pieces.to_vec()).slice_anywhere(from, len);
        };
        let with = |arm: Self| Self::join([&pieces[..at], &[arm], &pieces[at + 1..]].concat());
        Self::slice_either((condition, &with(a), &with(b)), from, len)
    }

    /// Where the formula's form does not tell which pieces the part covers.
    fn slice_anywhere(&self, from: Term, len: Term) -> Self {
        let longest = self.len().range().most;
        let Some(width) = len.known::<usize>() else {
            let lengths = few_values(len, longest, MOST_LENGTHS)
                .filter(|_| from.known::<usize>().is_some() || (from + len).known::<usize>().is_some());
            let Some(lengths) = lengths else { return Self::new(Node::Part(self.clone(), from), len) };
            let start = |width: usize| if from.known::<usize>().is_some() { from } else { from + len - width };
            let each = lengths.into_iter().map(|width| (len.is(width), self.slice(start(width), width)));
            return each.fold(Self::constant(&[]), |rest, (taken, part)| Self::either(taken, &part, &rest));
        };
        // A known offset has come back from `slice_pieces`, which could not place it.
        let is_open = from.known::<usize>().is_none();
        let offsets =
            self.width().filter(|_| is_open).and_then(|_| few_values(from, longest - width as i128, MOST_OFFSETS));
        if let Some(offsets) = offsets {
            let each = offsets.into_iter().map(|offset| (from.is(offset), self.slice(offset, width)));
            let merged = each.reduce(|(_, rest), (taken, part)| (taken, Self::merge(taken, &part, &rest)));
            return merged.map_or_else(|| Self::constant(&vec![0; width]), |merged| merged.1);
        }
        // What is left are the places where the part lies inside one piece of open length, or is some whole pieces.
        let (pieces, mut start, mut cases) = (self.pieces(), Term::from(0), Vec::new());
        for (index, piece) in pieces.iter().enumerate() {
            if piece.width().is_none() && !matches!(piece.node(), Node::Deferred(_)) {
                cases.push((from.ge(start) & (from + len).le(start + piece.len()), piece.slice(from - start, len)));
            }
            let covered = pieces[index..].iter().scan(0, |covered, piece| {
                *covered += piece.width()?;
                Some(*covered)
            });
            if let Some(last) = { covered }.position(|covered| covered == width) {
                cases.push((from.is(start), Self::join(pieces[index..=index + last].to_vec())));
            }
            start = start + piece.len();
        }
        let elsewhere = theory::free("bytes that are read from an unknown place across several values");
        let inside = from.ge(0) & (from + len).le(self.len());
        elsewhere.axiom((exact() & inside).implies(any(cases.iter().map(|case| case.0))));
        let [one, other] = [(); 2].map(|()| Self::blob(len).slice(0, len));
        cases
            .iter()
            .fold(Self::either(elsewhere, &one, &other), |rest, (taken, part)| Self::either(*taken, part, &rest))
    }
}
