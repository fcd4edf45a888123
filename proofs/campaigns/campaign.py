"""The campaigns. Each returns what it compared, or raises a Difference."""

import json
import os
import shlex
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import costly_block, heights, recorded, signatures
from .lines import Broken, Difference, Request, compare, count_answers, read_answers, started
from .vectors import Vectors

PROOFS = Path(__file__).resolve().parents[1]
DATA = PROOFS.parents[1] / "shared/data/bitcoin"
LEAST_BLOCKS, LEAST_UNDONE = 5_000, 200

Tally = Counter[str]
Report = dict[str, Any]


def require(holds: object, complaint: str) -> None:
    if not holds:
        raise Broken(complaint)


@dataclass(frozen=True)
class Campaigns:
    target: Path
    """Cargo's target folder."""
    proofs: Path
    """The folder in which the specification under test was built."""
    out: Path
    seed: int

    @property
    def program(self) -> str:
        return f"exec:{shlex.quote(str(self.proofs / 'spec'))}"

    def fathomline(self, name: str, *arguments: object) -> Report:
        folder = self.out / name
        shutil.rmtree(folder, ignore_errors=True)
        data = ["--chain-data", DATA] if DATA.exists() else []
        # The largest cases have 32 MiB and take the specification seconds, which a busy machine multiplies.
        options = [*data, "--timeout", 120, "--seed", self.seed, "--out", folder, "--format", "json"]
        command = [str(word) for word in (self.target / "release/fathomline", *arguments, *options)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        require(done.stdout.startswith("{"), f"`{shlex.join(command)}` exited with {done.returncode}:\n{done.stderr}")
        report: Report = json.loads(done.stdout)
        if report["findings"]:
            raise Difference(f"{report['findings'][0]['title']}: see {folder}")
        require(report["outcome"] == "clean", f"the run is {report['outcome']}: see {folder}")
        return report

    def fuzz(self, name: str, subject: object, target: str, runs: int) -> Tally:
        cases = ["--target", target, "--runs", runs, "--jobs", 1, "--fail-fast"]
        report = self.fathomline(name, "fuzz", "--subject", subject, *cases)
        require(report["cases"] >= runs, f"only {report['cases']} of {runs} {target} cases were compared")
        return Counter({f"{target} cases": report["cases"]})

    def library(self, target: str, runs: int) -> Tally:
        return self.fuzz(f"library-{target}", self.proofs / "libspec_kernel.so", target, runs)

    def given(self, requests: Iterable[Request]) -> Tally:
        return compare(self.proofs / "spec", self.target / "release/core-answers", requests)

    def tx(self) -> Tally:
        return self.library("tx", 100_000) + self.fuzz("tx", self.program, "tx", 3_000)

    def block(self) -> Tally:
        return self.library("block", 8_000) + self.fuzz("block", self.program, "block", 2_000)

    def script(self) -> Tally:
        return self.fuzz("script", self.program, "script", 100_000) + self.library("script", 10_000)

    def chain(self) -> Tally:
        self.out.mkdir(parents=True, exist_ok=True)
        replies = self.out / "chain-replies"
        replies.write_text("")
        tally = self.fuzz("chain", f"{self.program} | tee -a {shlex.quote(str(replies))}", "chain", 1_500)
        with replies.open() as lines:
            for reply in lines:
                count_answers(tally, read_answers(reply))
        replies.unlink()
        enough = tally["blocks connected"] >= LEAST_BLOCKS and tally["blocks undone"] >= LEAST_UNDONE
        require(enough, f"the chains were too short, or had too few reorganisations: {tally}")
        return tally

    def rules(self) -> Tally:
        def grades(name: str, subject: str) -> dict[str, str]:
            return {
                rule["id"]: rule["grade"] for rule in self.fathomline(name, "rules", "--subject", subject)["checks"]
            }

        ours, theirs = grades("rules", self.program), grades("rules-core", "core")
        if differing := [rule for rule in theirs if ours.get(rule) != theirs[rule]]:
            raise Difference(f"these rules are not graded as on Core: {differing}")
        return Counter(f"rules graded {grade}" for grade in ours.values())

    def self_check(self) -> Tally:
        """Each fault is sought on its own target, so that one of 32 MiB does not wait behind thousands of chains."""
        tally: Tally = Counter()
        for target in ("tx", "script", "block", "chain"):
            options = ["--self-check", "--reference", self.program, "--target", target]
            check = self.fathomline(f"self-check-{target}", "fuzz", *options)["self_check"]
            caught, planted = check["caught"], check["planted"]
            require(caught == planted > 0, f"{caught} of {planted} faults of the {target} target were caught")
            tally["faults of the model caught"] += caught
        return tally

    def vectors(self) -> Tally:
        return self.given(Vectors(Path(os.environ["CORE_SOURCES"])).requests())

    def curve(self) -> Tally:
        return self.given(signatures.edges(self.seed))

    def examples(self) -> Tally:
        lines = (line.split(" ", 1) for line in (self.proofs / ".lake/examples.txt").read_text().splitlines())
        return self.given(Request(line, None if verdict == "-" else verdict == "1") for verdict, line in lines)

    def costly_block(self) -> Tally:
        """Core alone is asked, since the specification takes minutes over so many signatures."""
        tally: Tally = Counter()
        with started(self.target / "release/core-answers") as core:
            core.ask("start network=regtest")
            for block in costly_block.blocks():
                count_answers(tally, core.ask(f"submit-block bytes={block.hex()}"))
        require(not tally["refused"], "Core refuses the chain with 90,000 signature checks in a block")
        return +tally

    def halvings(self) -> Tally:
        return self.given(heights.halvings())

    def schedule(self) -> Tally:
        return compare(self.proofs / "spec", PROOFS / ".lake/core-schedule", heights.schedule(self.seed), whole=True)

    def real_spends(self) -> Tally:
        return self.given(recorded.spends(DATA))

    def taproot_spends(self) -> Tally:
        return self.given(recorded.taproot_spends(DATA))

    def real_chains(self) -> Tally:
        return self.given(recorded.chains(DATA))
