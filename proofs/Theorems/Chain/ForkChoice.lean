import Theorems.Chain.Reorganisation

/-! # A node follows the valid chain with the most work, whatever it was sent -/
namespace Bitcoin
open Std

namespace Node

variable {network : Network} {node : Node} {now : Nat} {header : Header} {block : Block} {fork : Fork}

private structure Settled (network : Network) (node : Node) : Prop where
  sound : Sound network node
  work : node.work = node.active.work
  best : ∀ headers, Attainable network node.stored headers → totalWork headers ≤ node.work

/-! ## Taking a header -/

private theorem found_after_note {hash : Hash} {found : Fork} :
    (node.note header fork).index[hash]? = some found ↔
      node.index[hash]? = some found ∨ node.index[header.hash]? = none ∧ header.hash = hash ∧ fork = found := by
  simp only [note, HashMap.getElem?_insertIfNew, HashMap.mem_iff_isSome_getElem?]
  grind

private theorem Known.note {headers : List Header} (known : Known network node.index headers) :
    Known network (node.note header fork).index headers := found_after_note.mpr (.inl known)

/-- What is known of a fork that `placeHeader` yields, once it is noted. -/
private structure Placed (network : Network) (node : Node) (header : Header) (fork : Fork) : Prop where
  found : node.index[header.hash]? = some fork
  tip : fork.headers.headD network.genesis = header
  possible : fork.headers ≠ [] → header ∉ node.invalid

private theorem Settled.note (settled : Settled network node) (ok : node.placeHeader network now header = .ok fork) :
    Settled network (node.note header fork) ∧ Placed network (node.note header fork) header fork := by
  have tidy := settled.sound.tidy
  suffices Tidy network (node.note header fork).index node.stored node.forks
      ∧ Placed network (node.note header fork) header fork by
    refine ⟨⟨⟨this.1, settled.sound.valid, settled.sound.holds, fun other member => ?_⟩, settled.work, settled.best⟩,
      this.2⟩
    obtain ⟨indexed, refuted⟩ := settled.sound.invalid other member
    refine ⟨HashMap.mem_insertIfNew.mpr (.inr indexed), fun stored => ?_⟩
    obtain ⟨before, block, rule, valid, holds, same, known, failed⟩ := refuted stored
    exact ⟨before, block, rule, valid, holds, same, known.note, failed⟩
  have grown (fresh : node.index[header.hash]? = none →
      (tipHash network fork.headers = header.hash ∧ fork.work = totalWork fork.headers)
      ∧ ∃ earlier, fork.headers = header :: earlier ∧ header.previous = tipHash network earlier
        ∧ Known network node.index earlier) :
      Tidy network (node.note header fork).index node.stored node.forks := by
    refine ⟨fun found => ?_, fun known => ?_, tidy.genesis, fun fork listed =>
      (tidy.known fork listed).imp_left (·.note), tidy.listed⟩
    · obtain old | ⟨new, rfl, rfl⟩ := found_after_note.mp found
      · exact tidy.keyed old
      · exact (fresh new).1
    · obtain old | ⟨new, -, rfl⟩ := found_after_note.mp known
      · exact (tidy.linked old).imp_right (·.note)
      · obtain ⟨_, ⟨⟩, previous, known⟩ := (fresh new).2
        exact ⟨previous, known.note⟩
  unfold placeHeader at ok
  split at ok <;> unpack [] at ok
  next known found =>
    obtain ⟨⟨tip, possible⟩, rfl⟩ := ok
    refine ⟨grown (by simp [found]), found_after_note.mpr (.inl found), tip, fun some => ?_⟩
    obtain ⟨_, _, shape⟩ := List.exists_cons_of_ne_nil some
    simp only [isRuledOut, shape, List.headD_cons, List.any_cons, Bool.or_eq_false_iff,
      decide_eq_false_iff_not] at tip possible
    exact tip ▸ possible.1
  next new =>
    obtain ⟨-, parent, found, -, -, -, -, rfl⟩ := ok
    obtain ⟨previous, work⟩ := tidy.keyed found
    refine ⟨grown fun _ => ⟨⟨rfl, by simp [totalWork, work, Nat.add_comm]⟩, _, rfl, previous.symm,
      tidy.known_of_found found⟩,
      found_after_note.mpr (.inr ⟨new, rfl, rfl⟩), rfl, fun _ invalid => ?_⟩
    simpa [HashMap.mem_iff_isSome_getElem?, new] using (settled.sound.invalid header invalid).1

/-! ## Taking a block -/

private theorem Holds.store {blocks : List Block} (holds : Holds node.stored blocks)
    (new : block.header ∉ node.stored) :
    Holds (node.store block fork).stored blocks := fun other member => by
  have := holds other member
  have := HashMap.getElem?_eq_none new
  simp only [Node.store, HashMap.getElem?_insert]
  grind

