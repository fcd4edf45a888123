//! A coin that scripts believe for its covenant id cannot be made by a stranger or a customer, in a state of his own choosing.

use fathomline_smt::{Term, any};

use super::{Search, entries_of, last_pin};
use crate::finding::{Attack, Kind};
use crate::trace::{Number, Turn, World};

const UNCOUNTED: &str = "The entrypoint does not count the outputs that carry on its id. Whoever relies on the \
    state of such a coin can be cheated.";

const KIND: Kind = Kind::Inflation;
/// No honest call happens on this number.
const MADE_UP: i64 = 7_777_777;
const MOST_STARTS: usize = 3;

pub fn search(search: &mut Search<'_>) {
    if search.system().frame.ids_matter {
        search.starts(MOST_STARTS).into_iter().for_each(|world| attack(search, world));
    }
}

fn attack(search: &mut Search<'_>, world: &World) {
    let system = search.context.system;
    search.context.search(world, |mut trace, session| {
        let founders = search.context.explored.worlds[0].parties(system);
        let newcomers: Vec<_> = world.parties(system).into_iter().filter(|key| !founders.contains(key)).collect();
        let (actor, turn) = (search.one_of(world, &newcomers).0, Turn::attack().laid_out());
        session.assert(trace.step(&turn).valid);
        let (made, mut is_forged) = (trace.last(), Vec::new());
        for program in 0..system.members.len() {
            let numbers =
                Number::all(system, program).into_iter().filter(|number| number.width == 8).collect::<Vec<_>>();
            for (output, stray) in made.tx.outputs().iter().zip(made.strays()) {
                let is_made_up = any(numbers.iter().map(|number| number.term(output.lock.state(program)).is(MADE_UP)));
                is_forged.push((stray & output.lock.is_instance_of(program) & is_made_up, output.position));
            }
        }
        let (first, forges) = (made.id(), any(is_forged.iter().map(|forged| forged.0)));
        session.assert(actor.sends(made) & forges & !trace.uses_stand_in());
        if session.check_roughly(Term::TRUE).is_unsat() {
            return;
        }
        session.assert(trace.step(&turn).valid);
        let (made, inputs) = (trace.last(), trace.last().tx.inputs());
        let is_it = |at: Term| {
            any(inputs.iter().zip(&made.own).map(|(input, own)| {
                !*own
                    & input.used
                    & input.position.is(at)
                    & input.coin.transaction.is(first)
                    & any(is_forged.iter().map(|forged| forged.0 & input.coin.index.is(forged.1)))
            }))
        };
        let reads = made.calls(|_, reader, call| {
            any(call.run().inputs_read.iter().map(|(at, reached)| *reached & at.is_not(reader.position) & is_it(*at)))
        });
        let is_believed = any(reads.into_iter().map(|(taken, reads)| taken & reads));
        let Some((_, goal)) = search.ask(KIND, &trace, session, is_believed & search.is_news(&trace, &[KIND])) else {
            return;
        };
        let Some((witness, model)) = search.show(KIND, &trace, session, goal, &[], 2) else { return };
        let (calls, key) = (entries_of(&trace, &model), search.key_of(world, &actor, &model));
        let title = format!(
            "{} can make a coin in any state under the system's id through `{}`, and `{}` believes it",
            search.name(&key),
            system.label(calls[0]),
            system.label(calls[1])
        );
        let details = vec![UNCOUNTED.to_owned()];
        search.report(
            Attack::new(KIND, calls[0], title, details, witness),
            &key,
            last_pin(&trace.moves[0], calls[0], &model),
        );
    });
}
