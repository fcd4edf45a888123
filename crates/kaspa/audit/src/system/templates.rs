//! Arguments that can hold only a few values, since a hash commits to them. A template's prefix and suffix and their
//! lengths are such, and every question is far easier once they are spelt out.

use fathomline_contract::{Meaning, TemplatePart, decode_number};
use fathomline_semantics::{Bytes, Given};
use fathomline_smt::{Session, Solver, Term, all, any};

use super::{Basis, EntryId, System, template_part};
use crate::grade::Waivers;
use crate::proof::OpenCall;

/// An argument that is proved to be a part of the template of one of some programs.
#[derive(Clone)]
pub struct Forced {
    pub entry: EntryId,
    pub argument: usize,
    part: TemplatePart,
    of: Vec<usize>,
    /// That holds in every state, and not only while the state holds the templates of genesis.
    pub is_always: bool,
    /// Other values are possible, and a search leaves them out.
    pub is_sample: bool,
}

impl Forced {
    pub fn values(&self, system: &System<'_>) -> Vec<Given> {
        let value = |of: &usize| match (template_part(system.program(*of), self.part), self.part) {
            (len, TemplatePart::PrefixLen | TemplatePart::SuffixLen) => {
                Given::Exactly(Bytes::of_number(decode_number(&len)).known().unwrap_or_default())
            }
            (bytes, _) => Given::Exactly(bytes),
        };
        self.of.iter().map(value).collect()
    }
}

impl System<'_> {
    /// The fields that are seeded with a template's hash still hold it.
    fn keeps_templates(&self, call: &OpenCall) -> Term {
        let (member, program) = (&self.members[call.entry.program], self.program(call.entry.program));
        let hashes = member
            .parameters
            .iter()
            .filter(|parameter| matches!(parameter.basis, Basis::Derived(TemplatePart::Hash, _)));
        let hashes: Vec<_> = hashes.map(|parameter| &parameter.value).collect();
        let fields = call.input.state().iter().zip(program.genesis()).filter(|(_, first)| hashes.contains(&first));
        all(fields.map(|(field, first)| field.equals(&Bytes::constant(&first))))
    }

    /// Where it can, the proof leaves out the author's own checks, so that each of them can still be seen to refuse.
    pub(super) fn forced_arguments(&self, solver: &Solver, entry: EntryId) -> Vec<Forced> {
        let forced = self.forced_by(solver, entry, false);
        if forced.iter().all(|forced| forced.is_sample) { self.forced_by(solver, entry, true) } else { forced }
    }

    fn forced_by(&self, solver: &Solver, entry: EntryId, with_checks: bool) -> Vec<Forced> {
        let slots = self.program(entry.program).entries[entry.entry].arguments.iter().enumerate();
        let parts = slots.filter_map(|(argument, slot)| match slot.meaning {
            Meaning::Template(part, _) if part != TemplatePart::Hash => Some((argument, part)),
            _ => None,
        });
        let parts: Vec<(usize, TemplatePart)> = parts.collect();
        if parts.is_empty() {
            return Vec::new();
        }
        self.scope(&[], || {
            let (call, waivers) = (OpenCall::new(&self.general_scripts(), entry), Waivers::new(self, entry));
            let (mut session, usual) = (Session::new(solver), self.keeps_templates(&call));
            session.assert(call.accepted_without(&|op| waivers.at(op) & (!with_checks).into()) & usual);
            let forced = parts.into_iter().filter_map(|(argument, part)| {
                let (given, mut values) = (&call.invocation().arguments[argument], Vec::new());
                let mut forced = Forced {
                    entry,
                    argument,
                    part,
                    of: (0..self.programs().len()).collect(),
                    is_always: usual == Term::TRUE && !with_checks,
                    is_sample: false,
                };
                let is = |value: Bytes| match part {
                    TemplatePart::Prefix | TemplatePart::Suffix => given.equals(&value),
                    _ => given.number().is(value.number()),
                };
                let mut matches = forced.values(self).into_iter().map(|value| {
                    is(value.argument(&self.program(entry.program).entries[entry.entry].arguments[argument]))
                });
                forced.of.retain(|_| {
                    let is_new = |is: &Term| !values.contains(is) && !session.check_roughly(*is).is_unsat();
                    matches.next().filter(is_new).map(|is| values.push(is)).is_some()
                });
                forced.is_sample = !session.check_roughly(!any(values)).is_unsat();
                forced.is_always &= !forced.is_sample;
                // A template of the caller's own can be written, but no coin of one is there to be read.
                let is_length = matches!(part, TemplatePart::PrefixLen | TemplatePart::SuffixLen);
                (!forced.of.is_empty() && (is_length || !forced.is_sample)).then_some(forced)
            });
            forced.collect()
        })
    }
}
