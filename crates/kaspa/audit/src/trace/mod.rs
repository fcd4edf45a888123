//! Transactions one after another from a world, with every choice left to the solver.

mod account;
mod repeat;
mod samples;
mod typical;
mod witness;
mod world;

use std::rc::Rc;

pub use account::Actor;
use fathomline_contract::{DAY, Role, Value};
use fathomline_ledger::Origin;
use fathomline_semantics::{
    Bytes, Call, Clock, Coin, Input, Invocation, Lock, Run, Script, SignatureCheck, Transaction, Unknowns, exact,
};
use fathomline_smt::{Term, all, any};
pub use typical::first_of;
pub use witness::{Outcome, Witness};
pub use world::{Number, World, instance, time_at};

use crate::claim::Assumption;
use crate::system::{EntryId, Frame, System};

pub const STRANGER: &str = "#stranger";
pub const ACCOMPLICE: &str = "#accomplice";
/// The longest wait before one transaction, in DAA scores.
pub const LONGEST_WAIT: i64 = 100 * 365 * DAY;

pub fn word(bytes: &[u8]) -> Term {
    Bytes::constant(bytes).word()
}

pub fn is_among(key: Term, keys: &[Value]) -> Term {
    any(keys.iter().map(|known| key.is(word(known))))
}

#[derive(Clone, Copy)]
enum Source {
    Old(Origin),
    Made {
        step: usize,
        index: Term,
    },
    /// It is made up, as a state to start from or as the attacker's own.
    New {
        own: bool,
    },
}

/// A coin of the system that may be there.
#[derive(Clone)]
pub struct Holding {
    pub live: Term,
    pub program: usize,
    pub coin: Coin,
    source: Source,
}

/// What the next transaction may be.
#[derive(Clone, Default)]
pub struct Turn {
    /// Some input goes through this entrypoint.
    pub entry: Option<EntryId>,
    /// No input goes through any but these.
    pub only: Option<Vec<EntryId>>,
    /// The sender may bring coins that he has made himself.
    pub forges: bool,
    pub frame: Option<Frame>,
    /// Lengths for arguments of `entry` that are open, by position.
    pub lengths: Vec<Option<usize>>,
}

impl Turn {
    pub fn of(entry: EntryId) -> Self {
        Self { entry: Some(entry), ..Self::default() }
    }

    pub fn attack() -> Self {
        Self { forges: true, ..Self::default() }
    }

    pub fn forging(self) -> Self {
        Self { forges: true, ..self }
    }
}

/// One transaction of a trace.
pub struct Move {
    pub tx: Transaction,
    /// The node would mine it, and it can be built.
    pub valid: Term,
    /// The same, but for the conditions in its scripts.
    pub well_formed: Term,
    pub wait: Term,
    /// For each input: the sender made that coin himself.
    pub own: Vec<Term>,
    /// For each output: it is a coin of the system.
    pub kept: Vec<Term>,
    sources: Vec<Vec<(Term, Source)>>,
    main: usize,
    id: Value,
    new_ids: Vec<Value>,
}

impl Move {
    /// The input that goes through the turn's entrypoint.
    pub fn main(&self) -> Rc<Input> {
        self.tx.inputs()[self.main].clone()
    }

    pub fn main_run(&self) -> Rc<Run> {
        self.main().invocations().next().expect("the main input is a call").1.run().clone()
    }

    /// `each` of every way to call a coin of the system, with the condition under which it is called so.
    pub fn calls<T>(&self, mut each: impl FnMut(EntryId, &Input, &Invocation) -> T) -> Vec<(Term, T)> {
        let mut found = Vec::new();
        for (input, own) in self.tx.inputs().iter().zip(&self.own) {
            for (taken, invocation) in input.invocations() {
                let entry =
                    EntryId { program: input.call.as_ref().map_or(0, |call| call.program), entry: invocation.entry };
                found.push((taken & !*own, each(entry, input, invocation)));
            }
        }
        found.retain(|call| call.0 != Term::FALSE);
        found
    }

    pub fn calls_any(&self, wanted: impl Fn(EntryId) -> bool) -> Term {
        any(self.calls(|entry, _, _| wanted(entry)).into_iter().filter(|call| call.1).map(|call| call.0))
    }

    pub fn takes(&self, entry: EntryId) -> Term {
        self.calls_any(|other| other == entry)
    }

    /// Every signature that it carries, those of plain inputs included.
    pub fn signatures(&self) -> Vec<SignatureCheck> {
        let mut checks = Vec::new();
        for input in self.tx.inputs() {
            for (taken, invocation) in input.invocations() {
                let each = invocation.run().signatures.iter();
                checks.extend(each.map(|check| SignatureCheck { passed: taken & check.passed, ..check.clone() }));
            }
            let (key, passed) = (input.coin.lock.word, input.used);
            checks.extend(input.call.is_none().then(|| SignatureCheck {
                op: 0,
                made: passed,
                passed,
                key,
                message: None,
                signature: key,
                ecdsa: false,
            }));
        }
        checks
    }

