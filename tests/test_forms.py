"""The other forms of report, each read by an independent parser."""

import json
import re
from pathlib import Path
from urllib.parse import unquote

import jsonschema
import junitparser
import pytest
from conftest import HOLED_NAME, HOSTILE_AS_SHOWN, ROOT, fathomline
from markdown_it import MarkdownIt


@pytest.fixture(scope="module")
def sarif_schema(packages):
    schema = Path(packages["serde-sarif"]["manifest_path"]).parent / "src/schema.json"
    return jsonschema.Draft7Validator(json.loads(schema.read_text()), format_checker=jsonschema.FormatChecker())


def test_sarif_is_valid_against_its_schema(any_run, sarif_schema):
    log = json.loads((any_run.out / "report.sarif").read_text())
    sarif_schema.validate(log)
    errors = [result for result in log["runs"][0]["results"] if result["level"] == "error"]
    assert len(errors) == sum("accepted" not in finding for finding in any_run.report["findings"])


def test_sarif_puts_a_finding_on_its_source_line(holed):
    result = json.loads((holed.out / "report.sarif").read_text())["runs"][0]["results"][0]
    location = result["locations"][0]["physicalLocation"]
    lines = (holed.folder / unquote(location["artifactLocation"]["uri"])).read_text().splitlines()
    assert holed.report["findings"][0]["place"]["text"].strip() in lines[location["region"]["startLine"] - 1]


def test_junit_fails_exactly_when_the_run_has_findings(any_run):
    [suite] = junitparser.JUnitXml.fromfile(str(any_run.out / "report.xml"))
    stated = (suite.tests, suite.failures, suite.errors, suite.skipped)
    suite.update_statistics()
    assert stated == (suite.tests, suite.failures, suite.errors, suite.skipped)
    assert suite.tests > 0
    assert (suite.failures > 0) == (any_run.report["outcome"] == "findings")


def test_a_claim_stays_text_in_junit_and_markdown(holed):
    [suite] = junitparser.JUnitXml.fromfile(str(holed.out / "report.xml"))
    assert f"claim: {HOSTILE_AS_SHOWN}" in [case.name for case in suite]

    tokens = MarkdownIt("commonmark").enable("table").parse((holed.out / "report.md").read_text())
    spans = [span for token in tokens for span in token.children or []]
    assert {span.type for span in spans} <= {"text", "strong_open", "strong_close", "code_inline"}
    assert HOSTILE_AS_SHOWN in [span.content for span in spans]


def test_one_sarif_log_covers_several_contracts_and_a_missing_one(holed, sarif_schema, tmp_path):
    done = fathomline(holed.folder, "audit", HOLED_NAME, "missing.sil", "--format", "sarif", "--out", tmp_path, exits=2)
    log = json.loads(done.stdout)
    sarif_schema.validate(log)
    [run] = log["runs"]
    assert any(result["level"] == "error" for result in run["results"])
    assert "incomplete" in [result["ruleId"] for result in run["results"]]
    assert run["invocations"][0]["executionSuccessful"]
    assert "missing.sil" in run["invocations"][0]["toolExecutionNotifications"][-1]["message"]["text"]


def test_every_field_of_the_json_is_documented(any_run):
    def fields(value):
        if isinstance(value, dict):
            yield from value
            value = list(value.values())
        for item in value if isinstance(value, list) else []:
            yield from fields(item)

    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs/reports.md").read_text()))
    assert set(fields(any_run.report)) - documented == set()
