//! The configuration's expressions, compiled by SilverScript's own compiler in the contract's scope.

use std::collections::{BTreeSet, HashMap};

use kaspa_consensus_core::hashing::sighash::SigHashReusedValuesUnsync;
use kaspa_consensus_core::tx::PopulatedTransaction;
use kaspa_txscript::caches::Cache;
use kaspa_txscript::{EngineFlags, TxScriptEngine};
use silverscript_lang::ast::visit::{AstVisitorMut, NameKind, walk_expr_mut};
use silverscript_lang::ast::{
    ContractAst, Expr, ExprKind, FunctionAst, ParamAst, Span, Statement, parse_expression_ast, parse_statement_ast,
    parse_type_ref,
};
use silverscript_lang::compiler::compile_debug_expr;
use silverscript_lang::errors::CompilerError;

use super::survey::{Require, sides};
use super::{Contract, Program, Slot, Value, contained, decode_number, encode_number, limits, objection};
use crate::error::suggestion;

/// A byte of the expression, and what is wrong there.
pub type Mistake = (usize, String);

const OPENING: &str = "require(";

/// What one of a formula's parameters is filled with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operand {
    Argument(String),
    Before,
    After,
    Successors,
    Sibling,
    /// One of the numbers that the caller named.
    Number(usize),
}

/// A condition over one call, as a program of its own with the contract's state and a single `require`.
#[derive(Clone, Debug)]
pub struct Formula {
    pub program: Program,
    pub operands: Vec<(String, Operand)>,
}

#[derive(Default)]
struct Names {
    values: BTreeSet<String>,
    fields: BTreeSet<String>,
    functions: BTreeSet<String>,
}

impl<'s> AstVisitorMut<'s> for Names {
    fn visit_name(&mut self, name: &mut String, kind: NameKind, _: Span<'s>) {
        match kind {
            NameKind::IdentifierExpr => self.values.insert(name.clone()),
            NameKind::CallTarget => self.functions.insert(name.clone()),
            _ => false,
        };
    }

    fn visit_expr(&mut self, expr: &mut Expr<'s>) {
        if let ExprKind::FieldAccess { field, .. } = &expr.kind {
            self.fields.insert(field.clone());
        }
        walk_expr_mut(self, expr);
    }
}

fn param<'s>(name: &str, type_name: &str) -> ParamAst<'s> {
    let (span, type_ref) = (Span::default(), parse_type_ref(type_name).expect("a state type"));
    ParamAst { type_ref, name: name.to_owned(), span, type_span: span, name_span: span }
}

impl<'s> Contract<'s> {
    /// The bytes of a constant expression such as `2 kas` or `0x01`.
    pub fn constant(text: &str, slot: &Slot) -> Result<Value, Mistake> {
        limits::check_text(text)?;
        let mistake = |error: CompilerError| {
            let (offset, cause) = objection(&error);
            (offset.unwrap_or_default(), cause)
        };
        let (code, type_name) = contained(|| {
            compile_debug_expr(&parse_expression_ast(text)?, &HashMap::new(), &HashMap::new(), &HashMap::new())
        })
        .map_err(mistake)?;
        let (reused, cache) = (SigHashReusedValuesUnsync::new(), Cache::new(0));
        let engine =
            TxScriptEngine::<PopulatedTransaction<'_>, _>::from_script(&code, &reused, &cache, EngineFlags::default());
        let stacks = engine.execute_and_return_stacks().map_err(|why| (0, format!("this is not a constant: {why}")))?;
        let bytes = stacks.dstack.last().map(|top| top.to_vec()).unwrap_or_default();
        let is_number = type_name == "int" || type_name == "temporal";
        match slot.width() {
            _ if slot.is_int() && is_number => Ok(encode_number(decode_number(&bytes))),
            Some(1) if is_number || type_name == "bool" => u8::try_from(decode_number(&bytes))
                .map(|byte| vec![byte])
                .map_err(|_| (0, "this does not fit a byte".into())),
            _ if slot.is_int() => Err((0, format!("`{}` takes a number, and this is of type {type_name}", slot.name))),
            _ if is_number => Err((0, format!("`{}` takes bytes, and this is a number", slot.name))),
            Some(width) if width != bytes.len() => {
                Err((0, format!("`{}` takes {width} bytes, and this has {}", slot.name, bytes.len())))
            }
            _ => Ok(bytes),
        }
    }

