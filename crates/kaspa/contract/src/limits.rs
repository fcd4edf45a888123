//! Refuses, before the compiler sees it, a source that would overflow its stack or expand without end.

use std::collections::HashMap;

use silverscript_lang::ast::visit::{AstVisitorMut, walk_expr_mut, walk_statement_mut};
use silverscript_lang::ast::{ContractAst, Expr, ExprKind, Statement};

use super::slot::constant_int;

const DEEPEST_BRACKETS: usize = 32;
const MOST_OPERATORS: usize = 500;
const MOST_ELSE_ARMS: usize = 200;
/// Expression nodes after loops are unrolled and functions and constants inlined.
const LARGEST_EXPANSION: u64 = 200_000;

/// The offset and the cause, if the text nests or chains too much.
pub fn check_text(text: &str) -> Result<(), (usize, String)> {
    let (mut depth, mut operators, mut arms, mut at) = (0usize, 0, 0, 0);
    while let Some(letter) = text[at..].chars().next() {
        let rest = &text[at..];
        let until =
            |end: &str, from: usize| rest[from..].find(end).map_or(rest.len(), |found| from + found + end.len());
        let mut len = letter.len_utf8();
        match letter {
            '/' if rest.starts_with("//") => len = until("\n", 2),
            '/' if rest.starts_with("/*") => len = until("*/", 2),
            '"' => {
                let mut escaped = false;
                let mut closes = |&(_, letter): &(usize, char)| {
                    let was = std::mem::replace(&mut escaped, letter == '\\');
                    escaped &= !was;
                    letter == '\n' || (letter == '"' && !was)
                };
                len = rest.char_indices().skip(1).find(&mut closes).map_or(rest.len(), |(found, _)| found + 1);
            }
            '(' | '{' | '[' => {
                depth += 1;
                operators += usize::from(letter == '[');
            }
            ')' | '}' | ']' => depth = depth.saturating_sub(1),
            ';' => operators = 0,
            '+' | '-' | '*' | '/' | '%' | '&' | '|' | '^' | '!' | '?' | '.' | '<' | '>' | '=' => operators += 1,
            _ if letter.is_ascii_alphabetic() => {
                len = rest.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').unwrap_or(rest.len());
                match &rest[..len] {
                    "as" | "if" | "for" => operators += 1,
                    "else" => arms += 1,
                    "entry" | "function" => arms = 0,
                    _ => {}
                }
            }
            _ => {}
        }
        for (count, limit, what) in [
            (depth, DEEPEST_BRACKETS, "levels of brackets"),
            (operators, MOST_OPERATORS, "operators in one statement"),
            (arms, MOST_ELSE_ARMS, "`else` arms in one function"),
        ] {
            if count > limit {
                return Err((at, format!("this is past the limit of {limit} {what}")));
            }
        }
        at += len;
    }
    Ok(())
}

pub fn check_expansion(ast: &ContractAst<'_>, parameter: &dyn Fn(&str) -> Option<i64>) -> Result<(), String> {
    let mut meter = Meter { ast, parameter, sizes: HashMap::new(), size: 0, depth: 0 };
    let entries = ast.functions.iter().filter(|function| function.entrypoint || !function.attributes.is_empty());
    for function in entries {
        meter.inline(&function.name);
        // A covenant macro reads or checks the whole state once for each input and output that it allows.
        let bounds = function.attributes.iter().flat_map(|attribute| &attribute.args);
        let copies: i64 =
            bounds.filter_map(|bound| constant_int(&bound.expr, ast, parameter)).map(|n| n.clamp(0, 1 << 20)).sum();
        meter.size = meter.size.saturating_add(copies as u64 * 20 * ast.fields.len() as u64);
    }
    ast.fields.iter().for_each(|field| meter.inline(&field.name));
    if meter.size > LARGEST_EXPANSION {
        return Err(format!(
            "with loops unrolled and functions inlined, the contract is past the limit of {LARGEST_EXPANSION} terms"
        ));
    }
    Ok(())
}

struct Meter<'a, 's> {
    ast: &'a ContractAst<'s>,
    parameter: &'a dyn Fn(&str) -> Option<i64>,
    sizes: HashMap<String, u64>,
    size: u64,
    depth: usize,
}

impl Meter<'_, '_> {
    fn inline(&mut self, name: &str) {
        if !self.sizes.contains_key(name) {
            // A cycle counts as nothing here; the compiler refuses it.
            self.sizes.insert(name.to_owned(), 0);
            let outer = std::mem::take(&mut self.size);
            self.depth += 1;
            let ast = self.ast;
            let constant = ast.constants.iter().find(|constant| constant.name == name).map(|constant| &constant.expr);
            let field =
                || ast.fields.iter().find(|field| field.name == name && self.depth == 1).map(|field| &field.expr);
            if self.depth > 2 * DEEPEST_BRACKETS {
                self.size = u64::MAX;
            } else if let Some(function) = ast.functions.iter().find(|function| function.name == name) {
                self.visit_function(&mut function.clone());
            } else if let Some(expr) = constant.or_else(field) {
                self.visit_expr(&mut expr.clone());
            }
            self.depth -= 1;
            self.sizes.insert(name.to_owned(), std::mem::replace(&mut self.size, outer));
        }
        self.size = self.size.saturating_add(self.sizes[name]);
    }
}

impl<'s> AstVisitorMut<'s> for Meter<'_, '_> {
    fn visit_statement(&mut self, statement: &mut Statement<'s>) {
        let outer = std::mem::replace(&mut self.size, 1);
        walk_statement_mut(self, statement);
        match statement {
            Statement::For { max_iterations, .. } => {
                let rounds = constant_int(max_iterations, self.ast, self.parameter).unwrap_or(1);
                self.size = self.size.saturating_mul(rounds.max(1) as u64);
            }
            Statement::FunctionCall { name, .. } | Statement::FunctionCallAssign { name, .. } => self.inline(name),
            _ => {}
        }
        self.size = self.size.saturating_add(outer);
    }

    fn visit_expr(&mut self, expr: &mut Expr<'s>) {
        self.size = self.size.saturating_add(1);
        match &expr.kind {
            ExprKind::Array { values, .. } if values.iter().all(|value| matches!(value.kind, ExprKind::Byte(_))) => {
                return;
            }
            ExprKind::Call { name, .. } | ExprKind::Identifier(name) => self.inline(name),
            _ => {}
        }
        walk_expr_mut(self, expr);
    }
}
