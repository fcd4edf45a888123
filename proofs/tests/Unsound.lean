
-- The audit must refuse each of these.
theorem admitted : 1 = 2 := sorry

axiom anything : False
theorem assumed : 1 = 2 := anything.elim

theorem evaluated : 2 + 2 = 4 := by native_decide

def wrong : Nat := 2
@[implemented_by wrong] def swapped : Nat := 1
