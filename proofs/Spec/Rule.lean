/-! # The named rules, and the limits that they share -/
namespace Bitcoin

inductive Rule
  | txHasInputs | txHasOutputs | txFitsInBlock | outputsNotNegative | outputTotalInRange
  | inputsDistinct | coinbaseScriptLength | prevoutsNotNull
  | proofOfWork | merkleRootMatches | merkleNotMutated | blockSize | coinbaseFirst | oneCoinbase
  | legacySigops
  | coinsAreNew | coinsExist | coinbaseMature | inputTotalInRange | inputsCoverOutputs
  | scriptsPass | feesInRange | coinbaseWithinReward
  deriving DecidableEq, Repr

/-- A result, or the first rule that was broken. -/
abbrev Checked := Except Rule

@[inline] def require (rule : Rule) (condition : Prop) [Decidable condition] : Checked Unit :=
  if condition then .ok () else .error rule

/-- One bitcoin, in satoshis. -/
def bitcoin : Nat := 100_000_000

def maxMoney : Nat := 21_000_000 * bitcoin

def maxBlockWeight : Nat := 4_000_000

/-- What a byte outside the witnesses weighs. -/
def witnessScale : Nat := 4

end Bitcoin
