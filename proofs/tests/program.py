"""The program `spec` explains a bad request, and connects and undoes the largest blocks."""

import subprocess
import unittest
from pathlib import Path

from campaigns.heights import REGTEST_GENESIS, coinbase, mine
from campaigns.lines import started
from campaigns.wire import Input, Transaction, hash256

SPEC = Path(__file__).resolve().parents[1] / "spec"
TX = Transaction([Input(bytes(36))], []).encode().hex()


def run(text, *arguments):
    return subprocess.run([SPEC, *arguments], input=text, capture_output=True, check=False)


class Requests(unittest.TestCase):
    def test_an_unknown_verb_gets_no_answer_and_an_unknown_pair_is_ignored(self):
        done = run(b"dance style=jig\n\n\xff\xfe\ntx colour=red bytes=00\r\n")
        self.assertEqual((done.returncode, done.stdout), (0, b"abstain\nabstain\nabstain\nok parsed=0\n"))

    def test_a_malformed_request_is_an_error_that_says_why(self):
        complaints = {
            "tx": "bytes= is missing",
            "tx bytes=0": "odd number",
            "tx bytes=zz": "not hex",
            "start network=moon": "no network 'moon'",
            "submit-block bytes=00": "begins with `start`",
            f"script input=0 flags=LOW_S spent=0: tx={TX}": "no flag 'LOW_S'",
            f"script input=0 flags=WITNESS spent=0: tx={TX}": "WITNESS needs P2SH",
            f"script input=1 flags= spent=0: tx={TX}": "must name an input",
            f"script input=0 flags= spent=0:,0: tx={TX}": "one output for each",
            f"script input=0 flags= spent={2**63}: tx={TX}": "64 bits",
            f"script input=-1 flags= spent=0: tx={TX}": "not a number",
            "block network=regtest pow=2 merkle=1 bytes=00": "pow= is not 0 or 1",
        }
        for request, complaint in complaints.items():
            with self.subTest(request):
                done = run(request.encode())
                self.assertEqual((done.returncode, done.stdout), (2, b""))
                self.assertIn(complaint, done.stderr.decode())

    def test_a_refusal_names_its_rule(self):
        done = run(f"script input=0 flags= spent=0:6a tx={TX}".encode())
        self.assertEqual(done.stdout, b"ok parsed=1 valid=0 reason=noReturn\n")

    def test_an_argument_gets_the_usage(self):
        done = run(b"", "--help")
        self.assertEqual(done.returncode, 2)
        self.assertIn(b"line protocol", done.stderr)


class LargeBlocks(unittest.TestCase):
    def test_the_most_outputs_inputs_and_transactions_are_connected_and_undone(self):
        def spend(tx, index):
            return Input(tx.txid() + index.to_bytes(4, "little"))

        spreading = Transaction([spend(coinbase(1, 0), 0)], [(0, b"\x51")] * 99_000)
        source = spreading.txid()
        gathering = Transaction(
            [Input(source + index.to_bytes(4, "little")) for index in range(24_000)], [(0, b"\x51")]
        )
        relay = [gathering]
        for _ in range(16_000):
            relay.append(Transaction([spend(relay[-1], 0)], [(0, b"\x51")]))
        contents = [[]] * 100 + [[spreading], [gathering], relay[1:]]

        with started(SPEC) as spec:

            def extend(tip, blocks, first_height):
                for height, transactions in enumerate(blocks, first_height):
                    block = mine(tip, height, 0, transactions)
                    answers, tip = spec.ask(f"submit-block bytes={block.hex()}"), hash256(block[:80])
                    self.assertEqual(answers["accepted"], "1")
                return tip, answers

            spec.ask("start network=regtest")
            fork, _ = extend(REGTEST_GENESIS, contents[:100], 1)
            self.assertEqual(extend(fork, contents[100:], 101)[1]["height"], "103")
            _, answers = extend(fork, [[]] * 4, 101)
            self.assertEqual((answers["height"], len(answers["disconnected"].split(","))), ("104", 3))
