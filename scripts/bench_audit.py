"""Compares the CPU time of audits with that of release 0.1.0, which it builds from the repository's history."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RELEASE = "25e1a6a"
APPLICATIONS = ROOT.parent / "shared/data/applications"

# Clean, findings and incomplete. Any other status means that the program did not audit.
OUTCOMES = (0, 1, 3)


@dataclass
class Subject:
    name: str
    contract: Path
    config: Path | None = None


@dataclass
class Cost:
    cpu: float
    clock: float
    status: int


def build_release(folder: Path) -> Path:
    source, program = folder / "source", folder / "release/fathomline"
    if not program.exists():
        archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, stdout=subprocess.PIPE, check=False)
        if archive.returncode != 0:
            sys.exit(f"release 0.1.0 is commit {RELEASE}, which needs a clone with its whole history")
        source.mkdir(parents=True, exist_ok=True)
        subprocess.run(["tar", "-xf", "-"], cwd=source, input=archive.stdout, check=True)
        auditor = ["--package=fathomline", "--no-default-features", "--features=covenant", f"--target-dir={folder}"]
        subprocess.run(["cargo", "build", "--release", "--locked", *auditor], cwd=source, check=True)
    return program


def usual_subjects() -> list[Subject]:
    grant = Subject("The grant", ROOT / "examples/grant/grant.sil")
    if not APPLICATIONS.is_dir():
        print(f"Skipping the applications: {APPLICATIONS} is missing.", file=sys.stderr)
    return [grant] + [
        Subject(f"{contract.parent.name}, {contract.stem}", contract, contract.with_name("claims.toml"))
        for contract in sorted(APPLICATIONS.glob("*/*.sil"))
    ]


def cost(program: Path, subject: Subject) -> Cost:
    """The CPU time includes that of the solver's processes, since the program waits for each."""
    config = [f"--config={subject.config}"] if subject.config else []
    with tempfile.TemporaryDirectory() as out, tempfile.TemporaryFile("w+") as errors:
        command = [str(program), "audit", str(subject.contract), *config, f"--out={out}"]
        started = time.monotonic()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        clock = time.monotonic() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in OUTCOMES:
            errors.seek(0)
            sys.exit(f"{program} exited with {process.returncode} on {subject.contract}\n{errors.read()}")
    return Cost(usage.ru_utime + usage.ru_stime, clock, process.returncode)


def median(costs: tuple[Cost, ...]) -> Cost:
    return Cost(statistics.median(it.cpu for it in costs), statistics.median(it.clock for it in costs), costs[0].status)


def print_row(name: str, pairs: list[tuple[Cost, Cost]]) -> None:
    old, new = (sum(pair[side].cpu for pair in pairs) for side in (0, 1))
    clock = sum(pair[1].clock for pair in pairs)
    statuses = f"{pairs[0][0].status}, {pairs[0][1].status}" if len(pairs) == 1 else ""
    print(f"| {name} | {old:.2f} s | {new:.2f} s | {new / old:.2f} | {clock:.2f} s | {statuses} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("contracts", nargs="*", type=Path, help="in place of the grant and the applications")
    parser.add_argument("--build", type=Path, default=ROOT / "target/release-0.1.0", help="where to build the release")
    parser.add_argument("--release", type=Path, help="a program of that release, which is then not built")
    parser.add_argument("--rounds", type=int, default=1)
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds is at least 1")
    old, new = (arguments.release or build_release(arguments.build.resolve())).resolve(), arguments.program.resolve()
    subjects = [Subject(str(contract), contract) for contract in arguments.contracts] or usual_subjects()

    print(f"Load average before the start: {os.getloadavg()[0]:.2f}. Rounds: {arguments.rounds}.\n")
    print("| Contract | CPU of 0.1.0 | CPU now | Ratio | By the clock now | Exit statuses |\n|---|--:|--:|--:|--:|---|")
    pairs = []
    for subject in subjects:
        rounds = [(cost(old, subject), cost(new, subject)) for _ in range(arguments.rounds)]
        before, after = map(median, zip(*rounds, strict=True))
        pairs.append((before, after))
        print_row(subject.name, pairs[-1:])
    print_row("All", pairs)


if __name__ == "__main__":
    main()
