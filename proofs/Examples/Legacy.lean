import Examples.Evaluate
import Theorems.Script.Checks
import Theorems.Script.Digests
import Theorems.Script.SoftForks

/-!
# The assumptions about legacy spends can be met

Here and in the other files, an `example` applies a theorem, and so has to supply all that it assumes.
-/
namespace Bitcoin.Examples

theorem p2pk_is_valid : (p2pk).Valid .all := by evaluate_spend

theorem p2pkh_is_valid : p2pkh.Valid .all := by evaluate_spend

theorem two_of_three_is_valid : twoOfThree.Valid .all := by evaluate_spend

example := p2pk_needs_signature (key := alice) p2pk_is_valid (by decide +kernel) (.bare rfl)

example := p2pkh_needs_signature (key := alice) p2pkh_is_valid rfl

example := multisig_needs_signatures (needed := 2) (keys := [alice, bob, carol]) two_of_three_is_valid
  (by decide +kernel) (by decide) (.bare rfl)

example : (p2pk).Valid { p2sh := true } :=
  soft_forks_are_soft (by constructor <;> exact fun _ => rfl) rfl p2pk_is_valid

/-- So `soft_forks_are_soft` has no converse. -/
theorem a_flag_can_refuse_a_spend : lockedTooLong.Valid {} ∧ ¬lockedTooLong.Valid .all := by decide +kernel

example := legacy_single_signs_nothing (a := p2pk 900) (b := p2pk 0) (codeA := .empty) (codeB := .empty)
  (signature := byAlice) (key := alice) (by decide +kernel) (Nat.le_refl 1) (Nat.le_refl 1)

/-! ## Bounds -/

example := (valid_iff.mp two_of_three_is_valid).imp fun _ => spend_checks_are_bounded

example := (two_of_three_is_valid.satisfies_output).imp fun _ ran => ran.imp fun _ facts =>
  script_checks_are_bounded (accurate := true) rfl facts.2.1

/-- DUP, on this many items of 520 bytes. -/
def duplicating (items : Nat) : Checked Machine :=
  [{ opcode := 0x76 }].foldlM (Machine.step ⟨p2pk, .all, .legacy, []⟩) { stack := .replicate items (encodeNat 520 0) }

theorem a_stack_can_be_full : (duplicating 999).toBool ∧ (duplicating 1000).toBool = false := by decide +kernel

theorem full_items_are_small (items : Nat) : Small (.replicate items (encodeNat 520 0)) ∧ Small [] :=
  ⟨fun _ member => List.eq_of_mem_replicate member ▸ Nat.le_of_eq (size_encodeNat ..), fun _ member => nomatch member⟩

example := (Checked.toBool_iff.mp a_stack_can_be_full.1).imp fun _ ok =>
  And.intro (stack_is_bounded (List.cons_ne_nil _ _) ok)
    (items_are_bounded (machine := { stack := .replicate 999 (encodeNat 520 0) }) (full_items_are_small 999) ok)

end Bitcoin.Examples
