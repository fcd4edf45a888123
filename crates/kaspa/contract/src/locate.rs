//! Finds the statement behind a compiler error that has no place, as its errors of names and types have none.

use silverscript_lang::ast::{ContractAst, Statement};

/// The offset of the first statement with which the contract `fails_alike`, by bisection on how much of it is kept.
pub fn culprit<'s>(ast: &ContractAst<'s>, fails_alike: impl Fn(&ContractAst<'s>) -> bool) -> Option<usize> {
    let mut starts = Vec::new();
    before(ast, 0, &mut starts);
    starts.sort_unstable();
    let fails_before = |end| fails_alike(&before(ast, end, &mut Vec::new()));
    // An error that needs no statement lies in a declaration.
    if fails_before(0) {
        return None;
    }
    starts.get(starts.partition_point(|&start| !fails_before(start + 1))).copied()
}

/// The contract without the statements that start at `end` or later, whose offsets go to `removed`.
fn before<'s>(ast: &ContractAst<'s>, end: usize, removed: &mut Vec<usize>) -> ContractAst<'s> {
    let mut ast = ast.clone();
    ast.functions.iter_mut().for_each(|function| cut(&mut function.body, end, removed));
    ast
}

fn cut(body: &mut Vec<Statement<'_>>, end: usize, removed: &mut Vec<usize>) {
    body.retain_mut(|statement| {
        let start = statement.span().start();
        removed.extend((start >= end).then_some(start));
        match statement {
            Statement::Block { body, .. } | Statement::For { body, .. } => cut(body, end, removed),
            Statement::If { then_branch, else_branch, .. } => {
                [then_branch].into_iter().chain(else_branch).for_each(|branch| cut(branch, end, removed));
            }
            // A missing `return` would be refused before the statements above it are looked at.
            Statement::Return { exprs, .. } if start >= end => {
                exprs.clear();
                return true;
            }
            _ => {}
        }
        start < end
    });
}
