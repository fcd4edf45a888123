//! Integer constraints, with one assignment that satisfies all of them at every moment.

use std::rc::Rc;

use super::linear::scaled;
use super::simplex::{Column, Tableau};
use super::{Lin, Solved, Stop, Var, possible};

/// The range of an unknown that nothing bounds. Sixteen such numbers add up without overflowing a script number.
pub const WIDE: i128 = 1 << 59;

/// How reluctantly the solver moves an unknown from the value that it started with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stiffness {
    Derived,
    Transaction,
    Argument,
    Clock,
    State,
    Parameter,
}

#[derive(Clone)]
struct Unknown {
    low: i128,
    high: i128,
    value: i128,
    stiffness: Stiffness,
    /// Set once an equation has eliminated it.
    definition: Option<Rc<Lin>>,
}

#[derive(Clone, Default)]
pub struct Ints {
    unknowns: Vec<Unknown>,
    /// Terms that must not be negative, free of eliminated unknowns.
    rows: Vec<Rc<Lin>>,
    nonzero: Vec<Rc<Lin>>,
}

impl Ints {
    pub fn fresh(&mut self, low: i128, high: i128, hint: i128, stiffness: Stiffness) -> Lin {
        self.unknowns.push(Unknown { low, high, value: hint.clamp(low, high), stiffness, definition: None });
        Lin::of(self.unknowns.len() - 1)
    }

    /// The same term without eliminated or fixed unknowns.
    pub fn simplify(&self, lin: &Lin) -> Lin {
        let mut simple = Lin::default();
        self.expand(lin, 1, &mut simple);
        simple
    }

    fn expand(&self, lin: &Lin, times: i128, into: &mut Lin) {
        into.constant = into.constant.saturating_add(scaled(lin.constant, times));
        for &(var, factor) in &lin.terms {
            match (&self.unknowns[var], scaled(factor, times)) {
                (Unknown { definition: Some(definition), .. }, factor) => self.expand(definition, factor, into),
                (Unknown { low, high, .. }, factor) if low == high => {
                    into.constant = into.constant.saturating_add(scaled(*low, factor))
                }
                (_, factor) => into.add_term(var, factor),
            }
        }
    }

    /// Its value under the current assignment.
    pub fn value(&self, lin: &Lin) -> i128 {
        lin.terms.iter().fold(lin.constant, |sum, &(var, factor)| {
            let unknown = &self.unknowns[var];
            let value = unknown.definition.as_ref().map_or(unknown.value, |definition| self.value(definition));
            sum.saturating_add(scaled(value, factor))
        })
    }

    /// The least and greatest values that the unknowns' own ranges allow.
    pub fn range(&self, lin: &Lin) -> (i128, i128) {
        self.range_of_simple(&self.simplify(lin))
    }

    fn range_of_simple(&self, lin: &Lin) -> (i128, i128) {
        lin.terms.iter().fold((lin.constant, lin.constant), |(low, high), &(var, factor)| {
            let ends = [self.unknowns[var].low, self.unknowns[var].high].map(|end| scaled(end, factor));
            (low.saturating_add(ends[0].min(ends[1])), high.saturating_add(ends[0].max(ends[1])))
        })
    }

    pub fn constant(&self, lin: &Lin) -> Option<i128> {
        lin.as_constant().or_else(|| self.simplify(lin).as_constant())
    }

    /// The stiffness of the unknown in `lin` that moves most easily.
    pub fn softest(&self, lin: &Lin) -> Option<(Stiffness, Var)> {
        lin.vars().map(|var| (self.unknowns[var].stiffness, var)).min()
    }

    pub fn at_least(&mut self, lin: impl Into<Lin>, floor: impl Into<Lin>) -> Solved {
        let row = lin.into() - floor;
        let holds = self.value(&row) >= 0;
        self.add_row(&row)?;
        if holds { Ok(()) } else { self.repair() }
    }

    pub fn at_most(&mut self, lin: impl Into<Lin>, ceiling: impl Into<Lin>) -> Solved {
        self.at_least(ceiling, lin)
    }

