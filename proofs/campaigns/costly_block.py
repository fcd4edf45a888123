"""A valid block that verifies 90,000 signatures, where its signature operations may cost only 80,000."""

from collections.abc import Iterator

from .heights import REGTEST_GENESIS, coinbase, mine
from .vectors import GENERATOR
from .wire import Input, Transaction, hash256, push, sized

ORDER = 0xFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFEBAAEDCE6AF48A03BBFD25E8CD0364141
OP_2DUP, OP_CHECKSIGVERIFY, OP_TRUE, SIGHASH_SINGLE = b"\x6e", b"\xad", b"\x51", b"\3"
CHECKS_PER_COIN, COINS_PER_BLOCK, FUNDING_BLOCKS = 100, 180, 5


def unlocking_script() -> bytes:
    """Signs the digest of every SIGHASH_SINGLE input without an output. The secret and the nonce are both 1."""
    x, digest = GENERATOR[0], 2**248
    numbers = b"".join(b"\2" + sized(n.to_bytes(n.bit_length() // 8 + 1, "big")) for n in (x, (digest + x) % ORDER))
    return push(b"\x30" + sized(numbers) + SIGHASH_SINGLE) + push(b"\2" + x.to_bytes(32, "big"))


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
