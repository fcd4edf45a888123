import Spec.Ledger

/-!
# The coin set as a command

It follows a chain for `compare/`, answering each line of standard input with one line.

| Request | Answer |
|---|---|
| `start NETWORK` | `ok`, at the genesis block of `mainnet`, `testnet` or `regtest` |
| `connect HEX` | `refused RULE`, or `ok` and five lists that describe the undo data |
| `disconnect` | `ok`, once the last block is undone by that data |
| `subsidy HEIGHT` | `ok` and the subsidy at that height, in satoshis |
-/
namespace Bitcoin.Follower

structure State where
  network : Network := regtest
  ledger : Ledger := {}
  /-- The connected blocks, the newest first. -/
  history : List (Block × Undo) := []

def fromHex (hex : String) : Bytes :=
  let digits := hex.toUTF8
  let digit (i : Nat) := let code := digits.get! i; code % 16 + code / 64 * 9
  (digits.size / 2).fold (fun i _ bytes => bytes.push (16 * digit (2 * i) + digit (2 * i + 1))) .empty

def toHex (bytes : Bytes) : String :=
  bytes.foldl (fun hex byte => (hex.push (byte.toNat / 16).digitChar).push (byte.toNat % 16).digitChar) ""

/-- The coins spent by each transaction; then each coin's amount, script, height and origin. -/
def describe (undo : Undo) : List String :=
  let coins := undo.flatten
  [ undo.map (toString ·.length),
    coins.map (toString ·.output.value),
    coins.map fun coin => if coin.output.script.isEmpty then "-" else toHex coin.output.script,
    coins.map (toString ·.height),
    coins.map (toString ·.fromCoinbase.toNat) ].map ",".intercalate

def connect (state : State) (raw : Bytes) : State × List String :=
  match Block.decode.parse raw with
  | none => (state, ["refused", "unparsed"])
  | some (block, _) =>
    match state.ledger.connect state.network (fun _ _ _ => true) block with
    | .error rule => (state, ["refused", ((reprStr rule).splitOn ".").getLast!])
    | .ok (ledger, undo) =>
      ({ state with ledger, history := (block, undo) :: state.history }, "ok" :: describe undo)

def answer (state : State) : List String → Option (State × List String)
  | ["start", "mainnet"] => some ({ network := mainnet }, ["ok"])
  | ["start", "testnet"] => some ({ network := testnet }, ["ok"])
  | ["start", "regtest"] => some ({ network := regtest }, ["ok"])
  | ["connect", hex] => connect state (fromHex hex)
  | ["disconnect"] => do
    let (block, undo) :: history := state.history | none
    return ({ state with ledger := state.ledger.disconnect block undo, history }, ["ok"])
  | ["subsidy", height] => do return (state, ["ok", toString (state.network.subsidy (← height.toNat?))])
  | _ => none

end Bitcoin.Follower

def main : IO Unit := do
  let input ← IO.getStdin
  let output ← IO.getStdout
  let mut state : Bitcoin.Follower.State := {}
  repeat
    let line ← input.getLine
    if line.isEmpty then break
    let some (next, words) := Bitcoin.Follower.answer state (line.trimAscii.copy.split (· == ' ')).toStringList
      | throw (.userError s!"cannot answer: {line.take 40}")
    state := next
    output.putStrLn (" ".intercalate words)
    output.flush
