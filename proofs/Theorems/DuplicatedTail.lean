import Spec.CheckBlock
import Theorems.Checked
import Theorems.Merkle

/-! # The duplicated tail (CVE-2012-2459): it keeps the root, and the mutation check refuses it -/
namespace Bitcoin

/-- `tail` fills a subtree that has no sibling. -/
def LoneTail {α : Type} (front tail : List α) : Prop :=
  ∃ depth count, 0 < count ∧ front.length = 2 * (count * 2 ^ depth) ∧ tail.length = 2 ^ depth

private theorem odd_times_power {n : Nat} (positive : 0 < n) :
    ∃ depth count, n = 2 * (count * 2 ^ depth) + 2 ^ depth := by
  induction n using Nat.strongRecOn with | ind n ih =>
  by_cases odd : n % 2 = 1
  · exact ⟨0, n / 2, by omega⟩
  · obtain ⟨depth, count, half⟩ := ih (n / 2) (by omega) (by omega)
    exact ⟨depth + 1, count, by rw [Nat.pow_succ, ← Nat.mul_assoc count]; omega⟩

theorem exists_loneTail {α : Type} {items : List α} (some : items ≠ [])
    (ragged : ∀ depth, items.length ≠ 2 ^ depth) :
    ∃ front tail, items = front ++ tail ∧ LoneTail front tail := by
  obtain ⟨depth, count, length⟩ := odd_times_power (List.length_pos_iff.mpr some)
  refine ⟨_, _, (items.take_append_drop (2 * (count * 2 ^ depth))).symm, depth, count,
    Nat.pos_of_ne_zero fun zero => ragged depth (by simpa [zero] using length), ?_, ?_⟩
  · exact List.length_take_of_le (length ▸ Nat.le_add_right ..)
  · rw [List.length_drop, length, Nat.add_sub_cancel_left]

namespace Merkle

private theorem parents_append {front : List Hash} (even : front.length % 2 = 0)
    (back : List Hash) : parents (front ++ back) = parents front ++ parents back := by
  suffices pairs (front ++ back) = pairs front ++ pairs back by simp [parents, this]
  induction front using pairs.induct with
  | case1 => rfl
  | case2 => cases even
  | case3 _ _ _ ih => simp [pairs, ih (by simp at even; omega)]

private theorem hasTwins_append {front : List Hash} (even : front.length % 2 = 0) (twin : Hash) :
    hasTwins (front ++ [twin, twin]) := by
  induction front using pairs.induct with
  | case1 => simp [hasTwins]
  | case2 => cases even
  | case3 _ _ _ ih => simp [hasTwins, ih (by simp at even; omega)]

/-- Repeating a lone tail gives another list with the same root, and that list is `mutated`. -/
theorem duplicated_tail {front tail : List Hash} (lone : LoneTail front tail) :
    root (front ++ (tail ++ tail)) = root (front ++ tail) ∧ mutated (front ++ (tail ++ tail)) := by
  obtain ⟨depth, count, some, frontLength, tailLength⟩ := lone
  induction depth generalizing front tail with
  | zero =>
    obtain ⟨last, rfl⟩ := List.length_eq_one_iff.mp tailLength
    have long (back : List Hash) : 1 < (front ++ back).length := by simp; omega
    have even : front.length % 2 = 0 := by omega
    rw [root_parents (long _), root_parents (long [last]), mutated_parents (long _),
      parents_append even, parents_append even]
    exact ⟨by simp [parents, pairs], by simp [hasTwins_append even]⟩
  | succ depth ih =>
    have := Nat.mul_pos some (Nat.two_pow_pos depth)
    rw [Nat.pow_succ, ← Nat.mul_assoc count] at frontLength
    have long (back : List Hash) : 1 < (front ++ back).length := by simp; omega
    have even : front.length % 2 = 0 := by omega
    have ⟨same, flagged⟩ := ih (front := parents front) (tail := parents tail)
      (by rw [length_parents]; omega) (by rw [length_parents]; omega)
    rw [root_parents (long _), root_parents (long tail), mutated_parents (long _),
      parents_append even, parents_append even, parents_append (by omega)]
    exact ⟨same, by simp [flagged]⟩

/-- The ambiguity exists for every list whose length is no power of two. -/
theorem root_is_ambiguous {leaves : List Hash} (some : leaves ≠ [])
    (ragged : ∀ depth, leaves.length ≠ 2 ^ depth) :
    ∃ other, other ≠ leaves ∧ root other = root leaves ∧ mutated other := by
  obtain ⟨front, tail, rfl, lone⟩ := exists_loneTail some ragged
  refine ⟨_, fun same => ?_, duplicated_tail lone⟩
  obtain ⟨depth, _, _, _, length⟩ := lone
  have := Nat.two_pow_pos depth
  have := congrArg List.length same
  simp only [List.length_append] at this
  omega

end Merkle

/--
Repeat the lone tail of a block. Its header still matches, and the mutation check is what refuses it.
-/
theorem duplicated_tail_is_refused {header : Header} {front tail : List Tx}
    (lone : LoneTail front tail)
    (committed : header.merkleRoot = Merkle.root (Block.txids ⟨header, front ++ tail⟩)) :
    Block.checkMerkle ⟨header, front ++ (tail ++ tail)⟩ = .error .merkleNotMutated := by
  have ⟨same, flagged⟩ := Merkle.duplicated_tail (front := front.map Tx.txid)
    (tail := tail.map Tx.txid) (by simpa [LoneTail] using lone)
  simp [Block.checkMerkle, Block.txids, require, same, flagged, committed, bind, Except.bind]

/-- So no block that ends in a repeated lone tail passes its checks, whatever its header. -/
theorem duplicated_tail_never_passes {header : Header} {front tail : List Tx} {network : Network}
    (lone : LoneTail front tail) :
    Block.check ⟨header, front ++ (tail ++ tail)⟩ network ≠ .ok () := by
  have ⟨_, flagged⟩ := Merkle.duplicated_tail (front := front.map Tx.txid)
    (tail := tail.map Tx.txid) (by simpa [LoneTail] using lone)
  simp [Block.check, Block.checkMerkle, Block.txids, Checked.then_iff, require_iff, flagged]

end Bitcoin
