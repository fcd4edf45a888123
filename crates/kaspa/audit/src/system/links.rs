//! Which contract each template and each covenant id stands for.

use std::sync::Arc;

use fathomline_contract::{Meaning, OWN_TEMPLATE, Program, Result, Slot, TemplatePart, suggestion};
use fathomline_evidence::Link;

use super::draft::References;
use super::{Basis, Lineage, Parameter, System};
use crate::config::{Config, Stated};

/// What must agree for one contract to read another's state.
fn layout(fields: &[Slot]) -> Vec<(Option<usize>, bool)> {
    fields.iter().map(|field| (field.width(), field.element.is_number())).collect()
}

fn letters(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase()
}

struct Linker<'a, 's> {
    system: &'a mut System<'s>,
    config: &'a Config,
    /// The state of each member.
    fields: Vec<Vec<Slot>>,
    stand_ins: Vec<Arc<Program>>,
    /// The program behind each struct of each member, as far as it is settled.
    settled: Vec<(usize, String, usize)>,
}

impl System<'_> {
    /// Gives every parameter that holds a template or an id its basis, and returns the stand-ins that are needed.
    pub(super) fn link(&mut self, config: &Config, references: References<'_>) -> Result<Vec<Arc<Program>>> {
        let fields = self.members.iter().map(|member| {
            let (slots, values) = member.constructor();
            Ok(member.contract.compile(&slots, &values)?.fields)
        });
        let fields = if self.members.len() > 1 { fields.collect::<Result<_>>()? } else { vec![Vec::new()] };
        let mut linker = Linker { system: self, config, fields, stand_ins: Vec::new(), settled: Vec::new() };
        linker.follow_configuration(references)?;
        linker.link_templates();
        linker.link_ids();
        Ok(linker.stand_ins)
    }

    pub(super) fn lineage(&mut self, name: &str, program: Option<usize>) -> usize {
        self.lineages.iter().position(|lineage| lineage.name == name).unwrap_or_else(|| {
            self.lineages.push(Lineage {
                name: name.to_owned(),
                id: self.chain.keys.noise(&format!("id {name}"), 32),
                program,
            });
            self.lineages.len() - 1
        })
    }

    fn note_link(&mut self, from: usize, to: &str, says: &str, inferred: bool) {
        let link =
            Link { from: self.members[from].name().to_owned(), to: to.to_owned(), says: says.to_owned(), inferred };
        if link.from != link.to
            && self
                .links
                .iter()
                .all(|known| (&known.from, &known.to, &known.says) != (&link.from, &link.to, &link.says))
        {
            self.links.push(link);
        }
    }

    pub fn is_linked(&self, to: usize, says: &str) -> bool {
        self.links.iter().any(|link| link.to == self.members[to].name() && link.says == says)
    }
}

pub(super) const CREATES: &str = "creates";
pub const READS: &str = "reads";
pub const BINDS_LATE: &str = "stores the id of";
pub(super) const KNOWS_ID: &str = "knows the id of";

impl Linker<'_, '_> {
    fn name(&self, program: usize) -> String {
        let members = &self.system.members;
        members
            .get(program)
            .map_or_else(|| self.stand_ins[program - members.len()].name.clone(), |member| member.name().to_owned())
    }

    fn parameters(&self) -> Vec<(usize, usize, Parameter)> {
        let members = self.system.members.iter().enumerate();
        let all = members.flat_map(|(at, member)| {
            member.parameters.iter().cloned().enumerate().map(move |(own, parameter)| (at, own, parameter))
        });
        all.filter(|(.., parameter)| !matches!(parameter.basis, Basis::Derived(..) | Basis::Id(_))).collect()
    }

