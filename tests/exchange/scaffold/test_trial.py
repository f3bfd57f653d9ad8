import os
from pathlib import Path

import pytest

from tests.exchange.scaffold.conftest import BENCHMARK, WORKFLOWS, steps, write

pytestmark = pytest.mark.usefixtures("tools")
TEST = "tests/bench/test_a.py"


def test_what_is_missing_is_taken_from_the_projects_own_lists(cli, git, project):
    lists = {"requirements/docs.txt": "absent", "tox.ini": "[testenv]\ndeps =\n  made_too>=1"}
    project(lists | {"requirements/more.txt": "made"})
    write({TEST: f"import made\n{BENCHMARK}    import made_too\n"})
    ran = cli("init", "--ci")
    assert ran.code == 0 and "found 1 benchmark and ran 1 without a failure.\n" in ran.out
    assert "with your changes, which the trial included" in ran.out
    assert "-r requirements/more.txt 'made_too>=1' &&" in steps()[-1]["with"]["setup"]
    assert len(git("worktree", "list").splitlines()) == 1 and not Path(".venv").exists()
    assert cli("init", "--ci", "--json").json["trial"] is None


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({TEST: f"import mine\n{BENCHMARK}"}, "No module named 'mine'"),
        (
            {TEST: f"import mine\n{BENCHMARK}", "requirements-dev.txt": "absent"},
            "No module named 'mine'",
        ),
        ({TEST: f"{BENCHMARK}    open('data.bin')\n"}, "No such file or directory: 'data.bin'"),
        ({TEST: f"import pytest\n@pytest.mark.skip\n{BENCHMARK}"}, "are skipped"),
        ({"asv.conf.json": "{}", "benchmarks/a.py": "import mine"}, "No module named 'mine'"),
    ],
)
def test_the_first_line_says_what_only_this_machine_has(cli, project, monkeypatch, files, why):
    project(files | {".gitignore": "local\n*.bin\n", "local/mine.py": "", "data.bin": ""})
    monkeypatch.setenv("PYTHONPATH", local := os.path.abspath("local"))
    ran = cli("init", "--ci")
    first = ran.out.partition("\n")[0]
    assert ran.code == 1 and "but CI's steps fail" in first and why in first, ran.out
    assert "dev" not in steps()[-1]["with"]["setup"] and os.environ["PYTHONPATH"] == local


def test_options_that_are_for_the_other_tests_are_left_out(cli, project):
    project({TEST: BENCHMARK, "pytest.ini": "[pytest]\naddopts = --of-another-conftest"})
    assert cli("init", "--ci").code == 0
    assert steps()[-1]["with"]["pytest"] == "tests/bench -o addopts="


def test_a_failed_installation_shows_the_installers_words(cli, project):
    project({TEST: BENCHMARK, "requirements.txt": "absent"})
    report = cli("init", "--ci", "--json").json
    assert report["exit_code"] == 1 and "could not be installed" in report["answer"]
    assert report["trial"]["shown"] == ["error: absent was not found in the package registry"]
    assert WORKFLOWS[0] in report["written"]


def test_what_this_machine_lacks_is_no_failure_of_the_workflow(cli, project, tools):
    project({TEST: BENCHMARK, ".python-version": "3.14"})
    (tools / "uv").write_text("#!/bin/sh\nexit 2\n")
    ran = cli("init", "--ci")
    assert (
        ran.code == 0
        and "did not try CI's steps, since uv could not find or fetch Python 3.14" in ran.out
    )


def test_a_project_without_benchmarks_is_told_so(cli, project):
    project({"benchmarks/run.sh": ""})
    assert "since there are no benchmarks" in cli("init", "--ci").out.partition("\n")[0]


def test_the_gate_shows_why_the_written_set_up_fails(cli, git, project, caplog):
    project({TEST: BENCHMARK, "requirements.txt": "absent"})
    cli("init", "--ci", "--no-try")
    git("commit", "-qm", "second", "--allow-empty")
    setup = steps()[-1]["with"]["setup"]
    ran = cli("compare", "--pytest", TEST, "--setup", setup, "--rev=HEAD~", "--rev=HEAD^0")
    assert "absent was not found" in ran.err + caplog.text
