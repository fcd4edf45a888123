//! Whether two strings are equal.

use fathomline_contract::Count;
use fathomline_smt::{Term, all, any};

use super::{Bytes, Node, WIDEST_WORD};
use crate::theory;

const UNALIGNED: &str = "the equality of two values that are each joined from parts of open length";
/// How many choices of two strings are taken in every combination.
const MOST_CASES: u32 = 2_000;

/// Up to this width a constant is compared word by word, so that what else is read of the other side agrees with it.
const WIDEST_READ: usize = 256;

struct Comparer {
    cases: u32,
}

impl Bytes {
    pub fn equals(&self, other: &Self) -> Term {
        Comparer { cases: 0 }.equal(self, other)
    }

    /// Whether it has the form of a script that pays to a key or to a script's hash.
    pub(crate) fn is_usual_script(&self) -> Term {
        let has = |from: usize, bytes: &[u8]| self.slice(from, bytes.len()).equals(&Self::constant(bytes));
        let form = |head: &[u8], last: u8| match self.len().is(head.len() + 33) {
            Term::FALSE => Term::FALSE,
            fits => fits & has(0, head) & has(head.len() + 32, &[last]),
        };
        form(&crate::lock::TO_KEY, crate::lock::KEY_END) | form(&crate::lock::TO_HASH, crate::lock::HASH_END)
    }

    /// Whether it is the script of some program, in some state.
    pub(crate) fn is_instance(&self) -> Term {
        let programs = theory::with(|theory| theory.programs.clone());
        any(programs.iter().map(|program| match self.len().is(program.code.len()) {
            Term::FALSE => Term::FALSE,
            fits => {
                let starts = [0].into_iter().chain(program.field_data.iter().map(|data| data.end));
                let ends = program.field_data.iter().map(|data| data.start).chain([program.code.len()]);
                let code = |(start, end): (usize, usize)| Self::constant(&program.code[start..end]);
                // No instance has a negative zero for a number, so such a script counts as a foreign one.
                let numbers = program.fields.iter().zip(&program.field_data);
                let plain = numbers.filter(|(slot, _)| slot.count == Count::One && slot.element.is_number()).map(
                    |(_, data)| {
                        let negative_zero = [vec![0; data.len() - 1], vec![0x80]].concat();
                        !self.slice(data.start, data.len()).equals(&Self::constant(&negative_zero))
                    },
                );
                fits & all(plain)
                    & all(starts.zip(ends).map(|span| self.slice(span.0, span.1 - span.0).equals(&code(span))))
            }
        }))
    }
}

impl Comparer {
    fn equal(&mut self, a: &Bytes, b: &Bytes) -> Term {
        if a.is_same(b) {
            return Term::TRUE;
        }
        if let Some((a, b)) = a.shortest_number().zip(b.shortest_number()) {
            return a.is(b);
        }
        let same_len = a.len().is(b.len());
        if same_len == Term::FALSE {
            return Term::FALSE;
        }
        for (a, b) in [(a, b), (b, a)] {
            if let Node::Choice(condition, one, other) = a.node() {
                self.cases += 1;
                return match self.cases > MOST_CASES {
                    true => same_len & theory::free(UNALIGNED),
                    false => condition.choose(self.equal(one, b), self.equal(other, b)),
                };
            }
        }
        for (a, b) in [(a, b), (b, a)] {
            match (a.node(), b.node()) {
                (Node::Deferred(made), _) => return self.equal(made, b),
                (Node::Unusual(one), Node::Unusual(other)) => return self.equal(one, other),
                (Node::Unusual(script), _) => return self.unless(b.is_usual_script(), script, b),
                (Node::ForeignHash(word), Node::Digest(hash)) if hash.is_of_script() => {
                    return self.unless(hash.preimage.is_instance(), &Bytes::of_word(*word, 32), b);
                }
                (Node::Digest(one), Node::Digest(other)) => return one.equals(other),
                (Node::Digest(hash), Node::Constant(bytes)) if let Some(opened) = crate::hash::opened(bytes) => {
                    return hash.equals(&opened);
                }
                _ => {}
            }
        }
        match (a.node(), b.node()) {
            (Node::Constant(one), Node::Constant(other)) => (one == other).into(),
            (Node::Join(_), _) | (_, Node::Join(_)) => {
                same_len & self.piecewise(a.pieces().to_vec(), b.pieces().to_vec())
            }
            (Node::Numeral { .. }, _) | (_, Node::Numeral { .. }) => same_len & a.word().is(b.word()),
            _ => same_len & self.single(a, b),
        }
    }

