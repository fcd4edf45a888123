//! What a history of real transactions has led to.

use fathomline_contract::{MILLIS_PER_DAA, PRESENT_DAA, PRESENT_TIME, Value, decode_number};
use fathomline_ledger::{Lock, Origin, Plan, Recipe, Unspent};
use fathomline_semantics::Opening;

use crate::system::{Asset, EntryId, System};

#[derive(Clone)]
pub struct World {
    pub plan: Plan,
    /// The live coins of the system.
    pub coins: Vec<Unspent>,
    pub daa: u64,
    /// Every preimage that has been shown.
    pub openings: Vec<Opening>,
    /// Somebody has paid in, and the state has recorded it.
    pub has_deposit: bool,
}

/// An asset under one covenant id, or one unique item of it.
#[derive(Clone, PartialEq, Eq)]
pub struct Token {
    pub asset: Asset,
    pub id: Value,
    pub item: Option<Value>,
}

/// One element of a field that is a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Number {
    pub program: usize,
    pub field: usize,
    pub offset: usize,
    pub width: usize,
}

pub fn time_at(daa: fathomline_smt::Term) -> fathomline_smt::Term {
    (daa - PRESENT_DAA) * MILLIS_PER_DAA + PRESENT_TIME
}

pub fn instance(coin: &Unspent) -> (usize, &[Value]) {
    match &coin.lock {
        Lock::Program { program, state } => (*program, state),
        Lock::Script(_) => unreachable!("a world's coins are instances"),
    }
}

impl Number {
    /// Those of a program's state. Bytes that are too few to be a key count too, eight at a time, since they are
    /// often a tag, a bitmap or a record.
    pub fn all(system: &System<'_>, program: usize) -> Vec<Self> {
        let code = system.program(program);
        let fields = code.fields.iter().zip(&code.field_data).enumerate();
        let numeric = fields.filter(|(_, (slot, data))| {
            slot.element.is_number() || data.len() <= 8 || data.len() < 32 && data.len() % 8 == 0
        });
        let each = numeric.flat_map(|(field, (slot, data))| {
            let width = if slot.element.is_number() { slot.element.width() } else { data.len().clamp(1, 8) };
            (0..data.len()).step_by(width).map(move |offset| Self { program, field, offset, width })
        });
        each.collect()
    }

    pub fn of(self, state: &[Value]) -> i64 {
        decode_number(&state[self.field][self.offset..self.offset + self.width])
    }

    pub fn term(self, state: &[fathomline_semantics::Bytes]) -> fathomline_smt::Term {
        state[self.field].slice(self.offset, self.width).number()
    }

    pub fn is_flag(self) -> bool {
        self.width == 1
    }

    /// The source declares it as a number or a truth value.
    pub fn is_declared(self, system: &System<'_>) -> bool {
        system.program(self.program).fields[self.field].element.is_number()
    }

    pub fn name(self, system: &System<'_>) -> String {
        let slot = &system.program(self.program).fields[self.field];
        if slot.width() == Some(self.width) {
            slot.name.clone()
        } else {
            format!("{}[{}]", slot.name, self.offset / self.width)
        }
    }
}

impl World {
    /// No coin yet, for transactions that start from made-up ones.
    pub fn empty(system: &System<'_>) -> Self {
        Self {
            plan: Plan::default(),
            coins: Vec::new(),
            daa: PRESENT_DAA as u64,
            openings: system.openings.clone(),
            has_deposit: false,
        }
    }

    pub fn genesis(system: &System<'_>) -> Self {
        let plan = Plan { coins: system.genesis.clone(), ..Plan::default() };
        Self { coins: system.chain.unspent(&plan).unwrap_or_default(), plan, ..Self::empty(system) }
    }

    /// The entrypoints that each transaction calls.
    pub fn calls(&self) -> Vec<Vec<EntryId>> {
        let call = |input: &fathomline_ledger::Input| match self.plan.lock(input.origin)? {
            Lock::Program { program, .. } => Some(EntryId { program: *program, entry: input.entry }),
            Lock::Script(_) => None,
        };
        self.plan.steps.iter().map(|step| step.inputs.iter().filter_map(call).collect()).collect()
    }

