import Theorems.Script.Run

/-! # The stack and its items are bounded, at every step of every run -/
namespace Bitcoin

variable {spend : Spend} {flags : Flags} {version : Version} {context : Context} {machine next : Machine}
  {instructions : List Instruction} {stack result : Stack} {script : Bytes}

theorem limits_of_step {instruction : Instruction} (ok : machine.step context instruction = .ok next) :
    next.checkLimits context.version = .ok () := by
  obtain ⟨-, _, -, limits, rfl⟩ := step_iff.mp ok
  exact limits

/--
After one instruction or more, the two stacks hold at most 1,000 items. Before the first there may be
more, since nothing counts the items of a version 0 witness.
-/
theorem stack_is_bounded (begun : instructions ≠ [])
    (ok : instructions.foldlM (Machine.step context) machine = .ok next) :
    next.stack.length + next.altStack.length ≤ 1000 := by
  have bounded {machine next : Machine} {instruction} (ok : machine.step context instruction = .ok next) :=
    (Checked.require_then_iff.mp (limits_of_step ok)).1
  obtain _ | ⟨first, rest⟩ := instructions
  · contradiction
  obtain ⟨_, stepped, others⟩ := Checked.bind_iff.mp ok
  exact Checked.foldlM_invariant (fun state => state.stack.length + state.altStack.length ≤ 1000) others
    (bounded stepped) fun _ => bounded

/-- No item has more than 520 bytes. -/
def Small (stack : Stack) : Prop := ∀ item ∈ stack, item.size ≤ 520

private theorem small_cons {item : Bytes} : Small (item :: stack) ↔ item.size ≤ 520 ∧ Small stack :=
  List.forall_mem_cons

private theorem small_number {n : Int} (small : n.natAbs < 2 ^ 39) : (encodeNumber n).size ≤ 520 :=
  size_encodeNumber n ▸ Nat.le_trans (signedWidth_le small) (by decide)

private theorem toInt_le (value : Bool) : value.toInt.natAbs ≤ 1 := by cases value <;> decide

private theorem small_conclude {verify verdict : Bool} (ok : conclude verify verdict stack = .ok result)
    (small : Small stack) : Small result := by
  obtain ⟨-, rfl⟩ := conclude_iff.mp ok
  split
  · exact small
  · exact small_cons.mpr ⟨small_number (by have := toInt_le verdict; omega), small⟩

private theorem small_pop {item : Bytes} (ok : pop stack = .ok (item, result)) (small : Small stack) :
    item.size ≤ 520 ∧ Small result := small_cons.mp (pop_iff.mp ok ▸ small)

private theorem small_popNumber {n : Int} (ok : popNumber stack = .ok (n, result)) (small : Small stack) :
    n.natAbs < 2 ^ 32 ∧ Small result := by
  obtain ⟨_, rfl, short, rfl⟩ := popNumber_iff.mp ok
  exact ⟨natAbs_decodeNumber short, (small_cons.mp small).2⟩

private theorem small_popCounted {rule : Rule} {most : Nat} {items : Stack}
    (ok : popCounted rule most stack = .ok (items, result)) (small : Small stack) : Small result := by
  obtain ⟨_, rfl, -⟩ := popCounted_ok ok
  exact fun item member => small item (by simp [member])

private theorem small_hash (how : Hashing) (item : Bytes) : (how.apply item).size ≤ 520 := by
  cases how <;> simp [Hashing.apply, hash160, Ripemd160.size_digest, Sha1.size_digest, Hash.size_bytes]

private theorem small_unary (how : Unary) {a : Int} (small : a.natAbs < 2 ^ 32) :
    (encodeNumber (how.apply a)).size ≤ 520 := by
  refine small_number ?_
  cases how <;> first | exact Nat.lt_of_le_of_lt (toInt_le _) (by decide) | simp only [Unary.apply]; omega

private theorem small_binary (how : Binary) {a b : Int} (first : a.natAbs < 2 ^ 32) (second : b.natAbs < 2 ^ 32) :
    (encodeNumber (how.apply a b)).size ≤ 520 := by
  refine small_number ?_
  cases how <;> first | exact Nat.lt_of_le_of_lt (toInt_le _) (by decide) | simp only [Binary.apply]; omega

