//! Linear terms over integer unknowns.

use std::iter::Sum;
use std::ops::{Add, Mul, Neg, Sub};

use smallvec::{SmallVec, smallvec};

pub type Var = usize;

/// A constant plus multiples of unknowns, which are sorted and never have a zero factor.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lin {
    pub constant: i128,
    pub terms: SmallVec<[(Var, i128); 2]>,
}

impl Lin {
    pub fn of(var: Var) -> Self {
        Self { constant: 0, terms: smallvec![(var, 1)] }
    }

    pub fn as_constant(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn factor(&self, var: Var) -> i128 {
        self.terms.iter().find(|term| term.0 == var).map_or(0, |term| term.1)
    }

    pub fn vars(&self) -> impl Iterator<Item = Var> + '_ {
        self.terms.iter().map(|term| term.0)
    }

    pub fn add_multiple(&mut self, other: &Lin, times: i128) {
        self.constant = self.constant.saturating_add(scaled(other.constant, times));
        for &(var, factor) in &other.terms {
            self.add_term(var, scaled(factor, times));
        }
    }

    pub fn add_term(&mut self, var: Var, factor: i128) {
        match self.terms.binary_search_by_key(&var, |term| term.0) {
            Ok(at) => {
                self.terms[at].1 = self.terms[at].1.saturating_add(factor);
                if self.terms[at].1 == 0 {
                    self.terms.remove(at);
                }
            }
            Err(at) if factor != 0 => self.terms.insert(at, (var, factor)),
            Err(_) => {}
        }
    }

    /// The greatest common divisor of the factors.
    pub fn stride(&self) -> i128 {
        self.terms.iter().fold(0, |stride, term| gcd(stride, term.1)).max(1)
    }

    /// The term with factors as small as possible that is non-negative exactly when this one is.
    pub fn reduced(mut self) -> Lin {
        let stride = self.stride();
        if stride > 1 {
            self.constant = self.constant.div_euclid(stride);
            self.terms.iter_mut().for_each(|term| term.1 /= stride);
        }
        self
    }
}

/// A saturating product. Nearly every factor is one or minus one, and the general case is slow in 128 bits.
#[inline]
pub fn scaled(value: i128, factor: i128) -> i128 {
    match factor {
        1 => value,
        -1 => value.saturating_neg(),
        _ => value.saturating_mul(factor),
    }
}

pub fn gcd(a: i128, b: i128) -> i128 {
    let (mut a, mut b) = (a.unsigned_abs(), b.unsigned_abs());
    while b > 1 {
        (a, b) = (b, a % b);
    }
    if b == 1 { 1 } else { a as i128 }
}

macro_rules! from_integer {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Lin {
            fn from(constant: $integer) -> Self {
                Self { constant: constant as i128, terms: SmallVec::new() }
            }
        }
    )*};
}
from_integer!(i32, i64, u64, usize, i128);

impl From<&Lin> for Lin {
    fn from(lin: &Lin) -> Self {
        lin.clone()
    }
}

impl<T: Into<Lin>> Add<T> for Lin {
    type Output = Lin;
    fn add(mut self, other: T) -> Lin {
        self.add_multiple(&other.into(), 1);
        self
    }
}

impl<T: Into<Lin>> Sub<T> for Lin {
    type Output = Lin;
    fn sub(mut self, other: T) -> Lin {
        self.add_multiple(&other.into(), -1);
        self
    }
}

impl<T: Into<Lin>> Add<T> for &Lin {
    type Output = Lin;
    fn add(self, other: T) -> Lin {
        self.clone() + other
    }
}

impl<T: Into<Lin>> Sub<T> for &Lin {
    type Output = Lin;
    fn sub(self, other: T) -> Lin {
        self.clone() - other
    }
}

impl Mul<i128> for &Lin {
    type Output = Lin;
    fn mul(self, times: i128) -> Lin {
        let mut product = Lin::default();
        product.add_multiple(self, times);
        product
    }
}

impl Neg for &Lin {
    type Output = Lin;
    fn neg(self) -> Lin {
        self * -1
    }
}

impl<T: Into<Lin>> Sum<T> for Lin {
    fn sum<I: Iterator<Item = T>>(terms: I) -> Lin {
        terms.fold(Lin::default(), |sum, term| sum + term)
    }
}
