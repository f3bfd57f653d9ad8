"""A suite's workers must run their own revisions too. `revisions/` has the many ways not to."""

from pathlib import Path

import evidence
from tests.measurement.suites.test_running import GATE, ONE, by_test


def test_the_working_tree_is_the_candidate_of_a_single_revision(project, compare):
    """Its package lies in an inner project, whose own tests hide nothing."""
    files = {
        "parts/core/pyproject.toml": "",
        "parts/core/core/__init__.py": "NAME = 'a'",
        "parts/core/testing/__init__.py": "",
        "testing/helper.py": "",
    }
    tests = "import core, testing.helper\ndef test_a(benchmark): benchmark(work, core.NAME)"
    project.commit(tests, {"b": 2}, files)
    Path("parts/core/core/__init__.py").write_text("NAME = 'b'")
    ran = compare("--runs=1", "--json", revisions=["HEAD"])
    assert by_test(ran, "ratio") == {"test_a": 2}


def test_a_missing_extension_leaves_the_recorded_gate_undecided(project, compare, cli):
    late = "def load():\n    try:\n        from . import _c\n    except ImportError:\n        pass"
    tests = f"import spin\n{ONE}def test_b(benchmark): benchmark(lambda: spin.load() or work('a'))"
    for which in ("old", "new"):
        project.commit(tests, files={"spin/__init__.py": late, "spin/_c.c": which})
    ran = compare(*GATE, "--json")
    assert (ran.code, by_test(ran, "gate")) == (4, {"test_a": "passed", "test_b": "undecided"})
    assert evidence.verify().claims["pr/gate"].value == "undecided"
    assert "spin/_c.c differs" in ran.json["answer"] and "--setup" in ran.json["answer"]
    assert "spin.\\_c was not built" in cli("comment", "pr").out.splitlines()[0]


def test_data_of_the_working_tree_is_noticed_and_pytests_settings_are_no_data(project, compare):
    tests = f"{ONE}def test_b(benchmark): open(open('where').read()); benchmark(work, 'a')"
    files = {"where": str(Path("words").absolute()), "pyproject.toml": ""}
    for which in ("old", "new"):
        project.commit(tests, files={"words": which, **files})
    Path("pyproject.toml").write_text("[tool.ruff]")
    ran = compare(*GATE, "--json")
    assert (ran.code, by_test(ran, "gate")) == (4, {"test_a": "passed", "test_b": "undecided"})
    assert "words differs between the revisions, and the benchmark read" in ran.json["answer"]


def test_a_project_may_have_a_module_of_our_name(project, compare, monkeypatch):
    monkeypatch.delenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD")
    for cost in (1, 2):
        project.commit(ONE, {"a": cost}, {"evidence.py": ""})
    assert by_test(compare("--runs=1", "--json"), "ratio") == {"test_a": 2}
