"""Compares the compiled specification with Bitcoin Core and the model, then plants faults in it to see them caught."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from faults import FAULTS, Fault

PROOFS = Path(__file__).resolve().parent
MAINNET = PROOFS.parents[1] / "shared/data/bitcoin/chains/mainnet-0-599.dat"
# A fifth of the blocks are signet's, which the specification parses but does not judge.
CASES = {"tx": 100_000, "block": 15_000, "chains": 3_000}
HALVINGS = 33
# Regtest issues too little for the two limits of 21 million coins.
REACHABLE_COIN_RULES = {"input-unspent", "coinbase-mature", "inputs-cover-outputs", "coinbase-within-reward"}

Report = dict[str, Any]


def run(*command: object) -> Report:
    """The JSON report of a command that exits with 0 when it is clean and 1 when it finds a difference."""
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1):
        sys.exit(f"{done.stdout}{done.stderr}error: {command[0]} exited with {done.returncode}")
    report: Report = json.loads(done.stdout)
    return report


def fuzz(programs: Path, spec: Path, target: str, reference: str, seed: int, out: Path) -> Report:
    shutil.rmtree(out, ignore_errors=True)
    kernels = ["--subject", spec / "libspec_kernel.so", "--reference", reference]
    cases = ["--target", target, "--runs", CASES[target], "--seed", seed, "--jobs", 1, "--fail-fast"]
    return run(programs / "fathomline", "fuzz", *kernels, *cases, "--out", out, "--format", "json")


def compare_coins(programs: Path, spec: Path, *chains: object) -> Report:
    return run(programs / "compare-coins", spec / ".lake/build/bin/follower", *chains)


def require(holds: object, complaint: str) -> None:
    if not holds:
        sys.exit(f"error: {complaint}")


def say(started: float, line: str) -> None:
    print(f"{line} ({time.monotonic() - started:.0f} s)", flush=True)


def compare_library(programs: Path, out: Path, reference: str, seed: int) -> None:
    for target in ["tx", "block"]:
        started, folder = time.monotonic(), out / f"{target}-{reference}"
        report = fuzz(programs, PROOFS, target, reference, seed, folder)
        require(report["outcome"] == "clean", f"the specification differs from {reference}: see {folder}")
        require(report["cases"] >= CASES[target], f"only {report['cases']} {target} cases were compared")
        say(started, f"{target} against {reference}: {report['cases']} cases, no difference")


def compare_chains(programs: Path, seed: int) -> None:
    def clean(*chains: object) -> Report:
        started, tally = time.monotonic(), compare_coins(programs, PROOFS, *chains)
        found = tally.pop("difference")
        require(found is None, f"on {chains}: {found}")
        require(any(tally.values()), f"on {chains}: nothing was compared")
        say(started, f"coin set, {chains[0]}: {json.dumps({name: count for name, count in tally.items() if count})}")
        return tally

    generated = clean("generated", CASES["chains"], seed)
    require(generated["coins_spent"] and generated["disconnected"], "the chains had no spend or no reorganisation")
    missed = REACHABLE_COIN_RULES - generated["refused"].keys()
    require(not missed, f"no generated block broke {sorted(missed)}")
    ladder = clean("subsidies")
    require(ladder["refused"] == {"coinbase-within-reward": 2 * HALVINGS}, "a halving was not tested on both sides")
    clean("schedule")
    if MAINNET.exists():
        clean("mainnet", MAINNET)
    else:
        print(f"skipped: the coin set on real blocks, which needs {MAINNET}")


@contextmanager
def planted(copy: Path, fault: Fault) -> Iterator[None]:
    file = copy / "Spec" / fault.file
    sound = file.read_text()
    require(sound.count(fault.right) == 1, f"{fault.file} does not hold '{fault.right}' exactly once")
    file.write_text(sound.replace(fault.right, fault.wrong))
    goal = "library" if fault.campaign in ("tx", "block") else "follower"
    built = subprocess.run(["make", "-C", copy, goal], capture_output=True, text=True, check=False)
    require(built.returncode == 0, f"the fault '{fault.name}' does not build:\n{built.stdout}{built.stderr}")
    yield
    file.write_text(sound)


def difference(programs: Path, spec: Path, campaign: str, seed: int) -> str | None:
    if campaign in ("tx", "block"):
        findings = fuzz(programs, spec, campaign, "core", seed, spec / "out")["findings"]
        return str(findings[0]["title"]) if findings else None
    chains = ["generated", CASES["chains"], seed] if campaign == "chains" else [campaign]
    found: str | None = compare_coins(programs, spec, *chains)["difference"]
    return found


def catch_faults(programs: Path, faults: list[Fault], seed: int) -> None:
    missed = []
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(PROOFS, Path(folder) / "proofs")
        for fault in faults:
            started = time.monotonic()
            with planted(copy, fault):
                found = difference(programs, copy, fault.campaign, seed)
            say(started, f"planted '{fault.name}': {found or 'MISSED'}")
            if not found:
                missed.append(fault.name)
    require(not missed, f"{len(missed)} of {len(faults)} planted faults were missed: {missed}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", type=Path, help="cargo's target folder")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--every-fault", action="store_true", help="only plant faults: all, not one for each campaign")
    options = parser.parse_args()
    programs = options.target / "release"
    if options.every_fault:
        catch_faults(programs, FAULTS, options.seed)
        return
    out, seed = options.target / "proofs", options.seed
    first_faults = list({fault.campaign: fault for fault in reversed(FAULTS)}.values())
    with ThreadPoolExecutor(2) as pool:
        jobs = [
            pool.submit(compare_library, programs, out, "core", seed),
            pool.submit(compare_library, programs, out, "model", seed + 1),
            pool.submit(compare_chains, programs, seed),
            pool.submit(catch_faults, programs, first_faults, seed),
        ]
    for job in jobs:
        job.result()


if __name__ == "__main__":
    main()
