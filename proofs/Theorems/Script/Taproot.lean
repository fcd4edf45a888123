import Theorems.Prefixes
import Theorems.Script.Guards

/-! # No spend of taproot without a signature or a committed script -/
namespace Bitcoin

variable {spend : Spend} {flags : Flags} {key script : Bytes} {control : ControlBlock}

/-- The witness holds the script and a control block that opens the key to it. A tapscript ran, too. -/
structure Spend.Reveals (spend : Spend) (flags : Flags) (key script : Bytes) (control : ControlBlock) : Prop where
  carried : script ∈ spend.witness ∧ ∃ bytes ∈ spend.witness, ControlBlock.parse bytes = some control
  committed : control.commits key script
  satisfied : control.runs script → spend.Satisfies flags (.tapscript (control.leaf script) spend.budget) script

def payToTaproot (key : Bytes) : Bytes := WitnessProgram.script { version := 1, program := key }

theorem Spend.Valid.taproot (valid : spend.Valid flags) (active : flags.witness ∧ flags.taproot)
    (size : key.size = 32) (locked : spend.coin.script = payToTaproot key) :
    ∃ checks, spend.verifyTaproot flags key = .ok checks := by
  obtain ⟨recognised, plain⟩ := WitnessProgram.recognised (found := ⟨1, key⟩) (by simp) (.inr size)
  obtain ⟨_, ok⟩ := valid.native (locked ▸ plain)
  simp only [Spend.verifyWitness, locked, payToTaproot, recognised, active, size, and_self, if_true,
    Nat.one_ne_zero, if_false, Checked.require_then_iff] at ok
  exact ⟨_, ok.2⟩

private theorem mem_witness {item : Bytes} (member : item ∈ spend.taprootStack) : item ∈ spend.witness :=
  List.mem_reverse.mp (List.mem_of_mem_drop member)

theorem reveals_of_script_path {bytes : Bytes} {stack : Stack} {checks : Nat}
    (ok : spend.verifyTaproot flags key = .ok checks) (shape : spend.taprootStack = bytes :: script :: stack) :
    ∃ control, ControlBlock.parse bytes = some control ∧ spend.Reveals flags key script control := by
  have carried : ∀ item ∈ bytes :: script :: stack, item ∈ spend.witness := fun _ member => mem_witness (shape ▸ member)
  simp only [List.forall_mem_cons] at carried
  unpack [Spend.verifyTaproot, shape] at ok
  obtain ⟨control, parsed, committed, ran⟩ := ok
  exact ⟨control, parsed, ⟨carried.2.1, bytes, carried.1, parsed⟩, committed, fun runs =>
    satisfies_witnessScript carried.2.2 (ran.resolve_right (·.1 runs)).2.2⟩

/-- A valid spend of taproot carries a signature by the output key, or a script that the key commits to. -/
theorem taproot_needs_signature_or_script (valid : spend.Valid flags) (active : flags.witness ∧ flags.taproot)
    (size : key.size = 32) (locked : spend.coin.script = payToTaproot key) :
    (∃ signature ∈ spend.witness, spend.schnorrSigned none signature key)
      ∨ ∃ script control, spend.Reveals flags key script control := by
  obtain ⟨_, ok⟩ := valid.taproot active size locked
  match shape : spend.taprootStack with
  | [] => unpack [Spend.verifyTaproot, shape] at ok
  | [signature] =>
    unpack [Spend.verifyTaproot, shape] at ok
    exact .inl ⟨signature, mem_witness (by simp [shape]), ok.1⟩
  | _ :: script :: _ => exact .inr ⟨script, (reveals_of_script_path ok shape).imp fun _ => And.right⟩

/-- A tapscript `<key> CHECKSIG` is satisfied only with a signature by that key, for that leaf. -/
theorem tapscript_needs_signature {leaf : Hash} {budget : Nat} (size : key.size = 32)
    (satisfied : spend.Satisfies flags (.tapscript leaf budget) (assemble [.push key, { opcode := 0xac }])) :
    ∃ signature, spend.Carries flags signature ∧ spend.schnorrSigned (some ⟨leaf, 0xffffffff⟩) signature key := by
  obtain ⟨stack, final, carried, ran, ended⟩ := satisfied
  have leads := Leads.of_run ran
  rw [parse_assemble (by simpa using ⟨Instruction.fits_push (by rw [size]; decide), by decide⟩)] at leads
  obtain ⟨machine, done, shape, unseparated, executed, onward⟩ := (leads.push (Instruction.item_push key)).cons
  replace executed : machine.checkSig _ false = .ok done := executed
  unpack [Machine.checkSig, Machine.judge, Spend.checkSchnorr, pop_iff, shape, conclude_iff, unseparated] at executed
  obtain ⟨_, _, ⟨⟩, signature, rest, rfl, _, _, ⟨_, ⟨-, signed, rfl⟩, rfl, -⟩, _, ⟨-, rfl⟩, rfl⟩ := executed
  refine ⟨signature, carried _ (.head _), signed ?_ size⟩
  simpa [Machine.endsTrue, (onward rfl unseparated.symm).nil, isTruthy_encodeBool] using ended

/-! ## A committed script is one that the owner put there -/

inductive ScriptTree
  | leaf (version : UInt8) (script : Bytes)
  | branch (left right : ScriptTree)

