"""The library handles the largest inputs of every shape on a thread with a stack of 256 KiB."""

import ctypes
import hashlib
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_uint8, c_uint32, c_void_p
from pathlib import Path

from campaigns.curve import one_leaf_tree
from campaigns.wire import Input, Transaction, hash256, push

LIBRARY = ctypes.CDLL(str(Path(__file__).resolve().parents[1] / "libspec_kernel.so"))
Writer = ctypes.CFUNCTYPE(c_int, c_void_p, c_size_t, c_void_p)
REGTEST, CHECK_MERKLE_ROOT, ALL_FLAGS = 4, 2, 0x20E15


def call(name, result, *arguments):
    function = getattr(LIBRARY, f"btck_{name}")
    function.restype = result
    value = function(*arguments)
    return c_void_p(value) if result is c_void_p else value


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


def verify(spend):
    """The verdict on the last input of a transaction whose inputs all spend this script."""
    script, tx = spend
    raw = tx.encode()
    handle = call("transaction_create", c_void_p, c_char_p(raw), c_size_t(len(raw)))
    lock = call("script_pubkey_create", c_void_p, c_char_p(script), c_size_t(len(script)))
    count = len(tx.inputs)
    outputs = (c_void_p * count)(*[call("transaction_output_create", c_void_p, lock, c_int64(1))] * count)
    spent = call("precomputed_transaction_data_create", c_void_p, handle, outputs, c_size_t(count))
    return call("script_pubkey_verify", c_int, lock, c_int64(1), handle, spent, count - 1, ALL_FLAGS, None)


def spending(script, witness=(), input_script=b"", inputs=1, outputs=1):
    others = [Input(prevout) for prevout in prevouts(inputs - 1)]
    return script, Transaction([*others, Input(bytes(36), input_script, witness=witness)], [(0, b"")] * outputs)


def tapscript(script, stack=()):
    control, key = one_leaf_tree(script)
    return spending(b"\x51" + push(key), (*stack, script, control))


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

    def test_scripts_at_every_limit_are_verified(self):
        true, nop, drop, op_if, end_if, checksig, op_not = (bytes([op]) for op in b"\x51\x61\x75\x63\x68\xac\x91")
        key = one_leaf_tree(b"")[1]
        checks_an_ecdsa_signature = push(bytes.fromhex("300602010102010101")) + push(b"\2" + key) + checksig + op_not
        witness_hash = b"\0" + push(hashlib.sha256(checks_an_ecdsa_signature).digest())
        shapes = {
            "4 million opcodes": (tapscript(nop * 3_990_000 + true), 1),
            "a million open branches": (tapscript((true + op_if) * 1_000_000 + true + end_if * 1_000_000), 1),
            "1,000 items": (tapscript(drop * 999, [b"\1" * 520] * 1000), 1),
            "1,001 items": (tapscript(drop * 1000, [b"\1"] * 1001), 0),
            "a million items": (tapscript(b"\x50", [b""] * 1_000_000), 1),
            "a million items of version 0": (spending(witness_hash, (*[b""] * 10**6, checks_an_ecdsa_signature)), 0),
            "10,000 bytes": (spending((push(bytes(497)) + drop) * 19 + push(b"\1" * 478)), 1),
            "10,001 bytes": (spending((push(bytes(497)) + drop) * 19 + push(b"\1" * 479)), 0),
            "a legacy digest": (spending(checks_an_ecdsa_signature, inputs=12_000, outputs=50_000), 1),
            "a SegWit digest": (spending(witness_hash, (checks_an_ecdsa_signature,), inputs=12_000, outputs=50_000), 1),
            "a taproot digest": (spending(true + push(key), (bytes(64),), inputs=12_000, outputs=50_000), 0),
        }
        for shape, (spend, valid) in shapes.items():
            with self.subTest(shape):
                self.assertEqual(on_small_stack(verify, spend), valid)