    /// All the KAS in the system.
    pub fn funds(&self) -> i128 {
        self.coins.iter().map(|coin| i128::from(coin.value)).sum()
    }

    pub fn funds_of(&self, program: usize) -> i128 {
        self.coins.iter().filter(|coin| instance(coin).0 == program).map(|coin| i128::from(coin.value)).sum()
    }

    /// Of one number, over all coins that have it.
    pub fn sum(&self, number: Number) -> i128 {
        let states = self.coins.iter().map(instance).filter(|coin| coin.0 == number.program);
        states.map(|coin| i128::from(number.of(coin.1))).sum()
    }

    pub fn tokens(&self, system: &System<'_>) -> Vec<Token> {
        let mut tokens = Vec::new();
        for (coin, asset) in self.coins.iter().filter_map(|coin| Some((coin, system.asset(instance(coin).0)?))) {
            for item in [None, asset.identity.map(|field| instance(coin).1[field].clone())] {
                let token = Token { asset: asset.clone(), id: coin.covenant_id.to_vec(), item };
                tokens.extend((!tokens.contains(&token)).then_some(token));
            }
        }
        tokens
    }

    pub fn supply(&self, Token { asset, id, .. }: &Token) -> i128 {
        let coins = self.coins.iter().filter(|coin| instance(coin).0 == asset.program && coin.covenant_id[..] == *id);
        coins.map(|coin| asset.amount.map_or(1, |amount| i128::from(decode_number(&instance(coin).1[amount])))).sum()
    }

    /// How many coins it has, and how many of their fields differ from genesis.
    pub fn richness(&self, system: &System<'_>) -> usize {
        let changed = |(program, state): (usize, &[Value])| {
            state.iter().zip(system.program(program).genesis()).filter(|(own, first)| *own != first).count()
        };
        self.coins.iter().map(|coin| 1 + changed(instance(coin))).sum()
    }

    pub fn has_states_of(&self, other: &Self) -> bool {
        self.coins.iter().map(|coin| &coin.lock).eq(other.coins.iter().map(|coin| &coin.lock))
    }

    pub fn has(&self, program: usize) -> bool {
        self.coins.iter().any(|coin| instance(coin).0 == program)
    }

    /// The messages that have been signed, each with the key that signed it.
    pub fn messages(&self, system: &System<'_>) -> Vec<(Value, Value)> {
        let signed = self.plan.derived.iter().filter_map(|derived| match &derived.from {
            Recipe::Signature { role, digest, .. } => Some((system.chain.keys.of(role).public(false), digest.clone())),
            _ => None,
        });
        signed.collect()
    }

    /// The keys that have signed its transactions for a script.
    pub fn signers(&self, system: &System<'_>) -> Vec<Value> {
        let arguments = self.plan.steps.iter().flat_map(|step| &step.inputs).flat_map(|input| &input.arguments);
        let signings = arguments.flat_map(|argument| &argument.signatures);
        signings.map(|signing| system.chain.keys.of(&signing.role).public(false)).collect()
    }

    /// The keys that the code, the live states and the known preimages name, but for a stranger's.
    pub fn parties(&self, system: &System<'_>) -> Vec<Value> {
        let parameters =
            system.members.iter().flat_map(|member| member.parameters.iter().map(move |parameter| (member, parameter)));
        let in_code = parameters.filter(|(member, parameter)| {
            member.contract.seeded_by(&parameter.slot.name).is_none()
                || member.contract.reads_in_code(&parameter.slot.name)
        });
        let values =
            in_code.map(|(_, parameter)| &parameter.value).chain(self.coins.iter().flat_map(|coin| instance(coin).1));
        let values = values.chain(self.openings.iter().flat_map(|opening| &opening.pieces));
        let outside = system
            .lineages
            .iter()
            .filter(|lineage| lineage.program.is_none())
            .map(|lineage| system.outside_holder(lineage));
        let mut parties = Vec::new();
        for key in values.flat_map(|value| system.keys_in(value)).chain(outside) {
            if !parties.contains(&key) && !system.stranger_keys().contains(&key) {
                parties.push(key);
            }
        }
        parties
    }

