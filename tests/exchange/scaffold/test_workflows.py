import json
import os
import re
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
import yaml

from tests.conftest import REPOSITORY
from tests.exchange.action.runner import ACTION
from tests.exchange.scaffold.conftest import BENCHMARK, PROJECT, WORKFLOWS, loaded, steps, write

GO = {"go.mod": "module a\n", "a_test.go": "package a\nfunc BenchmarkA(b *testing.B) {}\n"}
VENV = "uv venv --allow-existing --python"
PYTEST = {"tests/bench/test_a.py": BENCHMARK}
INSTALL, ACTIVATE = "uv pip install --python .venv", ". .venv/bin/activate"
EXTRAS = '[project.optional-dependencies]\ndocs = ["sphinx"]\ntests = ["a"]\nbench = ["b"]\n'
GROUPS = '[dependency-groups]\ndev = ["ruff"]\ntest = ["a", {include-group = "dev"}]\n'


def inputs(cli, files):
    write(files)
    assert cli("init", "--ci", "--no-try").code == 0
    gate, history = steps()[-1]["with"], steps(WORKFLOWS[2])[-1]["with"]
    assert gate.keys() | history.keys() <= ACTION["inputs"].keys()
    assert steps()[0]["with"]["persist-credentials"] is False
    assert gate.items() - history.items() == {("fail-if-slower", "5%")}
    return gate


@pytest.mark.parametrize(
    ("files", "kind", "given"),
    [
        ({"benchmarks/a.py": "def time_a(): ...", "asv.conf.json": "{}"}, "asv", "asv.conf.json"),
        ({"bench/asv.conf.jsonc": "{}"}, "asv", "bench/asv.conf.jsonc"),
        (GO, "suite", "go test -bench . ./..."),
        (
            PYTEST | {"tests/test_b.py": BENCHMARK, "tests/test_c.py": "def test_benchmark(): ..."},
            "pytest",
            "tests/bench tests/test_b.py",
        ),
        (
            {"bench/my speed.py": BENCHMARK, "bench/conftest.py": BENCHMARK},
            "pytest",
            "'bench/my speed.py'",
        ),
        ({f"tests/{n}/test_a.py": BENCHMARK for n in range(9)}, "pytest", "tests"),
        (GO | {"tests/vendor/test_a.py": BENCHMARK}, "suite", "go test -bench . ./..."),
    ],
)
def test_it_times_the_suite_that_is_there(cli, files, kind, given):
    found = inputs(cli, files)
    assert {key: found[key] for key in found.keys() & {"pytest", "asv", "suite"}} == {kind: given}
    assert ("setup-go" in steps()[1]["uses"]) == (kind == "suite") == ("setup" not in found)


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ({"pyproject.toml": "[tool.ruff]\n"}, []),
        (
            {"setup.cfg": "no INI", "setup.py": "no Python"},
            [f"{INSTALL} --editable ."],
        ),
        (
            {"pyproject.toml": "\ufeff" + PROJECT + EXTRAS},
            [f"{INSTALL} --editable '.[bench,tests]'"],
        ),
        ({"pyproject.toml": PROJECT + GROUPS}, [f"{INSTALL} --editable . --group test"]),
        ({"pyproject.toml": '[build-system]\nbuild-backend = "mesonpy"'}, [f"{INSTALL} ."]),
        (
            {"setup.py": "more = {'test': base + ['a']}\nsetup(extras_require=more)"},
            [f"{INSTALL} --editable '.[test]'"],
        ),
        (
            {"setup.py": "", "setup.cfg": "[options.extras_require]\ntesting =\n  a\n"},
            [f"{INSTALL} --editable '.[testing]'"],
        ),
        (
            {"requirements.txt": "a", "requirements_test.txt": "b", "requirements/docs.txt": "c"},
            [f"{INSTALL} -r requirements.txt -r requirements_test.txt"],
        ),
        (
            {"pyproject.toml": PROJECT + GROUPS, "uv.lock": "", "requirements.txt": "a"},
            [ACTIVATE, "uv sync --active --frozen --python 3.12 --no-default-groups --group test"],
        ),
        (
            {
                "pyproject.toml": '[tool.poetry.group.test.dependencies]\na = "^1"',
                "uv.lock": "",
                "poetry.lock": "[[package]]",
            },
            [ACTIVATE, "uvx poetry install --only main,test"],
        ),
        (
            {"pyproject.toml": PROJECT + GROUPS, "pdm.lock": ""},
            [
                ACTIVATE,
                "uvx pdm export --no-hashes --output .venv/locked.txt --group test",
                f"{INSTALL} -r .venv/locked.txt",
                f"{INSTALL} --editable . --group test",
            ],
        ),
        ({"Pipfile.lock": "{}"}, [ACTIVATE, "uvx pipenv sync --dev"]),
        ({"pylock.toml": ""}, [f"{INSTALL} -r pylock.toml"]),
    ],
)
def test_each_revision_is_installed_as_the_project_says(cli, files, commands):
    setup = inputs(cli, files | PYTEST | {".python-version": "3.12.4\n"})["setup"]
    assert setup.split(" && ") == [f"{VENV} 3.12", *commands, f"{INSTALL} 'pytest>=8'"]


