/-! # A proved replacement that keeps a list of millions from overflowing the stack -/
namespace Bitcoin

def sumInConstantStack {α : Type _} [Add α] [Zero α] (items : List α) : α :=
  items.reverse.foldl (fun total item => item + total) 0

@[csimp] theorem sum_eq_loop : @List.sum = @sumInConstantStack := by
  funext α _ _ items
  rw [sumInConstantStack, List.foldl_reverse, List.sum]

end Bitcoin
