//! Runs a script on unknown values. The arms of a branch are merged at its end, so no path is dropped.

mod arithmetic;
mod crypto;
mod introspect;
mod stack;

use fathomline_smt::{Term, all, any};
use kaspa_txscript::MAX_STACK_SIZE;
use kaspa_txscript::opcodes::codes::*;

use crate::{Bytes, Script, SignatureCheck, Transaction};

/// Something that must hold for the script to go on.
#[derive(Clone, Copy)]
pub struct Condition {
    pub op: usize,
    pub reached: Term,
    pub holds: Term,
}

/// Two numbers, or two words of 32 bytes, that the script compares.
#[derive(Clone, Copy)]
pub struct Comparison {
    pub op: usize,
    pub reached: Term,
    pub sides: [Term; 2],
}

/// The script finds that an output is locked by what it expected.
#[derive(Clone, Copy)]
pub struct Pin {
    pub op: usize,
    pub output: Term,
    pub holds: Term,
    /// What it expected has no bytes of open length from the caller.
    pub is_fixed: bool,
    pub is_constant: bool,
    /// What it expected is not plainly a key's script.
    pub may_be_instance: bool,
}

/// What one script does, on every path at once.
#[derive(Default)]
pub struct Run {
    pub conditions: Vec<Condition>,
    pub comparisons: Vec<Comparison>,
    pub word_comparisons: Vec<Comparison>,
    /// Each arm of each branch, by its `OpIf`, with the condition under which it runs.
    pub arms: Vec<(usize, Term)>,
    pub signatures: Vec<SignatureCheck>,
    pub pins: Vec<Pin>,
    /// The outputs whose value it reads, each with the condition under which it does.
    pub values_read: Vec<(Term, Term)>,
    /// The same of the inputs whose signature script it reads.
    pub inputs_read: Vec<(Term, Term)>,
    /// The same of the inputs that it looks at in any way.
    pub inputs_seen: Vec<(Term, Term)>,
    /// It cuts a value at a place that the caller decides.
    pub cuts_openly: bool,
    /// It compares a hash that it has computed, other than that of a locking script or a template.
    pub compares_digests: bool,
    /// It reads a signature script from its end.
    pub(crate) reads_tail: bool,
    /// The digests that it computes, with their preimages.
    pub hashes: Vec<(Term, Bytes, Bytes)>,
}

impl Run {
    pub fn accepts_without(&self, waived: &dyn Fn(usize) -> Term) -> Term {
        all(self.conditions.iter().map(|condition| any([!condition.reached, condition.holds, waived(condition.op)])))
    }

    pub fn accepts(&self) -> Term {
        self.accepts_without(&|_| Term::FALSE)
    }
}

#[derive(Clone)]
struct Item {
    bytes: Bytes,
    /// The output whose script this is.
    output: Option<Term>,
}

#[derive(Clone)]
struct Path {
    reached: Term,
    stack: Vec<Item>,
    alternate: Vec<Item>,
}

/// The script cannot go on, whatever the unknowns are.
struct Abort;

type Flow<T = ()> = Result<T, Abort>;

/// One operation on one path.
struct Step<'a> {
    op: usize,
    path: Path,
    /// The paths that it has split off.
    forks: Vec<Path>,
    run: &'a mut Run,
    transaction: &'a Transaction,
    input: Term,
}

/// A branch that has not ended.
struct Branch {
    /// The paths that reached it, and whether each is still all there is of itself.
    whole: Option<Term>,
    condition: Term,
    waiting: Vec<Path>,
}

pub fn run(script: &Script, stack: Vec<Bytes>, transaction: &Transaction, input: Term) -> Run {
    let program = &script.program;
    let stack = stack.into_iter().map(|bytes| Item { bytes, output: None }).collect();
    let (mut run, mut branches) = (Run::default(), Vec::<Branch>::new());
    let mut paths = vec![Path { reached: Term::TRUE, stack, alternate: Vec::new() }];
    let refused = |mut run: Run, op| {
        run.conditions.push(Condition { op, reached: Term::TRUE, holds: Term::FALSE });
        run
    };
    for (op, code) in program.ops.iter().map(|op| op.code).enumerate() {
        match code {
            OpLeft | OpRight | Op2Mul | Op2Div | OpLShift | OpRShift | OpVerIf | OpVerNotIf => return refused(run, op),
            OpElse => match branches.last_mut() {
                Some(branch) => {
                    std::mem::swap(&mut paths, &mut branch.waiting);
                    branch.condition = !branch.condition;
                }
                None => return refused(run, op),
            },
            OpEndIf => match branches.pop() {
                Some(branch) => paths = merge(paths, branch),
                None => return refused(run, op),
            },
            _ => {
                let mut branch = Branch { whole: None, condition: Term::TRUE, waiting: Vec::new() };
                let alone = paths.len() == 1;
                for path in std::mem::take(&mut paths) {
                    let mut step = Step { op, path, forks: Vec::new(), run: &mut run, transaction, input };
                    let flow = match code {
                        OpIf | OpNotIf => step.branch(code == OpIf, &mut branch, alone),
                        ..=OpPushData4 | Op1Negate | Op1..=Op16 => step.push(
                            script.pushes.get(&op).cloned().unwrap_or_else(|| Bytes::constant(&program.pushed(op))),
                        ),
                        _ => step.execute(code),
                    };
                    paths.extend(step.finish(flow));
                }
                branches.extend(matches!(code, OpIf | OpNotIf).then_some(branch));
            }
        }
    }
    let op = program.ops.len().saturating_sub(1);
    for Path { reached, stack, .. } in paths {
        let holds = if let [only] = &stack[..] { only.bytes.truth() } else { Term::FALSE };
        run.conditions.extend((holds != Term::TRUE).then_some(Condition { op, reached, holds }));
    }
    if branches.is_empty() { run } else { refused(run, op) }
}

