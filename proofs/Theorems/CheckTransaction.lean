import Spec.CheckTransaction
import Theorems.Checked

/-! # The transaction checker accepts exactly what the rules describe -/
namespace Bitcoin

/-- The rules as a statement. Amounts are signed integers that cannot overflow. -/
structure Tx.Valid (tx : Tx) : Prop where
  hasInput : 0 < tx.inputs.length
  hasOutput : 0 < tx.outputs.length
  size : tx.stripped.encode.size ≤ 1_000_000
  eachValue : ∀ output ∈ tx.outputs,
    0 ≤ output.value.toInt ∧ output.value.toInt ≤ 21_000_000 * 100_000_000
  totalValue : (tx.outputs.map (·.value.toInt)).sum ≤ 21_000_000 * 100_000_000
  distinctInputs : tx.inputs.Pairwise (·.prevout ≠ ·.prevout)
  /-- Only a coinbase names the null outpoint: in its sole input, with 2 to 100 bytes of script. -/
  nullInput : ∀ input ∈ tx.inputs, input.prevout = .null →
    tx.inputs.length = 1 ∧ 2 ≤ input.script.size ∧ input.script.size ≤ 100

private theorem sum_amounts {outputs : List TxOut} (signs : ∀ o ∈ outputs, 0 ≤ o.value.toInt) :
    (outputs.map (·.value.toInt)).sum = ((outputs.map (·.amount)).sum : Nat)
      ∧ ∀ o ∈ outputs, o.value.toInt ≤ ((outputs.map (·.amount)).sum : Nat) := by
  induction outputs with
  | nil => simp
  | cons first rest ih =>
    rw [List.forall_mem_cons] at signs ⊢
    obtain ⟨total, each⟩ := ih signs.2
    have : (first.amount : Int) = first.value.toInt := Int.toNat_of_nonneg signs.1
    simp only [List.map_cons, List.sum_cons]
    exact ⟨by omega, by omega, fun o member => by have := each o member; omega⟩

/-- `valueOut`, in which the coin-set theorems are stated, is the true sum of a valid one. -/
theorem Tx.Valid.valueOut {tx : Tx} (valid : tx.Valid) :
    tx.valueOut = (tx.outputs.map (·.value.toInt)).sum :=
  (sum_amounts fun output member => (valid.eachValue output member).1).1.symm

private theorem nullInput_iff (tx : Tx) :
    (if tx.isCoinbase then ∀ i ∈ tx.inputs, 2 ≤ i.script.size ∧ i.script.size ≤ 100
      else ∀ point ∈ tx.prevouts, point ≠ .null) ↔
    ∀ i ∈ tx.inputs, i.prevout = .null →
      tx.inputs.length = 1 ∧ 2 ≤ i.script.size ∧ i.script.size ≤ 100 := by
  have coinbase : tx.isCoinbase ↔ tx.prevouts = [.null] := decide_eq_true_iff
  match shape : tx.inputs with
  | [] | _ :: _ :: _ => simp [coinbase, Tx.prevouts, shape]
  | [only] => by_cases null : only.prevout = .null <;> simp [coinbase, Tx.prevouts, shape, null]

theorem check_iff_valid (tx : Tx) : tx.check = .ok () ↔ tx.Valid := by
  have size : tx.stripped.encode.size = tx.encodeLegacy.size := rfl
  have unique : tx.prevouts.Nodup ↔ tx.inputs.Pairwise (·.prevout ≠ ·.prevout) := List.pairwise_map
  have branch {p : Prop} [Decidable p] {a b : Checked Unit} :
      (if p then a else b) = .ok () ↔ if p then a = .ok () else b = .ok () := by split <;> rfl
  simp only [Tx.check, Checked.then_iff, branch, require_iff, distinct_iff, List.all_eq_true,
    decide_eq_true_eq, nullInput_iff, unique, ← List.length_pos_iff]
  simp only [witnessScale, maxBlockWeight, maxMoney, bitcoin, Tx.valueOut]
  constructor
  · rintro ⟨inputs, outputs, _, signs, _, distinct, null⟩
    obtain ⟨_, each⟩ := sum_amounts signs
    refine ⟨inputs, outputs, by omega, fun o member => ?_, by omega, distinct, null⟩
    have := each o member
    exact ⟨signs o member, by omega⟩
  · rintro ⟨inputs, outputs, _, each, _, distinct, null⟩
    have signs := fun o member => (each o member).1
    have := (sum_amounts signs).1
    exact ⟨inputs, outputs, by omega, signs, by omega, distinct, null⟩

end Bitcoin
