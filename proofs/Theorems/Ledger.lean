import Spec.Ledger
import Theorems.CoinSet

/-! # What a valid block can do to the coin set -/
namespace Bitcoin

variable {network : Network} {height : Nat} {coins final : CoinSet}
  {txs : List Tx} {undo : Undo} {before after : Ledger} {block : Block}

/-- Every outpoint that these transactions spend, with any repeats. -/
def spentPoints (txs : List Tx) : List OutPoint := txs.flatMap Tx.prevouts

/-! ## The transactions after the coinbase -/

private theorem connectTxs_cons {tx : Tx}
    (ok : connectTxs height coins (tx :: txs) = .ok (final, undo)) :
    ∃ left spent later, Taken coins tx.prevouts left spent ∧ tx.valueOut ≤ worth spent
      ∧ connectTxs height (addCoins left (tx.newCoins height)) txs = .ok (final, later)
      ∧ undo = spent :: later := by
  obtain ⟨⟨_, spent⟩, first, ok⟩ := Checked.bind_iff.mp ok
  obtain ⟨⟨_, later⟩, rest, ⟨⟩⟩ := Checked.bind_iff.mp ok
  obtain ⟨left, taken, covered, rfl⟩ := Tx.connect_taken first
  exact ⟨left, spent, later, taken, covered, rest, rfl⟩

private theorem connectTxs_supply (ok : connectTxs height coins txs = .ok (final, undo)) :
    supply final + fees txs undo ≤ supply coins := by
  suffices (txs.map Tx.valueOut).sum ≤ (undo.map worth).sum
      ∧ supply final + (undo.map worth).sum ≤ supply coins + (txs.map Tx.valueOut).sum by
    unfold fees; omega
  induction txs generalizing coins undo with
  | nil => cases ok; simp
  | cons tx txs ih =>
    obtain ⟨left, spent, later, taken, covered, rest, rfl⟩ := connectTxs_cons ok
    have := ih rest
    have := taken.supply
    have := supply_addCoins (coins := left) (entries := tx.newCoins height)
    have := worth_newCoins tx height
    simp only [List.map_cons, List.sum_cons]
    omega

/-- What BIP30 secures: `txs` create each outpoint once, and none that is in the set. -/
private def Fresh (coins : CoinSet) (txs : List Tx) (height : Nat) : Prop :=
  (newPoints txs height).Nodup ∧ ∀ point ∈ newPoints txs height, point ∉ coins

private theorem newPoints_cons (tx : Tx) :
    newPoints (tx :: txs) height = (tx.newCoins height).map (·.1) ++ newPoints txs height := rfl

private theorem Fresh.added {tx : Tx} (once : (newPoints (tx :: txs) height).Nodup)
    (absent : ∀ point ∈ newPoints txs height, point ∉ coins) :
    Fresh (addCoins coins (tx.newCoins height)) txs height := by
  obtain ⟨_, once, apart⟩ := List.nodup_append.mp (newPoints_cons tx ▸ once)
  exact ⟨once, fun point later held =>
    (mem_addCoins.mp held).elim (absent point later) (apart _ · _ later rfl)⟩

private theorem Fresh.step {tx : Tx} {left : CoinSet} {spent : List Coin}
    (fresh : Fresh coins (tx :: txs) height) (taken : Taken coins tx.prevouts left spent) :
    Fresh (addCoins left (tx.newCoins height)) txs height :=
  .added fresh.1 fun point later held =>
    fresh.2 point (List.mem_append_right _ later) ((taken.mem_left _).mp held).1

private theorem connectTxs_spends (fresh : Fresh coins txs height)
    (ok : connectTxs height coins txs = .ok (final, undo)) :
    (spentPoints txs).Nodup
      ∧ (∀ point ∈ spentPoints txs, point ∈ coins ∨ point ∈ newPoints txs height)
      ∧ ∀ point, point ∈ final ↔
        (point ∈ coins ∨ point ∈ newPoints txs height) ∧ point ∉ spentPoints txs := by
  induction txs generalizing coins undo with
  | nil => cases ok; simp [spentPoints, newPoints]
  | cons tx txs ih =>
    obtain ⟨left, spent, later, taken, -, rest, rfl⟩ := connectTxs_cons ok
    obtain ⟨once, existed, remains⟩ := ih (fresh.step taken) rest
    have absent := fresh.2
    have split : spentPoints (tx :: txs) = tx.prevouts ++ spentPoints txs := rfl
    simp only [split, newPoints_cons, List.mem_append, mem_addCoins, taken.mem_left,
      List.nodup_append] at existed remains absent ⊢
    generalize (tx.newCoins height).map (·.1) = created at *
    have held := taken.existed
    refine ⟨⟨taken.once, once, ?_⟩, ?_, ?_⟩ <;> clear ih ok rest fresh split <;> grind

