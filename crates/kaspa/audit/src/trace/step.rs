//! Adds one transaction to a trace.

use std::rc::Rc;

use fathomline_contract::{Role, Value};
use fathomline_semantics::{Bytes, Call, Clock, Coin, Layout, Lock, Spend, Transaction, Unknowns, exact};
use fathomline_smt::{Term, all, any};

use super::{Holding, LONGEST_WAIT, Move, Source, Trace, Turn, time_at, word};
use crate::system::{BINDS_LATE, EntryId, Frame};

/// A place for an input, before it has a position.
struct Slot {
    used: Term,
    coin: Coin,
    /// `None` for a coin that is locked by a key.
    program: Option<usize>,
    own: Term,
    sources: Vec<(Term, Source)>,
}

fn entry_of(spend: &Spend) -> EntryId {
    EntryId { program: spend.program, entry: spend.entry }
}

impl<'a> Trace<'a> {
    fn noise(&self, what: &str) -> Value {
        let at = self.world.plan.steps.len() + self.moves.len();
        self.system.chain.keys.noise(&format!("{} {at} {what}", self.name), 32)
    }

    /// A coin that the sender has made, under a fresh id or none. A stand-in can be under the id that it stands for.
    fn forgery(&mut self, program: usize) -> Holding {
        let real = self
            .system
            .lineages
            .iter()
            .filter(|lineage| lineage.program == Some(program) && !self.system.is_member(program));
        let ids =
            real.map(|lineage| lineage.id.clone()).chain(self.system.frame.binds.then(|| self.noise("forged id")));
        let id = ids.fold(Term::from(0), |others, id| Term::flag().choose(word(&id), others));
        self.unknown(program, id, true)
    }

    /// Inputs for up to `count` coins of a program. The first `certain` are spent, and with `leads` the first of all is
    /// a coin of the system.
    fn slots(&mut self, program: usize, forgeries: usize, count: usize, certain: usize, leads: bool) -> Vec<Slot> {
        let mine: Vec<usize> = (0..self.holdings.len()).filter(|&at| self.holdings[at].program == program).collect();
        let mut candidates: Vec<Holding> = mine.iter().map(|&at| self.holdings[at].clone()).collect();
        (0..forgeries).for_each(|_| candidates.push(self.forgery(program)));
        let (mut taken, mut slots) = (vec![Term::FALSE; candidates.len()], Vec::new());
        for slot in 0..if leads && mine.is_empty() { 0 } else { count.min(candidates.len()) } {
            let choices = if leads && slot == 0 { &candidates[..mine.len()] } else { &candidates[..] };
            let choice = Term::between(0, choices.len() as i128 - i128::from(slot < certain));
            let picks: Vec<Term> = (0..choices.len()).map(|at| choice.is(at)).collect();
            for ((pick, holding), taken) in picks.iter().zip(choices).zip(&mut taken) {
                self.facts.push(pick.implies(holding.live & !*taken));
                *taken = *taken | *pick;
            }
            let either = |rest, (holding, pick): (&Holding, &Term)| Coin::either(*pick, &holding.coin, &rest, program);
            slots.push(Slot {
                used: choice.lt(choices.len()),
                coin: choices.iter().zip(&picks).skip(1).fold(choices[0].coin.clone(), either),
                program: Some(program),
                own: any(picks.iter().skip(mine.len()).copied()),
                sources: picks.into_iter().zip(choices.iter().map(|holding| holding.source)).collect(),
            });
        }
        mine.iter().zip(taken).for_each(|(&at, taken)| self.holdings[at].live = self.holdings[at].live & !taken);
        slots
    }

    fn plain_slots(&mut self, count: usize) -> Vec<Slot> {
        let slot = |at| {
            let ((coin, is_his), used) = (self.plain_coin(at), Term::flag());
            self.facts.push(used.implies(is_his));
            Slot { used, coin, program: None, own: Term::TRUE, sources: vec![(Term::TRUE, Source::New { own: true })] }
        };
        (0..count).map(slot).collect()
    }

