"""A gate passes only if each side ran its own code, build and dependencies."""

import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from evidence.measurement.revisions import requirements
from evidence.measurement.revisions.layout import Layout

needs_compiler = pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
EXTENSION = """
#include <Python.h>
static struct PyModuleDef about = {PyModuleDef_HEAD_INIT, "_c", 0, -1};
PyMODINIT_FUNC PyInit__c(void) {
    PyObject *made = PyModule_Create(&about);
    PyModule_AddStringConstant(made, "WHICH", "%s");
    return made;
}
"""
FALLS_BACK = "try:\n    from ._c import WHICH\nexcept ImportError:\n    WHICH = 'python'\n"
SETUP = """
from setuptools import Extension, setup
setup(name="spin", packages=["spin"], ext_modules=[Extension("spin._c", ["spin/_c.c"])])
"""
SPIN = "import spin; say(spin.WHICH)"


def compile_in_place():
    include = f"-I{sysconfig.get_path('include')}"
    subprocess.run(["cc", "-shared", "-fPIC", include, "spin/_c.c", "-o", "spin/_c.so"], check=True)


# Another copy


@pytest.mark.parametrize(
    ("root", "file", "more"),
    [
        ("packages/core/src", "core/__init__.py", {}),
        ("python", "core.py", {}),
        ("src", "acme/core/__init__.py", {}),
        ("code", "core/__init__.py", {"setup.cfg": "[options.packages.find]\nwhere = code"}),
        ("vendor/core", "core/__init__.py", {"vendor/core/setup.py": ""}),
    ],
)
def test_a_package_is_found_wherever_it_lies(repository, root, file, more):
    for which in ("old", "new"):
        repository.commit({f"{root}/{file}": f"WHICH = {which!r}", **more})
    repository.install("core", "1", {file: "WHICH = 'installed'"}, source=root)
    module = file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    ran, said = repository.gate(f"from {module} import WHICH; say(WHICH)")
    assert (ran.code, said) == (0, {"old", "new"})


def test_an_installed_copy_that_ran_is_named(repository):
    for which in ("old", "new"):
        repository.commit({"odd/core/__init__.py": f"WHICH = {which!r}"})
    repository.install("core", "1", {"core/__init__.py": "WHICH = 'old'"})
    ran, _ = repository.gate("import core, os; os._exit(0)")
    assert repository.doubt(ran).startswith("odd/core/__init__.py differs between the revisions")
    assert "must wait" not in ran.out and str(repository.site) not in ran.out


def test_a_package_that_is_installed_under_another_name_is_noticed(repository):
    files = {"setup.py": "setup(name='core', package_dir={'core': 'code'})", "code/__init__.py": ""}
    for which in ("old", "new"):
        repository.commit({"code/table.json": which, **files})
    repository.install("core", "1", {"core/__init__.py": ""})
    doubt = repository.doubt(repository.gate("import core")[0])
    assert doubt.startswith("code/table.json differs between the revisions, and both ran the copy")


def test_an_inner_project_need_not_be_installed(repository):
    for which in ("old", "new"):
        repository.commit({"parts/a/setup.py": "", "parts/a/a/__init__.py": f"WHICH = {which!r}"})
    assert repository.gate("import a; say(a.WHICH)")[1] == {"old", "new"}


def test_docs_and_unloaded_code_pass_and_a_namesake_is_no_copy(repository):
    names = ["README.md", "tools/speed.c", "src/acme/redis/__init__.py", "tests/redis/__init__.py"]
    for which in ("old", "new"):
        repository.commit(dict.fromkeys(names, f"# {which}"))
    repository.install("redis", "1", {"redis/__init__.py": "WHICH = 'theirs'"})
    ran, said = repository.gate("import redis; say(redis.WHICH)")
    assert (ran.code, said) == (0, {"theirs"}) and "But" not in ran.out


def test_an_installed_program_is_not_the_revisions(repository, monkeypatch):
    monkeypatch.setenv("PATH", str(repository.outside), prepend=":")
    shutil.copy(shutil.which("true"), repository.outside / "tool")
    for which in ("old", "new"):
        repository.commit({"Cargo.toml": '[package]\nname = "tool"', "src/lib.rs": f"// {which}"})
    assert repository.gate(command="true")[0].code == 0
    assert repository.doubt(repository.gate(command="tool")[0]) == (
        "src/lib.rs differs between the revisions, and both ran the same build of tool: "
        "have --setup build it, and name it by its relative path."
    )
    repository.commit({"run.sh": "cd . && tool", "src/lib.rs": ""})
    repository.commit({"src/lib.rs": "// newest"})
    assert "same build of tool" in repository.doubt(repository.gate(command="sh run.sh")[0])
    ran, _ = repository.gate(command=f"cat {Path('src/lib.rs').absolute()}")
    assert repository.doubt(ran).endswith("names the working tree's copy: give a relative path.")


