"""The archive that `make dist` writes."""

import shutil
import subprocess
from pathlib import Path

from conftest import ROOT


def test_the_package_audits_and_fuzzes_outside_the_checkout(tmp_path):
    build = Path(shutil.which("fathomline")).parent
    archive = subprocess.check_output(["scripts/dist", build, tmp_path], cwd=ROOT, text=True).strip()
    subprocess.run(["tar", "-xzf", archive, "--strip-components", "1"], cwd=tmp_path, check=True)

    def installed(*arguments):
        return subprocess.run(["bin/fathomline", *arguments], cwd=tmp_path, env={}, check=False).returncode

    shutil.copy(ROOT / "tests/allowance.sil", tmp_path)
    assert installed("audit", "allowance.sil") == 1
    assert installed("fuzz", "--subject", "lib/libfathomline_kernel.so", "--runs", "1000") == 0
    assert "config" in (tmp_path / "share/man/man1/fathomline-audit.1").read_text()
    assert (tmp_path / "share/doc/fathomline/examples/grant/grant.sil").exists()
    complete = """source share/bash-completion/completions/fathomline
        COMP_WORDS=(fathomline au) COMP_CWORD=1; _fathomline fathomline au fathomline; echo "${COMPREPLY[@]}" """
    assert subprocess.check_output(["bash", "-c", complete], cwd=tmp_path, text=True) == "audit\n"
