"""A valid block that verifies 90,000 signatures, where its signature operations may cost only 80,000."""

from collections.abc import Iterator

from .curve import GENERATOR, ORDER, SINGLE_DIGEST, compressed, single_signature
from .heights import REGTEST_GENESIS, coinbase, mine
from .wire import Input, Transaction, hash256, push

OP_2DUP, OP_CHECKSIGVERIFY, OP_TRUE = b"\x6e", b"\xad", b"\x51"
CHECKS_PER_COIN, COINS_PER_BLOCK, FUNDING_BLOCKS = 100, 180, 5


def unlocking_script() -> bytes:
    """Signs the digest of every SIGHASH_SINGLE input without an output. The secret and the nonce are both 1."""
    return push(single_signature(GENERATOR[0], (SINGLE_DIGEST + GENERATOR[0]) % ORDER)) + push(compressed(GENERATOR))


def spend(tx: Transaction, index: int, script: bytes = b"") -> Input:
    return Input(tx.txid() + index.to_bytes(4, "little"), script)


def blocks() -> Iterator[bytes]:
    """Five blocks are charged for the outputs, and a sixth runs them all."""
    coins = [(0, (OP_2DUP + OP_CHECKSIGVERIFY) * CHECKS_PER_COIN)] * COINS_PER_BLOCK
    funding = [Transaction([spend(coinbase(height + 1, 0), 0)], coins) for height in range(FUNDING_BLOCKS)]
    signed = [spend(tx, index, unlocking_script()) for tx in funding for index in range(COINS_PER_BLOCK)]
    costly = Transaction([spend(coinbase(FUNDING_BLOCKS + 1, 0), 0), *signed], [(0, OP_TRUE)])
    tip = REGTEST_GENESIS
    for height in range(1, 102 + FUNDING_BLOCKS):
        block = mine(tip, height, 0, [[*funding, costly][height - 101]] if height > 100 else [])
        tip = hash256(block[:80])
        yield block
