//! The signature opcodes.

use std::borrow::Cow;

use super::machine::Machine;
use super::{Flags, HashType, Item, MAX_MULTISIG_KEYS, Script, Version, ecdsa, without_pushes_of};
use crate::rules::{Quirk, Rule, Rules, Verdict};

/// What a signature that is not empty takes from a tapscript's budget.
pub(super) const SIGNATURE_COST: i64 = 50;

impl<'a, R: Rules> Machine<'a, '_, R> {
    pub fn check_signature(&mut self) -> Verdict<bool> {
        let [signature, key] = self.pop()?;
        if self.version == Version::Tapscript {
            return self.check_schnorr(&signature, &key);
        }
        let code = self.code_signed_by(&[signature]);
        self.check_ecdsa(&signature, &key, Script(&code))
    }

    pub fn add_signature(&mut self) -> Verdict {
        let [signature, count, key] = self.pop()?;
        let count = self.number(&count)?;
        let valid = self.check_schnorr(&signature, &key)?;
        self.stack.push(Item::number(count + i64::from(valid)));
        Ok(())
    }

    pub fn check_multisig(&mut self) -> Verdict<bool> {
        self.rules.holds(Rule::TapscriptNoMultisig, self.version != Version::Tapscript)?;
        let [key_count] = self.pop_numbers()?;
        self.rules.at_least(Rule::MultisigKeysMin, key_count, 0)?;
        self.rules.at_most(Rule::MultisigKeysMax, key_count, MAX_MULTISIG_KEYS)?;
        if self.rules.follows(Quirk::MultisigKeysAreOperations) {
            self.count_operations(key_count)?;
        }
        let mut keys = self.pop_many(key_count)?;

        let [signature_count] = self.pop_numbers()?;
        self.rules.at_least(Rule::MultisigSignaturesMin, signature_count, 0)?;
        self.rules.at_most(Rule::MultisigSignaturesMax, signature_count, keys.len() as i64)?;
        let mut signatures = self.pop_many(signature_count)?;

        let [dummy] = self.pop()?;
        if self.flags.contains(Flags::NULLDUMMY) {
            self.rules.at_most(Rule::MultisigDummyEmpty, dummy.len(), 0)?;
        }

        // Matching starts at the last key and stops once it cannot succeed. The encoding of a signature that it
        // never reaches is not checked.
        let code = self.code_signed_by(&signatures);
        while signatures.len() <= keys.len()
            && let (Some(signature), Some(key)) = (signatures.last(), keys.pop())
        {
            if self.check_ecdsa(signature, &key, Script(&code))? {
                signatures.pop();
            }
        }
        Ok(signatures.is_empty())
    }

    fn pop_many(&mut self, count: i64) -> Verdict<Vec<Item<'a>>> {
        let count = usize::try_from(count).unwrap_or(0);
        self.need(count)?;
        Ok(self.stack.split_off(self.stack.len() - count))
    }

    fn code_signed_by(&mut self, signatures: &[Item<'_>]) -> Cow<'a, [u8]> {
        let mut code = Cow::Borrowed(self.script_code.0);
        for signature in signatures.iter().filter(|_| self.version == Version::Legacy) {
            if let Some(shorter) = without_pushes_of(Script(&code), signature)
                && self.rules.follows(Quirk::SignatureLeavesScriptCode)
            {
                code = Cow::Owned(shorter);
            }
        }
        code
    }

    fn check_ecdsa(&mut self, signature: &[u8], key: &[u8], code: Script<'_>) -> Verdict<bool> {
        let Some((&hash_type, encoded)) = signature.split_last() else { return Ok(false) };
        if self.flags.contains(Flags::DERSIG) {
            ecdsa::check_strict_der(signature, self.rules)?;
        } else if ecdsa::is_lax(signature) && !self.rules.follows(Quirk::LaxDerSigns) {
            return Ok(false);
        }
        let hash_type = HashType(hash_type.into());
        if !hash_type.is_defined() && !self.rules.follows(Quirk::UndefinedHashTypesSign) {
            return Ok(false);
        }
        // The kernel interface takes a negative amount to mean that the amount is unknown.
        if self.version == Version::WitnessV0 && self.spend.amount.0 < 0 {
            return Ok(false);
        }
        let Some((signature, key)) = ecdsa::parse(encoded, key, self.rules) else { return Ok(false) };
        let digest = self.midstates.sighash(self.spend, self.version, code, hash_type, self.rules);
        Ok(ecdsa::verify(&signature, digest, &key))
    }

    /// In tapscript, only the empty signature fails without failing the script.
    fn check_schnorr(&mut self, signature: &[u8], key: &[u8]) -> Verdict<bool> {
        let signed = !signature.is_empty();
        if signed {
            self.budget -= SIGNATURE_COST;
            self.rules.at_least(Rule::TapscriptBudget, self.budget, 0)?;
        }
        self.rules.at_least(Rule::TapscriptKeyNotEmpty, key.len(), 1)?;
        if signed {
            let valid = match key.try_into() {
                Ok(key) => self.spend.check_schnorr(signature, key, &self.taproot, self.rules)?,
                Err(_) => self.rules.follows(Quirk::UnknownKeyTypesPass),
            };
            self.rules.holds(Rule::TapscriptSignature, valid)?;
        }
        Ok(signed)
    }
}
