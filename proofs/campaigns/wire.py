"""As much of Bitcoin's wire format as it takes to build and take apart the cases."""

import hashlib
from collections.abc import Iterable
from io import BytesIO
from typing import NamedTuple

Output = tuple[int, bytes]
NULL_PREVOUT = bytes(32) + b"\xff" * 4


def hash256(message: bytes) -> bytes:
    return hashlib.sha256(hashlib.sha256(message).digest()).digest()


def compact_size(count: int) -> bytes:
    if count < 0xFD:
        return bytes([count])
    return b"\xfd" + count.to_bytes(2, "little") if count < 0x10000 else b"\xfe" + count.to_bytes(4, "little")


def sized(item: bytes) -> bytes:
    return compact_size(len(item)) + item


def vector(items: Iterable[bytes]) -> bytes:
    listed = list(items)
    return compact_size(len(listed)) + b"".join(listed)


def push(data: bytes) -> bytes:
    if len(data) < 0x4C:
        return bytes([len(data)]) + data
    return (b"\x4c" + bytes([len(data)]) if len(data) < 0x100 else b"\x4d" + len(data).to_bytes(2, "little")) + data


def push_number(number: int) -> bytes:
    if number == -1 or 1 <= number <= 16:
        return bytes([0x50 + number])
    width = abs(number).bit_length() // 8 + 1 if number else 0
    sign = 1 << 8 * width - 1 if number < 0 else 0
    return push((abs(number) | sign).to_bytes(width, "little"))


class Input(NamedTuple):
    prevout: bytes
    script: bytes = b""
    sequence: bytes = b"\xff" * 4
    witness: tuple[bytes, ...] = ()


class Transaction(NamedTuple):
    inputs: list[Input]
    outputs: list[Output]
    version: bytes = b"\1\0\0\0"
    lock_time: bytes = bytes(4)

    def encode(self, witnesses: bool = True) -> bytes:
        body = vector(spend.prevout + sized(spend.script) + spend.sequence for spend in self.inputs)
        body += vector(amount.to_bytes(8, "little", signed=True) + sized(script) for amount, script in self.outputs)
        if witnesses and any(spend.witness for spend in self.inputs):
            body = b"\0\1" + body + b"".join(vector(map(sized, spend.witness)) for spend in self.inputs)
        return self.version + body + self.lock_time

    def txid(self) -> bytes:
        return hash256(self.encode(witnesses=False))


class Reader(BytesIO):
    def count(self) -> int:
        first = self.read(1)[0]
        return first if first < 0xFD else int.from_bytes(self.read(2 << first - 0xFD), "little")

    def item(self) -> bytes:
        return self.read(self.count())

    def output(self) -> Output:
        return int.from_bytes(self.read(8), "little", signed=True), self.item()

    def transaction(self) -> Transaction:
        version, count = self.read(4), self.count()
        has_witnesses = count == 0 and self.read(1) == b"\1"
        if has_witnesses:
            count = self.count()
        inputs = [Input(self.read(36), self.item(), self.read(4)) for _ in range(count)]
        outputs = [self.output() for _ in range(self.count() if count else 0)]
        if has_witnesses:
            inputs = [spend._replace(witness=tuple(self.item() for _ in range(self.count()))) for spend in inputs]
        return Transaction(inputs, outputs, version, self.read(4))
