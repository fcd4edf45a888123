import Spec.Chain.Validity
import Theorems.Ledger
import Theorems.Subsidy

/-! # What a valid chain is made of, and how much money it can hold -/
namespace Bitcoin

variable {network : Network} {chain before after : Chain} {block : Block}

/-- The checks that a block has passed when it extends a chain. -/
structure Extends (network : Network) (before : Chain) (block : Block) (undo : Undo) (after : Chain) : Prop where
  alone : block.check network = .ok ()
  header : block.header.checkAfter network (before.ancestors network) = .ok ()
  version : block.header.checkVersion network (before.ancestors network).length = .ok ()
  body : block.checkAfter network (before.ancestors network) = .ok ()
  coins : before.ledger.connect network block = .ok (after.ledger, undo)
  spends : block.checkSpends network (before.ancestors network) undo = .ok ()
  links : after.links = (block, undo) :: before.links

theorem extends_of_ok (ok : before.extend network block = .ok after) :
    ∃ undo, Extends network before block undo after := by
  unpack [Chain.extend] at ok
  obtain ⟨alone, header, version, body, _, undo, coins, spends, rfl⟩ := ok
  exact ⟨undo, alone, header, version, body, coins, spends, rfl⟩

/-- A block that is valid under all the rules passes those of the coin set, so their theorems hold of it. -/
theorem valid_block_connects (ok : before.extend network block = .ok after) :
    ∃ undo, before.ledger.connect network block = .ok (after.ledger, undo)
      ∧ after.links = (block, undo) :: before.links :=
  (extends_of_ok ok).imp fun _ passed => ⟨passed.coins, passed.links⟩

theorem blocks_of_extend (ok : before.extend network block = .ok after) : after.blocks = block :: before.blocks :=
  have ⟨_, passed⟩ := extends_of_ok ok
  by simp [Chain.blocks, passed.links]

theorem headers_of_extend (ok : before.extend network block = .ok after) :
    after.headers = block.header :: before.headers :=
  have ⟨_, passed⟩ := extends_of_ok ok
  by simp [Chain.headers, passed.links]

theorem length_ancestors : (chain.ancestors network).length = chain.height + 1 := by
  simp [Chain.ancestors, Chain.headers, Chain.height]

theorem Chain.Valid.genesis : Chain.Valid {} network := rfl

theorem Chain.Valid.extend (valid : before.Valid network) (ok : before.extend network block = .ok after) :
    after.Valid network := by
  rw [Chain.Valid, blocks_of_extend ok, Chain.replay, valid]
  exact ok

/-- The valid chains are genesis, and the valid chains with one more block. -/
@[elab_as_elim] theorem Chain.Valid.induction {motive : Chain → Prop} {chain : Chain} (valid : chain.Valid network)
    (genesis : motive {})
    (extend : ∀ {before block after}, before.Valid network → before.extend network block = .ok after →
      motive before → motive after) : motive chain := by
  suffices ∀ blocks chain, Chain.replay network blocks = .ok chain → chain.Valid network ∧ motive chain from
    (this _ _ valid).2
  intro blocks
  induction blocks with
  | nil => rintro _ ⟨⟩; exact ⟨.genesis, genesis⟩
  | cons block earlier ih =>
    intro _ ok
    obtain ⟨before, replayed, ok⟩ := Checked.bind_iff.mp ok
    obtain ⟨valid, holds⟩ := ih _ replayed
    exact ⟨valid.extend ok, extend valid ok holds⟩

theorem Chain.Valid.cases (valid : chain.Valid network) :
    chain = {} ∨ ∃ (before : Chain) (block : Block), before.Valid network ∧ before.extend network block = .ok chain :=
  valid.induction (.inl rfl) fun valid ok _ => .inr ⟨_, _, valid, ok⟩

/-- The blocks decide the whole state. -/
theorem Chain.Valid.unique {other : Chain} (valid : chain.Valid network) (otherValid : other.Valid network)
    (same : chain.blocks = other.blocks) : chain = other :=
  Except.ok.inj (valid.symm.trans (same ▸ otherValid))

theorem Chain.Valid.height (valid : chain.Valid network) : chain.ledger.height = chain.height :=
  valid.induction rfl fun _ ok ih => by
    obtain ⟨_, passed⟩ := extends_of_ok ok
    rw [height_of_connect passed.coins, ih, Chain.height, Chain.height, passed.links, List.length_cons]

/-- On any network, a valid chain holds no more than its subsidies. -/
theorem supply_le_issued (valid : chain.Valid network) : supply chain.ledger.coins ≤ network.issued chain.height := by
  rw [← valid.height]
  refine valid.induction (Nat.le_refl 0) fun _ ok ih => ?_
  obtain ⟨_, passed⟩ := extends_of_ok ok
  have := no_inflation passed.coins
  rw [height_of_connect passed.coins, Network.issued]
  omega

/-- No valid chain of mainnet ever holds 21 million coins. -/
theorem never_21_million (valid : chain.Valid mainnet) : supply chain.ledger.coins < 21_000_000 * 100_000_000 := by
  have := supply_le_issued valid
  have := issued_le chain.height
  omega

end Bitcoin
