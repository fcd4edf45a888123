//! Operations on the bits of a string.

use fathomline_smt::Term;

use super::Bytes;
use crate::theory;

const WIDEST: usize = 128;
const MOST_WIDTHS: i128 = 9;

#[derive(Clone, Copy)]
pub(crate) enum Bitwise {
    And,
    Or,
    Xor,
}

fn bits(byte: Term) -> [Term; 8] {
    if let Some(known) = byte.known::<u8>() {
        return std::array::from_fn(|bit| (known >> bit & 1 == 1).into());
    }
    theory::with(|theory| theory.bits.get(&byte).copied()).unwrap_or_else(|| {
        let bits = std::array::from_fn(|_| Term::flag());
        // The byte means nothing where the script has already failed, and may then be out of range.
        let definition = byte.spans(0, 255).implies(byte.is(weighed(bits)));
        bits.iter().for_each(|bit: &Term| bit.axiom(definition));
        theory::with(|theory| theory.bits.insert(byte, bits));
        bits
    })
}

fn weighed(bits: [Term; 8]) -> Term {
    bits.iter().enumerate().map(|(place, bit)| bit.choose(1 << place, 0)).sum()
}

impl Bitwise {
    fn on_bytes(self, a: Term, b: Term) -> Term {
        for (a, b) in [(a, b), (b, a)] {
            match (self, a.known::<u8>()) {
                (Self::And, Some(0)) | (Self::Or, Some(255)) => return a,
                (Self::And, Some(255)) | (Self::Or | Self::Xor, Some(0)) => return b,
                (Self::Xor, Some(255)) => return a - b,
                _ => {}
            }
        }
        let (a, b) = (bits(a), bits(b));
        weighed(std::array::from_fn(|bit| match self {
            Self::And => a[bit] & b[bit],
            Self::Or => a[bit] | b[bit],
            Self::Xor => !a[bit].iff(b[bit]),
        }))
    }

    /// Of two strings that are as long as each other. With no second one, every bit of it is set.
    pub(crate) fn apply(self, a: &Bytes, b: Option<&Bytes>) -> Bytes {
        let byte = |at: usize| self.on_bytes(a.slice(at, 1).word(), b.map_or(255.into(), |b| b.slice(at, 1).word()));
        let of_width = |width: usize| Bytes::join((0..width).map(|at| Bytes::of_word(byte(at), 1)));
        let beyond = || Bytes::free(a.len(), "the bits of a long value of open length");
        match a.width().or(b.and_then(Bytes::width)) {
            Some(width) if width <= WIDEST => of_width(width),
            Some(_) => beyond(),
            None => {
                let range = a.len().range();
                let last = range.most.min(range.least + MOST_WIDTHS);
                let rest = if last < range.most { beyond() } else { of_width(last as usize) };
                (range.least..last)
                    .fold(rest, |rest, width| Bytes::either(a.len().is(width), &of_width(width as usize), &rest))
            }
        }
    }
}