private theorem connectTxs_undone (fresh : Fresh coins txs height)
    (ok : connectTxs height coins txs = .ok (final, undo)) :
    disconnectTxs height final txs undo = coins := by
  induction txs generalizing coins undo with
  | nil => cases ok; rfl
  | cons tx txs ih =>
    obtain ⟨left, spent, later, taken, -, rest, rfl⟩ := connectTxs_cons ok
    rw [disconnectTxs, ih (fresh.step taken) rest, Tx.disconnect, Tx.newPoints,
      removeCoins_addCoins, taken.restore]
    exact fun point created held =>
      fresh.2 point (List.mem_append_left _ created) ((taken.mem_left _).mp held).1

/-! ## Blocks -/

private structure Connected (network : Network) (before after : Ledger)
    (block : Block) (coinbase : Tx) (txs : List Tx) (undo : Undo) : Prop where
  height : after.height = before.height + 1
  fresh : Fresh (addCoins before.coins (coinbase.newCoins after.height)) txs after.height
  coinbaseFresh : ¬network.mayOverwrite block →
    ∀ point ∈ coinbase.newPoints after.height, point ∉ before.coins
  ok : connectTxs after.height (addCoins before.coins (coinbase.newCoins after.height)) txs
    = .ok (after.coins, undo)
  reward : coinbase.valueOut ≤ network.subsidy after.height + fees txs undo

private theorem connected (ok : before.connect network block = .ok (after, undo)) :
    ∃ coinbase txs, block.txs = coinbase :: txs
      ∧ Connected network before after block coinbase txs undo := by
  unfold Ledger.connect at ok
  split at ok
  next coinbase txs shape =>
    simp only [Checked.then_iff, require_iff, distinct_iff, List.all_eq_true,
      decide_eq_true_eq] at ok
    obtain ⟨absent, once, ok⟩ := ok
    obtain ⟨⟨_, _⟩, rest, ok⟩ := Checked.bind_iff.mp ok
    simp only [Checked.then_iff, require_iff, Checked.pure_iff] at ok
    obtain ⟨-, reward, ⟨⟩⟩ := ok
    refine ⟨coinbase, txs, shape, rfl, .added once fun point later => absent point ?_,
      fun ordinary point created => absent point ?_, rest, reward⟩
    · split
      · exact later
      · exact List.mem_append_right _ later
    · rw [if_neg ordinary]
      exact List.mem_append_left _ created
  next => cases ok

theorem height_of_connect (ok : before.connect network block = .ok (after, undo)) : after.height = before.height + 1 :=
  have ⟨_, _, _, facts⟩ := connected ok
  facts.height

theorem connectTxs_of_connect (ok : before.connect network block = .ok (after, undo)) :
    ∃ coinbase txs, block.txs = coinbase :: txs ∧
      connectTxs after.height (addCoins before.coins (coinbase.newCoins after.height)) txs = .ok (after.coins, undo) :=
  have ⟨coinbase, txs, shape, facts⟩ := connected ok
  ⟨coinbase, txs, shape, facts.ok⟩

/-- A valid block creates no money beyond its subsidy. -/
theorem no_inflation (ok : before.connect network block = .ok (after, undo)) :
    supply after.coins ≤ supply before.coins + network.subsidy (before.height + 1) := by
  obtain ⟨coinbase, txs, -, height, -, -, rest, reward⟩ := connected ok
  have := connectTxs_supply rest
  have := supply_addCoins (coins := before.coins) (entries := coinbase.newCoins after.height)
  have := worth_newCoins coinbase after.height
  rw [← height]
  omega

/--
A valid block spends no coin twice. Each one that it spends was in the set or is made by the block,
and the set afterwards holds exactly the others, so no later block finds a spent one there.
-/
theorem no_double_spend (ok : before.connect network block = .ok (after, undo)) :
    let spent := spentPoints block.txs.tail
    let available point := point ∈ before.coins ∨ point ∈ newPoints block.txs after.height
    spent.Nodup ∧ (∀ point ∈ spent, available point)
      ∧ ∀ point, point ∈ after.coins ↔ available point ∧ point ∉ spent := by
  obtain ⟨coinbase, txs, shape, facts⟩ := connected ok
  simpa only [shape, List.tail_cons, newPoints_cons, mem_addCoins, List.mem_append, or_assoc]
    using connectTxs_spends facts.fresh facts.ok

/--
A valid block is exactly undone by its undo data. That is false of a coinbase that replaced a coin,
here as in Bitcoin Core, because undo data does not record the coin replaced.
-/
theorem undo_restores (ok : before.connect network block = .ok (after, undo))
    (ordinary : ¬network.mayOverwrite block) :
    after.disconnect block undo = before := by
  obtain ⟨coinbase, txs, shape, facts⟩ := connected ok
  have coinbaseOnly : newPoints ((coinbase :: txs).take 1) after.height
      = (coinbase.newCoins after.height).map (·.1) := List.append_nil _
  simp only [Ledger.disconnect, shape, List.tail_cons, coinbaseOnly]
  rw [connectTxs_undone facts.fresh facts.ok,
    removeCoins_addCoins (facts.coinbaseFresh ordinary), facts.height]
  rfl

end Bitcoin
