import Theorems.Chain.Knowledge

/-! # A reorganisation keeps the active chain valid, and ends on the first fork that is -/
namespace Bitcoin.Node
open Std

variable {network : Network} {node later : Node} {goal todo : List Header} {fork : Fork} {forks : List Fork}

/-- No block that replaced a coin was ever undone. Mainnet has two such blocks, both from 2010. -/
def UndidNoOverwrite (node : Node) (network : Network) : Prop :=
  ∀ block, .disconnected block ∈ node.events → ¬network.mayOverwrite block

structure Sound (network : Network) (node : Node) : Prop where
  tidy : Tidy network node.index node.stored node.forks
  valid : node.active.Valid network
  holds : Holds node.stored node.active.blocks
  invalid : ∀ header ∈ node.invalid,
    header.hash ∈ node.index ∧ (header ∈ node.stored → Refuted network node.index node.stored header)

/-- A reorganisation adds events, and leaves the headers and blocks as they are. -/
structure Follows (node later : Node) : Prop where
  index : later.index = node.index
  stored : later.stored = node.stored
  events : node.events ⊆ later.events

theorem Follows.refl : Follows node node := ⟨rfl, rfl, fun _ => id⟩

theorem Follows.trans {last : Node} (first : Follows node later) (second : Follows later last) : Follows node last :=
  ⟨second.index.trans first.index, second.stored.trans first.stored, fun _ member =>
    second.events (first.events member)⟩

theorem Follows.harmless (follows : Follows node later) (harmless : later.UndidNoOverwrite network) :
    node.UndidNoOverwrite network := fun block member => harmless block (follows.events member)

private theorem rewind_follows : Follows node (node.rewind goal) := by
  fun_induction rewind node goal
  · exact .refl
  · exact .refl
  next ih => exact ⟨ih.index, ih.stored, fun _ member => ih.events (.tail _ member)⟩

private theorem advance_follows : Follows node (node.advance network todo).1 := by
  fun_induction advance node network todo
  · exact .refl
  · exact .refl
  · exact ⟨rfl, rfl, List.subset_cons_self ..⟩
  next ih => exact ⟨ih.index, ih.stored, fun _ member => ih.events (.tail _ member)⟩

private theorem moveTo_follows : Follows node (node.moveTo network goal).1 := rewind_follows.trans advance_follows

theorem settle_follows : Follows node (node.settle network forks) := by
  fun_induction settle node network forks
  · exact .refl
  · assumption
  next node fork _ _ _ moved =>
    have follows := moved ▸ moveTo_follows (node := node) (network := network) (goal := fork.headers)
    exact ⟨follows.index, follows.stored, follows.events⟩
  next moved ih => exact (moved ▸ moveTo_follows).trans ih

private theorem Sound.rewind (sound : Sound network node) (harmless : (node.rewind goal).UndidNoOverwrite network) :
    Sound network (node.rewind goal) ∧ (node.rewind goal).active.headers <:+ goal := by
  fun_induction Node.rewind node goal
  next shape => exact ⟨sound, by simp [Chain.headers, shape]⟩
  next part => exact ⟨sound, List.isSuffixOf_iff_suffix.mp part⟩
  next node block undo links shape _ ih =>
    refine ih ?_ harmless
    obtain empty | ⟨before, _, valid, ok⟩ := sound.valid.cases
    · rw [empty] at shape; cases shape
    obtain ⟨_, connected, grown⟩ := valid_block_connects ok
    cases shape.symm.trans grown
    rw [undo_restores connected (rewind_follows.harmless harmless block (.head _))]
    exact ⟨sound.tidy, valid, fun block member =>
      sound.holds block (blocks_of_extend ok ▸ .tail _ member), sound.invalid⟩

/-- What a move towards `goal` must achieve: to get there, or to show that nobody could. -/
private def Outcome (network : Network) (stored : HashMap Header Stored) (goal : List Header) (result : Node × Bool) :
    Prop :=
  Sound network result.1 ∧ if result.2 then result.1.active.headers = goal else ¬Attainable network stored goal

