"""Lets Fathomline compare python-bitcoinlib with Bitcoin Core. The protocol is in docs/protocol.md.

pip install python-bitcoinlib==0.12.2
fathomline fuzz --subject 'exec:python3 examples/adapters/python_bitcoinlib.py'
"""

import contextlib
import io
import sys
from collections.abc import Callable, Iterable
from typing import Any

import bitcoin
from bitcoin.core import CBlock, CheckBlock, CheckTransaction, CTransaction
from bitcoin.core.script import CScript
from bitcoin.core.scripteval import SCRIPT_VERIFY_FLAGS_BY_NAME, VerifyScript

Request = dict[str, str]
Answers = dict[str, object]

# The library names DERSIG and CHECKLOCKTIMEVERIFY too, but its interpreter never reads them.
ENFORCED_FLAGS = {"P2SH", "NULLDUMMY"}
NETWORKS = {"mainnet": "mainnet", "testnet3": "testnet", "regtest": "regtest"}
# Core checks a block's time only in a chain.
END_OF_TIME = 2**32


def listed(items: Iterable[bytes | int]) -> str:
    return ",".join(str(item) if isinstance(item, int) else bytes(item).hex() or "-" for item in items)


def parse(kind: Any, text: str) -> Any:
    """Bytes after the end are ignored, as the kernel interface ignores them."""
    with contextlib.suppress(Exception):
        return kind.stream_deserialize(io.BytesIO(bytes.fromhex(text)))
    return None


def passes(check: Callable[[], None]) -> int:
    """The library refuses by raising, and not always one of its own errors."""
    with contextlib.suppress(Exception):
        check()
        return 1
    return 0


def transaction(request: Request) -> Answers:
    if (tx := parse(CTransaction, request["bytes"])) is None:
        return {"parsed": 0}
    return {
        "parsed": 1,
        "valid": passes(lambda: CheckTransaction(tx)),
        "bytes": tx.serialize().hex(),
        "txid": tx.GetTxid().hex(),
        "locktime": tx.nLockTime,
        "input-count": len(tx.vin),
        "output-count": len(tx.vout),
        "previous-txids": listed(spend.prevout.hash for spend in tx.vin),
        "previous-indexes": listed(spend.prevout.n for spend in tx.vin),
        "sequences": listed(spend.nSequence for spend in tx.vin),
        "input-scripts": listed(spend.scriptSig for spend in tx.vin),
        "witness-items": listed(item for witness in tx.wit.vtxinwit for item in witness.scriptWitness.stack),
        "amounts": listed(output.nValue for output in tx.vout),
        "output-scripts": listed(output.scriptPubKey for output in tx.vout),
    }


def script(request: Request) -> Answers | None:
    names = set(request["flags"].split(",")) - {""}
    if not names <= ENFORCED_FLAGS:
        return None
    if (tx := parse(CTransaction, request["tx"])) is None:
        return {"parsed": 0}
    index = int(request["input"])
    _amount, locking = request["spent"].split(",")[index].split(":")
    flags = {SCRIPT_VERIFY_FLAGS_BY_NAME[name] for name in names}
    valid = passes(lambda: VerifyScript(tx.vin[index].scriptSig, CScript(bytes.fromhex(locking)), tx, index, flags))
    return {"parsed": 1, "valid": valid}


def block(request: Request) -> Answers:
    if (parsed := parse(CBlock, request["bytes"])) is None:
        return {"parsed": 0}
    answers: Answers = {"parsed": 1, "bytes": parsed.serialize().hex(), "hash": parsed.GetHash().hex()}
    if request["network"] in NETWORKS:
        bitcoin.SelectParams(NETWORKS[request["network"]])
        answers["valid"] = passes(
            lambda: CheckBlock(parsed, request["pow"] == "1", request["merkle"] == "1", END_OF_TIME)
        )
    return answers


HANDLERS: dict[str, Callable[[Request], Answers | None]] = {
    "hello": lambda _: {"targets": "tx,script,block"},
    "tx": transaction,
    "script": script,
    "block": block,
}


def main() -> None:
    for line in sys.stdin:
        verb, *pairs = line.split()
        answers = HANDLERS[verb](dict(pair.split("=") for pair in pairs)) if verb in HANDLERS else None
        words = ["abstain"] if answers is None else ["ok", *(f"{name}={value}" for name, value in answers.items())]
        print(" ".join(words), flush=True)


if __name__ == "__main__":
    main()
