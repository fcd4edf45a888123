import Examples.Evaluate
import Theorems.Script.Digests

/-! # The assumptions about SegWit spends and their digests can be met -/
namespace Bitcoin.Examples

theorem p2wpkh_is_valid : (p2wpkh).Valid .all := by evaluate_spend

theorem nested_is_valid : nested.Valid .all := by decide +kernel

example := p2wpkh_needs_signature (key := alice) p2wpkh_is_valid ⟨rfl, .inl rfl⟩

example := guarding_script_runs (script := alwaysTrue) nested_is_valid (.witness ⟨rfl, .inr ⟨rfl, rfl⟩⟩)

/-! Under SIGHASH_NONE, two spends that pay different amounts have the same digests. -/

def paying (paid : Int64) : Spend := spending alwaysTrue .empty (paid := paid)

theorem paying_fits (paid : Int64) : (paying paid).Fits := by
  constructor <;> simp [paying, spending, Spend.witness, BytesFit] <;> decide

theorem type_2_is_none : HashType.outputs 2 = .none ∧ HashType.anyoneCanPay 2 = false := by decide

theorem paying_segwit_message (paid : Int64) :
    (paying paid).segwitMessage .empty 2 = (paying 0).segwitMessage .empty 2 := by
  simp [Spend.segwitMessage, paying, spending, type_2_is_none, Spend.input, Spend.coin, Tx.prevouts]

theorem paying_taproot_digest (paid : Int64) :
    (paying paid).taprootDigest none 2 = some (sha256 ((paying 0).taprootMessage none 2)) := by
  simp [Spend.taprootDigest, Spend.taprootMessage, Spend.taprootAllInputs, paying, spending, type_2_is_none,
    Spend.annex, Spend.witness, Tx.prevouts, Tx.sequences]

example := segwit_digest_binds (paying_fits 1) (paying_fits 0) (Nat.zero_le _) (Nat.zero_le _)
  (by rw [Spend.segwitDigest, Spend.segwitDigest, paying_segwit_message] :
    (paying 1).segwitDigest .empty 2 = (paying 0).segwitDigest .empty 2)

example := taproot_digest_binds (paying_fits 1) (paying_fits 0) (paying_taproot_digest 1) (paying_taproot_digest 0)

end Bitcoin.Examples
