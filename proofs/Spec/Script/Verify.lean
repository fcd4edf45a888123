import Spec.Script.Machine

/-!
# What it takes to spend an output

Each function yields the number of signature checks that it counted. No rule reads that total.
-/
namespace Bitcoin

/-! ## The forms of output that soft forks gave a further meaning -/

/-- `HASH160 <20 bytes> EQUAL` (BIP16) -/
def payToScriptHash (hash : Bytes) : List Instruction := [{ opcode := 0xa9 }, .push hash, { opcode := 0x87 }]

def isScriptHash (script : Bytes) : Bool :=
  script.size = 23 ∧ script = assemble (payToScriptHash (script.extract 2 22))

/-- `DUP HASH160 <20 bytes> EQUALVERIFY CHECKSIG` -/
def payToKeyHash (hash : Bytes) : List Instruction :=
  [{ opcode := 0x76 }, { opcode := 0xa9 }, .push hash, { opcode := 0x88 }, { opcode := 0xac }]

/-- A version from 0 to 16, and a direct push of 2 to 40 bytes (BIP141). -/
structure WitnessProgram where
  version : Nat
  program : Bytes
  deriving DecidableEq

def WitnessProgram.script (found : WitnessProgram) : Bytes :=
  assemble [.number found.version, .push found.program]

def WitnessProgram.of (script : Bytes) : Option WitnessProgram :=
  let found : WitnessProgram :=
    { version := littleEndian (script.extract 0 1) - 0x50, program := script.extract 2 script.size }
  if found.version ≤ 16 ∧ 2 ≤ found.program.size ∧ found.program.size ≤ 40 ∧ script = found.script
  then some found else none

def Machine.endsTrue (machine : Machine) : Bool := machine.stack.head?.any isTruthy

def Spend.runWitnessScript (spend : Spend) (flags : Flags) (version : Version) (script : Bytes)
    (stack : Stack) : Checked Nat := do
  require .itemSize (stack.all (·.size ≤ maxItemSize))
  let machine ← spend.run flags version script stack
  require .cleanStack (machine.stack.length = 1)
  require .endsTrue machine.endsTrue
  return machine.signatureChecks

/-! ## Taproot (BIP341 and BIP342) -/

def leafMessage (version : UInt8) (script : Bytes) : Bytes :=
  tag "TapLeaf" ++ encodeNat 1 version.toNat ++ encodeBytes script

/-- The lesser child comes first, so a path need not say which way it turns. -/
def branchMessage (a b : Hash) : Bytes :=
  tag "TapBranch" ++ if bigEndian a.bytes ≤ bigEndian b.bytes then a.bytes ++ b.bytes else b.bytes ++ a.bytes

/-- The last item of a spend by script, which shows that the output key commits to the script. -/
structure ControlBlock where
  leafVersion : UInt8
  odd : Bool
  internalKey : Bytes
  /-- The siblings on the way from the leaf to the root. -/
  path : List Hash
  deriving DecidableEq

def ControlBlock.parse (bytes : Bytes) : Option ControlBlock := do
  let depth := (bytes.size - 33) / 32
  guard (bytes.size = 33 + 32 * depth ∧ depth ≤ 128)
  let (path, _) ← decodeMany Hash.decode depth [] bytes 33
  let first := bytes.get! 0
  return { leafVersion := first &&& 0xfe, odd := first &&& 1 = 1, internalKey := bytes.extract 1 33, path }

def ControlBlock.leaf (control : ControlBlock) (script : Bytes) : Hash :=
  sha256 (leafMessage control.leafVersion script)

def ControlBlock.root (control : ControlBlock) (script : Bytes) : Hash :=
  control.path.foldl (fun node sibling => sha256 (branchMessage node sibling)) (control.leaf script)

def ControlBlock.commits (control : ControlBlock) (outputKey script : Bytes) : Bool :=
  Schnorr.tweak control.internalKey (control.root script) = some (bigEndian outputKey, control.odd)

