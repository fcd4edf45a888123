//! What each opcode does when it runs.

use super::machine::Machine;
use super::opcode::*;
use super::{Flags, Item, Version};
use crate::hash::{hash160, ripemd160, sha1, sha256, sha256d};
use crate::rules::{Quirk, Rule, Rules, Verdict};

impl<'a, R: Rules> Machine<'a, '_, R> {
    #[inline(always)]
    pub fn operate(&mut self, opcode: Opcode) -> Verdict {
        match opcode {
            OP_1NEGATE => self.arithmetic(|[]| -1),
            _ if (OP_1..=OP_16).contains(&opcode) => self.arithmetic(|[]| (opcode.0 - OP_1.0 + 1).into()),

            OP_VERIFY => {
                let holds = self.pop::<1>()?[0].is_true(self.rules);
                self.rules.holds(Rule::VerifyTrue, holds)
            }
            OP_RETURN => self.rules.holds(Rule::ScriptNoReturn, false),
            OP_CHECKLOCKTIMEVERIFY if self.flags.contains(Flags::CHECKLOCKTIMEVERIFY) => self.check_lock_time(),
            OP_CHECKSEQUENCEVERIFY if self.flags.contains(Flags::CHECKSEQUENCEVERIFY) => self.check_sequence(),
            OP_NOP | OP_NOP1 | OP_CHECKLOCKTIMEVERIFY | OP_CHECKSEQUENCEVERIFY => Ok(()),
            OP_NOP4 | OP_NOP5 | OP_NOP6 | OP_NOP7 | OP_NOP8 | OP_NOP9 | OP_NOP10 => Ok(()),

            OP_DROP => self.replace(|[_]| []),
            OP_2DROP => self.replace(|[_, _]| []),
            OP_DUP => self.replace(|[a]| [a, a]),
            OP_2DUP => self.replace(|[a, b]| [a, b, a, b]),
            OP_3DUP => self.replace(|[a, b, c]| [a, b, c, a, b, c]),
            OP_OVER => self.replace(|[a, b]| [a, b, a]),
            OP_2OVER => self.replace(|[a, b, c, d]| [a, b, c, d, a, b]),
            OP_ROT => self.replace(|[a, b, c]| [b, c, a]),
            OP_2ROT => self.replace(|[a, b, c, d, e, f]| [c, d, e, f, a, b]),
            OP_SWAP => self.replace(|[a, b]| [b, a]),
            OP_2SWAP => self.replace(|[a, b, c, d]| [c, d, a, b]),
            OP_NIP => self.replace(|[_, b]| [b]),
            OP_TUCK => self.replace(|[a, b]| [b, a, b]),
            OP_SIZE => self.replace(|[a]| [a, Item::number(a.len() as i64)]),
            OP_PICK | OP_ROLL => self.fetch(opcode),
            OP_DEPTH => {
                let depth = self.stack.len() as i64;
                self.arithmetic(|[]| depth)
            }
            OP_IFDUP => {
                let [top] = self.peek()?;
                self.stack.extend(top.is_true(self.rules).then_some(top));
                Ok(())
            }
            OP_TOALTSTACK => self.pop().map(|[top]| self.alt_stack.push(top)),
            OP_FROMALTSTACK => {
                self.rules.at_least(Rule::AltStackHasOperand, self.alt_stack.len(), 1)?;
                self.stack.push(self.alt_stack.pop().unwrap_or(Item::EMPTY));
                Ok(())
            }

            OP_EQUAL => self.replace(|[a, b]| [Item::boolean(a == b)]),
            OP_EQUALVERIFY => self.pop().and_then(|[a, b]| self.rules.holds(Rule::EqualVerifyTrue, a == b)),

            OP_1ADD => self.arithmetic(|[a]| a + 1),
            OP_1SUB => self.arithmetic(|[a]| a - 1),
            OP_NEGATE => self.arithmetic(|[a]| -a),
            OP_ABS => self.arithmetic(|[a]| a.abs()),
            OP_ADD => self.arithmetic(|[a, b]| a + b),
            OP_SUB => self.arithmetic(|[a, b]| a - b),
            OP_MIN => self.arithmetic(|[a, b]| a.min(b)),
            OP_MAX => self.arithmetic(|[a, b]| a.max(b)),
            OP_NOT => self.compare(|[a]| a == 0),
            OP_0NOTEQUAL => self.compare(|[a]| a != 0),
            OP_BOOLAND => self.compare(|[a, b]| a != 0 && b != 0),
            OP_BOOLOR => self.compare(|[a, b]| a != 0 || b != 0),
            OP_NUMEQUAL => self.compare(|[a, b]| a == b),
            OP_NUMNOTEQUAL => self.compare(|[a, b]| a != b),
            OP_LESSTHAN => self.compare(|[a, b]| a < b),
            OP_GREATERTHAN => self.compare(|[a, b]| a > b),
            OP_LESSTHANOREQUAL => self.compare(|[a, b]| a <= b),
            OP_GREATERTHANOREQUAL => self.compare(|[a, b]| a >= b),
            OP_WITHIN => self.compare(|[a, low, high]| low <= a && a < high),
            OP_NUMEQUALVERIFY => {
                self.pop_numbers().and_then(|[a, b]| self.rules.holds(Rule::NumEqualVerifyTrue, a == b))
            }

            OP_RIPEMD160 => self.replace(|[a]| [Item::computed(ripemd160(&a))]),
            OP_SHA1 => self.replace(|[a]| [Item::computed(sha1(&a))]),
            OP_SHA256 => self.replace(|[a]| [Item::computed(sha256(&a))]),
            OP_HASH160 => self.replace(|[a]| [Item::computed(hash160(&a))]),
            OP_HASH256 => self.replace(|[a]| [Item::computed(sha256d(&a))]),

            OP_CHECKSIG => self.check_signature().map(|valid| self.stack.push(Item::boolean(valid))),
            OP_CHECKSIGVERIFY => {
                self.check_signature().and_then(|valid| self.rules.holds(Rule::CheckSigVerifyTrue, valid))
            }
            OP_CHECKMULTISIG => self.check_multisig().map(|valid| self.stack.push(Item::boolean(valid))),
            OP_CHECKMULTISIGVERIFY => {
                self.check_multisig().and_then(|valid| self.rules.holds(Rule::CheckMultisigVerifyTrue, valid))
            }
            OP_CHECKSIGADD if self.version == Version::Tapscript => self.add_signature(),

            // These have met rules of their own.
            _ if opcode.is_disabled() || matches!(opcode, OP_VERIF | OP_VERNOTIF) => Ok(()),
            _ => self.rules.holds(Rule::ScriptOpcodeDefined, false),
        }
    }

    /// Replaces the top `N` items by `M` others.
    #[inline(always)]
    fn replace<const N: usize, const M: usize>(&mut self, with: impl Fn([Item<'a>; N]) -> [Item<'a>; M]) -> Verdict {
        let results = with(self.pop()?);
        self.stack.extend_from_slice(&results);
        Ok(())
    }

    #[inline(always)]
    fn arithmetic<const N: usize>(&mut self, operation: impl Fn([i64; N]) -> i64) -> Verdict {
        let result = operation(self.pop_numbers()?);
        self.stack.push(Item::number(result));
        Ok(())
    }

    #[inline(always)]
    fn compare<const N: usize>(&mut self, test: impl Fn([i64; N]) -> bool) -> Verdict {
        let result = test(self.pop_numbers()?);
        self.stack.push(Item::boolean(result));
        Ok(())
    }

    /// OP_PICK copies, and OP_ROLL moves, an item to the top.
    fn fetch(&mut self, opcode: Opcode) -> Verdict {
        self.need(2)?;
        let [index] = self.pop_numbers()?;
        let last = self.stack.len() as i64 - 1;
        self.rules.at_least(Rule::StackIndexNotNegative, index, 0)?;
        self.rules.at_most(Rule::StackIndexInRange, index, last)?;
        let top_index = i64::from(!self.rules.follows(Quirk::PickCountsFromZero));
        let place = (last - (index - top_index)).clamp(0, last) as usize;
        let item = if opcode == OP_ROLL { self.stack.remove(place) } else { self.stack[place] };
        self.stack.push(item);
        Ok(())
    }
}
