import Examples.Cases
import Examples.Ledger
import Theorems.Chain.ForkChoice
import Theorems.Chain.Headers

/-! # The assumptions about chains and nodes can be met -/
namespace Bitcoin.Examples

/-- The bound of `supply_le_issued` is reached. -/
theorem a_valid_chain_can_hold_money :
    ∃ chain, Chain.extend {} regtest first = .ok chain ∧ supply chain.ledger.coins = regtest.issued 1 := by
  have evaluated : (Chain.extend {} regtest first).toOption.map (supply ·.ledger.coins) = some (regtest.issued 1) := by
    decide +kernel
  generalize Chain.extend {} regtest first = result at evaluated ⊢
  cases result with
  | error => cases evaluated
  | ok chain => exact ⟨chain, rfl, Option.some.inj evaluated⟩

theorem a_valid_chain_can_hold_a_coin :
    ∃ (chain : Chain) (point : OutPoint) (coin : Coin), chain.Valid regtest
      ∧ chain.ledger.coins[point]? = some coin := by
  obtain ⟨chain, ok, money⟩ := a_valid_chain_can_hold_money
  match shape : chain.ledger.coins.toList with
  | [] => rw [supply, shape] at money; exact absurd money (by decide)
  | (point, coin) :: _ =>
    exact ⟨chain, point, coin, .extend .genesis ok, Std.ExtTreeMap.mem_toList_iff_getElem?_eq_some.mp (shape ▸ .head _)⟩

example := a_valid_chain_can_hold_a_coin.imp fun _ held => held.imp fun _ held => held.imp fun _ held =>
  And.intro (coins_were_made held.1 held.2) (And.intro (supply_le_issued held.1) (median_time_never_falls held.1 1))

example := a_valid_chain_can_hold_money.imp fun _ facts =>
  And.intro (valid_block_connects facts.1) (valid_header_has_required_target facts.1)

example := a_valid_chain_can_hold_money.imp fun _ facts => (valid_block_connects facts.1).imp fun _ connects =>
  And.intro (no_inflation connects.1)
    (And.intro (no_double_spend connects.1) (undo_restores connects.1 (regtest_replaces_no_coin first)))

/-- A later block of mainnet would take billions of hashes to make. The campaigns run real ones. -/
example := never_21_million .genesis

/-! ## Retargets -/

/-- The last header of a period on mainnet whose blocks all came at once. -/
def hasty : Header := { mainnet.genesis with bits := 0x1c05a3f7 }

def afterHasty : Header := { hasty with bits := 0x1c0168fd }

example := retarget_is_bounded (parent := hasty) (header := afterHasty) (ancestors := .replicate 2015 hasty)
  (by decide +kernel) (by decide +kernel)

theorem rounding_can_exceed_the_factor_of_four : 4 * afterHasty.target < hasty.target := by decide +kernel

/-! ## Nodes -/

/-- A node that is sent the block above ends on a chain with at least its work. -/
theorem a_node_follows_a_valid_block :
    first.header.work ≤ ((Node.start regtest).submitBlock regtest (2 ^ 32) first).1.active.work := by
  obtain ⟨chain, ok, -⟩ := a_valid_chain_can_hold_money
  have harmless (node : Node) : node.UndidNoOverwrite regtest := fun block _ => regtest_replaces_no_coin block
  have differ : regtest.genesis.hash ≠ first.header.hash := by decide +kernel
  have holds := valid_block_is_stored (now := 2 ^ 32) .start (harmless _) .genesis nofun ok
    (by simpa [Node.start] using differ) (by have := first.header.time.toNat_lt; omega)
  have most := (tip_has_most_work (.block _ first .start) (harmless _)).2.2 chain (.extend .genesis ok) holds
  rwa [Chain.work, headers_of_extend ok] at most

def sent (blocks : List Block) : Node :=
  blocks.foldl (fun node block => (node.submitBlock regtest (2 ^ 32) block).1) (.start regtest)

theorem sent_is_reachable (blocks : List Block) : (sent blocks).Reachable regtest :=
  List.foldlRecOn blocks _ (motive := Node.Reachable regtest) .start fun _ reachable block _ => .block _ block reachable

example := coins_are_path_independent (sent_is_reachable [first]) (sent_is_reachable [first])
  ⟨fun block _ => regtest_replaces_no_coin block, fun block _ => regtest_replaces_no_coin block⟩ rfl

-- The kernel cannot evaluate a hash map, so the case with a reorganisation is run as compiled code.
#guard (sent [first, rival, onRival]).active.blocks = (sent [rival, onRival]).active.blocks
#guard (sent [first, rival, onRival]).events.any (· matches .disconnected _)

end Bitcoin.Examples
