//! One contract of a system under its parameters, and the compiling of several that hold each other's templates.

use std::collections::BTreeSet;
use std::sync::Arc;

use fathomline_contract::{Contract, Hole, Meaning, Program, Result, Role, Slot, TemplatePart, Value, encode_number};

/// Where a parameter's value comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Basis {
    Chosen,
    Given,
    /// The real value, which comes with no secret, so that the audit uses one of its own.
    Swapped(Value),
    /// It follows from this program.
    Derived(TemplatePart, usize),
    /// It should follow from this program, and is pinned to something else.
    Pinned(TemplatePart, usize),
    /// The id of this lineage.
    Id(usize),
}

#[derive(Clone)]
pub struct Parameter {
    pub slot: Slot,
    pub value: Value,
    pub basis: Basis,
    /// The bytes in the source that it takes the place of, if it is not a constructor's.
    pub literal: Option<Value>,
    /// Every proof covers these values.
    pub range: Option<(i64, i64)>,
}

#[derive(Clone)]
pub struct Member<'s> {
    pub contract: &'s Contract<'s>,
    pub role: Role,
    /// The constructor's, and then the literals.
    pub parameters: Vec<Parameter>,
}

pub fn template_part(program: &Program, part: TemplatePart) -> Value {
    match part {
        TemplatePart::PrefixLen => encode_number(program.prefix().len() as i64),
        TemplatePart::SuffixLen => encode_number(program.suffix().len() as i64),
        TemplatePart::Prefix => program.prefix().to_vec(),
        TemplatePart::Suffix => program.suffix().to_vec(),
        TemplatePart::Hash => program.template_hash().to_vec(),
    }
}

impl Parameter {
    /// The part of a template that it holds, if its type can hold that.
    pub fn template(&self) -> Option<(TemplatePart, &str)> {
        let Meaning::Template(part, layout) = &self.slot.meaning else { return None };
        self.can_hold(*part).then_some((*part, layout))
    }

    pub fn can_hold(&self, part: TemplatePart) -> bool {
        match part {
            TemplatePart::PrefixLen | TemplatePart::SuffixLen => self.slot.is_int(),
            TemplatePart::Prefix | TemplatePart::Suffix => self.slot.width().is_none(),
            TemplatePart::Hash => self.slot.width() == Some(32),
        }
    }
}

impl Member<'_> {
    pub fn name(&self) -> &str {
        self.contract.name()
    }

    /// The field that a parameter seeds, or else its own name.
    pub fn field_name<'a>(&'a self, parameter: &'a Parameter) -> &'a str {
        self.contract.seeded_by(&parameter.slot.name).unwrap_or(&parameter.slot.name)
    }

    pub fn constructor(&self) -> (Vec<Slot>, Vec<Value>) {
        let real = self.parameters.iter().filter(|parameter| parameter.literal.is_none());
        real.map(|parameter| (parameter.slot.clone(), parameter.value.clone())).unzip()
    }

    /// Puts the audit's own values where `program` has the source's literals.
    pub fn swap_literals(&self, program: &mut Program) {
        for Parameter { literal, value, .. } in &self.parameters {
            literal.iter().for_each(|literal| program.swap(literal, value));
        }
    }

    fn compile(&self, like: Option<&Program>) -> Result<Program> {
        let (slots, values) = self.constructor();
        let mut program = match like {
            Some(like) => self.contract.recompile(like, &slots, &values)?,
            None => self.contract.compile(&slots, &values)?,
        };
        self.swap_literals(&mut program);
        Ok(Program { role: self.role, ..program })
    }

    /// Where a parameter stands in `program`. `None` if it cannot be left open.
    pub fn holes(&self, program: &Program, parameter: usize) -> Option<Vec<Hole>> {
        let Parameter { slot, value, .. } = &self.parameters[parameter];
        let is_unique = value.len() >= 32 || value.iter().collect::<BTreeSet<_>>().len() >= 4;
        if is_unique && !slot.element.is_number() {
            return Some(program.holes(value));
        }
        let (slots, _) = self.constructor();
        let compile = |value| self.contract.recompile(program, &slots, &self.with(parameter, value)).ok();
        let is_scalar = (slot.is_int() || slot.width() == Some(1)) && slot.meaning != Meaning::Structural;
        is_scalar.then(|| program.holes_by_change(slot, value, compile))?
    }

    /// The constructor's values with one of them changed.
    pub fn with(&self, parameter: usize, value: Value) -> Vec<Value> {
        let mut values = self.constructor().1;
        values[parameter] = value;
        values
    }
}

/// The members' programs and then `others`. Lengths are compiled into the code that they measure, and hashes into
/// other contracts, so this compiles until no derived value moves.
pub fn compile(
    members: &mut [Member<'_>],
    others: &[Arc<Program>],
    like: &[Arc<Program>],
) -> Result<Vec<Arc<Program>>> {
    const ROUNDS_FOR_LENGTHS: usize = 6;
    let compiled =
        members.iter().enumerate().map(|(at, member)| member.compile(like.get(at).map(|like| &**like)).map(Arc::new));
    let mut programs = [&compiled.collect::<Result<Vec<_>>>()?, others].concat();
    let mut moving = None;
    for _ in 0..members.len() + ROUNDS_FOR_LENGTHS {
        moving = None;
        for (at, member) in members.iter_mut().enumerate() {
            let mut moved = false;
            for parameter in &mut member.parameters {
                if let Basis::Derived(part, of) = parameter.basis
                    && std::mem::replace(&mut parameter.value, template_part(&programs[of], part)) != parameter.value
                {
                    (moved, moving) = (true, Some((at, parameter.slot.name.clone(), of)));
                }
            }
            if moved {
                programs[at] = Arc::new(member.compile(Some(&programs[at]))?);
            }
        }
        if moving.is_none() {
            break;
        }
    }
    let Some((at, name, of)) = moving else { return Ok(programs) };
    Err(members[at].contract.text.error(format!(
        "`{name}` holds the template of `{}`, which depends on it in turn, so the contracts cannot be built; keep one \
         template of such a cycle in a state field",
        programs[of].name
    )))
}