    fn plain_coin(&self, at: usize) -> (Coin, Term) {
        let cuts_scripts = self.system.programs().iter().any(|program| program.cuts_input_scripts());
        let lock = Lock::like_key(Unknowns::Fresh.word(32), if cuts_scripts { Term::flag() } else { Term::FALSE });
        let transaction = word(&self.noise(&format!("funds {at}")));
        let mut coin = Coin { id: 0.into(), transaction, ..Coin::unknown(lock, &mut Unknowns::Fresh) };
        let mut is_his = Term::TRUE;
        for lineage in self.system.lineages.iter().filter(|lineage| lineage.program.is_none()) {
            let under = Term::flag();
            coin.id = under.choose(word(&lineage.id), coin.id);
            is_his = is_his
                & under.implies(coin.lock.is_key() & coin.lock.word.is(word(&self.system.outside_holder(lineage))));
        }
        if self.system.frame.ids_matter && self.system.frame.binds {
            coin.id = Term::flag().choose(word(&self.noise(&format!("own id {at}"))), coin.id);
        }
        let is_key = coin.lock.word.ge(fathomline_smt::IBig::ONE << 204);
        (coin, is_his & is_key)
    }

    fn is_allowed(&self, turn: &Turn, entry: EntryId) -> bool {
        let is_passive = !self.system.is_member(entry.program)
            || self.system.asset(entry.program).is_some() && self.system.members.len() > 1;
        // Once the time is up no question is answered, so a move need not spell out its calls.
        turn.entry == Some(entry)
            || self.run.is_none_or(|run| !run.out_of_time())
                && turn.only.as_ref().is_none_or(|only| only.contains(&entry) || is_passive)
    }

    /// Whether the first input of a program is certain to be a coin of the system.
    fn leads(&self, turn: &Turn, program: usize) -> bool {
        let is_alone = !self.holdings.is_empty() && self.holdings.iter().all(|holding| holding.program == program);
        turn.entry.map_or(is_alone, |entry| entry.program == program)
    }

    fn in_any_layout(
        &mut self,
        turn: &Turn,
        frame: &Frame,
        new_ids: &[Term],
        clock: Clock,
    ) -> (Transaction, Vec<Slot>) {
        let (system, mut slots, mut spends) = (self.system, Vec::new(), Vec::new());
        let leading: Vec<bool> = (0..system.programs().len()).map(|program| self.leads(turn, program)).collect();
        for (program, leads) in leading.into_iter().enumerate() {
            let entries = system.entries_of(program).filter(|entry| self.is_allowed(turn, *entry));
            let mut entries: Vec<usize> = entries.map(|entry| entry.entry).collect();
            let wanted = turn.entry.filter(|_| leads).map(|entry| entry.entry);
            entries.extend(wanted.filter(|wanted| !entries.contains(wanted)));
            let forgeries = match system.program(program).role {
                Role::StandIn => frame.spends[program],
                // A made-up token may need a second one to balance it.
                _ => {
                    usize::from(turn.forges && frame.forged[program])
                        * (1 + usize::from(system.asset(program).is_some()))
                }
            };
            let mut beside = entries.clone();
            beside.retain(|entry| !frame.alone.contains(&EntryId { program, entry: *entry }));
            let count = match turn.entry.filter(|entry| frame.alone.contains(entry) && turn.frame.is_none()) {
                Some(_) => leads.into(),
                None if beside.is_empty() => entries.len().min(1),
                None => frame.spends[program],
            };
            for (at, slot) in self.slots(program, forgeries, count, leads.into(), leads).into_iter().enumerate() {
                let main = wanted.filter(|_| at == 0);
                let lengths = |at: usize| main.and(turn.lengths.get(at).copied().flatten());
                let entries =
                    main.map_or_else(|| if at == 0 { entries.clone() } else { beside.clone() }, |entry| vec![entry]);
                let call = Call::new(program, self.scripts[program].clone(), &entries, &lengths);
                spends.push((slot.used, slot.coin.clone(), Some(call)));
                slots.push(slot);
            }
        }
        for slot in self.plain_slots(frame.plain_inputs) {
            spends.push((slot.used, slot.coin.clone(), None));
            slots.push(slot);
        }
        (Transaction::closed(spends, frame.outputs, new_ids, clock), slots)
    }