private theorem Sound.advance (sound : Sound network node) (known : Known network node.index goal)
    (route : todo.reverse ++ node.active.headers = goal) :
    Outcome network node.stored goal (node.advance network todo) := by
  fun_induction Node.advance node network todo
  next => exact ⟨sound, route⟩
  next node header _ missing =>
    refine ⟨sound, fun attainable => ?_⟩
    have := attainable.mem_stored (header := header) (by simp [← route])
    simp [HashMap.mem_iff_isSome_getElem?, missing] at this
  next node header _ block _ found rule failed =>
    obtain rfl : block.header = header := (sound.tidy.listed found).1
    have here : Known network node.index (block.header :: node.active.headers) :=
      sound.tidy.known_suffix known (by simp [← route])
    have refuted : Refuted network node.index node.stored block.header :=
      ⟨_, block, rule, sound.valid, List.forall_mem_cons.mpr ⟨by simp [found], sound.holds⟩, rfl, here, failed⟩
    refine ⟨⟨sound.tidy, sound.valid, sound.holds, fun other member => ?_⟩,
      refuted.unattainable sound.tidy (by simp [← route])⟩
    rcases HashSet.mem_insert.mp member with same | old
    · cases eq_of_beq same
      exact ⟨HashMap.mem_iff_isSome_getElem?.mpr (congrArg Option.isSome here), fun _ => refuted⟩
    · exact sound.invalid other old
  next node header _ block _ found active ok _ ih =>
    obtain rfl : block.header = header := (sound.tidy.listed found).1
    refine ih ⟨sound.tidy, sound.valid.extend ok, ?_, sound.invalid⟩ known (by simp [headers_of_extend ok, ← route])
    exact blocks_of_extend ok ▸ List.forall_mem_cons.mpr ⟨by simp [found], sound.holds⟩

private theorem Sound.moveTo (sound : Sound network node) (known : Known network node.index goal)
    (harmless : (node.moveTo network goal).1.UndidNoOverwrite network) :
    Outcome network node.stored goal (node.moveTo network goal) := by
  obtain ⟨rewound, above, split⟩ := sound.rewind (advance_follows.harmless harmless)
  have follows := rewind_follows (node := node) (goal := goal)
  refine follows.stored ▸ rewound.advance (follows.index ▸ known) ?_
  generalize node.rewind goal = fork at split
  subst split
  simp [Chain.headers]

theorem Sound.unattainable (sound : Sound network node) (ruledOut : node.isRuledOut fork) :
    ¬Attainable network node.stored fork.headers := fun attainable => by
  obtain ⟨header, member, invalid⟩ := List.any_eq_true.mp ruledOut
  have refuted := (sound.invalid header (of_decide_eq_true invalid)).2 (attainable.mem_stored member)
  exact refuted.unattainable sound.tidy member attainable

theorem Sound.settle (sound : Sound network node) (harmless : (node.settle network forks).UndidNoOverwrite network)
    (sorted : forks.Pairwise (·.work ≥ ·.work))
    (known : ∀ fork ∈ forks, Known network node.index fork.headers ∧ fork.work = totalWork fork.headers)
    (some : ∃ fork ∈ forks, Attainable network node.stored fork.headers) :
    let settled := node.settle network forks
    Sound network settled ∧ settled.work = settled.active.work
      ∧ ∀ fork ∈ forks, Attainable network node.stored fork.headers → fork.work ≤ settled.work := by
  induction forks generalizing node with
  | nil => simp at some
  | cons fork worse ih =>
    rw [List.forall_mem_cons] at known
    rw [List.pairwise_cons] at sorted
    have skipped {later : Node} (follows : Follows node later) (sound : Sound network later)
        (harmless : (later.settle network worse).UndidNoOverwrite network)
        (unattainable : ¬Attainable network node.stored fork.headers) :=
      ih sound harmless sorted.2 (follows.index ▸ known.2) (by simpa [follows.stored, unattainable] using some)
    simp only [List.forall_mem_cons]
    rw [Node.settle] at harmless ⊢
    split
    next ruledOut =>
      have unattainable := sound.unattainable ruledOut
      rw [if_pos ruledOut] at harmless
      simpa only [unattainable, false_imp_iff, true_and] using skipped .refl sound harmless unattainable
    next possible =>
      rw [if_neg possible] at harmless
      have outcome := sound.moveTo known.1.1
      have follows := moveTo_follows (node := node) (network := network) (goal := fork.headers)
      generalize node.moveTo network fork.headers = result at *
      obtain ⟨moved, _ | _⟩ := result
      · obtain ⟨sound, unattainable⟩ := outcome (settle_follows.harmless harmless)
        have rest := skipped follows sound harmless unattainable
        exact ⟨rest.1, rest.2.1, (absurd · unattainable), follows.stored ▸ rest.2.2⟩
      · obtain ⟨sound, arrived⟩ := outcome harmless
        exact ⟨⟨sound.tidy, sound.valid, sound.holds, sound.invalid⟩, known.1.2.trans (congrArg totalWork arrived.symm),
          fun _ => Nat.le_refl _, fun other member _ => sorted.1 other member⟩

end Bitcoin.Node
