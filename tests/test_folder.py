"""What the output folder holds after runs that fail, change their options, overlap or are interrupted."""

import fcntl
import json
import os
import shutil
import signal
import subprocess
import time

import pytest
from conftest import ROOT, fathomline

LOCK = "contract Lock(pubkey owner) { entry open(sig s) { require(checkSig(s, owner)); } }"
EVERY_FORM = ["--also", "sarif,junit,markdown"]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "sound.sil").write_text(LOCK)
    shutil.copy(ROOT / "tests/allowance.sil", tmp_path / "holed.sil")
    return tmp_path


def reports(folder):
    out = folder / "fathomline-out"
    return {str(path.relative_to(out)) for path in out.rglob("report.*")}


def report(folder, subfolder=""):
    return json.loads((folder / "fathomline-out" / subfolder / "report.json").read_text())


def start(folder, *arguments, stdout=subprocess.PIPE):
    return subprocess.Popen(["fathomline", *arguments], cwd=folder, stdout=stdout, stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize(
    "call",
    [
        ["audit", "absent.sil"],
        ["audit", "sound.sil", "holed.sil", "--config", "one.toml"],
        ["fuzz", "--subject", "./absent.so"],
    ],
)
def test_a_run_that_fails_leaves_no_earlier_report(folder, call):
    fathomline(folder, "audit", "sound.sil", *EVERY_FORM)
    assert len(reports(folder)) == 5
    fathomline(folder, *call, exits=2)
    assert reports(folder) == set()


def test_only_the_last_runs_reports_remain(folder):
    single = {"report.html", "report.json"}
    fathomline(folder, "audit", "sound.sil", *EVERY_FORM)
    fathomline(folder, "audit", "holed.sil", exits=1)
    assert reports(folder) == single
    printed = fathomline(folder, "audit", "sound.sil", "holed.sil", exits=1).stdout
    assert reports(folder) == {f"{name}/{file}" for name in ["sound", "holed"] for file in single}
    assert "fathomline-out/holed/report.html" in printed and "fathomline-out/report.html" not in printed
    fathomline(folder, "audit", "sound.sil")
    assert reports(folder) == single


def test_a_report_names_the_saved_findings_that_are_not_its_own(folder):
    fathomline(folder, "audit", "holed.sil", exits=1)
    saved = sorted(finding["replay"] for finding in report(folder)["findings"])
    assert "other_findings" not in report(folder)
    assert "that this run did not make" in fathomline(folder, "audit", "sound.sil").stdout
    assert report(folder)["other_findings"] == saved


def test_runs_that_overlap_leave_the_reports_of_one(folder):
    runs = [start(folder, "audit", "sound.sil", *EVERY_FORM), start(folder, "audit", "holed.sil")]
    for run in runs:
        run.communicate()
    assert [run.returncode for run in runs] == [0, 1]
    name = report(folder)["subject"]["name"]
    assert len(reports(folder)) == {"sound.sil": 5, "holed.sil": 2}[name]
    assert all(name in (folder / "fathomline-out" / file).read_text() for file in reports(folder))


def test_a_report_that_cannot_be_written_is_printed_and_not_pointed_to(folder):
    limited = "ulimit -f 1; exec fathomline audit holed.sil"
    done = subprocess.run(limited, shell=True, cwd=folder, capture_output=True, text=True, check=False)
    assert (done.returncode, reports(folder)) == (1, set())
    assert "findings: " in done.stdout and "may not be saved" in done.stderr
    assert "report.html" not in done.stdout and "fathomline replay" not in done.stdout


def test_ctrl_c_keeps_what_was_found_and_marks_the_rest_incomplete(folder):
    with start(folder, "audit", "holed.sil", ROOT / "examples/grant/grant.sil", "sound.sil") as run:
        assert any(line.startswith("findings: ") for line in run.stdout)
        run.send_signal(signal.SIGINT)
        run.communicate()
    assert run.returncode == 1
    assert report(folder, "holed")["findings"]
    for name in ["grant", "sound"]:
        assert report(folder, name)["outcome"] != "clean"
        assert "interrupted" in report(folder, name)["incomplete"][0]


def test_a_second_ctrl_c_ends_a_run_that_is_stuck(folder):
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    # Printing blocks on the full pipe, until a failed test closes it.
    with start(folder, "audit", "holed.sil", stdout=writer) as run, open(reader), open(writer, "w"):
        while run.poll() is None and not (folder / "fathomline-out/findings").exists():
            time.sleep(0.1)
        for _ in range(2):
            time.sleep(0.5)
            assert run.poll() is None
            run.send_signal(signal.SIGINT)
        assert run.wait(10) == 130
