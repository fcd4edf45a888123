"""Times every command on a usual input and on one ten times as large, to show what grows faster than its work."""

import argparse
import os
import statistics
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

# What a Python user would write in place of `explain`.
BITCOINLIB = """import sys, bitcoin.core as core
core.CheckTransaction(core.CTransaction.deserialize(bytes.fromhex(open(sys.argv[1]).read())))"""

ENTRYPOINT = """
    entry spend{n}(sig s, int amount) {{
        require(checkSig(s, agent));
        require(tx.inputs.length == 1);
        require(amount > {n});
        require(amount <= 200000000 + {n});
        require(spent + amount <= 9000000000);
        require(tx.outputs[1].value == amount);
        require(tx.outputs[0].value >= tx.inputs[0].value - amount - 1000000);{loop}
        validateOutputState(0, State {{ spent: spent + amount{kept} }});
    }}
"""

LOOP = "\n        for (i, 0, {turns}, {turns}) {{ require(amount != 100000000 + i); }}"

CLAIM = """[[claims]]
says = "Claim {n}"
entrypoint = "spend0"
must = "taken <= 201000000 + {n}"
"""


def contract(entrypoints: int = 1, fields: int = 1, turns: int = 0, claims: int = 0, name: str = "card") -> str:
    others = [f"field{n}" for n in range(1, fields)]
    state = "".join(f"    int {field} = 0;\n" for field in ["spent", *others])
    kept, loop = "".join(f", {field}: {field}" for field in others), LOOP.format(turns=turns) if turns else ""
    body = "".join(ENTRYPOINT.format(n=n, kept=kept, loop=loop) for n in range(entrypoints))
    if claims:
        saved(f"{name}.toml", "".join(CLAIM.format(n=n) for n in range(claims)))
    return saved(f"{name}.sil", f"contract Card(pubkey agent) {{\n{state}{body}}}\n")


def transaction(inputs: int) -> str:
    spends = b"".join(struct.pack("<32sIBI", b"\1" * 32, index, 0, 0) for index in range(inputs))
    wire = struct.pack("<IBH", 2, 0xFD, inputs) + spends + struct.pack("<BqBBI", 1, 1000, 1, 0x51, 0)
    return saved("tx.hex", wire.hex())


def findings(program: str, copies: int) -> list[str]:
    planted = ["--subject=model:drop=tx-has-outputs", "--target=tx", "--runs=500", "--seed=1", "--out=planted"]
    subprocess.run([program, "fuzz", *planted], stdout=subprocess.DEVNULL, check=False)
    return [str(min(Path("planted/findings").iterdir()))] * copies


def saved(name: str, text: str) -> str:
    Path(name).write_text(text)
    return name


@dataclass
class Job:
    name: str
    size: int
    unit: str
    command: Callable[[int], list[str]]
    exits: int = 0


def jobs(program: str) -> list[Job]:
    def fuzz(target: str) -> Callable[[int], list[str]]:
        return lambda runs: [program, "fuzz", f"--target={target}", f"--runs={runs}", "--seed=1", "--jobs=1"]

    return [
        Job("`audit`", 2, "entrypoints", lambda n: [program, "audit", contract(n)]),
        Job("`audit`", 2, "fields", lambda n: [program, "audit", contract(fields=n)]),
        Job("`audit`", 2, "claims", lambda n: [program, "audit", contract(claims=n)]),
        Job("`audit`", 2, "loop turns", lambda n: [program, "audit", contract(turns=n)]),
        Job("`audit`", 2, "files", lambda n: [program, "audit", *(contract(name=f"card{k}") for k in range(n))]),
        Job("`init`", 2, "entrypoints", lambda n: [program, "init", contract(n)]),
        *(Job(f"`fuzz --target {it}`", 2000, "cases", fuzz(it)) for it in ["tx", "script", "block"]),
        Job("`fuzz --target chain`", 200, "cases", fuzz("chain")),
        Job("`explain`", 2000, "inputs", lambda n: [program, "explain", transaction(n)]),
        Job("python-bitcoinlib's check", 2000, "inputs", lambda n: [sys.executable, "-c", BITCOINLIB, transaction(n)]),
        Job("`replay`", 5, "findings", lambda n: [program, "replay", *findings(program, n)], exits=1),
    ]


def cost(job: Job, size: int) -> tuple[float, float]:
    """CPU seconds with its workers' and solvers', and the peak MiB of its largest process."""
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        process = subprocess.Popen(job.command(size), stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != job.exits:
        sys.exit(f"{job.name} exited with {process.returncode}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=os.path.abspath)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", default="", help="a word in the names or the units of the commands to time")
    arguments = parser.parse_args()
    print("| Command | Usual size | CPU | Peak | Ten times that: CPU | Peak | Growth |\n|---|---|--:|--:|--:|--:|--:|")
    for job in [job for job in jobs(arguments.program) if arguments.only in f"{job.name} {job.unit}"]:
        rounds = [cost(job, job.size) + cost(job, 10 * job.size) for _ in range(arguments.rounds)]
        usual, peak, large, large_peak = map(statistics.median, zip(*rounds, strict=True))
        cells = f"{usual:.3f} s | {peak:.0f} MiB | {large:.3f} s | {large_peak:.0f} MiB | {large / usual:.1f}×"
        print(f"| {job.name} | {job.size:,} {job.unit} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
