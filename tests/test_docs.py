"""The commands that the manual shows, in blocks fenced as `sh`, and its links.

A command must exit 0 unless its line ends in `# exits N`. Those that build or install are only checked to exist.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import ROOT
from markdown_it import MarkdownIt
from ruamel.yaml import YAML

PAGES = subprocess.check_output(["git", "ls-files", "*.md"], cwd=ROOT, text=True).split()

PRELUDE = f"""
set -e -o pipefail
make() {{ command make --dry-run -C '{ROOT}' "$@" >/dev/null; }}
cargo() {{ command cargo --list | grep -w "$1" >/dev/null; }}
pip() {{ command pip "$1" --help >/dev/null; }}
"""


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse((ROOT / page).read_text())


def blocks(page, language):
    return [token.content for token in tokens(page) if token.type == "fence" and token.info == language]


def bash(script, folder, **environment):
    options = {
        "cwd": folder,
        "env": os.environ | environment,
        "text": True,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
    }
    return subprocess.run(["bash", "-xc", script], stdin=subprocess.DEVNULL, **options, check=False)


@pytest.fixture
def checkout(tmp_path):
    """A copy of the repository for commands to write in. It shares the build, and has no ../shared."""
    copy = tmp_path / "fathomline"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "target", "fathomline-out"))
    (copy / "target").symlink_to(Path(shutil.which("fathomline")).parent.parent)
    return copy


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh")])
def test_the_commands_on_a_page_work(page, checkout):
    script = "".join(blocks(page, "sh"))
    script = re.sub(r"# exits (\d).*", r"&& status=0 || status=$?; test $status = \1", script)
    done = bash(PRELUDE + script, checkout)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("page", PAGES)
def test_the_links_on_a_page_lead_somewhere(page):
    spans = [span for token in tokens(page) for span in token.children or []]
    links = [span.attrs.get("href") or span.attrs.get("src") for span in spans]
    for link in [link for link in links if link and "://" not in link]:
        name, _, fragment = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists(), link
        if fragment:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert fragment in [re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings], link


def test_the_readme_lists_every_page_of_the_manual():
    readme = (ROOT / "README.md").read_text()
    assert [page for page in PAGES if page.startswith("docs/") and f"({page})" not in readme] == []


@pytest.mark.parametrize("workflow", blocks("docs/ci.md", "yaml"), ids=["covenant", "implementation"])
def test_a_ci_job_is_valid_and_its_steps_write_a_summary(workflow, checkout):
    (checkout / "job.yml").write_text(workflow)
    subprocess.run(
        ["check-jsonschema", "--builtin-schema", "vendor.github-workflows", checkout / "job.yml"], check=True
    )

    (checkout / "contracts").mkdir()
    shutil.copy(ROOT / "examples/gallery/invoice/sound.sil", checkout / "contracts")
    [job] = YAML().load(workflow)["jobs"].values()
    steps = [step["run"] for step in job["steps"] if step.get("run", "").startswith(("fathomline", "cat"))]
    kernel = "target/release/libfathomline_kernel.so"
    done = bash("\n".join([PRELUDE, *steps]), checkout, KERNEL=kernel, FUZZ_SECONDS="5", GITHUB_STEP_SUMMARY="summary")
    assert done.returncode == 0, done.stdout
    assert "**Clean.**" in (checkout / "summary").read_text()
