//! Scripts that take the place of contracts whose source the audit does not have.

use kaspa_txscript::opcodes::codes::{Op2Drop, OpDrop, OpNop, OpTrue};

use super::program::split;
use super::slot::Types;
use super::{Contract, Entry, OWN_TEMPLATE, Program, Role, Slot, TemplatePart, push_prefix};

/// An attacker's script that has the audited contract's length and state layout, and none of its checks.
const LOOK_ALIKE: &str = "#look-alike";
/// An attacker's script that anyone can spend.
const PUPPET: &str = "#puppet";

impl Program {
    /// A script that holds `fields` and accepts every spend, padded to the given lengths where it fits in them.
    pub fn accepting(name: &str, role: Role, fields: Vec<Slot>, widths: &[usize], lens: [usize; 2]) -> Self {
        let mut code = vec![OpNop; lens[0]];
        let mut field_data = Vec::new();
        for &width in widths {
            code.extend(push_prefix(width));
            field_data.push(code.len()..code.len() + width);
            code.resize(code.len() + width, 0);
        }
        let state = lens[0]..code.len();
        code.extend(std::iter::repeat_n(Op2Drop, widths.len() / 2).chain((widths.len() % 2 == 1).then_some(OpDrop)));
        code.push(OpTrue);
        // The padding is an arm that never runs, so that two stand-ins of one layout still differ by their names.
        let padding = (state.end + lens[1]).saturating_sub(code.len());
        let mark = blake3::hash(name.as_bytes());
        if padding >= 10 {
            code.extend([&push_prefix(8), &mark.as_bytes()[..8], &[OpDrop]].concat());
        }
        code.resize(code.len().max(state.end + lens[1]), OpNop);
        let entry = Entry { name: "any".into(), line: 0, tag: vec![], arguments: vec![], ops: 0..0 };
        let (name, ops) = (name.to_owned(), split(&code));
        Self { name, role, code: code.into(), state, fields, field_data, ops, entries: vec![entry], checks: vec![] }
    }

    pub fn look_alike(&self) -> Self {
        let widths: Vec<usize> = self.field_data.iter().map(|data| data.len()).collect();
        Self::accepting(
            LOOK_ALIKE,
            Role::Decoy,
            self.fields.clone(),
            &widths,
            [self.prefix().len(), self.suffix().len()],
        )
    }

    pub fn puppet() -> Self {
        Self::accepting(PUPPET, Role::Decoy, Vec::new(), &[], [0, 0])
    }
}

impl Contract<'_> {
    /// The structs that lay out the state of the other contracts that this one reads or writes.
    pub fn foreign_layouts(&self) -> Vec<&str> {
        let mut layouts: Vec<&str> = self.survey.templates.iter().map(|(.., layout)| &layout[..]).collect();
        layouts.retain(|layout| *layout != OWN_TEMPLATE);
        layouts.sort_unstable();
        layouts.dedup();
        layouts
    }

    pub fn stand_in(&self, layout: &str) -> Option<Program> {
        let types = Types { ast: &self.ast, parameter: &|_| None };
        let item = self.ast.structs.iter().find(|item| item.name == layout)?;
        let fields = item.fields.iter().map(|field| types.slots(&field.name, &field.type_ref).ok());
        let mut fields = fields.collect::<Option<Vec<_>>>()?.concat();
        fields.iter_mut().for_each(|field| self.survey.describe_argument(field));
        let widths = fields.iter().map(Slot::width).collect::<Option<Vec<_>>>()?;
        let stated = |wanted: TemplatePart| {
            let named = self.survey.templates.iter().filter(|(_, part, of)| *part == wanted && of == layout);
            named.filter_map(|(literal, ..)| literal.parse().ok()).find(|&len| len < 100_000)
        };
        let lens = [
            stated(TemplatePart::PrefixLen).unwrap_or(1),
            stated(TemplatePart::SuffixLen).unwrap_or(widths.len() + 12),
        ];
        Some(Program::accepting(layout, Role::StandIn, fields, &widths, lens))
    }
}
