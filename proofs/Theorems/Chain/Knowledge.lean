import Spec.Chain.Node
import Theorems.Chain.Validity

/-! # What always holds of the headers and blocks that a node has kept -/
namespace Bitcoin.Node
open Std

variable {network : Network} {node : Node} {index : HashMap Hash Fork} {stored : HashMap Header Stored}
  {forks : List Fork} {headers earlier : List Header} {header : Header} {block : Block} {chain : Chain} {fork : Fork}

/-- Each of these blocks is stored. -/
def Holds (stored : HashMap Header Stored) (blocks : List Block) : Prop :=
  ∀ block ∈ blocks, stored[block.header]?.map (·.block) = some block

def tipHash (network : Network) (headers : List Header) : Hash := (headers.headD network.genesis).hash

/-- The index has these headers under the hash of the last, with their work. -/
def Known (network : Network) (index : HashMap Hash Fork) (headers : List Header) : Prop :=
  index[tipHash network headers]? = some { headers, work := totalWork headers }

/-- These are the headers of a valid chain whose blocks are all stored. -/
def Attainable (network : Network) (stored : HashMap Header Stored) (headers : List Header) : Prop :=
  ∃ chain : Chain, chain.Valid network ∧ Holds stored chain.blocks ∧ chain.headers = headers

structure Tidy (network : Network) (index : HashMap Hash Fork) (stored : HashMap Header Stored) (forks : List Fork) :
    Prop where
  keyed : ∀ {hash fork}, index[hash]? = some fork → tipHash network fork.headers = hash
    ∧ fork.work = totalWork fork.headers
  linked : ∀ {header earlier}, Known network index (header :: earlier) →
    header.previous = tipHash network earlier ∧ Known network index earlier
  genesis : {} ∈ forks
  known : ∀ fork ∈ forks, Known network index fork.headers ∧ fork.work = totalWork fork.headers
  listed : ∀ {header entry}, stored[header]? = some entry →
    entry.block.header = header ∧ ∃ fork ∈ forks, fork.headers.head? = some header

theorem Known.unique {other : List Header} (first : Known network index headers) (second : Known network index other)
    (same : tipHash network headers = tipHash network other) : headers = other := by
  rw [Known, same, second] at first
  cases first
  rfl

theorem Tidy.known_of_found {hash : Hash} (tidy : Tidy network index stored forks) (found : index[hash]? = some fork) :
    Known network index fork.headers := by
  rw [Known, (tidy.keyed found).1, ← (tidy.keyed found).2, found]

theorem Tidy.known_suffix (tidy : Tidy network index stored forks) (known : Known network index headers)
    (part : earlier <:+ headers) : Known network index earlier := by
  obtain ⟨later, rfl⟩ := part
  induction later with
  | nil => exact known
  | cons _ _ ih => exact ih (tidy.linked known).2

theorem headD_ancestors : (chain.ancestors network).headD network.genesis = chain.headers.headD network.genesis := by
  rw [Chain.ancestors]
  cases chain.headers <;> rfl

theorem previous_of_extend {after : Chain} (ok : chain.extend network block = .ok after) :
    block.header.previous = tipHash network chain.headers :=
  have ⟨_, passed⟩ := extends_of_ok ok
  (Checked.require_then_iff.mp passed.header).1.trans (congrArg _ headD_ancestors)

/-- A valid chain of stored blocks is one of the node's forks. -/
theorem Tidy.fork_of_attainable (tidy : Tidy network index stored forks)
    (attainable : Attainable network stored headers) :
    ∃ fork ∈ forks, fork.headers = headers := by
  obtain ⟨chain, valid, holds, rfl⟩ := attainable
  revert holds
  refine valid.induction (fun _ => ⟨_, tidy.genesis, rfl⟩) fun {before block _} _ ok ih holds => ?_
  rw [blocks_of_extend ok, Holds, List.forall_mem_cons] at holds
  obtain ⟨parent, parentListed, same⟩ := ih holds.2
  obtain ⟨_, found, -⟩ := Option.map_eq_some_iff.mp holds.1
  obtain ⟨-, fork, listed, head⟩ := tidy.listed found
  obtain ⟨earlier, shape⟩ := List.head?_eq_some_iff.mp head
  obtain ⟨previous, known⟩ := tidy.linked (shape ▸ (tidy.known fork listed).1)
  cases known.unique (same ▸ (tidy.known parent parentListed).1) (previous.symm.trans (previous_of_extend ok))
  exact ⟨fork, listed, shape.trans (headers_of_extend ok).symm⟩

