//! A spend, the transaction around it, and how a kernel is asked about it.

use fathomline_cases::{Bytes, Case, Precomputed, ScriptCase, Spent};
use fathomline_consensus::script::Version;
use fathomline_consensus::transaction::{Draft, DraftOutput};
use fathomline_consensus::{Amount, Flags, OutPoint};
use serde::{Deserialize, Serialize};

use super::frame::TxContext;
use super::program::{CheckKind, Clause};
use super::spend::{Envelope, Lock, Spend};
use crate::mining::{CoinSupply, SMALL_COIN};
use crate::shrink::Simpler;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScriptRecipe {
    pub(super) spend: Spend,
    pub(super) frame: TxContext,
    pub(super) flags: u32,
    pub(super) precomputed: Precomputed,
}

impl ScriptRecipe {
    pub(crate) fn of(spend: Spend) -> Self {
        Self { spend, frame: TxContext::default(), flags: Flags::ALL.0, precomputed: Precomputed::default() }
    }

    /// The same spend under other flags.
    pub fn under(&self, flags: Flags) -> Self {
        Self { flags: flags.0, ..self.clone() }
    }

    pub(super) fn case(&self) -> Option<Case> {
        let lock = self.spend.lock()?;
        let (tx, spent) = self.frame.draft(lock.script.clone());
        self.signed(&lock, tx, spent, None)
    }

    /// The nearest case that spends real coins, in a transaction that meets every other rule of a chain.
    pub fn minable_case(&self, supply: &mut CoinSupply) -> Option<Case> {
        let mut spend = self.spend.clone();
        // An output cannot hold a signature of its own txid, unless the key is made afterwards. A multisig has its
        // keys in the script, so it moves to the input's script.
        let mut is_in_input = false;
        for check in spend.program.checks().filter(|check| check.echo.is_some()) {
            match check.signatures.len() {
                1 if self.spend.envelope.version() != Version::Tapscript
                    && !matches!(check.kind, CheckKind::Multi { .. }) =>
                {
                    check.kind = CheckKind::RecoveredKey
                }
                _ => is_in_input = self.spend.envelope == Envelope::Bare,
            }
        }
        if is_in_input {
            (spend.envelope, spend.wrapped) = (Envelope::InputScript, false);
        }
        let hash_types: Vec<_> =
            spend.program.checks().flat_map(|check| &check.signatures).map(|it| it.hash_type).collect();
        let signs_amount = !hash_types.is_empty() && spend.envelope.version() != Version::Legacy;
        let whole = (signs_amount && self.frame.amount >= 1 << 31).then(|| supply.whole()).flatten();
        let (coin, funds) = whole.map_or_else(|| (supply.small(false), SMALL_COIN), |coin| (coin, 50 * Amount::COIN.0));
        let signs_own_output = hash_types.iter().flatten().any(|hash_type| hash_type & 3 == 3);
        let frame = self.frame.minable(funds, signs_own_output);
        let recipe = Self { spend, frame, flags: self.flags, precomputed: Precomputed::WithSpentOutputs };

        let lock = recipe.spend.lock()?;
        let (mut tx, mut spent) = recipe.frame.draft(lock.script.clone());
        if recipe
            .spend
            .program
            .clauses
            .iter()
            .any(|clause| matches!(clause, Clause::Check(check) if check.echo.is_some()))
        {
            // Signing puts the echoes into the output's script.
            recipe.spend.unlock(&lock, &mut tx.clone(), recipe.frame.inputs_before.len(), &mut spent)?;
        }
        let funding = CoinSupply::funding(coin, &spent)?;
        (0..)
            .zip(&mut tx.inputs)
            .for_each(|(index, input)| input.out_point = OutPoint { txid: *funding.txid(), index });
        recipe.signed(&lock, tx, spent, Some(funding.bytes().into()))
    }

    fn signed(&self, lock: &Lock, mut tx: Draft, mut spent: Vec<DraftOutput>, funding: Option<Bytes>) -> Option<Case> {
        let input = self.frame.inputs_before.len();
        self.spend.unlock(lock, &mut tx, input, &mut spent)?;
        let spent = spent.into_iter().map(|output| Spent { amount: output.amount.0, script: output.script.into() });
        Some(Case::Script(ScriptCase {
            tx: tx.encode().into(),
            input: input as u32,
            spent: spent.collect(),
            flags: self.flags & Flags::ALL.0,
            precomputed: self.precomputed,
            funding,
        }))
    }

    pub(super) fn simpler(&self) -> Vec<Self> {
        let mut simpler = Simpler::than(self);
        simpler.within(self.frame.simpler(), |recipe| &mut recipe.frame);
        simpler.within(self.spend.simpler(), |recipe| &mut recipe.spend);
        simpler.with(|recipe| recipe.flags = Flags::ALL.0);
        simpler.with(|recipe| recipe.precomputed = Precomputed::default());
        simpler.variants
    }
}
