import Theorems.Script.Run

/-! # Soft forks are soft: each flag only ever refuses spends -/
namespace Bitcoin

/-- Every flag of `fewer` is also one of `more`. -/
structure Flags.Within (fewer more : Flags) : Prop where
  p2sh : fewer.p2sh → more.p2sh
  strictDer : fewer.strictDer → more.strictDer
  nullDummy : fewer.nullDummy → more.nullDummy
  checkLockTime : fewer.checkLockTime → more.checkLockTime
  checkSequence : fewer.checkSequence → more.checkSequence
  witness : fewer.witness → more.witness
  taproot : fewer.taproot → more.taproot

variable {α β : Type} {spend : Spend} {fewer more : Flags} {version : Version} {script : Bytes} {stack : Stack}
  {instructions : List Instruction} {machine : Machine}

/-- Whatever `strict` yields, `lax` yields too. -/
private def Implies (strict lax : Checked α) : Prop := ∀ result, strict = .ok result → lax = .ok result

private theorem Implies.refl {a : Checked α} : Implies a a := fun _ => id

private theorem Implies.bind {a b : Checked α} {f g : α → Checked β} (first : Implies a b)
    (next : ∀ x, Implies (f x) (g x)) : Implies (a >>= f) (b >>= g) := fun _ ok =>
  have ⟨x, head, tail⟩ := Checked.bind_iff.mp ok
  Checked.bind_iff.mpr ⟨x, first x head, next x _ tail⟩

private theorem Implies.same {a : Checked α} {f g : α → Checked β} (next : ∀ x, Implies (f x) (g x)) :
    Implies (a >>= f) (a >>= g) := .bind .refl next

private theorem Implies.guarded {rule : Rule} {weak strong : Bool} {p : Prop} [Decidable p] (within : weak → strong) :
    Implies (require rule (strong → p)) (require rule (weak → p)) :=
  fun _ ok => require_iff.mpr (require_iff.mp ok ∘ within)

private theorem Implies.optional {weak strong : Bool} {check : Checked Unit} {a : α} (within : weak → strong) :
    Implies (if strong then do check; pure a else pure a) (if weak then do check; pure a else pure a) := by
  intro result
  unpack [Bool.not_eq_true]
  grind

private theorem matchInOrder_soft {strict lax : Bytes → Bytes → Checked Bool}
    (each : ∀ signature key, Implies (strict signature key) (lax signature key)) (signatures keys : List Bytes) :
    Implies (matchInOrder strict signatures keys) (matchInOrder lax signatures keys) := by
  induction keys generalizing signatures with
  | nil => cases signatures <;> exact .refl
  | cons key keys ih =>
    cases signatures with
    | nil => exact .refl
    | cons signature signatures =>
      simp only [matchInOrder]
      split
      · exact .refl
      · exact .bind (each _ _) fun _ => ih _

variable (within : fewer.Within more)
include within

private theorem checkEcdsa_soft (code signature key : Bytes) :
    Implies (spend.checkEcdsa more version code signature key) (spend.checkEcdsa fewer version code signature key) :=
  .bind (.guarded within.strictDer) fun _ => .refl

private theorem judge_soft (signature key : Bytes) :
    Implies (machine.judge ⟨spend, more, version, instructions⟩ signature key)
      (machine.judge ⟨spend, fewer, version, instructions⟩ signature key) := by
  cases version with
  | tapscript => exact .refl
  | _ => exact .bind (checkEcdsa_soft within _ _ _) fun _ => .refl

private theorem execute_soft (data : Bytes) (op : Op) :
    Implies (machine.execute ⟨spend, more, version, instructions⟩ data op)
      (machine.execute ⟨spend, fewer, version, instructions⟩ data op) := by
  cases op with
  | checkSig => exact .same fun _ => .same fun _ => .bind (judge_soft within _ _) fun _ => .refl
  | checkSigAdd =>
    exact .same fun _ => .same fun _ => .same fun _ => .same fun _ => .bind (judge_soft within _ _) fun _ => .refl
  | checkMultisig =>
    exact .same fun _ => .same fun _ => .same fun _ => .same fun _ => .bind (.guarded within.nullDummy) fun _ =>
      .bind (matchInOrder_soft (checkEcdsa_soft within _) _ _) fun _ => .refl
  | checkLockTime => exact .optional within.checkLockTime
  | checkSequence => exact .optional within.checkSequence
  | _ => exact .refl