    /// The same coins, as the outputs of one transaction. Nothing has been spent yet.
    pub fn made_together(&self, system: &System<'_>) -> Option<Self> {
        let (mut plan, transaction) = (self.plan.clone(), self.coins.first()?.outpoint.0);
        (0..)
            .zip(&mut plan.coins)
            .for_each(|(index, coin)| coin.outpoint = Some(fathomline_ledger::Outpoint { transaction, index }));
        let mut coins = system.chain.unspent(&plan)?;
        coins.retain(|coin| self.coins.iter().any(|own| own.origin == coin.origin));
        Some(Self { plan, coins, ..self.clone() })
    }

    /// This world beside a second deployment under other ids, which has gone through the first `shared` steps too.
    pub fn with_twin(&self, system: &System<'_>, shared: usize, name: &str) -> Option<Self> {
        let (coins, mut twin) = (self.plan.coins.len(), self.plan.clone());
        for lineage in
            system.lineages.iter().filter(|lineage| lineage.program.is_some_and(|program| system.is_member(program)))
        {
            let is_named = |member: &crate::system::Member<'_>| {
                member.parameters.iter().any(|parameter| parameter.value == lineage.id)
            };
            if !system.members.iter().any(is_named) {
                twin.replace(&lineage.id, &system.chain.keys.noise(&format!("{name} of {}", lineage.name), 32));
            }
        }
        let step_of = |step: usize, side: usize| step + step.min(shared) + side;
        let place = |origin, side: usize| match origin {
            Origin::Coin(coin) => Origin::Coin(coin + side * coins),
            Origin::Output { step, index } => Origin::Output { step: step_of(step, side), index },
        };
        let mut plan = Plan {
            coins: [&self.plan.coins[..], &twin.coins].concat(),
            steps: Vec::new(),
            derived: self.plan.derived.clone(),
        };
        plan.coins[coins..]
            .iter_mut()
            .filter_map(|coin| coin.outpoint.as_mut())
            .for_each(|outpoint| outpoint.transaction[name.len()] ^= 1);
        for derived in &mut plan.derived {
            if let Recipe::TransactionId { step } | Recipe::CovenantId { step, .. } = &mut derived.from {
                *step = step_of(*step, 0);
            }
        }
        for (index, step) in self.plan.steps.iter().enumerate() {
            for (side, step) in
                [step, &twin.steps[index]].into_iter().enumerate().take(if index < shared { 2 } else { 1 })
            {
                let mut copy = step.clone();
                copy.inputs.iter_mut().for_each(|input| input.origin = place(input.origin, side));
                plan.steps.push(copy);
            }
        }
        system.chain.judge(&plan, 0)?.iter().all(|ruling| ruling.accepted()).then_some(())?;
        let unspent = system.chain.unspent(&plan)?;
        let twins: Vec<Origin> = match shared {
            0 => (0..system.genesis.len()).map(|coin| place(Origin::Coin(coin), 1)).collect(),
            _ => self.coins.iter().map(|coin| place(coin.origin, 1)).collect(),
        };
        // A lineage that the code names is one for both deployments, so its coins are not doubled.
        let is_shared = |coin: &&Unspent| {
            coin.covenant_id != [0; 32] && self.plan.coins.iter().any(|own| own.covenant_id == coin.covenant_id)
        };
        let find = |origin: Origin| unspent.iter().find(|coin| coin.origin == origin);
        let own = self.coins.iter().filter_map(|coin| find(place(coin.origin, 0)));
        let coins = own.chain(twins.into_iter().filter_map(find).filter(|coin| !is_shared(coin))).cloned().collect();
        Some(Self { plan, coins, ..self.clone() })
    }
}