    fn follow_configuration(&mut self, references: References<'_>) -> Result<()> {
        let config = self.config;
        for (at, layout) in config.file.siblings.keys().enumerate() {
            let reads = |member: &usize| {
                self.system.members[*member].contract.foreign_layouts().contains(&&layout.get_ref()[..])
            };
            let readers: Vec<usize> = (0..self.system.audited()).filter(reads).collect();
            if readers.is_empty() {
                let advice = suggestion(layout.get_ref(), self.system.members[0].contract.foreign_layouts());
                return Err(config.error(layout, format!("the contract reads no other contract as `{layout}`{advice}")));
            }
            self.settled.extend(
                readers.into_iter().map(|reader| (reader, layout.get_ref().clone(), self.system.audited() + at)),
            );
        }
        for (name, coins) in &config.file.genesis {
            let first = coins.first().and_then(|coin| coin.get_ref().iter().find(|(key, _)| key.get_ref() == "is"));
            let program = first.and_then(|(_, contract)| self.system.find_member(contract.get_ref().as_str()?).ok());
            self.system.lineage(name.get_ref(), program);
        }
        for (at, own, stated, setting) in references {
            let parameter = self.system.members[at].parameters[own].clone();
            let wrong = |cause| config.error(&setting.place, cause);
            match stated {
                Stated::Template(name) => {
                    let target = self.system.find_member(&name).map_err(wrong)?;
                    let (part, layout) = parameter.template().unwrap_or((TemplatePart::Hash, ""));
                    if parameter.template().is_none() && parameter.slot.width() != Some(32) {
                        return Err(wrong(format!("`{}` holds no part of a template", parameter.slot.name)));
                    }
                    self.derive(at, own, (part, layout), target, false);
                }
                Stated::Id(name) => {
                    let known = self.system.lineages.iter().any(|lineage| lineage.name == name);
                    let program = if known { None } else { Some(self.system.find_member(&name).map_err(wrong)?) };
                    let lineage = self.system.lineage(&name, program);
                    self.give_id(at, own, lineage, false);
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn derive(&mut self, at: usize, own: usize, (part, layout): (TemplatePart, &str), target: usize, inferred: bool) {
        self.system.members[at].parameters[own].basis = Basis::Derived(part, target);
        self.settled.push((at, layout.to_owned(), target));
        self.note_use(at, layout, target, inferred);
    }

    fn note_use(&mut self, at: usize, layout: &str, target: usize, inferred: bool) {
        let (contract, name) = (self.system.members[at].contract, self.name(target));
        for (uses, says) in [(contract.reads(), READS), (contract.writes(), CREATES)] {
            if uses.contains(&layout) {
                self.system.note_link(at, &name, says, inferred);
            }
        }
    }

    fn give_id(&mut self, at: usize, own: usize, lineage: usize, inferred: bool) {
        let Lineage { id, program, name } = self.system.lineages[lineage].clone();
        let parameter = &mut self.system.members[at].parameters[own];
        (parameter.value, parameter.basis) = (id, Basis::Id(lineage));
        let to = program.map_or(name, |program| self.name(program));
        self.system.note_link(at, &to, KNOWS_ID, inferred);
    }

    /// The members whose state is laid out like a struct of `at`.
    fn candidates(&self, at: usize, name: &str) -> Vec<usize> {
        let stand_in = self.system.members[at].contract.stand_in(name);
        let wanted = if name == OWN_TEMPLATE {
            Some(&self.fields[at])
        } else {
            stand_in.as_ref().map(|program| &program.fields)
        };
        let alone = self.fields.len() == 1;
        let fits = |other: &usize| wanted.is_some_and(|wanted| layout(wanted) == layout(&self.fields[*other]));
        (0..self.fields.len()).filter(fits).filter(|_| !alone || name == OWN_TEMPLATE).collect()
    }

    /// The program behind a struct, given the name of a value that holds its template's hash.
    fn resolve(&mut self, at: usize, layout: &str, holder: &str, users: &[usize], taken: &[usize]) -> Option<usize> {
        let mut candidates = self.candidates(at, layout);
        if candidates.is_empty() {
            let stand_in = self.system.members[at].contract.stand_in(layout)?;
            let known = self.stand_ins.iter().position(|other| other.code == stand_in.code).unwrap_or_else(|| {
                self.stand_ins.push(Arc::new(stand_in));
                self.stand_ins.len() - 1
            });
            return Some(self.system.members.len() + known);
        }
        let names: Vec<String> = (0..self.fields.len()).map(|member| letters(&self.name(member))).collect();
        let mut narrow = |keep: &dyn Fn(&usize) -> bool| {
            if candidates.iter().any(keep) {
                candidates.retain(keep);
            }
            candidates.len()
        };
        // A contract needs no template to continue itself, and two values seldom hold the same template.
        narrow(&|member| !users.contains(member));
        let open = narrow(&|member| !taken.contains(member));
        // Where the structure leaves a choice, the names say which the author meant.
        let stem = |member: usize| {
            names[member].len()
                - names.iter().map(|other| shared_start(other, &names[member], names.len())).max().unwrap_or(0)
        };
        let is_named = |member: &usize| {
            [holder, layout]
                .iter()
                .any(|name| letters(name).contains(&names[*member][names[*member].len() - stem(*member)..]))
        };
        let named = narrow(&is_named);
        if named > 1 && self.holders_of(at, layout) < open {
            let (contract, first) = (self.name(at), self.name(candidates[0]));
            let others: Vec<String> = candidates.iter().map(|member| format!("`{}`", self.name(*member))).collect();
            self.system.doubts.push(format!(
                "`{holder}` of `{contract}` can be the template of {}; settle it with a line such as `parameters.{contract}.{holder} = \"template({first})\"`",
                others.join(" or ")
            ));
        }
        candidates
            .into_iter()
            .max_by_key(|member| (names[*member].len() * usize::from(is_named(member)), std::cmp::Reverse(*member)))
    }

    /// How many of a member's values hold the hash of a template with this layout, and are not linked yet.
    fn holders_of(&self, at: usize, layout: &str) -> usize {
        let is_holder = |parameter: &Parameter| parameter.template() == Some((TemplatePart::Hash, layout));
        self.parameters().iter().filter(|(member, _, parameter)| *member == at && is_holder(parameter)).count()
    }

    fn link_templates(&mut self) {
        // A hash that is kept in the state is one value for all the contracts that pass it on under that field's name.
        let mut kept: Vec<(String, usize)> = Vec::new();
        let field = |system: &System<'_>, at: usize, parameter: &Parameter| {
            system.members[at].contract.seeded_by(&parameter.slot.name).map(str::to_owned)
        };
        let all = self.parameters();
        for (at, own, parameter) in &all {
            let Some((TemplatePart::Hash, layout)) = parameter.template() else { continue };
            let name = field(self.system, *at, parameter);
            let shares = |(other, _, theirs): &&(usize, usize, Parameter)| {
                other == at
                    || name.is_some() && theirs.template().is_some() && field(self.system, *other, theirs) == name
            };
            let users: Vec<usize> = all.iter().filter(shares).map(|user| user.0).collect();
            let taken: Vec<usize> =
                self.settled.iter().filter(|settled| settled.0 == *at).map(|settled| settled.2).collect();
            let sibling = self
                .settled
                .iter()
                .find(|settled| (settled.0, &settled.1[..]) == (*at, layout) && settled.2 >= self.system.audited());
            let sibling = sibling.map(|settled| settled.2);
            let known = sibling.or(kept.iter().find(|known| Some(&known.0) == name.as_ref()).map(|known| known.1));
            let reads_itself = layout == OWN_TEMPLATE && !self.system.members[*at].contract.writes().contains(&layout);
            let users =
                if reads_itself { (0..self.fields.len()).filter(|member| member != at).collect() } else { users };
            if let Some(target) = known.or_else(|| self.resolve(*at, layout, &parameter.slot.name, &users, &taken)) {
                kept.extend(name.map(|name| (name, target)));
                self.derive(*at, *own, (TemplatePart::Hash, layout), target, sibling.is_none());
            }
        }
        for at in 0..self.system.members.len() {
            let contract = self.system.members[at].contract;
            for layout in [contract.reads(), contract.writes()].concat() {
                if self.target(at, layout).is_none()
                    && let [_] | [] = self.candidates(at, layout)[..]
                    && let Some(target) = self.resolve(at, layout, layout, &[], &[])
                {
                    self.settled.push((at, layout.to_owned(), target));
                    self.note_use(at, layout, target, true);
                }
            }
        }
        for (at, own, parameter) in self.parameters() {
            let passed_on = kept.iter().find(|known| Some(&known.0) == field(self.system, at, &parameter).as_ref());
            match (parameter.template(), passed_on) {
                (Some((part, layout)), _) if let Some(target) = self.target(at, layout) => {
                    self.derive(at, own, (part, layout), target, true)
                }
                (None, Some(known)) if parameter.slot.width() == Some(32) => {
                    self.derive(at, own, (TemplatePart::Hash, ""), known.1, true)
                }
                _ => {}
            }
        }
    }

    fn target(&self, at: usize, layout: &str) -> Option<usize> {
        self.settled.iter().find(|settled| (settled.0, &settled.1[..]) == (at, layout)).map(|settled| settled.2)
    }

    fn link_ids(&mut self) {
        let mut seen: Vec<(usize, usize)> = Vec::new();
        for (at, own, parameter) in self.parameters() {
            let member = &self.system.members[at];
            if parameter.slot.meaning != Meaning::CovenantId
                || parameter.slot.width() != Some(32)
                || parameter.basis == Basis::Given
            {
                continue;
            }
            let (contract, name) = (member.contract, parameter.slot.name.clone());
            let is_late = contract.seeded_by(&name).is_some_and(|field| contract.rewrites(field));
            let mut read =
                contract.reads().into_iter().filter_map(|layout| self.target(at, layout)).collect::<Vec<_>>();
            read.sort_unstable();
            read.dedup();
            let others: Vec<usize> = (0..self.system.members.len()).filter(|other| *other != at).collect();
            let target = match (
                contract.layout_under(&name).and_then(|layout| self.target(at, layout)),
                &read[..],
                &others[..],
            ) {
                (Some(target), ..) | (None, &[target], _) | (None, [], &[target]) => Some(target),
                (None, _, []) => None,
                _ => {
                    let named =
                        others.iter().copied().filter(|other| letters(&name).contains(&letters(&self.name(*other))));
                    let named = named.max_by_key(|other| self.name(*other).len());
                    let (contract, first) = (self.name(at), self.name(others[0]));
                    self.system.doubts.extend(named.is_none().then(|| {
                        format!("the sources do not say whose covenant id `{name}` of `{contract}` is; settle it with a line such as `parameters.{contract}.{name} = \"id({first})\"`")
                    }));
                    named
                }
            };
            match target {
                _ if is_late && target.is_some() && parameter.basis == Basis::Chosen => {
                    self.system.members[at].parameters[own].value = vec![0; 32];
                    let to = self.name(target.unwrap_or(at));
                    self.system.note_link(at, &to, BINDS_LATE, true);
                }
                Some(target) => {
                    // Two ids of one contract, such as a pool's two tokens, are two lineages.
                    let earlier = seen.iter().filter(|pair| **pair == (at, target)).count();
                    let stated = self
                        .system
                        .lineages
                        .iter()
                        .enumerate()
                        .filter(|(_, lineage)| lineage.program == Some(target))
                        .nth(earlier);
                    let label =
                        if earlier == 0 { self.name(target) } else { format!("{}{}", self.name(target), earlier + 1) };
                    let lineage =
                        stated.map(|stated| stated.0).unwrap_or_else(|| self.system.lineage(&label, Some(target)));
                    seen.push((at, target));
                    self.give_id(at, own, lineage, true);
                }
                None => {
                    let lineage = self.system.lineage(&name, None);
                    self.give_id(at, own, lineage, true);
                }
            }
        }
    }
}

/// How much of `name` is a start that it shares with `other`, where there are many contracts, as in `ChessKing`.
fn shared_start(other: &str, name: &str, contracts: usize) -> usize {
    const LEAST: usize = 4;
    let shared = name.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    if contracts > 2 && (LEAST..name.len().min(other.len()) - 2).contains(&shared) { shared } else { 0 }
}
