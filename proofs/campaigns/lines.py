"""Puts the same requests of the line protocol to the specification and to Bitcoin Core."""

import hashlib
import subprocess
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

ALL_FLAGS = ("P2SH", "DERSIG", "NULLDUMMY", "CHECKLOCKTIMEVERIFY", "CHECKSEQUENCEVERIFY", "WITNESS", "TAPROOT")

Answers = dict[str, str]


class Difference(Exception):
    """The specification did not behave as Bitcoin Core does."""


class Broken(Exception):
    """A campaign could not be run, or would have shown nothing."""


class Request(NamedTuple):
    line: str
    verdict: bool | None = None
    """What the source of the case says that Core answers."""


def script_request(tx: bytes, index: int, spent: Iterable[tuple[int, bytes]], flags: Iterable[str]) -> str:
    outputs = ",".join(f"{amount}:{script.hex()}" for amount, script in spent)
    return f"script input={index} flags={','.join(flags)} spent={outputs} tx={tx.hex()}"


def read_answers(reply: str) -> Answers:
    return {name: value for name, _, value in (pair.partition("=") for pair in reply.split()[1:])}


def same(ours: str | None, theirs: str | None) -> bool:
    """Of a very long answer, Core's side gives only the hash."""
    if ours and theirs and theirs.startswith("sha256:"):
        return theirs == f"sha256:{hashlib.sha256(bytes.fromhex(ours)).hexdigest()}"
    return ours == theirs


def count_answers(tally: Counter[str], answers: Answers) -> None:
    verdict = answers.get("valid", answers.get("accepted"))
    tally["accepted"] += verdict == "1"
    tally["refused"] += verdict == "0"
    for name, blocks in (("connected", "blocks connected"), ("disconnected", "blocks undone")):
        tally[blocks] += len(answers[name].split(",")) if answers.get(name) else 0


class Program:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        assert process.stdin and process.stdout
        self.name, self.requests, self.replies = process.args, process.stdin, process.stdout

    def ask(self, line: str) -> Answers:
        print(line, file=self.requests, flush=True)
        reply = self.replies.readline()
        if not reply.startswith("ok"):
            raise Broken(f"{self.name!s} did not answer `{line[:200]}`")
        return read_answers(reply)


@contextmanager
def started(path: Path) -> Iterator[Program]:
    with subprocess.Popen(path, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield Program(process)


def compare(spec: Path, core: Path, requests: Iterable[Request], whole: bool = False) -> Counter[str]:
    """Compares the answers that both give or, if `whole`, those that either gives."""
    tally: Counter[str] = Counter()
    with started(spec) as specification, started(core) as reference:
        for line, verdict in requests:
            ours, theirs = specification.ask(line), reference.ask(line)
            names = ours.keys() | theirs.keys() if whole else ours.keys() & theirs.keys()
            for name in sorted(names):
                if not same(ours.get(name), theirs.get(name)):
                    values = f"{ours.get(name)!s:.70} where Core has {theirs.get(name)!s:.70}"
                    raise Difference(f"{name} is {values}, for `{line:.300}`")
            if line.startswith("start"):
                continue
            if not whole and not names & {"valid", "accepted"}:
                raise Difference(f"no verdict was compared for `{line:.300}`")
            if verdict is not None and theirs.get("valid", theirs.get("accepted")) != str(int(verdict)):
                raise Broken(f"Core's verdict should be {verdict} for `{line:.300}`")
            tally["cases"] += 1
            count_answers(tally, theirs)
    return +tally