    pub fn equal(&mut self, a: impl Into<Lin>, b: impl Into<Lin>) -> Solved {
        let lin = self.simplify(&(a.into() - b));
        if let Some(constant) = lin.as_constant() {
            return possible(constant == 0);
        }
        possible(lin.constant % lin.stride() == 0)?;
        let (holds, lin) = (self.value(&lin) == 0, lin.reduced());
        let unit = lin.terms.iter().filter(|term| term.1.abs() == 1);
        match unit.min_by_key(|term| (self.unknowns[term.0].stiffness, usize::MAX - term.0)) {
            Some(&(var, factor)) => self.eliminate(var, &lin * -factor + Lin::of(var))?,
            None => {
                self.add_row(&-&lin)?;
                self.add_row(&lin)?;
            }
        }
        if holds { Ok(()) } else { self.repair() }
    }

    pub fn unequal(&mut self, a: impl Into<Lin>, b: impl Into<Lin>) -> Solved {
        let gap = a.into() - b;
        let holds = self.value(&gap) != 0;
        self.add_nonzero(&gap)?;
        if holds { Ok(()) } else { self.repair() }
    }

    /// Fixes `lin` at its current value.
    pub fn pin(&mut self, lin: &Lin) -> Solved<i128> {
        let value = self.value(lin);
        self.equal(lin, value).map(|()| value)
    }

    /// Applies `constrain` if it can hold, and otherwise changes nothing.
    pub fn attempt(&mut self, constrain: impl FnOnce(&mut Self) -> Solved) -> bool {
        let mut trial = self.clone();
        constrain(&mut trial).map(|()| *self = trial).is_ok()
    }

    pub fn allows(&self, constrain: impl FnOnce(&mut Self) -> Solved) -> bool {
        constrain(&mut self.clone()).is_ok()
    }

    /// Raises `lin` as far as the solver can, and holds it there.
    pub fn maximise(&mut self, lin: &Lin) -> i128 {
        let lin = self.simplify(lin);
        let relaxed = self.component(lin.vars().collect()).and_then(|(_, tableau)| tableau.ceiling(&lin));
        let mut high = relaxed.unwrap_or_else(|_| self.range(&lin).1);
        let mut target = high;
        while self.value(&lin) < high {
            if !self.attempt(|ints| ints.at_least(&lin, target)) {
                high = target - 1;
            }
            target = high - (high - self.value(&lin)) / 2;
        }
        let best = self.value(&lin);
        self.at_least(&lin, best).expect("the assignment has this value");
        best
    }

    pub fn minimise(&mut self, lin: &Lin) -> i128 {
        -self.maximise(&-lin)
    }

    /// The greatest value of `lin` that the solver finds, without holding it.
    pub fn greatest(&self, lin: &Lin) -> i128 {
        self.clone().maximise(lin)
    }

    fn add_row(&mut self, lin: &Lin) -> Solved {
        let row = self.simplify(lin).reduced();
        let (low, high) = self.range_of_simple(&row);
        possible(high >= 0)?;
        match row.terms[..] {
            _ if low >= 0 => {}
            [(var, factor)] => {
                let unknown = &mut self.unknowns[var];
                if factor > 0 {
                    unknown.low = -row.constant;
                } else {
                    unknown.high = row.constant;
                }
                unknown.value = unknown.value.clamp(unknown.low, unknown.high);
            }
            _ if self.rows.iter().any(|old| old.terms == row.terms && old.constant <= row.constant) => {}
            _ => self.rows.push(Rc::new(row)),
        }
        Ok(())
    }

    fn add_nonzero(&mut self, lin: &Lin) -> Solved {
        let lin = self.simplify(lin);
        match self.range(&lin) {
            (0, _) => self.add_row(&(lin - 1)),
            (_, 0) => self.add_row(&(-&lin - 1)),
            (low, high) => {
                if low < 0 && high > 0 {
                    self.nonzero.push(Rc::new(lin));
                }
                Ok(())
            }
        }
    }

    fn eliminate(&mut self, var: Var, definition: Lin) -> Solved {
        let Unknown { low, high, .. } = self.unknowns[var];
        // A range that was never narrowed is no fact about the script, and would only burden every later step.
        let narrow = definition.as_constant().is_some();
        self.unknowns[var].definition = Some(Rc::new(definition));
        let rows: Vec<_> = self.rows.extract_if(.., |row| row.factor(var) != 0).collect();
        let nonzero: Vec<_> = self.nonzero.extract_if(.., |row| row.factor(var) != 0).collect();
        if narrow || low > -WIDE {
            self.add_row(&(Lin::of(var) - low))?;
        }
        if narrow || high < WIDE {
            self.add_row(&(Lin::from(high) - Lin::of(var)))?;
        }
        rows.iter().try_for_each(|row| self.add_row(row))?;
        nonzero.iter().try_for_each(|row| self.add_nonzero(row))
    }

