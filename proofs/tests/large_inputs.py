"""The library handles the largest inputs of every shape on a thread with a stack of 256 KiB."""

import ctypes
import hashlib
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_char_p, c_int, c_size_t, c_uint8, c_uint32, c_void_p
from pathlib import Path

LIBRARY = ctypes.CDLL(str(Path(__file__).resolve().parents[1] / "libspec_kernel.so"))
Writer = ctypes.CFUNCTYPE(c_int, c_void_p, c_size_t, c_void_p)
REGTEST, CHECK_MERKLE_ROOT = 4, 2


def call(name, result, *arguments):
    function = getattr(LIBRARY, f"btck_{name}")
    function.restype = result
    value = function(*arguments)
    return c_void_p(value) if result is c_void_p else value


def hash256(message):
    return hashlib.sha256(hashlib.sha256(message).digest()).digest()


def vector(count, body):
    if count < 0xFD:
        return bytes([count]) + body
    return (b"\xfd" + count.to_bytes(2, "little") if count < 0x10000 else b"\xfe" + count.to_bytes(4, "little")) + body


def transaction(prevouts, outputs=1, script=b"", witness=b""):
    """Its bytes and its txid."""
    inputs = b"".join(prevout + vector(len(script), script) + bytes(4) for prevout in prevouts)
    body = vector(len(prevouts), inputs) + vector(outputs, bytes(9 * outputs))
    stripped = bytes(4) + body + bytes(4)
    return (bytes(4) + b"\0\1" + body + witness + bytes(4) if witness else stripped), hash256(stripped)


def prevouts(count):
    return [hash256(b"%d" % number) + bytes(4) for number in range(count)]


def block(transactions):
    transactions = [transaction([bytes(32) + b"\xff" * 4], script=bytes(2)), *transactions]
    level = [txid for _, txid in transactions]
    while len(level) > 1:
        level = [hash256(left + right) for left, right in zip(level[::2], [*level[1::2], level[-1]], strict=False)]
    return bytes(36) + level[0] + bytes(12) + vector(len(transactions), b"".join(raw for raw, _ in transactions))


def serialized(kind, handle):
    pieces = []
    writer = Writer(lambda bytes_at, size, _: pieces.append(ctypes.string_at(bytes_at, size)) or 0)
    call(f"{kind}_to_bytes", c_int, handle, writer, None)
    return b"".join(pieces)


def read_transaction(raw):
    tx = call("transaction_create", c_void_p, c_char_p(raw), c_size_t(len(raw)))
    txid = ctypes.create_string_buffer(32)
    call("txid_to_bytes", None, call("transaction_get_txid", c_void_p, tx), txid)
    valid = call("transaction_check", c_int, tx, call("tx_validation_state_create", c_void_p))
    same = serialized("transaction", tx) == raw
    call("transaction_destroy", None, tx)
    return same, txid.raw, valid


def read_block(raw):
    handle = call("block_create", c_void_p, c_char_p(raw), c_size_t(len(raw)))
    chain = call("chain_parameters_create", c_void_p, c_uint8(REGTEST))
    consensus = call("chain_parameters_get_consensus_params", c_void_p, chain)
    state = call("block_validation_state_create", c_void_p)
    valid = call("block_check", c_int, handle, consensus, c_uint32(CHECK_MERKLE_ROOT), state)
    same = serialized("block", handle) == raw
    call("block_destroy", None, handle)
    return same, valid


def on_small_stack(function, raw):
    threading.stack_size(256 * 1024)
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function, raw).result()


class LargeInputs(unittest.TestCase):
    def test_megabyte_transactions_are_read_back_hashed_and_checked(self):
        shapes = {
            "inputs": (transaction(prevouts(24_000)), 1),
            "a repeated input": (transaction(prevouts(24_000) + prevouts(1)), 0),
            "outputs": (transaction(prevouts(1), outputs=110_000), 1),
            "the largest": (transaction(prevouts(1), script=bytes(999_936)), 1),
            "a byte more": (transaction(prevouts(1), script=bytes(999_937)), 0),
            "witness items": (transaction(prevouts(1), witness=vector(1_000_000, bytes(1_000_000))), 1),
            "witnesses": (transaction(prevouts(24_000), witness=bytes(23_999) + b"\1\0"), 1),
        }
        for shape, ((raw, txid), valid) in shapes.items():
            with self.subTest(shape):
                self.assertEqual(on_small_stack(read_transaction, raw), (True, txid, valid))

    def test_megabyte_blocks_are_read_back_and_checked(self):
        shapes = {
            "transactions": (block(transaction([prevout]) for prevout in prevouts(16_000)), 1),
            "too many": (block(transaction([prevout]) for prevout in prevouts(50_000)), 0),
            "outputs": (block([transaction(prevouts(1), outputs=110_000)]), 1),
            "opcodes": (block([transaction(prevouts(1), script=bytes(990_000))]), 1),
        }
        for shape, (raw, valid) in shapes.items():
            with self.subTest(shape):
                self.assertEqual(on_small_stack(read_block, raw), (True, valid))


if __name__ == "__main__":
    unittest.main()
