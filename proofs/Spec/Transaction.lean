import Spec.Hash

/-! # Transactions and their two wire formats (BIP144) -/
namespace Bitcoin

structure OutPoint where
  txid : Hash
  index : UInt32
  deriving DecidableEq

structure TxIn where
  prevout : OutPoint
  script : Bytes
  sequence : UInt32
  deriving DecidableEq

structure TxOut where
  value : Int64
  script : Bytes
  deriving DecidableEq

abbrev Witness := List Bytes

structure Tx where
  version : UInt32
  inputs : List TxIn
  outputs : List TxOut
  /-- None in a legacy transaction; one for each input in a SegWit transaction. -/
  witnesses : List Witness
  lockTime : UInt32
  deriving DecidableEq

def Tx.stripped (tx : Tx) : Tx := { tx with witnesses := [] }

def Tx.prevouts (tx : Tx) : List OutPoint := tx.inputs.map (·.prevout)

/-! ## Encoding -/

def OutPoint.encode (point : OutPoint) : Bytes := point.txid.bytes ++ encodeUInt32 point.index

def TxIn.encode (input : TxIn) : Bytes :=
  input.prevout.encode ++ encodeBytes input.script ++ encodeUInt32 input.sequence

def TxOut.encode (output : TxOut) : Bytes :=
  encodeInt64 output.value ++ encodeBytes output.script

def Tx.encodeLegacy (tx : Tx) : Bytes :=
  encodeUInt32 tx.version
    ++ encodeVector TxIn.encode tx.inputs
    ++ encodeVector TxOut.encode tx.outputs
    ++ encodeUInt32 tx.lockTime

def segwitMarker : Bytes := ⟨#[0x00, 0x01]⟩

def Tx.encodeSegwit (tx : Tx) : Bytes :=
  encodeUInt32 tx.version
    ++ segwitMarker
    ++ encodeVector TxIn.encode tx.inputs
    ++ encodeVector TxOut.encode tx.outputs
    ++ encodeMany (encodeVector encodeBytes) tx.witnesses
    ++ encodeUInt32 tx.lockTime

def Tx.encode (tx : Tx) : Bytes :=
  if tx.witnesses = [] then tx.encodeLegacy else tx.encodeSegwit

def Tx.txid (tx : Tx) : Hash := hash256 tx.encodeLegacy

def Tx.wtxid (tx : Tx) : Hash := hash256 tx.encode

/-! ## Decoding -/

def TxIn.decode : Decoder TxIn := do
  let txid ← Hash.decode
  let index ← decodeUInt32
  let script ← decodeBytes
  let sequence ← decodeUInt32
  return { prevout := { txid, index }, script, sequence }

def TxOut.decode : Decoder TxOut := do
  let value ← decodeInt64
  let script ← decodeBytes
  return { value, script }

def Tx.decodeLegacy : Decoder Tx := do
  let version ← decodeUInt32
  let inputs ← decodeVector TxIn.decode
  let outputs ← decodeVector TxOut.decode
  let lockTime ← decodeUInt32
  return { version, inputs, outputs, witnesses := [], lockTime }

def Tx.decodeSegwit : Decoder Tx := do
  let version ← decodeUInt32
  let marker ← decodeRaw 2
  guard (marker = segwitMarker)
  let inputs ← decodeVector TxIn.decode
  let outputs ← decodeVector TxOut.decode
  let witnesses ← decodeMany (decodeVector decodeBytes) inputs.length
  guard (witnesses.any (· ≠ []))
  let lockTime ← decodeUInt32
  return { version, inputs, outputs, witnesses, lockTime }

/--
A count of zero inputs and then a count of outputs would look like the SegWit marker and a flag.
So a legacy transaction without inputs is read only if it has no outputs either.
-/
def Tx.decode : Decoder Tx :=
  Tx.decodeSegwit <|> do
    let tx ← Tx.decodeLegacy
    guard (tx.inputs = [] → tx.outputs = [])
    return tx

end Bitcoin
