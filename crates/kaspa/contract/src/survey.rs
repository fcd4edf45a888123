//! What the source text says about its names, its `require`s and its functions.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use silverscript_lang::ast::visit::{AstVisitorMut, NameKind, walk_expr_mut, walk_statement_mut};
use silverscript_lang::ast::{
    ArrayDim, BinaryOp, ContractAst, Expr, ExprKind, IndexedIntrospectionKind as Field, IntrospectionKind,
    STATE_TYPE_NAME, Span, Statement, TypeBase, TypeRef,
};

use super::slot::constant_int;
use super::{OWN_TEMPLATE, TemplatePart};

/// Names that no contract can have, for the quantities that others are measured against.
pub const SOMPI: &str = "#sompi";
pub const DAA: &str = "#daa";
pub const AGE: &str = "#age";
pub const POSITION: &str = "#position";
const ACTIVE_INPUT: &str = "#self";

/// Sets of names, joined one pair at a time.
#[derive(Clone, Default)]
pub struct Classes(HashMap<String, String>);

impl Classes {
    fn root<'a>(&'a self, name: &'a str) -> &'a str {
        std::iter::successors(Some(name), |name| self.0.get(*name).map(String::as_str)).last().unwrap_or(name)
    }

    fn join(&mut self, a: &str, b: &str) {
        let (a, b) = (self.root(a).to_owned(), self.root(b).to_owned());
        if a != b {
            self.0.insert(a, b);
        }
    }

    pub fn together(&self, a: &str, b: &str) -> bool {
        self.root(a) == self.root(b)
    }
}

#[derive(Clone)]
pub struct Require {
    pub line: usize,
    pub column: usize,
    pub text: String,
    /// The two sides of each comparison, in the order in which they run.
    pub sides: Vec<[String; 2]>,
}

#[derive(Clone, Default)]
pub struct Survey {
    pub requires: Vec<Require>,
    /// Names that hold the same value.
    pub aliases: Classes,
    /// Names that are added to or compared with each other.
    pub units: Classes,
    pub read: BTreeSet<String>,
    pub read_in_code: BTreeSet<String>,
    /// Names that size a loop, an array or a macro, and so shape the bytecode.
    pub structural: BTreeSet<String>,
    pub loop_starts: BTreeSet<String>,
    /// Each name that is multiplied, with the product as a name of its own.
    pub factors: Vec<(String, String)>,
    pub divisors: BTreeSet<String>,
    /// Names in a product that is divided by a constant, with that constant.
    pub rates: BTreeMap<String, i64>,
    /// Names on the left and on the right of `+`, and the same of `-`.
    pub added_to: BTreeSet<String>,
    pub addends: BTreeSet<String>,
    pub lessened: BTreeSet<String>,
    pub subtracted: BTreeSet<String>,
    /// Names that are taken from what is already a difference, as a fee is from a remainder.
    pub subtracted_last: BTreeSet<String>,
    /// Names on the small side and on the large side of an inequality.
    pub floors: BTreeSet<String>,
    pub ceilings: BTreeSet<String>,
    /// Names that say how old a coin must be.
    pub ages: BTreeSet<String>,
    /// Fields that are given something other than their old value.
    pub rewritten: BTreeSet<String>,
    /// Names that are tested against a small literal, like the members of an enumeration.
    pub enumerated: BTreeSet<String>,
    /// A name, the part of a template that it holds, and the struct that lays out that template's state.
    pub templates: Vec<(String, TemplatePart, String)>,
    /// The structs by which inputs are read, each with the name of the input's position.
    pub reads: Vec<(String, Option<String>)>,
    /// The structs that are written to outputs.
    pub writes: Vec<String>,
    /// Names that are used as a covenant id, each with the name of a position that holds a coin under it.
    pub ids: Vec<(String, Option<String>)>,
    /// Names that signatures are checked against.
    pub signers: BTreeSet<String>,
}

/// The name whose value `expr` passes on.
pub fn alias<'a>(expr: &'a Expr<'_>) -> Option<&'a str> {
    match &expr.kind {
        ExprKind::Identifier(name) | ExprKind::FieldAccess { field: name, .. } => Some(name),
        ExprKind::ArrayIndex { source, .. } => alias(source),
        ExprKind::Introspection(IntrospectionKind::ActiveInputIndex) => Some(ACTIVE_INPUT),
        ExprKind::Call { name, args, .. } if args.len() == 1 && is_cast(name) => alias(&args[0]),
        _ => None,
    }
}

