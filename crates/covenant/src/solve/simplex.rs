//! The simplex method in exact fractions, with branch and bound on top. It starts from a given assignment and moves
//! the first columns first, so that a solution stays near the values that were hinted.

use std::cmp::Ordering;

use super::linear::gcd;
use super::{Lin, Solved, Stop, Var};

const BRANCHES: u32 = 120;
const PIVOTS: u32 = 400;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Fraction {
    above: i128,
    below: i128,
}

fn product(a: i128, b: i128) -> Solved<i128> {
    match (i64::try_from(a), i64::try_from(b)) {
        (Ok(a), Ok(b)) => Ok(i128::from(a) * i128::from(b)),
        _ => a.checked_mul(b).ok_or(Stop::GaveUp),
    }
}

impl Fraction {
    const ZERO: Self = Self::whole(0);

    const fn whole(above: i128) -> Self {
        Self { above, below: 1 }
    }

    fn new(above: i128, below: i128) -> Self {
        if below == 1 {
            return Self::whole(above);
        }
        let common = gcd(above, below) * below.signum();
        Self { above: above / common, below: below / common }
    }

    fn plus(self, other: Self) -> Solved<Self> {
        if self.below == other.below {
            return Ok(Self::new(self.above.checked_add(other.above).ok_or(Stop::GaveUp)?, self.below));
        }
        let common = gcd(self.below, other.below);
        let above = product(self.above, other.below / common)?.checked_add(product(other.above, self.below / common)?);
        Ok(Self::new(above.ok_or(Stop::GaveUp)?, product(self.below, other.below / common)?))
    }

    fn minus(self, other: Self) -> Solved<Self> {
        self.plus(Self { above: -other.above, ..other })
    }

    fn times(self, other: Self) -> Solved<Self> {
        Ok(Self::new(product(self.above, other.above)?, product(self.below, other.below)?))
    }

    fn inverse(self) -> Self {
        Self { above: self.below * self.above.signum(), below: self.above.abs() }
    }

    fn floor(self) -> i128 {
        if self.below == 1 { self.above } else { self.above.div_euclid(self.below) }
    }

    fn compare(self, whole: i128) -> Ordering {
        self.floor().cmp(&whole).then(self.below.cmp(&1))
    }
}

pub struct Column {
    pub var: Var,
    pub low: i128,
    pub high: i128,
    pub value: i128,
}

/// An unknown, or the value of one constraint's term.
#[derive(Clone, Copy)]
struct Quantity {
    low: Option<i128>,
    high: Option<i128>,
    value: Fraction,
    nonzero: bool,
}

impl Quantity {
    fn limit(&self, upward: bool) -> Option<i128> {
        if upward { self.high } else { self.low }
    }

    fn can_move(&self, upward: bool) -> bool {
        self.limit(upward).is_none_or(|limit| self.value.compare(limit) != Ordering::Equal)
    }

    fn broken_limit(&self) -> Option<i128> {
        let low = self.low.filter(|&low| self.value.compare(low).is_lt());
        low.or(self.high.filter(|&high| self.value.compare(high).is_gt()))
    }
}

/// Row `r` says how `basic[r]` changes as the `free` quantities do.
#[derive(Clone)]
pub struct Tableau {
    vars: Vec<Var>,
    quantities: Vec<Quantity>,
    free: Vec<usize>,
    basic: Vec<usize>,
    cells: Vec<Fraction>,
}

impl Tableau {
    /// Each row must not be negative or, where its flag is set, must not be zero.
    pub fn new(columns: Vec<Column>, rows: &[(&Lin, bool)]) -> Solved<Self> {
        let quantities = columns.iter().map(|column| Quantity {
            low: Some(column.low),
            high: Some(column.high),
            value: Fraction::whole(column.value),
            nonzero: false,
        });
        let mut tableau = Self {
            vars: columns.iter().map(|column| column.var).collect(),
            quantities: quantities.collect(),
            free: (0..columns.len()).collect(),
            basic: Vec::new(),
            cells: Vec::with_capacity(columns.len() * (rows.len() + 1)),
        };
        rows.iter().try_for_each(|&(row, nonzero)| tableau.push(row, (!nonzero).then_some(0), nonzero))?;
        Ok(tableau)
    }

    fn push(&mut self, row: &Lin, low: Option<i128>, nonzero: bool) -> Solved {
        let mut value = row.constant;
        for (&var, quantity) in self.vars.iter().zip(&self.quantities) {
            let factor = row.factor(var);
            value = value.checked_add(product(factor, quantity.value.above)?).ok_or(Stop::GaveUp)?;
            self.cells.push(Fraction::whole(factor));
        }
        self.basic.push(self.quantities.len());
        self.quantities.push(Quantity { low, high: None, value: Fraction::whole(value), nonzero });
        Ok(())
    }

    fn cell(&self, row: usize, column: usize) -> Fraction {
        self.cells[row * self.free.len() + column]
    }

    fn shift(&mut self, column: usize, by: Fraction) -> Solved {
        let free = &mut self.quantities[self.free[column]].value;
        *free = free.plus(by)?;
        for row in 0..self.basic.len() {
            let cell = self.cell(row, column);
            if cell.above != 0 {
                let basic = &mut self.quantities[self.basic[row]].value;
                *basic = basic.plus(cell.times(by)?)?;
            }
        }
        Ok(())
    }

