//! Arguments that can hold only one value, since a hash in the code commits to them. A template's prefix and suffix
//! are such, and every question is far easier once they are spelt out.

use fathomline_contract::{Meaning, TemplatePart};
use fathomline_semantics::Bytes;
use fathomline_smt::{Session, Solver};

use super::{EntryId, System, template_part};
use crate::grade::Waivers;
use crate::proof::OpenCall;

/// An argument that is proved to be a part of a program's template in every accepted call.
#[derive(Clone)]
pub struct Forced {
    pub entry: EntryId,
    pub argument: usize,
    pub part: TemplatePart,
    pub of: usize,
}

impl System<'_> {
    /// The proof leaves out the author's own checks, so that each of them can still be seen to refuse.
    pub(super) fn forced_arguments(&self, solver: &Solver, entry: EntryId) -> Vec<Forced> {
        let slots = self.program(entry.program).entries[entry.entry].arguments.iter().enumerate();
        let parts = slots.filter_map(|(argument, slot)| match slot.meaning {
            Meaning::Template(part @ (TemplatePart::Prefix | TemplatePart::Suffix), _) => Some((argument, part)),
            _ => None,
        });
        let parts: Vec<(usize, TemplatePart)> = parts.collect();
        if parts.is_empty() {
            return Vec::new();
        }
        self.scope(&[], || {
            let (call, waivers) = (OpenCall::new(&self.general_scripts(), entry), Waivers::new(self, entry));
            let mut session = Session::new(solver);
            session.assert(call.accepted_without(&|op| waivers.at(op)));
            let forced = parts.into_iter().filter_map(|(argument, part)| {
                let is_forced = |of: &usize| {
                    let known = Bytes::constant(&template_part(self.program(*of), part));
                    let is_known = call.invocation().arguments[argument].equals(&known);
                    session.check_roughly(!is_known).is_unsat() && !session.check_roughly(is_known).is_unsat()
                };
                (0..self.programs().len()).find(is_forced).map(|of| Forced { entry, argument, part, of })
            });
            forced.collect()
        })
    }
}