namespace ScriptTree

def leaves : ScriptTree → List (UInt8 × Bytes)
  | leaf version script => [(version, script)]
  | branch left right => left.leaves ++ right.leaves

def message : ScriptTree → Bytes
  | leaf version script => leafMessage version script
  | branch left right => branchMessage (sha256 left.message) (sha256 right.message)

def root (tree : ScriptTree) : Hash := sha256 tree.message

/-- All that is hashed to find the root. -/
def messages : ScriptTree → List Bytes
  | leaf version script => [leafMessage version script]
  | branch left right => (branch left right).message :: (left.messages ++ right.messages)

end ScriptTree

/-- All that is hashed on the way from a node to the root. -/
def pathMessages (message : Bytes) : List Hash → List Bytes
  | [] => [message]
  | sibling :: path => message :: pathMessages (branchMessage (sha256 message) sibling) path

private theorem leaf_ne_branch (version : UInt8) (a b : Hash) : leafMessage version script ≠ branchMessage a b := by
  have differ : sha256 "TapLeaf".toUTF8 ≠ sha256 "TapBranch".toUTF8 := by decide +kernel
  simp only [leafMessage, branchMessage, tag, ByteArray.append_assoc, ne_eq, cancel_hash, differ, false_and,
    not_false_eq_true]

private theorem branchMessage_child {a b c d : Hash} (same : branchMessage a b = branchMessage c d) :
    a = c ∨ a = d := by
  simp only [branchMessage, ByteArray.append_right_inj] at same
  split at same <;> split at same <;> simp_all [cancel_hash, Hash.bytes_inj]

private theorem ScriptTree.message_mem (tree : ScriptTree) : tree.message ∈ tree.messages := by
  cases tree <;> exact .head _

private theorem ScriptTree.child_mem {tree : ScriptTree} {a b : Hash} (member : branchMessage a b ∈ tree.messages) :
    ∃ child ∈ tree.messages, a = sha256 child := by
  induction tree with
  | leaf => exact absurd (List.mem_singleton.mp member).symm (leaf_ne_branch _ _ _)
  | branch left right =>
    have := left.message_mem
    have := right.message_mem
    have := @branchMessage_child a b (sha256 left.message) (sha256 right.message)
    simp only [messages, message, List.mem_cons, List.mem_append] at member ⊢
    grind

private theorem ScriptTree.leaf_mem {tree : ScriptTree} {version : UInt8} (fit : BytesFit script)
    (fits : ∀ leaf ∈ tree.leaves, BytesFit leaf.2) (member : leafMessage version script ∈ tree.messages) :
    (version, script) ∈ tree.leaves := by
  induction tree with
  | leaf =>
    simp only [messages, List.mem_singleton, leafMessage, ByteArray.append_assoc, ByteArray.append_right_inj,
      cancel_byte] at member
    simp [leaves, member.1, decodeBytes_reads.canonical.injective fit (fits _ (.head _)) member.2]
  | branch left right =>
    simp only [messages, message, leaves, List.mem_cons, List.mem_append, leaf_ne_branch] at member fits ⊢
    grind

/--
A script that an output key commits to is a leaf of the tree that the key was made from. Otherwise
two hashed messages collide, or the control block opens the key to another internal key or root.
The last is no collision of SHA-256: it takes the curve, too, to rule it out.
-/
theorem committed_script_is_a_leaf {tree : ScriptTree} {internalKey : Bytes} {odd : Bool}
    (made : Schnorr.tweak internalKey tree.root = some (bigEndian key, odd)) (committed : control.commits key script)
    (fit : BytesFit script) (fits : ∀ leaf ∈ tree.leaves, BytesFit leaf.2) :
    (control.leafVersion, script) ∈ tree.leaves
      ∨ Clash sha256 (pathMessages (leafMessage control.leafVersion script) control.path) tree.messages
      ∨ (control.internalKey, control.root script) ≠ (internalKey, tree.root)
        ∧ (Schnorr.tweak control.internalKey (control.root script)).map (·.1)
          = (Schnorr.tweak internalKey tree.root).map (·.1) := by
  by_cases same : control.root script = tree.root
  case neg => exact .inr (.inr ⟨by simp [same], by rw [made, of_decide_eq_true committed]; rfl⟩)
  suffices ∀ path message,
      path.foldl (fun node sibling => sha256 (branchMessage node sibling)) (sha256 message) = tree.root →
      message ∈ tree.messages ∨ Clash sha256 (pathMessages message path) tree.messages from
    (this _ _ same).imp (ScriptTree.leaf_mem fit fits) .inl
  have meets {message other : Bytes} {above : List Bytes} (member : other ∈ tree.messages)
      (same : sha256 message = sha256 other) :
        message ∈ tree.messages ∨ Clash sha256 (message :: above) tree.messages :=
    if equal : message = other then .inl (equal ▸ member) else .inr ⟨message, .head _, other, member, equal, same⟩
  intro path
  induction path with
  | nil => exact fun message same => meets tree.message_mem same
  | cons sibling path ih =>
    intro message same
    rcases ih _ same with parent | ⟨a, above, clash⟩
    · obtain ⟨child, member, same⟩ := ScriptTree.child_mem parent
      exact meets member same
    · exact .inr ⟨a, .tail _ above, clash⟩

end Bitcoin
