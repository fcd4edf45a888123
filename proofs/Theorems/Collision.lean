import Spec.Hash

namespace Bitcoin

/--
These two messages break the hash. Some collision exists by counting alone, so "or there is a
collision" would say nothing: each theorem names the messages, or the list to find them in.
-/
def Collides {α : Type} (hash : Bytes → α) (a b : Bytes) : Prop := a ≠ b ∧ hash a = hash b

def Collision (a b : Bytes) : Prop := Collides hash256 a b

/-- A message of one list collides with one of the other. -/
def Clash {α : Type} (hash : Bytes → α) (these those : List Bytes) : Prop := ∃ a ∈ these, ∃ b ∈ those, Collides hash a b

theorem eq_of_no_clash {α : Type} {hash : Bytes → α} {these those : List Bytes} {a b : Bytes}
    (none : ¬Clash hash these those) (same : hash a = hash b) (first : a ∈ these) (second : b ∈ those) : a = b :=
  Classical.byContradiction fun differ => none ⟨a, first, b, second, differ, same⟩

theorem Hash.bytes_inj {a b : Hash} : a.bytes = b.bytes ↔ a = b := by
  cases a; cases b; simp

end Bitcoin
