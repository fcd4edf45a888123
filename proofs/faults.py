"""Faults to plant in a copy of the specification. `make proofs` plants the first for each campaign."""

from typing import NamedTuple


class Fault(NamedTuple):
    campaign: str
    name: str
    file: str
    right: str
    wrong: str


TX, BLOCK, COINS, LEDGER = "CheckTransaction.lean", "CheckBlock.lean", "Coins.lean", "Ledger.lean"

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
    Fault("block", "one signature operation too many", BLOCK, ":= 80_000", ":= 80_004"),
    Fault("block", "PUSHDATA2 read as PUSHDATA1", BLOCK, "counted 2", "counted 1"),
    Fault("block", "a block one byte too large", BLOCK, "≤ maxBlockWeight", "≤ maxBlockWeight + 4"),
    Fault("block", "a second coinbase", BLOCK, "(block.txs.tail.all (!·.isCoinbase))", "True"),
    Fault("block", "a negative target", BLOCK, "then -magnitude", "then magnitude"),
    Fault("chains", "maturity a block early", COINS, "Nat := 100", "Nat := 99"),
    Fault("chains", "a spent coin stays", COINS, "(coins.erase point)", "coins"),
    Fault("chains", "outputs one satoshi over inputs", COINS, "valueOut ≤ worth spent", "valueOut ≤ worth spent + 1"),
    Fault("chains", "undo forgets spent coins", COINS, "(tx.prevouts.zip spent)", "(tx.prevouts.zip spent).tail"),
    Fault("chains", "fees cannot be claimed", LEDGER, "height + fees txs undo", "height"),
    Fault("subsidies", "halving a block late", "Network.lean", "(height /", "((height - 1) /"),
    Fault("subsidies", "the last satoshi never ends", "Network.lean", "50 * bitcoin /", "max 1 <| 50 * bitcoin /"),
    Fault("schedule", "mainnet halves a block late", "Network.lean", "210_000, overwriting", "210_001, overwriting"),
]