    /// Only keys that meet `may_sign` sign, apart from `messages` that are public already.
    pub fn signed_by(&self, may_sign: &dyn Fn(Term) -> Term, messages: &[(Value, Value)]) -> Term {
        all(self.signatures().iter().map(|check| {
            let replays = |digest: &Bytes| {
                any(messages.iter().map(|(key, known)| check.key.is(word(key)) & digest.word().is(word(known))))
            };
            check.passed.implies(may_sign(check.key) | check.message.as_ref().map_or(Term::FALSE, replays))
        }))
    }

    pub fn is_signed_by(&self, key: Term) -> Term {
        any(self.signatures().iter().map(|check| check.passed & check.key.is(key)))
    }
}

pub struct Trace<'a> {
    pub system: &'a System<'a>,
    pub world: &'a World,
    scripts: Vec<Script>,
    pub holdings: Vec<Holding>,
    /// The coins that are made up to start from.
    made_up: Vec<Holding>,
    pub daa: Term,
    pub moves: Vec<Move>,
    pub assumptions: &'a [Assumption],
    /// Once its time is up no question is answered, so a move need not spell out its calls.
    pub run: Option<&'a fathomline_evidence::Run>,
    /// What is known of the made-up coins, still to be joined to a move.
    facts: Vec<Term>,
    /// Tells the made-up ids of one trace from those of another in the same scope.
    name: String,
}

impl<'a> Trace<'a> {
    pub fn new(system: &'a System<'a>, world: &'a World) -> Self {
        let holdings = world.coins.iter().map(|unspent| {
            let (program, state) = instance(unspent);
            let coin = Coin {
                lock: Lock::known_instance(program, state),
                value: unspent.value.into(),
                id: word(&unspent.covenant_id),
                born: unspent.daa_score.into(),
                transaction: word(&unspent.outpoint.0),
                index: unspent.outpoint.1.into(),
                coinbase: Term::FALSE,
            };
            Holding { live: Term::TRUE, program, coin, source: Source::Old(unspent.origin) }
        });
        let (scripts, holdings, name) = (system.scripts(), holdings.collect(), format!("{:?}", Term::flag()));
        Self {
            system,
            world,
            scripts,
            holdings,
            made_up: Vec::new(),
            daa: world.daa.into(),
            moves: Vec::new(),
            assumptions: &[],
            run: None,
            facts: Vec::new(),
            name,
        }
    }

    /// As many coins of each member as a transaction can spend, each in any state and under any id or none.
    pub fn from_any_state(system: &'a System<'a>, world: &'a World, scripts: Vec<Script>) -> Self {
        let mut trace = Self { scripts, ..Self::new(system, world) };
        for program in 0..system.members.len() {
            for _ in 0..system.frame.spends[program] {
                trace.add_unknown(program, if system.frame.binds { Unknowns::Fresh.word(32) } else { 0.into() });
            }
        }
        trace
    }

    fn unknown(&mut self, program: usize, id: Term, own: bool) -> Holding {
        let lock = Lock::instance(program, Lock::unknown_state(self.system.program(program), &mut Unknowns::Fresh));
        let coin = Coin { id, coinbase: Term::FALSE, ..Coin::unknown(lock, &mut Unknowns::Fresh) };
        let others = self.made_up.iter().chain(&self.holdings).map(|other| &other.coin);
        coin.transaction.axiom(all(
            others.map(|other| other.transaction.is_not(coin.transaction) | other.index.is_not(coin.index))
        ));
        let holding = Holding { live: Term::TRUE, program, coin, source: Source::New { own } };
        self.made_up.push(holding.clone());
        holding
    }

    /// One more coin of the system, in any state.
    pub fn add_unknown(&mut self, program: usize, id: Term) -> Coin {
        let holding = self.unknown(program, id, false);
        self.holdings.push(holding.clone());
        holding.coin
    }

    /// Every piece of the states that are made up.
    pub fn start_fields(&self) -> Vec<Term> {
        self.made_up
            .iter()
            .flat_map(|holding| holding.coin.lock.state(holding.program))
            .flat_map(Bytes::words)
            .collect()
    }

    fn fields_are_first(&self, which: impl Fn(usize, usize, &Bytes) -> bool) -> Term {
        all(self.holdings.iter().flat_map(|Holding { program, coin, .. }| {
            let pairs = coin.lock.state(*program).iter().zip(self.scripts[*program].genesis()).enumerate();
            let chosen = pairs.filter(|(field, (_, first))| which(*program, *field, first));
            chosen.map(|(_, (own, first))| own.equals(&first)).collect::<Vec<_>>()
        }))
    }