/// A name for a position: its variable, or else its text.
fn position(expr: &Expr<'_>) -> String {
    alias(expr).map_or_else(|| one_line(expr.span.as_str()), str::to_owned)
}

fn is_cast(name: &str) -> bool {
    name.starts_with("byte[") || ["int", "temporal", "pubkey"].contains(&name)
}

/// The names that share the unit of `expr`.
fn summands<'a>(expr: &'a Expr<'_>) -> Vec<&'a str> {
    match &expr.kind {
        ExprKind::Binary { op: BinaryOp::Add | BinaryOp::Sub, left, right } => {
            [summands(left), summands(right)].concat()
        }
        ExprKind::Binary { op: BinaryOp::Mul, .. } => vec![expr.span.as_str()],
        ExprKind::Ternary { then_expr, else_expr, .. } => [summands(then_expr), summands(else_expr)].concat(),
        ExprKind::IndexedIntrospection { kind: Field::InputValue | Field::OutputValue, .. } => vec![SOMPI],
        ExprKind::Introspection(IntrospectionKind::TxInputsLength | IntrospectionKind::TxOutputsLength) => {
            vec![POSITION]
        }
        ExprKind::Call { name, .. } if name == "OpTxLockTime" || name == "OpTxInputDaaScore" => vec![DAA],
        ExprKind::Call { name, .. } if !is_cast(name) => vec![name],
        _ => alias(expr).map(|name| if name == ACTIVE_INPUT { POSITION } else { name }).into_iter().collect(),
    }
}

fn names_in(expr: &Expr<'_>) -> BTreeSet<String> {
    struct Names(BTreeSet<String>);
    impl<'s> AstVisitorMut<'s> for Names {
        fn visit_name(&mut self, name: &mut String, _: NameKind, _: Span<'s>) {
            self.0.insert(name.clone());
        }
    }
    let mut names = Names(BTreeSet::new());
    names.visit_expr(&mut expr.clone());
    names.0
}

pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn is_comparison(op: BinaryOp) -> bool {
    matches!(op, BinaryOp::Eq | BinaryOp::Ne | BinaryOp::Lt | BinaryOp::Le | BinaryOp::Gt | BinaryOp::Ge)
}

/// The two sides of each comparison in a `require`, in the order in which they run.
pub fn sides(statement: &Statement<'_>) -> Option<Vec<[String; 2]>> {
    struct Sides(Vec<[String; 2]>);
    impl<'s> AstVisitorMut<'s> for Sides {
        fn visit_expr(&mut self, expr: &mut Expr<'s>) {
            walk_expr_mut(self, expr);
            if let ExprKind::Binary { op, left, right } = &expr.kind
                && is_comparison(*op)
            {
                self.0.push([left, right].map(|side| one_line(side.span.as_str())));
            }
        }
    }
    match statement {
        Statement::Require { expr, .. } => {
            let mut sides = Sides(Vec::new());
            sides.visit_expr(&mut expr.clone());
            Some(sides.0)
        }
        Statement::RequireAgeDaa { expr, target_span, .. }
        | Statement::RequireTxDaa { expr, target_span, .. }
        | Statement::RequireTxTime { expr, target_span, .. } => {
            Some(vec![[target_span.as_str().to_owned(), one_line(expr.span.as_str())]])
        }
        _ => None,
    }
}

