"""Faults to plant in a copy of the specification. `make proofs` plants the first for each campaign."""

from typing import NamedTuple


class Fault(NamedTuple):
    campaign: str
    name: str
    file: str
    right: str
    wrong: str


TX, BLOCK, COINS, LEDGER = "CheckTransaction.lean", "CheckBlock.lean", "Coins.lean", "Ledger.lean"
DIGEST, MACHINE, VERIFY = "Script/Digest.lean", "Script/Machine.lean", "Script/Verify.lean"
SIGNATURE, SIGOPS, COMPUTE = "Script/Signature.lean", "Script/Sigops.lean", "Script/Compute.lean"
HEADER, VALIDITY, NODE = "Chain/Header.lean", "Chain/Validity.lean", "Chain/Node.lean"

FAULTS = [
    Fault("tx", "a coinbase script of 101 bytes", TX, "size ≤ 100", "size ≤ 101"),
    Fault("tx", "repeated inputs", TX, "(distinct tx.prevouts)", "True"),
    Fault("tx", "one satoshi over all the money", TX, "valueOut ≤ maxMoney", "valueOut ≤ maxMoney + 1"),
    Fault("tx", "an amount of -1", TX, "(0 ≤ ·", "(-1 ≤ ·"),
    Fault("tx", "a transaction one byte too large", TX, "≤ maxBlockWeight", "≤ maxBlockWeight + 4"),
    Fault("tx", "an empty witness section", "Transaction.lean", "witnesses.any (· ≠ [])", "witnesses ≠ []"),
    Fault("tx", "a long form of 252", "Wire.lean", "longForm 2 0xfd", "longForm 2 0xfc"),
    Fault("block", "no mutation check", BLOCK, "(Merkle.mutated txids = false)", "True"),
    Fault(
        "block", "twins seen only among leaves", "Merkle.lean", "|| mutated (parents", "|| false && mutated (parents"
    ),
    Fault("block", "one signature operation too many", SIGOPS, ":= 80_000", ":= 80_004"),
    Fault("block", "a block one byte too large", BLOCK, "≤ maxBlockWeight", "≤ maxBlockWeight + 4"),
    Fault("block", "a second coinbase", BLOCK, "(block.txs.tail.all (!·.isCoinbase))", "True"),
    Fault("block", "a negative target", "Work.lean", "then -magnitude", "then magnitude"),
    Fault("block", "bytes after a signet solution", "Signet.lean", "(rest.size = 0)", "(rest.size ≥ 0)"),
    Fault("script", "a path of 129 nodes", VERIFY, "depth ≤ 128", "depth ≤ 129"),
    Fault("script", "no hybrid keys", "Crypto/Ecdsa.lean", "form = 6 + y % 2", "False"),
    Fault("script", "a padded number in strict DER", "Crypto/Der.lean", "second ≥ 0x80", "second ≥ 0"),
    Fault("script", "a signature signs itself", SIGNATURE, "signatures.map Instr", "(signatures.take 0).map Instr"),
    Fault("script", "one more check in a tapscript", VERIFY, ":= 1 + spend.witnessSize", ":= 2 + spend.witnessSize"),
    Fault("script", "a Schnorr nonce of either parity", "Crypto/Schnorr.lean", "isOdd y = false", "y = y"),
    Fault("script", "the annex is not signed", DIGEST, " + spend.annex.isSome.toNat", ""),
    Fault("script", "a final input passes CLTV", "Script/Locks.lean", "(spend.input.sequence ≠ finalSequence)", "True"),
    Fault("script", "WITHIN takes in its upper end", COMPUTE, "a < above", "a ≤ above"),
    Fault("chain", "maturity a block early", COINS, "Nat := 100", "Nat := 99"),
    Fault("chain", "a spent coin stays", COINS, "(coins.erase point)", "coins"),
    Fault("chain", "outputs one satoshi over inputs", COINS, "valueOut ≤ worth spent", "valueOut ≤ worth spent + 1"),
    Fault("chain", "undo forgets spent coins", COINS, "(tx.prevouts.zip spent)", "(tx.prevouts.zip spent).tail"),
    Fault("chain", "fees cannot be claimed", LEDGER, "height + fees txs undo", "height"),
    Fault("chain", "a median of nine", HEADER, "take 11", "take 9"),
    Fault("chain", "a relative lock opens early", VALIDITY, "count ≤ ancestors.length", "count ≤ ancestors.length + 1"),
    Fault(
        "chain", "the last seen wins a tie", NODE, "seniority a ≤ node.seniority b", "seniority b ≤ node.seniority a"
    ),
    Fault("chain", "the first commitment counts", "Commitment.lean", ".getLast?", ".head?"),
    Fault("chain", "redeem scripts cost a quarter", SIGOPS, "witnessScale * scriptSigops", "scriptSigops"),
    Fault("rules", "a stack of 1,001 items", MACHINE, "maxStackSize : Nat := 1_000", "maxStackSize : Nat := 1_001"),
    Fault("vectors", "202 operations", MACHINE, ":= 201", ":= 202"),
    Fault("curve", "a Schnorr nonce with an odd y", "Crypto/Schnorr.lean", "isOdd y = false", "y = y"),
    Fault("curve", "an x above the order stays so", "Crypto/Ecdsa.lean", "x.val % order = r", "x.val = r"),
    Fault("curve", "an s above the order", "Crypto/Ecdsa.lean", " ∧ s < order", ""),
    Fault("examples", "OP_SUCCESS lifts nothing", VERIFY, "(!isSuccess ·.opcode)", "(·.opcode < 256)"),
    Fault("halvings", "the coinbase gets a satoshi more", LEDGER, "≤ network.subsidy", "≤ 1 + network.subsidy"),
    Fault("halvings", "halving a block late", "Network.lean", "(height /", "((height - 1) /"),
    Fault("halvings", "the last satoshi never ends", "Network.lean", "50 * bitcoin /", "max 1 <| 50 * bitcoin /"),
    Fault("schedule", "a retarget by five", HEADER, "(expected * 4)", "(expected * 5)"),
    Fault("schedule", "a testnet block is easy a second early", HEADER, "time.toNat > parent", "time.toNat ≥ parent"),
    Fault("schedule", "testnet4 retargets from its last block", HEADER, "then first else last", "then last else last"),
    Fault("schedule", "mainnet halves a block late", "Network.lean", "210_000", "210_001"),
    Fault("schedule", "SegWit comes a block late", "Network.lean", "481_824", "481_825"),
    Fault("real_spends", "a wrapped program runs as native", VERIFY, "(wrapped := true)", "(wrapped := false)"),
    Fault("taproot_spends", "the parity goes unchecked", VERIFY, "first &&& 1 = 1", "false"),
    Fault("real_chains", "version 2 from the start", HEADER, "(network.since.coinbaseHeight ≤ height →", "("),
]
