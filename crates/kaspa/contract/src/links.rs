//! What the source says about other contracts, and about the keys and hashes that it spells out.

use crate::{Contract, Count, Element, Meaning, Slot, Value};

/// Thirty-two bytes that stand in the source.
#[derive(Clone, Debug)]
pub struct Literal {
    pub slot: Slot,
    pub bytes: Value,
}

impl Contract<'_> {
    /// The keys, hashes and ids that are spelt out. A pattern such as all ones is none, unless it is used as one.
    pub fn literals(&self) -> Vec<Literal> {
        const LEAST_VARIETY: usize = 12;
        let (body, mut found) = (&self.text.body, Vec::<Literal>::new());
        for (at, _) in body.match_indices("0x") {
            let digits = body[at + 2..].split(|letter: char| !letter.is_ascii_hexdigit()).next().unwrap_or_default();
            let Some(bytes) = hex::decode(digits).ok().filter(|bytes| bytes.len() == 32 && *bytes != [0; 32]) else {
                continue;
            };
            let constants = self.ast.constants.iter().map(|constant| (&constant.name, constant.span));
            let mut declared = constants.chain(self.ast.fields.iter().map(|field| (&field.name, field.span)));
            let declared =
                declared.find(|(_, span)| (span.start()..span.end()).contains(&at)).map(|(name, _)| name.clone());
            let taken = |name: &String| found.iter().any(|other| other.slot.name == *name);
            let name = declared.filter(|name| !taken(name)).unwrap_or_else(|| format!("0x{}", &digits[..8]));
            let is_key = body[..at].trim_end().ends_with("pubkey(") || self.signs_with(&name);
            let element = if is_key { Element::Key } else { Element::Bytes(32) };
            let mut slot = Slot { name, element, count: Count::One, mirrors: None, meaning: Meaning::Plain, hint: 0 };
            self.survey.describe_argument(&mut slot);
            let variety = bytes.iter().collect::<std::collections::BTreeSet<_>>().len();
            let matters = is_key || slot.meaning != Meaning::Plain || variety >= LEAST_VARIETY;
            if matters && found.iter().all(|other| other.bytes != bytes) {
                found.push(Literal { slot, bytes });
            }
        }
        found
    }

    /// Whether a signature is checked against what this name holds.
    pub fn signs_with(&self, name: &str) -> bool {
        self.survey.signers.iter().any(|signer| self.survey.aliases.together(signer, name))
    }

    /// Whether a parameter, a constant, a field or a function has this name.
    pub fn declares(&self, name: &str) -> bool {
        let ast = &self.ast;
        let values =
            ast.params.iter().map(|param| &param.name).chain(ast.constants.iter().map(|constant| &constant.name));
        let mut names = values
            .chain(ast.fields.iter().map(|field| &field.name))
            .chain(ast.functions.iter().map(|function| &function.name));
        names.any(|own| own == name)
    }

    /// Whether the source reads this name, or calls it.
    pub fn mentions(&self, name: &str) -> bool {
        self.survey.read.contains(name)
    }

    /// Whether a value of this name is added or taken away somewhere, as a quantity is.
    pub fn counts_with(&self, name: &str) -> bool {
        let survey = &self.survey;
        let splits = [&survey.addends, &survey.lessened, &survey.subtracted].into_iter().flatten();
        { splits }.any(|other| survey.aliases.together(other, name))
    }

    /// The same, where giving a field its first value does not count.
    pub fn reads_in_code(&self, name: &str) -> bool {
        self.survey.read_in_code.contains(name)
    }

    /// Whether the contract gives this field a new value somewhere.
    pub fn rewrites(&self, field: &str) -> bool {
        self.survey.rewritten.contains(field)
    }

    /// The structs by which it reads inputs.
    pub fn reads(&self) -> Vec<&str> {
        self.survey.reads.iter().map(|(layout, _)| &layout[..]).collect()
    }

    /// The structs that it writes to outputs from a template's own bytes.
    pub fn writes(&self) -> Vec<&str> {
        self.survey.writes.iter().map(String::as_str).collect()
    }

    /// The struct by which it reads the coins under the covenant id that `name` holds.
    pub fn layout_under(&self, name: &str) -> Option<&str> {
        let same = |a: &str, b: &str| self.survey.aliases.together(a, b);
        let places = self.survey.ids.iter().filter(|(id, _)| same(id, name)).filter_map(|(_, place)| place.as_ref());
        let read_at =
            |place: &String| self.survey.reads.iter().find(|(_, at)| at.as_ref().is_some_and(|at| same(at, place)));
        { places }.find_map(read_at).map(|(layout, _)| &layout[..])
    }
}