impl Survey {
    pub fn of(ast: &ContractAst<'_>) -> Self {
        let mut surveyor = Surveyor {
            ast,
            survey: Self::default(),
            function: String::new(),
            structs: HashMap::new(),
            equals: Vec::new(),
        };
        for field in &ast.fields {
            surveyor.flow(&field.name, &field.expr);
            // Any other initial value is folded by the compiler.
            if alias(&field.expr).is_none() {
                surveyor.survey.read.extend(names_in(&field.expr));
            }
        }
        let mut walked = ast.clone();
        walked.constants.iter_mut().for_each(|constant| {
            surveyor.flow(&constant.name, &constant.expr);
            surveyor.visit_constant(constant);
        });
        walked.structs.iter_mut().for_each(|item| surveyor.visit_struct(item));
        walked.params.iter_mut().for_each(|param| surveyor.visit_param(param));
        walked.fields.iter_mut().for_each(|field| surveyor.visit_contract_field(field));
        for function in &mut walked.functions {
            surveyor.function.clone_from(&function.name);
            for bound in function.attributes.iter().flat_map(|attribute| &attribute.args) {
                surveyor.survey.structural.extend(names_in(&bound.expr));
            }
            function.params.iter().for_each(|param| surveyor.declare(&param.name, &param.type_ref));
            surveyor.visit_function(function);
        }
        let mut survey = surveyor.survey;
        for (name, other) in surveyor.equals {
            let held = survey
                .templates
                .iter()
                .find(|held| held.1 == TemplatePart::Hash && survey.aliases.together(&held.0, &name))
                .cloned();
            survey.templates.extend(held.map(|(_, part, layout)| (other, part, layout)));
        }
        for constant in ast.constants.iter().rev() {
            if survey.structural.contains(&constant.name) {
                survey.structural.extend(names_in(&constant.expr));
            }
        }
        survey.read.extend(survey.structural.iter().cloned());
        survey
    }
}

struct Surveyor<'a, 's> {
    ast: &'a ContractAst<'s>,
    survey: Survey,
    function: String,
    /// The struct type of each variable that has one.
    structs: HashMap<String, String>,
    /// The names that are compared for equality.
    equals: Vec<(String, String)>,
}

impl Surveyor<'_, '_> {
    fn declare(&mut self, name: &str, type_ref: &TypeRef) {
        if let TypeBase::Custom(item) = &type_ref.base {
            self.structs.insert(name.to_owned(), item.clone());
        }
    }

    fn relate(&mut self, names: &[&str]) {
        names.windows(2).for_each(|pair| self.survey.units.join(pair[0], pair[1]));
    }

    fn flow(&mut self, name: &str, expr: &Expr<'_>) {
        if let Some(source) = alias(expr) {
            self.survey.aliases.join(name, source);
        } else if let ExprKind::Ternary { then_expr, else_expr, .. } = &expr.kind {
            [then_expr, else_expr].into_iter().for_each(|arm| self.flow(name, arm));
        } else if matches!(&expr.kind, ExprKind::Call { name, .. } if name.starts_with("OpCov")) {
            self.survey.aliases.join(name, &position(expr));
        }
        self.relate(&[vec![name], summands(expr)].concat());
    }

    fn write(&mut self, field: &str, expr: &Expr<'_>) {
        if alias(expr) != Some(field) {
            self.survey.rewritten.insert(field.to_owned());
        }
    }

    /// The struct that `expr` is a value of.
    fn layout_of(&self, expr: &Expr<'_>) -> Option<String> {
        match &expr.kind {
            ExprKind::StructLiteral { name, .. } => Some(name.clone()),
            _ => alias(expr).and_then(|name| self.structs.get(name)).cloned(),
        }
    }

