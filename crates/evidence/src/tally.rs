//! How many checks earned each grade.

use indexmap::IndexMap;
use serde::Serialize;

use crate::{Check, Grade};

/// A count for each grade.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    pub boundary: usize,
    pub flip: usize,
    pub masked: usize,
    pub uncovered: usize,
}

impl Tally {
    pub fn total(&self) -> usize {
        self.boundary + self.flip + self.masked + self.uncovered
    }

    /// Strongest first.
    pub fn by_grade(&self) -> [(Grade, usize); 4] {
        [
            (Grade::Boundary, self.boundary),
            (Grade::Flip, self.flip),
            (Grade::Masked, self.masked),
            (Grade::Uncovered, self.uncovered),
        ]
    }
}

impl FromIterator<Grade> for Tally {
    fn from_iter<I: IntoIterator<Item = Grade>>(grades: I) -> Self {
        let mut tally = Self::default();
        for grade in grades {
            *match grade {
                Grade::Boundary => &mut tally.boundary,
                Grade::Flip => &mut tally.flip,
                Grade::Masked => &mut tally.masked,
                Grade::Uncovered => &mut tally.uncovered,
            } += 1;
        }
        tally
    }
}

/// The checks of one entrypoint or rule family.
#[derive(Clone, Debug, Serialize)]
pub struct Group<'a> {
    pub name: &'a str,
    pub checks: Vec<&'a Check>,
    pub tally: Tally,
}

impl<'a> Group<'a> {
    /// The groups in order of first appearance. Those named beforehand come first, and stay even if empty.
    pub fn all(named: impl IntoIterator<Item = &'a str>, checks: &'a [Check]) -> Vec<Self> {
        let mut members: IndexMap<&str, Vec<&Check>> = named.into_iter().map(|name| (name, vec![])).collect();
        for check in checks {
            members.entry(&check.group).or_default().push(check);
        }
        let group = |(name, checks): (_, Vec<&'a Check>)| Self {
            name,
            tally: checks.iter().map(|check| check.grade).collect(),
            checks,
        };
        members.into_iter().map(group).collect()
    }
}
