import Theorems.Checked
import Theorems.Script.Instruction

/-! # What follows when a step, a run or a spend succeeds -/
namespace Bitcoin

variable {spend : Spend} {flags : Flags} {version : Version} {context : Context} {machine next final : Machine}
  {instruction : Instruction} {later : List Instruction} {stack rest : Stack} {item script : Bytes}

theorem pop_iff : pop stack = .ok (item, rest) ↔ stack = item :: rest := by
  cases stack <;> simp [pop, Checked.pure_iff, Checked.throw_iff]

theorem popNumber_iff {n : Int} {maxSize : Nat} : popNumber stack maxSize = .ok (n, rest) ↔
    ∃ item, stack = item :: rest ∧ item.size ≤ maxSize ∧ decodeNumber item = n := by
  unpack [popNumber, pop_iff]
  grind

theorem popCounted_ok {rule : Rule} {most : Nat} {items : List Bytes}
    (ok : popCounted rule most stack = .ok (items, rest)) :
    ∃ count, stack = count :: (items ++ rest) ∧ decodeNumber count = items.length ∧ items.length ≤ most := by
  unpack [popCounted, popNumber_iff] at ok
  obtain ⟨_, below, ⟨count, rfl, -, rfl⟩, _, _, rfl, rfl⟩ := ok
  exact ⟨count, by simp, by rw [List.length_take]; omega, by rw [List.length_take]; omega⟩

theorem conclude_iff {verify verdict : Bool} : conclude verify verdict rest = .ok stack ↔
    (verify → verdict) ∧ (if verify then rest else encodeBool verdict :: rest) = stack := by
  unpack [conclude]

theorem step_iff : machine.step context instruction = .ok next ↔
    instruction.data.size ≤ maxItemSize ∧
      ∃ done, machine.execute context instruction.data (machine.effective (.of instruction.opcode)) = .ok done
        ∧ (done.advance instruction.opcode).checkLimits context.version = .ok ()
        ∧ done.advance instruction.opcode = next := by
  unpack [Machine.step]

theorem run_iff : spend.run flags version script stack = .ok final ↔
    (version.isTapscript = false → script.size ≤ maxScriptSize) ∧ (Script.parse script).complete
      ∧ (Script.parse script).instructions.foldlM
        (Machine.step ⟨spend, flags, version, (Script.parse script).instructions⟩) { stack } = .ok final
      ∧ final.branches = [] := by
  unpack [Spend.run]
  grind

theorem valid_iff : spend.Valid flags ↔ ∃ checks, spend.verify flags = .ok checks := Checked.toBool_iff

/-! ## Scripts without branches -/

/-- From `stack`, outside any branch and before any separator, these instructions lead to `final`. -/
def Leads (context : Context) (stack : Stack) (instructions : List Instruction) (final : Machine) : Prop :=
  ∃ machine : Machine, machine.stack = stack ∧ machine.branches = [] ∧ machine.separator = none
    ∧ instructions.foldlM (Machine.step context) machine = .ok final

theorem Leads.of_run (ok : spend.run flags version script stack = .ok final) :
    Leads ⟨spend, flags, version, (Script.parse script).instructions⟩ stack (Script.parse script).instructions final :=
  ⟨{ stack }, rfl, rfl, rfl, (run_iff.mp ok).2.2.1⟩

theorem Leads.nil (leads : Leads context stack [] final) : final.stack = stack := by
  obtain ⟨_, same, -, -, ⟨⟩⟩ := leads
  exact same

/-- The first instruction runs. If it leaves branches and separators alone, the others go on from there. -/
theorem Leads.cons (leads : Leads context stack (instruction :: later) final) :
    ∃ machine done : Machine, machine.stack = stack ∧ machine.separator = none
      ∧ machine.execute context instruction.data (.of instruction.opcode) = .ok done
      ∧ (done.branches = machine.branches → done.separator = machine.separator →
        Leads context done.stack later final) := by
  obtain ⟨machine, same, outside, unseparated, ok⟩ := leads
  obtain ⟨_, first, others⟩ := Checked.bind_iff.mp ok
  obtain ⟨-, done, executed, -, rfl⟩ := step_iff.mp first
  rw [Machine.effective, if_pos (.inl (by simp [Machine.running, outside]))] at executed
  exact ⟨machine, done, same, unseparated, executed, fun branches separator =>
    ⟨done.advance _, rfl, branches.trans outside, separator.trans unseparated, others⟩⟩

theorem Leads.push (leads : Leads context stack (instruction :: later) final)
    (pushes : instruction.item = some item) : Leads context (item :: stack) later final := by
  obtain ⟨machine, done, rfl, -, executed, onward⟩ := leads.cons
  unfold Instruction.item at pushes
  split at pushes <;> cases pushes
  all_goals rw [‹Op.of _ = _›] at executed; cases executed; exact onward rfl rfl

theorem Leads.pushAll {items : List Bytes} (leads : Leads context stack (items.map .push ++ later) final) :
    Leads context (items.reverse ++ stack) later final := by
  induction items generalizing stack with
  | nil => exact leads
  | cons item items ih => simpa using ih (leads.push (Instruction.item_push item))

theorem Leads.compute (leads : Leads context stack (instruction :: later) final) (what : Computation)
    (means : Op.of instruction.opcode = .compute what := by decide) :
    ∃ result, what.apply stack = .ok result ∧ Leads context result later final := by
  obtain ⟨machine, done, rfl, -, executed, onward⟩ := leads.cons
  unpack [means, Machine.execute] at executed
  obtain ⟨result, applied, rfl⟩ := executed
  exact ⟨result, applied, onward rfl rfl⟩

theorem Leads.hash160 (leads : Leads context (item :: stack) ({ opcode := 0xa9 } :: later) final) :
    Leads context (hash160 item :: stack) later final := by
  obtain ⟨_, ⟨⟩, leads⟩ := leads.compute (.hash .hash160)
  exact leads

theorem Leads.equal {other : Bytes} (leads : Leads context (other :: item :: stack) [{ opcode := 0x87 }] final)
    (ended : final.endsTrue) : item = other := by
  obtain ⟨_, ⟨⟩, leads⟩ := leads.compute .equal
  simpa [Machine.endsTrue, leads.nil, isTruthy_encodeBool] using ended

theorem Leads.equalVerify {other : Bytes}
    (leads : Leads context (other :: item :: stack) ({ opcode := 0x88 } :: later) final) :
    item = other ∧ Leads context stack later final := by
  obtain ⟨_, compared, leads⟩ := leads.compute .equalVerify
  obtain ⟨same, rfl⟩ := conclude_iff.mp compared
  exact ⟨of_decide_eq_true (same rfl), leads⟩

end Bitcoin