/-- The length matters to DEPTH alone. -/
private theorem small_apply {what : Computation} (ok : what.apply stack = .ok result) (small : Small stack)
    (short : result.length ≤ 1000) : Small result := by
  cases what <;> unpack [Computation.apply, popIndexed] at ok
  case depth =>
    subst ok
    exact small_cons.mpr ⟨small_number (by simp only [List.length_cons] at short; omega), small⟩
  case shuffle =>
    obtain ⟨-, rfl⟩ := ok
    intro item member
    rcases List.mem_append.mp member with copied | kept
    · exact have ⟨_, _, found⟩ := List.mem_filterMap.mp copied; small _ (List.mem_of_getElem? found)
    · exact small _ (List.mem_of_mem_drop kept)
  case pick | roll =>
    obtain ⟨_, _, _, ⟨_, _, popped, -, _, found, rfl, rfl, rfl⟩, rfl⟩ := ok
    have rest := (small_popNumber popped small).2
    refine small_cons.mpr ⟨rest _ (List.mem_of_getElem? found), ?_⟩
    first | exact rest | exact fun _ member => rest _ (List.mem_of_mem_eraseIdx member)
  case size =>
    obtain ⟨_, _, popped, rfl⟩ := ok
    exact small_cons.mpr ⟨small_number (by have := (small_pop popped small).1; omega), small⟩
  all_goals grind only [small_cons, → small_pop, → small_popNumber, → small_conclude,
    small_hash, small_unary, small_binary]

private theorem number_small {opcode : Nat} {n : Int} (means : Op.of opcode = .number n) : n.natAbs ≤ 16 := by
  unfold Op.of at means
  split at means <;> first | (cases means; done) | grind

private theorem small_step {instruction : Instruction} (small : Small machine.stack ∧ Small machine.altStack)
    (ok : machine.step context instruction = .ok next) : Small next.stack ∧ Small next.altStack := by
  obtain ⟨pushed, done, executed, limits, rfl⟩ := step_iff.mp ok
  have short : done.stack.length + _ ≤ 1000 := (Checked.require_then_iff.mp limits).1
  show Small done.stack ∧ Small done.altStack
  clear ok limits
  cases means : machine.effective (.of instruction.opcode)
  all_goals unpack [means, Machine.execute, Machine.openBranch, Machine.checkSig, Machine.checkSigAdd,
    Machine.checkMultisig] at executed
  case push => exact executed ▸ ⟨small_cons.mpr ⟨pushed, small.1⟩, small.2⟩
  case number n =>
    have := number_small (opcode := instruction.opcode) (n := n) (by unfold Machine.effective at means; grind)
    exact executed ▸ ⟨small_cons.mpr ⟨small_number (by omega), small.1⟩, small.2⟩
  case compute =>
    obtain ⟨_, applied, rfl⟩ := executed
    exact ⟨small_apply applied small.1 (Nat.le_of_add_right_le short), small.2⟩
  case checkSigAdd =>
    obtain ⟨-, _, _, key, _, _, count, _, _, signature, signed, _, -, rfl⟩ := executed
    have ⟨_, rest⟩ := small_popNumber count (small_pop key small.1).2
    have := toInt_le signed
    exact ⟨small_cons.mpr ⟨small_number (by omega), (small_pop signature rest).2⟩, small.2⟩
  all_goals clear means; grind only [small_cons, → small_pop, → small_popCounted, → small_conclude]

/-- If a script starts with no item over 520 bytes, there never is one. -/
theorem items_are_bounded (start : Small machine.stack ∧ Small machine.altStack)
    (ok : instructions.foldlM (Machine.step context) machine = .ok next) : Small next.stack ∧ Small next.altStack :=
  Checked.foldlM_invariant (fun state => Small state.stack ∧ Small state.altStack) ok start small_step

/-- Every script does start so: on no items, on those that another one left, or on a checked witness. -/
theorem run_leaves_small_items (start : Small stack) (ok : spend.run flags version script stack = .ok next) :
    Small next.stack :=
  (items_are_bounded (machine := { stack }) ⟨start, nofun⟩ (run_iff.mp ok).2.2.1).1

end Bitcoin
