import Spec.Transaction
import Std.Data.ExtTreeSet

/-! # An order on outpoints, for sets and maps of them -/
namespace Bitcoin

instance : Ord OutPoint := ⟨compareLex (compareOn (·.index)) (compareOn (·.txid.bytes.data))⟩

instance : Std.TransOrd OutPoint := inferInstanceAs (Std.TransCmp (compareLex _ _))

instance : Std.LawfulEqOrd OutPoint where
  eq_of_compare {a b} same := by
    obtain ⟨⟨⟨_⟩, _⟩, _⟩ := a
    obtain ⟨⟨⟨_⟩, _⟩, _⟩ := b
    have := compareLex_eq_eq.mp same
    simp_all [compareOn]

/-- `List.Nodup` without comparing every pair. `distinct_iff` proves them the same. -/
def distinct (points : List OutPoint) (seen : Std.ExtTreeSet OutPoint := ∅) : Bool :=
  match points with
  | [] => true
  | point :: rest => !seen.contains point && distinct rest (seen.insert point)

end Bitcoin
