//! Cases for a question that the solver cannot decide whole, which happens where unknowns are multiplied.

use fathomline_contract::{Count, KAS, Meaning};
use fathomline_smt::{Term, all};

use super::Trace;
use crate::system::EntryId;

/// Past this many orders of entrypoints, the later moves are left open.
const MOST_ORDERS: usize = 36;
const SIZES: [(i64, i64); 3] = [(1_000 * KAS + 7, 1_003), (KAS / 2 + 1, 1), (37 * KAS, 41)];

impl Trace<'_> {
    /// Each order of entrypoints, with some values for the first number that each move multiplies or divides by.
    pub fn samples(&self) -> Vec<(Term, Vec<Term>)> {
        let system = self.system;
        let mut orders: Vec<Vec<EntryId>> = vec![Vec::new()];
        for made in &self.moves {
            let mut entries: Vec<EntryId> = made.calls(|entry, _, _| entry).into_iter().map(|call| call.1).collect();
            entries
                .retain(|entry| system.asset(entry.program).is_none() || system.members.len() == system.assets.len());
            entries.sort_unstable();
            entries.dedup();
            orders = orders
                .iter()
                .flat_map(|order| entries.iter().map(move |entry| [&order[..], &[*entry]].concat()))
                .collect();
            if orders.len() * entries.len() > MOST_ORDERS {
                break;
            }
        }
        let fixed = |order: &[EntryId], (amount, count): (i64, i64)| {
            all(self.moves.iter().zip(order).map(|(made, wanted)| {
                let each = made.calls(|entry, _, call| {
                    let slots = &system.program(entry.program).entries[entry.entry].arguments;
                    let factors = call.run().accepts().factors();
                    let numbers = slots
                        .iter()
                        .zip(&call.arguments)
                        .filter(|(slot, _)| slot.count == Count::One && slot.is_int() && entry == *wanted);
                    let mut multiplied = numbers.filter(|(_, argument)| factors.contains(&argument.number()));
                    multiplied.next().map_or(Term::TRUE, |(slot, argument)| {
                        argument.number().is(if slot.meaning == Meaning::Amount { amount } else { count })
                    })
                });
                all(each.into_iter().map(|(taken, fixed)| taken.implies(fixed)))
            }))
        };
        let takes = |order: &[EntryId]| all(self.moves.iter().zip(order).map(|(made, entry)| made.takes(*entry)));
        orders.iter().map(|order| (takes(order), Term::unique(SIZES.map(|size| fixed(order, size))))).collect()
    }
}