    fn pivot(&mut self, row: usize, column: usize) -> Solved {
        let width = self.free.len();
        let inverse = self.cell(row, column).inverse();
        let mut solved = Vec::new();
        for at in 0..width {
            let cell = &mut self.cells[row * width + at];
            if cell.above != 0 {
                *cell = if at == column { inverse } else { Fraction::ZERO.minus(cell.times(inverse)?)? };
                solved.push((at, *cell));
            }
        }
        for other in (0..self.basic.len()).filter(|&other| other != row) {
            let factor = std::mem::replace(&mut self.cells[other * width + column], Fraction::ZERO);
            if factor.above != 0 {
                for &(at, cell) in &solved {
                    let target = &mut self.cells[other * width + at];
                    *target = target.plus(factor.times(cell)?)?;
                }
            }
        }
        std::mem::swap(&mut self.basic[row], &mut self.free[column]);
        Ok(())
    }

    /// The first free quantity that can move `row` in the wanted direction. Taking the first rules out cycles.
    fn lever(&self, row: usize, upward: bool) -> Option<usize> {
        let movable = (0..self.free.len()).filter(|&column| {
            let sign = self.cell(row, column).above;
            sign != 0 && self.quantities[self.free[column]].can_move((sign > 0) == upward)
        });
        movable.min_by_key(|&column| self.free[column])
    }

    fn satisfy(&mut self) -> Solved {
        for _ in 0..PIVOTS {
            let broken = self.basic.iter().enumerate();
            let broken = broken.filter_map(|(row, &basic)| Some((basic, row, self.quantities[basic].broken_limit()?)));
            let Some((basic, row, limit)) = broken.min() else { return Ok(()) };
            let gap = Fraction::whole(limit).minus(self.quantities[basic].value)?;
            let column = self.lever(row, gap.above > 0).ok_or(Stop::Impossible)?;
            self.shift(column, gap.times(self.cell(row, column).inverse())?)?;
            self.pivot(row, column)?;
        }
        Err(Stop::GaveUp)
    }

    /// A whole value for each column.
    pub fn integers(self) -> Solved<Vec<i128>> {
        let mut open = vec![self];
        let mut stop = Stop::Impossible;
        for _ in 0..BRANCHES {
            // The newest branch can lead along an unbounded edge for ever, so a long descent yields to the oldest.
            let next = if open.len() > 12 { Some(open.remove(0)) } else { open.pop() };
            let Some(mut tableau) = next else { return Err(stop) };
            if let Err(why) = tableau.satisfy() {
                stop = if why == Stop::GaveUp { why } else { stop };
                continue;
            }
            let columns = &tableau.quantities[..tableau.vars.len()];
            let fractional = columns.iter().enumerate().filter(|(_, quantity)| quantity.value.below != 1);
            let fractional = fractional.min_by_key(|(_, quantity)| quantity.value.floor().abs()).map(|found| found.0);
            let zero = || tableau.quantities.iter().position(|quantity| quantity.nonzero && quantity.value.above == 0);
            let Some(at) = fractional.or_else(zero) else {
                return Ok(columns.iter().map(|quantity| quantity.value.above).collect());
            };
            let floor = tableau.quantities[at].value.floor();
            let below = if fractional.is_some() { floor } else { -1 };
            open.extend(tableau.clone().narrowed(at, below, false));
            open.extend(tableau.narrowed(at, floor + 1, true));
        }
        Err(Stop::GaveUp)
    }

    fn narrowed(mut self, at: usize, limit: i128, is_floor: bool) -> Option<Self> {
        let quantity = &mut self.quantities[at];
        *(if is_floor { &mut quantity.low } else { &mut quantity.high }) = Some(limit);
        if quantity.low.zip(quantity.high).is_some_and(|(low, high)| low > high) {
            return None;
        }
        let gap = Fraction::whole(limit).minus(quantity.value).ok()?;
        if let Some(column) = self.free.iter().position(|&free| free == at) {
            self.shift(column, gap).ok()?;
        }
        Some(self)
    }

    /// The greatest whole value of `goal` if the unknowns could be fractions. The assignment must be feasible.
    pub fn ceiling(mut self, goal: &Lin) -> Solved<i128> {
        self.push(goal, None, false)?;
        let last = self.basic.len() - 1;
        for _ in 0..PIVOTS {
            let Some(column) = self.lever(last, true) else {
                return Ok(self.quantities[self.basic[last]].value.floor());
            };
            let upward = self.cell(last, column).above > 0;
            let own = (self.free[column], None, Fraction::whole(1));
            let rows = (0..last).map(|row| (self.basic[row], Some(row), self.cell(row, column)));
            let mut nearest: Option<(Fraction, usize, Option<usize>)> = None;
            for (at, row, rate) in rows.chain([own]).filter(|found| found.2.above != 0) {
                let Some(limit) = self.quantities[at].limit((rate.above > 0) == upward) else { continue };
                let step = Fraction::whole(limit).minus(self.quantities[at].value)?.times(rate.inverse())?;
                let nearer = match nearest {
                    Some((best, first, _)) if best == step => at < first,
                    Some((best, ..)) => (step.minus(best)?.above < 0) == upward,
                    None => true,
                };
                if nearer {
                    nearest = Some((step, at, row));
                }
            }
            let (step, _, row) = nearest.ok_or(Stop::GaveUp)?;
            self.shift(column, step)?;
            if let Some(row) = row {
                self.pivot(row, column)?;
            }
        }
        Err(Stop::GaveUp)
    }
}
