//! Numbers in and out of bytes, and the operations on them that are not linear.

use std::rc::Rc;

use kaspa_txscript::deserialize_i64;

use super::{Bytes, Lin, Piece, Solved, Source, Stiffness, Stop, Store, possible};

fn is_zero(bytes: &[u8]) -> bool {
    bytes.iter().all(|&byte| byte == 0)
}

impl Store {
    /// The script number that `bytes` encode.
    pub fn number(&mut self, bytes: &Bytes) -> Solved<Lin> {
        let mut bytes = self.resolve(bytes);
        if let [piece] = bytes.pieces()
            && let Some(constant) = piece.constant()
        {
            return deserialize_i64(constant).map(Lin::from).map_err(|_| Stop::Impossible);
        }
        if bytes.is_open() {
            let len = self.len(&bytes);
            let widths = [8, 4, 1, 2].into_iter().filter(|&width| self.ints.allows(|ints| ints.equal(&len, width)));
            let widths: Vec<i32> = widths.collect();
            match widths.get(self.choose(widths.len())) {
                Some(&width) => self.ints.equal(len, width)?,
                None => self.ints.at_most(len, 8)?,
            }
            bytes = self.close(&bytes)?;
        }
        let width = bytes.known_len();
        possible(width <= 8)?;
        let pieces = bytes.pieces();
        let padded = pieces.len() > 1 && pieces[1..].iter().all(|piece| piece.constant().is_some_and(is_zero));
        let digits = if padded { pieces[0].clone().into() } else { bytes.clone() };
        if let [piece] = digits.pieces()
            && let Some(number) = piece.number()
        {
            let sign_bit = 1i128 << (8 * number.width - 1);
            let limit = if number.signed { 0 } else { sign_bit };
            if number.signed != padded {
                return Ok(number.value.clone());
            }
            // The same bytes read with and without a sign differ only when the top bit is set.
            let above = self.decide_at_least(&(&number.value - limit))?;
            return Ok(if above == number.signed { number.value.clone() } else { Lin::from(sign_bit) - &number.value });
        }
        if width > 0 && digits.pieces().iter().all(|piece| matches!(piece.source, Source::Free(_))) {
            let digits_width = digits.known_len();
            let most = ((1i128 << (8 * digits_width - usize::from(!padded))) - 1).min(super::WIDE);
            let hint = i128::from(digits_width > 1);
            let value = self.ints.fresh(if padded { 0 } else { -most }, most, hint, Stiffness::Argument);
            self.unify(&digits, &Bytes::number(value.clone(), digits_width, !padded))?;
            return Ok(value);
        }
        if bytes.constant().is_none()
            && pieces.iter().all(|piece| matches!(piece.source, Source::Constant(_) | Source::Number(_)))
        {
            let mut whole = Lin::default();
            for piece in pieces.iter().rev() {
                whole = &whole * (1 << (8 * piece.len)) + self.unsigned(piece)?;
            }
            return self.number(&Bytes::number(whole, width, false));
        }
        deserialize_i64(&self.ground(&bytes)?).map(Lin::from).map_err(|_| Stop::Impossible)
    }

    /// Up to eight bytes of a constant or of an encoded number, read without a sign.
    pub(super) fn unsigned(&mut self, piece: &Piece) -> Solved<Lin> {
        let Source::Number(number) = &piece.source else {
            let bytes = piece.constant().ok_or(Stop::GaveUp)?;
            return Ok(bytes.iter().rev().fold(0, |value, &byte| value << 8 | i128::from(byte)).into());
        };
        let negative = number.signed && !self.decide_at_least(&number.value)?;
        let whole = if negative { -&number.value + (1i128 << (8 * number.width - 1)) } else { number.value.clone() };
        let [from, beyond] = [piece.at, piece.at + piece.len].map(|byte| 1i128 << (8 * byte));
        let above = if piece.at + piece.len == number.width { 0.into() } else { self.divide(&whole, beyond)? };
        Ok(self.divide(&whole, from)? - &above * (beyond / from))
    }