    fn template(&mut self, layout: &str, args: &[Expr<'_>], parts: [TemplatePart; 3]) -> String {
        let own: Vec<&TypeRef> = self.ast.fields.iter().map(|field| &field.type_ref).collect();
        let named = self.ast.structs.iter().find(|item| item.name == layout);
        let same = named.is_some_and(|item| {
            item.fields.iter().map(|field| &field.type_ref).eq(own)
                && item.fields.iter().zip(&self.ast.fields).all(|(a, b)| a.name == b.name)
        });
        let layout = if same || layout == STATE_TYPE_NAME { OWN_TEMPLATE } else { layout };
        for (expr, part) in args.iter().rev().zip(parts.into_iter().rev()) {
            let literal = constant_int(expr, self.ast, &|_| None).map(|number| number.to_string());
            let holder = match (&expr.kind, part) {
                (ExprKind::UnarySuffix { source, .. }, TemplatePart::PrefixLen) => {
                    alias(source).zip(Some(TemplatePart::Prefix))
                }
                (ExprKind::UnarySuffix { source, .. }, TemplatePart::SuffixLen) => {
                    alias(source).zip(Some(TemplatePart::Suffix))
                }
                _ => literal.as_deref().or(alias(expr)).zip(Some(part)),
            };
            self.survey.templates.extend(holder.map(|(name, part)| (name.to_owned(), part, layout.to_owned())));
        }
        layout.to_owned()
    }

    fn call(&mut self, name: &str, args: &[Expr<'_>], result: Option<&str>) {
        use TemplatePart::{Hash, Prefix, PrefixLen, Suffix, SuffixLen};
        let written = args.get(1).and_then(|state| self.layout_of(state));
        match (name, result, written) {
            ("readInputStateWithTemplate", Some(layout), _) => {
                let layout = self.template(layout, args, [PrefixLen, SuffixLen, Hash]);
                self.survey.reads.push((layout, args.first().map(position)));
            }
            ("validateOutputStateWithInputTemplate", _, Some(layout)) if args.len() == 6 => {
                let layout = self.template(&layout, args, [PrefixLen, SuffixLen, Hash]);
                self.survey.reads.push((layout, Some(position(&args[2]))));
            }
            ("validateOutputStateWithTemplate", _, Some(layout)) => {
                let layout = self.template(&layout, args, [Prefix, Suffix, Hash]);
                self.survey.writes.push(layout);
            }
            _ if name.starts_with("checkSig") || name.starts_with("checkMsgSig") => {
                self.survey.signers.extend(args.last().and_then(alias).map(str::to_owned));
            }
            _ => {}
        }
        let ast = self.ast;
        let params =
            ast.functions.iter().filter(|function| function.name == name).flat_map(|function| &function.params);
        params.zip(args).for_each(|(param, arg)| self.flow(&param.name, arg));
    }

    fn arithmetic(&mut self, expr: &Expr<'_>, op: BinaryOp, left: &Expr<'_>, right: &Expr<'_>) {
        let name = |side| alias(side).map(str::to_owned);
        let survey = &mut self.survey;
        match op {
            BinaryOp::Mul => {
                let product = expr.span.as_str();
                survey
                    .factors
                    .extend([left, right].into_iter().filter_map(name).map(|name| (name, product.to_owned())));
            }
            BinaryOp::Div | BinaryOp::Mod => {
                survey.divisors.extend(name(right));
                if let (ExprKind::Binary { op: BinaryOp::Mul, left, right: factor }, Some(whole)) =
                    (&left.kind, constant_int(right, self.ast, &|_| None))
                {
                    survey.rates.extend([&**left, factor].into_iter().filter_map(name).map(|name| (name, whole)));
                }
            }
            BinaryOp::Add => {
                survey.added_to.extend(name(left));
                survey.addends.extend(name(right));
            }
            BinaryOp::Sub => {
                survey.lessened.extend(name(left));
                survey.subtracted.extend(name(right));
                let chained = matches!(left.kind, ExprKind::Binary { op: BinaryOp::Sub, .. });
                survey.subtracted_last.extend(name(right).filter(|_| chained));
            }
            BinaryOp::Lt | BinaryOp::Le | BinaryOp::Gt | BinaryOp::Ge => {
                let (small, large) =
                    if matches!(op, BinaryOp::Lt | BinaryOp::Le) { (left, right) } else { (right, left) };
                survey.floors.extend(name(small));
                survey.ceilings.extend(name(large));
            }
            _ => {}
        }
    }

    /// Takes in that `side` is compared with `other`.
    fn equality(&mut self, op: BinaryOp, side: &Expr<'_>, other: &Expr<'_>) {
        let Some(name) = alias(side) else { return };
        self.equals
            .extend(alias(other).filter(|_| op == BinaryOp::Eq).map(|other| (name.to_owned(), other.to_owned())));
        match &other.kind {
            _ if constant_int(other, self.ast, &|_| None).is_some_and(|number| number.abs() < 16) => {
                self.survey.enumerated.insert(name.to_owned());
            }
            ExprKind::Call { name: function, args, .. } if function.ends_with("putCovenantId") => {
                let place = args
                    .first()
                    .filter(|index| alias(index).is_none_or(|name| !self.survey.aliases.together(name, ACTIVE_INPUT)));
                self.survey.ids.extend(place.map(|index| (name.to_owned(), Some(position(index)))));
            }
            _ => {}
        }
        if op == BinaryOp::Eq && matches!(side.kind, ExprKind::FieldAccess { .. }) {
            self.write(name, other);
        }
    }

    fn receive(&mut self, expr: &Expr<'_>, layout: &str) {
        if let ExprKind::Call { name, args, .. } = &expr.kind {
            self.call(name, args, Some(layout));
        }
    }
}

impl<'s> AstVisitorMut<'s> for Surveyor<'_, '_> {
    fn visit_name(&mut self, name: &mut String, kind: NameKind, _: Span<'s>) {
        if matches!(kind, NameKind::IdentifierExpr | NameKind::CallTarget) {
            self.survey.read.insert(name.clone());
            self.survey.read_in_code.extend((!self.function.is_empty()).then(|| name.clone()));
        }
    }

    fn visit_type(&mut self, type_ref: &TypeRef, _: Span<'s>) {
        for dimension in &type_ref.array_dims {
            if let ArrayDim::Constant(name) = dimension {
                self.survey.structural.insert(name.clone());
            }
        }
    }

    fn visit_statement(&mut self, statement: &mut Statement<'s>) {
        if let Some(sides) = sides(statement) {
            let (line, column) = statement.span().start_pos().line_col();
            self.survey.requires.push(Require { line, column, text: one_line(statement.span().as_str()), sides });
        }
        match &*statement {
            Statement::VariableDefinition { type_ref, name, expr, .. } => {
                self.declare(name, type_ref);
                expr.iter().for_each(|expr| self.flow(name, expr));
                if let (TypeBase::Custom(layout), Some(expr)) = (&type_ref.base, expr) {
                    self.receive(expr, layout);
                }
            }
            Statement::Assign { name, expr, .. } => self.flow(name, expr),
            Statement::FunctionCall { name, args, .. } | Statement::FunctionCallAssign { name, args, .. } => {
                self.call(name, args, None);
            }
            Statement::StateFunctionCallAssign { target_struct, bindings, name, args, .. } => {
                bindings.iter().for_each(|binding| self.flow(&binding.name, &Expr::identifier(&binding.field_name)));
                self.call(name, args, Some(target_struct));
            }
            Statement::StructDestructure { struct_name, bindings, expr, .. } => {
                bindings.iter().for_each(|binding| self.flow(&binding.name, &Expr::identifier(&binding.field_name)));
                self.receive(expr, struct_name);
            }
            Statement::Return { exprs, .. } if exprs.len() == 1 => {
                let function = self.function.clone();
                self.relate(&[vec![&function[..]], summands(&exprs[0])].concat());
            }
            Statement::RequireTxDaa { expr, .. } => self.relate(&[vec![DAA], summands(expr)].concat()),
            Statement::RequireAgeDaa { expr, .. } => {
                self.relate(&[vec![AGE], summands(expr)].concat());
                self.survey.ages.extend(summands(expr).into_iter().map(str::to_owned));
            }
            Statement::For { start, max_iterations, .. } => {
                self.survey.structural.extend(names_in(max_iterations));
                self.survey.loop_starts.extend(names_in(start));
            }
            _ => {}
        }
        walk_statement_mut(self, statement);
    }

    fn visit_expr(&mut self, expr: &mut Expr<'s>) {
        match &expr.kind {
            ExprKind::Binary { op, left, right } => {
                self.arithmetic(expr, *op, left, right);
                if is_comparison(*op) || matches!(op, BinaryOp::Add | BinaryOp::Sub) {
                    self.relate(&[summands(left), summands(right)].concat());
                }
                if matches!(op, BinaryOp::Eq | BinaryOp::Ne) {
                    self.equality(*op, left, right);
                    self.equality(*op, right, left);
                }
            }
            ExprKind::StructLiteral { fields, .. } => {
                for field in fields {
                    self.relate(&[vec![&field.name[..]], summands(&field.expr)].concat());
                    self.write(&field.name, &field.expr);
                }
            }
            ExprKind::FieldAccess { field, .. } => {
                self.visit_name(&mut field.clone(), NameKind::IdentifierExpr, expr.span)
            }
            ExprKind::Call { name, args, .. } => {
                if let Some(id) = args.first().and_then(alias).filter(|_| name.starts_with("OpCov")) {
                    self.survey.ids.push((id.to_owned(), name.ends_with("Idx").then(|| position(expr))));
                }
                self.call(name, args, None);
            }
            ExprKind::IndexedIntrospection { index, .. } => self.relate(&[vec![POSITION], summands(index)].concat()),
            _ => {}
        }
        walk_expr_mut(self, expr);
    }
}
