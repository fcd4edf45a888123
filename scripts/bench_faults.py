"""Times the self-check's faults under Fathomline and under a byte-level libFuzzer target.

Both compare the faulty model with the sound one, start with no corpus, and are told which target holds the fault.
Fathomline's time is by the clock and includes starting its workers. libFuzzer's is CPU time, so a busy machine counts
against Fathomline alone.
"""

import argparse
import json
import math
import os
import resource
import statistics
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
TARGETS = ["tx", "script", "block", "chain"]
VERBS = {"dropped": "drop", "loosened": "loosen", "tightened": "tighten", "ignored": "ignore"}
# What `cargo fuzz build -O -s none` passes.
COVERAGE = (
    "-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 -Cllvm-args=-sanitizer-coverage-pc-table "
    "-Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-trace-compares "
    "-Ccodegen-units=1"
)


def build_baseline(folder: Path) -> Path:
    # With a target named, the flags stay away from build scripts.
    host = subprocess.check_output(["rustc", "--print=host-tuple"], text=True).strip()
    command = ["cargo", "build", "--release", f"--target={host}", f"--target-dir={folder}"]
    subprocess.run(command, cwd=ROOT / "benches/byte-level", env=os.environ | {"RUSTFLAGS": COVERAGE}, check=True)
    return folder / host / "release/byte-level"


def self_check(program: str, target: str, seed: int) -> dict[str, float]:
    """Each fault as `model:` names it, and the seconds until it was noticed."""
    with tempfile.TemporaryDirectory() as out:
        options = [f"--target={target}", f"--seed={seed}", f"--out={out}", "--jobs=1", "--format=json"]
        command = [program, "fuzz", "--self-check", "--reference=model", *options]
        ended = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    times = {}
    for mutant in json.loads(ended.stdout)["self_check"]["mutants"]:
        verb, *rest = mutant["change"].split()
        fault = f"cap={mutant['check']}:{rest[-1]}" if verb == "capped" else f"{VERBS[verb]}={mutant['check']}"
        times[fault] = mutant["seconds"] if mutant["caught"] else math.inf
    return times


def byte_level(baseline: Path, target: str, fault: str, seed: int, limit: int) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with tempfile.TemporaryDirectory() as scratch:
        ended = subprocess.run(
            [baseline, f"-seed={seed}"],
            cwd=scratch,
            env=os.environ | {"FAULT": fault, "TARGET": target, "RUST_BACKTRACE": "0"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (limit, limit)),
            capture_output=True,
            check=False,
        )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    if b"the fault shows" in ended.stderr:
        return seconds
    if seconds < 0.9 * limit:
        raise SystemExit(f"the baseline failed on {fault}:\n{ended.stderr.decode()[-2000:]}")
    return math.inf


def row(name: str, pairs: list[tuple[float, float]], limit: int) -> str:
    ours, theirs = (statistics.median(times) for times in zip(*pairs, strict=True))
    found = [sum(time <= limit for time in times) for times in zip(*pairs, strict=True)]
    over, theirs = ("over ", limit) if theirs > limit else ("", theirs)
    cells = [
        name,
        len(pairs),
        found[0],
        f"{ours:.3f} s",
        found[1],
        f"{over}{theirs:.3f} s",
        f"{over}{theirs / ours:.1f}",
    ]
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--limit", type=int, default=30, help="the seconds that libFuzzer gets for each fault")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--build", type=Path, default=ROOT / "target/byte-level")
    arguments = parser.parse_args()
    baseline, limit, seed = build_baseline(arguments.build.absolute()), arguments.limit, arguments.seed
    print(f"| Target | Faults | Fathomline finds in {limit} s | Median | libFuzzer finds | Median | Ratio |")
    print("|---|---|---|---|---|---|---|")
    everything = []
    for target in TARGETS:
        ours = self_check(arguments.program, target, seed)
        pairs = [(time, byte_level(baseline, target, fault, seed, limit)) for fault, time in ours.items()]
        print(row(f"`{target}`", pairs, limit), flush=True)
        everything += pairs
    print(row("All", everything, limit))


if __name__ == "__main__":
    main()
