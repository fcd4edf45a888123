import Theorems.Chain.Validity
import Theorems.Script.Run

/-! # Each input of a valid block is a valid spend of a coin that the chain made -/
namespace Bitcoin
open Std

variable {network : Network} {chain before after : Chain} {block : Block} {spend : Spend} {coin : Coin}
  {coins final : CoinSet} {undo : Undo} {height : Nat} {origin : OutPoint → Coin → Prop}

/-- The block validly extends the chain, and this is one of its inputs with the coin that it spent. -/
def Chain.Spends (before : Chain) (network : Network) (block : Block) (spend : Spend) (coin : Coin) : Prop :=
  ∃ after undo, before.extend network block = .ok after ∧ after.links.head? = some (block, undo)
    ∧ (spend, coin) ∈ block.spends undo

/-- The flags of the next block. -/
def Chain.flags (before : Chain) (network : Network) (block : Block) : Flags :=
  network.flags block.header (before.height + 1)

private def Every (coins : CoinSet) (origin : OutPoint → Coin → Prop) :=
  ∀ point coin, coins[point]? = some coin → origin point coin

private theorem Every.add {entries : List (OutPoint × Coin)} (old : Every coins origin)
    (new : ∀ entry ∈ entries, origin entry.1 entry.2) : Every (addCoins coins entries) origin := by
  refine List.foldlRecOn entries _ (motive := (Every · origin)) old fun _ old entry member point coin => ?_
  have := new entry member
  have := old point coin
  simp only [ExtTreeMap.getElem?_insert, compare_eq_iff_eq]
  grind

private theorem Every.take {points : List OutPoint} {taken : List Coin} (old : Every coins origin)
    (ok : takeCoins coins points = .ok (final, taken)) :
    Every final origin ∧ taken.length = points.length ∧ ∀ pair ∈ points.zip taken, origin pair.1 pair.2 := by
  induction points generalizing coins taken with
  | nil => cases ok; exact ⟨old, rfl, nofun⟩
  | cons point points ih =>
    rw [takeCoins] at ok
    split at ok
    next => cases ok
    next coin held =>
    obtain ⟨⟨_, _⟩, rest, ⟨⟩⟩ := Checked.bind_iff.mp ok
    obtain ⟨left, count, each⟩ := ih (fun p c found => old p c (by simp_all [ExtTreeMap.getElem?_erase])) rest
    exact ⟨left, congrArg (· + 1) count, List.forall_mem_cons.mpr ⟨old _ _ held, each⟩⟩

/-- The undo data holds one mature coin of that origin for each input. -/
private def Accounts (origin : OutPoint → Coin → Prop) (height : Nat) (txs : List Tx) (undo : Undo) :=
  undo.length = txs.length ∧ ∀ entry ∈ txs.zip undo, entry.2.length = entry.1.inputs.length
    ∧ entry.2.all (·.matureAt height) ∧ ∀ pair ∈ entry.1.prevouts.zip entry.2, origin pair.1 pair.2

private theorem Every.connectTxs {txs : List Tx} (old : Every coins origin)
    (new : ∀ tx ∈ txs, ∀ entry ∈ tx.newCoins height, origin entry.1 entry.2)
    (ok : connectTxs height coins txs = .ok (final, undo)) : Every final origin ∧ Accounts origin height txs undo := by
  induction txs generalizing coins undo with
  | nil => cases ok; exact ⟨old, rfl, nofun⟩
  | cons tx txs ih =>
    rw [List.forall_mem_cons] at new
    unpack [Bitcoin.connectTxs, Tx.connect] at ok
    obtain ⟨_, _, ⟨_, _, took, mature, -, -, rfl, rfl⟩, _, _, rest, rfl, rfl⟩ := ok
    obtain ⟨left, count, each⟩ := old.take took
    obtain ⟨every, length, others⟩ := ih (left.add new.1) new.2 rest
    exact ⟨every, congrArg (· + 1) length,
      List.forall_mem_cons.mpr ⟨⟨by simpa [Tx.prevouts] using count, mature, each⟩, others⟩⟩

