"""Measures how many more cases two jobs compare than one. It needs two idle cores, since it goes by the clock."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile

TARGETS = ["tx", "script", "block", "chain"]


def cases_a_second(program: str, target: str, jobs: int, seconds: float, seed: int) -> float:
    with tempfile.TemporaryDirectory() as out:
        options = {"target": target, "jobs": jobs, "time": seconds, "seed": seed, "out": out, "format": "json"}
        command = [program, "fuzz", *(f"--{name}={value}" for name, value in options.items())]
        report = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    return float(report["cases"] / report["seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--seconds", type=float, default=8)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--target", action="append", choices=TARGETS)
    arguments = parser.parse_args()
    print(f"Load average before the start: {os.getloadavg()[0]:.2f}. Medians of {arguments.rounds} rounds.\n")
    print("| Target | One job, cases a second | Two jobs | Ratio |\n|---|---|---|---|")
    for target in arguments.target or TARGETS:
        rounds = [
            [cases_a_second(arguments.program, target, jobs, arguments.seconds, seed) for jobs in (1, 2)]
            for seed in range(arguments.rounds)
        ]
        one, two = (statistics.median(rates) for rates in zip(*rounds, strict=True))
        print(f"| `{target}` | {one:,.0f} | {two:,.0f} | {two / one:.2f} |", flush=True)


if __name__ == "__main__":
    main()
