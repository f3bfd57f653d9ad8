"""Which changes to a list of dependencies count, and which do not."""

from pathlib import Path

import pytest

from evidence.measurement.revisions import dependencies
from evidence.measurement.revisions.layout import Layout


def differing(before, after, here=""):
    """What the later revision is given."""
    layouts = []
    for tree, files in ((Path("after"), before | after), (Path("before"), before)):
        for name, text in files.items():
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            (tree / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        layouts.append(Layout(tree, here, files))
    return [str(need.requirement) for _, need in dependencies.differing(layouts[0], layouts[1:])]


@pytest.mark.parametrize(
    ("file", "text", "wanted"),
    [
        ("requirements.txt", "dep==2\r\n".encode("utf-16"), "dep==2"),
        ("requirements.txt", "dep==2\r\n".encode("utf-8-sig"), "dep==2"),
        ("setup.py", "setup(install_requires=['dep==2'])\r\n".encode("utf-8-sig"), "dep==2"),
        ("deps/base.txt", "dep==2", "dep==2"),
        ("reqs.txt", "dep==2", "dep==2"),
        ("requirements.pip", "dep==2", "dep==2"),
        ("requirements.txt", "vendor/dep-2.1.tar.gz", "dep==2.1"),
        (
            "pyproject.toml",
            "[tool.uv.sources]\ndep = {git = 'https://example.org/dep', tag = 'v2'}",
            "dep@git+https://example.org/dep@v2",
        ),
        (
            "pyproject.toml",
            "[tool.poetry.dependencies]\ndep = {git = 'https://example.org/dep', rev = 'abc'}",
            "dep@git+https://example.org/dep@abc",
        ),
    ],
)
def test_a_bump_is_seen(file, text, wanted):
    assert [one.replace(" ", "") for one in differing({}, {file: text})] == [wanted]


def test_the_lists_of_an_example_count_only_within_it():
    bump = {"examples/fast/requirements.txt": "dep==2"}
    assert (differing({}, bump), differing({}, bump, "examples/fast")) == ([], ["dep==2"])


def test_another_environments_list_does_not_overrule_the_projects():
    assert differing({"requirements.txt": "dep>=2"}, {"tools/requirements.txt": "dep==1"}) == []


def test_a_list_of_the_oldest_versions_is_not_what_runs():
    assert differing({"requirements.txt": "dep>=1"}, {"requirements-min.txt": "dep==1"}) == []


def test_a_bump_counts_although_a_lock_file_is_stale():
    before = {"uv.lock": "[[package]]\nname = 'dep'\nversion = '1'"}
    assert differing(before, {"pyproject.toml": "project.dependencies = ['dep>=2']"}) == ["dep>=2"]


def test_dropping_setuptools_passes_although_python_loads_its_hook(repository):
    hook = {"_distutils_hack/__init__.py": "", "distutils.pth": "import _distutils_hack"}
    repository.install("setuptools", "70", hook)
    for wanted in ("setuptools", ""):
        repository.commit({"requirements.txt": wanted})
    assert repository.gate("pass")[0].code == 0


def test_an_extra_that_is_dropped_is_a_dropped_dependency(repository):
    repository.install("turbo", "1", {"turbo.py": ""})
    repository.install("dep", "1", {"dep.py": "import turbo"})
    with (repository.site / "dep-1.dist-info/METADATA").open("a") as file:
        file.write("Requires-Dist: turbo; extra == 'fast'\n")
    for wanted in ("dep[fast]", "dep[fast]>=1", "dep"):
        repository.commit({"requirements.txt": wanted})
    assert repository.gate("import dep", revisions=["HEAD~2", "HEAD~"])[0].code == 0
    doubt = repository.doubt(repository.gate("import dep")[0])
    assert doubt.startswith("requirements.txt no longer asks for turbo, and the candidate still")


def test_a_range_that_is_met_does_not_excuse_a_pin_that_cannot_be_had(repository):
    repository.install("dep", "1", {"dep.py": ""})
    for version in "12":
        pin = f"tool.uv.constraint-dependencies = ['dep=={version}']"
        repository.commit({"pyproject.toml": f"project.dependencies = ['dep']\n{pin}"})
    doubt = repository.doubt(repository.gate("import dep")[0])
    assert doubt.startswith("pyproject.toml asks for dep==2")