    /// Restores the assignment after a new constraint, disturbing as little as it can.
    fn repair(&mut self) -> Solved {
        loop {
            let negative = self.rows.iter().find(|row| self.value(row) < 0);
            let broken = negative.or_else(|| self.nonzero.iter().find(|row| self.value(row) == 0));
            let Some(broken) = broken.cloned() else { return Ok(()) };
            if !self.nudge(&broken) {
                let (vars, tableau) = self.component(broken.vars().collect())?;
                for (var, value) in vars.into_iter().zip(tableau.integers()?) {
                    self.unknowns[var].value = value;
                }
            }
        }
    }

    /// Mends `broken` by moving one of its softest unknowns, if that breaks nothing else.
    fn nudge(&mut self, broken: &Lin) -> bool {
        let shortfall = (-self.value(broken)).max(1);
        let softest = self.softest(broken).map(|found| found.0);
        for &(var, factor) in broken.terms.iter().rev() {
            let Unknown { low, high, value, stiffness, .. } = self.unknowns[var];
            let moved = value.saturating_add((shortfall - 1) / factor + factor.signum());
            if Some(stiffness) != softest || moved < low || moved > high {
                continue;
            }
            self.unknowns[var].value = moved;
            if self.rows.iter().all(|row| row.factor(var) == 0 || self.value(row) >= 0)
                && self.nonzero.iter().all(|row| row.factor(var) == 0 || self.value(row) != 0)
            {
                return true;
            }
            self.unknowns[var].value = value;
        }
        false
    }

    /// The unknowns that constraints connect to `vars`, softest first, and those constraints.
    fn component(&self, mut vars: Vec<Var>) -> Solved<(Vec<Var>, Tableau)> {
        let mut member = vec![false; self.unknowns.len()];
        vars.iter().for_each(|&var| member[var] = true);
        let mut outside: Vec<(&Lin, bool)> = self.rows.iter().map(|row| (&**row, false)).collect();
        outside.extend(self.nonzero.iter().map(|row| (&**row, true)));
        let mut inside = Vec::new();
        while let Some(at) = outside.iter().position(|(row, _)| row.vars().any(|var| member[var])) {
            let (row, nonzero) = outside.swap_remove(at);
            vars.extend(row.vars().filter(|&var| !std::mem::replace(&mut member[var], true)));
            inside.push((row, nonzero));
        }
        if vars.len() * inside.len() > 40_000 {
            return Err(Stop::GaveUp);
        }
        vars.sort_by_key(|&var| (self.unknowns[var].stiffness, usize::MAX - var));
        let columns = vars.iter().map(|&var| {
            let Unknown { low, high, value, .. } = self.unknowns[var];
            Column { var, low, high, value }
        });
        let tableau = Tableau::new(columns.collect(), &inside)?;
        Ok((vars, tableau))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn the_solver_agrees_with_enumeration(
            constraints in prop::collection::vec(([-4i128..5, -4i128..5, -4i128..5], -9i128..10, 0..4u8), 1..6),
        ) {
            let mut ints = Ints::default();
            let vars = [0, 1, 2].map(|_| ints.fresh(-4, 4, 0, Stiffness::Argument));
            let solved = constraints.iter().try_for_each(|(factors, constant, relation)| {
                let lin = vars.iter().zip(factors).map(|(var, &factor)| var * factor).sum::<Lin>() + *constant;
                match relation {
                    0 => ints.equal(lin, 0),
                    1 => ints.unequal(lin, 0),
                    _ => ints.at_least(lin, 0),
                }
            });
            let satisfies = |point: &[i128; 3]| constraints.iter().all(|(factors, constant, relation)| {
                let value = point.iter().zip(factors).map(|(x, factor)| x * factor).sum::<i128>() + constant;
                [value == 0, value != 0, value >= 0, value >= 0][usize::from(*relation)]
            });
            let grid = (0..729).map(|n| [n % 9 - 4, n / 9 % 9 - 4, n / 81 - 4]);
            let best = grid.filter(satisfies).map(|point| point[0] + 2 * point[1]).max();
            match solved {
                Ok(()) => {
                    prop_assert!(satisfies(&vars.each_ref().map(|var| ints.value(var))));
                    prop_assert_eq!(Some(ints.maximise(&(&vars[1] * 2 + &vars[0]))), best);
                }
                Err(Stop::Impossible) => prop_assert_eq!(best, None),
                Err(_) => {}
            }
        }
    }
}