    /// The made-up coins of a contract that only continues itself have its first value in each field that it never sets.
    pub fn fixed_fields_stay(&self) -> Term {
        self.fields_are_first(|program, field, _| {
            let (system, contract) = (self.system, self.system.members[program].contract);
            let takes_state = system
                .program(program)
                .entries
                .iter()
                .flat_map(|entry| &entry.arguments)
                .any(|slot| slot.mirrors.is_some());
            system.members.len() == 1
                && !takes_state
                && !contract.rewrites(system.program(program).fields[field].leaf())
        })
    }

    /// The fields that these parameters seed still hold them.
    pub fn fields_start_as(&self, parameters: &[Term]) -> Term {
        self.fields_are_first(|_, _, first| first.words().iter().any(|word| parameters.contains(word)))
    }

    pub fn last(&self) -> &Move {
        self.moves.last().expect("a move was made")
    }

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

    /// An input that is any one of `candidates`, or none.
    fn slot(candidates: &[Holding], required: bool) -> (Term, Coin, Vec<Term>) {
        let choice = Term::between(0, candidates.len() as i128 - i128::from(required));
        let picks: Vec<Term> = (0..candidates.len()).map(|at| choice.is(at)).collect();
        let either =
            |rest: Coin, (holding, pick): (&Holding, &Term)| Coin::either(*pick, &holding.coin, &rest, holding.program);
        (
            choice.lt(candidates.len()),
            candidates.iter().zip(&picks).skip(1).fold(candidates[0].coin.clone(), either),
            picks,
        )
    }

    fn plain_coin(&self, at: usize) -> (Coin, Term) {
        let lock = Lock::to_key(Unknowns::Fresh.word(32));
        let mut coin = Coin { id: 0.into(), ..Coin::unknown(lock, &mut Unknowns::Fresh) };
        let mut is_his = Term::TRUE;
        for lineage in self.system.lineages.iter().filter(|lineage| lineage.program.is_none()) {
            let under = Term::flag();
            coin.id = under.choose(word(&lineage.id), coin.id);
            is_his = is_his & under.implies(coin.lock.word.is(word(&self.system.outside_holder(lineage))));
        }
        if self.system.frame.ids_matter && self.system.frame.binds {
            coin.id = Term::flag().choose(word(&self.noise(&format!("own id {at}"))), coin.id);
        }
        let is_key = coin.lock.word.ge(fathomline_smt::IBig::ONE << 204);
        (coin, is_his & is_key)
    }

