"""Measures with gcov how much of Bitcoin Core's consensus code a campaign executes, and lists the rest.

Only the measured files are compiled again. The rest of Core comes from the library that `cargo build --release` made.
It exits 1 if an area is below the bar, or if a line ran that core_coverage.toml calls unreachable.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import tomllib

BAR = 0.95
PLAN = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
FLAGS = ["-std=c++20", "-O1", "-w", "-fPIC", "--coverage", "-fprofile-exclude-files=^/usr/"]
DEFINES = ["-DBOOST_MULTI_INDEX_DISABLE_SERIALIZATION", "-DBOOST_NO_CXX98_FUNCTION_BASE"]

Line = tuple[str, int]


def locate_core(program: Path) -> tuple[Path, Path]:
    """Core's source, and the folder in which cargo built it."""
    metadata = json.loads(subprocess.check_output(["cargo", "metadata", "--format-version=1", "--locked"]))
    crate = next(package for package in metadata["packages"] if package["name"] == "libbitcoinkernel-sys")
    built = next(program.parent.glob("build/libbitcoinkernel-sys-*/out/install"))
    return Path(crate["manifest_path"]).parent / "bitcoin/src", built.parent


def build(source: Path, built: Path, folder: Path) -> Path:
    includes = [built / "bitcoin/src", source, source / "leveldb/include", source / "secp256k1/include"]

    def compile_one(file: str) -> Path:
        output = (folder / file).with_suffix(".o")
        if not output.exists():
            output.parent.mkdir(parents=True, exist_ok=True)
            options = [*FLAGS, *DEFINES, *(f"-I{include}" for include in includes)]
            subprocess.run(["g++", *options, "-c", source / file, "-o", output], check=True)
        return output

    with ThreadPoolExecutor(2) as pool:
        objects = list(pool.map(compile_one, sorted({file for area in PLAN["area"] for file in area["lines"]})))
    library, rest = folder / "libbitcoinkernel.so", built / "install/lib/libbitcoinkernel.a"
    linking = ["-shared", "--coverage", "-Wl,-Bsymbolic,--strip-debug,--undefined=btck_context_create"]
    subprocess.run(["g++", *linking, *objects, rest, "-o", library], check=True)
    return library


def executions(source: Path, folder: Path) -> Counter[Line]:
    """How often each line ran, over all instances of its template."""
    counts: Counter[Line] = Counter()
    for data in folder.rglob("*.gcda"):
        for file in json.loads(subprocess.check_output(["gcov", "--json-format", "--stdout", data]))["files"]:
            name = file["file"].removeprefix(f"{source}/")
            for line in file["lines"]:
                counts[name, line["line_number"]] += line["count"]
    return counts


def lines_of(entry: dict[str, Any]) -> set[Line]:
    """The lines of a table such as `{"pow.cpp": "14-48 140"}`."""
    spans = ((file, span.split("-")) for file, spans in entry["lines"].items() for span in spans.split())
    return {(file, line) for file, span in spans for line in range(int(span[0]), int(span[-1]) + 1)}


def report(source: Path, counts: Counter[Line]) -> bool:
    ran = {line for line, count in counts.items() if count > 0}
    reasons = [(entry["why"], lines_of(entry) & counts.keys()) for entry in PLAN["unreachable"]]
    unreachable = set().union(*(lines for _, lines in reasons))
    print("| Area | Lines | Reachable | Executed | Share |\n|---|---|---|---|---|")
    missed: set[Line] = set()
    passes = True
    for area in PLAN["area"]:
        lines = lines_of(area) & counts.keys()
        reachable = lines - unreachable
        share = len(reachable & ran) / len(reachable)
        print(f"| {area['name']} | {len(lines)} | {len(reachable)} | {len(reachable & ran)} | {share:.1%} |")
        missed |= reachable - ran
        passes &= share >= BAR
    sections = [("Reachable, and not executed", missed), ("Executed, though called unreachable", unreachable & ran)]
    for title, lines in [*((f"Unreachable: {why}", lines) for why, lines in reasons), *sections]:
        print(f"\n{title} ({len(lines)})")
        for file, number in sorted(lines):
            print(f"  {file}:{number}: {(source / file).read_text().splitlines()[number - 1].strip()[:90]}")
    return passes and not unreachable & ran


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("options", nargs=argparse.REMAINDER, help="for `fathomline fuzz`")
    arguments = parser.parse_args()
    program = arguments.program.absolute()
    source, built = locate_core(program)
    folder = program.parent.parent / "core-coverage"
    library = build(source, built, folder)
    for stale in folder.rglob("*.gcda"):
        stale.unlink()
    with tempfile.TemporaryDirectory() as out:
        command = [str(program), "fuzz", f"--subject={library}", "--reference=model", f"--out={out}"]
        subprocess.run([*command, *arguments.options], stdout=sys.stderr, check=True)
    sys.exit(not report(source, executions(source, folder)))


if __name__ == "__main__":
    main()
