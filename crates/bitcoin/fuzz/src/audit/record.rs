//! Records every check that the model makes.

use fathomline_cases::Case;
use fathomline_consensus::{Check, Rules};

use crate::model::Prepared;

#[derive(Default)]
pub struct Record {
    /// Goes on past a broken rule as if it did not exist, and so sees every rule that a case breaks.
    lenient: bool,
    pub passed: Vec<Check>,
    pub broken: Vec<Check>,
}

impl Rules for Record {
    fn judge(&mut self, check: Check) -> bool {
        let list = if check.passes() { &mut self.passed } else { &mut self.broken };
        if list.last() != Some(&check) {
            list.push(check);
        }
        check.passes() || self.lenient
    }
}

/// All that a case meets and breaks, in a chain at its last step. `None` if the interface would not judge it by rules.
pub fn examine(case: &Case) -> Option<Record> {
    let mut record = Record { lenient: true, ..Record::default() };
    Prepared::of(case, usize::MAX)?.run(&mut record).map(|_| record)
}