    fn unless(&mut self, excluded: Term, a: &Bytes, b: &Bytes) -> Term {
        if excluded == Term::TRUE { Term::FALSE } else { !excluded & self.equal(a, b) }
    }

    /// Two pieces that are known to be as long as each other.
    fn single(&mut self, a: &Bytes, b: &Bytes) -> Term {
        let Some(width) = a.width().or(b.width()) else { return a.content().is(b.content()) };
        let is_read = |side: &Bytes| matches!(side.node(), Node::Blob(_) | Node::Part(..));
        if (WIDEST_WORD + 1..=WIDEST_READ).contains(&width)
            && (is_read(a) && b.known().is_some() || is_read(b) && a.known().is_some())
        {
            let words = (0..width).step_by(32).map(|at| [a, b].map(|side| side.slice(at, 32.min(width - at))));
            return all(words.map(|[a, b]| self.equal(&a, &b)).collect::<Vec<_>>());
        }
        let is_open =
            |side: &Bytes| side.width().is_none() || width <= WIDEST_WORD && matches!(side.node(), Node::Blob(_));
        if is_open(a) || is_open(b) {
            return self.equal(&a.slice(0, width), &b.slice(0, width));
        }
        match a.plain_number().zip(b.plain_number()) {
            Some((a, b)) => a.is(b),
            None if matches!((a.node(), b.node()), (Node::Number(_), Node::Constant(_))) => Term::FALSE,
            None => a.word().is(b.word()),
        }
    }

    /// Two lists of pieces that are known to be as long as each other.
    fn piecewise(&mut self, mut a: Vec<Bytes>, mut b: Vec<Bytes>) -> Term {
        let mut facts = Vec::new();
        // From the back, then from the front, as far as both sides have pieces of a fixed width.
        for from_front in [false, true] {
            // What is left of a piece is cut from the whole of it, since a word that is cut twice needs division.
            let mut used = [0, 0];
            while let Some((one, other)) = a.last().and_then(Bytes::width).zip(b.last().and_then(Bytes::width)) {
                let width = (one - used[0]).min(other - used[1]);
                let [used_a, used_b] = &mut used;
                let [one, other] = [(&mut a, one, used_a), (&mut b, other, used_b)].map(|(side, whole, used)| {
                    let piece = side.last().expect("its width was read");
                    let part = if width == whole {
                        piece.clone()
                    } else {
                        piece.slice(if from_front { *used } else { whole - *used - width }, width)
                    };
                    *used = (*used + width) % whole.max(1);
                    side.truncate(side.len() - usize::from(*used == 0));
                    part
                });
                facts.push(self.equal(&one, &other));
                if facts.last() == Some(&Term::FALSE) {
                    return Term::FALSE;
                }
            }
            for (side, used) in [&mut a, &mut b].into_iter().zip(used).filter(|pair| pair.1 > 0) {
                let piece = side.last_mut().expect("a piece is partly used");
                *piece = piece.slice(if from_front { used } else { 0 }, piece.len() - used);
            }
            a.reverse();
            b.reverse();
        }
        all(facts) & self.open_ends(&a, &b)
    }

    /// The same, where one side begins with a piece of open length.
    fn open_ends(&mut self, a: &[Bytes], b: &[Bytes]) -> Term {
        let join = |pieces: &[Bytes]| Bytes::join(pieces.to_vec());
        if a.is_empty() || b.is_empty() {
            return Term::TRUE;
        }
        if a.len() == 1 && b.len() == 1 {
            return self.equal(&a[0], &b[0]);
        }
        for (a, b) in [(a, b), (b, a)] {
            if let Some((condition, one, other)) = a[0].cases() {
                let [one, other] = [one, other].map(|first| Bytes::join([first, join(&a[1..])]));
                return self.equal(&Bytes::either(condition, &one, &other), &join(b));
            }
        }
        for (a, b) in [(a, b), (b, a)] {
            if let [only] = a {
                let mut at = Term::from(0);
                return all(b.iter().map(|piece| {
                    at = at + piece.len();
                    self.equal(&only.slice(at - piece.len(), piece.len()), piece)
                }));
            }
        }
        let aligned = self.equal(&a[0], &b[0]) & self.equal(&join(&a[1..]), &join(&b[1..]));
        a[0].len().is(b[0].len()).choose(aligned, theory::free(UNALIGNED))
    }
}