def test_a_variable_that_leads_to_the_working_tree_is_noticed(repository, monkeypatch):
    for which in ("old", "new"):
        repository.commit({"data/words": which})
    monkeypatch.setenv("CORPUS", str(Path("data").absolute()))
    assert repository.gate("pass")[0].code == 0
    ran, _ = repository.gate("import os; os.listdir(os.environ['CORPUS'])")
    assert repository.doubt(ran).startswith("data/words differs between the revisions")


# Extensions


@pytest.mark.parametrize("source", ["src/changes.rs", "src/doc/parse.c"])
def test_an_extension_that_fails_to_build_is_named(repository, source, caplog):
    manifest = "[build-system]\nrequires = ['absent']\nbuild-backend = 'maturin'"
    for which in ("old", "new"):
        repository.commit(
            {"pyproject.toml": manifest, "spin/__init__.py": FALLS_BACK, source: which}
        )
    assert repository.doubt(repository.gate(SPIN)[0]).startswith(f"{source} differs")
    assert caplog.text.count(" failed: ") == 2


@needs_compiler
def test_an_extension_that_nothing_can_build_leaves_the_gate_undecided(repository, cli):
    for which in ("old", "new"):
        repository.commit({"spin/__init__.py": FALLS_BACK, "spin/_c.c": EXTENSION % which})
    compile_in_place()
    ran, said = repository.gate(SPIN)
    assert said == {"python"} and repository.doubt(ran) == (
        "spin/_c.c differs between the revisions, and the extension spin._c was not built, "
        "so other code ran in its place: give --setup the command that builds it."
    )
    ran, said = repository.gate(SPIN, "--copy=spin/_c.so")
    assert said == {"new"} and "same build of _c.so: leave out --copy" in repository.doubt(ran)
    ran = cli("bisect", f"{repository.python} -c 'import spin'", "--good=HEAD~")
    assert ran.code == 1 and "spin._c was not built" in ran.err


@needs_compiler
def test_the_users_build_serves_both_sides_only_while_it_is_fresh(repository):
    repository.commit({"spin/__init__.py": FALLS_BACK, "spin/_c.c": EXTENSION % "mine"})
    repository.commit({"spin/__init__.py": FALLS_BACK + "# edited"})
    compile_in_place()
    ran, said = repository.gate(SPIN)
    assert (ran.code, said) == (0, {"mine"})
    check = f"{repository.python} -c 'from spin import _c'"
    repository.commit({"run.sh": check})
    repository.commit({"spin/more.py": ""})
    assert repository.gate(command="sh run.sh")[0].code == 0
    repository.commit({"spin/more.py": "# edited"})
    Path("spin/_c.c").touch()
    ran, said = repository.gate(SPIN)
    assert said == {"python"} and repository.doubt(ran).startswith("spin/more.py differs")
    repository.commit({"README.md": "words"})
    assert repository.gate(SPIN)[0].code == 0


@needs_compiler
def test_a_change_to_the_projects_chores_builds_nothing(repository, caplog):
    files = {"spin/__init__.py": FALLS_BACK, "spin/_c.c": EXTENSION % "mine"}
    repository.commit({"setup.py": SETUP, **files})
    compile_in_place()
    repository.commit(dict.fromkeys(["tox.ini", "noxfile.py", "mkdocs.yml", "spin/more.py"], ""))
    ran, said = repository.gate(SPIN)
    assert (ran.code, said, caplog.text.count("Building")) == (0, {"mine"}, 0)


@needs_compiler
def test_each_revision_is_built_unasked(repository, caplog):
    pytest.importorskip("setuptools")
    repository.use_our_tools()
    for which in ("old", "new"):
        files = {"spin/__init__.py": FALLS_BACK, "spin/_c.c": EXTENSION % which}
        repository.commit({"setup.py": SETUP, "spin/gone.py": "", **files})
    before = sorted(repository.site.iterdir())
    ran, said = repository.gate(SPIN)
    assert (ran.code, said, caplog.text.count("Building")) == (0, {"old", "new"}, 2)
    Path("spin/gone.py").unlink()
    repository.commit({})
    ran, said = repository.gate(f"{SPIN}; import os; say(os.path.exists('spin/gone.py'))")
    assert (ran.code, said, caplog.text.count("Building")) == (0, {"new", "True", "False"}, 3)
    assert sorted(repository.site.iterdir()) == before
    assert repository.git("status", "--porcelain", "--ignored") == "!! ledger/"


# Dependencies


def pinned(repository, *versions):
    repository.use_our_tools()
    repository.install("dep", "1", {"dep.py": "WHICH = 'one'"})
    for wanted in versions:
        repository.commit({"pyproject.toml": f'[project]\nname = "x"\ndependencies = [{wanted}]'})


def test_each_revision_gets_its_own_dependency_and_what_that_needs(repository):
    pinned(repository, '"dep==1"', '"dep==2"')
    repository.publish("dep", "2", {"dep.py": "from inner import WHICH"}, requires="inner>=1")
    repository.publish("inner", "1", {"inner.py": "WHICH = 'two'"})
    ran, said = repository.gate("import dep; say(dep.WHICH)")
    assert (ran.code, said) == (0, {"one", "two"}) and "given its own dep 2, inner 1." in ran.out
    assert (repository.site / "dep.py").read_text() == "WHICH = 'one'"


