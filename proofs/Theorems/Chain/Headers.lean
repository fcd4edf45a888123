import Theorems.Chain.Validity
import Theorems.Script.Instruction

/-! # Median time never falls, and a retarget moves by a factor of four at most -/
namespace Bitcoin

variable {network : Network} {chain before after : Chain} {block : Block} {ancestors : Ancestors} {header : Header}

/-! ## Median time -/

private theorem exists_least_above (times : List Nat) (bound : Nat) (some : ∃ time ∈ times, bound ≤ time) :
    ∃ time ∈ times, bound ≤ time ∧ times.countP (· < time) = times.countP (· < bound) := by
  obtain ⟨time, member, later⟩ := some
  obtain ⟨least, found⟩ := Option.isSome_iff_exists.mp
    (List.isSome_min?_of_mem (l := times.filter (bound ≤ ·)) (List.mem_filter.mpr ⟨member, decide_eq_true later⟩))
  simp only [List.min?_eq_some_iff, List.mem_filter, decide_eq_true_eq] at found
  exact ⟨least, found.1.1, found.1.2, List.countP_congr (by grind)⟩

private theorem medianTime_cons (later : medianTime ancestors < header.time.toNat) :
    medianTime ancestors ≤ medianTime (header :: ancestors) := by
  obtain zero | old : medianTime ancestors = 0 ∨
      ((ancestors.take 11).map (·.time.toNat)).countP (· < medianTime ancestors) ≤ min 11 ancestors.length / 2 := by
    have unfolded : medianTime ancestors = (List.max? (List.filter _ _)).getD 0 := rfl
    generalize found : List.max? (α := Nat) _ = greatest at unfolded
    cases greatest with
    | none => exact .inl unfolded
    | some median => exact .inr (by simpa [unfolded] using (List.mem_filter.mp (List.max?_mem found)).2)
  · omega
  generalize medianTime ancestors = median at *
  obtain ⟨time, member, above, count⟩ := exists_least_above (((header :: ancestors).take 11).map (·.time.toNat)) median
    ⟨_, .head _, Nat.le_of_lt later⟩
  refine Nat.le_trans above (List.le_max?_getD_of_mem (List.mem_filter.mpr ⟨member, decide_eq_true ?_⟩))
  have window := ((List.take_sublist_take_left (l := ancestors) (show 10 ≤ 11 by decide)).map (·.time.toNat)).countP_le
    (p := (· < median))
  rw [count, List.take_succ_cons, List.map_cons, List.countP_cons_of_neg (by simp; omega)]
  simp only [List.length_cons, List.length_map, List.length_take]
  omega

/-- In a valid chain, the median time is no lower than it was any number of blocks ago. -/
theorem median_time_never_falls (valid : chain.Valid network) (ago : Nat) :
    medianTime ((chain.ancestors network).drop ago) ≤ medianTime (chain.ancestors network) := by
  revert ago
  refine valid.induction (fun ago => ?_) fun {before block after} _ ok ih ago => ?_
  · cases ago with
    | zero => exact Nat.le_refl _
    | succ => simp [Chain.ancestors, Chain.headers, medianTime]
  · obtain ⟨_, passed⟩ := extends_of_ok ok
    have header := passed.header
    unpack [Header.checkAfter] at header
    rw [Chain.ancestors, headers_of_extend ok]
    cases ago with
    | zero => exact Nat.le_refl _
    | succ ago => exact Nat.le_trans (ih ago) (medianTime_cons header.2.2.1)

/-! ## Retargets -/

