"""Real runs of the binary, shared by the tests that read their reports. `make test-reports` puts it on the PATH."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent

# Markup for each form, and a terminal's escape sequence.
HOSTILE = "<img src=x onerror=alert(1)> ]]> & *bold* [link](x) | \x1b[2J"
HOSTILE_AS_SHOWN = HOSTILE.replace("\x1b", "\\u{1b}")

HOLED_NAME = "café <b>&.sil"


@dataclass
class Run:
    folder: Path
    """Where it ran."""
    out: Path
    report: dict
    stdout: str
    stderr: str


def fathomline(folder, *arguments, exits=0):
    done = subprocess.run(["fathomline", *map(str, arguments)], cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == exits, done.stdout + done.stderr
    return done


def run(folder, *arguments, exits=0):
    done = fathomline(folder, *arguments, "--also", "sarif,junit,markdown", exits=exits)
    out = folder / "fathomline-out"
    return Run(folder, out, json.loads((out / "report.json").read_text()), done.stdout, done.stderr)


@pytest.fixture(scope="session")
def holed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("holed")
    contract = folder / HOLED_NAME
    contract.write_text((ROOT / "tests/allowance.sil").read_text() + f"// {HOSTILE}\n")
    contract.with_suffix(".toml").write_text(f'[[claims]]\nentrypoint = "spend"\nsays = {json.dumps(HOSTILE)}\n')
    return run(folder, "audit", HOLED_NAME, exits=1)


@pytest.fixture(scope="session")
def configured(tmp_path_factory):
    """A clean audit with claims, a shape and an accepted finding."""
    return run(tmp_path_factory.mktemp("configured"), "audit", ROOT / "tests/allowance.sil")


@pytest.fixture(scope="session")
def system(tmp_path_factory):
    """A clean audit of a folder, in which one contract reads the other."""
    return run(tmp_path_factory.mktemp("system"), "audit", ROOT / "tests/escrow")


@pytest.fixture(scope="session")
def rules(tmp_path_factory):
    return run(tmp_path_factory.mktemp("rules"), "rules")


@pytest.fixture(scope="session")
def campaign(tmp_path_factory):
    return run(tmp_path_factory.mktemp("campaign"), "fuzz", "--runs", 2000, "--seed", 1, "--jobs", 1)


@pytest.fixture(scope="session")
def difference(tmp_path_factory):
    planted = ["--subject", "model:drop=tx-inputs-distinct", "--target", "tx", "--target", "block"]
    return run(tmp_path_factory.mktemp("difference"), "fuzz", *planted, "--runs", 600, "--seed", 1, exits=1)


@pytest.fixture(params=["holed", "configured", "system", "rules", "campaign", "difference"])
def any_run(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def packages():
    """Cargo's description of every package in the lock file, by name."""
    command = ["cargo", "metadata", "--locked", "--format-version", "1"]
    metadata = json.loads(subprocess.check_output(command, cwd=ROOT))
    return {package["name"]: package for package in metadata["packages"]}