def test_the_packages_of_asvs_matrix_are_installed(cli):
    config = '{"matrix": {"req": {"pip+six": [], "numpy": ["1.26"], "no": [null]}, "env": {}}} // a'
    assert inputs(cli, {"asv.conf.json": config})["setup"].endswith(".venv six 'numpy==1.26.*'")


def test_a_member_of_a_workspace_uses_its_lock(cli, project, monkeypatch):
    lock = '[[package]]\nname = "a"\nversion = "1"\nsource = { editable = "a" }\n'
    project({"uv.lock": lock, "a/pyproject.toml": PROJECT})
    monkeypatch.chdir("a")
    cli("init", "--ci")
    assert "uv sync" in steps(f"../{WORKFLOWS[0]}")[-1]["with"]["setup"]


@pytest.mark.parametrize(
    ("files", "version"),
    [
        ({}, f"3.{sys.version_info.minor}"),
        ({"pyproject.toml": PROJECT + 'requires-python = "<3.11"'}, "3.10"),
        (
            {"pyproject.toml": PROJECT + 'requires-python = ">=3.14.1"', ".python-version": "3.12"},
            "3.14",
        ),
        ({"pyproject.toml": '[tool.poetry.dependencies]\npython = "~3.10"'}, "3.10"),
        ({"setup.py": "setup(python_requires='==3.10.*')"}, "3.10"),
        (
            {"setup.py": "['Programming Language :: Python :: 3.10']", ".python-version": "3.8"},
            "3.10",
        ),
        ({".venv/pyvenv.cfg": "version_info = 3.10.2\n"}, "3.10"),
    ],
)
def test_its_python_is_one_that_the_project_takes(cli, files, version):
    assert inputs(cli, files | PYTEST)["setup"].startswith(f"{VENV} {version} ")
    assert steps()[1]["with"] == {"python-version": version}


@pytest.mark.parametrize(
    ("files", "wanted"),
    [
        ({"pyproject.toml": '[tool.uv]\nrequired-version = "0.8.4"'}, "uv==0.8.4"),
        ({"uv.toml": 'required-version = "< 0.9"'}, "'uv<0.9'"),
        ({"uv.toml": 'required-version = "$(any)"'}, "uv"),
    ],
)
def test_its_uv_is_one_that_the_project_takes(cli, files, wanted):
    inputs(cli, files | PYTEST)
    assert steps()[2] == {"run": f"pip install {wanted}"}


@pytest.mark.parametrize("theirs", ["benchmarks.yml", "speed.yaml"])
def test_a_workflow_of_the_projects_own_keeps_its_name(cli, theirs):
    write(PYTEST | {f".github/workflows/{theirs}": "name: 'Benchmarks'\r\non: push\r\n"})
    ours = [file.replace("benchmarks", "evidence") for file in WORKFLOWS]
    assert cli("init", "--ci", "--no-try", "--json").json["written"][1:4] == ours
    gate, comment, _ = map(loaded, ours)
    assert comment[True]["workflow_run"]["workflows"] == [gate["name"]] == ["evidence"]
    assert gate["concurrency"]["group"].startswith("evidence-")
    assert cli("init", "--ci", "--json").json["written"] == []


def test_git_lfs_is_told_to_keep_the_token(cli, project):
    project(GO | {".gitattributes": "*.bin filter=lfs\n", "a.bin": ""})
    assert "remove `persist-credentials: false`" in cli("init", "--ci", "--no-try").out


def test_the_gate_is_that_of_the_manual(cli):
    write(PYTEST | {"pyproject.toml": PROJECT, ".python-version": "3.13"})
    assert "replace OWNER/REPOSITORY@COMMIT" in cli("init", "--ci").out
    page = (REPOSITORY / "docs/ci.md").read_text()
    recipes = dict(re.findall(r"```yaml\n# (\.github/\S+)\n(.*?)```", page, re.S))
    assert {file: yaml.safe_load(text) for file, text in recipes.items()} == {
        WORKFLOWS[0]: loaded(WORKFLOWS[0])
    }
    assert all(Path(file).name in page for file in WORKFLOWS)


