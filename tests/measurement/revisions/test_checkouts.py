"""Under --rev each side must run its own code, however the project is installed."""

import sys
import venv
from pathlib import Path

import pytest

from evidence.ledger.read import access
from evidence.ledger.read.reader import method

pytestmark = pytest.mark.usefixtures("blind")
REVISIONS = ("--rev", "HEAD~", "--rev", "HEAD")
FINDER = """
import importlib.util, sys
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name == "pkg":
            return importlib.util.spec_from_file_location(name, {!r})
sys.meta_path.insert({}, Finder)
"""


@pytest.fixture
def site(git, tmp_path):
    """A project with two commits and an edit, and the site-packages of its own environment."""
    git("init", "-q")
    Path("src/pkg").mkdir(parents=True)
    Path("src/pkg/__init__.py").write_text("from pkg.part import WHICH")
    for which in ("old", "new", "edited"):
        git("commit", "-qm", "before", "--allow-empty")
        Path("src/pkg/part.py").write_text(f"WHICH = {which!r}")
        git("add", "src")
    venv.create(".venv", symlinks=True)
    return next(tmp_path.glob(".venv/lib/*/site-packages"))


def seen(cli, python, *options):
    code = f"import pkg; print(pkg.WHICH, file=open({str(Path('seen').absolute())!r}, 'a'))"
    ran = cli("compare", f'{python} -c "{code}"', *REVISIONS, "-r", 1, *options)
    return ran, set(Path("seen").read_text().split()) if Path("seen").exists() else set()


@pytest.mark.parametrize(
    "install", ["path", "last finder", "first finder", "copy", "PYTHONPATH", "by the set-up"]
)
def test_each_side_imports_its_own_revision(cli, site, tmp_path, monkeypatch, install):
    source, options = tmp_path / "src", []
    if install == "path":
        (site / "pkg.pth").write_text(f"{source}\n")
    elif install.endswith("finder"):
        position = 0 if install == "first finder" else 99
        (site / "finder.py").write_text(FINDER.format(f"{source}/pkg/__init__.py", position))
        (site / "pkg.pth").write_text("import finder\n")
    elif install == "copy":
        (source / "pkg").rename(site / "pkg")
    elif install == "PYTHONPATH":
        monkeypatch.setenv("PYTHONPATH", str(source))
    else:
        options = ["--setup", f"echo $PWD/src > {site}/pkg.pth"]
    ran, found = seen(cli, tmp_path / ".venv/bin/python", *options)
    assert found == {"old", "new"} and "lies outside the revision's worktree" in ran.out


def test_a_module_that_the_revision_lacks_is_not_taken_from_the_work_tree(cli, site, tmp_path):
    Path("src/extra.py").touch()
    code = f"import sys; sys.path.append({str(tmp_path / 'src')!r}); import extra"
    ran = cli("compare", f'{sys.executable} -c "{code}"', *REVISIONS, "--show-output")
    assert ran.code == 1 and "commit it, or build it with --setup" in ran.err


@pytest.mark.parametrize("start", ["{} -I", "env PYTHONPATH=lib {}"])
def test_a_python_that_cannot_be_redirected_is_refused(cli, site, tmp_path, start):
    python = start.format(tmp_path / ".venv/bin/python")
    assert cli("compare", f"{python} -c pass", *REVISIONS, "-r", 1).code == 0
    (site / "pkg.pth").write_text(f"{tmp_path / 'src'}\n")
    ran, found = seen(cli, python)
    assert (ran.code, found) == (2, set()) and "leave out -I" in ran.err


def test_the_pythons_own_sitecustomize_still_runs(cli, site, tmp_path, monkeypatch):
    (site / "mine").mkdir()
    (site / "mine/sitecustomize.py").write_text("MINE = True")
    monkeypatch.setenv("PYTHONPATH", str(site / "mine"))
    command = f"{tmp_path}/.venv/bin/python -c 'from sitecustomize import MINE'"
    assert cli("compare", command, *REVISIONS, "-r", 1).code == 0


def test_a_program_on_the_path_is_the_revisions_own(cli, git, tmp_path, monkeypatch):
    git("init", "-q")
    (tool := Path("bin/tool")).parent.mkdir()
    for which in ("old", "new"):
        tool.write_text(f"#!/bin/sh\necho {which} >> {tmp_path}/seen\n")
        tool.chmod(0o755)
        git("add", "bin")
        git("commit", "-qm", which)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    ran = cli("compare", "tool", *REVISIONS, "-r", 1)
    assert set(Path("seen").read_text().split()) == {"old", "new"} and "outside" not in ran.out


@pytest.fixture
def generated(git):
    git("init", "-q")
    Path(".gitignore").write_text("made.py")
    Path("made.py").touch()
    Path("ledger").mkdir()
    for text in "123":
        git("commit", "-qm", "before", "--allow-empty")
        for file in ("ledger/note", "source"):
            Path(file).write_text(text)
        git("add", "-A")


@pytest.mark.parametrize(
    "command",
    [("compare", *REVISIONS), ("bisect", "--good=HEAD~"), ("run", "--commits=HEAD")],
    ids=lambda command: command[0],
)
def test_a_generated_file_is_named_and_copied(cli, generated, command):
    asked = *command, "cat made.py", "--name=n", "-r", 1
    ran = cli(*asked)
    said = ran.out + ran.err
    assert ran.code == 1 and said.count("clean checkout") == said.count("add --copy made.py") == 1
    assert said.count("failed in the base") == (command[0] != "run")
    assert said.count("Uncommitted changes are not measured (source): ") == 1
    assert cli(*asked, "--copy=made.py").code == (4 if command[0] == "bisect" else 0)
    reader = access.sound(None)
    series = [
        one
        for name in reader.names
        for c in reader.latest("claims", name)
        for one in reader.sources(reader.claim(c.id))
    ]
    assert {tuple(method(one).get("copy", ())) for one in series} - {()} == {("made.py",)}


def test_a_commit_that_is_compared_with_itself_is_told_as_that(cli, generated):
    ran = cli("compare", "true", "--rev=HEAD~", "--rev=HEAD^", "-r", 1)
    assert ran.code == 0 and "Uncommitted" not in ran.out + ran.err
    assert (ran.out + ran.err).count("the same commit") == 1
    assert "the same commit" in ran.out.splitlines()[1]


def test_the_markdown_has_each_warning_and_hint_once(cli, generated):
    assert cli("compare", "cat made.py", *REVISIONS, "--markdown=t.md").code == 1
    written = Path("t.md").read_text()
    assert written.count("Uncommitted changes") == written.count("failed in the base") == 1


def test_only_an_untracked_file_of_the_working_tree_is_copied(cli, generated):
    for file, words in (("source", "git tracks"), ("absent", "is none"), (__file__, "outside")):
        ran = cli("compare", "true", *REVISIONS, "--copy", file)
        assert ran.code == 2 and words in ran.err
    assert "goes with --rev" in cli("compare", "true", "true", "--copy=made.py").err


def test_a_parameter_is_recorded_beside_the_revision(cli, site):
    cli("compare", "true {n}", "-L", "n", "7", *REVISIONS, "-r", 1, "--name", "p")
    shown = cli("show", "p/baseline/median", "--tree").out
    assert "parameters: n 7" in shown and "revision: " in shown
