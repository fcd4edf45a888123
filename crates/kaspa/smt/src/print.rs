//! Terms as SMT-LIB.

use std::fmt::Write;
use std::rc::Rc;

use dashu_int::IBig;
use foldhash::HashSet;

use crate::Term;
use crate::arena::Node;

/// What a solver has been told of, in order, so that a part of it can be taken back.
#[derive(Default)]
pub(crate) struct Printer {
    defined: HashSet<Term>,
    terms: Vec<Term>,
    functions: Vec<Rc<str>>,
    /// Without this, a deferred truth value is an unknown.
    spells_out: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Mark(usize, usize);

fn numeral(value: &IBig) -> String {
    if *value < IBig::ZERO { format!("(- {})", -value) } else { value.to_string() }
}

pub(crate) fn name(term: Term) -> String {
    match &*term.node() {
        Node::Truth(truth) => truth.to_string(),
        Node::Int(value) => numeral(value),
        Node::Not(inner) => format!("(not {})", name(*inner)),
        _ => format!("t{}", term.0),
    }
}

fn list(operator: &str, items: impl IntoIterator<Item = String>) -> String {
    format!("({operator} {})", items.into_iter().collect::<Vec<_>>().join(" "))
}

fn sum<'a>(parts: impl Iterator<Item = (Term, IBig)> + 'a, constant: &IBig) -> String {
    let scaled = parts.map(|(term, factor)| match factor.is_one() {
        true => name(term),
        false => format!("(* {} {})", numeral(&factor), name(term)),
    });
    let mut items: Vec<String> = scaled.chain((!constant.is_zero()).then(|| numeral(constant))).collect();
    if items.len() > 1 { list("+", items) } else { items.pop().unwrap_or("0".into()) }
}

/// `difference` compared with zero, with its negative parts on the right, where a solver sees equalities of terms.
fn comparison(operator: &str, difference: Term) -> String {
    let (parts, constant) = difference.linear();
    let (left, right): (Vec<_>, Vec<_>) = parts.into_iter().partition(|part| part.1 > IBig::ZERO);
    let right = sum(right.into_iter().map(|(term, factor)| (term, -factor)), &-constant);
    format!("({operator} {} {right})", sum(left.into_iter(), &IBig::ZERO))
}

impl Printer {
    pub(crate) fn spelling_out() -> Self {
        Self { spells_out: true, ..Self::default() }
    }

    /// A product is an unknown too, so that every question is linear until `Printer::products` says more.
    fn is_unknown(&self, node: &Node) -> bool {
        matches!(node, Node::Variable(_) | Node::Apply(..) | Node::Product(..)) || self.defers(node)
    }

    fn defers(&self, node: &Node) -> bool {
        matches!(node, Node::Deferred(_)) && !self.spells_out
    }

    pub(crate) fn has_deferred(&self) -> bool {
        self.terms.iter().any(|term| self.defers(&term.node()))
    }

    fn operands(&self, node: &Node) -> Vec<Term> {
        match node {
            Node::AtMostZero(difference) | Node::IsZero(difference) => {
                difference.linear().0.into_iter().map(|part| part.0).collect()
            }
            _ if self.defers(node) => Vec::new(),
            _ => node.children(),
        }
    }

    pub(crate) fn mark(&self) -> Mark {
        Mark(self.terms.len(), self.functions.len())
    }

    pub(crate) fn rewind(&mut self, Mark(terms, functions): Mark) {
        for term in self.terms.drain(terms..) {
            self.defined.remove(&term);
        }
        self.functions.truncate(functions);
    }

    /// The terms whose values make up a model.
    pub(crate) fn unknowns(&self) -> Vec<Term> {
        self.terms.iter().copied().filter(|term| self.is_unknown(&term.node())).collect()
    }