    /// Assumes that `lin` is, or else is not, at least zero, and says which.
    pub fn decide_at_least(&mut self, lin: &Lin) -> Solved<bool> {
        let holds = match self.ints.range(lin) {
            (0.., _) => return Ok(true),
            (_, ..0) => return Ok(false),
            _ => (self.ints.value(lin) >= 0) == (self.choose(2) == 0),
        };
        if holds { self.ints.at_least(lin, 0) } else { self.ints.at_most(lin, -1) }.map(|()| holds)
    }

    /// Division that rounds toward zero, as the engine's does.
    pub fn divide(&mut self, dividend: &Lin, divisor: i128) -> Solved<Lin> {
        let dividend = self.ints.simplify(dividend);
        if dividend.terms.is_empty() || (dividend.constant % divisor == 0 && dividend.stride() % divisor == 0) {
            let terms = dividend.terms.iter().map(|&(var, factor)| (var, factor / divisor)).collect();
            return Ok(Lin { constant: dividend.constant / divisor, terms });
        }
        if let Some(known) = self.quotients.iter().find(|known| known.0 == dividend && known.1 == divisor) {
            return Ok(known.2.clone());
        }
        let sign = if self.decide_at_least(&dividend)? { 1 } else { -1 };
        let (magnitude, step) = (&dividend * sign, divisor.abs());
        let most = self.ints.range(&magnitude).1.clamp(0, u64::MAX.into()) / step;
        let steps = self.ints.fresh(0, most, self.ints.value(&magnitude) / step, Stiffness::Derived);
        self.ints.at_least(&magnitude, &steps * step)?;
        self.ints.at_most(&magnitude, &steps * step + (step - 1))?;
        let quotient = &steps * (sign * divisor.signum());
        self.quotients.push(Rc::new((dividend, divisor, quotient.clone())));
        Ok(quotient)
    }

    /// A product stays linear by fixing the factor that is less likely to be steered.
    pub fn multiply(&mut self, a: &Lin, b: &Lin) -> Solved<Lin> {
        let (a, b) = (self.ints.simplify(a), self.ints.simplify(b));
        let rank = |lin: &Lin| self.ints.softest(lin).map(|softest| std::cmp::Reverse(softest.0));
        let (first, second) = if rank(&a) <= rank(&b) { (a, b) } else { (b, a) };
        let swap = first.as_constant().is_none() && first.terms != second.terms && self.choose(2) == 1;
        let (fixed, steered) = if swap { (second, first) } else { (first, second) };
        let far = self.ints.value(&fixed) + 3;
        if (far..1 << 45).contains(&self.ints.range(&fixed).1) && self.choose(2) == 1 {
            self.ints.maximise(&fixed);
        }
        let factor = self.enumerate(&fixed, 2)?;
        Ok(&self.ints.simplify(&steered) * factor)
    }

    /// Combines two strings of one length bit by bit. One that is short and unknown stays open, cut into the runs of
    /// bits that the other treats alike.
    pub fn bitwise(&mut self, a: &Bytes, b: &Bytes, combine: fn(u8, u8) -> u8) -> Solved<Bytes> {
        let (open, mask) = if self.known(a).is_some() { (b, a) } else { (a, b) };
        let (mask, open) = (self.ground(mask)?, self.close(open)?);
        if !(1..8).contains(&mask.len()) || self.known(&open).is_some() {
            let combined: Vec<u8> = self.ground(&open)?.into_iter().zip(mask).map(|(a, b)| combine(a, b)).collect();
            return Ok(combined[..].into());
        }
        let value = self.number(&Bytes::join([&open, &[0][..].into()]))?;
        let bits: Vec<u8> = (0..8 * mask.len()).map(|bit| mask[bit / 8] >> (bit % 8) & 1).collect();
        let (mut whole, mut result, mut weight) = (Lin::default(), Lin::default(), 1);
        for run in bits.chunk_by(|a, b| a == b) {
            let ones = (1 << run.len()) - 1;
            let part = self.ints.fresh(0, ones, (self.ints.value(&value) / weight) & ones, Stiffness::Derived);
            let [on_zero, on_one] = [0, 1].map(|bit| i128::from(combine(bit, run[0])));
            result.add_multiple(&(&part * (on_one - on_zero) + on_zero * ones), weight);
            whole.add_multiple(&part, weight);
            weight <<= run.len();
        }
        self.ints.equal(value, whole).map(|()| Bytes::number(result, mask.len(), false))
    }
}
