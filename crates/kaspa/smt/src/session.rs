//! Questions to the solver, over facts that are stated once.

use std::cell::Cell;
use std::sync::atomic::Ordering;

use dashu_int::IBig;
use foldhash::HashSet;

use crate::print::{Mark, Printer, name};
use crate::process::Process;
use crate::{Model, Solver, Term, all, products};

/// In the solver's own count of steps, which does not depend on the machine or its load.
const USUAL_BUDGET: u64 = 2_000_000;
/// The solver spends steps on reading a question, so one that is several times this many bytes gets as many budgets.
const USUAL_SIZE: usize = 60_000;
const LARGEST_FACTOR: usize = 4;
/// The part of the budget that the first try at an easy question gets.
const FIRST_SHARE: u64 = 16;
const STEPS: &str = "(get-info :rlimit)";
/// What a question and each of its new bytes cost besides the search.
const STEPS_TO_ASK: u64 = 2_000;
const STEPS_TO_TAKE_IN: u64 = 2;
/// A solver that has hung or died on a question is likely to on those that follow from it.
const STEPS_OF_A_FAILURE: u64 = 50_000_000;
/// How often a model that multiplies wrongly is mended or ruled out.
const ROUNDS: usize = 3;
const MOST_BUDGETS_FOR_CASES: u64 = 8;

/// Why a question is undecided that only the multiplying of unknowns leaves open.
pub const NONLINEAR: &str = "it multiplies unknowns, and the solver could not decide it";
const CUT_SHORT: &str = "the run was cut short";

/// How Z3 goes about a question. Each is many times faster than the others on some of ours.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Strategy {
    /// Its older arithmetic, with cases in the order of the formula: for the many easy questions.
    Structural,
    /// The same, with cases in the order of their conflicts.
    Learning,
    /// Its newer arithmetic, for products and division.
    Numerical,
    /// The same, with nothing to take back, so that it simplifies first.
    Simplifying,
}

impl Strategy {
    /// How many ordinary steps take as long as one of its own.
    fn weight(self) -> u64 {
        if self == Self::Numerical { 10 } else { 1 }
    }

    fn start(self) -> String {
        let (arithmetic, cases) = match self {
            Self::Structural => (2, 3),
            Self::Learning => (2, 1),
            Self::Numerical | Self::Simplifying => (6, 1),
        };
        let is_automatic = self == Self::Simplifying;
        format!(
            "(reset)(set-option :smt.arith.solver {arithmetic})(set-option :smt.case_split {cases})(set-option :auto_config {is_automatic})\n"
        )
    }
}

thread_local! {
    static EFFORT: Cell<u64> = const { Cell::new(0) };
}

/// The steps that the solver has taken for this thread. Unlike time, they are the same in every run.
pub fn effort() -> u64 {
    EFFORT.get()
}

pub enum Answer {
    Sat(Model),
    Unsat,
    /// With the reason.
    Unknown(String),
}

impl Answer {
    pub fn model(self) -> Option<Model> {
        if let Self::Sat(model) = self { Some(model) } else { None }
    }

    pub fn is_sat(&self) -> bool {
        matches!(self, Self::Sat(_))
    }

    pub fn is_unsat(&self) -> bool {
        matches!(self, Self::Unsat)
    }
}

pub struct Session<'s> {
    solver: &'s Solver,
    /// The process that has been told the facts, and how it was started.
    process: Option<(Process, Strategy)>,
    /// What decided the last question that a first try did not.
    proven: Option<Strategy>,
    printer: Printer,
    /// The facts that stand, in the levels in which they are taken back, and their text for a new process.
    levels: Vec<(Mark, Vec<Term>, String)>,
    unsent: String,
    pub budget: u64,
    /// Whether to let the solver multiply unknowns, which can take long, where linear reasoning does not decide.
    pub is_patient: bool,
    /// Whether to go on, with larger budgets, where two strategies have not decided.
    pub is_thorough: bool,
}

