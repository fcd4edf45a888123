//! Compiles a contract under given parameters, and maps the bytecode back to the source.

use std::collections::HashMap;
use std::ops::Range;

use kaspa_txscript::opcodes::codes::*;
use silverscript_lang::ast::{ConstantAst, ContractAst, Expr, ExprKind, Span, TypeBase, TypeRef, parse_type_ref};
use silverscript_lang::compiler::{CompileOptions, CompiledContract, compile_contract, compile_contract_ast};
use silverscript_lang::debug_info::{DebugInfo, StepKind};
use silverscript_lang::errors::CompilerError;

use super::program::split;
use super::slot::Types;
use super::survey::Require;
use super::{
    Check, Contract, Entry, Guard, Program, Role, Site, Slot, Value, contained, decode_number, explain, limits, locate,
};
use crate::error::{Error, Result};

const LARGEST_SCRIPT: usize = 100_000;

const COMPARISONS: [u8; 7] =
    [OpEqual, OpNumEqual, OpNumNotEqual, OpLessThan, OpLessThanOrEqual, OpGreaterThan, OpGreaterThanOrEqual];

fn lookup<'a>(slots: &'a [Slot], values: &'a [Value]) -> impl Fn(&str) -> Option<i64> + 'a {
    move |name| {
        slots
            .iter()
            .zip(values)
            .find(|(slot, _)| slot.name == name && slot.is_int())
            .map(|(_, value)| decode_number(value))
    }
}

fn arguments<'s>(ast: &ContractAst<'s>, slots: &[Slot], values: &[Value]) -> Vec<Expr<'s>> {
    let types = Types { ast, parameter: &lookup(slots, values) };
    let each = ast.params.iter().map(|param| {
        let own = slots.iter().zip(values).filter(|(slot, _)| slot.root() == param.name);
        types.expression(&param.type_ref, &own.map(|(_, value)| &value[..]).collect::<Vec<_>>())
    });
    each.collect()
}

impl<'s> Contract<'s> {
    /// The bytecode from the source text, by the compiler's own front door.
    pub fn compile_text(&self, slots: &[Slot], values: &[Value]) -> Option<Vec<u8>> {
        let compiled =
            compile_contract(&self.text.body, &arguments(&self.ast, slots, values), CompileOptions::default());
        compiled.ok().map(|compiled| compiled.bytecode)
    }

    /// The constructor's slots. `given` has the numbers that the user chose, which may size an array.
    pub fn parameters(&self, given: &dyn Fn(&str) -> Option<i64>) -> Result<Vec<Slot>> {
        let mut slots: Vec<Slot> = Vec::new();
        for param in &self.ast.params {
            let earlier = |name: &str| {
                given(name).or(Some(slots.iter().find(|slot| slot.name == name).map_or(4, |slot| slot.hint)))
            };
            let types = Types { ast: &self.ast, parameter: &earlier };
            let mut leaves = types
                .slots(&param.name, &param.type_ref)
                .map_err(|cause| self.text.error_at(param.span.start(), cause))?;
            let earlier_times = slots.iter().filter(|slot| slot.meaning == crate::Meaning::Time).count() as i64;
            for slot in &mut leaves {
                let field =
                    self.seeded_by(&param.name).map(|field| if slot.name == param.name { field } else { slot.leaf() });
                let field = field.map(str::to_owned);
                self.survey.describe_parameter(slot, field.as_deref(), earlier_times);
            }
            slots.extend(leaves);
        }
        Ok(slots)
    }

    /// The state field whose initial value is this parameter.
    pub fn seeded_by(&self, parameter: &str) -> Option<&str> {
        let seeds = |expr: &Expr<'_>| super::survey::alias(expr) == Some(parameter);
        self.ast.fields.iter().find(|field| seeds(&field.expr)).map(|field| &field.name[..])
    }