private theorem steps_soft (remaining : List Instruction) :
    Implies (remaining.foldlM (Machine.step ⟨spend, more, version, instructions⟩) machine)
      (remaining.foldlM (Machine.step ⟨spend, fewer, version, instructions⟩) machine) := by
  induction remaining generalizing machine with
  | nil => exact .refl
  | cons _ _ ih => exact .bind (.same fun _ => .bind (execute_soft within _ _) fun _ => .refl) fun _ => ih

private theorem run_soft : Implies (spend.run more version script stack) (spend.run fewer version script stack) :=
  .same fun _ => .same fun _ => .bind (steps_soft within _) fun _ => .refl

private theorem runWitnessScript_soft :
    Implies (spend.runWitnessScript more version script stack) (spend.runWitnessScript fewer version script stack) :=
  .same fun _ => .bind (run_soft within) fun _ => .refl

private theorem verifyVersion0_soft (program : Bytes) :
    Implies (spend.verifyVersion0 more program) (spend.verifyVersion0 fewer program) := by
  simp only [Spend.verifyVersion0]
  split
  · exact .same fun _ => runWitnessScript_soft within
  · exact .same fun _ => .same fun _ => .same fun _ => runWitnessScript_soft within

private theorem verifyTaproot_soft (key : Bytes) :
    Implies (spend.verifyTaproot more key) (spend.verifyTaproot fewer key) := by
  unfold Spend.verifyTaproot
  split
  · exact .refl
  · exact .refl
  · refine .same fun _ => .same fun _ => ?_
    split
    · exact .same fun _ => runWitnessScript_soft within
    · exact .refl

private theorem verifyWitness_soft {wrapped : Bool} {checks : Nat}
    (ok : spend.verifyWitness more script wrapped = .ok checks) :
    ∃ checks, spend.verifyWitness fewer script wrapped = .ok checks := by
  unfold Spend.verifyWitness at ok ⊢
  by_cases witness : fewer.witness
  case neg => exact ⟨0, if_neg witness⟩
  rw [if_pos (within.witness witness)] at ok
  rw [if_pos witness]
  split at ok
  · exact ⟨_, ok⟩
  next version program _ =>
    have := verifyVersion0_soft (spend := spend) within program checks
    have := verifyTaproot_soft (spend := spend) within program checks
    have := within.taproot
    unpack [exists_and_left, exists_or] at ok ⊢
    grind

/-- A spend that is valid under more flags is valid under fewer. -/
theorem soft_forks_are_soft (coherent : fewer.coherent) (valid : spend.Valid more) : spend.Valid fewer := by
  obtain ⟨_, ok⟩ := valid_iff.mp valid
  refine valid_iff.mpr ?_
  unpack [Spend.verify, Spend.verifyRedeemScript, pop_iff] at ok ⊢
  obtain ⟨inside, unlocked, first, locked, second, ended, checks, further, -⟩ := ok
  suffices ∃ checks, _ from
    this.elim fun checks further =>
      ⟨_, inside, unlocked, run_soft within _ first, locked, run_soft within _ second, ended, checks, further, rfl⟩
  by_cases redeems : fewer.p2sh ∧ isScriptHash spend.coin.script
  · obtain ⟨-, pushes, script, rest, shape, machine, third, ended, _, witnessed, -⟩ :=
      further.resolve_right (·.1 ⟨within.p2sh redeems.1, redeems.2⟩)
    obtain ⟨_, witnessed⟩ := verifyWitness_soft within witnessed
    exact ⟨_, .inl ⟨redeems, pushes, script, rest, shape, machine, run_soft within _ third, ended, _, witnessed, rfl⟩⟩
  · rcases further with ⟨⟨-, scriptHash⟩, -⟩ | ⟨-, witnessed⟩
    -- Here the witness belongs to the redeem script, and without P2SH nothing would expect it.
    · have unwitnessed : ¬fewer.witness := fun witness => redeems ⟨of_decide_eq_true coherent witness, scriptHash⟩
      exact ⟨0, .inr ⟨redeems, if_neg unwitnessed⟩⟩
    · exact (verifyWitness_soft within witnessed).imp fun _ witnessed => .inr ⟨redeems, witnessed⟩

end Bitcoin