impl<'s> Session<'s> {
    pub fn new(solver: &'s Solver) -> Self {
        let printer = Printer::default();
        let levels = vec![(printer.mark(), Vec::new(), String::new())];
        Self {
            solver,
            process: None,
            proven: None,
            printer,
            levels,
            unsent: String::new(),
            budget: USUAL_BUDGET,
            is_patient: false,
            is_thorough: true,
        }
    }

    pub fn assert(&mut self, fact: Term) {
        let text = self.printer.assertion(fact);
        self.unsent += &text;
        let (_, facts, log) = self.levels.last_mut().expect("the first level stays");
        facts.push(fact);
        *log += &text;
    }

    /// Runs `job` with one more fact, and takes back all that it asserts.
    pub fn assuming<T>(&mut self, fact: Term, job: impl FnOnce(&mut Self) -> T) -> T {
        self.levels.push((self.printer.mark(), Vec::new(), String::new()));
        self.unsent += "(push 1)\n";
        self.assert(fact);
        let result = job(self);
        self.printer.rewind(self.levels.pop().expect("it was pushed above").0);
        self.unsent += "(pop 1)\n";
        result
    }

    /// Whether `goal` can hold together with the facts.
    pub fn check(&mut self, goal: Term) -> Answer {
        if (self.solver.stop)() {
            return Answer::Unknown(CUT_SHORT.into());
        }
        if goal == Term::FALSE || self.facts().any(|fact| fact == Term::FALSE) {
            return Answer::Unsat;
        }
        self.assuming(goal, |session| session.decide().unwrap_or_else(Answer::Unknown))
    }

    /// Products start as unknowns. While a model gets one wrong, its factors are fixed to look for a right model
    /// nearby, and the tangents at that point are added to rule the wrong one out.
    fn decide(&mut self) -> Result<Answer, String> {
        if self.printer.has_deferred() {
            if self.decide_linear()?.is_unsat() {
                return Ok(Answer::Unsat);
            }
            self.spell_out();
        }
        if self.is_patient
            && !self.printer.products().is_empty()
            && self.assuming(Term::TRUE, |session| session.is_refuted(MOST_BUDGETS_FOR_CASES * session.budget))?
        {
            return Ok(Answer::Unsat);
        }
        let limit = if self.is_thorough { u64::MAX } else { effort() + self.budget / 2 };
        for round in (0..ROUNDS).take_while(|_| effort() < limit) {
            let model = match self.decide_linear()? {
                Answer::Sat(model) => model,
                other => return Ok(other),
            };
            let products = self.printer.products();
            let is_right =
                |model: &Model, [product, a, b]: &[Term; 3]| model.value(*product) == model.value(*a) * model.value(*b);
            if products.iter().all(|product| is_right(&model, product)) {
                return Ok(Answer::Sat(model));
            }
            let (mut pins, mut tangents) = (Vec::new(), Vec::new());
            for own @ [product, a, b] in &products {
                let (x, y) = (Term::from(model.value(*a)), Term::from(model.value(*b)));
                let plane = *a * y + *b * x - x * y;
                let (above, below) = (a.ge(x) & b.ge(y) | a.le(x) & b.le(y), a.ge(x) & b.le(y) | a.le(x) & b.ge(y));
                tangents.push(above.implies(product.ge(plane)) & below.implies(product.le(plane)));
                // By turns the smaller factor and the larger, and where the product is right already, either.
                let is_first = (model.int(*a).abs() <= model.int(*b).abs()) == (round % 2 == 0);
                pins.push(if is_right(&model, own) || round == 2 {
                    a.is(x) | b.is(y)
                } else if is_first {
                    a.is(x)
                } else {
                    b.is(y)
                });
            }
            self.assert(all(tangents));
            if let Answer::Sat(model) = self.assuming(all(pins), Self::decide_linear)? {
                return Ok(Answer::Sat(model));
            }
            if round == 0
                && !self.is_patient
                && self.assuming(Term::TRUE, |session| session.is_refuted(session.budget / 4))?
            {
                return Ok(Answer::Unsat);
            }
        }
        if self.is_patient { self.decide_nonlinear() } else { Ok(Answer::Unknown(NONLINEAR.into())) }
    }

