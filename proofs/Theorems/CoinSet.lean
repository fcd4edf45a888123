import Spec.Coins
import Theorems.Checked

/-! # Lemmas on adding, removing and taking coins -/
namespace Bitcoin
open Std

variable {coins left : CoinSet} {point : OutPoint} {points : List OutPoint} {taken : List Coin}
  {entries : List (OutPoint × Coin)}

private theorem nodup_toList (coins : CoinSet) : coins.toList.Nodup :=
  ExtTreeMap.distinct_keys_toList.imp fun differ same => differ (by simp [same])

theorem supply_erase {coin : Coin} (held : coins[point]? = some coin) :
    supply coins = coin.output.amount + supply (coins.erase point) := by
  have reordered : coins.toList.Perm ((point, coin) :: (coins.erase point).toList) := by
    refine (List.perm_ext_iff_of_nodup (nodup_toList _) ?_).mpr fun ⟨p, c⟩ => ?_
    · simp [nodup_toList]
    · simp [ExtTreeMap.getElem?_erase]
      grind
  exact ((reordered.map _).map _).sum_nat

/-- An inequality, because the new coin may replace an old one. -/
theorem supply_insert (coin : Coin) :
    supply (coins.insert point coin) ≤ supply coins + coin.output.amount := by
  have same : (coins.insert point coin).erase point = coins.erase point := by
    ext; simp [ExtTreeMap.getElem?_erase, ExtTreeMap.getElem?_insert]; grind
  rw [supply_erase ExtTreeMap.getElem?_insert_self, same]
  cases held : coins[point]? with
  | some old => rw [supply_erase held]; omega
  | none =>
    have : coins.erase point = coins := by
      ext; simp only [ExtTreeMap.getElem?_erase, compare_eq_iff_eq]; grind
    rw [this]; omega

theorem supply_addCoins :
    supply (addCoins coins entries) ≤ supply coins + worth (entries.map (·.2)) := by
  induction entries generalizing coins with
  | nil => exact Nat.le_refl _
  | cons entry rest ih =>
    have := supply_insert (coins := coins) (point := entry.1) entry.2
    have := ih (coins := coins.insert entry.1 entry.2)
    simp only [addCoins, worth, List.foldl_cons, List.map_cons, List.sum_cons] at *
    omega

theorem worth_newCoins (tx : Tx) (height : Nat) :
    worth ((tx.newCoins height).map (·.2)) ≤ tx.valueOut := by
  simp only [Tx.newCoins, Tx.valueOut, worth, List.map_map, Function.comp_def]
  generalize 0 = first
  induction tx.outputs generalizing first with
  | nil => simp
  | cons output rest ih =>
    have := ih (first + 1)
    by_cases kept : output.spendable <;> simp [kept] <;> omega

theorem mem_addCoins : point ∈ addCoins coins entries ↔ point ∈ coins ∨ point ∈ entries.map (·.1) := by
  induction entries generalizing coins with
  | nil => simp [addCoins]
  | cons entry rest ih =>
    rw [addCoins, List.foldl_cons, ← addCoins, ih, ExtTreeMap.mem_insert, compare_eq_iff_eq]
    grind

theorem getElem?_addCoins (other : point ∉ entries.map (·.1)) :
    (addCoins coins entries)[point]? = coins[point]? := by
  induction entries generalizing coins with
  | nil => rfl
  | cons entry rest ih =>
    rw [List.map_cons, List.mem_cons, not_or] at other
    rw [addCoins, List.foldl_cons, ← addCoins, ih other.2]
    simp [ExtTreeMap.getElem?_insert, Ne.symm other.1]

theorem getElem?_removeCoins :
    (removeCoins coins points)[point]? = if point ∈ points then none else coins[point]? := by
  induction points generalizing coins with
  | nil => rfl
  | cons first rest ih =>
    rw [removeCoins, List.foldl_cons, ← removeCoins, ih]
    simp only [ExtTreeMap.getElem?_erase, compare_eq_iff_eq, List.mem_cons]
    grind

