//! Parameters, arguments and state fields as the stack holds them: one slot for each leaf of a struct.

use kaspa_txscript::{deserialize_i64, serialize_i64};
use silverscript_lang::ast::{
    ArrayDim, BinaryOp, ContractAst, Expr, ExprKind, STATE_TYPE_NAME, TypeBase, TypeRef, UnaryOp,
};
use silverscript_lang::compiler::struct_object;

use super::Meaning;

/// A slot's bytes. Numbers always take eight.
pub type Value = Vec<u8>;

const LARGEST_SLOT: usize = 65_535;
const DEEPEST_TYPE: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Int,
    Temporal,
    Bool,
    Key,
    Bytes(usize),
}

impl Element {
    pub fn width(self) -> usize {
        match self {
            Self::Int | Self::Temporal => 8,
            Self::Bool => 1,
            Self::Key => 32,
            Self::Bytes(width) => width,
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Int | Self::Temporal | Self::Bool)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    One,
    Exactly(usize),
    Any,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Slot {
    /// Dotted for a struct's leaf, such as `next.owner`.
    pub name: String,
    pub element: Element,
    pub count: Count,
    /// The state field that it mirrors, if it is a leaf of a `State`.
    pub mirrors: Option<usize>,
    pub meaning: Meaning,
    /// Where the solver starts a number from.
    pub hint: i64,
}

impl Slot {
    pub fn number(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            element: Element::Int,
            count: Count::One,
            mirrors: None,
            meaning: Meaning::Plain,
            hint: 0,
        }
    }

    pub fn leaf(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    pub fn root(&self) -> &str {
        self.name.split('.').next().unwrap_or_default()
    }

    pub fn is_int(&self) -> bool {
        self.count == Count::One && matches!(self.element, Element::Int | Element::Temporal)
    }

    pub fn width(&self) -> Option<usize> {
        match self.count {
            Count::One => Some(self.element.width()),
            Count::Exactly(count) => Some(count * self.element.width()),
            Count::Any => None,
        }
    }

    /// A value to stand in until one is chosen: the hint for a number, otherwise bytes like no other slot's.
    pub fn placeholder(&self) -> Value {
        let len = self.width().unwrap_or(if self.element == Element::Bytes(1) { 36 } else { 2 * self.element.width() });
        match self.element {
            Element::Int | Element::Temporal => encode_number(self.hint).repeat(len / 8),
            _ if self.element == Element::Bool || len < 4 => vec![0; len],
            _ => {
                let mut bytes = vec![0; len];
                blake3::Hasher::new().update(self.name.as_bytes()).finalize_xof().fill(&mut bytes);
                bytes.iter().map(|byte| b'a' + byte % 26).collect()
            }
        }
    }
}

pub fn encode_number(number: i64) -> Value {
    serialize_i64(number.max(-i64::MAX), Some(8)).expect("eight bytes hold every script number").to_vec()
}

pub fn decode_number(bytes: &[u8]) -> i64 {
    deserialize_i64(bytes).unwrap_or_default()
}

/// The value of a compile-time integer.
pub fn constant_int(expr: &Expr<'_>, ast: &ContractAst<'_>, parameter: &dyn Fn(&str) -> Option<i64>) -> Option<i64> {
    fn evaluate(
        expr: &Expr<'_>,
        ast: &ContractAst<'_>,
        parameter: &dyn Fn(&str) -> Option<i64>,
        fuel: &mut u32,
    ) -> Option<i64> {
        *fuel = fuel.checked_sub(1)?;
        let mut inner = |expr| evaluate(expr, ast, parameter, fuel);
        match &expr.kind {
            ExprKind::Int(number) | ExprKind::Temporal(number) | ExprKind::DateLiteral(number) => Some(*number),
            ExprKind::Identifier(name) => match ast.constants.iter().find(|constant| constant.name == *name) {
                Some(constant) => inner(&constant.expr),
                None => parameter(name),
            },
            ExprKind::Unary { op: UnaryOp::Neg, expr } => inner(expr)?.checked_neg(),
            ExprKind::Call { name, args, .. } if name == "int" || name == "temporal" => inner(args.first()?),
            ExprKind::Binary { op, left, right } => {
                let (left, right) = (inner(left)?, inner(right)?);
                match op {
                    BinaryOp::Add => left.checked_add(right),
                    BinaryOp::Sub => left.checked_sub(right),
                    BinaryOp::Mul => left.checked_mul(right),
                    BinaryOp::Div => left.checked_div(right),
                    BinaryOp::Mod => left.checked_rem(right),
                    _ => None,
                }
            }
            _ => None,
        }
    }
    evaluate(expr, ast, parameter, &mut 1000)
}

/// Reads types in the light of a contract's structs and constants.
pub struct Types<'a, 's> {
    pub ast: &'a ContractAst<'s>,
    pub parameter: &'a dyn Fn(&str) -> Option<i64>,
}

impl Types<'_, '_> {
    fn members(&self, name: &str) -> Vec<(&str, &TypeRef)> {
        if name == STATE_TYPE_NAME {
            return self.ast.fields.iter().map(|field| (&field.name[..], &field.type_ref)).collect();
        }
        let fields = self.ast.structs.iter().filter(|item| item.name == name).flat_map(|item| &item.fields);
        fields.map(|field| (&field.name[..], &field.type_ref)).collect()
    }

    fn count(&self, dimension: &ArrayDim) -> Count {
        let exactly = |count: i64| Count::Exactly(count.clamp(0, LARGEST_SLOT as i64 + 1) as usize);
        match dimension {
            ArrayDim::Fixed(count) => exactly(*count as i64),
            ArrayDim::Constant(name) => {
                constant_int(&Expr::identifier(name), self.ast, self.parameter).map_or(Count::Any, exactly)
            }
            ArrayDim::Dynamic | ArrayDim::Inferred => Count::Any,
        }
    }

    pub fn slots(&self, name: &str, type_ref: &TypeRef) -> Result<Vec<Slot>, String> {
        let mut slots = Vec::new();
        self.flatten(name, type_ref, &mut slots)?;
        if matches!(&type_ref.base, TypeBase::Custom(name) if name == STATE_TYPE_NAME) {
            slots.iter_mut().enumerate().for_each(|(field, slot)| slot.mirrors = Some(field));
        }
        Ok(slots)
    }

    fn flatten(&self, name: &str, type_ref: &TypeRef, into: &mut Vec<Slot>) -> Result<(), String> {
        if name.matches('.').count() > DEEPEST_TYPE || into.len() > kaspa_txscript::MAX_STACK_SIZE {
            let (root, most) = (name.split('.').next().unwrap_or(name), kaspa_txscript::MAX_STACK_SIZE);
            return Err(format!(
                "the type of `{root}` is past the limit of {DEEPEST_TYPE} nested structs, or of {most} fields"
            ));
        }
        let (mut element, mut count) = match &type_ref.base {
            TypeBase::Custom(item) => {
                return self.members(item).into_iter().try_for_each(|(member, member_type)| {
                    let mut spread = member_type.clone();
                    spread.array_dims.extend(type_ref.array_dims.iter().cloned());
                    self.flatten(&format!("{name}.{member}"), &spread, into)
                });
            }
            TypeBase::Int => (Element::Int, Count::One),
            TypeBase::Temporal => (Element::Temporal, Count::One),
            TypeBase::Bool => (Element::Bool, Count::One),
            TypeBase::Pubkey => (Element::Key, Count::One),
            TypeBase::String => (Element::Bytes(1), Count::Any),
            other => (Element::Bytes(other.fixed_byte_sequence_len().unwrap_or(1)), Count::One),
        };
        for (depth, dimension) in type_ref.array_dims.iter().enumerate() {
            if let Count::Exactly(inner) = count {
                element = Element::Bytes(inner.saturating_mul(element.width()).min(LARGEST_SLOT + 1));
            }
            count = self.count(dimension);
            if let (0, TypeBase::Byte, Count::Exactly(width)) = (depth, &type_ref.base, count) {
                (element, count) = (Element::Bytes(width), Count::One);
            }
        }
        let slot = Slot { name: name.to_owned(), element, count, mirrors: None, meaning: Meaning::Plain, hint: 0 };
        if slot.width().unwrap_or(element.width()) > LARGEST_SLOT {
            return Err(format!("`{name}` is past the limit of {LARGEST_SLOT} bytes for one value"));
        }
        into.push(slot);
        Ok(())
    }

    /// The constructor argument that `values`, one for each of the type's slots, stand for.
    pub fn expression(&self, type_ref: &TypeRef, values: &[&[u8]]) -> Expr<'static> {
        let first = values.first().copied().unwrap_or_default();
        if let Some(element) = type_ref.array_element_type() {
            let slots = self.slots("", &element).unwrap_or_default();
            let widths: Vec<usize> = slots.iter().map(|slot| slot.width().unwrap_or(1).max(1)).collect();
            let elements = (0..first.len() / widths.first().unwrap_or(&1)).map(|index| {
                let parts = values.iter().zip(&widths).map(|(value, width)| value.chunks(*width).nth(index));
                self.expression(&element, &parts.map(Option::unwrap_or_default).collect::<Vec<_>>())
            });
            return Expr::array(type_ref.clone(), elements.collect());
        }
        match &type_ref.base {
            TypeBase::Int => Expr::int(decode_number(first)),
            TypeBase::Temporal => Expr::temporal(decode_number(first)),
            TypeBase::Bool => Expr::bool(decode_number(first) != 0),
            TypeBase::Byte => Expr::byte(first.first().copied().unwrap_or_default()),
            TypeBase::String => Expr::string(String::from_utf8_lossy(first)),
            TypeBase::Custom(item) => {
                let mut rest = values;
                let fields = self.members(item).into_iter().map(|(member, member_type)| {
                    let leaves = self.slots("", member_type).map_or(0, |slots| slots.len());
                    (member, self.expression(member_type, rest.split_off(..leaves).unwrap_or_default()))
                });
                struct_object(item, fields.collect())
            }
            _ => Expr::bytes(first.to_vec()),
        }
    }
}
