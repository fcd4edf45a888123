//! The assets of a system, and the coins that an honest start has.

use fathomline_contract::{KAS, Meaning, PRESENT_DAA, Result, Slot, Value, suggestion};
use fathomline_ledger::{Coin, Lock};

use super::links::{BINDS_LATE, CREATES, KNOWS_ID, READS};
use super::{Asset, System};
use crate::config::{Config, Parameters, Stated, settings};

/// So much that no fixed amount in a contract is a large part of it, and so little that basis points of it fit a number.
pub(super) const GENEROUS_BALANCE: i64 = 1_000_000 * KAS;
/// Where the configuration states no balance, proofs hold for every balance from this one up.
pub const AMPLE_BALANCE: i64 = 1_000 * KAS;
/// What a token's coin holds, to pay for its storage.
pub(super) const POSTAGE: i64 = 2 * KAS;

impl System<'_> {
    pub(super) fn coin(&self, program: usize, state: Vec<Value>, id: Value, value: i64) -> Coin {
        let lock = Lock::Program { program, state };
        Coin {
            value: value as u64,
            lock,
            covenant_id: id,
            daa_score: PRESENT_DAA as u64,
            own: false,
            beside: None,
            outpoint: None,
            coinbase: false,
        }
    }

    pub fn asset(&self, program: usize) -> Option<&Asset> {
        self.assets.iter().find(|asset| asset.program == program)
    }

    pub fn asset_name(&self, asset: &Asset) -> String {
        let program = self.program(asset.program);
        asset
            .amount
            .map_or_else(|| program.name.clone(), |amount| format!("{}.{}", program.name, program.fields[amount].name))
    }

    /// The field that holds the key of whoever can spend a coin.
    pub fn owner_field(&self, program: usize) -> Option<usize> {
        let fields = &self.program(program).fields;
        fields.iter().position(|field| {
            field.width() == Some(32)
                && self.members.get(program).is_some_and(|member| member.contract.signs_with(field.leaf()))
        })
    }

    fn asset_of(&self, program: usize, owner: usize, amount: Option<usize>) -> Asset {
        let is_fixed = |(at, field): &(usize, &Slot)| {
            *at != owner && field.width() >= Some(4) && !self.members[program].contract.rewrites(field.leaf())
        };
        let identity = self.program(program).fields.iter().enumerate().find(is_fixed).map(|field| field.0);
        Asset { program, owner, amount, identity: identity.filter(|_| amount.is_none()) }
    }

    /// An asset is a contract that others know by its id or issue, and whose coins each have an owner.
    pub(super) fn find_assets(&mut self, config: &Config) -> Result<()> {
        for name in config.file.system.assets.iter().flatten() {
            let (contract, field) = name
                .get_ref()
                .split_once('.')
                .map_or((&name.get_ref()[..], None), |(contract, field)| (contract, Some(field)));
            let program = self.find_member(contract).map_err(|cause| config.error(name, cause))?;
            let owner = self
                .owner_field(program)
                .ok_or_else(|| config.error(name, format!("no field of `{contract}` holds an owner's key")))?;
            let fields = &self.program(program).fields;
            let find = |field: &str| {
                let advice = suggestion(field, fields.iter().map(|field| &field.name[..]));
                let found = fields.iter().position(|own| own.name == field && own.is_int());
                found.ok_or_else(|| config.error(name, format!("`{contract}` has no number `{field}`{advice}")))
            };
            self.assets.push(self.asset_of(program, owner, field.map(find).transpose()?));
        }
        for program in (0..self.members.len()).filter(|_| config.file.system.assets.is_none()) {
            let contract = self.members[program].contract;
            let is_known = self.is_linked(program, KNOWS_ID) || self.is_linked(program, BINDS_LATE);
            let is_leaf = contract.reads().iter().all(|layout| *layout == fathomline_contract::OWN_TEMPLATE)
                && contract.writes().is_empty();
            let Some(owner) = self.owner_field(program).filter(|_| is_leaf) else { continue };
            let fields = &self.program(program).fields;
            let amount = fields.iter().position(|field| {
                field.is_int() && field.meaning != Meaning::Time && contract.counts_with(field.leaf())
            });
            let moves_value = fields.iter().any(|field| field.meaning == Meaning::Amount) && amount.is_none();
            // A receipt has no id of its own: it lives under that of the contract which issues and redeems it.
            let is_receipt = amount.is_some() && self.is_linked(program, CREATES) && self.is_linked(program, READS);
            if (is_known || is_receipt) && !moves_value {
                self.assets.push(self.asset_of(program, owner, amount));
            }
        }
        Ok(())
    }

    /// A contract that another creates under its own id has no coin at the start, nor has one whose id is still unknown.
    fn founders(&self) -> Vec<usize> {
        let is_founder = |member: &usize| {
            self.is_linked(*member, KNOWS_ID)
                || !self.is_linked(*member, CREATES) && !self.is_linked(*member, BINDS_LATE)
        };
        let is_child = |member: &usize| {
            self.is_linked(*member, CREATES)
                && self.links.iter().all(|link| link.to != self.members[*member].name() || link.says != KNOWS_ID)
        };
        let founders: Vec<usize> =
            (0..self.members.len()).filter(|member| is_founder(member) && !is_child(member)).collect();
        let offspring = |member: &usize| {
            self.links.iter().filter(|link| link.from == self.members[*member].name() && link.says == CREATES).count()
        };
        let has_root = founders.iter().any(|member| self.asset(*member).is_none());
        // Contracts that turn into one another start as the one that leads to the most.
        let hub =
            (0..self.members.len()).rev().max_by_key(|member| (offspring(member), self.program(*member).entries.len()));
        founders.iter().copied().chain(hub.filter(|hub| !has_root && !founders.contains(hub))).collect()
    }

    pub(super) fn lay_genesis(&mut self, config: &Config) -> Result<()> {
        for (name, coins) in &config.file.genesis {
            let lineage = self.lineage(name.get_ref(), None);
            for coin in coins {
                let coin = self.stated_coin(config, coin, self.lineages[lineage].id.clone())?;
                self.genesis.push(coin);
            }
        }
        if self.states_genesis {
            return Ok(());
        }
        let stated = config.file.balance.as_ref().map(|given| {
            let balance = config.number(given, given.get_ref())?;
            let fits = (1..=fathomline_semantics::MOST_SOMPI).contains(&i128::from(balance));
            fits.then_some(balance)
                .ok_or_else(|| config.error(given, "a balance is from 1 sompi to all the KAS that there are"))
        });
        let balance = stated.transpose()?.unwrap_or(GENEROUS_BALANCE);
        for program in self.founders() {
            if self.lineages.iter().all(|lineage| lineage.program != Some(program))
                && self.program(program).knows_covenants()
            {
                let name = self.program(program).name.clone();
                self.lineage(&name, Some(program));
            }
            let ids: Vec<Value> = self
                .lineages
                .iter()
                .filter(|lineage| lineage.program == Some(program))
                .map(|lineage| lineage.id.clone())
                .collect();
            for id in if ids.is_empty() { vec![Vec::new()] } else { ids } {
                let mut state = self.program(program).genesis();
                let Some(Asset { owner, identity, .. }) = self.asset(program).cloned() else {
                    self.genesis.push(self.coin(program, state, id, balance));
                    continue;
                };
                self.genesis.push(self.coin(program, state.clone(), id.clone(), POSTAGE));
                // A second holder, whose unique item differs from the first.
                state[owner] = self.key(&format!("{}.second holder", self.program(program).name));
                identity.into_iter().for_each(|field| state[field][0] = state[field][0].wrapping_add(1));
                self.genesis.push(self.coin(program, state, id, POSTAGE));
            }
        }
        Ok(())
    }

    fn stated_coin(&mut self, config: &Config, coin: &toml::Spanned<Parameters>, id: Value) -> Result<Coin> {
        let mut stated = settings(&[coin.get_ref()]);
        let contract = stated.remove("is").and_then(|setting| setting.value.as_str());
        let contract = contract.ok_or_else(|| config.error(coin, "a coin needs `is`, the name of its contract"))?;
        let program = self.find_member(contract).map_err(|cause| config.error(coin, cause))?;
        let value = stated
            .remove("value")
            .map(|setting| config.number(&setting.place, setting.value))
            .transpose()?
            .unwrap_or(POSTAGE);
        if value < 1 {
            return Err(config.error(coin, "a coin holds at least 1 sompi"));
        }
        let (fields, mut state) = (self.program(program).fields.clone(), self.program(program).genesis());
        for (name, setting) in stated {
            let advice = suggestion(&name, fields.iter().map(|field| &field.name[..]));
            let field = fields.iter().position(|field| field.name == name);
            let field = field
                .ok_or_else(|| config.error(&setting.key, format!("`{contract}` has no field `{name}`{advice}")))?;
            state[field] = self
                .value_of(config.stated(&fields[field], &setting, false)?)
                .map_err(|cause| config.error(&setting.place, cause))?;
        }
        Ok(self.coin(program, state, id, value))
    }

    /// The bytes that the configuration means, once the system is built.
    pub fn value_of(&self, stated: Stated) -> std::result::Result<Value, String> {
        match stated {
            Stated::Bytes(bytes) => Ok(bytes),
            Stated::Opaque(real) => {
                let mut parameters = self.members.iter().flat_map(|member| &member.parameters);
                let swapped = parameters.find(|parameter| parameter.basis == super::Basis::Swapped(real.clone()));
                Ok(swapped.map_or(real, |parameter| parameter.value.clone()))
            }
            Stated::Key(name) => Ok(self.key_named(&name)),
            Stated::Template(name) => Ok(self.program(self.find_member(&name)?).template_hash().to_vec()),
            Stated::Id(name) => {
                let advice = suggestion(&name, self.lineages.iter().map(|lineage| &lineage.name[..]));
                let lineage = self.lineages.iter().find(|lineage| lineage.name == name);
                lineage
                    .map(|lineage| lineage.id.clone())
                    .ok_or_else(|| format!("no covenant id is called `{name}`{advice}"))
            }
        }
    }
}
