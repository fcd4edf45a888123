/-! # The names of the opcodes -/
namespace Bitcoin

/-- The opcodes that only drop, copy or reorder the items at the top. -/
inductive Shuffle
  | drop | drop2 | dup | dup2 | dup3 | over | over2 | rot | rot2 | swap | swap2 | nip | tuck
  deriving DecidableEq

inductive Unary
  | add1 | sub1 | negate | abs | not | notZero
  deriving DecidableEq

inductive Binary
  | add | sub | and | or | equal | notEqual | less | greater | atMost | atLeast | min | max
  deriving DecidableEq

inductive Hashing
  | ripemd160 | sha1 | sha256 | hash160 | hash256
  deriving DecidableEq

/-- The opcodes that see nothing but the stack. -/
inductive Computation
  | shuffle (how : Shuffle) | unary (how : Unary) | binary (how : Binary) | hash (how : Hashing)
  | nop | verify | ifDup | depth | pick | roll | size | equal | equalVerify | numEqualVerify | within
  deriving DecidableEq

inductive Op
  | push | number (n : Int)
  | compute (what : Computation)
  | if | notIf | else | endIf | return
  | toAltStack | fromAltStack
  | codeSeparator | checkSig (verify : Bool) | checkMultisig (verify : Bool) | checkSigAdd
  | checkLockTime | checkSequence
  /-- Fails a script even in a branch that is not taken. -/
  | forbidden
  /-- Fails a script if it runs. -/
  | undefined
  deriving DecidableEq

def Op.of : (opcode : Nat) → Op
  | 0x4f => .number (-1)
  | 0x63 => .if
  | 0x64 => .notIf
  | 0x67 => .else
  | 0x68 => .endIf
  | 0x69 => .compute .verify
  | 0x6a => .return
  | 0x6b => .toAltStack
  | 0x6c => .fromAltStack
  | 0x6d => .compute (.shuffle .drop2)
  | 0x6e => .compute (.shuffle .dup2)
  | 0x6f => .compute (.shuffle .dup3)
  | 0x70 => .compute (.shuffle .over2)
  | 0x71 => .compute (.shuffle .rot2)
  | 0x72 => .compute (.shuffle .swap2)
  | 0x73 => .compute .ifDup
  | 0x74 => .compute .depth
  | 0x75 => .compute (.shuffle .drop)
  | 0x76 => .compute (.shuffle .dup)
  | 0x77 => .compute (.shuffle .nip)
  | 0x78 => .compute (.shuffle .over)
  | 0x79 => .compute .pick
  | 0x7a => .compute .roll
  | 0x7b => .compute (.shuffle .rot)
  | 0x7c => .compute (.shuffle .swap)
  | 0x7d => .compute (.shuffle .tuck)
  | 0x82 => .compute .size
  | 0x87 => .compute .equal
  | 0x88 => .compute .equalVerify
  | 0x8b => .compute (.unary .add1)
  | 0x8c => .compute (.unary .sub1)
  | 0x8f => .compute (.unary .negate)
  | 0x90 => .compute (.unary .abs)
  | 0x91 => .compute (.unary .not)
  | 0x92 => .compute (.unary .notZero)
  | 0x93 => .compute (.binary .add)
  | 0x94 => .compute (.binary .sub)
  | 0x9a => .compute (.binary .and)
  | 0x9b => .compute (.binary .or)
  | 0x9c => .compute (.binary .equal)
  | 0x9d => .compute .numEqualVerify
  | 0x9e => .compute (.binary .notEqual)
  | 0x9f => .compute (.binary .less)
  | 0xa0 => .compute (.binary .greater)
  | 0xa1 => .compute (.binary .atMost)
  | 0xa2 => .compute (.binary .atLeast)
  | 0xa3 => .compute (.binary .min)
  | 0xa4 => .compute (.binary .max)
  | 0xa5 => .compute .within
  | 0xa6 => .compute (.hash .ripemd160)
  | 0xa7 => .compute (.hash .sha1)
  | 0xa8 => .compute (.hash .sha256)
  | 0xa9 => .compute (.hash .hash160)
  | 0xaa => .compute (.hash .hash256)
  | 0xab => .codeSeparator
  | 0xac => .checkSig (verify := false)
  | 0xad => .checkSig (verify := true)
  | 0xae => .checkMultisig (verify := false)
  | 0xaf => .checkMultisig (verify := true)
  | 0xb1 => .checkLockTime
  | 0xb2 => .checkSequence
  | 0xba => .checkSigAdd
  | opcode =>
    if opcode ≤ 0x4e then .push
    else if 0x51 ≤ opcode ∧ opcode ≤ 0x60 then .number (opcode - 0x50 : Nat)
    else if opcode = 0x61 ∨ 0xb0 ≤ opcode ∧ opcode ≤ 0xb9 then .compute .nop
    -- VERIF and VERNOTIF; then those on strings, on bits, and for products, disabled in 2010.
    else if opcode ∈ [0x65, 0x66, 0x7e, 0x7f, 0x80, 0x81, 0x83, 0x84, 0x85, 0x86,
      0x8d, 0x8e, 0x95, 0x96, 0x97, 0x98, 0x99] then .forbidden
    else .undefined

/-- A tapscript that holds one of these passes without running (BIP342). -/
def isSuccess (opcode : Nat) : Bool :=
  [(80, 80), (98, 98), (126, 129), (131, 134), (137, 138), (141, 142), (149, 153), (187, 254)].any
    fun (first, last) => first ≤ opcode ∧ opcode ≤ last

end Bitcoin