    /// Whether something is multiplied by an unknown, or divided by more than the width of an array's element.
    pub(crate) fn is_numerical(&self) -> bool {
        self.terms.iter().any(|term| match &*term.node() {
            Node::Quotient(_, by) | Node::Remainder(_, by) => *by > IBig::from(64),
            node => matches!(node, Node::Product(..)),
        })
    }

    /// Each product with its factors.
    pub(crate) fn products(&self) -> Vec<[Term; 3]> {
        self.terms
            .iter()
            .filter_map(|term| if let Node::Product(a, b) = *term.node() { Some([*term, a, b]) } else { None })
            .collect()
    }

    /// The assertion of `fact`, with the declarations and axioms of all that is new in it.
    ///
    /// Shared terms are bound by `let`, since Z3 4.8 takes exponential time over chains of `define-fun`.
    pub(crate) fn assertion(&mut self, fact: Term) -> String {
        let (mut declarations, mut bindings, mut bound) = (String::new(), String::new(), HashSet::default());
        let (mut roots, mut facts, mut depth) = (vec![fact], vec![name(fact)], 0);
        while let Some(root) = roots.pop() {
            let mut open = vec![(root, false)];
            while let Some((term, ready)) = open.pop() {
                let node = term.node();
                let (is_unknown, is_new) = (self.is_unknown(&node), !self.defined.contains(&term));
                if bound.contains(&term) || is_unknown && !is_new {
                    continue;
                }
                if !ready {
                    open.push((term, true));
                    open.extend(self.operands(&node).into_iter().map(|child| (child, false)));
                    continue;
                }
                bound.insert(term);
                if is_unknown {
                    facts.extend(self.declare(term, &node, &mut declarations));
                } else if let Some(body) = body(&node) {
                    write!(bindings, "(let ((t{} {body}))", term.0).expect("a string takes all text");
                    depth += 1;
                }
                if is_new {
                    self.defined.insert(term);
                    self.terms.push(term);
                    facts.extend(term.axioms().into_iter().map(name));
                    roots.extend(term.axioms());
                }
            }
        }
        format!("{declarations}(assert {bindings}(and true {}){})\n", facts.join(" "), ")".repeat(depth))
    }

    /// Gives what is true of a new unknown by its nature.
    fn declare(&mut self, term: Term, node: &Node, out: &mut String) -> Vec<String> {
        let (own, mut facts) = (name(term), Vec::new());
        *out += &format!("(declare-const {own} {})\n", if term.sort().is_some() { "Int" } else { "Bool" });
        if let Node::Apply(function, arguments) = node
            && !arguments.is_empty()
        {
            if !self.functions.contains(function) {
                self.functions.push(function.clone());
                *out += &format!("(declare-fun |f {function}| ({}) Int)\n", "Int ".repeat(arguments.len()));
            }
            facts.push(format!("(= {own} {})", list(&format!("|f {function}|"), arguments.iter().copied().map(name))));
        }
        let bounds =
            term.sort().into_iter().flat_map(|range| [(">=", range.lower_bound()), ("<=", range.upper_bound())]);
        facts.extend(
            bounds.filter_map(|(operator, bound)| Some(format!("({operator} {own} {})", numeral(&bound?.into())))),
        );
        facts
    }
}

/// `None` for a term that is written out wherever it stands.
fn body(node: &Node) -> Option<String> {
    let names = || node.children().into_iter().map(name);
    Some(match node {
        Node::Truth(_) | Node::Int(_) | Node::Not(_) | Node::Variable(_) | Node::Apply(..) | Node::Product(..) => {
            return None;
        }
        Node::Sum(parts, constant) => sum(parts.iter().cloned(), constant),
        Node::Quotient(a, by) => format!("(div {} {by})", name(*a)),
        Node::Remainder(a, by) => format!("(mod {} {by})", name(*a)),
        Node::Choice(..) => list("ite", names()),
        Node::AtMostZero(difference) => comparison("<=", *difference),
        Node::IsZero(difference) => comparison("=", *difference),
        Node::All(_) => list("and", names()),
        Node::Deferred(truth) => name(*truth),
    })
}
