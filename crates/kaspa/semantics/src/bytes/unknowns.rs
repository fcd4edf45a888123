//! Unknown values of SilverScript's types.

use std::rc::Rc;

use fathomline_contract::{Count, Element, Slot};
use fathomline_smt::{Range, Term};

use super::{Blob, Bytes, LARGEST_NUMBER, Node, word_range};

/// The most that a signature script holds.
pub(crate) const LONGEST_ARGUMENT: i128 = 250_000;
pub(super) const WIDEST_BYTEWISE: usize = 128;

/// A source of unknowns: new ones, or the values of functions at one position, so that equal positions agree.
pub enum Unknowns {
    Fresh,
    At { family: Rc<str>, position: Term, made: usize },
}

/// The widths of the words that bytes of this width are held in, so that a key or a signature is one word.
fn layout(width: usize, is_state: bool) -> Vec<usize> {
    match width {
        33 => vec![1, 32],
        36 | 37 => vec![width - 33, 32, 1],
        ..=32 => vec![width],
        ..=WIDEST_BYTEWISE if is_state => vec![1; width],
        64 => vec![64],
        65 => vec![64, 1],
        _ => (0..width).step_by(32).map(|at| (width - at).min(32)).collect(),
    }
}

impl Unknowns {
    pub fn int(&mut self, range: Range) -> Term {
        let Self::At { family, position, made } = self else { return Term::within(range) };
        *made += 1;
        Term::apply(&format!("{family} {made}"), &[*position], range)
    }

    pub fn word(&mut self, width: usize) -> Term {
        self.int(word_range(width))
    }

    pub fn flag(&mut self) -> Term {
        if let Self::Fresh = self { Term::flag() } else { self.int(Range::new(0, 1)).is(1) }
    }

    pub fn blob(&mut self, len: Range) -> Bytes {
        let len = self.int(len);
        match self {
            Self::Fresh => Bytes::blob(len),
            Self::At { family, position, made } => {
                Bytes::new(Node::Blob(Blob { family: format!("{family} {made} bytes").into(), member: *position }), len)
            }
        }
    }

    fn elements(&mut self, slot: &Slot, count: usize, is_state: bool) -> Bytes {
        // The compiler rewrites a number before it stores it, but it copies an array as it stands.
        let (width, is_rewritten) = (slot.element.width(), is_state && slot.count == Count::One);
        let element = |_| match slot.element {
            Element::Int | Element::Temporal if is_rewritten => {
                Bytes::of_padded(self.int(Range::new(-LARGEST_NUMBER, LARGEST_NUMBER)), 8)
            }
            Element::Bool if is_rewritten => Bytes::of_padded(self.int(Range::new(-127, 127)), 1),
            _ => Bytes::join(layout(width, is_state).into_iter().map(|width| Bytes::of_word(self.word(width), width))),
        };
        Bytes::join((0..count).map(element).collect::<Vec<_>>())
    }

    /// A field of a state. Its numbers are encoded as the compiler's own code writes them.
    pub fn field(&mut self, slot: &Slot, width: usize) -> Bytes {
        self.elements(slot, width / slot.element.width().max(1), true)
    }

    /// Whatever passes the compiler's size check on an argument. `len` fixes the length of one that is open.
    pub fn argument(&mut self, slot: &Slot, len: Option<usize>) -> Bytes {
        let element = slot.element.width().max(1);
        match (slot.count, slot.element) {
            (Count::One, Element::Bool) => Bytes::any_encoding(self.int(Range::new(-127, 127)), 1),
            (Count::One, Element::Int | Element::Temporal) => {
                Bytes::any_encoding(self.int(Range::new(-LARGEST_NUMBER, LARGEST_NUMBER)), 8)
            }
            (Count::One, _) => self.elements(slot, 1, false),
            (Count::Exactly(count), _) => self.elements(slot, count, false),
            (Count::Any, _) if let Some(len) = len => self.elements(slot, len / element, false),
            (Count::Any, _) => Bytes::blob(self.int(Range::new(0, LONGEST_ARGUMENT / element as i128)) * element),
        }
    }
}

impl Bytes {
    /// A known field, in the pieces that an unknown one would have.
    pub fn of_field(slot: &Slot, value: &[u8]) -> Self {
        let (element, mut rest) = (slot.element.width().max(1), value);
        let widths = (0..value.len() / element).flat_map(|_| layout(element, true));
        Self::join(widths.map(|width| Self::constant(rest.split_off(..width).unwrap_or_default())).collect::<Vec<_>>())
    }
}
