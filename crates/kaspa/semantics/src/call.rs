//! The spend of an instance: which entrypoint it takes, with which arguments, pushed in which way.

use std::cell::OnceCell;
use std::rc::Rc;

use fathomline_ledger::Push;
use fathomline_smt::{Range, Term, all, any};
use kaspa_txscript::opcodes::codes::{Op1, Op1Negate, OpPushData1, OpPushData2, OpPushData4};

use crate::layout::Spend;
use crate::{Bytes, Run, Script, Transaction, Unknowns, machine};

pub(crate) const PUSHES: [Push; 5] = [Push::Direct, Push::Data1, Push::Data2, Push::Data4, Push::Small];
pub(crate) const LONGEST_SIGNATURE_SCRIPT: i128 = 250_000;

#[derive(Clone)]
pub struct Invocation {
    pub entry: usize,
    /// The call goes through this entrypoint.
    pub taken: Term,
    pub arguments: Vec<Bytes>,
    /// An index into `PUSHES` for each argument, the tag and the script.
    pub(crate) pushes: Vec<Term>,
    run: OnceCell<Rc<Run>>,
}

impl Invocation {
    /// What its script does. The transaction has run it by the time that anyone else can ask.
    pub fn run(&self) -> &Rc<Run> {
        self.run.get().expect("a transaction runs the calls of its inputs")
    }
}

pub struct Call {
    pub program: usize,
    pub script: Script,
    pub invocations: Vec<Invocation>,
}

/// `item` as a push in the given form, or in the shortest where that cannot hold it.
fn pushed(form: Term, item: &Bytes) -> Bytes {
    let len = item.len();
    let is = |wanted: Push| form.is(PUSHES.iter().position(|push| *push == wanted).unwrap_or_default());
    let counted =
        |opcode: &[u8], digits| Bytes::join([Bytes::constant(opcode), Bytes::of_word(len, digits), item.clone()]);
    let first = item.slice(0, 1).word();
    let small = Bytes::of_word(first.is(0x81).choose(i32::from(Op1Negate), first + i32::from(Op1 - 1)), 1);
    let forms = [
        (len.gt(75) | is(Push::Data1), counted(&[OpPushData1], 1)),
        (len.gt(0xff) | is(Push::Data2), counted(&[OpPushData2], 2)),
        (len.gt(0xffff) | is(Push::Data4), counted(&[OpPushData4], 4)),
        (is(Push::Small) & len.is(1) & (first.spans(1, 16) | first.is(0x81)), small),
    ];
    forms.iter().fold(counted(&[], 1), |rest, (taken, form)| Bytes::either(*taken, form, &rest))
}

impl Call {
    /// A call through any of `entries` with any arguments. `lengths` may fix that of an argument where it is open.
    pub fn new(program: usize, script: Script, entries: &[usize], lengths: &dyn Fn(usize) -> Option<usize>) -> Self {
        let selector = Term::between(0, entries.len().max(1) as i128 - 1);
        let invocations = entries.iter().enumerate().map(|(position, &entry)| {
            let slots = &script.program.entries[entry].arguments;
            let arguments = slots.iter().enumerate().map(|(at, slot)| {
                let values = script.forced.get(&(entry, at)).into_iter().flatten().filter(|_| lengths(at).is_none());
                let forced = values
                    .map(|given| given.argument(slot))
                    .reduce(|others, value| Bytes::either(Term::flag(), &value, &others));
                forced.unwrap_or_else(|| Unknowns::Fresh.argument(slot, lengths(at)))
            });
            let pushes = (0..slots.len() + 2).map(|_| Term::between(0, PUSHES.len() as i128 - 1)).collect();
            Invocation {
                entry,
                taken: selector.is(position),
                arguments: arguments.collect(),
                pushes,
                run: OnceCell::new(),
            }
        });
        Self { program, invocations: invocations.collect(), script }
    }

    pub(crate) fn laid_out(spend: &Spend, script: Script) -> Self {
        let slots = &script.program.entries[spend.entry].arguments;
        let arguments = slots.iter().zip(&spend.arguments).map(|(slot, given)| given.argument(slot));
        let (arguments, pushes) = (arguments.collect(), vec![0.into(); slots.len() + 2]);
        let invocation = Invocation { entry: spend.entry, taken: Term::TRUE, arguments, pushes, run: OnceCell::new() };
        Self { program: spend.program, script, invocations: vec![invocation] }
    }

    /// One of several calls that have run, each with the condition under which it is the one.
    pub(crate) fn any_of<'c>(program: usize, script: Script, calls: impl Iterator<Item = (Term, &'c Self)>) -> Self {
        let each =
            calls.flat_map(|(taken, call)| call.invocations.iter().map(move |own| Invocation { taken, ..own.clone() }));
        Self { program, script, invocations: each.collect() }
    }

    fn stack(&self, invocation: &Invocation) -> Vec<Bytes> {
        let tag = &self.script.program.entries[invocation.entry].tag;
        invocation.arguments.iter().cloned().chain((!tag.is_empty()).then(|| Bytes::constant(tag))).collect()
    }

    /// All of the signature script that comes before the script's own bytes.
    pub(crate) fn head(&self) -> Bytes {
        let script = self.script.program.code.len();
        let each: Vec<_> =
            self.invocations.iter().map(|call| (call.taken, self.stack(call), call.pushes.clone())).collect();
        Bytes::deferred(Range::new(1, LONGEST_SIGNATURE_SCRIPT - script as i128), move || {
            let heads = each.into_iter().map(|(taken, stack, forms)| {
                let last = pushed(forms[forms.len() - 1], &Bytes::constant(&vec![0; script]));
                let items = stack.iter().zip(forms).map(|(item, form)| pushed(form, item));
                (taken, Bytes::join(items.chain([last.slice(0, last.len() - script)])))
            });
            heads.fold(Bytes::constant(&[0]), |rest, (taken, head)| Bytes::either(taken, &head, &rest))
        })
    }

    pub(crate) fn execute(&self, transaction: &Transaction, position: Term, state: &[Bytes]) {
        let script = self.script.with_state(state);
        for invocation in &self.invocations {
            invocation.run.get_or_init(|| machine::run(&script, self.stack(invocation), transaction, position).into());
        }
    }

    /// The script accepts, if the conditions at the operations that `waived` names are left out.
    pub fn accepts_without(&self, waived: &dyn Fn(usize) -> Term) -> Term {
        let each = self.invocations.iter().map(|call| call.taken.implies(call.run().accepts_without(waived)));
        all(each) & any(self.invocations.iter().map(|call| call.taken))
    }

    pub fn takes(&self, entry: usize) -> Term {
        any(self.invocations.iter().filter(|call| call.entry == entry).map(|call| call.taken))
    }
}
