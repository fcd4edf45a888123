//! From sources and configuration to a system whose hashes, balance and shape of transaction are still to be found.

use std::collections::BTreeMap;
use std::sync::Arc;

use fathomline_contract::{
    Contract, Count, Element, Meaning, Result, Role, Slot, Value, decode_number, encode_number, suggestion,
};
use fathomline_ledger::{Chain, Keys};

use super::{Basis, Frame, Member, Parameter, Sources, System, compile, template_part};
use crate::config::{Config, Parameters, Setting, Stated, settings};

/// The values that one run of the audit lays over the configuration's.
#[derive(Clone, Default)]
pub struct Layers<'c> {
    pub shape: Option<&'c Parameters>,
    /// By member and parameter.
    pub forced: Vec<(usize, usize, Value)>,
}

/// A parameter that names a template or an id, by member and position.
pub(super) type References<'c> = Vec<(usize, usize, Stated, Setting<'c>)>;

/// Every key and hash of a value is one of the audit's keys, which serves as well as any other bytes.
fn own_value(keys: &Keys, slot: &Slot, name: &str, len: Option<usize>) -> Value {
    let key = |name: &str| keys.even(name).public(false);
    let count = len.map(|len| len / slot.element.width().max(1));
    match (slot.element.width(), slot.count) {
        (32, Count::One) => key(name),
        (32, Count::Exactly(count)) => (0..count).flat_map(|at| key(&format!("{name}[{at}]"))).collect(),
        (32, Count::Any) => (0..count.unwrap_or(3)).flat_map(|at| key(&format!("{name}[{at}]"))).collect(),
        (33, Count::One) => keys.even(name).public(true),
        (37, Count::One) => [&[0, 0, 0xaa, 32][..], &key(name), &[0x87]].concat(),
        (36, Count::One) | (1, Count::Any) if slot.element != Element::Bool && len.is_none_or(|len| len == 36) => {
            [&[0, 0, 32][..], &key(name), &[0xac]].concat()
        }
        _ => len.map_or_else(|| slot.placeholder(), |len| keys.noise(name, len)),
    }
}