    /// The known layouts that suit a turn, and for which there may be coins enough.
    fn suitable(&self, turn: &Turn) -> Vec<&'a Layout> {
        let suits = |layout: &&Layout| {
            let is_there = |spend: &Spend| {
                let needed = layout.spends().filter(|other| other.program == spend.program && !other.own).count();
                let may_be_own = turn.forges || self.system.program(spend.program).role == Role::StandIn;
                (may_be_own || !spend.own)
                    && needed <= self.holdings.iter().filter(|holding| holding.program == spend.program).count()
            };
            layout.spends().all(|spend| is_there(spend) && self.is_allowed(turn, entry_of(spend)))
                && layout.spends().any(|spend| !spend.own && turn.entry.is_none_or(|entry| entry == entry_of(spend)))
        };
        self.layouts.usual.iter().chain(self.layouts.tricky.iter().filter(|_| turn.forges)).filter(suits).collect()
    }

    fn in_known_layout(
        &mut self,
        turn: &Turn,
        frame: &Frame,
        new_ids: &[Term],
        clock: Clock,
    ) -> Option<(Transaction, Vec<Slot>)> {
        let layouts = Some(self.suitable(turn)).filter(|layouts| turn.is_laid_out && !layouts.is_empty())?;
        let programs = (0..self.system.programs().len()).map(Some).chain([None]);
        let (mut slots, mut places) =
            (Vec::new(), layouts.iter().map(|layout| vec![0; layout.inputs.len()]).collect::<Vec<_>>());
        let leading: Vec<bool> = (0..self.system.programs().len()).map(|program| self.leads(turn, program)).collect();
        for program in programs {
            let (mut counts, mut forgeries) = (Vec::new(), 0);
            for (layout, places) in layouts.iter().zip(&mut places) {
                let spend = |at: &usize| layout.inputs[*at].as_ref();
                let mut own: Vec<usize> =
                    (0..places.len()).filter(|at| spend(at).map(|spend| spend.program) == program).collect();
                own.sort_by_key(|at| spend(at).map(|spend| (spend.own, Some(entry_of(spend)) != turn.entry)));
                own.iter().enumerate().for_each(|(rank, at)| places[*at] = slots.len() + rank);
                forgeries = own.iter().filter_map(spend).filter(|spend| spend.own).count().max(forgeries);
                counts.push(own.len());
            }
            let [least, most] = [counts.iter().min(), counts.iter().max()].map(|count| count.copied().unwrap_or(0));
            slots.extend(match program {
                Some(program) => self.slots(program, forgeries, most, least, leading[program]),
                None => self.plain_slots(most.max(frame.plain_inputs)),
            });
        }
        let spends = slots.iter().map(|slot| (slot.used, slot.coin.clone(), slot.program)).collect();
        let cases: Vec<_> = layouts.into_iter().zip(places).collect();
        Some((Transaction::laid_out(spends, &cases, &self.scripts, frame.outputs, new_ids, clock), slots))
    }

    pub fn step(&mut self, turn: &Turn) -> &Move {
        let frame = turn.frame.as_ref().unwrap_or(&self.system.frame);
        self.holdings.retain(|holding| holding.live != Term::FALSE);
        let wait = if turn.is_still { 0.into() } else { Term::between(0, LONGEST_WAIT) };
        self.daa = self.daa + wait;
        let new_ids: Vec<Value> = (0..if frame.binds { 1 + usize::from(frame.ids_matter) } else { 0 })
            .map(|at| self.noise(&format!("new id {at}")))
            .collect();
        let (ids, clock) =
            (new_ids.iter().map(|id| word(id)).collect::<Vec<_>>(), Clock { daa: self.daa, time: time_at(self.daa) });
        let (tx, slots) = self
            .in_known_layout(turn, frame, &ids, clock)
            .unwrap_or_else(|| self.in_any_layout(turn, frame, &ids, clock));
        let main =
            turn.entry.map_or(Some(0), |entry| slots.iter().position(|slot| slot.program == Some(entry.program)));
        let mut facts = std::mem::take(&mut self.facts);
        facts.push(
            any(slots
                .iter()
                .filter(|slot| slot.program.is_some_and(|program| self.system.is_member(program)))
                .map(|slot| slot.used & !slot.own))
                & main.is_some().into(),
        );
        let (own, sources) = slots.into_iter().map(|slot| (slot.own, slot.sources)).unzip();
        let (main, id) = (main.unwrap_or(0), self.noise("id"));
        let mut made = Move {
            tx,
            valid: Term::TRUE,
            well_formed: Term::TRUE,
            wait,
            own,
            kept: Vec::new(),
            sources,
            main,
            id,
            new_ids,
        };
        made.kept = self.kept(&made);
        facts.extend(self.assumptions.iter().map(|assumption| assumption.holds_in(&made)));
        made.well_formed = all(facts) & exact() & made.tx.rules();
        made.valid = made.well_formed & made.tx.is_light() & made.tx.scripts_accept_without(&|_, _| Term::FALSE);
        self.follow(&made, frame);
        self.moves.push(made);
        self.last()
    }

    /// An output stays in the system if it is an instance that a script of the system demands or would believe.
    fn kept(&self, made: &Move) -> Vec<Term> {
        let (system, inputs, outputs) = (self.system, made.tx.inputs(), made.tx.outputs());
        let is_members = |output: &fathomline_semantics::Output| {
            output.used & any((0..system.members.len()).map(|program| output.lock.is_instance_of(program)))
        };
        let direct = outputs.iter().map(|output| {
            let pins = made
                .calls(|_, _, call| any(call.run().pins.iter().map(|pin| pin.holds & pin.output.is(output.position))));
            let inherits =
                any(inputs.iter().zip(&made.own).map(|(input, own)| !*own & input.used & input.coin.id.is(output.id)));
            let is_believed = output.continues() & inherits & system.frame.ids_matter.into();
            is_members(output) & (any(pins.into_iter().map(|(taken, pins)| taken & pins)) | is_believed)
        });
        let direct: Vec<Term> = direct.collect();
        // A new id that a successor stores is bound late, and its coins are believed from then on.
        let binds_late = system.links.iter().any(|link| link.says == BINDS_LATE);
        let is_stored = |id: Term| {
            any(outputs.iter().zip(&direct).flat_map(|(output, direct)| {
                let fields = (0..system.members.len()).flat_map(move |program| {
                    output.lock.state(program).iter().flat_map(Bytes::words).map(move |word| (program, word))
                });
                fields.map(move |(program, word)| *direct & output.lock.is_instance_of(program) & word.is(id))
            }))
        };
        let late = |output: &fathomline_semantics::Output| {
            let is_followed = any(self.followed().map(|program| output.lock.is_instance_of(program)));
            if binds_late { output.used & is_followed & output.starts & is_stored(output.id) } else { Term::FALSE }
        };
        outputs.iter().zip(&direct).map(|(output, direct)| *direct | late(output)).collect()
    }

    /// The programs whose coins a history keeps: the members, and any stand-in whose id a member stores.
    fn followed(&self) -> impl Iterator<Item = usize> + use<'a> {
        let system = self.system;
        let is_bound = |program: &usize| {
            system.links.iter().any(|link| link.says == BINDS_LATE && link.to == system.program(*program).name)
        };
        (0..system.programs().len()).filter(move |program| system.is_member(*program) || is_bound(program))
    }

    /// Adds the first few outputs of each program that stay in the system.
    fn follow(&mut self, made: &Move, frame: &Frame) {
        let outputs = made.tx.outputs();
        for program in self.followed().collect::<Vec<_>>() {
            let mut left: Vec<Term> = outputs
                .iter()
                .zip(&made.kept)
                .map(|(output, kept)| *kept & output.lock.is_instance_of(program))
                .collect();
            for rank in 0..frame.successors[program].min(outputs.len()) {
                let coin_of = |output: &Rc<fathomline_semantics::Output>| Coin {
                    lock: Lock::instance(program, output.lock.state(program).to_vec()),
                    value: output.value,
                    id: output.id,
                    born: self.daa,
                    transaction: word(&made.id),
                    index: output.position,
                    coinbase: Term::FALSE,
                };
                let mut candidates = outputs.iter().zip(&left).skip(rank).rev();
                let last = coin_of(candidates.next().expect("the rank is below the number of outputs").0);
                let coin =
                    candidates.fold(last, |rest, (output, is)| Coin::either(*is, &coin_of(output), &rest, program));
                let source = Source::Made { step: self.moves.len(), index: coin.index };
                self.holdings.push(Holding { live: any(left.iter().copied()), program, coin, source });
                left = (0..left.len()).map(|at| left[at] & any(left[..at].iter().copied())).collect();
            }
        }
    }
}