private theorem Sound.store (sound : Sound network node) (placed : Placed network node block.header fork)
    (above : fork.headers ≠ []) (new : block.header ∉ node.stored) : Sound network (node.store block fork) := by
  have tidy := sound.tidy
  refine ⟨⟨tidy.keyed, tidy.linked, .tail _ tidy.genesis, ?_, fun {header entry} found => ?_⟩, sound.valid,
    sound.holds.store new, fun header member => ?_⟩
  · exact List.forall_mem_cons.mpr ⟨⟨tidy.known_of_found placed.found, (tidy.keyed placed.found).2⟩, tidy.known⟩
  · simp only [Node.store, HashMap.getElem?_insert, beq_iff_eq] at found
    split at found
    next same =>
      cases found
      obtain ⟨_, _, shape⟩ := List.exists_cons_of_ne_nil above
      exact ⟨same, fork, .head _, by simpa [shape, same] using placed.tip⟩
    next => exact (tidy.listed found).imp_right fun ⟨other, listed, head⟩ => ⟨other, .tail _ listed, head⟩
  · refine (sound.invalid header member).imp_right fun refuted stored => ?_
    have old := (HashMap.mem_insert.mp stored).resolve_left fun same => placed.possible above (eq_of_beq same ▸ member)
    obtain ⟨before, other, rule, valid, holds, rest⟩ := refuted old
    exact ⟨before, other, rule, valid, holds.store new, rest⟩

private theorem contenders_sorted : node.contenders.Pairwise (·.work ≥ ·.work) := by
  refine (List.pairwise_mergeSort (le := node.prefers) (fun a b c => ?_) (fun a b => ?_) _).imp ?_
  · have := List.le_trans (l₁ := node.seniority a) (l₂ := node.seniority b) (l₃ := node.seniority c)
    simp only [prefers]
    grind
  · have := List.le_total (node.seniority a) (node.seniority b)
    simp only [prefers]
    grind
  · simp only [prefers]
    grind

private theorem Sound.choose (sound : Sound network node) (work : node.work = node.active.work)
    (harmless : (node.settle network node.contenders).UndidNoOverwrite network) :
    Settled network (node.settle network node.contenders) := by
  have contends {headers} (attainable : Attainable network node.stored headers)
      (enough : node.work ≤ totalWork headers) :
      ∃ fork ∈ node.contenders, fork.headers = headers ∧ fork.work = totalWork headers := by
    obtain ⟨fork, listed, rfl⟩ := sound.tidy.fork_of_attainable attainable
    have work := (sound.tidy.known fork listed).2
    refine ⟨fork, ?_, rfl, work⟩
    simpa [contenders, isComplete, listed, work, enough] using fun _ => attainable.mem_stored
  have current : Attainable network node.stored node.active.headers := ⟨_, sound.valid, sound.holds, rfl⟩
  obtain ⟨old, oldContends, oldHeaders, oldWork⟩ := contends current (Nat.le_of_eq work)
  obtain ⟨settled, settledWork, best⟩ := sound.settle harmless contenders_sorted
    (fun fork member => sound.tidy.known fork (List.mem_filter.mp (List.mem_mergeSort.mp member)).1)
    ⟨old, oldContends, oldHeaders ▸ current⟩
  refine ⟨settled, settledWork, fun headers attainable => ?_⟩
  rw [settle_follows.stored] at attainable
  by_cases enough : node.work ≤ totalWork headers
  · obtain ⟨fork, member, rfl, work⟩ := contends attainable enough
    exact work ▸ best fork member attainable
  · have := best old oldContends (oldHeaders ▸ current)
    rw [Chain.work] at work
    omega

private theorem Settled.start : Settled network (.start network) := by
  have only {hash fork} : (Node.start network).index[hash]? = some fork ↔ network.genesis.hash = hash ∧ {} = fork := by
    simp [Node.start, HashMap.getElem?_insert]
  refine ⟨⟨⟨fun found => ?_, fun known => ?_, .head _, ?_, by simp [Node.start]⟩,
    .genesis, nofun, by simp [Node.start]⟩, rfl, ?_⟩
  · obtain ⟨rfl, rfl⟩ := only.mp found
    exact ⟨rfl, rfl⟩
  · cases (only.mp known).2
  · exact List.forall_mem_singleton.mpr ⟨only.mpr ⟨rfl, rfl⟩, rfl⟩
  · rintro (_ | ⟨header, _⟩) attainable
    · exact Nat.le_refl _
    · simpa [Node.start] using attainable.mem_stored (.head _)

