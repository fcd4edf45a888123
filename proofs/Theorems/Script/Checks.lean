import Spec.Script.Sigops
import Theorems.Script.Bounds

/-! # How many signatures a script and a spend can have checked -/
namespace Bitcoin

variable {spend : Spend} {flags : Flags} {version : Version} {context : Context} {machine next : Machine}
  {instruction : Instruction} {stack : Stack} {script : Bytes} {checks : Nat}

/-- A tapscript checks at most one signature, and one more for each 50 bytes of its witness. -/
theorem tapscript_checks_are_bounded {leaf : Hash} {instructions : List Instruction}
    (tapscript : context.version = .tapscript leaf spend.budget)
    (ok : instructions.foldlM (Machine.step context) { stack } = .ok next) :
    next.signatureChecks ≤ 1 + spend.witnessSize / 50 :=
  Checked.foldlM_invariant (·.signatureChecks ≤ spend.budget) ok (Nat.zero_le _) fun _ stepped => by
    have limits := limits_of_step stepped
    unpack [Machine.checkLimits, tapscript] at limits
    exact limits.2

/-- Outside tapscript, only two opcodes add to the checks. -/
private theorem execute_checks {op : Op} {data : Bytes} (ecdsa : context.version.isTapscript = false)
    (ok : machine.execute context data op = .ok next) :
    next.signatureChecks = machine.signatureChecks ∧ next.operations = machine.operations
      ∨ (∃ verify, op = .checkSig verify) ∧ next.signatureChecks = machine.signatureChecks + 1
        ∧ next.operations = machine.operations
      ∨ ∃ verify keys count, op = .checkMultisig verify ∧ machine.stack.head? = some count
        ∧ decodeNumber count = (keys : Nat) ∧ keys ≤ 20
        ∧ next.signatureChecks = machine.signatureChecks + keys ∧ next.operations = machine.operations + keys := by
  cases op
  all_goals unpack [Machine.execute, Machine.openBranch, Machine.checkSig, Machine.checkSigAdd,
    Machine.checkMultisig] at ok
  case checkSig verify =>
    obtain ⟨_, _, -, _, _, -, _, _, judged, _, -, rfl⟩ := ok
    unfold Machine.judge at judged
    split at judged
    next tapscript => rw [tapscript] at ecdsa; cases ecdsa
    next =>
      unpack [] at judged
      obtain ⟨_, -, -, rfl⟩ := judged
      exact .inr (.inl ⟨⟨_, rfl⟩, rfl, rfl⟩)
  case checkMultisig verify =>
    obtain ⟨-, keys, _, took, _, _, -, _, _, -, -, _, -, _, -, rfl⟩ := ok
    obtain ⟨count, shape, counted, few⟩ := popCounted_ok took
    exact .inr (.inr ⟨verify, keys.length, count, rfl, by simp [shape], counted, few, rfl, rfl⟩)
  all_goals left; grind only

private theorem effective_eq {op other : Op} (same : machine.effective op = other) (acts : other ≠ .compute .nop) :
    op = other := by
  unfold Machine.effective at same
  grind

private theorem checks_le_operations (ecdsa : version.isTapscript = false)
    (ok : spend.run flags version script stack = .ok next) :
    next.signatureChecks ≤ 201 := by
  suffices next.signatureChecks ≤ next.operations ∧ next.operations ≤ 201 by omega
  refine Checked.foldlM_invariant (fun state => state.signatureChecks ≤ state.operations ∧ state.operations ≤ 201)
    (run_iff.mp ok).2.2.1 (by simp) fun {machine instruction _} before stepped => ?_
  obtain ⟨-, done, executed, limits, rfl⟩ := step_iff.mp stepped
  constructor
  · rcases execute_checks ecdsa executed with _ | ⟨⟨verify, means⟩, _⟩ | ⟨_, _, _, -, -, -, _⟩
    case inr.inl =>
      have : ¬instruction.opcode ≤ 0x60 := fun low =>
        (by decide : ∀ opcode ≤ 0x60, ∀ verify, Op.of opcode ≠ .checkSig verify) _ low _ (effective_eq means nofun)
      simp only [Machine.advance]; grind
    all_goals simp only [Machine.advance]; omega
  · cases version <;> first | exact require_iff.mp (Checked.require_then_iff.mp limits).2 | cases ecdsa

/-- The instruction before, if it ran and pushed a number, left that on top. -/
private def Follows (machine : Machine) (previous : Op) : Prop :=
  ∀ n, previous = .number n → machine.running → machine.stack.head? = some (encodeNumber n)