    /// Compiles `condition` over a call of `entry`, or over the state alone. It may use the names in `numbers` too.
    pub fn formula(
        &self,
        entry: Option<&str>,
        condition: &str,
        numbers: &[String],
        slots: &[Slot],
        values: &[Value],
    ) -> Result<Formula, Mistake> {
        limits::check_text(condition)?;
        // The indent keeps the statement's place apart from that of every statement in the contract.
        let margin = "\n".repeat(self.text.body.lines().count() + 1);
        let source = format!("{margin}{OPENING}{condition}\n);");
        let inside = |offset: usize| offset.saturating_sub(margin.len() + OPENING.len()).min(condition.len());
        let mut statement = contained(|| parse_statement_ast(&source)).map_err(|error| {
            let (offset, cause) = objection(&error);
            (inside(offset.unwrap_or_default()), format!("this is not a SilverScript expression: {cause}"))
        })?;
        let mut names = Names::default();
        names.visit_statement(&mut statement);
        if names.functions.contains("readInputState") {
            return Err((0, "use `sibling` for the state of the other instance among the inputs".to_owned()));
        }
        let mut scope = self.scope(entry);
        scope.extend(numbers.iter().enumerate().map(|(at, name)| (param(name, "int"), Operand::Number(at))));
        let (params, operands): (Vec<_>, Vec<_>) =
            scope.iter().filter(|(param, _)| names.values.contains(&param.name)).cloned().unzip();
        let (line, column) = statement.span().start_pos().line_col();
        let require =
            Require { line, column, text: condition.to_owned(), sides: sides(&statement).unwrap_or_default() };
        let operands = params.iter().map(|param| param.name.clone()).zip(operands).collect();
        let probe = Contract { text: self.text, ast: self.probe(params, statement), survey: self.survey.clone() };
        let compiled = probe.run_compiler(&probe.ast, slots, values, true).map_err(|error| {
            let arguments = scope.iter().map(|(param, _)| &param.name[..]);
            self.unknown_name(condition, &names, arguments.collect()).unwrap_or_else(|| {
                let (offset, cause) = objection(&error);
                (inside(offset.unwrap_or_default()), format!("this does not compile: {cause}"))
            })
        })?;
        let parameter =
            |name: &str| slots.iter().position(|slot| slot.name == name).map(|at| decode_number(&values[at]));
        let program = probe.map(&compiled, &[require], &parameter).map_err(|cause| (0, cause))?;
        Ok(Formula { program, operands })
    }

    /// The first name in `condition` that nothing declares, with the nearest that is declared.
    fn unknown_name<'n>(&'n self, condition: &str, names: &Names, mut values: Vec<&'n str>) -> Option<Mistake> {
        let ast = &self.ast;
        let mut fields: Vec<&str> = ast.fields.iter().map(|field| &field.name[..]).collect();
        values.extend(
            ast.params
                .iter()
                .map(|param| &param.name[..])
                .chain(ast.constants.iter().map(|constant| &constant.name[..])),
        );
        values.extend(&fields);
        fields.extend(ast.structs.iter().flat_map(|item| &item.fields).map(|field| &field.name[..]));
        [(&names.values, values), (&names.fields, fields)].into_iter().find_map(|(used, known)| {
            let name = used.iter().find(|name| {
                !known.contains(&&name[..]) && !name.starts_with(|letter: char| letter.is_ascii_digit())
            })?;
            Some((
                condition.find(name).unwrap_or_default(),
                format!("`{name}` is not known here{}", suggestion(name, known)),
            ))
        })
    }

    /// The names that a claim about `entry` may use. The contract's own names come first.
    fn scope(&self, entry: Option<&str>) -> Vec<(ParamAst<'s>, Operand)> {
        let mut scope = Vec::new();
        for function in self.ast.functions.iter().filter(|function| Some(&function.name[..]) == entry) {
            let is_policy = !function.entrypoint
                && function
                    .attributes
                    .iter()
                    .any(|attribute| attribute.path.last().is_some_and(|last| last != "delegate"));
            for (position, param) in function.params.iter().enumerate() {
                match (is_policy && position == 0, param.type_ref.is_array()) {
                    (true, true) => {}
                    (true, false) => scope.push((param.clone(), Operand::Before)),
                    (false, _) => scope.push((param.clone(), Operand::Argument(param.name.clone()))),
                }
            }
        }
        for (name, type_name, operand) in [
            ("before", "State", Operand::Before),
            ("after", "State", Operand::After),
            ("successors", "State[]", Operand::Successors),
            ("sibling", "State", Operand::Sibling),
        ] {
            let taken = scope.iter().any(|(param, _)| param.name == name)
                || self.survey.read.contains(name) && self.ast.fields.iter().any(|field| field.name == name);
            if entry.is_some() && !self.ast.fields.is_empty() && !taken {
                scope.push((param(name, type_name), operand));
            }
        }
        scope
    }

    /// The contract's declarations and plain functions, with one entrypoint that runs `statement`.
    fn probe<'p>(&self, params: Vec<ParamAst<'p>>, statement: Statement<'p>) -> ContractAst<'p>
    where
        's: 'p,
    {
        let mut ast: ContractAst<'p> = self.ast.clone();
        ast.functions.retain(|function| !function.entrypoint && function.attributes.is_empty());
        let span = Span::default();
        ast.functions.push(FunctionAst {
            name: "claim".to_owned(),
            attributes: Vec::new(),
            params,
            entrypoint: true,
            return_types: Vec::new(),
            returns_tuple: false,
            body: vec![statement],
            return_type_spans: Vec::new(),
            span,
            name_span: span,
            body_span: span,
        });
        ast
    }
}
