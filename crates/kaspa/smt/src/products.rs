//! Facts about products that linear reasoning can use. A model that multiplies wrongly shows which are worth stating:
//! each product multiplied out along the model's branches, and the products of the inequalities that hold there.
//! Every fact is true of all integers, since it names what it rests on.

use dashu_int::IBig;
use dashu_int::ops::Abs;
use foldhash::{HashMap, HashSet};

use crate::arena::Node;
use crate::{Model, Term, all};

const MOST_INEQUALITIES: usize = 48;
/// A bound past this only keeps a number from overflowing.
const LARGEST_BOUND: i64 = 1 << 60;

/// The case that a model is in.
struct Case<'a> {
    model: &'a Model,
    seen: HashSet<Term>,
    /// Terms that are zero, and terms that are at least zero.
    zeros: Vec<Term>,
    naturals: Vec<Term>,
    products: Vec<[Term; 3]>,
    applications: Vec<Term>,
    solved: HashMap<Term, Term>,
}

fn atoms(term: Term) -> Vec<Term> {
    term.linear().0.into_iter().map(|part| part.0).collect()
}

fn is_product(term: &Term) -> bool {
    matches!(*term.node(), Node::Product(..))
}

/// `a` times `b` as a sum of products of their unknowns.
fn multiplied_out(a: Term, b: Term) -> Term {
    let (parts, constant) = a.linear();
    let by_atom = |atom: Term| {
        let (others, offset) = b.linear();
        others.into_iter().map(|(other, factor)| atom * other * factor).sum::<Term>() + atom * offset
    };
    parts.into_iter().map(|(atom, factor)| by_atom(atom) * factor).sum::<Term>() + b * constant
}

fn pairs(a: Term, b: Term) -> Vec<Vec<Term>> {
    atoms(a).into_iter().flat_map(|a| atoms(b).into_iter().map(move |b| Term::unique([a, b]))).collect()
}