private theorem Every.connect (old : Every before.ledger.coins origin)
    (passed : Extends network before block undo after)
    (new : ∀ tx ∈ block.txs, ∀ entry ∈ tx.newCoins (before.ledger.height + 1), origin entry.1 entry.2) :
    Every after.ledger.coins origin ∧ Accounts origin (before.ledger.height + 1) block.txs.tail undo := by
  obtain ⟨coinbase, txs, shape, ok⟩ := connectTxs_of_connect passed.coins
  rw [height_of_connect passed.coins] at ok
  rw [shape, List.forall_mem_cons] at new
  exact shape ▸ (old.add new.1).connectTxs new.2 ok

theorem mem_spends : (spend, coin) ∈ block.spends undo ↔
    ∃ coins, (spend.tx, coins) ∈ block.txs.tail.zip undo ∧ coins[spend.index]? = some coin
      ∧ spend.spent = coins.map (·.output) := by
  cases spend
  simp only [Block.spends, List.mem_flatMap, List.mem_map, Prod.exists, List.mem_zipIdx_iff_getElem?, Prod.mk.injEq,
    Spend.mk.injEq]
  grind

theorem Chain.Spends.passed (spends : before.Spends network block spend coin) :
    ∃ after undo, Extends network before block undo after ∧ (spend, coin) ∈ block.spends undo := by
  obtain ⟨after, _, ok, head, member⟩ := spends
  obtain ⟨undo, passed⟩ := extends_of_ok ok
  cases passed.links ▸ head
  exact ⟨after, _, passed, member⟩

theorem Extends.undo_lengths (passed : Extends network before block undo after) :
    undo.length = block.txs.tail.length ∧ ∀ entry ∈ block.txs.tail.zip undo, entry.2.length = entry.1.inputs.length :=
  have accounts := (Every.connect (origin := fun _ _ => True) (fun _ _ _ => trivial) passed fun _ _ _ _ => trivial).2
  ⟨accounts.1, fun entry member => (accounts.2 entry member).1⟩

/-- No input of a valid block escapes the theorems about `Chain.Spends`. -/
theorem every_input_spends {tx : Tx} {index : Nat} (ok : before.extend network block = .ok after)
    (member : tx ∈ block.txs.tail) (inside : index < tx.inputs.length) :
    ∃ spent coin, before.Spends network block { tx, index, spent } coin := by
  obtain ⟨undo, passed⟩ := extends_of_ok ok
  obtain ⟨length, counts⟩ := passed.undo_lengths
  rw [← List.map_fst_zip (l₂ := undo) (Nat.le_of_eq length.symm)] at member
  obtain ⟨⟨_, coins⟩, entry, rfl⟩ := List.mem_map.mp member
  have inside : index < coins.length := counts _ entry ▸ inside
  exact ⟨_, coins[index], after, undo, ok, by simp [passed.links], mem_spends.mpr ⟨coins, entry, by simp, rfl⟩⟩

/-- Each input of a valid block is a valid spend of its coin, under the flags of that block. -/
theorem block_spends_are_valid (spends : before.Spends network block spend coin) :
    spend.coin = coin.output ∧ spend.Valid (before.flags network block) := by
  obtain ⟨_, _, passed, member⟩ := spends.passed
  obtain ⟨coins, -, found, spent⟩ := mem_spends.mp member
  have checked := passed.spends
  unpack [Block.checkSpends, Checked.forM_iff, length_ancestors] at checked
  refine ⟨by simp [Spend.coin, spent, found], ?_⟩
  have verified := checked.2.2 _ member
  rw [Spend.Valid, Chain.flags]
  revert verified
  cases spend.verify _
  · rintro ⟨⟩
  · exact fun _ => rfl

private theorem Chain.Spends.accounted (spends : before.Spends network block spend coin)
    (old : Every before.ledger.coins origin)
    (new : ∀ tx ∈ block.txs, ∀ entry ∈ tx.newCoins (before.ledger.height + 1), origin entry.1 entry.2) :
    origin spend.input.prevout coin ∧ coin.matureAt (before.ledger.height + 1) := by
  obtain ⟨_, _, passed, member⟩ := spends.passed
  obtain ⟨coins, entry, found, -⟩ := mem_spends.mp member
  obtain ⟨count, mature, each⟩ := (old.connect passed new).2.2 _ entry
  have inside : spend.index < spend.tx.inputs.length := count ▸ (List.getElem?_eq_some_iff.mp found).1
  refine ⟨each (_, coin) (List.mem_of_getElem? (i := spend.index) ?_),
    List.all_eq_true.mp mature _ (List.mem_of_getElem? found)⟩
  simp [List.getElem?_zip_eq_some, Tx.prevouts, Spend.input, inside, found]