    /// States the facts again, and from now on with all that is deferred in them.
    fn spell_out(&mut self) {
        self.printer = Printer::spelling_out();
        self.process.take().into_iter().for_each(|(process, _)| self.solver.give_back(process));
        for (_, facts, _) in std::mem::take(&mut self.levels) {
            self.levels.push((self.printer.mark(), Vec::new(), String::new()));
            facts.into_iter().for_each(|fact| self.assert(fact));
        }
    }

    /// Whether the facts clash with what is true of their products, which is stated for one case after another.
    fn is_refuted(&mut self, allowance: u64) -> Result<bool, String> {
        let (facts, mut stated): (Vec<Term>, _) = (self.facts().collect(), HashSet::default());
        let limit = effort() + allowance;
        while effort() < limit {
            let model = match self.decide_linear()? {
                Answer::Sat(model) => model,
                other => return Ok(other.is_unsat()),
            };
            let mut lemmas = products::lemmas(&facts, &model);
            lemmas.retain(|lemma| *lemma != Term::TRUE && stated.insert(*lemma));
            if lemmas.is_empty() {
                break;
            }
            self.assert(all(lemmas));
        }
        Ok(false)
    }

    fn decide_nonlinear(&mut self) -> Result<Answer, String> {
        let named = self
            .printer
            .products()
            .into_iter()
            .map(|[product, a, b]| (product, [a, b].map(|factor| (factor, Term::within(factor.range())))));
        let named: Vec<_> = named.collect();
        self.assert(all(named.iter().flat_map(|(_, factors)| factors.map(|(factor, name)| factor.is(name)))));
        let laws = named
            .iter()
            .map(|(product, [a, b])| format!("(assert (= {} (* {} {})))\n", name(*product), name(a.1), name(b.1)));
        let (mut process, script) = (self.solver.take()?, self.script("") + &laws.collect::<String>());
        let (answer, _) = self.ask(&mut process, Strategy::Simplifying.start() + &script, self.budget / 2)?;
        self.solver.give_back(process);
        Ok(if let Answer::Unknown(_) = answer { Answer::Unknown(NONLINEAR.into()) } else { answer })
    }

    /// Whether `goal` may hold for all that linear reasoning can tell. A model can get products and
    /// deferred truth values wrong.
    pub fn check_roughly(&mut self, goal: Term) -> Answer {
        self.assuming(goal, |session| session.decide_linear().unwrap_or_else(Answer::Unknown))
    }

