import Spec.Crypto.Ecdsa
import Spec.Crypto.Schnorr
import Spec.Script.Compute
import Spec.Script.Digest

/-! # When an item on the stack is a valid signature of a spend -/
namespace Bitcoin

/-- The three dialects of Script. -/
inductive Version
  | legacy
  | segwit
  /-- `budget` is the number of signature checks that the witness pays for. -/
  | tapscript (leaf : Hash) (budget : Nat)
  deriving DecidableEq

def Version.isTapscript (version : Version) : Bool := version matches .tapscript ..

/-- The script that an ECDSA signature signs. A legacy one loses its separators and signatures. -/
def Version.scriptCode (version : Version) (script : List Instruction) (signatures : List Bytes) : Bytes :=
  if version = .legacy then
    let pushes := signatures.map Instruction.push
    assemble (script.filter fun instruction => Op.of instruction.opcode ≠ .codeSeparator ∧ instruction ∉ pushes)
  else assemble script

/-- A signature without its last byte, the hash type. -/
def withoutType (signature : Bytes) : Bytes := signature.extract 0 (signature.size - 1)

def typeOf (signature : Bytes) : HashType := signature.get! (signature.size - 1)

/-- No coin has a negative amount. Bitcoin Core takes it for an unknown one, which nothing signs. -/
def Spend.ecdsaSigned (spend : Spend) (version : Version) (code signature key : Bytes) : Bool :=
  let signs (digest : Hash) := Ecdsa.verify key (withoutType signature) digest
  signature.size ≠ 0 &&
    if version = .legacy then signs (spend.legacyDigest code (typeOf signature))
    else 0 ≤ spend.coin.value && signs (spend.segwitDigest code (typeOf signature))

/-- Type 0 is stated by leaving the byte out, and in no other way. -/
def Spend.schnorrSigned (spend : Spend) (path : Option ScriptPath) (signature key : Bytes) : Bool :=
  if signature.size = 64 then (spend.taprootDigest path 0).any (Schnorr.verify key signature)
  else
    signature.size = 65 && typeOf signature ≠ 0
      && (spend.taprootDigest path (typeOf signature)).any (Schnorr.verify key (withoutType signature))

/-- Under BIP66, a badly encoded signature ends the script where it would only have been false. -/
def Spend.checkEcdsa (spend : Spend) (flags : Flags) (version : Version) (code signature key : Bytes) :
    Checked Bool := do
  require .strictDer (flags.strictDer → signature.size = 0 ∨ Der.isStrict (withoutType signature))
  return spend.ecdsaSigned version code signature key

/-- In a tapscript only the empty signature is false. Keys of other sizes are left to soft forks. -/
def Spend.checkSchnorr (spend : Spend) (path : ScriptPath) (signature key : Bytes) : Checked Bool := do
  require .keyNotEmpty (key.size ≠ 0)
  require .schnorrSignature (signature.size ≠ 0 → key.size = 32 → spend.schnorrSigned path signature key)
  return signature.size ≠ 0

/--
Tries each key once, on the first signature that has no key yet. It stops as soon as too few keys
are left, which decides whether a badly encoded signature is ever looked at.
-/
def matchInOrder (check : Bytes → Bytes → Checked Bool) : (signatures keys : List Bytes) → Checked Bool
  | [], _ => pure true
  | _ :: _, [] => pure false
  | signature :: signatures, key :: keys =>
    if keys.length < signatures.length then pure false
    else do
      let signed ← check signature key
      matchInOrder check (if signed then signatures else signature :: signatures) keys

/-- Takes a count of at most `most` off the stack, and then so many items. -/
def popCounted (rule : Rule) (most : Nat) (stack : Stack) : Checked (List Bytes × Stack) := do
  let (count, rest) ← popNumber stack
  require rule (0 ≤ count ∧ count ≤ most)
  require .hasOperands (count ≤ rest.length)
  return (rest.take count.toNat, rest.drop count.toNat)

def maxMultisigKeys : Nat := 20

end Bitcoin
