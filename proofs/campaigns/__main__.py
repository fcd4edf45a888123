"""Compares the compiled specification with Bitcoin Core, then plants faults in it to see them caught."""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from .campaign import DATA, PROOFS, Campaigns, Tally, require
from .faults import FAULTS, Fault
from .lines import Broken, Difference

# The longest come first, so that two cores end together.
USUAL = ["script", "chain", "real_spends", "tx", "block", "rules", "taproot_spends", "halvings", "real_chains"]
USUAL += ["vectors", "costly_block", "schedule", "curve", "examples"]
NEED_DATA = {"real_spends", "taproot_spends", "real_chains"}


def say(started: float, line: str) -> None:
    print(f"{line} ({time.monotonic() - started:.0f} s)", flush=True)


def can_run(name: str) -> bool:
    return name not in NEED_DATA or DATA.exists()


def run_clean(campaigns: Campaigns, name: str) -> None:
    if not can_run(name):
        print(f"skipped: {name}, which needs {DATA}", flush=True)
        return
    started = time.monotonic()
    try:
        tally: Tally = getattr(campaigns, name)()
    except Difference as difference:
        raise Broken(f"the specification differs from Core in the campaign '{name}': {difference}") from None
    require(tally, f"the campaign '{name}' compared nothing")
    say(started, f"{name} passed: {', '.join(f'{count:,} {what}' for what, count in tally.items())}")


@contextmanager
def planted(copy: Path, faults: list[Fault]) -> Iterator[None]:
    for fault in faults:
        file = copy / "Spec" / fault.file
        sound = file.read_text()
        require(sound.count(fault.right) == 1, f"{fault.file} does not hold '{fault.right}' exactly once")
        file.write_text(sound.replace(fault.right, fault.wrong))
    built = subprocess.run(["make", "-C", copy, "library", "spec"], capture_output=True, text=True, check=False)
    require(built.returncode == 0, f"the fault '{faults[0].name}' does not build:\n{built.stdout}{built.stderr}")
    yield
    for fault in faults:
        shutil.copyfile(PROOFS / "Spec" / fault.file, copy / "Spec" / fault.file)


def difference(campaigns: Campaigns, name: str) -> str | None:
    try:
        getattr(campaigns, name)()
    except Difference as found:
        return str(found)
    return None


def catch_faults(campaigns: Campaigns, batches: list[list[Fault]]) -> None:
    """The faults of a batch share one build, and the campaign of each must find a difference in it."""
    missed = []
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(PROOFS, Path(folder) / "proofs")
        faulty = replace(campaigns, proofs=copy, out=Path(folder) / "out")
        for batch in batches:
            started = time.monotonic()
            with planted(copy, batch):
                for fault in batch:
                    found = difference(faulty, fault.campaign)
                    what = f"'{fault.name}'" if len(batch) == 1 else f"{len(batch)} faults"
                    say(started, f"{fault.campaign}, with {what} planted: {found or 'MISSED':.90}")
                    started = time.monotonic()
                    missed += [] if found else [fault.name]
    require(not missed, f"{len(missed)} planted faults were missed: {missed}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m campaigns", description=__doc__)
    parser.add_argument("target", type=Path, help="cargo's target folder")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", action="append", choices=[*USUAL, "self_check"], help="run this campaign alone")
    parser.add_argument("--every-fault", action="store_true", help="only plant faults: all, and one at a time")
    options = parser.parse_args()
    campaigns = Campaigns(options.target, PROOFS, options.target / "proofs", options.seed)
    faults = [fault for fault in FAULTS if can_run(fault.campaign) and fault.campaign in (options.only or USUAL)]
    if options.every_fault:
        catch_faults(campaigns, [[fault] for fault in faults])
        return
    first_faults = list({fault.campaign: fault for fault in reversed(faults)}.values())
    with ThreadPoolExecutor(1 if options.only else 2) as pool:
        jobs = [] if options.only else [pool.submit(catch_faults, campaigns, [first_faults])]
        jobs += [pool.submit(run_clean, campaigns, name) for name in options.only or USUAL]
    for job in jobs:
        job.result()


try:
    main()
except (Broken, OSError) as error:
    sys.exit(f"error: {error}")
