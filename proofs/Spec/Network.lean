import Spec.Rule

/-! # What differs between networks. Signet is absent, because its proof of work runs a script. -/
namespace Bitcoin

structure Network where
  /-- The easiest target that a header may claim. -/
  powLimit : Nat
  halvingInterval : Nat
  /-- The heights of the coinbases that replaced unspent coins before BIP30 forbade it. -/
  overwritingHeights : List Nat := []

def mainnet : Network :=
  { powLimit := 2 ^ 224 - 1, halvingInterval := 210_000, overwritingHeights := [91_842, 91_880] }

/-- Versions 3 and 4 alike. -/
def testnet : Network := { powLimit := 2 ^ 224 - 1, halvingInterval := 210_000 }

def regtest : Network := { powLimit := 2 ^ 255 - 1, halvingInterval := 150 }

/-- The new money that the block at `height` may create, in satoshis. -/
def Network.subsidy (network : Network) (height : Nat) : Nat :=
  50 * bitcoin / 2 ^ (height / network.halvingInterval)

end Bitcoin