    fn blame(&self, error: &CompilerError, slots: &[Slot], values: &[Value]) -> Error {
        let cause = error.root().to_string();
        let fails_alike = |ast: &ContractAst<'s>| {
            self.run_compiler(ast, slots, values, false).is_err_and(|other| other.root().to_string() == cause)
        };
        // Size is no one statement's fault, and a large contract is slow to compile again.
        let locate = || (!cause.contains("past the limit")).then(|| locate::culprit(&self.ast, fails_alike)).flatten();
        explain(self.text, error, locate)
    }

    pub(super) fn run_compiler(
        &self,
        ast: &ContractAst<'s>,
        slots: &[Slot],
        values: &[Value],
        mapped: bool,
    ) -> std::result::Result<CompiledContract<'s>, CompilerError> {
        let parameter = lookup(slots, values);
        limits::check_expansion(ast, &parameter).map_err(CompilerError::Unsupported)?;
        let arguments = arguments(ast, slots, values);
        let options = CompileOptions { record_debug_infos: mapped, ..CompileOptions::default() };
        let compiled = contained(|| compile_contract_ast(&silenced(ast), &arguments, options))?;
        if compiled.bytecode.len() > LARGEST_SCRIPT {
            let cause = format!("its {} bytes are past the limit of {LARGEST_SCRIPT}", compiled.bytecode.len());
            return Err(CompilerError::Unsupported(cause));
        }
        Ok(compiled)
    }

    pub fn compile(&self, slots: &[Slot], values: &[Value]) -> Result<Program> {
        let compiled =
            self.run_compiler(&self.ast, slots, values, true).map_err(|error| self.blame(&error, slots, values))?;
        self.map(&compiled, &self.survey.requires, &lookup(slots, values)).map_err(|cause| self.text.error(cause))
    }

    /// The same as `compile`, but faster, for values that leave every operation of `like` in its place.
    pub fn recompile(&self, like: &Program, slots: &[Slot], values: &[Value]) -> Result<Program> {
        let compiled =
            self.run_compiler(&self.ast, slots, values, false).map_err(|error| self.blame(&error, slots, values))?;
        let mut program = Program { ops: split(&compiled.bytecode), ..like.clone() };
        if program.ops.len() != like.ops.len() {
            return self.compile(slots, values);
        }
        program.place_state(&compiled);
        for (new, old) in program.ops.iter_mut().zip(&like.ops) {
            (new.line, new.site) = (old.line, old.site);
        }
        Ok(program)
    }

    pub(super) fn map(
        &self,
        compiled: &CompiledContract<'_>,
        requires: &[Require],
        parameter: &dyn Fn(&str) -> Option<i64>,
    ) -> std::result::Result<Program, String> {
        let debug = compiled.debug_info.as_ref().ok_or("the compiler gave no source map")?;
        let types = Types { ast: &compiled.ast, parameter };
        let flatten = |declared: &mut dyn Iterator<Item = (&String, &TypeRef)>| {
            let slots = declared.map(|(name, type_ref)| types.slots(name, type_ref));
            let mut slots = slots.collect::<std::result::Result<Vec<_>, _>>()?.concat();
            slots.iter_mut().for_each(|slot| self.survey.describe_argument(slot));
            Ok::<_, String>(slots)
        };
        let mut program = Program {
            name: self.name().to_owned(),
            role: Role::Audited,
            code: Default::default(),
            state: 0..0,
            fields: flatten(&mut compiled.ast.fields.iter().map(|field| (&field.name, &field.type_ref)))?,
            field_data: Vec::new(),
            ops: split(&compiled.bytecode),
            entries: Vec::new(),
            checks: Vec::new(),
        };
        program.place_state(compiled);
        for function in compiled.ast.functions.iter().filter(|function| function.entrypoint) {
            let range =
                debug.functions.iter().find(|range| range.name == function.name).ok_or("an entrypoint has no code")?;
            // A macro's entrypoint goes by the name of the function that the macro stands on.
            let written = Some(function.name_span.as_str()).filter(|name| !name.is_empty()).unwrap_or(&function.name);
            let name = if program.entry(written).is_some() { function.name.trim_start_matches('_') } else { written };
            let ops = program.ops_in(range.bytecode_start..range.bytecode_end);
            program.entries.push(Entry {
                name: name.to_owned(),
                line: function.name_span.start_pos().line_col().0,
                tag: compiled.dispatch_tags[&function.name].to_vec(),
                arguments: flatten(&mut function.params.iter().map(|param| (&param.name, &param.type_ref)))?,
                ops,
            });
        }
        program.place_checks(debug, requires);
        Ok(program)
    }
}

impl Program {
    fn ops_in(&self, bytes: Range<usize>) -> Range<usize> {
        let index = |offset| self.ops.partition_point(|op| op.data.end <= offset);
        index(bytes.start)..index(bytes.end)
    }