@pytest.mark.parametrize(("folder", "files"), [(".", GO), ("my: $project", PYTEST)])
def test_they_are_pinned_and_pass_actionlint(cli, project, folder, files, monkeypatch, tmp_path):
    project({f"{folder}/{name}": text for name, text in files.items()}, branch="true")
    monkeypatch.chdir(folder)
    origin = {"url": "https://me:secret@github.com/o/r.git", "vcs_info": {"commit_id": "ab" * 20}}
    (site := tmp_path / "site").mkdir()
    (site / "direct_url.json").write_text(json.dumps(origin))
    monkeypatch.setattr(metadata, "distribution", lambda _: metadata.PathDistribution(site))
    assert "OWNER" not in cli("init", "--ci", "--no-try").out
    monkeypatch.chdir(tmp_path)
    used = [step["uses"] for file in WORKFLOWS for step in steps(file) if "uses" in step]
    assert used.count(f"o/r@{'ab' * 20}") == 3
    assert all(re.fullmatch(r"\S+@[0-9a-f]{40}", one) for one in used)
    assert steps()[-1]["with"].get("working-directory", ".") == folder
    assert "merge_group" in loaded(WORKFLOWS[0])[True]  # YAML 1.1 reads `on` so
    assert loaded(WORKFLOWS[2])[True]["push"]["branches"] == ["true"]
    if not (shutil.which("actionlint") and shutil.which("shellcheck")):
        pytest.skip("actionlint or shellcheck is not installed")
    done = subprocess.run(["actionlint"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_gitlab_is_chosen_by_name_or_by_the_remote(cli, git, project):
    project(GO)
    assert "github or gitlab" in cli("init", "--ci", "jenkins").err
    git("remote", "add", "origin", "git@gitlab.example.org:a/b.git")
    assert cli("init", "--ci", "--no-try", "--json").json["written"] == [
        "evidence.toml",
        ".gitlab-ci.yml",
    ]
    assert list(loaded(".gitlab-ci.yml")) == ["benchmarks"]
    assert cli("init", "--ci=gitlab", "--json").json["written"] == []
    assert WORKFLOWS[0] in cli("init", "--ci", "github", "--no-try").out


def in_gitlab(job, tools, **variables):
    """Its script, with the evidence that is here in place of the one that uvx would fetch."""
    (uvx := tools / "uvx").write_text(
        f'#!/bin/sh\nshift 5\nexec "{sys.executable}" -m evidence "$@" --runs 2 --min-time 0.01\n'
    )
    uvx.chmod(0o755)
    given = os.environ | {"CI_PROJECT_DIR": os.getcwd(), **variables}
    command = ["bash", "-eo", "pipefail", "-c", "\n".join(job["script"])]
    return subprocess.run(command, env=given, capture_output=True, text=True)


def test_gitlabs_job_is_the_gate_and_heeds_the_label(
    cli, git, project, tools, monkeypatch, tmp_path
):
    project({"it's/tests/bench/test_a.py": BENCHMARK, "it's/requirements.txt": "made"})
    monkeypatch.chdir("it's")
    cli("init", "--ci", "gitlab", "--no-try")
    write({"tests/bench/test_a.py": "import made\n" + BENCHMARK.replace("2", "3")})
    monkeypatch.chdir(tmp_path)
    git("commit", "-qam", "Edit the benchmark")
    job, base = loaded(".gitlab-ci.yml")["benchmarks"], git("rev-parse", "HEAD~")
    for labels, code in (("no benchmarks changed", 4), ("a,benchmarks changed", 0)):
        done = in_gitlab(
            job, tools, CI_MERGE_REQUEST_DIFF_BASE_SHA=base, CI_MERGE_REQUEST_LABELS=labels
        )
        assert done.returncode == code, done.stdout + done.stderr
    assert all(map(os.path.exists, job["artifacts"]["paths"]))


def test_it_starts_no_pipeline_that_would_lack_the_projects_tests(cli, git, project, tools):
    theirs = "stages:\n  - .pre\n  # first\n  - check\ntests:\n  script: !reference [a, b]\n"
    project(PYTEST | {".gitlab-ci.yml": theirs})
    assert "- local: .gitlab/benchmarks.yml" in cli("init", "--ci", "gitlab", "--no-try").out
    job = loaded(".gitlab/benchmarks.yml")["benchmarks"]
    assert Path(".gitlab-ci.yml").read_text() == theirs
    assert job["stage"] == "check" and "merge_request" not in str(job["rules"])
    git("remote", "add", "origin", ".")
    git("switch", "-qc", "change")
    write({"tests/bench/test_a.py": BENCHMARK.replace("sum,", "len, 1,")})
    git("commit", "-qam", "Break it")
    done = in_gitlab(job, tools, CI_DEFAULT_BRANCH="main", CI_COMMIT_MESSAGE="[benchmarks changed]")
    assert done.returncode == 3 and "test_sum" in done.stdout, done.stderr
