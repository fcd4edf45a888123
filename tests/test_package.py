"""The archive and the wheel that `make dist` writes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    build = Path(shutil.which("fathomline")).parent
    return subprocess.check_output(
        ["scripts/dist", build, tmp_path_factory.mktemp("dist")], cwd=ROOT, text=True
    ).splitlines()


def test_the_wheel_audits_with_nothing_on_the_path(packed, tmp_path):
    _, wheel = packed
    subprocess.run([sys.executable, "-m", "venv", "clean"], cwd=tmp_path, check=True)
    subprocess.run(["clean/bin/pip", "install", "--only-binary", ":all:", wheel], cwd=tmp_path, check=True)
    assert (tmp_path / "clean/bin/z3").exists()
    for name, status in [("sound", 0), ("holed", 1)]:
        audit = ["clean/bin/fathomline", "audit", ROOT / f"examples/gallery/invoice/{name}.sil"]
        assert subprocess.run(audit, cwd=tmp_path, env={"PATH": "/nowhere"}, check=False).returncode == status


def test_the_archive_audits_and_fuzzes_outside_the_checkout(packed, tmp_path):
    archive, _ = packed
    subprocess.run(["tar", "-xzf", archive, "--strip-components", "1"], cwd=tmp_path, check=True)

    def installed(*arguments):
        solver = {"FATHOMLINE_Z3": shutil.which(os.environ.get("FATHOMLINE_Z3", "z3"))}
        return subprocess.run(["bin/fathomline", *arguments], cwd=tmp_path, env=solver, check=False).returncode

    shutil.copy(ROOT / "tests/allowance.sil", tmp_path)
    assert installed("audit", "allowance.sil") == 1
    assert installed("fuzz", "--subject", "lib/libfathomline_kernel.so", "--runs", "1000") == 0
    assert "config" in (tmp_path / "share/man/man1/fathomline-audit.1").read_text()
    assert (tmp_path / "share/doc/fathomline/examples/grant/grant.sil").exists()
    complete = """source share/bash-completion/completions/fathomline
        COMP_WORDS=(fathomline au) COMP_CWORD=1; _fathomline fathomline au fathomline; echo "${COMPREPLY[@]}" """
    assert subprocess.check_output(["bash", "-c", complete], cwd=tmp_path, text=True) == "audit\n"