impl<'s> System<'s> {
    pub fn draft(
        sources: &Sources,
        contracts: &'s [Contract<'s>],
        config: &Config,
        layers: &Layers<'_>,
        keys: &Arc<Keys>,
    ) -> Result<Self> {
        let mut system = Self {
            members: Vec::new(),
            chain: Chain { programs: Vec::new(), keys: keys.clone(), cases: Arc::default() },
            lineages: Vec::new(),
            assets: Vec::new(),
            genesis: Vec::new(),
            openings: Vec::new(),
            links: Vec::new(),
            doubts: Vec::new(),
            trusted: Vec::new(),
            role_names: BTreeMap::new(),
            frame: Frame::default(),
            dead: Vec::new(),
            solitary: Vec::new(),
            forced: Vec::new(),
            lengths: Vec::new(),
            ranged: Vec::new(),
            states_genesis: !config.file.genesis.is_empty(),
            states_balance: !config.file.genesis.is_empty() || config.file.balance.is_some(),
        };
        let mut unread = settings(&[&config.file.parameters].into_iter().chain(layers.shape).collect::<Vec<_>>());
        let mut references = References::new();
        for (index, contract) in contracts.iter().enumerate() {
            let own =
                match index.checked_sub(sources.audited).and_then(|sibling| config.file.siblings.values().nth(sibling))
                {
                    Some(sibling) => settings(&[&sibling.parameters]),
                    None => {
                        let prefix = format!("{}.", contract.name());
                        let own = unread.extract_if(.., |name, _| sources.audited == 1 || name.starts_with(&prefix));
                        own.map(|(name, setting)| (name.strip_prefix(&prefix).unwrap_or(&name).to_owned(), setting))
                            .collect()
                    }
                };
            let role = if index < sources.audited { Role::Audited } else { Role::Sibling };
            system.add_member(contract, role, config, own, &mut references)?;
        }
        if let Some((name, setting)) = unread.first_key_value() {
            let cause = system.find_member(name.split('.').next().unwrap_or(name)).err().unwrap_or_default();
            return Err(config.error(
                &setting.key,
                format!("a system's parameters stand under `[parameters.CONTRACT]`, and {cause}"),
            ));
        }
        system.read_ranges(config)?;
        for (member, parameter, value) in &layers.forced {
            let parameter = &mut system.members[*member].parameters[*parameter];
            (parameter.value, parameter.basis) = (value.clone(), Basis::Given);
        }
        let stand_ins = system.link(config, references)?;
        system.chain.programs = compile(&mut system.members, &stand_ins, &[])?;
        system.check_siblings(config)?;
        system.keep_wrong_pins(config, layers)?;
        system.add_look_alikes();
        system.find_assets(config)?;
        system.lay_genesis(config)?;
        system.name_keys(config)?;
        Ok(system)
    }

    fn add_member<'c>(
        &mut self,
        contract: &'s Contract<'s>,
        role: Role,
        config: &Config,
        mut settings: BTreeMap<String, Setting<'c>>,
        references: &mut References<'c>,
    ) -> Result<()> {
        let number =
            |name: &str| settings.get(name).and_then(|setting| config.number(&setting.place, setting.value).ok());
        let slots = contract.parameters(&number)?;
        if let Some((name, setting)) = settings.iter().find(|(name, _)| slots.iter().all(|slot| slot.name != **name)) {
            let seeding = slots.iter().find(|slot| contract.seeded_by(&slot.name) == Some(name));
            let advice = suggestion(seeding.map_or(name, |slot| &slot.name), slots.iter().map(|slot| &slot.name[..]));
            return Err(config.error(&setting.key, format!("the contract has no parameter `{name}`{advice}")));
        }
        let index = self.members.len();
        self.members.push(Member { contract, role, parameters: Vec::new() });
        let literals = contract.literals().into_iter().map(|literal| (literal.slot, Some(literal.bytes)));
        for (slot, literal) in slots.into_iter().map(|slot| (slot, None)).chain(literals) {
            let name = format!("{}.{}", contract.name(), slot.name);
            let is_text =
                contract.signature().iter().any(|(name, type_name)| *name == slot.name && type_name == "string");
            let setting = settings.remove(&slot.name);
            let stated = setting.as_ref().map(|setting| config.stated(&slot, setting, is_text)).transpose()?;
            let own = |len| if is_text { slot.placeholder() } else { own_value(&self.chain.keys, &slot, &name, len) };
            let (value, basis) = match stated.or(literal.clone().map(Stated::Opaque)) {
                Some(Stated::Bytes(bytes)) => (bytes, Basis::Given),
                Some(Stated::Key(name)) => (self.key_named(&name), Basis::Given),
                Some(Stated::Opaque(real)) => {
                    let swapped = Basis::Swapped(real.clone());
                    let earlier =
                        self.members.iter().flat_map(|member| &member.parameters).find(|other| other.basis == swapped);
                    (earlier.map_or_else(|| own(Some(real.len())), |other| other.value.clone()), swapped)
                }
                other => {
                    let at = self.members[index].parameters.len();
                    references.extend(other.zip(setting).map(|(stated, setting)| (index, at, stated, setting)));
                    (own(None), Basis::Chosen)
                }
            };
            self.members[index].parameters.push(Parameter { slot, value, basis, literal, range: None });
        }
        Ok(())
    }

    /// The member and position of a parameter, by its name or that of the field that it seeds.
    fn find_parameter(&self, name: &str) -> std::result::Result<(usize, usize), String> {
        let all = self
            .members
            .iter()
            .enumerate()
            .flat_map(|(at, member)| (0..member.parameters.len()).map(move |own| (at, own)));
        let is_named = |&(at, own): &(usize, usize)| {
            let (member, parameter) = (&self.members[at], &self.members[at].parameters[own]);
            let name = name.strip_prefix(&format!("{}.", member.name())).unwrap_or(name);
            parameter.slot.name == name || member.field_name(parameter) == name
        };
        { all }.find(is_named).ok_or_else(|| {
            let known =
                self.members.iter().flat_map(|member| &member.parameters).map(|parameter| &parameter.slot.name[..]);
            format!("no parameter or field is called `{name}`{}", suggestion(name, known))
        })
    }

    /// The key in a parameter such as `owner` or `council[2]`.
    pub fn key_in(&self, name: &str) -> std::result::Result<Value, String> {
        let element = name
            .strip_suffix(']')
            .and_then(|name| name.split_once('['))
            .and_then(|(name, at)| Some((name, at.parse().ok()?)));
        let (name, element) = element.unwrap_or((name, 0usize));
        let (member, parameter) = self.find_parameter(name)?;
        let keys = self.keys_in(&self.members[member].parameters[parameter].value);
        keys.into_iter().nth(element).ok_or_else(|| format!("`{name}` holds no such key"))
    }

    /// What `key(name)` means: a stranger's, the one in a parameter, or else that of a further person.
    pub fn key_named(&self, name: &str) -> Value {
        let [stranger, _] = self.stranger_keys();
        if name == "stranger" { stranger } else { self.key_in(name).unwrap_or_else(|_| self.key(name)) }
    }

    /// The audit's keys that stand in these bytes.
    pub fn keys_in(&self, bytes: &[u8]) -> Vec<Value> {
        bytes.windows(32).filter(|part| self.chain.keys.holder(part).is_some()).map(<[u8]>::to_vec).collect()
    }

    fn read_ranges(&mut self, config: &Config) -> Result<()> {
        for (name, Setting { key, place, value }) in settings(&[&config.file.ranges]) {
            let (member, parameter) = self.find_parameter(&name).map_err(|cause| config.error(&key, cause))?;
            let parameter = &mut self.members[member].parameters[parameter];
            let ends = value
                .as_array()
                .into_iter()
                .flatten()
                .map(|end| config.number(&place, end))
                .collect::<Result<Vec<_>>>()?;
            let (&[least, most], true) = (&ends[..], parameter.slot.is_int() && ends.is_sorted()) else {
                return Err(config.error(&place, "a range is `[least, greatest]`, for a parameter that is a number"));
            };
            let usual = decode_number(&parameter.value);
            let usual = if (least..=most).contains(&usual) { usual } else { least.midpoint(most) };
            (parameter.value, parameter.basis, parameter.range) =
                (encode_number(usual), Basis::Given, Some((least, most)));
        }
        Ok(())
    }

    /// Finds the places of the ranged parameters, once the code is final.
    pub(super) fn place_ranges(&mut self) -> Result<()> {
        for (at, member) in self.members.iter().enumerate() {
            for (own, parameter) in member.parameters.iter().enumerate() {
                let Some(range) = parameter.range else { continue };
                let holes = member.holes(&self.chain.programs[at], own).ok_or_else(|| {
                    member.contract.text.error(format!(
                        "`{}` shapes the code, so no proof covers a range of it; use shapes",
                        parameter.slot.name
                    ))
                })?;
                self.ranged.push(super::Ranged { member: at, parameter: own, range, holes });
            }
        }
        Ok(())
    }

    fn check_siblings(&self, config: &Config) -> Result<()> {
        for (at, (layout, sibling)) in config.file.siblings.iter().enumerate() {
            let expected = self.members.iter().find_map(|member| member.contract.stand_in(layout.get_ref()));
            let widths = |program: &fathomline_contract::Program| {
                program.field_data.iter().map(|data| data.len()).collect::<Vec<_>>()
            };
            if expected.is_some_and(|expected| widths(&expected) != widths(self.program(self.audited() + at))) {
                return Err(config.error(
                    &sibling.source,
                    format!("the state of this contract is not laid out like the struct `{layout}`"),
                ));
            }
        }
        Ok(())
    }

    /// A template part that the configuration gives is compared with that of the real deployment. If it is right, it
    /// follows the audit's own build too. If it is wrong, it stays wrong.
    fn keep_wrong_pins(&mut self, config: &Config, layers: &Layers<'_>) -> Result<()> {
        let given = settings(&[&config.file.parameters].into_iter().chain(layers.shape).collect::<Vec<_>>());
        let mut pins = Vec::new();
        for (at, member) in self.members.iter().enumerate() {
            for (own, parameter) in member.parameters.iter().enumerate() {
                let name = &parameter.slot.name;
                let setting = given.get(&format!("{}.{name}", member.name())).or(given.get(name).filter(|_| at == 0));
                if let (Basis::Derived(part, of), Some(setting)) = (&parameter.basis, setting)
                    && let Stated::Bytes(pin) | Stated::Opaque(pin) = config.stated(&parameter.slot, setting, false)?
                    && self.is_member(*of)
                {
                    pins.push((at, own, *part, *of, pin));
                }
            }
        }
        let real = if pins.is_empty() { return Ok(()) } else { self.real_programs()? };
        for (at, own, part, of, pin) in
            pins.into_iter().filter(|(.., part, of, pin)| template_part(&real[*of], *part) != *pin)
        {
            let parameter = &mut self.members[at].parameters[own];
            (parameter.value, parameter.basis) = (pin, Basis::Pinned(part, of));
        }
        let stand_ins = self.chain.programs[self.members.len()..].to_vec();
        self.chain.programs = compile(&mut self.members, &stand_ins, &self.chain.programs)?;
        Ok(())
    }

    /// The programs with the real keys and hashes, where the audit has swapped in its own.
    pub fn real_programs(&self) -> Result<Vec<Arc<fathomline_contract::Program>>> {
        let mut members = self.members.clone();
        for parameter in members.iter_mut().flat_map(|member| &mut member.parameters) {
            if let Basis::Swapped(real) = &parameter.basis {
                parameter.value = real.clone();
            }
        }
        compile(&mut members, &self.programs()[self.members.len()..], self.programs())
    }

    fn name_keys(&mut self, config: &Config) -> Result<()> {
        for (role, name) in &config.file.roles {
            let (member, parameter) = self.find_parameter(name.get_ref()).map_err(|cause| config.error(name, cause))?;
            let holder = self.chain.keys.holder(&self.members[member].parameters[parameter].value);
            self.role_names.extend(holder.map(|key| (key.name().to_owned(), role.clone())));
        }
        for name in &config.file.system.trusted {
            self.trusted.push(self.key_in(name.get_ref()).map_err(|cause| config.error(name, cause))?);
        }
        Ok(())
    }

    /// The flags that the audit chose and that no call changes, which are therefore options of a deployment.
    pub fn switches(&self, changing: &[(usize, String)]) -> Vec<(usize, usize)> {
        let audited = self.members[..self.audited()].iter().enumerate();
        let all = audited.flat_map(|(at, member)| {
            member.parameters.iter().enumerate().map(move |(own, parameter)| (at, member, own, parameter))
        });
        let switches = all.filter(|(at, member, _, parameter)| {
            let is_flag = parameter.slot.element == Element::Bool
                && parameter.slot.count == Count::One
                && parameter.slot.meaning != Meaning::Structural;
            let is_asset = self.assets.iter().any(|asset| asset.program == *at);
            is_flag
                && parameter.basis == Basis::Chosen
                && !member.contract.rewrites(member.field_name(parameter))
                && !changing.contains(&(*at, member.field_name(parameter).to_owned()))
                && !is_asset
        });
        switches.map(|(at, _, own, _)| (at, own)).collect()
    }
}
