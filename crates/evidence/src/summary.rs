//! Statuses and powers, gathered as every form shows them.

use indexmap::IndexMap;
use serde::Serialize;

use crate::form::words::{counted, grouped};
use crate::{Power, Property, Report, Status};

/// A count for each status.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct StatusTally {
    pub proved: usize,
    pub bounded: usize,
    pub undecided: usize,
    pub violated: usize,
}

impl StatusTally {
    pub fn total(&self) -> usize {
        self.proved + self.bounded + self.undecided + self.violated
    }

    /// In the order of [`Status::ALL`].
    pub fn counts(&self) -> [usize; 4] {
        [self.proved, self.bounded, self.undecided, self.violated]
    }
}

impl FromIterator<Status> for StatusTally {
    fn from_iter<I: IntoIterator<Item = Status>>(statuses: I) -> Self {
        let mut tally = Self::default();
        for status in statuses {
            *match status {
                Status::Proved => &mut tally.proved,
                Status::Bounded => &mut tally.bounded,
                Status::Undecided => &mut tally.undecided,
                Status::Violated => &mut tally.violated,
            } += 1;
        }
        tally
    }
}

/// One kind of property, over all entrypoints.
#[derive(Clone, Debug, Serialize)]
pub struct PropertyKind<'a> {
    pub name: &'a str,
    /// The sentence that all its properties share, if they do.
    pub says: Option<&'a str>,
    pub tally: StatusTally,
}

/// The properties that are bounded in the same way.
#[derive(Clone, Debug, Serialize)]
pub struct Bounds<'a> {
    pub says: &'a str,
    /// Such as `freeze everywhere; theft in buy, sell`.
    pub applies_to: String,
}

/// The rows of the table of powers that concern one party.
#[derive(Clone, Debug, Serialize)]
pub struct Party<'a> {
    pub name: &'a str,
    pub powers: Vec<&'a Power>,
}

impl Property {
    /// Such as `theft in withdraw`.
    pub fn name(&self) -> String {
        if self.entrypoint.is_empty() { self.kind.clone() } else { format!("{} in {}", self.kind, self.entrypoint) }
    }
}

impl Report {
    pub fn parties(&self) -> Vec<Party<'_>> {
        gather(&self.powers, |power| power.party.as_str()).map(|(name, powers)| Party { name, powers }).collect()
    }

    /// Whether a row of the table of powers has to name its asset.
    pub fn has_several_assets(&self) -> bool {
        gather(&self.powers, |power| &power.asset).filter(|(asset, _)| !asset.is_empty()).count() > 1
    }

    pub fn property_kinds(&self) -> Vec<PropertyKind<'_>> {
        let kinds = gather(&self.properties, |property| property.kind.as_str()).map(|(name, all)| PropertyKind {
            name,
            says: all.iter().all(|property| property.says == all[0].says).then_some(all[0].says.as_str()),
            tally: all.iter().map(|property| property.status).collect(),
        });
        kinds.collect()
    }

    /// The violated properties, and then the undecided.
    pub fn open_properties(&self) -> Vec<&Property> {
        let with = |status| self.properties.iter().filter(move |property| property.status == status);
        with(Status::Violated).chain(with(Status::Undecided)).collect()
    }

    pub fn bounds(&self) -> Vec<Bounds<'_>> {
        let bounded = self.properties.iter().filter(|property| property.status == Status::Bounded);
        let scope = |(kind, alike): (&String, Vec<&Property>)| {
            if alike.len() == self.properties.iter().filter(|property| property.kind == *kind).count() {
                return format!("{kind} everywhere");
            }
            format!("{kind} in {}", alike.iter().map(|it| it.entrypoint.as_str()).collect::<Vec<_>>().join(", "))
        };
        let bounds = gather(bounded, |property| property.remark.as_deref()).filter_map(|(says, alike)| {
            let scopes: Vec<String> = gather(alike, |property| &property.kind).map(scope).collect();
            Some(Bounds { says: says?, applies_to: scopes.join("; ") })
        });
        bounds.collect()
    }

    /// Why the run is not complete, a sentence each: the instrument's reasons, and what follows from the statuses.
    pub fn undone(&self) -> Vec<String> {
        let claims = self.claims.iter().filter(|claim| claim.status == Some(Status::Undecided));
        let properties = self.properties.iter().filter(|property| property.status == Status::Undecided);
        let questions = (claims.map(|claim| (format!("The claim \"{}\"", claim.says), &claim.remark)))
            .chain(properties.map(|property| (format!("The property {}", property.name()), &property.remark)));
        let undecided = gather(questions, |(_, why)| *why).map(|(why, alike)| {
            let subject = match &alike[..] {
                [(only, _)] => format!("{only} is"),
                [(first, _), rest @ ..] => format!("{first} and {} more are", grouped(rest.len())),
                [] => unreachable!("a group has a member"),
            };
            why.as_ref().map_or(format!("{subject} undecided"), |why| format!("{subject} undecided: {why}"))
        });
        let violated = self.statuses().filter(|status| *status == Status::Violated).count();
        let unshown = (violated > 0 && self.findings.is_empty())
            .then(|| format!("No finding was made for {}", counted(violated, "violation")));
        let derived = undecided.chain(unshown).filter(|reason| !self.incomplete.contains(reason));
        self.incomplete.iter().cloned().chain(derived).collect()
    }
}

/// Groups in order of first appearance.
fn gather<T, K: std::hash::Hash + Eq>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> impl Iterator<Item = (K, Vec<T>)> {
    let mut groups: IndexMap<K, Vec<T>> = IndexMap::new();
    for item in items {
        groups.entry(key(&item)).or_default().push(item);
    }
    groups.into_iter()
}
