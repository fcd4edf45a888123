"""Scores the auditor on pairs of a holed contract, or system, and its mended twin."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

SHARED = Path(__file__).resolve().parents[2] / "shared/data"
CLEAN, FINDINGS, INCOMPLETE = 0, 1, 3


def audit(program: Path, pair: Path, twin: str, options: list[str]) -> tuple[int, Any]:
    subject = pair / twin if (pair / twin).is_dir() else pair / f"{twin}.sil"
    with tempfile.TemporaryDirectory() as out:
        command = [str(program), "audit", str(subject), "--format=json", "--jobs=1", f"--out={out}", *options]
        ended = subprocess.run(command, capture_output=True, text=True, check=False)
    if ended.returncode not in (CLEAN, FINDINGS, INCOMPLETE):
        sys.exit(f"{subject}: {ended.stderr}")
    return ended.returncode, json.loads(ended.stdout)


def score(program: Path, pair: Path, with_claims: bool, seconds: int) -> Counter[str]:
    claims = [f"--config={pair / 'claims.toml'}"] if with_claims else []
    (holed, found), (sound, clean) = (
        audit(program, pair, twin, [f"--time={seconds}", *claims]) for twin in ("holed", "sound")
    )
    kinds = sorted({finding["kind"] for finding in found["findings"]})
    print(f"| {pair.name} | {holed} | {sound} | {', '.join(kinds)} | {clean['seconds']:.0f} s |", flush=True)
    tally = Counter(f"claims {claim['status']}" for claim in clean.get("claims", []))
    return tally + Counter(
        {"pairs": 1, "told apart": (holed, sound) == (FINDINGS, CLEAN), "false alarms": sound == FINDINGS}
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("folders", nargs="*", type=Path, default=[SHARED / "applications", SHARED / "systems"])
    parser.add_argument("--claims", action="store_true", help="use each pair's claims.toml")
    parser.add_argument("--time", type=int, default=100, help="seconds for each audit")
    arguments = parser.parse_args()
    for folder in arguments.folders:
        pairs = sorted({twin.parent for twin in folder.glob("*/holed*")})
        if arguments.claims:
            pairs = [pair for pair in pairs if (pair / "claims.toml").exists()]
        if not pairs:
            print(f"Skipping {folder}: it has no such pairs.", file=sys.stderr)
            continue
        print("| Pair | Holed exits | Sound exits | Found | Sound takes |\n|---|--:|--:|---|--:|")
        with ThreadPoolExecutor(2) as pool:
            scores = pool.map(lambda pair: score(arguments.program, pair, arguments.claims, arguments.time), pairs)
            total = sum(scores, Counter[str]())
        print(f"\n{folder.name}: " + ", ".join(f"{count} {what}" for what, count in total.items()) + "\n")


if __name__ == "__main__":
    main()