    pub fn step(&mut self, turn: &Turn) -> &Move {
        let (system, frame) = (self.system, turn.frame.as_ref().unwrap_or(&self.system.frame));
        let (mut spends, mut sources, mut own, mut main) = (Vec::new(), Vec::new(), Vec::new(), None);
        let mut facts = std::mem::take(&mut self.facts);
        let is_late = self.run.is_some_and(|run| run.out_of_time());
        self.holdings.retain(|holding| holding.live != Term::FALSE);
        let only_program = self.holdings.iter().all(|holding| holding.program == self.holdings[0].program);
        for program in 0..system.programs().len() {
            let mut entries: Vec<usize> = system
                .entries_of(program)
                .filter(|entry| !is_late && turn.only.as_ref().is_none_or(|only| only.contains(entry)))
                .map(|entry| entry.entry)
                .collect();
            let mine: Vec<usize> =
                (0..self.holdings.len()).filter(|&at| self.holdings[at].program == program).collect();
            let mut candidates: Vec<Holding> = mine.iter().map(|&at| self.holdings[at].clone()).collect();
            let is_stand_in = system.program(program).role == Role::StandIn;
            let wanted = turn.entry.filter(|entry| entry.program == program);
            let is_required = |slot: usize| {
                slot == 0 && (wanted.is_some() || turn.entry.is_none() && only_program && !mine.is_empty())
            };
            let forgeries =
                if is_stand_in { frame.spends[program] } else { usize::from(turn.forges && frame.forged[program]) };
            let mut taken = vec![Term::FALSE; mine.len() + forgeries];
            (0..forgeries).for_each(|_| candidates.push(self.forgery(program)));
            entries.extend(wanted.map(|entry| entry.entry).filter(|entry| !entries.contains(entry)));
            for slot in 0..frame.spends[program].min(candidates.len()).min(entries.len() * candidates.len()) {
                // The first slot of a call holds a coin of the system, and the others may hold the sender's own.
                let choices = if is_required(slot) { &candidates[..mine.len()] } else { &candidates[..] };
                if choices.is_empty() {
                    break;
                }
                let (used, coin, picks) = Self::slot(choices, is_required(slot));
                for ((pick, holding), taken) in picks.iter().zip(choices).zip(&mut taken) {
                    facts.push(pick.implies(holding.live & !*taken));
                    *taken = *taken | *pick;
                }
                let is_main = slot == 0 && wanted.is_some();
                let lengths = |at: usize| turn.lengths.get(at).copied().flatten().filter(|_| is_main);
                let entries = wanted.filter(|_| is_main).map_or_else(|| entries.clone(), |entry| vec![entry.entry]);
                main = main.or(is_required(slot).then_some(spends.len()));
                own.push(any(picks.iter().skip(mine.len()).copied()));
                sources.push(picks.into_iter().zip(choices.iter().map(|holding| holding.source)).collect());
                spends.push((used, coin, Some(Call::new(program, self.scripts[program].clone(), &entries, &lengths))));
            }
            mine.iter().zip(taken).for_each(|(&at, taken)| self.holdings[at].live = self.holdings[at].live & !taken);
        }
        facts.push(
            any(spends.iter().zip(&own).map(|(spend, own)| spend.0 & !*own))
                & (main.is_some() || turn.entry.is_none()).into(),
        );
        for at in 0..frame.plain_inputs {
            let ((coin, is_his), used) = (self.plain_coin(at), Term::flag());
            facts.push(used.implies(is_his));
            own.push(Term::TRUE);
            sources.push(vec![(Term::TRUE, Source::New { own: true })]);
            spends.push((used, coin, None));
        }
        let wait = Term::between(0, LONGEST_WAIT);
        self.daa = self.daa + wait;
        let new_ids: Vec<Value> = (0..if frame.binds { 1 + usize::from(frame.ids_matter) } else { 0 })
            .map(|at| self.noise(&format!("new id {at}")))
            .collect();
        let clock = Clock { daa: self.daa, time: time_at(self.daa) };
        let tx =
            Transaction::closed(spends, frame.outputs, &new_ids.iter().map(|id| word(id)).collect::<Vec<_>>(), clock);
        let mut made = Move {
            tx,
            valid: Term::TRUE,
            well_formed: Term::TRUE,
            wait,
            own,
            kept: Vec::new(),
            sources,
            main: main.unwrap_or(0),
            id: self.noise("id"),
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
        let binds_late = system.links.iter().any(|link| link.says == crate::system::BINDS_LATE);
        let is_stored = |id: Term| {
            any(outputs.iter().zip(&direct).flat_map(|(output, direct)| {
                let fields = (0..system.members.len()).flat_map(move |program| {
                    output.lock.state(program).iter().flat_map(Bytes::words).map(move |word| (program, word))
                });
                fields.map(move |(program, word)| *direct & output.lock.is_instance_of(program) & word.is(id))
            }))
        };
        let late = |output: &fathomline_semantics::Output| {
            if binds_late { is_members(output) & output.starts & is_stored(output.id) } else { Term::FALSE }
        };
        outputs.iter().zip(&direct).map(|(output, direct)| *direct | late(output)).collect()
    }

    /// Adds the first few outputs of each program that stay in the system.
    fn follow(&mut self, made: &Move, frame: &Frame) {
        let outputs = made.tx.outputs();
        for program in 0..self.system.members.len() {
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

    /// `count` more moves, and the condition that all are valid.
    pub fn steps(&mut self, count: usize, turn: &Turn) -> Term {
        all((0..count).map(|_| self.step(turn).valid).collect::<Vec<_>>())
    }

    /// A trace that goes on from other coins at the same time. Its models cannot be built.
    pub fn supposing(&self, holdings: Vec<Holding>) -> Self {
        Self {
            holdings,
            daa: self.daa,
            assumptions: self.assumptions,
            run: self.run,
            ..Self::new(self.system, self.world)
        }
    }

    /// The clock stands still from the move at `from` on.
    pub fn is_still(&self, from: usize) -> Term {
        all(self.moves.iter().skip(from).map(|made| made.wait.is(0)))
    }
}

impl Holding {
    pub fn state(&self) -> &[Bytes] {
        self.coin.lock.state(self.program)
    }

    /// The same coin with one number of its state replaced.
    pub fn with(&self, number: Number, value: Term) -> Self {
        let mut state = self.state().to_vec();
        let (old, end) = (&state[number.field], number.offset + number.width);
        state[number.field] = Bytes::join([
            old.slice(0, number.offset),
            Bytes::of_padded(value, number.width),
            old.slice(end, old.len() - end),
        ]);
        Self { coin: Coin { lock: Lock::instance(self.program, state), ..self.coin.clone() }, ..self.clone() }
    }
}
