import Theorems.Collision
import Theorems.Script.Run

/-! # A script that guards a coin runs when the coin is spent, however it is wrapped -/
namespace Bitcoin

variable {spend : Spend} {flags : Flags} {version : Version} {script : Bytes} {found : WitnessProgram}

/-- The item is in the spend's witness, or its input script leaves it on the stack. -/
def Spend.Carries (spend : Spend) (flags : Flags) (item : Bytes) : Prop :=
  item ∈ spend.witness ∨ ∃ machine, spend.run flags .legacy spend.input.script [] = .ok machine ∧ item ∈ machine.stack

/-- The script ran on items that the spend carries, and ended true. -/
def Spend.Satisfies (spend : Spend) (flags : Flags) (version : Version) (script : Bytes) : Prop :=
  ∃ stack machine, (∀ item ∈ stack, spend.Carries flags item)
    ∧ spend.run flags version script stack = .ok machine ∧ machine.endsTrue

/-- The spend carries something other than `honest` that has the same hash. -/
def Spend.Forges {α : Type} (spend : Spend) (flags : Flags) (hash : Bytes → α) (honest : Bytes) : Prop :=
  ∃ item, spend.Carries flags item ∧ Collides hash item honest

def scriptHashOutput (script : Bytes) : Bytes := assemble (payToScriptHash (hash160 script))

/-- The coin pays to this witness program, as it is or inside P2SH, and the flags enforce that. -/
def Spend.PaysTo (spend : Spend) (flags : Flags) (found : WitnessProgram) : Prop :=
  flags.witness ∧ (spend.coin.script = found.script ∨ flags.p2sh ∧ spend.coin.script = scriptHashOutput found.script)

def witnessScriptHash (script : Bytes) : WitnessProgram := { version := 0, program := (sha256 script).bytes }

/-- The coin is locked by this script: bare, as P2SH, as P2WSH, or as P2WSH inside P2SH. -/
inductive Spend.Behind (spend : Spend) (flags : Flags) (script : Bytes) : Version → Prop
  | bare : spend.coin.script = script → Behind spend flags script .legacy
  | scriptHash : flags.p2sh → spend.coin.script = scriptHashOutput script → Behind spend flags script .legacy
  | witness : spend.PaysTo flags (witnessScriptHash script) → Behind spend flags script .segwit

/-- The spend reveals another script than the one that was hashed, at one of the wrappings. -/
def Spend.ForgesScript (spend : Spend) (flags : Flags) (script : Bytes) : Prop :=
  spend.Forges flags hash160 script ∨ spend.Forges flags sha256 script
    ∨ spend.Forges flags hash160 (witnessScriptHash script).script

theorem size_hash160 (message : Bytes) : (hash160 message).size = 20 := by
  unfold hash160
  exact Ripemd160.size_digest _

theorem satisfies_witnessScript {stack : Stack} {checks : Nat} (carried : ∀ item ∈ stack, item ∈ spend.witness)
    (ok : spend.runWitnessScript flags version script stack = .ok checks) : spend.Satisfies flags version script := by
  unpack [Spend.runWitnessScript] at ok
  obtain ⟨-, machine, ran, -, ended, -⟩ := ok
  exact ⟨stack, machine, fun item member => .inl (carried item member), ran, ended⟩

theorem Spend.Valid.satisfies_output (valid : spend.Valid flags) : spend.Satisfies flags .legacy spend.coin.script := by
  obtain ⟨_, ok⟩ := valid_iff.mp valid
  unpack [Spend.verify] at ok
  obtain ⟨-, unlocked, first, locked, second, ended, -⟩ := ok
  exact ⟨_, locked, fun _ member => .inr ⟨unlocked, first, member⟩, second, ended⟩

private theorem scriptHash_matches {item : Bytes} {rest : Stack} {final : Machine}
    (ok : spend.run flags .legacy (scriptHashOutput script) (item :: rest) = .ok final) (ended : final.endsTrue) :
    hash160 item = hash160 script := by
  have leads := Leads.of_run ok
  have fit : ∀ i ∈ payToScriptHash (hash160 script), i.Fits := by
    simp only [payToScriptHash, List.forall_mem_cons]
    exact ⟨by decide, Instruction.fits_push (by rw [size_hash160]; decide), by decide, nofun⟩
  rw [scriptHashOutput, parse_assemble fit] at leads
  exact (leads.hash160.push (Instruction.item_push _)).equal ended

