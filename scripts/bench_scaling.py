"""Measures how much more two jobs do than one. It needs two idle cores, since it goes by the clock."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

TARGETS = ["tx", "script", "block", "chain"]
CONTRACT = Path(__file__).resolve().parent.parent / "examples/gallery/loyalty-points/sound.sil"


def cases_a_second(program: str, target: str, jobs: int, seconds: float, seed: int) -> float:
    with tempfile.TemporaryDirectory() as out:
        options = {"target": target, "jobs": jobs, "time": seconds, "seed": seed, "out": out, "format": "json"}
        command = [program, "fuzz", *(f"--{name}={value}" for name, value in options.items())]
        report = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    return float(report["cases"] / report["seconds"])


def audit_seconds(program: str, contract: Path, jobs: int) -> float:
    with tempfile.TemporaryDirectory() as out:
        command = [program, "audit", str(contract), f"--jobs={jobs}", f"--out={out}", "--format=json"]
        return float(json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["seconds"])


def medians(rounds: list[list[float]]) -> list[float]:
    return [statistics.median(figures) for figures in zip(*rounds, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--seconds", type=float, default=8)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--target", action="append", choices=[*TARGETS, "audit"])
    parser.add_argument("--contract", type=Path, default=CONTRACT, help="one whose audit is clean")
    arguments = parser.parse_args()
    program, seeds, chosen = arguments.program, range(arguments.rounds), arguments.target or [*TARGETS, "audit"]
    print(f"Load average before the start: {os.getloadavg()[0]:.2f}. Medians of {arguments.rounds} rounds.")
    if targets := [target for target in chosen if target in TARGETS]:
        print("\n| Target | One job, cases a second | Two jobs | Ratio |\n|---|---|---|---|")
    for target in targets:
        rates = [[cases_a_second(program, target, jobs, arguments.seconds, seed) for jobs in (1, 2)] for seed in seeds]
        one, two = medians(rates)
        print(f"| `{target}` | {one:,.0f} | {two:,.0f} | {two / one:.2f} |", flush=True)
    if "audit" in chosen:
        one, two = medians([[audit_seconds(program, arguments.contract, jobs) for jobs in (1, 2)] for _ in seeds])
        print("\n| Command | One job | Two jobs | Ratio |\n|---|---|---|---|")
        print(f"| `audit` | {one:.2f} s | {two:.2f} s | {one / two:.2f} |")


if __name__ == "__main__":
    main()
