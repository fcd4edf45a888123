import Kernel.Codes
import Spec.CheckBlock

/-!
# The specification, as `kernel.c` calls it

`spec_NAME` serves `btck_NAME`. Nothing here decides anything: it only calls `Spec` and reshapes the
answer. A handle stores each part that the interface lends, so that the part lives as long as it does.
-/
namespace Bitcoin.Kernel

structure InputHandle where
  input : TxIn
  witness : Array Bytes

structure TxHandle where
  tx : Tx
  txid : Thunk Hash
  inputs : Array InputHandle
  outputs : Array TxOut

structure BlockHandle where
  block : Block
  txs : Array TxHandle

def TxHandle.of (tx : Tx) : TxHandle :=
  let witnesses := tx.witnesses.toArray
  { tx
    txid := .mk fun _ => tx.txid
    inputs := tx.inputs.toArray.mapIdx fun i input => ⟨input, (witnesses.getD i []).toArray⟩
    outputs := tx.outputs.toArray }

/-- Like Bitcoin Core, ignores whatever follows the value. -/
def parse {α : Type} (decode : Decoder α) (raw : Bytes) : Option α := (decode.parse raw).map (·.1)

/-! ## Transactions -/

@[export spec_transaction_create] def txCreate (raw : Bytes) := (parse Tx.decode raw).map TxHandle.of
@[export spec_transaction_to_bytes] def txBytes (h : TxHandle) := h.tx.encode
@[export spec_transaction_get_txid] def txid (h : TxHandle) := h.txid.get
@[export spec_transaction_get_locktime] def lockTime (h : TxHandle) := h.tx.lockTime
@[export spec_transaction_inputs] def inputs (h : TxHandle) := h.inputs
@[export spec_transaction_outputs] def outputs (h : TxHandle) := h.outputs
@[export spec_transaction_check] def txCheck (h : TxHandle) := h.tx.check.toBool

@[export spec_transaction_input_get_out_point] def prevout (h : InputHandle) := h.input.prevout
@[export spec_transaction_input_get_sequence] def sequence (h : InputHandle) := h.input.sequence
@[export spec_transaction_input_get_witness_stack] def witness (h : InputHandle) := h.witness
@[export spec_transaction_input_get_script_sig]
def inputScript (h : InputHandle) := h.input.script

@[export spec_transaction_out_point_get_txid] def pointTxid (point : OutPoint) := point.txid
@[export spec_transaction_out_point_get_index] def pointIndex (point : OutPoint) := point.index
@[export spec_transaction_output_get_amount] def amount (output : TxOut) := output.value.toUInt64
@[export spec_transaction_output_get_script_pubkey] def outputScript (output : TxOut) := output.script

@[export spec_script_pubkey_to_bytes] def scriptBytes (script : Bytes) := script
@[export spec_hash_to_bytes] def hashBytes (hash : Hash) := hash.bytes
@[export spec_txid_equals] def sameHash (a b : Hash) : Bool := a = b

/-! ## Scripts -/

@[export spec_transaction_output_create]
def outputCreate (script : Bytes) (amount : UInt64) : TxOut := { value := amount.toInt64, script }

/-- The precomputed data is no more than the spent outputs, of which there may be none. -/
@[export spec_no_outputs] def noOutputs (_ : Unit) : Array TxOut := #[]
@[export spec_add_output] def addOutput (outputs : Array TxOut) (output : TxOut) := outputs.push output

/-- The `btck_ScriptVerifyStatus`: fine, flags that do not go together, or no spent outputs. -/
@[export spec_script_status]
def scriptStatus (spent : Array TxOut) (bits : UInt32) : UInt8 :=
  let flags := flagsOf bits.toNat
  if !flags.coherent then 1 else if flags.taproot && spent.isEmpty then 2 else 0

/-- Only taproot reads the other inputs' outputs. -/
@[export spec_script_verify]
def scriptVerify (coin : TxOut) (h : TxHandle) (spent : Array TxOut) (index bits : UInt32) : Bool :=
  let others := if spent.isEmpty then .replicate h.inputs.size coin else spent.toList
  Spend.Valid { tx := h.tx, index := index.toNat, spent := others.set index.toNat coin } (flagsOf bits.toNat)

/-! ## Blocks -/

@[export spec_block_create]
def blockCreate (raw : Bytes) : Option BlockHandle :=
  (parse Block.decode raw).map fun block => { block, txs := block.txs.toArray.map .of }

@[export spec_block_to_bytes] def blockBytes (h : BlockHandle) := h.block.encode
@[export spec_block_get_hash] def blockHash (h : BlockHandle) := h.block.header.hash
@[export spec_block_get_header] def header (h : BlockHandle) := h.block.header
@[export spec_block_transactions] def txs (h : BlockHandle) := h.txs

@[export spec_block_header_to_bytes] def headerBytes (h : Header) := h.encode
@[export spec_block_header_get_hash] def headerHash (h : Header) := h.hash
@[export spec_block_header_get_version] def version (h : Header) := h.version
@[export spec_block_header_get_prev_hash] def previous (h : Header) := h.previous
@[export spec_block_header_get_timestamp] def time (h : Header) := h.time
@[export spec_block_header_get_bits] def bits (h : Header) := h.bits
@[export spec_block_header_get_nonce] def nonce (h : Header) := h.nonce

/-- By `btck_ChainType`. -/
@[export spec_chain_parameters_create]
def network : UInt8 → Option Network
  | 0 => mainnet
  | 1 => testnet3
  | 2 => testnet4
  | 3 => signet
  | 4 => regtest
  | _ => none

@[export spec_chain_parameters_create_signet] def signetWith (challenge : Bytes) := customSignet challenge

@[export spec_block_check]
def blockCheck (h : BlockHandle) (network : Network) (work merkle : Bool) : UInt32 :=
  blockResult (h.block.check network { work, merkle })

end Bitcoin.Kernel