private theorem redeemed (valid : spend.Valid flags) (p2sh : flags.p2sh)
    (locked : spend.coin.script = scriptHashOutput script) :
    (spend.Satisfies flags .legacy script ∧ ∃ checks, spend.verifyWitness flags script true = .ok checks)
      ∨ spend.Forges flags hash160 script := by
  obtain ⟨_, ok⟩ := valid_iff.mp valid
  unpack [Spend.verify, Spend.verifyRedeemScript, pop_iff, locked] at ok
  obtain ⟨-, unlocked, first, _, second, matched, _, further, -⟩ := ok
  obtain ⟨-, -, revealed, rest, shape, machine, third, ended, _, witnessed, -⟩ :=
    further.resolve_right (·.1 ⟨p2sh, isScriptHash_assemble (size_hash160 _)⟩)
  have carried (item) (member : item ∈ revealed :: rest) : spend.Carries flags item :=
    .inr ⟨unlocked, first, shape ▸ member⟩
  by_cases honest : revealed = script
  · subst honest
    exact .inl ⟨⟨rest, machine, fun item member => carried item (.tail _ member), third, ended⟩, _, witnessed⟩
  · exact .inr ⟨revealed, carried _ (.head _), honest, scriptHash_matches (shape ▸ second) matched⟩

theorem Spend.Valid.native (valid : spend.Valid flags) (plain : isScriptHash spend.coin.script = false) :
    ∃ checks, spend.verifyWitness flags spend.coin.script false = .ok checks := by
  obtain ⟨_, ok⟩ := valid_iff.mp valid
  unpack [Spend.verify, plain] at ok
  grind

theorem Spend.Valid.version0 {program : Bytes} (valid : spend.Valid flags) (pays : spend.PaysTo flags ⟨0, program⟩)
    (size : program.size = 20 ∨ program.size = 32) :
    (∃ checks, spend.verifyVersion0 flags program = .ok checks)
      ∨ spend.Forges flags hash160 (WitnessProgram.script ⟨0, program⟩) := by
  obtain ⟨recognised, plain⟩ := WitnessProgram.recognised (found := ⟨0, program⟩) (Nat.zero_le _) size
  have inner {wrapped} :
      (∃ checks, spend.verifyWitness flags (WitnessProgram.script ⟨0, program⟩) wrapped = .ok checks) →
      ∃ checks, spend.verifyVersion0 flags program = .ok checks := by
    simp only [Spend.verifyWitness, pays.1, recognised, if_true, Checked.require_then_iff]
    exact .imp fun _ => And.right
  rcases pays.2 with native | ⟨p2sh, wrapped⟩
  · exact .inl (inner (native ▸ valid.native (native ▸ plain)))
  · exact (redeemed valid p2sh wrapped).imp_left (inner ·.2)

/-- A valid spend of a coin behind a script satisfies that script, or shows a collision with it. -/
theorem guarding_script_runs (valid : spend.Valid flags) (behind : spend.Behind flags script version) :
    spend.Satisfies flags version script ∨ spend.ForgesScript flags script := by
  cases behind with
  | bare locked => exact .inl (locked ▸ valid.satisfies_output)
  | scriptHash p2sh locked => exact (redeemed valid p2sh locked).imp And.left .inl
  | witness pays =>
    rcases valid.version0 pays (.inr (sha256 script).size_bytes) with ⟨_, ok⟩ | forged
    case inr => exact .inr (.inr (.inr forged))
    rw [Spend.verifyVersion0, if_neg (by rw [Hash.size_bytes]; decide)] at ok
    unpack [pop_iff, Hash.bytes_inj] at ok
    obtain ⟨-, revealed, rest, shape, same, ran⟩ := ok
    have carried (item) (member : item ∈ revealed :: rest) : item ∈ spend.witness :=
      List.mem_reverse.mp (shape ▸ member)
    by_cases honest : revealed = script
    · exact .inl (satisfies_witnessScript (fun item member => carried item (.tail _ member)) (honest ▸ ran))
    · exact .inr (.inr (.inl ⟨revealed, .inl (carried _ (.head _)), honest, same⟩))

end Bitcoin
