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

theorem expect_iff {rule : Rule} {option : Option α} {a : α} : expect rule option = .ok a ↔ option = some a := by
  cases option <;> simp [expect]

theorem Checked.require_then_iff {rule : Rule} {p : Prop} [Decidable p] {next : Unit → Checked β} {result : β} :
    (require rule p >>= next) = .ok result ↔ p ∧ next () = .ok result := by
  rw [Checked.then_iff, require_iff]

theorem Checked.throw_iff {rule : Rule} {a : α} : (throw rule : Checked α) = .ok a ↔ False :=
  iff_false_intro nofun

theorem Checked.ite_iff {p : Prop} [Decidable p] {a b : Checked α} {result : α} :
    (if p then a else b) = .ok result ↔ p ∧ a = .ok result ∨ ¬p ∧ b = .ok result := by
  split <;> simp [*]

theorem Checked.toBool_iff {checked : Checked α} : checked.toBool ↔ ∃ a, checked = .ok a := by
  cases checked <;> simp [Except.toBool]

theorem Checked.forM_iff {check : α → Checked Unit} {items : List α} {done : Unit} :
    items.forM check = .ok done ↔ ∀ item ∈ items, check item = .ok () := by
  induction items with
  | nil => exact iff_of_true rfl nofun
  | cons first rest ih => rw [List.forM, Checked.then_iff, ih, List.forall_mem_cons]

/-- What holds at the start, and is kept by each step that succeeds, holds at the end. -/
theorem Checked.foldlM_invariant {step : β → α → Checked β} {items : List α} {first last : β}
    (invariant : β → Prop) (ok : items.foldlM step first = .ok last) (start : invariant first)
    (kept : ∀ {state item next}, invariant state → step state item = .ok next → invariant next) :
    invariant last := by
  induction items generalizing first with
  | nil => cases ok; exact start
  | cons item items ih =>
    obtain ⟨_, stepped, rest⟩ := Checked.bind_iff.mp ok
    exact ih rest (kept start stepped)

theorem exists_unit {p : Unit → Prop} : (∃ done, p done) ↔ p () := ⟨fun ⟨_, holds⟩ => holds, (⟨(), ·⟩)⟩

open Lean.Parser.Tactic in
/-- Turns "this `do` block succeeds" into what each of its lines yields. -/
macro "unpack" " [" definitions:simpLemma,* "]" place:(location)? : tactic =>
  `(tactic| simp only [Checked.bind_iff, exists_unit, Checked.pure_iff,
    Checked.throw_iff, Checked.ite_iff, require_iff, expect_iff, Prod.exists, Prod.mk.injEq, $definitions,*] $(place)?)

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