/-- The coin that an input spends stood at its outpoint before the block, or the block made it there. -/
theorem spent_coin_was_there (spends : before.Spends network block spend coin) :
    before.ledger.coins[spend.input.prevout]? = some coin
      ∨ ∃ tx ∈ block.txs, (spend.input.prevout, coin) ∈ tx.newCoins (before.ledger.height + 1) :=
  (spends.accounted (origin := fun point coin => before.ledger.coins[point]? = some coin
    ∨ ∃ tx ∈ block.txs, (point, coin) ∈ tx.newCoins (before.ledger.height + 1))
    (fun _ _ => .inl) fun tx member _ made => .inr ⟨tx, member, made⟩).1

/-- No coinbase's output is spent before 100 blocks have passed. -/
theorem coinbase_matures (spends : before.Spends network block spend coin) (mined : coin.fromCoinbase) :
    coin.height + 100 ≤ before.ledger.height + 1 :=
  of_decide_eq_true (spends.accounted (origin := fun _ _ => True) (fun _ _ _ => trivial) fun _ _ _ _ => trivial).2 mined

/--
The coin tells the truth about itself: the block at the height that it states holds a transaction that
made it, at this outpoint, and that is a coinbase exactly if the coin says so.
-/
def MadeIn (blocks : List Block) (point : OutPoint) (coin : Coin) : Prop :=
  ∃ block earlier, block :: earlier <:+ blocks ∧ coin.height = earlier.length + 1
    ∧ ∃ tx ∈ block.txs, (point, coin) ∈ tx.newCoins coin.height ∧ coin.fromCoinbase = tx.isCoinbase

private theorem MadeIn.earlier {blocks : List Block} {point : OutPoint} :
    MadeIn blocks point coin → MadeIn (block :: blocks) point coin :=
  fun ⟨maker, earlier, within, facts⟩ => ⟨maker, earlier, within.trans (List.suffix_cons ..), facts⟩

private theorem MadeIn.last (valid : before.Valid network) :
    ∀ tx ∈ block.txs, ∀ entry ∈ tx.newCoins (before.ledger.height + 1),
      MadeIn (block :: before.blocks) entry.1 entry.2 := by
  intro tx member entry made
  obtain ⟨_, -, rfl⟩ := List.mem_map.mp made
  exact ⟨block, _, List.suffix_refl _, by simp [valid.height, Chain.height, Chain.blocks], tx, member, made, rfl⟩

/-- Every coin of a valid chain was made in it, as the coin states. -/
theorem coins_were_made {point : OutPoint} (valid : chain.Valid network)
    (held : chain.ledger.coins[point]? = some coin) : MadeIn chain.blocks point coin := by
  suffices Every chain.ledger.coins (MadeIn chain.blocks) from this _ _ held
  refine valid.induction (by simp [Every]) fun valid ok ih => ?_
  obtain ⟨_, passed⟩ := extends_of_ok ok
  rw [blocks_of_extend ok]
  exact (Every.connect (fun _ _ held => (ih _ _ held).earlier) passed (MadeIn.last valid)).1

/-- In a valid chain, each input spends a coin that the chain made. A coinbase made it 100 blocks before, or more. -/
theorem no_coinbase_is_spent_early (valid : before.Valid network) (spends : before.Spends network block spend coin) :
    MadeIn (block :: before.blocks) spend.input.prevout coin
      ∧ (coin.fromCoinbase → coin.height + 100 ≤ before.height + 1) :=
  ⟨(spends.accounted (fun _ _ held => (coins_were_made valid held).earlier) (MadeIn.last valid)).1,
    valid.height ▸ coinbase_matures spends⟩

end Bitcoin
