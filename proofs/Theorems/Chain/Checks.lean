import Theorems.Chain.Spends
import Theorems.Prefixes
import Theorems.Script.Checks

/-! # How many signatures a valid block can have checked -/
namespace Bitcoin

variable {α : Type} {network : Network} {before after : Chain} {block : Block} {undo : Undo} {flags : Flags}

def Block.signatureChecks (block : Block) (flags : Flags) (undo : Undo) : Nat :=
  ((block.spends undo).map fun (spend, _) => (spend.verify flags).toOption.getD 0).sum

private theorem sum_le {items : List α} {f g : α → Nat} (each : ∀ item ∈ items, f item ≤ g item) :
    (items.map f).sum ≤ (items.map g).sum := by
  induction items with
  | nil => exact Nat.le_refl _
  | cons _ _ ih => rw [List.forall_mem_cons] at each; exact Nat.add_le_add each.1 (ih each.2)

private theorem sum_add (items : List α) (f g : α → Nat) :
    (items.map fun item => f item + g item).sum = (items.map f).sum + (items.map g).sum := by
  induction items <;> simp +arith [*]

private theorem sum_mul (items : List α) (factor : Nat) (f : α → Nat) :
    (items.map fun item => factor * f item).sum = factor * (items.map f).sum := by
  induction items <;> simp [Nat.mul_add, *]

/-- Reading a list at each index below `count` finds its items, and otherwise the default. -/
private theorem sum_getD (items : List α) (default : α) (f : α → Nat) (count : Nat) :
    ((List.range count).map fun index => f (items.getD index default)).sum ≤ (items.map f).sum + count * f default := by
  induction count generalizing items with
  | zero => exact Nat.zero_le _
  | succ count ih =>
    have := ih items.tail
    cases items <;> simp [List.range_succ_eq_map, Function.comp_def, Nat.succ_mul] at this ⊢ <;> omega