private theorem Reachable.settled (reachable : Reachable network node) :
    node.UndidNoOverwrite network → Settled network node := by
  induction reachable with
  | start => exact fun _ => .start
  | header now header _ ih =>
    unfold submitHeader
    split
    · exact ih
    next ok => exact fun harmless => ((ih harmless).note ok).1
  | @block node now block _ ih =>
    unfold submitBlock
    split
    · exact ih
    next fork ok =>
    have noted (harmless) := (ih harmless).note (Checked.then_iff.mp ok).2
    dsimp only
    split
    · exact fun harmless => (noted harmless).1
    next fresh =>
    obtain ⟨above, new⟩ := not_or.mp fresh
    split
    · split
      · exact fun harmless => (noted harmless).1
      · intro harmless
        obtain ⟨⟨sound, work, best⟩, placed⟩ := noted harmless
        refine ⟨⟨sound.tidy, sound.valid, sound.holds, fun header member => ?_⟩, work, best⟩
        rcases HashSet.mem_insert.mp member with same | old
        · cases eq_of_beq same
          exact ⟨HashMap.mem_iff_isSome_getElem?.mpr (congrArg Option.isSome placed.found), (absurd · new)⟩
        · exact sound.invalid header old
    · intro harmless
      obtain ⟨settled, placed⟩ := noted (settle_follows.harmless harmless :)
      exact (settled.sound.store placed above new).choose settled.work harmless

end Node

variable {network : Network} {node other : Node} {chain after : Chain} {block : Block} {now : Nat}

/-- The active chain is valid, and no valid chain whose blocks the node has stored has more work. -/
theorem tip_has_most_work (reachable : node.Reachable network) (harmless : node.UndidNoOverwrite network) :
    node.active.Valid network ∧ Node.Holds node.stored node.active.blocks
      ∧ ∀ chain : Chain, chain.Valid network → Node.Holds node.stored chain.blocks → chain.work ≤ node.active.work :=
  have settled := reachable.settled harmless
  ⟨settled.sound.valid, settled.sound.holds, fun chain valid holds =>
    settled.work ▸ settled.best _ ⟨chain, valid, holds, rfl⟩⟩

/-- Two nodes on the same blocks have the same coins, by whichever reorganisations they came there. -/
theorem coins_are_path_independent (first : node.Reachable network) (second : other.Reachable network)
    (harmless : node.UndidNoOverwrite network ∧ other.UndidNoOverwrite network)
    (same : node.active.blocks = other.active.blocks) : node.active.ledger = other.active.ledger :=
  congrArg Chain.ledger ((tip_has_most_work first harmless.1).1.unique (tip_has_most_work second harmless.2).1 same)

/--
A node cannot meet `tip_has_most_work` by storing too little. It stores each block that validly extends
a chain that it holds, if the hash is new to it and the time is at most two hours ahead of its clock.
-/
theorem valid_block_is_stored (reachable : node.Reachable network) (harmless : node.UndidNoOverwrite network)
    (valid : chain.Valid network) (holds : Node.Holds node.stored chain.blocks)
    (ok : chain.extend network block = .ok after)
    (new : block.header.hash ∉ node.index) (timely : block.header.time.toNat ≤ now + 7200) :
    Node.Holds (node.submitBlock network now block).1.stored after.blocks := by
  have sound := (reachable.settled harmless).sound
  have attainable : Node.Attainable network node.stored chain.headers := ⟨chain, valid, holds, rfl⟩
  obtain ⟨_, passed⟩ := extends_of_ok ok
  have placed : node.placeHeader network now block.header
      = .ok ⟨block.header :: chain.headers, totalWork chain.headers + block.header.work⟩ := by
    unpack [Node.placeHeader, HashMap.getElem?_eq_none new, Node.previous_of_extend ok]
    exact ⟨(Checked.require_then_iff.mp passed.alone).1 rfl, _, sound.tidy.known_of_attainable attainable,
      Bool.eq_false_iff.mpr (sound.unattainable · attainable), passed.header, timely, passed.version, rfl⟩
  have unstored : block.header ∉ node.stored := fun stored => by
    obtain ⟨-, fork, listed, head⟩ := sound.tidy.listed (HashMap.getElem?_eq_some_getElem stored)
    obtain ⟨_, shape⟩ := List.head?_eq_some_iff.mp head
    exact new (HashMap.mem_iff_isSome_getElem?.mpr
      (congrArg Option.isSome (shape ▸ (sound.tidy.known fork listed).1 :)))
  have body : block.checkAfter network (chain.headers ++ [network.genesis]) = .ok () := passed.body
  simp only [Node.submitBlock, passed.alone, placed, bind, Except.bind, Node.note, unstored, reduceCtorEq, or_self,
    if_false, List.tail_cons, body, Node.settle_follows.stored, blocks_of_extend ok]
  exact List.forall_mem_cons.mpr ⟨by simp [Node.store], Node.Holds.store (node := node.note _ _) holds unstored⟩

end Bitcoin
