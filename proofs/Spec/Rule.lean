/-! # The named rules, and the limits that they share -/
namespace Bitcoin

inductive Rule
  -- Transactions and blocks alone
  | txHasInputs | txHasOutputs | txFitsInBlock | outputsNotNegative | outputTotalInRange
  | inputsDistinct | coinbaseScriptLength | prevoutsNotNull
  | proofOfWork | merkleRootMatches | merkleNotMutated | blockSize | coinbaseFirst | oneCoinbase
  | legacySigops | signetSolution
  -- Scripts
  | scriptSize | pushComplete | itemSize | operationCount | stackSize | opcodeAllowed | opcodeDefined
  | noReturn | branchesBalanced | hasOperands | numberSize | verifyTrue | endsTrue
  | multisigKeyCount | multisigSignatureCount | multisigDummyEmpty | strictDer
  | lockNotNegative | lockTimeReached | sequenceReached
  -- Spends
  | spendsAnInput | redeemPushOnly | witnessExpected | witnessInputScript | witnessProgramSize
  | witnessItemCount | witnessScriptMatches | cleanStack
  | schnorrSignature | controlBlockSize | taprootCommitment | minimalIf | keyNotEmpty | signatureBudget
  -- Headers and blocks in a chain
  | parentKnown | parentValid | notKnownInvalid | difficulty | afterMedianTime | noTimeWarp
  | notInFuture | headerVersion
  | txFinal | coinbaseHeight | witnessReservedValue | witnessCommitment | witnessCommitted | blockWeight
  | coinsAreNew | coinsExist | coinbaseMature | inputTotalInRange | inputsCoverOutputs
  | feesInRange | coinbaseWithinReward | relativeLock | sigopCost
  deriving DecidableEq, Repr

/-- A result, or the first rule that was broken. -/
abbrev Checked := Except Rule

@[inline] def require (rule : Rule) (condition : Prop) [Decidable condition] : Checked Unit :=
  if condition then .ok () else .error rule

/-- A value that the rule requires to exist. -/
@[inline] def expect {α : Type} (rule : Rule) : Option α → Checked α
  | some value => .ok value
  | none => .error rule

/-- One bitcoin, in satoshis. -/
def bitcoin : Nat := 100_000_000

def maxMoney : Nat := 21_000_000 * bitcoin

def maxBlockWeight : Nat := 4_000_000

/-- What a byte outside the witnesses weighs. -/
def witnessScale : Nat := 4

end Bitcoin
