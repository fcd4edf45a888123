import Examples.Evaluate
import Theorems.Script.Checks

/-! # The assumptions about taproot can be met, and a lock in a tapscript need not hold -/
namespace Bitcoin.Examples

theorem by_script_is_valid : byScript.Valid .all := by evaluate_spend

example := taproot_needs_signature_or_script (key := outputKey) by_script_is_valid ⟨rfl, rfl⟩ (by decide) rfl

theorem by_script_reveals : ∃ odd, byScript.Reveals .all outputKey leafScript ⟨0xc0, odd, internalKey, []⟩ := by
  obtain ⟨_, ok⟩ := by_script_is_valid.taproot (key := outputKey) ⟨rfl, rfl⟩ (by decide) rfl
  obtain ⟨control, parsed, reveals⟩ := reveals_of_script_path (bytes := leafControl) (script := leafScript)
    (stack := [byInternalKey]) ok (by decide +kernel)
  rw [show ControlBlock.parse leafControl
    = some ⟨0xc0, leafControl.get! 0 = 0xc1, internalKey, []⟩ by decide +kernel] at parsed
  exact ⟨_, Option.some.inj parsed ▸ reveals⟩

theorem leaf_script_runs : ∃ leaf, byScript.Satisfies .all (.tapscript leaf byScript.budget) leafScript :=
  have plain : (Script.parse leafScript).instructions.all (!isSuccess ·.opcode) := by decide +kernel
  have ⟨_, reveals⟩ := by_script_reveals
  ⟨_, reveals.satisfied (decide_eq_true ⟨rfl, plain⟩)⟩

example := leaf_script_runs.imp fun _ => tapscript_needs_signature (key := internalKey) (by decide)

example := leaf_script_runs.imp fun _ satisfied => satisfied.imp fun _ ran => ran.imp fun _ facts =>
  tapscript_checks_are_bounded (spend := byScript) rfl (run_iff.mp facts.2.1).2.2.1

example := by_script_reveals.imp fun odd reveals =>
  have fit : BytesFit leafScript := show _ ≤ _ by decide +kernel
  committed_script_is_a_leaf (tree := .leaf 0xc0 leafScript) (internalKey := internalKey) (odd := odd)
    (of_decide_eq_true reveals.committed) reveals.committed fit (List.forall_mem_singleton.mpr fit)

/--
The only script of this coin starts with a CHECKLOCKTIMEVERIFY of height 1,000, and a transaction with
a lock time of 0 spends it by that script. An OP_SUCCESS further on has kept the script from running.
-/
theorem op_success_lifts_a_lock :
    StartsWithLock .checkLockTime 1000 lockWithSuccess ∧ pastTheLock.Valid .all ∧ pastTheLock.tx.lockTime = 0 :=
  ⟨⟨.number 1000, { opcode := 0xb1 }, [{ opcode := 80 }], _, by decide +kernel, Instruction.item_number _,
    decodeNumber_encodeNumber _, rfl⟩, by evaluate_spend, rfl⟩

end Bitcoin.Examples