theorem removeCoins_addCoins (fresh : ∀ point ∈ entries.map (·.1), point ∉ coins) :
    removeCoins (addCoins coins entries) (entries.map (·.1)) = coins := by
  refine ExtTreeMap.ext_getElem? fun point => ?_
  rw [getElem?_removeCoins]
  split
  next added => exact (ExtTreeMap.getElem?_eq_none (fresh point added)).symm
  next other => exact getElem?_addCoins other

private theorem addCoins_insert {coin : Coin} (other : point ∉ entries.map (·.1)) :
    addCoins (coins.insert point coin) entries = (addCoins coins entries).insert point coin := by
  induction entries generalizing coins with
  | nil => rfl
  | cons entry rest ih =>
    rw [List.map_cons, List.mem_cons, not_or] at other
    refine Eq.trans (congrArg (addCoins · rest) ?_) (ih other.2)
    refine ExtTreeMap.ext_getElem? fun p => ?_
    simp only [ExtTreeMap.getElem?_insert, compare_eq_iff_eq]
    grind

/-- All that follows from `takeCoins coins points` yielding `left` and `taken`. -/
structure Taken (coins : CoinSet) (points : List OutPoint) (left : CoinSet) (taken : List Coin) :
    Prop where
  once : points.Nodup
  existed : ∀ point ∈ points, point ∈ coins
  mem_left : ∀ point, point ∈ left ↔ point ∈ coins ∧ point ∉ points
  supply : supply coins = supply left + worth taken
  restore : addCoins left (points.zip taken) = coins

theorem takeCoins_taken (ok : takeCoins coins points = .ok (left, taken)) :
    Taken coins points left taken := by
  induction points generalizing coins taken with
  | nil => cases ok; exact ⟨by simp, by simp, by simp, rfl, rfl⟩
  | cons point points ih =>
    rw [takeCoins] at ok
    split at ok
    next => cases ok
    next coin held =>
    obtain ⟨⟨_, others⟩, rest, ⟨⟩⟩ := Checked.bind_iff.mp ok
    obtain ⟨once, existed, mem_left, total, restore⟩ := ih rest
    simp only [ExtTreeMap.mem_erase, ne_eq, compare_eq_iff_eq] at existed mem_left
    have unique : point ∉ points := fun again => (existed _ again).1 rfl
    have present : point ∈ coins := by simp [ExtTreeMap.mem_iff_isSome_getElem?, held]
    refine ⟨List.nodup_cons.mpr ⟨unique, once⟩,
      List.forall_mem_cons.mpr ⟨present, fun p member => (existed p member).2⟩,
      fun p => by rw [mem_left, List.mem_cons]; grind, ?_, ?_⟩
    · rw [supply_erase held, total]
      simp only [worth, List.map_cons, List.sum_cons]
      omega
    · have other : point ∉ (points.zip others).map (·.1) := fun member =>
        have ⟨_, zipped, same⟩ := List.mem_map.mp member
        unique (same ▸ (List.of_mem_zip zipped).1)
      refine (addCoins_insert other).trans (restore ▸ ExtTreeMap.ext_getElem? fun p => ?_)
      simp only [ExtTreeMap.getElem?_insert, ExtTreeMap.getElem?_erase, compare_eq_iff_eq]
      grind

theorem Tx.connect_taken {tx : Tx} {height : Nat} {after : CoinSet}
    (ok : tx.connect height coins = .ok (after, taken)) :
    ∃ left, Taken coins tx.prevouts left taken ∧ tx.valueOut ≤ worth taken
      ∧ after = addCoins left (tx.newCoins height) := by
  obtain ⟨⟨left, _⟩, took, ok⟩ := Checked.bind_iff.mp ok
  simp only [Checked.then_iff, require_iff, Checked.pure_iff] at ok
  obtain ⟨_, _, covered, ⟨⟩⟩ := ok
  exact ⟨left, takeCoins_taken took, covered, rfl⟩

end Bitcoin