private theorem follows_step (ok : machine.step context instruction = .ok next) :
    Follows next (.of instruction.opcode) := by
  intro n means running
  obtain ⟨-, done, executed, -, rfl⟩ := step_iff.mp ok
  rw [means, Machine.effective] at executed
  split at executed <;> cases executed
  · rfl
  next skipped => exact absurd (.inl running) skipped

private theorem checks_le_sigops (accurate : Bool) (ecdsa : version.isTapscript = false)
    (ok : spend.run flags version script stack = .ok next) : next.signatureChecks ≤ scriptSigops script accurate := by
  suffices ∀ (context : Context) remaining machine previous counted, context.version.isTapscript = false →
      Follows machine previous → machine.signatureChecks ≤ counted →
      remaining.foldlM (Machine.step context) machine = .ok next →
      next.signatureChecks ≤ countSigops accurate previous counted remaining from
    this _ _ _ .undefined 0 ecdsa nofun (Nat.le_refl 0) (run_iff.mp ok).2.2.1
  intro context remaining
  induction remaining with
  | nil => rintro _ _ _ - - before ⟨⟩; exact before
  | cons instruction rest ih =>
    intro machine previous counted ecdsa follows before ok
    obtain ⟨_, stepped, others⟩ := Checked.bind_iff.mp ok
    refine ih _ _ _ ecdsa (follows_step stepped) ?_ others
    obtain ⟨-, done, executed, -, rfl⟩ := step_iff.mp stepped
    show done.signatureChecks ≤ _
    rcases execute_checks ecdsa executed with _ | ⟨⟨verify, means⟩, _⟩ | ⟨_, keys, count, means, top, counts, _⟩
    · omega
    · simp only [effective_eq means nofun, Op.sigops]; omega
    · have running : machine.running := by unfold Machine.effective at means; grind
      rw [effective_eq means nofun]
      cases previous <;> simp only [Op.sigops, maxMultisigKeys]
      case number n =>
        cases top.symm.trans (follows n rfl running)
        rw [decodeNumber_encodeNumber] at counts
        split <;> omega
      all_goals omega

/-- Any other script checks no more signatures than it counts as having, and at most 201. -/
theorem script_checks_are_bounded (accurate : Bool) (ecdsa : version.isTapscript = false)
    (ok : spend.run flags version script stack = .ok next) :
    next.signatureChecks ≤ min 201 (scriptSigops script accurate) :=
  Nat.le_min.mpr ⟨checks_le_operations ecdsa ok, checks_le_sigops accurate ecdsa ok⟩

/-! ## A whole spend -/

private theorem witnessScript_run (ok : spend.runWitnessScript flags version script stack = .ok checks) :
    ∃ machine, spend.run flags version script stack = .ok machine ∧ machine.signatureChecks = checks := by
  unpack [Spend.runWitnessScript] at ok
  grind

private theorem keyHash_sigops {hash : Bytes} (size : hash.size = 20) :
    scriptSigops (assemble (payToKeyHash hash)) = 1 := by
  have fit : ∀ i ∈ payToKeyHash hash, i.Fits := by
    simp only [payToKeyHash, List.forall_mem_cons]
    exact ⟨by decide, by decide, Instruction.fits_push (by rw [size]; decide), by decide, by decide, nofun⟩
  simp only [scriptSigops, parse_assemble fit]
  simp only [payToKeyHash, Instruction.push, size]
  rfl

private theorem taproot_checks {key : Bytes} (ok : spend.verifyTaproot flags key = .ok checks) :
    checks ≤ spend.budget := by
  unfold Spend.verifyTaproot at ok
  split at ok <;> unpack [] at ok
  · simp [← ok.2, Spend.budget]
  · obtain ⟨_, -, -, ⟨-, -, ran⟩ | ⟨-, rfl⟩⟩ := ok
    · obtain ⟨_, run, rfl⟩ := witnessScript_run ran
      exact tapscript_checks_are_bounded rfl (run_iff.mp run).2.2.1
    · exact Nat.zero_le _