def test_a_dependency_that_cannot_be_had_matters_only_if_it_is_loaded(repository):
    pinned(repository, '"dep==1"', '"dep==2"')
    head = repository.git("rev-parse", "HEAD")
    doubt = repository.doubt(repository.gate("import dep")[0])
    assert doubt.startswith(f"pyproject.toml asks for dep==2 in {head:.12}, and 1 ran: ")
    assert repository.gate("pass")[0].code == 0


def test_another_version_of_python_is_not_had_by_asking(repository):
    for version in ("3", "4.1"):
        repository.commit({".python-version": version})
    assert repository.doubt(repository.gate("pass")[0]).startswith(
        ".python-version asks for Python 4.1"
    )


def test_a_range_that_both_meet_passes_and_a_dropped_dependency_does_not(repository):
    pinned(repository, '"dep>=0.5"', '"dep>=1"', "")
    assert repository.gate("import dep", revisions=["HEAD~2", "HEAD~"])[0].code == 0
    doubt = repository.doubt(repository.gate("import dep")[0])
    assert doubt.startswith("pyproject.toml no longer asks for dep, and the candidate still loaded")


@pytest.mark.parametrize(
    ("file", "text", "wanted"),
    [
        ("requirements/ci.txt", "-r a.txt\ndep==2 \\\n  --hash=sha256:0  # via x", "dep==2"),
        ("requirements.txt", "./wheels/dep-2-py3-none-any.whl", "dep==2"),
        ("setup.py", "NEEDS = ['dep>=2']\nsetup(name='x', install_requires=NEEDS)", "dep>=2"),
        ("setup.cfg", "[options]\ninstall_requires =\n  dep<3", "dep<3"),
        ("pyproject.toml", "[tool.poetry.dependencies]\ndep = '^2.1'", "dep==2.*,>=2.1"),
        ("uv.lock", "[[package]]\nname = 'dep'\nversion = '2'", "dep==2"),
        ("Pipfile.lock", '{"default": {"dep": {"version": "==2"}}}', "dep==2"),
        ("environment.yml", "dependencies:\n  - dep=2.1", "dep==2.1.*"),
    ],
)
def test_where_dependencies_are_read_from(file, text, wanted):
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text(text)
    (need,) = requirements.of(Layout(Path(), "", {}), file)
    assert str(need.requirement) == wanted


# Submodules


@pytest.fixture
def corpus(repository, git):
    """A submodule whose second commit the last commit moves to."""
    git("init", "-q", origin := repository.outside / "corpus")
    for which in ("old", "new"):
        (origin / "words").write_text(which)
        git("-C", origin, "add", "words")
        git("-C", origin, "commit", "-qm", which)
    git("-c", "protocol.file.allow=always", "submodule", "add", "-q", origin, "corpus")
    for commit in ("HEAD~", "origin/HEAD"):
        git("-C", "corpus", "checkout", "-q", commit)
        repository.commit({})
    return origin


READ = "import glob; [say(open(one).read()) for one in glob.glob('corpus/*')]"


def test_a_submodule_comes_from_the_users_clone(repository, corpus):
    shutil.rmtree(corpus)
    settings = Path(".git/config").read_text()
    ran, said = repository.gate(READ)
    assert (ran.code, said, Path(".git/config").read_text()) == (0, {"old", "new"}, settings)
    Path("corpus/words").write_text("edited")
    assert repository.gate(READ, revisions=["HEAD"])[1] == {"new", "edited"}
    assert repository.doubt(repository.gate(READ)[0]).startswith("corpus has uncommitted changes")


def test_a_git_hooks_variables_do_not_lead_checkouts_to_the_users_files(repository, corpus, git):
    repository.write({"staged": ""})
    git("add", "staged")
    before = git("status", "--porcelain", "--branch"), Path(".git/index").read_bytes()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIT_DIR", str(Path(".git").absolute()))
        patch.setenv("GIT_INDEX_FILE", str(Path(".git/index").absolute()))
        assert repository.gate(READ, revisions=["HEAD~"])[1] == {"old", "new"}
    assert Path(".git/index").read_bytes() == before[1]
    assert git("status", "--porcelain", "--branch") == before[0]


def test_a_submodule_that_the_clone_lacks_is_fetched_or_named(repository, corpus, git):
    git("submodule", "deinit", "-q", "-f", "corpus")
    shutil.rmtree(".git/modules")
    assert repository.gate(READ)[1] == {"old", "new"}
    shutil.rmtree(corpus)
    assert repository.doubt(repository.gate(READ)[0]).startswith("the submodule corpus could not")
    repository.commit({"other.py": ""})
    assert repository.doubt(repository.gate(READ)[0]).startswith("the submodule corpus could not")
    assert repository.gate("pass")[0].code == 0
