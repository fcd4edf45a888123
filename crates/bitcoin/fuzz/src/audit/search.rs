//! Finds each rule's cases among those that the fuzzer's own generators make. The model only proposes them.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use fathomline_cases::{Case, ChainCase, Target};
use fathomline_consensus::transaction::{Draft, DraftInput, DraftOutput};
use fathomline_consensus::wire::MAX_SIZE;
use fathomline_consensus::{Check, Flags, Rule};
use fathomline_evidence::Grade;
use fathomline_recipes::Rng;
use fathomline_recipes::mining::Minable;

use super::evidence::{Evidence, Sample, Shown};
use super::record::{self, Record};
use crate::generators::{Generators, Recipe};
use crate::model::Node;
use crate::reach::{best_grade, home};

/// Trying a refused step again costs its whole chain, so a rule gets only so many tries.
const MOST_CHAIN_TRIES: usize = 200;

/// How many cases a target gets at least, which makes its samples small, and at most.
fn effort(target: Target) -> (usize, usize) {
    match target {
        Target::Tx | Target::Block => (500, 40_000),
        Target::Script => (3_000, 200_000),
        Target::Chain => (100, 10_000),
    }
}

pub struct Search {
    pub evidence: Vec<Evidence>,
    /// Any small accepted case, for a rule that is checked only where it fails.
    pub baselines: BTreeMap<Target, Sample>,
    live: Option<(Node, Rc<RefCell<ChainCase>>)>,
    chain_tries: Vec<usize>,
}

impl Search {
    pub fn run(
        generators: &mut Generators,
        targets: &[Target],
        seed: u64,
        mut go_on: impl FnMut(usize) -> bool,
    ) -> Self {
        let evidence = Rule::ALL.iter().map(|_| Evidence::default()).collect();
        let mut search =
            Self { evidence, baselines: BTreeMap::new(), live: None, chain_tries: vec![0; Rule::ALL.len()] };
        let (mut rng, is_for_node) = (Rng::with_seed(seed), generators.chain.support.blocks_only);
        if targets.contains(&Target::Tx) && !is_for_node {
            [MAX_SIZE, MAX_SIZE + 1].into_iter().for_each(|length| search.add(with_witness_item(length), None));
        }
        for &target in targets {
            let (least, most) = effort(target);
            // A chain reaches the rules of blocks too.
            let is_sought = |rule| match home(rule) {
                Target::Block if !targets.contains(&Target::Block) => target == Target::Chain,
                home => home == target,
            };
            // Some rules cannot be reached then, and the search would use all of its effort.
            let is_narrowed = is_for_node || generators.flag_sets.fullest() != Flags::ALL;
            let most = if is_narrowed { most / 5 } else { most };
            for made in 0..most {
                if made % 100 == 0 {
                    let open: Vec<_> = Rule::ALL.iter().filter(|rule| !search.is_settled(**rule)).collect();
                    let is_done = made >= least && !open.iter().any(|rule| is_sought(**rule));
                    if is_done || !go_on(Rule::ALL.len() - open.len()) {
                        break;
                    }
                }
                let recipe = generators.generate(target, &mut rng);
                let reaches_node = |case: &Case| {
                    case.target() == Target::Chain || Minable::of(case).is_some_and(|it| it.suits_any_block())
                };
                let case = generators.build(&recipe).filter(|case| !is_for_node || reaches_node(case));
                if let Some(case) = case {
                    search.add(case, Some(recipe));
                }
            }
        }
        search
    }

    fn is_settled(&self, rule: Rule) -> bool {
        let evidence = &self.evidence[rule as usize];
        evidence.is_complete(rule) || best_grade(rule).is_some_and(|(grade, _)| evidence.grade() <= grade)
    }

    fn add(&mut self, case: Case, recipe: Option<Recipe>) {
        match case {
            Case::Chain(chain) => self.add_steps(chain),
            _ => self.add_whole(Rc::new(case), recipe),
        }
    }

    fn add_whole(&mut self, case: Rc<Case>, recipe: Option<Recipe>) {
        if let Some(record) = record::examine(&case) {
            self.learn(&record, &Sample::Whole(case, recipe.map(Rc::new)));
        }
    }

    fn add_steps(&mut self, case: ChainCase) {
        if let Some(network) = &case.start {
            let history = ChainCase { start: case.start.clone(), steps: Vec::new() };
            self.live = Some((Node::new(network), Rc::new(RefCell::new(history))));
        }
        let Some((mut node, history)) = self.live.take() else { return };
        for step in case.steps {
            let mut record = Record::default();
            // The record holds the refusal.
            let _ = node.take(&step, &mut record);
            history.borrow_mut().steps.push(step);
            let sample = Sample::Prefix(Rc::clone(&history), history.borrow().steps.len());
            match record.broken.first() {
                None => self.learn(&record, &sample),
                Some(refusal) if self.wants_from_chain(refusal) => {
                    self.add_whole(sample.standalone(|record| record.broken.first() == Some(refusal)), None);
                }
                Some(_) => {}
            }
        }
        self.live = Some((node, history));
    }

    fn wants_from_chain(&mut self, refusal: &Check) -> bool {
        let index = refusal.rule as usize;
        let would_improve = self.evidence[index].grade() > Grade::Flip || refusal.slack() == Some(-1);
        let wanted = !self.is_settled(refusal.rule) && would_improve && self.chain_tries[index] < MOST_CHAIN_TRIES;
        self.chain_tries[index] += usize::from(wanted);
        wanted
    }

    fn learn(&mut self, record: &Record, sample: &Sample) {
        if record.broken.is_empty() {
            for &check in &record.passed {
                self.evidence[check.rule as usize].add_accepted(&Shown {
                    sample: sample.clone(),
                    check,
                    also_broken: Vec::new(),
                });
            }
            self.baselines.entry(sample.target()).or_insert_with(|| sample.clone());
        }
        let rules: BTreeSet<Rule> = record.broken.iter().map(|check| check.rule).collect();
        for &rule in &rules {
            let worst = record.broken.iter().filter(|check| check.rule == rule).min_by_key(|check| check.slack());
            let also_broken = rules.iter().copied().filter(|other| *other != rule).collect();
            let check = *worst.expect("the rule is among the broken");
            self.evidence[rule as usize].add_refused(Shown { sample: sample.clone(), check, also_broken });
        }
    }
}

/// Only a witness can hold the longest length that parses and still be valid.
fn with_witness_item(length: u64) -> Case {
    let input = DraftInput { witness: vec![vec![0; length as usize]], ..DraftInput::default() };
    Case::Tx(Draft { inputs: vec![input], outputs: vec![DraftOutput::default()], ..Draft::default() }.encode().into())
}
