"""Ways by which both sides reach one copy of a file, though their imports are redirected."""

import shutil
from pathlib import Path

import pytest

FALLS_BACK = "try:\n    from {} import WHICH\nexcept ImportError:\n    WHICH = 'slow'\n"


@pytest.mark.parametrize(("file", "module"), [("fast.py", "fast"), ("acme/fast.py", "acme.fast")])
def test_a_module_that_was_removed_is_not_taken_from_the_installed_copy(repository, file, module):
    code = {file: "WHICH = 'fast'", "core.py": FALLS_BACK.format(module)}
    repository.commit({f"src/{name}": text for name, text in code.items()})
    repository.install("core", "1", code, source=".")
    Path("src", file).unlink()
    repository.commit({})
    doubt = repository.doubt(repository.gate("import core")[0])
    assert doubt.startswith(f"src/{file} differs between the revisions, and a copy that is")


def test_a_new_module_of_an_installed_namespace_package_is_found(repository):
    repository.commit({"src/acme/core.py": "WHICH = 'old'"})
    repository.install("core", "1", {"acme/core.py": "WHICH = 'installed'"}, source=".")
    repository.commit(
        {"src/acme/core.py": "from acme.new import WHICH", "src/acme/new.py": "WHICH = 'new'"}
    )
    ran, said = repository.gate("from acme import core; say(core.WHICH)")
    assert (ran.code, said) == (0, {"old", "new"})


def test_data_that_is_read_from_the_working_tree_is_named(repository):
    repository.commit({"where.ini": str(Path("data/words").absolute()), "data/words": "old"})
    repository.commit({"data/words": "new"})
    assert repository.gate("open('data/words').read()")[0].code == 0
    for read in ("open(where)", "import pathlib; pathlib.Path(where).read_text()"):
        ran, _ = repository.gate(f"where = open('where.ini').read(); {read}")
        assert repository.doubt(ran) == (
            "data/words differs between the revisions, and the benchmark read the working tree's "
            "copy: give a relative path."
        )


def test_data_that_is_read_from_an_installed_copy_is_named(repository):
    for which in ("old", "new"):
        repository.commit({"share/table.json": which})
    repository.install("core", "1", {"table.json": "old"}, source=".")
    (repository.outside / "table.json").write_text("a namesake")
    assert repository.gate(f"open('{repository.outside}/table.json')")[0].code == 0
    doubt = repository.doubt(repository.gate(f"open('{repository.site}/table.json')")[0])
    assert doubt.startswith("share/table.json differs between the revisions, and a copy that is")


def test_uncommitted_data_counts_if_it_is_read_under_any_name(repository):
    repository.commit({"corpus/en/a.txt": "old"})
    repository.commit({"other.py": ""})
    repository.write({"corpus/en/a.txt": "edited"})
    assert repository.gate("pass")[0].code == 0
    ran, _ = repository.gate("import glob; [open(one) for one in glob.glob('*/*/*.txt')]")
    assert repository.doubt(ran).startswith("corpus/en/a.txt has uncommitted changes")


@pytest.fixture
def editable(repository):
    """`src/core.py` differs, and the Python imports the working tree's unless it is redirected."""
    start = f"{repository.python} -c 'import core'"
    repository.write({"Makefile": f"bench:\n\tPYTHONPATH=tests {start}\n"})
    repository.write({"run.sh": f"export PYTHONPATH=tests\n{start}\n"})
    repository.write({"own.sh": f"export PYTHONPATH=$PWD/src\n{start}\n"})
    for which in ("old", "new"):
        repository.commit({"src/core.py": f"WHICH = {which!r}"})
    repository.install("core", "1", {"core.pth": str(Path("src").absolute())}, source=".")
    return repository


@pytest.mark.parametrize("how", ["'-c', 'import core'], env={}", "'-I', '-c', 'import core']"])
def test_a_child_that_is_not_redirected_is_noticed(editable, how):
    start = "import subprocess as s, sys; s.check_call([{}, {})"
    assert editable.doubt(editable.gate(start.format("sys.executable", how))[0]).startswith(
        "src/core.py differs between the revisions, and the benchmark started a Python that"
    )
    assert editable.gate(start.format("'/bin/true'", how))[0].code == 0
    assert editable.gate(start.format("sys.executable", "'-c', 'import core']"))[0].code == 0
    editable.commit({"README.md": "", "tests/test_core.py": ""})
    assert editable.gate(start.format("sys.executable", how))[0].code == 0


@pytest.mark.parametrize("command", ["sh run.sh", "make bench"])
def test_a_script_that_sets_its_own_pythonpath_is_noticed(editable, command):
    if not shutil.which(command.split()[0]):
        pytest.skip("there is no make")
    doubt = editable.doubt(editable.gate(command=command)[0])
    assert doubt.startswith("src/core.py differs between the revisions, and the benchmark started")
    assert editable.gate(command="sh own.sh")[0].code == 0


@pytest.mark.parametrize(
    "form", ["cd {top} && cat words", "cat ~/{name}/words", "cat $HOME/{name}/words"]
)
def test_any_spelling_of_the_working_tree_is_noticed(repository, monkeypatch, form):
    for which in ("old", "new"):
        repository.commit({"words": which})
    monkeypatch.setenv("HOME", str(Path.cwd().parent))
    line = form.format(top=Path.cwd(), name=Path.cwd().name)
    ran, _ = repository.gate(command=f"sh -c '{line}'")
    assert repository.doubt(ran).endswith("names the working tree's copy: give a relative path.")