def tapscriptVersion : UInt8 := 0xc0

/-- Leaves of other versions, and scripts with an OP_SUCCESS, are left to soft forks. -/
def ControlBlock.runs (control : ControlBlock) (script : Bytes) : Bool :=
  control.leafVersion = tapscriptVersion ∧ (Script.parse script).instructions.all (!isSuccess ·.opcode)

/-- One signature check is free, and each further one takes 50 bytes of witness. -/
def Spend.budget (spend : Spend) : Nat := 1 + spend.witnessSize / 50

/-- The witness without its annex. -/
def Spend.taprootStack (spend : Spend) : Stack :=
  spend.witness.reverse.drop spend.annex.isSome.toNat

def Spend.verifyTaproot (spend : Spend) (flags : Flags) (outputKey : Bytes) : Checked Nat :=
  match spend.taprootStack with
  | [] => throw .witnessItemCount
  | [signature] => do
    require .schnorrSignature (spend.schnorrSigned none signature outputKey)
    return 1
  | control :: script :: stack => do
    let control ← expect .controlBlockSize (ControlBlock.parse control)
    require .taprootCommitment (control.commits outputKey script)
    if control.runs script then
      require .stackSize (stack.length ≤ maxStackSize)
      spend.runWitnessScript flags (.tapscript (control.leaf script) spend.budget) script stack
    else return 0

/-! ## Witnesses (BIP141) -/

def Spend.verifyVersion0 (spend : Spend) (flags : Flags) (program : Bytes) : Checked Nat :=
  let stack := spend.witness.reverse
  if program.size = 20 then do
    require .witnessItemCount (stack.length = 2)
    spend.runWitnessScript flags .segwit (assemble (payToKeyHash program)) stack
  else do
    require .witnessProgramSize (program.size = 32)
    let (script, stack) ← pop stack
    require .witnessScriptMatches ((sha256 script).bytes = program)
    spend.runWitnessScript flags .segwit script stack

/-- `script` is the output's, or else the redeem script that it has `wrapped`. -/
def Spend.verifyWitness (spend : Spend) (flags : Flags) (script : Bytes) (wrapped : Bool) : Checked Nat :=
  if flags.witness then
    match WitnessProgram.of script with
    | none => do
      require .witnessExpected (spend.witness = [])
      return 0
    | some { version, program } => do
      require .witnessInputScript (spend.input.script = assemble (if wrapped then [.push script] else []))
      if version = 0 then spend.verifyVersion0 flags program
      else if flags.taproot ∧ version = 1 ∧ program.size = 32 ∧ wrapped = false then
        spend.verifyTaproot flags program
      else return 0
  else pure 0

/-! ## The whole -/

/-- The top of what the input's script left is itself a script, which runs on the rest (BIP16). -/
def Spend.verifyRedeemScript (spend : Spend) (flags : Flags) (stack : Stack) : Checked Nat := do
  require .redeemPushOnly (Script.parse spend.input.script).isPushOnly
  let (script, stack) ← pop stack
  let machine ← spend.run flags .legacy script stack
  require .endsTrue machine.endsTrue
  return machine.signatureChecks + (← spend.verifyWitness flags script (wrapped := true))

def Spend.verify (spend : Spend) (flags : Flags) : Checked Nat := do
  require .spendsAnInput (spend.index < spend.tx.inputs.length ∧ spend.spent.length = spend.tx.inputs.length)
  let unlocked ← spend.run flags .legacy spend.input.script []
  let locked ← spend.run flags .legacy spend.coin.script unlocked.stack
  require .endsTrue locked.endsTrue
  let further ←
    (if flags.p2sh ∧ isScriptHash spend.coin.script then spend.verifyRedeemScript flags unlocked.stack
    else spend.verifyWitness flags spend.coin.script (wrapped := false))
  return unlocked.signatureChecks + locked.signatureChecks + further

def Spend.Valid (spend : Spend) (flags : Flags) : Prop := (spend.verify flags).toBool
  deriving Decidable

end Bitcoin