    fn place_state(&mut self, compiled: &CompiledContract<'_>) {
        self.code = compiled.bytecode[..].into();
        self.state = compiled.state_layout.start..compiled.state_layout.start + compiled.state_layout.len;
        self.field_data = self.ops[self.ops_in(self.state.clone())].iter().map(|op| op.data.clone()).collect();
    }

    fn place_checks(&mut self, debug: &DebugInfo<'_>, requires: &[Require]) {
        let by_place: HashMap<_, _> =
            requires.iter().enumerate().map(|(index, at)| ((at.line, at.column), index)).collect();
        let steps = debug.steps.iter().filter(|step| step.kind == StepKind::Source {} && !step.is_zero_width());
        let mut steps: Vec<_> = steps.collect();
        steps.sort_by_key(|step| (step.bytecode_start, std::cmp::Reverse(step.bytecode_end)));
        for entry in 0..self.entries.len() {
            let Entry { ops, line, .. } = self.entries[entry].clone();
            self.ops[ops.clone()].iter_mut().for_each(|op| op.line = line);
            self.mark_built_in(ops.clone(), Guard::ArgumentSize);
            for step in &steps {
                let within = self.ops_in(step.bytecode_start..step.bytecode_end);
                if within.is_empty() || !ops.contains(&within.start) {
                    continue;
                }
                let place = (step.span.line as usize, step.span.col as usize);
                let generated = place == (1, 1);
                self.mark_built_in(within.clone(), if generated { Guard::Macro } else { Guard::Statement });
                self.ops[within.clone()].iter_mut().for_each(|op| op.line = if generated { line } else { place.0 });
                if let Some(&require) = by_place.get(&place) {
                    self.mark_require(entry, require, &requires[require], within);
                }
            }
        }
    }

    fn mark_built_in(&mut self, ops: Range<usize>, guard: Guard) {
        for op in self.ops[ops].iter_mut().filter(|op| matches!(op.code, OpVerify | OpEqualVerify | OpNumEqualVerify)) {
            op.site = Some(Site::BuiltIn(guard));
        }
    }

    fn mark_require(&mut self, entry: usize, require: usize, source: &Require, ops: Range<usize>) {
        let last = ops.end - 1;
        let is_lock = matches!(self.ops[last].code, OpCheckLockTimeVerify | OpCheckSequenceVerify);
        if !is_lock && self.ops[last].code != OpVerify {
            return;
        }
        let known = self.checks.iter().position(|check| check.entry == entry && check.require == require);
        let check = known.unwrap_or_else(|| {
            let neighbours =
                self.checks.iter().filter(|check| check.entry == entry && check.line == source.line).count();
            let ordinal = if neighbours == 0 { String::new() } else { format!(".{}", neighbours + 1) };
            let id = format!("{}:{}{ordinal}", self.entries[entry].name, source.line);
            self.checks.push(Check {
                id,
                entry,
                require,
                line: source.line,
                text: source.text.clone(),
                sites: vec![],
                sides: vec![],
            });
            self.checks.len() - 1
        });
        self.ops[last].site = Some(Site::Require(check));
        self.checks[check].sites.push(last);
        let comparisons: Vec<usize> = match is_lock {
            true => vec![last],
            false => ops.filter(|&op| COMPARISONS.contains(&self.ops[op].code)).collect(),
        };
        if is_lock {
            self.ops[last - 1].site = Some(Site::LockRange(check));
        }
        if comparisons.len() == source.sides.len() {
            self.checks[check].sides.extend(comparisons.into_iter().zip(source.sides.iter().cloned()));
        }
    }
}

/// The compiler prints a warning for a literal `from = 1`. A constant gives the same bytecode in silence.
fn silenced<'s>(ast: &ContractAst<'s>) -> ContractAst<'s> {
    const ONE: &str = "fathomlineOne";
    let mut ast = ast.clone();
    let bounds = ast
        .functions
        .iter_mut()
        .flat_map(|function| &mut function.attributes)
        .flat_map(|attribute| &mut attribute.args);
    bounds
        .filter(|bound| bound.name == "from" && bound.expr.kind == ExprKind::Int(1))
        .for_each(|bound| bound.expr = Expr::identifier(ONE));
    let span = Span::default();
    let type_ref = parse_type_ref("int").unwrap_or(TypeRef { base: TypeBase::Int, array_dims: Vec::new() });
    ast.constants.push(ConstantAst {
        type_ref,
        name: ONE.to_owned(),
        expr: Expr::int(1),
        span,
        type_span: span,
        name_span: span,
    });
    ast
}
