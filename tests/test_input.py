"""Contracts and configurations as people save them, past the stated limits, and damaged."""

import json
import os
import random
import re
import subprocess

import pytest
from conftest import ROOT, fathomline

SOURCE = (ROOT / "tests/allowance.sil").read_text()
CONFIGURATION = (ROOT / "tests/allowance.toml").read_text()

WAYS_TO_SAVE = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "stray white space": lambda text: text.replace("\n", " \t\n") + "\n\n",
    "tabs": lambda text: text.replace("    ", "\t"),
    "no final newline": str.rstrip,
    "upper-case hex": lambda text: re.sub(r"(?<=0x)\w+", lambda digits: digits[0].upper(), text),
    "accents in a comment": lambda text: text.replace("An agent", "Un agent délégué 代理"),
}


def entry(body, beside=""):
    return f"contract C() {{ {beside} entry e(int x) {{ {body} }} }}"


def doubling(levels):
    calls = (f"function f{n + 1}(int x): int {{ return f{n}(x) + f{n}(x); }}" for n in range(levels))
    return entry(f"require(f{levels}(x) > 0);", "function f0(int x): int { return x; }" + "".join(calls))


PAST_A_LIMIT = {
    "a sum of 200,000 terms": entry(f"require({'x+' * 200_000}x > 0);"),
    "nested brackets": entry(f"require({'(' * 50_000}x{')' * 50_000} > 0);"),
    "nested branches": entry("if (x > 0) {" * 20_000 + "require(x > 1);" + "}" * 20_000),
    "a chain of else": entry("if (x == 0) { require(true); }" + " else if (x == 1) { require(true); }" * 5_000),
    "a chain of negations": entry(f"require({'!' * 200_000}true);"),
    "a long loop": entry("for (i, 0, x, 1000000000) { require(x > i); }"),
    "loops in loops": entry("for (i, 0, x, 999) { for (j, 0, x, 999) { for (k, 0, x, 999) { require(x > k); } } }"),
    "calls that double": doubling(60),
    "a huge parameter": "contract C(int[100000000] p) { entry e(int x) { require(p[0] > x); } }",
    "a huge file": entry("require(x > 0);") + " " * 70_000_000,
}


def evidence(folder, save=str):
    folder.mkdir()
    (folder / "c.sil").write_bytes(save(SOURCE).encode())
    (folder / "c.toml").write_bytes(save(CONFIGURATION).encode())
    report = json.loads(fathomline(folder.parent, "audit", folder / "c.sil", "--format", "json").stdout)
    findings = [(it["kind"], it["title"], it["place"]["line"], it["accepted"]) for it in report["findings"]]
    return report["subject"]["fingerprint"], report["checks"], report["claims"], findings


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
def test_a_file_gives_the_same_result_however_it_is_saved(way, tmp_path):
    assert evidence(tmp_path / "mes contrats 合约", WAYS_TO_SAVE[way]) == evidence(tmp_path / "plain")


@pytest.mark.parametrize("excess", PAST_A_LIMIT)
def test_a_contract_past_a_limit_is_refused_in_little_time_and_memory(excess, tmp_path):
    (tmp_path / "c.sil").write_text(PAST_A_LIMIT[excess])
    limited = "ulimit -t 10 && ulimit -d 3000000 && exec fathomline audit c.sil 2> message"
    process = subprocess.Popen(limited, shell=True, cwd=tmp_path)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    message = (tmp_path / "message").read_text()
    assert process.returncode == 2, message[:500]
    assert "c.sil" in message and "limit" in message and len(message) < 2000
    assert usage.ru_maxrss < 2 << 20


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (SOURCE.encode("utf-16"), "UTF-8"),
        (SOURCE.replace("entry ", "entrypoint function ").encode(), "older"),
        (SOURCE.replace("amount > 0", "amont > 0").encode(), "c.sil:12:"),
        (SOURCE.replace("checkSig(s, owner)", "checkSig(s)").encode(), "c.sil:19:"),
    ],
    ids=["empty", "utf-16", "older syntax", "misspelt name", "missing argument"],
)
def test_a_contract_that_cannot_be_used_is_told_why(content, cause, tmp_path):
    (tmp_path / "c.sil").write_bytes(content)
    message = fathomline(tmp_path, "audit", "c.sil", exits=2).stderr
    assert "c.sil" in message and cause in message


def damaged(text, dice):
    pieces = re.findall(r"\w+|\s+|.", text)
    extremes = ["-1", "0", "9223372036854775807", "99999999999999999999", '""', "[[", "é", "\0", "(" * 5000, "1e999"]
    for _ in range(dice.randint(1, 2)):
        pieces[dice.randrange(len(pieces))] = dice.choice([dice.choice(pieces), dice.choice(extremes), ""])
    return "".join(pieces)


@pytest.mark.parametrize("name", ["c.sil", "c.toml"])
def test_a_damaged_file_is_audited_or_named_and_never_a_crash(name, tmp_path):
    whole = {"c.sil": SOURCE, "c.toml": CONFIGURATION}
    statuses = set()
    for seed in range(150):
        for file, text in whole.items():
            (tmp_path / file).write_text(damaged(text, random.Random(seed)) if file == name else text)
        done = subprocess.run(["fathomline", "audit", "c.sil"], cwd=tmp_path, capture_output=True, check=False)
        assert done.returncode in (0, 1, 2, 3) and b"panicked" not in done.stderr, (seed, done.stderr)
        assert done.returncode != 2 or re.search(rb"c\.(sil|toml)", done.stderr), (seed, done.stderr)
        statuses.add(done.returncode)
    assert {0, 2} <= statuses