impl Case<'_> {
    /// Takes in the comparisons that give a term its value in the model.
    fn visit(&mut self, term: Term) {
        if !self.seen.insert(term) {
            return;
        }
        let node = term.node();
        let mut children = node.children();
        match &*node {
            Node::All(parts) if !self.model.holds(term) => {
                let is_weak = |part: &&Term| !matches!(&*part.node(), Node::Not(inner) if matches!(*inner.node(), Node::IsZero(_)));
                let failing = parts.iter().filter(|part| !self.model.holds(**part));
                children =
                    failing.max_by_key(|part| (self.seen.contains(part), is_weak(part))).copied().into_iter().collect();
            }
            Node::Choice(condition, a, b) => {
                children = vec![*condition, if self.model.holds(*condition) { *a } else { *b }]
            }
            Node::AtMostZero(a) => self.naturals.push(if self.model.holds(term) { -*a } else { *a - 1 }),
            Node::IsZero(a) if self.model.holds(term) => self.zeros.push(*a),
            Node::Quotient(a, by) => {
                let rest = *a - term * by.clone();
                self.naturals.extend([rest, -rest + by.clone() - 1]);
            }
            Node::Product(a, b) => self.products.push([term, *a, *b]),
            Node::Apply(..) => self.take_in_application(term),
            _ => {}
        }
        children.extend(if is_product(&term) { Vec::new() } else { term.axioms() });
        children.into_iter().for_each(|child| self.visit(child));
    }

    /// A function has one value for equal arguments.
    fn take_in_application(&mut self, term: Term) {
        let Node::Apply(function, arguments) = &*term.node() else { return };
        let same = self.applications.iter().find_map(|other| match &*other.node() {
            Node::Apply(theirs, others) if theirs == function => {
                let alike = all(arguments.iter().zip(others).map(|(own, other)| own.is(*other)));
                self.model.holds(alike).then(|| term - *other)
            }
            _ => None,
        });
        self.zeros.extend(same);
        self.applications.push(term);
    }

    /// `term` with the model's choices made, and in the unknowns that no equation gives.
    fn plain(&self, term: Term) -> Term {
        let (parts, constant) = term.linear();
        let plain = |atom: Term| match (&*atom.node(), self.solved.get(&atom)) {
            (Node::Choice(condition, a, b), _) => self.plain(if self.model.holds(*condition) { *a } else { *b }),
            (_, Some(solved)) => self.plain(*solved),
            _ => atom,
        };
        parts.into_iter().map(|(atom, factor)| plain(atom) * factor).sum::<Term>() + constant
    }

    fn solve_equations(&mut self) {
        for zero in std::mem::take(&mut self.zeros) {
            let zero = self.plain(zero);
            let last = zero.linear().0.into_iter().rfind(|part| (&part.1).abs() == IBig::ONE);
            if let Some((atom, sign)) = last.filter(|_| !atoms(zero).iter().any(is_product)) {
                self.solved.insert(atom, atom - zero * sign);
            }
        }
    }

    /// Terms over `unknowns` that are at least zero here: the signs of `factors` and of their gaps, and the comparisons.
    fn inequalities(&self, factors: &[Term], unknowns: &[Term]) -> Vec<Term> {
        let signed = |term: Term| {
            let term = if self.model.holds(term.ge(0)) { term } else { -term };
            if self.model.holds(term.ge(1)) && factors.contains(&term) { vec![term, term - 1] } else { vec![term] }
        };
        let compared = self.naturals.iter().map(|natural| self.plain(*natural)).filter(|term| {
            atoms(*term).iter().all(|atom| unknowns.contains(atom)) && term.linear().1.abs() < IBig::from(LARGEST_BOUND)
        });
        let mut compared: Vec<Term> = Term::unique(compared);
        let is_loose = |term: &Term, others: &[Term]| {
            others.iter().any(|other| (*term - *other).known::<i128>().is_some_and(|gap| gap > 0))
        };
        let others = compared.clone();
        compared.retain(|term| !is_loose(term, &others));
        let gaps = factors.iter().enumerate().flat_map(|(at, a)| factors[..at].iter().map(move |b| *a - *b));
        let mut found: Vec<Term> = factors.iter().chain(unknowns).copied().flat_map(signed).collect();
        found.extend(compared.into_iter().chain(gaps.flat_map(signed)));
        let mut seen = HashSet::default();
        found.retain(|natural| natural.constant().is_none() && seen.insert(*natural));
        found.truncate(MOST_INEQUALITIES);
        found
    }
}

/// What is true of the products that `facts` rest on in `model`.
pub(crate) fn lemmas(facts: &[Term], model: &Model) -> Vec<Term> {
    let (seen, zeros, naturals, products, applications, solved) = Default::default();
    let mut case = Case { model, seen, zeros, naturals, products, applications, solved };
    facts.iter().for_each(|fact| case.visit(*fact));
    case.solve_equations();
    let (mut lemmas, mut factors, mut known) = (Vec::new(), Vec::new(), HashSet::default());
    for [product, a, b] in &case.products {
        let [x, y] = [a, b].map(|factor| case.plain(*factor));
        lemmas.push((a.is(x) & b.is(y)).implies(product.is(multiplied_out(x, y))));
        factors.extend([x, y]);
        known.extend(pairs(x, y));
    }
    let factors = Term::unique(factors);
    let naturals = case.inequalities(&factors, &Term::unique(factors.iter().copied().flat_map(atoms)));
    for (at, a) in naturals.iter().enumerate() {
        for b in &naturals[..=at] {
            let (old, new): (Vec<_>, Vec<_>) = pairs(*a, *b).into_iter().partition(|pair| known.contains(pair));
            if new.len() <= old.len().min(2) {
                lemmas.push((a.ge(0) & b.ge(0)).implies(multiplied_out(*a, *b).ge(0)));
            }
        }
    }
    lemmas
}
