import Examples.Cases
import Theorems.Chain.Checks

/-! # The assumptions about locks, and about the spends of a block, can be met -/
namespace Bitcoin.Examples

def unlocked : Undo := [[lockedCoin 0xb1, lockedCoin 0xb2]]

/-- At height 101, all three locks have just opened. -/
theorem a_block_can_unlock_coins : ∃ after, (withLockedCoins 100).extend regtest unlockingBlock = .ok after
    ∧ after.links.head? = some (unlockingBlock, unlocked) := by
  have evaluated : ((withLockedCoins 100).extend regtest unlockingBlock).toOption.bind (·.links.head?.map (·.2))
      = some unlocked := by decide +kernel
  generalize ok : (withLockedCoins 100).extend regtest unlockingBlock = result at evaluated ⊢
  cases result with
  | error => cases evaluated
  | ok after =>
    obtain ⟨_, -, links⟩ := valid_block_connects ok
    exact ⟨after, rfl, by simpa [Except.toOption, links] using evaluated⟩

def unlock (index : Nat) : Spend :=
  { tx := unlocking, index, spent := [(lockedCoin 0xb1).output, (lockedCoin 0xb2).output] }

theorem both_are_spent : (withLockedCoins 100).Spends regtest unlockingBlock (unlock 0) (lockedCoin 0xb1)
    ∧ (withLockedCoins 100).Spends regtest unlockingBlock (unlock 1) (lockedCoin 0xb2) :=
  have ⟨after, ok, head⟩ := a_block_can_unlock_coins
  ⟨⟨after, _, ok, head, .head _⟩, ⟨after, _, ok, head, .tail _ (.head _)⟩⟩

theorem starts_with_lock_time : StartsWithLock .checkLockTime 100 (lock 0xb1 100) :=
  ⟨.number 100, { opcode := 0xb1 }, [], _, by decide +kernel,
    Instruction.item_number _, decodeNumber_encodeNumber _, rfl⟩

theorem starts_with_delay : StartsWithLock .checkSequence 100 (lock 0xb2 100) :=
  ⟨.number 100, { opcode := 0xb2 }, [], _, by decide +kernel,
    Instruction.item_number _, decodeNumber_encodeNumber _, rfl⟩

example := lock_time_holds both_are_spent.1 (Nat.le_add_left ..) (.bare rfl) starts_with_lock_time

example := relative_lock_holds (delay := .blocks 100) both_are_spent.2 (Nat.le_add_left ..) (by decide)
    (.bare rfl) starts_with_delay

example := passed_lock_time_is_past both_are_spent.1 (Nat.le_add_left ..)
  (satisfied_lock_passes (block_spends_are_valid both_are_spent.1).2.satisfies_output starts_with_lock_time)

example := passed_delay_is_over (delay := .blocks 100) both_are_spent.2 (Nat.le_add_left ..) (by decide)
  (satisfied_lock_passes (block_spends_are_valid both_are_spent.2).2.satisfies_output starts_with_delay)

example := And.intro (coinbase_matures both_are_spent.1 rfl) (spent_coin_was_there both_are_spent.1)

example := a_block_can_unlock_coins.imp fun _ facts =>
  And.intro (every_input_spends (tx := unlocking) (index := 1) facts.1 (.head _) (by decide))
    (And.intro (block_checks_are_charged facts.1 facts.2) (block_checks_are_bounded facts.1 facts.2))

-- `no_coinbase_is_spent_early` needs a chain from genesis, which only compiled code can hash in time.
#guard (Chain.replay regtest (spendingFirstCoinbase 101)).toBool
#guard Chain.replay regtest (spendingFirstCoinbase 100) matches .error .coinbaseMature

end Bitcoin.Examples
