"""As much of secp256k1 as it takes to make keys and signatures for the cases."""

import hashlib

from .wire import sized

Point = tuple[int, int]
FIELD = 2**256 - 2**32 - 977
ORDER = 0xFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFEBAAEDCE6AF48A03BBFD25E8CD0364141
GENERATOR = (
    0x79BE667EF9DCBBAC55A06295CE870B07029BFCDB2DCE28D959F2815B16F81798,
    0x483ADA7726A3C4655DA4FBFC0E1108A8FD17B448A68554199C47D08FFB10D4B8,
)
SINGLE_DIGEST = 2**248
"""What a legacy SIGHASH_SINGLE signature signs for an input without an output."""


def add(a: Point, b: Point) -> Point:
    """The sum must not be infinity."""
    rise, run = (3 * a[0] ** 2, 2 * a[1]) if a == b else (b[1] - a[1], b[0] - a[0])
    slope = rise * pow(run, -1, FIELD)
    x = (slope**2 - a[0] - b[0]) % FIELD
    return x, (slope * (a[0] - x) - a[1]) % FIELD


def times(count: int, point: Point = GENERATOR) -> Point:
    total = point
    for bit in bin(count % ORDER)[3:]:
        total = add(add(total, total), point) if bit == "1" else add(total, total)
    return total


def lift(x: int) -> Point | None:
    y = pow(x**3 + 7, (FIELD + 1) // 4, FIELD)
    return (x, y) if (y * y - x**3 - 7) % FIELD == 0 else None


def word(number: int) -> bytes:
    return number.to_bytes(32, "big")


def compressed(point: Point) -> bytes:
    return bytes([2 + point[1] % 2]) + word(point[0])


def single_signature(r: int, s: int) -> bytes:
    numbers = b"".join(b"\2" + sized(number.to_bytes(number.bit_length() // 8 + 1, "big")) for number in (r, s))
    return b"\x30" + sized(numbers) + b"\3"


def tagged_hash(tag: bytes, message: bytes) -> bytes:
    return hashlib.sha256(2 * hashlib.sha256(tag).digest() + message).digest()


def one_leaf_tree(script: bytes) -> tuple[bytes, bytes]:
    """The control block and the output key, for the internal key whose secret is 1."""
    internal_key = word(GENERATOR[0])
    tweak = tagged_hash(b"TapTweak", internal_key + tagged_hash(b"TapLeaf", b"\xc0" + sized(script)))
    x, y = times(1 + int.from_bytes(tweak, "big"))
    return bytes([0xC0 + y % 2]) + internal_key, word(x)
