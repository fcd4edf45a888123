import Spec.Network

/-! # The subsidies of mainnet add up to less than 21 million coins -/
namespace Bitcoin

/-- The subsidies of the blocks from height 1 to `height`. Genesis pays no coin. -/
def Network.issued (network : Network) : (height : Nat) → Nat
  | 0 => 0
  | height + 1 => network.issued height + network.subsidy (height + 1)

/-- The sum of one block's subsidy from each of the first `eras` eras. -/
private def perEra : (eras : Nat) → Nat
  | 0 => 0
  | eras + 1 => perEra eras + 5_000_000_000 / 2 ^ eras

private theorem issued_eq (height : Nat) :
    5_000_000_000 + mainnet.issued height =
      210_000 * perEra (height / 210_000) + (height % 210_000 + 1) * mainnet.subsidy height := by
  have subsidy (h : Nat) : mainnet.subsidy h = 5_000_000_000 / 2 ^ (h / 210_000) := rfl
  induction height with
  | zero => rfl
  | succ height ih =>
    rw [Network.issued, ← Nat.add_assoc, ih]
    by_cases last : height % 210_000 = 209_999
    · have era : (height + 1) / 210_000 = height / 210_000 + 1 := by omega
      have offset : (height + 1) % 210_000 = 0 := by omega
      rw [era, offset, last, perEra, ← subsidy]
      omega
    · have era : (height + 1) / 210_000 = height / 210_000 := by omega
      have offset : (height + 1) % 210_000 = height % 210_000 + 1 := by omega
      rw [subsidy (height + 1), era, offset, ← subsidy, Nat.succ_mul (height % 210_000 + 1)]
      omega

private theorem perEra_le (eras : Nat) : perEra eras ≤ 9_999_999_989 := by
  induction eras with
  | zero => decide
  | succ eras ih =>
    by_cases early : eras < 33
    · exact (by decide : ∀ eras < 33, perEra (eras + 1) ≤ 9_999_999_989) eras early
    · have : 2 ^ 33 ≤ 2 ^ eras := Nat.pow_le_pow_right (by decide) (by omega)
      rwa [perEra, Nat.div_eq_of_lt (by omega)]

/-- Mainnet never issues more than 20,999,949.9769 coins. -/
theorem issued_le (height : Nat) : mainnet.issued height ≤ 2_099_994_997_690_000 := by
  have total := issued_eq height
  have bound : perEra (height / 210_000) + mainnet.subsidy height ≤ _ :=
    perEra_le (height / 210_000 + 1)
  have : (height % 210_000 + 1) * mainnet.subsidy height ≤ 210_000 * mainnet.subsidy height :=
    Nat.mul_le_mul_right _ (by omega)
  omega

/-- From height 6,930,000 on, it has issued exactly that. -/
theorem issued_in_the_end {height : Nat} (late : 6_930_000 ≤ height) :
    mainnet.issued height = 2_099_994_997_690_000 := by
  have grows (eras : Nat) : 9_999_999_989 ≤ perEra (33 + eras) := by
    induction eras with
    | zero => decide
    | succ eras ih => exact Nat.le_add_right_of_le ih
  have reached := grows (height / 210_000 - 33)
  rw [Nat.add_sub_cancel' (by omega)] at reached
  have := issued_eq height
  have := issued_le height
  omega

end Bitcoin
