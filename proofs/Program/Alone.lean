import Kernel.Codes
import Program.Words
import Spec.CheckBlock

/-! # The requests that need no chain: `tx`, `script` and `block` -/
namespace Bitcoin.Program

/-- Like Bitcoin Core, ignores whatever follows the value. -/
def whenParsed {α : Type} (decode : Decoder α) (raw : Bytes) (answers : α → List Answer) : List Answer :=
  match decode raw 0 with
  | none => [bit "parsed" false]
  | some (value, _) => bit "parsed" true :: answers value

/-- The name of the broken rule, as `Spec/Rule.lean` has it. -/
def reason {α : Type} : Checked α → List Answer
  | .ok _ => []
  | .error rule => [answer "reason" [(((reprStr rule).splitOn ".").getLastD "").toUTF8]]

def blockState (verdict : Checked Unit) : List Answer :=
  [bit "mode" !verdict.toBool, number "block-result" (Kernel.blockResult verdict)] ++ reason verdict

def answerTx (request : Request) : Reading (List Answer) := do
  return whenParsed Tx.decode (← request.bytes "bytes") fun tx =>
    let verdict := tx.check
    let valid := verdict.toBool
    let witnesses := if tx.witnesses = [] then tx.inputs.map fun _ => [] else tx.witnesses
    [ bit "valid" valid, bit "mode" !valid, bit "tx-result" !valid,
      byteStrings "bytes" [tx.encode], hashes "txid" [tx.txid], number "locktime" tx.lockTime,
      number "input-count" tx.inputs.length, number "output-count" tx.outputs.length,
      hashes "previous-txids" (tx.prevouts.map (·.txid)), numbers "previous-indexes" (tx.prevouts.map (·.index)),
      numbers "sequences" tx.sequences, byteStrings "input-scripts" (tx.inputs.map (·.script)),
      numbers "witness-counts" (witnesses.map (·.length)), byteStrings "witness-items" witnesses.flatten,
      numbers "amounts" (tx.outputs.map (·.value)), byteStrings "output-scripts" (tx.outputs.map (·.script)) ]
      ++ reason verdict

def withFlag (flags : Flags) : String → Reading Flags
  | "P2SH" => pure { flags with p2sh := true }
  | "DERSIG" => pure { flags with strictDer := true }
  | "NULLDUMMY" => pure { flags with nullDummy := true }
  | "CHECKLOCKTIMEVERIFY" => pure { flags with checkLockTime := true }
  | "CHECKSEQUENCEVERIFY" => pure { flags with checkSequence := true }
  | "WITNESS" => pure { flags with witness := true }
  | "TAPROOT" => pure { flags with taproot := true }
  | other => throw s!"there is no flag '{other.take 40}'"

def readOutput (text : Bytes) : Reading TxOut := do
  let [amount, script] := cut text ':' | throw "a spent output is not AMOUNT:SCRIPT"
  let some value := (asString amount).toInt?.filter fun value => (Int64.ofInt value).toInt = value
    | throw "an amount is not a signed number of 64 bits"
  return { value := .ofInt value, script := ← fromHex script }

def answerScript (request : Request) : Reading (List Answer) := do
  let flags ← ((← request.list "flags").map asString).foldlM withFlag {}
  unless flags.coherent do throw "WITNESS needs P2SH"
  let spent ← (← request.list "spent").mapM readOutput
  let index ← request.number "input"
  let some (tx, _) := Tx.decode (← request.bytes "tx") 0 | return [bit "parsed" false]
  match Spend.verify { tx, index, spent } flags with
  | .error .spendsAnInput => throw "input= must name an input, and spent= must list one output for each"
  | verdict => return [bit "parsed" true, bit "valid" verdict.toBool] ++ reason verdict

def answerBlock (request : Request) : Reading (List Answer) := do
  let network ← request.network
  let checks := { work := ← request.bit "pow", merkle := ← request.bit "merkle" }
  return whenParsed Block.decode (← request.bytes "bytes") fun block =>
    let verdict := block.check network checks
    bit "valid" verdict.toBool :: blockState verdict ++
      [ byteStrings "bytes" [block.encode], hashes "hash" [block.header.hash],
        byteStrings "header" [block.header.encode], number "transaction-count" block.txs.length,
        hashes "txids" block.txids ]

end Bitcoin.Program
