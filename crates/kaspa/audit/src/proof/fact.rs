//! Things that may be true of every coin of a program.

use std::sync::Arc;

use fathomline_contract::Value;
use fathomline_semantics::{Bytes, Coin};
use fathomline_smt::{Term, any};

use crate::claim::Condition;
use crate::describe;
use crate::system::System;
use crate::trace::{Number, word};

/// A number of the state, or else the coin's value, with its coefficient.
pub type Summand = (Option<Number>, i128);

#[derive(Clone)]
pub enum Fact {
    AtLeast(Vec<Summand>, i128),
    Equals(Vec<Summand>, i128),
    /// The number, less the offset, is a multiple of the modulus.
    Multiple {
        number: Number,
        offset: i128,
        modulus: i128,
    },
    /// The first number counts the bits that are set in the second, which has no more than this many.
    CountsBits(Number, Number, u32),
    Keeps {
        field: usize,
        value: Value,
    },
    /// It is under this covenant id, or under none if that is empty.
    Under(Value),
    When(Box<Fact>, Box<Fact>),
    /// From the configuration, or from a claim.
    Stated(Arc<Condition>),
}

fn side(system: &System<'_>, summands: &[Summand], sign: i128, constant: i128) -> String {
    let named = summands.iter().filter(|summand| summand.1 * sign > 0).map(|(number, factor)| {
        let name = number.map_or("balance".to_owned(), |number| number.name(system));
        if factor.abs() == 1 { name } else { format!("{} * {name}", factor.abs()) }
    });
    let text = named.collect::<Vec<_>>().join(" + ");
    match (text.is_empty(), constant) {
        (true, _) => constant.to_string(),
        (false, 0) => text,
        (false, 1..) => format!("{text} + {constant}"),
        (false, _) => format!("{text} - {}", -constant),
    }
}

impl Fact {
    pub fn holds(&self, program: usize, coin: &Coin) -> Term {
        let state = coin.lock.state(program);
        let sum = |summands: &[Summand]| -> Term {
            summands
                .iter()
                .map(|(number, factor)| number.map_or(coin.value, |number| number.term(state)) * *factor)
                .sum()
        };
        match self {
            Self::AtLeast(summands, least) => sum(summands).ge(*least),
            Self::Equals(summands, value) => sum(summands).is(*value),
            Self::Multiple { number, offset, modulus } => (number.term(state) - *offset).floor_divide(*modulus).1.is(0),
            Self::CountsBits(count, mask, bits) => {
                any((0u32..1 << bits).map(|set| mask.term(state).is(set) & count.term(state).is(set.count_ones())))
            }
            Self::Keeps { field, value } => state[*field].equals(&Bytes::constant(value)),
            Self::Under(id) => coin.id.is(word(id)),
            Self::When(guard, fact) => guard.holds(program, coin).implies(fact.holds(program, coin)),
            Self::Stated(condition) => condition.of_coin(state, coin.value),
        }
    }

    /// It as a SilverScript expression. `None` for one about ids or keys, which are the audit's own.
    pub fn expression(&self, system: &System<'_>) -> Option<String> {
        let is_flag = |summands: &[Summand]| match summands {
            [(Some(number), _)] => Some(number).filter(|number| number.is_flag()).copied(),
            _ => None,
        };
        match self {
            Self::Equals(summands, value) if let Some(flag) = is_flag(summands) => {
                let is_bool =
                    system.program(flag.program).fields[flag.field].element == fathomline_contract::Element::Bool;
                let name = flag.name(system);
                Some(if is_bool {
                    format!("{}{name}", if *value == 0 { "!" } else { "" })
                } else {
                    format!("{name} == byte(0x{value:02x})")
                })
            }
            Self::AtLeast(summands, _) | Self::Equals(summands, _)
                if summands.iter().any(|summand| summand.0.is_some_and(Number::is_flag)) =>
            {
                None
            }
            Self::AtLeast(summands, least) if summands.iter().all(|summand| summand.1 < 0) => {
                Some(format!("{} <= {}", side(system, summands, -1, 0), -least))
            }
            Self::AtLeast(summands, least) => {
                Some(format!("{} >= {}", side(system, summands, 1, 0), side(system, summands, -1, *least)))
            }
            Self::Equals(summands, value) => {
                Some(format!("{} == {}", side(system, summands, 1, 0), side(system, summands, -1, *value)))
            }
            Self::Multiple { number, offset: 0, modulus } => Some(format!("{} % {modulus} == 0", number.name(system))),
            Self::Multiple { number, offset, modulus } => {
                Some(format!("({}) % {modulus} == 0", side(system, &[(Some(*number), 1)], 1, -offset)))
            }
            Self::When(guard, fact) => {
                Some(format!("!({}) || {}", guard.expression(system)?, fact.expression(system)?))
            }
            Self::Stated(condition) => Some(condition.text.clone()),
            Self::CountsBits(..) | Self::Keeps { .. } | Self::Under(_) => None,
        }
    }

    pub fn sentence(&self, system: &System<'_>, program: usize) -> Option<String> {
        match self {
            Self::CountsBits(count, mask, _) => {
                Some(format!("{} is the number of bits that are set in {}", count.name(system), mask.name(system)))
            }
            Self::Keeps { field, value } => Some(format!(
                "{} is always {}",
                system.program(program).fields[*field].name,
                describe::bytes(system, value)
            )),
            _ => self.expression(system),
        }
    }

    /// Whether `other` says no more than this does.
    pub fn covers(&self, other: &Self) -> bool {
        let opposite = |a: &[Summand], b: &[Summand]| {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.0 == b.0 && a.1 == -b.1)
        };
        match (self, other) {
            (Self::AtLeast(a, most) | Self::Equals(a, most), Self::AtLeast(b, least)) if a == b => most >= least,
            (Self::Equals(a, value), Self::AtLeast(b, least)) => opposite(a, b) && -value >= *least,
            (Self::CountsBits(a, b, few), Self::CountsBits(c, d, many)) => (a, b) == (c, d) && few <= many,
            _ => false,
        }
    }
}
