import Spec.Network

/-! # Reading the requests of the line protocol, and writing its answers -/
namespace Bitcoin.Program

/-- An error is a complaint about the request. -/
abbrev Reading := Except String

/-- The pieces between separators. Lines are cut as bytes, since one may have 70 million. -/
def cut (text : Bytes) (separator : Char) : List Bytes := Id.run do
  let mut pieces := #[]
  let mut start := 0
  for _ in [:text.size + 1] do
    let some stop := text.findIdx? (· = separator.toUInt8) start | break
    pieces := pieces.push (text.extract start stop)
    start := stop + 1
  return (pieces.push (text.extract start text.size)).toList

def asString (text : Bytes) : String := (String.fromUTF8? text).getD ""

/-- Of each byte as a hex digit, or 16 if it is none. -/
def digitValues : Bytes := ⟨(Array.range 256).map fun code =>
  .ofNat ("0123456789abcdef".toList.idxOf (Char.ofNat code).toLower)⟩

def fromHex (digits : Bytes) : Reading Bytes :=
  if digits.size % 2 = 0 then go 0 (.emptyWithCapacity (digits.size / 2)) else throw "hex has an odd number of digits"
where
  go (position : Nat) (bytes : Bytes) : Reading Bytes :=
    if position < digits.size then
      let high := digitValues.get! (digits.get! position).toNat
      let low := digitValues.get! (digits.get! (position + 1)).toNat
      if high < 16 ∧ low < 16 then go (position + 2) (bytes.push (16 * high + low)) else throw "bytes are not hex"
    else pure bytes

structure Request where
  verb : String
  pairs : List (String × Bytes)

def Request.parse (line : Bytes) : Request :=
  let words := (cut line ' ').filter (·.size ≠ 0)
  { verb := asString (words.headD .empty)
    pairs := words.tail.filterMap fun word => (word.findIdx? (· = '='.toUInt8)).map fun position =>
      (asString (word.extract 0 position), word.extract (position + 1) word.size) }

def Request.value (request : Request) (name : String) : Reading Bytes :=
  (request.pairs.lookup name).elim (throw s!"{name}= is missing") pure

def Request.text (request : Request) (name : String) : Reading String := asString <$> request.value name

def Request.bytes (request : Request) (name : String) : Reading Bytes := request.value name >>= fromHex

def Request.list (request : Request) (name : String) : Reading (List Bytes) := do
  return (cut (← request.value name) ',').filter (·.size ≠ 0)

def Request.number (request : Request) (name : String) : Reading Nat := do
  (← request.text name).toNat?.elim (throw s!"{name}= is not a number") pure

def Request.bit (request : Request) (name : String) : Reading Bool := do
  match ← request.text name with
  | "0" => pure false
  | "1" => pure true
  | _ => throw s!"{name}= is not 0 or 1"

def Request.network (request : Request) : Reading Network := do
  match ← request.text "network" with
  | "mainnet" => pure mainnet
  | "testnet3" => pure testnet3
  | "testnet4" => pure testnet4
  | "signet" => pure signet
  | "regtest" => pure regtest
  | "custom-signet" => customSignet <$> request.bytes "challenge"
  | other => throw s!"there is no network '{other.take 40}'"

/-! ## Answers -/

/-- A `NAME=VALUE` pair. -/
abbrev Answer := Bytes

def answer (name : String) (items : List Bytes) : Answer :=
  (items.intersperse ",".toUTF8).foldl (· ++ ·) (name ++ "=").toUTF8

def numbers {α : Type} [ToString α] (name : String) (values : List α) : Answer :=
  answer name (values.map (toString · |>.toUTF8))

def number {α : Type} [ToString α] (name : String) (value : α) : Answer := numbers name [value]

def bit (name : String) (value : Bool) : Answer := number name value.toNat

def toHex (bytes : Bytes) : Bytes :=
  let digit (value : UInt8) := if value < 10 then value + 48 else value + 87
  bytes.foldl (fun digits byte => (digits.push (digit (byte / 16))).push (digit (byte % 16)))
    (.emptyWithCapacity (2 * bytes.size))

def byteStrings (name : String) (values : List Bytes) : Answer :=
  answer name (values.map fun value => if value.size = 0 then "-".toUTF8 else toHex value)

def hashes (name : String) (values : List Hash) : Answer := byteStrings name (values.map (·.bytes))

end Bitcoin.Program
