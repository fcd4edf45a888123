import Spec.Hash

/-! # The merkle tree of a block -/
namespace Bitcoin.Merkle

variable {α : Type}

/-- Neighbours, two by two. An odd one out is paired with itself. -/
def pairs : List α → List (α × α)
  | [] => []
  | [last] => [(last, last)]
  | left :: right :: rest => (left, right) :: pairs rest

def pairsLoop (done : Array (α × α)) : List α → List (α × α)
  | [] => done.toList
  | [last] => (done.push (last, last)).toList
  | left :: right :: rest => pairsLoop (done.push (left, right)) rest

def pairsInConstantStack (items : List α) : List (α × α) := pairsLoop #[] items

/-- Lets the compiler run the loop wherever `pairs` is written. -/
@[csimp] theorem pairs_eq_loop : @pairs = @pairsInConstantStack := by
  funext α items
  suffices ∀ done, pairsLoop done items = done.toList ++ pairs items by
    simp [pairsInConstantStack, this]
  induction items using pairs.induct <;> simp [pairs, pairsLoop, *]

theorem length_pairs (items : List α) : (pairs items).length = (items.length + 1) / 2 := by
  induction items using pairs.induct <;> simp [pairs, *] <;> omega

/-- The 64 bytes whose hash is the parent of two nodes. -/
def message (pair : Hash × Hash) : Bytes := pair.1.bytes ++ pair.2.bytes

/-- The level above. -/
def parents (level : List Hash) : List Hash := (pairs level).map fun pair => hash256 (message pair)

theorem length_parents (level : List Hash) : (parents level).length = (level.length + 1) / 2 := by
  simp [parents, length_pairs]

def root (level : List Hash) : Hash :=
  if level.length ≤ 1 then level.headD .zero else root (parents level)
termination_by level.length
decreasing_by rw [length_parents]; omega

/-- Two siblings are equal. An odd one out has no sibling. -/
def hasTwins : List Hash → Bool
  | left :: right :: rest => left = right || hasTwins rest
  | _ => false

/-- Some level has twins, so that a shorter list may have the same root (CVE-2012-2459). -/
def mutated (level : List Hash) : Bool :=
  if level.length ≤ 1 then false else hasTwins level || mutated (parents level)
termination_by level.length
decreasing_by rw [length_parents]; omega

end Bitcoin.Merkle
