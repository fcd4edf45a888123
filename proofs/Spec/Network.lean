import Spec.Block
import Spec.Rule
import Spec.Script.Spend

/-! # What differs between networks -/
namespace Bitcoin

/-- The height of the first block under each soft fork that did not apply from the start. -/
structure Activations where
  /-- BIP34 -/
  coinbaseHeight : Nat := 1
  /-- BIP66 -/
  strictDer : Nat := 1
  /-- BIP65 -/
  checkLockTime : Nat := 1
  /-- BIP68, BIP112 and BIP113 -/
  relativeLocks : Nat := 1
  /-- The commitment of BIP141, and BIP147 -/
  segwit : Nat := 1

structure Network where
  genesis : Header
  /-- The easiest target that a header may claim. -/
  powLimit : Nat := 2 ^ 224 - 1
  halvingInterval : Nat := 210_000
  /-- The number of blocks that share a target. -/
  period : Nat := 2016
  retargets : Bool := true
  /-- Whether a block over 20 minutes after its parent has the easiest target. -/
  easyWhenLate : Bool := false
  /-- Testnet4's repairs to the two rules above. -/
  bip94 : Bool := false
  since : Activations := {}
  /-- On a signet, the script that each block must satisfy. -/
  challenge : Option Bytes := none
  /-- The blocks whose coinbases replaced unspent coins before BIP30 forbade it. -/
  overwritingBlocks : List Hash := []
  /-- P2SH, witnesses and taproot apply from the start, but to these blocks only as stated. -/
  scriptExceptions : List (Hash × Flags) := []

/-- All networks but testnet4 start with the same coinbase. -/
def genesisHeader (time bits nonce : UInt32) : Header :=
  { version := 1, previous := .zero, time, bits, nonce
    merkleRoot := .shownAs 0x4a5e1e4baab89f3a32518a88c31bc87f618f76673e2cc77ab2127b7afdeda33b }

def mainnet : Network where
  genesis := genesisHeader 1231006505 0x1d00ffff 2083236893
  since :=
    { coinbaseHeight := 227_931, strictDer := 363_725, checkLockTime := 388_381
      relativeLocks := 419_328, segwit := 481_824 }
  overwritingBlocks := [
    .shownAs 0x00000000000a4d0a398161ffc163c503763b1f4360639393e0e4c8e300e0caec,
    .shownAs 0x00000000000743f190a18c5577a3c2d2a1f610ae9601ac046a38084ccb7cd721]
  scriptExceptions := [
    (.shownAs 0x00000000000002dc756eebf4f49723ed8d30cc28a5f108eb94b1ba88ac4f9c22, {}),
    (.shownAs 0x0000000000000000000f14c35b2d841e986ab5441de8c585d5ffe55ea1e395ad,
      { p2sh := true, witness := true })]

def testnet3 : Network where
  genesis := genesisHeader 1296688602 0x1d00ffff 414098458
  easyWhenLate := true
  since :=
    { coinbaseHeight := 21_111, strictDer := 330_776, checkLockTime := 581_885
      relativeLocks := 770_112, segwit := 834_624 }
  scriptExceptions := [(.shownAs 0x00000000dd30457c001f4095d208cc1296b0eed002427aa599874af7a432b105, {})]

def testnet4 : Network where
  genesis :=
    { genesisHeader 1714777860 0x1d00ffff 393743547 with
      merkleRoot := .shownAs 0x7aa0a7ae1e223414cb807e40cd57e667b718e42aaf9306db9102fe28912b7b4e }
  easyWhenLate := true
  bip94 := true

def customSignet (challenge : Bytes) : Network where
  genesis := genesisHeader 1598918400 0x1e0377ae 52613770
  powLimit := 0x377ae * 2 ^ 216
  challenge := challenge

/-- Its challenge is a 1-of-2 multisig. -/
def signet : Network :=
  let key (number : Nat) : Bytes := ⟨(encodeNat 33 number).data.reverse⟩
  customSignet <| ⟨#[0x51, 33]⟩ ++ key 0x03ad5e0edad18cb1f0fc0d28a3d4f1f3e445640337489abb10404f2d1e086be430
    ++ ⟨#[33]⟩ ++ key 0x0359ef5021964fe22d6f8e05b2463c9540ce96883fe3b278760f048f5189f2e6c4 ++ ⟨#[0x52, 0xae]⟩

def regtest : Network where
  genesis := genesisHeader 1296688602 0x207fffff 2
  powLimit := 2 ^ 255 - 1
  halvingInterval := 150
  period := 144
  retargets := false
  easyWhenLate := true
  since := { segwit := 0 }

/-- The new money that the block at `height` may create, in satoshis. -/
def Network.subsidy (network : Network) (height : Nat) : Nat :=
  50 * bitcoin / 2 ^ (height / network.halvingInterval)

def Network.mayOverwrite (network : Network) (block : Block) : Bool :=
  block.header.hash ∈ network.overwritingBlocks

/-- The soft forks that the scripts of a block run under. -/
def Network.flags (network : Network) (header : Header) (height : Nat) : Flags :=
  { (network.scriptExceptions.lookup header.hash).getD .all with
    strictDer := network.since.strictDer ≤ height
    checkLockTime := network.since.checkLockTime ≤ height
    checkSequence := network.since.relativeLocks ≤ height
    nullDummy := network.since.segwit ≤ height }

end Bitcoin
