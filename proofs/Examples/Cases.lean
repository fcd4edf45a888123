import Theorems.Chain.Locks
import Theorems.Script.Signatures
import Theorems.Script.Taproot

/-!
# The spends and blocks that the examples are about

`Examples.Requests` also puts each spend, and each valid chain, to Bitcoin Core.
-/
namespace Bitcoin.Examples

/-- Bytes as they are written in hex. -/
def hex (size number : Nat) : Bytes := ⟨⟨(digits size number).reverse⟩⟩

def pushes (items : List Bytes) : Bytes := assemble (items.map .push)

/-- The second input of a transaction with one output. -/
def spending (coin inputScript : Bytes) (witness : Witness := []) (paid : Int64 := 900) : Spend :=
  { tx :=
      { version := 2, lockTime := 0, outputs := [⟨paid, hex 1 0x51⟩]
        inputs := [⟨⟨.zero, 0⟩, .empty, 0⟩, ⟨⟨.zero, 1⟩, inputScript, 0⟩]
        witnesses := if witness = [] then [] else [[], witness] }
    index := 1
    spent := [⟨0, hex 1 0x51⟩, ⟨1000, coin⟩] }

/-!
## Legacy spends

These use SIGHASH_SINGLE without its output, so no digest has to be hashed.
-/

def alice : Bytes := hex 33 0x03774ae7f858a9411e5ef4246b70c65aac5649980be5c17891bbec17895da008cb
def bob : Bytes := hex 33 0x03d01115d548e7561b15c38f004d734633687cf4419620095bc5b0f47070afe85a
def carol : Bytes := hex 33 0x03f28773c2d975288bc7d1d205c3748651b075fbc6610e58cddeeddf8f19405aa8

def byAlice : Bytes := hex 30 0x303902153b78ce563f89a0ed9414f5aa28ad0d96d6795f9c630220020000
  ++ hex 30 0x00000000000000051c61bb6975d3d46ab9cd1c9f7edf2af66e6e37708203
def byCarol : Bytes := hex 30 0x303902153b78ce563f89a0ed9414f5aa28ad0d96d6795f9c630220020000
  ++ hex 30 0x00000000000000060a44f4c273fa58210a20f34821936151c853b5e20e03

def p2pk (paid : Int64 := 900) : Spend := spending (assemble (payToKey alice)) (pushes [byAlice]) (paid := paid)

def p2pkh : Spend := spending (assemble (payToKeyHash (hash160 alice))) (pushes [byAlice, alice])

def twoOfThree : Spend := spending (assemble (multisig 2 [alice, bob, carol])) (pushes [.empty, byAlice, byCarol])

def lock (opcode operand : Nat) : Bytes := assemble [.number operand, { opcode }]

def lockedTooLong : Spend := spending (lock 0xb1 100) .empty

/-! ## SegWit version 0 -/

def p2wpkh (paid : Int64 := 900) : Spend :=
  spending (witnessKeyHash alice).script .empty (paid := paid)
    [hex 30 0x303a02153b78ce563f89a0ed9414f5aa28ad0d96d6795f9c63022100e830
      ++ hex 31 0x396215e5b3f95f0bb9a7f3bc791f9d2047aece4091441dc814f0f5c40e8a82, alice]

def alwaysTrue : Bytes := hex 1 0x51

def nested : Spend :=
  spending (scriptHashOutput (witnessScriptHash alwaysTrue).script)
    (pushes [(witnessScriptHash alwaysTrue).script]) [alwaysTrue]

/-! ## Taproot, with a tree of one leaf -/

def internalKey : Bytes := hex 32 0x499fdf9e895e719cfd64e67f07d38e3226aa7b63678949e6e49b241a60e823e4

def leafScript : Bytes := assemble (payToKey internalKey)

def outputKey : Bytes := hex 32 0xda287e0477ffb77e8904f0c78848ed4afd4a1feb6dc8d06d7524e42e7f3eb269

def byInternalKey : Bytes := hex 32 0x2f8bde4d1a07209355b4a7250a5c5128e88b84bddc619ab7cba8d569b240efe4
  ++ hex 33 0x3d4746b3f72283e3dccff550e9af778c1d56bfa7fda56f7c27bcfcfa31647e3e82

def leafControl : Bytes := hex 1 0xc0 ++ internalKey

def byScript : Spend := spending (payToTaproot outputKey) .empty [byInternalKey, leafScript, leafControl]

/-- `1000 CHECKLOCKTIMEVERIFY OP_SUCCESS80` -/
def lockWithSuccess : Bytes := assemble [.number 1000, { opcode := 0xb1 }, { opcode := 80 }]

def pastTheLock : Spend :=
  spending (payToTaproot <| hex 32 0x19d841dec86e7d1aba2fa21bdec9f0261f840728a7ddf3fca4f547da2c3b5477) .empty
    [lockWithSuccess, hex 1 0xc0 ++ internalKey]

/-! ## Blocks on regtest -/

def mine (parent : Header) (height : Nat) (nonce : UInt32) (txs : List Tx := []) (delay : UInt32 := 1) : Block :=
  let coinbase : Tx :=
    { version := 2, lockTime := 0, witnesses := [], outputs := [⟨5_000_000_000, alwaysTrue⟩]
      inputs := [⟨.null, assemble [.number height, .number 0], finalSequence⟩] }
  let merkleRoot := Merkle.root ((coinbase :: txs).map Tx.txid)
  { header := { parent with version := 4, previous := parent.hash, merkleRoot, time := parent.time + delay, nonce }
    txs := coinbase :: txs }

def first : Block := mine regtest.genesis 1 0

def rival : Block := mine regtest.genesis 1 0 (delay := 2)

def onRival : Block := mine rival.header 2 0

/-- A chain of this height, newest first, whose last block spends the coinbase of its first. -/
def spendingFirstCoinbase (height : Nat) : List Block :=
  let payment : Tx :=
    { version := 2, lockTime := 0, witnesses := [], outputs := [⟨0, alwaysTrue⟩]
      inputs := first.txs.map fun coinbase => ⟨⟨coinbase.txid, 0⟩, .empty, finalSequence⟩ }
  (List.range' 1 height).foldl (init := []) fun blocks next =>
    let parent := (blocks.head?.map (·.header)).getD regtest.genesis
    let attempt (nonce : Nat) := mine parent next (.ofNat nonce) (if next = height then [payment] else [])
    attempt ((List.range 64).findIdx (attempt · |>.header.hasWork regtest)) :: blocks

/-- A coinbase's output of height 1, behind a lock of 100 blocks. -/
def lockedCoin (opcode : Nat) : Coin := { output := ⟨1000, lock opcode 100⟩, height := 1, fromCoinbase := true }

/-- A state at this height, made up since the kernel would take minutes to hash its blocks. -/
def withLockedCoins (height : Nat) : Chain :=
  { links := .replicate height (⟨regtest.genesis, []⟩, [])
    ledger := { height, coins := addCoins ∅ [(⟨.zero, 7⟩, lockedCoin 0xb1), (⟨.zero, 8⟩, lockedCoin 0xb2)] } }

def unlocking : Tx :=
  { version := 2, lockTime := 100, witnesses := [], outputs := [⟨0, hex 1 0x6a⟩]
    inputs := [⟨⟨.zero, 7⟩, .empty, 0⟩, ⟨⟨.zero, 8⟩, .empty, 100⟩] }

def unlockingBlock : Block := mine regtest.genesis 101 0 [unlocking]

end Bitcoin.Examples
