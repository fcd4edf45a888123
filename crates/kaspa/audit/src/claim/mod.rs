//! What the author says of the system, each sentence proved, bounded, violated or undecided.

mod allows;
mod authority;
mod condition;
mod history;
mod invariant;
mod must;
mod totals;

use std::sync::Arc;

pub use condition::Condition;
use fathomline_contract::Result;
use fathomline_evidence::{self as evidence, Note, Status};
use fathomline_smt::{Term, all};

use crate::config::{self, Config, Words};
use crate::context::Context;
use crate::finding::Attack;
use crate::proof::OpenCall;
use crate::system::{EntryId, System};
use crate::trace::Move;

/// Something that the author takes for granted of every call of an entrypoint.
pub struct Assumption {
    pub says: String,
    entry: EntryId,
    condition: Condition,
}

impl Assumption {
    pub fn holds_in(&self, made: &Move) -> Term {
        let each = made.calls(|entry, input, call| {
            if entry == self.entry { self.condition.of_call(&made.tx, input, call).holds } else { Term::TRUE }
        });
        all(each.into_iter().map(|(taken, holds)| taken.implies(holds)))
    }
}

/// What the assumptions say of one call.
pub fn assumed(assumptions: &[Assumption], call: &OpenCall) -> Term {
    let own = assumptions.iter().filter(|assumption| assumption.entry == call.entry);
    all(own
        .map(|assumption| assumption.condition.of_call(&call.tx, &call.input, call.invocation()).holds)
        .collect::<Vec<_>>())
}

enum Form {
    Words(EntryId),
    Must(EntryId, Condition),
    Allows(EntryId, Condition),
    Authority(authority::Measure),
    Invariant(usize, Arc<Condition>),
    Totals(totals::Totals),
    History(Vec<history::Call>),
}

pub struct Claim {
    says: String,
    form: Form,
}

/// How a claim was decided.
#[derive(Default)]
pub struct Verdict {
    pub report: evidence::Claim,
    pub attacks: Vec<Attack>,
    pub notes: Vec<Note>,
    /// The checks without which its proof fails, by program.
    pub needs: Vec<(usize, usize)>,
}

impl Verdict {
    fn of(status: Status, remark: Option<String>) -> Self {
        Self {
            report: evidence::Claim {
                status: Some(status),
                violated: status == Status::Violated,
                remark,
                ..Default::default()
            },
            ..Self::default()
        }
    }

    fn undecided(why: impl Into<String>) -> Self {
        Self::of(Status::Undecided, Some(why.into()))
    }

    fn violated(attack: Attack) -> Self {
        Self { attacks: vec![attack], ..Self::of(Status::Violated, None) }
    }
}

fn compile(system: &System<'_>, config: &Config, entry: EntryId, text: &Words) -> Result<Condition> {
    Condition::compile(system, entry.program, Some(entry), text.get_ref(), &[])
        .map_err(|mistake| config.error_in(text, mistake))
}

pub fn assumptions(system: &System<'_>, config: &Config) -> Result<Vec<Assumption>> {
    let each = config.file.assumptions.iter().map(|config::Assumption { says, entrypoint, holds }| {
        let entry = system.entry(config, entrypoint)?;
        Ok(Assumption { says: says.get_ref().clone(), entry, condition: compile(system, config, entry, holds)? })
    });
    each.collect()
}

pub fn claims(system: &System<'_>, config: &Config) -> Result<Vec<Claim>> {
    let mut claims = Vec::new();
    for config::Claim { says, entrypoint, must, allows } in &config.file.claims {
        let entry = system.entry(config, entrypoint)?;
        let form = match (must, allows) {
            (Some(text), _) => Form::Must(entry, compile(system, config, entry, text)?),
            (_, Some(text)) => Form::Allows(entry, compile(system, config, entry, text)?),
            (None, None) => Form::Words(entry),
        };
        claims.push(Claim { says: says.get_ref().clone(), form });
    }
    for config::Invariant { says, contract, holds } in &config.file.invariants {
        let program = contract
            .as_ref()
            .map(|name| system.find_member(name.get_ref()).map_err(|cause| config.error(name, cause)))
            .transpose()?;
        let form = match totals::Totals::compile(system, program.unwrap_or(0), holds.get_ref()) {
            Some(totals) => totals.map(Form::Totals),
            None if program.is_none() && system.audited() > 1 => {
                return Err(config.error(says, "name the contract that this is about, with `contract = \"…\"`"));
            }
            None => Condition::compile(system, program.unwrap_or(0), None, holds.get_ref(), &[])
                .map(|condition| Form::Invariant(program.unwrap_or(0), Arc::new(condition))),
        };
        claims.push(Claim {
            says: says.get_ref().clone(),
            form: form.map_err(|mistake| config.error_in(holds, mistake))?,
        });
    }
    for stated in &config.file.authority {
        let measure = authority::Measure::compile(system, config, stated)?;
        claims.push(Claim { says: measure.says.clone(), form: Form::Authority(measure) });
    }
    for history in &config.file.histories {
        let calls = history
            .calls
            .iter()
            .map(|call| history::Call::compile(system, config, call))
            .collect::<Result<Vec<_>>>()?;
        if calls.is_empty() {
            return Err(config.error(&history.says, "a history needs at least one call"));
        }
        claims.push(Claim { says: history.says.get_ref().clone(), form: Form::History(calls) });
    }
    Ok(claims)
}

impl Claim {
    pub fn entry(&self) -> Option<EntryId> {
        match &self.form {
            Form::Words(entry) | Form::Must(entry, _) | Form::Allows(entry, _) => Some(*entry),
            Form::History(calls) => calls.last().map(|call| call.entry),
            _ => None,
        }
    }

    pub fn is_history(&self) -> bool {
        matches!(self.form, Form::History(_))
    }

    /// What it suggests about every state, which may be the invariant that its own proof needs.
    pub fn guesses(&self, system: &System<'_>) -> Vec<(usize, Arc<Condition>)> {
        match &self.form {
            Form::Invariant(program, condition) => vec![(*program, condition.clone())],
            Form::Must(entry, condition) => must::guesses(system, entry.program, &condition.text),
            _ => Vec::new(),
        }
    }

    /// With `graded`, it measures the claim's boundary too.
    pub fn decide(&self, context: &Context<'_>, graded: bool) -> Verdict {
        let says = &self.says;
        let (mut verdict, expression) = match &self.form {
            Form::Words(_) => (Verdict::default(), None),
            _ if context.run.out_of_time() => (Verdict::undecided("the run was cut short"), None),
            Form::Must(entry, condition) => {
                (must::decide(context, *entry, condition, says, graded), Some(&condition.text))
            }
            Form::Allows(entry, condition) => (allows::decide(context, *entry, condition, says), Some(&condition.text)),
            Form::Authority(measure) => (measure.decide(context), Some(&measure.text)),
            Form::Invariant(program, condition) => {
                (invariant::decide(context, *program, condition, says), Some(&condition.text))
            }
            Form::Totals(totals) => (totals.decide(context, says), Some(&totals.text)),
            Form::History(calls) => (history::decide(context, calls, says), None),
        };
        verdict.attacks.iter_mut().for_each(|attack| attack.claim = Some(says.clone()));
        let entrypoint = self.entry().map_or("every entrypoint".to_owned(), |entry| context.system.label(entry));
        verdict.report =
            evidence::Claim { says: says.clone(), entrypoint, expression: expression.cloned(), ..verdict.report };
        verdict
    }
}
