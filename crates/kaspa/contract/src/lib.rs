//! From SilverScript source to bytecode whose checks are known by name. Only this crate knows the compiler.

#![allow(non_upper_case_globals, reason = "opcodes are matched by the engine's own names")]
#![expect(clippy::result_large_err, reason = "the error type is the compiler's")]

mod compile;
mod error;
mod expression;
mod holes;
mod limits;
mod links;
mod locate;
mod meaning;
mod older;
mod program;
mod slot;
mod stand_in;
mod survey;

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Once;

use silverscript_lang::ast::{ContractAst, parse_contract_ast};
use silverscript_lang::errors::CompilerError;

pub use error::{Error, Result, Text, suggestion};
pub use expression::{Formula, Mistake, Operand};
pub use holes::Hole;
pub use links::Literal;
pub use meaning::{DAY, KAS, MILLIS_PER_DAA, Meaning, OWN_TEMPLATE, PRESENT_DAA, PRESENT_TIME, TemplatePart};
pub use program::{Check, Entry, Guard, Op, Program, Role, Site, push_prefix, split};
pub use slot::{Count, Element, Slot, Value, decode_number, encode_number};

/// A parsed contract, before any parameter has a value.
#[derive(Clone)]
pub struct Contract<'s> {
    pub text: &'s Text,
    ast: ContractAst<'s>,
    survey: survey::Survey,
}

impl<'s> Contract<'s> {
    pub fn parse(text: &'s Text) -> Result<Self> {
        if text.body.trim().is_empty() {
            return Err(text.error("the file is empty"));
        }
        limits::check_text(&text.body).map_err(|(offset, cause)| text.error_at(offset, cause))?;
        let ast = contained(|| parse_contract_ast(&text.body)).map_err(|error| explain(text, &error, || None))?;
        limits::check_expansion(&ast, &|_| Some(1)).map_err(|cause| text.error(cause))?;
        let survey = survey::Survey::of(&ast);
        Ok(Self { text, ast, survey })
    }

    pub fn name(&self) -> &str {
        &self.ast.name
    }

    /// Each constructor parameter's name and type, as written.
    pub fn signature(&self) -> Vec<(&str, String)> {
        self.ast.params.iter().map(|param| (&param.name[..], param.type_ref.type_name())).collect()
    }

    /// The parameters that nothing reads, with their lines.
    pub fn unread_parameters(&self) -> Vec<(&str, usize)> {
        let unread = self.ast.params.iter().filter(|param| !self.survey.read.contains(&param.name));
        unread.map(|param| (&param.name[..], param.span.start_pos().line_col().0)).collect()
    }

    /// The fields that calls set and nothing reads, each with its line, and with its first value if the code reads that.
    pub fn unread_fields(&self) -> Vec<(&str, usize, Option<&str>)> {
        let unread = self.ast.fields.iter().filter(|field| self.rewrites(&field.name) && !self.mentions(&field.name));
        let seed = |field: &'_ silverscript_lang::ast::ContractFieldAst<'_>| {
            self.ast
                .params
                .iter()
                .map(|param| &param.name[..])
                .find(|name| survey::alias(&field.expr) == Some(name) && self.reads_in_code(name))
        };
        unread.map(|field| (&field.name[..], field.span.start_pos().line_col().0, seed(field))).collect()
    }

    /// The unit of a comparison, from the source text of its sides.
    pub fn unit_of(&self, sides: &[String; 2]) -> &'static str {
        let any = |test: &dyn Fn(&str) -> bool| sides.iter().any(|side| test(side));
        let measured_in = |unit: Meaning| {
            any(&|side| {
                let mut names = side.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
                !side.contains(['*', '/', '%', '(']) && names.any(|name| self.survey.unit(name) == unit)
            })
        };
        match () {
            () if any(&|side| side == "tx.time") => "ms",
            () if any(&|side| side.contains("].value")) || measured_in(Meaning::Amount) => "sompi",
            () if any(&|side| side == "tx.daa" || side == "this.ageDaa") || measured_in(Meaning::Time) => "DAA",
            () => "",
        }
    }

    /// The lines of the `require`s that no entrypoint reaches.
    pub fn dead_requires(&self, program: &Program) -> Vec<usize> {
        let dead = |(index, _): &(usize, _)| program.checks.iter().all(|check| check.require != *index);
        self.survey.requires.iter().enumerate().filter(dead).map(|(_, require)| require.line).collect()
    }
}

thread_local! {
    static CONTAINED: Cell<bool> = const { Cell::new(false) };
}

/// Runs the compiler, which panics on some input, and turns a panic into a silent error.
fn contained<T>(job: impl FnOnce() -> std::result::Result<T, CompilerError>) -> std::result::Result<T, CompilerError> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let loud = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if !CONTAINED.get() {
                loud(panic);
            }
        }));
    });
    CONTAINED.set(true);
    let outcome = catch_unwind(AssertUnwindSafe(job));
    CONTAINED.set(false);
    outcome.unwrap_or_else(|panic| {
        let said = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(CompilerError::Unsupported(format!("the compiler failed: {}", said.unwrap_or("it gave no reason"))))
    })
}

/// What the compiler objects to, and at which byte.
fn objection(error: &CompilerError) -> (Option<usize>, String) {
    match error.root() {
        CompilerError::Parse(parse) => {
            let help = parse.help().map(|help| format!(": {help}")).unwrap_or_default();
            (Some(parse.span().start), format!("{}{help}", parse.primary_message()))
        }
        CompilerError::Unsupported(cause) => (error.span().map(|span| span.start), cause.clone()),
        root => (error.span().map(|span| span.start), root.to_string()),
    }
}

fn explain(text: &Text, error: &CompilerError, locate: impl FnOnce() -> Option<usize>) -> Error {
    let (offset, cause) = objection(error);
    let cause = format!("the contract does not compile: {cause}");
    let mut error =
        match offset.filter(|&offset| offset > 0 || matches!(error.root(), CompilerError::Parse(_))).or_else(locate) {
            Some(offset) => text.error_at(offset, cause),
            None => text.error(cause),
        };
    for edit in older::edits(&text.body, &error.0) {
        error.0 += &format!("\n   = {edit}");
    }
    error
}