private theorem witness_checks {wrapped : Bool} (ok : spend.verifyWitness flags script wrapped = .ok checks) :
    checks ≤ spend.witnessSigops flags script + spend.budget := by
  obtain ⟨active, ok⟩ | ⟨-, ⟨⟩⟩ := Checked.ite_iff.mp ok
  case inr => exact Nat.zero_le _
  split at ok <;> unpack [Spend.verifyVersion0, pop_iff] at ok
  next => omega
  next version program recognised =>
    obtain ⟨-, ⟨rfl, ⟨size, -, ran⟩ | ⟨-, size, revealed, _, shape, -, ran⟩⟩ | ⟨-, ⟨-, taproot⟩ | ⟨-, rfl⟩⟩⟩ := ok
    · obtain ⟨_, run, rfl⟩ := witnessScript_run ran
      have := keyHash_sigops size ▸ checks_le_sigops false rfl run
      simp only [Spend.witnessSigops, active, recognised, if_pos size]
      omega
    · obtain ⟨_, run, rfl⟩ := witnessScript_run ran
      have := checks_le_sigops true rfl run
      simp [Spend.witnessSigops, active, recognised, size, List.reverse_eq_cons_iff.mp shape]
      omega
    · have := taproot_checks taproot
      omega
    · exact Nat.zero_le _

/--
The cost of a spend reads its redeem script off its last push. One that a number opcode pushes instead
is a single byte that cannot run.
-/
private theorem redeemScript_is_last_push {unlocked : Machine} {rest : Stack}
    (pushOnly : (Script.parse spend.input.script).isPushOnly)
    (first : spend.run flags .legacy spend.input.script [] = .ok unlocked) (shape : unlocked.stack = script :: rest)
    (ran : spend.run flags .legacy script rest = .ok next) :
    (Script.parse spend.input.script).instructions.getLast?.elim .empty (·.data) = script := by
  have leads := Leads.of_run first
  have low := List.all_eq_true.mp (of_decide_eq_true pushOnly).2
  generalize Context.mk _ _ _ _ = context at leads
  generalize (Script.parse spend.input.script).instructions = pushes at leads low
  have unrunnable : ∀ n : Int, n ∈ [-1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16] →
      script ≠ encodeNumber n := by
    rintro n small rfl
    obtain ⟨-, complete, steps, -⟩ := run_iff.mp ran
    obtain rfl : n = -1 := by clear steps ran shape; revert n; decide
    cases steps
  suffices ∀ stack, Leads context stack pushes unlocked →
      pushes.getLast?.elim (stack.headD .empty) (·.data) = script from
    this [] leads
  clear leads
  induction pushes with
  | nil => exact fun stack leads => by simp [← leads.nil, shape]
  | cons push later ih =>
    intro stack leads
    rw [List.forall_mem_cons, decide_eq_true_eq] at low
    rcases (by decide : ∀ opcode ≤ 0x60, Op.of opcode = .push ∨ Op.of opcode = .undefined ∨
      ∃ n ∈ [-1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16], Op.of opcode = .number n) _ low.1
      with means | means | ⟨n, small, means⟩
    · have := ih low.2 _ (leads.push (item := push.data) (by simp [Instruction.item, means]))
      rw [List.getLast?_cons]
      revert this
      cases later.getLast? <;> exact id
    · obtain ⟨_, _, -, -, executed, -⟩ := leads.cons
      rw [means] at executed
      cases executed
    · have := ih low.2 _ (leads.push (item := encodeNumber n) (by simp [Instruction.item, means]))
      rw [List.getLast?_cons]
      revert this
      cases later.getLast?
      · exact fun same => absurd same.symm (unrunnable n small)
      · exact id

/--
A valid spend checks no more signatures than its block is charged for, but for those in the script of
the coin, which were charged to the block that made it, and those of taproot.
-/
theorem spend_checks_are_bounded (ok : spend.verify flags = .ok checks) :
    checks ≤ scriptSigops spend.input.script + spend.revealedCost flags
      + min 201 (scriptSigops spend.coin.script) + spend.budget := by
  unpack [Spend.verify, Spend.verifyRedeemScript, pop_iff] at ok
  obtain ⟨-, unlocked, first, locked, second, -, _, further, rfl⟩ := ok
  have := checks_le_sigops false rfl first
  have := script_checks_are_bounded false rfl second
  rcases further with ⟨redeems, pushOnly, script, _, shape, _, third, -, _, witnessed, rfl⟩ | ⟨plain, witnessed⟩
  · have := checks_le_sigops true rfl third
    have := witness_checks witnessed
    simp only [Spend.revealedCost, redeems, pushOnly, and_self, if_true,
      redeemScript_is_last_push pushOnly first shape third, witnessScale]
    omega
  · have := witness_checks witnessed
    rw [Spend.revealedCost, if_neg fun all => plain ⟨all.1, all.2.1⟩]
    omega

end Bitcoin
