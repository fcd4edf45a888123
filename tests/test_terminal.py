"""The text form, on a terminal and in a pipe."""

import contextlib
import os
import pty
import subprocess
import termios

from conftest import HOLED_NAME

ESCAPE = b"\x1b["


def on_terminal(stream, folder, *arguments, **environment):
    """What the run draws when that one stream is a terminal."""
    screen, device = pty.openpty()
    termios.tcsetwinsize(device, (24, 100))
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, stream: device}
    environment |= {"PATH": os.environ["PATH"], "TERM": "xterm"}
    with subprocess.Popen(["fathomline", *map(str, arguments)], cwd=folder, env=environment, **streams):
        os.close(device)
        drawn = b""
        # Linux ends a terminal's output with an error.
        with contextlib.suppress(OSError):
            while chunk := os.read(screen, 4096):
                drawn += chunk
    os.close(screen)
    return drawn


def beside_findings(stderr):
    return [line for line in stderr.splitlines() if not line.startswith(b"found ")]


def test_colour_is_for_terminals_that_want_it(holed, tmp_path):
    audit = ("stdout", holed.folder, "audit", HOLED_NAME, "--out", tmp_path)
    assert ESCAPE in on_terminal(*audit)
    plain = on_terminal(*audit, NO_COLOR="1")
    assert b"escape: " in plain and ESCAPE not in plain
    assert "escape: " in holed.stdout and "\x1b" not in holed.stdout


def test_progress_shows_on_a_terminal_and_not_in_a_pipe(holed, tmp_path):
    for command in [("audit", HOLED_NAME), ("fuzz", "--time", "2")]:
        arguments = (*command, "--out", tmp_path)
        assert ESCAPE in on_terminal("stderr", holed.folder, *arguments, NO_COLOR="1")
        piped = subprocess.run(["fathomline", *arguments], cwd=holed.folder, capture_output=True, check=False)
        assert beside_findings(piped.stderr) == []


def test_each_finding_is_announced_on_standard_error(holed):
    lines = holed.stderr.splitlines()
    assert len(lines) >= len(holed.report["findings"]) > 0
    for finding in holed.report["findings"]:
        assert any(line.startswith(f"found {finding['kind']}: {finding['title']}") for line in lines)


def test_a_reader_that_leaves_does_not_change_the_exit_status(holed, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = ["fathomline", "audit", HOLED_NAME, "--out", tmp_path]
    done = subprocess.run(command, cwd=holed.folder, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, beside_findings(done.stderr)) == (1, [])
