import Examples.Cases
import Program.Words

/-! # Prints the examples as requests of the line protocol, each with the verdict that is claimed of it -/
open Bitcoin Examples Program

def scriptRequest (spend : Spend) (valid : Bool := true) (allFlags : Bool := true) : String :=
  let flags := if allFlags then "P2SH,DERSIG,NULLDUMMY,CHECKLOCKTIMEVERIFY,CHECKSEQUENCEVERIFY,WITNESS,TAPROOT" else ""
  let spent := spend.spent.map fun output => s!"{output.value}:{asString (toHex output.script)}"
  let tx := asString (toHex spend.tx.encode)
  s!"{valid.toNat} script input={spend.index} flags={flags} spent={",".intercalate spent} tx={tx}"

def printChain (blocks : List Block) : IO Unit := do
  IO.println "- start network=regtest"
  for block in blocks do
    IO.println s!"1 submit-block bytes={asString (toHex block.encode)}"

def main : IO Unit := do
  -- The signature of `p2pk` signs nothing, so it serves for a payment of 0 too.
  for spend in [p2pk, p2pk 0, p2pkh, twoOfThree, p2wpkh, nested, byScript, pastTheLock] do
    IO.println (scriptRequest spend)
  IO.println (scriptRequest lockedTooLong (allFlags := false))
  IO.println (scriptRequest lockedTooLong (valid := false))
  printChain [first, rival, onRival]
  printChain (spendingFirstCoinbase 101).reverse
