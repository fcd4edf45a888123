import Spec.Distinct
import Spec.Rule

/-! # When each construct of a checker succeeds -/
namespace Bitcoin

variable {α β : Type}

theorem Checked.bind_iff {first : Checked α} {next : α → Checked β} {result : β} :
    (first >>= next) = .ok result ↔ ∃ a, first = .ok a ∧ next a = .ok result := by
  cases first <;> simp [bind, Except.bind]

theorem Checked.then_iff {first : Checked Unit} {next : Unit → Checked β} {result : β} :
    (first >>= next) = .ok result ↔ first = .ok () ∧ next () = .ok result := by
  cases first <;> simp [bind, Except.bind]

theorem Checked.pure_iff {a b : α} : (pure a : Checked α) = .ok b ↔ a = b := by
  simp [pure, Except.pure]

theorem require_iff {rule : Rule} {p : Prop} [Decidable p] {done : Unit} :
    require rule p = .ok done ↔ p := by
  by_cases holds : p <;> simp [require, holds]

theorem distinct_iff {points : List OutPoint} : distinct points ↔ points.Nodup := by
  suffices ∀ seen, distinct points seen ↔ points.Nodup ∧ ∀ point ∈ points, point ∉ seen by
    simp [this]
  induction points with
  | nil => simp [distinct]
  | cons point rest ih =>
    intro seen
    simp only [distinct, Bool.and_eq_true, ih, Bool.not_eq_true', ← Bool.not_eq_true,
      Std.ExtTreeSet.contains_iff_mem, Std.ExtTreeSet.mem_insert, Std.compare_eq_iff_eq,
      List.nodup_cons, List.forall_mem_cons]
    grind

end Bitcoin