/// Joins the paths whose stacks are as high as each other.
fn merge(taken: Vec<Path>, Branch { whole, condition, waiting }: Branch) -> Vec<Path> {
    let whole = whole.filter(|_| taken.len() == 1 && waiting.len() == 1);
    let mut merged = waiting;
    for path in taken {
        let alike =
            |other: &&mut Path| other.stack.len() == path.stack.len() && other.alternate.len() == path.alternate.len();
        let Some(other) = merged.iter_mut().find(alike) else {
            merged.push(path);
            continue;
        };
        // A path that has aborted is refused already, so it does no harm to count it as reaching what follows.
        let condition = if whole.is_some() { condition } else { path.reached };
        other.reached = whole.unwrap_or_else(|| path.reached | other.reached);
        let pairs = path.stack.iter().zip(&mut other.stack).chain(path.alternate.iter().zip(&mut other.alternate));
        for (one, other) in pairs {
            other.bytes = Bytes::merge(condition, &one.bytes, &other.bytes);
            other.output = one.output.zip(other.output).map(|(a, b)| condition.choose(a, b));
        }
    }
    merged
}

impl Step<'_> {
    fn finish(mut self, flow: Flow) -> Vec<Path> {
        if flow.is_err() {
            self.require(Term::FALSE);
            self.path.reached = Term::FALSE;
        }
        let paths = [self.path].into_iter().chain(self.forks).filter(|path| path.reached != Term::FALSE);
        let (fitting, overfull): (Vec<_>, Vec<_>) =
            paths.partition(|path| path.stack.len() + path.alternate.len() <= MAX_STACK_SIZE);
        self.run.conditions.extend(overfull.iter().map(|path| Condition {
            op: self.op,
            reached: path.reached,
            holds: Term::FALSE,
        }));
        fitting
    }

    fn require(&mut self, holds: Term) {
        if holds != Term::TRUE {
            self.run.conditions.push(Condition { op: self.op, reached: self.path.reached, holds });
        }
    }

    /// Like `require`, where nothing sensible follows once it fails.
    fn need(&mut self, holds: Term) -> Flow {
        if holds == Term::FALSE {
            return Err(Abort);
        }
        self.require(holds);
        Ok(())
    }

    fn compare(&mut self, sides: [Term; 2]) {
        self.run.comparisons.push(Comparison { op: self.op, reached: self.path.reached, sides });
    }

    fn branch(&mut self, when: bool, branch: &mut Branch, alone: bool) -> Flow {
        let (condition, before) = (self.pop()?.truth().iff(when.into()), self.path.reached);
        let other = Path { reached: before & !condition, ..self.path.clone() };
        self.path.reached = before & condition;
        self.run.arms.extend([(self.op, self.path.reached), (self.op, other.reached)]);
        (branch.whole, branch.condition) = (alone.then_some(before), condition);
        branch.waiting.extend((other.reached != Term::FALSE).then_some(other));
        Ok(())
    }

    /// Goes on once for each value from 0 to `most` that `term` can have, and refuses all others.
    fn each_value(&mut self, term: Term, most: usize, job: impl Fn(&mut Step<'_>, usize) -> Flow) -> Flow {
        self.need(term.spans(0, most))?;
        if let Some(value) = term.known() {
            return job(self, value);
        }
        for value in 0..=most {
            let path = Path { reached: self.path.reached & term.is(value), ..self.path.clone() };
            let mut step = Step { path, forks: Vec::new(), run: self.run, ..*self };
            let flow = job(&mut step, value);
            let ended = step.finish(flow);
            self.forks =
                merge(ended, Branch { whole: None, condition: Term::TRUE, waiting: std::mem::take(&mut self.forks) });
        }
        self.path.reached = Term::FALSE;
        Ok(())
    }

    fn execute(&mut self, code: u8) -> Flow {
        match code {
            OpNop => Ok(()),
            OpVerify => self.pop().map(|top| self.require(top.truth())),
            OpToAltStack..=OpTuck => self.shuffle(code),
            OpCat..=OpEqualVerify => self.splice(code),
            Op1Add..=OpWithin | OpNum2Bin | OpBin2Num => self.calculate(code),
            OpZkPrecompile..=OpCheckMultiSigVerify | OpChainblockSeqCommit | OpCheckSigFromStack..=OpBlake3WithKey => {
                self.cryptography(code)
            }
            OpCheckLockTimeVerify..=OpOutputAuthorizingInput => self.introspect(code),
            _ => Err(Abort),
        }
    }
}
