//! Guesses what each number stands for, from its use and its name, and picks a sensible value for it.
//! A guess only sets where the solver starts; the report lists the values that were used.

use super::survey::{AGE, DAA, POSITION, SOMPI, Survey};
use super::{Element, Slot};

/// The name of the audited contract among a deployment's programs.
pub const OWN_TEMPLATE: &str = "#own";

pub const FEES: &str = "fee fees gas tip dust";
const KAS: i64 = 100_000_000;
const DAY_IN_MILLIS: i64 = 86_400_000;
/// Early in 2027.
const A_DATE: i64 = 1_800_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TemplatePart {
    PrefixLen,
    SuffixLen,
    Hash,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Meaning {
    Plain,
    Amount,
    Time,
    /// It shapes the bytecode, so the solver cannot steer it.
    Structural,
    /// It follows from the named program.
    Template(TemplatePart, String),
}

/// The lower-case words of a name in camel case or snake case.
fn words(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut after_lower = false;
    for letter in name.chars() {
        if !letter.is_ascii_alphabetic() || (letter.is_ascii_uppercase() && after_lower) {
            words.push(String::new());
        }
        after_lower = letter.is_ascii_lowercase();
        words
            .last_mut()
            .into_iter()
            .for_each(|word| word.extend(letter.is_ascii_alphabetic().then(|| letter.to_ascii_lowercase())));
    }
    words
}

struct Name(Vec<String>);

impl Name {
    /// Whether one of its words is in the space-separated list.
    fn says(&self, list: &str) -> bool {
        list.split(' ').any(|word| self.0.iter().any(|own| own == word))
    }
}

/// Whether one of the words in `name` is in the space-separated list.
pub fn name_says(name: &str, list: &str) -> bool {
    Name(words(name)).says(list)
}

impl Survey {
    pub fn unit(&self, name: &str) -> Meaning {
        if self.units.together(name, SOMPI) {
            Meaning::Amount
        } else if self.units.together(name, DAA) || self.units.together(name, AGE) {
            Meaning::Time
        } else {
            Meaning::Plain
        }
    }

    fn template_part(&self, name: &str) -> Option<Meaning> {
        let found = self.templates.iter().find(|(holder, ..)| self.aliases.together(holder, name));
        found.map(|(_, part, layout)| Meaning::Template(*part, layout.clone()))
    }

    fn mean(&self, slot: &Slot) -> Meaning {
        let unit = if slot.element == Element::Temporal { Meaning::Time } else { self.unit(slot.leaf()) };
        self.template_part(slot.leaf()).unwrap_or(unit)
    }

    pub fn describe_argument(&self, slot: &mut Slot) {
        slot.meaning = self.mean(slot);
        slot.rewritten = self.rewritten.contains(slot.leaf());
        slot.hint = match slot.meaning {
            _ if slot.element == Element::Bool || self.units.together(slot.leaf(), POSITION) => 0,
            Meaning::Amount => KAS,
            Meaning::Time => 0,
            _ => 1,
        };
    }

    /// `field` is the state field that the parameter seeds, if any; `position` keeps like parameters in order.
    pub fn describe_parameter(&self, slot: &mut Slot, field: Option<&str>, position: i64) {
        let used_as = field.unwrap_or(slot.leaf()).to_owned();
        let name = Name([words(slot.leaf()), words(&used_as)].concat());
        slot.meaning = self.mean(slot);
        if self.structural.contains(slot.leaf()) {
            slot.meaning = Meaning::Structural;
            slot.hint = match () {
                () if self.loop_starts.contains(slot.leaf()) => 0,
                () if name.says("ins outs inputs outputs") => 2,
                () => 4,
            };
            return;
        }
        let limit = name.says("max maximum limit cap budget allowance quota ceiling");
        let length =
            name.says("length len duration interval delay window cooldown grace span blocks term age gap wait");
        let changes = field.is_some() && self.rewritten.contains(&used_as);
        let tally = name
            .says("spent used claimed paid reserved withdrawn released drawn minted raised nonce counter index")
            || (changes
                && self.added.contains(&used_as)
                && !self.drawn_down.contains(&used_as)
                && !name.says("amount units balance supply shares tokens"))
            || (changes && name.says("count epoch period day week month round seq sequence") && !length);
        slot.hint = match slot.meaning {
            _ if slot.element == Element::Bool => 0,
            Meaning::Time
                if !self.divisors.contains(&used_as)
                    && !self.units.together(&used_as, AGE)
                    && !length
                    && (changes || !name.says("period epoch")) =>
            {
                let (origin, step) =
                    if slot.element == Element::Temporal { (A_DATE, DAY_IN_MILLIS) } else { (1_000_000, 1_000) };
                let early = changes || name.says("start starts begin before from open opens last first genesis since");
                origin + if early { 0 } else { (100 + 10 * position) * step }
            }
            _ if field.is_some() && tally && !limit => 0,
            Meaning::Time if slot.element == Element::Temporal => DAY_IN_MILLIS,
            Meaning::Time => 1_000,
            Meaning::Amount if name.says(FEES) => KAS / 20,
            Meaning::Amount if name.says("min minimum floor least") => KAS / 2,
            Meaning::Amount if name.says("total budget goal target supply lifetime remaining left") => 100 * KAS,
            Meaning::Amount
                if name.says("limit allowance quota daily weekly monthly epoch period") && !name.says("per single") =>
            {
                10 * KAS
            }
            Meaning::Amount => 2 * KAS,
            _ if name.says("expires expiry expiration deadline end until") => 1_100_000,
            _ if name.says("depth threshold quorum") => 2,
            _ if name.says("bps rate percent pct permille") => 5,
            _ if length || name.says("period epoch") || self.divisors.contains(&used_as) => 1_000,
            _ if name.says("price") && self.factors.contains(&used_as) => KAS,
            _ if name.says("amount units balance supply shares tokens") => 100,
            _ if self.enumerated.contains(&used_as) => 0,
            _ if name.says("min minimum") => 2,
            _ if self.factors.contains(&used_as) => 1_000,
            _ => 10,
        };
    }
}
