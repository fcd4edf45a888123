"""Signatures and keys at the edges of the curve's arithmetic, which no signer meets by chance."""

import random
from collections.abc import Iterator
from itertools import count

from .curve import FIELD, ORDER, SINGLE_DIGEST, Point, add, compressed, lift, single_signature, tagged_hash, times, word
from .lines import ALL_FLAGS, Request, script_request
from .wire import Input, Transaction, push, sized

ROUNDS = 20
OP_CHECKSIG, NONE_ANYONECANPAY = b"\xac", b"\x82"


def ecdsa(key: bytes, r: int, s: int, valid: bool) -> Request:
    tx = Transaction([Input(bytes(36)), Input(bytes(36), push(single_signature(r, s)))], [(0, b"")])
    return Request(script_request(tx.encode(), 1, [(0, b""), (0, push(key) + OP_CHECKSIG)], ALL_FLAGS), valid)


def key_for(nonce_point: Point, r: int, s: int) -> bytes:
    """The key under which verifying (r, s) arrives at this point."""
    return compressed(times(pow(r, -1, ORDER), add(times(s, nonce_point), times(-SINGLE_DIGEST))))


def first_point(start: int) -> Point:
    return next(filter(None, map(lift, count(start))))


def ecdsa_edges(dice: random.Random) -> Iterator[Request]:
    secret, nonce, any_s = (dice.randrange(1, ORDER) for _ in range(3))
    (x, y), nonce_point = times(secret), times(nonce)
    r, key = nonce_point[0], compressed((x, y))
    s = (SINGLE_DIGEST + r * secret) * pow(nonce, -1, ORDER) % ORDER
    yield from (ecdsa(key, r, good, True) for good in (s, ORDER - s))
    yield from (ecdsa(key, *bad, False) for bad in ((r + ORDER, s), (r, s + ORDER), (0, s), (r, 0), (r, ORDER)))
    for form, valid in ((4, True), (6 + y % 2, True), (7 - y % 2, False), (5, False)):
        yield ecdsa(bytes([form]) + word(x) + word(y), r, s, valid)
    yield ecdsa(b"\4" + word(x) + word(y ^ 2), r, s, False)
    yield ecdsa(compressed((x, FIELD - y)), r, s, False)
    yield from (ecdsa(key_for(nonce_point, r, edge), r, edge, True) for edge in (1, ORDER - 1))
    # The two products are the same point, and then each other's negatives.
    same = SINGLE_DIGEST * pow(r, -1, ORDER)
    yield ecdsa(compressed(times(same)), r, 2 * SINGLE_DIGEST * pow(nonce, -1, ORDER) % ORDER, True)
    yield ecdsa(compressed(times(-same)), r, any_s, False)
    # An x above the order is reduced. An r is not taken modulo the field's prime.
    high, low = first_point(ORDER + dice.randrange(1, 2**100)), first_point(dice.randrange(1, 2**30))
    yield ecdsa(key_for(high, high[0] - ORDER, any_s), high[0] - ORDER, any_s, True)
    wrapped = low[0] + FIELD - ORDER
    yield ecdsa(key_for(low, wrapped, any_s), wrapped, any_s, False)


def schnorr(key: int, r: int, secret: int, nonce: int, valid: bool, s: int | None = None) -> Request:
    """A spend by key, with the s that this secret and nonce give unless another is stated."""
    script, spend = b"\x51" + push(word(key)), Input(bytes(36))
    tx = Transaction([spend], [(0, b"")])
    own_input = spend.prevout + bytes(8) + sized(script) + spend.sequence
    digest = tagged_hash(b"TapSighash", b"\0" + NONE_ANYONECANPAY + tx.version + tx.lock_time + b"\0" + own_input)
    challenge = int.from_bytes(tagged_hash(b"BIP0340/challenge", word(r) + word(key) + digest), "big")
    signature = word(r) + word((nonce + challenge * secret) % ORDER if s is None else s) + NONE_ANYONECANPAY
    tx.inputs[0] = spend._replace(witness=(signature,))
    return Request(script_request(tx.encode(), 0, [(0, script)], ALL_FLAGS), valid)


def schnorr_edges(dice: random.Random) -> Iterator[Request]:
    def with_even_y() -> tuple[int, int]:
        scalar = dice.randrange(1, ORDER)
        x, y = times(scalar)
        return -scalar if y % 2 else scalar, x

    (secret, key), (nonce, r) = with_even_y(), with_even_y()
    yield schnorr(key, r, secret, nonce, True)
    yield schnorr(key, r, secret, -nonce, False)
    yield schnorr(key, r, -secret, nonce, False)
    # With a nonce of zero, verifying arrives at infinity.
    yield from (schnorr(key, claimed, secret, 0, False) for claimed in (0, 1, FIELD))
    yield from (schnorr(key, r, secret, nonce, False, s) for s in (0, ORDER, 2**256 - 1))
    off_curve = next(x for x in count(key) if lift(x) is None)
    yield from (schnorr(bad, r, secret, nonce, False) for bad in (0, off_curve, FIELD + 1))


def edges(seed: int) -> Iterator[Request]:
    dice = random.Random(seed)
    for _ in range(ROUNDS):
        yield from ecdsa_edges(dice)
        yield from schnorr_edges(dice)