    fn facts(&self) -> impl Iterator<Item = Term> + '_ {
        self.levels.iter().flat_map(|level| level.1.iter().copied())
    }

    fn script(&self, between_levels: &str) -> String {
        self.levels.iter().map(|level| &level.2[..]).collect::<Vec<_>>().join(between_levels)
    }

    fn decide_linear(&mut self) -> Result<Answer, String> {
        if (self.solver.stop)() {
            return Err(CUT_SHORT.into());
        }
        let number = self.solver.asked.fetch_add(1, Ordering::Relaxed);
        let started = std::time::Instant::now();
        let size: usize = self.levels.iter().map(|level| level.2.len()).sum();
        let budget = self.budget * (size / USUAL_SIZE).clamp(1, LARGEST_FACTOR) as u64;
        let (usual, other) = match self.printer.is_numerical() {
            true => (Strategy::Numerical, Strategy::Structural),
            false => (Strategy::Structural, Strategy::Learning),
        };
        let first = self.proven.unwrap_or(usual);
        let second = if first == other {
            Strategy::Numerical
        } else if first == usual {
            other
        } else {
            Strategy::Learning
        };
        let share = if first == Strategy::Structural { FIRST_SHARE } else { 4 };
        let mut answer = self.attempt(first, budget / share)?;
        let further = [(second, budget / 2), (Strategy::Numerical, 4 * budget), (Strategy::Simplifying, 4 * budget)];
        for (strategy, budget) in further.into_iter().take(if self.is_thorough { 3 } else { 1 }) {
            if let Answer::Unknown(_) = answer {
                answer = self.attempt(strategy, budget)?;
                let is_decided = !matches!(answer, Answer::Unknown(_)) && strategy != Strategy::Simplifying;
                self.proven = is_decided.then_some(strategy).or(self.proven);
            }
        }
        if let Some(folder) = &self.solver.copies {
            let status = match answer {
                Answer::Sat(_) => "sat",
                Answer::Unsat => "unsat",
                Answer::Unknown(_) => "unknown",
            };
            let text = format!("; {:?}\n(set-logic ALL)\n{}(check-sat)\n", started.elapsed(), self.script(""));
            std::fs::write(folder.join(format!("{number}.{status}.smt2")), text).map_err(|why| why.to_string())?;
        }
        Ok(answer)
    }

    fn attempt(&mut self, strategy: Strategy, budget: u64) -> Result<Answer, String> {
        let (unsent, is_fresh) = (std::mem::take(&mut self.unsent), strategy == Strategy::Simplifying);
        let anew = |session: &Self| strategy.start() + &session.script(if is_fresh { "" } else { "(push 1)\n" });
        let (mut process, told) = match self.process.take() {
            Some((process, own)) if own == strategy && !is_fresh => (process, unsent),
            Some((process, _)) => (process, anew(self)),
            None => (self.solver.take()?, anew(self)),
        };
        let taking_in = STEPS_TO_TAKE_IN * told.len() as u64;
        let (answer, steps) = self.ask(&mut process, told, budget / strategy.weight() + taking_in)?;
        EFFORT.set(effort() + STEPS_TO_ASK + taking_in + steps.saturating_sub(taking_in / 2) * strategy.weight());
        self.process = Some((process, strategy));
        Ok(answer)
    }

    /// The answer, and the steps that it took.
    fn ask(&self, process: &mut Process, told: String, budget: u64) -> Result<(Answer, u64), String> {
        let question = format!("{told}{STEPS}(set-option :rlimit {budget})(check-sat)(set-option :rlimit 0){STEPS}\n");
        let patience = if self.is_thorough { self.solver.patience } else { self.solver.patience / 6 };
        let text =
            process.ask(question, self.solver, patience).inspect_err(|_| EFFORT.set(effort() + STEPS_OF_A_FAILURE))?;
        let (counts, words): (Vec<&str>, Vec<&str>) = text.lines().partition(|line| line.starts_with("(:rlimit"));
        let counts =
            counts.iter().filter_map(|line| line.trim_matches(|letter: char| !letter.is_ascii_digit()).parse().ok());
        let steps = counts.reduce(|before: u64, after| after.saturating_sub(before));
        let answer = match words.join(" ").trim() {
            "unsat" => Answer::Unsat,
            "sat" => Answer::Sat(self.model(process)?),
            "unknown" => Answer::Unknown("the solver used up its budget".into()),
            other => return Err(format!("the solver answered `{}`", other.chars().take(120).collect::<String>())),
        };
        Ok((answer, steps.unwrap_or(budget)))
    }

    fn model(&self, process: &mut Process) -> Result<Model, String> {
        let unknowns = self.printer.unknowns();
        let mut values = Vec::new();
        if !unknowns.is_empty() {
            let names: Vec<String> = unknowns.iter().copied().map(name).collect();
            let text =
                process.ask(format!("(get-value ({}))\n", names.join(" ")), self.solver, self.solver.patience)?;
            let mut words = text.split(['(', ')', ' ', '\n']).filter(|word| !word.is_empty());
            for _ in &unknowns {
                values.extend(match words.nth(1) {
                    Some("true") => Some(IBig::ONE),
                    Some("false") => Some(IBig::ZERO),
                    Some("-") => words.next().and_then(|digits| digits.parse::<IBig>().ok()).map(|value| -value),
                    other => other.and_then(|digits| digits.parse().ok()),
                });
            }
        }
        let complete = values.len() == unknowns.len();
        let model: Model = unknowns.into_iter().zip(values).collect();
        match complete && self.facts().all(|fact| model.holds(fact)) {
            true => Ok(model),
            false => Err("the solver's model does not meet the question".into()),
        }
    }

    /// A model with as many of `wishes` as can be had, the earlier before the later.
    pub fn prefer(&mut self, goal: Term, wishes: &[Term]) -> Answer {
        self.assuming(goal, |session| {
            if !wishes.is_empty()
                && let whole @ Answer::Sat(_) = session.check(all(wishes.iter().copied()))
            {
                return whole;
            }
            match session.check(Term::TRUE) {
                Answer::Sat(model) => Answer::Sat(session.grant(model, wishes, true)),
                other => other,
            }
        })
    }

    /// Whether `model` shows that `wish` can hold. It says nothing of axioms that the solver has not seen.
    pub fn is_met(&self, model: &Model, wish: Term) -> bool {
        model.holds(wish)
            && wish.support().into_iter().all(|unknown| model.decides(unknown) || unknown.axioms().is_empty())
    }

    /// Asserts those of `wishes` that can hold, halving a list that cannot hold whole.
    fn grant(&mut self, model: Model, wishes: &[Term], refused: bool) -> Model {
        let whole = all(wishes.iter().copied());
        let met = self.is_met(&model, whole);
        let better = if met || refused { None } else { self.check(whole).model() };
        if met || better.is_some() {
            self.assert(whole);
            return better.unwrap_or(model);
        }
        if wishes.len() < 2 {
            return model;
        }
        let (first, second) = wishes.split_at(wishes.len() / 2);
        let model = self.grant(model, first, false);
        self.grant(model, second, false)
    }

    /// Starting from `model`, the greatest `objective` to within a part in `precision`, or exactly if that is 0.
    /// The flag says whether the solver showed that nothing beyond is possible.
    pub fn maximise(&mut self, model: Model, objective: Term, precision: i128) -> (Model, bool) {
        let named = Term::within(objective.range());
        self.assuming(named.is(objective), |session| session.bisect(model, objective, named, precision))
    }

    fn bisect(&mut self, mut model: Model, objective: Term, named: Term, precision: i128) -> (Model, bool) {
        let (mut best, mut beyond) = (model.int(objective), objective.range().most.min(1 << 100) + 1);
        let (mut certain, mut nudge, limit) = (true, true, effort() + 2 * self.budget);
        loop {
            let margin = if precision == 0 { 0 } else { best.abs() / precision };
            if beyond - best <= margin + 1 {
                return (model, certain);
            }
            if effort() > limit {
                return (model, false);
            }
            // A solver often lands on the extreme at once, so every other question tries just past the best.
            let target = match (best, beyond) {
                _ if nudge => best + margin + 1,
                (..0, 1..) => 0,
                (0.., _) if beyond / 4 > best + 1 => (best + 1).isqrt().max(1) * beyond.isqrt(),
                _ => best + (beyond - best) / 2,
            };
            let target = target.clamp(best + 1, beyond - 1);
            match self.check(named.ge(target)) {
                Answer::Sat(better) => {
                    best = better.int(objective);
                    (model, nudge) = (better, !nudge && best > target);
                }
                Answer::Unsat => (beyond, nudge) = (target, false),
                Answer::Unknown(_) if !certain => return (model, false),
                Answer::Unknown(_) => (beyond, certain, nudge) = (target, false, false),
            }
        }
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.process.take().into_iter().for_each(|(process, _)| self.solver.give_back(process));
    }
}
