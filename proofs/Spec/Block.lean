import Spec.Transaction

/-! # Headers and blocks on the wire -/
namespace Bitcoin

structure Header where
  version : UInt32
  previous : Hash
  merkleRoot : Hash
  time : UInt32
  bits : UInt32
  nonce : UInt32
  deriving DecidableEq

structure Block where
  header : Header
  txs : List Tx
  deriving DecidableEq

def Header.encode (header : Header) : Bytes :=
  encodeUInt32 header.version ++ header.previous.bytes ++ header.merkleRoot.bytes
    ++ encodeUInt32 header.time ++ encodeUInt32 header.bits ++ encodeUInt32 header.nonce

def Header.decode : Decoder Header := do
  let version ← decodeUInt32
  let previous ← Hash.decode
  let merkleRoot ← Hash.decode
  let time ← decodeUInt32
  let bits ← decodeUInt32
  let nonce ← decodeUInt32
  return { version, previous, merkleRoot, time, bits, nonce }

def Header.hash (header : Header) : Hash := hash256 header.encode

def Block.encode (block : Block) : Bytes :=
  block.header.encode ++ encodeVector Tx.encode block.txs

def Block.decode : Decoder Block := do
  let header ← Header.decode
  let txs ← decodeVector Tx.decode
  return { header, txs }

def Block.txids (block : Block) : List Hash := block.txs.map Tx.txid

def Block.stripped (block : Block) : Block := { block with txs := block.txs.map Tx.stripped }

end Bitcoin