/-- The compact form rounds a target down, by at most one part in 32,768. -/
theorem compact_target_rounds_down {target : Nat} (fit : target < 2 ^ 256) :
    ∃ rounded : Nat, decodeTarget (encodeTarget target) = rounded ∧ rounded ≤ target
      ∧ target ≤ rounded + rounded / 2 ^ 15 := by
  by_cases zero : target = 0
  · exact ⟨0, by subst zero; decide, by omega, by omega⟩
  have upper := lt_signBit target
  have log := (Nat.log2_lt zero).mpr fit
  have lower := Nat.log2_self_le zero
  have width : signedWidth target = (target.log2 + 1) / 8 + 1 := if_neg zero
  rw [encodeTarget]
  generalize signedWidth target = w at *
  have read {mantissa : Nat} (small : mantissa < 2 ^ 23) :
      decodeTarget (.ofNat (w * 2 ^ 24 + mantissa)) = (mantissa * 256 ^ w / 256 ^ 3 : Nat) := by
    rw [decodeTarget, UInt32.toNat_ofNat_of_lt' (by simp only [UInt32.size]; omega),
      show (w * 2 ^ 24 + mantissa) % 2 ^ 23 = mantissa by omega, show (w * 2 ^ 24 + mantissa) / 2 ^ 24 = w by omega,
      if_neg (by simp only [Nat.testBit_eq_decide_div_mod_eq, decide_eq_true_eq]; omega)]
  obtain rfl | rfl | ⟨extra, rfl⟩ : w = 1 ∨ w = 2 ∨ ∃ extra, w = extra + 3 := by
    by_cases w < 3
    · omega
    · exact .inr (.inr ⟨w - 3, by omega⟩)
  · exact ⟨_, read (by omega), by omega, by omega⟩
  · exact ⟨_, read (by omega), by omega, by omega⟩
  have unit (bits : Nat) : 2 ^ (8 * extra + bits) = 2 ^ bits * 256 ^ extra := by
    rw [Nat.pow_add, Nat.pow_mul, Nat.mul_comm]
  rw [show 8 * (extra + 3) - 1 = 8 * extra + 23 by omega, unit] at upper
  replace lower := unit 15 ▸ Nat.le_trans (Nat.pow_le_pow_right (by decide) (show 8 * extra + 15 ≤ _ by omega)) lower
  have positive : 0 < 256 ^ extra := Nat.pow_pos (by decide)
  rw [Nat.pow_add 256, Nat.mul_div_mul_right _ _ (by decide), read ((Nat.div_lt_iff_lt_mul positive).mpr upper),
    Nat.pow_add 256, ← Nat.mul_assoc, Nat.mul_div_cancel _ (by decide)]
  have := Nat.mul_le_mul_right (256 ^ extra) ((Nat.le_div_iff_mul_le positive).mpr lower)
  have := Nat.div_add_mod' target (256 ^ extra)
  have := Nat.mod_lt target positive
  exact ⟨_, rfl, by omega, by omega⟩

/--
On mainnet, a header's target is at most four times its parent's, and at least a quarter of it but
for the rounding of the compact form. Within a period it is the parent's.
-/
theorem retarget_is_bounded {parent : Header} (sane : 0 < parent.target ∧ parent.target ≤ mainnet.powLimit)
    (required : header.bits = mainnet.requiredBits (parent :: ancestors) header.time) :
    header.target ≤ 4 * parent.target ∧ parent.target / 4 ≤ header.target + header.target / 2 ^ 15
      ∧ ((ancestors.length + 1) % 2016 ≠ 0 → header.target = parent.target) := by
  have fixed : mainnet.period = 2016 ∧ mainnet.retargets = true ∧ mainnet.easyWhenLate = false ∧ mainnet.bip94 = false
    ∧ mainnet.powLimit = 2 ^ 224 - 1 := ⟨rfl, rfl, rfl, rfl, rfl⟩
  simp only [Network.requiredBits, Network.retarget, fixed, blockInterval, List.headD_cons, List.length_cons, if_true,
    Bool.false_eq_true, if_false] at required sane
  split at required
  next boundary =>
    generalize clamp : min (max _ _) (2016 * 600 * 4) = taken at required
    have low := Nat.mul_le_mul_left parent.target.toNat (show 302400 ≤ taken by omega)
    have high := Nat.mul_le_mul_left parent.target.toNat (show taken ≤ 4838400 by omega)
    obtain ⟨rounded, same, _, _⟩ := compact_target_rounds_down
      (target := min (parent.target.toNat * taken / (2016 * 600)) (2 ^ 224 - 1)) (by omega)
    rw [← required, ← Header.target] at same
    omega
  next =>
    have : header.target = parent.target := congrArg decodeTarget required
    omega

/-- Each header of a valid chain meets the two assumptions of `retarget_is_bounded`, and is a sane parent. -/
theorem valid_header_has_required_target (ok : before.extend network block = .ok after) :
    block.header.bits = network.requiredBits (before.ancestors network) block.header.time
      ∧ 0 < block.header.target ∧ block.header.target ≤ network.powLimit := by
  obtain ⟨_, passed⟩ := extends_of_ok ok
  have work := of_decide_eq_true ((Checked.require_then_iff.mp passed.alone).1 rfl)
  have header := passed.header
  unpack [Header.checkAfter] at header
  exact ⟨header.2.1, work.1, work.2.1⟩

end Bitcoin