theorem Tidy.known_of_attainable (tidy : Tidy network index stored forks)
    (attainable : Attainable network stored headers) :
    Known network index headers :=
  have ⟨fork, listed, same⟩ := tidy.fork_of_attainable attainable
  same ▸ (tidy.known fork listed).1

theorem Attainable.cons (attainable : Attainable network stored (header :: earlier)) :
    ∃ (before after : Chain) (block : Block), before.Valid network ∧ Holds stored (block :: before.blocks)
      ∧ before.extend network block = .ok after ∧ block.header = header ∧ before.headers = earlier := by
  obtain ⟨chain, valid, holds, shape⟩ := attainable
  obtain rfl | ⟨before, block, valid, ok⟩ := valid.cases
  · cases shape
  · exact ⟨before, chain, block, valid, blocks_of_extend ok ▸ holds, ok, List.cons.inj (headers_of_extend ok ▸ shape)⟩

theorem Attainable.suffix (attainable : Attainable network stored headers) (part : earlier <:+ headers) :
    Attainable network stored earlier := by
  obtain ⟨later, rfl⟩ := part
  induction later with
  | nil => exact attainable
  | cons _ _ ih =>
    obtain ⟨before, _, _, valid, holds, -, -, same⟩ := attainable.cons
    exact ih ⟨before, valid, fun block member => holds block (.tail _ member), same⟩

theorem headers_eq_map (chain : Chain) : chain.headers = chain.blocks.map (·.header) := by
  simp [Chain.headers, Chain.blocks]

theorem Attainable.mem_stored (attainable : Attainable network stored headers) (member : header ∈ headers) :
    header ∈ stored := by
  obtain ⟨chain, -, holds, rfl⟩ := attainable
  obtain ⟨block, among, rfl⟩ := List.mem_map.mp (headers_eq_map chain ▸ member)
  obtain ⟨_, found, -⟩ := Option.map_eq_some_iff.mp (holds block among)
  simp [HashMap.mem_iff_isSome_getElem?, found]

private theorem Holds.unique {these those : List Block} (first : Holds stored these) (second : Holds stored those)
    (same : these.map (·.header) = those.map (·.header)) : these = those := by
  have read {blocks} (holds : Holds stored blocks) :
      (blocks.map (·.header)).map (stored[·]?.map (·.block)) = blocks.map some := by
    rw [List.map_map]
    exact List.map_congr_left holds
  exact (List.map_inj_right fun _ _ => Option.some.inj).mp ((read first).symm.trans (same ▸ read second))

/-- The stored block with this header failed on top of the chain that it belongs to. -/
def Refuted (network : Network) (index : HashMap Hash Fork) (stored : HashMap Header Stored) (header : Header) : Prop :=
  ∃ (before : Chain) (block : Block) (rule : Rule), before.Valid network ∧ Holds stored (block :: before.blocks)
    ∧ block.header = header ∧ Known network index (header :: before.headers) ∧ before.extend network block = .error rule

theorem Refuted.unattainable (refuted : Refuted network index stored header) (tidy : Tidy network index stored forks)
    (member : header ∈ headers) : ¬Attainable network stored headers := fun attainable => by
  obtain ⟨later, earlier, rfl⟩ := List.append_of_mem member
  replace attainable := attainable.suffix (List.suffix_append ..)
  obtain ⟨before, block, _, valid, holds, rfl, known, failed⟩ := refuted
  cases known.unique (tidy.known_of_attainable attainable) rfl
  obtain ⟨other, _, otherBlock, otherValid, otherHolds, ok, sameHeader, sameHeaders⟩ := attainable.cons
  obtain ⟨rfl, same⟩ := List.cons.inj (otherHolds.unique holds (by simp [sameHeader, ← headers_eq_map, sameHeaders]))
  rw [otherValid.unique valid same, failed] at ok
  cases ok

end Bitcoin.Node
