import Theorems.Chain.Spends
import Theorems.Script.Guards

/-! # Locks hold: no block spends a coin before its script allows -/
namespace Bitcoin

variable {network : Network} {before : Chain} {block : Block} {spend : Spend} {coin : Coin} {flags : Flags}
  {version : Version} {script item : Bytes} {stack : Stack} {operand : Nat} {delay : Delay}

/-- The script starts by pushing the operand, in any encoding, and then runs this opcode. -/
def StartsWithLock (op : Op) (operand : Nat) (script : Bytes) : Prop :=
  ∃ push lock rest item, (Script.parse script).instructions = push :: lock :: rest
    ∧ push.item = some item ∧ decodeNumber item = operand ∧ Op.of lock.opcode = op

/-- The opcode runs on this operand without failing, at some point of some script of the spend. -/
def Spend.Passes (spend : Spend) (flags : Flags) (op : Op) (operand : Nat) : Prop :=
  ∃ version script data item, ∃ machine next : Machine, machine.stack.head? = some item ∧ decodeNumber item = operand
    ∧ machine.execute { spend, flags, version, script } data op = .ok next

/-- A script that starts with a lock is satisfied only by passing it. That covers a tapscript that runs. -/
theorem satisfied_lock_passes {op : Op} (satisfied : spend.Satisfies flags version script)
    (starts : StartsWithLock op operand script) : spend.Passes flags op operand := by
  obtain ⟨_, _, -, ran, -⟩ := satisfied
  obtain ⟨push, lock, rest, item, shape, pushes, value, rfl⟩ := starts
  obtain ⟨machine, next, top, -, executed, -⟩ := ((shape ▸ Leads.of_run ran).push pushes).cons
  exact ⟨_, _, _, item, machine, next, by simp [top], value, executed⟩

private theorem operand_eq {read : Nat} (ok : lockOperand stack = .ok read) (top : stack.head? = some item)
    (value : decodeNumber item = operand) : read = operand := by
  unpack [lockOperand, popNumber_iff] at ok
  obtain ⟨_, _, ⟨_, rfl, -, rfl⟩, -, rfl⟩ := ok
  cases top
  omega

/-- The next block's height is above the operand or, if that is a time, its clock is. -/
def Chain.IsPast (before : Chain) (network : Network) (block : Block) (operand : Nat) : Prop :=
  if operand < 500_000_000 then operand < before.height + 1
  else operand < network.lockClock (before.ancestors network) block.header

/-- Wherever a CHECKLOCKTIMEVERIFY stands in a script, if it passes then the block is past its operand. -/
theorem passed_lock_time_is_past (spends : before.Spends network block spend coin)
    (active : network.since.checkLockTime ≤ before.height + 1)
    (passes : spend.Passes (before.flags network block) .checkLockTime operand) :
    before.IsPast network block operand := by
  obtain ⟨_, _, _, _, _, _, top, value, executed⟩ := passes
  rw [Machine.execute, if_pos (by exact decide_eq_true active)] at executed
  unpack [Spend.checkLockTime] at executed
  obtain ⟨⟨_, read, kind, reached, unfinal⟩, -⟩ := executed
  cases operand_eq read top value
  obtain ⟨_, verified⟩ := valid_iff.mp (block_spends_are_valid spends).2
  have input : spend.input ∈ spend.tx.inputs := by
    simp [Spend.input, (Checked.require_then_iff.mp verified).1.1]
  obtain ⟨_, _, passed, member⟩ := spends.passed
  obtain ⟨_, entry, -⟩ := mem_spends.mp member
  have final := List.all_eq_true.mp (Checked.require_then_iff.mp passed.body).1 _
    (List.mem_of_mem_tail (List.of_mem_zip entry).1)
  simp only [Tx.isFinal, lockPassed, length_ancestors, List.all_eq_true, decide_eq_true_eq] at final
  replace final := final.resolve_right (unfinal <| · _ input)
  rw [Chain.IsPast]
  simp only [firstLockTimestamp] at final kind
  grind

/-- Wherever a CHECKSEQUENCEVERIFY stands in a script, if it passes then the coin is as old as it asks. -/
theorem passed_delay_is_over (spends : before.Spends network block spend coin)
    (active : network.since.relativeLocks ≤ before.height + 1) (asks : Delay.of operand = some delay)
    (passes : spend.Passes (before.flags network block) .checkSequence operand) :
    delay.passed (before.ancestors network) coin := by
  obtain ⟨_, _, _, _, _, _, top, value, executed⟩ := passes
  rw [Machine.execute, if_pos (by exact decide_eq_true active)] at executed
  unpack [Spend.checkSequence] at executed
  obtain ⟨⟨_, read, covered⟩, -⟩ := executed
  cases operand_eq read top value
  obtain ⟨_, _, passed, member⟩ := spends.passed
  have waited := List.all_eq_true.mp
    ((Checked.require_then_iff.mp passed.spends).1 (length_ancestors ▸ active)) _ member
  simp only [asks] at covered waited
  revert covered waited
  obtain _ | _ | _ := spend.delay <;> cases delay <;> simp [Delay.covers, Delay.passed] <;> omega

/-- A coin behind CHECKLOCKTIMEVERIFY is not spent early, or else the spend shows a collision. -/
theorem lock_time_holds (spends : before.Spends network block spend coin)
    (active : network.since.checkLockTime ≤ before.height + 1)
    (behind : spend.Behind (before.flags network block) script version)
    (starts : StartsWithLock .checkLockTime operand script) :
    before.IsPast network block operand ∨ spend.ForgesScript (before.flags network block) script :=
  (guarding_script_runs (block_spends_are_valid spends).2 behind).imp_left fun satisfied =>
    passed_lock_time_is_past spends active (satisfied_lock_passes satisfied starts)

/-- A coin behind CHECKSEQUENCEVERIFY is not spent early, or else the spend shows a collision. -/
theorem relative_lock_holds (spends : before.Spends network block spend coin)
    (active : network.since.relativeLocks ≤ before.height + 1) (asks : Delay.of operand = some delay)
    (behind : spend.Behind (before.flags network block) script version)
    (starts : StartsWithLock .checkSequence operand script) :
    delay.passed (before.ancestors network) coin ∨ spend.ForgesScript (before.flags network block) script :=
  (guarding_script_runs (block_spends_are_valid spends).2 behind).imp_left fun satisfied =>
    passed_delay_is_over spends active asks (satisfied_lock_passes satisfied starts)

end Bitcoin