/-- A sum over the spends of a block, bounded transaction by transaction. -/
private theorem sum_spends (passed : Extends network before block undo after) (f : Spend → Nat) (g : Tx → Nat)
    (each : ∀ tx spent, ((List.range tx.inputs.length).map fun index => f { tx, index, spent }).sum ≤ g tx) :
    ((block.spends undo).map (f ·.1)).sum ≤ (block.txs.map g).sum := by
  obtain ⟨length, counts⟩ := passed.undo_lengths
  have tail : ((block.txs.tail.zip undo).map (g ·.1)).sum ≤ (block.txs.map g).sum := by
    rw [← Function.comp_def g, ← List.map_map, List.map_fst_zip (Nat.le_of_eq length.symm)]
    cases block.txs <;> simp
  refine Nat.le_trans ?_ tail
  rw [Block.spends]
  generalize block.txs.tail.zip undo = entries at counts
  induction entries with
  | nil => exact Nat.le_refl _
  | cons entry rest ih =>
    rw [List.forall_mem_cons] at counts
    rw [List.flatMap_cons, List.map_append, List.sum_append]
    refine Nat.add_le_add (Nat.le_trans (Nat.le_of_eq ?_) (each entry.1 (entry.2.map (·.output)))) (ih counts.2)
    rw [← counts.1, List.range_eq_range', ← List.zipIdx_map_snd, List.map_map, List.map_map]
    rfl

private theorem inputs_le_size (tx : Tx) : 41 * tx.inputs.length ≤ tx.stripped.encode.size := by
  have : 41 * tx.inputs.length ≤ (encodeMany TxIn.encode tx.inputs).size := by
    induction tx.inputs with
    | nil => exact Nat.zero_le _
    | cons input _ ih =>
      have := size_encodeBytes_pos input.script
      simp only [encodeMany_cons, TxIn.encode, OutPoint.encode, encodeUInt32, ByteArray.size_append, size_encodeNat,
        Hash.size_bytes, List.length_cons]
      omega
  simp only [Tx.encode, Tx.stripped, if_true, Tx.encodeLegacy, encodeVector, ByteArray.size_append]
  omega

private theorem witnesses_le_size (tx : Tx) :
    (tx.witnesses.map (encodeVector encodeBytes · |>.size)).sum ≤ tx.encode.size := by
  unfold Tx.encode
  split
  · simp [*]
  · simp only [Tx.encodeSegwit, ByteArray.size_append, size_encodeMany (encode := encodeVector encodeBytes)]
    omega

private theorem txs_le_size (block : Block) : (block.txs.map (·.encode.size)).sum ≤ block.encode.size := by
  simp only [Block.encode, encodeVector, ByteArray.size_append, size_encodeMany]
  omega

/--
A valid block checks at most 80,000 signatures, besides those in the scripts of the coins that it
spends, at most 201 each, and those of taproot.
-/
theorem block_checks_are_charged (ok : before.extend network block = .ok after)
    (head : after.links.head? = some (block, undo)) :
    block.signatureChecks (before.flags network block) undo
      ≤ 80_000 + ((block.spends undo).map fun (spend, _) =>
        min 201 (scriptSigops spend.coin.script) + spend.budget).sum := by
  obtain ⟨_, passed⟩ := extends_of_ok ok
  cases passed.links ▸ head
  have cost := passed.spends
  unpack [Block.checkSpends, length_ancestors, Block.sigopCost, maxSigopsCost, witnessScale] at cost
  replace cost := cost.2.1
  rw [← Chain.flags] at cost
  generalize before.flags network block = flags at cost ⊢
  have inputs := sum_spends passed (scriptSigops ·.input.script) Tx.legacySigops fun tx _ =>
    Nat.le_trans (sum_getD tx.inputs _ (scriptSigops ·.script) _) (Nat.add_le_add_left (Nat.zero_le _) _)
  have each : block.signatureChecks flags undo ≤ ((block.spends undo).map fun (spend, _) =>
      scriptSigops spend.input.script + spend.revealedCost flags +
        (min 201 (scriptSigops spend.coin.script) + spend.budget)).sum :=
    sum_le fun (spend, _) _ => by
      dsimp only
      cases verified : spend.verify flags with
      | error => exact Nat.zero_le _
      | ok => exact Nat.add_assoc .. ▸ spend_checks_are_bounded verified
  simp only [sum_add] at each ⊢
  omega

/-- Whatever it spends, a valid block checks fewer than 5.1 million signatures. -/
theorem block_checks_are_bounded (ok : before.extend network block = .ok after)
    (head : after.links.head? = some (block, undo)) :
    block.signatureChecks (before.flags network block) undo < 5_100_000 := by
  have charged := block_checks_are_charged ok head
  obtain ⟨_, passed⟩ := extends_of_ok ok
  cases passed.links ▸ head
  have weight := passed.body
  simp only [Block.checkAfter, Checked.then_iff] at weight
  have small : 4 * block.stripped.encode.size ≤ 4000000 := by
    have alone := passed.alone
    simp only [Block.check, if_true, Checked.then_iff] at alone
    exact (Checked.require_then_iff.mp alone.2.2.2).1
  have total := sum_spends passed (fun spend => 50 * (min 201 (scriptSigops spend.coin.script) + spend.budget))
    (fun tx => 10101 * tx.inputs.length + tx.encode.size) fun tx spent => by
      refine Nat.le_trans (sum_le
        (g := fun index => 10100 + (encodeVector encodeBytes (tx.witnesses.getD index [])).size)
        fun _ _ => by simp only [Spend.budget, Spend.witnessSize, Spend.witness]; omega) ?_
      have := sum_getD tx.witnesses [] (encodeVector encodeBytes · |>.size) tx.inputs.length
      rw [show (encodeVector encodeBytes []).size = 1 by decide] at this
      replace := Nat.le_trans this (Nat.add_le_add_right (witnesses_le_size tx) _)
      rw [sum_add, List.map_const', List.sum_replicate_nat, List.length_range]
      omega
  have inputs := sum_le (items := block.txs) fun tx _ => inputs_le_size tx
  have stripped := txs_le_size block.stripped
  simp only [Block.stripped, List.map_map, Function.comp_def] at stripped
  have whole := txs_le_size block
  have light : block.encode.size ≤ 4000000 := Nat.le_of_add_left_le (require_iff.mp weight.2.2.2)
  simp only [sum_mul, sum_add, Block.stripped] at total inputs charged small
  omega

end Bitcoin
