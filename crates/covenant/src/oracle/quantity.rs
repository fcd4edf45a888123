//! Recognises the quantities that a contract conserves.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::hunt::has_free_rider;
use super::survey::number;
use crate::contract::{decode_number, name_says};
use crate::solve::Lin;
use crate::walk::{Coin, Walk};

const COUNTABLE: &str = "amount units balance supply shares tokens points credits";

/// The sum of some fields over the instances of one covenant id.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Quantity {
    pub fields: BTreeSet<usize>,
    /// Instances split it or merge it. Otherwise it only moves between the fields of one.
    pub divisible: bool,
    /// The entrypoints that keep it on some path, and know no time.
    pub keepers: BTreeSet<usize>,
    /// A key in the code signs such a path, and so is a holder's and no issuer's.
    pub held_in_code: bool,
    /// An entrypoint from which it can be seen.
    pub shown_by: usize,
}

pub fn find(paths: &[Walk<'_>], numbers: &[usize]) -> Vec<Quantity> {
    let paths: Vec<&Walk<'_>> =
        paths.iter().filter(|path| !has_free_rider(path.deployment.subject(), path.frame())).collect();
    let traded: Vec<([usize; 2], &Walk<'_>)> =
        paths.iter().flat_map(|&path| trades(path, numbers).into_iter().map(move |pair| (pair, path))).collect();
    let each = numbers.iter().filter_map(|&field| {
        let mut fields = BTreeSet::from([field]);
        while let Some((pair, _)) = traded.iter().find(|([a, b], _)| fields.contains(a) != fields.contains(b)) {
            fields.extend(pair);
        }
        let mut keeping: Vec<&Walk<'_>> = paths
            .iter()
            .copied()
            .filter(|path| fields.iter().any(|&field| divides(path, field) == Some(true)))
            .collect();
        let divisible = !keeping.is_empty();
        keeping.extend(traded.iter().filter(|([a, _], _)| fields.contains(a)).map(|(_, path)| path));
        let program = keeping.first()?.deployment.subject();
        let keepers =
            keeping.iter().map(|path| path.frame().entry()).filter(|&entry| !program.reads_time(entry)).collect();
        let held_in_code =
            fields.len() > 1 && !divisible && keeping.iter().any(|path| path.frame().is_signed_in_code(program));
        Some(Quantity { fields, divisible, keepers, held_in_code, shown_by: keeping[0].frame().entry() })
    });
    each.collect::<BTreeSet<_>>().into_iter().collect()
}

/// The field in each instance that a path spends, and in each that it makes.
fn parts(walk: &mut Walk<'_>, field: usize) -> Option<[Vec<Lin>; 2]> {
    let frame = walk.frames[0].clone();
    let spent = frame.inputs.iter().map(|input| &input.coin).filter(|coin| coin.state().is_some());
    let mut numbers =
        |coins: Vec<&Rc<Coin>>| coins.into_iter().map(|coin| number(walk, coin, field)).collect::<Option<Vec<Lin>>>();
    Some([numbers(spent.collect())?, numbers(frame.successors().collect())?]).filter(|[_, made]| !made.is_empty())
}

fn growth([spent, made]: &[Vec<Lin>; 2]) -> Lin {
    made.iter().sum::<Lin>() - spent.iter().sum::<Lin>()
}

/// The pairs of fields between which a path moves an amount of the caller's choice.
fn trades(path: &Walk<'_>, numbers: &[usize]) -> Vec<[usize; 2]> {
    let (mut walk, genesis) = (path.clone(), path.deployment.subject().genesis());
    let changes: Vec<(usize, Lin)> =
        numbers.iter().filter_map(|&field| Some((field, growth(&parts(&mut walk, field)?)))).collect();
    let (ints, held) = (&walk.store.ints, |field: usize| decode_number(&genesis[field]));
    let open: Vec<_> =
        changes.iter().filter(|(field, change)| ints.constant(change).is_none() && held(*field) >= 0).collect();
    let pairs = open
        .iter()
        .flat_map(|a| open.iter().map(move |b| (a, b)))
        .filter(|(a, b)| a.0 < b.0 && held(a.0).max(held(b.0)) > 0);
    pairs.filter(|(a, b)| ints.constant(&(&a.1 + &b.1)) == Some(0)).map(|(a, b)| [a.0, b.0]).collect()
}

/// Whether a path splits or merges the field's quantity.
fn divides(path: &Walk<'_>, field: usize) -> Option<bool> {
    let (frame, program) = (path.frame(), path.deployment.subject());
    let is_held = decode_number(&program.genesis()[field]) > 0;
    if frame.successors().count() < 2 && !(is_held && frame.instances() > 1) {
        return None;
    }
    let mut walk = path.clone();
    let parts = parts(&mut walk, field)?;
    let (ints, growth) = (&mut walk.store.ints, growth(&parts));
    parts.iter().flatten().try_for_each(|part| ints.at_least(part, 1)).ok()?;
    let by_rule = !ints.allows(|ints| ints.at_least(&growth, 1)) && ints.allows(|ints| ints.equal(&growth, 0));
    // Where the sum is checked wrongly on every path, only the field's name is left to go by.
    let by_name = is_held && name_says(&program.fields[field].name, COUNTABLE) && program.fields[field].rewritten;
    Some(by_rule || by_name)
}
